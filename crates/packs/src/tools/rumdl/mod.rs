//! rumdl, a linter of Markdown.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::CachePlace::Anywhere;

use crate::adapter::{Adapter, Executable, Home, Run, Signal};
use crate::footprint::{Footprint, cache};
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "rumdl",
    slot: "docs",
    description: "Markdown (rumdl)",
    detect: &[
        Signal::Files(&[".rumdl.toml", "rumdl.toml", ".config/rumdl.toml"]),
        Signal::Table("pyproject.toml", "tool.rumdl"),
    ],
    run: Run::Tool("rumdl check --no-cache --output-format json ."),
    fix: Some(Run::Tool("rumdl check --no-cache --fix .")),
    output_file: Some("docs.json"),
    findings_exit: &[1],
    configs: &[
        ".rumdl.toml",
        "rumdl.toml",
        ".config/rumdl.toml",
        "pyproject.toml",
        ".markdownlintignore",
    ],
    home: &[Home::File(".rumdl.toml"), Home::File("rumdl.toml"), Home::Config("rumdl")],
    obeys_ignore_rules: true,
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool {
        keeps: &["rumdl check", "--no-cache"],
        configs: &[".rumdl.toml", "rumdl.toml", "pyproject.toml"],
        keys: &["code-block-tools", "code_block_tools", "extends"],
        ..StaticTool::PLAIN
    }),
    usage: &USAGE,
    footprint: Footprint { in_repo: &[cache(".rumdl_cache", Anywhere)], ..Footprint::NONE },
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    switches: "fqvsw",
    drops: "-o= --output= -w --watch --color= --diff -q --quiet",
    fixes: "-f",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "rumdl",
    mise: &["rumdl", "aqua:rvben/rumdl"],
    install: "run: mise use rumdl",
};
