//! The last committed text of files that are gone, by which a rename is proven.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use checkride_findings::baseline::{Past, WorkTree};
use checkride_model::RelPath;

use super::work_tree::GitWorkTree;

/// How long one run searches history for files that HEAD no longer has.
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// What git cannot answer proves no move, and that leaves the findings red.
pub(super) struct GitPast<'a> {
    tree: &'a GitWorkTree<'a>,
    deadline: Instant,
    /// For each gone file, the last commit that had it, as an index into `present`.
    last_commit: HashMap<String, usize>,
    /// Which of the arrived files each of those commits had.
    present: Vec<HashSet<String>>,
}

impl<'a> GitPast<'a> {
    pub fn new(tree: &'a GitWorkTree<'a>) -> Self {
        let (last_commit, present) = Default::default();
        Self { tree, deadline: Instant::now() + SEARCH_TIME, last_commit, present }
    }

    /// The text in `commit` of each of `files`.
    fn read(&self, commit: &str, files: &[&str]) -> Option<Vec<Option<Vec<u8>>>> {
        let paths = files.iter().map(|file| RelPath::root().resolve(file).unwrap_or_default());
        self.tree.checkout.files_at(commit, &Vec::from_iter(paths)).ok()
    }

    /// The commits just before the one that removed `file`.
    fn before_removal(&self, file: &str) -> Option<Vec<String>> {
        let path = &RelPath::root().resolve(file)?;
        let removal = self.tree.checkout.history(path, 1, Some(self.deadline)).ok()?.pop()?.sha;
        let parent = |nth| self.tree.checkout.commit(&format!("{removal}^{nth}")).ok()?;
        Some((1..=2).map_while(parent).collect())
    }
}

impl Past for GitPast<'_> {
    fn is_gone(&self, file: &str) -> bool {
        self.tree.root.join(file).symlink_metadata().is_err() && !self.tree.withholds(file)
    }

    fn text(&self, file: &str) -> Option<Vec<u8>> {
        std::fs::read(RelPath::root().resolve(file)?.under(self.tree.root)).ok()
    }

    /// Files tend to move together, so each commit that had one is asked for all that are left.
    fn last_texts(&mut self, gone: &[&str], arrived: &[&str]) -> Vec<Option<Vec<u8>>> {
        let mut texts = vec![None; gone.len()];
        let mut left = Vec::from_iter(0..gone.len());
        let mut commits =
            Vec::from_iter(left.first().and_then(|_| self.tree.checkout.commit("HEAD").ok()?));
        let mut searched = 0;
        loop {
            for commit in commits {
                let names = Vec::from_iter(left.iter().map(|at| gone[*at]));
                let Some((found, beside)) =
                    self.read(&commit, &names).zip(self.read(&commit, arrived))
                else {
                    continue;
                };
                for (at, text) in left.iter().zip(found).filter(|(_, text)| text.is_some()) {
                    self.last_commit.insert(gone[*at].to_owned(), self.present.len());
                    texts[*at] = text;
                }
                let beside = arrived.iter().zip(beside).filter(|(_, text)| text.is_some());
                self.present.push(beside.map(|(file, _)| (*file).to_owned()).collect());
                left.retain(|at| texts[*at].is_none());
            }
            let next = left.get(left.partition_point(|at| *at < searched));
            let Some(&next) = next.filter(|_| Instant::now() < self.deadline) else { return texts };
            (searched, commits) = (next + 1, self.before_removal(gone[next]).unwrap_or_default());
        }
    }

    fn stood_beside(&self, gone: &str, arrived: &str) -> bool {
        self.last_commit.get(gone).is_none_or(|commit| self.present[*commit].contains(arrived))
    }
}
