//! Which tools have keys, and when their findings are all that stands between a run and a pass.

use std::collections::{BTreeSet, HashMap};

use checkride_model::{Finding, RawFiles, is_older_than};

use super::lints_gate;
use crate::is_build_flag;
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
            None => self.mishap().or_else(|| self.cut_off(seen))?,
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

    /// Why a tool that ended well may still have left findings out.
    fn cut_off(&self, seen: &Observation) -> Option<String> {
        if let Some(cause) = self.stops_short {
            return Some(cause.to_owned());
        }
        match self.adapter {
            "golangci-lint" => {
                let cap = |flag, default, group: fn(&Finding) -> &str| {
                    let limit = self.cx.flag_value(flag).and_then(|it| it.parse().ok());
                    let mut sizes = HashMap::<_, usize>::new();
                    for failure in &seen.failures {
                        *sizes.entry(group(&failure.finding)).or_default() += 1;
                    }
                    let is_reached = sizes.values().any(|size| *size == limit.unwrap_or(default));
                    is_reached.then(|| format!("its report may be capped. Pass {flag}=0"))
                };
                cap("--max-issues-per-linter", 50, |it| &it.rule)
                    .or_else(|| cap("--max-same-issues", 3, |it| &it.message))
            }
            "tsc" => {
                let cause = "before 5.6, a build skips each project that depends on an error";
                let cause = match self.tool_version.and_then(|it| is_older_than(it, [5, 6])) {
                    Some(false) => return None,
                    Some(true) => cause.to_owned(),
                    None => format!(
                        "{cause}, and this copy's version is unknown. Run the installed one, with \
                         \"use\": \"tsc\""
                    ),
                };
                self.may_build_references().then_some(cause)
            }
            _ => None,
        }
    }

    fn may_build_references(&self) -> bool {
        let has_references = |project: &str| {
            let named = self.cx.dir().join(project);
            let config = if named.is_dir() { named.join("tsconfig.json") } else { named };
            std::fs::read_to_string(config).map_or(true, |it| it.contains("\"references\""))
        };
        let words = Vec::from_iter(self.cx.argv.iter().map(|word| word.to_string_lossy()));
        let Some(flag) = words.iter().position(|word| is_build_flag(word)) else {
            // A shell line may build any project, and a script most likely builds the root's.
            let mut parts = words.iter().flat_map(|word| word.split([' ', '\n', ';', '&', '|']));
            return self.cx.is_wrapped(&["tsc"])
                && (parts.any(is_build_flag) || has_references("."));
        };
        let is_project = |word: &&str| !word.starts_with('-') && !matches!(*word, "true" | "false");
        let projects = Vec::from_iter(words[flag..].iter().map(|it| &**it).filter(is_project));
        projects.is_empty() && has_references(".") || projects.into_iter().any(has_references)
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
