//! The files that a line of shell or a patch plainly writes.

use std::path::{Path, PathBuf};

use crate::shell::{self, program};

const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Words that come before the program that does the work.
#[rustfmt::skip]
const LEADERS: &[&str] = &[
    "!", "{", "command", "do", "else", "env", "exec", "git", "if", "nohup", "sudo", "then", "time",
    "xargs",
];

pub(super) fn of(script: &str, cwd: &Path) -> Vec<PathBuf> {
    let patched = |line: &str| {
        PATCH_HEADERS.iter().find_map(|header| Some(cwd.join(line.strip_prefix(header)?.trim())))
    };
    let mut paths: Vec<_> = script.lines().filter_map(patched).collect();
    if script.trim_start().starts_with("*** Begin Patch") {
        return paths;
    }
    let mut cwd = cwd.to_owned();
    for command in shell::commands(script) {
        let is_descriptor = |target: &&String| target.parse::<u8>().is_ok();
        paths.extend(command.writes.iter().filter(|it| !is_descriptor(it)).map(|it| cwd.join(it)));
        let leads = |word: &&str| LEADERS.contains(word) || word.contains('=') || is_flag(word);
        let words: Vec<_> = command.words.iter().map(String::as_str).skip_while(leads).collect();
        match words.split_first().map(|(name, args)| (program(name), args)) {
            Some(("cd" | "pushd", [.., dir])) => cwd.push(dir),
            Some(("sh" | "bash" | "zsh", [.., flag, inner])) if flag.ends_with('c') => {
                paths.extend(of(inner, &cwd));
            }
            Some((name, args)) => paths.extend(operands(name, args).iter().map(|it| cwd.join(it))),
            None => {}
        }
    }
    paths
}

/// Those of a program's arguments that it writes.
fn operands(name: &str, args: &[&str]) -> Vec<PathBuf> {
    let files: Vec<_> = args.iter().filter(|it| !is_flag(it)).map(PathBuf::from).collect();
    let edits_in_place = |flag: &&str| {
        let switches = flag.strip_prefix('-').map(|it| it.trim_start_matches(['E', 'n', 'p', 'r']));
        flag.starts_with("--in-place") || switches.is_some_and(|rest| rest.starts_with('i'))
    };
    match name {
        "rm" | "unlink" | "shred" | "mv" | "truncate" | "tee" | "rmdir" | "touch" => files,
        "sed" | "perl" if args.iter().any(edits_in_place) => files,
        "dd" => args.iter().filter_map(|it| it.strip_prefix("of=")).map(PathBuf::from).collect(),
        "cp" | "install" | "ln" | "rsync" => {
            let named = args.iter().skip_while(|it| **it != "-t" || name == "rsync").nth(1);
            let Some(target) = named.map(PathBuf::from).or(files.last().cloned()) else {
                return Vec::new();
            };
            let is_here = target.as_os_str() == "." || target.as_os_str() == "./";
            let arriving = files.iter().filter(|_| is_here).filter_map(|it| it.file_name());
            arriving.map(PathBuf::from).chain([target]).collect()
        }
        _ => Vec::new(),
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-')
}
