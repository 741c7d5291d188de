//! `unclaimed`: no pack's marker lies outside every target of that pack.

use std::collections::{HashMap, HashSet};

use checkride_model::{Builtin, Pack, RelPath, Slot, Target};
use globset::GlobSet;
use serde_json::{Value, json};

use crate::builtin::{BuiltinRun, to_json};
use crate::repo_info::RepoInfo;
use crate::resolve::targets::slug;
use crate::{dependencies, globs, packs};

/// Every pack's markers.
pub(crate) const KINDS: &[&str] = &[
    "**/package.json",
    "**/tsconfig.json",
    "**/go.mod",
    "**/go.work",
    "**/Cargo.toml",
    "**/pyproject.toml",
    "**/setup.cfg",
    "**/setup.py",
    "**/.terraform.lock.hcl",
    "**/*.tf",
    "!**/node_modules",
    "!**/.venv",
];

pub(crate) const EXEMPT: &[&str] =
    &["node_modules", "vendor", ".venv", ".terraform", ".check", "testdata"];

const LONGEST_NAME: usize = 32;

pub(crate) fn run(report: &str, count: usize) -> BuiltinRun {
    let complaint = (count > 0).then(|| {
        format!(
            "check-unclaimed: {count} marker(s) lie outside every target of their language. \
             Add a target for each, or list it in `unclaimed.ignore`."
        )
    });
    BuiltinRun::finished(report.to_owned(), complaint)
}

pub(crate) fn find(
    info: &RepoInfo<'_>,
    targets: &[Target],
    ignore: &GlobSet,
) -> Result<Builtin, String> {
    let counts = |dir: &RelPath| !is_exempt(dir) && !globs::covers(ignore, dir);
    crate::context::all_readable(info.cx.files, &RelPath::root(), counts)?;
    let rows = rows(info, targets, ignore);
    Ok(Builtin::Unclaimed { count: rows.len(), report: to_json(&json!({ "unclaimed": rows })) })
}

pub(crate) fn rows(info: &RepoInfo<'_>, targets: &[Target], ignore: &GlobSet) -> Vec<Value> {
    let roots: HashSet<_> = targets.iter().map(|it| (it.pack, it.root.clone())).collect();
    let above_a_root: HashSet<_> =
        targets.iter().flat_map(|it| it.root.ancestors().map(|dir| (it.pack, dir))).collect();
    let mut names = Names::avoiding(targets.iter().map(|target| target.name.clone()));
    let mut rows = Vec::new();
    for path in &info.manifests {
        let Some(pack) = packs::marked_by(path.name()) else { continue };
        let dir = path.parent().unwrap_or_default();
        let settled = dir.ancestors().any(|dir| roots.contains(&(pack, dir)))
            || is_exempt(&dir)
            || globs::covers(ignore, path)
            || info.cx.files.is_ignored(path)
            || above_a_root.contains(&(pack, dir.clone()))
                && dependencies::only_lists_members(info, path);
        if !settled {
            let name = names.for_root(pack, &dir);
            let suggest = json!({ "name": name, "lang": pack, "root": dir.to_string() });
            rows.push(json!({ "path": path.to_string(), "kind": pack, "suggest": suggest }));
        }
    }
    rows
}

pub(crate) fn is_exempt(dir: &RelPath) -> bool {
    let names: Vec<_> = dir.components().collect();
    names.iter().any(|name| EXEMPT.iter().any(|exempt| exempt.as_bytes() == *name))
        || names.windows(2).any(|pair| pair[0] == b"test" && pair[1] == b"fixtures")
}

/// Suggests a valid, unused target name for each pack and root.
pub(crate) struct Names {
    taken: HashSet<String>,
    given: HashMap<(Pack, RelPath), String>,
}

impl Names {
    pub fn avoiding(declared: impl Iterator<Item = String>) -> Self {
        let taken = declared.chain(["doc-snippets".to_owned()]).collect();
        Self { taken, given: HashMap::new() }
    }

    pub fn for_root(&mut self, pack: Pack, dir: &RelPath) -> String {
        let is_shared = |other: &Pack| self.given.contains_key(&(*other, dir.clone()));
        let by_pack = Pack::LANGUAGES.iter().any(is_shared).then(|| pack.to_string());
        let fresh = || {
            let mut parts: Vec<_> = dir.components().map(slug).collect();
            if parts.is_empty() {
                parts.push("app".to_owned());
            }
            let last = &parts[parts.len() - 1];
            let lengthened = (0..parts.len()).rev().map(|from| parts[from..].join("-"));
            let numbered = (self.taken.len() + 1..).map(|number| format!("{pack}-{number}"));
            let name = (by_pack.into_iter().chain(lengthened))
                .chain([format!("{last}-{pack}"), pack.to_string()])
                .chain(numbered)
                .find(|name| is_valid(name) && !self.taken.contains(name))
                .unwrap_or_default();
            self.taken.insert(name.clone());
            name
        };
        self.given.entry((pack, dir.clone())).or_insert_with(fresh).clone()
    }
}

fn is_valid(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.len() <= LONGEST_NAME
        && Slot::named(name).is_none()
}
