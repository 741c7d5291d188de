//! The placeholders that stand for several arguments: `{files}` and `{go-packages}`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use checkride_config::{ConfigError, TargetConfig};
use checkride_model::{Digest, Files, Inputs, RelPath};

use crate::repo_info::RepoInfo;
use crate::{dependencies, globs};

pub(super) const FILES: &str = "{files}";
pub(super) const GO_PACKAGES: &str = "{go-packages}";

const SHELLS: [&[u8]; 4] = [b"bash", b"sh", b"dash", b"ksh"];

/// A bash target's files, from its root and sorted.
pub(super) fn shell_files(
    files: &dyn Files,
    root: &RelPath,
    target: &TargetConfig,
) -> Result<Vec<OsString>, ConfigError> {
    let compile = |key: &str, patterns: &[String]| {
        globs::compile(patterns)
            .map_err(|error| target.at.error(format!("this target's `{key}` is wrong: {error}")))
    };
    let include = target.include.as_ref().map(|it| compile("include", it)).transpose()?;
    let exclude = compile("exclude", &target.exclude)?;
    let mut found = files
        .find(root, &|name| include.is_some() || has_shell_ending(name) || !name.contains(&b'.'));
    found.sort_unstable();
    let listed = found.iter().filter_map(|path| {
        let inside = RelPath::new(path.below(root)?);
        let wanted = !globs::covers(&exclude, &inside)
            && !files.is_ignored(path)
            && match &include {
                Some(include) => include.is_match(inside.as_path()),
                None => has_shell_ending(path.name()) || has_shell_shebang(files, path),
            };
        // A tool would take a name with a leading dash for a flag.
        let guard: &[u8] = if inside.as_bytes().starts_with(b"-") { b"./" } else { b"" };
        wanted.then(|| OsString::from_vec([guard, inside.as_bytes()].concat()))
    });
    Ok(listed.collect())
}

/// `Err` names a directory whose scripts `shell_files` could not list.
pub(super) fn all_seen(
    files: &dyn Files,
    root: &RelPath,
    target: &TargetConfig,
) -> Result<(), String> {
    let is_excluded = |inside: &[u8]| {
        globs::compile(&target.exclude).is_ok_and(|it| globs::covers(&it, &RelPath::new(inside)))
    };
    crate::context::all_readable(files, root, |dir| !dir.below(root).is_some_and(is_excluded))
}

/// Every package of the module in `root`, or of each module that its `go.work` uses.
pub(super) fn go_packages(info: &RepoInfo<'_>, root: &RelPath) -> Vec<OsString> {
    let used = dependencies::go_modules(info, &info.cx.absolute(&root.join("go.work")));
    let pattern = |dir: &String| match dir.trim_end_matches('/') {
        dir if dir == "."
            || dir.starts_with('/')
            || dir.starts_with("./")
            || dir.starts_with("../") =>
        {
            format!("{dir}/...")
        }
        dir => format!("./{dir}/..."),
    };
    let dirs = used.filter(|dirs| !dirs.is_empty()).unwrap_or_else(|| vec![".".to_owned()]);
    dirs.iter().map(pattern).map(OsString::from).collect()
}

/// Counts the listed scripts that have no shell's ending. One that is gone may have been sourced.
pub(super) fn add_files(inputs: &mut Inputs, root: &RelPath, files: &[OsString]) {
    let names = files.iter().map(|file| file.as_encoded_bytes());
    let others = names.filter(|name| !has_shell_ending(name)).filter_map(|name| root.resolve(name));
    inputs.always.extend(others.map(|path| globs::exactly(&path)));
    // The list itself is in the key already.
    inputs.lists.push((root.clone(), Digest::of("")));
}

fn has_shell_ending(name: &[u8]) -> bool {
    name.ends_with(b".sh") || name.ends_with(b".bash")
}

/// A file that cannot be read may have one, so it goes to the tool, which will say so.
pub(crate) fn has_shell_shebang(files: &dyn Files, path: &RelPath) -> bool {
    let Ok(bytes) = files.read(path) else { return files.is_file(path) };
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
    let line = text.split(|&byte| byte == b'\n').next().and_then(|it| it.strip_prefix(b"#!"));
    let words = line.unwrap_or_default().split(u8::is_ascii_whitespace);
    let mut programs = words
        .filter(|word| !word.is_empty() && !word.starts_with(b"-") && !word.contains(&b'='))
        .filter_map(|word| word.rsplit(|&byte| byte == b'/').next());
    programs.find(|name| *name != b"env").is_some_and(|name| SHELLS.contains(&name))
}
