//! A row for each check, and for each tool that only `PATH` provides.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::PermissionsExt;

use checkride_engine::{Error, Processes, Repo};
use checkride_exec::{End, find_program};
use checkride_model::summary::PinSource;
use checkride_model::{Action, Builtin, Check, Command};

use super::{Category, Enablement, Row, Status, Tool};

/// How a check is refused under `requirePins`.
const UNPINNED: &str = " is not pinned; ";

/// Programs that start a tool for us.
const LAUNCHERS: [&str; 6] = ["bunx", "cargo", "mise", "npx", "pnpm", "yarn"];

pub(super) fn rows(repo: &Repo, processes: &mut Processes) -> Result<Vec<Row>, Error> {
    let plan = &repo.graph.plan;
    let selected: HashSet<_> = plan.steps.iter().map(|step| step.check).collect();
    let mut rows = Vec::new();
    let mut unpinned = BTreeMap::new();
    for (index, check) in plan.project.checks.iter().enumerate().filter(|(_, it)| !it.inactive) {
        let is_required = selected.contains(&index) && !matches!(check.action, Action::Skip(_));
        let row = Row {
            tool: Some(describe(repo, check)),
            ..Row::new(Category::Tool, &check.name, is_required)
        };
        rows.push(match &check.action {
            Action::Skip(_) => Row { status: Status::NotApplicable, ..row },
            Action::Builtin(Builtin::Schema { rules, is_confined, .. })
                if let Some(flaw) =
                    checkride_packs::schema_rules_flaw(&repo.snapshot, rules, *is_confined) =>
            {
                row.flawed(Status::Missing, &flaw)
            }
            Action::Builtin(_) => row.found("built in"),
            Action::Refuse(refusal) => row.flawed(Status::Missing, refusal),
            Action::Spawn(command) => startable(row, repo, check, command, processes)?,
        });
        if let Some(row) = unpinned_row(check, is_required) {
            let kept: &mut Option<Row> = unpinned.entry(row.name.clone()).or_default();
            if kept.as_ref().is_none_or(|kept| !kept.required) {
                *kept = Some(row);
            }
        }
    }
    rows.extend(unpinned.into_values().flatten());
    Ok(rows)
}

fn describe(repo: &Repo, check: &Check) -> Tool {
    let (command, skip) = match &check.action {
        Action::Spawn(command) => (Some(command), None),
        Action::Skip(reason) => (None, Some(reason.clone())),
        _ => (None, None),
    };
    Tool {
        slot: check.slot.clone(),
        adapter: check.adapter.clone(),
        enablement: match (&check.adapter, &skip) {
            (None, Some(reason)) if reason.starts_with("disabled") => Enablement::Disabled,
            (None, _) => Enablement::Unavailable,
            _ if check.opt_in => Enablement::OptIn,
            _ => Enablement::Default,
        },
        origin: check.origin,
        detected_by: check.detected_by.clone(),
        target: check.target.map(|at| repo.graph.plan.project.targets[at].name.clone()),
        pin_source: command.and_then(|it| it.pin_source),
        tool_version: command.and_then(|it| it.tool_version.clone()),
        skip,
    }
}

/// Finds the program, and asks it only what a run would ask first.
fn startable(
    row: Row,
    repo: &Repo,
    check: &Check,
    command: &Command,
    processes: &mut Processes,
) -> Result<Row, Error> {
    let (cwd, mut env) = (check.root.under(&repo.request.cwd), repo.request.env.clone());
    env.0.extend(command.env.iter().cloned());
    let name = command.argv.first().cloned().unwrap_or_default();
    let can_run = |path: &std::path::PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let Some(program) = find_program(&name, &cwd, &env).filter(can_run) else {
        let hint = format!("{} cannot be run. Install it, or correct the command.", name.display());
        return Ok(row.flawed(Status::Missing, hint));
    };
    let is_launcher = LAUNCHERS.iter().any(|launcher| name == *launcher);
    let row = row.found(match &command.tool_version {
        Some(version) => version.clone(),
        None if is_launcher => format!("through {}", name.display()),
        None => program.display().to_string(),
    });
    let Some(precondition) = &command.precondition else { return Ok(row) };
    let output = processes.probe(precondition.argv.clone(), cwd, env)?;
    let holds = String::from_utf8_lossy(&output.stdout).contains(&precondition.prints);
    Ok(match output.end {
        End::Exited(0) if holds => row,
        End::Exited(_) => {
            Row { found: None, ..row }.flawed(Status::Missing, &precondition.otherwise)
        }
        End::TimedOut(_) => row.flawed(Status::Unknown, "it did not answer in time".to_owned()),
        end => row.flawed(Status::Unknown, end.failure().unwrap_or_default()),
    })
}

fn unpinned_row(check: &Check, is_required: bool) -> Option<Row> {
    match &check.action {
        Action::Refuse(refusal) => {
            let row = Row::new(Category::Pin, refusal.split_once(UNPINNED)?.0, is_required);
            Some(row.flawed(Status::Missing, refusal))
        }
        Action::Spawn(command) if command.pin_source == Some(PinSource::Path) => {
            let program = command.argv.first()?.to_string_lossy();
            let tool = check.adapter.as_deref().and_then(checkride_packs::tool_of);
            // An adapter's `terraform` may stand for `tofu`, so a program names itself.
            let tool = tool.filter(|_| LAUNCHERS.contains(&&*program));
            let hint = "Another machine may run another version. Pin it in the repo.";
            let row = Row::new(Category::Pin, tool.unwrap_or(&program), false);
            Some(row.found("from PATH").flawed(Status::Outdated, hint))
        }
        _ => None,
    }
}
