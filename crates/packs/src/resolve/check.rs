//! One check, from its entries: which adapter or command fills it, and when it runs.

use std::sync::Arc;

use checkride_config::{CheckEntry, ConfigError};
use checkride_model::summary::{NO_TOOL, Origin};
use checkride_model::{Action, Builtin, Check, Inputs, Order, Slot, Tuning};

use super::layers::Layers;
use super::{NO_FIXER, Purpose, Resolver, Site};
use crate::adapter::{Adapter, Closed, Run};
use crate::tools::links::run as links;
use crate::tools::schema::run as schema;
use crate::tools::unclaimed::run as unclaimed;
use crate::{globs, packs, static_only};

const NEEDS_TARGETS: &str = "runs only when checkride.config.json declares targets";

impl Resolver<'_> {
    /// The one check of a slot that none of the repo's commands fills.
    pub(super) fn slot_check(
        &self,
        site: &Site<'_>,
        slot: &Slot,
        layers: &Layers<'_>,
        detected: Option<(&'static Adapter, Option<String>)>,
        is_implied: bool,
    ) -> Result<Check, ConfigError> {
        let layers = &layers.above(self.default_tuning(site, slot));
        let deciding = layers.deciding();
        let picked = deciding.is_some_and(|entry| !entry.disabled);
        let opt_in = slot.opt_in && !picked && !is_implied;
        let mut check = self.blank(site, slot.name, layers, slot.order, opt_in);
        check.inactive = match slot.name {
            "unclaimed" => self.implicit.is_some(),
            "undeclared" => !self.declares_targets(),
            "schema" => self.config.schemas.is_empty(),
            _ => false,
        };
        let entry = deciding.unwrap_or(&self.no_entry);
        let spec = packs::spec(site.pack);
        if entry.disabled {
            disable(&mut check);
        } else if picked {
            check.origin = Some(Origin::Config);
            match entry.adapter.as_ref().and_then(|name| spec.adapter(slot.name, name)) {
                Some(adapter) => self.fill(&mut check, site, adapter, entry, layers)?,
                None => self.fill_with_command(&mut check, site, entry, layers)?,
            }
        } else if let Some((adapter, signal)) = detected {
            let built_in = adapter.run.tool().is_none() || adapter.wrapper.is_some();
            check.origin = Some(if built_in { Origin::BuiltIn } else { Origin::Detected });
            check.detected_by = signal;
            self.fill(&mut check, site, adapter, entry, layers)?;
        } else {
            self.fill_from_defaults(&mut check, site, slot, layers)?;
        }
        Ok(check)
    }

    /// `None` if no layer gives it a command, or the highest one removes it.
    pub(super) fn custom_check(
        &self,
        site: &Site<'_>,
        key: &str,
        layers: &Layers<'_>,
    ) -> Result<Option<Check>, ConfigError> {
        let Some(entry) = layers.deciding().filter(|it| !it.disabled && it.command.is_some())
        else {
            return Ok(None);
        };
        let mut check = self.blank(site, key, layers, Order::Last, false);
        check.custom = true;
        check.origin = Some(if entry.from_defaults { Origin::Defaults } else { Origin::Custom });
        self.fill_with_command(&mut check, site, entry, layers)?;
        let cx = &self.info.cx;
        let exists = |path: &String| match cx.locate(&site.root, path.as_ref()) {
            Ok(path) => cx.files.is_file(&path) || cx.files.is_dir(&path),
            Err(outside) => outside.exists(),
        };
        if entry.detect.as_ref().is_some_and(|it| !it.is_empty() && !it.iter().any(exists)) {
            check.action = Action::Skip("no detect file present".to_owned());
        }
        Ok(Some(check))
    }

    /// A check that no tool fills. `order` and `opt_in` hold unless an entry sets them.
    pub(super) fn blank(
        &self,
        site: &Site<'_>,
        key: &str,
        layers: &Layers<'_>,
        order: Order,
        opt_in: bool,
    ) -> Check {
        Check {
            name: self.name_of(site, key),
            slot: key.to_owned(),
            target: site.target,
            pack: self.names_packs.then_some(site.pack),
            root: site.root.clone(),
            description: key.to_owned(),
            adapter: None,
            origin: None,
            detected_by: None,
            repo_words: None,
            opt_in: layers.crossing(opt_in_of).unwrap_or(opt_in),
            inactive: false,
            order: layers.crossing(|entry| entry.order).unwrap_or(order),
            custom: false,
            cached_by_default: false,
            action: Action::Skip(NO_TOOL.to_owned()),
            output_file: None,
            inputs: site.no_inputs.clone(),
            tuning: match self.tuning(site, layers) {
                tuning if tuning == *site.no_tuning => site.no_tuning.clone(),
                tuning => tuning.into(),
            },
        }
    }

    fn tuning(&self, site: &Site<'_>, layers: &Layers<'_>) -> Tuning {
        let mut tuning = layers.tuning();
        if let Some(target) = site.target.map(|index| &self.targets[index])
            && let Some(reads) = &target.reads
        {
            let reads = reads.iter().map(|glob| globs::rebase(glob, &target.root, &site.root));
            tuning.reads = Some(reads.chain(tuning.reads.unwrap_or_default()).collect());
        }
        tuning
    }

    pub(super) fn name_of(&self, site: &Site<'_>, key: &str) -> String {
        match site.target {
            Some(index) => [&self.targets[index].name, ":", key].concat(),
            None => key.to_owned(),
        }
    }

    pub(super) fn fill(
        &self,
        check: &mut Check,
        site: &Site<'_>,
        adapter: &'static Adapter,
        entry: &CheckEntry,
        layers: &Layers<'_>,
    ) -> Result<(), ConfigError> {
        let has_link_options = !entry.exclude.is_empty() || !entry.allowlist.is_empty();
        if has_link_options && !matches!(adapter.run, Run::Links) {
            let cause = "`exclude` and `allowlist` are options of `links` alone; remove them";
            return Err(entry.at.error(cause));
        }
        if entry.profile.is_some() && adapter.name != "attw" {
            return Err(entry.at.error("`profile` is an option of `attw` alone; remove it"));
        }
        if entry.exemplars.is_some() && adapter.slot != "prose" {
            return Err(entry.at.error("`exemplars` is an option of `prose` alone; remove it"));
        }
        check.adapter = Some(adapter.name.to_owned());
        check.description = entry.description.as_deref().unwrap_or(adapter.description).to_owned();
        check.order = layers.crossing(|it| it.order).or(adapter.order).unwrap_or(check.order);
        check.cached_by_default = entry.command.is_none();
        let shipped = adapter.output_file.map(|name| own_file(check, name));
        check.output_file =
            entry.output_file.clone().filter(|_| check.slot == check.role()).unwrap_or(shipped);
        let spawns = adapter.run.tool().is_some() || entry.command.is_some();
        if (!spawns || adapter.wrapper.is_some()) && entry.command.is_none() && entry.args.is_some()
        {
            let name = adapter.name;
            return Err(entry.at.error(format!("`{name}` is built in, and takes no `args`")));
        }
        if spawns {
            self.spawn(check, site, Some(adapter), entry, layers)?;
            static_only::restrict(self.info, check, Some(adapter), entry, site.out.as_ref());
            return Ok(());
        }
        let reads = adapter.closed.as_ref().map(Closed::reads).unwrap_or_default();
        check.inputs = Inputs { reads, ..Inputs::default() }.into();
        check.action = match adapter.run {
            _ if self.purpose == Purpose::Fix => Action::Skip(NO_FIXER.to_owned()),
            Run::Unclaimed => self.unclaimed(),
            Run::Undeclared if self.declares_targets() => Action::Builtin(Builtin::Undeclared),
            Run::Undeclared => Action::Skip(NEEDS_TARGETS.to_owned()),
            Run::Schema => self.schema(Arc::make_mut(&mut check.inputs)),
            _ => {
                links::compile(&entry.allowlist).map_err(|cause| entry.at.error(cause))?;
                links::add_inputs(self.info.cx.files, Arc::make_mut(&mut check.inputs));
                let (exclude, allowlist) = (entry.exclude.clone(), entry.allowlist.clone());
                Action::Builtin(Builtin::Links { exclude, allowlist })
            }
        };
        Ok(())
    }

    pub(super) fn fill_with_command(
        &self,
        check: &mut Check,
        site: &Site<'_>,
        entry: &CheckEntry,
        layers: &Layers<'_>,
    ) -> Result<(), ConfigError> {
        let key = &check.slot;
        check.adapter = Some(entry.name.clone().unwrap_or_else(|| format!("custom:{key}")));
        check.description =
            entry.description.clone().unwrap_or_else(|| format!("Custom {key} check"));
        let own_json = format!("{key}.json");
        self.spawn(check, site, None, entry, layers)?;
        static_only::restrict(self.info, check, None, entry, site.out.as_ref());
        // Its stdout must not overwrite a report that it writes itself.
        let taken = check.command().is_some_and(|it| it.reports.contains(&own_json));
        check.output_file = entry.output_file.clone().unwrap_or((!taken).then_some(own_json));
        Ok(())
    }

    fn schema(&self, inputs: &mut Inputs) -> Action {
        let (files, is_confined) = (self.info.cx.files, self.info.consumer.static_only);
        match &*self.config.schemas {
            [] => Action::Skip("runs only when checkride.config.json has `schemas` rules".into()),
            rules => Action::Builtin(schema::resolve(files, rules, is_confined, inputs)),
        }
    }

    /// Those that `--discover` finds have no place in a config for what `undeclared` would ask.
    fn declares_targets(&self) -> bool {
        self.implicit.is_none() && self.declared.iter().all(|it| !it.at.file().is_empty())
    }

    fn unclaimed(&self) -> Action {
        if self.implicit.is_some() {
            return Action::Skip(NEEDS_TARGETS.to_owned());
        }
        match globs::compile(&self.config.unclaimed_ignore) {
            Ok(ignore) => unclaimed::find(self.info, self.targets, &ignore)
                .map_or_else(Action::Refuse, Action::Builtin),
            Err(error) => Action::Refuse(format!("`unclaimed.ignore` holds a bad glob: {error}")),
        }
    }
}

pub(super) fn disable(check: &mut Check) {
    check.action = Action::Skip("disabled in checkride.config.json".to_owned());
    check.origin = None;
}

/// The name that one of its adapter's files has for this check, so that a slot's checks share none.
pub(super) fn own_file(check: &Check, name: &str) -> String {
    match name.strip_prefix(check.role()) {
        Some(ending) if ending.starts_with('.') => [&check.slot, ending].concat(),
        _ => name.to_owned(),
    }
}

/// A defaults file can make a check opt-in, but never opts in to one.
fn opt_in_of(entry: &CheckEntry) -> Option<bool> {
    entry.opt_in.filter(|opt_in| *opt_in || !entry.from_defaults)
}
