//! Where `watch` and `audit` take a hand in a run.

use checkride_exec::{Finished, Job};
use checkride_graph::Graph;

use crate::scheduler::StepId;

pub(crate) trait RunHooks {
    fn before_start(&mut self, _step: StepId, _job: &mut Job) {}

    fn after_end(&mut self, _step: StepId, _finished: &mut Finished) {}

    /// Those of the `running` steps that must be ended.
    fn to_cancel(&mut self, _running: &[StepId], _graph: &Graph) -> Vec<StepId> {
        Vec::new()
    }

    /// Whether no further step may start.
    fn has_stopped(&self) -> bool {
        false
    }
}
