//! Runs jobs on a thread of their own, so that hashing never stalls a pipe or a timeout.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, oneshot, watch};

use crate::elsewhere::{self, Halt};
use crate::job::{Finished, Job};
use crate::unix::{Group, Signal};

/// Whether to take over SIGINT, SIGTERM and SIGHUP, which a process can do only for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interrupts {
    /// The first stops every job. The second kills them, and this process.
    Catch,
    #[default]
    Leave,
}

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

#[derive(Default)]
pub(crate) struct Control {
    signal: watch::Sender<Option<Signal>>,
    live: Mutex<HashSet<Group>>,
}

/// What can stop one job.
pub(crate) struct Leash {
    pub control: Arc<Control>,
    pub cancelled: Arc<Notify>,
}

/// Keeps a group in reach of a second signal.
pub(crate) struct Live<'a>(&'a Control, Group);

impl Pool {
    pub fn new(interrupts: Interrupts) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let control = Arc::new(Control::default());
        let inside = runtime.handle().enter();
        // Under `nohup`, SIGHUP is ignored and must stay so.
        let caught = |signal: &Signal| interrupts == Interrupts::Catch && !signal.is_ignored();
        for signal in Signal::ALL.into_iter().filter(caught) {
            let (mut arrivals, control) = (signal.listen()?, control.clone());
            runtime.spawn(async move {
                while arrivals.recv().await.is_some() {
                    control.receive(signal);
                }
            });
        }
        let (alive, dropped) = oneshot::channel();
        let handle = runtime.handle().clone();
        drop(inside);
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
        self.control.kill_all();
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

    pub fn watch(&self, group: Group) -> Live<'_> {
        self.live.lock().expect("not poisoned").insert(group);
        Live(self, group)
    }

    fn receive(&self, signal: Signal) {
        if self.signal.send_replace(Some(signal)).is_some() {
            self.kill_all();
            signal.reraise();
        }
    }

    fn kill_all(&self) {
        self.live.lock().expect("not poisoned").iter().for_each(|group| group.kill());
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        self.0.live.lock().expect("not poisoned").remove(&self.1);
    }
}
