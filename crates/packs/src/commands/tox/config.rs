//! tox's configuration, from INI or TOML, as the INI form's sections.

use std::collections::BTreeMap;

use checkride_findings::pattern;
use checkride_model::RelPath;
use configparser::ini::Ini;
use serde_json::Value;

use super::factors;
use crate::commands::data::{entries, items, text, texts};
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;

/// In the order in which tox looks.
const FILES: [&str; 4] = ["tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"];

/// Keys have no `_`, since tox takes both `change_dir` and `changedir`.
type Sections = BTreeMap<String, BTreeMap<String, String>>;

pub(super) struct Config {
    pub file: RelPath,
    sections: Sections,
}

impl Config {
    pub fn find(reader: &mut Reader<'_>, scope: &Scope, path: Option<&str>) -> Option<Self> {
        let start = scope.locate(path.unwrap_or("."))?;
        let found = start.ancestors().flat_map(|dir| FILES.map(|name| dir.join(name)));
        for file in std::iter::once(start).chain(found) {
            if !reader.sources.is_file(&file) {
                continue;
            }
            match sections(&file, &reader.text(&file)?) {
                Ok(sections) if sections.is_empty() => {}
                Ok(sections) => return Some(Self { file, sections }),
                Err(why) => {
                    reader.cannot_read(&file, why);
                    return None;
                }
            }
        }
        None
    }

    pub fn dir(&self) -> RelPath {
        self.file.parent().unwrap_or_default()
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        self.sections.get(section)?.get(&key.replace('_', "")).map(String::as_str)
    }

    /// An environment's own, else that of its base.
    pub fn setting(&self, name: &str, key: &str) -> Option<&str> {
        let own = format!("testenv:{name}");
        let bases = self.get(&own, "base").unwrap_or("testenv").split([',', '\n']).map(str::trim);
        let mut sections = std::iter::once(own.clone())
            .chain(bases.flat_map(|it| [it.to_owned(), format!("testenv:{it}")]));
        sections.find_map(|section| self.get(&section, key))
    }

    pub fn default_list(&self) -> Vec<String> {
        factors::names(
            self.get("tox", "env_list").filter(|it| !it.trim().is_empty()).unwrap_or("py"),
        )
    }

    pub fn all(&self) -> Vec<String> {
        let mut all = self.default_list();
        let named = self.sections.keys().filter_map(|it| it.strip_prefix("testenv:"));
        let others = Vec::from_iter(
            named.filter(|it| !it.starts_with('.') && !all.iter().any(|own| own == it)),
        );
        all.extend(others.into_iter().map(str::to_owned));
        all
    }

    pub fn labelled(&self, label: &str) -> Vec<String> {
        let lists = self
            .get("tox", "labels")
            .unwrap_or_default()
            .lines()
            .filter_map(|it| it.split_once('='));
        let listed = lists.filter(|it| it.0.trim() == label).flat_map(|it| factors::names(it.1));
        let has = |name: &String| {
            factors::names(self.setting(name, "labels").unwrap_or_default())
                .iter()
                .any(|it| it == label)
        };
        listed.chain(self.all().into_iter().filter(has)).collect()
    }
}

/// Empty if the file has nothing for tox.
fn sections(file: &RelPath, text: &str) -> Result<Sections, String> {
    if !file.name().ends_with(b".toml") {
        let has_none = file.name() == b"setup.cfg" && !text.contains("[tox:tox]");
        return if has_none { Ok(Sections::new()) } else { from_ini(text) };
    }
    let table: Value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
    let tox = if file.name() == b"pyproject.toml" { &table["tool"]["tox"] } else { &table };
    match tox["legacy_tox_ini"].as_str() {
        Some(text) => from_ini(text),
        None if tox.is_null() => Ok(Sections::new()),
        None => Ok(from_toml(tox)),
    }
}

fn from_ini(text: &str) -> Result<Sections, String> {
    let mut ini = Ini::new_cs();
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    let mut sections = Sections::new();
    // Sorted, so that of two sections for one environment the same always wins.
    for (name, keys) in BTreeMap::from_iter(ini.read(text.to_owned())?) {
        let plain = |value: Option<String>| {
            pattern!(r"(?m)\s#.*$").replace_all(&value.unwrap_or_default(), "").into_owned()
        };
        let keys = BTreeMap::from_iter(
            keys.into_iter().map(|(key, it)| (key.replace('_', ""), plain(it))),
        );
        let names = match name.strip_prefix("testenv:") {
            Some(list) => factors::names(list).iter().map(|it| format!("testenv:{it}")).collect(),
            None => vec![name.replace("tox:tox", "tox")],
        };
        names.into_iter().for_each(|name| sections.entry(name).or_default().extend(keys.clone()));
    }
    Ok(sections)
}

fn from_toml(tox: &Value) -> Sections {
    let environments = entries(&tox["env"]).map(|(name, it)| (format!("testenv:{name}"), it));
    let all = [("tox".to_owned(), tox), ("testenv".to_owned(), &tox["env_run_base"])]
        .into_iter()
        .chain(environments);
    let keys =
        |table| entries(table).map(|(key, it)| (key.replace('_', ""), as_ini(key, it))).collect();
    all.map(|(name, table)| (name, keys(table))).collect()
}

fn as_ini(key: &str, value: &Value) -> String {
    let lines: Vec<String> = match value {
        _ if value.get("replace").is_some() => vec![replacement(value)],
        Value::Object(_) => entries(value)
            .map(|(name, it)| format!("{name} = {}", as_ini("", it).replace('\n', ",")))
            .collect(),
        _ if key.starts_with("commands") => items(value).iter().map(command).collect(),
        _ => items(value)
            .iter()
            .map(|it| if it.is_object() { replacement(it) } else { text(it) })
            .collect(),
    };
    lines.join("\n")
}

fn command(words: &Value) -> String {
    let word = |word: &Value| match word.as_str() {
        None => replacement(word),
        Some(word) if word.starts_with("{posargs") || word == "-" => word.to_owned(),
        Some(word) => format!("'{}'", word.replace('\'', r"'\''").replace('\n', " ")),
    };
    Vec::from_iter(items(words).iter().map(word)).join(" ")
}

/// A table such as `{ replace = "posargs" }`, in braces.
fn replacement(table: &Value) -> String {
    let default = &table["default"];
    match (table["replace"].as_str(), &texts(&table["of"])[..]) {
        (Some("posargs"), _) if items(default).iter().any(Value::is_array) => {
            Vec::from_iter(items(default).iter().map(command)).join("\n")
        }
        (Some("posargs"), _) => format!("{{posargs:{}}}", command(default)),
        (Some("env"), _) => format!("{{env:{}:{}}}", text(&table["name"]), text(default)),
        (Some("ref"), [.., base, key]) if base == "env_run_base" => format!("{{[testenv]{key}}}"),
        (Some("ref"), [.., name, key]) => format!("{{[testenv:{name}]{key}}}"),
        (Some("ref"), _) => format!("{{[testenv:{}]{}}}", text(&table["env"]), text(&table["key"])),
        _ => "{replace}".to_owned(),
    }
}
