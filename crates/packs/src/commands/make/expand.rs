//! Make's variables and text functions.

use makefile_lossless::MakefileVariant::GNUMake;
use makefile_lossless::{FunctionCall, TextPart, split_references};

use super::Make;
use crate::commands::reader::Reader;
use crate::commands::shell;
use crate::commands::text::{GLOB, MAX_VALUE, absolute, among, is_known};

/// Set on any machine, unlike the switches that a makefile leaves to its caller.
const MACHINE: &str = "HOME PATH USER GOPATH TMPDIR";

impl Make {
    pub(super) fn expand(&mut self, reader: &mut Reader<'_>, text: &str) -> String {
        if !text.contains('$') {
            return text.to_owned();
        }
        let (scope, mut expanded) = (self.scope.clone(), String::new());
        for part in split_references(text, GNUMake) {
            match part {
                TextPart::Literal(range) => expanded += &text[range],
                TextPart::Reference { range, .. } => {
                    let written = &text[range];
                    let value =
                        reader.nested(&scope, |reader| self.reference(reader, written)).flatten();
                    let value = value.filter(|it| expanded.len() + it.len() <= MAX_VALUE);
                    expanded += &value.unwrap_or_else(|| reader.unknown(written));
                }
                _ => expanded.push('$'),
            }
        }
        expanded
    }

    fn reference(&mut self, reader: &mut Reader<'_>, written: &str) -> Option<String> {
        if let Ok(Some((call, _))) = FunctionCall::parse_prefix(written) {
            let args = Vec::from_iter(call.arguments.iter().map(|range| &written[range.clone()]));
            return self.function(reader, &call.name, &args);
        }
        let inner = written.get(1..)?;
        let inner = inner
            .strip_prefix(['(', '{'])
            .and_then(|it| it.strip_suffix([')', '}']))
            .unwrap_or(inner);
        let inner = self.expand(reader, inner);
        let Some((name, (from, to))) =
            inner.split_once(':').and_then(|it| Some((it.0, it.1.split_once('=')?)))
        else {
            return self.value(reader, &inner);
        };
        let stem = if from.contains('%') { "" } else { "%" };
        let value = self.value(reader, name)?;
        Some(substitute(reader, &format!("{stem}{from}"), &format!("{stem}{to}"), &value))
    }

    fn value(&mut self, reader: &mut Reader<'_>, name: &str) -> Option<String> {
        if let Some((of @ ("@" | "*" | "<" | "^" | "+" | "?"), part @ ("D" | "F"))) =
            name.split_at_checked(1)
        {
            let call = if part == "D" { "patsubst %/,%,$(dir $X)" } else { "notdir $X" };
            return Some(self.expand(reader, &format!("$({})", call.replace('X', of))));
        }
        let Some(variable) = self.variables.get(name).cloned() else {
            return (is_known(name) && !among(MACHINE, name)).then(String::new);
        };
        Some(if variable.is_simple { variable.text } else { self.expand(reader, &variable.text) })
    }

    /// Those that expand only some of their arguments.
    fn function(&mut self, reader: &mut Reader<'_>, name: &str, args: &[&str]) -> Option<String> {
        let mut known =
            |make: &mut Self, text: &str| Some(make.expand(reader, text)).filter(|it| is_known(it));
        match (name, args) {
            ("info" | "warning" | "error" | "eval", _) => Some(String::new()),
            ("if", [test, branches @ ..]) => {
                let at = usize::from(known(self, test)?.trim().is_empty());
                Some(self.expand(reader, branches.get(at).unwrap_or(&"")))
            }
            ("or" | "and", _) => {
                let mut value = String::new();
                for arg in args {
                    value = known(self, arg.trim())?;
                    if value.is_empty() == (name == "and") {
                        break;
                    }
                }
                Some(value)
            }
            ("foreach", [variable, list, body]) => {
                let (list, mut all) = (self.expand(reader, list), String::new());
                for word in list.split_whitespace() {
                    all +=
                        &self.with(reader, &[(variable.trim().to_owned(), word.to_owned())], body);
                    all.push(' ');
                    (all.len() <= MAX_VALUE).then_some(())?;
                }
                Some(all.trim_end().to_owned())
            }
            ("call", [name, args @ ..]) => {
                let numbered = (1..10).map(|at| {
                    (at.to_string(), self.expand(reader, args.get(at - 1).unwrap_or(&"")))
                });
                let numbered = Vec::from_iter(numbered);
                Some(self.with(reader, &numbered, &format!("$({})", name.trim())))
            }
            _ => {
                let args = Vec::from_iter(args.iter().map(|it| self.expand(reader, it)));
                self.plain_function(reader, name, &Vec::from_iter(args.iter().map(String::as_str)))
            }
        }
    }

    /// Expands `text` while these variables hold.
    fn with(
        &mut self,
        reader: &mut Reader<'_>,
        variables: &[(String, String)],
        text: &str,
    ) -> String {
        let outer = Vec::from_iter(variables.iter().map(|(name, _)| self.variables.remove(name)));
        variables.iter().for_each(|(name, value)| self.set(name, value));
        let expanded = self.expand(reader, text);
        for ((name, _), earlier) in variables.iter().zip(outer) {
            self.variables.remove(name);
            self.variables.extend(earlier.map(|it| (name.clone(), it)));
        }
        expanded
    }

    fn plain_function(
        &mut self,
        reader: &mut Reader<'_>,
        name: &str,
        args: &[&str],
    ) -> Option<String> {
        let words = || args.last().into_iter().flat_map(|it| it.split_whitespace());
        let each = |change: &dyn Fn(&str) -> Option<String>| {
            Vec::from_iter(words().filter_map(change)).join(" ")
        };
        let number = |text: &str| text.trim().parse::<usize>().ok();
        // These may multiply their last argument.
        let growth = args.iter().rev().skip(1).map(|it| it.len()).max().unwrap_or(1);
        (growth * args.last()?.len() <= MAX_VALUE * 256).then_some(())?;
        Some(match (name, args) {
            ("strip" | "sort", _) => each(&|it| Some(it.to_owned())),
            ("addprefix", [prefix, _]) => each(&|it| Some(format!("{prefix}{it}"))),
            ("addsuffix", [suffix, _]) => each(&|it| Some(format!("{it}{suffix}"))),
            // One mark may stand for many files.
            ("firstword" | "lastword", _) if words().any(|it| reader.listings.contains_key(it)) => {
                return None;
            }
            ("firstword", _) => words().next().unwrap_or_default().to_owned(),
            ("lastword", _) => words().last().unwrap_or_default().to_owned(),
            ("patsubst", [from, to, text]) if is_known(from) => {
                substitute(reader, from.trim(), to.trim(), text)
            }
            _ if !args.iter().all(|it| is_known(it)) => return None,
            ("shell", _) => shell::output(reader, &self.scope, &args.join(","))?,
            ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
            ("findstring", [part, text]) => if text.contains(part) { part } else { "" }.to_owned(),
            ("filter" | "filter-out", [patterns, _]) => each(&|word| {
                let matches =
                    patterns.split_whitespace().any(|it| it == word || stem(it, word).is_some());
                (matches == (name == "filter")).then(|| word.to_owned())
            }),
            ("word", [at, _]) => {
                words().nth(number(at)?.checked_sub(1)?).unwrap_or_default().to_owned()
            }
            ("wordlist", [from, to, _]) => {
                Vec::from_iter(words().take(number(to)?).skip(number(from)?.checked_sub(1)?))
                    .join(" ")
            }
            ("dir", _) => each(&|it| Some(it.rfind('/').map_or("./", |at| &it[..=at]).to_owned())),
            ("notdir", _) => each(&|it| it.rsplit('/').next().map(str::to_owned)),
            ("abspath" | "realpath", [path]) => absolute(&self.scope.locate(path.trim())?),
            ("origin", [name]) if !self.variables.contains_key(name.trim()) => {
                "undefined".to_owned()
            }
            ("wildcard", _) => {
                Vec::from_iter(words().flat_map(|it| self.wildcard(reader, it, true))).join(" ")
            }
            _ => return None,
        })
    }

    pub(super) fn wildcard(
        &self,
        reader: &mut Reader<'_>,
        pattern: &str,
        must_exist: bool,
    ) -> Vec<String> {
        if pattern.contains(['*', '?', '[']) {
            return shell::matching_paths(reader, &self.scope, &format!("{pattern}{GLOB}"));
        }
        let sources = &reader.sources;
        let is_there =
            |it| (sources.is_file(&it) || sources.is_dir(&it)) && !sources.is_ignored(&it);
        Vec::from_iter(
            (!must_exist || self.scope.locate(pattern).is_some_and(is_there))
                .then(|| pattern.to_owned()),
        )
    }
}

/// What `%` stands for in `word`.
pub(super) fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    let (head, tail) = pattern.split_once('%')?;
    word.strip_prefix(head)?.strip_suffix(tail)
}

/// An unknown word is taken to match, so that a rule for what it becomes is still found.
fn substitute(reader: &mut Reader<'_>, from: &str, to: &str, text: &str) -> String {
    let change = |word: &str| match stem(from, word) {
        Some(stem) => to.replacen('%', stem, 1),
        None if is_known(word) => if word == from { to } else { word }.to_owned(),
        None => to.replacen('%', &reader.unknown(&format!("$(patsubst {from},%,{word})")), 1),
    };
    Vec::from_iter(text.split_whitespace().map(change)).join(" ")
}
