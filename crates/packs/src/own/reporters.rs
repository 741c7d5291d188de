//! Tests whose own exit code CI ignores, since a later step fails on their report.

use std::borrow::Cow;

use crate::command_line::Call;
use crate::commands::{Obstacle, Step};
use crate::usage::Invocation;

/// Each exits 1 if the report that it reads has a failure.
const JUDGES: [&str; 2] = ["tparse", "gotestfmt"];

pub(super) fn with_judged_tests(mut job: Cow<'_, [Step]>) -> Cow<'_, [Step]> {
    let is_ignored = |step: &Step| step.obstacle == Some(Obstacle::Ignored);
    let judges = |step: &Step| {
        !is_ignored(step)
            && Call::in_words(&step.argv).is_some_and(|it| JUDGES.contains(&&*it.program))
    };
    let is_a_test =
        |step: &Step| Invocation::read(&step.argv).is_some_and(|it| it.adapter.slot == "test");
    for at in 0..job.iter().rposition(judges).unwrap_or(0) {
        if is_ignored(&job[at]) && is_a_test(&job[at]) {
            job.to_mut()[at].obstacle = None;
        }
    }
    job
}
