//! Python's unittest.

pub(crate) mod django;
mod parse;
pub(crate) mod runtests;
pub(crate) mod scripts;

use checkride_model::{Action, RelPath, Verdict};

use super::python_tests::{self, Style, is_pytests, is_unittests};
use super::{NO_SIGNAL, test_runs};
use crate::adapter::{Adapter, Executable, Nested, Run, Signal};
use crate::ck::Form;
use crate::packs::python::SOURCES;
use crate::resolve::{Draft, Probe};
use crate::usage::Usage;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "unittest",
    description: "Tests (unittest)",
    hints: &[Signal::Own(by_its_tests)],
    run: Run::Tool("python3 -m unittest discover -v"),
    judge: Some(|code, argv, raw| test_runs::judge(parse::parse, true, (code, argv, raw))),
    refine: Some(refine),
    ck: Some(&Form {
        recognise: |call| {
            (call.program == "unittest").then(|| Some(usize::from(call.is("unittest", "discover"))))
        },
        declines: "-q --quiet",
        flags: |_| &["-v"],
        ..Form::PLAIN
    }),
    usage: &USAGE,
    ..RUNNER
};

const USAGE: Usage = Usage {
    names: &["unittest"],
    drops: "--verbose -q --quiet --durations=",
    defaults: "discover",
    adjust: |it| {
        // The adapter's own line starts it so.
        it.is_module = false;
        Ok(())
    },
    ..Usage::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "python3",
    mise: &["python", "core:python"],
    install: "follow https://www.python.org/downloads/",
};

const RUNNER: Adapter = Adapter {
    slot: "test",
    detect: NO_SIGNAL,
    verdict: Verdict::Own,
    walks: SOURCES,
    findings_exit: &[1],
    is_repeatable: false,
    parse: Some(parse::parse),
    nested_repos: Nested::EnteredUnlessHidden,
    ..Adapter::PLAIN
};

/// A test of its own, and none that only pytest would run.
pub(super) fn by_its_tests(probe: Probe<'_>) -> Option<String> {
    let mut own = None;
    for (file, style) in python_tests::find(probe.info, probe.dir, false) {
        let is_found = is_unittests(file.name());
        if !is_found || style == Style::Pytest && is_pytests(file.name()) {
            return None;
        }
        own = own.or(Some(file).filter(|_| style == Style::Unittest));
    }
    Some(format!("a test: {}", probe.below(&own?)))
}

/// Discovery enters only packages, so it must start where the tests' own packages do.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    if !draft.as_shipped {
        return Ok(());
    }
    let Some(at) = draft.words.iter().position(|word| word == "unittest") else { return Ok(()) };
    // The subcommand must come first, and is the default.
    match &draft.words[at + 1..] {
        [_] => draft.words.insert(at + 1, "discover".to_owned()),
        [_, verb, ..] if verb == "discover" => draft.words.swap(at + 1, at + 2),
        _ => {}
    }
    if draft.repo_args.is_some() {
        return Ok(());
    }
    let (info, root) = (draft.info, draft.root);
    let tests = python_tests::find(info, root, false).map(|(file, _)| file);
    let files = Vec::from_iter(tests.filter(|file| is_unittests(file.name())));
    let start = |file: &RelPath| {
        let mut dirs = file.ancestors().skip(1);
        dirs.find(|dir| dir == root || !info.cx.files.is_file(&dir.join("__init__.py")))
    };
    let mut starts = Vec::from_iter(files.iter().filter_map(start));
    starts.dedup();
    let below = |path: &RelPath| RelPath::new(path.below(root).unwrap_or_default()).to_string();
    match &starts[..] {
        [] => {}
        [only] if only == root => {}
        [only] => draft.words.push(format!("--start-directory={}", below(only))),
        // It takes one start, but any number of files.
        _ => {
            draft.words.retain(|word| word != "discover");
            draft.words.extend(files.iter().map(below));
        }
    }
    Ok(())
}
