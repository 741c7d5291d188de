//! The static tools' configs in a checkout, from the disk: the repo can hide files from a snapshot.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::StaticTool;
use crate::adapter::Adapter;
use crate::context::decode;
use crate::node::is_script;

/// With these, JSON, YAML and TOML can spell a key in other letters.
const ESCAPES: [&str; 5] = ["\\u", "\\U", "\\x", "\\\n", "\\\r"];

#[derive(Default)]
pub(crate) struct Configs {
    checkout: PathBuf,
    /// Each with its name in lower case.
    files: Vec<(String, PathBuf)>,
    linked_dirs: Vec<PathBuf>,
    unreadable: Option<PathBuf>,
}

impl Configs {
    pub(super) fn find(checkout: &Path) -> Self {
        let mut found = Self { checkout: checkout.to_owned(), ..Self::default() };
        let mut dirs = vec![checkout.to_owned()];
        while let Some(dir) = dirs.pop() {
            if found.list(&dir, &mut dirs).is_err() {
                found.unreadable = Some(dir);
            }
        }
        found.files.sort();
        found
    }

    fn list(&mut self, dir: &Path, dirs: &mut Vec<PathBuf>) -> std::io::Result<()> {
        for entry in dir.read_dir()? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, entry.file_name());
            let name = name.to_string_lossy().to_lowercase();
            if kind.is_dir() && entry.file_name() != ".git" {
                dirs.push(entry.path());
            } else if kind.is_symlink() && entry.path().is_dir() {
                self.linked_dirs.push(entry.path());
            }
            if crate::tools::all()
                .filter_map(|it| it.when_static)
                .any(|tool| is_config(tool, &name))
            {
                self.files.push((name, entry.path()));
            }
        }
        Ok(())
    }

    /// Why its tool is not safe to run from `root`. The repo's own checks can be sent anywhere.
    pub(super) fn hazard(&self, adapter: &Adapter, root: &Path, is_repo: bool) -> Option<String> {
        let tool = adapter.when_static?;
        if let Some(dir) = self.unreadable.as_ref().filter(|_| !tool.configs.is_empty()) {
            return Some(format!("{} cannot be searched for configs", self.shown(dir).display()));
        }
        let is_installed = |path: &Path| self.shown(path).iter().any(|it| it == "node_modules");
        let can_stray = is_repo
            || self
                .linked_dirs
                .iter()
                .any(|dir| root.starts_with(dir) || dir.starts_with(root) && !is_installed(dir));
        let is_in_reach = |path: &Path| {
            let is_above = path.parent().is_some_and(|dir| root.starts_with(dir));
            (can_stray || is_above || path.starts_with(root))
                && (tool.enters_installs || is_installed(root) || !is_installed(path))
        };
        let ours = self.files.iter().filter(|(name, _)| is_config(tool, name));
        ours.filter(|(_, path)| is_in_reach(path)).find_map(|(name, path)| {
            Some(format!(
                "{} {}",
                self.shown(path).display(),
                skip_reason(adapter.name, tool, name, path)?
            ))
        })
    }

    fn shown<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.checkout).unwrap_or(path)
    }
}

fn is_config(tool: &StaticTool, name: &str) -> bool {
    tool.configs.iter().any(|config| match config.strip_prefix('*') {
        Some(ending) => name.ends_with(ending),
        None => name.starts_with(config),
    })
}

/// A key counts wherever it stands, in a comment too.
fn skip_reason(adapter: &str, tool: &StaticTool, name: &str, path: &Path) -> Option<String> {
    if is_script(name.as_bytes()) {
        return Some("is a script".to_owned());
    }
    if !path.is_file() {
        return (tool.skip_reason)(name, "").filter(|_| path.exists()).map(str::to_owned);
    }
    let Ok(mut text) = std::fs::read(path).and_then(|bytes| decode(&bytes)) else {
        return Some("cannot be read".to_owned());
    };
    let is_shared = name.starts_with("package.") || name == "pyproject.toml";
    if let ("package.json", Ok(json)) = (name, serde_json::from_str::<Value>(&text)) {
        text = json.get(adapter)?.to_string();
    }
    if !name.ends_with(".yml") || !tool.keys.is_empty() {
        if ESCAPES.iter().any(|escape| text.contains(escape)) {
            return Some("holds an escape that could hide a key".to_owned());
        }
        if is_shared && name != "package.json" && !text.contains(adapter) {
            return None;
        }
    }
    match words(&text).find(|word| tool.keys.contains(word)) {
        Some(key) => Some(format!("sets `{key}`")),
        None => (tool.skip_reason)(name, &text).map(str::to_owned),
    }
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    text.split(move |c| !is_in_word(c)).filter(|word| !word.is_empty())
}
