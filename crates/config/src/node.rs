//! JSON values that remember where they were written.

use std::path::Path;

use indexmap::IndexMap;
use indexmap::map::Entry;
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, ast};

use crate::{ConfigError, Location};

pub struct Node {
    pub at: Location,
    pub value: Value,
}

pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Node>),
    Object(IndexMap<String, Member>),
}

pub struct Member {
    pub key: Location,
    pub node: Node,
}

const MAX_BYTES: usize = 16 << 20;

/// JSON with comments and trailing commas, and no other extension.
pub const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Node {
    /// The object that the file at `path` holds.
    pub fn parse(root: &Path, path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        if bytes.len() > MAX_BYTES {
            let message = "it is over 16 MiB; a `*` in a target's root can stand for many targets";
            return Err(ConfigError::of_file(root, path, message));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let file = Location::start_of(root, path, text.into_owned());
        if malformed {
            let start = file.text().find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(file.moved_to(start..start).error("this is not UTF-8; save it as UTF-8"));
        }
        let parsed = jsonc_parser::parse_to_ast(file.text(), &CollectOptions::default(), &JSONC)
            .map_err(|error| syntax_error(&file, &error))?;
        match parsed.value {
            Some(object @ ast::Value::Object(_)) => Self::from_ast(&file, object),
            Some(other) => Err(place(&file, other.range()).error("expected one object: { … }")),
            None => Err(file.error("the file is empty; restore it, or write {} for the defaults")),
        }
    }

    /// Lays `over` on this node. Objects merge key by key; anything else replaces.
    pub fn merge(&mut self, over: Self) {
        match (&mut self.value, over.value) {
            (Value::Object(members), Value::Object(additions)) => {
                for (name, addition) in additions {
                    match members.entry(name) {
                        Entry::Occupied(mut member) => {
                            member.get_mut().key = addition.key;
                            member.get_mut().node.merge(addition.node);
                        }
                        Entry::Vacant(gap) => drop(gap.insert(addition)),
                    }
                }
            }
            (_, value) => self.value = value,
        }
        self.at = over.at;
    }

    /// An object's members. Any other value has none.
    pub fn members(&self) -> impl Iterator<Item = (&String, &Member)> {
        self.as_object().into_iter().flatten()
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.as_object()?.get(name)
    }

    /// The value under `name`, else this node: the nearest place for an error to point at.
    pub fn nearest(&self, name: &str) -> &Self {
        self.member(name).map_or(self, |member| &member.node)
    }

    /// An array's items, or any other value alone.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::Array(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    fn as_object(&self) -> Option<&IndexMap<String, Member>> {
        match &self.value {
            Value::Object(members) => Some(members),
            _ => None,
        }
    }

    fn from_ast(file: &Location, value: ast::Value<'_>) -> Result<Self, ConfigError> {
        let at = place(file, value.range());
        let value = match value {
            ast::Value::NullKeyword(_) => Value::Null,
            ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
            ast::Value::StringLit(text) => Value::String(text.value.into_owned()),
            ast::Value::NumberLit(number) => {
                let finite = number.value.parse().ok().filter(|number: &f64| number.is_finite());
                Value::Number(finite.ok_or_else(|| at.error("this number is out of range"))?)
            }
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(|item| Self::from_ast(file, item));
                Value::Array(items.collect::<Result<_, _>>()?)
            }
            ast::Value::Object(object) => Value::Object(members(file, object)?),
        };
        Ok(Self { at, value })
    }
}

fn members(
    file: &Location,
    object: ast::Object<'_>,
) -> Result<IndexMap<String, Member>, ConfigError> {
    let mut members = IndexMap::<String, Member>::with_capacity(object.properties.len());
    for property in object.properties {
        let key = place(file, property.name.range());
        match members.entry(property.name.into_string()) {
            Entry::Occupied(first) => {
                let (name, line) = (first.key(), first.get().key.line());
                return Err(key.error(format!("{name:?} is already set on line {line}; keep one")));
            }
            Entry::Vacant(gap) => {
                gap.insert(Member { key, node: Node::from_ast(file, property.value)? });
            }
        }
    }
    Ok(members)
}

fn syntax_error(file: &Location, error: &ParseError) -> ConfigError {
    use ParseErrorKind::*;
    let range = error.range();
    let end = file.text().trim_end().len();
    let cause = error.kind().to_string().to_lowercase();
    if matches!(error.kind(), UnterminatedObject | UnterminatedArray) || range.start >= end {
        let message = format!("{cause}; the file is cut short, or lacks a closing }} or ]");
        return file.moved_to(end..end).error(message);
    }
    let fix = match error.kind() {
        String(_) if range.end >= end => "; the file is cut short, or lacks a closing quote",
        String(_) => r#"; close the string on its line, and write \\ for a backslash"#,
        UnterminatedCommentBlock => "; close it with */",
        ExpectedStringObjectProperty | SingleQuotedStringsNotAllowed | UnexpectedWord => {
            "; put text in double quotes"
        }
        NestingDepthExceeded => "; no key takes a value so deep, so flatten it",
        ExpectedComma => "; add one here",
        MultipleRootJsonValues => "; look for a } too many above",
        _ => "; the file must be JSON, with // comments and trailing commas allowed",
    };
    place(file, range).error(cause + fix)
}

fn place(file: &Location, range: Range) -> Location {
    file.moved_to(range.start..range.end)
}
