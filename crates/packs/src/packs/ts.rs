//! TypeScript and JavaScript.

use checkride_model::{Order, Reach, Verdict, Wrapper};

use super::Spec;
use crate::adapter::{Adapter, Closed, Home, Run, Signal};
use crate::node::refine;
use crate::pins::Source;

pub(super) static PACK: Spec = Spec {
    markers: &["package.json", "tsconfig.json"],
    pinned_by: &[
        "node_modules",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        ".pnp.cjs",
        "bun.lock",
        "bun.lockb",
        ".nvmrc",
        ".node-version",
    ],
    chain: &[Source::JsLockfile],
    adapters: ADAPTERS,
    ..Spec::EMPTY
};

const ADAPTERS: &[Adapter] = &[
    Adapter {
        name: "tsc",
        slot: "types",
        description: "Type checking (tsc)",
        detect: &[Signal::File("tsconfig.json")],
        run: Run::Tool("tsc --build"),
        findings_exit: &[1, 2],
        closed: Some(Closed {
            kinds: &["**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,json}"],
            reach: Reach::Scope,
            env: &[NODE_OPTIONS, "NODE_PATH"],
        }),
        configs: &["package.json"],
        refine: Some(refine::tsc),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "prettier",
        slot: "format",
        description: "Formatting (prettier)",
        detect: &[Signal::Files(PRETTIER_OWN), Signal::Dependency],
        run: Run::Tool("prettier --check ."),
        fix: Some(Run::Tool("prettier --write .")),
        findings_exit: &[1],
        closed: Some(Closed {
            kinds: &["**"],
            reach: Reach::Root,
            env: &[NODE_OPTIONS, "PRETTIER_*"],
        }),
        configs: PRETTIER_CONFIGS,
        checks_gate_files: true,
        refine: Some(refine::prettier),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "biome-format",
        slot: "format",
        description: "Formatting (biome)",
        run: Run::Tool("biome format ."),
        fix: Some(Run::Tool("biome format --write .")),
        closed: Some(Closed {
            kinds: &["**"],
            reach: Reach::Root,
            env: &[NODE_OPTIONS, "BIOME_*"],
        }),
        refine: Some(refine::biome_format),
        ..BIOME
    },
    Adapter {
        name: "oxlint",
        slot: "lint",
        description: "Linting (oxlint)",
        detect: &[Signal::File(".oxlintrc.json"), Signal::Dependency],
        run: Run::Tool("oxlint --type-aware --format=json"),
        fix: Some(Run::Tool("oxlint --type-aware --fix")),
        output_file: Some("lint.json"),
        findings_exit: &[1],
        closed: Some(Closed {
            kinds: &[SOURCES, "**/*.{json,jsonc}", "**/.{gitignore,eslintignore}"],
            reach: Reach::Scope,
            env: &[NODE_OPTIONS, "NODE_PATH", "OXC_*", "OXLINT_*"],
        }),
        configs: OXLINT_CONFIGS,
        obeys_ignore_rules: true,
        refine: Some(refine::oxlint),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "biome",
        slot: "lint",
        description: "Linting (biome)",
        run: Run::Tool("biome check --reporter=json"),
        fix: Some(Run::Tool("biome check --write")),
        output_file: Some("lint.json"),
        walks: &["**"],
        ..BIOME
    },
    Adapter {
        name: "eslint",
        slot: "lint",
        description: "Linting (eslint)",
        detect: &[Signal::Files(ESLINT_CONFIGS)],
        run: Run::Tool("eslint . --format json"),
        fix: Some(Run::Tool("eslint . --fix")),
        output_file: Some("lint.json"),
        findings_exit: &[1],
        configs: ESLINT_CONFIGS,
        home: GLOBAL_MODULES,
        refine: Some(refine::eslint),
        ..Adapter::PLAIN
    },
    Adapter {
        slot: "dead",
        description: "Dead code and cycles (fallow)",
        run: Run::Tool("fallow dead-code --format json --quiet"),
        // Without a terminal it refuses to ask.
        fix: Some(Run::Tool("fallow fix --yes")),
        output_file: Some("dead.json"),
        ..FALLOW
    },
    Adapter {
        name: "knip",
        slot: "dead",
        description: "Dead code (knip)",
        detect: &[Signal::Files(KNIP_CONFIGS), Signal::Dependency],
        run: Run::Tool("knip --reporter json"),
        fix: Some(Run::Tool("knip --fix")),
        output_file: Some("dead.json"),
        findings_exit: &[1],
        walks: &[SOURCES],
        obeys_ignore_rules: true,
        ..Adapter::PLAIN
    },
    Adapter {
        slot: "dupes",
        description: "Duplicated code (fallow)",
        run: Run::Tool("fallow dupes --format json --quiet"),
        output_file: Some("dupes.json"),
        ..FALLOW
    },
    Adapter {
        slot: "health",
        description: "Complexity (fallow)",
        run: Run::Tool("fallow health --format json --quiet"),
        output_file: Some("health.json"),
        git: true,
        ..FALLOW
    },
    Adapter {
        name: "vitest",
        slot: "test",
        description: "Tests (vitest)",
        detect: &[Signal::Files(VITEST_OWN), Signal::Dependency],
        run: Run::Tool(
            "vitest run --coverage --reporter=default --reporter=json --outputFile={out}/test.json",
        ),
        walks: &[SOURCES],
        configs: VITEST_CONFIGS,
        home: GLOBAL_MODULES,
        refine: Some(refine::vitest),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "jest",
        slot: "test",
        description: "Tests (jest)",
        detect: &[Signal::Files(JEST_CONFIGS)],
        run: Run::Tool("jest --ci --json --outputFile={out}/test.json"),
        walks: &[SOURCES],
        configs: JEST_CONFIGS,
        home: GLOBAL_MODULES,
        refine: Some(refine::jest),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "stryker",
        slot: "mutation",
        description: "Mutation testing (stryker)",
        detect: &[Signal::Files(STRYKER_CONFIGS)],
        run: Run::Tool("stryker run"),
        timeout: Some(0.0),
        litters: true,
        walks: &[SOURCES],
        configs: BROWSER_LISTS,
        home: GLOBAL_MODULES,
        refine: Some(refine::stryker),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "pnpm-audit",
        slot: "security",
        description: "Dependency audit (pnpm audit)",
        run: Run::Command(
            "pnpm audit --audit-level=high --json --fetch-retries=1 --fetch-timeout=15000",
        ),
        output_file: Some("security.json"),
        verdict: Verdict::Audit,
        network: true,
        refine: Some(refine::audit),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "build",
        slot: "build",
        description: "The package's build script",
        detect: &[Signal::Script("build")],
        run: Run::Command("pnpm run build"),
        writes_ignored: true,
        refine: Some(refine::build),
        ..Adapter::PLAIN
    },
    Adapter {
        name: "publint",
        slot: "publint",
        description: "The manifest suits publishing (publint)",
        detect: &[Signal::Dependency],
        run: Run::Tool("publint"),
        refine: Some(refine::publint),
        ..PACKS_FILES
    },
    Adapter {
        name: "attw",
        slot: "attw",
        description: "Published types resolve (attw)",
        detect: &[Signal::Dependency],
        run: Run::Tool("attw --pack . --format json"),
        output_file: Some("attw.json"),
        refine: Some(refine::attw),
        ..PACKS_FILES
    },
    Adapter {
        name: "pack",
        slot: "pack",
        description: "The tarball holds what it should",
        // Only recent releases of pnpm have `--dry-run`.
        run: Run::Command(
            "pnpm pack --json --config.ignore-scripts=true --pack-destination .check/pack",
        ),
        wrapper: Some(Wrapper::Pack),
        output_file: Some("pack.json"),
        refine: Some(refine::pack),
        ..PACKS_FILES
    },
    Adapter {
        name: "smoke",
        slot: "smoke",
        description: "The built package loads",
        run: Run::Command("node .check/smoke-probe.mjs"),
        wrapper: Some(Wrapper::Smoke),
        output_file: Some("smoke.json"),
        home: GLOBAL_MODULES,
        refine: Some(refine::smoke),
        ..Adapter::PLAIN
    },
    SNIPPETS,
    Adapter {
        name: "snippets-dist",
        description: "Documentation examples compile against the build",
        wrapper: Some(Wrapper::SnippetsDist),
        order: Some(Order::Wave(20.0)),
        ..SNIPPETS
    },
];

const BIOME: Adapter = Adapter {
    detect: &[Signal::Files(&["biome.json", "biome.jsonc"])],
    findings_exit: &[1],
    configs: BIOME_CONFIGS,
    home: &[Home::Config("biome"), Home::Under("BIOME_CONFIG_PATH", "")],
    obeys_ignore_rules: true,
    checks_gate_files: true,
    ..Adapter::PLAIN
};

/// Babel looks for these, and compiles for the browsers that they name.
pub(crate) const BROWSER_LISTS: &[&str] =
    &[".browserslistrc", "browserslist", "browserslist-stats.json"];

const FALLOW: Adapter = Adapter {
    name: "fallow",
    detect: &[Signal::File("fallow.toml")],
    verdict: Verdict::Fallow,
    findings_exit: &[0, 1],
    walks: &[SOURCES, "**/*.{css,scss,html,mdx}"],
    configs: &[
        "fallow.toml",
        ".fallow.toml",
        ".fallowrc.json",
        ".fallowrc.jsonc",
        "package.json",
        "tsconfig.json",
    ],
    obeys_ignore_rules: true,
    ..Adapter::PLAIN
};

/// A tool that has the package manager list what it would publish.
const PACKS_FILES: Adapter = Adapter {
    litters: true,
    walks: &["**"],
    configs: &[".npmignore", ".gitignore", ".npmrc"],
    home: &[Home::File(".npmrc")],
    ..Adapter::PLAIN
};

const SNIPPETS: Adapter = Adapter {
    name: "snippets",
    slot: "snippets",
    description: "Documentation examples compile",
    run: Run::Tool("tsc --noEmit --pretty false -p .check/doc-snippets/tsconfig.json"),
    wrapper: Some(Wrapper::Snippets),
    output_file: Some("snippets.json"),
    ..Adapter::PLAIN
};

pub(super) const NODE_OPTIONS: &str = "NODE_OPTIONS";

const SOURCES: &str = "**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte,astro}";

/// Where `require` looks last.
const GLOBAL_MODULES: &[Home] = &[Home::File(".node_modules"), Home::File(".node_libraries")];

const PRETTIER_OWN: &[&str] = PRETTIER_CONFIGS.split_at(3).1;

/// The first three are shared with other tools, and so are no sign of prettier.
#[rustfmt::skip]
pub(crate) const PRETTIER_CONFIGS: &[&str] = &[
    ".editorconfig", "package.json", "package.yaml", ".prettierrc", ".prettierrc.json",
    ".prettierrc.yml", ".prettierrc.yaml", ".prettierrc.json5", ".prettierrc.js",
    ".prettierrc.mjs", ".prettierrc.cjs", ".prettierrc.ts", ".prettierrc.mts",
    ".prettierrc.cts", ".prettierrc.toml", "prettier.config.js", "prettier.config.mjs",
    "prettier.config.cjs", "prettier.config.ts", "prettier.config.mts", "prettier.config.cts",
];

#[rustfmt::skip]
pub(crate) const BIOME_CONFIGS: &[&str] = &[
    "biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc", ".editorconfig", "package.json",
    "tsconfig.json",
];

#[rustfmt::skip]
pub(crate) const OXLINT_CONFIGS: &[&str] = &[
    ".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts", "oxlint.config.mts",
    ".eslintignore", "package.json", "tsconfig.json", "jsconfig.json",
];

#[rustfmt::skip]
const ESLINT_CONFIGS: &[&str] = &[
    "eslint.config.js", "eslint.config.mjs", "eslint.config.cjs", "eslint.config.ts",
    "eslint.config.mts", "eslint.config.cts", ".eslintrc.json", ".eslintrc.cjs", ".eslintrc.js",
];

#[rustfmt::skip]
const KNIP_CONFIGS: &[&str] = &[
    "knip.json", "knip.jsonc", ".knip.json", "knip.config.ts", "knip.config.js",
];

pub(crate) const VITEST_OWN: &[&str] = VITEST_CONFIGS.split_at(6).0;

/// Its own six, then vite's.
#[rustfmt::skip]
pub(crate) const VITEST_CONFIGS: &[&str] = &[
    "vitest.config.ts", "vitest.config.js", "vitest.config.mjs", "vitest.config.mts",
    "vitest.config.cjs", "vitest.config.cts", "vite.config.ts", "vite.config.js",
    "vite.config.mjs", "vite.config.mts", "vite.config.cjs", "vite.config.cts",
];

#[rustfmt::skip]
pub(crate) const JEST_CONFIGS: &[&str] = &[
    "jest.config.js", "jest.config.ts", "jest.config.mjs", "jest.config.cjs",
    "jest.config.json", "jest.config.mts", "jest.config.cts",
];

#[rustfmt::skip]
pub(crate) const STRYKER_CONFIGS: &[&str] = &[
    "stryker.config.mjs", "stryker.config.json", "stryker.conf.json", "stryker.conf.js",
];
