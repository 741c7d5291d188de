//! What a gate would run: its config, the checks that resolve from it, and those that flags select.

use checkride_engine::{self as engine, Repo, Request};
use checkride_model::{self as model, Action};
use serde::Serialize;

use crate::{Error, Gate};

/// A check, as the config and the repo's files settle it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// `lint`, or `api:lint` for a target's.
    pub name: String,
    /// The name without its target.
    pub slot: String,
    /// The target that it belongs to.
    pub target: Option<String>,
    /// The tool that fills it, if any does.
    pub adapter: Option<String>,
    /// Whether it stays out of a run that does not ask for it.
    pub opt_in: bool,
    /// Why it would be skipped, if it would.
    pub skip: Option<String>,
}

impl Gate {
    /// The config, validated and with its presets merged in. `None` if the repo has none.
    ///
    /// ```
    /// # let repo = tempfile::tempdir()?;
    /// std::fs::write(repo.path().join("base.json"), r#"{ "timeout": 60 }"#)?;
    /// std::fs::write(repo.path().join("checkride.config.json"), r#"{ "extends": "./base.json" }"#)?;
    /// let config = checkride::Gate::new(repo.path()).load_config()?;
    /// assert_eq!(config.unwrap()["timeout"], 60);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load_config(&self) -> Result<Option<serde_json::Value>, Error> {
        let Repo { request, config, .. } = self.open()?;
        let merged = config.files.first().map(|it| {
            checkride_config::merged_json(&request.cwd, it, &checkride_engine::read_whole)
        });
        merged.transpose().map_err(|error| Error(engine::Error::Config(error)))
    }

    /// Every check that a name can select, opt-in and disabled ones too. It runs nothing.
    pub fn resolve_checks(&self) -> Result<Vec<Check>, Error> {
        let project = &self.open()?.graph.plan.project;
        Ok(project.checks.iter().map(|check| Check::of(project, check)).collect())
    }

    /// Those that `only`, `skip`, `include` and `all` select, with what they need, in scheduling
    /// order. It runs nothing, and `changed` has no part in it.
    ///
    /// ```
    /// # let repo = tempfile::tempdir()?;
    /// let gate = checkride::Gate::new(repo.path());
    /// let has_format = |checks: Vec<checkride::Check>| checks.iter().any(|it| it.name == "format");
    /// assert!(has_format(gate.resolve_checks()?));
    /// assert!(!has_format(gate.select_checks()?));
    /// assert!(has_format(gate.include(["format"]).select_checks()?));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn select_checks(&self) -> Result<Vec<Check>, Error> {
        let plan = &self.open()?.graph.plan;
        Ok((0..plan.steps.len()).map(|step| Check::of(&plan.project, plan.check(step))).collect())
    }

    fn open(&self) -> Result<Repo, Error> {
        Repo::open(&Request { changed: false, ..self.at_root()? }, &mut |_| {}).map_err(Error)
    }
}

impl Check {
    fn of(project: &model::Project, check: &model::Check) -> Self {
        Self {
            name: check.name.clone(),
            slot: check.slot.clone(),
            target: check.target.map(|at| project.targets[at].name.clone()),
            adapter: check.adapter.clone(),
            opt_in: check.opt_in,
            skip: if let Action::Skip(reason) = &check.action {
                Some(reason.clone())
            } else {
                None
            },
        }
    }
}
