//! The commands that `ck` compares, and the flags that make each one readable.
//!
//! The flags change only how results are reported, never what runs. A command that chooses its own
//! format, watches, or only lists things is not recognised, and so passes through.

mod cargo;
mod launchers;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use checkride_findings::{Extent, Observation, PYTEST_PLUGIN};

use crate::args::Command;
use crate::capture::REPORT;
use crate::replay::Style;
use launchers::Call;

pub struct Runner {
    tool: Tool,
    call: Call,
    /// How many of the call's arguments name its subcommand. Our flags go right after them.
    subcommand: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    CargoBuild,
    CargoTest,
    Nextest,
    Pytest,
    Ruff,
    Mypy,
    Tsc,
    Eslint,
    Vitest,
    Jest,
    GoBuild,
    GoVet,
    GoTest,
}

impl Tool {
    /// Its parser, and the codes with which it exits for failures that it reported.
    fn reading(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::CargoBuild => ("cargo-check", &[101]),
            Self::CargoTest => ("cargo-test", &[101]),
            Self::Nextest => ("nextest", &[100, 101]),
            Self::Pytest => ("pytest", &[1, 2]),
            Self::Ruff => ("ruff", &[1]),
            Self::Mypy => ("mypy", &[1, 2]),
            Self::Tsc => ("tsc", &[1, 2]),
            Self::Eslint => ("eslint", &[1]),
            Self::Vitest => ("vitest", &[1]),
            Self::Jest => ("jest", &[1]),
            Self::GoBuild => ("go-build", &[1]),
            Self::GoVet => ("go-vet", &[1]),
            Self::GoTest => ("go-test", &[1]),
        }
    }

    /// The flags with which it passes through, besides `--help`.
    fn declines(self) -> &'static str {
        match self {
            Self::CargoBuild => "--message-format --unit-graph --explain",
            Self::CargoTest => "--message-format -v -vv --verbose --no-run --list --format",
            Self::Nextest => "--message-format --cargo-message-format --no-run --stress-count",
            Self::Pytest => {
                "--collect-only --co --fixtures --markers --setup-only --setup-plan --pdb --trace \
                 -f --looponfail --cache-show -V"
            }
            Self::Ruff => {
                "--output-format -o --output-file -w --watch --diff --statistics --show-files \
                 --show-settings --add-noqa --fix --fix-only -s --silent"
            }
            Self::Mypy => "-O --output --install-types -V",
            Self::Tsc => {
                "-w --watch --init --showConfig --listFilesOnly --listFiles \
                 --explainFiles --traceResolution --clean --dry --noCheck -v"
            }
            Self::Eslint => "-f --format -o --output-file --init --print-config --env-info -v",
            Self::Vitest => "-w --watch --ui --outputFile --outputFile.json -v",
            Self::Jest => {
                "--watch --watchAll --json --outputFile --listTests --showConfig --clearCache -v"
            }
            Self::GoBuild | Self::GoVet => "-json -n -x -C -fix -diff",
            Self::GoTest => "-json -n -x -C -c -list -bench -fuzz",
        }
    }
}

impl Runner {
    pub fn recognise(command: &Command) -> Option<Self> {
        let call = Call::find(command)?;
        let first = call.args.first().map_or("", String::as_str);
        let (tool, subcommand) = match (call.program.as_str(), first) {
            ("cargo", _) => cargo::subcommand(&call.args).map(|(tool, at)| (tool, Some(at)))?,
            ("go", "build") => (Tool::GoBuild, Some(1)),
            ("go", "vet") => (Tool::GoVet, Some(1)),
            ("go", "test") => (Tool::GoTest, Some(1)),
            ("ruff", "check") => (Tool::Ruff, Some(1)),
            ("pytest" | "py.test", _) => (Tool::Pytest, None),
            ("mypy", _) => (Tool::Mypy, None),
            ("tsc", _) => (Tool::Tsc, None),
            ("eslint", _) => (Tool::Eslint, None),
            ("jest", _) => (Tool::Jest, None),
            ("vitest", _) if runs_once(&call) => (Tool::Vitest, None),
            _ => return None,
        };
        let mut flags = ["-h", "--help", "--version"].into_iter().chain(tool.declines().split(' '));
        let declined = flags.any(|flag| call.has(flag))
            || match tool {
                // After `--` it is the test binary's to read, and there it hides the tests' names.
                Tool::CargoTest => call
                    .args
                    .iter()
                    .skip_while(|arg| *arg != "--")
                    .any(|arg| arg == "-q" || arg == "--quiet"),
                Tool::Tsc => call.has("--pretty") && call.value("--pretty") != Some("false"),
                Tool::Vitest => call.args.iter().any(|arg| arg == "json" || arg.ends_with("=json")),
                _ => false,
            };
        // A script takes further arguments only at its end.
        let reachable = call.script_dir.is_none()
            || matches!(tool, Tool::Tsc | Tool::Eslint | Tool::Vitest | Tool::Jest);
        (reachable && !declined).then_some(Self { tool, call, subcommand })
    }

    pub fn adapter(&self) -> &'static str {
        self.tool.reading().0
    }

    pub fn failure_codes(&self) -> &'static [u8] {
        self.tool.reading().1
    }

    /// The tool and its arguments, without the launcher.
    pub fn argv(&self) -> Vec<OsString> {
        std::iter::once(&self.call.program).chain(&self.call.args).map(OsString::from).collect()
    }

    /// The directory that relative paths in the output start from.
    pub fn paths_from(&self, cwd: &Path) -> PathBuf {
        match self.tool {
            Tool::CargoBuild | Tool::CargoTest | Tool::Nextest => cargo::workspace(&self.call, cwd),
            _ => self.call.script_dir.as_deref().unwrap_or(cwd).to_owned(),
        }
    }

    pub fn style(&self) -> Style {
        match self.tool {
            Tool::CargoBuild | Tool::Nextest => Style::Cargo { quiet: false },
            Tool::CargoTest => {
                Style::Cargo { quiet: self.call.has("-q") || self.call.has("--quiet") }
            }
            Tool::GoTest => Style::Go { verbose: self.call.has("-v") },
            Tool::Ruff | Tool::Mypy | Tool::Eslint => Style::Findings,
            _ => Style::AsIs,
        }
    }

    /// Adds what only the exit code tells.
    pub fn heed_exit(&self, code: u8, seen: &mut Observation) {
        // mypy's "errors prevented further checking".
        let stopped = self.tool == Tool::Mypy && code == 2;
        if stopped || (self.call.is_chained && code != 0) {
            seen.coverage.rest = Extent::Part;
        }
    }

    /// The command to run, which writes any report into `scratch`.
    pub fn instrument(&self, typed: &Command, scratch: &Path) -> io::Result<Command> {
        let mut command = typed.clone();
        let report = scratch.join(REPORT);
        let flags: &[&str] = match self.tool {
            Tool::CargoBuild | Tool::CargoTest => &["--message-format=json"],
            Tool::Nextest if self.call.has("--status-level") => &["--cargo-message-format=json"],
            Tool::Nextest => &["--cargo-message-format=json", "--status-level=skip"],
            Tool::Ruff => &["--output-format=json"],
            Tool::Mypy => &["--output=json"],
            Tool::Tsc => &["--pretty", "false"],
            Tool::Eslint => &["--format=json"],
            Tool::Vitest if self.call.has("--reporter") => &["--reporter=json"],
            Tool::Vitest => &["--reporter=default", "--reporter=json"],
            Tool::Jest => &["--json"],
            Tool::GoTest => &["-json"],
            Tool::GoBuild | Tool::GoVet | Tool::Pytest => &[],
        };
        let mut flags: Vec<OsString> = flags.iter().map(OsString::from).collect();
        let with_report = |flag: &str| [flag.as_ref(), report.as_os_str()].join("=".as_ref());
        match self.tool {
            Tool::Vitest => flags.push(with_report("--outputFile.json")),
            Tool::Jest => flags.push(with_report("--outputFile")),
            Tool::Pytest => load_plugin(&mut command, scratch, &report)?,
            _ => {}
        }
        self.call.add_flags(&mut command.argv, self.subcommand, flags);
        if self.style() == (Style::Cargo { quiet: true }) {
            // Quiet, cargo names neither the test binaries nor the tests that pass.
            let tail = command.argv.split_off(self.call.start);
            command.argv.extend(tail.into_iter().filter(|word| word != "-q" && word != "--quiet"));
        }
        Ok(command)
    }
}

/// Without `run`, vitest watches when it has a terminal.
fn runs_once(call: &Call) -> bool {
    match call.args.first().map_or("", String::as_str) {
        "run" => true,
        "watch" | "dev" | "bench" | "list" | "init" => false,
        _ => call.has("--run") || !io::stdin().is_terminal(),
    }
}

/// The plugin takes its own entry off the end of both lists when it loads.
fn load_plugin(command: &mut Command, scratch: &Path, report: &Path) -> io::Result<()> {
    std::fs::write(scratch.join("ck_pytest.py"), PYTEST_PLUGIN)?;
    let additions =
        [("PYTHONPATH", ":", scratch.as_os_str()), ("PYTEST_PLUGINS", ",", "ck_pytest".as_ref())];
    for (name, separator, ours) in additions {
        let list: Vec<OsString> = command.var(name).into_iter().chain([ours.into()]).collect();
        command.env.push((name.into(), list.join(separator.as_ref())));
    }
    command.env.push(("CK_PYTEST_REPORT".into(), report.into()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command that runs for a typed one, if that is compared.
    fn instrumented(line: &str) -> Option<String> {
        let typed =
            Command { env: Vec::new(), argv: line.split(' ').map(OsString::from).collect() };
        let scratch = tempfile::tempdir().unwrap();
        let command = Runner::recognise(&typed)?.instrument(&typed, scratch.path()).unwrap();
        let line = command.argv.join(" ".as_ref()).into_string().unwrap();
        Some(line.replace(scratch.path().to_str().unwrap(), "TMP"))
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
