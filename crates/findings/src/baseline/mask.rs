//! A check's verdict under the baseline.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use checkride_model::{Masking, NewKey};

use super::file::key_order;
use super::found::is_in_baseline;
use super::{Baseline, Found, Keys, Run};
use crate::Observation;

/// What one check may report and still pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// Anything, as in a capture.
    All,
    /// The entry of this name.
    Entry(Arc<Baseline>, String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub ok: bool,
    /// Why a red check was not masked, where its findings do not say.
    pub reason: Option<String>,
    /// `None` if the check is unobserved: it masks nothing and prunes nothing.
    pub found: Option<Arc<Found>>,
    pub masking: Option<Masking>,
}

/// `seen` is the parser's reading of the run, if its output had the right shape.
pub fn judge(run: &Run<'_>, seen: Option<&Observation>, allowance: &Allowance) -> Verdict {
    // With its lints capped, a tool's exit code no longer speaks for them.
    let exit_is_verdict = !(run.keying.passes_with_findings)(run.cx.argv);
    let unobserved = |reason: Option<String>| {
        let ok = run.passed && exit_is_verdict;
        Verdict { ok, reason: reason.filter(|_| !ok), ..Verdict::default() }
    };
    let Some(seen) = seen else {
        return unobserved(run.passed.then(|| format!("{} printed no report", run.adapter)));
    };
    let gates = seen.failures.iter().any(|failure| failure.finding.gates);
    if !run.passed && !gates {
        return unobserved(None);
    }
    if let Some(reason) = run.incomplete_reason(seen) {
        return unobserved(Some(reason));
    }
    let found = match allowance {
        Allowance::All => Found::new(run, seen, &Keys::new()),
        Allowance::Entry(baseline, check) => Found::new(run, seen, baseline.keys_of(check)),
    };
    let mut masking = mask(seen, &found, *allowance == Allowance::All);
    masking.elides_messages = run.keying.elides_messages;
    let ok = run.passed && exit_is_verdict || masking.new.is_empty();
    if ok {
        masking.new.clear();
    }
    Verdict { ok, reason: None, found: Some(Arc::new(found)), masking: Some(masking) }
}

fn mask(seen: &Observation, found: &Found, allows_all: bool) -> Masking {
    let exempt = seen.failures.iter().map(|it| it.finding.gates && is_in_baseline(it));
    let mut masking = Masking { is_baselined: exempt.collect(), ..Masking::default() };
    let news = Vec::from_iter(found.news().filter(|_| !allows_all));
    let mut keys = HashMap::new();
    for new in &news {
        let none =
            || NewKey { key: new.key.clone(), findings: Vec::new(), found: 0, grandfathered: 0 };
        keys.entry(&new.key).or_insert_with(none);
    }
    // Of equal lines, or under a key without marks, any could be the new one.
    let lines = HashSet::<_>::from_iter(
        news.iter().map(|it| (&it.key, it.mark.site.item, it.mark.site.text)),
    );
    for (sighting, claim) in found.sightings.iter().zip(&found.claims) {
        let is_granted = allows_all || claim.is_some();
        if sighting.is_reported || !is_granted {
            masking.is_baselined[sighting.at] = is_granted;
        }
        masking.baselined += usize::from(is_granted && sighting.is_reported);
        if let Some(new) = keys.get_mut(&sighting.key) {
            new.found += 1;
            new.grandfathered += usize::from(is_granted);
            let site = sighting.mark.site;
            let is_suspect = claim.is_none_or(|it| it.mark.is_none())
                || lines.contains(&(&sighting.key, site.item, site.text));
            new.findings.extend((is_suspect && sighting.is_reported).then_some(sighting.at));
        }
    }
    masking.new = keys.into_values().collect();
    masking.new.sort_by(|one, other| key_order(&one.key, &other.key));
    masking
}
