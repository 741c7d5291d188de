//! ast-grep, for structural rules.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::{Action, Reach};

use crate::adapter::{Adapter, Closed, Executable, Home, Run, Signal};
use crate::node::{Loads, NODE_OPTIONS};
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "ast-grep",
    slot: "struct",
    description: "Structural rules (ast-grep)",
    detect: &[Signal::Files(AST_GREP_CONFIGS)],
    run: Run::Tool("ast-grep scan --json=compact"),
    output_file: Some("struct.json"),
    findings_exit: &[1],
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &[NODE_OPTIONS, "AST_GREP_*"] }),
    configs: AST_GREP_CONFIGS,
    home: &[Home::Config("ast-grep")],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&KEYING),
    when_static: Some(&StaticTool {
        configs: &["sgconfig."],
        keys: &["customLanguages"],
        ..StaticTool::PLAIN
    }),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    names: &["ast-grep scan", "sg scan"],
    switches: "iU",
    drops: "--format= --report-style= --color= -i --interactive",
    fixes: "-U --update-all",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "ast-grep",
    mise: &["ast-grep", "aqua:ast-grep/ast-grep"],
    install: "run: mise use ast-grep",
};

const KEYING: Keying = Keying {
    aliases: &["sg"],
    cut_off: |run, call, seen| run.capped_by("--max-results", call, seen),
    ..Keying::PLAIN
};

const AST_GREP_CONFIGS: &[&str] = &["sgconfig.yml", "sgconfig.yaml"];

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let loads_code = |text: &str| text.contains("customLanguages");
    let loads = Loads { tool: "ast-grep", configs: AST_GREP_CONFIGS, loads_code };
    loads.settle(draft);
    loads.follow(draft, &["ruleDirs", "utilDirs"]);
    Ok(())
}
