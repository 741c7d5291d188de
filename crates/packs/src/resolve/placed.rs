//! Gives each of the repo's own checks to a target, and keeps what became of it.

use std::sync::{Arc, OnceLock};

use checkride_config::Config;
use checkride_model::summary::Origin;
use checkride_model::{Check, Fate, Pack, RelPath, RepoCommand, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::own::{Found, Own};
use crate::repo_info::RepoInfo;
use crate::usage::Invocation;

/// The repo's own checks, each given to the target that holds it.
#[derive(Default)]
pub(super) struct Placed {
    pub own: Own,
    /// Indexes into `own.found`. With no target, they are the root's or the whole repo's.
    by_slot: FxHashMap<(Option<usize>, &'static str), Vec<usize>>,
    pub fates: Vec<OnceLock<Fate>>,
}

impl Placed {
    pub fn new(own: Own, targets: &[Target]) -> Self {
        let all = targets.iter().zip(0..).filter(|_| !own.found.is_empty());
        let roots = FxHashMap::from_iter(all.map(|(it, at)| ((it.pack, it.root.clone()), at)));
        let mut by_slot: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (at, found) in own.found.iter().enumerate() {
            let target = found.dir.ancestors().find_map(|dir| roots.get(&(found.pack(), dir)));
            by_slot.entry((target.copied(), found.slot)).or_default().push(at);
        }
        Self { fates: vec![OnceLock::new(); own.found.len()], own, by_slot }
    }

    pub fn at(&self, target: Option<usize>, slot: &'static str) -> &[usize] {
        self.by_slot.get(&(target, slot)).map_or(&[], Vec::as_slice)
    }

    pub fn settle(&self, found: usize, fate: Fate) {
        _ = self.fates[found].set(fate);
    }
}

/// The flags of a repo's could load its code, so `--static-only` reads none.
pub(super) fn is_wanted(config: &Config, info: &RepoInfo<'_>) -> bool {
    !config.ignores_commands && !info.consumer.static_only
}

pub(super) fn find(config: &Config, info: &RepoInfo<'_>, targets: &[Target]) -> Placed {
    if !is_wanted(config, info) {
        return Placed::default();
    }
    let roots = targets.iter().filter(|it| it.pack == Pack::Ts).map(|it| &it.root);
    let roots = FxHashSet::from_iter(roots);
    let mut packages =
        Vec::from_iter(roots.iter().map(|&it| it.clone()).filter(|it| !it.is_root()));
    packages.sort();
    packages.insert(0, RelPath::root());
    Placed::new(Own::find(info, &packages, &|dir| roots.contains(dir)), targets)
}

/// Each command with the checks that stand for it.
pub(super) fn with_fates(placed: Placed, checks: &[Arc<Check>]) -> Vec<RepoCommand> {
    let mut commands = placed.own.commands;
    for (found, fate) in placed.own.found.iter().zip(placed.fates) {
        // One that nothing asks for or needs is no check of a default run.
        let is_run = found.is_asked || found.goes_first;
        let Some(fate) = fate.into_inner().filter(|_| is_run) else { continue };
        for &at in &found.commands {
            match (&mut commands[at].fate, &fate) {
                (Fate::Checks(names), Fate::Checks(more)) => {
                    names.extend(
                        more.iter()
                            .filter(|it| names.last() != Some(it))
                            .cloned()
                            .collect::<Vec<_>>(),
                    );
                }
                (Fate::Lacking(_), _) => {}
                (old, _) => *old = fate.clone(),
            }
        }
    }
    // One job may run it on another platform, and another here.
    let run = commands.iter().filter(|it| matches!(it.fate, Fate::Checks(_)));
    let has_lacking = commands.iter().any(|it| matches!(it.fate, Fate::Lacking(_)));
    let run =
        run.filter(|_| has_lacking).map(|it| ((it.dir.clone(), it.line.clone()), it.fate.clone()));
    let run = FxHashMap::from_iter(run);
    for command in commands.iter_mut().filter(|it| matches!(it.fate, Fate::Lacking(_))) {
        if let Some(fate) = run.get(&(command.dir.clone(), command.line.clone())) {
            command.fate = fate.clone();
        } else if let Some(check) = configured_for(command, checks)
            && let Fate::Lacking(cause) = &mut command.fate
        {
            *cause += &format!("; {} runs that tool as the config has it", check.name);
        }
    }
    commands
}

/// The check for which the config picks the tool of `command`.
fn configured_for<'a>(command: &RepoCommand, checks: &'a [Arc<Check>]) -> Option<&'a Check> {
    let mut words = shlex::split(&command.line)?;
    words.drain(..words.iter().position(|it| crate::assignment(it.as_ref()).is_none())?);
    let adapter = Invocation::read(&words)?.adapter.name;
    let is_it = |check: &&Check| {
        (check.origin, check.adapter.as_deref()) == (Some(Origin::Config), Some(adapter))
            && check.root == command.dir
            && check.repo_words.is_none()
            && check.command().is_some()
    };
    checks.iter().map(|it| &**it).find(is_it)
}

/// Has each check wait for the builds that come before its command.
pub(super) fn add_needs(checks: &mut [Arc<Check>], placed: &Placed) {
    let name_of = |at: usize| match placed.fates[at].get() {
        Some(Fate::Checks(names)) if names.len() == 1 => Some(names[0].as_str()),
        _ => None,
    };
    let all =
        || placed.own.found.iter().enumerate().filter_map(|(at, it)| Some((it, name_of(at)?)));
    let mut builds: FxHashMap<RelPath, Vec<&str>> = FxHashMap::default();
    for (found, name) in all().filter(|(found, _)| found.slot == "build") {
        found.dir.ancestors().for_each(|dir| builds.entry(dir).or_default().push(name));
    }
    let waits = |found: &Found| {
        found.slot != "build"
            && found.pack() == Pack::Ts
            && (found.needs.own || found.needs.of_dependencies)
    };
    let waiting =
        FxHashMap::from_iter(all().filter(|it| waits(it.0)).map(|(found, name)| (name, found)));
    for check in checks.iter_mut().filter(|it| !waiting.is_empty() && it.tuning.needs.is_none()) {
        let Some(found) = waiting.get(&*check.name) else { continue };
        let own = builds.get(&found.dir).filter(|_| found.needs.own).into_iter().flatten();
        let of_others =
            (found.needs.of_dependencies && check.target.is_some()).then_some(&"^build");
        let needs = Vec::from_iter(own.chain(of_others).map(|&name| name.to_owned()));
        if !needs.is_empty() {
            Arc::make_mut(&mut Arc::make_mut(check).tuning).needs = Some(needs);
        }
    }
}
