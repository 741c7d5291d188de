//! The environment of a run that must start none of the checkout's code.

use std::ffi::OsString;
use std::path::Path;

use checkride_model::Env;
use checkride_packs::{checkout_of, is_inside};

/// They make a tool load scripts. With the last, oxlint runs `vite.config.ts`.
const LOADERS: [&str; 3] = ["NODE_OPTIONS", "NODE_PATH", "VP_VERSION"];

/// `env` without the ways in which it could lead a tool, or git, to the checkout's code.
pub(crate) fn environment(env: &Env, root: &Path) -> Env {
    let checkout = checkout_of(root, env);
    let mut safe = env.clone();
    // A version manager's shims obey the repo's pin files, which can name its own programs.
    let is_safe = |dir: &std::path::PathBuf| {
        dir.is_absolute() && !dir.ends_with("shims") && !is_inside(checkout, dir)
    };
    let path = std::env::join_paths(env.search_path().into_iter().filter(is_safe));
    // An empty `PATH` would mean the working directory.
    safe.set("PATH", path.ok().filter(|it| !it.is_empty()).unwrap_or_else(|| "/dev/null".into()));
    safe.remove(&LOADERS);
    let mut settings = OsString::from(env.get("GIT_CONFIG_PARAMETERS").unwrap_or_default());
    settings.push(if settings.is_empty() { "" } else { " " });
    settings.push("'core.fsmonitor=false' 'core.hooksPath=/dev/null'");
    safe.set("GIT_CONFIG_PARAMETERS", settings);
    // A partial clone fetches on demand, through commands that its config names.
    safe.set("GIT_NO_LAZY_FETCH", "1");
    safe.set("GIT_ALLOW_PROTOCOL", "none");
    safe
}
