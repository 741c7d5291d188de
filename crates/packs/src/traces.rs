//! What in a tool's trace says nothing about the verdict.

use std::path::{Path, PathBuf};

use checkride_model::{CachePlace, Env};

use crate::caches::CACHES;

/// A variable, its default under the home directory, and the places below it. Each is a log, a lock,
/// or a cache that its tool consults only after it has looked at the sources.
const STATE: &[(&str, &str, &[&str])] = &[
    (
        "XDG_CACHE_HOME",
        ".cache",
        &[
            "black",
            "go-build",
            "goimports",
            "golangci-lint",
            "mise",
            "pip",
            "pylint",
            "staticcheck",
            "uv/interpreter-v4",
        ],
    ),
    ("XDG_STATE_HOME", ".local/state", &["mise", "pnpm"]),
    ("XDG_DATA_HOME", ".local/share", &["pnpm/store", "vitest"]),
    ("XDG_CONFIG_HOME", ".config", &["go/telemetry", "fallow/impact", "fallow/impact.json"]),
    (
        "CARGO_HOME",
        ".cargo",
        &[
            ".global-cache",
            ".global-cache-journal",
            ".global-cache-wal",
            ".package-cache",
            ".package-cache-mutate",
        ],
    ),
    ("npm_config_cache", ".npm", &["_cacache", "_logs", "_update-notifier-last-checked"]),
    ("BUN_INSTALL", ".bun", &["install/cache/@t@"]),
    ("HOME", "", &[".terraform.d/checkpoint_cache", ".terraform.d/checkpoint_signature"]),
];

/// Variables that move such a place.
const MOVED_BY: &[&str] =
    &["GOCACHE", "GOLANGCI_LINT_CACHE", "NODE_COMPILE_CACHE", "PYTHONPYCACHEPREFIX"];

/// How the name starts of a cache that a tool gets for one run.
pub const PRIVATE_TEMP: &str = "checkride-cache-";

/// How the names of those in the temporary directory start.
const IN_TEMP: &[&str] = &[
    PRIVATE_TEMP,
    "jest_",
    "jiti",
    "node-compile-cache",
    "pytest-of-",
    "tsx-",
    "v8-compile-cache",
];

/// The sockets of the system's name services and log.
const SYSTEM_SOCKETS: &[&str] =
    &["/dev/log", "/run/nscd", "/run/systemd", "/var/lib/sss", "/var/run/nscd"];

/// What a bundler looks for when it lists the directories above a repo.
pub const RESOLVED_NAMES: &[&str] =
    &[".pnp.cjs", "bunfig.toml", "jsconfig.json", "node_modules", "package.json", "tsconfig.json"];

/// The places outside the repo in which tools keep their own state.
pub fn tool_state(env: &Env) -> Vec<PathBuf> {
    let mut places: Vec<_> = MOVED_BY.iter().filter_map(|variable| env.path(variable)).collect();
    for (variable, default, below) in STATE {
        let dir = env.dir_or_home(variable, default);
        places.extend(dir.iter().flat_map(|dir| below.iter().map(|name| dir.join(name))));
    }
    places
}

/// Whether an entry of the temporary directory is a tool's own state.
pub fn is_tool_state_in_temp(name: &[u8]) -> bool {
    IN_TEMP.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Whether a directory of this name, wherever it is, holds only what was compiled from files that
/// its reader stats too.
pub fn holds_bytecode(name: &[u8]) -> bool {
    name == b"__pycache__"
}

/// Whether an entry of this name shows its directory, whatever that is called, to be a cache.
pub fn marks_a_cache(name: &[u8]) -> bool {
    marks().any(|mark| mark.as_bytes() == name)
}

pub fn is_marked_as_a_cache(dir: &Path) -> bool {
    marks().any(|mark| dir.join(mark).exists())
}

fn marks() -> impl Iterator<Item = &'static str> {
    CACHES
        .iter()
        .flat_map(|cache| match cache.place {
            CachePlace::Holding(marks) if cache.name == "*" => marks,
            _ => &[],
        })
        .copied()
}

/// Whether the program may be pytest, and the file one that it would not import. It asks of each
/// entry whether it is a virtual environment, and then whether it is a directory.
pub fn probes_to_collect(program: &str, name: &[u8]) -> bool {
    is_python(program) && !name.ends_with(b".py")
}

pub(crate) fn is_python(program: &str) -> bool {
    program.starts_with("py") || program == "coverage"
}

/// Whether the program lists a directory above the repo only to find [`RESOLVED_NAMES`] in it.
pub fn lists_to_resolve(program: &str) -> bool {
    matches!(program, "bun" | "bun.exe" | "bunx" | "bunx.exe" | "esbuild" | "tsgo" | "tsgolint")
}

/// Whether the program has a daemon read the check's sources in its place.
pub fn asks_a_build_daemon(program: &str, address: &str) -> bool {
    matches!(program, "dmypy" | "sccache" | "watchman") || address.contains("watchman")
}

pub fn is_a_system_socket(address: &str) -> bool {
    SYSTEM_SOCKETS.iter().any(|socket| Path::new(address).starts_with(socket))
}
