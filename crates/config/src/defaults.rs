//! The defaults file: what an outsider's run fills in where the repo says nothing.

use std::collections::HashSet;
use std::path::Path;

use crate::extends::Merged;
use crate::load::validate;
use crate::types::slot_named;
use crate::{Checks, Config, ConfigError, Read};

const KEYS: [&str; 8] =
    ["checks", "packs", "extends", "timeout", "requirePins", "schemas", "$schema", "note"];

impl Config {
    /// Lays this config over the defaults file at the absolute `path`.
    pub fn add_defaults(
        &mut self,
        root: &Path,
        path: &Path,
        read: Read<'_>,
    ) -> Result<(), ConfigError> {
        let mut defaults = load(root, path, read)?;
        self.timeout = self.timeout.or(defaults.timeout);
        self.require_pins |= defaults.require_pins;
        let used: HashSet<_> = self.names().cloned().collect();
        if self.schemas.is_empty() && !self.has_custom_schema {
            self.schemas = defaults.schemas.clone();
            self.has_custom_schema = defaults.has_custom_schema && !used.contains("schema");
        }
        let has_custom_schema = self.has_custom_schema;
        let join = |from: &mut Checks, to: &mut Checks| {
            from.values_mut().for_each(|entry| entry.from_defaults = true);
            let is_free =
                |key: &String| slot_named(key, has_custom_schema).is_none() && !used.contains(key);
            to.extend(from.clone().into_iter().filter(|(key, _)| is_free(key)));
        };
        join(&mut defaults.checks, &mut self.checks);
        for (pack, block) in &mut defaults.packs {
            join(block, self.packs.entry(*pack).or_default());
        }
        self.defaults = Some(Box::new(defaults));
        Ok(())
    }

    /// The name of each target, and the key of each entry in any block.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let nested = self.packs.values().chain(self.targets.values().map(|it| &it.checks));
        nested.chain([&self.checks]).flat_map(Checks::keys).chain(self.targets.keys())
    }
}

fn load(root: &Path, path: &Path, read: Read<'_>) -> Result<Config, ConfigError> {
    let bytes = read(path).map_err(|error| {
        let message = format!("cannot read it: {error}; check --defaults or CHECKRIDE_DEFAULTS");
        ConfigError::of_file(root, path, &message)
    })?;
    let merged = Merged { is_defaults: true, ..Merged::load(root, path, &bytes, read)? };
    if let Some((key, member)) = merged.node.members().find(|it| !KEYS.contains(&it.0.as_str())) {
        let keys = KEYS.join(", ");
        return Err(member.key.error(format!("a defaults file takes {keys}; remove {key:?}")));
    }
    validate(merged)
}
