//! Shows a run to people and agents.
//!
//! Internal to checkride: only the root package's library is public API.
//! It never decides a verdict, and text from a tool or a config passes through `text` before it
//! is shown.

mod delta;
mod digest;
mod drawing;
mod masked;
mod page;
mod progress;
mod reporter;
mod tail;
#[cfg(test)]
mod tests;
mod text;

pub use delta::delta;
pub use digest::{code, digest, prose};
pub use drawing::{dot, mermaid};
pub use reporter::{Reporter, Style};
pub use tail::last_lines;
pub use text::{plain, short};
