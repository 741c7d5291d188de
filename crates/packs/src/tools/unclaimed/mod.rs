//! The built-in check that each project's marker is in a target.

mod parse;
pub(crate) mod run;

use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Run};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "unclaimed",
    slot: "unclaimed",
    description: "Every toolchain marker is in a target",
    run: Run::Unclaimed,
    output_file: Some("unclaimed.json"),
    closed: Some(Closed { kinds: run::KINDS, reach: Reach::Root, env: &[] }),
    parse: Some(parse::parse),
    ..Adapter::PLAIN
};
