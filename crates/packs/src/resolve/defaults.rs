//! The defaults file's place in precedence: below all that the repo decides or shows.

use checkride_config::{CheckEntry, ConfigError};
use checkride_model::summary::Origin;
use checkride_model::{Check, Slot};

use super::layers::{Layers, decides};
use super::{Resolver, Site};
use crate::packs;

impl<'a> Resolver<'a> {
    /// Those of its entries that only tune a slot, whatever tool fills it.
    pub(super) fn default_tuning(&self, site: &Site<'_>, slot: &Slot) -> Vec<&'a CheckEntry> {
        self.default_entries(site, slot).filter(|entry| !decides(entry)).collect()
    }

    /// Fills a slot that is neither decided nor detected. It never opts in.
    pub(super) fn fill_from_defaults(
        &self,
        check: &mut Check,
        site: &Site<'_>,
        slot: &Slot,
        layers: &Layers<'_>,
    ) -> Result<(), ConfigError> {
        let adapter = |entry: &CheckEntry| {
            entry.adapter.as_ref().map(|name| packs::spec(site.pack).adapter(slot.name, name))
        };
        let fits = |entry: &&CheckEntry| decides(entry) && !matches!(adapter(entry), Some(None));
        let entry = self.default_entries(site, slot).find(fits);
        let Some(entry) = entry.filter(|entry| !entry.disabled) else { return Ok(()) };
        let layers = &layers.above([entry]);
        *check = self.blank(site, slot.name, layers, slot.order, slot.opt_in);
        check.origin = Some(Origin::Defaults);
        match adapter(entry).flatten() {
            Some(adapter) => self.fill(check, site, adapter, entry, layers),
            None => self.fill_with_command(check, site, entry, layers),
        }
    }

    fn default_entries(
        &self,
        site: &Site<'_>,
        slot: &Slot,
    ) -> impl Iterator<Item = &'a CheckEntry> + use<'a> {
        let (pack, name) = (site.pack, slot.name);
        let defaults = self.config.defaults.iter();
        let blocks =
            defaults.flat_map(move |it| it.packs.get(&pack).into_iter().chain([&it.checks]));
        blocks.filter_map(move |block| block.get(name))
    }
}
