//! Asking of many paths whether one scope holds them.

use checkride_model::RelPath;
use checkride_tree::Region;
use rustc_hash::FxHashMap;

use super::Scope;

/// A scope's regions, by base.
pub struct Cover<'a>(FxHashMap<&'a [u8], Vec<&'a Region>>);

impl<'a> Cover<'a> {
    pub fn of(scope: &'a Scope) -> Self {
        let mut regions = FxHashMap::<_, Vec<_>>::default();
        for part in scope.reads() {
            regions.entry(part.region.base().as_bytes()).or_default().push(&part.region);
        }
        Self(regions)
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        self.above(path).any(|region| region.holds(path))
    }

    pub fn holds_all_of(&self, dir: &RelPath) -> bool {
        self.above(dir).any(|region| region.holds_all_of(dir))
    }

    pub fn holds_entry(&self, path: &RelPath, is_dir: bool) -> bool {
        if is_dir { self.holds_all_of(path) } else { self.holds(path) }
    }

    fn above(&self, path: &RelPath) -> impl Iterator<Item = &Region> {
        let bytes = path.as_bytes();
        let ends = (0..=bytes.len()).rev();
        let ends = ends.filter(|end| *end == 0 || bytes.get(*end).is_none_or(|it| *it == b'/'));
        ends.filter_map(|end| self.0.get(&bytes[..end])).flatten().copied()
    }
}
