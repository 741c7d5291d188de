//! Decides which of a run's failures are ones that were already known.

use std::collections::{HashMap, VecDeque};

use super::identity::anchor;
use super::outline::{Site, Sources};
use super::{Change, Confidence, Known};
use crate::sites::{self, Part};
use crate::wording::{is_about_whole_file, is_worse};

/// Ways to be the same failure, surest first. Each pairs only what the earlier ones left.
#[derive(Clone, Copy)]
enum Likeness {
    Untouched,
    /// The same line of the same item, among other neighbours.
    Moved,
    /// The same line, and the item that held it no longer exists, or never really held it.
    ItemRenamed,
    /// The same place and reason, with the line rewritten.
    Edited,
    /// The same line of the same item beside this neighbour, where an equal line does not fail.
    Beside(fn(&sites::Site) -> u32),
    /// The same reason among these words, and the line that held it is gone, as after a formatter.
    Rewrapped(fn(&sites::Site) -> u32),
    /// The same reason and a measure, on a rewritten line that kept its start and this other end.
    Trimmed(fn(&sites::Site) -> u32),
    /// The same reason, about the file and not the line at which it is shown.
    WholeFile,
    /// The same test or place, for another reason.
    Reasoned,
}

impl Likeness {
    const ALL: [Self; 13] = [
        Self::Untouched,
        Self::Moved,
        Self::ItemRenamed,
        Self::Edited,
        Self::Beside(|it| it.above),
        Self::Beside(|it| it.below),
        Self::Rewrapped(|it| it.before),
        Self::Rewrapped(|it| it.after),
        Self::Trimmed(|it| it.tail),
        Self::Trimmed(|it| it.above),
        Self::Trimmed(|it| it.below),
        Self::WholeFile,
        Self::Reasoned,
    ];

    /// What two failures with one key must share. `None` if this one cannot be paired so.
    fn marks(self, known: &Known) -> Option<[u64; 4]> {
        let (why, Site { item, text, neighbours }) = (known.marks.why, known.marks.site);
        let finer = known.marks.finer;
        match (self, known.is_test()) {
            (Self::Untouched, false) => Some([why, item, text, neighbours]),
            (Self::Moved, false) => Some([why, item, text, 0]),
            (Self::ItemRenamed, false) | (Self::Untouched, true) => Some([why, 0, text, 0]),
            (Self::Edited, false) => Some([why, item, 0, neighbours]),
            (Self::Beside(other), false) => Some([why, item, text, other(&finer?).into()]),
            (Self::Rewrapped(words), false) => {
                let finer = finer.filter(|it| it.has_own_words(&known.failure.measures()))?;
                Some([why, 0, 0, words(&finer).into()])
            }
            (Self::Trimmed(other), false) => {
                let finer = finer.filter(|_| !known.failure.measures().is_empty())?;
                Some([why, item, finer.head.into(), other(&finer).into()])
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

    /// The function that the two must share too, if both know theirs.
    fn function(self, known: &Known) -> Option<u32> {
        let is_bound = matches!(self, Self::Moved | Self::Beside(_) | Self::Rewrapped(_));
        known.marks.finer.filter(|_| is_bound).map(|it| it.item)
    }

    /// Whether the source still shows `old`'s place, so that it cannot have been carried off so.
    fn is_ruled_out(self, old: &Known, sources: &mut Sources<'_>) -> bool {
        let (file, site, finer) = (&old.failure.finding.file, old.marks.site, old.marks.finer);
        match self {
            Self::ItemRenamed => {
                let outline = sources.outline(file);
                outline.items.contains(&site.item)
                    && !outline.between_items.contains(&site.text)
                    && finer.is_none_or(|it| sources.finer(file).holds(&Part::Item(it.item)))
            }
            Self::Rewrapped(_) => finer.is_some_and(|sites::Site { item, text, .. }| {
                sources.finer(file).holds(&Part::Line { item, text })
            }),
            _ => false,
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

    let has_twin = twins(now, &new_keys, sources);

    let mut open: Vec<Option<Known>> = open.into_iter().map(Some).collect();
    for likeness in Likeness::ALL {
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (at, old) in open.iter().enumerate() {
            let Some(old) = old else { continue };
            if let Some(marks) = likeness.marks(old)
                && !likeness.is_ruled_out(old, sources)
            {
                let traits = (old_keys[at], marks, likeness.function(old));
                waiting.entry(traits).or_default().push_back(at);
            }
        }
        for (at, known) in now.iter_mut().enumerate().filter(|(_, known)| known.is_unmatched()) {
            let Some(marks) = likeness.marks(known) else { continue };
            let is_ambiguous = matches!(likeness, Likeness::Moved) && has_twin[at];
            let functions = [likeness.function(known).filter(|_| !is_ambiguous), None];
            let next = |function| waiting.get_mut(&(new_keys[at], marks, function))?.pop_front();
            if let Some(old) = functions.into_iter().find_map(next).and_then(|at| open[at].take()) {
                continue_as(known, old, likeness);
            }
        }
    }
    open.into_iter().flatten().collect()
}

/// For each of `now`, whether its function has an equal line with no such failure.
fn twins(now: &[Known], keys: &[usize], sources: &mut Sources<'_>) -> Vec<bool> {
    let spot = |at: usize| now[at].marks.finer.map(|it| (keys[at], it.item, it.text, it.column));
    let mut alike = HashMap::<_, usize>::new();
    for spot in (0..now.len()).filter_map(spot) {
        *alike.entry(spot).or_default() += 1;
    }
    let has_twin = |at: usize| {
        spot(at).is_some_and(|spot @ (_, item, text, _)| {
            sources.finer(&now[at].failure.finding.file).count(&Part::Line { item, text })
                > alike[&spot]
        })
    };
    (0..now.len()).map(has_twin).collect()
}

fn continue_as(known: &mut Known, old: Known, likeness: Likeness) {
    let has_worsened =
        !known.is_test() && is_worse(&known.failure.measures(), &old.failure.measures());
    known.history = old.history;
    known.note('F');
    known.identity = old.identity;
    if has_worsened || known.failure.is_error && !old.failure.is_error {
        known.change = Change::New;
    } else if matches!(likeness, Likeness::Reasoned) {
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
