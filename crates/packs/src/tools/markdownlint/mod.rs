//! markdownlint-cli2.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::{Action, Reach, Reads};
use jsonc_parser::ParseOptions;
use serde_json::Value;

use super::ignored;
use crate::adapter::{Adapter, Closed, Executable, Nested, Run, Signal};
use crate::json::strings;
use crate::node::{Loads, NODE_OPTIONS, Place, mentions};
use crate::resolve::Draft;
use crate::static_only::StaticTool;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "markdownlint-cli2",
    slot: "docs",
    description: "Markdown (markdownlint-cli2)",
    detect: &[Signal::Files(MARKDOWNLINT_CONFIGS.split_at(5).0)],
    hints: &[Signal::IfListed(&Signal::Files(RULE_CONFIGS))],
    run: Run::Tool("markdownlint-cli2"),
    fix: Some(Run::Tool("markdownlint-cli2 --fix")),
    findings_exit: &[1],
    closed: Some(Closed {
        kinds: &["**/*.md", "**/.markdownlint*", "**/package.json", "**/.gitignore"],
        reach: Reach::Root,
        env: &[NODE_OPTIONS],
    }),
    configs: &[".gitignore"],
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    when_static: Some(&StaticTool {
        configs: &[".markdownlint.", ".markdownlint-cli2.", "package.json"],
        keys: &[
            "customRules",
            "markdownItPlugins",
            "outputFormatters",
            "modulePaths",
            "extends",
            "fix",
        ],
        ..StaticTool::PLAIN
    }),
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("#{}/**", globset::escape(it))).collect()
    }),
    config_words: &["markdownlint"],
    ..Adapter::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "markdownlint-cli2",
    mise: &["markdownlint-cli2", "npm:markdownlint-cli2"],
    install: "add it to package.json",
};

/// The first five are signs of the tool.
#[rustfmt::skip]
const MARKDOWNLINT_CONFIGS: &[&str] = &[
    ".markdownlint-cli2.jsonc", ".markdownlint-cli2.json", ".markdownlint-cli2.yaml",
    ".markdownlint-cli2.cjs", ".markdownlint-cli2.mjs", ".markdownlint.jsonc",
    ".markdownlint.json", ".markdownlint.yaml", ".markdownlint.yml", ".markdownlint.cjs",
    ".markdownlint.mjs", "package.json",
];

/// These set rules but name no files. Editors read them too.
const RULE_CONFIGS: &[&str] = MARKDOWNLINT_CONFIGS.split_at(11).0.split_at(5).1;

/// No flag overrides a config's `fix`. With its writes dropped, it lints the same text again.
const NO_WRITES: &str = " --import=\"data:text/javascript,import fs from 'node:fs'; \
    if (/markdownlint-cli2/.test(process.argv[1])) fs.promises.writeFile = async () => {}\"";

/// Its globs can name any file, and it is closed over Markdown alone.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_globs(draft);
    let loads_code = |text: &str| {
        let loads = [
            "extends",
            "customRules",
            "markdownItPlugins",
            "outputFormatters",
            "modulePaths",
            "fix",
        ];
        let json: Result<Value, _> =
            jsonc_parser::parse_to_serde_value(text, &ParseOptions::default());
        let is_markdown = |glob: &str| glob.starts_with(['!', '#']) || glob.ends_with(".md");
        mentions(text, &loads)
            || match json {
                Ok(json) => {
                    json["gitignore"].is_string() || !strings(&json["globs"]).all(is_markdown)
                }
                Err(_) => mentions(text, &["globs", "gitignore"]),
            }
    };
    Loads { tool: "markdownlint-cli2", configs: MARKDOWNLINT_CONFIGS, loads_code }.settle(draft);
    draft.inputs.checks_gate_files = draft.inputs.reads == Reads::Open;
    if draft.as_shipped && draft.inputs.checks_gate_files && !draft.words.contains(&"--fix".into())
    {
        let mut options = draft.info.cx.env.get(NODE_OPTIONS).unwrap_or_default().to_owned();
        options.push(NO_WRITES);
        draft.set_env(NODE_OPTIONS, options);
    }
    Ok(())
}

/// It checks nothing unless a config or an argument names files.
fn add_globs(draft: &mut Draft<'_>) {
    let has = |name: &&str| draft.info.cx.files.is_file(&draft.root.join(name));
    let has_own = MARKDOWNLINT_CONFIGS[..5].iter().any(has)
        || Place::at(draft.info, draft.root).has_key(ADAPTER.name);
    let is_bare = draft.as_shipped && draft.words.iter().skip(3).all(|word| word == "--fix");
    if is_bare && !has_own && RULE_CONFIGS.iter().any(has) {
        let names = ignored::names().map(|name| format!("#**/{name}"));
        let paths = ignored::patterns(draft, |file| file.name().ends_with(b".md"));
        let paths = paths.into_iter().flat_map(|it| [format!("#{it}"), format!("#{it}/**")]);
        draft.words.extend(["**/*.md".to_owned()].into_iter().chain(names).chain(paths));
    }
}
