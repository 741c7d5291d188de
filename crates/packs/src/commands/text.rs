//! Text of which parts may be unknown.
//!
//! A value passes through several languages: a workflow's expression, a Make variable, a shell word.
//! What is not plain text in it is one private-use character, which each of them leaves alone.

use std::collections::HashMap;

use checkride_model::RelPath;

/// The repo's absolute path.
pub(super) const ROOT: char = '\u{100000}';
/// Ends a word that a shell would expand as a pattern.
pub(super) const GLOB: char = '\u{100001}';
/// Parts the items of an array.
pub(super) const ITEM: char = '\u{100002}';
const FIRST_UNKNOWN: u32 = 0x10_0003;

/// A value that grows past this is taken as unknown.
pub(super) const MAX_VALUE: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Unknowns {
    /// How each was written, in brief.
    written: Vec<String>,
    /// Parts that are spelt alike share a mark, so that two paths which hold them compare equal.
    marks: HashMap<String, char>,
}

impl Unknowns {
    pub fn add(&mut self, written: &str) -> String {
        if let Some(mark) = self.marks.get(written) {
            return mark.to_string();
        }
        let Some(mark) = char::from_u32(FIRST_UNKNOWN + self.written.len() as u32) else {
            return char::MAX.to_string();
        };
        self.written.push(brief(&self.shown(written)));
        self.marks.insert(written.to_owned(), mark);
        mark.to_string()
    }

    /// The first unknown part of `text`, as it was written.
    pub fn first_in(&self, text: &str) -> Option<&str> {
        text.chars().find_map(|it| self.written(it))
    }

    /// With each unknown part as it was written.
    pub fn shown(&self, text: &str) -> String {
        let mut shown = String::with_capacity(text.len());
        for character in text.chars().filter(|it| *it != GLOB) {
            match self.written(character) {
                Some(written) => shown += written,
                None if character == ITEM => shown.push(' '),
                None if character == ROOT => shown.push('.'),
                None => shown.push(character),
            }
        }
        shown
    }

    pub fn written(&self, character: char) -> Option<&str> {
        let at = u32::from(character).checked_sub(FIRST_UNKNOWN)?;
        Some(self.written.get(at as usize).map_or("…", String::as_str))
    }
}

pub(super) fn is_known(text: &str) -> bool {
    text.chars().all(|it| u32::from(it) < FIRST_UNKNOWN)
}

/// A word as a program gets it where it matches no file.
pub(super) fn plain(word: &str) -> &str {
    word.trim_end_matches(GLOB)
}

/// A program's name, without its directory or the version that a launcher takes.
pub(super) fn program(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split('@').next().unwrap_or(name)
}

pub(super) fn absolute(path: &RelPath) -> String {
    if path.is_root() { ROOT.to_string() } else { format!("{ROOT}/{path}") }
}

/// Where `path` leads from `dir`. `None` if that is unknown, or outside the repo.
pub(super) fn locate(dir: &RelPath, path: &str) -> Option<RelPath> {
    match plain(path).strip_prefix(ROOT) {
        _ if !is_known(path) => None,
        Some(rest) => RelPath::root().resolve(rest.trim_start_matches('/')),
        None => dir.resolve(plain(path)),
    }
}

/// With the repo's path written from `dir`.
pub(super) fn relative(text: &str, dir: &RelPath) -> String {
    if !text.contains(ROOT) {
        return text.to_owned();
    }
    let here = absolute(dir);
    let text = if text == here { ".".to_owned() } else { text.replace(&format!("{here}/"), "./") };
    let up = Vec::from_iter(dir.components().map(|_| "..")).join("/");
    text.replace(ROOT, if up.is_empty() { "." } else { &up })
}

/// Shell text that gives these words again.
pub(super) fn quoted(words: &[String]) -> String {
    let quote = |word: &String| match word.strip_suffix(GLOB) {
        Some(pattern) if !pattern.contains([' ', '\'', '"', '$', ';', '(']) => pattern.to_owned(),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    };
    Vec::from_iter(words.iter().map(quote)).join(" ")
}

/// Whether `word` is in a list that spaces part.
pub(super) fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

/// On one line, and short enough for a table.
pub(super) fn brief(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// The words that are no flags, and those after `--`. Each of `options` takes a value.
pub(crate) fn operands<'w>(args: &'w [String], options: &str) -> (Vec<&'w str>, &'w [String]) {
    let (mut words, mut operands) = (args.iter(), Vec::new());
    while let Some(word) = words.next().filter(|word| *word != "--") {
        if among(options, word) && !words.as_slice().first().is_some_and(|it| it.starts_with('-')) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(plain(word));
        }
    }
    (operands, words.as_slice())
}

/// The values of an option with these names: `-e x`, `-ex`, `--env x` or `--env=x`.
pub(super) fn options<'w>(args: &'w [String], names: &str) -> impl Iterator<Item = &'w str> {
    (0..args.len()).filter_map(move |at| {
        let (name, rest) =
            names.split(' ').find_map(|name| Some((name, args[at].strip_prefix(name)?)))?;
        match rest {
            "" => args.get(at + 1).map(|it| plain(it)),
            _ => rest.strip_prefix('=').or((name.len() == 2).then_some(rest)).map(plain),
        }
    })
}

pub(super) fn option<'w>(args: &'w [String], names: &str) -> Option<&'w str> {
    options(args, names).last()
}
