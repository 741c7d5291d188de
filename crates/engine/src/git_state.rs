//! The commit that a run is of, and whether the work tree differs from it.

use std::sync::{Arc, LazyLock};

use checkride_model::summary::Git;
use checkride_tree::Snapshot;
use checkride_tree::git::Changes;

type Description = LazyLock<Option<Git>, Box<dyn FnOnce() -> Option<Git> + Send>>;

/// Only a summary needs it, and it costs a pass over git's index.
pub(crate) enum GitState {
    /// Of the run's first snapshot.
    Pending(Arc<Description>),
    Known(Option<Git>),
}

impl GitState {
    /// With `changes` there is next to nothing left to ask.
    pub fn new(head: Option<String>, snapshot: &Snapshot, changes: Option<&Changes>) -> Self {
        match head {
            Some(head) if changes.is_none() => {
                let snapshot = snapshot.clone();
                Self::Pending(Arc::new(LazyLock::new(Box::new(move || {
                    describe(head, &snapshot, None)
                }))))
            }
            _ => Self::Known(head.and_then(|head| describe(head, snapshot, changes))),
        }
    }

    /// Leaves it to an idle core.
    pub fn start(&self) {
        if let Self::Pending(description) = self {
            let description = description.clone();
            rayon::spawn(move || _ = LazyLock::force(&description));
        }
    }

    /// It may read files, so the first call comes before any check starts.
    pub fn get(&mut self) -> &mut Option<Git> {
        if let Self::Pending(description) = self {
            *self = Self::Known(LazyLock::force(description).clone());
        }
        let Self::Known(git) = self else { unreachable!("it was just worked out") };
        git
    }
}

/// Only a description, so it is left out where git cannot give it.
fn describe(head: String, snapshot: &Snapshot, changes: Option<&Changes>) -> Option<Git> {
    Some(Git { dirty: snapshot.is_dirty(&head, changes).ok()?, head, base: None })
}
