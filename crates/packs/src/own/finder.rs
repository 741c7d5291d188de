//! Goes through the repo's steps, and keeps those that are checks.

use std::rc::Rc;

use checkride_model::{Fate, RelPath, RepoCommand};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::Measured;
use super::hooks::HookRun;
use super::runner::Runner;
use super::workspace::Workspace;
use super::{Builds, Found, Own, What, paths, prerequisites, reporters, toolchains, variables};
use crate::command_line::Call;
use crate::commands::{self, Obstacle, Script, Source, Step};
use crate::node::Place;
use crate::repo_info::RepoInfo;
use crate::usage::Invocation;

type ScriptCall = (RelPath, String, Vec<String>);

pub(super) struct Finder<'a> {
    pub info: &'a RepoInfo<'a>,
    pub is_target: &'a dyn Fn(&RelPath) -> bool,
    pub own: Own,
    /// The scripts whose steps have been taken, by directory and name.
    pub reached: FxHashSet<(RelPath, String)>,
    /// The scripts that are being taken now, which a runner in one of them may name again.
    pub active: Vec<(RelPath, String)>,
    /// The slots in which a command has tasks run, by the workspace's root.
    pub delegated: FxHashSet<(RelPath, &'static str)>,
    /// The script that was last read, with its directory, name and arguments.
    pub last_script: Option<(ScriptCall, Option<Rc<Script>>)>,
    pub workspaces: FxHashMap<RelPath, Rc<Workspace>>,
    /// The builds that the job or script has run so far.
    pub built: Vec<usize>,
    /// Whether the job has so far done nothing that could make files, but for installing packages.
    is_bare: bool,
    /// Each check that was added, or stood for one that was to be.
    pub added: Vec<usize>,
    pub hook_runs: Vec<HookRun>,
    pub measured: Measured,
    by_place: FxHashMap<(RelPath, &'static str), Vec<usize>>,
}

/// What the steps that are being taken were reached through.
#[derive(Clone, Default)]
pub(super) struct Caller {
    /// The runner's command, for the steps of its packages.
    pub command: Option<usize>,
    pub in_ci: bool,
    pub env: Vec<(String, String)>,
    pub needs: Builds,
    /// Whether only the tools that we know are taken, and no script runs as it is.
    pub only_tools: bool,
}

impl<'a> Finder<'a> {
    pub fn new(info: &'a RepoInfo<'a>, is_target: &'a dyn Fn(&RelPath) -> bool) -> Self {
        let (own, reached, active, delegated, workspaces) = Default::default();
        let (last_script, built, added, by_place) = Default::default();
        Self {
            info,
            is_target,
            own,
            reached,
            active,
            delegated,
            last_script,
            workspaces,
            built,
            is_bare: false,
            added,
            hook_runs: Vec::new(),
            measured: Measured::default(),
            by_place,
        }
    }

    pub fn find(mut self, packages: &[RelPath]) -> Own {
        let all = commands::of_repo(self.info);
        self.own.unread = all.unread.iter().map(|it| (it.file.clone(), it.why.clone())).collect();
        let jobs = || all.steps.chunk_by(|a, b| a.origin.chain.first() == b.origin.chain.first());
        for job in jobs().filter(|job| job[0].origin.in_ci) {
            self.built.clear();
            (self.measured, self.is_bare) = (Measured::default(), true);
            job.iter().for_each(|step| self.note_hook(step));
            let steps = toolchains::without_repeats(prerequisites::marked(self.info, job));
            let steps = reporters::with_judged_tests(steps);
            self.take(&steps, &Caller { in_ci: true, ..Caller::default() });
        }
        self.is_bare = false;
        // Most packages of a large repo may have none.
        let info = self.info;
        let has_any = |dir: &&RelPath| Place::at(info, dir).may_have_tasks();
        for dir in Vec::from_par_iter(packages.par_iter().filter(has_any)) {
            self.take_usual_scripts(dir);
            self.take_usual_tasks(dir);
        }
        self.built.clear();
        for job in jobs().filter(|job| !job[0].origin.in_ci) {
            job.iter().for_each(|step| self.note_hook(step));
            self.take(job, &Caller::default());
        }
        self.take_hooks();
        self.own
    }

    pub fn take(&mut self, steps: &[Step], caller: &Caller) {
        for run in steps.chunk_by(|a, b| a.origin.chain == b.origin.chain) {
            if self.take_as_it_is(run, caller) {
                self.is_bare = false;
                continue;
            }
            self.note_reached(&run[0], caller);
            for step in run {
                self.take_step(step, caller);
                self.is_bare = self.is_bare && prerequisites::makes_nothing(step);
            }
        }
    }

    pub fn take_step(&mut self, step: &Step, caller: &Caller) {
        if let Some(runner) = Runner::read(&step.argv) {
            return self.take_tasks(step, &runner, caller);
        }
        let files = self.info.cx.files;
        // Such a hook's word is only its id, though a tool may have that name.
        let read = Invocation::read(&paths::expanded(files, step));
        let Some(mut read) = read.filter(|_| step.obstacle != Some(Obstacle::UnknownHook)) else {
            return self.take_unknown(step, caller);
        };
        let (adapter, slot) = (read.adapter, read.adapter.slot);
        let dir = read.dir.take().map_or(Some(step.dir.clone()), |dir| step.dir.resolve(dir));
        let Some(dir) = dir.filter(|dir| files.is_dir(dir)) else {
            let cause = "its directory is not in the repo".to_owned();
            return self.pass_over(step, caller, Fate::Lacking(cause));
        };
        let toolchain = toolchains::installed(self.info, step, &read);
        let cause = match hindrance(step, slot) {
            _ if toolchain.is_some() => None,
            Some(Obstacle::Ignored) => return self.pass_over(step, caller, Fate::NoCheck),
            _ if adapter.network || slot == "mutation" => Some(format!(
                "it is opt-in; `\"{slot}\": \"{}\"` in the config turns it on",
                adapter.name
            )),
            None if self.only_runner_has(step, &read, &dir) => {
                self.own.covered.entry(dir).or_default().push(adapter.name);
                return self.take_unknown(step, caller);
            }
            None => read.obstacle.clone(),
            Some(obstacle) => {
                if !matches!(
                    obstacle,
                    Obstacle::Platform(_) | Obstacle::Made(_) | Obstacle::Installed(_)
                ) {
                    self.own
                        .partly_read
                        .entry((read.pack, dir.clone(), slot))
                        .or_default()
                        .push(adapter);
                }
                Some(obstacle.to_string())
            }
        };
        let listed = match (cause, &step.files) {
            (Some(cause), _) => Err(cause),
            (None, Some(wanted)) => paths::for_command(files, &dir, wanted, &mut read),
            (None, None) => Ok(None),
        };
        let listed = match listed {
            Ok(listed) => listed,
            Err(cause) => {
                self.note_measuring(step, None);
                return self.pass_over(step, caller, Fate::Lacking(cause));
            }
        };
        let is_from = |kind| step.origin.chain.iter().any(|link| link.kind == kind);
        read.is_fetched |=
            is_from(Source::Hook) || is_from(Source::Action) || is_from(Source::Environment);
        // A script that only rewrites files shows no wish to have them checked.
        let is_asked = caller.in_ci || is_from(Source::Hook) || !read.is_fixer;
        let gives_way = !is_asked;
        // A formatter that rewrites files passes whatever it finds, unless a hook's runner compares.
        let never_fails = slot == "format" && read.is_fixer && !is_from(Source::Hook);
        let options = Call::in_words(&step.argv).map(|it| it.python_options).unwrap_or_default();
        let mut env = variables::of_python(&options);
        env.retain(|(name, _)| step.env.iter().all(|it| it.0 != *name));
        env.extend_from_slice(&step.env);
        let mut found = self.found(What::Tool(read, listed), slot, step, &env, caller);
        if never_fails && caller.command.is_none() {
            self.own.commands[found.commands[0]].in_ci = false;
        }
        (found.dir, found.is_asked) = (dir, is_asked);
        found.env.extend(toolchain.map(|it| (toolchains::VARIABLE.to_owned(), it.to_owned())));
        let at = self.add(found, gives_way);
        self.note_measuring(step, Some(at));
        self.name_threshold(step, caller);
    }

    /// A step that no adapter runs.
    fn take_unknown(&mut self, step: &Step, caller: &Caller) {
        if !self.take_threshold(step, caller) {
            let next = self.own.commands.len();
            self.note_measuring(step, None);
            self.pass_over(step, caller, self.fate_of_unknown(step, caller));
            if next < self.own.commands.len() {
                self.leave_to_runner(step, next);
            }
        }
    }

    /// A check that stands for `step`.
    pub fn found(
        &mut self,
        what: What,
        slot: &'static str,
        step: &Step,
        env: &[(String, String)],
        caller: &Caller,
    ) -> Found {
        let inherited = caller.env.iter().filter(|(name, _)| env.iter().all(|it| it.0 != *name));
        let mut env = variables::of_check(&Vec::from_iter(inherited.chain(env).cloned()));
        env.sort();
        if let What::Tool(read, _) = &what {
            read.restrict(&mut env);
        }
        let mut names = step.origin.chain.iter().rev().map(|link| &link.name);
        let script = step.origin.chain.iter().rfind(|link| link.kind == Source::Script);
        Found {
            script: script.map(|link| (link.file.clone(), link.name.clone())),
            what,
            slot,
            dir: step.dir.clone(),
            env,
            origin: step.origin.to_string(),
            label: names.find(|name| !name.is_empty()).cloned().unwrap_or_default(),
            in_ci: caller.in_ci,
            is_bare: self.is_bare,
            is_asked: true,
            is_optional: false,
            needs: caller.needs,
            goes_first: false,
            outputs: Vec::new(),
            threshold: None,
            caches: Vec::new(),
            commands: vec![self.command(step, caller)],
        }
    }

    /// Keeps the check, unless an earlier one stands for it or it `gives_way` to one of its tool.
    pub fn add(&mut self, new: Found, gives_way: bool) -> usize {
        let at = self.merge(new, gives_way);
        self.added.push(at);
        at
    }

    fn merge(&mut self, mut new: Found, gives_way: bool) -> usize {
        if new.slot != "build" && !self.built.is_empty() {
            new.needs = Builds { own: true, of_dependencies: true };
            for &at in self.built.iter().rev() {
                // Those before it were marked with it.
                if std::mem::replace(&mut self.own.found[at].goes_first, true) {
                    break;
                }
            }
        }
        let all = &mut self.own.found;
        let peers = self.by_place.entry((new.dir.clone(), new.slot)).or_default();
        if new.slot == "test" {
            peers.iter().for_each(|&at| all[at].absorb(&new));
        }
        let tool = |it: &Found| it.adapter().map(|adapter| adapter.name);
        let is_enough = |old: &Found| old.stands_for(&new) || gives_way && tool(old) == tool(&new);
        let at = if let Some(&at) = peers.iter().find(|at| is_enough(&all[**at])) {
            at
        } else if let Some(&at) = peers.iter().find(|at| new.stands_for(&all[**at])) {
            std::mem::swap(&mut all[at].what, &mut new.what);
            std::mem::swap(&mut all[at].env, &mut new.env);
            at
        } else {
            peers.push(all.len());
            all.push(new);
            return all.len() - 1;
        };
        let old = &mut all[at];
        old.commands.append(&mut new.commands);
        old.is_asked |= new.is_asked;
        old.is_optional &= new.is_optional;
        old.is_bare &= new.is_bare || !new.in_ci;
        old.in_ci |= new.in_ci;
        old.needs.own |= new.needs.own;
        old.needs.of_dependencies |= new.needs.of_dependencies;
        at
    }

    /// Lists a step that no check stands for. A package's step is listed only if the gate lacks it.
    pub fn pass_over(&mut self, step: &Step, caller: &Caller, fate: Fate) {
        if fate != Fate::NoCheck || caller.command.is_none() && !caller.only_tools {
            let at = self.command(step, &Caller { command: None, ..caller.clone() });
            let command = &mut self.own.commands[at];
            // They tell it from the same line in a job that needs nothing.
            if let (Fate::Lacking(_), Some(obstacle)) = (&fate, &step.obstacle) {
                let variables = match obstacle {
                    Obstacle::Platform(name) => Vec::from_iter(
                        name.strip_prefix("Rust ")
                            .map(|it| (toolchains::VARIABLE.into(), it.into())),
                    ),
                    Obstacle::Made(_) | Obstacle::Installed(_) | Obstacle::Service(_) => {
                        variables::of_check(&step.env)
                    }
                    _ => Vec::new(),
                };
                for (name, value) in variables.iter().rev() {
                    command.line.insert_str(0, &format!("{name}={} ", quoted(value)));
                }
            }
            command.fate = fate;
        }
    }

    /// The index of the listed command that `step` is, or is part of.
    pub fn command(&mut self, step: &Step, caller: &Caller) -> usize {
        caller.command.unwrap_or_else(|| {
            self.own.commands.push(RepoCommand {
                origin: step.origin.to_string(),
                dir: step.dir.clone(),
                line: Vec::from_iter(step.argv.iter().map(|it| quoted(it))).join(" "),
                in_ci: caller.in_ci,
                fate: Fate::NoCheck,
            });
            self.own.commands.len() - 1
        })
    }
}

fn quoted(word: &str) -> String {
    match word.is_empty() || word.contains(char::is_whitespace) {
        true => format!("{word:?}"),
        false => word.to_owned(),
    }
}

/// What keeps a step from being a check in this slot. Only a test uses its job's services, secrets
/// and further packages, and a pipe that drops an exit code is rarely meant to.
pub(super) fn hindrance<'s>(step: &'s Step, slot: &str) -> Option<&'s Obstacle> {
    step.obstacle.as_ref().filter(|obstacle| match obstacle {
        Obstacle::Installed(_) => slot == "test",
        Obstacle::Service(_) | Obstacle::Secret(_) => matches!(slot, "test" | "build"),
        obstacle => **obstacle != Obstacle::Captured,
    })
}
