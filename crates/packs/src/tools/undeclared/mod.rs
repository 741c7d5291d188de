//! The built-in check that each check's declared scope holds the tracked files that it read.

mod incidental;
mod report;

use checkride_model::Reach;

pub use self::incidental::{is_incidental, is_incidental_listing, is_launchers_look};
pub use self::report::{Addition, Read, Report};
use crate::adapter::{Adapter, Closed, Run};

pub const REPORT_FILE: &str = "undeclared.json";

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "undeclared",
    slot: "undeclared",
    description: "Every file that a check read is in its scope",
    run: Run::Undeclared,
    output_file: Some(REPORT_FILE),
    closed: Some(Closed { kinds: &[], reach: Reach::Root, env: &[] }),
    parse: Some(report::parse),
    ..Adapter::PLAIN
};
