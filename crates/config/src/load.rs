//! The entry point: from a file to a validated config.

use std::io::ErrorKind;
use std::path::Path;

use crate::extends::Merged;
use crate::values::Text;
use crate::{
    CacheConfig, Config, ConfigError, GateConfig, Read, de, entries, schemas, targets, written,
};

pub const FILE_NAME: &str = "checkride.config.json";

/// Loads `explicit`, else the config in `root`. Both are absolute. Only a repo with no config at
/// all gets the defaults. Every file's bytes come through `read`.
pub fn load(root: &Path, explicit: Option<&Path>, read: Read<'_>) -> Result<Config, ConfigError> {
    let path = explicit.map_or_else(|| root.join(FILE_NAME), Path::to_owned);
    let refuse = |message: &str| Err(ConfigError::of_file(root, &path, message));
    match read(&path) {
        Ok(bytes) => validate(Merged::load(root, &path, &bytes, read)?),
        Err(error) if error.kind() != ErrorKind::NotFound => {
            refuse(&format!("cannot read it: {error}"))
        }
        Err(_) if path.is_symlink() && !path.exists() => {
            refuse("it links to a file that does not exist; mend the link or remove it")
        }
        Err(_) if explicit.is_some() => refuse("no such file; check --config or CHECKRIDE_CONFIG"),
        Err(_) => Ok(Config::default()),
    }
}

pub(crate) fn validate(merged: Merged) -> Result<Config, ConfigError> {
    let mut warnings = Vec::new();
    let file: written::File = de::read_top(&merged.node, &mut warnings)?;
    let schemas = schemas::validate(file.schemas, &merged.node)?;
    let has_custom_schema = schemas.is_empty() && merged.customs.contains("schema");
    let rules = entries::Rules::new(&merged, has_custom_schema);
    let mut packs = indexmap::IndexMap::new();
    for (language, block) in file.packs.unwrap_or_default() {
        let holder = merged.node.nearest("packs").nearest(language.0.name());
        packs.insert(language.0, rules.nested_block(block.checks, holder)?);
    }
    let cache = file.cache.unwrap_or_default();
    let gate = file.gate.unwrap_or_default();
    Ok(Config {
        timeout: file.timeout.map(|seconds| seconds.0),
        changed_base: Text::one(file.changed_base),
        require_pins: file.require_pins.unwrap_or(false),
        ignores_commands: file.repo_commands == Some(false),
        checks: rules.top_block(file.checks)?,
        targets: targets::validate(file.targets, &merged.node, &rules)?,
        packs,
        unclaimed_ignore: Text::many(file.unclaimed.unwrap_or_default().ignore).unwrap_or_default(),
        schemas,
        has_custom_schema,
        cache: CacheConfig {
            exclude: Text::many(cache.exclude).unwrap_or_default(),
            ignore_env: Text::many(cache.ignore_env).unwrap_or_default(),
            env: Text::many(cache.env),
            max_size: cache.max_size.map(|size| size.0),
        },
        gate: GateConfig {
            only: Text::many(gate.only).unwrap_or_default(),
            skip: Text::many(gate.skip).unwrap_or_default(),
            changed: gate.changed.unwrap_or(false),
            preflight: Text::one(gate.preflight),
        },
        defaults: None,
        files: merged.files,
        warnings,
    })
}
