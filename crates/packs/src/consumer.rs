//! What someone who did not write the repo asks of its checks.

use std::path::Path;

use checkride_model::Env;
use toml::Value;

use crate::context::decode;

#[derive(Clone, Debug, Default)]
pub struct Consumer {
    /// From the `--pins` file: each mise key, and its version.
    pub pins: Vec<(String, String)>,
    pub static_only: bool,
    /// Whether nothing but the config can select a check or name one. An opt-in slot that the config
    /// cannot reach then has no check at all, which in a large repo halves the work.
    pub selects_by_config: bool,
    pub parsed: std::sync::Arc<crate::Parsed>,
}

/// The `[tools]` of a pins file. `Err` says what is wrong with it.
pub fn parse_pins(bytes: &[u8]) -> Result<Vec<(String, String)>, String> {
    let text = decode(bytes).map_err(|error| error.to_string())?;
    let file: toml::Table = toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    let tools = file.get("tools").and_then(Value::as_table).filter(|tools| !tools.is_empty());
    let tools =
        tools.ok_or(r#"it pins nothing; give it a [tools] table, as in ruff = "0.14.0""#)?;
    let pin = |(key, value): (&String, &Value)| {
        let is_version = |text: &&str| !matches!(text.trim(), "" | "system") && !text.contains('/');
        let version = crate::pins::mise_version(value).filter(is_version);
        let version =
            version.ok_or_else(|| format!("{key:?} has no version; give it one in quotes"));
        Ok((key.clone(), version?.to_owned()))
    };
    tools.iter().map(pin).collect()
}

/// The top of the git work tree around `root`, else `root`. A home directory kept in git is not
/// the checkout of every project below it.
pub fn checkout_of<'a>(root: &'a Path, env: &Env) -> &'a Path {
    let home = env.path("HOME");
    let is_top = |dir: &&Path| dir.join(".git").exists() && home.as_deref() != Some(dir);
    root.ancestors().find(is_top).unwrap_or(root)
}

/// Whether `path` is in the checkout, or leads there.
pub fn is_inside(checkout: &Path, path: &Path) -> bool {
    path.starts_with(checkout) || path.canonicalize().is_ok_and(|real| real.starts_with(checkout))
}
