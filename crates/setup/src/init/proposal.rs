//! The config that an existing repo gets: its targets, and an entry for each tool.

use std::collections::{HashMap, HashSet};

use checkride_config::{Config, FILE_NAME, TargetConfig};
use checkride_engine::baseline::Stored;
use checkride_engine::{Error, Repo};
use checkride_model::summary::Origin;
use checkride_model::{Action, Check, Fate, Pack, Project, Slot, Target};

use super::additions::{self, Pick};
use super::probe::{Probed, Standing};
use crate::draft::Draft;

const SCHEMA: &str = "./node_modules/checkride/schema/checkride.config.schema.json";

pub(super) struct Proposal {
    draft: Draft,
    /// Whether the repo has no config yet.
    pub is_new: bool,
    /// The baseline's new text, if its checks get other names.
    pub baseline: Option<String>,
    pub notes: Vec<String>,
    picks: Vec<Pick>,
}

impl Proposal {
    /// With every check on.
    pub fn new(repo: Repo, add: &[String]) -> Result<Self, Error> {
        let (is_new, path) = (repo.config.files.is_empty(), repo.request.cwd.join(FILE_NAME));
        let draft = Draft::open(repo, path)?;
        let (notes, picks) = Default::default();
        let mut proposal = Self { draft, is_new, baseline: None, notes, picks };
        // The registry's package of this name has a schema too, which rejects our keys.
        let schema = std::fs::read_to_string(proposal.repo().request.cwd.join(SCHEMA));
        if is_new && schema.is_ok_and(|text| text.contains("\"dependsOn\"")) {
            proposal.draft.document.set_schema(SCHEMA);
        }
        if proposal.repo().config.targets.is_empty() {
            proposal.declare_targets()?;
        }
        proposal.name_tools(add)?;
        Ok(proposal)
    }

    /// The repo as it would be under this config.
    pub fn repo(&self) -> &Repo {
        &self.draft.repo
    }

    pub fn text(&self) -> String {
        self.draft.document.text()
    }

    /// Writes what `undeclared` has asked for. Returns whether there was anything.
    pub fn declare_reads(&mut self, notes: &mut Vec<String>) -> Result<bool, Error> {
        let edits = self.draft.declare_reads()?;
        notes.extend(edits.iter().map(|edit| format!("for what its checks read: {edit}")));
        Ok(!edits.is_empty())
    }

    /// In a new config, turns off each failing check that no baseline will hold, unless the repo's
    /// CI runs it or it shows that the code is broken.
    pub fn settle(&mut self, probed: &mut [Probed], will_capture: bool) -> Result<(), Error> {
        let has_baseline = Stored::in_repo(&self.repo().request.cwd) != Stored::Absent;
        self.turn_off(probed.iter_mut(), will_capture || has_baseline)
    }

    /// The same, for those that still fail after the baseline's capture. Only a repo's CI can show
    /// that such a check is none of its own, unless it is a hook's.
    pub fn settle_again(&mut self, confirmed: &mut [Probed]) -> Result<(), Error> {
        let project = self.repo().graph.plan.project.clone();
        let (has_ci, hooks) = (project.commanded().values().any(|it| *it), only_hooked(&project));
        let failing = confirmed.iter_mut().filter(|it| has_ci || hooks.contains(&*it.name));
        self.turn_off(failing, false)
    }

    fn turn_off<'p>(
        &mut self,
        probed: impl Iterator<Item = &'p mut Probed>,
        may_baseline: bool,
    ) -> Result<(), Error> {
        if !self.is_new {
            return Ok(());
        }
        let project = self.repo().graph.plan.project.clone();
        let commanded = project.commanded();
        let is_in_ci = |check: &Check| commanded.get(&*check.name) == Some(&true);
        let in_ci = Vec::from_iter(project.checks.iter().filter(|it| is_in_ci(it)));
        let tested = HashSet::<_>::from_iter(
            in_ci.iter().filter(|it| it.role() == "test").map(|it| it.pack),
        );
        let (shared, hooks) = (shared_slots(&project), only_hooked(&project));
        let mut probed = HashMap::<_, _>::from_iter(probed.map(|it| (it.name.clone(), it)));
        let mut is_unbuilt = false;
        for check in &project.checks {
            let Some(probed) = probed.get_mut(&check.name) else { continue };
            let pick = self.picks.iter().find(|pick| pick.name == check.name);
            let is_unasked = pick.is_some_and(|pick| !pick.was_asked_for);
            // CI may run these tests in a way that we cannot read.
            let is_a_standard = runs_the_code(check) && !tested.contains(&check.pack);
            let has_failed = probed.findings > 0 || probed.adapter == checkride_packs::SCRIPT;
            // With no CI, its scripts and its choice of several tools are the repo's standard.
            let is_chosen = commanded.contains_key(&*check.name) && pick.is_none()
                || shared.contains(&(check.target, check.role()));
            let is_a_hook = hooks.contains(&*check.name);
            let is_off = match probed.standing {
                _ if is_in_ci(check) => false,
                _ if in_ci.is_empty() && is_chosen && !is_a_hook => false,
                _ if is_unasked && is_unbuilt => true,
                Standing::Red if has_failed && is_a_standard => false,
                Standing::Red => !(probed.can_be_baselined() && may_baseline),
                Standing::NoVerdict => {
                    is_unasked
                        || (is_a_hook || !in_ci.is_empty()) && !is_a_standard && pick.is_none()
                }
                _ => false,
            };
            is_unbuilt |= check.slot == "build" && (is_off || !probed.is_green());
            if is_off {
                probed.standing = Standing::Off;
                let (target, document) = (self.target_of(check), &self.draft.document);
                let is_first_of_several = shared.contains(&(check.target, &check.slot));
                match pick {
                    // As an opt-in check it is off already, and flags can still ask for it.
                    Some(_) if !commanded.contains_key(&*check.name) => {
                        document.unset_check(target, &check.slot)
                    }
                    _ if is_first_of_several => document.set_check(
                        target,
                        &format!("{}.{}", check.slot, probed.adapter),
                        None,
                    ),
                    _ => document.set_check(target, &check.slot, None),
                }
            }
        }
        self.draft.apply()
    }

    fn declare_targets(&mut self) -> Result<(), Error> {
        let mut proposed = self.discover()?;
        let (repo, document) = (&self.draft.repo, &self.draft.document);
        // An existing config's entries were written for the root, and may not suit its members.
        if self.is_new && Stored::in_repo(&repo.request.cwd) == Stored::Absent {
            checkride_packs::split_workspaces(&mut proposed, &repo.context())?;
        }
        if proposed.targets.is_empty() {
            return Ok(());
        }
        let mut heir = None;
        for (name, target) in &proposed.targets {
            document.add_target(name, target.lang.name(), &target.root);
            document.set_exclude(name, &target.exclude);
            if is_root(repo, target) {
                heir = Some(name);
                continue;
            }
            for (slot, _) in target.checks.iter().filter(|(_, entry)| entry.disabled) {
                document.set_check(Some(name), slot, None);
            }
        }
        self.draft.hand_over(heir)?;
        self.draft.apply()?;
        let project = self.repo().graph.plan.project.clone();
        self.baseline = self.draft.rename_entries(heir, &project)?.map(|(_, text)| text);

        let facts = checkride_packs::facts(&proposed, &project, &self.repo().context());
        let markers = facts.unclaimed.iter().filter_map(|row| row["path"].as_str());
        for path in markers {
            self.draft.document.ignore_marker(&globset::escape(path));
            self.notes.push(format!("no target covers {path}, so it is in `unclaimed.ignore`"));
        }
        self.draft.apply()
    }

    /// Scripts with no tool to check them are no reason to give every check a target's name.
    fn discover(&mut self) -> Result<Config, Error> {
        let repo = &self.draft.repo;
        let mut proposed = repo.config.clone();
        checkride_packs::discover(&mut proposed, &repo.context())?;
        if proposed.targets.values().any(|it| it.lang == Pack::Bash) {
            let project = repo.graph_under(&proposed)?.plan.project.clone();
            let is_unchecked = |(at, target): &(usize, &Target)| {
                target.pack == Pack::Bash
                    && !project
                        .checks
                        .iter()
                        .any(|it| it.target == Some(*at) && it.adapter.is_some())
            };
            for (_, target) in project.targets.iter().enumerate().filter(is_unchecked) {
                proposed.targets.shift_remove(&target.name);
                self.notes.push(format!(
                    "nothing checks the shell scripts in {}; `checkride target add` can",
                    target.root
                ));
            }
        }
        let is_only_root = proposed.targets.values().all(|target| is_root(repo, target));
        Ok(if is_only_root { repo.config.clone() } else { proposed })
    }

    /// A named tool is red, not skipped, once its config is deleted. A slot that the repo's commands
    /// or several tools fill gets no entry, which would leave it only one of them.
    fn name_tools(&mut self, add: &[String]) -> Result<(), Error> {
        self.picks = additions::picks(&self.draft.repo, add, self.is_new, &mut self.notes);
        let project = &self.repo().graph.plan.project;
        let (commanded, shared) = (project.commanded(), shared_slots(project));
        for check in &project.checks {
            let is_detected = matches!(check.origin, Some(Origin::Detected | Origin::BuiltIn))
                && !commanded.contains_key(&*check.name)
                && !shared.contains(&(check.target, &check.slot))
                && Slot::named(&check.slot).is_some_and(|it| {
                    !it.opt_in && !matches!(it.name, "unclaimed" | "schema" | "undeclared")
                })
                && !matches!(check.action, Action::Skip(_));
            let picked = self.picks.iter().find(|it| it.name == check.name).map(|it| &*it.adapter);
            let detected = check.adapter.as_deref().filter(|_| self.is_new && is_detected);
            if let Some(adapter) = picked.or(detected) {
                self.draft.document.set_check(self.target_of(check), &check.slot, Some(adapter));
            }
        }
        self.draft.apply()
    }

    fn target_of(&self, check: &Check) -> Option<&str> {
        check.target.map(|at| &*self.repo().graph.plan.project.targets[at].name)
    }
}

/// The slots that hold several checks, each with its target.
fn shared_slots(project: &Project) -> HashSet<(Option<usize>, &str)> {
    let further = project.checks.iter().filter(|check| check.slot != check.role());
    further.map(|check| (check.target, check.role())).collect()
}

/// A failed test or build is a fault by the repo's own standard, which a lint may not be.
fn runs_the_code(check: &Check) -> bool {
    check.role() == "test"
        || check.adapter.as_deref().is_some_and(checkride_packs::registry::shows_breakage)
}

/// Whether it is what a run checks in a repo without targets.
fn is_root(repo: &Repo, target: &TargetConfig) -> bool {
    target.lang == checkride_packs::implicit_pack(&repo.snapshot) && target.root == "."
}

/// The checks that stand only for hooks which CI does not run. Such a hook sees just the files of
/// a commit, so the repo as a whole may never have passed it.
fn only_hooked(project: &Project) -> HashSet<&str> {
    let mut all = HashMap::new();
    for command in &project.commands {
        let Fate::Checks(names) = &command.fate else { continue };
        let is_a_hook = !command.in_ci && command.origin.starts_with(".pre-commit-config.");
        names.iter().for_each(|name| *all.entry(&**name).or_insert(true) &= is_a_hook);
    }
    all.into_iter().filter_map(|(name, is_a_hook)| is_a_hook.then_some(name)).collect()
}
