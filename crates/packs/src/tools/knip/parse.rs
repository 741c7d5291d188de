//! `knip --reporter json`: for each file, a list for each kind of issue.

use checkride_findings::{Context, Observation, Output};
use checkride_model::Finding;
use serde_json::Value;

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let report: Value = output.json()?;
    let mut findings = Vec::new();
    // Knip 5 lists unused files apart.
    for file in report["files"].as_array().into_iter().flatten() {
        findings.push(finding(cx.file(file.as_str()?), "files", file));
    }
    for entry in report["issues"].as_array()? {
        let file = cx.file(entry["file"].as_str()?);
        for (kind, issues) in entry.as_object()?.iter().filter(|(kind, _)| *kind != "owners") {
            let by_owner = issues.as_object().into_iter().flat_map(|table| table.values());
            let lists = [issues].into_iter().chain(by_owner).filter_map(Value::as_array);
            findings.extend(lists.flatten().map(|issue| finding(file.clone(), kind, issue)));
        }
    }
    Some(Observation::of(findings, true))
}

/// Duplicate exports come as one list.
fn finding(file: String, kind: &str, issue: &Value) -> Finding {
    let all = issue.as_array().map_or(std::slice::from_ref(issue), Vec::as_slice);
    let names: Vec<_> = all.iter().filter_map(|it| it["name"].as_str().or(it.as_str())).collect();
    let number = |key: &str| u32::try_from(all.first()?[key].as_u64()?).ok();
    Finding {
        file,
        line: number("line"),
        column: number("col"),
        rule: kind.to_owned(),
        message: names.join(", "),
        severity: None,
        gates: true,
    }
}
