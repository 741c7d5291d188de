//! The site of each line of the files that findings name.
//!
//! Committed baselines hold these hashes, so a change to one of them turns users' repos red.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use checkride_model::Finding;
use serde::{Deserialize, Serialize};

use crate::blocks::Blocks;
use crate::delta::fnv;
use crate::functions;
use crate::source::{self, Namer, Source};
use crate::wording::is_about_imports;

/// How many letters and digits make a line's head or tail.
const END_LENGTH: usize = 20;
/// Columns past this are all one, so that many findings in a minified line cost little.
const MAX_COLUMN: usize = 1000;
/// How many words on each side of a finding say where it is, and how many bytes may hold them.
const WORDS: usize = 4;
const WORDS_REACH: usize = 400;

/// Where a finding is. All is zero for one that has no line of its own.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Site {
    /// The declarations that enclose the line.
    pub item: u32,
    /// The line, less its spacing, its kind of quotes and its last separator.
    pub text: u32,
    /// How much of that precedes the finding.
    pub column: u32,
    /// How the line starts and ends.
    pub head: u32,
    pub tail: u32,
    /// How its nearest neighbours start. 0 at either end of the file.
    pub above: u32,
    pub below: u32,
    /// The finding's first word with those before it, and with those after it, across lines.
    pub before: u32,
    pub after: u32,
    /// The branches, loops and overload that enclose the line in its item. 0 if there are none.
    #[serde(default)]
    pub block: u32,
    /// For the line of a label, a handler or an `else`, its `switch`, `try` or `if`. Otherwise 0.
    #[serde(default)]
    pub statement: u32,
}

impl Site {
    /// A measure inside a line, such as its length, is shown at words that have no part in it.
    pub(crate) fn has_own_words(&self, measures: &[i64]) -> bool {
        measures.is_empty() || self.column == 0
    }
}

/// How many hex digits the file gives to a whole text, to a part of one, and to a column.
pub(crate) const WIDE: usize = 6;
pub(crate) const NARROW: usize = 3;
pub(crate) const COLUMN: usize = 2;

/// A hash of `digits` hex digits, which is never 0.
pub(crate) fn shortened(hash: u64, digits: usize) -> u32 {
    (hash % ((1 << (4 * digits)) - 1)) as u32 + 1
}

/// Reads and outlines each file of the work tree once.
pub struct Sources<'a> {
    read: Box<dyn Fn(&str) -> Source + 'a>,
    outlines: RefCell<HashMap<String, Rc<Outline>>>,
}

pub struct Outline {
    pub source: Source,
    /// Each line's site, and where it starts in the source.
    lines: Vec<(Site, usize)>,
    index: OnceCell<HashMap<Part, Lines>>,
    /// The lines that declare something, in order.
    declarations: Vec<usize>,
    pub(crate) blocks: Blocks,
}

/// The lines that are, or are in, a part.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    count: usize,
    pub first: usize,
    pub last: usize,
}

/// Something that a file may still hold.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Item(u32),
    Text(u32),
    /// A line with this text, in this item.
    Line {
        item: u32,
        text: u32,
    },
    /// A line with this head, in this item.
    Head {
        item: u32,
        head: u32,
    },
    /// A declaration with this head.
    Declaration(u32),
    /// A line of this item between these neighbours.
    Between {
        item: u32,
        above: u32,
        below: u32,
    },
    /// The same, directly in this block.
    BetweenIn {
        item: u32,
        block: u32,
        above: u32,
        below: u32,
    },
    /// A line of this item, and its neighbour below.
    Adjacent {
        item: u32,
        above: u32,
        below: u32,
    },
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self::reading(|file| Source::read(&root.join(file)))
    }

    /// Where there is no work tree.
    pub(crate) fn none() -> Self {
        Self::reading(|_| Source::Missing)
    }

    pub(crate) fn reading(read: impl Fn(&str) -> Source + 'a) -> Self {
        Self { read: Box::new(read), outlines: RefCell::default() }
    }

    pub fn outline(&self, file: &str) -> Rc<Outline> {
        if let Some(known) = self.outlines.borrow().get(file) {
            return known.clone();
        }
        let outline = Rc::new(Outline::of(file, (self.read)(file)));
        self.outlines.borrow_mut().insert(file.to_owned(), outline.clone());
        outline
    }
}

impl Outline {
    /// Empty if it cannot be read.
    pub fn text(&self) -> &str {
        if let Source::Text(text) = &self.source { text } else { "" }
    }

    /// `line` and `column` count from 1.
    pub fn site(&self, line: u32, column: u32) -> Site {
        let found = line.checked_sub(1).and_then(|at| self.lines.get(at as usize));
        let Some(&(site, start)) = found else { return Site::default() };
        let skipped = self.text()[start..].chars().take((column as usize).clamp(1, MAX_COLUMN) - 1);
        let skipped = skipped.take_while(|it| *it != '\n');
        let length = skipped.clone().filter(|it| !it.is_whitespace()).count();
        let [before, after] =
            words_around(self.text(), start + skipped.map(char::len_utf8).sum::<usize>());
        Site { column: (length % (1 << (4 * COLUMN))) as u32, before, after, ..site }
    }

    /// The site of a finding on this line. One about a run of imports is shown at the first of
    /// them, which says nothing of it.
    pub(crate) fn site_of(&self, finding: &Finding, line: u32) -> Site {
        let site = self.site(line, finding.column.unwrap_or(1));
        if site.text == 0 || !is_about_imports(&finding.rule) {
            return site;
        }
        let Some(run) = self.blocks.imports_at(line as usize - 1) else { return site };
        let (text, part) = (shortened(run, WIDE), shortened(run, NARROW));
        let [head, tail, above, below, before, after] = [part; 6];
        Site { text, column: 0, head, tail, above, below, before, after, ..site }
    }

    /// The line and column of a place in the text.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.lines.partition_point(|(_, start)| *start <= offset).max(1);
        let before = self.text().get(self.lines[line - 1].1..offset).unwrap_or_default();
        (line as u32, before.chars().take(MAX_COLUMN).count() as u32 + 1)
    }

    pub(crate) fn holds(&self, part: &Part) -> bool {
        self.count(part) > 0
    }

    pub(crate) fn count(&self, part: &Part) -> usize {
        self.find(part).map_or(0, |it| it.count)
    }

    pub(crate) fn find(&self, part: &Part) -> Option<Lines> {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::new();
            for (at, &(Site { item, text, head, above, below, block, .. }, _)) in
                self.lines.iter().enumerate()
            {
                let own = [
                    Part::Item(item),
                    Part::Text(text),
                    Part::Line { item, text },
                    Part::Head { item, head },
                    Part::Between { item, above, below },
                    Part::BetweenIn { item, block, above, below },
                    Part::Adjacent { item, above: head, below },
                ];
                let declaration = self.declares(at).then_some(Part::Declaration(head));
                for part in own.into_iter().chain(declaration) {
                    let lines =
                        index.entry(part).or_insert(Lines { count: 0, first: at, last: at });
                    (lines.count, lines.last) = (lines.count + 1, at);
                }
            }
            for (first, run) in self.blocks.imports() {
                let lines = Lines { count: 1, first, last: first };
                index.insert(Part::Text(shortened(run, WIDE)), lines);
            }
            index
        });
        index.get(part).copied()
    }

    /// `at` counts from 0, here and below.
    pub(crate) fn declares(&self, at: usize) -> bool {
        self.declarations.binary_search(&at).is_ok()
    }

    pub(crate) fn is_comment(&self, at: usize) -> bool {
        is_comment(self.start_of(at))
    }

    /// The words that a line starts with.
    pub(crate) fn words(&self, at: usize) -> impl Iterator<Item = &str> {
        self.start_of(at).split(is_gap).filter(|word| !word.is_empty())
    }

    fn start_of(&self, at: usize) -> &str {
        let start = self.lines[at].1;
        let text = &self.text()[start..self.text().floor_char_boundary(start + WORDS_REACH)];
        text.lines().next().unwrap_or_default()
    }

    fn of(file: &str, source: Source) -> Self {
        let (lines, declarations, blocks) = match (&source, file.rsplit('.').next()) {
            // A notebook's findings count the lines of a cell.
            (_, Some("ipynb")) | (Source::Missing | Source::Unreadable, _) => Default::default(),
            (Source::Text(text), Some("md" | "mdx" | "markdown" | "rst" | "adoc" | "txt")) => {
                sites(text, |_, _, _| None)
            }
            (Source::Text(text), Some("rs" | "py" | "pyi")) => sites(text, functions::by_keyword),
            (Source::Text(text), _) => sites(text, functions::by_body),
        };
        Self { source, lines, index: OnceCell::new(), declarations, blocks }
    }
}

pub(crate) fn is_gap(it: char) -> bool {
    !it.is_alphanumeric() && it != '_'
}

/// A formatter changes spacing and punctuation, and leaves the words in their order.
fn words_around(text: &str, at: usize) -> [u32; 2] {
    let left = &text[text.ceil_char_boundary(at.saturating_sub(WORDS_REACH))..at];
    let right = &text[at..text.floor_char_boundary(at + WORDS_REACH)];
    let mut after = right.split(is_gap).filter(|word| !word.is_empty());
    let mut before = left.rsplit(is_gap).filter(|word| !word.is_empty());
    let own = fnv(after.next().unwrap_or_default());
    let hash = |words: &mut dyn Iterator<Item = &str>| {
        shortened(words.take(WORDS).fold(own, |hash, word| hash.rotate_left(7) ^ fnv(word)), NARROW)
    };
    [hash(&mut before), hash(&mut after)]
}

fn sites(source: &str, declared: Namer) -> (Vec<(Site, usize)>, Vec<usize>, Blocks) {
    let (mut lines, mut kinds, mut declarations) = (Vec::new(), Vec::new(), Vec::new());
    let (mut compact, mut letters) = (Vec::new(), Vec::new());
    let all = Vec::from_iter(source::lines(source, declared, &[')', '>']));
    for line in &all {
        compact.clear();
        let bytes = line.text.trim_end().trim_end_matches([';', ',']).bytes();
        let bytes = bytes.filter(|byte| !byte.is_ascii_whitespace());
        compact.extend(bytes.map(|byte| if byte == b'\'' { b'"' } else { byte }));
        letters.clear();
        let is_letter = |it: &u8| it.is_ascii_alphanumeric() || !it.is_ascii();
        letters.extend(compact.iter().copied().filter(is_letter));
        // A comment after its code, such as a suppression, must not change it as a neighbour.
        let in_code = code_of(line.text).bytes().filter(is_letter).take(END_LENGTH).count();
        let ends = [&letters[..in_code], &letters[letters.len().saturating_sub(END_LENGTH)..]];
        // A declaration is known by its name, however the rest of its line changes.
        let [head, tail] = if line.declares { [line.item; 2] } else { ends.map(fnv) };
        let item = line.closes.unwrap_or(line.item);
        let site = Site {
            item: if item == 0 { 0 } else { shortened(item, WIDE) },
            text: shortened(fnv(&compact), WIDE),
            head: shortened(head, NARROW),
            tail: shortened(tail, NARROW),
            ..Site::default()
        };
        declarations.extend(line.declares.then_some(lines.len()));
        lines.push((site, line.text.as_ptr().addr() - source.as_ptr().addr()));
        kinds.push(match () {
            () if in_code == 0 => Kind::Wordless,
            () if is_comment(line.text) => Kind::Comment,
            () => Kind::Code,
        });
    }
    link(lines.iter_mut().zip(&kinds), |site| &mut site.above);
    link(lines.iter_mut().zip(&kinds).rev(), |site| &mut site.below);
    let blocks = Blocks::of(&all, lines.iter().map(|it| it.0.item));
    for (at, (site, _)) in lines.iter_mut().enumerate() {
        (site.block, site.statement) = (blocks.id(at), blocks.statement(at));
    }
    (lines, declarations, blocks)
}

/// A line less the comment after its code.
pub(crate) fn code_of(line: &str) -> &str {
    let starts = [" # ", " // "].into_iter().filter_map(|it| line.find(it));
    starts.min().filter(|_| !is_comment(line)).map_or(line, |end| &line[..end])
}

pub(crate) fn is_comment(line: &str) -> bool {
    let code = line.trim_start();
    code.starts_with(['/', '#']) || code.starts_with("* ")
}

enum Kind {
    Wordless,
    Comment,
    Code,
}

/// Gives each line the head of the one before it. Only a comment has comments for neighbours.
fn link<'a>(
    lines: impl Iterator<Item = (&'a mut (Site, usize), &'a Kind)>,
    neighbour: fn(&mut Site) -> &mut u32,
) {
    let (mut code, mut any) = (0, 0);
    for ((site, _), kind) in lines {
        *neighbour(site) = if matches!(kind, Kind::Code) { code } else { any };
        match kind {
            Kind::Wordless => {}
            Kind::Comment => any = site.head,
            Kind::Code => (code, any) = (site.head, site.head),
        }
    }
}
