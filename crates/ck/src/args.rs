//! The command line. Everything from the first word that is not ours belongs to the command.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use checkride_packs::assignment;

use crate::Error;

pub const HELP: &str = "\
Run a command and report only what changed in its failures since its last run.

Usage:
  ck [--verify] [NAME=VALUE]... COMMAND [ARG]...
  ck [--verify] -- COMMAND [ARG]...
  ck show ID     Print a failure's full text
  ck show all    List every known failure on this branch
  ck             List the baselines on this branch

Options:
      --verify   Also print what was parsed, and the raw output
  -h, --help     Print this help
  -V, --version  Print the version

It compares the usual compilers, linters and test runners of Rust, Python, JavaScript and
Go, which the manual lists. `ck --verify COMMAND` shows whether it reads yours.

Exit 0 means that no error is new, not that the command passed. Do not use ck in CI.
Exit 1 means that an error is new. A first run exits as the command does.
";

#[derive(Debug, PartialEq)]
pub enum Request {
    Help,
    Version,
    List,
    Show(String),
    Run { command: Command, verify: bool },
}

/// A command as it was typed. `argv` is never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub env: Vec<(OsString, OsString)>,
    pub argv: Vec<OsString>,
}

impl Request {
    pub fn parse(args: Vec<OsString>) -> Result<Self, Error> {
        let usage = |problem: &str| Err(Error::Usage(problem.to_owned()));
        if args.is_empty() {
            return Ok(Self::List);
        }
        let mut words = args.into_iter().peekable();
        let (mut verify, mut literal) = (false, false);
        while let Some(flag) = words.next_if(|word| !literal && is_flag(word)) {
            match &*flag.to_string_lossy() {
                "--" => literal = true,
                "--verify" => verify = true,
                "-h" | "--help" => return Ok(Self::Help),
                "-V" | "--version" => return Ok(Self::Version),
                other => return usage(&format!("unknown option `{other}`")),
            }
        }
        if words.next_if(|word| !literal && word == "show").is_some() {
            return match (words.next(), words.next()) {
                (Some(id), None) => Ok(Self::Show(id.to_string_lossy().into_owned())),
                _ => usage("`show` takes one id"),
            };
        }
        let mut env = Vec::new();
        while let Some(pair) = words.peek().filter(|_| !literal).and_then(|word| assignment(word)) {
            env.push(pair);
            words.next();
        }
        let argv: Vec<OsString> = words.collect();
        if argv.is_empty() {
            return usage("there is no command to run");
        }
        Ok(Self::Run { command: Command { env, argv }, verify })
    }
}

impl Command {
    /// A variable as the command will see it. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<OsString> {
        let typed = self.env.iter().rfind(|(typed, _)| typed == name);
        let value = typed.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name));
        value.filter(|value| !value.is_empty())
    }
}

fn is_flag(word: &OsStr) -> bool {
    word.len() > 1 && word.as_bytes().starts_with(b"-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Request> {
        Request::parse(line.split_whitespace().map(OsString::from).collect()).ok()
    }

    fn run(env: &[(&str, &str)], argv: &[&str], verify: bool) -> Option<Request> {
        let env = env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let argv = argv.iter().map(OsString::from).collect();
        Some(Request::Run { command: Command { env, argv }, verify })
    }

    #[test]
    fn our_words_end_where_the_command_starts() {
        assert_eq!(parse("--verify A=b=c ls -h"), run(&[("A", "b=c")], &["ls", "-h"], true));
        assert_eq!(parse("-- show A=1"), run(&[], &["show", "A=1"], false));
        assert_eq!(parse("-- A=1"), run(&[], &["A=1"], false));
        assert_eq!(parse("A= show"), run(&[("A", "")], &["show"], false));
        assert_eq!(parse("1A=x =y"), run(&[], &["1A=x", "=y"], false));
        assert_eq!(parse("- x"), run(&[], &["-", "x"], false));
        assert_eq!(parse("show abc"), Some(Request::Show("abc".into())));
    }

    #[test]
    fn incomplete_lines_are_refused() {
        for line in ["--verify", "--", "A=1", "show", "show a b", "--nope ls"] {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}
