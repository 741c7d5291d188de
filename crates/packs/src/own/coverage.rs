//! Thresholds of coverage. coverage.py's is enforced by a later step than the tests.

use std::ffi::OsString;

use checkride_model::{Command, Fate, Pack};

use super::finder::{Caller, Finder, hindrance};
use crate::adapter::Run;
use crate::command_line::Call;
use crate::commands::{Link, Obstacle, Source, Step};
use crate::resolve::Draft;
use crate::tools::cargo::llvm_cov;
use crate::tools::pytest;
use crate::{flags, python};

const REPORTS: [&str; 5] = ["report", "xml", "html", "json", "lcov"];

/// The flags that choose only the form or the place of a report.
const OF_THE_FORM: &str = "-d= --directory= -o= --title= --format= --show-contexts --pretty-print \
    -q --quiet --data-file=";

/// How a test check measures, and what it then demands.
pub(crate) struct Threshold {
    /// The flags of `coverage run`. With none, pytest-cov measures.
    run: Option<Vec<String>>,
    combines: bool,
    /// The arguments of `coverage report`.
    pub report: Vec<String>,
}

/// What the job that is being taken has measured so far.
#[derive(Default)]
pub(super) struct Measured {
    /// Each run, with its check if that is pytest.
    runs: Vec<(Step, Option<usize>)>,
    combines: bool,
    /// Whether it adds data from elsewhere.
    has_others: bool,
}

impl Finder<'_> {
    /// `check` is the one that stands for the step.
    pub(super) fn note_measuring(&mut self, step: &Step, check: Option<usize>) {
        if run_flags(step).is_some() || step.argv.iter().any(|it| flags::is_listed("--cov", it)) {
            let is_pytest = |at: &usize| {
                self.own.found[*at].adapter().is_some_and(|it| it.name == pytest::ADAPTER.name)
            };
            self.measured.runs.push((step.clone(), check.filter(is_pytest)));
        }
    }

    /// False unless the step is a report that has a threshold.
    pub(super) fn take_threshold(&mut self, step: &Step, caller: &Caller) -> bool {
        let call = Call::in_words(&step.argv).filter(|it| it.program == "coverage" && caller.in_ci);
        let Some((verb, args)) = call.as_ref().and_then(|it| it.args.split_first()) else {
            return false;
        };
        if verb == "combine" {
            self.measured.combines = true;
            self.measured.has_others |= args.iter().any(|it| !it.starts_with('-'));
        }
        let is_given = args.iter().any(|it| flags::is_listed("--fail-under=", it));
        if !REPORTS.contains(&&**verb) || !is_given && !self.has_threshold(step) {
            return false;
        }
        let at = match (hindrance(step, "test"), &self.measured.runs[..]) {
            (Some(Obstacle::Ignored), _) => return false,
            (Some(obstacle), _) => Err(obstacle.to_string()),
            _ if !self.is_installed(Pack::Python, &step.dir, Run::Tool("coverage")) => {
                Err("coverage is not installed".to_owned())
            }
            (_, [(run, check)]) if !self.measured.has_others && is_beside(run, step) => check
                .map(|at| (at, run_flags(run)))
                .ok_or("only a run of pytest can be measured".to_owned()),
            _ => Err("it adds up the coverage of several runs".to_owned()),
        };
        match at {
            Ok((at, run)) => {
                let (command, combines) = (self.command(step, caller), self.measured.combines);
                let found = &mut self.own.found[at];
                found.commands.push(command);
                if is_given || found.threshold.is_none() {
                    let report = flags::without(args, OF_THE_FORM);
                    found.threshold = Some(Threshold { run, combines, report });
                }
            }
            Err(cause) => self.pass_over(step, caller, Fate::Lacking(cause)),
        }
        true
    }

    /// cargo-llvm-cov's tests run without it, so the gate lacks its threshold.
    pub(super) fn name_threshold(&mut self, step: &Step, caller: &Caller) {
        let argv = flags::only(&step.argv, llvm_cov::THRESHOLDS);
        if !argv.is_empty() && step.argv.iter().any(|it| it.ends_with("llvm-cov")) {
            let cause = "the tests of `cargo llvm-cov` run, but their coverage is not measured";
            self.pass_over(&Step { argv, ..step.clone() }, caller, Fate::Lacking(cause.to_owned()));
        }
    }

    /// Whether a config that coverage.py reads in the step's directory has one.
    fn has_threshold(&self, step: &Step) -> bool {
        let cx = &self.info.cx;
        let file = |name: &str| cx.absolute(&step.dir.join(name));
        let in_ini = |(name, section)| {
            let keys = python::ini_section(&cx.text(&file(name)).unwrap_or_default(), section);
            keys.iter().flatten().any(|it| it.0 == "fail_under")
        };
        let shared = "coverage:report";
        [
            (".coveragerc", "report"),
            (".coveragerc", shared),
            ("setup.cfg", shared),
            ("tox.ini", shared),
        ]
        .into_iter()
        .any(in_ini)
            || self.info.toml(&file("pyproject.toml")).is_some_and(|all| {
                let tools = all.get("tool");
                tools.and_then(|it| python::at(it, "coverage.report.fail_under")).is_some()
            })
    }
}

impl Threshold {
    /// Has coverage.py start pytest, and keeps its data out of the work tree.
    pub fn measure(&self, draft: &mut Draft<'_>) {
        let data = draft.info.cx.absolute(&draft.root.join(".check/.coverage"));
        draft.command.env.retain(|it| it.0 != "COVERAGE_FILE");
        draft.set_env("COVERAGE_FILE", data);
        if let Some(flags) = &self.run {
            let start = ["coverage", "run"].into_iter().chain(flags.iter().map(String::as_str));
            draft.words.splice(2..2, start.chain(["-m"]).map(str::to_owned));
            // It would count that plugin's lines with the repo's.
            draft.command.splitter = None;
        }
    }

    /// Whether coverage.py starts pytest, which puts the directory on the import path as Python does.
    pub fn starts_tests(&self) -> bool {
        self.run.is_some()
    }

    /// Puts a shell before the program that `command` has so far, to report once the tests pass.
    pub fn enforce(&self, command: &mut Command) {
        let coverage = if self.run.is_some() { r#""$1""# } else { "coverage" };
        let report = shlex::try_join(self.report.iter().map(String::as_str)).unwrap_or_default();
        let combine =
            if self.combines { format!("{coverage} combine -q; ") } else { String::new() };
        // An earlier run's data would count too.
        let script = format!(
            r#"rm -f "$COVERAGE_FILE" "$COVERAGE_FILE".*; "$@" || exit; {combine}{coverage} report {report}"#
        );
        let at = command.argv.len() - 1;
        command.argv.splice(at..at, ["sh", "-c", script.trim_end(), "sh"].map(OsString::from));
    }
}

/// The flags of the `coverage run` that starts the step, if one does.
fn run_flags(step: &Step) -> Option<Vec<String>> {
    let at = step.argv.windows(2).position(|it| it[0].ends_with("coverage") && it[1] == "run")?;
    Some(step.argv[at + 2..].iter().take_while(|it| *it != "-m").cloned().collect())
}

/// tox runs one environment's commands for several Pythons, and lists them once.
fn is_beside(run: &Step, report: &Step) -> bool {
    fn tox(step: &Step) -> Option<&Link> {
        step.origin.chain.iter().rfind(|link| link.kind == Source::Environment)
    }
    run.dir == report.dir && tox(run) == tox(report)
}
