//! What tells a finding from the others under its key, and how the file spells that.

use std::fmt;

use crate::sites::{COLUMN, NARROW, Site, WIDE, shortened};

/// Hashes that survive a shift of lines. A key has one for each finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub site: Site,
    /// The whole message, less its places and measures.
    pub why: u32,
    /// The worst that the finding may be, by each of its measures.
    pub measures: Vec<i64>,
}

const WIDTHS: [usize; 8] = [WIDE, WIDE, COLUMN, NARROW, NARROW, NARROW, NARROW, WIDE];

impl Mark {
    /// A malformed mark still takes up its place, so that a doubt grandfathers less.
    pub(super) fn parse(text: &str) -> Self {
        let read = || {
            let mut words = text.split(' ');
            let mut digits = words.next()?;
            let mut fields = [0; 8];
            for (field, width) in fields.iter_mut().zip(WIDTHS) {
                let own;
                (own, digits) = digits.split_at_checked(width)?;
                *field = u32::from_str_radix(own, 16).ok()?;
            }
            let measures = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
            digits.is_empty().then(|| Self::of(fields, measures))
        };
        read().unwrap_or_else(|| Self::of(WIDTHS.map(|width| shortened(0, width)), Vec::new()))
    }

    /// Whether the two differ in more than their neighbours, which any edit nearby changes.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        let essence = |it: &Self| (it.why, it.site.item, it.site.text);
        essence(self) != essence(other) || self.measures != other.measures
    }

    /// Each side's changes to `base`.
    pub(super) fn merge(sides @ [base, ours, theirs]: [&Self; 3]) -> Self {
        fn changed<T: Ord>([base, ours, theirs]: [T; 3]) -> T {
            match () {
                () if ours == base => theirs,
                () if theirs == base => ours,
                () => ours.min(theirs),
            }
        }
        let fields = std::array::from_fn(|at| changed(sides.map(|side| side.fields()[at])));
        Self::of(fields, changed([&base.measures, &ours.measures, &theirs.measures]).clone())
    }

    fn fields(&self) -> [u32; 8] {
        let Site { item, text, column, head, tail, above, below } = self.site;
        [item, text, column, head, tail, above, below, self.why]
    }

    fn of(
        [item, text, column, head, tail, above, below, why]: [u32; 8],
        measures: Vec<i64>,
    ) -> Self {
        Self { site: Site { item, text, column, head, tail, above, below }, why, measures }
    }
}

/// 32 hex digits in one run, which spell checkers take for a hash, and then the measures.
impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (field, width) in self.fields().into_iter().zip(WIDTHS) {
            write!(f, "{field:0width$x}")?;
        }
        self.measures.iter().try_for_each(|measure| write!(f, " {measure}"))
    }
}
