//! Projects with components, whose files tsc cannot read.

use checkride_model::RelPath;

use crate::resolve::Probe;

/// What shows that the package needs `checker`: it has a file with this ending, and lists the checker
/// or one of the `frameworks`.
pub(super) fn need(
    probe: Probe<'_>,
    ending: &'static str,
    checker: &str,
    frameworks: &[&str],
) -> Option<String> {
    let place = probe.package();
    let is_listed = place.lists(checker);
    if place.declaring(checker).is_none()
        && !frameworks.iter().any(|it| place.declaring(it).is_some())
    {
        return None;
    }
    // A site's theme or a nested package is no part of its project, unless it asks for the checker.
    let is_apart = |dir: RelPath| {
        let has = |name| probe.info.cx.files.is_file(&dir.join(name));
        !is_listed && (dir.name().starts_with(b".") || has("package.json") || has("tsconfig.json"))
    };
    let is_named = move |name: &[u8]| name.ends_with(ending.as_bytes());
    let file = probe.files(&is_named).find(|file| !probe.dirs_down_to(file).any(is_apart))?;
    Some(format!("a component: {}", probe.below(&file)))
}
