//! `--changed`: which steps a set of changes can turn red, by the same scopes as their keys.

use std::path::PathBuf;

use checkride_model::{Action, Builtin, Check};
use checkride_tree::{Change, ChangeKind, Snapshot};
use rustc_hash::FxHashMap;

use crate::change_list::ChangeList;
use crate::db::Graph;
use crate::plan::Plan;
use crate::scope::Part;

/// Why `--changed` selects a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reached {
    pub reason: String,
    /// Whether its `changedArgs` can be trusted with these changes.
    pub may_narrow: bool,
}

impl Reached {
    fn whole(reason: String) -> Self {
        Self { reason, may_narrow: false }
    }
}

impl Graph {
    /// For each step, why it must run, if it must. `outside` are changed paths beyond the repo's
    /// directory, and `redefined` tells whether a step's own definition differs from the base's.
    /// `witnessed` says what has changed of all that a step last read beyond its scope.
    pub fn reached(
        &self,
        snapshot: &Snapshot,
        changes: &[Change],
        outside: &[PathBuf],
        redefined: &dyn Fn(usize) -> bool,
        witnessed: &mut dyn FnMut(usize) -> Option<String>,
    ) -> Vec<Option<Reached>> {
        let plan = &self.plan;
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|change| &change.path);
        let mut changes = ChangeList::of(changes);
        let name = |step: usize| &plan.check(step).name;
        let mut reached: Vec<Option<Reached>> = Vec::with_capacity(plan.steps.len());
        for (index, step) in plan.steps.iter().enumerate() {
            let mut makers = step.makers.iter().copied().chain(plan.needs(index));
            let remade = makers.find(|maker| reached[*maker].is_some());
            let direct = self.reached_directly(index, &mut changes);
            reached.push(if redefined(index) {
                let redefined = "its entry in the config, or what that resolves to, changed";
                Some(Reached::whole(direct.map_or(redefined.to_owned(), |direct| direct.reason)))
            } else if let Some(path) = self.reached_from_outside(index, outside) {
                Some(Reached::whole(format!("{} changed", path.display())))
            } else if let Action::Builtin(Builtin::Schema { .. }) = plan.check(index).action {
                Some(Reached::whole("--changed always selects it".to_owned()))
            } else if let Some(maker) = remade {
                let reason = direct.map(|direct| direct.reason);
                Some(Reached::whole(reason.unwrap_or(format!("it follows from {}", name(maker)))))
            } else {
                let git = plan.check(index).reads_git().then(|| "it reads git state".to_owned());
                let declared = direct.or(git.map(Reached::whole));
                let declared = declared.or_else(|| self.unreadable_input(index, snapshot));
                declared.or_else(|| witnessed(index).map(Reached::whole))
            });
        }
        for (index, step) in plan.steps.iter().enumerate().rev() {
            if reached[index].is_some() {
                for earlier in step.makers.iter().copied().chain(plan.needs(index)) {
                    reached[earlier]
                        .get_or_insert_with(|| Reached::whole(format!("{} needs it", name(index))));
                }
            }
        }
        reached
    }

    fn reached_directly(&self, step: usize, changes: &mut ChangeList) -> Option<Reached> {
        let (check, scope) = (self.plan.check(step), &self.plan.steps[step].scope);
        let in_scope = scope.parts().find_map(|part| Some(changes.reaching(part, 0).next()?.0));
        let beyond_scope = first_beyond_scope(check, changes.all());
        let first = in_scope.or(beyond_scope)?;
        let reason = self.plan.describe(step, &changes.all()[first].path, "changed");
        Some(Reached { reason, may_narrow: beyond_scope.is_none() })
    }

    /// A pattern that matches nothing is likely a typo, and the real input may have changed.
    fn unreadable_input(&self, step: usize, snapshot: &Snapshot) -> Option<Reached> {
        let is_empty = |part: &Part| !snapshot.has_files(&part.region);
        let (glob, _) = self.scope(step).named.iter().find(|(_, part)| is_empty(part))?;
        Some(Reached::whole(format!("no change can be ruled out for '{glob}'")))
    }

    fn reached_from_outside<'a>(&self, step: usize, changed: &'a [PathBuf]) -> Option<&'a PathBuf> {
        let first = changed.first()?;
        if !self.scope(step).foreign.is_empty() {
            return Some(first);
        }
        let tools = self.plan.check(step).inputs.tools.iter().cloned();
        // A link may lead anywhere, and a named input may hold `..`.
        let real = |path: PathBuf| [path.canonicalize().unwrap_or_default(), path];
        let mut read: Vec<_> =
            self.outside_configs(step).into_iter().chain(tools).flat_map(real).collect();
        read.retain(|path| path.is_absolute());
        let is_gone = !self.scope(step).outside.iter().all(|path| path.exists());
        let probes = matches!(self.plan.check(step).action, Action::Builtin(Builtin::Links { .. }));
        changed.iter().find(|path| is_gone || probes || read.iter().any(|it| path.starts_with(it)))
    }
}

impl Plan {
    /// Tells whether a step would do anything else under `base`, the plan at the merge base.
    pub fn differs_from<'a>(&'a self, base: &'a Self) -> impl Fn(usize) -> bool + 'a {
        let by_name: FxHashMap<_, _> =
            (0..base.steps.len()).map(|at| (&base.check(at).name, at)).collect();
        move |step| {
            let ours = self.check(step);
            let Some(&before) = by_name.get(&ours.name) else { return true };
            let theirs = base.check(before);
            let what_runs =
                |it: &'a Check| (&it.action, &it.root, &it.adapter, &it.tuning, it.order);
            let makers = |plan: &'a Self, step: usize| {
                plan.steps[step].makers.iter().map(|maker| &plan.check(*maker).name)
            };
            what_runs(ours) != what_runs(theirs)
                || makers(base, before).any(|was| makers(self, step).all(|is| is != was))
                || !self.steps[step].scope.is_like(&base.steps[before].scope)
        }
    }
}

/// The place of a change that the check's verdict can turn on, whether or not its scope holds it.
fn first_beyond_scope(check: &Check, changes: &[Change]) -> Option<usize> {
    let (sees_all_paths, sees_ignore_rules) = match &check.action {
        Action::Builtin(Builtin::Links { .. }) => (true, false),
        Action::Builtin(Builtin::Unclaimed { .. }) => (false, true),
        Action::Spawn(command) => (false, !command.files.is_empty() && !command.one_by_one),
        _ => (false, false),
    };
    let (reads_git, lists) = (check.reads_git(), &check.inputs.lists);
    let sees = |Change { path, kind, .. }: &Change| {
        let is_listed = || sees_all_paths || lists.iter().any(|(dir, _)| path.is_in(dir));
        reads_git
            || *kind != ChangeKind::Edited && is_listed()
            || sees_ignore_rules && path.name() == b".gitignore"
    };
    // Most see none, and a large diff times a large plan is seconds.
    let sees_any = reads_git || sees_all_paths || sees_ignore_rules || !lists.is_empty();
    sees_any.then(|| changes.iter().position(sees))?
}
