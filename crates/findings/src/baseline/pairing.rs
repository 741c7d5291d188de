//! Decides which marks are of the same finding.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::mark::Mark;
use crate::sites::{Part, Site, Sources};
use crate::wording::is_worse;

/// A mark, and the file that it is in. Only marks of one group can pair.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub group: &'a str,
    pub file: &'a str,
    pub mark: &'a Mark,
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
    /// The same line of the same item, among other neighbours.
    Moved,
    /// The same spot, with another message: a type that it names has changed.
    Reworded,
    /// The same line, and the item that held it no longer exists.
    ItemRenamed {
        reworded: bool,
    },
    /// The same line in another item, to which this neighbour went with it.
    Extracted(fn(&Site) -> u32),
    /// The same message in the same item, on a rewritten line that kept these two traits.
    Edited(fn(&Site) -> [u32; 2]),
    /// The same message at the very start of the file, where tools put what they say of all of it.
    /// On this side, that line declares nothing.
    AtStart(Age),
}

impl Likeness {
    const ALL: [Self; 13] = [
        Self::Untouched,
        Self::Moved,
        Self::Reworded,
        Self::ItemRenamed { reworded: false },
        Self::ItemRenamed { reworded: true },
        Self::Extracted(|it| it.above),
        Self::Extracted(|it| it.below),
        Self::Edited(|it| [it.head, it.tail]),
        Self::Edited(|it| [it.head, it.above]),
        Self::Edited(|it| [it.head, it.below]),
        Self::Edited(|it| [it.above, it.below]),
        Self::AtStart(Age::New),
        Self::AtStart(Age::Old),
    ];

    /// What two marks must share. `None` if this one cannot be paired so.
    fn traits(self, member: Member<'_>, age: Age, sources: &Sources<'_>) -> Option<[u32; 5]> {
        let Mark { why, ref site, .. } = *member.mark;
        let Site { item, text, column, above, below, .. } = *site;
        let stands = |part| sources.outline(member.file).holds(&part);
        match self {
            Self::Untouched => Some([why, item, text, above, below]),
            _ if text == 0 => None,
            Self::Moved => Some([why, item, text, 0, 0]),
            Self::Reworded => Some([column, item, text, 0, 0]),
            Self::ItemRenamed { reworded } => (age == Age::New || !stands(Part::Item(item)))
                .then_some([if reworded { column } else { why }, text, 0, 0, 0]),
            Self::Extracted(neighbour) => {
                let head = neighbour(site);
                (stands(Part::Head { item, head }) == (age == Age::New))
                    .then_some([why, text, head, 0, 0])
            }
            Self::Edited(kept) => Some([why, item, kept(site)[0], kept(site)[1], 0]),
            Self::AtStart(bare) => (above == 0 && column == 0 && (item == 0 || age != bare))
                .then_some([why, 0, 0, 0, 0]),
        }
    }
}

/// For each of `new`, the one of `old` that it continues and is no worse than.
pub(super) fn pair(
    old: &[Member<'_>],
    new: &[Member<'_>],
    sources: &Sources<'_>,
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
            let fits =
                |was: &mut usize| !is_worse(&new[at].mark.measures, &old[*was].mark.measures);
            let traits = likeness.traits(new[at], Age::New, sources);
            pairs[at] =
                traits.and_then(|it| waiting.get_mut(&(new[at].group, it))?.pop_front_if(fits));
            pairs[at].inspect(|was| is_taken[*was] = true).is_none()
        });
        old_left.retain(|at| !is_taken[*at]);
    }
    pairs
}

/// [`pair`], for the marks that two copies of the file have under one key.
pub(super) fn pair_marks(
    file: &str,
    old: &[Mark],
    new: &[Mark],
    sources: &Sources<'_>,
) -> Vec<Option<usize>> {
    let [old, new] = [old, new]
        .map(|marks| Vec::from_iter(marks.iter().map(|mark| Member { group: "", file, mark })));
    pair(&old, &new, sources)
}

/// In this order, a finding that does not fit the next in line fits none.
fn worst_first(members: &[Member<'_>]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..members.len());
    order.sort_by_key(|at| Reverse(&members[*at].mark.measures));
    order
}
