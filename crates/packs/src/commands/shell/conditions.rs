//! `test`, `[` and `[[`. Each gives `None` where it cannot be decided.

use brush_parser::ast::{self, BinaryPredicate, ExtendedTestExpr as Expr};
use globset::Glob;

use super::Shell;
use crate::commands::reader::Reader;
use crate::commands::text::{is_known, plain};

impl Shell {
    pub(super) fn test(&self, reader: &mut Reader<'_>, args: &[String]) -> Option<bool> {
        let words = Vec::from_iter(args.iter().map(|it| self.tested(reader, it)));
        match words[..] {
            [] => Some(false),
            [word] => self.unary(reader, "-n", word),
            ["!", word] => self.unary(reader, "-z", word),
            ["!", operator, word] => self.unary(reader, operator, word).map(|it| !it),
            ["!", left, operator, right] => binary(left, operator, right).map(|it| !it),
            [operator, word] => self.unary(reader, operator, word),
            [left, operator, right] => binary(left, operator, right),
            _ => None,
        }
    }

    pub(super) fn extended_test(&mut self, reader: &mut Reader<'_>, test: &Expr) -> Option<bool> {
        reader.is_whole = false;
        let scope = self.scope.clone();
        let read = |reader: &mut Reader<'_>| match test {
            Expr::And(left, right) | Expr::Or(left, right) => {
                let decisive = matches!(test, Expr::Or(..));
                let sides = [self.extended_test(reader, left), self.extended_test(reader, right)];
                if sides.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    sides[0].and(sides[1])
                }
            }
            Expr::Not(inner) => self.extended_test(reader, inner).map(|it| !it),
            Expr::Parenthesized(inner) => self.extended_test(reader, inner),
            Expr::UnaryTest(operator, word) => {
                let word = self.joined(reader, &word.value);
                let word = self.tested(reader, &word);
                self.unary(reader, &operator.to_string(), word)
            }
            Expr::BinaryTest(left_is, left, right) => {
                let left = self.joined(reader, &left.value);
                let left = self.tested(reader, &left);
                match left_is {
                    BinaryPredicate::StringExactlyMatchesPattern => {
                        self.matches(reader, left, right)
                    }
                    BinaryPredicate::StringDoesNotExactlyMatchPattern => {
                        self.matches(reader, left, right).map(|it| !it)
                    }
                    operator => {
                        binary(left, &operator.to_string(), &self.joined(reader, &right.value))
                    }
                }
            }
        };
        reader.nested(&scope, read).flatten()
    }

    pub(super) fn matches(
        &mut self,
        reader: &mut Reader<'_>,
        text: &str,
        pattern: &ast::Word,
    ) -> Option<bool> {
        let pattern = self.joined(reader, &pattern.value);
        (is_known(text) && is_known(&pattern)).then_some(())?;
        Some(text == pattern || Glob::new(&pattern).ok()?.compile_matcher().is_match(text))
    }

    /// In CI, a switch that no source sets is off.
    fn tested<'w>(&self, reader: &Reader<'_>, word: &'w str) -> &'w str {
        let name = reader.unknowns.first_in(word).filter(|_| word.chars().count() == 1);
        let name = name.and_then(|it| it.strip_prefix('$')).map(|it| it.trim_matches(['{', '}']));
        let is_unset = name.is_some_and(|name| self.scope.is_surely_unset(name));
        if is_unset { "" } else { plain(word) }
    }

    fn unary(&self, reader: &mut Reader<'_>, operator: &str, word: &str) -> Option<bool> {
        is_known(word).then_some(())?;
        match operator {
            "-n" => Some(!word.is_empty()),
            "-z" => Some(word.is_empty()),
            "-t" => Some(false),
            "-e" | "-f" | "-d" | "-x" | "-r" => {
                let path = self.scope.locate(word)?;
                reader.look();
                let sources = &reader.sources;
                // A fresh checkout has no virtual environment, whatever this one has.
                if word.contains("venv") {
                    return Some(false);
                }
                let is_there = operator != "-d" && sources.is_file(&path)
                    || operator != "-f" && sources.is_dir(&path);
                // What is missing or ignored here, an earlier step may have made.
                (is_there && !sources.is_ignored(&path)).then_some(true)
            }
            "-s" | "-L" | "-h" => {
                self.scope.locate(word)?;
                reader.look();
                None
            }
            _ => None,
        }
    }
}

fn binary(left: &str, operator: &str, right: &str) -> Option<bool> {
    (is_known(left) && is_known(right)).then_some(())?;
    let order = || Some(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?));
    match operator {
        "=" | "==" => Some(left == right),
        "!=" => Some(left != right),
        "-eq" => order().map(|it| it.is_eq()),
        "-ne" => order().map(|it| it.is_ne()),
        "-lt" => order().map(|it| it.is_lt()),
        "-le" => order().map(|it| it.is_le()),
        "-gt" => order().map(|it| it.is_gt()),
        "-ge" => order().map(|it| it.is_ge()),
        _ => None,
    }
}
