//! Renamed files: proving that one is, and carrying its keys to the new name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::keys::around_file;
use super::{ANY, Debt, Found};

/// With more pairs of files than this, only those that kept their name or text are compared.
const MAX_PAIRS: usize = 250_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: String,
    pub to: String,
}

/// What the work tree and its history say of a path from a key.
pub trait Past {
    fn exists(&mut self, file: &str) -> bool;
    fn text(&mut self, file: &str) -> Option<Vec<u8>>;
    /// The last text that was committed for a file that is gone.
    fn last_text(&mut self, gone: &str) -> Option<Vec<u8>>;
    /// Whether `file` was already there beside that text.
    fn stood_beside(&mut self, gone: &str, file: &str) -> bool;
}

/// The files that are gone with their keys, each with the new file that has findings of the same
/// kind and, as git has it, at least half of the same lines. No file takes part in two moves.
pub fn proven_moves(debt: &Debt, found: &Found, past: &mut dyn Past) -> Vec<Move> {
    let mut arrived = kinds_by_file(found.keys().filter(|key| !debt.keys.contains_key(*key)));
    let mut gone = kinds_by_file(debt.keys.keys().filter(|key| !found.contains_key(*key)));
    let all_of =
        |files: &BTreeMap<&str, Kinds>| Kinds::from_iter(files.values().flatten().cloned());
    let new_kinds = all_of(&arrived);
    gone.retain(|file, kinds| !kinds.is_disjoint(&new_kinds) && !past.exists(file));
    let old_kinds = all_of(&gone);
    arrived.retain(|_, kinds| !kinds.is_disjoint(&old_kinds));

    let old =
        Vec::from_iter(gone.keys().filter_map(|it| Some((*it, Lines::of(&past.last_text(it)?)))));
    let new =
        Vec::from_iter(arrived.keys().filter_map(|it| Some((*it, Lines::of(&past.text(it)?)))));
    let compares_all = old.len() * new.len() <= MAX_PAIRS;
    let mut pairs = Vec::new();
    for (from, before) in &old {
        for (to, after) in &new {
            let keeps_name = from.rsplit('/').next() == to.rsplit('/').next();
            if (compares_all || keeps_name || before == after)
                && !gone[from].is_disjoint(&arrived[to])
                && let score @ 50.. = before.percent_shared_with(after)
            {
                let same_ending =
                    from.bytes().rev().zip(to.bytes().rev()).take_while(|(a, b)| a == b);
                pairs.push((std::cmp::Reverse((score, same_ending.count())), *from, *to));
            }
        }
    }
    pairs.sort_unstable();
    let mut taken = BTreeSet::new();
    let mut moves = Vec::new();
    for (_, from, to) in pairs {
        if !taken.contains(from) && !taken.contains(to) && !past.stood_beside(from, to) {
            taken.extend([from, to]);
            moves.push(Move { from: from.to_owned(), to: to.to_owned() });
        }
    }
    moves.sort();
    moves
}

impl Move {
    /// Tells whether a key is of a file that one of `moves` took away.
    pub fn holds(moves: &[Self]) -> impl Fn(&str) -> bool {
        let sources = BTreeSet::from_iter(moves.iter().map(|it| it.from.as_str()));
        move |key| sources.contains(around_file(key).1)
    }
}

impl Debt {
    /// Gives each moved file's keys its new name, as far as `found` still has them there.
    pub fn follow(&mut self, moves: &[Move], found: &Found) {
        let targets = HashMap::<_, _>::from_iter(moves.iter().map(|it| (&*it.from, &*it.to)));
        let is_moved = Move::holds(moves);
        for (key, count) in Vec::from_iter(self.keys.extract_if(.., |key, _| is_moved(key))) {
            let (before, from, after) = around_file(&key);
            let to = targets[from];
            // A message may name its file too.
            let spellings = [after.replace(from, to), after.to_owned()];
            let mut renamed = spellings.into_iter().map(|after| format!("{before}{to}{after}"));
            if let Some((key, &seen)) = renamed.find_map(|key| found.get_key_value(&key)) {
                self.keys.entry(key.clone()).or_insert(if count == ANY {
                    ANY
                } else {
                    count.min(seen)
                });
            }
        }
    }
}

/// Keys less their file.
type Kinds = BTreeSet<String>;

fn kinds_by_file<'a>(keys: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Kinds> {
    let mut files = BTreeMap::<_, Kinds>::new();
    for (before, file, after) in keys.map(|key| around_file(key)).filter(|it| !it.1.is_empty()) {
        files.entry(file).or_default().insert(format!("{before}{}", after.replace(file, "")));
    }
    files
}

/// The hashes of a text's lines that are not blank, sorted.
#[derive(PartialEq)]
struct Lines(Vec<u64>);

impl Lines {
    fn of(text: &[u8]) -> Self {
        let hash = |line: &[u8]| {
            let mut hasher = DefaultHasher::new();
            line.hash(&mut hasher);
            hasher.finish()
        };
        let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let mut hashes = Vec::from_iter(lines.filter(|line| !line.is_empty()).map(hash));
        hashes.sort_unstable();
        Self(hashes)
    }

    fn percent_shared_with(&self, other: &Self) -> usize {
        let mut theirs = other.0.iter().peekable();
        let is_shared = |line: &&u64| {
            while theirs.next_if(|their| their < line).is_some() {}
            theirs.next_if_eq(line).is_some()
        };
        let shared = self.0.iter().filter(is_shared).count();
        (100 * shared).checked_div(self.0.len().max(other.0.len())).unwrap_or(100)
    }
}
