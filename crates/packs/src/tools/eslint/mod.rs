//! ESLint.

mod parse;

use checkride_findings::baseline::Keying;
use checkride_model::CachePlace::Anywhere;
use checkride_model::{Helper, Loading, Splitter, is_older_than};

use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::footprint::{Footprint, cache};
use crate::node::{GLOBAL_MODULES, OUR_REPORTS, Place, Refined, is_installed};
use crate::resolve::{Draft, Probe};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "eslint",
    slot: "lint",
    description: "Linting (eslint)",
    detect: &[Signal::Files(ESLINT_CONFIGS.split_at(9).0)],
    hints: &[Signal::IfListed(&Signal::Own(legacy_config))],
    run: Run::Tool("eslint . --format json"),
    fix: Some(Run::Tool("eslint . --fix")),
    output_file: Some("lint.json"),
    findings_exit: &[1],
    configs: ESLINT_CONFIGS,
    home: GLOBAL_MODULES,
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying { lists_files: true, ..Keying::PLAIN }),
    ck: Some(&CK),
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("--ignore-pattern={}/**", globset::escape(it))).collect()
    }),
    usage: &USAGE,
    config_words: &["eslint"],
    footprint: Footprint { in_repo: &[cache(".eslintcache", Anywhere)], ..Footprint::NONE },
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--init --print-config --env-info --inspect-config --stdin -v",
    switches: "v",
    drops: "-f= -o= --color --no-color --cache --cache-strategy= --debug --stats",
    fixes: "--fix-dry-run --fix-type= --suppress-rule=",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| (call.program == "eslint").then_some(None),
    declines: "-f --format -o --output-file --init --print-config --env-info -v",
    flags: |_| &["--format=json"],
    reaches_scripts: true,
    prints_only_data: true,
    ..Form::PLAIN
};

/// The last three often outlive the tool, so they are no sign of it alone.
#[rustfmt::skip]
const ESLINT_CONFIGS: &[&str] = &[
    "eslint.config.js", "eslint.config.mjs", "eslint.config.cjs", "eslint.config.ts",
    "eslint.config.mts", "eslint.config.cts", ".eslintrc.json", ".eslintrc.cjs", ".eslintrc.js",
    ".eslintrc.yaml", ".eslintrc.yml", ".eslintrc",
];

const SPLITTER: Splitter = Splitter {
    helper: Helper {
        files: &[
            ("eslint/split.cjs", include_str!("split.cjs")),
            ("eslint/rules.cjs", include_str!("rules.cjs")),
            super::js_tests::UNITS,
        ],
        loading: Loading::NodeOptions,
    },
    is_opt_in: false,
};

/// ESLint checks JSON only through one of these.
const JSON_PLUGINS: [&str; 3] = ["@eslint/json", "jsonc-eslint-parser", "eslint-plugin-json"];

/// ESLint stopped looking for these in version 9.
fn legacy_config(probe: Probe<'_>) -> Option<String> {
    let seen = probe.first_file(&ESLINT_CONFIGS[9..]).or_else(|| probe.key("eslintConfig"))?;
    let version = probe.package().version(probe.info, "eslint");
    version.is_none_or(|it| is_older_than(&it, [9, 0]) != Some(false)).then_some(seen)
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.info, draft.root);
    draft.inputs.checks_gate_files =
        place.is_plugged || JSON_PLUGINS.iter().any(|name| is_installed(draft, &place, name));
    if draft.as_shipped {
        draft.words.push(format!("--ignore-pattern={OUR_REPORTS}"));
        // The helper goes by ESLint's inner names, which any major may change.
        let is_known = place.has_major(draft.info, "eslint", &["9", "10"]);
        draft.command.splitter = is_known.then_some(&SPLITTER);
    }
    Ok(())
}
