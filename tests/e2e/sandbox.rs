//! A throwaway git repo with a home and an environment of its own, in which tests run real programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Once};
use std::{env, fmt, fs};

use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT};
use tempfile::TempDir;

type Vars = BTreeMap<OsString, OsString>;

/// `nohup` and a script's `&` ignore these. Children would inherit that, but inherit no handler.
fn pass_on_no_ignored_signal() {
    for signal in [SIGHUP, SIGINT] {
        let probe = Command::new("/bin/sh").args(["-c", &format!("kill -{signal} $$")]).status();
        if probe.unwrap().success() {
            signal_hook::flag::register(signal, Arc::default()).unwrap();
        }
    }
}

pub struct Sandbox {
    /// The checkout: an empty git repo on `main`. Relative paths start here.
    pub repo: PathBuf,
    /// `$HOME`, beside the repo. Both binaries keep their caches under its `.cache`.
    pub home: PathBuf,
    vars: Vars,
    _dir: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        static ONCE: Once = Once::new();
        ONCE.call_once(pass_on_no_ignored_signal);
        let dir = tempfile::Builder::new().prefix("checkride-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let (repo, home, tmp) = (root.join("repo"), root.join("home"), root.join("tmp"));
        for path in [&repo, &home, &tmp] {
            fs::create_dir(path).unwrap();
        }
        let mut sandbox = Self { repo, home: home.clone(), vars: TOOLBOX.clone(), _dir: dir };
        sandbox.set_env("HOME", &home);
        sandbox.set_env("TMPDIR", tmp);
        sandbox.set_env("CHECKRIDE_CACHE_DIR", home.join(".cache/checkride"));
        // So that the order of checks does not depend on the machine.
        sandbox.set_env("CHECKRIDE_CONCURRENCY", "1");
        sandbox.set_env("CK_CACHE_DIR", home.join(".cache/ck"));
        sandbox.set_env("RUSTUP_HOME", real_dir("RUSTUP_HOME", ".rustup"));
        sandbox.set_env("RUSTUP_AUTO_INSTALL", "0");
        // Go's cache is keyed by content; a private one would compile its library for every test.
        sandbox.set_env("GOCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-build"));
        sandbox.write(home.join(".config/go/telemetry/mode"), "off");
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            sandbox.set_env(&format!("GIT_{role}_NAME"), "test");
            sandbox.set_env(&format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        sandbox.git(&["init", "--quiet", "--initial-branch=main"]);
        sandbox
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.vars.insert(name.into(), value.as_ref().into());
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.repo.join(path)
    }

    /// Writes a file, and the directories above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Replaces the first `from` in a file, which must hold it.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from:?}:\n{text}");
        self.write(path, text.replacen(from, to, 1));
    }

    /// Removes a file or a whole directory.
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    /// Runs git, which must succeed, and gives its stdout.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).exits(0).stdout
    }

    /// Runs `checkride`, `ck` or any tool in the repo, to its end.
    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> Output {
        Output::of(self.command(program).args(args))
    }

    /// The command that `run` starts, for a test that needs another directory, a pipe or a signal.
    #[track_caller]
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(match program {
            "checkride" => binary("checkride").into(),
            "ck" => binary("ck").into(),
            tool => self.tool(tool),
        });
        command.current_dir(&self.repo).env_clear().envs(&self.vars).stdin(Stdio::null());
        command
    }

    /// Where a tool is on the sandbox's `PATH`. A missing one fails the test.
    #[track_caller]
    pub fn tool(&self, name: &str) -> PathBuf {
        let mut places = env::split_paths(&self.vars[OsStr::new("PATH")]).map(|dir| dir.join(name));
        match places.find(|path| path.is_file()) {
            Some(path) => path,
            None => {
                panic!("`{name}` is missing: `tests/run` installs the tools and runs the tests")
            }
        }
    }
}

/// What a finished command left behind. Displays as a transcript, for assertion messages.
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        command.output().expect("the command starts").into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    /// Asserts that one of the two streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.holds(text), "expected {text:?} in\n{self}");
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.holds(text), "expected no {text:?} in\n{self}");
        self
    }

    /// Its stdout, which must be JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}) in\n{self}"),
        }
    }

    fn holds(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl From<std::process::Output> for Output {
    #[track_caller]
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let Some(code) = output.status.code() else {
            panic!("the command ended by {}\n{stdout}{stderr}", output.status);
        };
        Self { code, stdout, stderr }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

/// `PATH`, and what the toolbox's `env.sh` adds to an otherwise empty environment.
static TOOLBOX: LazyLock<Vars> = LazyLock::new(|| {
    let default = || real_dir("XDG_CACHE_HOME", ".cache").join("checkride-toolbox");
    let script = env::var_os("TOOLBOX").map_or_else(default, PathBuf::from).join("env.sh");
    let sourced = Command::new("bash")
        .args(["-c", r#". "$0" && unset PWD OLDPWD SHLVL && env -0"#])
        .arg(&script)
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .output()
        .expect("bash starts");
    assert!(
        sourced.status.success(),
        "{} is missing: `tests/run` installs the tools and runs the tests",
        script.display()
    );
    let pair = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    };
    sourced.stdout.split(|&byte| byte == 0).filter_map(pair).collect()
});

/// The path of `checkride` or `ck`, which a rebuild during the tests does not replace.
pub fn binary(name: &str) -> &'static str {
    static KEPT: LazyLock<[String; 2]> =
        LazyLock::new(|| [env!("CARGO_BIN_EXE_checkride"), env!("CARGO_BIN_EXE_ck")].map(keep));
    &KEPT[usize::from(name == "ck")]
}

/// Links the file into a directory that is named for this build of it.
fn keep(built: &str) -> String {
    let built = Path::new(built);
    let inode = built.metadata().unwrap().ino();
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bin-{inode}"));
    let kept = dir.join(built.file_name().unwrap());
    std::fs::create_dir_all(&dir).unwrap();
    if let Err(error) = std::fs::hard_link(built, &kept) {
        assert_eq!(error.kind(), std::io::ErrorKind::AlreadyExists, "{error}");
    }
    kept.to_str().unwrap().to_owned()
}

/// The directory that a variable of the test process names, else `default` in the real home.
fn real_dir(variable: &str, default: &str) -> PathBuf {
    let named = env::var_os(variable).filter(|value| !value.is_empty());
    named.map_or_else(|| env::home_dir().expect("a home directory").join(default), PathBuf::from)
}
