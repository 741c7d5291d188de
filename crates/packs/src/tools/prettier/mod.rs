//! prettier, as a check of formatting.

mod parse;

use checkride_model::{Reach, Reads, is_older_than};
use yaml_rust2::Yaml;

use crate::adapter::{Adapter, Closed, Nested, Run, Signal};
use crate::formatters::Filter;
use crate::node::{Loads, NODE_OPTIONS, OUR_REPORTS, Place, Refined};
use crate::resolve::{Draft, Probe};
use crate::stale;
use crate::static_only::StaticTool;
use crate::usage::Usage;
use checkride_findings::baseline;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "prettier",
    slot: "format",
    description: "Formatting (prettier)",
    detect: &[Signal::Files(PRETTIER_OWN), Signal::Dependency],
    hints: &[Signal::Key("prettier"), Signal::Own(in_package_yaml)],
    run: Run::Tool("prettier --check ."),
    fix: Some(Run::Tool("prettier --write .")),
    filter: Some(&Filter {
        args: &["--stdin-filepath="],
        keeps: "--config= --no-config --no-editorconfig --config-precedence= --ignore-path= \
                --plugin= --use-tabs --tab-width= --print-width= --end-of-line= --prose-wrap= \
                --object-wrap= --no-bracket-spacing",
    }),
    findings_exit: &[1],
    closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &[NODE_OPTIONS, "PRETTIER_*"] }),
    skips_installs: true,
    configs: PRETTIER_CONFIGS,
    checks_gate_files: true,
    // Before version 3 it does not read `.gitignore`. Its JSON parser needs no pragma.
    keep_out: Some((".prettierrc.json", "{ \"parser\": \"babel\", \"requirePragma\": true }\n")),
    refine: Some(refine),
    parse: Some(parse::parse),
    starters: &[(".prettierrc.json", "{}\n")],
    when_static: Some(&StaticTool {
        // Without it, prettier deletes its cache from `node_modules`.
        adds: &["--cache-location={out}/prettier-cache"],
        configs: &[".prettierrc", "prettier.config.", "package.json", "package.yaml"],
        keys: &["plugins"],
        skip_reason: shared_prettier_config,
        enters_installs: false,
        ..StaticTool::PLAIN
    }),
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("!{}/**", globset::escape(it))).collect()
    }),
    usage: &USAGE,
    config_words: &["prettier"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--find-config-path --file-info --support-info --stdin-filepath -v",
    switches: "clwu",
    drops: "-c -l --list-different --cache --cache-strategy= --log-level= --loglevel= --color \
            --no-color",
    fixes: "-w",
    keeps_closed: "-u --ignore-unknown --no-error-on-unmatched-pattern --single-quote --no-semi \
                   --tab-width= --print-width= --trailing-comma= --end-of-line=",
    ..Usage::PLAIN
};

const PRETTIER_OWN: &[&str] = PRETTIER_CONFIGS.split_at(3).1;

/// The first three are shared with other tools, and so are no sign of prettier.
#[rustfmt::skip]
const PRETTIER_CONFIGS: &[&str] = &[
    ".editorconfig", "package.json", "package.yaml", ".prettierrc", ".prettierrc.json",
    ".prettierrc.yml", ".prettierrc.yaml", ".prettierrc.json5", ".prettierrc.js",
    ".prettierrc.mjs", ".prettierrc.cjs", ".prettierrc.ts", ".prettierrc.mts",
    ".prettierrc.cts", ".prettierrc.toml", "prettier.config.js", "prettier.config.mjs",
    "prettier.config.cjs", "prettier.config.ts", "prettier.config.mts", "prettier.config.cts",
];

fn in_package_yaml(probe: Probe<'_>) -> Option<String> {
    let has_key = |all: Vec<Yaml>| all.first().is_some_and(|it| !it["prettier"].is_badvalue());
    let is_set = probe.says("package.yaml", |text| crate::yaml::load(text).is_some_and(has_key));
    is_set.then(|| "package.yaml: [prettier]".to_owned())
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    // A config that is one string names a module.
    let loads_code = |text: &str| {
        let is_table = |all: Vec<Yaml>| all.first().is_none_or(|it| it.as_str().is_none());
        text.contains("plugins") || !crate::yaml::load(text).is_some_and(is_table)
    };
    Loads { tool: "prettier", configs: PRETTIER_CONFIGS, loads_code }.settle(draft);
    leave_out_our_files(draft);
    keep_cache(draft);
    Ok(())
}

/// It goes by each file's content and options, but knows nothing of a plugin's reads. Before 3.7 it
/// could go by mtimes though told not to.
fn keep_cache(draft: &mut Draft<'_>) {
    let version = Place::at(draft.info, draft.root).version(draft.info, "prettier");
    let is_exact = version.is_some_and(|it| is_older_than(&it, [3, 7]) == Some(false));
    let has_a_place = draft.words.iter().any(|word| word.starts_with("--cache-location"));
    if draft.as_shipped && is_exact && !has_a_place && draft.inputs.reads != Reads::Open {
        let arguments = &["--cache", "--cache-strategy=content", "--cache-location"];
        stale::cache_across_edits(draft, arguments, &[""]);
    }
}

pub(super) fn leave_out_our_files(draft: &mut Draft<'_>) {
    if draft.as_shipped {
        draft.words.push(format!("!{OUR_REPORTS}"));
        // One from before the formatter was set up may have another layout, which only the
        // repo's own command would mind.
        let file = draft.root.join(baseline::FILE_NAME);
        if draft.repo_args.is_none() && draft.info.cx.files.is_file(&file) {
            draft.words.push(format!("!{}", baseline::FILE_NAME));
        }
    }
}

fn shared_prettier_config(name: &str, text: &str) -> Option<&'static str> {
    let is_table = name.ends_with(".toml")
        || name != "package.yaml"
            && (text.trim_start().starts_with('{')
                || crate::yaml::load(text)
                    .is_some_and(|all| all.iter().all(|it| it.as_str().is_none())));
    (!is_table).then_some("may name a shared config")
}
