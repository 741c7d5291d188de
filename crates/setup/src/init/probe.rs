//! Running the checks, and telling one that found faults from one that could not run.

use std::collections::HashSet;

use checkride_engine::baseline::is_keyed;
use checkride_engine::{Error, Events, Repo, Request, Selection};
use checkride_model::{Action, CheckReport, Event, Finding};
use checkride_packs::{SCRIPT, registry};
use checkride_report::{first_few, plain};
use indexmap::IndexMap;
use serde::Serialize;
use tempfile::TempDir;

use super::proposal::Proposal;

#[derive(Clone, Debug, Serialize)]
pub struct Probed {
    pub name: String,
    pub adapter: String,
    pub standing: Standing,
    /// How many findings it has that would fail it.
    pub findings: usize,
    /// Its first finding, or why it reached no verdict.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Passing,
    /// It passes, with its findings grandfathered.
    Baselined,
    /// It failed, so the config leaves it off.
    Off,
    /// It fails, and stays on.
    Red,
    /// It could not run to its end, and stays on.
    NoVerdict,
}

impl Probed {
    fn of(report: &CheckReport) -> Self {
        let entry = &report.entry;
        let adapter = entry.adapter.clone().unwrap_or_default();
        let gating = || report.findings.iter().filter(|finding| finding.gates);
        let findings = gating().count();
        // A tool that is judged by its silence fails with exit 0, and a reason that says so.
        let crash = entry.reason.clone().filter(|_| entry.exit_code != Some(0) || findings == 0);
        let (standing, detail) = match crash {
            _ if entry.ok && entry.baselined.is_some() => (Standing::Baselined, None),
            _ if entry.ok => (Standing::Passing, None),
            Some(cause) => (Standing::NoVerdict, Some(cause)),
            None => match last_words(report) {
                said if registry::found_no_tests(&said) => {
                    (Standing::Red, Some("it found no tests".to_owned()))
                }
                said if registry::may_not_have_started(&adapter, entry.exit_code.unwrap_or(-1)) => {
                    (Standing::NoVerdict, Some(said))
                }
                // A script has no findings, and a shell exits so for a missing program.
                said if adapter == SCRIPT && !matches!(entry.exit_code, Some(126 | 127)) => {
                    (Standing::Red, Some(said))
                }
                _ if findings > 0 => (Standing::Red, gating().next().map(headline)),
                said => (Standing::NoVerdict, Some(said)),
            },
        };
        Self {
            name: entry.name.clone(),
            adapter,
            standing,
            findings: if entry.ok { entry.baselined.unwrap_or(0) } else { findings },
            detail,
        }
    }

    pub(super) fn is_green(&self) -> bool {
        matches!(self.standing, Standing::Passing | Standing::Baselined)
    }

    /// Whether a baseline can hold its tool's findings.
    pub fn is_keyed(&self) -> bool {
        is_keyed(&self.adapter)
    }

    pub(super) fn can_be_baselined(&self) -> bool {
        self.standing == Standing::Red && self.is_keyed()
    }

    /// Takes the cause from a capture that could not record it.
    pub(super) fn explain_by(&mut self, captured: &[Self]) {
        let refused = |it: &&Self| it.name == self.name && it.standing == Standing::NoVerdict;
        if let Some(captured) = captured.iter().find(refused).filter(|_| self.can_be_baselined()) {
            self.clone_from(captured);
        }
    }
}

/// The checks to probe. Those of a config that is not ours may do anything, so only its slots count.
pub(super) fn names(repo: &Repo, is_ours: bool) -> Vec<String> {
    let checks = repo.graph.plan.project.checks.iter();
    let on =
        checks.filter(|it| !it.opt_in && !it.inactive && !matches!(it.action, Action::Skip(_)));
    let probed = on.filter(|it| is_ours || !it.custom && it.slot != "unclaimed");
    probed.map(|check| check.name.clone()).collect()
}

/// Lists each command once, before any of them starts.
pub(super) fn announce(proposal: &Proposal, is_dry_run: bool, events: Events) {
    let repo = proposal.repo();
    let mut names = HashSet::<String>::from_iter(names(repo, proposal.is_new));
    // An opt-in check is in the plan only because another needs it.
    let planned = (0..repo.graph.plan.steps.len()).map(|step| repo.graph.plan.check(step));
    names.extend(planned.filter(|it| it.opt_in).map(|it| it.name.clone()));
    let root = format!("{}/", repo.request.cwd.display());
    let mut commands: IndexMap<String, Vec<String>> = IndexMap::new();
    for check in repo.graph.plan.project.checks.iter().filter(|it| names.contains(&it.name)) {
        let Some(command) = check.command() else { continue };
        let mut line = command.argv.join(" ".as_ref()).to_string_lossy().replace(&root, "");
        line.extend((!command.files.is_empty()).then_some(" FILES"));
        commands.entry(plain(&line)).or_default().push(plain(&check.name));
    }
    if !commands.is_empty() {
        let mut text =
            format!("init {} these commands:", if is_dry_run { "would run" } else { "runs" });
        text.extend(
            commands.iter().map(|(line, names)| format!("\n  {}: {line}", first_few(names, 3))),
        );
        events(Event::Note(&text));
    }
}

/// Runs the checks before the config is written.
pub(super) fn ahead(proposal: &Proposal, events: Events) -> Result<Vec<Probed>, Error> {
    let scratch = TempDir::new().map_err(Error::io("write in", &std::env::temp_dir()))?;
    let config = scratch.path().join(checkride_config::FILE_NAME);
    std::fs::write(&config, proposal.text()).map_err(Error::io("write", &config))?;
    let request = Request { config: Some(config), ..proposal.repo().request.clone() };
    run(&request, &names(proposal.repo(), false), events)
}

pub(super) fn run(
    request: &Request,
    names: &[String],
    events: Events,
) -> Result<Vec<Probed>, Error> {
    // An empty `only` would select them all.
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let selection = Selection { only: names.to_vec(), ..Selection::default() };
    let mut probed: Vec<Probed> = Vec::new();
    let mut note = |event: Event<'_>| {
        if let Event::Finished(report) = event {
            probed.retain(|it| it.name != report.entry.name);
            probed.extend((!report.entry.skipped).then(|| Probed::of(report)));
        }
        // A run's notes are for its own report, which `init` does not print.
        if !matches!(event, Event::Note(_)) {
            events(event);
        }
    };
    let outcome = checkride_engine::run(&Request { selection, ..request.clone() }, &mut note)?;
    if let Some(signal) = outcome.signal {
        return Err(Error::Usage(format!("init was interrupted by {signal}; run it again")));
    }
    probed.sort_by_key(|check| names.iter().position(|name| *name == check.name));
    Ok(probed)
}

fn last_words(report: &CheckReport) -> String {
    let code = report.entry.exit_code.unwrap_or(-1);
    format!("it exited {code}\n{}", checkride_findings::last_lines(&report.raw))
}

fn headline(Finding { file, message, .. }: &Finding) -> String {
    let message = message.trim().lines().next().unwrap_or_default();
    checkride_report::short(format!("{file}  {message}").trim())
}
