//! `shellcheck -f json1`: one line of JSON for each batch of files.

use checkride_findings::{Context, Failure, Observation, Output, Stage};
use checkride_model::Finding;
use serde::Deserialize;

const LEVELS: [&str; 4] = ["style", "info", "warning", "error"];
/// After these it checks no more of the script: it could not parse that, or its rc file.
const STOPS: [u32; 6] = [1070, 1072, 1073, 1088, 1089, 1134];

#[derive(Deserialize)]
struct Report {
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    file: String,
    line: Option<u32>,
    column: Option<u32>,
    level: String,
    code: u32,
    #[serde(default)]
    message: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let lines = output.stdout().skip_while(|line| !line.starts_with('{'));
    let read = |line: String| serde_json::from_str::<Report>(&line).ok();
    let reports: Vec<_> = lines.map(read).collect::<Option<_>>()?;
    reports.first()?;
    let least = least_level(cx);
    let failures: Vec<_> = (reports.into_iter().flat_map(|report| report.comments))
        .map(|Comment { file, line, column, level, code, message }| {
            let gates = rank(&level).is_none_or(|rank| Some(rank) >= least);
            let (file, rule) = (cx.file(&file), format!("SC{code}"));
            let finding =
                Finding { file, line, column, rule, message, severity: Some(level), gates };
            (STOPS.contains(&code), finding)
        })
        .collect();
    let explained = !output.stderr().any(|line| line.contains("openBinaryFile"));
    let complete = explained && failures.iter().all(|(stops, _)| !stops);
    let failures = failures.into_iter().map(|(stops, finding)| {
        Failure::diagnostic(finding, "", if stops { Stage::Syntax } else { Stage::Lints })
    });
    Some(Observation { explained, ..Observation::of(failures, complete) })
}

/// From the last `-S` or `--severity`, however its value is attached.
fn least_level(cx: &Context<'_>) -> Option<usize> {
    let words: Vec<_> = cx.argv.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let value =
        |at: usize| match words[at].strip_prefix("--severity").or(words[at].strip_prefix("-S"))? {
            "" => words.get(at + 1).copied(),
            attached => Some(attached.trim_start_matches('=')),
        };
    rank((0..words.len()).rev().find_map(value).filter(|_| !cx.is_wrapped(&["shellcheck"]))?)
}

fn rank(level: &str) -> Option<usize> {
    LEVELS.iter().position(|known| *known == level)
}
