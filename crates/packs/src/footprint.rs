//! What tools keep for themselves, in a checkout and outside it. No verdict depends on it.

use std::path::PathBuf;
use std::sync::LazyLock;

use checkride_model::CachePlace::{self, Anywhere, Holding, InInstall};
use checkride_model::{Env, ToolCache};
use indexmap::IndexSet;

use crate::tools;

/// What one tool keeps.
pub(crate) struct Footprint {
    pub in_repo: &'static [ToolCache],
    /// Logs, locks, and caches that it consults only after it has looked at the sources.
    pub state: &'static [Outside],
    /// What a lockfile or the tool itself vouches for. A trace counts it, and `audit` does not.
    pub downloads: &'static [Outside],
    /// How the names of its state in the temporary directory start.
    pub in_temp: &'static [&'static str],
}

pub(crate) enum Outside {
    /// A variable, its default under the home directory, and the places below it.
    Below(&'static str, &'static str, &'static [&'static str]),
    /// Where this variable points, if it is set.
    MovedBy(&'static str),
}

impl Footprint {
    pub const NONE: Self = Self { in_repo: &[], state: &[], downloads: &[], in_temp: &[] };
}

pub(crate) const fn cache(name: &'static str, place: CachePlace) -> ToolCache {
    ToolCache { name, place, holds: &[] }
}

pub(crate) const fn user_caches(names: &'static [&'static str]) -> Outside {
    Outside::Below("XDG_CACHE_HOME", ".cache", names)
}

pub(crate) const fn user_data(names: &'static [&'static str]) -> Outside {
    Outside::Below("XDG_DATA_HOME", ".local/share", names)
}

pub(crate) const fn user_config(names: &'static [&'static str]) -> Outside {
    Outside::Below("XDG_CONFIG_HOME", ".config", names)
}

/// How the name starts of a directory that a tool gets for one run.
pub const PRIVATE_TEMP: &str = "checkride-cache-";

/// That of the runtimes, package managers and other programs that have no adapter.
const OF_OTHERS: Footprint = Footprint {
    in_repo: &[
        cache(".check", Anywhere),
        cache(".DS_Store", Anywhere),
        cache("coverage", Holding(COVERAGE_REPORTS)),
        cache(".coverage", Anywhere),
        cache("htmlcov", Holding(&["status.json"])),
        ToolCache { holds: &["*.pyc"], ..cache("__pycache__", Anywhere) },
        cache(".hypothesis", Anywhere),
        cache("install-state.gz", Anywhere),
        cache(".cache", InInstall),
        cache(".pnpm-task-run-state-v1", InInstall),
        // Managers' receipts hold times and paths. What they describe counts by content instead.
        cache(".modules.yaml", InInstall),
        cache(".package-lock.json", InInstall),
        cache(".pnpm-workspace-state.json", InInstall),
        cache(".pnpm-workspace-state-v1.json", InInstall),
        cache(".yarn-integrity", InInstall),
        cache("RECORD", InInstall),
        cache("uv_cache.json", InInstall),
    ],
    state: &[
        user_caches(&["goimports", "mise", "pip", "pylint", "uv/interpreter-v4"]),
        Outside::Below("XDG_STATE_HOME", ".local/state", &["mise", "pnpm"]),
        user_data(&["pnpm/store"]),
        Outside::Below(
            "npm_config_cache",
            ".npm",
            &["_cacache", "_logs", "_update-notifier-last-checked"],
        ),
        Outside::MovedBy("NODE_COMPILE_CACHE"),
        Outside::MovedBy("PYTHONPYCACHEPREFIX"),
    ],
    downloads: &[
        user_caches(&[""]),
        Outside::Below("XDG_STATE_HOME", ".local/state", &[""]),
        user_data(&["pnpm", "uv", "mise"]),
        Outside::Below("npm_config_cache", ".npm", &[""]),
        Outside::Below("YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
        Outside::Below("HOME", "", &[".terminfo"]),
    ],
    in_temp: &[PRIVATE_TEMP, "jiti", "node-compile-cache", "tsx-", "v8-compile-cache"],
};

/// Istanbul's, whichever runner writes them. It collects in `.tmp` while that runs.
const COVERAGE_REPORTS: &[&str] = &[
    ".tmp",
    "clover.xml",
    "cobertura-coverage.xml",
    "coverage-final.json",
    "coverage-summary.json",
    "lcov-report",
    "lcov.info",
    "sorter.js",
];

fn all() -> impl Iterator<Item = &'static Footprint> {
    [&OF_OTHERS].into_iter().chain(tools::all().map(|adapter| &adapter.footprint))
}

/// Untracked paths that do not count, besides directories with a `CACHEDIR.TAG`. Outside installs, a
/// directory counts all the same if git would show anything in it that is not the tool's own.
pub static CACHES: LazyLock<Vec<ToolCache>> = LazyLock::new(|| {
    // A tool's adapters may share a footprint.
    Vec::from_iter(IndexSet::<_>::from_iter(all().flat_map(|it| it.in_repo).copied()))
});

/// The places outside the repo in which tools keep their own state.
pub fn tool_state(env: &Env) -> Vec<PathBuf> {
    all().flat_map(|it| it.state).flat_map(|it| it.paths(env)).collect()
}

/// The same, and those of their downloads.
pub fn tool_stores(env: &Env) -> Vec<PathBuf> {
    all().flat_map(|it| it.state.iter().chain(it.downloads)).flat_map(|it| it.paths(env)).collect()
}

/// Whether an entry of the temporary directory is a tool's own state.
pub fn is_tool_state_in_temp(name: &[u8]) -> bool {
    static STARTS: LazyLock<Vec<&str>> =
        LazyLock::new(|| all().flat_map(|it| it.in_temp).copied().collect());
    STARTS.iter().any(|start| name.starts_with(start.as_bytes()))
}

impl Outside {
    fn paths(&self, env: &Env) -> Vec<PathBuf> {
        match *self {
            Self::MovedBy(variable) => Vec::from_iter(env.path(variable)),
            Self::Below(variable, default, names) => {
                let dir = env.dir_or_home(variable, default);
                dir.iter().flat_map(|dir| names.iter().map(|name| dir.join(name))).collect()
            }
        }
    }
}
