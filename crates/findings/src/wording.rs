//! What a message says, apart from what an edit elsewhere or a partial fix changes in it.

use std::borrow::Cow;

use crate::pattern;

/// A message less its code frames, places and measures.
pub(crate) struct Wording<'a> {
    pub text: Cow<'a, str>,
    /// How bad the finding is, by each of its measures. Higher is worse.
    pub measures: Vec<i64>,
}

#[derive(Clone, Copy)]
enum Role {
    HigherIsWorse,
    LowerIsWorse,
    /// It moves with a measure or a place, and says nothing more.
    Incidental,
}

/// A number has its role where the rule or message holds the first text, and the other two stand
/// just before and after the number. Any other number is part of what the finding is.
#[rustfmt::skip]
const NUMBERS: &[(&str, &str, &str, Role)] = {
    use Role::*;
    &[
        // eslint, and the ports of its rules in oxlint and biome
        ("Maximum allowed is", " has a complexity of ", ".", HigherIsWorse),
        ("Maximum allowed is", " length of ", ".", HigherIsWorse),
        ("Maximum allowed is", "This line has ", " statement", HigherIsWorse),
        ("Maximum allowed is", " (", "). Maximum", HigherIsWorse),
        ("", "File has too many lines (", ")", HigherIsWorse),
        ("Dependency cycle via ", ":", "", Incidental),
        // eslint-plugin-sonarjs
        ("", " Cognitive Complexity from ", " to the ", HigherIsWorse),
        ("", " reduce its complexity from ", " to the ", HigherIsWorse),
        ("", " has ", " lines, which is greater than ", HigherIsWorse),
        ("", " number of conditional operators (", ")", HigherIsWorse),
        ("", " duplicating this literal ", " times", HigherIsWorse),
        // biome
        ("", "Excessive complexity of ", " detected", HigherIsWorse),
        ("", "Function has ", " parameters, but only ", HigherIsWorse),
        ("File exceeds the maximum of ", ", found ", " classes", HigherIsWorse),
        // ruff, and funlen
        ("", " too long (", " > ", HigherIsWorse),
        ("", " too complex (", " > ", HigherIsWorse),
        ("oo many ", " (", " > ", HigherIsWorse),
        ("", "Too many blank lines (", ")", HigherIsWorse),
        // clippy
        ("", "this function has too many arguments (", "/", HigherIsWorse),
        ("", "this function has too many lines (", "/", HigherIsWorse),
        ("", " a cognitive complexity of (", "/", HigherIsWorse),
        ("", "large future with a size of ", " bytes", HigherIsWorse),
        ("", "", " bindings with single-character names", HigherIsWorse),
        // golangci-lint
        ("", "cyclomatic complexity ", " ", HigherIsWorse),
        ("", "cognitive complexity ", " ", HigherIsWorse),
        ("calculated cyclomatic complexity", " is ", ", max is ", HigherIsWorse),
        ("", " complex nested blocks (complexity: ", ")", HigherIsWorse),
        ("", "line is ", " characters", HigherIsWorse),
        ("", "file length is ", " lines", HigherIsWorse),
        (" exceeded; max ", " but got ", "", HigherIsWorse),
        ("", "declaration has ", " blank identifiers", HigherIsWorse),
        ("the interface has more than ", " methods: ", "", HigherIsWorse),
        ("naked return in func ", " with ", " lines of code", HigherIsWorse),
        ("goconst", " has ", " occurrences", HigherIsWorse),
        ("hugeParam: ", " is heavy (", " bytes", HigherIsWorse),
        ("maintidx", "Maintainability Index: ", "", LowerIsWorse),
        ("maintidx", "Cyclomatic Complexity: ", ",", Incidental),
        ("maintidx", "Halstead Volume: ", "", Incidental),
        // markdownlint and rumdl
        ("MD012", "Actual: ", "]", HigherIsWorse),
        ("MD012", " (", " found, ", HigherIsWorse),
        ("MD013", "Actual: ", "]", HigherIsWorse),
        ("MD013", "Line length ", " exceeds ", HigherIsWorse),
    ]
};

impl<'a> Wording<'a> {
    pub fn of(rule: &str, message: &'a str) -> Self {
        let message = with_one_kind_of_quote(message);
        if !message.contains(|it: char| it.is_ascii_digit()) {
            return Self { text: message, measures: Vec::new() };
        }
        let message = without_indices(&without_places(&without_frames(&message))).into_owned();
        let holds = |text: &str| rule.contains(text) || message.contains(text);
        let (mut text, mut copied, mut measures) = (String::new(), 0, Vec::new());
        for number in pattern!(r"[0-9]+(\.[0-9]+)?").find_iter(&message) {
            let (left, right) = (&message[..number.start()], &message[number.end()..]);
            let Some((.., role)) = NUMBERS.iter().find(|(context, before, after, _)| {
                left.ends_with(before) && right.starts_with(after) && holds(context)
            }) else {
                continue;
            };
            match (role, number.as_str().parse::<i64>()) {
                (Role::HigherIsWorse, Ok(value)) => measures.push(value),
                (Role::LowerIsWorse, Ok(value)) => measures.push(-value),
                (Role::Incidental, _) => {}
                (_, Err(_)) => continue,
            }
            text.extend([&message[copied..number.start()], "#"]);
            copied = number.end();
        }
        Self { text: (text + &message[copied..]).into(), measures }
    }
}

/// Backticks may hold the finding's own code, whose quotes are a formatter's to choose.
fn with_one_kind_of_quote(message: &str) -> Cow<'_, str> {
    let code = pattern!(r"`[^`]*`");
    match message.contains('\'') {
        true => code.replace_all(message, |it: &regex::Captures<'_>| it[0].replace('\'', "\"")),
        false => message.into(),
    }
}

/// Whether any measure is worse than it was. One that was not recorded cannot be.
pub(crate) fn is_worse(now: &[i64], before: &[i64]) -> bool {
    now.iter().zip(before).any(|(now, before)| now > before)
}

/// Whether a rule reports once for a file, or for a name in it, at a line that says nothing of the
/// finding: the first, the last, or the first to use the name.
pub(crate) fn is_about_whole_file(rule: &str, message: &str) -> bool {
    #[rustfmt::skip]
    const RULES: &[&str] = &[
        "eol-last", "filename-case", "max-classes-per-file", "max-dependencies", "max-lines",
        "no-duplicate-string", "noExcessiveClassesPerFile", "noExcessiveLinesPerFile",
        "organizeImports", "useFilenamingConvention",
        "A005", "CPY001", "D100", "D104", "EXE001", "EXE002", "I002", "INP001", "N999",
        "W292", "W391",
        "MD041", "MD043", "MD047",
        "SC2034", "SC2148", "SC2153", "SC2154",
        "ST1000", "gci", "goconst", "gofmt", "gofumpt", "goheader", "goimports", "golines",
        "terraform_required_providers", "terraform_required_version",
        "terraform_standard_module_structure",
    ];
    RULES.contains(&name_of(rule))
        || ["file-length-limit:", "package-comments:", "ST1000:"]
            .iter()
            .any(|it| message.starts_with(it))
}

/// Whether a rule reports once for each run of imports.
pub(crate) fn is_about_imports(rule: &str) -> bool {
    name_of(rule) == "I001"
}

fn name_of(rule: &str) -> &str {
    rule.trim_end_matches(')').rsplit(['/', '(']).next().unwrap_or(rule)
}

/// Whether a message quotes numbered lines of source.
pub(crate) fn has_frame(message: &str) -> bool {
    message.lines().skip(1).any(|line| pattern!(r"^[ >]*[0-9]+ *[|│]").is_match(line))
}

/// What a frame says beside its carets stays.
pub(crate) fn without_frames(message: &str) -> Cow<'_, str> {
    if !has_frame(message) {
        return message.into();
    }
    pattern!(r"\n(?:[ >]*[0-9]+ *[|│].*| *[|│][ \t^~_|-]*| *(?:…|\.\.\.))").replace_all(message, "")
}

/// An array's index in a JSON pointer, which ends a schema's message or its key.
fn without_indices(message: &str) -> Cow<'_, str> {
    let pointer = pattern!(r"(?:^:[A-Za-z]+:|\(at #)/.*$");
    pointer.replace(message, |found: &regex::Captures<'_>| {
        pattern!(r"/[0-9]+(?-u:\b)").replace_all(&found[0], "/#").into_owned()
    })
}

/// A directory goes with its file's line, since an absolute one differs between checkouts.
fn without_places(message: &str) -> Cow<'_, str> {
    let place = pattern!(concat!(
        r"(?-u:\b)(?:[Ll]ines?|cell) [0-9]+(?:(?:[-–:]|, | to | and |,? col(?:umn)? )[0-9]+)*",
        r"|[0-9]+-[0-9]+ lines are duplicate| at [0-9]+:[0-9]+|\([0-9]+:[0-9]+\)",
        r"|(?:/[^ \n:]*/)?(?<file>[^ \n:/]*\.(?:rs|pyi?|go|[cm]?[jt]sx?|vue|svelte|astro|c|cc|cpp|h",
        r"|tf|tfvars|hcl|sh|bash|mdx?|txt|jsonc?|ya?ml|toml|s?css|html|proto|sql))",
        r"(?::[0-9]+(?:(?:[-:,]|: )[0-9]+)*|\([0-9]+,[0-9]+\))",
    ));
    place.replace_all(message, "${file}#")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rule: &str, template: &str, number: &str) -> (String, Vec<i64>) {
        let message = template.replace('§', number);
        let Wording { text, measures } = Wording::of(rule, &message);
        (text.into_owned(), measures)
    }

    #[test]
    fn a_place_does_not_count() {
        for message in [
            "'a' is already declared in the upper scope on line § column §.",
            "Redefinition of unused `os` from line §: `os` redefined here",
            "Redefinition of unused `os` from cell §, line §",
            "§-§ lines are duplicate of `pkg/a.go:§-§`",
            "makes the dependencies of useEffect Hook (at line §) change on every render",
            "Dependency cycle via ./a:§=>./b:§",
            "the type `{closure@src/a.rs:§:§: §:§}` is large",
            "first declared at main.tf:§,§-§",
            "is not a number (at #/services/§/ports/§)",
            ":required:/services/§:name",
            "Error: Impure\n\n/home/§/app/src/a.js:§:§\n  § | a(§)\n> § | b\n    | ^ Here\n  § |",
        ] {
            assert_eq!(read("", message, "9"), read("", message, "10"), "{message}");
        }
    }

    #[test]
    fn a_measure_is_read_and_its_limit_is_not() {
        for (rule, message) in [
            ("max-len", "This line has a comment length of §. Maximum allowed is 8."),
            ("max-depth", "Blocks are nested too deeply (§). Maximum allowed is 8."),
            (
                "",
                "Refactor this function to reduce its Cognitive Complexity from § to the 8 allowed.",
            ),
            ("PLR0913", "Too many parameters in function definition (§ > 8)"),
            ("cyclop", "calculated cyclomatic complexity for function F1 is §, max is 8"),
            ("revive", "cyclomatic: function F has cyclomatic complexity § (> max enabled 8)"),
            ("revive", "line-length-limit: line is § characters, out of limit 8"),
        ] {
            let [(one, few), (other, many)] = ["9", "10"].map(|it| read(rule, message, it));
            assert_eq!((&one, few, many), (&other, vec![9], vec![10]));
            assert!(one.contains('8'), "{one}");
        }
        let index = "Cyclomatic Complexity: §, Halstead Volume: §.§, Maintainability Index: §";
        assert!(is_worse(&read("maintidx", index, "9").1, &read("maintidx", index, "10").1));
    }

    #[test]
    fn any_other_number_is_part_of_the_finding() {
        for (rule, message) in [
            ("no-magic-numbers", "No magic number: §."),
            ("indent", "Expected indentation of 2 spaces but found §."),
            ("E302", "Expected 2 blank lines, found §"),
            ("PLR2004", "Magic value used in comparison, consider replacing `§` with a constant"),
            ("MD022", "Headings should be surrounded by blank lines [Expected: 1; Actual: §]"),
            ("MD034", "Bare URL used [Context: \"http://example.com:§\"]"),
            ("", "Switch is not exhaustive. Cases not matched: § | 2 | 3"),
            ("", "The pipeline § is slow"),
        ] {
            let [one, other] = ["9", "10"].map(|it| read(rule, message, it));
            assert!(one.0 != other.0 && one.1.is_empty(), "{message}");
        }
    }
}
