//! A JSON file whose edits keep its comments, key order, BOM and line endings.

use std::fmt;

use checkride_config::JSONC;
use checkride_engine::Error;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

const BOM: &str = "\u{feff}";

pub(crate) struct Document {
    name: &'static str,
    bom: &'static str,
    root: CstRootNode,
    pub top: CstObject,
}

impl Document {
    /// A blank file is an empty object.
    pub fn parse(name: &'static str, text: &str) -> Result<Self, Error> {
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        let text = Some(&text[bom.len()..]).filter(|it| !it.trim().is_empty()).unwrap_or("{}\n");
        let root = CstRootNode::parse(text, &JSONC).map_err(|error| refusal(name, error))?;
        let top = root.object_value_or_create();
        let top = top.ok_or_else(|| refusal(name, "it must hold a JSON object"))?;
        Ok(Self { name, bom, root, top })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    pub fn comments(&self) -> Vec<String> {
        comments_in(&self.root.children())
    }

    /// A removed value takes the comments in and beside it along. They go at the end instead.
    pub fn text_keeping(&self, mut comments: Vec<String>) -> String {
        for kept in self.comments() {
            if let Some(at) = comments.iter().position(|it| *it == kept) {
                comments.remove(at);
            }
        }
        let mut text = self.text();
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        for comment in comments {
            text += &format!("{}{comment}{ending}", if text.ends_with('\n') { "" } else { ending });
        }
        text
    }

    /// The object at `key`, which is made if it is missing.
    pub fn object(&self, holder: &CstObject, key: &str) -> Result<CstObject, Error> {
        self.only_one(holder, key)?;
        let wrong = || refusal(self.name, format_args!("\"{key}\" must be an object"));
        holder.object_value_or_create(key).ok_or_else(wrong)
    }

    /// The array at `key`, which is made if it is missing.
    pub fn array(&self, holder: &CstObject, key: &str) -> Result<CstArray, Error> {
        self.only_one(holder, key)?;
        let wrong = || refusal(self.name, format_args!("\"{key}\" must be an array"));
        holder.array_value_or_create(key).ok_or_else(wrong)
    }

    /// We would edit the first of two, and the file's reader would take the last.
    pub fn only_one(&self, holder: &CstObject, key: &str) -> Result<(), Error> {
        let names = holder.properties().into_iter().filter_map(|it| it.decoded_name());
        match names.filter(|name| name == key).count() {
            0 | 1 => Ok(()),
            _ => Err(refusal(self.name, format_args!("\"{key}\" is there twice"))),
        }
    }
}

fn comments_in(nodes: &[CstNode]) -> Vec<String> {
    let of = |node: &CstNode| match node.is_comment() {
        true => vec![node.to_string()],
        false => comments_in(&node.children()),
    };
    nodes.iter().flat_map(of).collect()
}

fn refusal(name: &str, cause: impl fmt::Display) -> Error {
    Error::Usage(format!("cannot use {name}: {cause}. Fix it, and run this again"))
}

pub(crate) fn string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

pub(crate) fn string_at(object: &CstObject, key: &str) -> Option<String> {
    string(&value_at(object, key)?)
}

pub(crate) fn value_at(object: &CstObject, key: &str) -> Option<CstNode> {
    object.get(key)?.value()
}

/// Whether it holds neither a value nor a comment.
pub(crate) fn is_hollow(node: &CstNode) -> bool {
    node.to_string().chars().all(|it| it.is_whitespace() || "[]{}".contains(it))
}

pub(crate) fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(keys) => {
            CstInputValue::Object(keys.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}
