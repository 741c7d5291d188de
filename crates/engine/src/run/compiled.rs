//! The compiled modules that tests import, which count only while they are as new as their sources.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkride_model::{Check, CompiledModule, Project};

/// Why the check must not run now. An earlier check of this run may have built its modules again.
pub(super) fn refusal(check: &Check) -> Option<&String> {
    check.command()?.compiled.iter().find_map(stale)
}

/// The builds that no source is newer than. They get a fresh mtime whenever we give their sources one,
/// or they would look stale from then on.
pub(super) fn current_builds<'a>(project: &'a Project, root: &Path) -> Vec<&'a PathBuf> {
    let modules = project.checks.iter().filter_map(|it| it.command()).flat_map(|it| &it.compiled);
    let builds = |module: &'a CompiledModule| {
        let newest = module.sources.iter().filter_map(|it| modified(&it.under(root))).max();
        module.builds.iter().filter(move |it| modified(it) >= newest)
    };
    modules.filter(|it| stale(it).is_none()).flat_map(builds).collect()
}

fn stale(module: &CompiledModule) -> Option<&String> {
    let (cause, built) = module.stale.as_ref()?;
    module.builds.iter().all(|it| modified(it) <= Some(*built)).then_some(cause)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}
