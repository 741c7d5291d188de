//! The commit that a run is of, and whether the work tree differs from it.

use checkride_model::summary::Git;
use checkride_tree::Snapshot;
use checkride_tree::git::Changes;

/// Only a summary needs it, and it costs a pass over git's index.
pub(crate) enum GitState {
    /// HEAD, and the run's first snapshot.
    Pending(String, Snapshot),
    Known(Option<Git>),
}

impl Default for GitState {
    fn default() -> Self {
        Self::Known(None)
    }
}

impl GitState {
    /// With `changes` there is next to nothing left to ask.
    pub fn new(head: Option<String>, snapshot: &Snapshot, changes: Option<&Changes>) -> Self {
        match head {
            Some(head) if changes.is_none() => Self::Pending(head, snapshot.clone()),
            _ => Self::Known(head.and_then(|head| describe(head, snapshot, changes))),
        }
    }

    /// It may read files, so the first call comes before any check starts.
    pub fn get(&mut self) -> &mut Option<Git> {
        if let Self::Pending(head, snapshot) = self {
            *self = Self::Known(describe(std::mem::take(head), snapshot, None));
        }
        let Self::Known(git) = self else { unreachable!("it was just worked out") };
        git
    }
}

/// Only a description, so it is left out where git cannot give it.
fn describe(head: String, snapshot: &Snapshot, changes: Option<&Changes>) -> Option<Git> {
    Some(Git { dirty: snapshot.is_dirty(&head, changes).ok()?, head, base: None })
}
