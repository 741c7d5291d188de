//! The built-in check that documentation's examples compile.

mod parse;
pub(crate) mod run;

use checkride_model::{Order, Wrapper};

use crate::adapter::{Adapter, Run};

pub(crate) const OF_SOURCES: Adapter = Adapter {
    name: "snippets",
    slot: "snippets",
    description: "Documentation examples compile",
    run: Run::Tool("tsc --noEmit --pretty false -p .check/doc-snippets/tsconfig.json"),
    wrapper: Some(Wrapper::Snippets),
    output_file: Some("snippets.json"),
    parse: Some(parse::parse),
    ..Adapter::PLAIN
};

pub(crate) const OF_BUILD: Adapter = Adapter {
    name: "snippets-dist",
    description: "Documentation examples compile against the build",
    wrapper: Some(Wrapper::SnippetsDist),
    order: Some(Order::Wave(20.0)),
    ..OF_SOURCES
};
