//! The manual against the product.

mod reference;
mod samples;
pub mod transcripts;

use std::path::{Path, PathBuf};

pub fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn page(path: &str) -> String {
    std::fs::read_to_string(in_repo(path)).unwrap()
}

fn pages() -> Vec<String> {
    let names = in_repo("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let docs = names.map(|name| format!("docs/{}", name.display()));
    docs.filter(|path| path.ends_with(".md")).chain(["README.md".to_owned()]).collect()
}

/// The text of each code block in one of these languages.
pub fn blocks<'a>(page: &'a str, languages: &[&str]) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(language, _)| languages.contains(language)).map(|(_, text)| text).collect()
}
