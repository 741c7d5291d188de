//! `doctor`: whether this machine and this checkout can run the gate.

mod environment;
mod row;
mod tools;
mod workspace;

use checkride_engine::{Error, Events, Processes, Repo, Request};
use checkride_model::Pack;
use checkride_model::summary::Target;
use checkride_report::RepoChecks;
use serde::Serialize;
use serde_json::Value;

pub use self::row::{Category, Enablement, Row, Status, Tool};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    /// Whether every required row is ok.
    pub ok: bool,
    pub platform: Platform,
    pub package_manager: &'static str,
    /// `implicit` or `multi-target`.
    pub mode: &'static str,
    /// Without targets, the root's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<Pack>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unclaimed: Vec<Value>,
    pub checks: Vec<Row>,
    pub repo_checks: RepoChecks,
    /// Whether the repo has anything for `package_manager` to manage.
    #[serde(skip)]
    pub has_packages: bool,
}

/// In Node's words for them, such as `darwin` and `x64`.
#[derive(Debug, Serialize)]
pub struct Platform {
    pub os: &'static str,
    pub arch: &'static str,
}

/// Runs no check, and leaves nothing behind.
pub fn diagnose(request: &Request, events: Events) -> Result<Diagnosis, Error> {
    let repo = Repo::open(&Request { changed: false, ..request.clone() }, events)?;
    let project = &repo.graph.plan.project;
    let facts = checkride_packs::facts(&repo.config, project, &repo.context());
    let mut processes = Processes::new(request.interrupts)?;
    let mut checks = environment::rows(&repo, &facts, &mut processes)?;
    checks.extend(tools::rows(&repo, &mut processes)?);
    checks.extend(workspace::rows(&repo, &facts));
    if let Some(signal) = processes.signal() {
        drop(processes);
        signal.reraise();
    }
    let is_implicit = project.has_implicit_root;
    Ok(Diagnosis {
        ok: !checks.iter().any(Row::is_problem),
        platform: platform(),
        package_manager: facts.manager,
        mode: if is_implicit { "implicit" } else { "multi-target" },
        pack: is_implicit.then(|| facts.root_pack.unwrap_or(Pack::Ts)),
        targets: project.targets.iter().map(Target::from).collect(),
        has_packages: !facts.installs.is_empty(),
        unclaimed: facts.unclaimed,
        repo_checks: RepoChecks::of(project),
        checks,
    })
}

fn platform() -> Platform {
    let in_nodes_words = |name| match name {
        "macos" => "darwin",
        "x86_64" => "x64",
        "aarch64" => "arm64",
        same => same,
    };
    Platform {
        os: in_nodes_words(std::env::consts::OS),
        arch: in_nodes_words(std::env::consts::ARCH),
    }
}
