//! Describes a line of source by what surrounds it, so that it is recognised after it moves.

use std::collections::{HashMap, HashSet};

use checkride_model::Digest;
use serde::{Deserialize, Serialize};

use super::identity::fnv;
use crate::sites;
use crate::source::{self, Source, declared, item};

/// Hashes that survive a shift of lines. All are zero where the source is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Site {
    /// The declarations that enclose the line.
    pub item: u64,
    /// The line, less its spacing.
    pub text: u64,
    /// The nearest lines above and below that are not blank.
    pub neighbours: u64,
}

/// Reads and outlines each file once.
pub(super) struct Sources<'a> {
    read: &'a dyn Fn(&str) -> Source,
    outlines: HashMap<String, Outline>,
    /// The files as the baseline reads them, which knows more kinds of function.
    pub finer: sites::Sources<'a>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub missing: bool,
    digest: Option<String>,
    sites: Vec<Site>,
    pub items: HashSet<u64>,
    /// Each line's item and text.
    pub lines: HashSet<(u64, u64)>,
    /// The text of each comment or attribute whose item is only the one that happens to precede it.
    pub between_items: HashSet<u64>,
}

impl<'a> Sources<'a> {
    pub fn new(read: &'a dyn Fn(&str) -> Source) -> Self {
        Self {
            read,
            outlines: HashMap::from([(String::new(), Outline::default())]),
            finer: sites::Sources::reading(read),
        }
    }

    pub fn outline(&mut self, file: &str) -> &Outline {
        self.outlines.entry(file.to_owned()).or_insert_with(|| match (self.read)(file) {
            Source::Text(text) => Outline::of(&text),
            Source::Unreadable => Outline::default(),
            Source::Missing => Outline { missing: true, ..Outline::default() },
        })
    }

    pub fn site(&mut self, file: &str, line: Option<u32>) -> Site {
        let index = line.and_then(|line| line.checked_sub(1));
        index.and_then(|at| self.outline(file).sites.get(at as usize).copied()).unwrap_or_default()
    }

    /// How many `mod` lines lead to a Rust file. rustc says nothing of a file that has lost one.
    pub fn module_depth(&mut self, file: &str) -> usize {
        let Some(module) = file.strip_suffix("/mod.rs").or(file.strip_suffix(".rs")) else {
            return 0;
        };
        let Some((dir, name)) = module.rsplit_once('/') else { return 0 };
        let declaration = item(0, &format!("mod {name}"));
        let parents = ["/lib.rs", "/main.rs", "/mod.rs", ".rs"].map(|end| format!("{dir}{end}"));
        match parents.iter().find(|parent| self.outline(parent).items.contains(&declaration)) {
            Some(root) if root.ends_with("/lib.rs") || root.ends_with("/main.rs") => 1,
            Some(parent) => 1 + self.module_depth(parent),
            None => 0,
        }
    }

    pub fn content(&mut self, file: &str) -> Option<String> {
        self.outline(file).digest.clone()
    }
}

impl Outline {
    fn of(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let (mut sites, mut between_items) = (Vec::new(), HashSet::new());
        for line in
            source::lines(text, |code, indent, _| declared(code, indent).map(Into::into), &[')'])
        {
            let words: String = line.text.split_whitespace().collect();
            let text = if words.is_empty() { 0 } else { fnv(words) };
            if line.item != line.last_item || line.text.starts_with(['/', '#']) {
                between_items.insert(text);
            }
            sites.push(Site { item: line.last_item, text, neighbours: 0 });
        }
        let mut above = 0;
        for site in sites.iter_mut().filter(|site| site.text != 0) {
            site.neighbours = std::mem::replace(&mut above, site.text);
        }
        let mut below = 0;
        for site in sites.iter_mut().rev().filter(|site| site.text != 0) {
            site.neighbours ^= std::mem::replace(&mut below, site.text).rotate_left(1);
        }
        Self {
            missing: false,
            digest: Some(format!("{:.16}", Digest::of(text))),
            items: sites.iter().map(|site| site.item).collect(),
            lines: sites.iter().map(|site| (site.item, site.text)).collect(),
            between_items,
            sites,
        }
    }
}
