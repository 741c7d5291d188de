//! Job control: what happens to this process happens to the commands that it started.
//!
//! A command has a process group of its own, which a terminal's or a parent's signal does not reach.
//! One thread hears the signals for the whole process, and acts for every supervisor.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use signal_hook::consts::{SIGCONT, SIGTSTP};
use signal_hook::iterator::Signals;

use crate::unix::{Group, PendingStop, Signal};
use crate::watchdog::Watchdog;

/// How long a command has to pass SIGTSTP on to groups of its own, before SIGSTOP.
const STOP_GRACE: Duration = Duration::from_millis(100);

/// Those that catch signals. `None` until the handlers are set, which is for good.
static LISTENERS: Mutex<Option<Vec<Weak<Supervisor>>>> = Mutex::new(None);

/// Whether to take over the signals that stop or end a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interrupts {
    Catch,
    #[default]
    Leave,
}

pub struct Supervisor {
    on_signal: Box<dyn Fn(Signal) -> bool + Send + Sync>,
    children: Mutex<Children>,
}

#[derive(Default)]
struct Children {
    groups: Vec<Group>,
    watchdog: Option<Watchdog>,
    is_closed: bool,
}

/// Keeps a command under its supervisor.
pub struct Supervised<'a> {
    supervisor: &'a Supervisor,
    pub group: Group,
}

impl Supervisor {
    /// `on_signal` says whether it will end the commands itself. If not, they are killed, and this
    /// process dies by the signal.
    pub fn new(
        interrupts: Interrupts,
        on_signal: impl Fn(Signal) -> bool + Send + Sync + 'static,
    ) -> io::Result<Arc<Self>> {
        let new = Arc::new(Self { on_signal: Box::new(on_signal), children: Mutex::default() });
        if interrupts == Interrupts::Catch {
            let mut listeners = lock(&LISTENERS);
            if listeners.is_none() {
                listen()?;
            }
            let listeners = listeners.get_or_insert_default();
            listeners.retain(|it| it.strong_count() > 0);
            listeners.push(Arc::downgrade(&new));
        }
        Ok(new)
    }

    /// `spawn` starts a command. It cannot slip in while the others are stopped or killed.
    pub fn spawn<T>(
        &self,
        spawn: impl FnOnce() -> io::Result<(T, Group)>,
    ) -> io::Result<(T, Supervised<'_>)> {
        let mut children = lock(&self.children);
        if children.is_closed {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // A system with no `/bin/sh` has none, and checks run all the same.
        children.watchdog = children.watchdog.take().or_else(|| Watchdog::start().ok());
        let (child, group) = spawn()?;
        children.groups.push(group);
        children.tell_watchdog();
        Ok((child, Supervised { supervisor: self, group }))
    }

    /// Kills the commands, and starts no more.
    pub fn close(&self) {
        let mut children = lock(&self.children);
        children.groups.iter().for_each(|group| group.kill());
        (children.watchdog, children.is_closed) = (None, true);
    }
}

impl Children {
    fn tell_watchdog(&mut self) {
        self.watchdog.iter_mut().for_each(|watchdog| watchdog.watch(&self.groups));
    }
}

impl Drop for Supervised<'_> {
    fn drop(&mut self) {
        let mut children = lock(&self.supervisor.children);
        children.groups.retain(|group| *group != self.group);
        children.tell_watchdog();
    }
}

/// Ends the commands as SIGTERM would, but never this process.
pub fn interrupt() {
    listeners().iter().for_each(|it| _ = (it.on_signal)(Signal::TERM));
}

fn listen() -> io::Result<()> {
    // Under `nohup`, SIGHUP is ignored and must stay so.
    let wanted = Signal::ENDING.into_iter().chain([Signal::TSTP]).filter(|it| !it.is_ignored());
    // Which of the two came last, which the iterator does not tell.
    let last = Arc::new(AtomicUsize::new(0));
    for signal in [SIGTSTP, SIGCONT].into_iter().filter(|_| !Signal::TSTP.is_ignored()) {
        signal_hook::flag::register_usize(signal, last.clone(), signal as usize)?;
    }
    let mut signals = Signals::new(wanted.map(Signal::number))?;
    let hear = move || {
        for number in &mut signals {
            match number {
                SIGTSTP => suspend(|| last.load(SeqCst) == SIGCONT as usize),
                _ => end(Signal::of(number)),
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(hear).map(drop)
}

fn end(signal: Signal) {
    let listeners = listeners();
    if listeners.is_empty() || !listeners.iter().all(|it| (it.on_signal)(signal)) {
        listeners.iter().for_each(|it| it.close());
        signal.reraise();
    }
}

/// Stops the commands and then this process. Returns once all go on again.
fn suspend(was_continued: impl Fn() -> bool) {
    let stop = PendingStop::raise();
    let listeners = listeners();
    let children = Vec::from_iter(listeners.iter().map(|it| lock(&it.children)));
    let groups = || children.iter().flat_map(|it| &it.groups);
    if groups().next().is_some() {
        groups().for_each(|group| group.send(Signal::TSTP));
        std::thread::sleep(STOP_GRACE);
        groups().for_each(|group| group.send(Signal::STOP));
    }
    if was_continued() {
        stop.cancel();
    }
    drop(stop);
    groups().for_each(|group| group.send(Signal::CONT));
}

fn listeners() -> Vec<Arc<Supervisor>> {
    lock(&LISTENERS).iter().flatten().filter_map(Weak::upgrade).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("not poisoned")
}
