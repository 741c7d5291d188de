//! The commands that only list files for another: `git ls-files` or a plain `find`, and the filters after it.

use checkride_findings::pattern;
use checkride_model::RelPath;
use globset::GlobBuilder;

use super::reader::Reader;
use super::step::{Files, Given, Obstacle, Step};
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
    /// What the steps from `first` on print, which must be one pipeline.
    pub(super) fn listing_from(&self, first: usize) -> Option<Listing> {
        let (head, filters) = self.steps[first..].split_first()?;
        let is_plain = |step: &Step| {
            step.globs.is_empty() && !matches!(step.obstacle, Some(Obstacle::Unevaluated(_)))
        };
        self.steps[first..].iter().all(is_plain).then_some(())?;
        let listing = Listing::of(&head.dir, &head.argv)?;
        filters.iter().try_fold(listing, |listing, step| listing.through(&step.argv))
    }

    /// The same for the steps that were read from `script`, which may be more than a pipeline.
    pub(super) fn listing_of(&self, script: &str, first: usize) -> Option<Listing> {
        let is_one = !pattern!(r"[;&\n]|\|\|").is_match(script.trim());
        self.listing_from(first).filter(|_| is_one)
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
        let (files, is_dotted) = match &words[..] {
            _ if !argv.iter().all(|word| is_known(word)) => return None,
            ["git", "ls-files", args @ ..] => (of_git(args)?, false),
            ["find", args @ ..] => of_find(args)?,
            _ => return None,
        };
        Some(Self { dir: dir.clone(), files, given: Given { is_dotted, ..Given::default() } })
    }

    /// What is left after `sort`, `uniq`, or a `grep` whose pattern means the same to us.
    fn through(mut self, argv: &[String]) -> Option<Self> {
        let (flags, wanted) = match &Vec::from_iter(argv.iter().map(String::as_str))[..] {
            ["sort"] | ["sort", "-u" | "-z"] | ["uniq"] => return Some(self),
            ["grep", flags @ .., wanted] => (flags.concat(), wanted.to_string()),
            _ => return None,
        };
        let alike = match flags.contains('E') {
            true => pattern!(r"^(?:[\w/.^(]|\\\.)(?:[\w/.^$*|()-]|\\\.)*$"),
            false => pattern!(r"^\^?(?:[\w/.]|\\\.)(?:[\w/.*-]|\\\.)*\$?$"),
        };
        (pattern!("^(-[vEz]+)*(-[vE]*e)?$").is_match(&flags) && alike.is_match(&wanted))
            .then_some(())?;
        match flags.contains('v') {
            true => self.files.exclude.push(wanted),
            false => self.files.include.push(wanted),
        }
        Some(self)
    }

    /// As `xargs` passes it on with these flags.
    pub fn through_xargs(mut self, flags: &[String]) -> Self {
        let replaces = placeholder(flags).is_some();
        self.given.needs_any = replaces
            || flags.iter().any(|it| pattern!("^(-0?r0?|--no-run-if-empty)$").is_match(it));
        self.given.one_by_one = replaces || options(flags, "-n -L --max-args").any(|it| it == "1");
        self
    }
}

/// The text that `xargs` replaces with each line, given these flags.
pub(super) fn placeholder(flags: &[String]) -> Option<&str> {
    flags.iter().enumerate().find_map(|(at, flag)| {
        let found = pattern!("^(?:-[0rt]*([Ii])|--replace=?)(.*)$").captures(flag)?;
        Some(match found.get(2)?.as_str() {
            "" if found.get(1).is_some_and(|it| it.as_str() == "I") => flags.get(at + 1)?,
            "" => "{}",
            text => text,
        })
    })
}

fn of_git(args: &[&str]) -> Option<Files> {
    let (mut wanted, mut exclude) = (Vec::new(), Vec::new());
    let flags = "-- -z -c --cached --exclude-standard --deduplicate";
    for word in args.iter().filter(|word| !among(flags, word)) {
        let left_out =
            [":!:", ":!", ":^", ":(exclude)"].iter().find_map(|it| word.strip_prefix(it));
        match left_out {
            Some(pathspec) => exclude.push(at_or_below("", pathspec)?),
            None if word.starts_with(['-', ':']) => return None,
            None => wanted.push(at_or_below("", word)?),
        }
    }
    Some(Files { include: vec![wanted.join("|")], exclude, ..Files::default() })
}

/// With whether each path that it prints starts with `./`. Without a name to look for, it would list
/// directories, or the files in `.git`.
fn of_find(args: &[&str]) -> Option<(Files, bool)> {
    let first_test = args.iter().position(|it| it.starts_with(['-', '!', '(']))?;
    let (starts, mut tests) = args.split_at(first_test);
    let has_dot = |start: &&str| *start == "." || start.starts_with("./");
    let is_dotted = starts.iter().all(has_dot);
    (is_dotted || !starts.iter().any(has_dot)).then_some(())?;
    let dot = if is_dotted { r"\./" } else { "" };
    let given = starts;
    let starts = Option::<Vec<_>>::from_iter(starts.iter().map(|it| at_or_below(dot, it)))?;
    let mut files = Files { include: vec![starts.join("|")], ..Files::default() };
    // With no action of its own, it prints what it prunes too.
    let has_action = tests.last().is_some_and(|it| it.starts_with("-print"));
    if let ["-maxdepth", depth, rest @ ..] = tests {
        let tops = starts.iter().map(|it| it.strip_suffix("(/|$)").unwrap_or("^[^/]+"));
        let (tops, depth) = (Vec::from_iter(tops).join("|"), depth.parse::<u8>().ok()?);
        let tops = if tops.is_empty() { "^[^/]+" } else { &tops };
        files.include.push(format!("({tops})(/[^/]+){{0,{depth}}}$"));
        tests = rest;
    }
    while let Some((pruned, ["-prune", "-o" | "-or", rest @ ..])) = match tests {
        ["-type", "d", rest @ ..] => either(rest, "/"),
        _ => either(tests, "(/|$)"),
    } {
        // Ours would also match a directory above the start, which find never visits.
        let regex = regex::Regex::new(&pruned).ok()?;
        (has_action && !given.iter().any(|it| regex.is_match(&format!("{it}/")))).then_some(())?;
        files.exclude.push(pruned);
        tests = rest;
    }
    while !tests.is_empty() {
        tests = match tests {
            ["-print" | "-print0"] => &[],
            ["-type", "f", rest @ ..] => {
                files.types.push(NO_LINK.to_owned());
                rest
            }
            ["!" | "-not", rest @ ..] => {
                let (unwanted, rest) = either(rest, "$")?;
                files.exclude.push(unwanted);
                rest
            }
            _ => {
                let (wanted, rest) = either(tests, "$")?;
                files.include.push(wanted);
                rest
            }
        };
    }
    let names = |pair: &[&str]| among("-name -iname", pair[1]) && !among("! -not", pair[0]);
    let mut after_pruning = args.rsplit(|it| *it == "-prune");
    let has_name = [&[""], after_pruning.next()?].concat().windows(2).any(names);
    has_name.then_some((files, is_dotted))
}

/// The regex for one test of a name or path, or for `( A -o B )`, and the words after it.
fn either<'w, 's>(words: &'w [&'s str], end: &str) -> Option<(String, &'w [&'s str])> {
    let one = |test: &[&str]| match test {
        ["-name", name] => Some(format!("(^|/){}{end}", regex(name, true)?)),
        ["-iname", name] => Some(format!("(^|/)(?i:{}){end}", regex(name, true)?)),
        ["-path", path] => Some(format!("^{}{end}", regex(path, false)?)),
        _ => None,
    };
    let ["(", inner @ ..] = words else { return Some((one(words.get(..2)?)?, &words[2..])) };
    let close = inner.iter().position(|it| *it == ")")?;
    let all = Option::<Vec<_>>::from_iter(inner[..close].split(|it| among("-o -or", it)).map(one))?;
    Some((all.join("|"), &inner[close + 1..]))
}

/// `None` for a path that may leave the directory. `dot` is the regex for what is printed before it.
fn at_or_below(dot: &str, path: &str) -> Option<String> {
    let path = path.strip_prefix("./").unwrap_or(path).trim_end_matches('/');
    match path {
        "" | "." => Some("^".to_owned()),
        _ if path.starts_with('/') || path.contains("..") => None,
        _ => Some(format!("^{dot}{}(/|$)", regex(path, false)?)),
    }
}

fn regex(glob: &str, is_a_name: bool) -> Option<String> {
    // To git and find, `**` is `*`, and braces are plain.
    let plain = Some(glob.replace("**", "*")).filter(|it| it.is_ascii() && !it.contains('{'))?;
    let glob = GlobBuilder::new(&plain).literal_separator(is_a_name).build().ok()?;
    Some(glob.regex().strip_prefix("(?-u)^")?.strip_suffix('$')?.to_owned())
}
