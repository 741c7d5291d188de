//! Django's `manage.py test`, which reports as unittest does.

use super::scripts::{self, MANAGE};
use super::{RUNNER, parse};
use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::command_line::{Call, is_python};
use crate::resolve::Probe;
use crate::tools::{python_tests, test_runs};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "django-test",
    description: "Tests (manage.py test)",
    hints: &[Signal::Own(by_its_tests)],
    run: Run::Tool("python3 manage.py test --noinput --verbosity=2"),
    // Its settings may name a runner that reports in another way.
    judge: Some(|code, argv, raw| test_runs::judge(parse::parse, false, (code, argv, raw))),
    refine: Some(scripts::refine),
    ck: Some(&CK),
    usage: &Usage {
        names: &["manage.py test"],
        drops: "-v= -v* --no-input --pdb --timing --durations= --force-color --no-color",
        ..Usage::PLAIN
    },
    ..RUNNER
};

const CK: Form = Form {
    recognise: |call| match script_of(call) {
        Some(_) => Some(Some(2)),
        None => [MANAGE, "django", "django-admin"]
            .iter()
            .any(|it| call.is(it, "test"))
            .then_some(Some(1)),
    },
    declines: "-v -v0 -v1 -v2 -v3 --verbosity --pdb",
    flags: |_| &["--verbosity=2"],
    ..Form::PLAIN
};

/// The path of the script, where Python is told to run its `test`.
fn script_of(call: &Call) -> Option<&str> {
    let [script, verb, ..] = &call.args[..] else { return None };
    (is_python(&call.program) && scripts::name_of(script) == Some(MANAGE) && verb == "test")
        .then_some(script)
}

pub(crate) fn is_managed(probe: Probe<'_>) -> bool {
    probe.says(MANAGE, |text| text.to_lowercase().contains("django"))
}

fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let mut tests = is_managed(probe).then(|| python_tests::find(probe.info, probe.dir, false))?;
    tests.any(|(file, _)| python_tests::is_unittests(file.name())).then(|| MANAGE.to_owned())
}
