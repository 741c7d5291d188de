//! Prints captured output as the bare command would have, cut to a length that an agent can afford.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use checkride_findings::{Observation, cargo_line_as_text, go_test_line_as_text};

use crate::capture::{Capture, Stream};
use crate::{counted, history, notice};

const HEAD_LINES: usize = 120;
const TAIL_LINES: usize = 40;
/// A longer line counts as several, so that output without line ends is cut too.
const LINE_BYTES: usize = 4096;

/// How to undo the flags that we added.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    AsIs,
    /// `quiet` if we took `-q` away to learn the tests' names.
    Cargo {
        quiet: bool,
    },
    /// `verbose` if the caller gave `-v`.
    Go {
        verbose: bool,
    },
    /// stdout holds only data, so the findings' text stands in for it.
    Findings,
}

pub struct Replay<'a> {
    pub capture: &'a Capture,
    pub style: Style,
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
            .filter(|seen| self.style == Style::Findings && (seen.complete || seen.explained));
        for failure in findings.iter().flat_map(|seen| &seen.failures) {
            lines(Stream::Stdout, format!("{}\n", failure.detail).as_bytes())?;
        }
        let mut building = true;
        self.capture.for_each_line(&mut |stream, line| {
            let text = str::from_utf8(line).unwrap_or_default();
            match (self.style, stream) {
                (Style::Findings, Stream::Stdout) if findings.is_some() => return Ok(()),
                (Style::Cargo { .. }, Stream::Stdout) if building => {
                    if let Some(rendered) = cargo_line_as_text(text) {
                        building = !text.starts_with(r#"{"reason":"build-finished""#);
                        return lines(Stream::Stderr, rendered.as_bytes());
                    }
                }
                (Style::Cargo { quiet: true }, _) if is_cargo_progress(text) => return Ok(()),
                (Style::Go { verbose }, Stream::Stdout) => match go_test_line_as_text(text) {
                    Some((_, true)) if !verbose => return Ok(()),
                    Some((output, _)) => return lines(stream, output.as_bytes()),
                    None => {}
                },
                _ => {}
            }
            lines(stream, line)
        })
    }
}

fn is_cargo_progress(line: &str) -> bool {
    let statuses = ["   Compiling ", "    Finished ", "     Running ", "   Doc-tests "];
    statuses.iter().any(|status| line.starts_with(status))
        || (line.starts_with("test ") && line.ends_with(" ... ok\n"))
}
