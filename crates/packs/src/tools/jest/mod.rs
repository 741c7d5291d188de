//! jest.

pub(super) mod parse;

use checkride_model::{Helper, Loading, RelPath, Splitter};

use super::arguments;
use crate::adapter::{Adapter, Nested, Run, Signal};
use crate::ck::Form;
use crate::command_line::Call;
use crate::footprint::Footprint;
use crate::node::{
    BROWSER_LISTS, GLOBAL_MODULES, NODE_OPTIONS, Place, Refined, SOURCES, config_text, is_module,
    is_test_name, keep_coverage_from_git,
};
use crate::resolve::{Draft, Probe};
use crate::stale::{self, StaleCache};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "jest",
    slot: "test",
    description: "Tests (jest)",
    detect: &[Signal::Files(JEST_CONFIGS)],
    hints: &[Signal::Own(in_package)],
    run: Run::Tool("jest --ci --no-cache --json --outputFile={out}/test.json"),
    walks: &[SOURCES],
    configs: JEST_CONFIGS,
    home: GLOBAL_MODULES,
    refine: Some(refine),
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    nested_repos: Nested::LeftOut(|dirs| {
        // Its flags for this would replace its config's lists.
        let dirs = Vec::from_iter(dirs.iter().map(|it| regex::escape(it))).join("|");
        vec![format!("^(?!(.*/)?({dirs})/)")]
    }),
    usage: &USAGE,
    config_words: &["jest."],
    no_tests: &["No tests found"],
    footprint: Footprint { in_temp: &["jest_"], ..Footprint::NONE },
    // Its transforms overlook a plugin's edit, and a new file that wins an import.
    stale_cache: Some(StaleCache::PlacedBy {
        variable: "TMPDIR",
        packages: &["jest", "jest-cli", WRAPPERS[0], WRAPPERS[1], WRAPPERS[2]],
    }),
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    declines: "--listTests --showConfig --clearCache --init -v",
    switches: "beofiu",
    drops: "--watch --watchAll --reporters= --shard= -o --onlyChanged --changedSince= \
            --lastCommit --color --colors --no-color --verbose --cache --notify --testResultsProcessor=",
    fixes: "-u --updateSnapshot",
    adds_only: "--coverage --collectCoverage --ci --silent --verbose -i --runInBand --maxWorkers= \
                --logHeapUsage --detectOpenHandles",
    ..Usage::PLAIN
};

const CK: Form = Form {
    // With no way to load our plugin, a test could take our flags for its own.
    recognise: |call| {
        (call.program == "jest" && !(sets_node_options(call) && may_filter(call))).then_some(None)
    },
    declines: "--watch --watchAll --json --outputFile --listTests --showConfig --clearCache -v",
    flags: |_| &["--json"],
    report_flag: Some("--outputFile"),
    plugin: Some(|call, scratch, _| {
        arguments::plugin(call, scratch, sets_node_options(call).then_some("--filter"))
    }),
    reaches_scripts: true,
    ..Form::PLAIN
};

#[rustfmt::skip]
pub(crate) const JEST_CONFIGS: &[&str] = &[
    "jest.config.js", "jest.config.ts", "jest.config.mjs", "jest.config.cjs",
    "jest.config.json", "jest.config.mts", "jest.config.cts",
];

const ARGUMENTS: Helper = Helper { files: &[arguments::FOR_NODE], loading: Loading::NodeOptions };

const SPLITTER: Splitter = Splitter {
    helper: Helper {
        files: &[
            ("jest/split.cjs", include_str!("split.cjs")),
            ("jest/transforms.cjs", include_str!("transforms.cjs")),
            ("jest/modules.cjs", include_str!("modules.cjs")),
            super::js_tests::UNITS,
            super::js_tests::CHANGES,
            super::js_tests::MODULES,
            super::js_tests::WATCHER,
        ],
        loading: Loading::NodeOptions,
    },
    is_opt_in: false,
};

/// These start jest with a config of their own, without which it cannot load the tests.
const WRAPPERS: [&str; 3] = ["react-scripts", "@angular-builders/jest", "@wordpress/scripts"];

fn sets_node_options(call: &Call) -> bool {
    call.script_variables.iter().any(|it| it == NODE_OPTIONS)
}

/// Whether a script's jest may have a filter of its own, which `--filter` would replace.
fn may_filter(call: &Call) -> bool {
    let names = JEST_CONFIGS.iter().copied().chain(["package.json"]);
    let names = names.chain(call.value("--config")).chain(call.value("-c"));
    let files = names.filter_map(|name| Some(call.script_dir.as_ref()?.join(name)));
    let has_key =
        |text: String| checkride_findings::pattern!(r#"\bfilter["']?\s*[:,]"#).is_match(&text);
    call.has("--filter") || files.filter_map(|it| std::fs::read_to_string(it).ok()).any(has_key)
}

/// Its key in `package.json`; or it is listed, and has a test to run, since it fails without one.
fn in_package(probe: Probe<'_>) -> Option<String> {
    let info = probe.info;
    let place = probe.package();
    let is_set_up_apart = |dir: RelPath| {
        let inner = Place::at(info, &dir);
        inner.has_key("jest")
            || inner.lists("jest")
            || inner.lists("vitest")
            || JEST_CONFIGS.iter().any(|name| info.cx.files.is_file(&dir.join(name)))
    };
    let is_our_test = |file: RelPath| {
        (is_test_name(file.name()) || probe.dirs_down_to(&file).any(|it| it.name() == b"__tests__"))
            && !probe.dirs_down_to(&file).any(is_set_up_apart)
    };
    let listed = || {
        let has_tests = place.lists("jest") && probe.files(&is_module).any(is_our_test);
        has_tests.then(|| "package.json: jest".to_owned())
    };
    probe.key("jest").or_else(listed).filter(|_| !WRAPPERS.iter().any(|it| place.lists(it)))
}

fn refine(draft: &mut Draft<'_>) -> Refined {
    draft.inputs.configs.extend(BROWSER_LISTS);
    arguments::restore_with(&ARGUMENTS, draft);
    let config =
        config_text(draft, &[JEST_CONFIGS, &["package.json"]].concat()).unwrap_or_default();
    if draft.as_shipped {
        keep_coverage_from_git(draft, &config, "coverageDirectory", "--coverageDirectory");
        // The helper goes by jest's inner names, which any major may change.
        let is_known =
            Place::at(draft.info, draft.root).has_major(draft.info, "jest", &["29", "30"]);
        draft.command.splitter = is_known.then_some(&SPLITTER);
    } else if draft.entry.command.is_none() {
        stale::empty_cache(draft, "TMPDIR");
    }
    Ok(())
}
