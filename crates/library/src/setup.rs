//! `init`, `doctor` and `fix`.

use checkride_agents::HookChoice;
use checkride_engine as engine;
use checkride_model::Pack;
use checkride_setup::doctor;
use checkride_setup::init::{self, Shape};
use checkride_setup::{Fixing, Verdict};
use serde::Serialize;

use crate::{Error, Gate};

/// The flags of `checkride init`. Start from the default, which is the command's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Init {
    /// Grandfather a failing check's findings, in place of turning it off.
    pub baseline: bool,
    /// Slots whose tools get a first config.
    pub add: Vec<String>,
    /// Write no agent hook.
    pub no_hook: bool,
    /// Replace files in a new project's way, or an edited stanza.
    pub force: bool,
    /// Probe the checks and list the changes, but write none.
    pub dry_run: bool,
    /// A new project's language: `ts`, `go` or `rust`.
    pub lang: Option<String>,
    /// A new project's shape, such as `monorepo` or `workspace`.
    pub shape: Option<String>,
    /// A new project's name.
    pub name: Option<String>,
}

/// What `init` did. It serializes to what `checkride init --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Initialized(init::Initialized);

/// What `doctor` saw. It serializes to what `checkride doctor --json` prints.
#[derive(Debug, Serialize)]
pub struct Diagnosis(doctor::Diagnosis);

/// How one check's fixer ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixer {
    /// The check's name.
    pub name: String,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// Its stdout, then its stderr.
    pub output: String,
}

impl Gate {
    /// Gives the repo a green gate or, where there is no project, scaffolds one. Of the gate's own
    /// settings it takes the directory, the environment and `concurrency`.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let mut flags = checkride::Init::default();
    /// flags.lang = Some("rust".into());
    /// flags.name = Some("demo".into());
    /// let done = checkride::Gate::new(dir.path()).init(&flags)?;
    /// assert!(done.files().any(|path| path == "Cargo.toml"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn init(&self, flags: &Init) -> Result<Initialized, Error> {
        let Init { baseline, add, no_hook, force, dry_run, lang, shape, name } = flags.clone();
        let mut options = init::Options { baseline, add, force, dry_run, ..Default::default() };
        options.new.lang = lang.map(|it| named(&it, &Pack::LANGUAGES, Pack::name)).transpose()?;
        options.new.shape = shape.map(|it| named(&it, &Shape::ALL, Shape::name)).transpose()?;
        options.new.name = name;
        if no_hook {
            options.hooks = HookChoice::default();
        }
        init::init(self.in_place(), &options, &mut |_| {}).map(Initialized).map_err(Error)
    }

    /// Looks at whether this machine and checkout can run each selected check. It runs none.
    ///
    /// ```
    /// # let repo = tempfile::tempdir()?;
    /// let config = r#"{ "checks": { "odd": { "command": "no-such-tool" } } }"#;
    /// std::fs::write(repo.path().join("checkride.config.json"), config)?;
    /// let diagnosis = checkride::Gate::new(repo.path()).only(["odd"]).doctor()?;
    /// assert!(!diagnosis.ok());
    /// assert_eq!(diagnosis.problems().collect::<Vec<_>>(), ["odd"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn doctor(&self) -> Result<Diagnosis, Error> {
        doctor::diagnose(&self.at_root()?, &mut |_| {}).map(Diagnosis).map_err(Error)
    }

    /// Runs each selected check's fixer, and goes on after a failure. It checks nothing afterwards.
    ///
    /// ```
    /// # let repo = tempfile::tempdir()?;
    /// let tidy = r#"{ "command": "sh", "args": ["-c", "test -e NOTICE"], "fixArgs": ["-c", ">NOTICE"] }"#;
    /// let config = format!(r#"{{ "checks": {{ "tidy": {tidy} }} }}"#);
    /// std::fs::write(repo.path().join("checkride.config.json"), config)?;
    /// let fixers = checkride::Gate::new(repo.path()).only(["tidy"]).fix()?;
    /// assert_eq!((fixers.len(), &fixers[0].failure), (1, &None));
    /// assert!(repo.path().join("NOTICE").exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fix(&self) -> Result<Vec<Fixer>, Error> {
        let mut fixers = Vec::new();
        let mut note = |progress: Fixing<'_>| {
            let Fixing::Finished { name, stdout, stderr, verdict } = progress else { return };
            fixers.push(Fixer {
                name: name.to_owned(),
                failure: if let Verdict::Failed(why) = verdict { Some(why.clone()) } else { None },
                output: String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned(),
            });
        };
        checkride_setup::fix(&self.at_root()?, &mut |_| {}, &mut note).map_err(Error)?;
        Ok(fixers)
    }
}

impl Initialized {
    /// What was written or, in a dry run, would be, from the repo root.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.files.iter().map(|file| &*file.path)
    }

    /// Whether the checks pass on the files as they were left. `None` if they did not run on those.
    pub fn green(&self) -> Option<bool> {
        self.0.green
    }
}

impl Diagnosis {
    /// Whether all that the gate needs is there.
    pub fn ok(&self) -> bool {
        self.0.ok
    }

    /// The names of the required rows that are not ok.
    pub fn problems(&self) -> impl Iterator<Item = &str> {
        self.0.checks.iter().filter(|row| row.is_problem()).map(|row| &*row.name)
    }
}

fn named<T: Copy>(text: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, Error> {
    all.iter().copied().find(|it| name(*it) == text).ok_or_else(|| {
        let names = Vec::from_iter(all.iter().map(|it| name(*it))).join(", ");
        Error(engine::Error::Usage(format!("init does not know '{text}'; choose from {names}")))
    })
}
