//! What `doctor` prints.

use std::collections::HashSet;

use checkride_engine::{Error, Events};
use checkride_model::Env;
use checkride_model::summary::NO_TOOL;
use checkride_report::plain;
use checkride_setup::doctor::{Category, Diagnosis, Enablement, Row, Status, diagnose};

use crate::args::RunFlags;
use crate::output::{json, print};

const GROUPS: [(Category, &str); 5] = [
    (Category::Env, "ENVIRONMENT"),
    (Category::Install, "INSTALL"),
    (Category::Tool, "CHECKS"),
    (Category::Pin, "UNPINNED TOOLS"),
    (Category::Workspace, "WORKSPACE"),
];

pub fn doctor(flags: &RunFlags, env: Env, warnings: Events) -> Result<u8, Error> {
    let diagnosis = diagnose(&flags.request(env), warnings)?;
    let text = if flags.json { json(&diagnosis) } else { text(&diagnosis) };
    Ok(print(&text, u8::from(!diagnosis.ok)))
}

fn text(diagnosis: &Diagnosis) -> String {
    let mut lines = Vec::new();
    if diagnosis.has_packages {
        lines.push(format!("package manager: {}", diagnosis.package_manager));
    }
    let pack = diagnosis.pack.map(|pack| format!(" ({pack})")).unwrap_or_default();
    lines.push(format!("mode: {}{pack}", diagnosis.mode));
    for target in &diagnosis.targets {
        lines.push(format!("target: {} ({} at {})", target.name, target.pack, target.root));
    }
    let width = diagnosis.checks.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    for (category, heading) in GROUPS {
        let rows = diagnosis.checks.iter().filter(|row| row.category == category);
        let (empty, rows): (Vec<_>, Vec<_>) = rows.partition(|row| has_no_tool(row));
        if !rows.is_empty() || !empty.is_empty() {
            lines.extend([String::new(), heading.to_owned()]);
        }
        for row in rows {
            lines.push(format!("  {} {:<width$}  {}", mark(row.status), row.name, details(row)));
            let hint = row.hint.iter().flat_map(|hint| hint.lines());
            lines.extend(hint.map(|line| format!("      {line}")));
        }
        let mut seen = HashSet::new();
        let slots = empty.iter().filter_map(|row| Some(&*row.tool.as_ref()?.slot));
        let slots = Vec::from_iter(slots.filter(|slot| seen.insert(*slot)));
        lines.extend(
            (!slots.is_empty()).then(|| format!("  slots with no tool: {}", slots.join(", "))),
        );
    }
    let table = diagnosis.repo_checks.table();
    lines.extend((!table.is_empty()).then(String::new).into_iter().chain(table));
    let failed = diagnosis.checks.iter().filter(|row| row.is_problem());
    lines.push(String::new());
    lines.push(match failed.map(|row| &*row.name).collect::<Vec<_>>().join(", ") {
        _ if diagnosis.ok => "✔ ready to run".to_owned(),
        names => format!("✘ not ready: {names}"),
    });
    lines.iter().map(|line| plain(line.trim_end()) + "\n").collect()
}

fn has_no_tool(row: &Row) -> bool {
    row.tool.as_ref().is_some_and(|tool| tool.skip.as_deref() == Some(NO_TOOL))
}

fn mark(status: Status) -> char {
    match status {
        Status::Ok => '✔',
        Status::Outdated => '⚠',
        Status::Missing | Status::Unknown => '✘',
        Status::NotApplicable => '·',
    }
}

fn details(row: &Row) -> String {
    let tool = row.tool.as_ref();
    let parts = [
        tool.and_then(|tool| tool.adapter.clone()),
        row.found.clone(),
        row.expected.as_ref().map(|expected| format!("(wants {expected})")),
        tool.and_then(|tool| tool.skip.clone()),
        tool.filter(|tool| tool.enablement == Enablement::OptIn).map(|_| "(opt-in)".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
