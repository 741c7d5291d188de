//! The verdict on a tool that exited by itself, and whether it is worth storing.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use checkride_model::{Check, Command, Judgement, RawFiles, Verdict};

use crate::adapter::Adapter;
use crate::{packs, tools, verdicts};

/// A failure with more than this on stderr is not searched for crash markers, and so not stored.
const SEARCHED_BYTES: u64 = 4 << 20;

pub fn judge(check: &Check, exit_code: i32, raw: &RawFiles, repo_root: &Path) -> Judgement {
    let command = check.command();
    let name = check.adapter.as_deref().unwrap_or(&check.slot);
    let verdict = command.map_or(Verdict::ExitCode, |command| command.verdict);
    let spoke = verdict == Verdict::Silence && exit_code == 0 && raw.stdout.is_some();
    let passed = match verdict {
        Verdict::ExitCode | Verdict::Silence => Ok(exit_code == 0 && !spoke),
        Verdict::Report if exit_code == 0 && verdicts::json_on_stdout(raw).is_none() => {
            Err(format!("{name} exited 0 but printed no report"))
        }
        Verdict::Report => Ok(exit_code == 0),
        Verdict::Own => {
            let judge = tools::named(name).and_then(|adapter| adapter.judge);
            let argv = command.map_or(&[][..], |command| &command.argv);
            judge.map_or(Err(format!("{name} has no verdict of its own")), |it| {
                it(exit_code, argv, raw)
            })
        }
    };
    let stale_pass =
        command.zip(adapter_of(check)).and_then(|(it, adapter)| adapter.stale_pass?(it, repo_root));
    let ok = match stale_pass.map_or(passed, Err) {
        Ok(ok) => ok,
        Err(cause) => {
            let reason = Some(format!("check-{}: {cause}", check.slot));
            return Judgement { ok: false, exit_code: -1, reason, repeatable: false };
        }
    };
    let omissions = adapter_of(check).map_or(&[][..], |adapter| adapter.omissions);
    if let Some(line) = line_with(omissions, raw).filter(|_| ok) {
        let reason = Some(format!("{name} exited 0 but did not check everything: {line}"));
        return Judgement { ok: false, exit_code, reason, repeatable: false };
    }
    if !ok && let Some(advice) = command.and_then(|it| missing_step(adapter_of(check)?, it, raw)) {
        return Judgement { ok, exit_code, reason: Some(advice), repeatable: false };
    }
    let reason = spoke.then(|| format!("{name} exited 0 but reported findings on stdout"));
    let repeatable = ok
        || command.zip(adapter_of(check)).is_some_and(|(command, adapter)| {
            adapter.is_repeatable
                && adapter.findings_exit.contains(&exit_code)
                && line_with(&[adapter.crash_markers, omissions].concat(), raw).is_none()
                && has_located_findings(check, command, adapter, raw, repo_root)
        });
    Judgement { ok, exit_code, reason, repeatable }
}

/// Why an optional check that has failed counts as skipped, if it does.
pub fn not_installed(check: &Check, raw: &RawFiles) -> Option<String> {
    missing_step(adapter_of(check)?, check.command().filter(|it| it.is_optional)?, raw)
}

/// A command that only borrows an adapter's name may fail for any reason, so it has none.
fn adapter_of(check: &Check) -> Option<&'static Adapter> {
    let name = check.adapter.as_deref().filter(|_| check.cached_by_default)?;
    packs::adapters()
        .map(|(_, adapter)| adapter)
        .find(|adapter| adapter.name == name && adapter.slot == check.role())
}

/// What the user must run first, if the tool's failure shows that.
fn missing_step(adapter: &Adapter, command: &Command, raw: &RawFiles) -> Option<String> {
    let step = adapter.missing_step.as_ref()?;
    let mut lines = raw.stdout.iter().chain(&raw.stderr).filter_map(|it| line_in(step.signs, it));
    lines.find(|line| has_any(step.signs, line))?;
    let program = command.argv.split(|word| word == "--").next_back()?.first()?;
    Some(step.advice.replace("{program}", &program.to_string_lossy()))
}

/// The first line on stderr that holds one of the signs. A stream that cannot be searched may.
fn line_with(signs: &[&str], raw: &RawFiles) -> Option<String> {
    line_in(signs, raw.stderr.as_ref().filter(|_| !signs.is_empty())?)
}

fn line_in(signs: &[&str], path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut bytes)) {
        Ok(length) if (length as u64) < SEARCHED_BYTES => {
            let text = String::from_utf8_lossy(&bytes);
            let text = checkride_findings::uncoloured(&text);
            text.lines().find(|line| has_any(signs, line)).map(String::from)
        }
        _ => Some("its stderr is too long to search".to_owned()),
    }
}

fn has_any(signs: &[&str], line: &str) -> bool {
    signs.iter().any(|sign| sign.split('…').all(|part| line.contains(part)))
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
    let mut seen = HashSet::new();
    let mut is_in_the_checkout = |file: &Path| {
        // No key holds a nested repo that git ignores.
        let dirs = file.ancestors().skip(1).filter(|dir| *dir != Path::new(""));
        let mut new = dirs.take_while(|dir| seen.insert(dir.to_path_buf()));
        file.is_relative()
            && file != Path::new("")
            && !new.any(|dir| repo_root.join(dir).join(".git").exists())
    };
    crate::parse(adapter.name, raw, &cx).is_some_and(|parsed| {
        let mut gating = parsed.findings.iter().filter(|finding| finding.gates).peekable();
        parsed.complete
            && gating.peek().is_some()
            && gating.all(|finding| is_in_the_checkout(Path::new(&finding.file)))
    })
}
