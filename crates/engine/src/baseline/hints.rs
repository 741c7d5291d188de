//! Why findings that look new may not be: another copy of the tool, a rename, or lost keys.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use checkride_findings::baseline::{Found, Move, Sources};
use checkride_model::summary::ToolCopy;
use checkride_model::{CheckReport, Event, RelPath};
use checkride_tree::git::Checkout;

use super::keeping::Moves;
use super::{Baseline, FILE_NAME, Masker, Stored};
use crate::Events;

const MOVES_SHOWN: usize = 5;
const COPIES_PROBED: usize = 3;
const PROBE_TIME: Duration = Duration::from_millis(750);

pub(super) fn give(
    masker: &Masker,
    reports: &[Option<CheckReport>],
    moves: &Moves<'_>,
    checkout: &Checkout,
    sources: &Sources<'_>,
    events: Events,
) {
    let mut news = Vec::new();
    for (step, report) in reports.iter().enumerate() {
        let Some(CheckReport { entry, .. }) = report else { continue };
        if let Some(drift) = ToolCopy::drift(entry) {
            events(Event::Closing(&format!(
                "baseline: {}: {drift}, so none of its keys is pruned. Once the repo pins this \
                 copy, run `checkride baseline --versions`",
                entry.name
            )));
        }
        let found = masker.found.get(&step).zip(entry.new_count);
        news.extend(found.map(|(found, count)| (masker.name(&entry.name), &**found, count)));
    }
    let moves = BTreeSet::from_iter(moves.values().flatten());
    for Move { from, to } in moves.iter().take(MOVES_SHOWN) {
        events(Event::Closing(&format!(
            "hint: {from} moved to {to}; `checkride baseline --moves` carries its keys over"
        )));
    }
    if moves.len() > MOVES_SHOWN {
        let more = moves.len() - MOVES_SHOWN;
        events(Event::Closing(&format!("hint: {more} more file(s) moved too")));
    }
    if let Some(hint) = lost_keys(&news, checkout, sources) {
        events(Event::Closing(&hint));
    }
}

/// It is only a hint, so history that cannot be read gives none.
fn lost_keys(
    news: &[(&str, &Found, usize)],
    checkout: &Checkout,
    sources: &Sources<'_>,
) -> Option<String> {
    news.first()?;
    let deadline = Some(Instant::now() + PROBE_TIME);
    let commits = checkout.history(&RelPath::new(FILE_NAME), COPIES_PROBED, deadline).ok()?;
    let covered_by = |copy: &Baseline| -> usize {
        news.iter()
            .map(|(check, found, _)| found.news_covered_by(copy.keys_of(check), sources))
            .sum()
    };
    let copies = commits.iter().filter_map(|commit| match Stored::at(checkout, &commit.sha) {
        Ok(Stored::Usable(copy)) => Some((covered_by(&copy), &commit.sha)),
        _ => None,
    });
    let (covered, sha) = copies.rev().max_by_key(|(covered, _)| *covered).filter(|it| it.0 > 0)?;
    let all: usize = news.iter().map(|(.., count)| count).sum();
    Some(format!(
        "hint: {covered} of {all} new finding(s) were grandfathered until {sha:.7} — if a merge \
         dropped their keys, `checkride recover` restores them"
    ))
}
