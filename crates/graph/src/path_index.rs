//! A growing list of paths, searched by part. Many paths and many steps cost their sum, not their product.

use checkride_model::RelPath;
use checkride_tree::Region;
use rustc_hash::FxHashMap;

use crate::scope::Part;

/// It holds only places in the list. The caller keeps what each path stands for.
#[derive(Default)]
pub(crate) struct PathIndex {
    count: usize,
    /// Rising.
    at: FxHashMap<RelPath, Vec<usize>>,
    at_or_below: FxHashMap<RelPath, Vec<usize>>,
    /// Most scopes share the part for what no target owns, and every path lies below its base.
    answers: FxHashMap<Part, Answer>,
}

/// Those of the places in `asked` that bear on a part.
struct Answer {
    asked: std::ops::Range<usize>,
    places: Vec<usize>,
}

impl PathIndex {
    pub fn push(&mut self, path: &RelPath) {
        self.at.entry(path.clone()).or_default().push(self.count);
        for dir in path.ancestors() {
            self.at_or_below.entry(dir).or_default().push(self.count);
        }
        self.count += 1;
    }

    /// The places from `start` on that bear on `part`, rising. `bears_on` must be the same test in
    /// every call, and is asked only of a path at, above or below the region's base.
    pub fn in_part(
        &mut self,
        part: &Part,
        start: usize,
        bears_on: impl Fn(usize, &Region) -> bool,
    ) -> &[usize] {
        if start >= self.count {
            return &[];
        }
        let unasked = || Answer { asked: start..start, places: Vec::new() };
        let answer = self.answers.entry(part.clone()).or_insert_with(unasked);
        if start < answer.asked.start {
            *answer = unasked();
        }
        if answer.asked.end < self.count {
            let (base, known) = (part.region.base(), answer.places.len());
            let above = base.ancestors().skip(1).filter_map(|dir| self.at.get(&dir));
            let near = above.chain(self.at_or_below.get(base));
            let new = near.flat_map(|places| from(places, answer.asked.end));
            answer.places.extend(new.filter(|place| bears_on(**place, &part.region)));
            answer.places[known..].sort();
            answer.asked.end = self.count;
        }
        from(&answer.places, start)
    }
}

fn from(rising: &[usize], start: usize) -> &[usize] {
    &rising[rising.partition_point(|place| *place < start)..]
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use checkride_tree::{Change, ChangeKind, Pattern, Patterns};

    use super::*;

    #[test]
    fn it_finds_what_a_look_at_every_path_would() {
        use ChangeKind::{Edited, Reshaped, Scratch, Subtree};
        let random = &mut fastrand::Rng::with_seed(7);
        let path = |random: &mut fastrand::Rng| {
            let names = (0..random.usize(..4)).map(|_| ["a", "a-b", "b"][random.usize(..3)]);
            names.fold(RelPath::root(), |dir, name| dir.join(name))
        };
        let parts = Vec::from_iter((0..30).map(|_| {
            let glob = ["**", "*", "**/b", "a*/a"][random.usize(..4)];
            let region = Region::new(Patterns::default().parse(&path(random), glob).unwrap());
            Part::new(region.without(&[Pattern::all(path(random).join("a"))]), "part")
        }));
        let (mut index, mut changes) = (PathIndex::default(), Vec::new());
        for _ in 0..300 {
            let change =
                Change::new(path(random), [Edited, Reshaped, Scratch, Subtree][random.usize(..4)]);
            index.push(&change.path);
            changes.push(change);
            let (part, start) =
                (&parts[random.usize(..parts.len())], random.usize(..=changes.len()));
            let reaches = |at: usize, region: &Region| region.is_reached_by(&changes[at]);
            let plain = (start..changes.len()).filter(|at| reaches(*at, &part.region));
            assert_eq!(index.in_part(part, start, reaches), Vec::from_iter(plain));
        }
    }

    #[test]
    fn a_path_is_tested_once_for_each_part_that_it_is_near() {
        let roots = Vec::from_iter((0..100).map(|it| RelPath::new(format!("packages/p{it}"))));
        let shared = Part::new(Region::all(RelPath::root()), "shared");
        let (mut index, tests) = (PathIndex::default(), Cell::new(0));
        roots.iter().for_each(|root| index.push(&root.join("made")));
        for root in roots {
            for part in [&Part::new(Region::all(root), "own"), &shared] {
                index.in_part(part, 0, |_, _| tests.replace(tests.get() + 1) == 0);
            }
        }
        assert_eq!(tests.get(), 200);
    }
}
