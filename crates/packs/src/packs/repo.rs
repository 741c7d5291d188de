//! The checks that run once, on the repo as a whole.

use checkride_model::Reach;

use super::ts::NODE_OPTIONS;
use super::{Spec, Tool};
use crate::adapter::{Adapter, Closed, Home, Run, Signal};
use crate::builtin::{links, unclaimed};
use crate::node::refine;
use crate::pins::Source;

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
        refine: Some(refine::ast_grep),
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
        refine: Some(refine::markdownlint),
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
        refine: Some(refine::cspell),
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
        detect: &[Signal::Files(&[".vale.ini", "_vale.ini"])],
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
        refine: Some(refine::vale),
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

pub(crate) const AST_GREP_CONFIGS: &[&str] = &["sgconfig.yml", "sgconfig.yaml"];

/// The first five are signs of the tool.
#[rustfmt::skip]
pub(crate) const MARKDOWNLINT_CONFIGS: &[&str] = &[
    ".markdownlint-cli2.jsonc", ".markdownlint-cli2.json", ".markdownlint-cli2.yaml",
    ".markdownlint-cli2.cjs", ".markdownlint-cli2.mjs", ".markdownlint.jsonc",
    ".markdownlint.json", ".markdownlint.yaml", ".markdownlint.yml", ".markdownlint.cjs",
    ".markdownlint.mjs", "package.json",
];

/// The first six are signs of the tool.
#[rustfmt::skip]
pub(crate) const CSPELL_CONFIGS: &[&str] = &[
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
