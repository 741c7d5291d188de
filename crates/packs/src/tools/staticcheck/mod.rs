//! staticcheck.

mod parse;

use checkride_findings::baseline::Keying;

use super::go::LOADER;
use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::footprint::{Footprint, user_caches};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "staticcheck",
    slot: "lint",
    description: "Linting (staticcheck)",
    detect: &[Signal::Pin],
    run: Run::Tool("staticcheck -f json {go-packages}"),
    output_file: Some("lint.jsonl"),
    findings_exit: &[1],
    configs: &["staticcheck.conf"],
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    usage: &USAGE,
    footprint: Footprint { state: &[user_caches(&["staticcheck"])], ..Footprint::NONE },
    ..LOADER
};

const USAGE: Usage = Usage { declines: "-version -explain -list-checks -merge", ..Usage::PLAIN };

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "staticcheck",
    mise: &[
        "staticcheck",
        "aqua:dominikh/go-tools/staticcheck",
        "go:honnef.co/go/tools/cmd/staticcheck",
    ],
    install: "run: go get -tool honnef.co/go/tools/cmd/staticcheck",
};
