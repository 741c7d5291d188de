//! Names this build by its sources, so that no other build's cached results are replayed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in ["crates", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={path}");
        hash(Path::new(path), &mut hasher)?;
    }
    let version = env!("CARGO_PKG_VERSION");
    println!("cargo::rustc-env=CHECKRIDE_BUILD={version}+{:016x}", hasher.finish());
    Ok(())
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut paths =
            path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        paths.iter().try_for_each(|path| hash(path, hasher))?;
    } else if path.extension().is_some_and(|ending| ending == "rs" || ending == "lock") {
        (path, fs::read(path)?).hash(hasher);
    }
    Ok(())
}
