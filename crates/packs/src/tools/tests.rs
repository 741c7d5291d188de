//! Runs every parser on its tool's real output, whole and damaged.
//!
//! `<tool>/fixtures/<adapter>[.<case>]/` holds `stdout`, `stderr` and `report` as captured in `/repo`, an
//! `argv` where it matters, and the `expected` reading. `UPDATE_EXPECTED=1` rewrites that file.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use checkride_findings::{Context, MAX_LINE_BYTES, Observation};
use checkride_model::{RawFiles, RelPath};

use crate::observe;

#[test]
fn every_parser_has_a_fixture() {
    for adapter in super::all().filter(|it| it.parse.is_some()).map(|it| it.name) {
        assert!(fixtures().any(|(name, _)| name == adapter), "no fixture for {adapter}");
    }
}

#[test]
fn real_output_reads_as_expected() {
    for (adapter, dir) in fixtures() {
        let reading = describe(read(&adapter, &dir));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(dir.join("expected"), &reading).unwrap();
        }
        assert_eq!(reading, fs::read_to_string(dir.join("expected")).unwrap(), "{}", dir.display());
    }
}

#[test]
fn damaged_output_never_panics_and_crlf_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for (adapter, dir) in fixtures() {
        let crlf =
            copy(&dir, |bytes| String::from_utf8(bytes).unwrap().replace('\n', "\r\n").into());
        assert_eq!(describe(read(&adapter, crlf.path())), describe(read(&adapter, &dir)));
        for _ in 0..20 {
            let damaged = copy(&dir, |mut bytes| {
                let at = random.usize(..bytes.len());
                let end = random.usize(at..=bytes.len());
                bytes.splice(at..end, std::iter::repeat_with(|| random.u8(..)).take(at % 9));
                bytes
            });
            read(&adapter, damaged.path());
        }
    }
}

#[test]
fn output_that_stops_early_is_not_complete() {
    for adapter in ["clippy", "cargo-test", "nextest", "go-test", "pytest", "ruff", "eslint"] {
        let cut = copy(&fixture(adapter), |bytes| bytes[..bytes.len() * 2 / 3].into());
        assert!(read(adapter, cut.path()).is_none_or(|seen| !seen.complete), "{adapter}");
    }
}

#[test]
fn a_line_past_the_cap_keeps_the_findings_before_it_and_is_not_complete() {
    let long = copy(&fixture("tsc"), |mut bytes| {
        bytes.resize(bytes.len() + MAX_LINE_BYTES as usize, 0);
        bytes
    });
    let seen = read("tsc", long.path()).unwrap();
    assert_eq!((seen.failures.len(), seen.complete, seen.explained), (3, false, false));
}

#[test]
fn paths_are_seen_from_the_repo_root() {
    let file = |from: &str, printed| {
        let paths_from = &RelPath::new(from);
        Context { repo_root: Path::new("/repo"), paths_from, argv: &[] }.file(printed)
    };
    assert_eq!(file("", "./a.rs"), "./a.rs");
    assert_eq!(file("web", "./src/../a.ts"), "web/a.ts");
    assert_eq!(file("web", "/repo/lib/a.ts"), "lib/a.ts");
    assert_eq!(file("web", "/repository/a.ts"), "/repository/a.ts");
    assert_eq!(file("web", ""), "");
}

fn fixture(name: &str) -> PathBuf {
    fixtures().map(|(_, dir)| dir).find(|dir| dir.ends_with(name)).unwrap()
}

fn fixtures() -> impl Iterator<Item = (String, PathBuf)> {
    let paths = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().map(|it| it.unwrap().path());
    let tools = paths(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tools"));
    let dirs = tools.flat_map(move |tool| paths(tool.join("fixtures")));
    dirs.map(|dir| (dir.file_stem().unwrap().to_str().unwrap().to_owned(), dir))
}

fn read(adapter: &str, dir: &Path) -> Option<Observation> {
    let file = |name| Some(dir.join(name)).filter(|path| path.exists());
    let reports = file("report").into_iter().collect();
    let raw = RawFiles { stdout: file("stdout"), stderr: file("stderr"), reports };
    let words = file("argv").map_or(adapter.to_owned(), |path| fs::read_to_string(path).unwrap());
    let argv: Vec<OsString> = words.split_whitespace().map(OsString::from).collect();
    let paths_from = &RelPath::root();
    observe(adapter, &raw, &Context { repo_root: Path::new("/repo"), paths_from, argv: &argv })
}

/// A copy of a fixture with each of the tool's files passed through `change`.
fn copy(dir: &Path, mut change: impl FnMut(Vec<u8>) -> Vec<u8>) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for name in ["stdout", "stderr", "report", "argv"] {
        if let Ok(bytes) = fs::read(dir.join(name)) {
            let bytes = if name == "argv" { bytes } else { change(bytes) };
            fs::write(copy.path().join(name), bytes).unwrap();
        }
    }
    copy
}

fn describe(seen: Option<Observation>) -> String {
    let Some(seen) = seen else { return "unreadable\n".to_owned() };
    let mut text = format!("complete: {}, explained: {}\n", seen.complete, seen.explained);
    if let Some(totals) = seen.coverage.totals {
        writeln!(text, "{totals:?}").unwrap();
    }
    for failure in &seen.failures {
        let gates = if failure.finding.gates { "gates" } else { "     " };
        writeln!(text, "{gates} {}", failure.headline(&failure.finding.message)).unwrap();
    }
    text
}
