//! Reads a file that a finding names, and tells which declarations enclose each of its lines.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use crate::delta::fnv;
use crate::pattern;

/// A file that a finding names, as it is now.
pub enum Source {
    Text(String),
    /// It exists, or may: it is too large, or reading it failed.
    Unreadable,
    Missing,
}

impl Source {
    pub fn read(path: &Path) -> Self {
        /// A larger file is not read for the lines around a failure.
        const MAX_BYTES: u64 = 8 << 20;
        match fs::metadata(path) {
            Ok(stat) if stat.is_file() && stat.len() <= MAX_BYTES => match fs::read(path) {
                Ok(bytes) => Self::Text(String::from_utf8_lossy(&bytes).into_owned()),
                Err(_) => Self::Unreadable,
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Unreadable,
        }
    }
}

/// One line, and where it stands among the declarations.
pub(crate) struct Line<'a> {
    pub text: &'a str,
    /// A hash of the declarations around it, its own included. 0 at the top level.
    pub item: u64,
    /// The same for the last line that starts something. It differs from `item` for a comment, an
    /// attribute or a bracket that follows a declaration's end.
    pub last_item: u64,
    pub declares: bool,
    /// The declaration whose wrapped parameters it closes.
    pub closes: Option<u64>,
}

/// What a line declares, given its code, its indent and the text below it.
pub(crate) type Namer = for<'a> fn(&'a str, usize, &str) -> Option<Cow<'a, str>>;

/// Nesting is read from indentation, which serves for formatted code in any language. A line that
/// starts with one of `closers` goes on with a declaration's wrapped header.
pub(crate) fn lines<'a>(
    whole: &'a str,
    declared: Namer,
    closers: &'a [char],
) -> impl Iterator<Item = Line<'a>> {
    let mut enclosing: Vec<(usize, u64)> = Vec::new();
    whole.trim_start_matches('\u{feff}').lines().map(move |text| {
        let code = text.trim_start();
        let indent = text.len() - code.len();
        let innermost = |all: &[(usize, u64)]| all.last().map_or(0, |(_, item)| *item);
        let around = enclosing.partition_point(|(outer, _)| *outer < indent);
        let (mut own, mut declares) = (innermost(&enclosing[..around]), false);
        if starts_something(code) && !code.starts_with(closers) {
            enclosing.truncate(around);
            let end = text.as_ptr().addr() - whole.as_ptr().addr() + text.len();
            if let Some(name) = declared(code, indent, &whole[end..]) {
                (own, declares) = (item(own, &name), true);
                enclosing.push((indent, own));
            }
        }
        let level = enclosing.get(around).filter(|(own, _)| *own == indent);
        let closes = level.filter(|_| code.starts_with(closers)).map(|(_, item)| *item);
        Line { text, item: own, last_item: innermost(&enclosing), declares, closes }
    })
}

pub(crate) fn item(outer: u64, name: &str) -> u64 {
    fnv(format!("{outer} {name}"))
}

/// False for blank lines, comments, and the lines that continue or close a declaration.
fn starts_something(code: &str) -> bool {
    !(code.is_empty() || code == "where" || code.starts_with([')', '}', '{', ']', '/', '#', '*']))
}

/// The words that name what a line declares.
pub(crate) fn declared(code: &str, indent: usize) -> Option<&str> {
    let declaration = pattern!(concat!(
        r"^(?:(?:pub(?:\(.*?\))?|export|default|async|unsafe|const|abstract) )*(?:",
        r"(?<item>(?:fn|def|class|function|mod|struct|enum|trait|interface|type) [0-9A-Z_a-z]+",
        r"|func (?:\(.*?\) )?[0-9A-Z_a-z]+|impl[ <][^{]*|(?:describe|it|test)\([^,]+)",
        r"|(?<binding>(?:const|static|let|var) [$0-9A-Z_a-z]+)",
        r"|(?:(?:public|private|static|async) )*(?<method>[0-9A-Z_a-z]+)\(.*\).*\{$)",
    ));
    let found = declaration.captures(code)?;
    let top_level = found.name("binding").filter(|_| indent == 0);
    Some(found.name("item").or(found.name("method")).or(top_level)?.as_str())
}
