//! `digest.md`.

use std::path::Path;

use checkride_model::CheckReport;
use pulldown_cmark::{Event, Parser, Tag};

use super::{findings, green, numbered_lines, raw_file, red, skipped};

fn digest(checks: &[CheckReport], cwd: &Path) -> String {
    let digest = crate::digest(checks, &cwd.join("summary.json"), cwd);
    assert!(digest.len() <= 8000, "{} bytes", digest.len());
    digest
}

fn with_findings(name: &str, count: u32) -> CheckReport {
    CheckReport { findings: findings(count), ..red(name) }
}

#[test]
fn each_red_check_gets_the_first_body_that_applies() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let mut lint = with_findings("lint", 1);
    lint.raw.stdout = Some(dir.join("lint.json"));
    let mut types = red("types");
    types.entry.output_file = Some("types.json".to_owned());
    types.entry.reason = Some("timed out after 1s".to_owned());
    types.raw.stdout = raw_file(dir, "types.json", "{}");
    types.raw.stderr = raw_file(dir, "types.stderr.txt", "linker failed\n");
    let checks = [lint, green("docs"), types, skipped("spell"), red("quiet")];
    let expected = "\
# checkride failure digest

3 of 4 check(s) failed. Each section is an excerpt; its raw file has the rest.

## lint — tool

Raw: `lint.json` — 1 finding(s)

- `src/a.rs:1:7  it is wrong  [E1]`

## types — tool

Raw: `types.stderr.txt`

> timed out after 1s

```text
linker failed
```

## quiet — tool

Raw: `summary.json` — exited 3 with no captured output
";
    assert_eq!(digest(&checks, dir), expected);
}

#[test]
fn a_check_gets_ten_items() {
    let dir = tempfile::tempdir().unwrap();
    let (mut test, mut flood) = (red("test"), red("flood"));
    test.raw.stdout = raw_file(dir.path(), "out", numbered_lines(25));
    flood.raw.stdout = raw_file(dir.path(), "flood", numbered_lines(100_000));
    let text = digest(&[with_findings("lint", 14), test, flood], dir.path());
    for part in [
        "— 14 finding(s)",
        "- `src/a.rs:10:7  it is wrong  [E1]`\n- … 4 more\n",
        "`out` — last 10 of 25 lines\n\n```text\nline 16\n",
        "`flood` — last 10 lines\n\n```text\nline 99991\n",
    ] {
        assert!(text.contains(part), "{part} in {text}");
    }
}

#[test]
fn every_red_check_is_shown_named_or_counted() {
    for count in (1..40).chain([500, 5000]) {
        let checks: Vec<_> = (0..count).map(|n| with_findings(&format!("t{n}:lint"), 12)).collect();
        let text = digest(&checks, Path::new("/repo"));
        let accounted =
            |n: &usize| text.contains(&format!("## t{n}:")) || text.contains(&format!("`t{n}:"));
        let named = (0..count).take_while(accounted).count();
        assert!(named >= count.min(100), "{named} of {count}");
        let counted = format!("… {} more, in the summary._\n", count - named);
        assert_eq!(text.ends_with(&counted), named < count, "{text}");
    }
}

#[test]
fn an_oversized_first_section_shrinks_and_closes_its_fence() {
    let dir = tempfile::tempdir().unwrap();
    let wide = "🦀".repeat(300);
    let mut check = red(&wide);
    check.entry.reason = Some(wide.clone());
    check.raw.stdout = raw_file(dir.path(), "out", format!("{wide}\n").repeat(10));
    let text = digest(&[check, with_findings("lint", 10)], dir.path());
    assert!(text.contains(" of 10 lines") && text.contains("🦀…\n```\n"), "{text}");
    assert!(text.contains("lint"), "{text}");
}

#[test]
fn output_cannot_become_markup() {
    let markup = "```\n````\n# title <b> [a](b) *c* `d`\n~~~\x1b";
    let dir = tempfile::tempdir().unwrap();
    let mut printed = red(markup);
    printed.entry.reason = Some(markup.to_owned());
    printed.raw.stdout = raw_file(dir.path(), "o`ut", markup);
    let mut parsed = with_findings("lint", 1);
    parsed.findings[1].message = "`x` <b> ``".to_owned();
    parsed.findings[1].rule = markup.to_owned();
    let text = digest(&[printed, parsed], dir.path());

    let kind = |event| match event {
        Event::Start(Tag::Paragraph) | Event::End(_) | Event::Text(_) => None,
        Event::Start(Tag::Heading { .. }) => Some("heading"),
        Event::Start(Tag::BlockQuote(_)) => Some("quote"),
        Event::Start(Tag::CodeBlock(_)) => Some("fence"),
        Event::Start(Tag::List(_) | Tag::Item) => Some("list"),
        Event::Code(_) => Some("code"),
        _ => Some("other"),
    };
    let shape: Vec<_> = Parser::new(&text).filter_map(kind).collect();
    assert_eq!(shape.join(" "), "heading heading code quote fence heading code list list code");
    assert!(!text.contains('\x1b'));
}
