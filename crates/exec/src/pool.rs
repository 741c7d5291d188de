//! Runs jobs on a thread of their own, so that hashing never stalls a pipe or a timeout.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, oneshot, watch};

use crate::elsewhere::{self, Halt};
use crate::job::{Finished, Job};
use crate::supervisor::{Interrupts, Supervisor};
use crate::unix::Signal;

pub struct Pool {
    runtime: Handle,
    control: Arc<Control>,
    sender: mpsc::Sender<(usize, Finished)>,
    results: mpsc::Receiver<(usize, Finished)>,
    /// How to cancel each job whose end has not been taken.
    running: HashMap<usize, Arc<Notify>>,
    /// Dropping it ends the thread.
    _alive: oneshot::Sender<()>,
}

pub(crate) struct Control {
    signal: watch::Sender<Option<Signal>>,
    pub supervisor: Arc<Supervisor>,
}

/// What can stop one job.
pub(crate) struct Leash {
    pub control: Arc<Control>,
    pub cancelled: Arc<Notify>,
}

impl Pool {
    /// Where it catches signals, the first ends every job. The second kills them, and this process.
    pub fn new(interrupts: Interrupts) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let signal = watch::Sender::new(None);
        let heard = signal.clone();
        let supervisor =
            Supervisor::new(interrupts, move |it| heard.send_replace(Some(it)).is_none())?;
        let control = Arc::new(Control { signal, supervisor });
        let (alive, dropped) = oneshot::channel();
        let handle = runtime.handle().clone();
        std::thread::Builder::new().name("exec".into()).spawn(move || runtime.block_on(dropped))?;
        let (sender, results) = mpsc::channel();
        Ok(Self {
            runtime: handle,
            control,
            sender,
            results,
            running: HashMap::new(),
            _alive: alive,
        })
    }

    pub fn start(&mut self, id: usize, job: Job) {
        let (leash, results) = (self.enlist(id), self.sender.clone());
        self.runtime.spawn(async move { results.send((id, job.run(&leash).await)) });
    }

    /// `work` blocks until another machine has run the job.
    pub fn start_elsewhere(
        &mut self,
        id: usize,
        work: impl FnOnce(Halt<'_>) -> Finished + Send + 'static,
    ) {
        let (leash, results) = (self.enlist(id), self.sender.clone());
        self.runtime.spawn(async move { results.send((id, elsewhere::run(work, leash).await)) });
    }

    pub fn running(&self) -> Vec<usize> {
        self.running.keys().copied().collect()
    }

    /// Ends one job as a timeout would.
    pub fn cancel(&self, id: usize) {
        self.running.get(&id).iter().for_each(|cancelled| cancelled.notify_one());
    }

    /// The next job to finish. At least one must be running.
    pub fn wait(&mut self) -> (usize, Finished) {
        self.wait_for(Duration::MAX).expect("the pool holds a sender")
    }

    pub fn wait_for(&mut self, limit: Duration) -> Option<(usize, Finished)> {
        let finished = self.results.recv_timeout(limit).ok()?;
        self.running.remove(&finished.0);
        Some(finished)
    }

    pub fn try_wait(&mut self) -> Option<(usize, Finished)> {
        self.wait_for(Duration::ZERO)
    }

    /// The first signal that arrived.
    pub fn signal(&self) -> Option<Signal> {
        self.control.signal()
    }

    /// Counts the job as running, and gives what stops it.
    fn enlist(&mut self, id: usize) -> Leash {
        let cancelled = Arc::<Notify>::default();
        self.running.insert(id, cancelled.clone());
        Leash { control: self.control.clone(), cancelled }
    }
}

/// A run that ends in an error leaves no process behind.
impl Drop for Pool {
    fn drop(&mut self) {
        self.control.supervisor.close();
    }
}

impl Control {
    pub fn signal(&self) -> Option<Signal> {
        *self.signal.borrow()
    }

    pub async fn interrupted(&self) -> Signal {
        let mut signals = self.signal.subscribe();
        let signal = signals.wait_for(Option::is_some).await.expect("the sender outlives this");
        signal.expect("waited for")
    }
}
