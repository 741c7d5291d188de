//! A justfile's items. Expressions stay as text.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use checkride_findings::pattern;
use checkride_model::RelPath;

use super::NAMES;
use super::expression::{Token, tokens, unquoted};
use crate::commands::reader::Reader;
use crate::commands::text::among;

#[derive(Default)]
pub(super) struct Justfile {
    pub settings: BTreeMap<String, String>,
    pub variables: BTreeMap<String, String>,
    pub exported: BTreeSet<String>,
    pub modules: BTreeMap<String, RelPath>,
    pub default: Option<String>,
    aliases: BTreeMap<String, String>,
    recipes: BTreeMap<String, Rc<Recipe>>,
    files: Vec<RelPath>,
}

#[derive(Default)]
pub(super) struct Recipe {
    pub file: RelPath,
    pub name: String,
    /// Each with its argument, if it has one.
    pub attributes: BTreeMap<String, String>,
    pub parameters: Vec<Parameter>,
    /// The recipes that it depends on, with their arguments.
    pub before: Vec<(String, Vec<String>)>,
    pub after: Vec<(String, Vec<String>)>,
    pub body: String,
}

#[derive(Default)]
pub(super) struct Parameter {
    pub name: String,
    pub default: Option<String>,
    pub is_variadic: bool,
    pub is_exported: bool,
}

impl Justfile {
    pub fn load(reader: &mut Reader<'_>, file: &RelPath) -> Self {
        let mut justfile = Self::default();
        justfile.add_file(reader, file);
        justfile
    }

    pub fn recipe(&self, name: &str) -> Option<Rc<Recipe>> {
        self.recipes.get(self.aliases.get(name).map_or(name, String::as_str)).cloned()
    }

    pub fn is_set(&self, setting: &str) -> bool {
        self.settings.get(setting).is_some_and(|it| it != "false")
    }

    fn add_file(&mut self, reader: &mut Reader<'_>, file: &RelPath) {
        if self.files.contains(file) || self.files.len() > 100 {
            return;
        }
        self.files.push(file.clone());
        let Some(text) = reader.text(file) else { return };
        let (mut rest, mut attributes) = (text.as_str(), BTreeMap::new());
        while !rest.is_empty() {
            let start = text.len() - rest.len();
            let (head, after) = header(rest);
            rest = after;
            let words = Vec::from_iter(head.iter().map(|it| it.text));
            let from = |at: usize| words.get(at..).unwrap_or_default().join(" ");
            match words[..] {
                [] => continue,
                ["[", .., "]"] => {
                    for attribute in
                        head[1..head.len() - 1].split(|it| it.text == "," && it.depth == 1)
                    {
                        let argument = attribute
                            .iter()
                            .skip(1)
                            .map(|it| it.text)
                            .filter(|it| !among(": ( )", it));
                        let argument = Vec::from_iter(argument).join(" ");
                        attributes
                            .extend(attribute.first().map(|name| (name.text.to_owned(), argument)));
                    }
                    continue;
                }
                ["set", name] | ["set", name, ":=", ..] => {
                    drop(self.settings.insert(name.to_owned(), from(3)))
                }
                ["alias", name, ":=", ..] => drop(self.aliases.insert(name.to_owned(), from(3))),
                [name, ":=", ..] => drop(self.variables.insert(name.to_owned(), from(2))),
                [keyword @ ("export" | "eager"), name, ":=", ..] => {
                    self.variables.insert(name.to_owned(), from(3));
                    self.exported.extend((keyword == "export").then(|| name.to_owned()));
                }
                ["import" | "mod" | "unexport", ..] if !words.contains(&":") => {
                    self.add_other(reader, file, &words)
                }
                _ => {
                    let body = pattern!(r"^(?:[ \t]*\n|[ \t]+.*\n?)*")
                        .find(rest)
                        .map_or("", |it| it.as_str());
                    rest = &rest[body.len()..];
                    match recipe(&head, body) {
                        Some(it) => self.add(Recipe {
                            file: file.clone(),
                            attributes: std::mem::take(&mut attributes),
                            ..it
                        }),
                        None if words.contains(&":=") => {}
                        None => {
                            let line = text[..start].matches('\n').count() + 1;
                            return reader.cannot_read(
                                file,
                                format!("line {line} is no recipe, variable or setting"),
                            );
                        }
                    }
                }
            }
            attributes.clear();
        }
    }

    fn add(&mut self, recipe: Recipe) {
        let has = |names: &str| recipe.attributes.keys().any(|it| among(names, it));
        if has("windows macos openbsd freebsd") && !has("linux unix") {
            return;
        }
        if has("default") || self.default.is_none() && recipe.file == self.files[0] {
            self.default = Some(recipe.name.clone());
        }
        self.recipes.insert(recipe.name.clone(), Rc::new(recipe));
    }

    fn add_other(&mut self, reader: &mut Reader<'_>, file: &RelPath, words: &[&str]) {
        let dir = file.parent().unwrap_or_default();
        let is_optional = words.contains(&"?");
        match Vec::from_iter(words.iter().copied().filter(|it| *it != "?"))[..] {
            ["import", path] => {
                let found = dir.resolve(unquoted(path));
                if let Some(file) = found.filter(|it| !is_optional || reader.sources.is_file(it)) {
                    self.add_file(reader, &file);
                }
            }
            ["mod", name, ref path @ ..] => {
                let place = dir
                    .resolve(path.first().map_or(name.to_owned(), |it| unquoted(it)))
                    .unwrap_or_default();
                let found = (reader.sources.is_file(&place).then(|| place.clone()))
                    .or_else(|| reader.sources.first(&dir, &[&format!("{name}.just")]))
                    .or_else(|| {
                        reader.sources.first(&place, &[&["mod.just"], &NAMES[..]].concat())
                    });
                self.modules.extend(found.map(|it| (name.to_owned(), it)));
            }
            _ => {}
        }
    }
}

/// The tokens up to the first line's end that no bracket or string holds, and the text after it.
fn header(text: &str) -> (Vec<Token<'_>>, &str) {
    let mut head = Vec::new();
    for token in tokens(text) {
        match token.text {
            "\n" if token.depth == 0 => return (head, &text[token.end..]),
            "\n" => {}
            _ => head.push(token),
        }
    }
    (head, "")
}

fn recipe(head: &[Token<'_>], body: &str) -> Option<Recipe> {
    let head = &head[usize::from(head.first()?.text == "@")..];
    let colon = head.iter().position(|it| it.text == ":" && it.depth == 0)?;
    let (name, mut rest) = head[..colon].split_first()?;
    let indent = body
        .lines()
        .find(|it| !it.trim().is_empty())
        .map_or(0, |it| it.len() - it.trim_start().len());
    let lines =
        body.lines().filter(|it| !it.trim().is_empty()).map(|it| it.get(indent..).unwrap_or(it));
    let body = Vec::from_iter(lines).join("\n");
    let mut recipe = Recipe { name: name.text.to_owned(), body, ..Recipe::default() };
    let mut parameter = Parameter::default();
    while let [token, after @ ..] = rest {
        rest = after;
        match token.text {
            "+" | "*" => parameter.is_variadic = true,
            "$" => parameter.is_exported = true,
            "=" => recipe.parameters.last_mut()?.default = Some(value(&mut rest)),
            name => recipe
                .parameters
                .push(Parameter { name: name.to_owned(), ..std::mem::take(&mut parameter) }),
        }
    }
    let (mut rest, mut is_after) = (&head[colon + 1..], false);
    while let [token, after @ ..] = rest {
        rest = after;
        let dependency = match token.text {
            "&&" => {
                is_after = true;
                continue;
            }
            "(" => {
                let (inner, after) = rest.split_at(rest.iter().position(|it| it.depth == 0)?);
                rest = &after[1..];
                let (name, mut inner) = inner.split_first()?;
                (
                    name.text.to_owned(),
                    Vec::from_iter(std::iter::from_fn(|| {
                        (!inner.is_empty()).then(|| value(&mut inner))
                    })),
                )
            }
            name => (name.to_owned(), Vec::new()),
        };
        if is_after { &mut recipe.after } else { &mut recipe.before }.push(dependency);
    }
    Some(recipe)
}

/// Takes one value: a token, a call or a group, with those that an operator joins to it.
fn value(tokens: &mut &[Token<'_>]) -> String {
    let Some(first) = tokens.first() else { return String::new() };
    let joins = |it: &Token<'_>| first.depth > 0 && among("+ /", it.text);
    let goes_on = |pair: &&[Token<'_>]| {
        let is_call = pair[1].text == "(" && pair[1].end == pair[0].end + 1;
        pair[1].depth > first.depth || pair[1].text == ")" || is_call || pair.iter().any(joins)
    };
    let (taken, rest) = tokens.split_at(1 + tokens.windows(2).take_while(goes_on).count());
    *tokens = rest;
    Vec::from_iter(taken.iter().map(|it| it.text)).join(" ")
}
