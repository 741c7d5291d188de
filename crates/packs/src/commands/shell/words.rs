//! Expands a word: quotes, variables, and the few substitutions whose output is known.

use brush_parser::word::{
    Parameter, ParameterExpr as Expr, ParameterTestType, SpecialParameter, WordPiece as Piece,
    WordPieceWithSource,
};
use globset::Glob;

use super::{Shell, parse};
use crate::commands::reader::Reader;
use crate::commands::scope::{Reach, Scope};
use crate::commands::step::Obstacle;
use crate::commands::text::{GLOB, ITEM, MAX_VALUE, ROOT, absolute, among, is_known, plain};

/// Tools' own variables, which a job adds to. Any other may come from an action, and name what to check.
const EXTENDED: &str = "PYTHONPATH MYPYPATH NODE_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH NODE_OPTIONS \
    PYTEST_ADDOPTS RUSTFLAGS RUSTDOCFLAGS GOFLAGS CFLAGS CXXFLAGS LDFLAGS";

/// The words that one word becomes.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    is_glob: bool,
    /// Whether spaces in an unquoted value part words.
    splits: bool,
}

impl Fields {
    fn quoted(&mut self, text: &str) {
        for (at, item) in text.split(ITEM).enumerate() {
            if at > 0 {
                self.end();
            }
            self.current.get_or_insert_default().push_str(item);
        }
    }

    fn unquoted(&mut self, text: &str) {
        let has_braces = text.contains('{') && text.contains(',');
        self.is_glob |= self.splits
            && (text.contains(['*', '?'])
                || text.contains('[') && text.contains(']')
                || has_braces);
        if !text.is_empty() {
            self.quoted(text);
        }
    }

    fn value(&mut self, text: &str, is_quoted: bool) {
        if is_quoted || !self.splits {
            return self.quoted(text);
        }
        for (at, part) in text.split([' ', '\t', '\n', ITEM]).enumerate() {
            if at > 0 {
                self.end();
            }
            self.unquoted(part);
        }
    }

    fn end(&mut self) {
        let is_glob = std::mem::take(&mut self.is_glob);
        let marked = |word: String| if is_glob { format!("{}{GLOB}", plain(&word)) } else { word };
        self.done.extend(self.current.take().map(marked));
    }
}

impl Shell {
    pub(super) fn fields(&mut self, reader: &mut Reader<'_>, word: &str) -> Vec<String> {
        let mut fields = Fields { splits: true, ..Fields::default() };
        self.expand(reader, word, false, &mut fields);
        fields.end();
        fields.done.iter().for_each(|it| reader.look_at(it));
        fields.done
    }

    /// As the value of an assignment.
    pub(super) fn joined(&mut self, reader: &mut Reader<'_>, word: &str) -> String {
        let mut fields = Fields::default();
        self.expand(reader, word, false, &mut fields);
        fields.end();
        fields.done.iter().for_each(|it| reader.look_at(it));
        fields.done.join(" ").replace(GLOB, "")
    }

    fn expand(
        &mut self,
        reader: &mut Reader<'_>,
        word: &str,
        is_quoted: bool,
        fields: &mut Fields,
    ) {
        if !word.contains(['$', '\'', '"', '\\', '`', '~']) {
            return fields.value(word, is_quoted);
        }
        match parse::pieces(word) {
            Some(pieces) => self.pieces(reader, word, &pieces, is_quoted, fields),
            None => fields.quoted(&reader.unknown(word)),
        }
    }

    fn pieces(
        &mut self,
        reader: &mut Reader<'_>,
        word: &str,
        pieces: &[WordPieceWithSource],
        is_quoted: bool,
        fields: &mut Fields,
    ) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = word.get(*start_index..*end_index).unwrap_or(word);
            let before = reader.before();
            let value = match piece {
                Piece::Text(text) if !is_quoted => {
                    fields.unquoted(text);
                    continue;
                }
                Piece::Text(text)
                | Piece::SingleQuotedText(text)
                | Piece::AnsiCQuotedText(text) => {
                    fields.quoted(text);
                    continue;
                }
                Piece::EscapeSequence(text) => {
                    fields.quoted(text.strip_prefix('\\').unwrap_or(text));
                    continue;
                }
                Piece::DoubleQuotedSequence(inner) | Piece::GettextDoubleQuotedSequence(inner) => {
                    // `"$@"` with no arguments is no word.
                    if !written.contains('@') {
                        fields.quoted("");
                    }
                    self.pieces(reader, word, inner, true, fields);
                    continue;
                }
                Piece::ParameterExpansion(expr) => self.parameter_expr(reader, expr),
                Piece::CommandSubstitution(text) | Piece::BackquotedCommandSubstitution(text) => {
                    self.substitute(reader, text)
                }
                Piece::TildeExpansion(_) | Piece::ArithmeticExpression(_) => None,
            };
            let size: usize = fields.done.iter().chain(&fields.current).map(String::len).sum();
            match value.filter(|it| size + it.len() <= MAX_VALUE) {
                Some(value) if value.is_empty() => {}
                Some(value) => fields.value(&value, is_quoted),
                None => {
                    let (is_of_repo, listing) = match piece {
                        Piece::CommandSubstitution(text)
                        | Piece::BackquotedCommandSubstitution(text) => (
                            text.trim_start().starts_with('<') || reader.ran_on_repo(before, text),
                            reader.listing_of(text, before.step),
                        ),
                        _ => (self.mentions_repo(reader, written), None),
                    };
                    reader.forget_looks(before);
                    let mark = reader.unknown_from(written, is_of_repo);
                    reader.note_listing(&mark, listing);
                    fields.quoted(&mark);
                }
            }
        }
    }

    fn parameter_expr(&mut self, reader: &mut Reader<'_>, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Parameter { parameter, indirect: false } => match parameter {
                Parameter::Positional(_) => Some(self.parameter(parameter).unwrap_or_default()),
                Parameter::Named(name)
                    if among(EXTENDED, name) && self.scope.is_surely_unset(name) =>
                {
                    Some(String::new())
                }
                _ => self.parameter(parameter),
            },
            Expr::UseDefaultValues { parameter, indirect: false, test_type, default_value }
            | Expr::AssignDefaultValues { parameter, indirect: false, test_type, default_value } => {
                if let Some(value) = self.if_set(reader, parameter, test_type) {
                    return Some(value);
                }
                let value = self.joined(reader, default_value.as_deref().unwrap_or_default());
                if let (Expr::AssignDefaultValues { .. }, Parameter::Named(name)) =
                    (expr, parameter)
                {
                    self.scope.set(name, value.clone(), Reach::Local);
                }
                Some(value)
            }
            Expr::UseAlternativeValue {
                parameter,
                indirect: false,
                test_type,
                alternative_value,
            } => match self.if_set(reader, parameter, test_type) {
                Some(value) if !is_known(&value) => None,
                Some(_) => {
                    Some(self.joined(reader, alternative_value.as_deref().unwrap_or_default()))
                }
                None => Some(String::new()),
            },
            Expr::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. } => {
                self.parameter(parameter)
            }
            Expr::RemoveSmallestSuffixPattern {
                parameter,
                indirect: false,
                pattern: Some(pattern),
            } => {
                let value = self.parameter(parameter).filter(|it| is_known(it))?;
                let head = match pattern.as_str() {
                    "/*" => value.rsplit_once('/').map(|it| it.0),
                    _ if pattern.contains(['*', '?', '[', '$', '\\', '"', '\'']) => return None,
                    suffix => value.strip_suffix(suffix),
                };
                Some(head.unwrap_or(&value).to_owned())
            }
            _ => None,
        }
    }

    fn if_set(
        &self,
        reader: &mut Reader<'_>,
        parameter: &Parameter,
        test: &ParameterTestType,
    ) -> Option<String> {
        let value = self.parameter(parameter);
        // The caller's environment may set it.
        reader.is_whole &= value.is_some() || !matches!(parameter, Parameter::Named(_));
        value.filter(|it| !it.is_empty() || matches!(test, ParameterTestType::Unset))
    }

    fn parameter(&self, parameter: &Parameter) -> Option<String> {
        let named = |name: &str| match (self.scope.get(name), name) {
            (_, "PWD") => self.scope.cwd(),
            (None, "BASH_SOURCE") => Some(self.name.clone()),
            (value, _) => value.map(str::to_owned),
        };
        match parameter {
            Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
                Some(self.name.clone())
            }
            Parameter::Positional(at) => self.args.get(*at as usize - 1).cloned(),
            Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate }) => {
                Some(self.args.join(&if *concatenate { ' ' } else { ITEM }.to_string()))
            }
            Parameter::Special(SpecialParameter::PositionalParameterCount) => {
                self.args.iter().all(|it| is_known(it)).then(|| self.args.len().to_string())
            }
            Parameter::Special(_) => None,
            Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. } => named(name),
            Parameter::NamedWithIndex { name, index } => {
                named(name)?.split(ITEM).nth(index.parse().ok()?).map(str::to_owned)
            }
        }
    }

    /// What `$(text)` prints, if that is known. Otherwise its commands are steps.
    fn substitute(&mut self, reader: &mut Reader<'_>, text: &str) -> Option<String> {
        let (scope, first) = (self.scope.clone(), reader.steps.len());
        let read = |reader: &mut Reader<'_>| {
            let output = self.clone().known_output(reader, text);
            reader.steps.truncate(first);
            if output.is_none() {
                reader.capturing(|reader| _ = self.clone().script(reader, text));
                reader.hinder_from(first, &Obstacle::Captured);
            }
            output
        };
        reader.nested(&scope, read).flatten()
    }

    pub(super) fn known_output(&mut self, reader: &mut Reader<'_>, text: &str) -> Option<String> {
        // Go itself leaves `vendor` out.
        let listed = text.trim().strip_prefix("go list ./...").map(str::trim);
        if listed.is_some_and(|rest| {
            rest.is_empty()
                || rest.trim_end_matches(['/', '\'', '"']).ends_with("vendor")
                    && rest.matches('|').count() == 1
        }) {
            return Some("./...".to_owned());
        }
        let first = text.split_whitespace().next()?;
        among("cd pwd dirname realpath readlink git uname echo which command go", first)
            .then_some(())?;
        let program = parse::program(reader, text).ok()?;
        let lists = program.complete_commands.iter().flat_map(|it| &it.0);
        let mut output = None;
        for (_, pipeline) in lists.flat_map(|item| item.0.iter()) {
            let [brush_parser::ast::Command::Simple(command)] = &pipeline.seq[..] else {
                return None;
            };
            let argv = self.argv(reader, command);
            let words =
                Vec::from_iter(argv.iter().map(String::as_str).filter(|it| !among("-- -P", it)));
            output = match words[..] {
                ["cd", dir] => {
                    self.scope.change_dir(dir);
                    None
                }
                ["pwd"] => self.scope.cwd(),
                ["git", "rev-parse", "--show-toplevel"] => return Some(ROOT.to_string()),
                ["go", "env", "GOOS" | "GOHOSTOS"] => Some("linux".to_owned()),
                ["go", "env", "GOARCH" | "GOHOSTARCH"] => Some("amd64".to_owned()),
                ["uname", "-m"] => Some("x86_64".to_owned()),
                ["uname"] | ["uname", "-s"] => Some("Linux".to_owned()),
                ["echo" | "which", word] | ["command", "-v", word] => Some(word.to_owned()),
                ["dirname", path] if path != ROOT.to_string() && is_known(path) => Some(
                    path.trim_end_matches('/').rsplit_once('/').map_or(".", |it| it.0).to_owned(),
                ),
                ["realpath", path] | ["readlink", "-f", path] => {
                    self.scope.locate(path).map(|it| absolute(&it))
                }
                _ => return None,
            };
        }
        output
    }
}

/// The paths that a word stands for.
pub(in crate::commands) fn matching_paths(
    reader: &mut Reader<'_>,
    scope: &Scope,
    word: &str,
) -> Vec<String> {
    let Some(pattern) = word.strip_suffix(GLOB) else { return vec![word.to_owned()] };
    let (trimmed, slash) = pattern.strip_suffix('/').map_or((pattern, ""), |it| (it, "/"));
    let (head, name) = trimmed.split_at(trimmed.rfind('/').map_or(0, |at| at + 1));
    let dir = scope.locate(head).filter(|it| reader.sources.is_dir(it));
    let Some((dir, glob)) = dir.zip(Glob::new(name).ok().filter(|_| !name.contains('{'))) else {
        return vec![reader.unknown(pattern)];
    };
    let (glob, sources) = (glob.compile_matcher(), &reader.sources);
    let paths = sources.children(&dir).into_iter();
    let paths =
        paths.filter(|it| (slash.is_empty() || sources.is_dir(it)) && !sources.is_ignored(it));
    let names = paths.map(|it| String::from_utf8_lossy(it.name()).into_owned());
    let names = names.filter(|it| !it.starts_with('.') && glob.is_match(it));
    names.map(|name| format!("{head}{name}{slash}")).collect()
}
