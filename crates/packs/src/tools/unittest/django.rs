//! Django's `manage.py test`, which reports as unittest does.

use checkride_model::Action;

use super::{RUNNER, parse};
use crate::adapter::{Adapter, Run, Signal};
use crate::ck::Form;
use crate::command_line::{Call, is_python};
use crate::resolve::{Draft, Probe};
use crate::tools::{python_tests, test_runs};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "django-test",
    description: "Tests (manage.py test)",
    hints: &[Signal::Own(by_its_tests)],
    run: Run::Tool("python3 manage.py test --noinput --verbosity=2"),
    // Its settings may name a runner that reports in another way.
    judge: Some(|code, argv, raw| test_runs::judge(parse::parse, false, (code, argv, raw))),
    refine: Some(refine),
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
        None => [SCRIPT, "django", "django-admin"]
            .iter()
            .any(|it| call.is(it, "test"))
            .then_some(Some(1)),
    },
    declines: "-v -v0 -v1 -v2 -v3 --verbosity --pdb",
    flags: |_| &["--verbosity=2"],
    ..Form::PLAIN
};

const SCRIPT: &str = "manage.py";

/// The path of the script, where Python is told to run its `test`.
fn script_of(call: &Call) -> Option<&str> {
    let [script, verb, ..] = &call.args[..] else { return None };
    (is_python(&call.program) && is_script(script) && verb == "test").then_some(script)
}

fn is_script(word: &str) -> bool {
    word.rsplit('/').next() == Some(SCRIPT)
}

/// Takes the script for the program. One in another directory becomes the last argument, for
/// [`refine`] to put back.
pub(crate) fn normalise(call: &mut Call) {
    if script_of(call).is_some() {
        let script = call.args.remove(0);
        call.args.extend(Some(script).filter(|it| it.trim_start_matches("./") != SCRIPT));
        call.program = SCRIPT.to_owned();
    }
}

pub(crate) fn is_managed(probe: Probe<'_>) -> bool {
    probe.says(SCRIPT, |text| text.to_lowercase().contains("django"))
}

fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let mut tests = is_managed(probe).then(|| python_tests::find(probe.info, probe.dir, false))?;
    tests.any(|(file, _)| python_tests::is_unittests(file.name())).then(|| SCRIPT.to_owned())
}

fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if let Some(at) =
        draft.words.iter().position(|word| word == SCRIPT).filter(|_| draft.as_shipped)
        && let Some(script) = draft.words.pop_if(|last| last != SCRIPT && is_script(last))
    {
        draft.words[at] = script;
    }
    Ok(())
}
