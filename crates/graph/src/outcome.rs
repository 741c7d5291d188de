//! The queries on a check's outcome: its findings, its verdict under the baseline, and the failures
//! that the delta compares. They come after the store, so editing the baseline reruns no tool, and a
//! replayed check is masked like a fresh one.

use checkride_findings::baseline::{self, Allowance, Run, Verdict};
use checkride_findings::delta::output_digest;
use checkride_findings::{Context, Coverage, Observation, last_lines};
use checkride_model::summary::Entry;
use checkride_model::{Check, RawFiles};
use salsa::{Database, Setter};

use crate::Settings;
use crate::db::{Definition, Graph};

/// salsa frees no input, so each step has only one.
#[salsa::input]
pub(crate) struct Outcome {
    #[returns(copy)]
    definition: Definition,
    #[returns(copy)]
    check: usize,
    /// Set for each result, whose files may hold something else under the same names.
    #[returns(ref)]
    raw: RawFiles,
    #[returns(ref)]
    exit: Exit,
    /// `None` where no baseline applies.
    #[returns(ref)]
    allowance: Option<Allowance>,
}

/// How the tool itself ended.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Exit {
    passed: bool,
    code: i32,
    reason: Option<String>,
    has_argv: bool,
    /// Whether `changedArgs` left nothing out.
    is_whole: bool,
}

#[salsa::tracked(returns(ref))]
fn observation(db: &dyn Database, outcome: Outcome) -> Option<Observation> {
    let (check, cx) = context(db, outcome);
    checkride_packs::observe(check.adapter.as_deref()?, outcome.raw(db), &cx)
}

#[salsa::tracked(returns(ref))]
fn verdict(db: &dyn Database, outcome: Outcome) -> Option<Verdict> {
    let (allowance, exit) = (outcome.allowance(db).as_ref()?, outcome.exit(db));
    let (check, cx) = context(db, outcome);
    let adapter = check.adapter.as_deref().unwrap_or_default();
    let (keying, findings_exit) =
        checkride_packs::keying(adapter).expect("only a keyed check is masked");
    let run = Run {
        adapter,
        keying,
        findings_exit,
        tool_version: (check.command())
            .and_then(|it| it.compiler_version.as_deref().or(it.tool_version.as_deref())),
        is_adapters_own: check.cached_by_default,
        find_calls: checkride_packs::commands::tool_runs,
        stops_short: check.command().and_then(|command| command.stops_short),
        cx: &cx,
        raw: outcome.raw(db),
        exit_code: exit.code,
        passed: exit.passed,
    };
    Some(baseline::judge(&run, observation(db, outcome).as_ref(), allowance))
}

/// What the check's parser read that can fail it, and the check as a whole.
#[salsa::tracked(returns(ref))]
fn failures(db: &dyn Database, outcome: Outcome) -> [Observation; 2] {
    let (exit, verdict) = (outcome.exit(db), verdict(db, outcome).as_ref());
    let (ok, reason) = verdict.map_or((exit.passed, &exit.reason), |it| (it.ok, &it.reason));
    let mut parsed = observation(db, outcome).clone().unwrap_or_default();
    let mut masked = verdict.iter().flat_map(|it| &it.masking).flat_map(|it| &it.is_baselined);
    parsed.failures.retain(|it| masked.next() != Some(&true) && it.finding.gates && !ok);
    let reached_verdict = exit.code != -1 && exit.has_argv || parsed.complete;
    let is_explained = reached_verdict && parsed.explained && !parsed.failures.is_empty();
    if exit.code == -1 || !ok && !is_explained {
        parsed.coverage = Coverage::default();
    }
    parsed.coverage.closes_unchecked = exit.is_whole && (ok || parsed.coverage.closes_unchecked);
    let (name, raw) = (&context(db, outcome).0.name, outcome.raw(db));
    let whole = match ok {
        true if exit.is_whole => Observation::of_command(name, None),
        false if !is_explained => {
            let cause = reason.clone().unwrap_or_else(|| format!("exited {}", exit.code));
            let why = format!("{cause}\n{}", last_lines(raw));
            Observation::of_command(name, Some((&why, output_digest(raw))))
        }
        _ => Observation::default(),
    };
    [parsed, whole]
}

fn context(db: &dyn Database, outcome: Outcome) -> (&Check, Context<'_>) {
    let definition = outcome.definition(db);
    let (check, Settings { root, .. }) =
        (&definition.project(db).checks[outcome.check(db)], &**definition.settings(db));
    let command = check.command();
    let paths_from = command.and_then(|it| it.paths_from.as_ref()).unwrap_or(&check.root);
    (check, Context { repo_root: root, paths_from, argv: command.map_or(&[], |it| &it.argv) })
}

impl Graph {
    /// `step` has a new result, and `entry` is its tool's own verdict.
    pub fn set_outcome(
        &mut self,
        step: usize,
        entry: &Entry,
        raw: RawFiles,
        allowance: Option<Allowance>,
    ) {
        let exit = Exit {
            passed: entry.ok,
            code: entry.exit_code.unwrap_or(-1),
            reason: entry.reason.clone(),
            has_argv: !entry.argv.is_empty(),
            is_whole: self.narrowing_args(step).is_empty(),
        };
        let Some(outcome) = self.steps[step].outcome else {
            let check = self.plan.steps[step].check;
            self.steps[step].outcome =
                Some(Outcome::new(&self.db, self.definition, check, raw, exit, allowance));
            return;
        };
        outcome.set_raw(&mut self.db).to(raw);
        outcome.set_exit(&mut self.db).to(exit);
        outcome.set_allowance(&mut self.db).to(allowance);
    }

    /// What its parser reads in the last result of `step`.
    pub fn observation(&self, step: usize) -> Option<&Observation> {
        observation(&self.db, self.steps[step].outcome?).as_ref()
    }

    /// Whether its tool's report shows that the tool reached its end.
    pub fn ran_to_its_end(&self, step: usize) -> bool {
        self.observation(step).is_some_and(|seen| seen.complete)
    }

    /// The verdict on the last result of `step`, if a baseline applies to it.
    pub fn verdict(&self, step: usize) -> Option<&Verdict> {
        verdict(&self.db, self.steps[step].outcome?).as_ref()
    }

    pub(crate) fn failures(&self, step: usize) -> [Observation; 2] {
        self.steps[step].outcome.map(|it| failures(&self.db, it).clone()).unwrap_or_default()
    }
}
