//! Loads configs from memory for the tests.

mod entries;
mod files;
mod presets;
mod schema;
mod targets;

use std::io::ErrorKind;
use std::path::Path;

use crate::{Config, ConfigError, FILE_NAME, load};

/// No such directory exists, so a file can only come through `read`.
const ROOT: &str = "/no-such-place/repo";

/// Loads `config` beside `others`, whose paths start at the repo root.
fn load_with(config: impl AsRef<[u8]>, others: &[(&str, &str)]) -> Result<Config, ConfigError> {
    let root = Path::new(ROOT);
    load(root, None, &|path| {
        let other = others.iter().find(|(name, _)| root.join(name) == path);
        match other {
            Some((_, text)) => Ok(text.as_bytes().to_vec()),
            None if path == root.join(FILE_NAME) => Ok(config.as_ref().to_vec()),
            None => Err(ErrorKind::NotFound.into()),
        }
    })
}

#[track_caller]
fn valid(config: &str) -> Config {
    load_with(config, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Asserts that the error marks the text between `«` and `»`, and says `part`.
#[track_caller]
fn refused(marked: &str, part: &str) {
    refused_with(marked, &[], part);
}

#[track_caller]
fn refused_with(marked: &str, others: &[(&str, &str)], part: &str) {
    let (before, rest) = marked.split_once('«').unwrap();
    let width = rest.split_once('»').unwrap().0.len().max(1);
    let error = load_with(marked.replace(['«', '»'], ""), others).expect_err(marked).to_string();
    let opening = format!("invalid {FILE_NAME}: line 1, column {}: ", before.len() + 1);
    assert!(error.starts_with(&opening), "{marked}\n{error}");
    assert!(error.lines().next().unwrap().contains(part), "{marked}\n{error}");
    assert_eq!(error.lines().last().unwrap().matches('^').count(), width, "{marked}\n{error}");
}
