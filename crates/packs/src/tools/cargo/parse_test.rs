//! `cargo test`: a build, then each test binary's results on stdout and its name on stderr.

use std::collections::HashMap;

use checkride_findings::{
    Context, Extent, Observation, Output, TestTotals, captured, pattern, push_line,
};
use checkride_model::Finding;

use super::libtest::{self, Suite};
use super::parse::{Build, read_build};

/// Doctests are named by their file, so all crates' share one unit.
const DOCTESTS: &str = "doctests";

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Build { mut seen, packages } = read_build(output, cx);
    let suites = libtest::read_suites(output.stdout());
    let log = Log::read(output, &packages);
    if suites.is_empty() && log.binaries.is_empty() && log.doc_crates == 0 {
        seen.complete = false;
        return (!seen.failures.is_empty()).then_some(seen);
    }
    let first_doc = suites.iter().position(|suite| suite.results.iter().any(|r| is_doctest(&r.0)));
    let doc_start =
        suites.len().saturating_sub(log.doc_crates).min(first_doc.unwrap_or(usize::MAX));
    let (binaries, docs) = suites.split_at(doc_start);

    let any_failed = suites.iter().any(has_failures);
    let ran_all = !any_failed || cx.has_flag("--no-fail-fast");
    seen.explained &= suites.iter().all(|suite| suite.totals.is_some())
        && log.docs_failed <= docs.iter().filter(|suite| has_failures(suite)).count();
    let owners = log.owners(binaries);
    seen.explained &= owners.is_some();
    seen.complete &= seen.explained && ran_all;
    if !ran_all || log.binaries.is_empty() {
        seen.coverage.rest = Extent::Part;
    }

    let units = &mut seen.coverage.units;
    units.extend(log.binaries.iter().map(|binary| (binary.name.clone(), Extent::Part)));
    let all_docs = ran_all && !docs.is_empty() && docs.iter().all(|suite| suite.whole);
    units.insert(DOCTESTS.to_owned(), Extent::whole_if(all_docs));
    for (at, suite) in binaries.iter().enumerate() {
        let owners = owners.as_ref().map_or(&[][..], |owners| owners[at]);
        if let [only] = owners {
            seen.coverage.units.insert(only.name.clone(), Extent::whole_if(suite.whole));
        }
        for owner in owners {
            add(&mut seen, &owner.name, suite, &log, cx);
        }
        if owners.is_empty() {
            add(&mut seen, "tests", suite, &log, cx);
        }
    }
    for suite in docs {
        add(&mut seen, DOCTESTS, suite, &log, cx);
    }
    seen.coverage.totals =
        suites.iter().filter_map(|suite| suite.totals).reduce(|a, b| TestTotals {
            passed: a.passed + b.passed,
            failed: a.failed + b.failed,
            ignored: a.ignored + b.ignored,
        });
    Some(seen)
}

fn add(seen: &mut Observation, unit: &str, suite: &Suite, log: &Log, cx: &Context<'_>) {
    for (name, status) in &suite.results {
        seen.coverage.record(unit, without_line(name), *status);
    }
    for name in suite.failed() {
        let text = suite.texts.get(name).or(log.panics.get(name)).map_or("", String::as_str);
        let mut failure = libtest::failure(unit, without_line(name), text, cx);
        // A doctest's panic names a line of the program that rustdoc generated.
        if let Some(found) = pattern!(r"^(?<file>.+?) - .*\(line (?<line>\d+)\)$").captures(name) {
            let Finding { file, line, column, .. } = captured(&found, cx);
            failure.finding = Finding { file, line, column, ..failure.finding };
        }
        seen.failures.push(failure);
    }
}

fn has_failures(suite: &Suite) -> bool {
    suite.failed().next().is_some()
}

fn is_doctest(name: &str) -> bool {
    name.ends_with(')') && name.contains(" (line ")
}

fn without_line(name: &str) -> &str {
    name.rsplit_once(" (line ").map_or(name, |(name, _)| name)
}

/// What cargo says on stderr while the tests run.
#[derive(Default)]
struct Log {
    binaries: Vec<Binary>,
    doc_crates: usize,
    docs_failed: usize,
    /// Panics that were not captured, by test.
    panics: HashMap<String, String>,
}

struct Binary {
    name: String,
    failed: bool,
}

impl Log {
    fn read(output: &Output<'_>, packages: &HashMap<String, String>) -> Self {
        let running = pattern!(r"^     Running (?:unittests )?(.+) \(.*/(([^/]+)-[0-9a-f]+)\)$");
        let panic = pattern!(r"^thread '(.+)' (\(\d+\) )?panicked at ");
        let mut log = Self::default();
        let mut panicking = None;
        for line in output.stderr() {
            if let Some(found) = running.captures(&line) {
                let package = packages.get(&found[2]).map_or(&found[3], String::as_str);
                let name = format!("{package} {}", &found[1]);
                log.binaries.push(Binary { name, failed: false });
            } else if line.starts_with("   Doc-tests ") {
                log.doc_crates += 1;
            } else if line.starts_with("error: doctest failed") {
                log.docs_failed += 1;
            } else if line.starts_with("error: test failed") {
                log.binaries.last_mut().into_iter().for_each(|binary| binary.failed = true);
            } else if let Some(found) = panic.captures(&line) {
                panicking = Some(found[1].to_owned());
            }
            panicking.take_if(|_| line.is_empty() || line.starts_with("error: "));
            if let Some(test) = &panicking {
                push_line(log.panics.entry(test.clone()).or_default(), &line);
            }
        }
        log
    }

    /// For each suite, the binaries that may have printed it. `None` if they fail differently.
    ///
    /// The streams agree only in their order, and a binary with its own harness prints no suite.
    /// Failures appear on both streams, so they bring the two back in step.
    fn owners(&self, suites: &[Suite]) -> Option<Vec<&[Binary]>> {
        if self.binaries.is_empty() {
            return Some(vec![&[]; suites.len()]);
        }
        let mut failed = self.binaries.iter().filter(|binary| binary.failed);
        let mut stretches = self.binaries.split(|binary| binary.failed);
        let mut owners = Vec::new();
        for passing in suites.split(has_failures) {
            let binaries = stretches.next()?;
            if binaries.len() == passing.len() {
                owners.extend(binaries.chunks(1));
            } else {
                owners.extend(passing.iter().map(|_| binaries));
            }
            owners.extend(failed.next().map(std::slice::from_ref));
        }
        stretches.next().is_none().then_some(owners)
    }
}
