//! Bun's test runner.

mod parse;
pub(crate) mod writes;

use checkride_model::Verdict;

use super::{NO_SIGNAL, js_tests, test_runs};
use crate::adapter::{Adapter, Home, Nested, Run, Signal};
use crate::ck::Form;
use crate::footprint::{Footprint, Outside};
use crate::node::{Manager, Refined, SOURCES};
use crate::resolve::{Draft, Probe};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "bun-test",
    slot: "test",
    description: "Tests (bun test)",
    detect: NO_SIGNAL,
    hints: &[Signal::Table("bunfig.toml", "test"), Signal::Own(by_its_tests)],
    // Where there is no `node_modules`, it would download what a test imports.
    run: Run::Command("bun test --no-install"),
    verdict: Verdict::Own,
    judge: Some(|code, argv, raw| match argv.iter().any(|it| it == "--pass-with-no-tests") {
        true => Ok(code == 0),
        false => test_runs::judge(parse::parse, true, (code, argv, raw)),
    }),
    walks: &[SOURCES],
    configs: &["bunfig.toml", "package.json", "tsconfig.json"],
    home: &[Home::File(".bunfig.toml"), Home::Config(".bunfig.toml")],
    refine: Some(refine),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    nested_repos: Nested::EnteredUnlessHidden,
    usage: &USAGE,
    footprint: FOOTPRINT,
    ..Adapter::PLAIN
};

const FOOTPRINT: Footprint = Footprint {
    state: &[Outside::Below("BUN_INSTALL", ".bun", &["install/cache/@t@"])],
    downloads: &[Outside::Below("BUN_INSTALL", ".bun", &["install"])],
    ..Footprint::NONE
};

const USAGE: Usage = Usage {
    switches: "u",
    drops: "--watch --hot --dots --reporter= --reporter-outfile= --only-failures --shard= \
            --changed --update-timings",
    fixes: "-u --update-snapshots",
    adds_only: "--coverage",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| call.is("bun", "test").then_some(Some(1)),
    declines: "--watch --hot --dots --reporter --only-failures",
    reaches_scripts: true,
    ..Form::PLAIN
};

/// A file that it would run, and that imports it.
fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let is_named = |name: &[u8]| {
        let endings = [b".test", b"_test", b".spec", b"_spec"];
        js_tests::stem(name).is_some_and(|stem| endings.iter().any(|it| stem.ends_with(*it)))
    };
    let place = probe.package();
    let has_types = || ["@types/bun", "bun-types"].iter().any(|it| place.declaring(it).is_some());
    (place.manager == Manager::Bun || has_types() || probe.has("bunfig.toml"))
        .then(|| js_tests::importing(probe, "bun:test", probe.files(&is_named)))?
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    if !draft.as_shipped {
        return Ok(());
    }
    let preload = forbid_new_snapshots(draft);
    writes::redirect_reports(draft, preload);
    Ok(())
}

/// Only `CI` keeps it from writing a missing snapshot, and passing. It reads the variable apart from
/// `process.env`, so the script that this returns can take it from the tests again.
fn forbid_new_snapshots(draft: &mut Draft<'_>) -> Option<&'static str> {
    const SCRIPT: &str = "./.check/bun-preload.js";
    let text = match draft.given("CI").map(|it| it.to_string_lossy()) {
        Some(theirs) if theirs == "true" => return None,
        Some(theirs) => format!("process.env.CI = {};\n", serde_json::json!(theirs)),
        None => "delete process.env.CI;\n".to_owned(),
    };
    draft.set_env("CI", "true");
    let file = draft.info.cx.absolute(&draft.root.resolve(SCRIPT)?);
    draft.command.scratch.push((file, text));
    Some(SCRIPT)
}
