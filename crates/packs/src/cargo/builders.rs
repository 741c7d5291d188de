//! Which programs of a trace run the repo's code while cargo builds it.

use std::path::{Path, PathBuf};

/// Cargo rebuilds a crate when one of these changes.
pub(super) const NOTICED: &[&str] = &["Cargo.lock", "Cargo.toml"];

#[derive(Clone, Debug)]
pub enum Builder {
    /// It runs macros.
    Compiler { is_source: fn(&[u8]) -> bool, is_noticed: fn(&[u8]) -> bool },
    /// A build script or what it started, with cargo's record of that script's own build.
    Script(PathBuf),
    /// The same, where that record is not to be found.
    UnknownScript,
}

const COMPILER: Builder = Builder::Compiler {
    is_source: |name| name.ends_with(b".rs"),
    is_noticed: |name| NOTICED.iter().any(|it| it.as_bytes() == name),
};

/// For each of `programs`, what it read for. `starts` has each program with one that it started.
pub fn builders(programs: &[PathBuf], starts: &[(usize, usize)]) -> Vec<Vec<Builder>> {
    let name = |at: usize| programs[at].file_name().unwrap_or_default().as_encoded_bytes();
    let is_compiler = |at: usize| matches!(name(at), b"rustc" | b"rustdoc" | b"clippy-driver");
    let is_script = |at: usize| {
        name(at).starts_with(b"build-script-") || name(at).starts_with(b"build_script_")
    };
    let mut all = vec![Vec::new(); programs.len()];
    for at in 0..programs.len() {
        if is_compiler(at) {
            all[at].push(COMPILER);
        } else if is_script(at) {
            let script = record_of(&programs[at]).map_or(Builder::UnknownScript, Builder::Script);
            let (mut pending, mut seen) = (vec![at], vec![false; programs.len()]);
            while let Some(program) = pending.pop() {
                // Many scripts ask these for their version, and their reads are everyone's.
                let is_shared =
                    is_compiler(program) || matches!(name(program), b"cargo" | b"rustup");
                if !is_shared && !std::mem::replace(&mut seen[program], true) {
                    all[program].push(script.clone());
                    pending.extend(starts.iter().filter(|it| it.0 == program).map(|it| it.1));
                }
            }
        }
    }
    all
}

/// `build/<unit>/<program>` has its record in `.fingerprint/<unit>`.
fn record_of(script: &Path) -> Option<PathBuf> {
    let unit = script.parent()?;
    let records = unit.parent()?.with_file_name(".fingerprint").join(unit.file_name()?);
    let mut entries = records.read_dir().ok()?.flatten();
    Some(entries.find(|it| it.file_name().as_encoded_bytes().starts_with(b"dep-"))?.path())
}
