//! `cargo machete`: unused dependencies, listed under their manifest.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let mut lines = output.stdout();
    lines.find(|line| line.starts_with("cargo-machete "))?;
    let (mut findings, mut manifest) = (Vec::new(), String::new());
    for line in lines {
        if let Some(dependency) = line.strip_prefix('\t') {
            let message = format!("unused dependency `{dependency}`");
            let file = manifest.clone();
            findings.push(Finding { file, message, gates: true, ..Finding::default() });
        } else if let Some((_, path)) = line.split_once(" -- ") {
            manifest = cx.file(path.trim_start_matches("./").trim_end_matches(':'));
        }
    }
    let stopped = output.stderr().any(|line| line.to_lowercase().starts_with("error"));
    Some(Observation::of(findings, !stopped))
}
