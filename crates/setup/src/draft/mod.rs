//! The config as `init` and `target add` edit it: in memory, and resolved before it is written.

mod document;
mod undeclared;

use std::path::{Path, PathBuf};

use checkride_config::Config;
use checkride_engine::baseline::{self, Stored};
use checkride_engine::{Error, Repo};
use checkride_model::{Project, SLOTS, SlotScope};

use self::document::Document;

pub(crate) struct Draft {
    pub repo: Repo,
    pub path: PathBuf,
    pub document: Document,
    /// What has changed, a line each.
    pub changes: Vec<String>,
    /// The text under which `repo` was last resolved, which is slow with many targets.
    applied: Option<String>,
}

impl Draft {
    pub fn open(repo: Repo, path: PathBuf) -> Result<Self, Error> {
        Ok(Self {
            document: Document::read(&path)?,
            repo,
            path,
            changes: Vec::new(),
            applied: None,
        })
    }

    /// Moves the top-level entries for a target's slots into `heir`.
    pub fn hand_over(&mut self, heir: Option<&String>) -> Result<(), Error> {
        let slots = SLOTS.iter().filter(|slot| slot.scope == SlotScope::Target);
        if let Some(heir) = heir {
            let moved = self.document.move_checks(&Vec::from_iter(slots.map(|it| it.name)), heir);
            self.changes.extend(moved.iter().map(|slot| format!("move `{slot}` into {heir}")));
        }
        self.document.reparse()
    }

    /// The baseline, with each entry under the name that its check has in `heir`.
    pub fn rename_entries(
        &mut self,
        heir: Option<&String>,
        project: &Project,
    ) -> Result<Option<(PathBuf, String)>, Error> {
        let root = &self.repo.request.cwd;
        let old = Stored::in_repo(root).or_empty(baseline::FILE_NAME)?;
        let is_a_check = |name: &str| project.checks.iter().any(|check| check.name == name);
        let mut new = old.clone();
        for (name, debt) in &old.checks {
            let renamed = heir.map(|heir| format!("{heir}:{name}"));
            if let Some(renamed) = renamed.filter(|it| is_a_check(it) && !is_a_check(name)) {
                self.changes.push(format!("rename the baseline's `{name}` to `{renamed}`"));
                new.checks.remove(name);
                new.checks.insert(renamed, debt.clone());
            }
        }
        Ok((new != old).then(|| (root.join(baseline::FILE_NAME), new.to_json())))
    }

    /// What the config would give, as it now stands.
    pub fn validate(&self) -> Result<Project, Error> {
        self.resolve(|config| Ok(Project::clone(&self.repo.graph_under(&config)?.plan.project)))
    }

    /// Makes `repo` what it would be under the config as it now stands.
    pub fn apply(&mut self) -> Result<(), Error> {
        let text = Some(self.document.text());
        if text == self.applied {
            return Ok(());
        }
        let resolved = self.resolve(|config| Ok((self.repo.graph_under(&config)?, config)))?;
        (self.repo.graph, self.repo.config) = resolved;
        self.applied = text;
        Ok(())
    }

    fn resolve<T>(&self, resolve: impl FnOnce(Config) -> Result<T, Error>) -> Result<T, Error> {
        let read = |file: &Path| match file == self.path {
            true => Ok(self.document.text().into_bytes()),
            false => std::fs::read(file),
        };
        let config = checkride_config::load(&self.repo.request.cwd, Some(&self.path), &read);
        let refuse =
            |error| Error::Usage(format!("nothing was written, as it would give: {error}"));
        config.map_err(Error::from).and_then(resolve).map_err(refuse)
    }
}
