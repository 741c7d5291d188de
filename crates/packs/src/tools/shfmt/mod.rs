//! shfmt.

mod parse;

use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Executable, Run, Signal};
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "shfmt",
    slot: "format",
    description: "Formatting (shfmt)",
    detect: &[Signal::Pin],
    run: Run::Tool("shfmt -d {files}"),
    fix: Some(Run::Tool("shfmt -w {files}")),
    findings_exit: &[1],
    closed: Some(Closed {
        kinds: &["**/*.sh", "**/*.bash", "**/.editorconfig"],
        reach: Reach::Root,
        env: &[],
    }),
    configs: &[".editorconfig"],
    parse: Some(parse::parse),
    when_static: Some(&StaticTool::PLAIN),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "-f --find --to-json --from-json",
    drops: "-l --list --diff",
    fixes: "-w",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "shfmt", mise: &["shfmt", "aqua:mvdan/sh"], install: "run: mise use shfmt" };
