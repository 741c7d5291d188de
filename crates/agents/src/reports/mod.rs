//! `triage` and `qa`: bounded Markdown readings of the output directory.

mod fallow;
mod mutation;
mod qa;
mod triage;

pub use self::qa::qa;
pub use self::triage::triage;
use crate::text::{cut, listed};

const MAX_BYTES: usize = 8000;

/// A table's row. Its cells are Markdown already.
fn row(cells: &[impl AsRef<str>]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.as_ref().replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn table_head(titles: &[&str]) -> String {
    format!("{}|{}\n", row(titles), "---|".repeat(titles.len()))
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}\n")).collect()
}

/// `head`, then the sections that have a body. Whole ones drop from the end until it fits.
fn bounded(head: &str, mut sections: Vec<(String, String)>) -> String {
    sections.retain(|(_, body)| !body.is_empty());
    let mut dropped = Vec::new();
    loop {
        let mut text = head.to_owned();
        text.extend(sections.iter().map(|(title, body)| format!("\n## {title}\n\n{body}")));
        if !dropped.is_empty() {
            text += &format!("\n_Left out, to keep this short: {}._\n", listed(dropped.clone()));
        }
        match sections.pop().filter(|_| text.len() > MAX_BYTES) {
            Some((title, _)) => dropped.insert(0, title),
            None => return cut(&text, MAX_BYTES),
        }
    }
}
