//! Where nothing can be traced.

use std::io;
use std::process::ExitStatus;

use crate::{Invocation, Port, Spawned, Trace};

const REASON: &str = "tracing needs Linux on x86-64 or arm64";

pub fn can_trace() -> Result<(), &'static str> {
    Err(REASON)
}

#[derive(Default)]
pub struct Listeners(());

impl Listeners {
    pub fn hold(&self, _: Port) -> Option<bool> {
        None
    }
}

pub struct Tracer;

impl Tracer {
    pub fn new(_on_stuck: impl Fn() + Send + Sync + 'static) -> Self {
        Self
    }

    pub fn spawn(
        &self,
        _command: Invocation,
        _on_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Spawned> {
        Err(io::Error::other(REASON))
    }

    pub fn finish(self) -> Trace {
        Trace::prevented(REASON)
    }
}
