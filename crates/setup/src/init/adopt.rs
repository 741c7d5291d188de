//! `init` in a repo that has code: from what it detects to a gate that is green.

use checkride_agents::{Changes, Project};
use checkride_config::FILE_NAME;
use checkride_engine::baseline::{self, Purpose};
use checkride_engine::{Error, Events, Layout, Repo, Request};
use checkride_model::summary;
use checkride_report::RepoChecks;

use super::probe::{self, Probed, Standing};
use super::proposal::Proposal;
use super::{Initialized, Options, additions, splitting};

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
    write(starters, &proposal, done)?;
    if has_starters && options.dry_run {
        done.notes.push("a dry run plans without the configs that --add would write".to_owned());
    } else if has_starters {
        proposal = Proposal::new(Repo::open(&request, &mut |_| {})?, &options.add)?;
    }

    probe::announce(&proposal, options.dry_run, events);
    let mut probed = Vec::new();
    if proposal.is_new && !options.dry_run {
        probed = probe::ahead(&proposal, events)?;
        // What it finds is declared below, once the config is written.
        probed.retain(|check| check.adapter != "undeclared");
        proposal.settle(&mut probed, options.baseline)?;
    }
    write(changes(&proposal, options)?, &proposal, done)?;
    done.notes.append(&mut proposal.notes);
    let project = &proposal.repo().graph.plan.project;
    done.targets = project.targets.iter().map(summary::Target::from).collect();
    done.repo_checks = RepoChecks::of(project);
    let mut lines = project.commands.iter().map(|it| &*it.line);
    done.notes
        .extend(lines.find_map(checkride_packs::registry::advice_on_new_files).map(Into::into));
    let names = probe::names(proposal.repo(), proposal.is_new);
    if options.dry_run {
        done.notes.push(untried(&names, proposal.is_new, options.baseline));
        return Ok(());
    }

    // The files just written are checked too, and a build may have left some.
    let mut confirmed = probe::run(&request, &names, events)?;
    let has_undeclared = confirmed.iter().any(|it| it.adapter == "undeclared" && !it.is_green());
    if has_undeclared && proposal.declare_reads(&mut done.notes)? {
        done.note_file(FILE_NAME, false);
        confirmed = probe::run(&request, &names, events)?;
    }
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
    if proposal.is_new {
        done.notes.extend(splitting::offers(&request, proposal.repo(), &confirmed, events)?);
    }
    let written = proposal.text();
    proposal.settle_again(&mut confirmed)?;
    let turned_off = Vec::from_iter(confirmed.extract_if(.., |it| it.standing == Standing::Off));
    if proposal.text() != written {
        let text = Layout::of(proposal.repo()).whole(FILE_NAME, &proposal.text());
        checkride_engine::rewrite(&request.cwd.join(FILE_NAME), &text)?;
    }
    probed.retain(|check| check.standing == Standing::Off);
    probed.extend(turned_off);
    done.green = Some(!confirmed.is_empty() && confirmed.iter().all(Probed::is_green));
    done.checks = [confirmed, probed].concat();
    Ok(())
}

fn write(mut changes: Changes, proposal: &Proposal, done: &mut Initialized) -> Result<(), Error> {
    if !done.dry_run && !changes.files.is_empty() {
        changes.lay_out(&Layout::of(proposal.repo()));
    }
    done.carry_out(changes)
}

/// What a dry run cannot know, since a check may write in the repo.
fn untried(names: &[String], is_new: bool, has_baseline: bool) -> String {
    let if_red = match (has_baseline, is_new) {
        (true, _) => format!(", and record their findings in {}", baseline::FILE_NAME),
        (false, true) => ", and turn off each that fails, unless it is one of the repo's own \
                          checks, a test or a compilation"
            .to_owned(),
        (false, false) => String::new(),
    };
    match names {
        [] => "no check is on".to_owned(),
        _ => format!("a dry run starts no check; init would run {}{if_red}", names.join(", ")),
    }
}

fn changes(proposal: &Proposal, options: &Options) -> Result<Changes, Error> {
    let mut changes = Changes::new(&proposal.repo().request.cwd);
    changes.write(FILE_NAME, proposal.text())?;
    if let Some(text) = &proposal.baseline {
        changes.write(baseline::FILE_NAME, text.clone())?;
    }
    ignore(&mut changes, ".check/")?;
    // CI would run without them.
    for name in [FILE_NAME, baseline::FILE_NAME] {
        if proposal.repo().snapshot.checkout().ignores(&checkride_model::RelPath::new(name)) {
            ignore(&mut changes, &format!("!/{name}"))?;
        }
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
