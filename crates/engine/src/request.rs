//! What a caller asks for.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use checkride_exec::Interrupts;
use checkride_graph::{Selection, Tracing};
use checkride_model::{CheckReport, Env};

use crate::{Error, Remote, Shard};

/// One run's flags. Each path and the base fall back on their `CHECKRIDE_` variable in `env`.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The repo to check. Relative paths start here.
    pub cwd: PathBuf,
    /// The environment that checks inherit.
    pub env: Env,
    pub selection: Selection,
    pub changed: bool,
    pub base: Option<String>,
    pub strict: bool,
    /// Given if a red run is to write a digest.
    pub digest: Option<Digester>,
    pub delta: bool,
    /// Whether the run tells its graph.
    pub draws: bool,
    pub no_cache: bool,
    /// Whether each check is split as if its entry asked for that.
    pub tries_splitting: bool,
    /// Whether a check that was red last time, and still is, ends the run.
    pub ends_at_known_failure: bool,
    pub concurrency: Option<NonZeroUsize>,
    pub config: Option<PathBuf>,
    /// The files that the caller writes as the run goes. No check is run again for them.
    pub own_files: Vec<PathBuf>,
    pub out: Option<PathBuf>,
    pub defaults: Option<PathBuf>,
    pub pins: Option<PathBuf>,
    pub discover: bool,
    pub static_only: bool,
    pub remote: Remote,
    pub shard: Option<Shard>,
    /// The record of times that balances the shards, and that `merge` brings up to date.
    pub times: Option<PathBuf>,
    pub baseline: Purpose,
    pub interrupts: Interrupts,
    /// Names the build of checkride, whose results no other build replays.
    pub build: String,
}

/// What a run does with the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Masks by it and, in a full run, ratchets it.
    #[default]
    Gate,
    /// Runs only the keyed checks, and records all that they find. A check that is still red in the
    /// summary could not be recorded.
    Capture,
    /// Runs only the keyed checks, and adds no finding to the file.
    Amend { versions: bool, moves: bool },
}

/// Words the digest of these checks, given the summary's path and the directory that paths start from.
pub type Digester = fn(&[CheckReport], &Path, &Path) -> String;

impl Request {
    /// Applies the variables, and makes every path absolute.
    pub(crate) fn settled(&self) -> Result<Self, Error> {
        if self.baseline != Purpose::Gate && (self.changed || self.selection.bail) {
            let cause =
                "the baseline is recorded from whole checks: leave out --changed and --bail";
            return Err(Error::Usage(cause.to_owned()));
        }
        if self.shard.is_some() && (self.selection.bail || self.baseline != Purpose::Gate) {
            let cause = "--shard goes with neither --bail nor writing the baseline; leave it out";
            return Err(Error::Usage(cause.to_owned()));
        }
        let cwd = self.cwd.canonicalize().map_err(Error::io("read", &self.cwd))?;
        let absolute = |path: PathBuf| real(&cwd.join(path));
        let path = |flag: &Option<PathBuf>, variable| {
            flag.clone().or_else(|| self.env.path(variable)).map(absolute)
        };
        let text = |variable| self.env.get(variable).map(|it| it.to_string_lossy().into_owned());
        let is_off = |value: String| matches!(&*value, "0" | "false");
        let mut env = match self.static_only {
            true => crate::static_only::environment(&self.env, &cwd),
            false => self.env.clone(),
        };
        Remote::conceal(&mut env);
        let limit = text("CHECKRIDE_CONCURRENCY").map(|value| {
            let cause =
                format!("CHECKRIDE_CONCURRENCY is '{value}'; set it to a whole number from 1");
            value.parse().map_err(|_| Error::Usage(cause))
        });
        Ok(Self {
            concurrency: self.concurrency.or(limit.transpose()?.filter(|_| !self.selection.bail)),
            config: path(&self.config, "CHECKRIDE_CONFIG"),
            out: self.named_out().map(absolute),
            defaults: path(&self.defaults, "CHECKRIDE_DEFAULTS"),
            pins: path(&self.pins, "CHECKRIDE_PINS"),
            times: self.times.clone().map(absolute),
            env,
            remote: self.remote.settled(&self.env)?,
            base: self.base.clone().or_else(|| text("CHECKRIDE_BASE")),
            no_cache: self.no_cache || text("CHECKRIDE_NO_CACHE").is_some_and(|it| !is_off(it)),
            cwd,
            ..self.clone()
        })
    }

    pub(crate) fn tracing(&self) -> Tracing {
        match self.env.get("CHECKRIDE_TRACE").and_then(|it| it.to_str()) {
            Some("0" | "false") => Tracing::Off,
            _ if checkride_exec::can_trace().is_err() => Tracing::Denied,
            _ => Tracing::On,
        }
    }

    /// A flag that leaves checks out of the run.
    pub(crate) fn narrowing_flag(&self) -> Option<&'static str> {
        self.narrowing_flag_but_shard().or(self.shard.map(|_| "--shard"))
    }

    pub(crate) fn narrowing_flag_but_shard(&self) -> Option<&'static str> {
        first_given([
            ("--only", !self.selection.only.is_empty()),
            ("--skip", !self.selection.skip.is_empty()),
            ("--changed", self.changed),
            ("--static-only", self.static_only),
        ])
    }

    /// A flag by which someone else's choices, not the repo's, shape the run.
    pub(crate) fn outsider_flag(&self) -> Option<&'static str> {
        first_given([
            ("--defaults", self.defaults.is_some()),
            ("--discover", self.discover),
            ("--pins", self.pins.is_some()),
            ("a --config outside the repo", self.is_outside(&self.config)),
            ("an --out outside the repo", self.is_outside(&self.out)),
        ])
    }

    pub(crate) fn is_outside(&self, path: &Option<PathBuf>) -> bool {
        path.as_ref().is_some_and(|path| !path.starts_with(&self.cwd))
    }

    /// The output directory: `--out`, else `CHECKRIDE_OUT`, else `.check`.
    pub fn out_dir(&self) -> PathBuf {
        self.cwd.join(self.named_out().unwrap_or_else(|| ".check".into()))
    }

    fn named_out(&self) -> Option<PathBuf> {
        self.out.clone().or_else(|| self.env.path("CHECKRIDE_OUT"))
    }

    /// How many checks may run at once. `None` leaves it to their load.
    pub(crate) fn concurrency(&self) -> Option<usize> {
        if self.selection.bail { Some(1) } else { self.concurrency.map(NonZeroUsize::get) }
    }
}

fn first_given(flags: impl IntoIterator<Item = (&'static str, bool)>) -> Option<&'static str> {
    flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
}

/// `path` with the directories above it made canonical, as far as they exist.
pub(crate) fn real(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((above, name)) => above.canonicalize().unwrap_or_else(|_| real(above)).join(name),
        None => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
    }
}
