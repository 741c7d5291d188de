//! The text that cspell's default configuration does not check. Where this differs from cspell, it
//! covers less, so that no misspelling is missed.

use std::ops::Range;

use checkride_findings::pattern;
use regex::Regex;

/// Sorted by their starts, and without overlaps.
pub(super) struct Ignored(Vec<Range<usize>>);

impl Ignored {
    /// `applies` says whether the pattern that cspell knows by this name is in force.
    pub fn new(file: &str, text: &str, applies: impl Fn(&str) -> bool) -> Self {
        let is_markdown = file.ends_with(".md") || file.ends_with(".markdown");
        let patterns = patterns()
            .into_iter()
            .filter(|(name, _)| (is_markdown || !name.starts_with("MARKDOWN")) && applies(name));
        let found = patterns.flat_map(|(_, pattern)| pattern.captures_iter(text));
        let mut ranges =
            Vec::from_iter(found.filter_map(|it| Some(it.get(1).or(it.get(0))?.range())));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start <= last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        Self(ranges)
    }

    pub fn covers(&self, word: Range<usize>) -> bool {
        let started = self.0.partition_point(|range| range.start <= word.start);
        self.0[..started].last().is_some_and(|range| word.end <= range.end)
    }
}

/// One with a group covers only that.
fn patterns() -> [(&'static str, &'static Regex); 10] {
    [
        ("Urls", pattern!(r#"(?i)(?:https?|ftp)://[^\s"]+"#)),
        ("Email", pattern!(r"(?-u)\b[\w.+-]{1,128}@\w{1,63}(?:\.\w{1,63}){1,4}\b")),
        ("CStyleHexValue", pattern!(r"(?i-u)\b0x[0-9a-f_]+\b")),
        ("CSSHexValue", pattern!(r"(?i-u)#[0-9a-f]{3,8}\b")),
        (
            "SpellCheckerDisable",
            pattern!(
                r"(?is)\bc?spell(?:-?checker)?::?\s*disable[^\w-].*?(?:spell(?:-?checker)?::?\s*enable\b|$)"
            ),
        ),
        (
            "SpellCheckerDisable",
            pattern!(r"(?imR)^.*\bc?spell(?:-?checker)?::?\s*disable-line\b.*"),
        ),
        (
            "SpellCheckerDisable",
            pattern!(r"(?iR)\bc?spell(?:-?checker)?::?\s*disable-next\b.*\s\s?.*"),
        ),
        ("MARKDOWN-link", pattern!(r"\]\(([^)\s]+)")),
        ("MARKDOWN-link-reference", pattern!(r"\](\[(?-u:[\w. -])+\])")),
        ("MARKDOWN-link-footer", pattern!(r"\[(?-u:[\w. -])+\]:(?: \S*)?")),
    ]
}
