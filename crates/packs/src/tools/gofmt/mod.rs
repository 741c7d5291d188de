//! gofmt.

mod parse;

use checkride_model::{Reach, Verdict};

use super::go::{GO, MARKER, SOURCES};
use crate::adapter::{Adapter, Closed, Executable, Nested, Run};
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "gofmt",
    slot: "format",
    description: "Formatting (gofmt)",
    detect: MARKER,
    run: Run::Command("gofmt -l ."),
    fix: Some(Run::Command("gofmt -w .")),
    verdict: Verdict::Silence,
    findings_exit: &[0],
    closed: Some(Closed { kinds: SOURCES, reach: Reach::Root, env: &[] }),
    parse: Some(parse::parse),
    when_static: Some(&StaticTool::PLAIN),
    nested_repos: Nested::Entered,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    names: &["gofmt", "go fmt"],
    drops: "-d -e",
    fixes: "-w",
    keeps_closed: "-s",
    adjust: |it| {
        if it.name == "go fmt" {
            it.args.clear();
        }
        it.checks_everything = it.args.iter().all(|word| word.starts_with('-'));
        Ok(())
    },
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable =
    Executable { name: "gofmt", mise: GO, install: "follow https://go.dev/doc/install" };
