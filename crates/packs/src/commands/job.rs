//! What a CI job's steps so far have left for its later ones.

use super::scope::Scope;
use super::step::{Obstacle, Source};
use super::text::ROOT;

#[derive(Default)]
pub(super) struct Job {
    /// From `$GITHUB_ENV`.
    pub variables: Vec<(String, String)>,
    pub service: Option<String>,
    /// A nightly Rust toolchain that it chose.
    pub toolchain: Option<String>,
    /// The directories of its workspace that hold the repo.
    pub checkouts: Vec<String>,
    /// Those that hold other repos.
    pub other_checkouts: Vec<String>,
    /// Whether a repo that it names is checked out into the workspace itself.
    pub has_other_on_top: bool,
}

impl Job {
    /// Goes to `path`. From the workspace, that may lead into one of its checkouts.
    pub fn change_dir(&self, scope: &mut Scope, path: &str) {
        let is_the_jobs =
            scope.origin.chain.iter().all(|it| matches!(it.kind, Source::Job | Source::Action));
        if !is_the_jobs || !scope.dir.is_root() && !path.starts_with(ROOT) {
            return scope.change_dir(path);
        }
        if self.other_checkouts.iter().any(|dir| below(dir, path).is_some()) {
            scope.hinder(Obstacle::Ignored);
        }
        match self.checkouts.iter().find_map(|dir| below(dir, path)) {
            Some(rest) => scope.change_dir(&format!("{ROOT}/{rest}")),
            None => {
                // With no other checkout, the repo that it names is ours.
                if self.has_other_on_top && !self.checkouts.is_empty() {
                    scope.hinder(Obstacle::Ignored);
                }
                scope.change_dir(path);
            }
        }
    }
}

/// What follows `dir` in a path from the workspace.
pub(super) fn below<'p>(dir: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.trim_start_matches([ROOT, '/']).trim_start_matches("./").strip_prefix(dir)?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
}
