//! Checks that the server's workers run. One that they cannot is put back in the queue, to run here.

use checkride_exec::{Finished, Job};
use checkride_model::CheckReport;
use checkride_model::summary::Entry;

use super::driver::Driver;
use super::remote_action::RemoteAction;
use crate::workspace::Workspace;

impl Driver<'_> {
    /// Hands `job` to the workers, or gives it back if it is to start here.
    pub(super) fn send_away(&mut self, step: usize, job: Job) -> Option<Job> {
        if !self.scheduler.is_remote(step) {
            return Some(job);
        }
        let Workspace { graph, world, cache, .. } = &*self.workspace;
        let client =
            cache.shared.as_ref().expect("--remote-exec has a server").server.client.clone();
        let action = RemoteAction::new(step, job, graph, world, cache.max_size / 2);
        let digests = self.input_digests.clone();
        let pool = self.pool.as_mut().expect("it is made before the first job");
        pool.start_elsewhere(step, move |halt| match action {
            Ok(action) => action.run(&client, &digests, halt),
            Err(cause) => Finished::returned(cause),
        });
        None
    }

    /// Queues a step that the workers did not take to its end.
    pub(super) fn take_back(&mut self, step: usize, cause: &str) {
        let check = self.plan.check(step);
        let server = &mut self.workspace.cache.shared.as_mut().expect("it was sent there").server;
        server.warn(&format!("{} runs here: {cause}", check.name), self.events);
        self.run_here(step, cause);
    }

    /// Returns whether the step runs again, here. A worker that lacks a tool or a variable can fail
    /// a check in any way, or make it sit out, so only its pass and its timeout stand.
    pub(super) fn retries_locally(&mut self, step: usize, report: &CheckReport) -> bool {
        let Some(shared) = &mut self.workspace.cache.shared else { return false };
        let Entry { name, ok, skipped, exit_code, .. } = &report.entry;
        let has_passed = *ok && !skipped;
        let has_timed_out = self.attempts[&step].has_timed_out;
        if !self.scheduler.is_remote(step) {
            if let Some(words) = shared.server.failed_remotely.remove(&step).filter(|_| has_passed)
            {
                let cause = format!(
                    "{name} passes here but not on a worker, which may lack a tool or a variable{words}"
                );
                shared.server.warn(&cause, self.events);
            }
            return false;
        } else if has_passed || *exit_code == Some(-1) && !has_timed_out {
            return false;
        }
        let output = checkride_findings::last_lines(&report.raw);
        let words = output.lines().last().map(|line| format!(": {line}")).unwrap_or_default();
        let cause = format!("it did not pass on a worker{words}");
        shared.server.failed_remotely.insert(step, words);
        self.run_here(step, &cause);
        true
    }

    fn run_here(&mut self, step: usize, cause: &str) {
        let attempt = self.attempts.get_mut(&step).expect("a running step has one");
        // Its key names the workers' platform, and not this machine.
        attempt.uncacheable_reason = Some("it did not run on a worker".to_owned());
        attempt.reason += &format!("; it ran here: {cause}");
        self.scheduler.enqueue_here(step);
    }

    pub(super) fn note_worker(&mut self, step: usize) {
        if let Some(attempt) =
            self.attempts.get_mut(&step).filter(|_| self.scheduler.is_remote(step))
        {
            attempt.reason += "; it ran on a worker";
        }
    }
}
