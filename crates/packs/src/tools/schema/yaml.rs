//! Reads YAML 1.2 as JSON's values, with merge keys.

use std::collections::HashMap;

use serde_json::{Map, Number, Value};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::{Marker, TScalarStyle};

use super::document::{Document, Mistake, Position};

/// A page with none has no fields.
pub(super) fn parse_frontmatter(text: &str) -> Result<Document, Mistake> {
    let empty = Document::new(Map::new(), (1, 1));
    let mut lines = text.split_inclusive(['\n', '\r']);
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok(empty);
    };
    let mut end = opening.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok(parse(&text[..end])?
                .into_iter()
                .find(|it| !it.value.is_null())
                .unwrap_or(empty));
        }
        end += line.len();
    }
    Err(((1, 1), "its frontmatter is not closed; end it with a line of ---".to_owned()))
}

/// The documents alone. `Err` names the line.
pub(crate) fn values(text: &str) -> Result<Vec<Value>, String> {
    let documents = parse(text).map_err(|((line, _), why)| format!("line {line}: {why}"))?;
    Ok(documents.into_iter().map(|it| it.value).collect())
}

/// Empty documents are left out, but a file with no other is one null.
pub(super) fn parse(text: &str) -> Result<Vec<Document>, Mistake> {
    let mut loader = Loader { parser: Parser::new_from_str(text), anchors: HashMap::new() };
    if crate::yaml::measure(text).is_none() {
        while loader.next()?.0 != Event::StreamEnd {}
        return Err((
            (1, 1),
            "it is over 128 deep, or over 64 MiB with its aliases spelt out".into(),
        ));
    }
    let mut documents = Vec::new();
    loop {
        match loader.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::Scalar(text, TScalarStyle::Plain, ..), _) if text.is_empty() => {}
            (event, at) => documents.push(loader.value(event, at)?),
        }
    }
    documents.extend(documents.is_empty().then(|| Document::new(Value::Null, (1, 1))));
    Ok(documents)
}

struct Loader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    anchors: HashMap<usize, Document>,
}

impl Loader<'_> {
    fn next(&mut self) -> Result<(Event, Position), Mistake> {
        let position = |mark: &Marker| (mark.line(), mark.col() + 1);
        match self.parser.next_token() {
            Ok((event, mark)) => Ok((event, position(&mark))),
            Err(error) => Err((position(error.marker()), error.info().to_owned())),
        }
    }

    /// The value that starts with `event`.
    fn value(&mut self, event: Event, at: Position) -> Result<Document, Mistake> {
        let (document, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                (Document::new(scalar(text, style, tag), at), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(at)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(at)?, anchor),
            Event::Alias(anchor) => {
                let named = self.anchors.get(&anchor).cloned();
                return named
                    .ok_or((at, "this alias is inside the value that it names".to_owned()));
            }
            _ => return Err((at, "expected a value".to_owned())),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, document.clone());
        }
        Ok(document)
    }

    fn sequence(&mut self, at: Position) -> Result<Document, Mistake> {
        let mut document = Document::new(Value::Array(Vec::new()), at);
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(document),
                (event, at) => document.push(self.value(event, at)?),
            }
        }
    }

    fn mapping(&mut self, at: Position) -> Result<Document, Mistake> {
        let (mut document, mut merged) = (Document::new(Map::new(), at), Vec::new());
        loop {
            let (event, at) = self.next()?;
            // The parser marks a block at its first colon.
            document.places.at = document.places.at.min(at);
            let is_merge =
                matches!(&event, Event::Scalar(text, TScalarStyle::Plain, ..) if text == "<<");
            let name = match event {
                Event::MappingEnd => break,
                event => match self.value(event, at)?.value {
                    Value::String(name) => name,
                    Value::Array(_) | Value::Object(_) => {
                        return Err((at, "a key must be a scalar; quote it".to_owned()));
                    }
                    other => other.to_string(),
                },
            };
            let (event, value_at) = self.next()?;
            let member = self.value(event, value_at)?;
            if is_merge {
                merged.push((at, member));
            } else {
                document.set_once(name, at, member)?;
            }
        }
        merged.into_iter().try_for_each(|(at, from)| merge(&mut document, from, at))?;
        Ok(document)
    }
}

/// Adds the properties that `document` lacks.
fn merge(document: &mut Document, mut from: Document, at: Position) -> Result<(), Mistake> {
    let mut take = |step: &str, value| Document {
        value,
        places: from.places.below.remove(step).unwrap_or_default(),
    };
    match from.value {
        Value::Object(members) => {
            for (name, value) in members {
                if document.value.get(&name).is_none() {
                    let member = take(&name, value);
                    document.set(name, member.places.at, member);
                }
            }
            Ok(())
        }
        Value::Array(items) => (items.into_iter().enumerate())
            .try_for_each(|(index, item)| merge(document, take(&index.to_string(), item), at)),
        _ => Err((at, "<< takes a mapping, or a list of them".to_owned())),
    }
}

fn scalar(text: String, style: TScalarStyle, tag: Option<Tag>) -> Value {
    let is_typed = match &tag {
        Some(tag) => ["int", "float", "bool", "null"].contains(&&*tag.suffix),
        None => style == TScalarStyle::Plain,
    };
    if !is_typed {
        return text.into();
    }
    match Yaml::from_str(&text) {
        Yaml::Null => Value::Null,
        _ if matches!(&*text, "Null" | "NULL") => Value::Null,
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Integer(number) => number.into(),
        // JSON has no infinity, and the largest number compares as it would.
        other => match other.as_f64().and_then(|it| Number::from_f64(it.clamp(f64::MIN, f64::MAX)))
        {
            Some(number) => number.into(),
            None => text.into(),
        },
    }
}
