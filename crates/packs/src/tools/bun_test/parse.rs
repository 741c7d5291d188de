//! What `bun test` prints on stderr: a heading for each file, and each error above its test's line.

use checkride_findings::{
    Context, Extent, Failure, Observation, Output, Status, TestTotals, pattern, push_line,
};

use crate::tools::js_tests::{frame_in, load_failure, names_all, without_frames};

const UNHANDLED: &str = "# Unhandled error between tests";

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let heading = pattern!(r"^(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?):$");
    let result = pattern!(r"^(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.*?)(?: \[[\d.]+m?s\])?$");
    let count = pattern!(r"^ *(\d+) (pass|fail|skip|todo)$");
    let mut seen = Observation::default();
    let (mut file, mut text) = (String::new(), String::new());
    let (mut totals, mut rules, mut is_recap) = (TestTotals::default(), None, false);
    for line in output.stderr() {
        if let Some(found) = heading.captures(&line) {
            (file, is_recap) = (cx.file(&found[1]), false);
            text.clear();
            seen.coverage.units.insert(file.clone(), Extent::whole_if(names_all(&file, cx)));
        } else if pattern!(r"^\d+ tests? (failed|skipped|todo):$").is_match(&line) {
            is_recap = true;
        } else if let Some(found) = result.captures(&line).filter(|_| !is_recap) {
            let (name, text) = (&found[2], std::mem::take(&mut text));
            let status = match &found[1] {
                "(pass)" | "✓" => Status::Passed,
                "(fail)" | "✗" => Status::Failed,
                _ => Status::Skipped,
            };
            seen.coverage.record(&file, name, status);
            if status == Status::Failed {
                let at = frame_in(&file, &text, cx);
                seen.failures.push(Failure::test(&file, name, at, &reason(&text), &text));
                // A hook has no name, and the tests that it stops are left out.
                if name.ends_with("(unnamed)") {
                    seen.coverage.units.insert(file.clone(), Extent::Part);
                }
            }
        } else if line == UNHANDLED {
            rules = Some(0);
            text.clear();
        } else if let Some(passed) = rules.filter(|_| line.starts_with("-----")) {
            rules = (passed == 0).then_some(1);
            if rules.is_none() {
                let text = std::mem::take(&mut text);
                let reason = reason(&text);
                seen.failures.push(load_failure(&file, reason.lines().next().unwrap_or(""), &text));
                seen.coverage.units.insert(file.clone(), Extent::Part);
            }
        } else if let Some(found) = count.captures(&line) {
            let number = found[1].parse().unwrap_or_default();
            match &found[2] {
                "pass" => totals = TestTotals { passed: number, ..TestTotals::default() },
                "fail" => totals.failed = number,
                _ => totals.ignored = totals.ignored.saturating_add(number),
            }
        } else if pattern!(r"^Ran \d+ tests? across \d+ files?\.").is_match(&line) {
            seen.complete = true;
        } else if !line.starts_with("::") {
            push_line(&mut text, &line);
        }
    }
    // Under a coding agent it names only the failures, and a filter names nothing that it leaves out.
    let named = seen.coverage.totals.unwrap_or_default();
    let is_filtered = ["-t", "--test-name-pattern", "--only"].iter().any(|it| cx.has_flag(it));
    if (named.passed, named.ignored) != (totals.passed, totals.ignored) || is_filtered {
        seen.coverage.units.values_mut().for_each(|extent| *extent = Extent::Part);
    }
    seen.coverage.totals = Some(totals).filter(|it| *it != TestTotals::default());
    seen.explained = seen.failures.len() >= totals.failed;
    seen.complete.then_some(seen)
}

/// An error, less the lines of source above it and its stack trace.
fn reason(text: &str) -> String {
    let is_source = |line: &&str| pattern!(r"^\s*(\d+ \|.*|\^?)$").is_match(line);
    let lines = Vec::from_iter(without_frames(text).filter(|line| !is_source(line)));
    if lines.is_empty() { "failed".to_owned() } else { lines.join("\n") }
}
