//! Decides which of a run's failures are ones that were already known.

use std::collections::{HashMap, VecDeque};

use super::identity::anchor;
use super::outline::{Site, Sources};
use super::{Change, Confidence, Known};
use crate::mark::Mark;
use crate::pairing::{Member, pair, twins};
use crate::sites::{WIDE, shortened};
use crate::wording::{is_about_whole_file, is_worse};

/// Ways to be the same failure, surest first. Each pairs only what the earlier ones left.
#[derive(Clone, Copy)]
enum Likeness {
    Untouched,
    /// As the baseline pairs its findings. The next three serve failures that have no mark for it.
    Marked,
    /// The same line of the same item, among other neighbours.
    Moved,
    /// The same line, and the item that held it no longer exists, or never really held it.
    ItemRenamed,
    /// The same place and reason, with the line rewritten.
    Edited,
    /// The same reason, about the file and not the line at which it is shown.
    WholeFile,
    /// The same test or place, for another reason.
    Reasoned,
}

impl Likeness {
    const ALL: [Self; 7] = [
        Self::Untouched,
        Self::Marked,
        Self::Moved,
        Self::ItemRenamed,
        Self::Edited,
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
            (Self::Marked, _) | (_, true) => None,
        }
    }

    /// Whether `old` has had a surer test, or the source still shows the place that it would leave.
    fn is_ruled_out(self, old: &Known, sources: &mut Sources<'_>) -> bool {
        let (file, site) = (&old.failure.finding.file, old.marks.site);
        match self {
            Self::Moved | Self::ItemRenamed | Self::Edited if old.marks.finer.is_some() => true,
            Self::ItemRenamed => {
                let outline = sources.outline(file);
                outline.items.contains(&site.item) && !outline.between_items.contains(&site.text)
            }
            _ => false,
        }
    }
}

/// Where a failure lives now, and its key there.
type Home = (String, String);

/// Gives each of `now` the identity and history of the failure that it continues, if there is one.
/// Returns the rest of `open`.
pub(super) fn inherit(
    now: &mut [Known],
    open: Vec<Known>,
    sources: &mut Sources<'_>,
) -> Vec<Known> {
    let renames = renames(now, &open, sources);
    let home = |known: &Known| {
        let file = anchor(&known.failure);
        let file = renames.get(file).map_or(file, String::as_str);
        let what = &known.marks.what;
        let what = if known.is_test() { what.clone() } else { what.replace('\'', "\"") };
        (file.to_owned(), format!("{file}|{what}"))
    };
    let [old_homes, new_homes] = [&open[..], now].map(|all| Vec::from_iter(all.iter().map(home)));

    let mut open: Vec<Option<Known>> = open.into_iter().map(Some).collect();
    for likeness in Likeness::ALL {
        if matches!(likeness, Likeness::Marked) {
            for (at, was) in by_marks(now, &new_homes, &open, &old_homes, sources) {
                continue_as(&mut now[at], open[was].take().expect("each pairs once"));
            }
            continue;
        }
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (at, old) in open.iter().enumerate() {
            let Some(old) = old else { continue };
            if let Some(marks) = likeness.marks(old)
                && !likeness.is_ruled_out(old, sources)
            {
                waiting.entry((&old_homes[at].1, marks)).or_default().push_back(at);
            }
        }
        for (at, known) in now.iter_mut().enumerate().filter(|(_, known)| known.is_unmatched()) {
            let next = |marks| waiting.get_mut(&(&new_homes[at].1, marks))?.pop_front();
            if let Some(old) = likeness.marks(known).and_then(next).and_then(|at| open[at].take()) {
                continue_as(known, old);
            }
        }
    }
    open.into_iter().flatten().collect()
}

/// The unmatched of `now` that the baseline's rules pair, each with its place in `open`.
fn by_marks(
    now: &[Known],
    new_homes: &[Home],
    open: &[Option<Known>],
    old_homes: &[Home],
    sources: &Sources<'_>,
) -> Vec<(usize, usize)> {
    let mark = |(at, known): (usize, &Known)| {
        let why = shortened(known.marks.why, WIDE);
        Some((at, Mark::new(known.marks.finer?, why, known.failure.measures())))
    };
    let old = open.iter().enumerate().filter_map(|(at, known)| mark((at, known.as_ref()?)));
    let new = now.iter().enumerate().filter(|(_, known)| known.is_unmatched()).filter_map(mark);
    let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let spots = now.iter().zip(new_homes);
    let spots =
        spots.map(|(it, (file, key))| (&**key, &**file, it.marks.finer.unwrap_or_default()));
    let has_twin = twins(&Vec::from_iter(spots), &sources.finer);
    let sides = [(&old, old_homes, &[][..]), (&new, new_homes, &has_twin)];
    let [before, after] = sides.map(|(marks, homes, has_twin)| {
        Vec::from_iter(marks.iter().map(|(at, mark)| {
            let (file, group) = &homes[*at];
            Member { group, file, mark, has_twin: has_twin.get(*at) == Some(&true) }
        }))
    });
    let pairs = pair(&before, &after, &sources.finer).into_iter().zip(&new);
    pairs.filter_map(|(was, (at, _))| Some((*at, old[was?].0))).collect()
}

fn continue_as(known: &mut Known, old: Known) {
    let has_worsened =
        !known.is_test() && is_worse(&known.failure.measures(), &old.failure.measures());
    known.history = old.history;
    known.note('F');
    known.identity = old.identity;
    if has_worsened || known.failure.is_error && !old.failure.is_error {
        known.change = Change::New;
    } else if known.marks.why != old.marks.why {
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
