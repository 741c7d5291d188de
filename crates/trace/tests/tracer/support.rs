//! A throwaway directory in which scripts run, traced or bare.

use std::io::read_to_string;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use checkride_trace::{Access, Trace, Tracer};
use tempfile::TempDir;

/// Only a hang takes as long.
const PATIENCE: Duration = Duration::from_secs(120);
/// Set where a test runs a part of itself in another process.
const ROLE: &str = "TRACER_TEST_ROLE";

/// `subject.c`, linked statically.
static SUBJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(built) = std::env::var_os("subject") {
        return built.into();
    }
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (partial, built) =
        (dir.join(format!("subject-{}", std::process::id())), dir.join("subject"));
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Werror", "-static", "-pthread", "-o"]).arg(&partial);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tracer/subject.c");
    assert!(cc.arg(source).status().expect("cc is installed").success());
    std::fs::rename(partial, &built).unwrap();
    built
});

pub struct Dir {
    pub path: PathBuf,
    _dir: TempDir,
}

pub struct Run {
    pub status: ExitStatus,
    pub stdout: String,
    pub trace: Trace,
    dir: PathBuf,
}

impl Dir {
    /// It holds the file `a`, and what `script` makes.
    #[track_caller]
    pub fn new(script: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let new = Self { path: dir.path().canonicalize().unwrap(), _dir: dir };
        new.bare(&format!("echo a >a; {script}"));
        new
    }

    /// In the script, `$subject` is the program of that name.
    pub fn sh(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).current_dir(&self.path).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("subject", &*SUBJECT);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).process_group(0);
        command
    }

    #[track_caller]
    pub fn bare(&self, script: &str) {
        assert!(self.sh(script).status().unwrap().success(), "{script}");
    }

    #[track_caller]
    pub fn run(&self, command: Command) -> Run {
        let tracer = Tracer::new(|| ());
        let (status, stdout) = run_under(&tracer, command);
        Run { status, stdout, trace: tracer.finish(), dir: self.path.clone() }
    }

    /// The script must pass, and meet no obstacle.
    #[track_caller]
    pub fn trace(&self, script: &str) -> Run {
        let run = self.run(self.sh(script));
        assert_eq!((run.status.code(), &run.trace.obstacle), (Some(0), &None), "{script}");
        run
    }

    /// Runs the calling test in a process of its own, in which [`role`] gives `role`. The words of
    /// `launcher` go before it.
    #[track_caller]
    pub fn again(&self, launcher: &str, role: &str) {
        let test = std::env::current_exe().unwrap();
        passes(self.again_as(&format!("{launcher} '{}'", test.display()), role));
    }

    /// As [`Self::again`], but never as root.
    #[track_caller]
    pub fn again_unprivileged(&self) {
        const NOBODY: u32 = 65534;
        let test = std::env::current_exe().unwrap();
        self.bare(&format!("cp '{}' test; cp $subject subject", test.display()));
        let mut command = self.again_as("./test", "unprivileged");
        command.env("subject", self.path.join("subject"));
        if self.path.metadata().unwrap().uid() == 0 {
            std::fs::set_permissions(&self.path, PermissionsExt::from_mode(0o755)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        passes(command);
    }

    fn again_as(&self, program: &str, role: &str) -> Command {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut command = self.sh(&format!("exec {program} --exact {name}"));
        command.env(ROLE, role).stderr(Stdio::piped());
        command
    }
}

#[track_caller]
fn passes(mut command: Command) {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{}: {said}", output.status);
}

pub fn role() -> Option<String> {
    std::env::var(ROLE).ok()
}

#[track_caller]
pub fn run_under(tracer: &Tracer, command: Command) -> (ExitStatus, String) {
    let (send, ended) = mpsc::channel();
    let spawned = tracer.spawn((&command).into(), move |status| _ = send.send(status)).unwrap();
    let status = ended.recv_timeout(PATIENCE).expect("the command ends");
    eprint!("{}", read_to_string(spawned.stderr).unwrap());
    (status, read_to_string(spawned.stdout).unwrap())
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

impl Run {
    #[track_caller]
    pub fn access(&self, path: &str) -> &Access {
        self.trace.paths.iter().find(|it| it.path == self.dir.join(path)).expect(path)
    }

    /// The file names of the programs that touched `path`.
    pub fn users(&self, path: &str) -> Vec<&str> {
        let programs = self.access(path).uses.iter().map(|(at, _)| &self.trace.programs[*at]);
        programs.map(|it| it.file_name().unwrap().to_str().unwrap()).collect()
    }

    /// Asserts all that was done below the directory. Whether a tool stats what it opens or changes
    /// differs from one release to the next, so that is left out.
    #[track_caller]
    pub fn shows(&self, expected: &[&str]) -> &Self {
        use checkride_trace::Uses;
        let row = |access: &Access| {
            let path = access.path.strip_prefix(&self.dir).ok().filter(|it| *it != "")?;
            let all = access.all_uses();
            let strong = all.without(Uses::LOOKED_UP | Uses::STATTED);
            let weak = if all.contains(Uses::STATTED) { Uses::STATTED } else { all };
            Some(format!("{} {:?}", path.display(), if strong.is_empty() { weak } else { strong }))
        };
        let mut rows = Vec::from_iter(self.trace.paths.iter().filter_map(row));
        rows.sort();
        assert_eq!(rows, expected);
        self
    }
}
