//! What git ignores below a check's root, for the tools that would check it all the same.

use checkride_model::{CachePlace, RelPath};

use crate::CACHES;
use crate::resolve::Draft;

/// Names to leave out at any depth. They come and go, and must not change the command as they do.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let caches = CACHES.iter().filter(|it| matches!(it.place, CachePlace::Anywhere));
    caches.map(|it| it.name).chain([".git", ".venv", "node_modules"])
}

/// The other ignored directories, and ignored files that are `wanted`, from the check's root. Each
/// is a glob that can stand in a list.
pub(super) fn patterns(draft: &Draft<'_>, wanted: fn(&RelPath) -> bool) -> Vec<String> {
    let cx = &draft.info.cx;
    let (mut found, mut pending) = (cx.files.nested_repos(), vec![draft.root.clone()]);
    while let Some(dir) = pending.pop() {
        // A listing leaves out caches.
        let may_hold = cx.files.may_hold(&dir);
        let caches = CACHES.iter().filter(|it| may_hold(it.name)).map(|it| dir.join(it.name));
        let mut paths = cx.files.children(&dir);
        paths.extend(caches.filter(|it| cx.files.is_dir(it)));
        paths.sort_unstable();
        paths.dedup();
        paths.retain(|path| !names().any(|name| name.as_bytes() == path.name()));
        for path in paths {
            if !cx.files.is_dir(&path) {
                found.extend(Some(path).filter(|it| wanted(it) && cx.files.is_ignored(it)));
            } else if cx.files.is_ignored_dir(&path) {
                found.push(path);
            } else if !cx.absolute(&path).is_symlink() {
                pending.push(path);
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    let below = found.iter().filter_map(|it| it.below(draft.root));
    below.map(|path| escaped(&String::from_utf8_lossy(path))).collect()
}

fn escaped(path: &str) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' => format!("[{c}]"),
        _ if c == ',' || c.is_whitespace() => "?".to_owned(),
        _ => c.to_string(),
    };
    path.chars().map(escape).collect()
}
