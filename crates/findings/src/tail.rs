//! The last lines of a raw output file, whatever its size and bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use checkride_model::RawFiles;

use crate::{short, uncoloured};

/// How much of a file's end is read.
const WINDOW: u64 = 256 * 1024;

/// The end of both of a check's streams.
pub fn last_lines(raw: &RawFiles) -> String {
    end_of(raw, 10)
}

/// As `last_lines`, with this many of each stream.
pub fn end_of(raw: &RawFiles, lines: usize) -> String {
    let streams = raw.stdout.iter().chain(&raw.stderr);
    streams.flat_map(|file| Tail::of(file, lines).lines).collect::<Vec<_>>().join("\n")
}

pub struct Tail {
    /// Non-blank, plain and short.
    pub lines: Vec<String>,
    /// How many non-blank lines the file has, unless it is too large to count them.
    pub total: Option<usize>,
}

impl Tail {
    /// A file that cannot be read gives one line that says so.
    pub fn of(path: &Path, limit: usize) -> Self {
        Self::read(path, limit).unwrap_or_else(|error| Self {
            lines: vec![short(&format!("(cannot read this output: {error})"))],
            total: Some(1),
        })
    }

    fn read(path: &Path, limit: usize) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(WINDOW)))?;
        let mut bytes = Vec::from(if start > 0 { "…" } else { "" });
        file.take(WINDOW).read_to_end(&mut bytes)?;
        let window = String::from_utf8_lossy(&bytes);
        let window = uncoloured(&window);
        let mut all = Vec::from_iter(window.lines().map(str::trim_end).filter(|it| !it.is_empty()));
        let total = (start == 0).then_some(all.len());
        if all.len() > limit {
            // A stack trace would push out the error above it, so only its first frame stays.
            all.dedup_by(|line, above| is_frame(line) && is_frame(above));
        }
        let (above, mut last) = all.split_at(all.len().saturating_sub(limit));
        // Statistics or a dumped object can follow the error, which then takes the first line's place.
        let error = above.iter().find(|it| is_error(it));
        let error = error.filter(|_| limit > 1 && !last.iter().any(|it| is_error(it)));
        error.inspect(|_| last = &last[1..]);
        let lines = error.into_iter().chain(last).map(|it| short(it)).collect();
        Ok(Self { lines, total })
    }
}

fn is_error(line: &str) -> bool {
    crate::pattern!(r"(?:\berror|Error)(?:\[\w+\])?: ").is_match(line)
}

/// As Node and the JVM print them.
fn is_frame(line: &str) -> bool {
    line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ")
}
