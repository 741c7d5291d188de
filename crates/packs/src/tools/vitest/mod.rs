//! vitest, whose JSON report is jest's.

use checkride_findings::pattern;
use checkride_model::CachePlace::{Anywhere, InInstall};
use checkride_model::{Helper, Loading, RelPath, Splitter, is_older_than};

use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::command_line::Call;
use crate::footprint::{Footprint, cache, user_data};
use crate::node::{
    GLOBAL_MODULES, Place, Refined, SOURCES, config_text, is_installed, is_test_name,
    keep_coverage_from_git,
};
use crate::resolve::{Draft, Probe};
use crate::stale::{self, StaleCache};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "vitest",
    slot: "test",
    description: "Tests (vitest)",
    detect: &[Signal::Files(VITEST_OWN), Signal::Dependency],
    hints: &[Signal::IfListed(&Signal::Files(WORKSPACES)), Signal::Own(in_vite_config)],
    run: Run::Tool(
        "vitest run --coverage --reporter=default --reporter=json --outputFile={out}/test.json",
    ),
    walks: &[SOURCES],
    configs: VITEST_CONFIGS,
    home: GLOBAL_MODULES,
    refine: Some(refine),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(super::jest::parse::parse),
    ck: Some(&CK),
    starters: &[("vitest.config.ts", "export default { test: {} };\n")],
    nested_repos: Nested::LeftOut(|dirs| {
        dirs.iter().map(|it| format!("--exclude={}/**", globset::escape(it))).collect()
    }),
    usage: &USAGE,
    config_words: &["vitest."],
    no_tests: &["No test files found"],
    footprint: FOOTPRINT,
    stale_cache: Some(StaleCache::PlacedBy {
        variable: MODULE_CACHE,
        packages: &["vitest", "vite-plus"],
    }),
    ..Adapter::PLAIN
};

const FOOTPRINT: Footprint = Footprint {
    in_repo: &[
        cache(".vitest", Anywhere),
        cache("tsconfig.vitest-temp.json", Anywhere),
        cache(".vite", InInstall),
        cache(".vite-temp", InInstall),
        cache(".vitest-cache", InInstall),
    ],
    state: &[user_data(&["vitest"])],
    ..Footprint::NONE
};

const USAGE: Usage = Usage {
    names: &["vitest run", "vitest watch", "vitest dev", "vitest"],
    declines: "bench list init related --merge-reports --mergeReports --clearCache -v",
    switches: "uw",
    drops: "-w --watch --no-watch --run --ui --open --outputFile*= --shard= --changed= --color \
            --no-color --coverage.reporter= --coverage.reportsDirectory= --coverage.htmlDir= \
            --coverage.thresholds.autoUpdate --attachmentsDir= --fsModuleCache? \
            --experimental.fsModuleCache?",
    fixes: "-u --update",
    defaults: "--coverage",
    adds_only: "--coverage --coverage.enabled --typecheck --silent? --maxWorkers= --logHeapUsage",
    ..Usage::PLAIN
};

const CK: Form = Form {
    recognise: |call| {
        let reports_json = call.args.iter().any(|arg| arg == "json" || arg.ends_with("=json"));
        (call.program == "vitest" && runs_once(call) && !reports_json).then_some(None)
    },
    declines: "-w --watch --ui --outputFile --outputFile.json -v",
    flags: |call| match call.has("--reporter") {
        true => &["--reporter=json"],
        false => &["--reporter=default", "--reporter=json"],
    },
    report_flag: Some("--outputFile.json"),
    reaches_scripts: true,
    ..Form::PLAIN
};

pub(crate) const VITEST_OWN: &[&str] = VITEST_CONFIGS.split_at(6).0;

/// Its own six, then vite's.
#[rustfmt::skip]
const VITEST_CONFIGS: &[&str] = &[
    "vitest.config.ts", "vitest.config.js", "vitest.config.mjs", "vitest.config.mts",
    "vitest.config.cjs", "vitest.config.cts", "vite.config.ts", "vite.config.js",
    "vite.config.mjs", "vite.config.mts", "vite.config.cjs", "vite.config.cts",
];

/// The lists of projects that it reads up to version 3.
#[rustfmt::skip]
const WORKSPACES: &[&str] = &[
    "vitest.workspace.ts", "vitest.workspace.mts", "vitest.workspace.cts", "vitest.workspace.js",
    "vitest.workspace.mjs", "vitest.workspace.cjs", "vitest.workspace.json", "vitest.projects.ts",
    "vitest.projects.mts", "vitest.projects.cts", "vitest.projects.js", "vitest.projects.mjs",
    "vitest.projects.cjs", "vitest.projects.json",
];

/// A reporter that does what `--update=none` does. `CI=1` would too, but the tests would see it.
const KEEP_SNAPSHOTS: &str = "--reporter=data:text/javascript,export default class{onInit(v){\
    for(const p of[v].concat(v.projects||[]))p.config.snapshotOptions.updateSnapshot='none'}}";

const SPLITTER: Splitter = Splitter {
    helper: Helper {
        files: &[
            ("vitest/split.mjs", include_str!("split.mjs")),
            ("vitest/code.cjs", include_str!("code.cjs")),
            ("vitest/coverage.cjs", include_str!("coverage.cjs")),
            ("vitest/thread.cjs", include_str!("thread.cjs")),
            super::js_tests::UNITS,
            super::js_tests::CHANGES,
            super::js_tests::WATCHER,
        ],
        loading: Loading::Argument {
            text: "--reporter=data:text/javascript,export{default}from'{url}'",
            before: "--reporter=default",
        },
    },
    is_opt_in: false,
};

/// The variable that places its cache of transformed modules.
const MODULE_CACHE: &str = "VITEST_FS_MODULE_CACHE_PATH";

const COVERAGE_PROVIDERS: [&str; 3] =
    ["@vitest/coverage-v8", "@vitest/coverage-istanbul", "@vitest/coverage-c8"];

/// For a member of a workspace whose root lists vitest. It fails where there is no test.
fn in_vite_config(probe: Probe<'_>) -> Option<String> {
    probe.package().declaring("vitest")?;
    let config = probe.first_file(&VITEST_CONFIGS[VITEST_OWN.len()..])?;
    let sets_tests = probe.says(&config, |text| pattern!(r#"\btest["']?\s*:"#).is_match(text));
    (sets_tests && probe.files(&is_test_name).next().is_some()).then_some(config)
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    let config = config_text(draft, VITEST_CONFIGS);
    if draft.as_shipped && !may_measure_coverage(draft, config.as_deref()) {
        draft.words.retain(|word| word != "--coverage");
    } else {
        lock_coverage(draft, config.as_deref());
    }
    if draft.as_shipped {
        keep_vitest_from_writing(draft, config.as_deref().unwrap_or_default());
        // The helper goes by the messages between vitest and its workers, which any major may change.
        let is_known =
            Place::at(draft.info, draft.root).has_major(draft.info, "vitest", &["3", "4", "5"]);
        draft.command.splitter = is_known.then_some(&SPLITTER);
    }
    if draft.entry.command.is_none() {
        turn_off_module_cache(draft, config.as_deref().unwrap_or_default());
    }
    expect_bundled_configs(draft);
    Ok(())
}

/// For a user's own command, which may clash with ours.
pub(crate) fn refine_command(draft: &mut Draft<'_>) {
    let runs = |word: &str| draft.words.iter().any(|it| it.contains(word));
    if runs("vitest") && runs("--coverage") {
        lock_coverage(draft, config_text(draft, VITEST_CONFIGS).as_deref());
    }
}

fn keep_vitest_from_writing(draft: &mut Draft<'_>, config: &str) {
    let version = Place::at(draft.info, draft.root).version(draft.info, "vitest");
    // An older one takes any value as a wish to update them all.
    let has_flag = version.is_some_and(|it| is_older_than(&it, [4, 1]) == Some(false));
    draft.words.push(if has_flag { "--update=none" } else { KEEP_SNAPSHOTS }.to_owned());
    if !draft.words.iter().any(|word| word.starts_with("--coverage")) {
        return;
    }
    // It empties that directory first.
    keep_coverage_from_git(draft, config, "reportsDirectory", "--coverage.reportsDirectory");
    if config.contains("autoUpdate") {
        draft.words.push("--coverage.thresholds.autoUpdate=false".to_owned());
    }
}

/// That cache overlooks a new file that wins an import, and hides a plugin's reads from a trace.
fn turn_off_module_cache(draft: &mut Draft<'_>, config: &str) {
    let version = Place::at(draft.info, draft.root).version(draft.info, "vitest");
    match version.and_then(|it| is_older_than(&it, [5, 0])).filter(|_| draft.as_shipped) {
        Some(false) => draft.words.push("--fsModuleCache=false".to_owned()),
        // It was off by default, and the first releases have no such flag.
        Some(true) if config.contains("fsModuleCache") => {
            draft.words.push("--experimental.fsModuleCache=false".to_owned());
        }
        Some(true) => {}
        None => stale::empty_cache(draft, MODULE_CACHE),
    }
}

/// Vite 5, which vitest ran on up to 3, loads each config from a brief copy beside it.
fn expect_bundled_configs(draft: &mut Draft<'_>) {
    let info = draft.info;
    if !Place::at(info, draft.root).has_major(info, "vitest", &["0", "1", "2", "3"]) {
        return;
    }
    let packages = info.manifests_below(draft.root).iter().filter_map(RelPath::parent);
    let has_config =
        |dir: &RelPath| VITEST_CONFIGS.iter().any(|it| info.cx.files.is_file(&dir.join(it)));
    draft.inputs.litters.extend(packages.filter(has_config).chain([draft.root.clone()]));
}

/// `--coverage` fails without a provider, so it goes where nothing shows a wish for one.
fn may_measure_coverage(draft: &Draft<'_>, config: Option<&str>) -> bool {
    let place = Place::at(draft.info, draft.root);
    let has = |name: &&str| place.declaring(name).is_some() || is_installed(draft, &place, name);
    config.is_none_or(|text| text.contains("coverage"))
        || place.upwards().any(Place::is_unreadable)
        || COVERAGE_PROVIDERS.iter().any(has)
}

/// Of two runs that share a coverage directory, the second fails. One that was moved may be shared
/// with any other target.
fn lock_coverage(draft: &mut Draft<'_>, config: Option<&str>) {
    let mut texts = draft.words.iter().map(String::as_str).chain(config);
    let is_moved = texts.any(|text| text.contains("reportsDirectory"));
    let place = if is_moved { String::new() } else { draft.root.to_string() };
    draft.command.lock = Some(format!("coverage:{place}"));
}

/// Without `run`, vitest watches when it has a terminal.
fn runs_once(call: &Call) -> bool {
    match call.args.first().map_or("", String::as_str) {
        "run" => true,
        "watch" | "dev" | "bench" | "list" | "init" => false,
        _ => call.has("--run") || !call.has_terminal,
    }
}
