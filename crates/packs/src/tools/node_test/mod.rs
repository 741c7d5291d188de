//! Node's own test runner.

mod parse;

use std::ffi::OsString;

use checkride_findings::Output;
use checkride_model::{Helper, Loading, RawFiles, Splitter, Verdict};

use super::{NO_SIGNAL, js_tests, test_runs};
use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::command_line::Call;
use crate::node::{GLOBAL_MODULES, SOURCES, is_script, script_stem};
use crate::resolve::Probe;
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "node-test",
    slot: "test",
    description: "Tests (node --test)",
    detect: NO_SIGNAL,
    hints: &[Signal::Own(by_its_tests)],
    run: Run::Command(
        "node --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=tap \
         --test-reporter-destination={out}/test.tap",
    ),
    verdict: Verdict::Own,
    judge: Some(judge),
    walks: &[SOURCES],
    configs: &["package.json"],
    home: GLOBAL_MODULES,
    refine: Some(|draft| {
        draft.command.splitter = draft.as_shipped.then_some(&SPLITTER);
        Ok(())
    }),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    ..Adapter::PLAIN
};

const SPLITTER: Splitter = Splitter {
    helper: Helper {
        files: &[
            ("node_test/split.cjs", include_str!("split.cjs")),
            ("node_test/modules.cjs", include_str!("modules.cjs")),
            js_tests::UNITS,
            js_tests::CHANGES,
            js_tests::MODULES,
            js_tests::WATCHER,
        ],
        loading: Loading::Argument { text: "--require={path}", before: "--test-reporter=spec" },
    },
    is_opt_in: false,
};

const USAGE: Usage = Usage {
    only_with: "--test",
    drops: "--watch --watch-path= --test-shard= --test-rerun-failures= --prof --cpu-prof \
            --cpu-prof-*= --heap-prof --heap-prof-*= --trace-event-*= --redirect-warnings= \
            --tls-keylog=",
    fixes: "--test-update-snapshots",
    adds_only: "--experimental-test-coverage",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| {
        (call.program == "node" && call.has("--test") && takes_flags(call)).then_some(Some(0))
    },
    declines: "--test-reporter --test-reporter-destination --watch -v",
    flags: |_| {
        &["--test-reporter=spec", "--test-reporter-destination=stdout", "--test-reporter=tap"]
    },
    report_flag: Some("--test-reporter-destination"),
    reaches_scripts: true,
    ..Form::PLAIN
};

/// A command of the user's own may have only the default reporter.
fn judge(code: i32, argv: &[OsString], raw: &RawFiles) -> Result<bool, String> {
    let count = Output::new(raw).stdout().filter(|line| line.starts_with("ℹ tests ")).last();
    match count.as_deref() {
        Some("ℹ tests 0") if code == 0 => Err(test_runs::NO_TESTS.to_owned()),
        _ => test_runs::judge(parse::parse, false, (code, argv, raw)),
    }
}

/// A script takes ours at its end, and after a file Node reads no flag.
fn takes_flags(call: &Call) -> bool {
    let is_a_value = |at: usize| {
        at > 0 && matches!(&*call.args[at - 1], "--import" | "--require" | "-r" | "--loader")
    };
    let mut args = call.args.iter().enumerate();
    call.script_dir.is_none() || args.all(|(at, arg)| arg.starts_with('-') || is_a_value(at))
}

pub(crate) fn is_named(name: &[u8]) -> bool {
    let Some(stem) = script_stem(name) else { return false };
    matches!(
        stem,
        b"test"
            | [b't', b'e', b's', b't', b'-', ..]
            | [.., b'.' | b'-' | b'_', b't', b'e', b's', b't']
    )
}

/// A file that it would run, and that imports it.
fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let (files, folder) = (probe.info.cx.files, probe.dir.join("test"));
    let mut in_folder =
        if files.is_dir(&folder) { files.find(&folder, &is_script) } else { Vec::new() };
    in_folder.sort_unstable();
    let named = crate::repo_info::below(&probe.info.node_tests, probe.dir).iter();
    let named = named.filter(|it| probe.owns(it)).cloned();
    js_tests::importing(probe, "node:test", named.chain(in_folder))
}
