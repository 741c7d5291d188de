//! Keeps biome out of some directories by naming all the others, since no flag leaves one out.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkride_findings::pattern;
use checkride_model::{Command, RelPath};

use super::BIOME_CONFIGS;
use crate::node::Place;
use crate::repo_info::RepoInfo;

/// It passes over these itself, unless it is given them.
const PASSED_OVER: [&str; 6] = [".check", ".git", ".hg", ".svn", ".yarn", "node_modules"];
const INSTALL_SCRIPTS: [&str; 5] =
    ["preinstall", "install", "postinstall", "prepare", "prepublish"];

/// biome 1 reads no config in a directory, so ours cannot keep it out of `.check`.
pub(super) fn leave_out_reports(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    if root.is_root() && Place::at(info, root).has_major(info, "@biomejs/biome", &["1"]) {
        list(info, root, command, &[root.clone()].into(), &|_| true);
    }
}

/// For a job of CI that builds nothing first, and so lacks what the gate's build leaves.
pub(super) fn leave_out_builds(info: &RepoInfo<'_>, root: &RelPath, command: &mut Command) {
    let (cx, files) = (&info.cx, info.cx.files);
    let is_blind_to_git = |name: &&str| {
        let text = cx.text(&cx.absolute(&root.join(name)));
        text.is_ok_and(|it| !pattern!(r#""useIgnoreFile"\s*:\s*true|"extends""#).is_match(&it))
    };
    if !BIOME_CONFIGS[..4].iter().any(is_blind_to_git) {
        return;
    }
    let mut built = BTreeSet::new();
    for file in info.manifests.iter().filter(|it| it.name() == b"package.json") {
        let Some(package) = info.package(&cx.absolute(file)) else { continue };
        if package.scripts.iter().any(|(name, text)| may_generate(name, text)) {
            return;
        }
        let has_build = package.scripts.iter().any(|(name, _)| name == "build");
        built.extend(file.parent().filter(|it| has_build && it.is_in(root)));
    }
    let is_output = |it: &RelPath| {
        it.parent().is_some_and(|dir| built.contains(&dir))
            && files.is_dir(it)
            && files.is_ignored_dir(it)
    };
    if !built.is_empty() {
        let opened = built.iter().flat_map(RelPath::ancestors).collect();
        list(info, root, command, &opened, &|it| !is_output(it));
    }
}

/// Whether CI's install runs the script, and it may make files outside git's hooks and the install.
fn may_generate(name: &str, text: &str) -> bool {
    let makes_nothing = pattern!(
        r"^\s*(npx (-y )?)?(husky|simple-git-hooks|lefthook|git config|is-ci|only-allow|patch-package|echo|exit|true|$)(\s[^>]*)?$"
    );
    INSTALL_SCRIPTS.contains(&name)
        && !text.split(['&', '|', ';']).all(|it| makes_nothing.is_match(it))
}

/// Puts in place of each of the command's paths that is `opened` its entries that are `wanted`.
fn list(
    info: &RepoInfo<'_>,
    root: &RelPath,
    command: &mut Command,
    opened: &BTreeSet<RelPath>,
    wanted: &dyn Fn(&RelPath) -> bool,
) {
    let is_a_verb = |word: &OsString| ["check", "lint", "format"].iter().any(|it| word == it);
    let Some(verb) = command.argv.iter().position(is_a_verb) else { return };
    let mut args = command.argv.split_off(verb + 1);
    // Its value may be `.` too.
    if let Some(at) = args.windows(2).position(|it| it[0] == "--config-path") {
        command.argv.extend(args.drain(at..at + 2));
    }
    // Any other word is a flag, or its value.
    let is_a_path = |word: &OsString| {
        let (files, path) = (info.cx.files, root.resolve(word.as_bytes()));
        path.is_none_or(|it| files.is_dir(&it) || files.is_file(&it))
            || word.as_bytes().contains(&b'*')
    };
    if command.files.is_empty() && !args.iter().any(is_a_path) {
        args.push(".".into());
    }
    let mut pending = Vec::new();
    for word in args {
        match root.resolve(word.as_bytes()).filter(|it| opened.contains(it)) {
            Some(dir) => pending.push(dir),
            None => command.argv.push(word),
        }
    }
    let mut listed = Vec::new();
    while let Some(dir) = pending.pop() {
        let mut paths = info.cx.files.children(&dir);
        paths.retain(|path| {
            wanted(path) && PASSED_OVER.iter().all(|it| it.as_bytes() != path.name())
        });
        pending.extend(paths.extract_if(.., |it| opened.contains(it)));
        listed.append(&mut paths);
    }
    listed.sort_unstable();
    let from_root = |path: &RelPath| match path.below(root) {
        Some(inside) => Path::new(".").join(OsStr::from_bytes(inside)).into(),
        None => info.cx.absolute(path).into(),
    };
    command.argv.extend(listed.iter().map(from_root));
}
