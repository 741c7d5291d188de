//! pytest.

mod parse;

use std::path::Path;

use checkride_model::Action;

use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::ck::Form;
use crate::ck::Plugin;
use crate::packs::python::SOURCES;
use crate::resolve::Draft;
use crate::stale;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "pytest",
    slot: "test",
    description: "Tests (pytest)",
    detect: &[
        Signal::Files(&["pytest.toml", "pytest.ini", ".pytest.toml", ".pytest.ini", "conftest.py"]),
        Signal::Table("pytest"),
        Signal::Pin,
    ],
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
    ..Adapter::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "pytest",
    mise: &["pipx:pytest", "pypi:pytest", "pytest"],
    install: "run: uv add --dev pytest",
};

const CK: Form = Form {
    recognise: |call| matches!(&*call.program, "pytest" | "py.test").then_some(None),
    declines: "--collect-only --co --fixtures --markers --setup-only --setup-plan --pdb --trace \
               -f --looponfail --cache-show -V",
    plugin: Some(plugin),
    ..Form::PLAIN
};

/// Only a test that it names as passed can be called fixed. Passes go first, so failures end the output.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    stale::ignore_bytecode(draft);
    let runs_pytest = draft.words.get(2).is_some_and(|tool| tool == "pytest");
    if runs_pytest && draft.entry.command.is_none() {
        // A later `-r` of the user's wins.
        draft.words.insert(3, "-rpsxXEf".to_owned());
    }
    Ok(())
}

/// It takes its own entry off the end of both lists when it loads.
fn plugin(scratch: &Path, report: &Path) -> Plugin {
    Plugin {
        file: (scratch.join("ck_pytest.py"), parse::PLUGIN),
        appended: vec![
            ("PYTHONPATH", ":", scratch.into()),
            ("PYTEST_PLUGINS", ",", "ck_pytest".into()),
        ],
        set: ("CK_PYTEST_REPORT", report.into()),
    }
}
