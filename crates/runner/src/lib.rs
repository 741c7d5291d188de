//! Stands between a build tool and each test program that it starts, to replay those that passed.
//!
//! Internal to checkride: only the root package's library is public API.
//! The tool builds before it tests, so nothing that is known at the check's start can vouch for a
//! program. The runner decides when it is called: it compares the stamp of each path that the
//! program touched last time. The check's trace sees that, and so has the facts of a replayed program.

mod record;
mod run;
mod tee;
mod touched;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{env, fs, io};

use checkride_model::TestPrograms;
use serde::{Deserialize, Serialize};

pub use touched::keep_passes;

/// The name of the link by which the tool starts this binary.
const NAME: &str = "checkride-runner";
const SETTINGS: &str = "runner.json";

static OWN_BINARY: OnceLock<PathBuf> = OnceLock::new();

#[derive(Serialize, Deserialize)]
struct Settings {
    /// Those that name the runner.
    variables: Vec<String>,
    /// These three are [`TestPrograms`]'s.
    passed_over: (String, String),
    lists_with: String,
    of_one_run: Vec<String>,
    records: PathBuf,
}

/// A binary calls this first. It gives the exit code if the binary was started as the runner, and
/// otherwise lets later runs use it as one.
pub fn main() -> Option<ExitCode> {
    let mut args = env::args_os();
    let link = PathBuf::from(args.next()?);
    let Some(dir) = link.parent().filter(|_| link.ends_with(NAME)) else {
        _ = OWN_BINARY.set(env::current_exe().ok()?);
        return None;
    };
    Some(run::run(dir, &Vec::from_iter(args)).unwrap_or_else(|error| {
        eprintln!("checkride: cannot start a test program: {error}");
        ExitCode::FAILURE
    }))
}

/// `None` inside a program that only links our library.
pub fn binary() -> Option<&'static PathBuf> {
    OWN_BINARY.get()
}

/// Puts the runner in `dir`, and gives its path.
pub fn install(programs: &TestPrograms, dir: &Path, records: &Path) -> Option<PathBuf> {
    let (binary, link) = (binary().filter(|it| it.is_file())?, dir.join(NAME));
    // The tool splits the variable at spaces.
    link.to_str().filter(|path| !path.contains(char::is_whitespace))?;
    let settings = Settings {
        variables: programs.variables.iter().map(|it| (*it).to_owned()).collect(),
        passed_over: (programs.passed_over.0.to_owned(), programs.passed_over.1.to_owned()),
        lists_with: programs.lists_with.to_owned(),
        of_one_run: programs.of_one_run.iter().map(|it| (*it).to_owned()).collect(),
        records: records.to_owned(),
    };
    fs::write(dir.join(SETTINGS), serde_json::to_vec(&settings).ok()?).ok()?;
    std::os::unix::fs::symlink(binary, &link).ok()?;
    Some(link)
}

impl Settings {
    fn read(dir: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(dir.join(SETTINGS))?)?)
    }
}
