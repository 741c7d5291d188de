//! What a run means for a stop, and what the agent and the user are told of it.

use checkride_engine::{Repo, Request};
use checkride_model::summary::{Entry, FailureChange, Summary};
use checkride_report::short;

use super::patience::Stop;
use crate::entry::Ran;
use crate::last_run::{baselined, narrowing};
use crate::text::{cut, listed, short_hash, shown};

/// Claude Code keeps 10,000 characters of a hook's text.
const MAX_REASON_BYTES: usize = 9500;

pub(super) enum Verdict {
    Green(String),
    /// The repo's own profile left nothing to check.
    NothingRan(String),
    Failed(Failure),
}

pub(super) struct Failure {
    pub headline: String,
    /// It stays the same for as long as the agent changes nothing that counts.
    pub fingerprint: String,
    instruction: String,
    /// The digest, or the output that stands in for it.
    detail: String,
    delta: Option<String>,
}

impl Verdict {
    pub fn of(ran: &Ran, request: &Request) -> Self {
        let output = ran.output.join("\n");
        let fail = |cause: &str| Self::Failed(Failure::could_not_run(cause, output.clone()));
        match (&ran.end, &ran.summary) {
            (Err(cause), _) => fail(cause),
            (_, Some(summary)) if !summary.ok => Self::Failed(Failure::red(summary, ran, request)),
            (Ok(0 | 2), Some(summary)) if is_unaffected(summary) => {
                Self::nothing_ran("affected-only, and no change reaches a check")
            }
            (_, Some(summary)) if summary.checks_run == 0 => {
                fail("no check ran; `checkride doctor` says why")
            }
            (Ok(2), Some(Summary { unchecked: Some(cause), .. })) => fail(cause),
            (Ok(0), Some(summary)) => Self::Green(green(summary)),
            (Ok(0), None) => fail("the check script passed, but left no summary of a run"),
            (Ok(code), _) if ran.script.is_some() => {
                fail(&format!("the check script exited {code}"))
            }
            (Ok(_), _) => fail(output.trim().lines().next().unwrap_or("no verdict")),
        }
    }

    pub fn nothing_ran(cause: &str) -> Self {
        Self::NothingRan(format!("checkride verified nothing ⚠ ({})", short(cause)))
    }
}

impl Failure {
    pub fn could_not_run(cause: &str, output: String) -> Self {
        Self {
            headline: format!("checkride could not run ⚠ ({})", short(cause)),
            fingerprint: short_hash(cause),
            instruction: "Nothing is verified. Mend the cause, or tell the user.".to_owned(),
            detail: output.trim().to_owned(),
            delta: None,
        }
    }

    fn red(summary: &Summary, ran: &Ran, request: &Request) -> Self {
        let failed: Vec<_> = summary.checks.iter().filter(|entry| !entry.ok).collect();
        let names = listed(failed.iter().map(|entry| short(&entry.name)).collect());
        let facts = format!("{} of {} failed: {names}", failed.len(), summary.checks_run);
        let keys =
            failed.iter().map(|it| (&it.name, it.cache.as_ref().and_then(|it| it.key.as_ref())));
        let keys = Vec::from_iter(keys);
        // A check without a key has no known inputs, so any edit counts as work on it.
        let is_keyless = keys.iter().any(|(_, key)| key.is_none());
        let tree = is_keyless.then(|| Repo::open(request, &mut |_| {}).ok()?.fingerprint());
        let failures = summary.delta.iter().flat_map(|delta| &delta.failures);
        let is_gone = |change| matches!(change, FailureChange::Fixed | FailureChange::Removed);
        let mut ids: Vec<_> = failures.filter(|it| !is_gone(it.change)).map(|it| &it.id).collect();
        ids.sort();
        let path = shown(&ran.out.join("summary.json"), &request.cwd);
        Self {
            headline: headline("red", '✘', &facts, summary),
            fingerprint: short_hash(&format!("{keys:?}{tree:?}{ids:?}")),
            instruction: format!(
                "Fix the failures before you finish, and weaken no check. The reports are in {}.",
                short(&ran.out.to_string_lossy())
            ),
            detail: summary.digest.clone().unwrap_or_else(|| ran.output.join("\n")),
            delta: summary.delta.as_ref().map(|it| checkride_report::delta(summary, it, &path)),
        }
    }

    /// A repeat leads with what changed, and leaves out a digest that the agent has seen.
    pub fn reason(&self, stop: Stop) -> String {
        let last = " If you cannot, tell the user plainly that the gate is not green.";
        let advice = format!(
            "{}\n{}{}",
            self.headline,
            self.instruction,
            if stop.is_last { last } else { "" }
        );
        let text = match self.delta.as_ref().filter(|_| stop.is_repeat) {
            Some(delta) => {
                let detail = if stop.was_told { "" } else { &self.detail };
                format!("{}\n{advice}\n\n{detail}", cut(delta, MAX_REASON_BYTES / 2))
            }
            None => format!("{advice}\n\n{}", self.detail),
        };
        cut(text.trim_end(), MAX_REASON_BYTES)
    }
}

fn is_unaffected(summary: &Summary) -> bool {
    let is_unchanged =
        |it: &Entry| it.reason.as_ref().is_some_and(|it| it.starts_with("no changes"));
    summary.run.changed && summary.checks_run == 0 && summary.checks.iter().any(is_unchanged)
}

fn green(summary: &Summary) -> String {
    let ran = summary.checks.iter().filter(|entry| !entry.skipped && !entry.cached);
    let detail = match ran.max_by_key(|entry| entry.duration_ms) {
        Some(it) => format!("slowest: {} in {}", short(&it.name), seconds(it.duration_ms)),
        None => "all replayed".to_owned(),
    };
    let debt = baselined(summary).map(|count| format!(", {count} baselined")).unwrap_or_default();
    let plural = if summary.checks_run == 1 { "" } else { "s" };
    headline(
        "green",
        '✔',
        &format!("{} check{plural}, {detail}{debt}", summary.checks_run),
        summary,
    )
}

fn headline(colour: &str, mark: char, facts: &str, summary: &Summary) -> String {
    let profile = narrowing(&summary.run).map(|it| format!("; {it}")).unwrap_or_default();
    format!(
        "checkride {colour} in {} {mark} ({facts}{profile})",
        seconds(summary.total_duration_ms)
    )
}

fn seconds(millis: u64) -> String {
    format!("{:.1}s", millis as f64 / 1000.0)
}
