//! When a tool's findings are all that stands between a run and a pass.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use checkride_model::{Finding, RawFiles};

use super::Keying;

use crate::{Context, Failure, Kind, Observation};
use crate::{Output, pattern};

/// How many further files that do not parse are named.
const FILES_SHOWN: usize = 5;

/// One run of the tool.
#[derive(Clone)]
pub struct Call {
    pub argv: Vec<OsString>,
    /// Whether it may run in another directory than its check.
    pub is_elsewhere: bool,
}

/// Given a tool, its other names, a command and its directory: the tool's runs, or why a finding of
/// one could hide something.
type FindCalls = fn(&str, &[&str], &[OsString], &Path) -> Result<Vec<Call>, String>;

/// How a check's tool ran and ended.
pub struct Run<'a> {
    pub adapter: &'a str,
    pub keying: &'a Keying,
    /// The exit codes by which it says that it finished and has findings.
    pub findings_exit: &'a [i32],
    pub tool_version: Option<&'a str>,
    /// Whether an adapter made the command. One of the user's may be a script.
    pub is_adapters_own: bool,
    pub find_calls: FindCalls,
    /// Why one finding can hide others, where its tool's config makes that so.
    pub stops_short: Option<&'a str>,
    pub cx: &'a Context<'a>,
    pub raw: &'a RawFiles,
    pub exit_code: i32,
    /// The verdict before any masking.
    pub passed: bool,
}

impl Run<'_> {
    /// Why `seen` may not be all that the tool would find.
    pub(super) fn incomplete_reason(&self, seen: &Observation) -> Option<String> {
        let adapter = self.adapter;
        let blockers = seen.failures.iter().filter(|failure| self.hides_others(failure));
        let mut blockers = blockers.map(|failure| &failure.finding);
        let cause = match blockers.next() {
            Some(first) => unchecked(first, blockers),
            None if !seen.complete => "its report is incomplete".to_owned(),
            None if self.passed => return None,
            None => self.crash().or_else(|| self.early_stop(seen))?,
        };
        Some(format!("{adapter} stopped short, so the baseline masks nothing: {cause}"))
    }

    /// A file that does not parse or compile has not been checked.
    fn hides_others(&self, failure: &Failure) -> bool {
        matches!(failure.kind, Kind::Diagnostic { stage, .. } if stage < self.keying.first_whole)
    }

    /// A crash, or an exit code that stands for more than findings.
    fn crash(&self) -> Option<String> {
        let crash = pattern!(
            r"^(thread '.*panicked at |panic: |fatal error: |FATAL ERROR|Traceback \(most recent|Node\.js v\d|[A-Z]\w*Error: |Oops! Something went wrong|warning: Failed to lint )|(^|: )(Killed|Aborted|Segmentation fault)\b"
        );
        let output = Output::new(self.raw);
        if let Some(line) = output.stderr().find(|line| crash.is_match(line)) {
            return Some(line);
        }
        if output.was_cut() {
            return Some("its stderr could not be read in full, and may hold a crash".to_owned());
        }
        let code = self.exit_code;
        let is_odd = !self.findings_exit.contains(&code);
        (self.keying.distrusts_exit)(self.cx.argv).map(str::to_owned).or_else(|| {
            is_odd.then(|| format!("exit code {code} is not the one that it gives for findings"))
        })
    }

    /// Why a command that ended well may still have left findings out.
    fn early_stop(&self, seen: &Observation) -> Option<String> {
        let own = Call { argv: self.cx.argv.to_vec(), is_elsewhere: false };
        let calls = match self.is_adapters_own {
            true => Ok(vec![own]),
            false => {
                (self.find_calls)(self.adapter, self.keying.aliases, self.cx.argv, &self.cx.dir())
            }
        };
        let cut_off = |calls: Vec<Call>| {
            calls.iter().find_map(|call| (self.keying.cut_off)(self, call, seen))
        };
        self.stops_short.map(str::to_owned).or_else(|| calls.map_or_else(Some, cut_off))
    }
}

/// Names the files that the tool could not check, and what to do about them.
fn unchecked<'a>(first: &Finding, rest: impl Iterator<Item = &'a Finding>) -> String {
    let mut text = headline(first);
    if first.file.is_empty() {
        return text;
    }
    let others = rest.map(|finding| finding.file.as_str());
    let others = BTreeSet::from_iter(others.filter(|file| !file.is_empty() && *file != first.file));
    text = format!("{}. Fix it, or have the tool leave it out", text.trim_end_matches('.'));
    if !others.is_empty() {
        let shown = Vec::from_iter(others.iter().copied().take(FILES_SHOWN));
        text += &format!("; likewise {}", shown.join(", "));
    }
    if others.len() > FILES_SHOWN {
        text += &format!(" and {} more file(s)", others.len() - FILES_SHOWN);
    }
    text
}

fn headline(Finding { file, line, message, .. }: &Finding) -> String {
    let message = message.lines().next().unwrap_or_default();
    match line {
        _ if file.is_empty() => message.to_owned(),
        Some(line) => format!("{file}:{line} {message}"),
        None => format!("{file} {message}"),
    }
}
