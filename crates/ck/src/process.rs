//! Starts the command, relays signals to it, and waits for its end.
//!
//! Away from a terminal the command gets a process group of its own, so that a signal reaches all
//! that it started. At a terminal it stays in ours, where it can read keys and be suspended.

use std::io::{self, IsTerminal, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use checkride_exec::{Group, Interrupts, Signal, Supervisor};

use crate::args::Command;
use crate::capture::{Recorder, Stream};
use crate::notice;

/// How long a command has between our first signal and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
/// How long its pipes are read after its exit, in case something that it started holds them.
const DRAIN: Duration = Duration::from_millis(500);

const BUILTINS: &[&str] = &[
    ".", "alias", "cd", "declare", "eval", "exec", "exit", "export", "local", "popd", "pushd",
    "read", "readonly", "return", "set", "shift", "shopt", "source", "trap", "type", "ulimit",
    "umask", "unalias", "unset", "wait",
];

pub struct End {
    /// The command's exit code, or 128 plus the signal that killed it.
    pub code: u8,
    /// 128 plus the signal that killed it or that we received.
    pub interrupted: Option<u8>,
}

/// Runs the command with our own streams, and gives its exit code.
pub fn pass_through(command: &Command) -> u8 {
    let mut process = build(command);
    let result = if io::stdin().is_terminal() {
        // Nothing is left for us to do, and an interactive program may use Ctrl-C without ending.
        Err(process.exec())
    } else {
        supervise(process, None)
    };
    result.map_or_else(|error| not_started(command, &error), |end| end.code)
}

/// Runs the command with both of its output streams recorded.
pub fn record(command: &Command, recorder: &Recorder) -> io::Result<End> {
    let mut process = build(command);
    process.stdout(Stdio::piped()).stderr(Stdio::piped());
    supervise(process, Some(recorder))
}

/// Says why the command could not run, and gives the exit code that a shell would.
pub fn not_started(command: &Command, error: &io::Error) -> u8 {
    let program = command.argv[0].to_string_lossy();
    if BUILTINS.contains(&&*program) {
        notice(format_args!("{program} is a shell builtin, not a program. Run it without ck."));
    } else if error.kind() == io::ErrorKind::NotFound && program.contains(' ') {
        notice(format_args!(
            "{program}: command not found; ck starts no shell, so do not quote it"
        ));
    } else if error.kind() == io::ErrorKind::NotFound {
        notice(format_args!("{program}: command not found"));
    } else {
        notice(format_args!("{program}: {error}"));
        return 126;
    }
    127
}

fn build(command: &Command) -> std::process::Command {
    let mut process = std::process::Command::new(&command.argv[0]);
    process.args(&command.argv[1..]).envs(command.env.iter().cloned());
    process
}

enum Event {
    Signal(Signal),
    Exit(io::Result<ExitStatus>),
}

fn supervise(mut process: std::process::Command, recorder: Option<&Recorder>) -> io::Result<End> {
    let own_group = !io::stdin().is_terminal();
    if own_group {
        process.process_group(0);
    }
    let (sender, events) = mpsc::channel();
    let heard = sender.clone();
    let supervisor = Supervisor::new(Interrupts::Catch, move |signal| {
        heard.send(Event::Signal(signal)).is_ok()
    })?;
    let (mut child, supervised) = supervisor.spawn(|| {
        let child = process.spawn()?;
        let group = Group::of_child(child.id(), own_group);
        Ok((child, group))
    })?;
    let drained = recorder.map(|recorder| read_pipes(&mut child, recorder));
    thread::spawn(move || sender.send(Event::Exit(child.wait())));

    let (status, received) = wait(&events, supervised.group, own_group)?;
    drop(supervised);
    if let Some(drained) = drained {
        // Returns early once both readers have hung up.
        let _ = drained.recv_timeout(DRAIN);
    }
    let fatal = |signal: i32| 128 + signal as u8;
    let code = status.code().map_or_else(|| fatal(status.signal().unwrap_or(0)), |code| code as u8);
    // At a terminal Ctrl-C reaches both of us at once, so our copy may come after the exit.
    let late = events.try_iter().find_map(|event| match event {
        Event::Signal(signal) => Some(signal),
        Event::Exit(_) => None,
    });
    let received = received.or(late).map(Signal::exit_code);
    Ok(End { code, interrupted: received.or(status.signal().map(fatal)) })
}

/// Waits for the command's exit, and gives the first signal that we received meanwhile.
fn wait(
    events: &Receiver<Event>,
    group: Group,
    own_group: bool,
) -> io::Result<(ExitStatus, Option<Signal>)> {
    let signal = match events.recv().map_err(io::Error::other)? {
        Event::Exit(status) => return Ok((status?, None)),
        Event::Signal(signal) => signal,
    };
    // The terminal has already sent its interrupt, and many tools take a second one as "abort".
    if own_group || ![Signal::INT, Signal::QUIT].contains(&signal) {
        group.end_by(signal);
    }
    let deadline = Instant::now() + GRACE;
    let mut status = None;
    while Instant::now() < deadline && (status.is_none() || group.has_members()) {
        if let Ok(Event::Exit(exit)) = events.recv_timeout(Duration::from_millis(10)) {
            status = Some(exit?);
        }
    }
    if status.is_none() || group.has_members() {
        group.kill();
    }
    loop {
        if let Some(status) = status {
            return Ok((status, Some(signal)));
        }
        if let Event::Exit(exit) = events.recv().map_err(io::Error::other)? {
            status = Some(exit?);
        }
    }
}

/// The receiver disconnects when both pipes have closed.
fn read_pipes(child: &mut Child, recorder: &Recorder) -> Receiver<()> {
    let (open, closed) = mpsc::channel();
    let read = |stream: Stream, mut pipe: Box<dyn Read + Send>| {
        let (open, recorder): (Sender<()>, _) = (open.clone(), recorder.clone());
        thread::spawn(move || {
            recorder.copy(stream, &mut pipe);
            drop(open);
        });
    };
    child.stdout.take().into_iter().for_each(|pipe| read(Stream::Stdout, Box::new(pipe)));
    child.stderr.take().into_iter().for_each(|pipe| read(Stream::Stderr, Box::new(pipe)));
    closed
}
