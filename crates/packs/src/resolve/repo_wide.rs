//! The checks in a target's slot that no target holds, in a repo that has targets.

use checkride_config::{Checks, ConfigError};
use checkride_model::{Action, Check, Fate, Pack, SlotScope, Target};

use super::layers::{Layers, has_repo_wide_command};
use super::{Ranked, Resolver, Site, slots};
use crate::own::Found;

impl Resolver<'_> {
    /// The checks that run from a directory of no target, in a slot that each target has.
    pub(super) fn repo_wide_checks(
        &self,
        of_targets: &[Ranked],
    ) -> Result<Vec<Ranked>, ConfigError> {
        let mut checks = Vec::new();
        for (rank, slot) in slots(SlotScope::Target) {
            let mut commands = self.placed.at(None, slot.name).to_vec();
            commands.retain(|&at| {
                match self.targets_running(&self.placed.own.found[at], of_targets) {
                    Some(names) => {
                        self.placed.settle(at, Fate::Checks(names));
                        false
                    }
                    None => true,
                }
            });
            if !commands.is_empty() || has_repo_wide_command(self.config, slot.name) {
                let site = self.site(Pack::Repo, None);
                let all = self.slot_checks(&site, slot, None, &commands, false)?;
                checks.extend(all.into_iter().map(|check| (rank, check)));
            }
        }
        Ok(checks)
    }

    /// Whether the top level's command takes the place of a target's checks in the slot. If so, it
    /// also stands for the repo's own commands there.
    pub(super) fn leaves_to_repo(
        &self,
        site: &Site<'_>,
        slot: &'static str,
        own: Option<&Checks>,
    ) -> bool {
        let is_left = own.is_some()
            && has_repo_wide_command(self.config, slot)
            && Layers::of_slot(self.config, site.pack, own, slot).deciding().is_none();
        for &at in self.placed.at(site.target, slot).iter().filter(|_| is_left) {
            self.placed.settle(at, Fate::Checks(vec![slot.to_owned()]));
        }
        is_left
    }

    /// The checks by which the targets below a command do all that it does, if they do. Only cargo
    /// checks a member from the top as it does from inside.
    fn targets_running(&self, found: &Found, checks: &[Ranked]) -> Option<Vec<String>> {
        let read =
            found.invocation().filter(|it| it.has_only_defaults() && found.env.is_empty())?;
        let is_below = |it: &Target| it.pack == read.pack && it.root.is_in(&found.dir);
        let count = self.targets.iter().filter(|it| is_below(it)).count();
        let runs_it = |check: &&Check| {
            check.target.is_some_and(|at| is_below(&self.targets[at]))
                && (check.slot.as_str(), check.adapter.as_deref())
                    == (found.slot, Some(read.adapter.name))
                && !check.opt_in
                && !matches!(check.action, Action::Skip(_))
        };
        let names = Vec::from_iter(
            checks.iter().map(|it| &*it.1).filter(runs_it).map(|it| it.name.clone()),
        );
        let has_only_members =
            || crate::dependencies::only_lists_members(self.info, &found.dir.join("Cargo.toml"));
        (read.pack == Pack::Rust && count > 0 && names.len() == count && has_only_members())
            .then_some(names)
    }
}
