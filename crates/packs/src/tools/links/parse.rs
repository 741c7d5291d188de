//! The built-in `links` check: `{"ok":true}`, or a list of broken links.

use checkride_findings::{Context, Observation, Output, in_file};
use checkride_model::Finding;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(untagged)]
enum Report {
    Broken(Vec<Link>),
    Clean { ok: bool },
}

#[derive(Deserialize)]
struct Link {
    file: String,
    line: u32,
    link: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let links = match output.json().or_else(|| output.report())? {
        Report::Broken(links) => links,
        Report::Clean { ok } => ok.then(Vec::new)?,
    };
    let findings = links.into_iter().map(|Link { file, line, link }| Finding {
        line: Some(line),
        ..in_file(&file, format!("broken link: {link}"), cx)
    });
    Some(Observation::of(findings, true))
}
