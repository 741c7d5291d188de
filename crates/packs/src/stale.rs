//! The switches that keep `go test` and Python's tools from trusting their own caches.

use std::ffi::OsString;

use checkride_model::{Pack, RelPath};

use crate::adapter::Home;
use crate::resolve::Draft;
use crate::{globs, packs};

/// These caches trust an mtime, and mypy's rounds it to a second, so an honest edit can fool it.
pub(crate) const PYTHON: &[(&str, &str)] = &[
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("RUFF_NO_CACHE", "true"),
    ("MYPY_CACHE_DIR", "/dev/null"),
    ("BLACK_CACHE_DIR", "/dev/null"),
];

/// For a user's command that names one of the tools. A cached one may hide it in a script, and its
/// stale pass would be kept, so there a marker in the repo is enough. `seal` is its `env`.
pub(crate) fn defeat(draft: &mut Draft<'_>, is_cached: bool, seal: Option<&[String]>) {
    let survey = draft.survey;
    let may_hide = |pack| {
        let mut marks = survey.manifests.iter().map(|path| packs::marked_by(path.name()));
        let is_weakly_marked = || {
            let is_weak = packs::spec(pack).is_weak_marker;
            is_weak.is_some_and(|it| !survey.cx.files.find(&RelPath::root(), &it).is_empty())
        };
        is_cached
            && survey
                .marked
                .get(&pack, || marks.any(|marked| marked == Some(pack)) || is_weakly_marked())
    };
    let names = |tool: &str| {
        let words = draft.words.iter().flat_map(|it| it.split([' ', '\n', '\t', ';', '&', '(']));
        let is_named = |dir: &str| dir.is_empty() || dir.ends_with('/');
        words.into_iter().any(|word| word.strip_suffix(tool).is_some_and(is_named))
    };
    let runs_go = names("go") && names("test") || may_hide(Pack::Go);
    if ["pytest", "unittest", "mypy", "ruff", "black"].into_iter().any(names)
        || may_hide(Pack::Python)
    {
        PYTHON.iter().for_each(|(name, value)| draft.set_env(name, value));
        ignore_bytecode(draft);
    }
    if runs_go {
        // A later count, in the user's flags or arguments, wins.
        let mut flags = OsString::from("-count=1");
        flags.extend(go_flags(draft, seal).into_iter().flat_map(|theirs| [" ".into(), theirs]));
        draft.set_env("GOFLAGS", flags);
    }
}

/// Python runs a `.pyc` that an earlier run left if the source has its old size and second, so it
/// is sent to look for them where none is written.
pub(crate) fn ignore_bytecode(draft: &mut Draft<'_>) {
    let nowhere = draft.survey.cx.files.root().join(".check/no-bytecode");
    draft.set_env("PYTHONPYCACHEPREFIX", nowhere);
}

/// The flags that go would take without ours: the variable's, else those that `go env -w` saved.
pub(crate) fn go_flags(draft: &Draft<'_>, seal: Option<&[String]>) -> Option<OsString> {
    let cx = draft.survey.cx;
    let is_passed =
        |name| seal.is_none_or(|names| globs::compile(names).is_ok_and(|set| set.is_match(name)));
    let given = |name| cx.env.get(name).filter(|_| is_passed(name));
    given("GOFLAGS").map(OsString::from).or_else(|| {
        let file = given("GOENV").map(Into::into).or(Home::Config("go/env").paths(cx.env).pop())?;
        draft.survey.go_flags.get(&file, || {
            let saved = std::fs::read_to_string(&file).ok()?;
            saved.lines().rev().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
        })
    })
}
