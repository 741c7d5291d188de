//! Reads a tool's raw output in bounded memory.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::Path;

use checkride_model::RawFiles;
use serde::de::DeserializeOwned;

const MAX_STREAM_BYTES: u64 = 256 << 20;
pub const MAX_LINE_BYTES: u64 = 8 << 20;
/// How much of one failure's text is kept.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// A regular expression that is compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<$crate::regex::Regex> =
            std::sync::LazyLock::new(|| {
                $crate::regex::Regex::new($source).expect("a valid pattern")
            });
        &*PATTERN
    }};
}

/// One run's streams. It remembers a cap or a read error, so that no parser has to.
pub struct Output<'a> {
    files: &'a RawFiles,
    cut: Cell<bool>,
}

impl<'a> Output<'a> {
    pub fn new(files: &'a RawFiles) -> Self {
        Self { files, cut: Cell::new(false) }
    }

    /// The lines of stdout, without line ends or terminal colours.
    pub fn stdout(&self) -> impl Iterator<Item = String> {
        self.lines(self.files.stdout.as_deref())
    }

    pub fn stderr(&self) -> impl Iterator<Item = String> {
        self.lines(self.files.stderr.as_deref())
    }

    /// The JSON value on stdout.
    pub fn json<T: DeserializeOwned>(&self) -> Option<T> {
        let mut reader = open(self.files.stdout.as_deref()?).ok()?;
        let value = first_json(&mut reader)?.ok();
        // A script that runs its tool twice prints a second report, which goes unread.
        let is_report = |line: String| pattern!(r"^\s*(\{|\[\s*(\{|$))").is_match(&line);
        if std::iter::from_fn(|| self.or_cut(next_line(&mut reader))?).any(is_report) {
            self.cut.set(true);
        }
        value
    }

    /// The JSON report that the tool wrote to a file.
    pub fn report<T: DeserializeOwned>(&self) -> Option<T> {
        self.files.reports.iter().find_map(|path| serde_json::from_reader(open(path).ok()?).ok())
    }

    /// The lines of the report that the tool wrote to a file.
    pub fn report_lines(&self) -> impl Iterator<Item = String> {
        self.lines(self.files.reports.first().map(|path| path.as_path()))
    }

    /// Whether some of what a parser asked for went unread.
    pub fn was_cut(&self) -> bool {
        self.cut.get()
    }

    fn lines(&self, path: Option<&Path>) -> impl Iterator<Item = String> {
        let mut reader = path.and_then(|path| self.or_cut(open(path)));
        std::iter::from_fn(move || self.or_cut(next_line(reader.as_mut()?))?).fuse()
    }

    fn or_cut<T>(&self, result: io::Result<T>) -> Option<T> {
        result.inspect_err(|_| self.cut.set(true)).ok()
    }
}

/// The first JSON value, after any banner that a launcher printed. `None` if no line starts one.
pub fn first_json<T: DeserializeOwned>(mut reader: impl BufRead) -> Option<serde_json::Result<T>> {
    while !matches!(reader.fill_buf().ok()?.first()?, b'[' | b'{') {
        reader.skip_until(b'\n').ok()?;
    }
    serde_json::Deserializer::from_reader(reader).into_iter().next()
}

fn open(path: &Path) -> io::Result<BufReader<Take<File>>> {
    Ok(BufReader::new(File::open(path)?.take(MAX_STREAM_BYTES)))
}

fn next_line(reader: &mut BufReader<Take<File>>) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let length = reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == MAX_LINE_BYTES || reader.get_ref().limit() == 0 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let text = String::from_utf8_lossy(&line);
    Ok((length > 0).then(|| uncoloured(text.trim_end_matches(['\n', '\r'])).into_owned()))
}

/// `text` without a terminal's colours and links.
pub fn uncoloured(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return text.into();
    }
    pattern!(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B|\]8;[^\x1b\x07]*(\x1b\\|\x07))").replace_all(text, "")
}

/// Adds a line to a failure's text. A long text loses its middle, since its end names the cause.
pub fn push_line(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
    if text.len() > MAX_TEXT_BYTES {
        let head = text.floor_char_boundary(MAX_TEXT_BYTES / 4);
        let tail = text.floor_char_boundary(text.len() - MAX_TEXT_BYTES / 4);
        text.replace_range(head..tail, "\n[...]\n");
    }
}
