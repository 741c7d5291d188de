//! A tsconfig and those that it extends.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::context::follow;
use crate::repo_info::RepoInfo;

pub(crate) struct Config {
    pub file: PathBuf,
    pub dir: PathBuf,
    pub json: Arc<Value>,
}

/// Nearest first. `bases` gives the files that one extends. `None` if one cannot be found or read.
pub(crate) fn chain(
    info: &RepoInfo<'_>,
    file: &Path,
    mut bases: impl FnMut(&Config) -> Option<Vec<PathBuf>>,
) -> Option<Vec<Config>> {
    let mut chain: Vec<Config> = Vec::new();
    let mut pending = vec![file.to_owned()];
    while let Some(file) = pending.pop() {
        if chain.iter().all(|config| config.file != file) {
            let config = Config { json: info.json(&file)?, dir: follow(&file, ".."), file };
            pending.extend(bases(&config)?);
            chain.push(config);
        }
    }
    Some(chain)
}
