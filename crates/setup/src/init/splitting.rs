//! Offers `"split": true` for a suite whose split run agrees with its whole one.

use std::collections::BTreeMap;

use checkride_engine::{Error, Events, Repo, Request, Selection};
use checkride_findings::{Context, Coverage};
use checkride_model::summary::Units;
use checkride_model::{Check, CheckReport, Event};

use super::probe::{Probed, Standing};

/// A note for each of the `probed` checks that has earned one.
pub(super) fn offers(
    request: &Request,
    repo: &Repo,
    probed: &[Probed],
    events: Events,
) -> Result<Vec<String>, Error> {
    let checks = &repo.graph.plan.project.checks;
    let is_a_candidate = |check: &&Check| {
        check.tuning.split.is_none()
            && check.command().and_then(|it| it.splitter).is_some_and(|it| it.is_opt_in)
            && probed.iter().any(|it| it.name == check.name && it.standing == Standing::Passing)
    };
    let candidates = Vec::from_iter(checks.iter().map(|it| &**it).filter(is_a_candidate));
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let only = candidates.iter().map(|it| it.name.clone()).collect();
    let request =
        Request { selection: Selection { only, ..Selection::default() }, ..request.clone() };
    let mut run = |tries_splitting| {
        let mut passes = BTreeMap::new();
        let mut note = |event: Event<'_>| match event {
            Event::Finished(report) if report.entry.ok => {
                let check = candidates.iter().find(|it| it.name == report.entry.name);
                let tests = check.and_then(|check| tests_of(check, report, repo));
                passes
                    .extend(tests.map(|it| (report.entry.name.clone(), (it, report.entry.units))));
            }
            Event::Started { .. } => events(event),
            _ => {}
        };
        checkride_engine::run(&Request { tries_splitting, ..request.clone() }, &mut note)?;
        Ok::<_, Error>(passes)
    };
    // The whole run is replayed, and comes last so that the summary is the gate's own.
    let (split, whole) = (run(true)?, run(false)?);
    let offer = |(name, (tests, units)): (String, (Coverage, Option<Units>))| {
        let total = units?.total;
        (total > 1 && whole.get(&name)?.0 == tests).then(|| {
            format!(
                "{name} gave the same results split into {total} parts as whole. With \"split\": true \
                 in its entry, an edit reruns only the test files that it reaches. You then promise \
                 that no test file depends on what another one does"
            )
        })
    };
    Ok(split.into_iter().filter_map(offer).collect())
}

fn tests_of(check: &Check, report: &CheckReport, repo: &Repo) -> Option<Coverage> {
    let argv = &check.command()?.argv;
    let cx = Context { repo_root: &repo.request.cwd, paths_from: &check.root, argv };
    Some(checkride_packs::observe(check.adapter.as_deref()?, &report.raw, &cx)?.coverage)
}
