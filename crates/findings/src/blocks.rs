//! Which branch, loop, overload or run of imports a line is in. This tells apart copies of the same code.

use std::collections::HashMap;

use crate::delta::fnv;
use crate::pattern;
use crate::sites::{NARROW, WIDE, code_of, is_comment, is_gap, shortened};
use crate::source::Line;

/// How many words of its header name a block, and how many lines may hold them.
const HEADER_WORDS: usize = 8;
/// How many words of a condition fit in any header, even after `else if`.
const CONDITION_WORDS: usize = HEADER_WORDS - 2;
/// Such a block is named after the one before it, so both change when a condition is inverted.
const CONTINUATIONS: [&str; 5] = ["else", "elif", "except", "catch", "finally"];

/// The header of a declaration, which is a block only where its item has several.
const DECLARATION: u64 = 0;

/// The blocks of a file. An id holds the headers of a block and of those around it in its item.
#[derive(Default)]
pub(crate) struct Blocks {
    /// Each line's innermost block, or 0 directly in its item.
    ids: Vec<u32>,
    /// By item and id, the block around it.
    parents: HashMap<(u32, u32), u32>,
    /// By the line of each label, handler and `else`, the statement that it is part of.
    statements: HashMap<usize, u32>,
    /// By item and the id that a `case` would have without its last labels, the id that it has.
    relabelled: HashMap<(u32, u32), u32>,
    /// The first line of each run of imports, with how many runs come before it in its block.
    imports: Vec<(usize, usize)>,
}

struct Block {
    item: u32,
    parent: Option<usize>,
    header: u64,
    /// The headers that it had before each further label that shares its body.
    shorter: Vec<u64>,
    /// The first block of its statement: its `if`, `try` or `switch`.
    first: usize,
    /// Its header less the keywords. A label has none.
    condition: Option<u64>,
    labels: Labels,
}

/// What the `case` lines of a statement are.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    None,
    /// Each has its own body, as in Go and Python.
    Separate,
    /// One with no body shares that of the next.
    FallThrough,
}

impl Labels {
    fn of(keyword: &str, code: &str) -> Self {
        match keyword {
            "switch" if pattern!(r"^switch *\(").is_match(code) => Self::FallThrough,
            "switch" | "match" => Self::Separate,
            _ => Self::None,
        }
    }
}

/// A line whose body has not ended.
struct Open {
    indent: usize,
    block: usize,
}

impl Blocks {
    /// `items` has each line's, as its site does.
    pub fn of(lines: &[Line<'_>], items: impl Iterator<Item = u32>) -> Self {
        let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::<Open>::new());
        let (mut runs, mut branches) = (HashMap::<_, usize>::new(), Vec::new());
        let mut bare_label = None::<usize>;
        let (mut within, mut imports, mut import_indent) = (Vec::new(), Vec::new(), None);
        for (at, (line, item)) in lines.iter().zip(items).enumerate() {
            let code = line.text.trim_start();
            let indent = line.text.len() - code.len();
            let around = open.partition_point(|it| it.indent < indent);
            let parent = open[..around].last().map(|it| it.block);
            let closed = open.get(around).filter(|_| line.closes.is_some()).map(|it| it.block);
            within.push(closed.or(parent));
            let code = code.trim_start_matches(['}', ' ']);
            if code.is_empty() || is_comment(code) || code.starts_with([')', ']', '{', '>']) {
                continue;
            }
            if pattern!(r"^(?:import |from \S+ import)").is_match(code) {
                if import_indent.replace(indent) != Some(indent) {
                    let count = runs.entry((item, parent)).or_default();
                    imports.push((at, *count));
                    *count += 1;
                }
            } else {
                import_indent = import_indent.filter(|it| *it < indent);
            }
            let before = open.drain(around..).next().map(|it| it.block);
            let keyword = code.trim_start_matches("async ").split(is_gap).next().unwrap_or(code);
            let continues = CONTINUATIONS.contains(&keyword);
            let is_label = keyword == "case";
            let label_above = bare_label.take();
            let (parent, header) = if line.declares {
                within[at] = Some(blocks.len());
                (None, DECLARATION)
            } else if continues || opens_a_block(keyword) {
                let start = before.filter(|_| continues).map_or(0, |it| blocks[it].header);
                (parent, hash(start, words(&lines[at..]).take(HEADER_WORDS)))
            } else {
                continue;
            };
            // A label may be as far indented as its `switch`.
            let first = before.or(parent.filter(|_| is_label)).map(|it| blocks[it].first);
            let first =
                first.filter(|it| continues || is_label && blocks[*it].labels != Labels::None);
            branches.extend(first.map(|first| (at, first)));
            let falls =
                is_label && first.is_some_and(|it| blocks[it].labels == Labels::FallThrough);
            let block = if let Some(shared) = label_above.filter(|it| falls && before == Some(*it))
            {
                let Block { header: all, shorter, .. } = &mut blocks[shared];
                shorter.push(*all);
                *all = all.wrapping_add(header);
                shared
            } else {
                let condition = (!is_label && !line.declares).then(|| condition(&lines[at..]));
                let (first, labels) = (first.unwrap_or(blocks.len()), Labels::of(keyword, code));
                let shorter = Vec::new();
                blocks.push(Block { item, parent, header, shorter, first, condition, labels });
                blocks.len() - 1
            };
            bare_label = (falls && code_of(code).trim_end().ends_with(':')).then_some(block);
            open.push(Open { indent, block });
        }
        let mut all = Self { imports, ..Self::default() };
        let ids = all.name(&blocks);
        all.ids = within.into_iter().map(|block| block.map_or(0, |it| ids[it])).collect();
        let statement = |(at, first): (_, usize)| (at, shortened(ids[first].into(), NARROW));
        all.statements = branches.into_iter().map(statement).collect();
        all
    }

    /// Records how the blocks are related, and returns the id of each.
    fn name(&mut self, blocks: &[Block]) -> Vec<u32> {
        let (mut alike, mut conditions) = (HashMap::<_, u64>::new(), HashMap::<_, u64>::new());
        let mut places = Vec::new();
        for &Block { item, parent, header, first, condition, .. } in blocks {
            let count = alike.entry((item, parent, header)).or_default();
            places.push(*count);
            *count += 1;
            *conditions.entry((first, condition)).or_default() += u64::from(condition.is_some());
        }
        let mut ids = Vec::new();
        for (block, nth) in blocks.iter().zip(places) {
            let &Block { item, parent, header, first, condition, .. } = block;
            let (outer, of) = (parent.map_or(0, |it| ids[it]), alike[&(item, parent, header)]);
            if (header, of) == (DECLARATION, 1) {
                ids.push(0);
                continue;
            }
            // With their number in it, none of like siblings can take over the id of another. Nor
            // can `elif n < 0` from the `elif n > 0` that it is put before.
            let repeats = conditions[&(first, condition)].saturating_sub(1);
            let id_of = |header, nth, of| {
                let parts = [u64::from(outer), header, nth, of | repeats << 32];
                shortened(fnv(parts.map(u64::to_le_bytes).as_flattened()), WIDE)
            };
            let id = id_of(header, nth, of);
            ids.push(id);
            self.parents.entry((item, id)).or_insert(outer);
            self.relabelled.extend(block.shorter.iter().map(|it| ((item, id_of(*it, 0, 1)), id)));
        }
        ids
    }

    pub fn id(&self, line: usize) -> u32 {
        self.ids.get(line).copied().unwrap_or_default()
    }

    /// 0 unless the line starts a branch that is not its statement's first.
    pub fn statement(&self, line: usize) -> u32 {
        self.statements.get(&line).copied().unwrap_or_default()
    }

    /// Whether the block that `was` is the one that is `now`, if with more labels.
    pub fn is_same(&self, item: u32, was: u32, now: u32) -> bool {
        was == now || self.relabelled.get(&(item, was)) == Some(&now)
    }

    /// Whether an item has both blocks, and neither holds the other.
    pub fn are_apart(&self, item: u32, one: u32, other: u32) -> bool {
        /// Ids can collide, and so make a loop.
        const MAX_DEPTH: usize = 64;
        let parent = |id: &u32| self.parents.get(&(item, *id)).copied();
        let is_outside = |inner, outer| {
            let mut around = std::iter::successors(Some(inner), parent).take(MAX_DEPTH);
            parent(&inner).is_some() && around.all(|it| it != outer)
        };
        is_outside(one, other) && is_outside(other, one)
    }

    /// Each run of imports: its first line, and a hash that holds whichever imports it has.
    pub fn imports(&self) -> impl Iterator<Item = (usize, u64)> {
        self.imports.iter().map(|it| (it.0, self.hash_of(it)))
    }

    /// That hash, for the run that holds a line.
    pub fn imports_at(&self, line: usize) -> Option<u64> {
        let started = self.imports.partition_point(|it| it.0 <= line);
        self.imports[..started].last().map(|it| self.hash_of(it))
    }

    fn hash_of(&self, &(first, nth): &(usize, usize)) -> u64 {
        fnv(format!("imports {} {nth}", self.id(first)))
    }
}

fn opens_a_block(keyword: &str) -> bool {
    matches!(
        keyword,
        "if" | "for" | "while" | "loop" | "do" | "try" | "with" | "match" | "switch" | "case"
    )
}

fn condition(lines: &[Line<'_>]) -> u64 {
    let own = words(lines).skip_while(|word| matches!(*word, "if" | "else" | "elif"));
    hash(0, own.take(CONDITION_WORDS))
}

fn hash<'a>(start: u64, words: impl Iterator<Item = &'a str>) -> u64 {
    words.fold(start, |hash, word| hash.rotate_left(7) ^ fnv(word))
}

/// The first words of a header, however a formatter has wrapped them.
fn words<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = &'a str> {
    let mut depth = None;
    let own = lines.iter().take(HEADER_WORDS).map(|it| code_of(it.text)).take_while(move |code| {
        let count = |brackets: [char; 2]| code.matches(brackets).count();
        let is_open = depth != Some(0);
        depth = Some((depth.unwrap_or(0) + count(['(', '['])).saturating_sub(count([')', ']'])));
        is_open
    });
    own.flat_map(|code| code.split(is_gap)).filter(|word| !word.is_empty())
}
