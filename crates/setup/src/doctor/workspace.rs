//! The rows for the output directory, the baseline, and the code that no check covers.

use checkride_engine::Repo;
use checkride_engine::baseline::Stored;
use checkride_packs::Facts;
use checkride_report::first_few;

use super::{Category, Row, Status};

const LISTED: usize = 5;

pub(super) fn rows(repo: &Repo, facts: &Facts) -> Vec<Row> {
    let mut rows = vec![output_directory(repo)];
    rows.extend(baseline(repo));
    let has_targets = !repo.graph.plan.project.targets.is_empty();
    let name = if has_targets { "unclaimed" } else { "other languages" };
    let row = Row::new(Category::Workspace, name, false);
    if let Some(first) = facts.unclaimed.first() {
        let paths = facts.unclaimed.iter().filter_map(|row| row["path"].as_str());
        let [name, lang, root] = ["name", "lang", "root"]
            .map(|key| shell_word(first["suggest"][key].as_str().unwrap_or_default()));
        let hint = format!(
            "No target covers these. Start with: checkride target add {name} --lang {lang} --root={root}"
        );
        rows.push(
            row.found(listed(paths.map(str::to_owned).collect())).flawed(Status::Outdated, hint),
        );
    } else if has_targets {
        rows.push(row.found("every marker is in a target"));
    }
    if !facts.unchecked_configs.is_empty() {
        let paths = listed(facts.unchecked_configs.iter().map(ToString::to_string).collect());
        let row = Row::new(Category::Workspace, "unchecked ts configs", false).found(paths);
        rows.push(
            row.flawed(Status::Outdated, "No check runs these. Give each directory a target."),
        );
    }
    rows
}

/// Tries a file in it or, so as to leave nothing behind, where it would be made.
fn output_directory(repo: &Repo) -> Row {
    let row = Row::new(Category::Workspace, ".check", true);
    let nearest = repo.out.ancestors().find(|dir| dir.symlink_metadata().is_ok());
    match tempfile::NamedTempFile::new_in(nearest.unwrap_or(&repo.out)) {
        Ok(_) => row.found("writable"),
        Err(error) => {
            let (place, cause) = (repo.out.display(), error.kind());
            row.flawed(
                Status::Missing,
                format!("Cannot write in {place} ({cause}). Name another with --out."),
            )
        }
    }
}

fn baseline(repo: &Repo) -> Option<Row> {
    let row = Row::new(Category::Workspace, "baseline", false);
    match Stored::in_repo(&repo.request.cwd) {
        Stored::Absent => None,
        Stored::Usable(baseline) => {
            Some(row.found(format!("{} grandfathered finding(s)", baseline.finding_count())))
        }
        Stored::Unusable(cause) => Some(row.found(cause).flawed(
            Status::Outdated,
            "It grandfathers nothing. `checkride recover` restores a committed copy.",
        )),
    }
}

fn listed(paths: Vec<String>) -> String {
    first_few(&paths, LISTED)
}

/// `text` as one word of a command that someone may paste.
fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
