//! Each parser that reads a user's or a tool's text, as a function of bytes that must not panic.

mod repo;

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use checkride_findings::baseline::Baseline;
use checkride_model::{Env, RawFiles, RelPath};
use repo::Repo;

pub type Parser = fn(&[u8]);

pub const PARSERS: [(&str, Parser); 4] =
    [("baseline", baseline), ("config", config), ("manifest", manifest), ("output", output)];

/// One target of each pack, all at the root.
const EVERY_PACK: &str = r#"{"targets": {
    "a": {"lang": "ts", "root": "."}, "b": {"lang": "go", "root": "."},
    "c": {"lang": "rust", "root": "."}, "d": {"lang": "python", "root": "."},
    "e": {"lang": "terraform", "root": "."}, "f": {"lang": "bash", "root": "."}}}"#;

fn baseline(input: &[u8]) {
    if let Ok(read) = Baseline::parse(input) {
        let written = read.to_json();
        assert_eq!(Baseline::parse(written.as_bytes()).unwrap().to_json(), written);
    }
}

fn config(input: &[u8]) {
    resolve(input, &Repo::new(&[]));
}

/// The first line is the file's path.
fn manifest(input: &[u8]) {
    let Some((path, text)) = named(input) else { return };
    let _ = checkride_packs::parse_pins(text);
    if let Some(path) = RelPath::root().resolve(path).filter(|path| !path.is_root()) {
        resolve(EVERY_PACK.as_bytes(), &Repo::new(&[(path, text)]));
    }
}

/// The first line is the adapter and its command. Stdout, stderr and a report follow, apart by `\0`.
fn output(input: &[u8]) {
    static DIR: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let Some((line, streams)) = named(input) else { return };
    let (adapter, command) = line.split_once(' ').unwrap_or((line, line));
    let mut streams = streams.splitn(3, |byte| *byte == 0);
    let [stdout, stderr, report] = ["stdout", "stderr", "report"].map(|name| {
        let (file, bytes) = (DIR.path().join(name), streams.next().filter(|it| !it.is_empty())?);
        std::fs::write(&file, bytes).unwrap();
        Some(file)
    });
    let raw = RawFiles { stdout, stderr, reports: Vec::from_iter(report) };
    let argv: Vec<_> = command.split(' ').map(OsString::from).collect();
    let (repo_root, paths_from) = (Path::new(repo::ROOT), &RelPath::root());
    let cx = checkride_findings::Context { repo_root, paths_from, argv: &argv };
    for failure in checkride_packs::observe(adapter, &raw, &cx).iter().flat_map(|it| &it.failures) {
        checkride_packs::key_of(adapter)(&failure.finding);
    }
}

fn named(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}

fn resolve(config: &[u8], files: &Repo) {
    let root = Path::new(repo::ROOT);
    let (env, out) = (Env::default(), root.join(".check"));
    let cx = checkride_packs::Context { files, env: &env, out: &out, out_given: false };
    let config = checkride_config::load(root, None, &|_| Ok(config.to_vec()));
    if let Err(error) = config.and_then(|config| checkride_packs::resolve(&config, &cx)) {
        assert!(!error.to_string().is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seeds include each input that once made a parser panic.
    #[test]
    fn no_seed_makes_its_parser_panic() {
        for dir in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds")).unwrap() {
            let dir = dir.unwrap();
            let (_, parser) = PARSERS.iter().find(|(name, _)| dir.file_name() == *name).unwrap();
            for seed in std::fs::read_dir(dir.path()).unwrap() {
                let input = std::fs::read(seed.as_ref().unwrap().path()).unwrap();
                assert!(std::panic::catch_unwind(|| parser(&input)).is_ok(), "{seed:?}");
            }
        }
    }
}
