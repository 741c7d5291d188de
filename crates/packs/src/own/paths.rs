//! The paths that a shell or pre-commit would give a command.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;

use checkride_findings::baseline;
use checkride_model::{Files, RelPath};
use regress::Regex;

use crate::command_line::is_python;
use crate::commands::{self, Step};
use crate::globs;
use crate::resolve::has_shell_shebang;
use crate::usage::Invocation;

/// pre-commit's tags, and the name endings that have each.
const TAGS: &[(&str, &str)] = &[
    ("python", "py pyw"),
    ("pyi", "pyi"),
    ("jupyter", "ipynb"),
    ("javascript", "js mjs cjs"),
    ("jsx", "jsx"),
    ("ts", "ts mts cts"),
    ("rust", "rs"),
    ("shell", "sh bash"),
    ("bash", "sh bash"),
    ("markdown", "md markdown"),
    ("yaml", "yaml yml"),
    ("html", "html htm"),
    ("terraform", "tf tfvars"),
];

/// Its words, with patterns expanded as `sh` does it: `**` is `*`, and one with no match stays.
pub(super) fn expanded(files: &dyn Files, step: &Step) -> Vec<String> {
    let expand = |(at, word): (usize, &String)| {
        let found = if step.globs.contains(&at) { matches(files, &step.dir, word) } else { vec![] };
        if found.is_empty() { vec![word.clone()] } else { found }
    };
    let listing = step.files.as_ref().and_then(|it| Some(&it.given.as_ref()?.word));
    step.argv.iter().enumerate().filter(|it| Some(it.1) != listing).flat_map(expand).collect()
}

fn matches(files: &dyn Files, dir: &RelPath, pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let (name, slash) = part.strip_suffix('/').map_or((part, ""), |name| (name, "/"));
        if !name.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| path.push_str(part));
            continue;
        }
        let literal = name.replace("**", "*").replace('{', "[{]").replace('}', "[}]");
        let Ok(glob) = globs::compile(&[literal]) else { return Vec::new() };
        let inside = |path: &String| {
            let parent = dir.resolve(path).filter(|it| files.is_dir(it));
            let children = parent.map(|it| files.children(&it)).unwrap_or_default();
            let names = children.iter().filter_map(|it| str::from_utf8(it.name()).ok());
            let is_seen = |child: &&str| !child.starts_with('.') || name.starts_with('.');
            let names = names.filter(is_seen).filter(|child| glob.is_match(child));
            Vec::from_iter(names.map(|child| format!("{path}{child}{slash}")))
        };
        found = found.iter().flat_map(inside).collect();
    }
    let exists = |path: &RelPath, text: &str| {
        files.is_dir(path) || !text.ends_with('/') && files.is_file(path)
    };
    found.retain(|text| dir.resolve(text).is_some_and(|path| exists(&path, text)));
    found
}

/// The files that `read` gets after its arguments, if any. `Err` says why it cannot have them.
pub(super) fn for_command(
    files: &dyn Files,
    dir: &RelPath,
    wanted: &commands::Files,
    read: &mut Invocation,
) -> Result<Option<Vec<OsString>>, String> {
    let (all, given) = (listed(files, dir, wanted)?, wanted.given.as_ref());
    // A closed tool judges each file alone anyway, and a parser takes only one run's report.
    read.one_by_one = given.is_some_and(|it| it.one_by_one) && read.adapter.closed.is_none();
    if read.one_by_one && read.adapter.parse.is_some() {
        return Err("xargs gives it one file at a time".to_owned());
    }
    // Its job may make the files, so a skip must not look like a pass.
    if all.is_empty() && given.is_some_and(|it| it.needs_any) {
        return Err("its list of files is empty here".to_owned());
    }
    read.checks_everything = false;
    Ok((!all.is_empty() || given.is_none()).then_some(all))
}

/// The files below `dir` that a hook or a command is given, sorted. `Err` names a pattern that we cannot read.
fn listed(
    files: &dyn Files,
    dir: &RelPath,
    wanted: &commands::Files,
) -> Result<Vec<OsString>, String> {
    let compile = |all: &[String]| all.iter().map(|it| regex(it)).collect::<Result<Vec<_>, _>>();
    let (include, exclude) = (compile(&wanted.include)?, compile(&wanted.exclude)?);
    let has_tag = |path: &RelPath, tag: &str| {
        let endings = TAGS.iter().find(|it| it.0 == tag).map_or(tag, |it| it.1);
        match path.as_path().extension() {
            _ if matches!(tag, "file" | "text") => true,
            _ if tag == commands::NO_LINK => !path.under(files.root()).is_symlink(),
            Some(ending) => endings.split(' ').any(|it| ending == it),
            None if !is_executable(files, path) => false,
            None if tag == "python" => has_python_shebang(files, path),
            None => endings.starts_with("sh ") && has_shell_shebang(files, path),
        }
    };
    let mut found = files.find(dir, &|name| name != baseline::FILE_NAME.as_bytes());
    found.extend(wanted.given.iter().flat_map(|_| in_committed_installs(files, dir)));
    found.sort_unstable();
    found.dedup();
    let dot = if wanted.given.as_ref().is_some_and(|it| it.is_dotted) { "./" } else { "" };
    let listed = found.iter().filter_map(|path| {
        let inside = path.below(dir)?;
        let text = format!("{dot}{}", String::from_utf8_lossy(inside));
        let is_wanted = !files.is_ignored(path)
            && (wanted.types.is_empty() || wanted.types.iter().any(|tag| has_tag(path, tag)))
            && include.iter().all(|it| it.find(&text).is_some())
            && exclude.iter().all(|it| it.find(&text).is_none());
        let guard: &[u8] = if inside.starts_with(b"-") { b"./" } else { b"" };
        is_wanted.then(|| OsString::from_vec([guard, inside].concat()))
    });
    Ok(listed.collect())
}

/// The files in each `node_modules` that git does not ignore, which a search passes over.
fn in_committed_installs(files: &dyn Files, top: &RelPath) -> Vec<RelPath> {
    let (mut found, mut pending) = (Vec::new(), vec![(top.clone(), false)]);
    while let Some((dir, is_in_one)) = pending.pop() {
        for path in files.children(&dir) {
            if !files.is_dir(&path) {
                found.extend(is_in_one.then_some(path));
            } else if path.name() != b".git"
                && !files.is_ignored_dir(&path)
                && !path.under(files.root()).is_symlink()
            {
                let is_in_one = is_in_one || path.name() == b"node_modules";
                pending.push((path, is_in_one));
            }
        }
    }
    found
}

/// pre-commit reads the first line of no other file.
fn is_executable(files: &dyn Files, path: &RelPath) -> bool {
    path.under(files.root()).metadata().is_ok_and(|it| it.mode() & 0o100 != 0)
}

fn has_python_shebang(files: &dyn Files, path: &RelPath) -> bool {
    let bytes = files.read(path).unwrap_or_default();
    let line = bytes.split(|&byte| byte == b'\n').next().and_then(|it| it.strip_prefix(b"#!"));
    String::from_utf8_lossy(line.unwrap_or_default()).split([' ', '/', '\r']).any(is_python)
}

/// A regex of Python's, which may open with `(?x)` or `(?i)`.
fn regex(source: &str) -> Result<Regex, String> {
    let flagged = source.trim_start().strip_prefix("(?").and_then(|it| it.split_once(')'));
    let flagged = flagged.filter(|(flags, _)| flags.chars().all(|it| "xi".contains(it)));
    let (flags, body) = flagged.unwrap_or(("", source));
    let body = match flags.contains('x') {
        true => {
            checkride_findings::pattern!(r"(\\.|\[(?:\\.|[^\]])*\])|#.*|\s").replace_all(body, "$1")
        }
        false => body.into(),
    };
    Regex::with_flags(&body, if flags.contains('i') { "i" } else { "" })
        .map_err(|_| format!("its pattern `{body}` cannot be read"))
}
