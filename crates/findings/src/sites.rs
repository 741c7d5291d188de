//! The site of each line of the files that findings name.
//!
//! Committed baselines hold these hashes, so a change to one of them turns users' repos red.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use crate::delta::fnv;
use crate::pattern;
use crate::source::{self, Source};

/// How many letters and digits make a line's head or tail.
const END_LENGTH: usize = 20;
/// Columns past this are all one, so that many findings in a minified line cost little.
const MAX_COLUMN: usize = 1000;

/// Where a finding is. All is zero for one that has no line of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    /// The declarations that enclose the line.
    pub item: u32,
    /// The line, less its spacing.
    pub text: u32,
    /// How much of that precedes the finding.
    pub column: u32,
    /// How the line starts and ends.
    pub head: u32,
    pub tail: u32,
    /// How its nearest neighbours start. 0 at either end of the file.
    pub above: u32,
    pub below: u32,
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
    /// `None` where there is no work tree, and every file is missing.
    root: Option<&'a Path>,
    outlines: RefCell<HashMap<String, Rc<Outline>>>,
}

pub struct Outline {
    pub source: Source,
    /// Each line's site, and where it starts in the source.
    lines: Vec<(Site, usize)>,
    index: OnceCell<HashSet<Part>>,
}

/// Something that a file may still hold.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Item(u32),
    Text(u32),
    /// A line with this head, in this item.
    Head {
        item: u32,
        head: u32,
    },
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root: Some(root), outlines: RefCell::default() }
    }

    pub(crate) fn none() -> Self {
        Self { root: None, outlines: RefCell::default() }
    }

    pub fn outline(&self, file: &str) -> Rc<Outline> {
        if let Some(known) = self.outlines.borrow().get(file) {
            return known.clone();
        }
        let source = self.root.map_or(Source::Missing, |root| Source::read(&root.join(file)));
        let outline = Rc::new(Outline::of(file, source));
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
        let before = self.text()[start..].chars().take((column as usize).clamp(1, MAX_COLUMN) - 1);
        let length = before.take_while(|it| *it != '\n').filter(|it| !it.is_whitespace()).count();
        Site { column: (length % (1 << (4 * COLUMN))) as u32, ..site }
    }

    /// The line and column of a place in the text.
    pub fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.lines.partition_point(|(_, start)| *start <= offset).max(1);
        let before = self.text().get(self.lines[line - 1].1..offset).unwrap_or_default();
        (line as u32, before.chars().take(MAX_COLUMN).count() as u32 + 1)
    }

    pub(crate) fn holds(&self, part: &Part) -> bool {
        let parts = |&(Site { item, text, head, .. }, _): &(Site, usize)| {
            [Part::Item(item), Part::Text(text), Part::Head { item, head }]
        };
        self.index.get_or_init(|| self.lines.iter().flat_map(parts).collect()).contains(part)
    }

    pub fn of(file: &str, source: Source) -> Self {
        let lines = match (&source, file.rsplit('.').next()) {
            // A notebook's findings count the lines of a cell.
            (_, Some("ipynb")) | (Source::Missing | Source::Unreadable, _) => Vec::new(),
            (Source::Text(text), Some("md" | "mdx" | "markdown" | "rst" | "adoc" | "txt")) => {
                sites(text, |_, _| None)
            }
            (Source::Text(text), _) => sites(text, declared),
        };
        Self { source, lines, index: OnceCell::new() }
    }
}

fn sites(source: &str, declared: fn(&str, usize) -> Option<&str>) -> Vec<(Site, usize)> {
    let (mut lines, mut kinds) = (Vec::new(), Vec::new());
    let (mut compact, mut letters) = (Vec::new(), Vec::new());
    for line in source::lines(source, declared) {
        compact.clear();
        compact.extend(line.text.bytes().filter(|byte| !byte.is_ascii_whitespace()));
        letters.clear();
        letters.extend(compact.iter().filter(|it| it.is_ascii_alphanumeric() || !it.is_ascii()));
        let length = letters.len().min(END_LENGTH);
        let ends = [&letters[..length], &letters[letters.len() - length..]];
        // A declaration is known by its name, however the rest of its line changes.
        let [head, tail] = if line.declares { [line.item; 2] } else { ends.map(fnv) };
        let site = Site {
            item: if line.item == 0 { 0 } else { shortened(line.item, WIDE) },
            text: shortened(fnv(&compact), WIDE),
            head: shortened(head, NARROW),
            tail: shortened(tail, NARROW),
            ..Site::default()
        };
        lines.push((site, line.text.as_ptr().addr() - source.as_ptr().addr()));
        kinds.push(match compact.first() {
            _ if letters.is_empty() => Kind::Wordless,
            Some(b'/' | b'#' | b'*') => Kind::Comment,
            _ => Kind::Code,
        });
    }
    link(lines.iter_mut().zip(&kinds), |site| &mut site.above);
    link(lines.iter_mut().zip(&kinds).rev(), |site| &mut site.below);
    lines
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

/// As for `ck`, with nested arrow functions and Terraform's blocks, and without control flow.
fn declared(code: &str, indent: usize) -> Option<&str> {
    let more = pattern!(concat!(
        r"^(?:((?:const|let) [$0-9A-Z_a-z]+)(?::.*)? = .*=> *[{(]$",
        r#"|((?:resource|data|variable|output|module|provider) "[^{]*") *\{)"#,
    ));
    let name = source::declared(code, indent)
        .or_else(|| more.captures(code)?.iter().skip(1).flatten().next().map(|it| it.as_str()));
    name.filter(|name| !matches!(*name, "if" | "for" | "while" | "switch" | "catch" | "match"))
}
