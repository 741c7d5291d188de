//! Jest's JSON report, which vitest writes too.

use std::collections::HashMap;
use std::fs;

use checkride_findings::{
    Context, Extent, Failure, Observation, Output, Status, pattern, push_line, uncoloured,
};
use serde::Deserialize;

use crate::tools::js_tests::{self, frame_in, is_focused, without_frames};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
    #[serde(default)]
    was_interrupted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    /// Why the file failed to load. Jest puts its tests' failures here too.
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Report = output.report().or_else(|| output.json())?;
    let console = Console::read(output, cx);
    let mut seen = Observation { explained: !console.complained, ..Observation::default() };
    let mut unloaded = 0;
    for file in &report.test_results {
        let unit = cx.file(&file.name);
        let before = seen.failures.len();
        let skipped = std::cell::LazyCell::new(|| skipped_status(&file.name));
        for test in &file.assertion_results {
            let name = [&test.ancestor_titles[..], std::slice::from_ref(&test.title)].concat();
            let name = name.join(" > ");
            let status = match test.status.as_str() {
                "passed" => Status::Passed,
                "failed" => Status::Failed,
                _ => *skipped,
            };
            seen.coverage.record(&unit, &name, status);
            if status == Status::Failed {
                seen.failures.push(test.failure(&unit, &name, console.text(&unit, &name), cx));
            }
        }
        let message = uncoloured(&file.message);
        let broken =
            message.contains(JEST_UNLOADED) || !(message.is_empty() || message.contains('●'));
        if broken {
            unloaded += 1;
            seen.failures.push(load_failure(&unit, &message, console.text(&unit, "")));
        }
        seen.explained &= file.status != "failed" || seen.failures.len() > before;
        seen.coverage.units.insert(unit, Extent::whole_if(!broken));
    }
    seen.explained &= console.failed_suites <= unloaded;
    seen.complete = !report.was_interrupted;
    Some(seen)
}

const JEST_UNLOADED: &str = "● Test suite failed to run";

/// The report says the same of a skipped test and of one that `.only` or a filter left out.
fn skipped_status(file: &str) -> Status {
    let skips = pattern!(r"\.(skip|todo|skipIf|runIf)\b|\b(x(it|test|describe)|skip)\s*[(:]");
    match fs::read_to_string(file) {
        Ok(source) if skips.is_match(&source) && !is_focused(&source) => Status::Skipped,
        _ => Status::NotRun,
    }
}

impl Test {
    fn failure(&self, unit: &str, name: &str, shown: Option<&str>, cx: &Context<'_>) -> Failure {
        let text = self.failure_messages.as_deref().unwrap_or_default().join("\n");
        let text = uncoloured(&text);
        let at = frame_in(unit, &text, cx);
        // vitest's report shortens the values; only its console has the difference between them.
        let difference =
            shown.into_iter().flat_map(str::lines).filter(|l| l.starts_with(['+', '-']));
        let reason = without_frames(&text).chain(difference).collect::<Vec<_>>().join("\n");
        Failure::test(unit, name, at, &reason, shown.unwrap_or(&text))
    }
}

fn load_failure(unit: &str, text: &str, shown: Option<&str>) -> Failure {
    let mut lines = text.lines().map(str::trim);
    let message = lines.find(|line| !line.is_empty() && !line.starts_with('●')).unwrap_or_default();
    js_tests::load_failure(unit, message, shown.unwrap_or(text))
}

/// What the default reporter printed, which is fuller than the report.
#[derive(Default)]
struct Console {
    /// By file and test name: the index of its text. Tests that fail alike share one.
    index: HashMap<(String, String), usize>,
    texts: Vec<String>,
    /// vitest's count of files and `describe` blocks that failed outside any test.
    failed_suites: usize,
    /// Whether it names a failure that the report leaves out.
    complained: bool,
}

impl Console {
    fn read(output: &Output<'_>, cx: &Context<'_>) -> Self {
        let vitest_heading = pattern!(r"^ FAIL  (?:\|.+?\| )?(.+?)(?: > (.+)| \[ .+ \])$");
        let complaint =
            pattern!(r"^⎯+ Unhandled |^ERROR: Coverage for|^Jest: .*(threshold|[Cc]overage)");
        let complained = output.stdout().any(|line| complaint.is_match(&line));
        let mut console = Self { complained, ..Self::default() };
        let (mut jest_file, mut open) = (String::new(), false);
        for line in output.stderr() {
            console.complained |= complaint.is_match(&line);
            if let Some(found) = pattern!(r"^⎯+ Failed Suites (\d+)").captures(&line) {
                console.failed_suites = found[1].parse().unwrap_or(usize::MAX);
            }
            let heading = if let Some(found) = vitest_heading.captures(&line) {
                Some((cx.file(&found[1]), found.get(2).map_or("", |name| name.as_str()).into()))
            } else {
                line.strip_prefix("  ● ")
                    .map(|name| (jest_file.clone(), name.replace(" › ", " > ")))
            };
            if let Some(id) = heading {
                if !open || console.texts.last().is_some_and(|text| !text.is_empty()) {
                    console.texts.push(String::new());
                }
                // Namesakes cannot be told apart here, so they keep the report's text.
                let at = console.texts.len() - 1;
                console.index.entry(id).and_modify(|known| *known = usize::MAX).or_insert(at);
                open = true;
            } else if let Some(found) =
                pattern!(r"^(?:FAIL|PASS) (?:\./)?(.+?)(?: \(.* s\))?$").captures(&line)
            {
                (jest_file, open) = (cx.file(&found[1]), false);
            } else if pattern!(r"^(⎯|Test Suites: |Summary of all failing)").is_match(&line) {
                open = false;
            } else if let Some(text) = console.texts.last_mut().filter(|_| open) {
                push_line(text, &line);
            }
        }
        console
    }

    fn text(&self, file: &str, name: &str) -> Option<&str> {
        let at = self.index.get(&(file.to_owned(), name.to_owned()))?;
        self.texts.get(*at).map(String::as_str)
    }
}
