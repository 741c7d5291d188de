//! oxlint.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::Reach;

use crate::adapter::{Adapter, Closed, Run, Signal};
use crate::node::{Loads, NODE_OPTIONS, Place, Refined, SOURCES, mentions};
use crate::resolve::Draft;
use crate::static_only::StaticTool;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "oxlint",
    slot: "lint",
    description: "Linting (oxlint)",
    detect: &[Signal::Files(OXLINT_CONFIGS.split_at(4).0), Signal::Dependency],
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
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying::PLAIN),
    starters: &[(".oxlintrc.json", OXLINT)],
    when_static: Some(&StaticTool {
        refuses: &["--type-aware"],
        configs: &[".oxlintrc", "oxlint.config."],
        keys: &["jsPlugins", "extends", "typeAware", "typeCheck"],
        ..StaticTool::PLAIN
    }),
    usage: &USAGE,
    config_words: &["oxlint"],
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--init --rules --print-config --lsp",
    switches: "V",
    drops: "-f= --silent",
    fixes: "--fix-*",
    defaults: "--type-aware",
    keeps_closed: "--deny-warnings --max-warnings= --quiet -D= -W= -A= --deny= --warn= --allow= \
                   --ignore-pattern= --type-aware --report-unused-disable-directives",
    ..Usage::PLAIN
};

/// The first four are its own.
#[rustfmt::skip]
const OXLINT_CONFIGS: &[&str] = &[
    ".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts", "oxlint.config.mts",
    ".eslintignore", "package.json", "tsconfig.json", "jsconfig.json",
];

const OXLINT: &str = r#"{
  "categories": {
    "correctness": "error"
  }
}
"#;

/// `--type-aware` fails without its helper, so it goes where no `package.json` lists that.
fn refine(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.info, draft.root);
    let is_known = place.package().is_some() && !place.upwards().any(Place::is_unreadable);
    if draft.as_shipped && is_known && place.declaring("oxlint-tsgolint").is_none() {
        draft.words.retain(|word| word != "--type-aware");
    }
    let loads_code = |text: &str| mentions(text, &["jsPlugins", "extends"]);
    Loads { tool: "oxlint", configs: OXLINT_CONFIGS, loads_code }.settle(draft);
    Ok(())
}
