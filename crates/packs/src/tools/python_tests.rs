//! A project's test files, and which runner each needs.

use checkride_findings::pattern;
use checkride_model::{Pack, RelPath};
use serde::{Deserialize, Serialize};

use crate::repo_info::RepoInfo;
use crate::tools::unclaimed::run::is_exempt;
use crate::{packs, parsed};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Style {
    /// It has a test that unittest would pass over, or imports pytest.
    Pytest,
    /// It names `TestCase`.
    Unittest,
    /// Its classes derive from others, which may be of either kind.
    Derived,
}

/// Whether pytest collects a file of this name with no config.
pub(crate) fn is_pytests(name: &[u8]) -> bool {
    name.starts_with(b"test_") && name.ends_with(b".py") || name.ends_with(b"_test.py")
}

/// Whether unittest does.
pub(super) fn is_unittests(name: &[u8]) -> bool {
    name.starts_with(b"test") && name.ends_with(b".py")
}

/// The files below `dir` that either would collect and that hold a test, sorted. `nested` takes in
/// those of the projects below it.
pub(super) fn find<'a>(
    info: &'a RepoInfo<'a>,
    dir: &'a RelPath,
    nested: bool,
) -> impl Iterator<Item = (RelPath, Style)> {
    let files = info.cx.files;
    let is_left_out = move |dir: RelPath| {
        matches!(dir.name(), [b'.', ..] | b"build" | b"dist" | b"venv" | b"CVS" | b"_darcs")
            || dir.name().ends_with(b".egg")
            || !nested && packs::spec(Pack::Python).has_marker(files, &dir)
    };
    let is_ours = move |file: &RelPath| {
        !is_exempt(&RelPath::new(file.below(dir).unwrap_or_default()))
            && !files.is_ignored(file)
            && !file.ancestors().skip(1).take_while(|it| it != dir).any(is_left_out)
    };
    let mut found = files.find(dir, &|name| is_pytests(name) || is_unittests(name));
    found.sort_unstable();
    found.into_iter().filter(is_ours).filter_map(move |file| {
        let path = info.cx.absolute(&file);
        let read = || Some(style(&info.cx.text(&path).ok()?));
        // One that cannot be read may hold anything.
        let style = info.parsed(&path, parsed::Form::TestStyle, read);
        Some((file, style.unwrap_or(Some(Style::Pytest))?))
    })
}

fn style(text: &str) -> Option<Style> {
    let for_pytest = pattern!(
        r"(?m)^((async[ \t]+)?def[ \t]+test|class[ \t]+Test\w*(\((object)?\))?:|(import|from)[ \t]+pytest\b)"
    );
    pattern!(r"(?m)^[ \t]*(async[ \t]+)?def[ \t]+test").is_match(text).then(|| {
        match (for_pytest.is_match(text), text.contains("TestCase")) {
            (true, _) => Style::Pytest,
            (false, true) => Style::Unittest,
            (false, false) => Style::Derived,
        }
    })
}
