//! just's expressions: strings, variables, `+`, `/`, `if` and the common functions.

use std::collections::BTreeMap;

use checkride_findings::pattern;

use super::Just;
use crate::commands::reader::Reader;
use crate::commands::scope::Scope;
use crate::commands::shell;
use crate::commands::text::{MAX_VALUE, absolute, among, is_known, quoted};

/// A recipe's parameters.
pub(super) type Values = BTreeMap<String, String>;

pub(super) struct Token<'t> {
    pub text: &'t str,
    pub end: usize,
    /// How many brackets are around it.
    pub depth: usize,
}

/// Without comments and escaped line ends.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let token = pattern!(
        r#"(?s)'''.*?'''|""".*?"""|```.*?```|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|#[^\n]*|\\\n|\w(?:[\w-]|::)*|:=|[=!][=~]|&&|\|\||\n|\S"#
    );
    let mut depth = 0_usize;
    let found = token.find_iter(text).filter(|it| !it.as_str().starts_with(['#', '\\']));
    found.map(move |it| {
        let text = it.as_str();
        depth = depth.saturating_sub(usize::from(among(") ] }", text)));
        let token = Token { text, end: it.end(), depth };
        depth += usize::from(among("( [ {", text));
        token
    })
}

pub(super) fn unquoted(token: &str) -> String {
    let width = if token.len() >= 6 && among("''' \"\"\" ```", token.get(..3).unwrap_or_default()) {
        3
    } else {
        1
    };
    let inner = token.get(width..token.len().saturating_sub(width)).unwrap_or_default();
    match token.starts_with('"') {
        true => inner
            .replace("\\\n", "")
            .replace("\\\"", "\"")
            .replace("\\n", "\n")
            .replace("\\\\", "\\"),
        false => inner.to_owned(),
    }
}

struct Evaluation<'a, 'r, 's> {
    just: &'a mut Just,
    reader: &'r mut Reader<'s>,
    scope: &'a Scope,
    own: &'a Values,
    rest: &'a [&'a str],
}

impl Just {
    pub(super) fn evaluate(
        &mut self,
        reader: &mut Reader<'_>,
        scope: &Scope,
        own: &Values,
        source: &str,
    ) -> String {
        let words = Vec::from_iter(tokens(source).map(|it| it.text).filter(|it| *it != "\n"));
        let read = |reader: &mut Reader<'_>| {
            let mut evaluation = Evaluation { just: self, reader, scope, own, rest: &words };
            evaluation.expression().filter(|_| evaluation.rest.is_empty())
        };
        let value = (words.len() < 400).then(|| reader.nested(scope, read)).flatten().flatten();
        value.unwrap_or_else(|| reader.unknown(&format!("{{{{ {} }}}}", source.trim())))
    }
}

impl Evaluation<'_, '_, '_> {
    fn take(&mut self, token: &str) -> Option<()> {
        self.rest = self.rest.split_first().filter(|(first, _)| **first == token)?.1;
        Some(())
    }

    fn expression(&mut self) -> Option<String> {
        if self.take("if").is_some() {
            return self.conditional();
        }
        let mut value = if self.rest.first() == Some(&"/") { String::new() } else { self.value()? };
        if self.take("/").is_some() {
            value.push('/');
        } else if self.take("+").is_none() {
            return Some(value);
        }
        Some(value + &self.expression()?).filter(|it| it.len() <= MAX_VALUE)
    }

    fn conditional(&mut self) -> Option<String> {
        let left = self.expression()?;
        let is_equality = self.take("==").is_some();
        is_equality.then_some(()).or_else(|| self.take("!="))?;
        let right = self.expression()?;
        (is_known(&left) && is_known(&right)).then_some(())?;
        let then = self.between("{", "}")?;
        self.take("else")?;
        let otherwise =
            if self.take("if").is_some() { self.conditional() } else { self.between("{", "}") }?;
        Some(if (left == right) == is_equality { then } else { otherwise })
    }

    fn between(&mut self, open: &str, close: &str) -> Option<String> {
        self.take(open)?;
        let value = self.expression()?;
        self.take(close).map(|()| value)
    }

    fn value(&mut self) -> Option<String> {
        let (&token, rest) = self.rest.split_first()?;
        if token == "(" {
            return self.between("(", ")");
        }
        self.rest = rest;
        if token.starts_with(['\'', '"']) {
            return Some(unquoted(token));
        } else if token.starts_with('`') {
            let output = shell::output(self.reader, self.scope, &unquoted(token));
            return Some(output.unwrap_or_else(|| self.reader.unknown(token)));
        } else if self.take("(").is_none() {
            return self.variable(token);
        }
        let mut args = Vec::new();
        while self.take(")").is_none() {
            args.push(self.expression()?);
            self.take(",");
        }
        let value = self.call(token, &args);
        Some(value.unwrap_or_else(|| self.reader.unknown(&format!("{token}(…)"))))
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        if let Some(value) = self.own.get(name).or(self.just.values.get(name)) {
            return Some(value.clone());
        }
        let source = self.just.file.variables.get(name)?.clone();
        let value = self.just.evaluate(self.reader, self.scope, &Values::new(), &source);
        self.just.values.insert(name.to_owned(), value.clone());
        Some(value)
    }

    fn call(&self, name: &str, args: &[String]) -> Option<String> {
        Some(match (name, args) {
            ("env" | "env_var" | "env_var_or_default", [name, default @ ..]) => {
                self.scope.get(name).or(default.first().map(String::as_str))?.to_owned()
            }
            ("justfile_directory" | "justfile_dir" | "source_directory" | "source_dir", _) => {
                absolute(&self.just.dir)
            }
            ("invocation_directory" | "invocation_directory_native", _) => {
                absolute(&self.just.called_in)
            }
            ("just_executable", _) => "just".to_owned(),
            ("os", _) => "linux".to_owned(),
            ("os_family", _) => "unix".to_owned(),
            ("quote", _) => quoted(args),
            ("require" | "which", [program]) => program.clone(),
            ("trim", [text]) => text.trim().to_owned(),
            ("join", _) => args.join("/"),
            _ => return None,
        })
    }
}
