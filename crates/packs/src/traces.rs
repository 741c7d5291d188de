//! What in a tool's trace says nothing about the verdict.

use std::path::Path;

use checkride_model::CachePlace;

use crate::footprint::CACHES;

/// The sockets of the system's name services and log.
const SYSTEM_SOCKETS: &[&str] =
    &["/dev/log", "/run/nscd", "/run/systemd", "/var/lib/sss", "/var/run/nscd"];

/// What a bundler looks for when it lists the directories above a repo.
pub const RESOLVED_NAMES: &[&str] =
    &[".pnp.cjs", "bunfig.toml", "jsconfig.json", "node_modules", "package.json", "tsconfig.json"];

/// Whether a directory of this name, wherever it is, holds only what was compiled from files that
/// its reader stats too.
pub fn holds_bytecode(name: &[u8]) -> bool {
    name == b"__pycache__"
}

/// Whether Go, Python or `mktemp` may have made this name up, so that no later run asks for it.
pub fn is_a_random_name(name: &[u8]) -> bool {
    checkride_findings::pattern!(r"\d{6}|^tmp\.?\w{8}").is_match(&String::from_utf8_lossy(name))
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

/// Whether the program is go, and the file prose or settings. It stats each file beside a package's
/// sources, and opens those that it embeds.
pub fn stats_in_passing(program: &str, name: &[u8]) -> bool {
    let endings = [".md", ".rst", ".txt", ".yaml", ".yml"];
    program == "go" && endings.iter().any(|it| name.ends_with(it.as_bytes()))
}

pub fn is_a_go_test(program: &Path) -> bool {
    program.extension().is_some_and(|it| it == "test")
}

pub fn is_python(program: &str) -> bool {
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
