//! Git's ignore rules, read a directory at a time as they are needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use checkride_model::{Files, RelPath};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Snapshot;

pub(crate) struct Ignores {
    /// The top of the work tree, and the way from there to the checked repo.
    top: PathBuf,
    prefix: RelPath,
    /// `info/exclude`, then the user's own file.
    repo_wide: Vec<Gitignore>,
    /// `core.ignoreCase`.
    pub ignores_case: bool,
    dirs: Mutex<HashMap<RelPath, Arc<DirRules>>>,
}

struct DirRules {
    /// Nothing below an ignored directory can be brought back.
    ignored: bool,
    own: Gitignore,
    above: Option<Arc<DirRules>>,
}

impl Ignores {
    pub fn new(top: &Path, prefix: RelPath, repo_wide: &[PathBuf], ignores_case: bool) -> Self {
        let repo_wide = repo_wide.iter().map(|file| read(top, file, ignores_case)).collect();
        Self { top: top.to_owned(), prefix, repo_wide, ignores_case, dirs: Mutex::default() }
    }

    /// Whether a rule matches `path` or a directory above it. It may be tracked all the same.
    pub fn matches(&self, path: &RelPath, is_dir: bool) -> bool {
        let path = self.prefix.join(path.as_bytes());
        path.parent().is_some_and(|dir| self.decide(&self.rules_in(&dir), &path, is_dir))
    }

    /// Forgets what was read, since a check may have rewritten it.
    pub fn forget(&self) {
        self.dirs.lock().expect("not poisoned").clear();
    }

    fn rules_in(&self, dir: &RelPath) -> Arc<DirRules> {
        if let Some(known) = self.dirs.lock().expect("not poisoned").get(dir) {
            return known.clone();
        }
        let above = dir.parent().map(|parent| self.rules_in(&parent));
        let ignored = above.as_ref().is_some_and(|above| self.decide(above, dir, true));
        let place = dir.under(&self.top);
        let own = if ignored {
            Gitignore::empty()
        } else {
            read(&place, &place.join(".gitignore"), self.ignores_case)
        };
        let rules = Arc::new(DirRules { ignored, own, above });
        self.dirs.lock().expect("not poisoned").insert(dir.clone(), rules.clone());
        rules
    }

    fn decide(&self, rules: &DirRules, path: &RelPath, is_dir: bool) -> bool {
        let absolute = path.under(&self.top);
        let nearest_first = std::iter::successors(Some(rules), |rules| rules.above.as_deref());
        rules.ignored
            || nearest_first
                .map(|rules| &rules.own)
                .chain(&self.repo_wide)
                .map(|file| file.matched(&absolute, is_dir))
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| matches!(verdict, Match::Ignore(_)))
    }
}

/// A file or line that cannot be read ignores nothing, which only makes more files count.
fn read(dir: &Path, file: &Path, ignores_case: bool) -> Gitignore {
    let is_plain_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
    let Some(bytes) = is_plain_file.then(|| crate::read_whole(file).ok()).flatten() else {
        return Gitignore::empty();
    };
    parse(dir, &String::from_utf8_lossy(&bytes), ignores_case)
}

/// The files below `dir` that the new text of its ignore file matches, and the old did not.
pub fn newly_ignored(dir: &RelPath, texts: &[String; 2], files: &Snapshot) -> Vec<RelPath> {
    let [old, new] = texts
        .each_ref()
        .map(|text| parse(&dir.under(files.root()), text, files.checkout().ignores_case()));
    let matches = |rules: &Gitignore, file: &RelPath| {
        rules.matched_path_or_any_parents(file.under(files.root()), false).is_ignore()
    };
    let mut found = files.find(dir, &|_| true);
    found.retain(|file| matches(&new, file) && !matches(&old, file));
    found.sort();
    found
}

fn parse(dir: &Path, text: &str, ignores_case: bool) -> Gitignore {
    let mut builder = GitignoreBuilder::new(dir);
    let _ = builder.case_insensitive(ignores_case);
    for line in text.trim_start_matches('\u{feff}').lines() {
        // Git has no `{a,b}`, and the `ignore` crate does.
        let _ = builder.add_line(None, &line.replace('{', "\\{").replace('}', "\\}"));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
