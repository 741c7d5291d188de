//! A job that another machine runs. It ends, and is stopped, like any other.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::capture::Capture;
use crate::job::{End, Finished};
use crate::pool::Leash;

/// Gives the end that the job must come to now, if any.
pub type Halt<'a> = &'a dyn Fn() -> Option<End>;

impl Finished {
    /// With its streams kept in `spool`, as a child's are.
    pub fn of(end: End, duration: Duration, spool: &Path, streams: [impl Read; 2]) -> Self {
        let [stdout, stderr] = streams.map(|mut stream| {
            let mut capture = Capture::new(spool);
            io::copy(&mut stream, &mut Sink(&mut capture)).map(|_| capture)
        });
        let stderr = stderr.and_then(|mut stderr| {
            end.failure().inspect(|failure| stderr.write(format!("\n{failure}\n").as_bytes()));
            stderr.finish()
        });
        Self {
            end,
            duration,
            cpu: duration,
            stdout: stdout.and_then(Capture::finish),
            stderr,
            trace: None,
        }
    }

    pub fn returned(cause: String) -> Self {
        let (stdout, stderr) = (Ok(None), Ok(None));
        Self {
            end: End::Returned(cause),
            duration: Duration::ZERO,
            cpu: Duration::ZERO,
            stdout,
            stderr,
            trace: None,
        }
    }
}

pub(crate) async fn run(
    work: impl FnOnce(Halt<'_>) -> Finished + Send + 'static,
    leash: Leash,
) -> Finished {
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let (control, flag) = (leash.control.clone(), is_cancelled.clone());
    let halt = move || {
        control.signal().map(End::Interrupted).or(flag.load(Relaxed).then_some(End::Cancelled))
    };
    let mut working = tokio::task::spawn_blocking(move || work(&halt));
    loop {
        tokio::select! {
            () = leash.cancelled.notified() => is_cancelled.store(true, Relaxed),
            ended = &mut working => {
                return ended.unwrap_or_else(|panic| Finished::returned(panic.to_string()));
            }
        }
    }
}

struct Sink<'a>(&'a mut Capture);

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
