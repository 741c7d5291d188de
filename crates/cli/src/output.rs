//! The two streams, and the forms of text that several commands print.

use std::io::{self, Write};
use std::process::ExitCode;

use checkride_engine::Request;
use checkride_exec::{stderr, stdout};
use checkride_report::{Reporter, Style, plain};
use serde::Serialize;

pub const NO_VERDICT: u8 = 2;

/// Prints machine output, and gives the code to exit with. A reader that has left changes nothing.
pub fn print(text: &str, code: u8) -> u8 {
    match stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            complain(&format!("cannot write to stdout: {error}"));
            NO_VERDICT
        }
        _ => code,
    }
}

pub fn say(line: &str) {
    // With stderr gone, the exit code is all that is left.
    let _ = writeln!(stderr(), "{}", plain(line));
}

pub fn complain(message: &str) -> ExitCode {
    // With stderr gone too, the exit code is all that is left.
    let _ = writeln!(stderr(), "checkride: {message}");
    NO_VERDICT.into()
}

pub fn reporter(json: bool, request: &Request) -> Reporter {
    let env = &request.env;
    let is_terminal = stderr().is_terminal() && env.get("TERM").is_none_or(|it| it != "dumb");
    let style = match () {
        () if json => Style::Quiet,
        () if request.delta => Style::Delta,
        () if is_terminal => Style::Terminal { colour: env.get("NO_COLOR").is_none() },
        () => Style::Log,
    };
    reporter_in(style)
}

pub fn reporter_in(style: Style) -> Reporter {
    Reporter::new(Box::new(stderr()), style, &std::env::current_dir().unwrap_or_default())
}

pub fn json(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("our reports have only string keys") + "\n"
}

/// One text, in which nothing from a repo or a tool can steer the terminal.
pub fn plain_lines(lines: &[String]) -> String {
    lines.iter().map(|line| plain(line) + "\n").collect()
}

/// A written file's line in a list of changes.
pub fn file_line(path: &str, is_new: bool) -> String {
    format!("  {} {path}", if is_new { "create" } else { "update" })
}
