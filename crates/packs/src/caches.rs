//! What tools leave in a checkout that no verdict depends on.

use checkride_model::CachePlace::{self, Anywhere, Beside, Holding, InInstall};
use checkride_model::ToolCache;

/// Untracked paths that do not count, besides directories with a `CACHEDIR.TAG`. Outside installs, a
/// directory counts all the same if git would show anything in it that is not the tool's own.
pub const CACHES: &[ToolCache] = &[
    cache(".check", Anywhere),
    cache(".DS_Store", Anywhere),
    cache("target", Beside("Cargo.toml")),
    ToolCache { holds: CARGO_BUILDS, ..cache("target", Holding(&["CACHEDIR.TAG"])) },
    ToolCache { holds: CARGO_BUILDS, ..cache("*", Holding(&[".rustc_info.json"])) },
    cache("mutants.out", Beside("Cargo.toml")),
    cache("mutants.out.old", Beside("Cargo.toml")),
    cache("coverage", Holding(COVERAGE_REPORTS)),
    cache(".coverage", Anywhere),
    cache("htmlcov", Holding(&["status.json"])),
    ToolCache { holds: &["*.pyc"], ..cache("__pycache__", Anywhere) },
    cache(".dmypy.json", Anywhere),
    cache(".hypothesis", Anywhere),
    cache(".mypy_cache", Anywhere),
    cache(".pytest_cache", Anywhere),
    cache(".ruff_cache", Anywhere),
    cache(".rumdl_cache", Anywhere),
    cache("*.tsbuildinfo", Anywhere),
    cache(".cspellcache", Anywhere),
    cache(".eslintcache", Anywhere),
    cache(".fallow", Anywhere),
    cache(".stryker-tmp", Anywhere),
    cache("reports", Beside("stryker.config.json")),
    cache("reports", Beside("stryker.config.mjs")),
    cache("reports", Beside("stryker.conf.js")),
    cache("reports", Beside("stryker.conf.json")),
    cache("install-state.gz", Anywhere),
    cache(".vitest", Anywhere),
    cache(".cache", InInstall),
    cache(".pnpm-task-run-state-v1", InInstall),
    cache(".vite", InInstall),
    cache(".vite-temp", InInstall),
    cache(".vitest-cache", InInstall),
    // Managers' receipts hold times and paths. What they describe counts by content instead.
    cache(".modules.yaml", InInstall),
    cache(".package-lock.json", InInstall),
    cache(".pnpm-workspace-state.json", InInstall),
    cache(".pnpm-workspace-state-v1.json", InInstall),
    cache(".yarn-integrity", InInstall),
    cache("RECORD", InInstall),
    cache("uv_cache.json", InInstall),
];

const CARGO_BUILDS: &[&str] = &[
    ".future-incompat-report.json",
    ".rustc_info.json",
    ".rustdoc_fingerprint.json",
    "CACHEDIR.TAG",
    "debug",
    "doc",
    "nextest",
    "release",
    "tmp",
];

/// `.tmp` is where vitest collects coverage while it runs.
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

const fn cache(name: &'static str, place: CachePlace) -> ToolCache {
    ToolCache { name, place, holds: &[] }
}
