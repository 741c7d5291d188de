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

    /// Whether it is between the old neighbours, and the old line is not between a like pair.
    pub fn is_in_place(&self, &Site { item, head, above, below, .. }: &Site) -> bool {
        (above, below) == (self.site.above, self.site.below)
            && (head == self.site.head
                || self.outline.count(&Part::Between { item, above, below }) < 2
                || !self.outline.holds(&Part::Head { item, head }))
    }

    pub fn keeps_a_neighbour(&self, was: &Site) -> bool {
        was.above == self.site.above || was.below == self.site.below
    }

    /// Whether each neighbour is as it was, or is a declaration, which may have been renamed.
    pub fn keeps_all_but_names(&self, was: &Site) -> bool {
        let is_kept = |was, now| was == now || self.outline.holds(&Part::Declaration(now));
        is_kept(was.above, self.site.above) && is_kept(was.below, self.site.below)
    }

    /// Whether some line stands between the old neighbours, as after a fix.
    pub fn was_rewritten(&self, was @ &Site { item, head, above, below, .. }: &Site) -> bool {
        // Beside a line like itself, it makes such a place for any line that is put next to it.
        let is_own_neighbour = was.text == self.site.text
            && ((head, below) == (below, self.site.below)
                || (head, above) == (above, self.site.above));
        // While it is in its old block, a like place in another says nothing of it.
        let block = self.site.block;
        let place = if item == self.site.item && self.outline.blocks.is_same(item, was.block, block)
        {
            Part::BetweenIn { item, block, above, below }
        } else {
            Part::Between { item, above, below }
        };
        !is_own_neighbour && self.outline.holds(&place)
    }

    /// Whether it starts the same branch of the same statement, whatever was put before that.
    pub fn starts_same_branch(&self, was: &Site) -> bool {
        let branch = |it: &Site| (it.item, it.statement, it.text, it.below);
        was.statement != 0 && branch(was) == branch(&self.site)
    }

    /// The same, or they have closed up. Code is its neighbour's neighbour across any comment.
    pub fn has_left(&self, was @ &Site { item, above, below, .. }: &Site) -> bool {
        self.was_rewritten(was)
            || !self.outline.is_comment(self.line)
                && self.outline.holds(&Part::Adjacent { item, above, below })
    }

    /// Whether the old block is still there, and this is in another: a copy, if not moved.
    pub fn is_in_another_block(&self, was: &Site) -> bool {
        self.outline.blocks.are_apart(self.site.item, was.block, self.site.block)
            && was.item == self.site.item
    }

    /// Whether the old line is still in its item.
    pub fn has_stayed(&self, &Site { item, text, .. }: &Site) -> bool {
        self.outline.holds(&Part::Line { item, text })
    }

    /// Whether it has kept a neighbour, or lines were only put between it and both of them.
    pub fn stays_between(&self, was: &Site) -> bool {
        let find = |head| {
            let in_item = self.outline.find(&Part::Head { item: self.site.item, head });
            in_item.or_else(|| self.outline.find(&Part::Declaration(head)))
        };
        self.keeps_a_neighbour(was)
            || (was.above == 0 || find(was.above).is_some_and(|it| it.first < self.line))
                && (was.below == 0 || find(was.below).is_some_and(|it| it.last > self.line))
    }

    /// Whether its line is a declaration or an import, which its name tells from any other.
    pub fn is_named(&self) -> bool {
        self.outline.declares(self.line)
            || matches!(self.outline.words(self.line).next(), Some("import" | "from" | "use"))
    }

    /// Whether its line alone says which it is.
    pub fn is_distinctive(&self) -> bool {
        self.is_named() || self.words(self.line) >= DISTINCTIVE_WORDS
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
