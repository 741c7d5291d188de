//! What tells a finding from the others under its key, and how the file spells that.

use std::fmt;

use crate::delta::fnv;
use crate::sites::{COLUMN, NARROW, Site, WIDE, shortened};

/// Hashes that survive a shift of lines. A key has one for each finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub site: Site,
    /// The whole message, less its places and measures.
    pub why: u32,
    /// Its item, line and message when it was first recorded, which no update changes.
    pub(crate) origin: u32,
    /// The worst that the finding may be, by each of its measures.
    pub measures: Vec<i64>,
}

const WIDTHS: [usize; FIELDS] =
    [WIDE, WIDE, COLUMN, NARROW, NARROW, NARROW, NARROW, NARROW, NARROW, WIDE, WIDE, WIDE, NARROW];
const FIELDS: usize = 13;
/// Past these, the fields that end a mark are left out if they are 0.
const REQUIRED: usize = 11;

impl Mark {
    pub fn new(site: Site, why: u32, measures: Vec<i64>) -> Self {
        let origin = fnv([site.item, site.text, why].map(u32::to_le_bytes).as_flattened());
        Self { site, why, origin: shortened(origin, WIDE), measures }
    }

    /// Whether an update has given it another item, line or message.
    pub(crate) fn has_changed(&self) -> bool {
        self.origin != Self::new(self.site, self.why, Vec::new()).origin
    }

    /// This finding, as it is `now`.
    pub(crate) fn updated(&self, now: &Self) -> Self {
        Self { origin: self.origin, ..now.clone() }
    }

    /// A malformed mark still takes up its place, so that damage grandfathers less.
    pub(crate) fn parse(text: &str) -> Self {
        let read = || {
            let mut words = text.split(' ');
            let mut digits = words.next()?;
            let mut fields = [0; FIELDS];
            for (at, (field, width)) in fields.iter_mut().zip(WIDTHS).enumerate() {
                if at >= REQUIRED && digits.is_empty() {
                    break;
                }
                let own;
                (own, digits) = digits.split_at_checked(width)?;
                *field = u32::from_str_radix(own, 16).ok()?;
            }
            let measures = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
            digits.is_empty().then(|| Self::of(fields, measures))
        };
        read().unwrap_or_else(|| Self::of(WIDTHS.map(|width| shortened(0, width)), Vec::new()))
    }

    /// Whether it is worth a change to the file. Any edit nearby replaces one neighbour, which
    /// matters only where the line is repeated.
    pub(crate) fn is_outdated_by(&self, now: &Self, is_repeated: impl Fn() -> bool) -> bool {
        let essence = |it: &Self| (it.why, it.site.item, it.site.text);
        let (above, below) = (self.site.above != now.site.above, self.site.below != now.site.below);
        let around = |it: &Self| (it.site.block, it.site.statement);
        essence(self) != essence(now)
            || self.measures != now.measures
            || above && below
            || (above || below || around(self) != around(now)) && is_repeated()
    }

    /// Each side's changes to `base`.
    pub(crate) fn merge(sides @ [base, ours, theirs]: [&Self; 3]) -> Self {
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

    fn fields(&self) -> [u32; FIELDS] {
        let Site { item, text, column, head, tail, above, below, before, after, .. } = self.site;
        let Self { why, origin, site: Site { block, statement, .. }, .. } = *self;
        [item, text, column, head, tail, above, below, before, after, why, origin, block, statement]
    }

    fn of(fields: [u32; FIELDS], measures: Vec<i64>) -> Self {
        let [item, text, column, head, tail, above, below, before, after, ..] = fields;
        let [.., why, origin, block, statement] = fields;
        let site =
            Site { item, text, column, head, tail, above, below, before, after, block, statement };
        Self { site, why, origin, measures }
    }
}

/// 44 to 53 hex digits in one run, which spell checkers take for a hash, and then the measures.
impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.fields();
        let count = fields.iter().rposition(|it| *it != 0).map_or(0, |at| at + 1).max(REQUIRED);
        for (field, width) in fields.into_iter().zip(WIDTHS).take(count) {
            write!(f, "{field:0width$x}")?;
        }
        self.measures.iter().try_for_each(|measure| write!(f, " {measure}"))
    }
}
