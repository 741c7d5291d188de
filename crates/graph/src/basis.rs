//! What a step's result rests on: what it was seen to read, its declared scope, or both.

use checkride_model::{Check, Reads};

use crate::Settings;

/// Whether this run traces its checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tracing {
    On,
    /// The user's choice of the declared scopes.
    #[default]
    Off,
    /// This machine does not allow it.
    Denied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    Trace,
    /// Its trace can lack reads, since its tool has a cache, or its scope says more than the trace.
    TraceAndScope,
    Scope,
    /// It should be traced and cannot be, so its scope is widened.
    Untraced,
}

impl Basis {
    pub(crate) fn of(check: &Check, settings: &Settings) -> Self {
        let Some(command) = check.command() else { return Self::Scope };
        let is_of_use = check.is_cacheable() || command.may_overwrite;
        if settings.tracing == Tracing::Off
            || !check.tuning.trace.unwrap_or(is_of_use)
            || settings.workers_of(check).is_some()
        {
            Self::Scope
        } else if settings.tracing == Tracing::Denied || command.in_copy {
            Self::Untraced
        } else if check.inputs.reads != Reads::Open
            || check.inputs.own_cache.is_some()
            || check.tuning.inputs.is_some()
            || command.wrapper.is_some()
        {
            Self::TraceAndScope
        } else {
            Self::Trace
        }
    }

    pub fn is_traced(self) -> bool {
        matches!(self, Self::Trace | Self::TraceAndScope)
    }

    /// Whether the key holds the files, configs and tools that the check is declared to read.
    pub fn has_scope(self) -> bool {
        self != Self::Trace
    }

    /// Whether the key holds every program on `PATH`.
    pub fn has_all_programs(self, check: &Check) -> bool {
        !self.is_traced() && check.inputs.reads == Reads::Open && check.tuning.tools.is_none()
    }

    /// Whether the key holds the branch, the index and the tags, besides HEAD.
    pub(crate) fn has_git_state(self, check: &Check) -> bool {
        check.tuning.git.unwrap_or(self == Self::Untraced && check.inputs.reads == Reads::Open)
    }
}
