//! Giving captured streams their names in the output directory, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use checkride_exec::temp_file;
use checkride_model::{Action, Check, RawFiles, stream_names};
use serde::de::IgnoredAny;
use tempfile::{NamedTempFile, PersistError};

use crate::disk;

/// A launcher's banner may stand before a tool's JSON.
const LEADING_LINES: usize = 10;
const LONGEST_BANNER_LINE: u64 = 64 << 10;
const TAIL: u64 = 4 << 10;

pub(super) fn save(
    check: &Check,
    dir: &Path,
    stdout: Option<NamedTempFile>,
    stderr: Option<NamedTempFile>,
) -> io::Result<RawFiles> {
    let [own_json, stdout_text, stderr_text] = stream_names(&check.slot, None);
    let as_text = |stream: NamedTempFile, name: &str| -> io::Result<PathBuf> {
        let file = dir.join(name);
        // A command that runs `git clean` removes the stream's file, which is still open.
        if let Err(PersistError { file: mut stream, .. }) = stream.persist(&file) {
            stream.rewind()?;
            disk::replace(&file, |copy| io::copy(stream.as_file_mut(), copy).map(drop))?;
        }
        Ok(file)
    };
    // A file that the tool writes itself must not be overwritten with its stdout.
    let is_a_report = |name: &String| matches!(&check.action, Action::Spawn(command) if command.reports.contains(name));
    let land_stdout = |mut stream: NamedTempFile| {
        let Some(name) = check.output_file.as_ref().filter(|name| !is_a_report(name)) else {
            return as_text(stream, &stdout_text);
        };
        // Nothing is dropped from the output of a command whose format we do not know.
        let skippable = if check.custom && *name == own_json { 0 } else { LEADING_LINES };
        let file = dir.join(name);
        match start_of_json(stream.as_file_mut(), name.ends_with(".jsonl"), skippable)? {
            None => return as_text(stream, &stdout_text),
            Some(0) => return as_text(stream, name),
            Some(start) => {
                stream.seek(SeekFrom::Start(start))?;
                disk::replace(&file, |copy| io::copy(stream.as_file_mut(), copy).map(drop))?;
            }
        }
        Ok(file)
    };
    Ok(RawFiles {
        stdout: stdout.map(land_stdout).transpose()?,
        stderr: stderr.map(|stream| as_text(stream, &stderr_text)).transpose()?,
        reports: Vec::new(),
    })
}

/// Bytes as if a child had printed them.
pub(super) fn spool(dir: &Path, bytes: &[u8]) -> io::Result<Option<NamedTempFile>> {
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut file = temp_file(dir)?;
    file.write_all(bytes)?;
    Ok(Some(file))
}

pub(super) fn last_line(stream: &mut NamedTempFile) -> io::Result<Option<String>> {
    let length = stream.as_file().metadata()?.len();
    stream.seek(SeekFrom::Start(length.saturating_sub(TAIL)))?;
    let mut tail = Vec::new();
    stream.take(TAIL).read_to_end(&mut tail)?;
    let tail = String::from_utf8_lossy(&tail);
    let tail = checkride_findings::uncoloured(&tail);
    Ok(tail.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned))
}

/// The offset from which the stream is one JSON object or array, or else `lines` of JSON values.
fn start_of_json(file: &mut File, lines: bool, skippable: usize) -> io::Result<Option<u64>> {
    let mut start = 0;
    for _ in 0..=skippable {
        file.seek(SeekFrom::Start(start))?;
        let mut line = Vec::new();
        BufReader::new(&*file).take(LONGEST_BANNER_LINE).read_until(b'\n', &mut line)?;
        if line.trim_ascii_start().starts_with(b"{") || line.trim_ascii_start().starts_with(b"[") {
            file.seek(SeekFrom::Start(start))?;
            let reader = serde_json::Deserializer::from_reader(BufReader::new(&*file));
            let mut values = reader.into_iter::<IgnoredAny>();
            if values.next().is_some_and(|first| first.is_ok()) {
                // JSON is never dropped as a banner.
                let is_all_json =
                    if lines { values.all(|it| it.is_ok()) } else { values.next().is_none() };
                return Ok(is_all_json.then_some(start));
            }
            if !line.trim_ascii_start().starts_with(b"[") || line.trim_ascii() == b"[" {
                break;
            }
        }
        if !line.ends_with(b"\n") {
            break;
        }
        start += line.len() as u64;
    }
    Ok(None)
}
