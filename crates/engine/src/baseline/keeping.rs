//! What a finished run writes to the baseline: the ratchet, a capture, or an amendment.

use std::collections::BTreeMap;

use checkride_findings::baseline::{Evidence, Found, Move, Sources, proven_moves};
use checkride_model::summary::{Entry, PinSource, ToolCopy};
use checkride_model::{Action, Check, CheckReport, Event};

use super::past::GitPast;
use super::work_tree::GitWorkTree;
use super::{Baseline, Debt, FILE_NAME, Purpose, Stored, hints, text_of};
use crate::masking::{Masker, has_keys, merges};
use crate::workspace::Workspace;
use crate::{Error, Events, Request};

/// A check whose findings are all known.
struct Observed<'a> {
    /// Its name in the file.
    name: &'a str,
    entry: &'a Entry,
    found: &'a Found,
}

/// The proven renames, by the name of the check's entry.
pub(super) type Moves<'a> = BTreeMap<&'a str, Vec<Move>>;

/// `reports` has a place for each step of a run that no signal stopped.
pub(crate) fn conclude(
    workspace: &Workspace,
    request: &Request,
    reports: &[Option<CheckReport>],
    events: Events,
) -> Result<(), Error> {
    let masker = &workspace.masker;
    if !masker.is_active() {
        return Ok(());
    }
    let observed = masker.found.iter().filter_map(|(step, found)| {
        let entry = &reports[*step].as_ref()?.entry;
        (!entry.skipped).then(|| Observed { name: masker.name(&entry.name), entry, found })
    });
    let observed: Vec<_> = observed.collect();
    let snapshot = &workspace.world.snapshot;
    let (checkout, none) = (snapshot.checkout(), Baseline::default());
    let before = masker.baseline.as_deref().unwrap_or(&none);
    let (tree, sources) = (&GitWorkTree::new(&request.cwd, snapshot), &Sources::new(&request.cwd));
    let is_green = reports.iter().flatten().all(|report| report.entry.ok);
    let evidence = &Evidence { tree, sources, is_green };
    match masker.purpose {
        Purpose::Gate => {
            ratchet(request, before, &observed, evidence, reports, events);
            hints::give(
                masker,
                reports,
                &moves(before, &observed, tree),
                checkout,
                sources,
                events,
            );
            Ok(())
        }
        Purpose::Capture => {
            let kept = kept_by_capture(workspace, request, reports, before, evidence, events);
            let captured = observed.iter().map(|check| {
                let none = Debt::default();
                let keys = before
                    .checks
                    .get(check.name)
                    .unwrap_or(&none)
                    .recaptured(check.found, evidence);
                (check.name.to_owned(), Debt { keys, captured_with: ToolCopy::of(check.entry) })
            });
            let after = Baseline { checks: kept.checks.into_iter().chain(captured).collect() };
            save(request, masker, &after, events)
        }
        Purpose::Amend { versions, moves: follows_moves } => {
            let mut after = before.clone();
            if follows_moves {
                follow(&mut after, &observed, &moves(before, &observed, tree), sources, events);
            }
            if versions {
                record_versions(&mut after, &observed, evidence, events);
            }
            save(request, masker, &after, events)
        }
    }
}

fn moves<'a>(baseline: &Baseline, observed: &[Observed<'a>], tree: &GitWorkTree<'_>) -> Moves<'a> {
    let mut past = GitPast::new(tree);
    let with_news = observed.iter().filter(|check| check.entry.new_count.is_some());
    let moves = with_news.filter_map(|check| {
        let moves = proven_moves(baseline.checks.get(check.name)?, check.found, &mut past);
        (!moves.is_empty()).then_some((check.name, moves))
    });
    moves.collect()
}

fn ratchet(
    request: &Request,
    before: &Baseline,
    observed: &[Observed<'_>],
    evidence: &Evidence<'_>,
    reports: &[Option<CheckReport>],
    events: Events,
) {
    let undrifted = observed.iter().filter(|check| check.entry.baseline_captured_with.is_none());
    let changed = Vec::from_iter(undrifted.filter_map(|check| {
        Some((
            check.name.to_owned(),
            before.checks.get(check.name)?.ratcheted(check.found, evidence)?,
        ))
    }));
    if changed.is_empty() {
        return;
    }
    let mut after = before.clone();
    after.checks.extend(changed);
    let shrinks = after.finding_count() < before.finding_count();
    let stopped_early = reports.iter().any(Option::is_none).then_some(if request.selection.bail {
        "--bail stopped the run early"
    } else {
        "a failure ended the run early"
    });
    let by_flag = request.narrowing_flag().or(request.outsider_flag()).map(|it| format!("of {it}"));
    let was_edited = || {
        let is_same =
            matches!(Stored::in_repo(&request.cwd), Stored::Usable(now) if now == *before);
        (!is_same).then(|| "the file changed during the run".to_owned())
    };
    let cause = by_flag.or(stopped_early.map(str::to_owned));
    // The formatter takes a while, so it goes before the last look at the file.
    let text = if cause.is_none() { text_of(request, &after) } else { String::new() };
    if let Some(cause) = cause.or_else(was_edited) {
        if shrinks {
            events(Event::Note(&format!("baseline: not ratcheted, because {cause}")));
        }
        return;
    }
    match crate::rewrite(&request.cwd.join(FILE_NAME), &text) {
        Ok(()) if !shrinks => {
            events(Event::Note(&format!("baseline: updated the marks in {FILE_NAME}")))
        }
        Ok(()) => events(Event::Note(&format!(
            "baseline: ratcheted {FILE_NAME} to {} grandfathered finding(s)",
            after.finding_count()
        ))),
        Err(error) => events(Event::Warning(&format!("the baseline is not ratcheted: {error}"))),
    }
}

/// The old entries that a capture does not drop. It warns of each check that it cannot record.
fn kept_by_capture(
    workspace: &Workspace,
    request: &Request,
    reports: &[Option<CheckReport>],
    before: &Baseline,
    evidence: &Evidence<'_>,
    events: Events,
) -> Baseline {
    let Workspace { masker, graph, .. } = workspace;
    let is_off = |check: &Check| matches!(check.action, Action::Skip(_));
    let mut alive = std::collections::HashSet::new();
    for (step, report) in reports.iter().enumerate() {
        let check = graph.plan.check(step);
        if !has_keys(check) || is_off(check) {
            continue;
        }
        alive.insert(masker.name(&check.name));
        if let Some(report) = report.as_ref().filter(|_| !masker.found.contains_key(&step)) {
            let cause = report.entry.reason.as_deref().unwrap_or("its output lists no finding");
            events(Event::Warning(&format!("{} is not recorded: {cause}", check.name)));
        }
    }
    let opt_in = graph.plan.project.checks.iter().filter(|it| it.opt_in && !is_off(it));
    alive.extend(opt_in.map(|check| masker.name(&check.name)));
    let mut kept = before.clone();
    kept.checks.retain(|name, debt| {
        if merges(request) || alive.contains(name.as_str()) {
            return true;
        }
        // It may have sat out only because its files or its config are not checked out.
        let unseen = debt.recaptured(&Found::default(), evidence);
        let count = debt.keys.len() - unseen.len();
        if count > 0 {
            events(Event::Warning(&format!(
                "{name} did not run, so its {count} key(s) are dropped"
            )));
        }
        debt.keys = unseen;
        !debt.keys.is_empty() || count == 0 && evidence.tree.is_partial()
    });
    kept
}

fn follow(
    baseline: &mut Baseline,
    observed: &[Observed<'_>],
    moves: &Moves<'_>,
    sources: &Sources<'_>,
    events: Events,
) {
    for check in observed {
        if let Some((debt, moves)) = baseline.checks.get_mut(check.name).zip(moves.get(check.name))
        {
            debt.follow(moves, check.found, sources);
            for Move { from, to } in moves {
                events(Event::Note(&format!("baseline: {}: moved {from} to {to}", check.name)));
            }
        }
    }
    if moves.is_empty() {
        events(Event::Note("baseline: git shows no renamed file that has grandfathered findings"));
    }
}

fn record_versions(
    baseline: &mut Baseline,
    observed: &[Observed<'_>],
    evidence: &Evidence<'_>,
    events: Events,
) {
    for Observed { name, entry, found } in observed {
        let Some(debt) = baseline.checks.get_mut(*name) else { continue };
        // Its keys may have just been moved.
        let found = found.against(&debt.keys, evidence.sources);
        // `go tool` runs on whichever Go it is given, and only mise pins that.
        let is_by_mise = entry.argv.first().is_some_and(|program| program.ends_with("mise"));
        let outcome = match entry.pin_source {
            _ if found.has_news() => "is left for review: it has new findings".to_owned(),
            None | Some(PinSource::Path) => "is left as it was: its tool is not pinned".to_owned(),
            Some(PinSource::GoModTool) if !is_by_mise => {
                "is left as it was: its Go toolchain is not pinned".to_owned()
            }
            Some(_) => {
                if let Some(ratcheted) = debt.ratcheted(&found, evidence) {
                    *debt = ratcheted;
                }
                debt.captured_with = ToolCopy::of(entry);
                format!("is recorded with {}", ToolCopy::describe(debt.captured_with.as_ref()))
            }
        };
        events(Event::Note(&format!("baseline: {name} {outcome}")));
    }
}

fn save(request: &Request, masker: &Masker, after: &Baseline, events: Events) -> Result<(), Error> {
    let file = request.cwd.join(FILE_NAME);
    let text = text_of(request, after);
    let is_same = match masker.purpose {
        Purpose::Capture => std::fs::read(&file).is_ok_and(|it| it == text.as_bytes()),
        _ => masker.baseline.as_deref() == Some(after),
    };
    if !is_same {
        crate::rewrite(&file, &text)?;
    }
    let (count, checks) = (after.finding_count(), after.checks.len());
    let done =
        if is_same { format!("{FILE_NAME} is unchanged") } else { format!("wrote {FILE_NAME}") };
    events(Event::Note(&format!(
        "baseline: {done}, with {count} grandfathered finding(s) in {checks} check(s)"
    )));
    Ok(())
}
