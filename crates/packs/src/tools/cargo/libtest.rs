//! The text that Rust's own test harness prints, and the panics in it.

use std::collections::{HashMap, HashSet};

use checkride_findings::{Context, Failure, Status, TestTotals, captured, pattern, push_line};
use checkride_model::Finding;

/// The output of one test binary.
#[derive(Default)]
pub(crate) struct Suite {
    announced: usize,
    pub results: Vec<(String, Status)>,
    /// What each failed test printed.
    pub texts: HashMap<String, String>,
    /// `None` if the binary died, or its counts disagree.
    pub totals: Option<TestTotals>,
    /// Whether `results` names every test that the binary has.
    pub whole: bool,
    /// The names under the last `failures:` heading; `None` while results are still coming.
    listed: Option<Vec<String>>,
    printing: Option<String>,
}

pub(crate) fn read_suites(lines: impl Iterator<Item = String>) -> Vec<Suite> {
    let mut suites: Vec<Suite> = Vec::new();
    for line in lines {
        let open = suites.last_mut().filter(|suite| suite.totals.is_none());
        // What a test printed comes after its results, and may hold another harness's output.
        let quoting = open.as_ref().is_some_and(|suite| suite.listed.is_some());
        match (announcement(&line).filter(|_| !quoting), open) {
            (Some(announced), _) => suites.push(Suite { announced, ..Suite::default() }),
            (None, Some(suite)) => suite.read(&line),
            (None, None) => {}
        }
    }
    suites
}

fn announcement(line: &str) -> Option<usize> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

impl Suite {
    pub fn failed(&self) -> impl Iterator<Item = &str> {
        let failed = self.results.iter().filter(|(_, status)| *status == Status::Failed);
        failed.map(|(name, _)| name.as_str())
    }

    fn read(&mut self, line: &str) {
        if line.starts_with("test result: ") && self.finish(line).is_some() {
            return;
        }
        let heading = matches!(line, "failures:" | "successes:");
        let Some(listed) = &mut self.listed else {
            self.listed = heading.then(Vec::new);
            self.results.extend(result(line));
            return;
        };
        if let Some(name) = line.strip_prefix("---- ").and_then(|l| l.strip_suffix(" stdout ----"))
        {
            self.printing = Some(name.to_owned());
            return;
        }
        if heading {
            listed.clear();
        } else if let Some(name) = line.strip_prefix("    ") {
            listed.push(name.to_owned());
        }
        if let Some(name) = &self.printing {
            push_line(self.texts.entry(name.clone()).or_default(), line);
        }
    }

    /// Takes a `test result:` line as the end only if it agrees with all that came before it.
    fn finish(&mut self, line: &str) -> Option<()> {
        let counts = pattern!(
            r"(\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured; (\d+) filtered out"
        );
        let (_, counts) = counts.captures(line)?.extract::<5>();
        let [passed, failed, ignored, measured, filtered] = counts.map(|n| n.parse::<u32>().ok());
        let [passed, failed, ignored] = [passed?, failed?, ignored?].map(|count| count as usize);
        let listed = self.listed.iter().flatten().filter(|_| failed > 0);
        let mut listed: HashSet<String> = listed.cloned().collect();
        if passed + failed + ignored + measured? as usize != self.announced
            || self.results.len() > self.announced
            || listed.len() != failed
            || !self.failed().all(|name| listed.contains(name))
        {
            return None;
        }
        // Without capture a test's own output splits its result line, so the list decides.
        for (name, status) in &mut self.results {
            if listed.remove(name) {
                *status = Status::Failed;
            } else if *status == Status::NotRun {
                *status = Status::Passed;
            }
        }
        self.results.extend(listed.into_iter().map(|name| (name, Status::Failed)));
        if let Some(text) = self.printing.as_ref().and_then(|name| self.texts.get_mut(name)) {
            text.truncate(text.rfind("failures:\n").unwrap_or(text.len()));
        }
        self.whole = filtered? == 0 && self.results.len() == self.announced;
        self.totals = Some(TestTotals { passed, failed, ignored });
        Some(())
    }
}

fn result(line: &str) -> Option<(String, Status)> {
    let (mut name, outcome) = line.strip_prefix("test ")?.split_once(" ... ")?;
    for mode in [" - should panic", " - compile fail", " - compile"] {
        name = name.strip_suffix(mode).unwrap_or(name);
    }
    let status = match outcome {
        "ok" => Status::Passed,
        "FAILED" => Status::Failed,
        _ if outcome == "ignored" || outcome.starts_with("ignored, ") => Status::Skipped,
        _ => Status::NotRun,
    };
    Some((name.to_owned(), status))
}

/// A failed test, placed at its first panic. The panic's message is its reason.
pub(crate) fn failure(unit: &str, name: &str, text: &str, cx: &Context<'_>) -> Failure {
    let panic = pattern!(
        r"(?m)^(thread '.*' (\(\d+\) )?panicked|note: test did not panic as expected) at (?<file>.+):(?<line>\d+):(?<column>\d+):?$"
    );
    let advice = pattern!(r"(?m)^note: run with `RUST_BACKTRACE=1`.*\n?");
    let text = advice.replace_all(text, "");
    let (at, reason) = match panic.captures(&text) {
        Some(found) if found[0].ends_with(':') => {
            (captured(&found, cx), &text[found.get_match().end()..])
        }
        Some(found) => (captured(&found, cx), "test did not panic as expected"),
        None => (Finding::default(), &text[text.find("Error: ").unwrap_or(0)..]),
    };
    let reason = pattern!(r"(?mi)^stack backtrace:").split(reason).next().unwrap_or(reason);
    Failure::test(unit, name, at, reason.trim(), &text)
}
