//! The switches that keep `go test` and Python's tools from trusting their own caches.

use std::ffi::OsString;

use checkride_model::{Pack, Reads};

use crate::adapter::Home;
use crate::packs;
use crate::resolve::Draft;

/// Each tool, with the variable that turns its cache off. These trust an mtime, and mypy's rounds it
/// to a second, so an honest edit can fool it.
const PYTHON_CACHES: [(&str, &str, &str); 3] = [
    ("ruff", "RUFF_NO_CACHE", "true"),
    ("mypy", "MYPY_CACHE_DIR", "/dev/null"),
    ("black", "BLACK_CACHE_DIR", "/dev/null"),
];

/// For an adapter of the Python pack. Only mypy runs the repo's code, as plugins, so it gets a flag.
pub(crate) fn defeat_in_python(draft: &mut Draft<'_>) {
    draft.command.runs_python |= draft.inputs.reads == Reads::Open;
    if draft.entry.command.is_some() {
        return;
    }
    let tool = draft.words.get(2).map_or("", String::as_str);
    if tool == "mypy" {
        // A later one of the user's wins.
        draft.words.insert(3, "--cache-dir=/dev/null".to_owned());
    } else if !is_a_test_run(draft.words) {
        for (tool, name, value) in PYTHON_CACHES {
            if names(draft.words, tool) {
                draft.set_env(name, value);
            }
        }
    }
}

/// For a user's command that names one of the tools. A cached one may hide it in a script, and its
/// stale pass would be kept, so there a marker in the repo is enough.
pub(crate) fn defeat(draft: &mut Draft<'_>, is_cached: bool) {
    let survey = draft.survey;
    let may_hide = |pack| {
        let mut marks = survey.manifests.iter().map(|path| packs::marked_by(path.name()));
        let is_weakly_marked = || {
            let is_weak = packs::spec(pack).is_weak_marker;
            is_weak.is_some_and(|it| survey.weak_markers.iter().any(|path| it(path.name())))
        };
        is_cached
            && survey
                .marked
                .get(&pack, || marks.any(|marked| marked == Some(pack)) || is_weakly_marked())
    };
    let runs_go = names(draft.words, "go") && names(draft.words, "test") || may_hide(Pack::Go);
    let (is_test_run, hides_python) = (is_a_test_run(draft.words), may_hide(Pack::Python));
    draft.command.runs_python |= hides_python
        || ["pytest", "unittest", "mypy", "manage.py"].iter().any(|it| names(draft.words, it));
    for (tool, name, value) in PYTHON_CACHES {
        if !is_test_run && (hides_python || names(draft.words, tool)) {
            draft.set_env(name, value);
        }
    }
    if runs_go {
        // A later count, in the user's flags or arguments, wins.
        let mut flags = OsString::from("-count=1");
        flags.extend(go_flags(draft).into_iter().flat_map(|theirs| [" ".into(), theirs]));
        draft.set_env("GOFLAGS", flags);
    }
}

fn names(words: &[String], tool: &str) -> bool {
    let mut words = words.iter().flat_map(|it| it.split([' ', '\n', '\t', ';', '&', '(']));
    let is_named = |dir: &str| dir.is_empty() || dir.ends_with('/');
    words.any(|word| word.strip_suffix(tool).is_some_and(is_named))
}

/// Whether a command is one of Python's test runners, and so hides no other tool.
fn is_a_test_run(words: &[String]) -> bool {
    let launches = |word: &&str| {
        word.starts_with("python")
            || word.starts_with('-')
            || matches!(*word, "uv" | "poetry" | "pdm" | "pipenv" | "coverage" | "run")
    };
    let mut programs = words.iter().filter_map(|word| word.rsplit('/').next());
    matches!(programs.find(|it| !launches(it)), Some("pytest" | "unittest" | "manage.py"))
}

/// The flags that go would take without ours: the variable's, else those that `go env -w` saved.
pub(crate) fn go_flags(draft: &Draft<'_>) -> Option<OsString> {
    let cx = draft.survey.cx;
    let given = |name| draft.given(name);
    given("GOFLAGS").map(OsString::from).or_else(|| {
        let file = given("GOENV").map(Into::into).or(Home::Config("go/env").paths(cx.env).pop())?;
        draft.survey.go_flags.get(&file, || {
            let saved = std::fs::read_to_string(&file).ok()?;
            saved.lines().rev().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
        })
    })
}
