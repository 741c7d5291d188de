//! A schema, and the files that its `$ref`s lead to. Nothing is fetched.

use std::collections::BTreeMap;
use std::error::Error;

use checkride_model::{DataFormat, RelPath};
use jsonschema::{Retrieve, Uri, Validator, uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use super::document::{Reader, format_of};
use super::run::Problem;

/// Stands for the repo's root, so that a `..` too many shows.
const ROOT: &str = "checkride://repo/root/";
const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// The keys of a local target's own config.
const LOCAL_KEYS: [&str; 5] = ["$schema", "note", "extends", "timeout", "checks"];

pub(super) struct Sources {
    name: String,
    schema: Result<Value, Box<Problem>>,
    referents: Referents,
}

#[derive(Default)]
struct Referents {
    /// The start of a URI, and the directory that it stands for.
    places: Vec<(String, RelPath)>,
    /// Each file that a reference may mean. One that cannot be read matters only if it does.
    files: BTreeMap<RelPath, Result<Value, String>>,
}

impl Sources {
    pub fn load(reader: Reader<'_>, name: &str) -> Self {
        let mut referents = Referents::default();
        let read = |path: &RelPath| {
            let documents = reader.read(path, format_of(path).unwrap_or(DataFormat::Jsonc));
            documents.map(|mut all| all.swap_remove(0).value)
        };
        let schema = shipped(name).map(Ok).unwrap_or_else(|| {
            let path = RelPath::new(name);
            let schema = read(&path);
            referents.follow(&path, schema.as_ref().unwrap_or(&Value::Null), &read);
            schema
        });
        Self { name: name.to_owned(), schema, referents }
    }

    /// Those that are missing too, since each may come to be.
    pub fn paths(&self) -> Vec<RelPath> {
        self.referents.files.keys().cloned().collect()
    }

    pub fn compile(self) -> Result<Validator, Box<Problem>> {
        let Self { name, schema, referents } = self;
        let options = jsonschema::options().should_validate_formats(true);
        let options = options.with_base_uri(address(&name)).with_retriever(referents);
        options.build(&schema?).map_err(|error| {
            let place = Some(error.instance_path()).filter(|it| !it.is_empty());
            let place = place.map(|it| format!(" at {it}")).unwrap_or_default();
            let cause = error.masked().to_string().replace(ROOT, "");
            Problem::of_file(&name, "rule", format!("this schema cannot be used{place}: {cause}"))
                .into()
        })
    }
}

impl Referents {
    fn follow(
        &mut self,
        first: &RelPath,
        schema: &Value,
        read: &dyn Fn(&RelPath) -> Result<Value, Box<Problem>>,
    ) {
        self.places.push((ROOT.to_owned(), RelPath::root()));
        self.files.insert(first.clone(), Ok(schema.clone()));
        let mut pending = vec![first.clone()];
        while let Some(path) = pending.pop() {
            let (Ok(schema), Ok(base)) =
                (&self.files[&path], uri::from_str(&address(&path.to_string())))
            else {
                continue;
            };
            // With an `$id`, its siblings' addresses start as that does.
            let id =
                own_id(schema, &base).and_then(|id| uri::resolve_against(&id.borrow(), ".").ok());
            self.places.extend(id.map(|dir| (dir.to_string(), path.parent().unwrap_or_default())));
            let mut found = Vec::new();
            references(schema, &base, &mut found);
            for path in found.iter().filter_map(|it| self.locate(it)).collect::<Vec<_>>() {
                self.files.entry(path).or_insert_with_key(|path| {
                    pending.push(path.clone());
                    read(path).map_err(|problem| format!("{path}: {}", problem.message))
                });
            }
        }
    }

    fn locate(&self, address: &Uri<String>) -> Option<RelPath> {
        let address = address.as_str().split('#').next()?;
        self.places.iter().find_map(|(start, dir)| {
            let rest = percent_decode_str(address.strip_prefix(start)?).decode_utf8().ok()?;
            dir.resolve(&*rest).filter(|path| !rest.is_empty() && !path.is_root())
        })
    }
}

impl Retrieve for Referents {
    fn retrieve(&self, address: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let file = self.locate(address).and_then(|path| self.files.get(&path));
        let refusal = "a $ref must name a file in the repo; save a copy beside the schema";
        Ok(file.ok_or(refusal)?.clone()?)
    }
}

fn own_id(schema: &Value, base: &Uri<String>) -> Option<Uri<String>> {
    uri::resolve_against(&base.borrow(), schema.get("$id")?.as_str()?).ok()
}

/// It takes any `$ref` for one, even in an example. To read a file too many is harmless.
fn references(value: &Value, base: &Uri<String>, found: &mut Vec<Uri<String>>) {
    let id = own_id(value, base);
    let base = id.as_ref().unwrap_or(base);
    let written = ["$ref", "$dynamicRef"].into_iter().filter_map(|key| value.get(key)?.as_str());
    let elsewhere = written.filter(|it| !it.starts_with('#'));
    found.extend(elsewhere.filter_map(|it| uri::resolve_against(&base.borrow(), it).ok()));
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members
        .chain(value.as_array().into_iter().flatten())
        .for_each(|it| references(it, base, found));
}

fn address(path: &str) -> String {
    format!("{ROOT}{}", utf8_percent_encode(path, NOT_IN_A_PATH))
}

fn shipped(name: &str) -> Option<Value> {
    let parse = |text| serde_json::from_str::<Value>(text).expect("a test reads each");
    let config = || parse(include_str!("../../../../../schema/checkride.config.schema.json"));
    Some(match name {
        "checkride:agent-skill" => parse(include_str!("agent-skill.json")),
        "checkride:checkride-config" => config(),
        "checkride:checkride-local" => {
            let mut schema = config();
            let of_target = &schema["definitions"]["Target"]["properties"];
            let own = ["lang", "include", "exclude"].map(|key| (key, &of_target[key]));
            let shared = LOCAL_KEYS.map(|key| (key, &schema["properties"][key]));
            schema["properties"] = json!(BTreeMap::from_iter(own.into_iter().chain(shared)));
            schema
        }
        _ => return None,
    })
}
