//! `cargo nextest run`: a build, then a status line for each test on stderr.

use std::collections::BTreeMap;

use checkride_findings::{Context, Extent, Observation, Output, Status, pattern, push_line};

use crate::tools::cargo::libtest;
use crate::tools::cargo::parse::read_build;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut seen = read_build(output, cx).seen;
    let Some(run) = Run::read(output) else {
        seen.complete = false;
        return (!seen.failures.is_empty()).then_some(seen);
    };
    let count = |status| run.tests.values().filter(|test| test.0 == status).count();
    let summary = run.summary.as_ref();
    seen.explained &= summary.is_some_and(|end| end.ran == end.passed + count(Status::Failed));
    seen.complete &= seen.explained && summary.is_some_and(|end| !end.stopped);
    let named_all = summary.is_some_and(|end| end.ran + end.skipped == run.tests.len());
    let whole = seen.complete && named_all && !run.filtered;
    if !whole {
        seen.coverage.rest = Extent::Part;
    }
    for ((binary, name), (status, text)) in &run.tests {
        let unsure = *status == Status::Skipped && run.filtered;
        seen.coverage.record(binary, name, if unsure { Status::NotRun } else { *status });
        seen.coverage.units.insert(binary.clone(), Extent::whole_if(whole));
        if *status == Status::Failed {
            seen.failures.push(libtest::failure(binary, name, text, cx));
        }
    }
    Some(seen)
}

#[derive(Default)]
struct Run {
    /// By binary and name: the last attempt's status and output.
    tests: BTreeMap<(String, String), (Status, String)>,
    /// Whether a filter in the config, or on binaries, left tests out.
    filtered: bool,
    summary: Option<Summary>,
}

struct Summary {
    ran: usize,
    passed: usize,
    skipped: usize,
    stopped: bool,
}

impl Run {
    fn read(output: &Output<'_>) -> Option<Self> {
        // Statuses end at column 12. A test's own output is indented, so it cannot imitate one.
        let status_line = pattern!(r"^(.{12}) \[[^\]]*\] (?:\([^)]*\) )?(\S+) (.+)$");
        let mut lines = output.stderr();
        let start = lines.find(|line| pattern!(r"^    Starting \d+ test").is_match(line))?;
        let filtered = pattern!(r"default-filter|binar(y|ies) skipped").is_match(&start);
        let mut run = Self { filtered, ..Self::default() };
        let mut printing = None;
        for line in lines {
            if line.starts_with("     Summary [") {
                run.summary = Summary::read(&line);
                printing = None;
            } else if let Some(found) = status_line.captures(&line) {
                let Some(status) = status(found[1].trim()) else { continue };
                let id = (found[2].to_owned(), found[3].to_owned());
                run.tests.entry(id.clone()).or_insert((status, String::new())).0 = status;
                printing = (status == Status::Failed).then_some(id);
            } else if let Some(id) = &printing
                && let Some((_, text)) = run.tests.get_mut(id)
            {
                add_output(text, &line, &id.1);
            }
        }
        Some(run)
    }
}

/// `None` for a line about a test that is still running.
fn status(words: &str) -> Option<Status> {
    let word = words.split(' ').find(|word| *word != "TRY" && word.parse::<u32>().is_err())?;
    match word {
        "PASS" | "LEAK" | "FLAKY" | "TIMEOUT-PASS" | "TMPASS" => Some(Status::Passed),
        "SKIP" => Some(Status::Skipped),
        "FAIL" | "XFAIL" | "LEAK-FAIL" | "LKFAIL" | "FL+LK" | "TIMEOUT" | "TMT" | "ABORT" => {
            Some(Status::Failed)
        }
        _ => pattern!(r"^(SIG|ABRT|SEGV)").is_match(word).then_some(Status::Failed),
    }
}

/// Keeps what the test printed, less the harness's frame around it.
fn add_output(text: &mut String, line: &str, name: &str) {
    let frame = pattern!(r"^(running 1 test|failures:|test result: .*|---- .* stdout ----)$");
    if pattern!(r"^  stdout [─-]").is_match(line) {
        text.clear();
    } else if let Some(line) = line.strip_prefix("    ") {
        let own_result = line.starts_with("test ") && line.contains(name);
        if !frame.is_match(line) && !own_result && line.trim() != name {
            push_line(text, line);
        }
    }
}

impl Summary {
    fn read(line: &str) -> Option<Self> {
        let found =
            pattern!(r"\] (\d+)(/\d+)? tests? run: (\d+) passed.* (\d+) skipped").captures(line)?;
        let count = |group: usize| found[group].parse::<u32>().ok().map(|count| count as usize);
        let stopped = found.get(2).is_some();
        Some(Self { ran: count(1)?, passed: count(3)?, skipped: count(4)?, stopped })
    }
}
