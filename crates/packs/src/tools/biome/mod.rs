//! biome, as a linter and as a formatter.

mod parse;
mod paths;

use checkride_findings::baseline::Keying;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Home, Nested, Run, Signal};
use crate::formatters::Filter;
use crate::node::{Loads, NODE_OPTIONS, Refined, mentions};
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const LINT: Adapter = Adapter {
    name: "biome",
    slot: "lint",
    description: "Linting (biome)",
    run: Run::Tool("biome check --reporter=json"),
    fix: Some(Run::Tool("biome check --write")),
    output_file: Some("lint.json"),
    walks: &["**"],
    parse: Some(parse::parse_check),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool { keeps: &["biome check"], ..STATIC }),
    usage: &LINT_USAGE,
    ..BIOME
};

const LINT_USAGE: Usage = Usage {
    names: &["biome check", "biome ci", "biome lint"],
    adjust: |it| {
        it.verb = (it.name == "biome lint").then_some("lint");
        Ok(())
    },
    ..USAGE
};

pub(crate) const FORMAT: Adapter = Adapter {
    name: "biome-format",
    slot: "format",
    description: "Formatting (biome)",
    run: Run::Tool("biome format ."),
    fix: Some(Run::Tool("biome format --write .")),
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &[NODE_OPTIONS, "BIOME_*"] }),
    skips_installs: true,
    refine: Some(refine),
    parse: Some(parse::parse_format),
    when_static: Some(&StaticTool { keeps: &["biome format"], ..STATIC }),
    ..BIOME
};

const BIOME: Adapter = Adapter {
    detect: &[Signal::Files(BIOME_CONFIGS.split_at(4).0)],
    filter: Some(&Filter {
        args: &["format", "--stdin-file-path="],
        keeps: "--config-path= --indent-style= --indent-width= --line-width= --line-ending= \
                --json-formatter-*= --use-editorconfig= --expand=",
    }),
    findings_exit: &[1],
    configs: BIOME_CONFIGS,
    config_words: &["biome"],
    home: &[Home::Config("biome"), Home::Under("BIOME_CONFIG_PATH", "")],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    keep_out: Some(("biome.json", "{ \"root\": false, \"files\": { \"includes\": [\"!**\"] } }\n")),
    nested_repos: Nested::Entered,
    suit_release: Some(paths::leave_out_reports),
    without_build: Some(paths::leave_out_builds),
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--stdin-file-path",
    drops: "--reporter= --reporter-file= --colors= --verbose --max-diagnostics= --changed --staged \
            --since= --watch",
    fixes: "--unsafe --apply --apply-unsafe",
    ..Usage::PLAIN
};

/// The first four are its own.
#[rustfmt::skip]
const BIOME_CONFIGS: &[&str] = &[
    "biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc", ".editorconfig", "package.json",
    "tsconfig.json",
];

const STATIC: StaticTool = StaticTool {
    configs: &["biome.json", ".biome.json"],
    keys: &["plugins", "extends"],
    ..StaticTool::PLAIN
};

fn refine(draft: &mut Draft<'_>) -> Refined {
    let loads_code = |text: &str| mentions(text, &["extends", "plugins"]);
    Loads { tool: "biome", configs: BIOME_CONFIGS, loads_code }.settle(draft);
    Ok(())
}
