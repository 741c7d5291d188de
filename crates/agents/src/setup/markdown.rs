//! Reads and extends an instruction file, in its own line endings.

use std::ops::Range;

use checkride_engine::Error;
use pulldown_cmark::{Event, Parser, Tag};

use super::{Changes, stanza};

/// Makes `file` load AGENTS.md with `line`, unless it does so in some way already.
pub(super) fn import(changes: &mut Changes, file: &str, line: &str) -> Result<(), Error> {
    if changes.root().join(file).is_symlink() {
        return Ok(());
    }
    let real = |name| changes.root().join(name).canonicalize().ok();
    let is_the_same_file = real(file).is_some() && real(file) == real(stanza::FILE);
    let old = changes.read(file)?;
    if is_the_same_file || old.as_deref().is_some_and(|it| imports(it) || stanza::is_in(it)) {
        return Ok(());
    }
    let text = appended(file, old, line);
    if !imports(&text) {
        return Err(swallowed(file));
    }
    changes.write(file, text)
}

fn imports(text: &str) -> bool {
    let mut prose = String::new();
    let mut in_code = false;
    for event in Parser::new(text.trim_start_matches('\u{feff}')) {
        in_code = matches!(event, Event::Start(Tag::CodeBlock(_)))
            || in_code && matches!(event, Event::Text(_));
        prose += match &event {
            Event::Text(text) if !in_code => text,
            _ => " ",
        };
    }
    prose.split_whitespace().any(|word| matches!(word, "@AGENTS.md" | "@./AGENTS.md"))
}

/// `block` as the last paragraph. A new file gets the heading that Markdown linters ask for.
pub(super) fn appended(file: &str, old: Option<String>, block: &str) -> String {
    let mut text = old.unwrap_or_else(|| format!("# {file}\n"));
    let ending = line_ending(&text);
    let is_blank = text.trim_start_matches('\u{feff}').is_empty();
    while !is_blank && !text.ends_with(&ending.repeat(2)) {
        text += ending;
    }
    text + &format!("{block}\n").replace('\n', ending)
}

/// That of the first line.
pub(super) fn line_ending(text: &str) -> &'static str {
    let first = text.split_inclusive('\n').next().unwrap_or_default();
    if first.ends_with("\r\n") { "\r\n" } else { "\n" }
}

/// Each line that is in no code block, trimmed, with its place.
pub(super) fn lines_outside_code(text: &str) -> Vec<(Range<usize>, &str)> {
    let body = text.trim_start_matches('\u{feff}');
    let bom = text.len() - body.len();
    let is_code = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(_)));
    let events = Parser::new(body).into_offset_iter();
    let code: Vec<_> = events.filter(|(event, _)| is_code(event)).map(|(_, at)| at).collect();
    let (mut lines, mut next) = (Vec::new(), 0);
    for line in body.split_inclusive(['\n', '\r']) {
        let start = next + line.len() - line.trim_start().len();
        if !code.iter().any(|block| block.contains(&start)) {
            lines.push((bom + start..bom + start + line.trim().len(), line.trim()));
        }
        next += line.len();
    }
    lines
}

pub(super) fn swallowed(file: &str) -> Error {
    Error::Usage(format!(
        "cannot add to {file}: it ends inside a code block or comment; close that"
    ))
}
