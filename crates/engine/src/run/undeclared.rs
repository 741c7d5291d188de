//! The `undeclared` step. It has no key: it is worked out afresh from the other steps' witnesses.

use std::time::Instant;

use checkride_graph::{Graph, Tracing, Undeclared};
use checkride_model::RelPath;
use checkride_model::summary::Entry;
use checkride_packs::BuiltinRun;
use checkride_packs::undeclared::{is_incidental, is_incidental_listing};
use checkride_witness::Fact;

use super::driver::Driver;
use super::rows;
use crate::Error;
use crate::scheduler::StepId;
use crate::witness::Witness;

/// Why it is skipped where no step was traced.
pub(crate) fn nothing_traced(graph: &Graph) -> String {
    match graph.settings.tracing {
        Tracing::Off => "tracing is switched off".to_owned(),
        Tracing::Denied if let Err(cause) = checkride_exec::can_trace() => {
            format!("no check is traced, since {cause}")
        }
        _ => "no check of this run is traced".to_owned(),
    }
}

impl Driver<'_> {
    pub(super) fn judge_reads(&mut self, step: StepId) -> Result<(), Error> {
        let (plan, check, started) = (self.plan, self.plan.check(step), Instant::now());
        let (run, is_replayed) = self.undeclared_reads();
        let held = self.results.reports[step].as_ref();
        let held = held.map(|it| it.raw.stdout.as_ref().and_then(|file| std::fs::read(file).ok()));
        let is_same = held.is_some_and(|it| it.as_ref() == run.as_ref().map(|run| &run.stdout));
        if !is_same {
            self.drop_result(step);
        }
        if self.keep_result(step) {
            return Ok(());
        }
        self.out.clear(&plan.project, check)?;
        let report = match run {
            None => rows::skipped(&plan.project, check, nothing_traced(&self.workspace.graph)),
            Some(BuiltinRun { judgement, stdout, stderr, .. }) => {
                let raw = self.save_output(step, &stdout, &stderr)?;
                let entry = Entry {
                    cached: is_replayed,
                    duration_ms: rows::millis(started.elapsed()),
                    ..self.row(step, &judgement, &raw, &[])
                };
                self.masked(step, entry, raw)
            }
        };
        self.settle(step, report, Witness::default());
        Ok(())
    }

    /// `None` if no step was traced. It comes with whether each that was has been replayed.
    fn undeclared_reads(&mut self) -> (Option<BuiltinRun>, bool) {
        let reads_of = |step: StepId| {
            let mut reads = self.results.reads_of(step, self.workspace)?;
            reads.retain(|fact| counts(fact, &self.plan.check(step).root));
            Some((step, reads))
        };
        let traced = Vec::from_iter((0..self.plan.steps.len()).filter_map(reads_of));
        let reports = traced.iter().flat_map(|(step, _)| &self.results.reports[*step]);
        let (is_replayed, is_any) = ({ reports }.all(|it| it.entry.cached), !traced.is_empty());
        let mut undeclared = Undeclared::new(&self.workspace.graph, &self.workspace.world.snapshot);
        for (step, reads) in traced {
            undeclared.add(step, reads.into_iter().map(|it| (it.path, it.program)));
        }
        (is_any.then(|| undeclared.report().conclude()), is_replayed)
    }
}

/// Whether the scope of a check in `root` must hold what the fact is about.
fn counts(fact: &Fact, root: &RelPath) -> bool {
    let Fact { path, program, is_opened, is_crawled, .. } = fact;
    let is_above = path.parent().is_some_and(|dir| root.is_in(&dir));
    !match fact.listed() {
        Some(names) => is_incidental_listing(names.iter().map(|it| &**it.0), program, *is_crawled),
        None => is_incidental(path, program, [*is_opened, *is_crawled, is_above]),
    }
}
