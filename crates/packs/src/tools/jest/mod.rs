//! jest.

pub(super) mod parse;

use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::node::{BROWSER_LISTS, GLOBAL_MODULES, Refined, SOURCES};
use crate::resolve::Draft;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "jest",
    slot: "test",
    description: "Tests (jest)",
    detect: &[Signal::Files(JEST_CONFIGS)],
    run: Run::Tool("jest --ci --json --outputFile={out}/test.json"),
    walks: &[SOURCES],
    configs: JEST_CONFIGS,
    home: GLOBAL_MODULES,
    refine: Some(refine),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    ..Adapter::PLAIN
};

const CK: Form = Form {
    recognise: |call| (call.program == "jest").then_some(None),
    declines: "--watch --watchAll --json --outputFile --listTests --showConfig --clearCache -v",
    flags: |_| &["--json"],
    report_flag: Some("--outputFile"),
    reaches_scripts: true,
    ..Form::PLAIN
};

#[rustfmt::skip]
pub(crate) const JEST_CONFIGS: &[&str] = &[
    "jest.config.js", "jest.config.ts", "jest.config.mjs", "jest.config.cjs",
    "jest.config.json", "jest.config.mts", "jest.config.cts",
];

fn refine(draft: &mut Draft<'_>) -> Refined {
    draft.inputs.configs.extend(BROWSER_LISTS);
    Ok(())
}
