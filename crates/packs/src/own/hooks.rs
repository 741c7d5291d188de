//! The hooks that no adapter runs. Together they are one check, by their own runner.

use std::collections::BTreeSet;

use checkride_model::summary::PinSource;
use checkride_model::{Command, Fate, Inputs, Pack, RelPath};

use super::finder::{Caller, Finder};
use super::{What, scripts};
use crate::adapter::{Adapter, Run};
use crate::command_line::Call;
use crate::commands::{HookInstall, Link, Obstacle, Source, Step};
use crate::pins::Pins;
use crate::tools::pre_commit;
use crate::usage::Invocation;

/// It checks the branch, not the files.
const OF_THE_COMMIT: &str = "no-commit-to-branch";

/// One way in which the runner is started.
pub(super) struct HookRun {
    /// Its first step, which has the call.
    step: Step,
    /// The ids of the hooks that it reaches.
    reached: BTreeSet<String>,
    /// Those that must not run, each with the reason, unless it is no check.
    barred: Vec<(String, Option<&'static str>)>,
    /// The listed commands that no check stands for, each with its hook.
    left: Vec<(String, usize)>,
}

impl Finder<'_> {
    /// Notes each step that lies in a hook which the runner may be given.
    pub(super) fn note_hook(&mut self, step: &Step) {
        let Some(hook) = hook_of(step) else { return };
        let at = self.run_of(hook).unwrap_or_else(|| {
            let (reached, barred, left) = Default::default();
            self.hook_runs.push(HookRun { step: step.clone(), reached, barred, left });
            self.hook_runs.len() - 1
        });
        let (run, id) = (&mut self.hook_runs[at], &hook.name);
        run.reached.insert(id.clone());
        if is_no_check(hook, step) {
            run.barred.push((id.clone(), None));
        } else if installs(step) {
            run.barred.push((id.clone(), Some("its hook installs packages")));
        }
    }

    /// Leaves a listed command to the runner, if it is in a hook whose verdict rests on it.
    pub(super) fn leave_to_runner(&mut self, step: &Step, command: usize) {
        let counts = !matches!(step.obstacle, Some(Obstacle::Ignored | Obstacle::Platform(_)))
            && step.argv.last().is_none_or(|last| last != "--version");
        if let Some(hook) = hook_of(step).filter(|_| counts)
            && let Some(at) = self.run_of(hook)
        {
            self.hook_runs[at].left.push((hook.name.clone(), command));
        }
    }

    /// Whether a hook is its runner's to run, since the tool here is missing or may be another.
    pub(super) fn only_runner_has(&self, step: &Step, read: &Invocation, dir: &RelPath) -> bool {
        let Some(hook) = hook_of(step) else { return false };
        let (has_runner, here) =
            (self.runner(hook).is_ok(), self.launch(read.pack, dir, read.adapter.run));
        let Some(here) = here else { return has_runner };
        let is_pinned = here.pin_source.is_some_and(|it| it != PinSource::Path);
        let plain = |version: &str| version.trim_start_matches('v').to_owned();
        match &hook.installs {
            // Only an adapter's check has a baseline, which a hook that no job enforces may need.
            _ if !step.origin.in_ci => false,
            None => false,
            Some(HookInstall::Tool(rev)) => {
                has_runner && here.tool_version.as_deref().map(plain) != Some(plain(rev))
            }
            // Without a runner, the project's own environment is the likeliest to have them.
            Some(HookInstall::Packages) => has_runner || !is_pinned,
        }
    }

    pub(super) fn take_hooks(&mut self) {
        for mut run in std::mem::take(&mut self.hook_runs) {
            for (id, cause) in &run.barred {
                for (_, at) in run.left.extract_if(.., |it| it.0 == *id) {
                    self.own.commands[at].fate =
                        cause.map_or(Fate::NoCheck, |it| Fate::Lacking(it.to_owned()));
                }
            }
            let Some(hook) = hook_of(&run.step).filter(|_| !run.left.is_empty()) else { continue };
            let runner = self.runner(hook);
            for (_, at) in &run.left {
                self.own.commands[*at].fate =
                    runner.clone().err().map_or(Fate::NoCheck, Fate::Lacking);
            }
            let Ok(runner) = runner else { continue };
            let words = [&[runner.name.to_owned(), "run".to_owned()], &hook.args[1..]].concat();
            let Some(read) = Invocation::read(&words) else { continue };
            run.left.iter().for_each(|(id, _)| _ = run.reached.remove(id));
            let by_ci = hook.env.iter().filter(|it| it.0 == "SKIP").map(|it| it.1.clone());
            let skipped = Vec::from_iter(by_ci.chain(run.reached)).join(",");
            let (in_ci, command) = (run.step.origin.in_ci, Some(run.left[0].1));
            let caller = Caller { in_ci, command, ..Caller::default() };
            let what = What::Tool(read, None);
            let mut found = self.found(what, runner.slot, &run.step, &hook.env, &caller);
            found.env.push(("SKIP".to_owned(), skipped));
            found.commands = run.left.iter().map(|it| it.1).collect();
            (found.dir, found.origin) = (RelPath::root(), hook.file.to_string());
            found.label.clear();
            found.is_optional = !in_ci;
            self.add(found, false);
        }
    }

    fn run_of(&self, hook: &Link) -> Option<usize> {
        let is_same =
            |it: &Link| (&it.file, &it.args, &it.env) == (&hook.file, &hook.args, &hook.env);
        self.hook_runs.iter().position(|run| hook_of(&run.step).is_some_and(is_same))
    }

    /// prek reads pre-commit's config, but has hooks that pre-commit lacks. `Err` says why none runs.
    fn runner(&self, hook: &Link) -> Result<&'static Adapter, String> {
        let (runners, wanted): (&[&Adapter], _) = match hook.args.first().map(String::as_str) {
            None => return Err("CI gives its hooks only some files".to_owned()),
            // A hook may reach checkride in a way that we cannot read.
            _ if self.info.cx.env.get("PRE_COMMIT").is_some() => {
                return Err("a hook started this run".to_owned());
            }
            Some("prek") => (&[&pre_commit::PREK], pre_commit::PREK_EXECUTABLE),
            Some(_) => (&[&pre_commit::ADAPTER, &pre_commit::PREK], pre_commit::EXECUTABLE),
        };
        let found =
            runners.iter().find(|it| self.is_installed(Pack::Repo, &RelPath::root(), it.run));
        found.copied().ok_or_else(|| {
            format!("{} is not installed. To install it, {}", wanted.name, wanted.install)
        })
    }

    pub(super) fn is_installed(&self, pack: Pack, dir: &RelPath, run: Run) -> bool {
        self.launch(pack, dir, run).is_some()
    }

    fn launch(&self, pack: Pack, dir: &RelPath, run: Run) -> Option<Command> {
        let words = Vec::from_iter(run.words().into_iter().map(str::to_owned));
        let (pins, mut command) = (Pins::at(self.info, pack, dir, false), Command::default());
        pins.launch(&words, &mut command, &mut Inputs::default()).is_ok().then_some(command)
    }
}

/// Why the gate lacks a hook that has no adapter, where no job runs it.
pub(super) fn left_out(step: &Step) -> Option<&'static str> {
    let hook = step.origin.chain.iter().find(|link| link.kind == Source::Hook)?;
    (!is_no_check(hook, step) && step.obstacle != Some(Obstacle::Ignored))
        .then_some("no job runs this hook. If pre-commit.ci does, give its config a `ci` key")
}

fn is_no_check(hook: &Link, step: &Step) -> bool {
    hook.name == OF_THE_COMMIT || hook.name.starts_with("checkride") || scripts::is_ours(step)
}

fn hook_of(step: &Step) -> Option<&Link> {
    let chain = &step.origin.chain;
    match step.origin.in_ci {
        true => chain.iter().find(|link| link.kind == Source::Hook),
        false => chain.first().filter(|link| link.kind == Source::Hook && !link.args.is_empty()),
    }
}

/// The copy shares the work tree's installs, which this would leave pointing into the copy.
fn installs(step: &Step) -> bool {
    let managers = ["uv", "pip", "pip3", "poetry", "pdm", "pipenv", "npm", "maturin"];
    Call::in_words(&step.argv).is_some_and(|call| {
        let is_verb = |word: &String| matches!(&**word, "install" | "sync" | "ci" | "develop");
        // pnpm and Yarn are read as launchers.
        is_verb(&call.program) && call.start > 1
            || managers.contains(&&*call.program) && call.args.iter().take(2).any(is_verb)
    })
}
