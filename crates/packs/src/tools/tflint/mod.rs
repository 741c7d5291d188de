//! tflint. It is open: it starts plugins.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::Action;

use super::terraform::SOURCES;
use crate::adapter::{Adapter, Executable, Home, Nested, Run, Signal};
use crate::context::follow;
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "tflint",
    slot: "lint",
    description: "Linting (tflint)",
    detect: &[Signal::Files(&[".tflint.hcl", ".tflint.json"]), Signal::Pin],
    run: Run::Tool("tflint --recursive --format=json"),
    output_file: Some("lint.json"),
    findings_exit: &[2],
    walks: SOURCES,
    home: &[
        Home::File(".tflint.hcl"),
        Home::File(".tflint.json"),
        Home::Under("TFLINT_CONFIG_FILE", ""),
    ],
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    starters: &[(".tflint.hcl", TFLINT)],
    when_static: Some(&StaticTool {
        configs: &[".tflint."],
        skip_reason: tflint_plugins,
        ..StaticTool::PLAIN
    }),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    config_words: &[".tflint.hcl"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--init --langserver -v",
    switches: "v",
    drops: "-f= --color --no-color",
    defaults: "--recursive",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "tflint",
    mise: &["tflint", "aqua:terraform-linters/tflint"],
    install: "run: mise use tflint",
};

const TFLINT: &str = r#"plugin "terraform" {
  enabled = true
  preset  = "recommended"
}
"#;

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let cx = draft.info.cx;
    let plugins = cx.env.dir_or_home("TFLINT_PLUGIN_DIR", ".tflint.d/plugins");
    draft.inputs.tools.extend(plugins.map(|dir| follow(&cx.absolute(draft.root), dir)));
    Ok(())
}

fn tflint_plugins(name: &str, text: &str) -> Option<&'static str> {
    let words: Vec<_> = crate::static_only::words(text).collect();
    let is_foreign = |pair: &[&str]| pair[0] == "plugin" && pair[1] != "terraform";
    let loads = name == ".tflint.d"
        || words.iter().any(|word| ["source", "version", "plugin_dir"].contains(word))
        || words.windows(2).any(is_foreign)
        || name.ends_with(".json") && words.contains(&"plugin");
    loads.then_some("brings plugins")
}
