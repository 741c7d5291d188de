//! Decides which of a run's failures are ones that were already known.

use std::collections::{HashMap, VecDeque};

use super::identity::anchor;
use super::outline::{Site, Sources};
use super::{Change, Confidence, Known};
use crate::wording::{is_about_whole_file, is_worse};

/// Ways to be the same failure, surest first. Each pairs only what the earlier ones left.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Untouched,
    /// The same line of the same item, among other neighbours.
    Moved,
    /// The same line, and the item that held it no longer exists, or never really held it.
    ItemRenamed,
    /// The same place and reason, with the line rewritten.
    Edited,
    /// The same reason and a measure, on a rewritten line that kept its start and this other end.
    Trimmed(usize),
    /// The same reason, about the file and not the line at which it is shown.
    WholeFile,
    /// The same test or place, for another reason.
    Reasoned,
}

impl Likeness {
    const ALL: [Self; 9] = [
        Self::Untouched,
        Self::Moved,
        Self::ItemRenamed,
        Self::Edited,
        Self::Trimmed(1),
        Self::Trimmed(2),
        Self::Trimmed(3),
        Self::WholeFile,
        Self::Reasoned,
    ];

    /// What two failures with one key must share. `None` if this one cannot be paired so.
    fn marks(self, known: &Known) -> Option<[u64; 4]> {
        let (why, Site { item, text, neighbours }) = (known.marks.why, known.marks.site);
        match (self, known.is_test()) {
            (Self::Untouched, false) => Some([why, item, text, neighbours]),
            (Self::Moved, false) => Some([why, item, text, 0]),
            (Self::ItemRenamed, false) | (Self::Untouched, true) => Some([why, 0, text, 0]),
            (Self::Edited, false) => Some([why, item, 0, neighbours]),
            (Self::Trimmed(other), false) => {
                let ends = known.marks.ends.filter(|[head, ..]| *head != 0)?;
                Some([why, item, ends[0].into(), ends[other].into()])
            }
            (Self::WholeFile, false) => {
                let finding = &known.failure.finding;
                let is_at_start = finding.line == Some(1) && finding.column <= Some(1)
                    // A new declaration up there has findings of its own.
                    && !(known.is_unmatched() && item != 0);
                (is_at_start || is_about_whole_file(&finding.rule, &finding.message))
                    .then_some([why, 0, 0, 0])
            }
            (Self::Reasoned, false) => Some([0, item, 0, neighbours]),
            // A numbered or repeated name with another reason may be another test.
            (Self::Reasoned, true) if known.identity.confidence == Confidence::High => Some([0; 4]),
            (_, true) => None,
        }
    }
}

/// Gives each of `now` the identity and history of the failure that it continues, if there is one.
/// Returns the rest of `open`.
pub(super) fn inherit(
    now: &mut [Known],
    open: Vec<Known>,
    sources: &mut Sources<'_>,
) -> Vec<Known> {
    let renames = renames(now, &open, sources);
    // Keys become numbers once, which keeps each pass cheap.
    let mut numbers: HashMap<(&str, &str), usize> = HashMap::new();
    let mut number = |anchor, what| {
        let next = numbers.len();
        *numbers.entry((anchor, what)).or_insert(next)
    };
    let home = |known| renames.get(anchor(known)).map_or(anchor(known), String::as_str);
    let old_keys: Vec<_> = open.iter().map(|k| number(home(&k.failure), &k.marks.what)).collect();
    let new_keys: Vec<_> = now.iter().map(|k| number(anchor(&k.failure), &k.marks.what)).collect();

    let mut open: Vec<Option<Known>> = open.into_iter().map(Some).collect();
    for likeness in Likeness::ALL {
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (at, old) in open.iter().enumerate() {
            let Some(old) = old else { continue };
            let item_stands = |sources: &mut Sources<'_>| {
                let (outline, site) = (sources.outline(&old.failure.finding.file), old.marks.site);
                outline.items.contains(&site.item) && !outline.between_items.contains(&site.text)
            };
            if let Some(marks) = likeness.marks(old)
                && !(likeness == Likeness::ItemRenamed && item_stands(sources))
            {
                waiting.entry((old_keys[at], marks)).or_default().push_back(at);
            }
        }
        for (known, key) in now.iter_mut().zip(&new_keys).filter(|(k, _)| k.is_unmatched()) {
            let queue = likeness.marks(known).and_then(|marks| waiting.get_mut(&(*key, marks)));
            if let Some(old) = queue.and_then(VecDeque::pop_front).and_then(|at| open[at].take()) {
                continue_as(known, old, likeness);
            }
        }
    }
    open.into_iter().flatten().collect()
}

fn continue_as(known: &mut Known, old: Known, likeness: Likeness) {
    let has_worsened =
        !known.is_test() && is_worse(&known.failure.measures(), &old.failure.measures());
    known.history = old.history;
    known.note('F');
    known.identity = old.identity;
    if has_worsened || known.failure.is_error && !old.failure.is_error {
        known.change = Change::New;
    } else if likeness == Likeness::Reasoned {
        known.change = Change::Changed;
    } else {
        (known.change, known.since) = (Change::Still, old.since);
    }
}

/// For each file that is gone, the file that holds exactly its content now.
fn renames(now: &[Known], open: &[Known], sources: &mut Sources<'_>) -> HashMap<String, String> {
    let by_content: HashMap<&str, &str> = now
        .iter()
        .filter_map(|known| Some((known.marks.content.as_deref()?, anchor(&known.failure))))
        .collect();
    let renamed = |old: &Known| {
        let (from, to) = (anchor(&old.failure), *by_content.get(old.marks.content.as_deref()?)?);
        (from != to && sources.outline(from).missing).then(|| (from.to_owned(), to.to_owned()))
    };
    open.iter().filter_map(renamed).collect()
}
