//! The built-in check of Markdown's relative links.

mod parse;
pub(crate) mod run;

use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Run};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "links",
    slot: "links",
    description: "Relative Markdown links resolve",
    run: Run::Links,
    output_file: Some("links.json"),
    closed: Some(Closed { kinds: run::KINDS, reach: Reach::Root, env: &[] }),
    parse: Some(parse::parse),
    ..Adapter::PLAIN
};
