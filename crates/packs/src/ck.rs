//! The commands that `ck` compares, and the flags that make each one readable.
//!
//! The flags change only how results are reported, never what runs. A command that chooses its own
//! format, watches, or only lists things is not recognised, and so passes through.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkride_findings::{Extent, Observation};

use crate::adapter::Adapter;
use crate::command_line::{Call, is_flag};
use crate::tools;

/// How a typed command of one tool is recognised and made readable.
pub(crate) struct Form {
    /// For a call of the tool, how many of its arguments name its subcommand, if it has one. Our
    /// flags go right after them.
    pub recognise: fn(&Call) -> Option<Option<usize>>,
    /// The flags with which it passes through, besides `--help`.
    pub declines: &'static str,
    /// Whether what follows `--` is still flags, as those of a test binary are.
    pub has_flags_after_dashes: fn(&Call) -> bool,
    /// Whether it takes our flags at the end of its arguments, the only place that a script offers.
    pub reaches_scripts: bool,
    pub flags: fn(&Call) -> &'static [&'static str],
    /// The flag that names the file for its report.
    pub report_flag: Option<&'static str>,
    /// The user's flags that would hide what we must read.
    pub removes: &'static [&'static str],
    /// Given the call, a scratch directory and the file for its report.
    pub plugin: Option<fn(&Call, &Path, &Path) -> Plugin>,
    /// The directory that relative paths in its output start from, given the current one.
    pub paths_from: fn(&Call, &Path) -> PathBuf,
    /// Whether our flags leave only data on stdout, so that the findings' text must stand in for it.
    pub prints_only_data: bool,
    pub restore: fn(&Call) -> Restore,
    /// The file that marks a project, and the ending of the sources that it knows by their mtime.
    pub dated: Option<(&'static str, &'static str)>,
}

impl Form {
    pub const PLAIN: Self = Self {
        recognise: |_| None,
        declines: "",
        has_flags_after_dashes: |_| false,
        reaches_scripts: false,
        flags: |_| &[],
        report_flag: None,
        removes: &[],
        plugin: None,
        paths_from: |call, cwd| call.script_dir.as_deref().unwrap_or(cwd).to_owned(),
        prints_only_data: false,
        restore: |_| Box::new(|_, _| Line::Kept),
        dated: None,
    };
}

/// Undoes our flags in one run's output. It takes each line in turn, and whether that is on stdout.
pub type Restore = Box<dyn FnMut(&str, bool) -> Line>;

/// What the bare command would have printed in a line's place.
pub enum Line {
    Kept,
    Dropped,
    Stdout(String),
    Stderr(String),
}

/// Code of ours that a tool loads, to write a report that it has no flag for or to hide our flags.
pub struct Plugin {
    /// Where to write each, and its text.
    pub files: Vec<(PathBuf, &'static str)>,
    /// The flag that loads it, if no variable does.
    pub flag: Option<OsString>,
    /// Variables that hold lists: a name, its separator, and an entry to add.
    pub appended: Vec<(&'static str, &'static str, OsString)>,
    pub set: (&'static str, OsString),
}

pub struct Runner {
    adapter: &'static Adapter,
    form: &'static Form,
    call: Call,
    subcommand: Option<usize>,
}

/// Why a command passes through.
#[derive(Debug, PartialEq, Eq)]
pub enum Declined {
    /// It is no known runner.
    Unknown,
    /// It asks for help or a version, so there is nothing to compare.
    Help,
    Flag(&'static str),
    /// It is a package script that our flags cannot reach.
    Script,
    /// Only this plainer command is compared.
    Form(String),
}

impl Declined {
    fn without_form(call: Call) -> Self {
        if call.script_dir.is_some() && call.program.is_empty() {
            return Self::Script;
        }
        let Call { program, args, has_terminal, .. } = call;
        let args = Vec::from_iter(args.into_iter().take_while(|word| !word.starts_with('-')));
        let plain = Call { program, args, has_terminal, ..Call::default() };
        match form_of(&plain) {
            Some(_) => Self::Form([vec![plain.program], plain.args].concat().join(" ")),
            None => Self::Unknown,
        }
    }
}

fn form_of(call: &Call) -> Option<(&'static Adapter, &'static Form, Option<usize>)> {
    tools::all().find_map(|adapter| {
        adapter.ck.and_then(|form| Some((adapter, form, (form.recognise)(call)?)))
    })
}

impl Runner {
    pub fn recognise(argv: &[OsString], cwd: &Path, has_terminal: bool) -> Result<Self, Declined> {
        let call = Call { has_terminal, ..Call::find(argv, cwd).ok_or(Declined::Unknown)? };
        let Some((adapter, form, subcommand)) = form_of(&call) else {
            return Err(Declined::without_form(call));
        };
        let goes_on = (form.has_flags_after_dashes)(&call);
        let given = call.args.iter().take_while(|word| goes_on || *word != "--");
        let is_given = |flag: &&str| given.clone().any(|word| is_flag(word, flag));
        if ["-h", "--help", "--version"].iter().any(is_given) {
            return Err(Declined::Help);
        }
        if call.script_dir.is_some() && !form.reaches_scripts {
            return Err(Declined::Script);
        }
        match form.declines.split(' ').find(is_given) {
            Some(flag) => Err(Declined::Flag(flag)),
            None => Ok(Self { adapter, form, call, subcommand }),
        }
    }

    pub fn adapter(&self) -> &'static str {
        self.adapter.name
    }

    /// Whether it exits so for failures that it reported.
    pub fn is_a_failure_code(&self, code: u8) -> bool {
        [self.adapter.findings_exit, self.adapter.early_exit].concat().contains(&code.into())
    }

    /// The tool and its arguments, without the launcher.
    pub fn argv(&self) -> Vec<OsString> {
        std::iter::once(&self.call.program).chain(&self.call.args).map(OsString::from).collect()
    }

    pub fn paths_from(&self, cwd: &Path) -> PathBuf {
        (self.form.paths_from)(&self.call, cwd)
    }

    /// The ending of the sources in `dir` that need a true mtime, if that is a project's.
    pub fn dated(&self, dir: &Path) -> Option<&'static str> {
        self.form.dated.filter(|(marker, _)| dir.join(marker).is_file()).map(|(_, ending)| ending)
    }

    pub fn prints_only_data(&self) -> bool {
        self.form.prints_only_data
    }

    pub fn restore(&self) -> Restore {
        (self.form.restore)(&self.call)
    }

    /// Adds what only the exit code tells.
    pub fn heed_exit(&self, code: u8, seen: &mut Observation) {
        if self.adapter.early_exit.contains(&code.into()) || self.call.is_chained && code != 0 {
            seen.coverage.rest = Extent::Part;
        }
    }

    /// Turns the typed `argv` into the one to run, which may need a plugin too.
    pub fn instrument(
        &self,
        argv: &mut Vec<OsString>,
        scratch: &Path,
        report: &Path,
    ) -> Option<Plugin> {
        let with_report = |flag: &str| [flag.as_ref(), report.as_os_str()].join("=".as_ref());
        let flags = (self.form.flags)(&self.call).iter().map(OsString::from);
        let flags = flags.chain(self.form.report_flag.map(with_report));
        let plugin = self.form.plugin.map(|plugin| plugin(&self.call, scratch, report));
        let flags = flags.chain(plugin.as_ref().and_then(|it| it.flag.clone()));
        self.call.add_flags(argv, self.subcommand, flags.collect());
        let is_removed = |word: &mut OsString| self.form.removes.iter().any(|it| word == it);
        argv.extract_if(self.call.start.min(argv.len()).., is_removed).for_each(drop);
        plugin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command that runs for a typed one, if that is compared.
    fn instrumented(line: &str) -> Option<String> {
        let mut argv = Vec::from_iter(line.split(' ').map(OsString::from));
        let runner = Runner::recognise(&argv, Path::new("/"), false).ok()?;
        runner.instrument(&mut argv, Path::new("TMP"), Path::new("TMP/report.json"));
        argv.join(" ".as_ref()).into_string().ok()
    }

    #[test]
    fn flags_go_where_the_tool_reads_them() {
        for (typed, run) in [
            (
                "/bin/cargo +nightly -Z x c -p a",
                "/bin/cargo +nightly -Z x c --message-format=json -p a",
            ),
            ("cargo clippy -- -h", "cargo clippy --message-format=json -- -h"),
            ("cargo -q test a -- b", "cargo test --message-format=json a -- b"),
            (
                "cargo nextest r a",
                "cargo nextest r --cargo-message-format=json --status-level=skip a",
            ),
            ("python3.12 -m ruff check .", "python3.12 -m ruff check --output-format=json ."),
            ("uv run --with x --frozen mypy .", "uv run --with x --frozen mypy . --output=json"),
            ("uvx ruff@0.17.8 check", "uvx ruff@0.17.8 check --output-format=json"),
            ("uv tool run -q mypy .", "uv tool run -q mypy . --output=json"),
            ("poetry run python -m pytest -x", "poetry run python -m pytest -x"),
            ("npx --no-install eslint -- -a.js", "npx --no-install eslint --format=json -- -a.js"),
            ("pnpm exec tsc -b", "pnpm exec tsc -b --pretty false"),
            ("bunx jest", "bunx jest --json --outputFile=TMP/report.json"),
            ("python -m unittest discover -s t", "python -m unittest discover -v -s t"),
            ("python src/manage.py test a", "python src/manage.py test --verbosity=2 a"),
            (
                "npx mocha a",
                "npx mocha a --reporter=json --reporter-option=output=TMP/report.json \
                 --require=TMP/arguments.cjs",
            ),
            ("go test ./... -args x", "go test -json ./... -args x"),
        ] {
            assert_eq!(instrumented(typed).as_deref(), Some(run));
        }
    }

    #[test]
    fn anything_doubtful_passes_through() {
        for typed in [
            "cargo",
            "cargo run",
            "cargo --odd check",
            "cargo check --message-format=short",
            "cargo test --help",
            "cargo test -- --list",
            "cargo nextest list",
            "python script.py pytest",
            "uv run --directory x pytest",
            "cargo test --test h -- -q x",
            "ruff format",
            "black .",
            "oxfmt",
            "codespell -w",
            "node a.js",
            "node --test --test-reporter=dot",
            "ruff check --fix",
            "eslint -f unix .",
            "tsc --watch",
            "tsc --pretty",
            "vitest run --reporter=json",
            "vitest watch",
            "go test -bench=.",
            "npm install jest",
        ] {
            assert_eq!(instrumented(typed), None, "{typed}");
        }
    }
}
