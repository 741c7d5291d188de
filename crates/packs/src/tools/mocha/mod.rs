//! mocha.

mod parse;

use checkride_model::{Helper, Loading, Verdict};

use super::{NO_SIGNAL, arguments, test_runs};
use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::node::{GLOBAL_MODULES, SOURCES};
use crate::resolve::Probe;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "mocha",
    slot: "test",
    description: "Tests (mocha)",
    detect: NO_SIGNAL,
    hints: &[Signal::Files(CONFIGS), Signal::Key("mocha"), Signal::Own(by_its_tests)],
    run: Run::Tool("mocha --reporter=json --reporter-option=output={out}/test.json"),
    verdict: Verdict::Own,
    judge: Some(|code, argv, raw| {
        let must_report = argv.iter().any(|word| word == "--reporter=json");
        test_runs::judge(parse::parse, must_report, (code, argv, raw))
    }),
    walks: &[SOURCES],
    configs: CONFIGS,
    home: GLOBAL_MODULES,
    refine: Some(|draft| {
        arguments::restore_with(&ARGUMENTS, draft);
        Ok(())
    }),
    findings_exit: &COUNTS,
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    names: &["mocha", "_mocha"],
    declines: "init --dry-run --list-reporters --list-interfaces -V",
    switches: "AbcCiSw",
    drops: "-R= -O= --reporter-options= -w --watch --watch-files= -c --color --colors -C --no-color",
    adds_only: "--forbid-only --forbid-pending --check-leaks",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| matches!(&*call.program, "mocha" | "_mocha").then_some(None),
    declines: "-R --reporter -O --reporter-option --reporter-options -w --watch --dry-run \
               --list-reporters --list-interfaces -V init",
    flags: |_| &["--reporter=json"],
    report_flag: Some("--reporter-option=output"),
    plugin: Some(|call, scratch, _| arguments::plugin(call, scratch, Some("--require"))),
    reaches_scripts: true,
    prints_only_data: true,
    ..Form::PLAIN
};

const ARGUMENTS: Helper = Helper {
    files: &[arguments::FOR_NODE],
    loading: Loading::Argument { text: "--require={path}", before: "--reporter=json" },
};

#[rustfmt::skip]
const CONFIGS: &[&str] = &[
    ".mocharc.cjs", ".mocharc.js", ".mocharc.mjs", ".mocharc.yaml", ".mocharc.yml",
    ".mocharc.jsonc", ".mocharc.json",
];

/// It exits with its number of failures, up to 255.
const COUNTS: [i32; 255] = {
    let (mut all, mut at) = ([0; 255], 0);
    while at < all.len() {
        all[at] = at as i32 + 1;
        at += 1;
    }
    all
};

/// It is listed, and has a file where it looks with no config.
fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    probe.package().declaring("mocha")?;
    let is_loaded =
        |name: &[u8]| [".js", ".cjs", ".mjs"].iter().any(|it| name.ends_with(it.as_bytes()));
    let (files, folder) = (probe.info.cx.files, probe.dir.join("test"));
    let has_tests = probe.has("test.js")
        || files.is_dir(&folder) && files.children(&folder).iter().any(|it| is_loaded(it.name()));
    has_tests.then(|| "package.json: mocha".to_owned())
}
