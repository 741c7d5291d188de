//! Stryker's report: the score, and where the tests let mutants live.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use checkride_report::{code, prose, short};
use serde::Deserialize;

use super::bullets;
use super::qa::Reading;
use crate::text::listed;

const MAX_FILES: usize = 8;
const SAMPLED_FILES: usize = 3;
const SAMPLES: usize = 3;

#[derive(Deserialize)]
struct Report {
    files: BTreeMap<String, File>,
}

#[derive(Deserialize)]
struct File {
    mutants: Vec<Mutant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mutant {
    status: String,
    mutator_name: String,
    replacement: Option<String>,
    location: Location,
}

#[derive(Deserialize)]
struct Location {
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

struct Tally<'a> {
    path: &'a str,
    detected: usize,
    undetected: Vec<&'a Mutant>,
}

pub(super) fn read(bytes: &[u8]) -> Option<Reading> {
    let report: Report = serde_json::from_slice(bytes).ok()?;
    let mut files: Vec<_> = report.files.iter().map(|(path, file)| tally(path, file)).collect();
    let detected: usize = files.iter().map(|file| file.detected).sum();
    files.retain(|file| !file.undetected.is_empty());
    // With as many undetected, fewer detected is the lower score.
    files.sort_by_key(|file| (Reverse(file.undetected.len()), file.detected, file.path));
    let undetected: Vec<_> = files.iter().flat_map(|file| &file.undetected).collect();
    let all = detected + undetected.len();
    let headline = match all {
        0 => "no mutant was tested".to_owned(),
        _ => format!("score {}, {} of {all} undetected", score(detected, all), undetected.len()),
    };
    let mut details = String::new();
    for (rank, file) in files.iter().take(MAX_FILES).enumerate() {
        let (path, missed) = (code(&short(file.path)), file.undetected.len());
        let score = score(file.detected, file.detected + missed);
        details += &format!("- {path}: {missed} undetected, score {score}\n");
        let samples = file.undetected.iter().take(if rank < SAMPLED_FILES { SAMPLES } else { 0 });
        details.extend(samples.map(|mutant| format!("  - {}\n", sample(mutant))));
    }
    details += &bullets((!undetected.is_empty()).then(|| by_mutator(&undetected)));
    Some(Reading { headline, details })
}

fn tally<'a>(path: &'a str, file: &'a File) -> Tally<'a> {
    let with = |statuses: [&'static str; 2]| {
        file.mutants.iter().filter(move |mutant| statuses.contains(&mutant.status.as_str()))
    };
    let undetected = with(["Survived", "NoCoverage"]).collect();
    Tally { path, detected: with(["Killed", "Timeout"]).count(), undetected }
}

fn score(detected: usize, all: usize) -> String {
    format!("{:.1}%", 100.0 * detected as f64 / all as f64)
}

fn sample(mutant: &Mutant) -> String {
    let Mutant { status, mutator_name, replacement, location } = mutant;
    let replacement =
        replacement.as_ref().map(|it| format!(": {}", code(&short(&format!("{it:.80}")))));
    let (line, mutator) = (location.start.line, prose(mutator_name));
    format!("line {line}, {mutator}, {status}{}", replacement.unwrap_or_default())
}

fn by_mutator(undetected: &[&&Mutant]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for mutant in undetected {
        *counts.entry(&mutant.mutator_name).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let counts = counts.iter().map(|(name, count)| format!("{} {count}", prose(name)));
    format!("Undetected, by mutator: {}", listed(counts.collect()))
}
