//! The repo's own checks beside ours: what the gate runs of them, and what it does not.

use std::collections::HashMap;

use checkride_model::{Fate, Project, RepoCommand};
use serde::Serialize;

use crate::text::{first_few, plain, short};

const NAMES_WIDTH: usize = 32;
const OTHERS_SHOWN: usize = 50;
const GAPS_SHOWN: usize = 3;

/// Programs that only prepare a job, and so are not worth a line among the steps that never run.
const CHORES: &str = "apk apt apt-get awk basename brew cat chmod choco cp curl cut date dirname dnf \
    find grep head jq ln ls mkdir mktemp mv printenv pwd rm rustup sed sleep sort sudo tail tar tee \
    touch tr uname uniq unzip wc wget yum";
const CHORE_VERBS: &str = "install ci add sync download config venv enable --version version";

#[derive(Clone, Debug, Default, Serialize)]
pub struct RepoChecks {
    /// Those of CI first.
    checks: Vec<Row>,
    /// CI's other steps, which are never run.
    others: Vec<Row>,
    unread: Vec<Unread>,
}

/// One command, in every place that has it with the same fate.
#[derive(Clone, Debug, Serialize)]
struct Row {
    command: String,
    dirs: Vec<String>,
    /// The first place.
    origin: String,
    ci: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<String>,
    /// Why the gate lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Unread {
    file: String,
    reason: String,
}

impl RepoChecks {
    pub fn of(project: &Project) -> Self {
        let others = |it: &RepoCommand| it.fate == Fate::NoCheck && it.in_ci;
        Self {
            checks: rows(project, |it| it.fate != Fate::NoCheck),
            others: rows(project, others),
            unread: unread(project).collect(),
        }
    }

    /// Empty if the repo has no commands of its own.
    pub fn table(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.checks.is_empty() || !self.unread.is_empty() {
            lines.push("THE REPO'S OWN CHECKS".to_owned());
        }
        let widths = self.checks.iter().map(|row| row.ours().chars().count());
        let width = widths.filter(|it| *it <= NAMES_WIDTH).max().unwrap_or(0);
        lines.extend(by_source(&Vec::from_iter(&self.checks), |row| match &row.reason {
            Some(reason) => format!("○ {:width$}  {}: {}", row.ours(), row.shown(), short(reason)),
            None => format!("✔ {:width$}  {}", row.ours(), row.shown()),
        }));
        lines.extend(self.unread.iter().map(|it| format!("  ? {}", it.shown())));
        let others = Vec::from_iter(self.others.iter().filter(|row| !row.is_chore()));
        if !others.is_empty() {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push("OTHER STEPS OF ITS CI, NEVER RUN".to_owned());
        }
        let (shown, rest) = others.split_at(others.len().min(OTHERS_SHOWN));
        lines.extend(by_source(shown, |row| format!("· {}", row.shown())));
        if !rest.is_empty() {
            lines.push(format!(
                "  … and {} more, which `checkride doctor --json` lists",
                rest.len()
            ));
        }
        lines
    }
}

/// Each row's line, below the job, script or hook that it comes from.
fn by_source(rows: &[&Row], line: impl Fn(&Row) -> String) -> Vec<String> {
    let groups = rows.chunk_by(|one, next| one.source() == next.source());
    let lines = groups.flat_map(|rows| {
        let heading = format!("  {}", short(rows[0].source()));
        std::iter::once(heading).chain(rows.iter().map(|row| format!("    {}", line(row))))
    });
    lines.collect()
}

/// What a run says of the checks that the repo has and the gate lacks, if there are any.
pub(crate) fn not_checked(project: &Project) -> Option<String> {
    let lacking = rows(project, |it| matches!(it.fate, Fate::Lacking(_)));
    let lacking = lacking.iter().map(|row| {
        format!("{}: {}", row.shown(), short(row.reason.as_deref().unwrap_or_default()))
    });
    let gaps = Vec::from_iter(lacking.chain(unread(project).map(|it| it.shown())));
    let mut text = "\nThe repo has checks that the gate does not run:".to_owned();
    text.extend(gaps.iter().take(GAPS_SHOWN).map(|gap| format!("\n  ○ {gap}")));
    if gaps.len() > GAPS_SHOWN {
        text +=
            &format!("\n  … and {} more, which `checkride doctor` lists", gaps.len() - GAPS_SHOWN);
    }
    (!gaps.is_empty()).then_some(text)
}

fn rows(project: &Project, wanted: impl Fn(&RepoCommand) -> bool) -> Vec<Row> {
    let mut commands = Vec::from_iter(project.commands.iter().filter(|it| wanted(it)));
    commands.sort_by_key(|it| !it.in_ci);
    let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
    for RepoCommand { origin, dir, line, in_ci, fate } in commands {
        let reason = if let Fate::Lacking(reason) = fate { Some(reason) } else { None };
        let at = *places.entry((line, reason)).or_insert_with(|| {
            let (command, origin, reason) = (line.clone(), origin.clone(), reason.cloned());
            rows.push(Row {
                command,
                dirs: Vec::new(),
                origin,
                ci: *in_ci,
                checks: Vec::new(),
                reason,
            });
            rows.len() - 1
        });
        rows[at].dirs.push(dir.to_string());
        if let Fate::Checks(names) = fate {
            rows[at].checks.extend(names.iter().cloned());
        }
    }
    for list in rows.iter_mut().flat_map(|row| [&mut row.dirs, &mut row.checks]) {
        list.sort();
        list.dedup();
    }
    rows
}

fn unread(project: &Project) -> impl Iterator<Item = Unread> {
    project.unread.iter().map(|(file, why)| Unread { file: file.to_string(), reason: why.clone() })
}

impl Row {
    fn shown(&self) -> String {
        short(&match &self.dirs[..] {
            [dir] if dir == "." => self.command.clone(),
            [dir] => format!("{} (in {dir})", self.command),
            dirs => format!("{} (in {} directories)", self.command, dirs.len()),
        })
    }

    fn ours(&self) -> String {
        if self.reason.is_some() {
            "not run".to_owned()
        } else {
            plain(&first_few(&self.checks, 3))
        }
    }

    /// The outermost caller. Hooks and scripts that no job runs are listed by their file alone.
    fn source(&self) -> &str {
        let outermost = self.origin.split(" > ").next().unwrap_or_default();
        let file = outermost.split(": ").next().unwrap_or_default();
        if self.ci && !file.starts_with(".pre-commit") { outermost } else { file }
    }

    fn is_chore(&self) -> bool {
        let among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
        let mut words = self.command.split(' ').skip_while(|word| word.contains('='));
        words.next().is_some_and(|program| among(CHORES, program))
            || words
                .take(3)
                .take_while(|it| !among("run exec test", it))
                .any(|it| among(CHORE_VERBS, it))
    }
}

impl Unread {
    fn shown(&self) -> String {
        short(&format!("{} was not read in full: {}", self.file, self.reason))
    }
}

#[cfg(test)]
mod tests {
    use checkride_model::RelPath;

    use super::*;

    fn project(commands: &[(&str, &str, Fate)]) -> Project {
        let command = |(dir, line, fate): &(&str, &str, Fate)| RepoCommand {
            origin: ".github/workflows/ci.yml: j".to_owned(),
            dir: RelPath::new(*dir),
            line: (*line).to_owned(),
            in_ci: true,
            fate: fate.clone(),
        };
        Project { commands: commands.iter().map(command).collect(), ..Project::default() }
    }

    #[test]
    fn the_table_gives_each_command_once_with_its_checks_or_its_reason() {
        let mut project = project(&[
            ("", "npm ci", Fate::NoCheck),
            ("a", "eslint .", Fate::Checks(vec!["a:lint".into()])),
            ("b", "eslint .", Fate::Checks(vec!["b:lint".into()])),
            ("", "jest \x1b[2J", Fate::Lacking("it needs a service".into())),
            ("a", "./deploy", Fate::NoCheck),
        ]);
        project.unread.push((RelPath::new("Makefile"), "line 3: bad".into()));
        let expected = r"THE REPO'S OWN CHECKS
  .github/workflows/ci.yml: j
    ✔ a:lint, b:lint  eslint . (in 2 directories)
    ○ not run         jest \u{1b}[2J: it needs a service
  ? Makefile was not read in full: line 3: bad

OTHER STEPS OF ITS CI, NEVER RUN
  .github/workflows/ci.yml: j
    · ./deploy (in a)";
        assert_eq!(RepoChecks::of(&project).table().join("\n"), expected);
    }

    #[test]
    fn a_run_names_only_what_the_gate_lacks() {
        let covered =
            [("", "tsc", Fate::Checks(vec!["types".into()])), ("", "deploy", Fate::NoCheck)];
        assert_eq!(not_checked(&project(&covered)), None);
        let lacking = ["a", "b", "b", "c", "d"].map(|it| ("", it, Fate::Lacking("why".into())));
        let text = not_checked(&project(&lacking)).unwrap();
        assert!(
            text.ends_with("○ b: why\n  ○ c: why\n  … and 1 more, which `checkride doctor` lists"),
            "{text}"
        );
    }
}
