//! knip, for dead code.

mod parse;

use crate::adapter::{Adapter, Run, Signal};
use crate::node::SOURCES;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "knip",
    slot: "dead",
    description: "Dead code (knip)",
    detect: &[Signal::Files(KNIP_CONFIGS), Signal::Dependency],
    // A module of the repo's own may have these names.
    hints: &[Signal::Key("knip"), Signal::IfListed(&Signal::Files(&["knip.ts", "knip.js"]))],
    run: Run::Tool("knip --reporter json"),
    fix: Some(Run::Tool("knip --fix")),
    output_file: Some("dead.json"),
    findings_exit: &[1],
    walks: &[SOURCES],
    obeys_ignore_rules: true,
    parse: Some(parse::parse),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    switches: "npswfFdu",
    drops: "--watch --cache --reporter-options= --no-progress -n -w",
    fixes: "-f --fix-type= --allow-remove-files -F --format",
    ..Usage::PLAIN
};

#[rustfmt::skip]
const KNIP_CONFIGS: &[&str] = &[
    "knip.json", "knip.jsonc", ".knip.json", ".knip.jsonc", "knip.config.ts", "knip.config.js",
];
