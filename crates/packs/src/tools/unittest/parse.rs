//! What unittest prints on stderr: if verbose, a line as each test starts; then a section for each
//! failure, and the totals. It names no file for a pass, so all tests form one unit.

use std::collections::HashMap;

use checkride_findings::{
    Context, Extent, Failure, Observation, Output, Stage, Status, TestTotals, captured, pattern,
    push_line,
};
use checkride_model::Finding;

const UNLOADED: &str = "unittest.loader._FailedTest.";

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let start = pattern!(r"^(\w+) \(([\w.-]+)\)(?: \.\.\. |$)");
    let heading = pattern!(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+) \(([\w.-]+)\)(.*)$");
    let (mut started, mut sections) = (Vec::<(String, Status)>::new(), Vec::<Section>::new());
    let (mut previous, mut ran, mut counts) = (String::new(), None, None);
    for line in output.stderr() {
        let is_below = |rule: char| previous.len() == 70 && previous.chars().all(|c| c == rule);
        if let Some(found) = heading.captures(&line).filter(|_| is_below('=')) {
            let (test, case) = (id(&found[1], &found[2]), found[3].to_owned());
            sections.push(Section { test, case, text: String::new() });
        } else if let Some(found) = pattern!(r"^Ran (\d+) tests? in ").captures(&line) {
            ran = found[1].parse::<usize>().ok();
        } else if ran.is_some() && pattern!(r"^(OK|FAILED|NO TESTS RAN)( \(.*\))?$").is_match(&line)
        {
            counts = Some(line.clone());
        } else if let Some(section) = sections.last_mut() {
            if ran.is_none() && !pattern!(r"^(={70}|-{70})$").is_match(&line) {
                push_line(&mut section.text, &line);
            }
        } else {
            started.extend(start.captures(&line).map(|it| (id(&it[1], &it[2]), Status::Passed)));
            let is_skipped =
                pattern!(r"(^|\.\.\. )(skipped ['\x22]|expected failure$)").is_match(&line);
            if let Some(last) = started.last_mut().filter(|_| is_skipped && !line.starts_with("  "))
            {
                last.1 = Status::Skipped;
            }
        }
        previous = line;
    }
    let (ran, counts) = ran.zip(counts)?;
    let count = |names: &[&str]| -> usize {
        let all = pattern!(r"[(,] ?([a-z ]+)=(\d+)").captures_iter(&counts);
        all.filter(|it| names.contains(&&it[1]))
            .filter_map(|it| it[2].parse::<u32>().ok())
            .map(|n| n as usize)
            .sum()
    };
    let explained = sections.len() == count(&["failures", "errors", "unexpected successes"]);
    let mut failures: Vec<Failure> = Vec::new();
    let mut failed = HashMap::new();
    for section in &sections {
        // A subtest that passes is not named, so only its test can be seen to be fixed.
        let failure = section.failure(cx);
        let at = *failed.entry(&section.test).or_insert(failures.len());
        match failures.get_mut(at) {
            Some(first) => {
                push_line(&mut first.reason, &failure.reason);
                push_line(&mut first.detail, &format!("\n{}", failure.detail));
            }
            None => failures.push(failure),
        }
    }
    let mut seen = Observation { explained, ..Observation::of(failures, explained) };
    for (test, status) in started.iter().filter(|(test, _)| !failed.contains_key(test)) {
        seen.coverage.record("", test, *status);
    }
    failed.keys().for_each(|test| seen.coverage.record("", test, Status::Failed));
    let ignored = count(&["skipped", "expected failures"]);
    let passed = ran.saturating_sub(ignored + failed.len());
    let totals = TestTotals { passed, failed: failed.len(), ignored };
    seen.coverage.totals = Some(totals).filter(|it| *it != TestTotals::default());
    // A failure may keep other tests from running.
    let named_all = failed.is_empty() && started.len() >= ran && !cx.has_flag("-k");
    seen.coverage.units.insert(String::new(), Extent::whole_if(named_all));
    seen.coverage.closes_unchecked = failed.is_empty();
    Some(seen)
}

/// Before Python 3.11 the brackets hold only the class.
fn id(method: &str, scope: &str) -> String {
    match scope.strip_suffix(method).is_some_and(|rest| rest.ends_with('.')) {
        true => scope.to_owned(),
        false => format!("{scope}.{method}"),
    }
}

struct Section {
    test: String,
    /// A subtest's parameters.
    case: String,
    text: String,
}

impl Section {
    fn failure(&self, cx: &Context<'_>) -> Failure {
        let frames = pattern!(r#"(?m)^  File "(?<file>[^<].*)", line (?<line>\d+)"#);
        let frames = frames.captures_iter(&self.text).map(|found| captured(&found, cx));
        let is_ours =
            |at: &Finding| !at.file.starts_with('/') && !at.file.contains("site-packages/");
        let at = frames.into_iter().find(is_ours).unwrap_or_default();
        let trace =
            self.text.rsplit("Traceback (most recent call last):\n").next().unwrap_or_default();
        let raised = trace.lines().skip_while(|line| line.starts_with("  "));
        let reason = raised.collect::<Vec<_>>().join("\n");
        let reason = Some(reason.trim())
            .filter(|it| !it.is_empty())
            .unwrap_or("passed, but is expected to fail");
        if let Some(module) = self.test.strip_prefix(UNLOADED) {
            let message = reason.lines().next().unwrap_or_default().to_owned();
            let finding = Finding { rule: "load".to_owned(), message, gates: true, ..at };
            let detail = format!("FAILED to load {module}\n{}", self.text.trim_end());
            return Failure { detail, ..Failure::diagnostic(finding, module, Stage::Syntax) };
        }
        let detail = format!("FAILED {}{}\n{}", self.test, self.case, self.text.trim_end());
        Failure { detail, ..Failure::test("", &self.test, at, reason, "") }
    }
}
