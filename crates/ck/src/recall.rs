//! Bare `ck` and `ck show`: what the stored baselines hold.

use checkride_findings::delta::Known;

use crate::history::{self, Baseline};
use crate::tree::{Head, Tree};
use crate::{Error, counted, verdict};

pub fn list() -> Result<String, Error> {
    let tree = Tree::here()?;
    let baselines = history::on_branch(&tree)?;
    let place = match &tree.head {
        Head::Branch(name) => format!("on {name}"),
        Head::Detached(commit) => format!("at {commit:.12}"),
        Head::NoGit => "in this directory".to_owned(),
    };
    let count = if baselines.is_empty() { "no".to_owned() } else { baselines.len().to_string() };
    let mut text = format!("ck: {} {place}\n", counted(count, "baseline"));
    for baseline in &baselines {
        let runs = counted(baseline.ledger.runs, "run");
        let (command, totals) = (command(baseline), &baseline.totals);
        text += &format!("  {command}   {totals}   {runs}, {}\n", ago(baseline));
    }
    Ok(text)
}

pub fn show(id: &str) -> Result<String, Error> {
    let baselines = history::on_branch(&Tree::here()?)?;
    if id == "all" {
        return Ok(baselines.iter().map(all_known).collect());
    }
    let mut found: Vec<(&Baseline, &Known)> = baselines
        .iter()
        .filter_map(|b| Some((b, b.ledger.failures.iter().find(|k| k.identity.id() == id)?)))
        .collect();
    found.sort_by_key(|(_, known)| !known.is_failing());
    let (_, newest) = found.first().ok_or_else(|| Error::UnknownId(id.to_owned()))?;
    let mut text = format!("{}\n\n", newest.failure.detail.trim_end());
    for (baseline, known) in found {
        let state = match known.runs_unseen() {
            0 => format!("failing for {}", counted(known.streak(), "run")),
            runs => format!("not seen for {}", counted(runs, "run")),
        };
        let (command, ago) = (command(baseline), ago(baseline));
        text += &format!("ck: {id} from `{command}`: {state}, last run {ago}\n");
    }
    Ok(text)
}

fn all_known(baseline: &Baseline) -> String {
    let open = baseline.ledger.failures.iter().filter(|known| known.is_open());
    let lines: String = open.map(verdict::line).collect();
    format!("ck: `{}`: {}\n{lines}", command(baseline), baseline.totals)
}

fn command(baseline: &Baseline) -> String {
    let typed = &baseline.command;
    let words = [&typed.env[..], &typed.argv].concat().join(" ");
    if typed.dir.is_empty() { words } else { format!("{words} (in {})", typed.dir) }
}

fn ago(baseline: &Baseline) -> String {
    let seconds = history::now().saturating_sub(baseline.recorded_at);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", counted(seconds / length, unit)),
        None => "just now".to_owned(),
    }
}
