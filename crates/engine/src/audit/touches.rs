//! What a check's trace says that it depends on.

use std::path::{Path, PathBuf};

use checkride_exec::{Access, Job, Kind, Trace, Uses, find_program};
use checkride_model::RelPath;
use checkride_packs::undeclared::is_launchers_look;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Ran,
    Listed,
    Read,
    /// It asked about a path that was there.
    Statted,
    /// It asked about a path that was not.
    Missed,
}

#[derive(Default)]
pub(super) struct Touches {
    /// The program that the check starts, as it was found.
    pub command: Option<PathBuf>,
    pub paths: Vec<Access>,
    pub programs: Vec<PathBuf>,
}

impl Touch {
    /// `None` for a write, and for what the check only asked about in order to write it.
    pub fn of(access: &Access) -> Option<Self> {
        let uses = access.all_uses();
        let is_written = uses.contains(Uses::WRITTEN);
        let is_a_lock = || access.path.metadata().map_or(true, |it| it.len() == 0);
        match access.before {
            _ if uses.contains(Uses::EXECUTED) => Some(Self::Ran),
            _ if uses.contains(Uses::LISTED) => Some(Self::Listed),
            Some(_) if uses.contains(Uses::READ) && !(is_written && is_a_lock()) => {
                Some(Self::Read)
            }
            _ if is_written => None,
            Some(_) => Some(Self::Statted),
            None => Some(Self::Missed),
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Ran => "run",
            Self::Listed => "list",
            Self::Read => "read",
            Self::Statted => "stat",
            Self::Missed => "miss",
        }
    }
}

impl Touches {
    pub fn before(job: &Job) -> Self {
        let command = job.argv.first().and_then(|name| find_program(name, &job.cwd, &job.env));
        Self { command, ..Self::default() }
    }

    /// `Err` says why the trace is incomplete.
    pub fn after(self, trace: Option<Trace>) -> Result<Self, String> {
        let Trace { paths, programs, obstacle, .. } = trace.ok_or("it was not traced")?;
        obstacle.map_or(Ok(Self { paths, programs, ..self }), Err)
    }

    pub fn with(&self, uses: Uses) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(move |it| it.all_uses().intersects(uses)).map(|it| &*it.path)
    }

    /// Whether each program that touched `path` is a launcher that was finding its way.
    pub fn is_incidental(&self, access: &Access, path: &RelPath) -> bool {
        access.uses.iter().all(|(program, uses)| {
            let name = self.programs[*program].file_name().unwrap_or_default().to_string_lossy();
            is_launchers_look(path, &name, uses.intersects(Uses::READ | Uses::EXECUTED))
        })
    }

    pub fn links(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(|it| is_link(it)).map(|it| &*it.path)
    }
}

pub(super) fn is_link(access: &Access) -> bool {
    access.before.is_some_and(|it| it.kind() == Kind::Link)
}
