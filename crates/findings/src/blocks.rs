//! Which branch, loop, overload or run of imports a line is in. This tells apart copies of the same code.

use std::collections::HashMap;

use crate::delta::fnv;
use crate::pattern;
use crate::sites::{WIDE, code_of, is_comment, is_gap, shortened};
use crate::source::Line;

/// How many words of its header name a block, and how many lines may hold them.
const HEADER_WORDS: usize = 8;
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
    /// The first line of each run of imports, with how many runs come before it in its block.
    imports: Vec<(usize, usize)>,
}

struct Block {
    item: u32,
    parent: Option<usize>,
    header: u64,
    /// How many of its siblings before it have the same header.
    nth: usize,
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
        let (mut alike, mut runs) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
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
            let (parent, header) = if line.declares {
                within[at] = Some(blocks.len());
                (None, DECLARATION)
            } else if continues || opens_a_block(keyword) {
                let start = before.filter(|_| continues).map_or(0, |it| blocks[it].header);
                (parent, header(start, &lines[at..]))
            } else {
                continue;
            };
            let count = alike.entry((item, parent, header)).or_default();
            open.push(Open { indent, block: blocks.len() });
            blocks.push(Block { item, parent, header, nth: *count });
            *count += 1;
        }
        let (mut ids, mut parents) = (Vec::new(), HashMap::new());
        for Block { item, parent, header, nth } in blocks {
            // With their number in it, none of like siblings can take over the id of another.
            let (outer, of) = (parent.map_or(0, |it| ids[it]), alike[&(item, parent, header)]);
            if (header, of) == (DECLARATION, 1) {
                ids.push(0);
                continue;
            }
            let parts = [u64::from(outer), header, nth as u64, of as u64];
            let id = shortened(fnv(parts.map(u64::to_le_bytes).as_flattened()), WIDE);
            ids.push(id);
            parents.entry((item, id)).or_insert(outer);
        }
        let ids = within.into_iter().map(|block| block.map_or(0, |it| ids[it])).collect();
        Self { ids, parents, imports }
    }

    pub fn id(&self, line: usize) -> u32 {
        self.ids.get(line).copied().unwrap_or_default()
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

/// Its first words, however a formatter has wrapped them.
fn header(start: u64, lines: &[Line<'_>]) -> u64 {
    let mut depth = None;
    let own = lines.iter().take(HEADER_WORDS).map(|it| code_of(it.text)).take_while(|code| {
        let count = |brackets: [char; 2]| code.matches(brackets).count();
        let is_open = depth != Some(0);
        depth = Some((depth.unwrap_or(0) + count(['(', '['])).saturating_sub(count([')', ']'])));
        is_open
    });
    let words = own.flat_map(|code| code.split(is_gap)).filter(|word| !word.is_empty());
    words.take(HEADER_WORDS).fold(start, |hash, word| hash.rotate_left(7) ^ fnv(word))
}
