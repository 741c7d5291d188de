//! cspell.

mod ignored;
mod keying;
mod parse;

use checkride_findings::pattern;
use checkride_model::CachePlace::Anywhere;
use checkride_model::{Action, OwnCache, Reach, Reads};

use crate::adapter::{Adapter, Closed, Executable, Home, Nested, Run, Signal};
use crate::footprint::{Footprint, cache};
use crate::node::{Loads, NODE_OPTIONS, mentions};
use crate::resolve::{Draft, Probe};
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "cspell",
    slot: "spell",
    description: "Spelling (cspell)",
    detect: &[Signal::Files(CSPELL_CONFIGS.split_at(6).0), Signal::Dependency],
    hints: &[Signal::Own(config_with_files)],
    run: Run::Tool("cspell --no-progress --no-summary --reporter=default"),
    findings_exit: &[1],
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &[NODE_OPTIONS, "CSPELL_*"] }),
    configs: CSPELL_CONFIGS,
    home: &[Home::Config("cspell/cspell.json"), Home::Config("configstore/cspell.json")],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&keying::KEYING),
    when_static: Some(&StaticTool {
        adds: &["--no-cache"],
        configs: &["cspell.", ".cspell.", "package.json"],
        keys: &["import", "reporters", "usePnP"],
        ..StaticTool::PLAIN
    }),
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("--exclude={}/**", globset::escape(it))).collect()
    }),
    usage: &USAGE,
    config_words: &["cspell"],
    footprint: Footprint { in_repo: &[cache(".cspellcache", Anywhere)], ..Footprint::NONE },
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    names: &["cspell lint", "cspell"],
    declines: "trace check suggestions sug link init dictionaries",
    switches: "vus",
    drops: "--cache --cache-reset --cache-strategy= --show-context --show-suggestions \
            --words-only -u --unique --quiet --silent --no-issues --fail-fast --issue-template= \
            --color --no-color -v --verbose",
    keeps_closed: "--gitignore --dot --no-must-find-files -e= --exclude=",
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "cspell",
    mise: &["npm:cspell", "cspell"],
    install: "add it to package.json",
};

/// The first six are signs of the tool.
#[rustfmt::skip]
const CSPELL_CONFIGS: &[&str] = &[
    "cspell.json", ".cspell.json", "cspell.config.json", "cspell.config.yaml",
    "cspell.config.cjs", "cspell.config.mjs", "cspell.config.jsonc", "cspell.config.yml",
    "cspell.config.js", "cspell.config.ts", "cspell.config.mts", "cspell.config.cts",
    "cspell.config.toml", ".cspell.config.json", ".cspell.config.jsonc", ".cspell.config.yaml",
    ".cspell.config.yml", ".cspell.config.js", ".cspell.config.cjs", ".cspell.config.mjs",
    ".cspell.config.ts", ".cspell.config.mts", ".cspell.config.cts", ".cspell.config.toml",
    "cSpell.json", ".cSpell.json", "cspell.jsonc", ".cspell.jsonc", "cspell.yaml", "cspell.yml",
    ".cspell.yaml", ".cspell.yml", ".vscode/cspell.json", ".vscode/cSpell.json",
    ".vscode/.cspell.json", ".config/.cspell.json", ".config/cspell.json", ".config/.cSpell.json",
    ".config/cSpell.json", ".config/.cspell.jsonc", ".config/cspell.jsonc", ".config/cspell.yaml",
    ".config/cspell.yml", ".config/cspell.config.json", ".config/cspell.config.jsonc",
    ".config/cspell.config.yaml", ".config/cspell.config.yml", ".config/cspell.config.mjs",
    ".config/cspell.config.cjs", ".config/cspell.config.js", ".config/cspell.config.toml",
    ".config/cspell.config.mts", ".config/cspell.config.ts", ".config/cspell.config.cts",
    ".config/.cspell.config.json", ".config/.cspell.config.jsonc", ".config/.cspell.config.yaml",
    ".config/.cspell.config.yml", ".config/.cspell.config.mjs", ".config/.cspell.config.cjs",
    ".config/.cspell.config.js", ".config/.cspell.config.toml", ".config/.cspell.config.mts",
    ".config/.cspell.config.ts", ".config/.cspell.config.cts", "package.json",
];

/// A config that names no `files` is an editor's list of words, and gives cspell nothing to check.
fn config_with_files(probe: Probe<'_>) -> Option<String> {
    let in_package = probe.key("cspell").filter(|_| {
        let manifest = probe.info.cx.absolute(&probe.dir.join("package.json"));
        probe.info.json(&manifest).is_some_and(|json| json["cspell"]["files"].is_array())
    });
    let names_files =
        |text: &str| pattern!(r#"(?m)(^|[{,])\s*["']?files["']?\s*[:=]"#).is_match(text);
    let mut own = CSPELL_CONFIGS.iter().filter(|name| **name != "package.json");
    in_package.or_else(|| own.find(|name| probe.says(name, names_files)).map(|&it| it.to_owned()))
}

/// Its own cache is off unless a config turns it on, and can then go by mtimes.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let loads_code = |text: &str| mentions(text, &["import", "reporters", "useCache"]);
    let loads = Loads { tool: "cspell", configs: CSPELL_CONFIGS, loads_code };
    loads.settle(draft);
    loads.follow(draft, &["path", "import"]);
    if draft.as_shipped && draft.inputs.reads == Reads::Open {
        draft.inputs.own_cache = Some(OwnCache::Force(vec!["--no-cache"]));
    }
    Ok(())
}
