//! Names this build by its sources, so that no other build's cached results are replayed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in ["../../crates", "../../Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={path}");
        hash(Path::new(path), &mut hasher)?;
    }
    let version = env!("CARGO_PKG_VERSION");
    println!("cargo::rustc-env=CHECKRIDE_BUILD={version}+{:016x}", hasher.finish());
    Ok(())
}

/// Takes in only what goes into the binaries, so that a test or a stray file changes no name.
pub(crate) fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.ends_with("tests") || path.ends_with("tests.rs") {
        return Ok(());
    } else if path.is_dir() {
        let mut paths =
            path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| hash(path, hasher))?;
    } else if path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock") {
        (path, fs::read(path)?).hash(hasher);
    } else if path.extension().is_some_and(|ending| ending == "rs") {
        let text = fs::read_to_string(path)?;
        // Clippy sees to it that nothing follows a file's tests.
        let source = text.split("\n#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        (path, source).hash(hasher);
        for name in embedded(source) {
            let file = path.with_file_name(name);
            // A comment or a string may name a file that is not there.
            if file.is_file() {
                println!("cargo::rerun-if-changed={}", file.display());
                fs::read(file)?.hash(hasher);
            }
        }
    }
    Ok(())
}

/// The files that a source embeds by a literal path. Some are scripts that decide verdicts.
fn embedded(source: &str) -> impl Iterator<Item = &str> {
    let calls = ["include_str!(", "include_bytes!("].map(|call| source.split(call).skip(1));
    calls
        .into_iter()
        .flatten()
        .filter_map(|it| it.trim_start().strip_prefix('"')?.split('"').next())
}
