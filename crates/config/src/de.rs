//! Reads nodes into serde types, so that the types are the only list of keys.

use std::fmt;

use checkride_model::suggest;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor};

use crate::node::{Member, Node, Value};
use crate::suggest::hint;
use crate::{ConfigError, Location};

/// Reads a whole config. A top-level key that `T` lacks is left out, with a warning.
pub fn read_top<T: DeserializeOwned>(
    node: &Node,
    warnings: &mut Vec<String>,
) -> Result<T, ConfigError> {
    T::deserialize(Top { node, warnings })
        .map_err(|mistake| mistake.at.as_ref().unwrap_or(&node.at).error(mistake.message))
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// Set by the innermost node that the mistake passes through.
    at: Option<Location>,
    message: String,
}

impl Mistake {
    fn placed(mut self, at: &Location) -> Self {
        self.at.get_or_insert_with(|| at.clone());
        self
    }
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { at: None, message: message.to_string() }
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "null".to_owned(),
            Unexpected::Bool(flag) => flag.to_string(),
            Unexpected::Seq => "an array".to_owned(),
            Unexpected::Map => "an object".to_owned(),
            Unexpected::Str(text) => format!("the string {text:?}"),
            _ => "a number".to_owned(),
        };
        let expected = match expected.to_string().as_str() {
            "a sequence" => "an array such as [\"a\", \"b\"]".to_owned(),
            "a map" => "an object".to_owned(),
            "a boolean" => "true or false".to_owned(),
            "f64" => "a number".to_owned(),
            other => other.to_owned(),
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key {key:?}; {}", hint(key, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("{key:?} is missing here; add it"))
    }
}

impl<'de> de::Deserializer<'de> for &Node {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => visitor.visit_f64(*number),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => visitor.visit_seq(Items(items.iter())),
            Value::Object(_) => visitor.visit_map(Members { rest: self.members(), value: None }),
        }
    }

    /// A key that is present has a value: null never stands for the default.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    /// A derived struct would take an array as its fields in order.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.value {
            Value::Array(_) => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Top<'a> {
    node: &'a Node,
    warnings: &'a mut Vec<String>,
}

impl<'de> de::Deserializer<'de> for Top<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.node.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let (known, unknown): (Vec<_>, Vec<_>) =
            self.node.members().partition(|(name, _)| keys.contains(&name.as_str()));
        self.warnings.extend(unknown.iter().map(|(name, member)| {
            let (file, line) = (member.key.file(), member.key.line());
            let guess = suggest(name, keys.iter().copied())
                .map(|key| format!("; did you mean {key:?}?"))
                .unwrap_or_default();
            format!("{file} has an unknown top-level key {name:?}, ignored (line {line}){guess}")
        }));
        visitor.visit_map(Members { rest: known.into_iter(), value: None })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        option newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        self.0.next().map(|item| read(seed, item)).transpose()
    }
}

struct Members<'a, I> {
    rest: I,
    value: Option<&'a Node>,
}

impl<'de, 'a, I: Iterator<Item = (&'a String, &'a Member)>> de::MapAccess<'de> for Members<'a, I> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some((name, member)) = self.rest.next() else { return Ok(None) };
        self.value = Some(&member.node);
        let key = seed.deserialize(StrDeserializer::<Mistake>::new(name));
        key.map(Some).map_err(|mistake| mistake.placed(&member.key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        read(seed, self.value.take().expect("serde reads a key before its value"))
    }
}

fn read<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node) -> Result<S::Value, Mistake> {
    seed.deserialize(node).map_err(|mistake| mistake.placed(&node.at))
}
