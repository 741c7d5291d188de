//! What a tool reaches that a search from its root would miss.

use std::path::Path;

use checkride_model::RelPath;
use serde_json::Value;
use yaml_rust2::Yaml;

use crate::context::follow;
use crate::globs;
use crate::resolve::Draft;

/// Behind a link, a tool finds the configs above the real directory, and we find those above the link.
pub(crate) fn never_cache_linked_root(draft: &mut Draft<'_>) {
    // The search for manifests enters no link, so one that it found saves asking the disk.
    if draft.root.is_root() || !draft.info.manifests_below(draft.root).is_empty() {
        return;
    }
    let root = draft.info.cx.absolute(draft.root);
    if root.canonicalize().is_ok_and(|real| real != root) {
        draft.open();
        draft.inputs.always.push(globs::exactly(&RelPath::root()));
        let reason = "its root lies behind a symbolic link; name the real directory";
        draft.inputs.never_cached = Some(reason.to_owned());
    }
}

/// Counts the paths outside the repo that a config names under any of `keys`, at any depth.
pub(crate) fn add_named_in(draft: &mut Draft<'_>, config: &Path, keys: &[&str]) {
    let cx = draft.info.cx;
    let Ok(text) = cx.text(config) else { return };
    if !keys.iter().any(|key| text.contains(key)) {
        return;
    }
    let as_yaml = || crate::yaml::load(&text)?.first().map(from_yaml);
    let as_toml = || cx.toml(config).ok();
    let parsed = cx.json(config).filter(Value::is_object).or_else(as_toml).or_else(as_yaml);
    let mut names = Vec::new();
    parsed.iter().for_each(|settings| collect(settings, keys, false, &mut names));
    for name in names.into_iter().filter(|name| !name.is_empty()) {
        add_named(draft, &follow(config, ".."), name);
    }
}

/// Counts a path that a config in `dir` names, if it lies outside the repo.
pub(crate) fn add_named(draft: &mut Draft<'_>, dir: &Path, name: &str) {
    let cx = draft.info.cx;
    if name.contains("://") || name.contains('$') {
        draft.inputs.never_cached =
            Some(format!("its config names {name}, which is no plain path"));
    }
    let path = cx.expand(dir, name);
    if cx.relative(&path).is_none() {
        draft.inputs.outside.push(path);
    }
}

fn collect<'v>(value: &'v Value, keys: &[&str], is_wanted: bool, names: &mut Vec<&'v str>) {
    match value {
        Value::String(name) if is_wanted => names.push(name),
        Value::Array(all) => all.iter().for_each(|item| collect(item, keys, is_wanted, names)),
        Value::Object(all) => {
            all.iter().for_each(|(key, item)| collect(item, keys, keys.contains(&&**key), names));
        }
        _ => {}
    }
}

/// Keeps only strings, and what holds them.
fn from_yaml(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Array(all) => all.iter().map(from_yaml).collect(),
        Yaml::Hash(all) => {
            all.iter().filter_map(|(key, item)| Some((key.as_str()?, from_yaml(item)))).collect()
        }
        _ => Value::Null,
    }
}
