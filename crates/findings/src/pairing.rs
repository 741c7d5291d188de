//! Decides which marks are of the same finding, for the baseline and for `ck` alike.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use crate::mark::Mark;
use crate::neighbourhood::Neighbourhood;
use crate::sites::{Part, Site, Sources};
use crate::wording::is_worse;

/// How many marks that share a likeness's traits are tried for one finding.
const MAX_TRIED: usize = 16;

/// A mark, and the file that it is in. Only marks of one group can pair.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub group: &'a str,
    pub file: &'a str,
    pub mark: &'a Mark,
    /// Whether its item has an equal line with no such finding, so that its text does not place it.
    pub has_twin: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Old,
    New,
}

/// Ways to be the same finding, surest first. Each pairs only what the earlier ones left.
#[derive(Clone, Copy)]
enum Likeness {
    Untouched,
    /// The same, but for the blocks around it.
    BlockEdited,
    /// The same line of the same item, among other neighbours.
    Moved,
    /// First recorded as the same, whatever updates have followed.
    Original,
    /// The same spot, with another message: a type that it names has changed.
    Reworded {
        in_place: bool,
    },
    /// The same line, and the item that held it no longer exists.
    ItemRenamed {
        reworded: bool,
    },
    /// The same line in another item, to which this neighbour went with it.
    Extracted(fn(&Site) -> u32),
    /// The same message with the same words on both sides, in the same item unless that is gone.
    AmongWords {
        renamed: bool,
    },
    /// The same message among these words, and the line that held it is gone, as after a formatter.
    Rewrapped {
        words: fn(&Site) -> u32,
        renamed: bool,
    },
    /// The same message in the same item, on a rewritten line that starts and ends as it did.
    SameEnds,
    /// The same message in the same item, on a line that kept these two traits.
    Edited(fn(&Site) -> [u32; 2]),
    /// The same message at the very start of the file, where tools put what they say of all of it.
    /// On this side, that line declares nothing.
    AtStart(Age),
}

impl Likeness {
    const ALL: [Self; 22] = [
        Self::Untouched,
        Self::BlockEdited,
        Self::Moved,
        Self::Original,
        Self::Reworded { in_place: true },
        Self::Reworded { in_place: false },
        Self::ItemRenamed { reworded: false },
        Self::ItemRenamed { reworded: true },
        Self::Extracted(|it| it.above),
        Self::Extracted(|it| it.below),
        Self::AmongWords { renamed: false },
        Self::AmongWords { renamed: true },
        Self::Rewrapped { words: |it| it.before, renamed: false },
        Self::Rewrapped { words: |it| it.after, renamed: false },
        Self::Rewrapped { words: |it| it.before, renamed: true },
        Self::Rewrapped { words: |it| it.after, renamed: true },
        Self::SameEnds,
        Self::Edited(|it| [it.head, it.above]),
        Self::Edited(|it| [it.head, it.below]),
        Self::Edited(|it| [it.above, it.below]),
        Self::AtStart(Age::New),
        Self::AtStart(Age::Old),
    ];

    /// What two marks must share. `None` if this one cannot be paired so.
    fn traits(self, member: Member<'_>, age: Age, sources: &Sources<'_>) -> Option<[u32; 5]> {
        let Mark { why, origin, ref site, ref measures } = *member.mark;
        let Site { item, text, column, above, below, .. } = *site;
        let stands = |part| sources.outline(member.file).holds(&part);
        match self {
            Self::Untouched => {
                Some([why, item, text, above << 16 | below, site.statement << 20 ^ site.block])
            }
            Self::BlockEdited => Some([why, item, text, above, below]),
            _ if text == 0 => None,
            Self::Moved | Self::Original | Self::SameEnds if member.has_twin => None,
            Self::Reworded { in_place: true } => Some([column, item, text, above, below]),
            Self::Reworded { .. } if member.has_twin => None,
            Self::Moved => Some([why, item, text, 0, 0]),
            Self::Original => Some([origin, 0, 0, 0, 0]),
            Self::Reworded { .. } => Some([column, item, text, 0, 0]),
            Self::ItemRenamed { reworded } => (age == Age::New || !stands(Part::Item(item)))
                .then_some([if reworded { column } else { why }, text, 0, 0, 0]),
            Self::Extracted(neighbour) => {
                let head = neighbour(site);
                (stands(Part::Head { item, head }) == (age == Age::New))
                    .then_some([why, text, head, 0, 0])
            }
            Self::AmongWords { renamed: false } => Some([why, item, site.before, site.after, 0]),
            Self::AmongWords { .. } => (age == Age::New || !stands(Part::Item(item))).then_some([
                why,
                site.before,
                site.after,
                0,
                0,
            ]),
            Self::Rewrapped { .. } if !site.has_own_words(measures) => None,
            Self::Rewrapped { words, renamed } => {
                let held = if renamed { Part::Item(item) } else { Part::Line { item, text } };
                let item = if renamed { 0 } else { item };
                (age == Age::New || !stands(held)).then_some([why, item, words(site), 0, 0])
            }
            Self::SameEnds => Some([why, item, site.head, site.tail, 0]),
            Self::Edited(kept) => Some([why, item, kept(site)[0], kept(site)[1], 0]),
            Self::AtStart(bare) => (above == 0 && column == 0 && (item == 0 || age != bare))
                .then_some([why, 0, 0, 0, 0]),
        }
    }

    /// Whether the code around the two bears it out. Shared traits can be as slight as an `except:`.
    fn is_borne_out(self, old: &Mark, new: &Neighbourhood, has_twin: bool) -> bool {
        let was = &old.site;
        match self {
            Self::Untouched | Self::AtStart(_) => true,
            Self::Original if old.has_changed() => true,
            _ if new.is_in_another_block(was) => false,
            Self::BlockEdited => true,
            Self::AmongWords { .. } => !has_twin || !new.has_stayed(was),
            _ if new.is_in_place(was) || new.starts_same_branch(was) => true,
            Self::Original => false,
            Self::Moved | Self::Reworded { .. } if new.is_distinctive() => {
                new.is_named() || new.keeps_a_neighbour(was) || !new.was_rewritten(was)
            }
            Self::Moved | Self::Reworded { .. } => !new.has_left(was) && new.stays_between(was),
            Self::ItemRenamed { .. } => new.is_distinctive() || new.keeps_all_but_names(was),
            Self::Extracted(neighbour) => new.is_distinctive_with(neighbour(was)),
            Self::SameEnds => {
                !new.has_left(was) && (new.is_distinctive() || new.stays_between(was))
            }
            Self::Rewrapped { .. } | Self::Edited(_) => !new.has_left(was),
        }
    }
}

/// For each of `new`, which are in the files as they are now, the one of `old` that it continues and
/// is no worse than.
pub(crate) fn pair(
    old: &[Member<'_>],
    new: &[Member<'_>],
    sources: &Sources<'_>,
) -> Vec<Option<usize>> {
    pair_if(old, new, sources, |likeness, old, Member { file, mark, has_twin, .. }| {
        let here = Neighbourhood::of(sources.outline(file), mark.site);
        here.is_none_or(|here| likeness.is_borne_out(old, &here, has_twin))
    })
}

fn pair_if(
    old: &[Member<'_>],
    new: &[Member<'_>],
    sources: &Sources<'_>,
    is_borne_out: impl Fn(Likeness, &Mark, Member<'_>) -> bool,
) -> Vec<Option<usize>> {
    let mut pairs = vec![None; new.len()];
    let mut is_taken = vec![false; old.len()];
    let (mut old_left, mut new_left) = (worst_first(old), worst_first(new));
    for likeness in Likeness::ALL {
        if old_left.is_empty() || new_left.is_empty() {
            break;
        }
        let mut waiting = HashMap::<_, VecDeque<usize>>::new();
        for &at in &old_left {
            if let Some(traits) = likeness.traits(old[at], Age::Old, sources) {
                waiting.entry((old[at].group, traits)).or_default().push_back(at);
            }
        }
        new_left.retain(|&at| {
            let fits = |was: &usize| {
                let was = old[*was].mark;
                !is_worse(&new[at].mark.measures, &was.measures)
                    && is_borne_out(likeness, was, new[at])
            };
            pairs[at] = likeness.traits(new[at], Age::New, sources).and_then(|traits| {
                let queue = waiting.get_mut(&(new[at].group, traits))?;
                queue.remove(queue.iter().take(MAX_TRIED).position(fits)?)
            });
            pairs[at].inspect(|was| is_taken[*was] = true).is_none()
        });
        old_left.retain(|at| !is_taken[*at]);
    }
    pairs
}

/// For each of `all`, whether its item has an equal line with no such finding.
pub(crate) fn twins(all: &[(&str, &str, Site)], sources: &Sources<'_>) -> Vec<bool> {
    let spot = |&(key, _, Site { item, text, column, .. })| (key, item, text, column);
    let mut alike = HashMap::<_, usize>::new();
    all.iter().for_each(|it| *alike.entry(spot(it)).or_default() += 1);
    let has_twin = |it @ &(_, file, Site { item, text, .. })| {
        sources.outline(file).count(&Part::Line { item, text }) > alike[&spot(it)]
    };
    all.iter().map(has_twin).collect()
}

/// [`pair`], for the marks that two copies of the file have under one key. Any number of edits may
/// lie between those, so they go by their traits alone.
pub(crate) fn pair_marks(
    file: &str,
    old: &[Mark],
    new: &[Mark],
    sources: &Sources<'_>,
) -> Vec<Option<usize>> {
    let member = |mark| Member { group: "", file, mark, has_twin: false };
    let [old, new] = [old, new].map(|marks| Vec::from_iter(marks.iter().map(member)));
    pair_if(&old, &new, sources, |_, _, _| true)
}

/// In this order, a finding that is worse than the next in line is worse than all.
fn worst_first(members: &[Member<'_>]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..members.len());
    order.sort_by_key(|at| Reverse(&members[*at].mark.measures));
    order
}

#[cfg(test)]
mod tests;
