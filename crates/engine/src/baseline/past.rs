//! The last committed text of files that are gone, by which a rename is proven.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use checkride_findings::baseline::Past;
use checkride_model::RelPath;
use checkride_tree::git::Checkout;

/// How long one run searches history for files that HEAD no longer has.
const SEARCH_TIME: Duration = Duration::from_secs(5);

/// What git cannot answer proves no move, and that leaves the findings red.
pub(super) struct GitPast<'a> {
    root: &'a Path,
    checkout: &'a Checkout,
    deadline: Instant,
    /// The commits that have held a gone file. Files tend to move together.
    likely: Vec<String>,
    last_commit: HashMap<String, String>,
}

impl<'a> GitPast<'a> {
    pub fn new(root: &'a Path, checkout: &'a Checkout) -> Self {
        let (likely, last_commit) = Default::default();
        Self { root, checkout, deadline: Instant::now() + SEARCH_TIME, likely, last_commit }
    }

    /// The commits just before the one that removed `path`.
    fn before_removal(&self, path: &RelPath) -> Option<Vec<String>> {
        if Instant::now() > self.deadline {
            return None;
        }
        let removal = self.checkout.history(path, 1, Some(self.deadline)).ok()?.pop()?.sha;
        let parent = |nth| self.checkout.commit(&format!("{removal}^{nth}")).ok()?;
        Some((1..=2).map_while(parent).collect())
    }
}

impl Past for GitPast<'_> {
    fn exists(&mut self, file: &str) -> bool {
        self.root.join(file).symlink_metadata().is_ok()
    }

    fn text(&mut self, file: &str) -> Option<Vec<u8>> {
        std::fs::read(RelPath::root().resolve(file)?.under(self.root)).ok()
    }

    fn last_text(&mut self, gone: &str) -> Option<Vec<u8>> {
        let path = RelPath::root().resolve(gone)?;
        if self.likely.is_empty() {
            self.likely.push(self.checkout.commit("HEAD").ok()??);
        }
        let read =
            |commit: &String| Some((commit.clone(), self.checkout.file_at(commit, &path).ok()??));
        let known = self.likely.iter().find_map(read);
        let (commit, text) = known.or_else(|| self.before_removal(&path)?.iter().find_map(read))?;
        if !self.likely.contains(&commit) {
            self.likely.push(commit.clone());
        }
        self.last_commit.insert(gone.to_owned(), commit);
        Some(text)
    }

    fn stood_beside(&mut self, gone: &str, file: &str) -> bool {
        let place = self.last_commit.get(gone).zip(RelPath::root().resolve(file));
        !place
            .is_some_and(|(commit, path)| matches!(self.checkout.file_at(commit, &path), Ok(None)))
    }
}
