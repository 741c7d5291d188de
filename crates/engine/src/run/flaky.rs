//! Tests that both failed and passed under one witness.

use checkride_model::{CheckReport, Event};

use super::driver::Driver;
use crate::cache::Ran;
use crate::scheduler::StepId;

impl Driver<'_> {
    pub(super) fn note_flaky(&mut self, step: StepId, report: &mut CheckReport, ran: &Ran) {
        let before = &self.attempts[&step].failed_before;
        if before.is_empty() || !ran.judgement.ok && !self.workspace.graph.ran_to_its_end(step) {
            return;
        }
        let failing = report.failed_tests();
        report.entry.flaky = before.iter().filter(|it| !failing.contains(*it)).cloned().collect();
        if let [first, rest @ ..] = &report.entry.flaky[..] {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            (self.events)(Event::Warning(&format!(
                "{} is flaky: {first}{more} failed in its last run and not in this one, though \
                 nothing that it reads has changed",
                report.entry.name
            )));
        }
    }
}
