//! pytest.

mod parse;
mod pretty;
mod reports;

use std::path::Path;

use checkride_model::CachePlace::Anywhere;
use checkride_model::{Action, Helper, Loading, Splitter};

use super::{arguments, python_tests, unittest};
use crate::adapter::{Adapter, Executable, Nested, Run, Signal};
use crate::ck::{Form, Plugin};
use crate::command_line::Call;
use crate::footprint::{Footprint, cache};
use crate::packs::python::SOURCES;
use crate::resolve::{Draft, Probe};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "pytest",
    slot: "test",
    description: "Tests (pytest)",
    detect: &[
        Signal::Files(OWN_CONFIGS),
        Signal::File("conftest.py"),
        Signal::Table("pyproject.toml", "tool.pytest"),
        Signal::Section("tox.ini", "pytest"),
        Signal::Section("setup.cfg", "tool:pytest"),
        Signal::Pin,
    ],
    hints: &[Signal::Own(by_its_tests)],
    run: Run::Tool("pytest -q"),
    walks: SOURCES,
    configs: &[
        "pytest.toml",
        ".pytest.toml",
        "pytest.ini",
        ".pytest.ini",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
        "setup.py",
        "conftest.py",
    ],
    refine: Some(refine),
    findings_exit: &[1, 2],
    is_repeatable: false,
    parse: Some(parse::parse),
    ck: Some(&CK),
    starters: &[("pytest.ini", "[pytest]\naddopts = --strict-markers\n")],
    nested_repos: Nested::LeftOut(|dirs| dirs.iter().map(|it| format!("--ignore={it}")).collect()),
    usage: &USAGE,
    config_words: &["conftest.py"],
    no_tests: &["no tests ran"],
    unstarted_exit: &[2],
    footprint: Footprint {
        in_repo: &[cache(".pytest_cache", Anywhere)],
        in_temp: &["pytest-of-"],
        ..Footprint::NONE
    },
    ..Adapter::PLAIN
};

const USAGE: Usage = Usage {
    names: &["pytest", "py.test"],
    declines: "--collect-only --co --fixtures --markers --setup-only --setup-plan --cache-show -V",
    switches: "xsvqlf",
    variable: "PYTEST_ADDOPTS",
    drops: "-v --verbose --quiet -r= -s --color= --tb= --html= --self-contained-html \
            --cov-report= --cov-append --durations= --pdb -f --looponfail --lf --last-failed \
            --splits= --group= --testmon --basetemp= --debug? --report-log= --json-report \
            --json-report-file= --alluredir= --benchmark-json= --benchmark-save= \
            --benchmark-autosave --store-durations -o=cache_dir* -o=log_file=* \
            --override-ini=cache_dir* --override-ini=log_file=*",
    fixes: "--snapshot-update --inline-snapshot= --force-regen --regen-all",
    adds_only: "--cov --cov-branch --cov-config= --cov-fail-under=",
    adjust: |it| {
        // Its value is optional, so it must not come to stand before a path.
        let is_bare = |pair: &[String]| pair[0] == "--cov" && pair[1].starts_with('-');
        if let Some(at) = it.args.windows(2).position(is_bare) {
            it.args[at..].rotate_left(1);
        }
        Ok(())
    },
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "pytest",
    mise: &["pipx:pytest", "pypi:pytest", "pytest"],
    install: "run: uv add --dev pytest",
};

const CK: Form = Form {
    // Our plugin would be in the coverage data, and a later report would fail to find its source.
    recognise: |call| {
        (matches!(&*call.program, "pytest" | "py.test") && !call.is_all_measured).then_some(None)
    },
    declines: "--collect-only --co --fixtures --markers --setup-only --setup-plan --pdb --trace \
               -f --looponfail --cache-show -V",
    plugin: Some(plugin),
    ..Form::PLAIN
};

/// The variable and the flag with which pytest loads no plugin by its entry point.
const NO_AUTOLOAD: (&str, &str) = ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "--disable-plugin-autoload");
const PLUGINS: &str = "PYTEST_PLUGINS";

/// Without autoloading, pytest must be asked for it by name.
const ARGUMENTS_BY_NAME: Helper =
    Helper { loading: Loading::Module { path: "PYTHONPATH", list: PLUGINS }, ..ARGUMENTS };

const ARGUMENTS: Helper = Helper {
    files: &[
        ("checkride_arguments.py", include_str!("checkride_arguments.py")),
        ("checkride_arguments-0.dist-info/METADATA", "Name: checkride-arguments\nVersion: 0\n"),
        (
            "checkride_arguments-0.dist-info/entry_points.txt",
            "[pytest11]\ncheckride_arguments = checkride_arguments\n",
        ),
    ],
    loading: Loading::SearchPath("PYTHONPATH"),
};

/// An entry point loads it. Where Python or pytest is told to pass those over, the check runs whole.
const SPLITTER: Splitter = Splitter {
    helper: Helper {
        files: &[
            ("checkride_units/__init__.py", include_str!("checkride_units/__init__.py")),
            ("checkride_units/changes.py", include_str!("checkride_units/changes.py")),
            ("checkride_units/obstacles.py", include_str!("checkride_units/obstacles.py")),
            ("checkride_units/records.py", include_str!("checkride_units/records.py")),
            ("checkride_units/replays.py", include_str!("checkride_units/replays.py")),
            ("checkride_units/runner.py", include_str!("checkride_units/runner.py")),
            ("checkride_units/usage.py", include_str!("checkride_units/usage.py")),
            ("checkride_units/worker.py", include_str!("checkride_units/worker.py")),
            (
                "checkride-0.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: checkride\nVersion: 0\n",
            ),
            ("checkride-0.dist-info/entry_points.txt", "[pytest11]\ncheckride = checkride_units\n"),
        ],
        loading: Loading::SearchPath("PYTHONPATH"),
    },
    is_opt_in: true,
};

pub(crate) const OWN_CONFIGS: &[&str] =
    &["pytest.toml", "pytest.ini", ".pytest.toml", ".pytest.ini"];

/// A test that it would collect with no config. It fails where there is none, listed or not.
fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let listed = probe.requirement();
    // Django's tests need its own runner, or a plugin and its settings.
    if listed.is_none()
        && (unittest::django::is_managed(probe)
            || unittest::runtests::is_djangos(probe).is_some()
            || unittest::by_its_tests(probe).is_some())
    {
        return None;
    }
    let mut tests = python_tests::find(probe.info, probe.dir, listed.is_some());
    let (test, _) = tests.find(|(file, _)| python_tests::is_pytests(file.name()))?;
    listed.or_else(|| Some(format!("a test: {}", probe.below(&test))))
}

/// Only a test that it names as passed can be called fixed. Passes go first, so failures end the output.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let options = reports::addopts(draft).unwrap_or_default();
    let is_by_name = draft.given(NO_AUTOLOAD.0).is_some()
        || options.iter().chain(draft.typed_args).any(|word| word == NO_AUTOLOAD.1)
        || draft
            .given(USAGE.variable)
            .is_some_and(|it| it.to_string_lossy().contains(NO_AUTOLOAD.1));
    arguments::restore_with(if is_by_name { &ARGUMENTS_BY_NAME } else { &ARGUMENTS }, draft);
    if draft.as_shipped {
        reports::redirect(draft);
        draft.command.splitter = Some(&SPLITTER);
    }
    let runs_pytest = draft.words.get(2).is_some_and(|tool| tool == "pytest");
    if runs_pytest && draft.entry.command.is_none() {
        // A later `-r` of the user's wins.
        draft.words.insert(3, "-rpsxXEf".to_owned());
    }
    Ok(())
}

/// An entry point loads it where it can, since a Python that ignores `PYTHONPATH` fails on a plugin
/// that is asked for by name.
fn plugin(call: &Call, scratch: &Path, report: &Path) -> Plugin {
    let files = [
        ("ck_pytest.py", parse::PLUGIN),
        ("ck-0.dist-info/METADATA", "Name: ck\nVersion: 0\n"),
        ("ck-0.dist-info/entry_points.txt", "[pytest11]\nck_pytest = ck_pytest\n"),
    ];
    let cwd = std::env::current_dir().unwrap_or_default();
    let configs = cwd.ancestors().flat_map(|dir| ADAPTER.configs.iter().map(|it| dir.join(it)));
    let texts = configs.filter_map(|file| std::fs::read_to_string(file).ok());
    let mut texts = texts.chain(call.args.clone()).chain(std::env::var(USAGE.variable));
    let is_by_name = call.script_variables.iter().any(|it| it == NO_AUTOLOAD.0)
        || std::env::var_os(NO_AUTOLOAD.0).is_some()
        || texts.any(|text| text.contains(NO_AUTOLOAD.1));
    let by_name = is_by_name.then(|| (PLUGINS, ",", "ck_pytest".into()));
    Plugin {
        files: files.map(|(name, text)| (scratch.join(name), text)).into(),
        flag: None,
        appended: [("PYTHONPATH", ":", scratch.into())].into_iter().chain(by_name).collect(),
        set: ("CK_PYTEST_REPORT", report.into()),
    }
}
