//! Reads JSON, with or without comments.

use checkride_config::JSONC;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ast};
use serde::de::IgnoredAny;
use serde_json::{Map, Number, Value};

use super::document::{Document, Mistake, Position};

/// What a program that reads plain JSON would accept.
pub(super) fn parse_strict(text: &str) -> Result<Document, Mistake> {
    let lenient = parse(text);
    match (serde_json::from_str::<IgnoredAny>(text), lenient) {
        (Ok(_), lenient) => lenient,
        (Err(error), Ok(_)) => {
            let fix =
                r#"if it may hold comments and trailing commas, give its rule "format": "jsonc""#;
            Err(((error.line(), error.column().max(1)), format!("it is not plain JSON; {fix}")))
        }
        (Err(_), Err((at, cause))) => {
            Err((at, format!(r#"{cause}; mend it, or give its rule a "format" if it is not JSON"#)))
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Document, Mistake> {
    let mut cursor = Cursor { text, offset: 0, at: (1, 1) };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSONC)
        .map_err(|error| (cursor.move_to(error.range().start), error.kind().to_string()))?;
    convert(parsed.value.ok_or(((1, 1), "it is empty".to_owned()))?, &mut cursor)
}

fn convert(value: ast::Value<'_>, cursor: &mut Cursor<'_>) -> Result<Document, Mistake> {
    let at = cursor.move_to(value.range().start);
    Ok(match value {
        ast::Value::NullKeyword(_) => Document::new(Value::Null, at),
        ast::Value::BooleanLit(flag) => Document::new(flag.value, at),
        ast::Value::StringLit(text) => Document::new(text.value, at),
        ast::Value::NumberLit(number) => {
            let number = number.value.parse::<Number>();
            Document::new(
                number.map_err(|_| (at, "this number is malformed or out of range".into()))?,
                at,
            )
        }
        ast::Value::Array(array) => {
            let mut document = Document::new(Value::Array(Vec::new()), at);
            for item in array.elements {
                document.push(convert(item, cursor)?);
            }
            document
        }
        ast::Value::Object(object) => {
            let mut document = Document::new(Map::new(), at);
            for property in object.properties {
                let at = cursor.move_to(property.name.range().start);
                document.set_once(
                    property.name.into_string(),
                    at,
                    convert(property.value, cursor)?,
                )?;
            }
            document
        }
    })
}

/// Only moves forward, so that a file of one long line is counted once.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    at: Position,
}

impl Cursor<'_> {
    fn move_to(&mut self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset).max(self.offset);
        for character in self.text[self.offset..offset].chars() {
            self.at =
                if character == '\n' { (self.at.0 + 1, 1) } else { (self.at.0, self.at.1 + 1) };
        }
        self.offset = offset;
        self.at
    }
}
