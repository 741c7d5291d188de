//! Wraps a command and reports what changed in its failures.
//!
//! Internal to checkride: only the root package's library is public API.
//! What a failure is, and whether two are the same, is decided in `checkride-findings`.

mod args;
mod capture;
mod compare;
mod history;
mod inputs;
mod mtimes;
mod process;
mod recall;
mod replay;
mod tree;
mod verdict;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};

pub use args::HELP;
use args::Request;
use checkride_packs::ck::{Declined, Runner};

const EXIT_USAGE: u8 = 2;

/// Runs `ck` with the arguments after its own name, and gives its exit code.
pub fn run(args: Vec<OsString>) -> u8 {
    let answer = match Request::parse(args) {
        Ok(Request::Run { command, verify }) => {
            let cwd = std::env::current_dir().unwrap_or_default();
            let has_terminal = std::io::IsTerminal::is_terminal(&std::io::stdin());
            return match Runner::recognise(&command.argv, &cwd, has_terminal) {
                Ok(runner) => compare::run(&command, &runner, verify),
                Err(declined) => {
                    if let Some(advice) = advice(declined, verify) {
                        notice(format_args!("running the command without comparing; {advice}"));
                    }
                    process::pass_through(&command)
                }
            };
        }
        Ok(Request::Help) => Ok(HELP.to_owned()),
        Ok(Request::Version) => Ok(format!("ck {}\n", env!("CARGO_PKG_VERSION"))),
        Ok(Request::List) => recall::list(),
        Ok(Request::Show(id)) => recall::show(&id),
        Err(error) => Err(error),
    };
    match answer {
        Ok(text) => {
            print(&text);
            0
        }
        Err(error) => {
            notice(error);
            EXIT_USAGE
        }
    }
}

/// `ck` may stand before every command, so one that it does not know passes in silence.
fn advice(declined: Declined, verify: bool) -> Option<String> {
    Some(match declined {
        Declined::Unknown if verify => "it is none of the runners that the manual lists".to_owned(),
        Declined::Unknown | Declined::Help => return None,
        Declined::Flag(flag) => format!("to compare, leave out `{flag}`"),
        Declined::Script => "to compare, run the script's tool directly".to_owned(),
        Declined::Form(plain) => format!("to compare, run a plain `{plain}`"),
    })
}

/// Why `ck` itself cannot do what was asked.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}; see `ck --help`")]
    Usage(String),
    #[error("no failure on this branch has the id `{0}`; `ck show all` lists them")]
    UnknownId(String),
    #[error("cannot tell the current directory: {0}")]
    NoDirectory(io::Error),
    #[error("there is nowhere to keep baselines; set CK_CACHE_DIR or HOME")]
    NoStore,
    #[error("cannot use {}: {source}; set CK_CACHE_DIR to a writable directory", path.display())]
    Store { path: std::path::PathBuf, source: io::Error },
}

// A reader that has gone away changes neither the verdict nor the exit code.
fn print(text: &str) {
    let _ = checkride_exec::stdout().write_all(text.as_bytes());
}

fn notice(message: impl Display) {
    let _ = writeln!(checkride_exec::stderr(), "ck: {message}");
}

/// `1 error`, `2 errors`.
fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
