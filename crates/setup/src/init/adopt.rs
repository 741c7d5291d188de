//! `init` in a repo that has code: from what it detects to a gate that is green.

use checkride_agents::{Changes, Project};
use checkride_config::FILE_NAME;
use checkride_engine::baseline::{self, Purpose};
use checkride_engine::{Error, Events, Repo, Request};
use checkride_model::summary;

use super::probe::{self, Probed, Standing};
use super::proposal::Proposal;
use super::{Initialized, Options, additions};

pub(super) const IGNORE_FILE: &str = ".gitignore";

pub(super) fn adopt(
    repo: Repo,
    options: &Options,
    done: &mut Initialized,
    events: Events,
) -> Result<(), Error> {
    let request = repo.request.clone();
    let starters = additions::starters(&repo, &options.add)?;
    let mut proposal = Proposal::new(repo, &options.add)?;
    // What can be refused is refused here, before a check runs or a file is written.
    changes(&proposal, options)?;
    let has_starters = !starters.files.is_empty();
    done.carry_out(starters)?;
    if has_starters && options.dry_run {
        done.notes.push("a dry run probes without the configs that --add would write".to_owned());
    } else if has_starters {
        proposal = Proposal::new(Repo::open(&request, &mut |_| {})?, &options.add)?;
    }

    let mut probed = Vec::new();
    if proposal.is_new || options.dry_run {
        probed = probe::ahead(&proposal, options.dry_run, events)?;
        proposal.settle(&mut probed, options.baseline)?;
    }
    done.carry_out(changes(&proposal, options)?)?;
    done.notes.append(&mut proposal.notes);
    let project = &proposal.repo().graph.plan.project;
    done.targets = project.targets.iter().map(summary::Target::from).collect();
    if options.dry_run {
        for check in probed.iter_mut().filter(|it| options.baseline && it.can_be_baselined()) {
            (check.standing, check.detail) = (Standing::Baselined, None);
            done.note_file(baseline::FILE_NAME, !request.cwd.join(baseline::FILE_NAME).exists());
        }
        let picked: Vec<_> = proposal.picked().collect();
        if !picked.is_empty() {
            done.notes.push(format!("a dry run does not probe {}", picked.join(", ")));
        }
        done.checks = probed;
        return Ok(());
    }

    // The files just written are checked too, and a build may have left some.
    let names = probe::names(proposal.repo(), proposal.is_new);
    let mut confirmed = probe::run(&request, &names, events)?;
    let mut debtors = Vec::new();
    for check in confirmed.iter().filter(|check| check.standing == Standing::Red) {
        let passed =
            probed.iter().any(|it| it.name == check.name && it.standing == Standing::Passing);
        if passed {
            done.notes.push(format!("{} passed until init wrote its files", check.name));
        }
        debtors
            .extend((check.is_keyed() && (options.baseline || passed)).then(|| check.name.clone()));
    }
    if !debtors.is_empty() {
        let captured = capture(&request, &debtors, done, events)?;
        confirmed = probe::run(&request, &names, events)?;
        confirmed.iter_mut().for_each(|check| check.explain_by(&captured));
    }
    let is_green = |it: &Probed| matches!(it.standing, Standing::Passing | Standing::Baselined);
    done.green = Some(!confirmed.is_empty() && confirmed.iter().all(is_green));
    probed.retain(|check| check.standing == Standing::Off);
    done.checks = [confirmed, probed].concat();
    Ok(())
}

fn changes(proposal: &Proposal, options: &Options) -> Result<Changes, Error> {
    let mut changes = Changes::new(&proposal.repo().request.cwd);
    changes.write(FILE_NAME, proposal.text())?;
    if let Some(text) = &proposal.baseline {
        changes.write(baseline::FILE_NAME, text.clone())?;
    }
    ignore(&mut changes, ".check/")?;
    let Repo { graph, snapshot, .. } = proposal.repo();
    let mut by_tsc =
        graph.plan.project.checks.iter().filter(|it| it.adapter.as_deref() == Some("tsc"));
    // `tsc --build` leaves one, even in a project that is not incremental.
    if by_tsc.any(|it| !snapshot.checkout().ignores(&it.root.join("tsconfig.tsbuildinfo"))) {
        ignore(&mut changes, "*.tsbuildinfo")?;
    }
    let project = Project::of(proposal.repo());
    checkride_agents::plan_setup(&mut changes, &project, &options.hooks, options.force)?;
    Ok(changes)
}

pub(super) fn ignore(changes: &mut Changes, rule: &str) -> Result<(), Error> {
    let mut text = changes.read(IGNORE_FILE)?.unwrap_or_default();
    let rules = text.trim_start_matches('\u{feff}');
    if rules.lines().any(|line| line.trim_end().trim_matches('/') == rule.trim_matches('/')) {
        return Ok(());
    }
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !rules.is_empty() && !text.ends_with('\n') {
        text += ending;
    }
    changes.write(IGNORE_FILE, text + rule + ending)
}

/// Records the findings of these checks, and keeps every other entry.
fn capture(
    request: &Request,
    names: &[String],
    done: &mut Initialized,
    events: Events,
) -> Result<Vec<Probed>, Error> {
    let file = request.cwd.join(baseline::FILE_NAME);
    let before = std::fs::read(&file).ok();
    let capture = Request { baseline: Purpose::Capture, ..request.clone() };
    let captured = probe::run(&capture, names, events)?;
    if std::fs::read(&file).ok() != before {
        done.note_file(baseline::FILE_NAME, before.is_none());
    }
    Ok(captured)
}
