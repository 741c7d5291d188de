//! A file's data, with the place at which each value was written.

use std::collections::HashMap;

use checkride_model::{DataFormat, Files, RelPath};
use serde_json::Value;

use super::run::Problem;
use super::{json, yaml};

/// A line and a column, from 1.
pub(super) type Position = (usize, usize);

/// Why a text does not parse.
pub(super) type Mistake = (Position, String);

#[derive(Clone, Default)]
pub(super) struct Document {
    pub value: Value,
    pub places: Places,
}

#[derive(Clone, Default)]
pub(super) struct Places {
    /// For a property, where its name stands.
    pub at: Position,
    /// By name or index.
    pub below: HashMap<String, Places>,
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub files: &'a dyn Files,
    /// Whether a link out of the repo is refused, since findings quote names from what it leads to.
    pub is_confined: bool,
}

impl Document {
    pub fn new(value: impl Into<Value>, at: Position) -> Self {
        Self { value: value.into(), places: Places { at, below: HashMap::new() } }
    }

    /// Adds an item to an array.
    pub fn push(&mut self, item: Self) {
        let items = self.value.as_array_mut().expect("an array");
        self.places.below.insert(items.len().to_string(), item.places);
        items.push(item.value);
    }

    /// Sets a property of an object.
    pub fn set(&mut self, name: String, at: Position, member: Self) {
        self.places.below.insert(name.clone(), Places { at, ..member.places });
        self.value[name] = member.value;
    }

    /// Sets a property as a file writes it. A second value would hide the first from the schema.
    pub fn set_once(&mut self, name: String, at: Position, member: Self) -> Result<(), Mistake> {
        if self.value.get(&name).is_some() {
            return Err((at, format!("{name:?} is set twice; keep one")));
        }
        self.set(name, at, member);
        Ok(())
    }

    /// As far along `path` as the file goes.
    pub fn position(&self, path: impl Iterator<Item = String>) -> Position {
        let mut places = &self.places;
        for step in path {
            let Some(below) = places.below.get(&step) else { break };
            places = below;
        }
        places.at
    }
}

/// `None` for JSON, and for an extension that says nothing.
pub(super) fn format_of(path: &RelPath) -> Option<DataFormat> {
    match &*path.as_path().extension()?.to_str()?.to_ascii_lowercase() {
        "jsonc" => Some(DataFormat::Jsonc),
        "yaml" | "yml" => Some(DataFormat::Yaml),
        "md" | "mdx" => Some(DataFormat::Frontmatter),
        _ => None,
    }
}

impl Reader<'_> {
    /// At least one document. Only YAML can hold more.
    pub fn read(self, path: &RelPath, format: DataFormat) -> Result<Vec<Document>, Box<Problem>> {
        let problem = |keyword, message| Problem::of_file(&path.to_string(), keyword, message);
        let root = self.files.root();
        if self.is_confined && path.under(root).canonicalize().is_ok_and(|it| !it.starts_with(root))
        {
            return Err(problem(
                "read",
                "it links out of the repo, where --static-only does not read".into(),
            )
            .into());
        }
        let bytes =
            self.files.read(path).map_err(|it| problem("read", format!("cannot read it: {it}")))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(problem("parse", "it is not UTF-8; save it as UTF-8".to_owned()).into());
        }
        let documents = match format {
            DataFormat::Json => json::parse_strict(&text).map(|it| vec![it]),
            DataFormat::Jsonc => json::parse(&text).map(|it| vec![it]),
            DataFormat::Yaml => yaml::parse(&text),
            DataFormat::Frontmatter => yaml::parse_frontmatter(&text).map(|it| vec![it]),
        };
        documents.map_err(|((line, column), message)| {
            Problem { line: Some(line), column: Some(column), ..problem("parse", message) }.into()
        })
    }
}
