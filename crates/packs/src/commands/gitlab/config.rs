//! A pipeline's configuration, with its `include`, `extends` and `!reference` resolved.

use std::collections::BTreeMap;

use checkride_findings::pattern;
use checkride_findings::regex::Captures;
use checkride_model::RelPath;
use globset::GlobBuilder;
use serde_json::{Map, Value};

use crate::commands::data::{self, entries, first, items, text, texts};
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;

const REFERENCE: &str = "!reference";
/// GitLab's own limits.
const MAX_INCLUDES: usize = 150;
const MAX_EXTENDS: usize = 11;

#[derive(Default)]
pub(super) struct Config {
    keys: Map<String, Value>,
    /// The last file to define each key.
    files: BTreeMap<String, RelPath>,
    loaded: Vec<(RelPath, Value)>,
}

impl Config {
    /// What the file `from` gets by including these.
    pub fn load(reader: &mut Reader<'_>, from: &RelPath, includes: &Value) -> Self {
        let mut config = Self::default();
        config.include(reader, from, includes);
        config
    }

    pub fn names(&self) -> impl Iterator<Item = (&String, &RelPath)> {
        self.keys.keys().map(|name| (name, &self.files[name]))
    }

    pub fn get(&self, reader: &mut Reader<'_>, key: &str) -> Value {
        self.keys.get(key).map_or(Value::Null, |it| self.resolved(reader, key, it))
    }

    pub fn job(&self, reader: &mut Reader<'_>, name: &str) -> Value {
        let job = self.extended(reader, name, 0);
        self.resolved(reader, name, &job)
    }

    fn include(&mut self, reader: &mut Reader<'_>, from: &RelPath, includes: &Value) {
        for include in items(includes) {
            let local =
                first([&include["local"], include]).as_str().filter(|it| !it.contains("://"));
            let Some(path) = local else {
                let kinds = ["project", "component", "remote", "template", "artifact"];
                let name = text(first(kinds.iter().map(|it| &include[it]).chain([include])));
                reader.cannot_read(from, format!("it includes {name}, which is not in this repo"));
                continue;
            };
            for file in matching(reader, path) {
                self.file(reader, file, &include["inputs"]);
            }
        }
    }

    fn file(&mut self, reader: &mut Reader<'_>, file: RelPath, inputs: &Value) {
        let id = (file.clone(), inputs.clone());
        if self.loaded.contains(&id) {
            return;
        } else if self.loaded.len() > MAX_INCLUDES {
            return reader.cannot_read(&file, "there are over 150 includes");
        }
        self.loaded.push(id);
        let Some(source) = reader.text(&file) else { return };
        // The YAML reader drops tags, so this one becomes the list's first item.
        let source = pattern!(r"!reference\s*\[").replace_all(&source, format!("['{REFERENCE}', "));
        let mut documents = data::documents(reader, &file, &source);
        if let [header, _] = &documents[..] {
            let value = |it: &Captures<'_>| {
                text(first([&inputs[&it[1]], &header["spec"]["inputs"][&it[1]]["default"]]))
            };
            let filled =
                pattern!(r"\$\[\[\s*inputs\.([\w-]+)[^\]]*\]\]").replace_all(&source, value);
            documents = data::documents(reader, &file, &filled);
        }
        let Some(document) = documents.pop() else { return };
        self.include(reader, &file, &document["include"]);
        for (key, value) in entries(&document) {
            merge(self.keys.entry(key).or_insert(Value::Null), value);
            self.files.insert(key.clone(), file.clone());
        }
    }

    fn extended(&self, reader: &mut Reader<'_>, name: &str, depth: usize) -> Value {
        let Some(own) = self.keys.get(name) else { return Value::Null };
        let mut job = Value::Null;
        for parent in texts(&own["extends"]) {
            if depth == MAX_EXTENDS || !reader.spend(&Scope::default()) {
                reader.cannot_read(
                    &self.files[name],
                    format!("{name}: `extends` is nested too deeply"),
                );
                break;
            }
            match self.extended(reader, &parent, depth + 1) {
                Value::Null => reader.cannot_read(
                    &self.files[name],
                    format!("{name}: it extends {parent}, which is not in this repo"),
                ),
                inherited => merge(&mut job, &inherited),
            }
        }
        merge(&mut job, own);
        job
    }

    /// With lists inside lists flattened, as scripts and rules are.
    fn resolved(&self, reader: &mut Reader<'_>, owner: &str, value: &Value) -> Value {
        match value {
            Value::Array(all) if all.first().is_some_and(|it| it == REFERENCE) => {
                let path = Vec::from_iter(all[1..].iter().map(text));
                let read = |reader: &mut Reader<'_>| {
                    let top = self.extended(reader, path.first()?, 0);
                    let named = path[1..].iter().fold(&top, |it, key| &it[key]);
                    (!named.is_null()).then(|| self.resolved(reader, owner, named))
                };
                reader.nested(&Scope::default(), read).flatten().unwrap_or_else(|| {
                    let why =
                        format!("{owner}: !reference [{}] cannot be followed", path.join(", "));
                    reader.cannot_read(&self.files[owner], why);
                    Value::Null
                })
            }
            Value::Array(all) => all
                .iter()
                .flat_map(|it| items(&self.resolved(reader, owner, it)).to_vec())
                .collect(),
            Value::Object(_) => {
                entries(value).map(|(key, it)| (key, self.resolved(reader, owner, it))).collect()
            }
            other => other.clone(),
        }
    }
}

/// Tables merge at every depth. Anything else is replaced.
fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.iter().for_each(|(key, it)| merge(into.entry(key).or_insert(Value::Null), it));
        }
        (into, from) => *into = from.clone(),
    }
}

fn matching(reader: &Reader<'_>, path: &str) -> Vec<RelPath> {
    let path = path.trim_start_matches("./").trim_start_matches('/');
    let Some((head, _)) = path.split_once('*') else {
        return Vec::from_iter(RelPath::root().resolve(path));
    };
    let is_deep = path.contains("**");
    let Ok(glob) = GlobBuilder::new(&path.replace("**", "*")).literal_separator(!is_deep).build()
    else {
        return Vec::new();
    };
    let (glob, mut found) = (glob.compile_matcher(), Vec::new());
    let mut unseen =
        Vec::from_iter(RelPath::root().resolve(head.rsplit_once('/').map_or("", |it| it.0)));
    let depth = path.split('/').count() + if is_deep { 6 } else { 0 };
    while let Some(path) = unseen.pop() {
        if glob.is_match(path.as_path()) && reader.sources.is_file(&path) {
            found.push(path);
        } else if path.components().count() < depth
            && reader.sources.is_dir(&path)
            && !reader.sources.is_ignored(&path)
        {
            unseen.extend(reader.sources.children(&path).into_iter().rev());
        }
    }
    found
}
