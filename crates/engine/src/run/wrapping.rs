//! The steps before and after a check's process: scratch files, and a built-in's own verdict.

use std::io::{self, Write};
use std::path::Path;

use checkride_model::{Check, Files, Judgement, RawFiles};
use checkride_packs::{BuiltinRun, Strays};
use checkride_tree::Snapshot;

use super::{output_capture, script_caches};
use crate::disk;
use crate::out::{hide_from_git, hide_from_tools};

pub(super) const OWN_DIR: &str = ".check";

/// Why a check's process is not started after all.
pub(super) enum Unstarted {
    Red(BuiltinRun),
    Skipped(String),
}

/// Removes the caches that it must not use, and writes its scratch files.
pub(super) fn prepare(
    check: &Check,
    repo_root: &Path,
    snapshot: &Snapshot,
) -> Result<(), Unstarted> {
    let Some(command) = check.command() else { return Ok(()) };
    script_caches::remove(&command.script_caches, repo_root, snapshot.checkout()).map_err(
        |error| {
            let cause = format!("cannot remove the cache of a tool in its script: {error}");
            Unstarted::Red(BuiltinRun::unfinished(&check.slot, &cause))
        },
    )?;
    let hide = |dir: &Path| {
        hide_from_git(dir);
        hide_from_tools(dir, snapshot);
    };
    let wrapped = checkride_packs::prepare(check, repo_root).map_err(Unstarted::Red)?;
    let files = wrapped.iter().map(|it| (&it.path, &it.text));
    for (path, text) in files.chain(command.scratch.iter().map(|(path, text)| (path, text))) {
        match disk::replace(path, |copy| copy.write_all(text.as_bytes())) {
            Ok(()) => path.ancestors().find(|it| it.ends_with(OWN_DIR)).into_iter().for_each(hide),
            Err(error) if is_read_only(&error) && command.wrapper.is_some() => {
                let reason = "needs a writable ./.check for scratch files";
                return Err(Unstarted::Skipped(reason.to_owned()));
            }
            Err(error) => {
                let cause = format!("cannot write {}: {error}", path.display());
                return Err(Unstarted::Red(BuiltinRun::unfinished(&check.slot, &cause)));
            }
        }
    }
    let is_own_path = |text: &str| text.starts_with(&format!("{OWN_DIR}/"));
    let words = command.argv.iter().filter_map(|word| word.to_str()?.rsplit('=').next());
    if check.cached_by_default && words.into_iter().any(is_own_path) {
        hide(&check.root.under(repo_root).join(OWN_DIR));
    }
    Ok(())
}

/// Undoes what a tool wrote beside the files that it names in its output.
pub(super) fn remove_strays(strays: Strays, raw: &RawFiles, files: &dyn Files) -> io::Result<()> {
    strays.after(raw, files).into_iter().try_for_each(|(path, before)| {
        let file = path.under(files.root());
        before.map_or_else(|| disk::remove_if_there(&file), |bytes| std::fs::write(&file, bytes))
    })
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
    if run.judgement.ok {
        // They are code, which the repo's own `eslint .` would find.
        let scratch = checkride_packs::prepare(check, repo_root).unwrap_or_default();
        scratch.iter().try_for_each(|it| disk::remove_if_there(&it.path))?;
    }
    raw.stdout.iter().chain(&raw.stderr).try_for_each(std::fs::remove_file)?;
    let (stdout, stderr) =
        (output_capture::spool(dir, &run.stdout)?, output_capture::spool(dir, &run.stderr)?);
    *raw = output_capture::save(check, dir, stdout, stderr)?;
    Ok(run.judgement)
}

fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
