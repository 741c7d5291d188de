//! What the code around a finding says of whether it is the one that an older site describes.

use std::rc::Rc;

use crate::sites::{Outline, Part, Site};

/// Fewer words than this, as in `raise ValueError(`, are as likely to be written anew as moved.
const DISTINCTIVE_WORDS: usize = 5;

/// A finding in its file as that is now.
pub(crate) struct Neighbourhood {
    outline: Rc<Outline>,
    site: Site,
    line: usize,
}

impl Neighbourhood {
    /// `None` for a finding that has no line of its own.
    pub fn of(outline: Rc<Outline>, site: Site) -> Option<Self> {
        let line = outline.find(&Part::Line { item: site.item, text: site.text })?.first;
        Some(Self { outline, site, line })
    }

    pub fn keeps_both_neighbours(&self, was: &Site) -> bool {
        (was.above, was.below) == (self.site.above, self.site.below)
    }

    /// Whether each neighbour is as it was, or is a declaration, which may have been renamed.
    pub fn keeps_all_but_names(&self, was: &Site) -> bool {
        let is_kept = |was, now| was == now || self.outline.holds(&Part::Declaration(now));
        is_kept(was.above, self.site.above) && is_kept(was.below, self.site.below)
    }

    /// Whether the old neighbours still stand together, so that the finding between them was fixed.
    pub fn has_left(&self, &Site { item, above, below, .. }: &Site) -> bool {
        self.outline.holds(&Part::Slot { item, above, below })
    }

    /// Whether it has kept a neighbour, or lines were only put between it and both of them.
    pub fn stays_between(&self, was: &Site) -> bool {
        let find = |head| {
            let in_item = self.outline.find(&Part::Head { item: self.site.item, head });
            in_item.or_else(|| self.outline.find(&Part::Declaration(head)))
        };
        was.above == self.site.above
            || was.below == self.site.below
            || (was.above == 0 || find(was.above).is_some_and(|it| it.first < self.line))
                && (was.below == 0 || find(was.below).is_some_and(|it| it.last > self.line))
    }

    /// Whether its line alone says which it is. A declaration or an import does so by its name.
    pub fn is_distinctive(&self) -> bool {
        self.outline.declares(self.line)
            || matches!(self.outline.words(self.line).next(), Some("import" | "from" | "use"))
            || self.words(self.line) >= DISTINCTIVE_WORDS
    }

    /// The same, together with the neighbour that has this head.
    pub fn is_distinctive_with(&self, head: u32) -> bool {
        let neighbour = self.outline.find(&Part::Head { item: self.site.item, head });
        let more = neighbour.map_or(0, |it| self.words(it.first));
        self.words(self.line) + more >= DISTINCTIVE_WORDS
    }

    fn words(&self, line: usize) -> usize {
        self.outline.words(line).count()
    }
}
