//! What the adapters of test runners share.

use std::ffi::OsString;
use std::path::Path;

use checkride_findings::{Context, Parser};
use checkride_model::{RawFiles, RelPath};

pub(super) const NO_TESTS: &str = "it found no test to run";

/// The verdict on a runner that exits 0 where it found no test, or where a test ended its process.
/// `must_report` is whether the command was told to report in the form that `parser` reads.
pub(super) fn judge(
    parser: Parser,
    must_report: bool,
    (code, argv, raw): (i32, &[OsString], &RawFiles),
) -> Result<bool, String> {
    if code != 0 {
        return Ok(false);
    }
    let cx = Context { repo_root: Path::new("/"), paths_from: &RelPath::root(), argv };
    match checkride_findings::observe(parser, raw, &cx) {
        None if must_report => Err("it exited 0 before the end of its tests".to_owned()),
        Some(seen) if seen.complete && seen.coverage.totals.is_none() => Err(NO_TESTS.to_owned()),
        _ => Ok(true),
    }
}
