//! A command's first process, traced or not.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use checkride_trace::{Invocation, Spawned, Trace, Tracer, can_trace};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{Notify, watch};

/// Starts a job's commands.
pub(crate) struct Launcher {
    /// `None` if no trace is wanted. If none can be had, the commands run without.
    tracer: Option<Result<Tracer, &'static str>>,
    stuck: Arc<Notify>,
}

pub(crate) struct Child {
    pub id: u32,
    exit: Exit,
}

enum Exit {
    Bare(tokio::process::Child),
    /// The tracer collects it.
    Traced(watch::Receiver<Option<ExitStatus>>),
}

impl Launcher {
    pub fn new(traces: bool) -> Self {
        let stuck = Arc::<Notify>::default();
        let notify = stuck.clone();
        let tracer = || can_trace().map(|()| Tracer::new(move || notify.notify_one()));
        Self { tracer: traces.then(tracer), stuck }
    }

    pub fn spawn(&self, command: Invocation) -> io::Result<(Child, ChildStdout, ChildStderr)> {
        let Some(Ok(tracer)) = &self.tracer else {
            let mut child = tokio::process::Command::from(command.bare()).spawn()?;
            let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("piped");
            let id = child.id().expect("a new child has an id");
            return Ok((Child { id, exit: Exit::Bare(child) }, stdout, stderr));
        };
        let (send, status) = watch::channel(None);
        let on_exit = move |it| _ = send.send(Some(it));
        let Spawned { id, stdout, stderr } = tracer.spawn(command, on_exit)?;
        let child = Child { id, exit: Exit::Traced(status) };
        Ok((child, ChildStdout::from_std(stdout)?, ChildStderr::from_std(stderr)?))
    }

    /// Waits until a command may hang because it is traced.
    pub async fn stuck(&self) {
        self.stuck.notified().await;
    }

    pub fn finish(self) -> Option<Trace> {
        self.tracer.map(|tracer| tracer.map_or_else(Trace::prevented, Tracer::finish))
    }
}

impl Child {
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        match &mut self.exit {
            Exit::Bare(child) => child.wait().await,
            Exit::Traced(status) => {
                let status = status.wait_for(Option::is_some).await.ok().and_then(|it| *it);
                status.ok_or_else(|| io::Error::other("its exit status was lost"))
            }
        }
    }
}
