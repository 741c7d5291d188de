//! A repo with a run's flags, and running it.

use std::ffi::OsString;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use checkride_engine::{self as engine, Request};
use checkride_model as model;

use crate::{Entry, Error, Summary};

/// A repo, and the flags to check it with. Each setter is the command's flag of the same name.
#[derive(Clone)]
#[must_use]
pub struct Gate(Request);

/// A run that reached its end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// What the command would exit with: 0 green, 1 red, or 2 if a strict run ran no check.
    pub exit_code: u8,
    /// What was written to `summary.json`.
    pub summary: Summary,
    /// The repo's root, which paths in the summary start from.
    pub root: PathBuf,
    /// The output directory, which holds the tools' raw output.
    pub out: PathBuf,
}

/// What happens during a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The check of this name began. One that is replayed or skipped only finishes.
    Started(&'a str),
    /// A check has its result. It finishes again if an earlier check of its wave then changes its inputs.
    Finished(Entry<'a>),
    /// The user should see this, though it changes no verdict.
    Warning(&'a str),
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $($field:ident).+ = $set:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $value: $type) -> Self {
            self.0.$($field).+ = $set;
            self
        }
    )*};
}

impl Gate {
    /// The gate that the command would run in `dir`, with this process's environment.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let build = checkride_cli::BUILD.to_owned();
        let env = std::env::vars_os().collect();
        Self(Request { cwd: dir.into(), env, build, ..Request::default() })
    }

    /// Sets a variable, for checkride and for the checks.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.0.env.set(name, value);
        self
    }

    /// Drops every variable, the inherited ones too.
    pub fn env_clear(mut self) -> Self {
        self.0.env.0.clear();
        self
    }

    setters! {
        /// Selects only these slots, targets or checks.
        only(names: impl IntoIterator<Item: Into<String>>) => selection.only = owned(names);
        /// Leaves these out, whatever selects them.
        skip(names: impl IntoIterator<Item: Into<String>>) => selection.skip = owned(names);
        /// Adds these opt-in checks.
        include(names: impl IntoIterator<Item: Into<String>>) => selection.include = owned(names);
        /// Adds every opt-in check.
        all(on: bool) => selection.all = on;
        /// Runs one check at a time, and stops at the first red.
        bail(on: bool) => selection.bail = on;
        /// Runs only the checks that the changes since the merge base can reach.
        changed(on: bool) => changed = on;
        /// Names what `changed` measures from.
        base(reference: impl Into<String>) => base = Some(reference.into());
        /// Makes the exit code 2 if no check ran. Use it wherever the result gates something.
        strict(on: bool) => strict = on;
        /// Adds a bounded digest of the failures to a red run.
        digest(on: bool) => digest = on.then_some(checkride_report::digest);
        /// Reads and writes no cached result.
        no_cache(on: bool) => no_cache = on;
        /// Limits how many checks run at once.
        concurrency(limit: NonZeroUsize) => concurrency = Some(limit);
        /// Names the config file. A relative path starts from the gate's directory, as do the next three.
        config(file: impl Into<PathBuf>) => config = Some(file.into());
        /// Names the output directory.
        out(dir: impl Into<PathBuf>) => out = Some(dir.into());
        /// Names a config for what the repo neither decides nor shows.
        defaults(file: impl Into<PathBuf>) => defaults = Some(file.into());
        /// Names a `mise.toml` whose tools beat the repo's own pins.
        pins(file: impl Into<PathBuf>) => pins = Some(file.into());
        /// Finds the targets of a repo that declares none.
        discover(on: bool) => discover = on;
        /// Skips every check that could run the repo's code or write in it.
        static_only(on: bool) => static_only = on;
    }

    /// Runs the checks. A red run is `Ok` too: read its `exit_code`.
    pub fn run(&self) -> Result<Run, Error> {
        self.run_with(|_| {})
    }

    /// As [`run`](Self::run), telling `listener` what happens as it does.
    ///
    /// ```
    /// # let repo = tempfile::tempdir()?;
    /// use checkride::{Event, Gate};
    ///
    /// std::fs::write(repo.path().join("README.md"), "See [the guide](guide.md).")?;
    /// let mut red = Vec::new();
    /// Gate::new(repo.path()).only(["links"]).no_cache(true).run_with(|event| match event {
    ///     Event::Finished(check) if !check.ok() => red.push(check.name().to_owned()),
    ///     _ => {}
    /// })?;
    /// assert_eq!(red, ["links"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_with(&self, mut listener: impl FnMut(Event<'_>)) -> Result<Run, Error> {
        let request = self.at_root()?;
        let outcome = engine::run(&request, &mut |event| match event {
            model::Event::Started { name, .. } => listener(Event::Started(name)),
            model::Event::Finished(report) => listener(Event::Finished(Entry(&report.entry))),
            model::Event::Warning(text) => listener(Event::Warning(text)),
            _ => {}
        });
        let engine::Outcome { summary, out, exit_code, .. } = outcome.map_err(Error)?;
        Ok(Run { exit_code, summary: Summary(summary), root: request.cwd, out })
    }

    pub(crate) fn in_place(&self) -> &Request {
        &self.0
    }

    /// The request, moved up out of a plain subdirectory.
    pub(crate) fn at_root(&self) -> Result<Request, Error> {
        let dir = &self.0.cwd;
        let cwd = dir.canonicalize().map_err(engine::Error::io("read", dir)).map_err(Error)?;
        let mut request = Request { cwd, ..self.0.clone() };
        if let Some(root) = engine::root_above(&request) {
            request.out = request.out.map(|out| request.cwd.join(out));
            request.cwd = root;
        }
        Ok(request)
    }
}

/// Leaves out the environment, which may hold secrets.
impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("dir", &self.0.cwd).finish_non_exhaustive()
    }
}

fn owned(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}
