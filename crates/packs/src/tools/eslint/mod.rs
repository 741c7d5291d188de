//! ESLint.

mod parse;

use checkride_findings::baseline::Keying;

use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::node::{
    GLOBAL_MODULES, OUR_REPORTS, Place, Refined, is_installed, leave_out_nested_repos,
};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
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
    refine: Some(refine),
    parse: Some(parse::parse),
    keying: Some(&Keying { lists_files: true, ..Keying::PLAIN }),
    ck: Some(&CK),
    ..Adapter::PLAIN
};

const CK: Form = Form {
    recognise: |call| (call.program == "eslint").then_some(None),
    declines: "-f --format -o --output-file --init --print-config --env-info -v",
    flags: |_| &["--format=json"],
    reaches_scripts: true,
    prints_only_data: true,
    ..Form::PLAIN
};

#[rustfmt::skip]
const ESLINT_CONFIGS: &[&str] = &[
    "eslint.config.js", "eslint.config.mjs", "eslint.config.cjs", "eslint.config.ts",
    "eslint.config.mts", "eslint.config.cts", ".eslintrc.json", ".eslintrc.cjs", ".eslintrc.js",
];

/// ESLint checks JSON only through one of these.
const JSON_PLUGINS: [&str; 3] = ["@eslint/json", "jsonc-eslint-parser", "eslint-plugin-json"];

fn refine(draft: &mut Draft<'_>) -> Refined {
    let place = Place::at(draft.survey, draft.root);
    draft.inputs.checks_gate_files =
        place.is_plugged || JSON_PLUGINS.iter().any(|name| is_installed(draft, &place, name));
    if draft.as_shipped {
        draft.words.push(format!("--ignore-pattern={OUR_REPORTS}"));
        leave_out_nested_repos(draft, "--ignore-pattern");
    }
    Ok(())
}
