//! A workspace runner's tasks, as checks of the packages that have them.

use std::collections::BTreeSet;
use std::rc::Rc;

use checkride_model::{Fate, RelPath};

use super::finder::{Caller, Finder, hindrance};
use super::runner::{Kind, Runner};
use super::scripts::step_of;
use super::workspace::{Member, Workspace, name_of};
use super::{Builds, What, roles};
use crate::commands::{self, Obstacle, Step};
use crate::node::Place;
use crate::tools::unclaimed::run::is_exempt;

impl Finder<'_> {
    /// For each role that a workspace's root has no command for, its packages' scripts.
    pub(super) fn take_usual_tasks(&mut self, root: &RelPath) {
        let place = Place::at(self.info, root);
        if !place.is_workspace_root && !place.lists("nx") {
            return;
        }
        let workspace = self.workspace(root);
        for names in roles::USUAL {
            let slot = roles::of(names[0]).map_or("", |role| role.slot);
            let is_taken = |it: &super::Found| it.slot == slot && it.dir == *root && it.is_asked;
            if self.delegated.contains(&(root.clone(), slot)) || self.own.found.iter().any(is_taken)
            {
                continue;
            }
            self.built.clear();
            if place.lists("nx") && workspace.nx_names(names[0]) {
                let step =
                    step_of(&root.join("nx.json"), names[0], &["nx", "run-many", "-t", names[0]]);
                self.take_step(&step, &Caller::default());
                continue;
            }
            for member in workspace.members.iter().filter(|it| !is_exempt(&it.dir)) {
                let Some(name) = names.iter().find(|name| member.has(name)) else { continue };
                let id = (member.dir.clone(), (*name).to_owned());
                if (self.is_target)(&member.dir) && !self.reached.contains(&id) {
                    self.take_task(
                        &workspace,
                        workspace.kind(),
                        member,
                        name,
                        &[],
                        &Caller::default(),
                    );
                }
            }
        }
    }

    pub(super) fn take_tasks(&mut self, step: &Step, runner: &Runner, caller: &Caller) {
        let slots = || runner.tasks.iter().filter_map(|task| Some(roles::of(name_of(task))?.slot));
        if let Some(obstacle) = slots().chain([""]).find_map(|slot| hindrance(step, slot)) {
            let is_lacking = slots().next().is_some() && *obstacle != Obstacle::Ignored;
            let fate = if is_lacking { Fate::Lacking(obstacle.to_string()) } else { Fate::NoCheck };
            return self.pass_over(step, caller, fate);
        }
        let root = Workspace::root_of(self.info, &step.dir);
        if let Some(config) = runner.config.as_ref().and_then(|it| step.dir.resolve(it)) {
            let workspace = Workspace::at(self.info, &root, Some(&config));
            self.workspaces.insert(root.clone(), Rc::new(workspace));
        }
        let workspace = self.workspace(&root);
        let env = [&caller.env[..], &step.env].concat();
        let caller = &Caller { command: Some(self.command(step, caller)), env, ..caller.clone() };
        for member in
            workspace.chosen(&runner.filters).iter().filter(|_| !runner.command.is_empty())
        {
            let (argv, dir) = (runner.command.clone(), member.dir.clone());
            self.take_step(&Step { argv, dir, globs: Vec::new(), ..step.clone() }, caller);
        }
        // A task that is no check itself may stand for those that it depends on.
        let is_plain = |task: &&String| roles::of(name_of(task)).is_none();
        let implied =
            runner.tasks.iter().filter(is_plain).flat_map(|it| workspace.before_any(runner, it));
        let implied = implied.filter(|it| !is_plain(&it) && !it.starts_with('^'));
        let mut implied = BTreeSet::from_iter(implied);
        let may_check = runner.tasks.iter().filter(is_plain).any(|it| roles::says_check(it));
        // A build alone only prepares for such a task.
        if may_check && implied.iter().all(|it| name_of(it) == "build") {
            implied.clear();
        }
        let bare = Runner { args: Vec::new(), ..runner.clone() };
        let named = runner.tasks.iter().map(|it| (it, runner));
        let all = implied.iter().map(|it| (it, &bare)).chain(named);
        // Its tasks wait only for what its config says, so a build among them comes last.
        let (builds, checks): (Vec<_>, Vec<_>) = all.partition(|it| it.0 == "build");
        let known = (self.added.len(), self.own.commands.len());
        for (task, runner) in checks.into_iter().chain(builds) {
            self.take_in_each(step, runner, &workspace, task, caller);
        }
        let is_untouched = known == (self.added.len(), self.own.commands.len());
        if let Some(at) = caller.command.filter(|_| is_untouched && may_check && caller.in_ci) {
            self.own.commands[at].fate = Fate::Lacking("what it runs could not be read".to_owned());
        }
    }

    fn take_in_each(
        &mut self,
        step: &Step,
        runner: &Runner,
        workspace: &Workspace,
        task: &str,
        caller: &Caller,
    ) {
        let (name, root, kind) = (name_of(task), &workspace.root, runner.kind);
        let filters = match task.split_once('#') {
            Some((package, _)) => &vec![package.to_owned()],
            None => &runner.filters,
        };
        let role = roles::of(name);
        self.delegated.extend(role.map(|role| (root.clone(), role.slot)));
        if let Some(role) = role.filter(|it| it.is_main && filters.is_empty()) {
            self.own.handed_down.insert((root.clone(), role.slot));
        }
        let mut members = workspace.chosen(filters);
        members.retain(|member| member.has(name) && !task.starts_with("//#"));
        let (of_root, before): (Vec<_>, Vec<_>) =
            workspace.before_any(runner, task).into_iter().partition(|it| it.starts_with("//#"));
        let before = BTreeSet::from_iter(before.iter().map(|it| name_of(it).to_owned()));
        let libraries = || workspace.depended_on().filter(|it| it.has("build"));
        let having =
            |script: &'_ str| Vec::from_iter(workspace.members.iter().filter(|it| it.has(script)));
        let is_ours_to_run = |script: &String| {
            let all = if script == "build" { libraries().collect() } else { having(script) };
            all.is_empty()
                || roles::of(script).is_some() && all.iter().all(|it| (self.is_target)(&it.dir))
        };
        let can_split = members.iter().all(|it| (self.is_target)(&it.dir))
            && before.iter().all(is_ours_to_run)
            && of_root.iter().all(|it| roles::of(name_of(it)).is_some())
            && !(kind == Kind::Nx && workspace.has_nx_targets(self.info));
        if let Some(role) = role.filter(|_| !can_split) {
            if !caller.only_tools {
                let words = runner.words_for(task, &step.argv);
                let what = What::Opaque { words, is_main: role.is_main, is_compound: true };
                let mut found = self.found(what, role.slot, step, &[], caller);
                found.caches = self.caches_of(std::slice::from_ref(step));
                found.label = name.to_owned();
                found.is_asked = role.slot != "build" || caller.in_ci;
                let at = self.add(found, false);
                self.built.extend((role.slot == "build").then_some(at));
                // Which packages a filter chooses is only a guess.
                for member in members.iter().filter(|_| role.slot != "build" && filters.is_empty())
                {
                    let script = commands::of_script(self.info, &member.dir, name, &[]);
                    script.inspect(|it| self.cover(&it.steps));
                }
            }
            return;
        }
        if kind == Kind::Turbo && (workspace.members.is_empty() || workspace.has_root_task(name)) {
            self.take_script(root, name, &runner.args, caller);
        }
        let alone = before.iter().filter(|_| workspace.members.is_empty());
        for script in of_root.iter().chain(alone) {
            self.take_script(root, name_of(script), &[], caller);
        }
        // One package's build is no reason for the next one's checks to wait.
        let mut built = self.built.clone();
        let earlier = built.len();
        for member in members {
            self.take_task(workspace, kind, member, name, &runner.args, caller);
            built.extend(self.built.drain(earlier..));
        }
        for script in before.iter().filter(|it| *it != name && *it != "build") {
            // It was taken as a task that this one implies.
            let slot = roles::of(script).filter(|_| role.is_none()).map(|it| it.slot);
            if slot.is_some_and(|slot| self.delegated.contains(&(root.clone(), slot))) {
                continue;
            }
            for member in having(script) {
                self.take_task(workspace, kind, member, script, &[], caller);
                self.built.truncate(earlier);
            }
        }
        self.built = built;
    }

    fn take_task(
        &mut self,
        workspace: &Workspace,
        kind: Kind,
        member: &Member,
        name: &str,
        args: &[String],
        caller: &Caller,
    ) {
        let before = workspace.before(kind, Some(member), name);
        let needs = Builds {
            own: before.contains("build"),
            of_dependencies: before.iter().any(|it| it != "build" && name_of(it) == "build"),
        };
        let known = self.added.len();
        self.take_script(&member.dir, name, args, &Caller { needs, ..caller.clone() });
        for &at in &self.added[known..] {
            self.own.members.insert(member.dir.clone());
            let found = &mut self.own.found[at];
            if matches!(found.what, What::Build) && found.dir == member.dir {
                found.outputs = workspace.outputs(self.info, kind, member, "build");
            }
        }
        if needs.own {
            self.offer_build(workspace, kind, member);
        }
        if needs.of_dependencies && self.reached.insert((workspace.root.clone(), "^build".into())) {
            workspace.depended_on().for_each(|it| self.offer_build(workspace, kind, it));
        }
    }

    /// Gives a package its build, which runs only if a check needs it.
    fn offer_build(&mut self, workspace: &Workspace, kind: Kind, member: &Member) {
        let id = (member.dir.clone(), "build".to_owned());
        if member.has("build") && (self.is_target)(&member.dir) && self.reached.insert(id) {
            let (built, listed) = (std::mem::take(&mut self.built), self.own.commands.len());
            let known = self.added.len();
            self.take_task(workspace, kind, member, "build", &[], &Caller::default());
            self.built = built;
            // The repo never runs it by itself.
            self.own.commands.truncate(listed);
            for &at in &self.added[known..] {
                self.own.found[at].commands.retain(|it| *it < listed);
            }
        }
    }

    pub(super) fn workspace(&mut self, root: &RelPath) -> Rc<Workspace> {
        let read = || Rc::new(Workspace::at(self.info, root, None));
        self.workspaces.entry(root.clone()).or_insert_with(read).clone()
    }
}
