//! Names the function that a line opens, in the same way however a formatter wraps its header.

use std::borrow::Cow;

use crate::{pattern, source};

/// A header that is wrapped over more lines than this opens nothing.
const MAX_HEADER_LINES: usize = 64;

/// For Rust and Python, where a keyword starts each function. rustfmt gives a closure braces or
/// not by its length.
pub(crate) fn by_keyword<'a>(code: &'a str, indent: usize, _: &str) -> Option<Cow<'a, str>> {
    // Without its brace, a line is not taken for a method.
    source::declared(code.trim_end().trim_end_matches('{'), indent).map(letters)
}

/// Also methods, callbacks, shell functions and Terraform's blocks. `below` follows the line.
pub(crate) fn by_body<'a>(code: &'a str, indent: usize, below: &str) -> Option<Cow<'a, str>> {
    if let Some(name) = by_keyword(code, indent, below) {
        return Some(name);
    }
    let code = code.trim_end();
    if pattern!(r#"^(?:resource|data|variable|output|module|provider) ".*\{$"#).is_match(code) {
        return Some(letters(code));
    }
    let body = pattern!(r"(?:=> *|\) *|\)[: ].*[^,=(:?&| ] )\{$");
    let control = pattern!(r"^(?:if|else|for|while|switch|select|case|catch|with)(?-u:\b)");
    if !body.is_match(header_end(code, indent, below)?) || control.is_match(code) {
        return None;
    }
    // A route or a test is known by the string that it is given first.
    pattern!(r#"^[^(]*(?:\( *["'`][^"'`]*)?"#).find(code).map(|name| letters(name.as_str()))
}

/// The line that closes the parameters which `code` leaves open, or else `code`.
fn header_end<'a>(code: &'a str, indent: usize, below: &'a str) -> Option<&'a str> {
    if !code.ends_with('(') && !code.ends_with("({") {
        return code.ends_with('{').then_some(code);
    }
    let lines = below.lines().take(MAX_HEADER_LINES).filter(|line| !line.trim().is_empty());
    let mut outer = lines.filter(|line| line.len() - line.trim_start().len() <= indent);
    // A type may be spelled out between a pattern's closing brace and the parenthesis.
    let end = outer.find(|line| !line.trim().starts_with("}:") || line.contains(')'))?.trim();
    end.starts_with([')', '}']).then_some(end)
}

fn letters(name: &str) -> Cow<'_, str> {
    name.chars().filter(|it| it.is_alphanumeric() || *it == '_').collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(header: &str) -> Option<String> {
        let (code, below) = header.split_once('\n').unwrap_or((header, ""));
        by_body(code, 0, below).map(Cow::into_owned)
    }

    #[test]
    fn a_function_has_one_name_however_it_is_formatted() {
        for (one, other) in [
            ("async load(a: U): Promise<X> {", "async load(\n  a: U,\n): Promise<X> {"),
            ("draw({ a }: { a: 1 }) {", "draw({\n  a,\n}: {\n  a: 1;\n}) {"),
            ("first: (user) => {", "first: (\n  user,\n) => {"),
            ("app.get('/a', (req) => {", "app.get(\"/a\", req => {\r"),
            ("it('adds', () => {", "it(\"adds\", function () {"),
            ("t.Run(\"a\", func(t *testing.T) {", "t.Run(`a`, func(*testing.T) {"),
            ("deploy() {", "deploy (){"),
            ("resource \"a\" \"b\" {", "resource \"a\"  \"b\"{"),
        ] {
            assert!(name(one).is_some() && name(one) == name(other), "{one}");
        }
        assert_ne!(name("app.get('/a', (req) => {"), name("app.get('/b', (req) => {"));
    }

    #[test]
    fn control_flow_and_wrapped_values_are_no_functions() {
        for code in [
            "if (a) {",
            "for _, a := range all() {",
            "while (\n  a\n) {",
            "send(\n  a,\n);",
            "send(a(), {",
            "send({\n  a,\n});",
            "a = b() || {",
            "a := b() + Size{",
        ] {
            assert_eq!(name(code), None, "{code}");
        }
    }
}
