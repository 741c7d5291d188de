//! Benchmarks that only a nightly compiler builds, which `--all-targets` would fail on.

use std::path::Path;

use checkride_findings::pattern;
use checkride_model::Action;

use super::doctests::{package_dirs, packages};
use crate::pins;
use crate::repo_info::RepoInfo;
use crate::resolve::Draft;

/// Has the adapter's own line name each other kind of target.
pub(crate) fn leave_out(draft: &mut Draft<'_>) -> Result<(), Action> {
    let (info, root) = (draft.info, draft.root);
    let is_ours = draft.as_shipped && draft.repo_args.is_none();
    if let Some(at) = draft.words.iter().position(|it| is_ours && it == "--all-targets")
        && package_dirs(info, root).iter().any(|dir| needs_nightly(info, dir))
        && !pins::pins_nightly(info, root)
    {
        // Cargo refuses `--lib` where no package has one.
        let has_library = packages(info, root).iter().any(|it| it.1.is_some());
        let kinds = ["--lib", "--bins", "--tests", "--examples"];
        let kinds = kinds.into_iter().skip(usize::from(!has_library));
        draft.words.splice(at..=at, kinds.map(str::to_owned));
    }
    Ok(())
}

fn needs_nightly(info: &RepoInfo<'_>, package: &Path) -> bool {
    let cx = &info.cx;
    let dir = cx.relative(&package.join("benches")).filter(|it| cx.files.is_dir(it));
    dir.iter().flat_map(|dir| cx.files.children(dir)).any(|path| {
        let file = if cx.files.is_dir(&path) { path.join("main.rs") } else { path };
        let text = file.name().ends_with(b".rs").then(|| cx.text(&cx.absolute(&file)).ok());
        text.flatten().is_some_and(|it| pattern!(r"(?m)^#!\[feature\(").is_match(&it))
    })
}
