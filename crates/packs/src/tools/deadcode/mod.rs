//! deadcode, which lists Go's unreachable functions.

mod parse;

use checkride_model::Verdict;

use super::go::LOADER;
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "deadcode",
    slot: "dead",
    description: "Unreachable functions (deadcode)",
    detect: &[Signal::Pin],
    run: Run::Tool("deadcode -test {go-packages}"),
    verdict: Verdict::Silence,
    findings_exit: &[0],
    parse: Some(parse::parse),
    usage: &USAGE,
    ..LOADER
};

const USAGE: Usage =
    Usage { declines: "-whylive", drops: "-json -f=", defaults: "-test", ..Usage::PLAIN };

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "deadcode",
    mise: &["go:golang.org/x/tools/cmd/deadcode", "deadcode"],
    install: "run: go get -tool golang.org/x/tools/cmd/deadcode",
};
