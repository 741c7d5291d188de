//! A check's verdict under the baseline.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use checkride_model::{Masking, NewKey};

use super::file::key_order;
use super::keys::without_lines;
use super::{ANY, Baseline, FILE_NAME, Run, key, lints_gate};
use crate::Observation;

/// How many findings a run has under each key.
pub type Found = HashMap<String, usize>;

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
    let exit_is_verdict = !(run.adapter == "clippy" && lints_gate(run.cx.argv));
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
    if let Some(doubt) = run.doubt(seen) {
        return unobserved(Some(doubt));
    }
    let (found, mut masking) = mask(run.adapter, seen, allowance);
    let ok = run.passed && exit_is_verdict || masking.new.is_empty();
    if ok {
        masking.new.clear();
    }
    Verdict { ok, reason: None, found: Some(Arc::new(found)), masking: Some(masking) }
}

/// A key does not say which of its findings is the new one, so the first ones are grandfathered.
fn mask(adapter: &str, seen: &Observation, allowance: &Allowance) -> (Found, Masking) {
    let mut places = HashMap::<_, Vec<usize>>::with_capacity(seen.failures.len());
    let mut masking =
        Masking { is_baselined: vec![false; seen.failures.len()], ..Masking::default() };
    let findings = seen.failures.iter().map(|failure| &failure.finding).enumerate();
    for (at, finding) in findings.filter(|(_, finding)| finding.gates) {
        // The file quotes each misspelling that it holds, and a key for that would need a key too.
        if finding.file.trim_start_matches("./") == FILE_NAME {
            masking.is_baselined[at] = true;
        } else {
            places.entry(key(adapter, finding)).or_default().push(at);
        }
    }
    let granted = match allowance {
        Allowance::All => None,
        Allowance::Entry(baseline, check) => Some(baseline.keys_of(check)),
    };
    // One pass in the file's order is far quicker than a search of it for each key.
    let granted = granted.map(|keys| HashMap::<_, _>::from_iter(keys.iter()));
    if let Some(granted) = &granted {
        follow_lines(&mut places, granted);
    }
    let mut found = Found::with_capacity(places.len());
    for (key, findings) in places {
        let allowed = granted.as_ref().map_or(ANY, |keys| keys.get(&key).map_or(0, |it| **it));
        let count = findings.len();
        findings.iter().take(allowed).for_each(|at| masking.is_baselined[*at] = true);
        masking.baselined += count.min(allowed);
        if count > allowed {
            masking.new.push(NewKey { key: key.clone(), findings, grandfathered: allowed });
        }
        found.insert(key, count);
    }
    masking.new.sort_by(|one, other| key_order(&one.key, &other.key));
    (found, masking)
}

/// Some messages name a line, so an edit above it rewords them. Such a finding goes back under the
/// key that it was captured with, as far as that key has room.
fn follow_lines(places: &mut HashMap<String, Vec<usize>>, granted: &HashMap<&String, &usize>) {
    let allowed = |key: &String| granted.get(key).map_or(0, |count| **count);
    let over =
        places.iter().filter(|(key, all)| key.contains(" line ") && all.len() > allowed(key));
    let mut strays =
        Vec::from_iter(over.filter_map(|it| Some((without_lines(it.0)?, it.0.clone()))));
    if strays.is_empty() {
        return;
    }
    strays.sort_unstable();
    let mut homes = HashMap::<_, BTreeSet<_>>::new();
    for (kind, key) in granted.keys().filter_map(|key| Some((without_lines(key)?, *key))) {
        homes.entry(kind).or_default().insert(key);
    }
    for (kind, stray) in strays {
        let mut findings = places.remove(&stray).unwrap_or_default();
        for &home in homes.get(&kind).into_iter().flatten().filter(|home| ***home != stray) {
            let size = Some(allowed(home)).filter(|count| *count != ANY).unwrap_or(1);
            let room = size.saturating_sub(places.get(home).map_or(0, Vec::len));
            let taken = room.min(findings.len().saturating_sub(allowed(&stray)));
            if taken > 0 {
                places.entry(home.clone()).or_default().extend(findings.drain(..taken));
            }
        }
        if !findings.is_empty() {
            places.insert(stray, findings);
        }
    }
}
