//! What resolving needs of a `package.json`, in a form that is kept from run to run.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Context;

/// The tables with which a root redirects any member's dependency.
const OVERRIDES: [&str; 7] = [
    "/overrides",
    "/resolutions",
    "/pnpm/overrides",
    "/catalog",
    "/catalogs",
    "/workspaces/catalog",
    "/workspaces/catalogs",
];

/// All of this follows from the file's bytes alone, so it holds while they do.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Package {
    pub keys: Vec<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub manager: String,
    pub members: Option<Vec<String>>,
    /// Names and commands.
    pub scripts: Vec<(String, String)>,
    /// Names and versions, in `dependencies` and `devDependencies`.
    pub installed: Vec<(String, String)>,
    /// The same in `peerDependencies` and `optionalDependencies`.
    pub possible: Vec<(String, String)>,
    /// The versions to which it redirects any member's dependency.
    pub overrides: Vec<String>,
}

impl Package {
    /// `None` if it cannot be read or parsed.
    pub fn read(cx: &Context<'_>, absolute: &std::path::Path) -> Option<Self> {
        let json: Value = cx.json(absolute)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let keys =
            |table: &Value| table.as_object().into_iter().flat_map(Map::keys).cloned().collect();
        let texts = |tables: &[&str]| {
            let entries = tables.iter().filter_map(|table| json[table].as_object()).flatten();
            entries.map(|(name, value)| (name.clone(), text(value))).collect()
        };
        let mut overrides = Vec::new();
        let mut unseen: Vec<_> = OVERRIDES.iter().filter_map(|at| json.pointer(at)).collect();
        while let Some(value) = unseen.pop() {
            unseen.extend(value.as_object().into_iter().flat_map(Map::values));
            overrides.extend(value.as_str().map(str::to_owned));
        }
        json.is_object().then(|| Self {
            keys: keys(&json),
            name: json["name"].as_str().map(str::to_owned),
            version: json["version"].as_str().map(str::to_owned),
            manager: text(&json["packageManager"]),
            members: members(&json),
            scripts: texts(&["scripts"]),
            installed: texts(&["dependencies", "devDependencies"]),
            possible: texts(&["peerDependencies", "optionalDependencies"]),
            overrides,
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }
}

fn members(json: &Value) -> Option<Vec<String>> {
    let workspaces = json.get("workspaces")?;
    let patterns = workspaces.get("packages").unwrap_or(workspaces).as_array()?;
    Some(patterns.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}
