//! Which tools have keys, and when their findings are all that stands between a run and a pass.

use std::collections::BTreeSet;

use checkride_model::{Finding, RawFiles};

use super::lints_gate;
use super::scripts::{Call, calls};
use crate::output::{Output, pattern};
use crate::{Context, Failure, Kind, Observation, Stage};

/// Each keyed tool, with the exit codes by which it says that it finished and has findings.
const KEYED: &[(&str, &[i32])] = &[
    ("ast-grep", &[1]),
    ("biome", &[1]),
    ("clippy", &[]),
    ("cspell", &[1]),
    ("eslint", &[1]),
    ("fallow", &[1]),
    ("golangci-lint", &[1]),
    ("markdownlint-cli2", &[1]),
    ("oxlint", &[1]),
    ("ruff", &[1]),
    ("rumdl", &[1]),
    ("schema", &[1]),
    ("shellcheck", &[1]),
    ("staticcheck", &[1]),
    ("tflint", &[2]),
    ("tsc", &[1, 2]),
    ("typos", &[2]),
    ("vale", &[1]),
];

/// How many further files that do not parse are named.
const FILES_SHOWN: usize = 5;

/// How a check's tool ran and ended.
pub struct Run<'a> {
    pub adapter: &'a str,
    pub tool_version: Option<&'a str>,
    /// Whether an adapter made the command. One of the user's may be a script.
    pub is_adapters_own: bool,
    /// Why one finding can hide others, where its tool's config makes that so.
    pub stops_short: Option<&'a str>,
    pub cx: &'a Context<'a>,
    pub raw: &'a RawFiles,
    pub exit_code: i32,
    /// The verdict before any masking.
    pub passed: bool,
}

pub fn is_keyed(adapter: &str) -> bool {
    KEYED.iter().any(|(name, _)| *name == adapter)
}

impl Run<'_> {
    /// Why `seen` may not be all that the tool would find, if there is such a doubt.
    pub(super) fn doubt(&self, seen: &Observation) -> Option<String> {
        let adapter = self.adapter;
        let blockers = seen.failures.iter().filter(|failure| self.hides_others(failure));
        let mut blockers = blockers.map(|failure| &failure.finding);
        let cause = match blockers.next() {
            Some(first) => unchecked(first, blockers),
            None if !seen.complete => "its report is incomplete".to_owned(),
            None if self.passed => return None,
            None => self.mishap().or_else(|| self.early_stop(seen))?,
        };
        Some(format!("{adapter} stopped short, so the baseline masks nothing: {cause}"))
    }

    /// A file that does not parse or compile has not been checked.
    fn hides_others(&self, failure: &Failure) -> bool {
        let first_whole = if self.adapter == "tsc" { Stage::Names } else { Stage::Lints };
        matches!(failure.kind, Kind::Diagnostic { stage, .. } if stage < first_whole)
    }

    /// A crash, or an exit code that stands for more than findings.
    fn mishap(&self) -> Option<String> {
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
        let (_, codes) = KEYED.iter().find(|(name, _)| *name == self.adapter)?;
        match self.exit_code {
            code if codes.contains(&code) => None,
            // Its report decides its verdict, whatever its exit code.
            0 if self.adapter == "fallow" => None,
            _ if self.adapter == "clippy" && !lints_gate(self.cx.argv) => Some(
                "cargo checks no crate that depends on a failing one. Run clippy directly, with \
                 `-- -D warnings`"
                    .to_owned(),
            ),
            code => Some(format!("exit code {code} is not the one that it gives for findings")),
        }
    }

    /// Why a command that ended well may still have left findings out.
    fn early_stop(&self, seen: &Observation) -> Option<String> {
        let own = Call { argv: self.cx.argv.to_vec(), is_elsewhere: false };
        let calls = match self.is_adapters_own {
            true => Ok(vec![own]),
            false => calls(self.adapter, self.cx.argv, &self.cx.dir()),
        };
        let cut_off = |calls: Vec<Call>| calls.iter().find_map(|call| self.cut_off(call, seen));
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
