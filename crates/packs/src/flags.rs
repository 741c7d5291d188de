//! Matches a command's words against lists of flags, in every spelling that a tool's parser takes.
//!
//! A list is split at its spaces. In one, `--flag=` takes a value, `--flag?` may take one,
//! `--flag=value` is the flag with just that value, and `--flag*` is every flag that starts so.

/// What a listed word makes of the next one.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    OptionalValue,
}

pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    listed(list, word).is_some()
}

/// The words less these flags and their values.
pub(crate) fn without(words: &[String], flags: &str) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), words.iter().peekable());
    while let Some(word) = rest.next() {
        let is_listed_with = |next: &&String| {
            word.starts_with('-')
                && !word.contains('=')
                && is_listed(flags, &format!("{word}={next}"))
        };
        match listed(flags, word) {
            None if rest.next_if(is_listed_with).is_some() => {}
            None => kept.push(word.clone()),
            Some(Takes::Value) => drop(rest.next_if(|next| !next.starts_with("--"))),
            Some(Takes::OptionalValue) => drop(rest.next_if(|next| !next.starts_with('-'))),
            Some(Takes::Nothing) => {
                rest.next_if(|next| matches!(next.as_str(), "true" | "false"));
            }
        }
    }
    kept
}

/// Just these flags and their values.
pub(crate) fn only(words: &[String], flags: &str) -> Vec<String> {
    let is_kept = |at: &usize| {
        is_listed(flags, &words[*at])
            || *at > 0 && listed(flags, &words[at - 1]) == Some(Takes::Value)
    };
    (0..words.len()).filter(is_kept).map(|at| words[at].clone()).collect()
}

/// With `-ab` as `-a -b`, where `a` is one of `switches`. Any other letter takes the rest of its
/// word as a value, which becomes a word of its own if `list` has that flag.
pub(crate) fn unbundled(words: &[String], switches: &str, list: &str) -> Vec<String> {
    let (own, passed_on) = words.split_at(end_of_flags(words));
    let mut all = Vec::new();
    for word in own {
        let is_short = |rest: &&str| rest.starts_with(|it: char| it.is_ascii_alphabetic());
        let Some(mut rest) = word.strip_prefix('-').filter(is_short) else {
            all.push(word.clone());
            continue;
        };
        while switches.contains(&rest[..1]) && is_short(&&rest[1..]) {
            all.push(format!("-{}", &rest[..1]));
            rest = &rest[1..];
        }
        let (flag, value) = (format!("-{}", &rest[..1]), &rest[1..]);
        let has_value = !value.is_empty() && !value.starts_with(['=', '-']);
        match has_value && listed(list, &flag) == Some(Takes::Value) {
            true => all.extend([flag, value.to_owned()]),
            false => all.push(format!("-{rest}")),
        }
    }
    all.extend_from_slice(passed_on);
    all
}

/// Spells out each long flag that is the start of just one in `list`.
pub(crate) fn complete(words: &mut [String], list: &str) {
    let end = end_of_flags(words);
    for word in words[..end].iter_mut().filter(|it| it.starts_with("--")) {
        let length = word.find('=').unwrap_or(word.len());
        let names = list.split_whitespace().map(|entry| entry.trim_end_matches(['=', '?']));
        let mut names = names.filter(|it| it.starts_with(&word[..length]) && !it.ends_with('*'));
        if let Some(name) = names.next().filter(|first| names.all(|it| it == *first)) {
            word.replace_range(..length, name);
        }
    }
}

fn end_of_flags(words: &[String]) -> usize {
    words.iter().position(|word| word == "--").unwrap_or(words.len())
}

fn listed(list: &str, word: &str) -> Option<Takes> {
    let name = word.split_once('=').map_or(word, |it| it.0);
    list.split_whitespace().find_map(|entry| {
        let (flag, takes) = match entry.split_at(entry.len() - 1) {
            (flag, "=") => (flag, Takes::Value),
            (flag, "?") => (flag, Takes::OptionalValue),
            _ => (entry, Takes::Nothing),
        };
        let matches = match flag.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => word == flag || is_same_flag(name, flag),
        };
        matches.then_some(if name == word { takes } else { Takes::Nothing })
    })
}

/// Go's flags and tsc's take one dash or two, `go test`'s a `test.` before the name, tsc's any case,
/// and those of Node's tools `--a-b` or `--aB`. No tool gives two such spellings different meanings.
fn is_same_flag(one: &str, other: &str) -> bool {
    fn letters(flag: &str) -> impl Iterator<Item = u8> {
        let name = flag.trim_start_matches('-').trim_start_matches("test.");
        let is_long = name.len() > 1;
        let letters = name.bytes().filter(|it| *it != b'-');
        letters.map(move |it| if is_long { it.to_ascii_lowercase() } else { it })
    }
    one.starts_with('-') && other.starts_with('-') && letters(one).eq(letters(other))
}
