//! What programs touch only to find their way. The trace holds it, but no scope has to.

use checkride_findings::pattern;
use checkride_model::RelPath;

use crate::traces::is_python;
use crate::{dependencies, packs};

/// They look at every package of a workspace before they start on one.
const LAUNCHERS: &[&str] = &["cargo", "go", "mise", "npm", "npx", "pnpm", "rustup", "uv", "yarn"];

/// They have no way to find, so whatever they touch was asked of them.
const UTILITIES: &[&str] = &[
    "awk", "bash", "cat", "cmp", "cp", "dash", "diff", "grep", "head", "jq", "sed", "sh", "tail",
    "zsh",
];

/// Besides manifests and lockfiles, what tells a launcher or a crawler how a repo is laid out.
const LAYOUT_FILES: &[&str] = &[
    ".gitattributes",
    ".gitignore",
    ".ignore",
    ".npmrc",
    "go.sum",
    "project.json",
    "turbo.json",
    "uv.toml",
];

/// Whether a launcher only looked at `path` on its way to the package that it was asked for.
pub fn is_launchers_look(path: &RelPath, program: &str, is_opened: bool) -> bool {
    LAUNCHERS.contains(&program) && is_incidental(path, program, [is_opened, false, false])
}

/// For a directory with these `names`. `is_crawled` is whether the check listed its parent too.
pub fn is_incidental_listing<'a>(
    mut names: impl Iterator<Item = &'a [u8]>,
    program: &str,
    is_crawled: bool,
) -> bool {
    // Python lists each directory on its path, whatever it imports.
    let is_importable = |name: &[u8]| name.ends_with(b".py") || !name.contains(&b'.');
    is_crawled
        || program == "git"
        || LAUNCHERS.contains(&program)
        || (is_python(program) || program == "mypy") && names.any(is_importable)
}

/// `is_crawled` is whether the check listed the file's directory too, and `is_above` whether that is
/// at or above the check's own.
pub fn is_incidental(
    path: &RelPath,
    program: &str,
    [is_opened, is_crawled, is_above]: [bool; 3],
) -> bool {
    let name = path.name();
    let is_among = |names: &[&str]| names.iter().any(|it| it.as_bytes() == name);
    let says_the_layout = || {
        dependencies::is_manifest(name)
            || is_among(LAYOUT_FILES)
            || checkride_model::Pack::LANGUAGES
                .iter()
                .any(|it| is_among(packs::spec(*it).pinned_by))
    };
    // Python lists a module's directory, and only stats a source whose bytecode is current.
    let is_an_import = name.ends_with(b".py") && (is_python(program) || program == "mypy");
    let only_looks_around = LAUNCHERS.contains(&program) || is_crawled && !is_an_import;
    let is_a_test = is_python(program) || pattern!(r"(\.test|-[0-9a-f]{16})$").is_match(program);
    let has_a_way_to_find = !UTILITIES.contains(&program) && (is_above || !is_opened || !is_a_test);
    // Git opens a file or not by its times alone.
    program == "git" || !is_opened && only_looks_around || has_a_way_to_find && says_the_layout()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_finding_the_way_is_incidental() {
        for (path, program, is_opened, is_crawled, expected) in [
            ("b/Cargo.toml", "cargo", true, false, true),
            ("b/package.json", "node", true, true, true),
            ("b/package.json", "jq", true, false, false),
            ("b/pyproject.toml", "python3", true, false, false),
            ("b/go.mod", "app.test", true, false, false),
            ("b/src/lib.rs", "cargo", false, false, true),
            ("b/src/lib.rs", "rustc", true, true, false),
            ("README.md", "git", true, true, true),
            ("README.md", "find", false, true, true),
            ("README.md", "sh", false, false, false),
            ("b/x.py", "python3", false, true, false),
            ("b/x.py", "node", false, true, true),
        ] {
            let is = is_incidental(&RelPath::new(path), program, [is_opened, is_crawled, false]);
            assert_eq!(is, expected, "{program} on {path}");
        }
    }
}
