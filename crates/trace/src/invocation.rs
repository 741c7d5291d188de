//! A command to start.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStderr, ChildStdout, Command, Stdio};

/// It gets a process group of its own, no input, and a pipe for each output stream.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// A path: `PATH` is not searched.
    pub program: PathBuf,
    /// The first is the name that it is told it has.
    pub argv: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
}

/// A traced command. The tracer waits for it, so nobody else may.
#[derive(Debug)]
pub struct Spawned {
    pub id: u32,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Invocation {
    /// The same, to start untraced.
    pub fn bare(self) -> Command {
        let (mut command, mut argv) = (Command::new(self.program), self.argv.into_iter());
        command.arg0(argv.next().unwrap_or_default()).args(argv);
        command.current_dir(self.cwd).env_clear().envs(self.env).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// Takes only the variables that were set on it.
impl From<&Command> for Invocation {
    fn from(command: &Command) -> Self {
        let argv = [command.get_program()].into_iter().chain(command.get_args());
        let env = command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        Self {
            program: command.get_program().into(),
            argv: argv.map(Into::into).collect(),
            env: env.collect(),
            cwd: command.get_current_dir().map_or(".".into(), Into::into),
        }
    }
}
