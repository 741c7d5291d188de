//! Which checks a run's flags ask for.

use checkride_model::{Action, Check, Project};

use crate::plan::PlanError;

/// Beyond this many, an error lists the targets and slots, not each pair of them.
const LISTED_TOKENS: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub include: Vec<String>,
    pub all: bool,
    /// One check at a time, stopping at the first red.
    pub bail: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Selected,
    /// By `--skip`, which nothing overrides.
    Skipped,
    NotInOnly,
    /// It has no row.
    Absent,
}

impl Choice {
    /// The reason on the row of a check that flags removed.
    pub fn reason(self, check: &Check) -> Option<String> {
        let by_flag = match self {
            Self::Skipped => "skipped by --skip",
            Self::NotInOnly => "not in --only",
            Self::Selected | Self::Absent => return None,
        };
        Some(if let Action::Skip(own) = &check.action { own.clone() } else { by_flag.to_owned() })
    }
}

impl Selection {
    pub(crate) fn choose(&self, project: &Project) -> Result<Vec<Choice>, PlanError> {
        let flags = [("--only", &self.only), ("--skip", &self.skip), ("--include", &self.include)];
        for (flag, tokens) in flags {
            if let Some(unknown) = tokens.iter().find(|token| !is_known(project, token)) {
                return Err(unknown_token(project, flag, unknown));
            }
        }
        Ok(project.checks.iter().map(|check| self.choice(project, check)).collect())
    }

    pub(crate) fn skips(&self, project: &Project, check: &Check) -> bool {
        self.skip.iter().any(|token| answers_to(project, check, token))
    }

    fn choice(&self, project: &Project, check: &Check) -> Choice {
        let any = |tokens: &[String]| tokens.iter().any(|token| answers_to(project, check, token));
        let named = |tokens: &[String]| tokens.iter().any(|token| is_named(check, token));
        let is_wanted = if check.inactive {
            named(&self.only) || named(&self.include)
        } else {
            !check.opt_in || self.all || any(&self.include) || named(&self.only)
        };
        match () {
            () if !is_wanted => Choice::Absent,
            () if any(&self.skip) => Choice::Skipped,
            () if self.only.is_empty() || any(&self.only) || check.inactive => Choice::Selected,
            () => Choice::NotInOnly,
        }
    }
}

fn is_named(check: &Check, token: &str) -> bool {
    let of_slot = &check.name[..check.name.len() - (check.slot.len() - check.role().len())];
    [&check.slot, &check.name, check.role(), of_slot].contains(&token)
}

fn answers_to(project: &Project, check: &Check, token: &str) -> bool {
    is_named(check, token) || check.target.is_some_and(|at| project.targets[at].name == token)
}

fn is_known(project: &Project, token: &str) -> bool {
    project.checks.iter().any(|check| is_named(check, token))
        || project.targets.iter().any(|target| target.name == token)
}

fn unknown_token(project: &Project, flag: &str, token: &str) -> PlanError {
    let mut seen = std::collections::HashSet::new();
    let slots = project.checks.iter().map(|check| &check.slot);
    let targets = project.targets.iter().map(|target| &target.name);
    let names = project.checks.iter().map(|check| &check.name);
    let known: Vec<&str> = slots
        .chain(targets)
        .chain(names)
        .map(String::as_str)
        .filter(|it| seen.insert(*it))
        .collect();
    let mut listed = known[..known.len().min(LISTED_TOKENS)].join(", ");
    if known.len() > LISTED_TOKENS {
        listed += &format!(", and {} more", known.len() - LISTED_TOKENS);
    }
    let hint = did_you_mean(token, known.into_iter());
    PlanError::new(format!("unknown token '{token}' in {flag}. Valid tokens: {listed}.{hint}"))
}

/// A sentence to append, or nothing.
pub(crate) fn did_you_mean<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    checkride_model::suggest(typed, known)
        .map(|close| format!(" Did you mean '{close}'?"))
        .unwrap_or_default()
}
