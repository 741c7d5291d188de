//! The steps before and after the process that a built-in check borrows.

use std::io;
use std::path::Path;

use checkride_model::{Check, Judgement, RawFiles};
use checkride_packs::BuiltinRun;

use super::landing;
use crate::disk;

/// Why a check's process is not started after all.
pub(super) enum Unstarted {
    Red(BuiltinRun),
    Skipped(String),
}

/// Writes the check's scratch files, if it has any.
pub(super) fn prepare(check: &Check, repo_root: &Path) -> Result<(), Unstarted> {
    for file in checkride_packs::prepare(check, repo_root).map_err(Unstarted::Red)? {
        match disk::replace(&file.path, |copy| io::Write::write_all(copy, file.text.as_bytes())) {
            Ok(()) => {}
            Err(error) if is_read_only(&error) => {
                let reason = "needs a writable ./.check for scratch files";
                return Err(Unstarted::Skipped(reason.to_owned()));
            }
            Err(error) => {
                let cause = format!("cannot write {}: {error}", file.path.display());
                return Err(Unstarted::Red(BuiltinRun::unfinished(&check.slot, &cause)));
            }
        }
    }
    Ok(())
}

/// The verdict on a process that exited. A built-in's own words take the place of its output.
pub(super) fn judge(
    check: &Check,
    exit_code: i32,
    raw: &mut RawFiles,
    dir: &Path,
    repo_root: &Path,
) -> io::Result<Judgement> {
    let Some(run) = checkride_packs::conclude(check, exit_code, raw, repo_root) else {
        return Ok(checkride_packs::judge(check, exit_code, raw, repo_root));
    };
    raw.stdout.iter().chain(&raw.stderr).try_for_each(std::fs::remove_file)?;
    let (stdout, stderr) = (landing::spool(dir, &run.stdout)?, landing::spool(dir, &run.stderr)?);
    *raw = landing::land(check, dir, stdout, stderr)?;
    Ok(run.judgement)
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
