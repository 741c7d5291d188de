//! The block of instructions in AGENTS.md, and the hash that tells our text from an edit of it.

use std::ops::Range;

use checkride_engine::Error;
use checkride_report::{code, short};

use super::{Changes, markdown};
use crate::text::short_hash;

pub(super) const FILE: &str = "AGENTS.md";
const BEGIN: &str = "<!-- checkride:begin";
const END: &str = "<!-- checkride:end -->";
const ACTIVE: &str = "Active checks in this repo:";
/// The hashes of the npm package's wordings from before a marker carried one, less the last line.
const UNMARKED: [&str; 4] =
    ["v16da2ec6a25e24085", "v190c2d48a280ff92c", "v1d4b4eaeeccb5faa2", "v17a3a1a85e3c3123e"];
/// Markdown linters' default.
const WIDTH: usize = 80;

/// `check` is the command for the whole gate, and `checkride` the one for the program.
pub(super) fn body(check: &str, checkride: &str, checks: &[String]) -> String {
    let has = |slot| checks.iter().any(|it| it == slot);
    let mut text = format!(
        "## Definition of done\n\n\
         Work is done when `{check}` exits 0.\n\
         Unchanged checks replay from a cache, so run it often.\n\n\
         - Exit 1: a check failed. Its findings are printed; raw output is in `.check/`.\n\
         - Exit 2: nothing was verified. Mend the config or the flags.\n\
         - `{checkride} --delta` shows only what your edit changed.\n\
         - `{checkride} triage` sums up a large or unclear failure.\n\
         - A run with `--only`, `--skip` or `--changed` does not show that you are done.\n\
         - Fix the code. Never weaken a check, or edit the baseline or `.check/`.\n"
    );
    if has("struct") {
        text += "- Follow the structure rules that `sgconfig.yml` points to.\n";
    }
    text += &format!("\n{}", active(checks));
    if has("spell") {
        text += "\n\n<!-- cspell:ignoreRegExp /checkride|sgconfig|hash=\\w+/g -->";
    }
    text
}

fn active(checks: &[String]) -> String {
    let names: Vec<_> = checks.iter().map(|name| code(&short(name))).collect();
    let mut lines = vec![ACTIVE.to_owned()];
    for (index, name) in names.iter().enumerate() {
        let word = format!("{name}{}", if index + 1 == names.len() { '.' } else { ',' });
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word),
        }
    }
    lines.join("\n") + if names.is_empty() { " none." } else { "" }
}

pub(super) fn write(changes: &mut Changes, body: &str, force: bool) -> Result<(), Error> {
    let block = format!("{BEGIN} hash={} -->\n\n{body}\n\n{END}", hash(body));
    let old = changes.read(FILE)?;
    let text = match (&locate(old.as_deref().unwrap_or_default())[..], old) {
        ([found], Some(mut text)) => {
            let written = found.body.clone().map(|at| &text[at]);
            if !force && !written.is_some_and(|it| is_ours(it, found.hash.as_deref(), body)) {
                return Err(edited(written.is_some()));
            }
            if written.is_some_and(|it| words(it).eq(words(body))) && found.hash == Some(hash(body))
            {
                return Ok(());
            }
            let block = block.replace('\n', markdown::line_ending(&text));
            text.replace_range(found.whole.clone(), &block);
            text
        }
        ([], old) => markdown::appended(FILE, old, &block),
        _ => return Err(Error::Usage(format!("{FILE} has several checkride stanzas; keep one"))),
    };
    if !is_in(&text) {
        return Err(markdown::swallowed(FILE));
    }
    changes.write(FILE, text)
}

pub(super) fn is_in(text: &str) -> bool {
    !locate(text).is_empty()
}

struct Found {
    /// With no end marker, only the begin marker: what follows may be the user's.
    whole: Range<usize>,
    body: Option<Range<usize>>,
    hash: Option<String>,
}

fn locate(text: &str) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for (at, line) in markdown::lines_outside_code(text) {
        if let Some(rest) = line.strip_prefix(BEGIN).and_then(|it| it.strip_suffix("-->")) {
            let hash = rest.trim().strip_prefix("hash=").map(str::to_owned);
            found.push(Found { whole: at, body: None, hash });
        } else if let Some(open) = found.last_mut().filter(|it| line == END && it.body.is_none()) {
            open.body = Some(open.whole.end..at.start);
            open.whole.end = at.end;
        }
    }
    found
}

fn is_ours(written: &str, marked: Option<&str>, fresh: &str) -> bool {
    let wording = written.rsplit_once(ACTIVE).filter(|(_, list)| !list.trim().contains('\n'));
    is_rewrapped(written, fresh)
        || match marked {
            Some(marked) => hash(written) == marked,
            None => wording.is_some_and(|(wording, _)| UNMARKED.contains(&hash(wording).as_str())),
        }
}

/// Whether it is our wording, as a formatter may have wrapped it, with any list of checks.
fn is_rewrapped(written: &str, fresh: &str) -> bool {
    let wording = |text| {
        let all = Vec::from_iter(words(text));
        let list = all.iter().rposition(|word| *word == "repo:").map_or(all.len(), |at| at + 1);
        let rest = all[list..].iter().skip_while(|word| word.starts_with('`') || **word == "none.");
        Vec::from_iter(all[..list].iter().chain(rest).copied())
    };
    wording(written) == wording(fresh)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace()
}

fn edited(has_end: bool) -> Error {
    Error::Usage(match has_end {
        true => format!(
            "the checkride stanza in {FILE} was edited. Move your text outside its markers, \
             then pass --force to rewrite it"
        ),
        false => format!(
            "the checkride stanza in {FILE} has no `{END}`. Put it back, \
             or pass --force to write a new stanza above what is left"
        ),
    })
}

/// Line endings and spaces at the ends of lines are no edit.
fn hash(body: &str) -> String {
    let body = body.replace("\r\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = body.lines().map(|line| line.trim_end_matches([' ', '\t'])).collect();
    format!("v1{}", short_hash(lines.join("\n").trim()))
}
