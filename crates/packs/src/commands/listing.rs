//! The commands that only list files for another: `git ls-files`, and a plain `find`.

use checkride_model::RelPath;
use globset::GlobBuilder;

use super::reader::Reader;
use super::step::{Files, Obstacle};
use super::text::{among, is_known};

/// The files that a word stands for, in the directory where they were listed.
#[derive(Clone)]
pub(super) struct Listing {
    pub dir: RelPath,
    pub files: Files,
}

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
        Some(Self { dir: dir.clone(), files: files? })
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
    let starts = Option::<Vec<_>>::from_iter(starts.iter().map(|it| at_or_below(it)))?;
    let mut files = Files { include: vec![starts.join("|")], ..Files::default() };
    while !tests.is_empty() {
        tests = match tests {
            ["-type", "f", rest @ ..] | ["-print" | "-print0", rest @ ..] => rest,
            ["-name", name, rest @ ..] => {
                files.include.push(format!("(^|/){}$", regex(name, true)?));
                rest
            }
            ["!" | "-not", "-name", name, rest @ ..] => {
                files.exclude.push(format!("(^|/){}$", regex(name, true)?));
                rest
            }
            ["!" | "-not", "-path", path, rest @ ..] => {
                let path = path.strip_prefix("./").unwrap_or(path);
                // It matches a path that starts with `./`.
                let from_top = path.strip_prefix("*/").map(|it| regex(it, false));
                files.exclude.push(format!("^{}$", regex(path, false)?));
                files.exclude.extend(from_top.flatten().map(|it| format!("^{it}$")));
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
