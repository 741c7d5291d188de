//! The verdict on a tool that exited by itself, and whether it is worth storing.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use checkride_model::{Action, Check, Command, Judgement, RawFiles, Verdict};

use crate::adapter::Adapter;
use crate::packs;

/// A failure with more than this on stderr is not searched for mishaps, and so not stored.
const SEARCHED_BYTES: u64 = 4 << 20;

pub fn judge(check: &Check, exit_code: i32, raw: &RawFiles, repo_root: &Path) -> Judgement {
    let command = match &check.action {
        Action::Spawn(command) => Some(command.as_ref()),
        _ => None,
    };
    let spoke = command.is_some_and(|command| command.verdict == Verdict::Silence)
        && exit_code == 0
        && raw.stdout.is_some();
    let ok = exit_code == 0 && !spoke;
    let name = check.adapter.as_deref().unwrap_or(&check.slot);
    let reason = spoke.then(|| format!("{name} exited 0 but reported findings on stdout"));
    let repeatable = ok
        || command.zip(adapter_of(check)).is_some_and(|(command, adapter)| {
            adapter.findings_exit.contains(&exit_code)
                && !had_mishap(adapter, raw)
                && has_located_findings(check, command, adapter, raw, repo_root)
        });
    Judgement { ok, exit_code, reason, repeatable }
}

/// A command that only borrows an adapter's name may fail for any reason, so it has none.
fn adapter_of(check: &Check) -> Option<&'static Adapter> {
    let name = check.adapter.as_deref().filter(|_| check.cached_by_default)?;
    packs::adapters()
        .map(|(_, adapter)| adapter)
        .find(|adapter| adapter.name == name && adapter.slot == check.slot)
}

fn had_mishap(adapter: &Adapter, raw: &RawFiles) -> bool {
    let Some(path) = &raw.stderr else { return false };
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut bytes)) {
        Ok(length) if (length as u64) < SEARCHED_BYTES => {
            let text = String::from_utf8_lossy(&bytes);
            adapter.mishaps.iter().any(|mishap| text.contains(mishap))
        }
        _ => true,
    }
}

/// Whether the tool reached its end, and each thing that failed it lies in a file of the repo.
fn has_located_findings(
    check: &Check,
    command: &Command,
    adapter: &Adapter,
    raw: &RawFiles,
    repo_root: &Path,
) -> bool {
    let paths_from = command.paths_from.as_ref().unwrap_or(&check.root);
    let cx = checkride_findings::Context { repo_root, paths_from, argv: &command.argv };
    checkride_findings::parse(adapter.name, raw, &cx).is_some_and(|parsed| {
        let mut gating = parsed.findings.iter().filter(|finding| finding.gates).peekable();
        parsed.complete
            && gating.peek().is_some()
            && gating.all(|finding| !finding.file.is_empty() && !finding.file.starts_with('/'))
    })
}
