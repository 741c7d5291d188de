//! Renamed files: proving that one is, and carrying its keys to the new name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::found::{claims, keys_for};
use super::keys::{around_file, rule_of};
use super::{ANY, Debt, Found, Grant, Keys, Sources};
use crate::delta::fnv;

/// With no more pairs of files than this, each is compared. Otherwise only the likely ones are.
const MAX_PAIRS: usize = 10_000;
/// A line that more files than this have says little about which of them moved.
const MAX_OWNERS: usize = 8;
/// How many files to each side of its path one is compared with.
const LIKELY: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: String,
    pub to: String,
}

/// What the work tree and its history say of the paths in keys.
pub trait Past {
    fn is_gone(&self, file: &str) -> bool;
    fn text(&self, file: &str) -> Option<Vec<u8>>;
    /// The last text that was committed for each file that is gone.
    fn last_texts(&mut self, gone: &[&str], arrived: &[&str]) -> Vec<Option<Vec<u8>>>;
    /// Whether a file that has arrived was already there beside that text.
    fn stood_beside(&self, gone: &str, arrived: &str) -> bool;
}

struct File<'a> {
    path: &'a str,
    rules: BTreeSet<&'a str>,
    /// The hashes of its lines that are not blank, sorted.
    lines: Vec<u64>,
}

/// The files that are gone with their keys, each with the new file that has findings of the same
/// rule and, as git has it, at least half of the same lines. No file takes part in two moves.
pub fn proven_moves(debt: &Debt, found: &Found, past: &mut dyn Past) -> Vec<Move> {
    let mut arrived = rules_by_file(found.news().map(|it| &it.key));
    let mut gone = rules_by_file(debt.keys.keys());
    let new_rules = BTreeSet::from_iter(arrived.values().flatten().copied());
    gone.retain(|file, rules| !rules.is_disjoint(&new_rules) && past.is_gone(file));
    let old_rules = BTreeSet::from_iter(gone.values().flatten().copied());
    arrived.retain(|_, rules| !rules.is_disjoint(&old_rules));

    let paths = [&gone, &arrived].map(|files| Vec::from_iter(files.keys().copied()));
    let texts = gone.into_iter().zip(past.last_texts(&paths[0], &paths[1]));
    let mut old = Vec::from_iter(texts.filter_map(|(file, text)| Some(File::new(file, &text?))));
    let mut new = Vec::from_iter(arrived.into_iter().filter_map(|file| {
        let text = past.text(file.0)?;
        Some(File::new(file, &text))
    }));
    let mut moves = Vec::new();
    for likely in [by_text, by_rare_lines, by_path, by_rank] {
        let is_exhaustive = old.len() * new.len() <= MAX_PAIRS;
        let pairs = if is_exhaustive { all_pairs(&old, &new) } else { likely(&old, &new) };
        let taken = settle(&old, &new, pairs, past, &mut moves);
        if is_exhaustive {
            break;
        }
        old.retain(|file| !taken.contains(file.path));
        new.retain(|file| !taken.contains(file.path));
    }
    moves.sort();
    moves
}

/// Indices into the old files and the new.
type Pairs = Vec<(usize, usize)>;

/// Adds the pairs that are moves, best first. Returns their files.
fn settle<'a>(
    old: &[File<'a>],
    new: &[File<'a>],
    pairs: Pairs,
    past: &dyn Past,
    moves: &mut Vec<Move>,
) -> HashSet<&'a str> {
    let scored = pairs.into_iter().filter_map(|(from, to)| {
        let (from, to) = (&old[from], &new[to]);
        let score = (!from.rules.is_disjoint(&to.rules)).then(|| from.percent_shared_with(to))?;
        let ending = from.path.bytes().rev().zip(to.path.bytes().rev()).take_while(|(a, b)| a == b);
        (score >= 50).then(|| (Reverse((score, ending.count())), from.path, to.path))
    });
    let mut scored = Vec::from_iter(scored);
    scored.sort_unstable();
    let mut taken = HashSet::new();
    for (_, from, to) in scored {
        if !taken.contains(from) && !taken.contains(to) && !past.stood_beside(from, to) {
            taken.extend([from, to]);
            moves.push(Move { from: from.to_owned(), to: to.to_owned() });
        }
    }
    taken
}

fn all_pairs(old: &[File<'_>], new: &[File<'_>]) -> Pairs {
    (0..old.len()).flat_map(|from| (0..new.len()).map(move |to| (from, to))).collect()
}

/// The files with equal lines, each with the one that has its place among them.
fn by_text(old: &[File<'_>], new: &[File<'_>]) -> Pairs {
    let mut equals = HashMap::<_, [Vec<usize>; 2]>::new();
    for (side, files) in [old, new].into_iter().enumerate() {
        for (at, file) in files.iter().enumerate() {
            equals.entry(&file.lines).or_default()[side].push(at);
        }
    }
    equals.into_values().flat_map(|[from, to]| from.into_iter().zip(to)).collect()
}

/// Each new file, with those that share the most lines with it that few others have.
fn by_rare_lines(old: &[File<'_>], new: &[File<'_>]) -> Pairs {
    let mut owners = HashMap::<u64, Vec<usize>>::new();
    for (at, file) in old.iter().enumerate() {
        file.lines.chunk_by(|a, b| a == b).for_each(|it| owners.entry(it[0]).or_default().push(at));
    }
    let likely = |(to, file): (usize, &File<'_>)| {
        let shared = file.lines.iter().filter_map(|line| owners.get(line));
        let mut votes = BTreeMap::<usize, usize>::new();
        for from in shared.filter(|all| all.len() <= MAX_OWNERS).flatten() {
            *votes.entry(*from).or_default() += 1;
        }
        let mut votes = Vec::from_iter(votes);
        votes.sort_by_key(|(_, count)| Reverse(*count));
        votes.into_iter().take(MAX_OWNERS).map(move |(from, _)| (from, to))
    };
    new.iter().enumerate().flat_map(likely).collect()
}

/// Each new file, with those whose paths end most like its own.
fn by_path(old: &[File<'_>], new: &[File<'_>]) -> Pairs {
    let backwards = |file: &File<'_>| Vec::from_iter(file.path.bytes().rev());
    let mut sorted = Vec::from_iter(old.iter().map(backwards).zip(0..));
    sorted.sort_unstable();
    let likely = |(to, file): (usize, &File<'_>)| {
        let path = backwards(file);
        let at = sorted.partition_point(|(other, _)| *other < path);
        sorted
            .iter()
            .skip(at.saturating_sub(LIKELY))
            .take(2 * LIKELY)
            .map(move |(_, from)| (*from, to))
    };
    new.iter().enumerate().flat_map(likely).collect()
}

/// Files that nothing else tells apart, in the order of their rules and then of their paths.
fn by_rank(old: &[File<'_>], new: &[File<'_>]) -> Pairs {
    let ranked = |files: &[File<'_>]| {
        let mut order = Vec::from_iter(0..files.len());
        order.sort_by_key(|at| &files[*at].rules);
        order
    };
    ranked(old).into_iter().zip(ranked(new)).collect()
}

impl Debt {
    /// Gives each moved file's keys its new name, as far as `found` still has them there.
    pub fn follow(&mut self, moves: &[Move], found: &Found, sources: &Sources<'_>) {
        let targets = HashMap::<_, _>::from_iter(moves.iter().map(|it| (&*it.from, &*it.to)));
        let is_uncounted = self.is_uncounted();
        let news = Vec::from_iter(found.news().cloned());
        let new_keys = HashSet::<_>::from_iter(news.iter().map(|it| &it.key));
        let moved = self.keys.extract_if(.., |key, _| targets.contains_key(around_file(key).1));
        let renamed = Keys::from_iter(moved.map(|(key, grant)| {
            let (before, from, after) = around_file(&key);
            let to = targets[from];
            // A message may name its file too, or still name the old one.
            let kept = format!("{before}{to}{after}");
            match new_keys.contains(&kept) {
                true => (kept, grant),
                false => (format!("{before}{to}{}", after.replace(from, to)), grant),
            }
        }));
        let carried = news.iter().zip(claims(&renamed, &news, sources));
        for (key, grant) in keys_for(carried.filter(|it| it.1.is_some()).map(|it| it.0)) {
            let grant = if is_uncounted { Grant { count: ANY, marks: Vec::new() } } else { grant };
            self.keys.entry(key).or_insert(grant);
        }
    }
}

fn rules_by_file<'a>(
    keys: impl Iterator<Item = &'a String>,
) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for key in keys.filter(|key| !around_file(key).1.is_empty()) {
        files.entry(around_file(key).1).or_default().insert(rule_of(key));
    }
    files
}

impl<'a> File<'a> {
    fn new((path, rules): (&'a str, BTreeSet<&'a str>), text: &[u8]) -> Self {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let mut lines = Vec::from_iter(lines.filter(|line| !line.is_empty()).map(fnv));
        lines.sort_unstable();
        Self { path, rules, lines }
    }

    fn percent_shared_with(&self, other: &Self) -> usize {
        let mut theirs = other.lines.iter().peekable();
        let is_shared = |line: &&u64| {
            while theirs.next_if(|their| their < line).is_some() {}
            theirs.next_if_eq(line).is_some()
        };
        let shared = self.lines.iter().filter(is_shared).count();
        (100 * shared).checked_div(self.lines.len().max(other.lines.len())).unwrap_or(100)
    }
}
