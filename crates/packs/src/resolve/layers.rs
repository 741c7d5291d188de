//! Precedence among the entries that a target, its pack's block and the top level give one check.

use checkride_config::{CheckEntry, Checks, Config, ConfigError};
use checkride_model::{Pack, Slot, SlotScope, Tuning, suggest};

use crate::packs;

/// The entries for one check, highest first.
pub(super) struct Layers<'a>(Vec<&'a CheckEntry>);

impl<'a> Layers<'a> {
    pub fn new(entries: impl IntoIterator<Item = Option<&'a CheckEntry>>) -> Self {
        Self(entries.into_iter().flatten().collect())
    }

    pub fn of_slot(config: &'a Config, pack: Pack, own: Option<&'a Checks>, slot: &str) -> Self {
        // A preset's pick belongs to its tool's pack, so that one preset can serve many languages.
        let top = config.checks.get(slot).filter(|entry| {
            let pick = entry.adapter.as_ref().filter(|_| entry.from_preset);
            pick.is_none_or(|name| packs::spec(pack).adapter(slot, name).is_some())
        });
        let top = top.filter(|_| own.is_none() || !has_repo_wide_command(config, slot));
        Self::ranked(top, config.packs.get(&pack), own, slot)
    }

    /// A top-level command is a check of its own: beside a target's, or in place of the root's.
    pub fn of_custom(config: &'a Config, pack: Pack, own: Option<&'a Checks>, key: &str) -> Self {
        match config.checks.get(key) {
            Some(top) if top.command.is_some() && own.is_none() => Self(Vec::new()),
            top => {
                let top = top.filter(|top| top.command.is_none());
                Self::ranked(top, config.packs.get(&pack), own, key)
            }
        }
    }

    fn ranked(
        top: Option<&'a CheckEntry>,
        block: Option<&'a Checks>,
        own: Option<&'a Checks>,
        key: &str,
    ) -> Self {
        let block = block.and_then(|block| block.get(key));
        match own {
            Some(own) => Self::new([own.get(key), block, top]),
            None => Self::new([top, block]),
        }
    }

    pub fn all(self) -> Vec<&'a CheckEntry> {
        self.0
    }

    /// These layers, over some lower ones.
    pub fn above(&self, lower: impl IntoIterator<Item = &'a CheckEntry>) -> Self {
        Self(self.0.iter().copied().chain(lower).collect())
    }

    /// The highest entry that says what runs. It decides whole.
    pub fn deciding(&self) -> Option<&'a CheckEntry> {
        self.0.iter().copied().find(|entry| decides(entry))
    }

    /// A key that crosses layers, from the highest one that sets it.
    pub fn crossing<T>(&self, key: impl Fn(&CheckEntry) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(|entry| key(entry))
    }

    pub fn tuning(&self) -> Tuning {
        Tuning {
            cache: self.crossing(|entry| entry.tuning.cache),
            inputs: self.crossing(|entry| entry.tuning.inputs.clone()),
            reads: self.crossing(|entry| entry.tuning.reads.clone()),
            trace: self.crossing(|entry| entry.tuning.trace),
            split: self.crossing(|entry| entry.tuning.split),
            deps: self.crossing(|entry| entry.tuning.deps),
            outputs: self.crossing(|entry| entry.tuning.outputs.clone()),
            git: self.crossing(|entry| entry.tuning.git),
            env: self.crossing(|entry| entry.tuning.env.clone()),
            tools: self.crossing(|entry| entry.tuning.tools.clone()),
            needs: self.crossing(|entry| entry.tuning.needs.clone()),
            remote: self.crossing(|entry| entry.tuning.remote.clone()),
        }
    }
}

/// With targets: whether the top level's own command fills the slot, once for all of them.
pub(super) fn has_repo_wide_command(config: &Config, slot: &str) -> bool {
    config.checks.get(slot).is_some_and(|it| it.command.is_some() && !it.from_preset)
}

pub(super) fn decides(entry: &CheckEntry) -> bool {
    entry.disabled || entry.adapter.is_some() || entry.command.is_some()
}

/// Checks every pick, those that a higher layer hides and those of a pack with no target too.
pub(super) fn validate(config: &Config, implicit: Option<Pack>) -> Result<(), ConfigError> {
    for (key, entry) in &config.checks {
        let pack = match Slot::named(key) {
            Some(slot) if slot.scope == SlotScope::Repo => Some(Pack::Repo),
            _ => implicit.filter(|_| !entry.from_preset),
        };
        validate_pick(key, entry, pack)?;
    }
    let of_packs = config.packs.iter().map(|(pack, block)| (*pack, block));
    let of_targets = config.targets.values().map(|target| (target.lang, &target.checks));
    for (pack, block) in of_packs.chain(of_targets) {
        block.iter().try_for_each(|(key, entry)| validate_pick(key, entry, Some(pack)))?;
    }
    Ok(())
}

/// Without a `pack`, any pack's adapter will do.
fn validate_pick(slot: &str, entry: &CheckEntry, pack: Option<Pack>) -> Result<(), ConfigError> {
    let Some(name) = entry.adapter.as_deref() else { return Ok(()) };
    let allowed = || {
        packs::adapters()
            .filter(|(owner, it)| it.slot == slot && pack.is_none_or(|pack| pack == *owner))
            .map(|(_, adapter)| adapter.name)
    };
    if allowed().any(|known| known == name) {
        return Ok(());
    }
    let known: Vec<_> = allowed().collect();
    let cause = match (packs::adapters().find(|(_, adapter)| adapter.name == name), pack) {
        (Some((owner, _)), Some(pack)) if owner != pack => {
            format!("`{name}` belongs to the {owner} pack, and `{slot}` here runs the {pack} pack")
        }
        (Some((_, other)), _) => format!("`{name}` fills the `{}` slot, not `{slot}`", other.slot),
        (None, _) => format!("unknown adapter `{name}` for `{slot}`"),
    };
    let fix = match suggest(name, known.iter().copied()) {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None if known.is_empty() => "No adapter fills it here; give it a `command`.".to_owned(),
        None => format!("Use `{}`, or give it a `command`.", known.join("` or `")),
    };
    Err(entry.at.error(format!("{cause}. {fix}")))
}
