//! pytest: the report of our plugin where it ran, else the text on stdout.

use std::collections::{BTreeMap, BTreeSet};

use checkride_findings::{
    Context, Coverage, Extent, Failure, Observation, Output, Stage, Status, captured, pattern,
    push_line,
};
use checkride_model::Finding;
use serde::Deserialize;

use super::pretty::Pretty;

/// The source of the plugin that writes the report.
pub const PLUGIN: &str = include_str!("ck_pytest.py");

const SUMMARY: &str = "short test summary info";

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut seen = match output.report() {
        Some(report) => read_report(report, cx),
        None => read_text(output, cx)?,
    };
    // What is raised after the last test is in no report, and may leave the exit code at 1.
    let crash =
        pattern!(r"^(  \+ Exception Group )?Traceback \(most recent|^Exit: |^INTERNALERROR>");
    seen.explained &= !output.stderr().any(|line| crash.is_match(&line));
    Some(seen)
}

#[derive(Deserialize)]
struct Report {
    /// By node id: every test that was collected, and each file that could not be.
    nodes: BTreeMap<String, Node>,
    /// The files whose tests are all among `nodes`.
    listed: Vec<String>,
    /// False if a plugin failed the run, as a coverage threshold does.
    explained: bool,
    stopped: bool,
}

#[derive(Deserialize)]
struct Node {
    outcome: Outcome,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Collected,
    Passed,
    Failed,
    Skipped,
    Loaded,
    Unloadable,
}

fn read_report(report: Report, cx: &Context<'_>) -> Observation {
    let Report { nodes, listed, explained, stopped } = report;
    let mut seen = Observation { complete: !stopped, explained, ..Observation::default() };
    seen.coverage.units.extend(listed.iter().map(|file| (cx.file(file), Extent::Whole)));
    for (id, Node { outcome, text }) in &nodes {
        let (file, name) = split_id(id, cx);
        let status = match outcome {
            Outcome::Collected => Status::NotRun,
            Outcome::Passed => Status::Passed,
            Outcome::Skipped => Status::Skipped,
            Outcome::Failed => {
                seen.failures.push(test_failure(id, text, cx));
                Status::Failed
            }
            Outcome::Loaded => {
                seen.coverage.units.insert(loading(id), Extent::Whole);
                continue;
            }
            Outcome::Unloadable => {
                seen.failures.push(load_failure(id, text, cx));
                seen.coverage.units.insert(file, Extent::Part);
                continue;
            }
        };
        seen.coverage.record(&file, name, status);
    }
    seen
}

/// Pairs the closing `FAILED` and `ERROR` lines with the sections above them, which share their order.
fn read_text(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let closing = pattern!(r"^(=+ )?(\d+ \w+.*|no tests ran) in [\d.]+s");
    let summary = pattern!(r"^(FAILED|ERROR) ([^\[]+?(?:\[.*?\])?)(?: - (.*))?$");
    let mut sections: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut ids: Vec<(&str, String, String)> = Vec::new();
    let (mut part, mut end, mut stopped) = (String::new(), None, false);
    let abort = pattern!(
        r"^!+ (\S*Exit|KeyboardInterrupt)\b|^INTERNALERROR>|^FAIL Required test coverage|^Coverage failure: "
    );
    let (mut aborted, mut passed) = (false, BTreeSet::new());
    let mut pretty = Pretty::default();
    for line in output.stdout() {
        if pretty.takes(&line, &part) {
            continue;
        }
        stopped |= line.starts_with("!!!");
        aborted |= abort.is_match(&line);
        if closing.is_match(&line) {
            end = Some(line);
        } else if let Some(found) = pattern!(r"^=+ (.+) =+$").captures(&line) {
            part = found[1].to_owned();
            // The last summary is the run's own. A test may have printed an earlier one.
            if part == SUMMARY {
                passed.clear();
            }
        } else if part == SUMMARY {
            passed.extend(line.strip_prefix("PASSED ").map(str::to_owned));
            ids.extend(summary.captures(&line).map(|found| {
                let part = if &found[1] == "ERROR" { "ERRORS" } else { "FAILURES" };
                (part, found[2].to_owned(), found.get(3).map_or("", |m| m.as_str()).to_owned())
            }));
        } else if pattern!(r"^_+ .*[^_ ].* _+$").is_match(&line) {
            pretty.note_section(&line, &part);
            sections.entry(part.clone()).or_default().push(String::new());
        } else if let Some(text) = sections.get_mut(&part).and_then(|texts| texts.last_mut()) {
            push_line(text, &line);
        }
    }
    if end.is_none() {
        (end, ids) = (pretty.counts, pretty.ids);
    }
    let mut failures = Vec::new();
    for part in ["ERRORS", "FAILURES"] {
        let ids: Vec<_> = ids.iter().filter(|id| id.0 == part).collect();
        let texts = sections.get(part).filter(|texts| texts.len() == ids.len());
        for (at, (_, id, message)) in ids.into_iter().enumerate() {
            let failure = if id.contains("::") { test_failure } else { load_failure };
            failures.push(failure(id, texts.map_or(message, |texts| &texts[at]), cx));
        }
    }
    let counts = pattern!(r"(\d+) (failed|error)").captures_iter(end.as_ref()?);
    let counted: usize =
        counts.filter_map(|found| found[1].parse::<u32>().ok()).map(|n| n as usize).sum();
    let explained = counted == failures.len();
    let complete = explained && !stopped;
    let mut coverage = Coverage { closes_unchecked: complete, ..Coverage::default() };
    // A test whose subtest or teardown failed is listed as passed too.
    if explained && !passed.is_empty() {
        let failed: BTreeSet<_> = ids.into_iter().map(|(_, id, _)| id).collect();
        for id in passed.union(&failed) {
            let (file, name) = split_id(id, cx);
            let status = if failed.contains(id) { Status::Failed } else { Status::Passed };
            coverage.record(&file, name, status);
        }
    }
    Some(Observation { failures, complete, explained: explained && !aborted, coverage })
}

fn split_id<'a>(id: &'a str, cx: &Context<'_>) -> (String, &'a str) {
    let (file, name) = id.split_once("::").unwrap_or((id, ""));
    (cx.file(file), name)
}

/// The unit of an error in collecting a node.
fn loading(id: &str) -> String {
    format!("loading {id}")
}

fn test_failure(id: &str, text: &str, cx: &Context<'_>) -> Failure {
    let (file, name) = split_id(id, cx);
    let mut reason = raised(text);
    if reason.is_empty() {
        // Python's own form of traceback, or a bare message.
        let said = text.lines().take_while(|line| !line.starts_with("--- Captured"));
        reason
            .extend(said.filter(|line| !line.starts_with("  ") && !line.starts_with("Traceback")));
    }
    Failure::test(&file, name, last_frame(&file, text, cx), &reason.join("\n"), text)
}

fn load_failure(id: &str, text: &str, cx: &Context<'_>) -> Failure {
    let message = raised(text).pop().or(text.lines().next()).unwrap_or_default().to_owned();
    let at = last_frame(&split_id(id, cx).0, text, cx);
    let finding = Finding { rule: "collect".to_owned(), message, gates: true, ..at };
    let outside = pattern!(r"(?m)^(/|<frozen |\.\./).*:\d+: in .*\n(    .*\n)*");
    let detail = format!("ERROR collecting {id}\n{}", outside.replace_all(text, "").trim_end());
    Failure { detail, ..Failure::diagnostic(finding, loading(id), Stage::Syntax) }
}

/// The lines that show the exception.
fn raised(text: &str) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("E "));
    lines.map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// The deepest line of `file` in a traceback.
fn last_frame(file: &str, text: &str, cx: &Context<'_>) -> Finding {
    let frames = pattern!(r"(?m)^(?<file>[^\s>].*?\.py):(?<line>\d+):").captures_iter(text);
    let inside = frames.map(|found| captured(&found, cx)).filter(|at| at.file == file).last();
    inside.unwrap_or_else(|| Finding { file: file.to_owned(), ..Finding::default() })
}
