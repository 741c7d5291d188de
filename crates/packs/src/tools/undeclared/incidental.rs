//! What programs touch only to find their way. The trace holds it, but no scope has to.

use checkride_model::RelPath;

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

/// `is_crawled` is whether the check listed the file's directory too.
pub fn is_incidental(path: &RelPath, program: &str, is_opened: bool, is_crawled: bool) -> bool {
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
    let is_an_import = name.ends_with(b".py") && (program.contains("py") || program == "coverage");
    let is_a_glance = LAUNCHERS.contains(&program) || is_crawled && !is_an_import;
    // Git opens a file or not by its times alone.
    program == "git"
        || !is_opened && is_a_glance
        || !UTILITIES.contains(&program) && says_the_layout()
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
            ("b/src/lib.rs", "cargo", false, false, true),
            ("b/src/lib.rs", "rustc", true, true, false),
            ("README.md", "git", true, true, true),
            ("README.md", "find", false, true, true),
            ("README.md", "sh", false, false, false),
            ("b/x.py", "python3", false, true, false),
            ("b/x.py", "node", false, true, true),
        ] {
            let is = is_incidental(&RelPath::new(path), program, is_opened, is_crawled);
            assert_eq!(is, expected, "{program} on {path}");
        }
    }
}
