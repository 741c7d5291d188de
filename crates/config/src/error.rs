//! Places in a config file, and the errors that point at them.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Where something was written. Its line is only counted when an error is shown.
#[derive(Clone, Default)]
pub struct Location {
    source: Arc<Source>,
    span: Range<usize>,
}

#[derive(Default)]
struct Source {
    file: String,
    text: String,
    /// The offset of each line break.
    breaks: OnceLock<Vec<usize>>,
}

impl Location {
    /// The error for a mistake here. `message` names the cause and the fix.
    pub fn error(&self, message: impl Into<String>) -> ConfigError {
        ConfigError(format!("invalid {}: {}", self.file(), self.describe(&message.into())))
    }

    /// The file, from the repo root if it is inside.
    pub fn file(&self) -> &str {
        &self.source.file
    }

    /// From 1.
    pub fn line(&self) -> usize {
        let find_breaks = || self.text().match_indices('\n').map(|(offset, _)| offset).collect();
        let breaks = self.source.breaks.get_or_init(find_breaks);
        breaks.partition_point(|offset| *offset < self.span.start) + 1
    }

    /// The start of the file at `path`, which holds `text`.
    pub(crate) fn start_of(root: &Path, path: &Path, text: String) -> Self {
        let source = Source { file: shown(root, path), text, breaks: OnceLock::new() };
        Self { source: Arc::new(source), span: 0..0 }
    }

    /// Another place in the same file.
    pub(crate) fn moved_to(&self, span: Range<usize>) -> Self {
        let within = |offset| self.text().floor_char_boundary(offset);
        Self { source: Arc::clone(&self.source), span: within(span.start)..within(span.end) }
    }

    /// The whole file's text.
    pub(crate) fn text(&self) -> &str {
        &self.source.text
    }

    pub(crate) fn shares_file_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }

    /// The line and column, `message`, and below them the source line with this span marked.
    fn describe(&self, message: &str) -> String {
        let line_start = self.text()[..self.span.start].rfind('\n').map_or(0, |end| end + 1);
        let line = self.text()[line_start..].lines().next().unwrap_or_default();
        let on_line = |offset: usize| offset.saturating_sub(line_start).min(line.len());
        let span = on_line(self.span.start)..on_line(self.span.end);
        let column = line[..span.start].chars().count() + 1;
        let heading = format!("line {}, column {column}: {}", self.line(), escape(message));
        if line.is_empty() {
            return heading;
        }
        let snippet = Snippet::source(line)
            .line_start(self.line())
            .annotation(AnnotationKind::Primary.span(span));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        format!("{heading}\n{excerpt}")
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:?}", self.file(), self.span)
    }
}

/// A config that cannot be used. Its text starts `invalid <file>: `.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    /// The error for a file that gave no text to point into.
    pub(crate) fn of_file(root: &Path, path: &Path, message: &str) -> Self {
        Self(format!("invalid {}: {message}", shown(root, path)))
    }
}

/// `path` as messages give it.
pub(crate) fn shown(root: &Path, path: &Path) -> String {
    escape(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())
}

/// Messages quote the config, whose control characters must not reach a terminal.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\n' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
