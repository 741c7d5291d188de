//! What an untraced check may read outside the repo, as far as its environment shows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::{Check, Digest, Listing, RelPath};
use rustc_hash::FxHashMap;

use super::NonFileInputs;
use crate::environment::Variables;

/// What one batch of keys has found.
#[derive(Default)]
pub(super) struct Beyond<'a> {
    /// The paths that the variables name or select, and the libraries that they activate.
    of_variables: FxHashMap<Variables<'a>, Arc<[Vec<PathBuf>; 2]>>,
    libraries: FxHashMap<RelPath, Vec<PathBuf>>,
    /// By the variables and the libraries.
    digests: FxHashMap<(Variables<'a>, BTreeSet<PathBuf>), Result<Digest, String>>,
}

impl<'a> NonFileInputs<'a> {
    pub(super) fn beyond(&mut self, check: &'a Check) -> Result<Digest, String> {
        let (settings, variables) = (self.settings, Variables::of(check, self.settings));
        let of_variables = self.beyond.of_variables.entry(variables).or_insert_with(|| {
            let mut env = variables.given(&settings.env);
            env.0.retain(|name, _| variables.counts(name));
            let values = env.0.values().map(Path::new);
            let files = values.filter(|it| it.is_absolute() && it.is_file()).map(Path::to_owned);
            let paths = files.chain(checkride_packs::selected_by(&env, &settings.root));
            Arc::new([paths.collect(), checkride_packs::active_libraries(&env)])
        });
        let [named, active] = &*of_variables.clone();
        let mut libraries = BTreeSet::from_iter(active.iter().chain(&check.inputs.tools).cloned());
        for dir in check.root.ancestors() {
            let find = |dir: &RelPath| checkride_packs::libraries_in(&dir.under(&settings.root));
            libraries.extend(self.beyond.libraries.entry(dir).or_insert_with_key(find).clone());
        }
        let id = (variables, libraries);
        if let Some(known) = self.beyond.digests.get(&id) {
            return known.clone();
        }
        let digest = self.list_beyond(named, active, &id.1).map(|listing| self.keep(listing));
        self.beyond.digests.entry(id).or_insert(digest).clone()
    }

    fn list_beyond(
        &mut self,
        named: &[PathBuf],
        active: &[PathBuf],
        libraries: &BTreeSet<PathBuf>,
    ) -> Result<Listing, String> {
        let root = &self.settings.root;
        let is_outside =
            |path: &PathBuf| path.is_absolute() && RelPath::within(root, path).is_none();
        let mut listing = Listing::default();
        // An install changes a library's own entries, so its packages need no walk.
        for library in active.iter().filter(|it| is_outside(it)) {
            let entries = self.outside.tool(library).map_err(|error| error.to_string())?;
            listing.0.extend(entries.map(|digest| (self.label(library), digest)));
        }
        let linked = libraries.iter().flat_map(|it| checkride_packs::linked_from(it));
        for path in BTreeSet::from_iter(linked.chain(named.iter().cloned()).filter(is_outside)) {
            let stats = self.outside.tree(&path, root).map_err(|error| error.to_string())?;
            listing.0.extend(stats.map(|digest| (self.label(&path), digest)));
        }
        Ok(listing)
    }
}
