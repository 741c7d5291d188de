//! Where tools keep their own caches, downloads and logs, outside the repo.

use std::path::PathBuf;

use checkride_model::Env;

/// A variable, its default under the home directory, and the places below it.
const STORES: &[(&str, &str, &[&str])] = &[
    ("XDG_CACHE_HOME", ".cache", &[""]),
    ("XDG_STATE_HOME", ".local/state", &[""]),
    ("XDG_DATA_HOME", ".local/share", &["pnpm", "uv", "mise", "vitest"]),
    ("XDG_CONFIG_HOME", ".config", &["go/telemetry", "fallow/impact", "fallow/impact.json"]),
    ("RUSTUP_HOME", ".rustup", &["toolchains"]),
    (
        "CARGO_HOME",
        ".cargo",
        &["registry", "git", ".global-cache", ".global-cache-journal", ".global-cache-wal"],
    ),
    ("GOPATH", "go", &["pkg"]),
    ("npm_config_cache", ".npm", &[""]),
    ("BUN_INSTALL", ".bun", &["install"]),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("HOME", "", &[".terminfo", ".terraform.d"]),
];

/// Variables that move a store from its place above, or out of the repo.
const MOVED_BY: &[&str] = &["CARGO_TARGET_DIR", "GOCACHE", "GOMODCACHE", "TF_PLUGIN_CACHE_DIR"];

/// How the names of their caches in the temporary directory start.
const IN_TEMP: &[&str] = &["jest_", "node-compile-cache", "pytest-of-", "v8-compile-cache"];

/// A lockfile or the tool itself vouches for what is in these, so no key holds them.
pub fn tool_stores(env: &Env) -> Vec<PathBuf> {
    let mut stores: Vec<_> = MOVED_BY.iter().filter_map(|variable| env.path(variable)).collect();
    for (variable, default, below) in STORES {
        let dir = env.dir_or_home(variable, default);
        stores.extend(dir.iter().flat_map(|dir| below.iter().map(|name| dir.join(name))));
    }
    let temp = env.temp_dir();
    let is_a_store = |entry: &std::fs::DirEntry| {
        IN_TEMP.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
    };
    stores.extend(
        temp.read_dir().into_iter().flatten().flatten().filter(is_a_store).map(|it| it.path()),
    );
    stores
}
