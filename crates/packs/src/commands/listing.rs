//! The commands that only list files for another: `git ls-files`, and a plain `find`.

use checkride_findings::pattern;
use checkride_model::RelPath;
use globset::GlobBuilder;

use super::reader::Reader;
use super::step::{Files, Given, Obstacle};
use super::text::{among, is_known, options};

/// The files that a word stands for, in the directory where they were listed.
#[derive(Clone)]
pub(super) struct Listing {
    pub dir: RelPath,
    pub files: Files,
    pub given: Given,
}

/// The tag of what `-type f` lists.
pub(crate) const NO_LINK: &str = "no-link";

impl Reader<'_> {
    /// What the steps from `first` on print, if they are one such command.
    pub(super) fn listing_from(&self, first: usize) -> Option<Listing> {
        let [step] = &self.steps[first..] else { return None };
        let is_plain =
            step.globs.is_empty() && !matches!(step.obstacle, Some(Obstacle::Unevaluated(_)));
        Listing::of(&step.dir, &step.argv).filter(|_| is_plain)
    }

    /// Stands for `listing`, or else for a value that is known only when the command runs.
    pub(super) fn unknown_files(&mut self, written: &str, listing: Option<Listing>) -> String {
        let mark = self.unknown(written);
        self.note_listing(&mark, listing);
        mark
    }

    pub(super) fn note_listing(&mut self, mark: &str, listing: Option<Listing>) {
        match listing {
            Some(listing) => self.listings.insert(mark.to_owned(), listing),
            None => self.listings.remove(mark),
        };
    }
}

impl Listing {
    pub fn of(dir: &RelPath, argv: &[String]) -> Option<Self> {
        let words = Vec::from_iter(argv.iter().map(String::as_str));
        let files = match &words[..] {
            _ if !argv.iter().all(|word| is_known(word)) => None,
            ["git", "ls-files", args @ ..] => of_git(args),
            ["find", args @ ..] => of_find(args),
            _ => None,
        };
        Some(Self { dir: dir.clone(), files: files?, given: Given::default() })
    }

    /// As `xargs` passes it on with these flags.
    pub fn through_xargs(mut self, flags: &[String]) -> Option<Self> {
        self.given.needs_any =
            flags.iter().any(|it| pattern!("^(-0?r0?|--no-run-if-empty)$").is_match(it));
        self.given.one_by_one = options(flags, "-n -L --max-args").any(|it| it == "1");
        (!flags.iter().any(|it| it.starts_with("-I"))).then_some(self)
    }
}

fn of_git(args: &[&str]) -> Option<Files> {
    let (mut wanted, mut exclude) = (Vec::new(), Vec::new());
    let flags = "-- -z -c --cached --exclude-standard --deduplicate";
    for word in args.iter().filter(|word| !among(flags, word)) {
        let left_out =
            [":!:", ":!", ":^", ":(exclude)"].iter().find_map(|it| word.strip_prefix(it));
        match left_out {
            Some(pathspec) => exclude.push(at_or_below(pathspec)?),
            None if word.starts_with(['-', ':']) => return None,
            None => wanted.push(at_or_below(word)?),
        }
    }
    Some(Files { include: vec![wanted.join("|")], exclude, ..Files::default() })
}

/// Without a name to look for, it would list directories, or the files in `.git`.
fn of_find(args: &[&str]) -> Option<Files> {
    let (starts, mut tests) = args.split_at(args.iter().position(|it| it.starts_with(['-', '!']))?);
    // What it prints starts as they are written.
    let is_dotted = |start: &&str| *start == "." || start.starts_with("./");
    let has_dot = starts.iter().all(is_dotted);
    (has_dot || !starts.iter().any(is_dotted)).then_some(())?;
    let starts = Option::<Vec<_>>::from_iter(starts.iter().map(|it| at_or_below(it)))?;
    let mut files = Files { include: vec![starts.join("|")], ..Files::default() };
    while !tests.is_empty() {
        tests = match tests {
            ["-print" | "-print0", rest @ ..] => rest,
            ["-type", "f", rest @ ..] => {
                files.types.push(NO_LINK.to_owned());
                rest
            }
            ["-name", name, rest @ ..] => {
                files.include.push(format!("(^|/){}$", regex(name, true)?));
                rest
            }
            ["!" | "-not", "-name", name, rest @ ..] => {
                files.exclude.push(format!("(^|/){}$", regex(name, true)?));
                rest
            }
            ["!" | "-not", "-path", path, rest @ ..] => {
                // Ours have no `./`, which `*/` may match too.
                let dotted =
                    ["./", "*/"].iter().filter_map(|it| path.strip_prefix(it)).filter(|_| has_dot);
                for path in dotted.chain((!has_dot || path.starts_with('*')).then_some(*path)) {
                    files.exclude.push(format!("^{}$", regex(path, false)?));
                }
                rest
            }
            _ => return None,
        };
    }
    (files.include.len() > 1).then_some(files)
}

/// `None` for a path that may leave the directory.
fn at_or_below(path: &str) -> Option<String> {
    let path = path.strip_prefix("./").unwrap_or(path).trim_end_matches('/');
    match path {
        "" | "." => Some("^".to_owned()),
        _ if path.starts_with('/') || path.contains("..") => None,
        _ => Some(format!("^{}(/|$)", regex(path, false)?)),
    }
}

fn regex(glob: &str, is_a_name: bool) -> Option<String> {
    // To git and find, `**` is `*`, and braces are plain.
    let plain = Some(glob.replace("**", "*")).filter(|it| it.is_ascii() && !it.contains('{'))?;
    let glob = GlobBuilder::new(&plain).literal_separator(is_a_name).build().ok()?;
    Some(glob.regex().strip_prefix("(?-u)^")?.strip_suffix('$')?.to_owned())
}
