//! The checks that run once, on the repo as a whole.

use checkride_model::{Action, OwnCache, Reach, Reads};
use jsonc_parser::ParseOptions;
use serde_json::Value;

use super::ts::NODE_OPTIONS;
use super::{Spec, Tool};
use crate::adapter::{Adapter, Closed, Home, Run, Signal};
use crate::builtin::{links, unclaimed};
use crate::json::strings;
use crate::node::{Loads, config_text, mentions};
use crate::pins::Source;
use crate::resolve::Draft;
use crate::unseen;

pub(super) static PACK: Spec = Spec {
    chain: &[Source::JsLockfile, Source::Mise, Source::Path],
    tools: TOOLS,
    adapters: ADAPTERS,
    ..Spec::EMPTY
};

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "ast-grep",
        slot: "struct",
        description: "Structural rules (ast-grep)",
        detect: &[Signal::Files(AST_GREP_CONFIGS)],
        run: Run::Tool("ast-grep scan --json=compact"),
        output_file: Some("struct.json"),
        findings_exit: &[1],
        closed: Some(Closed {
            kinds: &["**"],
            reach: Reach::Root,
            env: &[NODE_OPTIONS, "AST_GREP_*"],
        }),
        configs: AST_GREP_CONFIGS,
        home: &[Home::Config("ast-grep")],
        obeys_ignore_rules: true,
        checks_gate_files: true,
        refine: Some(ast_grep),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "markdownlint-cli2",
        slot: "docs",
        description: "Markdown (markdownlint-cli2)",
        detect: &[Signal::Files(MARKDOWNLINT_CONFIGS.split_at(5).0)],
        run: Run::Tool("markdownlint-cli2"),
        fix: Some(Run::Tool("markdownlint-cli2 --fix")),
        findings_exit: &[1],
        closed: Some(Closed {
            kinds: &["**/*.md", "**/.markdownlint*", "**/package.json", "**/.gitignore"],
            reach: Reach::Root,
            env: &[NODE_OPTIONS],
        }),
        configs: &[".gitignore"],
        refine: Some(markdownlint),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "rumdl",
        slot: "docs",
        description: "Markdown (rumdl)",
        detect: &[Signal::Files(&[".rumdl.toml", "rumdl.toml"])],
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
        ..Adapter::PLAIN
    },
    Adapter {
        name: "links",
        slot: "links",
        description: "Relative Markdown links resolve",
        run: Run::Links,
        output_file: Some("links.json"),
        closed: Some(Closed { kinds: links::KINDS, reach: Reach::Root, env: &[] }),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "cspell",
        slot: "spell",
        description: "Spelling (cspell)",
        detect: &[Signal::Files(CSPELL_CONFIGS.split_at(6).0), Signal::Dependency],
        run: Run::Tool("cspell --no-progress --no-summary --reporter=default"),
        findings_exit: &[1],
        closed: Some(Closed {
            kinds: &["**"],
            reach: Reach::Root,
            env: &[NODE_OPTIONS, "CSPELL_*"],
        }),
        configs: CSPELL_CONFIGS,
        home: &[Home::Config("cspell/cspell.json"), Home::Config("configstore/cspell.json")],
        obeys_ignore_rules: true,
        checks_gate_files: true,
        refine: Some(cspell),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "typos",
        slot: "spell",
        description: "Spelling (typos)",
        detect: &[Signal::Files(&["_typos.toml", "typos.toml", ".typos.toml"])],
        run: Run::Tool("typos --format brief"),
        fix: Some(Run::Tool("typos --write-changes")),
        findings_exit: &[2],
        closed: Some(Closed { kinds: &["**"], reach: Reach::Root, env: &["TYPOS_*"] }),
        configs: &["_typos.toml", "typos.toml", ".typos.toml", "Cargo.toml", "pyproject.toml"],
        obeys_ignore_rules: true,
        checks_gate_files: true,
        ..Adapter::PLAIN
    },
    Adapter {
        name: "vale",
        slot: "prose",
        description: "Prose style (vale)",
        detect: &[Signal::Files(VALE_CONFIGS)],
        run: Run::Tool("vale --no-global --output=JSON ."),
        output_file: Some("prose.json"),
        findings_exit: &[1],
        configs: &[".vale.ini", "_vale.ini", "vale.ini", ".vale", "_vale"],
        home: &[
            Home::Config("vale/.vale.ini"),
            Home::File(".local/share/vale/styles"),
            Home::Under("XDG_DATA_HOME", "vale/styles"),
            Home::Under("VALE_CONFIG_PATH", ""),
            Home::Under("VALE_STYLES_PATH", ""),
        ],
        refine: Some(vale),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "unclaimed",
        slot: "unclaimed",
        description: "Every toolchain marker is in a target",
        run: Run::Unclaimed,
        output_file: Some("unclaimed.json"),
        closed: Some(Closed { kinds: unclaimed::KINDS, reach: Reach::Root, env: &[] }),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "schema",
        slot: "schema",
        description: "Files match their JSON Schemas",
        run: Run::Schema,
        output_file: Some("schema.json"),
        // Its rules say what it reads.
        closed: Some(Closed { kinds: &[], reach: Reach::Root, env: &[] }),
        ..Adapter::PLAIN
    },
];

const TOOLS: &[Tool] = &[
    Tool {
        name: "ast-grep",
        mise: &["ast-grep", "aqua:ast-grep/ast-grep"],
        install: "run: mise use ast-grep",
    },
    Tool { name: "cspell", mise: &["npm:cspell", "cspell"], install: "add it to package.json" },
    Tool {
        name: "markdownlint-cli2",
        mise: &["markdownlint-cli2", "npm:markdownlint-cli2"],
        install: "add it to package.json",
    },
    Tool { name: "rumdl", mise: &["rumdl", "aqua:rvben/rumdl"], install: "run: mise use rumdl" },
    Tool { name: "typos", mise: &["typos", "aqua:crate-ci/typos"], install: "run: mise use typos" },
    Tool { name: "vale", mise: &["vale", "aqua:vale-cli/vale"], install: "run: mise use vale" },
];

const VALE_CONFIGS: &[&str] = &[".vale.ini", "_vale.ini"];

const AST_GREP_CONFIGS: &[&str] = &["sgconfig.yml", "sgconfig.yaml"];

/// The first five are signs of the tool.
#[rustfmt::skip]
const MARKDOWNLINT_CONFIGS: &[&str] = &[
    ".markdownlint-cli2.jsonc", ".markdownlint-cli2.json", ".markdownlint-cli2.yaml",
    ".markdownlint-cli2.cjs", ".markdownlint-cli2.mjs", ".markdownlint.jsonc",
    ".markdownlint.json", ".markdownlint.yaml", ".markdownlint.yml", ".markdownlint.cjs",
    ".markdownlint.mjs", "package.json",
];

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
    ".vscode/.cspell.json", ".config/cspell.json", ".config/cspell.yaml",
    ".config/cspell.config.yaml", "package.json",
];

fn ast_grep(draft: &mut Draft<'_>) -> Result<(), Action> {
    let doubts = |text: &str| text.contains("customLanguages");
    let loads = Loads { tool: "ast-grep", configs: AST_GREP_CONFIGS, doubts };
    loads.settle(draft);
    loads.follow(draft, &["ruleDirs", "utilDirs"]);
    Ok(())
}

/// Its globs can name any file, and it is closed over Markdown alone.
fn markdownlint(draft: &mut Draft<'_>) -> Result<(), Action> {
    let doubts = |text: &str| {
        let loads =
            ["extends", "customRules", "markdownItPlugins", "outputFormatters", "modulePaths"];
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
    Loads { tool: "markdownlint-cli2", configs: MARKDOWNLINT_CONFIGS, doubts }.settle(draft);
    draft.inputs.checks_gate_files = draft.inputs.reads == Reads::Open;
    Ok(())
}

/// Its own cache is off unless a config turns it on, and can then go by mtimes.
fn cspell(draft: &mut Draft<'_>) -> Result<(), Action> {
    let doubts = |text: &str| mentions(text, &["import", "reporters", "useCache"]);
    let loads = Loads { tool: "cspell", configs: CSPELL_CONFIGS, doubts };
    loads.settle(draft);
    loads.follow(draft, &["path", "import"]);
    if draft.as_shipped && draft.inputs.reads == Reads::Open {
        draft.inputs.own_cache = Some(OwnCache::Force(vec!["--no-cache"]));
    }
    Ok(())
}

fn vale(draft: &mut Draft<'_>) -> Result<(), Action> {
    add_styles(draft);
    let Some(name) = &draft.entry.exemplars else { return Ok(()) };
    let files = draft.survey.cx.files;
    let fault = match draft.root.resolve(name) {
        None => "is outside the repo",
        Some(dir) if !files.is_dir(&dir) => "is missing",
        Some(dir) if files.find(&dir, &|_| true).is_empty() => "has no files",
        Some(_) => return Ok(()),
    };
    Err(Action::Refuse(format!(
        "the exemplars directory {name} {fault}. Put the prose to imitate there, or remove `exemplars`."
    )))
}

/// Vale's rules may lie outside the repo.
fn add_styles(draft: &mut Draft<'_>) {
    let cx = draft.survey.cx;
    let text = config_text(draft, VALE_CONFIGS).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once('='));
    for (_, name) in settings.filter(|(key, _)| key.trim() == "StylesPath") {
        unseen::add_named(draft, &cx.absolute(draft.root), name.trim().trim_matches('"'));
    }
}
