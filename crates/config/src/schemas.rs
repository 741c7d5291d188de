//! The rules for `schemas`.

use checkride_model::{RelPath, SHIPPED_SCHEMAS, SchemaRule};

use crate::entries::all_entries;
use crate::node::Node;
use crate::suggest::hint;
use crate::{ConfigError, written};

pub fn validate(
    written: Option<Vec<written::SchemaRule>>,
    config: &Node,
) -> Result<Vec<SchemaRule>, ConfigError> {
    let written = written.unwrap_or_default();
    let mut commands = all_entries(config).filter(|(_, it)| it.node.member("command").is_some());
    if let Some((_, custom)) = commands.find(|(name, _)| *name == "schema" && !written.is_empty()) {
        let message =
            r#"with "schemas" rules, "schema" is the check that runs them; rename this one"#;
        return Err(custom.key.error(message));
    }
    written.into_iter().zip(config.nearest("schemas").items()).map(convert).collect()
}

fn convert((rule, node): (written::SchemaRule, &Node)) -> Result<SchemaRule, ConfigError> {
    let files = Vec::from_iter(rule.files.into_iter().map(|glob| glob.0));
    let written = node.nearest("files");
    if files.iter().all(|glob| glob.starts_with('!')) {
        return Err(written.at.error("this rule names no file; add a glob"));
    }
    let mut globs = files.iter().map(|glob| glob.trim_start_matches('!')).zip(written.items());
    if let Some((_, item)) = globs.find(|(glob, _)| leaves_the_repo(glob)) {
        return Err(item.at.error(r#"write this glob from the repo root, without "..""#));
    }
    let schema = schema_name(rule.schema.0).map_err(|it| node.nearest("schema").at.error(it))?;
    Ok(SchemaRule { files, schema, format: rule.format.map(|format| format.0) })
}

fn schema_name(name: String) -> Result<String, String> {
    if SHIPPED_SCHEMAS.contains(&&*name) {
        return Ok(name);
    } else if name.starts_with("checkride:") {
        return Err(format!("no schema is built in as {name:?}; {}", hint(&name, SHIPPED_SCHEMAS)));
    }
    // A URL's scheme, or a drive.
    let has_prefix = name.split('/').next().is_some_and(|first| first.contains(':'));
    let is_inside = !has_prefix && !leaves_the_repo(&name) && !name.contains(['\\', '\0']);
    match RelPath::root().resolve(&name).filter(|path| is_inside && !path.is_root()) {
        Some(path) => Ok(path.to_string()),
        None => Err("a schema is a file in the repo, and nothing is fetched; \
                     save a copy, and write its path from the repo root, without \"..\""
            .to_owned()),
    }
}

fn leaves_the_repo(path: &str) -> bool {
    path.starts_with('/') || path.split('/').any(|part| part == "..")
}
