//! Prints captured output as the bare command would have, cut to a length that an agent can afford.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use checkride_findings::Observation;
use checkride_packs::ck::{Line, Runner};

use crate::capture::{Capture, Stream};
use crate::{counted, history, notice};

const HEAD_LINES: usize = 120;
const TAIL_LINES: usize = 40;
/// A longer line counts as several, so that output without line ends is cut too.
const LINE_BYTES: usize = 4096;

pub struct Replay<'a> {
    pub capture: &'a Capture,
    pub runner: &'a Runner,
    pub seen: Option<&'a Observation>,
    /// Where the whole output goes if it has to be cut.
    pub log: &'a Path,
}

type Sink<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> io::Result<()>;

impl Replay<'_> {
    pub fn print(&self) {
        match self.print_clamped() {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                notice(format_args!("cannot print the command's output: {error}"));
            }
            _ => {}
        }
    }

    fn print_clamped(&self) -> io::Result<()> {
        let mut total = 0;
        self.for_each_line(&mut |_, _| {
            total += 1;
            Ok(())
        })?;
        // Nothing is cut unless the log holds it.
        let cut = total > HEAD_LINES + TAIL_LINES
            && !checkride_exec::stdout().is_terminal()
            && self.write_log().is_ok();
        let hidden = if cut { HEAD_LINES..total - TAIL_LINES } else { 0..0 };
        let (mut at, mut stdout_is_open) = (0, false);
        let mut stdout = checkride_exec::stdout();
        self.for_each_line(&mut |stream, line| {
            if cut && at == hidden.start {
                let (lines, log) = (counted(hidden.len(), "line"), self.log.display());
                let gap = if std::mem::take(&mut stdout_is_open) { "\n" } else { "" };
                writeln!(
                    stdout,
                    "{gap}ck: {lines} not shown ({total} in all); full output in {log}"
                )?;
            }
            at += 1;
            match stream {
                _ if hidden.contains(&(at - 1)) => Ok(()),
                Stream::Stderr => checkride_exec::stderr().write_all(line),
                Stream::Stdout => {
                    stdout_is_open = !line.ends_with(b"\n");
                    stdout.write_all(line)
                }
            }
        })
    }

    fn write_log(&self) -> io::Result<()> {
        history::replace(self.log, |file| {
            let mut log = BufWriter::new(file);
            self.for_each_line(&mut |_, line| log.write_all(line))?;
            log.flush()
        })
    }

    fn for_each_line(&self, each: Sink<'_>) -> io::Result<()> {
        let mut lines = |stream, text: &[u8]| {
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            lines.flat_map(|line| line.chunks(LINE_BYTES)).try_for_each(|line| each(stream, line))
        };
        let findings = self
            .seen
            .filter(|seen| self.runner.prints_only_data() && (seen.complete || seen.explained));
        for failure in findings.iter().flat_map(|seen| &seen.failures) {
            lines(Stream::Stdout, format!("{}\n", failure.detail).as_bytes())?;
        }
        let mut restore = self.runner.restore();
        self.capture.for_each_line(&mut |stream, line| {
            let is_stdout = matches!(stream, Stream::Stdout);
            match restore(str::from_utf8(line).unwrap_or_default(), is_stdout) {
                _ if is_stdout && findings.is_some() => Ok(()),
                Line::Kept => lines(stream, line),
                Line::Dropped => Ok(()),
                Line::Stdout(text) => lines(Stream::Stdout, text.as_bytes()),
                Line::Stderr(text) => lines(Stream::Stderr, text.as_bytes()),
            }
        })
    }
}
