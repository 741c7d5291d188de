//! One command, from its spawn until its process group is done with.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Duration;

use checkride_model::{Env, Precondition};
use checkride_trace::{Invocation, Trace};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use crate::capture::Capture;
use crate::child::{Child, Launcher};
use crate::clock::Clock;
use crate::pool::Leash;
use crate::unix::{Group, Signal, find_program, unclaimed_child_time};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
/// How long a process that outlives the command may keep its pipes open.
const LINGER: Duration = Duration::from_millis(500);
/// The bytes of file names in one spawn: half of macOS's smallest limit.
const BATCH_BYTES: usize = 128 << 10;

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub argv: Vec<OsString>,
    /// Appended to `argv`, in as many runs as it takes.
    pub files: Vec<OsString>,
    /// Whether each file gets a run of its own.
    pub one_by_one: bool,
    pub precondition: Option<Precondition>,
    pub cwd: PathBuf,
    /// The whole environment.
    pub env: Env,
    pub timeout: Option<Duration>,
    /// Where its output is written.
    pub spool: PathBuf,
    /// Whether to observe what it touches.
    pub trace: bool,
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub duration: Duration,
    /// An estimate, which may take in that of a job which ended in the same moment.
    pub cpu: Duration,
    /// `None` for a blank stream.
    pub stdout: io::Result<Option<NamedTempFile>>,
    pub stderr: io::Result<Option<NamedTempFile>>,
    /// Of its precondition and all its batches. `None` if none was asked for, or it ran elsewhere.
    pub trace: Option<Trace>,
}

#[derive(Debug)]
pub enum End {
    /// For several batches, the first code that is not 0.
    Exited(i32),
    /// By a signal that was not ours.
    Killed(i32),
    /// Whatever code it then exited with.
    TimedOut(Duration),
    Interrupted(Signal),
    Cancelled,
    NotStarted(io::Error),
    /// Its precondition does not hold.
    Refused(String),
    /// The machine that was to run it could not, for this cause.
    Returned(String),
}

impl End {
    /// Why there is no verdict.
    pub fn failure(&self) -> Option<String> {
        match self {
            Self::Exited(_) => None,
            Self::Killed(9) => Some("killed by signal 9, as when memory runs out".to_owned()),
            Self::Killed(signal) => Some(format!("killed by signal {signal}")),
            Self::TimedOut(limit) => {
                let limit = limit.as_secs_f64();
                Some(format!("timed out after {limit}s; if it needs longer, raise its \"timeout\""))
            }
            Self::Interrupted(signal) => Some(format!("interrupted by {signal}")),
            Self::Cancelled => Some("cancelled".to_owned()),
            Self::NotStarted(error) => Some(format!("Failed to spawn: {error}")),
            Self::Refused(reason) | Self::Returned(reason) => Some(reason.clone()),
        }
    }
}

impl Job {
    pub(crate) async fn run(self, leash: &Leash) -> Finished {
        let clock = Clock::start();
        clock.time(self.run_on(&clock, leash)).await
    }

    async fn run_on(self, clock: &Clock, leash: &Leash) -> Finished {
        let mut streams = [Capture::new(&self.spool), Capture::new(&self.spool)];
        let launcher = Launcher::new(self.trace);
        let unmet = self.unmet(&launcher, clock, leash).await;
        let room = if self.one_by_one { 0 } else { BATCH_BYTES };
        let batches = if unmet.is_some() { Vec::new() } else { batches(&self.files, room) };
        let mut end = unmet.unwrap_or(End::Exited(0));
        for files in batches {
            match self.run_batch(&launcher, &self.argv, files, clock, &mut streams, leash).await {
                End::Exited(code) if matches!(end, End::Exited(0)) => end = End::Exited(code),
                End::Exited(_) => {}
                no_verdict => {
                    end = no_verdict;
                    break;
                }
            }
        }
        let [stdout, mut stderr] = streams;
        if let Some(failure) = end.failure() {
            stderr.write(format!("\n{failure}\n").as_bytes());
        }
        Finished {
            end,
            duration: clock.elapsed(),
            cpu: unclaimed_child_time(),
            stdout: stdout.finish(),
            stderr: stderr.finish(),
            trace: launcher.finish(),
        }
    }

    /// How the job ends if its precondition does not hold.
    async fn unmet(&self, launcher: &Launcher, clock: &Clock, leash: &Leash) -> Option<End> {
        let Precondition { argv, prints, otherwise } = self.precondition.as_ref()?;
        let mut streams = [Capture::new(&self.spool), Capture::new(&self.spool)];
        let end = self.run_batch(launcher, argv, &[], clock, &mut streams, leash).await;
        let [stdout, stderr] = streams.map(|stream| match stream.finish() {
            Ok(None) => String::new(),
            Ok(Some(file)) => std::fs::read_to_string(file).unwrap_or_else(|it| it.to_string()),
            Err(error) => error.to_string(),
        });
        match end {
            End::Exited(0) if stdout.contains(prints) => None,
            End::Exited(code) => {
                let answer = if code == 0 { stdout } else { stderr };
                let answer = answer.split_whitespace().collect::<Vec<_>>().join(" ");
                Some(End::Refused(format!("{otherwise} (it says {answer:.200})")))
            }
            no_verdict => Some(no_verdict),
        }
    }

    async fn run_batch(
        &self,
        launcher: &Launcher,
        argv: &[OsString],
        files: &[OsString],
        clock: &Clock,
        [stdout, stderr]: &mut [Capture; 2],
        leash: &Leash,
    ) -> End {
        if let Some(signal) = leash.control.signal() {
            return End::Interrupted(signal);
        }
        let spawn = || {
            let command = self.command(argv, files)?;
            let named = |error| self.unstartable(&argv[0], &error);
            let spawned = launcher.spawn(command).map_err(named)?;
            let group = Group::of_child(spawned.0.id, true);
            Ok((spawned, group))
        };
        let ((mut child, mut out_pipe, mut err_pipe), supervised) =
            match leash.control.supervisor.spawn(spawn) {
                Ok(spawned) => spawned,
                Err(error) => return End::NotStarted(error),
            };
        let group = supervised.group;
        let draining =
            async { tokio::join!(stdout.drain(&mut out_pipe), stderr.drain(&mut err_pipe)) };
        let waiting = self.wait(launcher, &mut child, group, clock, leash);
        tokio::pin!(draining, waiting);
        tokio::select! {
            _ = &mut draining => waiting.await,
            end = &mut waiting => {
                if !clock.allows(LINGER, &mut draining).await {
                    group.kill();
                    // What left the group may hold the pipes for good.
                    clock.allows(LINGER / 5, draining).await;
                }
                end
            }
        }
    }

    /// The system's own words mislead: a script whose interpreter is missing is "no such file".
    fn unstartable(&self, name: &OsStr, error: &io::Error) -> io::Error {
        let is_there = || find_program(name, &self.cwd, &self.env).is_some_and(|it| it.is_file());
        let fix = match error.kind() {
            io::ErrorKind::PermissionDenied if is_there() => "; make it executable",
            io::ErrorKind::NotFound if is_there() => "; install the interpreter that it names",
            io::ErrorKind::NotFound => "; correct the check's command",
            _ => "",
        };
        io::Error::other(format!("{}: {error}{fix}", name.display()))
    }

    fn command(&self, argv: &[OsString], files: &[OsString]) -> io::Result<Invocation> {
        let name = argv.first().ok_or(io::ErrorKind::InvalidInput)?;
        let not_found = || {
            let fix = "install it, or correct the check's command";
            io::Error::other(format!("{} is not on PATH; {fix}", name.display()))
        };
        // Given a path, the standard library spawns without a fork.
        let program = find_program(name, &self.cwd, &self.env).ok_or_else(not_found)?;
        let env = self.env.0.clone().into_iter().collect();
        Ok(Invocation { program, argv: [argv, files].concat(), env, cwd: self.cwd.clone() })
    }

    async fn wait(
        &self,
        launcher: &Launcher,
        child: &mut Child,
        group: Group,
        clock: &Clock,
        leash: &Leash,
    ) -> End {
        let limit = self.timeout.unwrap_or(Duration::MAX);
        let stopped = tokio::select! {
            biased;
            signal = leash.control.interrupted() => End::Interrupted(signal),
            status = child.wait() => return match status {
                Ok(status) => status.code().map_or(End::Killed(status.signal().unwrap_or(0)), End::Exited),
                Err(error) => End::NotStarted(error),
            },
            () = leash.cancelled.notified() => End::Cancelled,
            () = launcher.stuck() => End::Killed(Signal::TERM.number()),
            () = clock.reach(limit) => End::TimedOut(limit),
        };
        group.end_by(Signal::TERM);
        let all_gone = async {
            let _ = child.wait().await;
            while group.has_members() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        if !clock.allows(GRACE, all_gone).await {
            group.kill();
            clock.allows(GRACE, child.wait()).await;
        }
        stopped
    }
}

/// At least one batch, even of no files. Each holds a file, and as many more as fit in `room` bytes.
fn batches(files: &[OsString], room: usize) -> Vec<&[OsString]> {
    let mut batches = Vec::new();
    let (mut start, mut bytes) = (0, 0);
    for (index, file) in files.iter().enumerate() {
        // Each argument also costs a pointer and a terminator.
        let cost = file.len() + size_of::<usize>() + 1;
        if bytes + cost > room && index > start {
            batches.push(&files[start..index]);
            (start, bytes) = (index, 0);
        }
        bytes += cost;
    }
    batches.push(&files[start..]);
    batches
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Interrupts, Pool};

    #[test]
    fn a_long_file_list_runs_in_batches_and_any_red_one_is_red() {
        let dir = tempfile::tempdir().unwrap();
        let script = r#"echo $#; case " $* " in *" file-00007 "*) exit 3;; esac"#;
        let job = Job {
            argv: ["sh", "-c", script, "sh"].map(Into::into).to_vec(),
            files: (0..70_000).map(|number| format!("file-{number:05}").into()).collect(),
            cwd: dir.path().to_owned(),
            env: Env::from_iter([("PATH", "/bin:/usr/bin")]),
            spool: dir.path().to_owned(),
            trace: cfg!(target_os = "linux"),
            ..Job::default()
        };
        let mut pool = Pool::new(Interrupts::Leave).unwrap();
        pool.start(0, job);
        let (_, finished) = pool.wait();

        assert!(matches!(finished.end, End::Exited(3)), "{:?}", finished.end);
        assert_eq!(finished.trace.and_then(|it| it.obstacle), None);
        let counts = std::fs::read_to_string(finished.stdout.unwrap().unwrap()).unwrap();
        assert!(counts.lines().count() > 1);
        assert_eq!(
            counts.lines().map(|line| line.parse::<usize>().unwrap()).sum::<usize>(),
            70_000
        );
    }
}
