//! What `audit` prints.

use checkride_engine::{self as engine, Audit, Audited, Error};
use checkride_model::Env;
use checkride_report::plain;

use crate::args::RunFlags;
use crate::output::{json, plain_lines, print, reporter};
use crate::reports::Fence;

const PATHS_SHOWN: usize = 10;
const MISSING_SHOWN: usize = 3;

pub fn audit(flags: &RunFlags, env: Env) -> Result<u8, Error> {
    let fence = Fence::on_github(flags.json, &env);
    let request = flags.request(env);
    let mut reporter = reporter(flags.json, &request);
    let audit = engine::audit(&request, &mut |event| reporter.event(event))?;
    drop((reporter, fence));
    let text = match flags.json {
        true => json(&audit),
        false => audit.checks.iter().map(section).chain([verdict(&audit)]).collect(),
    };
    let code = print(&text, audit.exit_code);
    audit.signal.map_or(Ok(code), |signal| signal.reraise())
}

fn section(check: &Audited) -> String {
    let name = plain(&check.name);
    let mut lines = Vec::new();
    lines.extend(
        check.incomplete.iter().map(|it| format!("⚠ {name} was not audited in full: {it}")),
    );
    if !check.uncovered.is_empty() {
        lines.push(format!("✘ {name} depends on what its key does not cover:"));
    }
    let shown = check.uncovered.iter().take(PATHS_SHOWN);
    lines.extend(shown.map(|read| format!("    {:<4}  {}", read.access, read.path)));
    if check.uncovered.len() > PATHS_SHOWN {
        lines.push(format!("    … and {} more", check.uncovered.len() - PATHS_SHOWN));
    }
    lines.extend(
        check.remedies.iter().map(|it| format!("  In {}, set {}", it.at.join("."), it.line)),
    );
    if let missing @ [_, ..] = &check.missing_outside[..] {
        let (count, some) = (missing.len(), missing[..missing.len().min(MISSING_SHOWN)].join(", "));
        lines.push(format!("· {name} looked in vain for {count} path(s) outside the repo: {some}"));
    }
    plain_lines(&lines)
}

fn verdict(audit: &Audit) -> String {
    let count = |is: fn(&Audited) -> bool| audit.checks.iter().filter(|check| is(check)).count();
    let all = audit.checks.len();
    match (count(|it| it.incomplete.is_some()), count(|it| !it.uncovered.is_empty())) {
        _ if all == 0 => "⚠ no selected check starts a program, so nothing was audited\n".into(),
        (0, 0) => format!("✔ the keys of {all} check(s) cover all that they read\n"),
        (0, wrong) => format!("✘ {wrong} of {all} check(s) read more than their keys cover\n"),
        (unsure, _) => {
            format!("⚠ no verdict: {unsure} of {all} check(s) were not audited in full\n")
        }
    }
}
