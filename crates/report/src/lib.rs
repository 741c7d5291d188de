//! Shows a run to people and agents.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never decides a verdict, and text from a tool or a config passes through `text` before it
//! is shown.

mod code_quality;
mod delta;
mod digest;
mod drawing;
mod findings;
mod github;
mod html;
mod junit;
mod markdown;
mod page;
mod progress;
mod record;
mod repo_checks;
mod reporter;
mod sarif;
#[cfg(test)]
mod tests;
mod text;

pub use code_quality::code_quality;
pub use delta::delta;
pub use digest::digest;
pub use drawing::{dot, mermaid};
pub use github::{KeyCounts, github_annotations, github_fence, github_summary};
pub use html::html;
pub use junit::junit;
pub use markdown::{code, prose};
pub use record::{Detail, Record, Recorder, Standing};
pub use repo_checks::RepoChecks;
pub use reporter::{Reporter, Style};
pub use sarif::sarif;
pub use text::{first_few, plain, short};

/// Whether a file that starts with `head` is a report of ours, in any format.
pub fn is_report(head: &str) -> bool {
    let start: String = head.split_whitespace().collect();
    [sarif::is_ours, code_quality::is_ours, junit::is_ours, html::is_ours]
        .iter()
        .any(|it| it(&start))
}
