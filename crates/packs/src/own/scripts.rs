//! Package scripts with a check's role: those that we take apart, and those that run as they are.

use std::rc::Rc;

use checkride_findings::pattern;
use checkride_model::{Fate, RelPath};

use super::finder::{Caller, Finder, hindrance};
use super::roles::{self, Role};
use super::runner::Runner;
use super::{What, hooks, unknown, variables};
use crate::command_line::Call;
use crate::commands::{self, Link, Obstacle, Origin, Script, Source, Step};
use crate::tools::linters;
use crate::usage::Invocation;

/// The flags with which a tool that we do not know would rewrite files, or never end.
const NO_CHECK: &str =
    "--fix --write --watch --watchAll --update --update-snapshots --updateSnapshot";

impl Finder<'_> {
    /// Those that count although nothing calls them.
    pub(super) fn take_usual_scripts(&mut self, dir: &RelPath) {
        let file = dir.join("package.json");
        let cx = &self.info.cx;
        let package = cx.files.is_file(&file).then(|| self.info.package(&cx.absolute(&file)));
        let Some(package) = package.flatten().filter(|it| !it.scripts.is_empty()) else { return };
        let has = |name: &&&str| package.scripts.iter().any(|it| it.0 == **name);
        let usual = roles::USUAL.iter().filter_map(|names| names.iter().find(has));
        let others =
            package.scripts.iter().map(|it| &it.0).filter(|name| roles::is_looked_into(name));
        for (name, only_tools) in usual.map(|it| (*it, false)).chain(others.map(|it| (&**it, true)))
        {
            if !self.reached.contains(&(dir.clone(), name.to_owned())) {
                self.built.clear();
                self.take_script(dir, name, &[], &Caller { only_tools, ..Caller::default() });
            }
        }
    }

    pub(super) fn take_script(
        &mut self,
        dir: &RelPath,
        name: &str,
        args: &[String],
        caller: &Caller,
    ) {
        let id = (dir.clone(), name.to_owned());
        if !self.active.contains(&id)
            && let Some(script) = self.script(dir, name, args)
        {
            self.active.push(id);
            let of_the_shell = script.steps.is_empty().then(|| self.in_shell_alone(dir, name));
            self.take(&script.steps, caller);
            self.take(of_the_shell.flatten().as_slice(), caller);
            self.active.pop();
        }
    }

    /// A step for a script that starts no program, if it can fail and is not npm's placeholder.
    fn in_shell_alone(&self, dir: &RelPath, name: &str) -> Option<Step> {
        let file = dir.join("package.json");
        let package = self.info.package(&self.info.cx.absolute(&file))?;
        let (_, text) = package.scripts.iter().find(|it| it.0 == name)?;
        let can_fail = pattern!(r"(^|[;&|]\s*)(exit\s+[^0\s]|false\b|test\s|\[)").is_match(text);
        let words = Vec::from_iter(text.split_whitespace());
        (can_fail && !text.contains("no test specified")).then(|| step_of(&file, name, &words))
    }

    /// Each of its steps asks for it again.
    fn script(&mut self, dir: &RelPath, name: &str, args: &[String]) -> Option<Rc<Script>> {
        let call = (dir.clone(), name.to_owned(), args.to_vec());
        self.last_script.take_if(|(last, _)| *last != call);
        let read = || (call, commands::of_script(self.info, dir, name, args).map(Rc::new));
        self.last_script.get_or_insert_with(read).1.clone()
    }

    /// Keeps the scripts that lead to a step from being taken again as usual ones.
    pub(super) fn note_reached(&mut self, step: &Step, caller: &Caller) {
        if !caller.only_tools && hindrance(step, "test").is_none() {
            self.reached.extend(scripts_of(step));
        }
    }

    /// Whether these steps, which share their origin, lie in a script that runs as it is.
    pub(super) fn take_as_it_is(&mut self, steps: &[Step], caller: &Caller) -> bool {
        let step = &steps[0];
        for (link, role) in with_roles(&step.origin.chain) {
            let dir = link.file.parent().unwrap_or_default();
            let args = if role.slot == "build" { &[] } else { &link.args[..] };
            let Some(script) = self.script(&dir, &link.name, args) else {
                continue;
            };
            // One that the script does not have itself comes from its caller.
            let is_inner =
                |it: &&Obstacle| script.steps.iter().any(|own| own.obstacle.as_ref() == Some(*it));
            let obstacle = hindrance(step, role.slot).filter(|it| !is_inner(it));
            if caller.only_tools && role.slot != "build" || !is_opaque(&script, role) {
                continue;
            }
            if role.slot != "build" && self.refusal(&script).is_some()
                || script.steps.iter().any(is_ours)
            {
                continue;
            }
            if let Some(obstacle) = obstacle {
                let fate = match obstacle {
                    Obstacle::Ignored => Fate::NoCheck,
                    obstacle => Fate::Lacking(obstacle.to_string()),
                };
                steps.iter().for_each(|step| self.pass_over(step, caller, fate.clone()));
            } else {
                self.add_script(steps, link, role, &script, caller);
            }
            return true;
        }
        false
    }

    fn add_script(
        &mut self,
        steps: &[Step],
        link: &Link,
        role: Role,
        script: &Script,
        caller: &Caller,
    ) {
        let is_build = role.slot == "build";
        let inner = if is_build { &[] } else { &script.steps[..] };
        // A `check` script is whatever the tools in it are.
        let first = inner.iter().find_map(|step| Invocation::read(&step.argv));
        let slot = first.filter(|_| link.name == "check").map_or(role.slot, |it| it.adapter.slot);
        self.cover(inner);
        self.reached.extend(steps.iter().flat_map(scripts_of));
        let call = ["pnpm", "run", &link.name].map(str::to_owned);
        let what = match is_build {
            true => What::Build,
            false => What::Opaque {
                words: [&call[..], &link.args].concat(),
                is_main: with_roles(&steps[0].origin.chain)
                    .any(|(_, it)| it.is_main && it.slot == slot),
                is_compound: script.steps.len() > 1,
            },
        };
        let mut found = self.found(what, slot, &steps[0], &link.env, caller);
        found.commands.extend(steps[1..].iter().map(|step| self.command(step, caller)));
        found.dir = link.file.parent().unwrap_or_default();
        found.caches = self.caches_of(&script.steps);
        found.origin = link.to_string();
        found.label.clone_from(&link.name);
        found.is_asked = !is_build || caller.in_ci;
        let at = self.add(found, false);
        self.built.extend(is_build.then_some(at));
    }

    /// Keeps the tools and scripts that run as part of another check from running again.
    pub(super) fn cover(&mut self, steps: &[Step]) {
        for step in steps {
            self.reached.extend(scripts_of(step));
            if let Some(read) = Invocation::read(&step.argv) {
                self.own.covered.entry(step.dir.clone()).or_default().push(read.adapter.name);
            }
        }
    }

    /// Why a script cannot run as it is.
    fn refusal(&self, script: &Script) -> Option<&'static str> {
        let root = self.info.cx.files.root().as_os_str();
        let is_no_check = |step: &Step| {
            step.argv.iter().any(|word| NO_CHECK.split(' ').any(|it| it == word))
                || Invocation::read(&step.argv).is_some_and(|it| it.is_fixer)
                || step.origin.chain.iter().any(|link| link.kind == Source::Hook)
        };
        if script.steps.iter().any(is_ours)
            || self.info.cx.env.get(variables::IN_SCRIPT) == Some(root)
        {
            Some("its script runs checkride")
        } else if script.steps.iter().any(downloads) {
            Some("its script downloads a tool")
        } else {
            script.steps.iter().any(is_no_check).then_some("its script rewrites files, or watches")
        }
    }

    /// Of a step whose tool we do not know, and which is in no script that runs as it is.
    pub(super) fn fate_of_unknown(&self, step: &Step, caller: &Caller) -> Fate {
        let in_a_check = with_roles(&step.origin.chain).last().filter(|(_, it)| it.slot != "build");
        let refusal =
            in_a_check.filter(|_| !caller.only_tools && !is_ours(step)).and_then(|(link, _)| {
                let dir = link.file.parent()?;
                self.refusal(&commands::of_script(self.info, &dir, &link.name, &link.args)?)
            });
        let unfollowed = || {
            let (slot, cause) = match roles::of_call(&step.argv) {
                _ if !caller.in_ci => return hooks::left_out(step).map(str::to_owned),
                Some(role) => (role.slot, "what it runs could not be read"),
                None if unknown::launches_a_tool(&step.argv) => {
                    ("lint", "checkride cannot tell what its launcher does")
                }
                None if unknown::is_a_check(step) => ("lint", "checkride has no adapter for it"),
                None => return None,
            };
            match hindrance(step, slot) {
                Some(Obstacle::Ignored) => None,
                Some(obstacle) => Some(obstacle.to_string()),
                None => Some(cause.to_owned()),
            }
        };
        refusal.map(str::to_owned).or_else(unfollowed).map_or(Fate::NoCheck, Fate::Lacking)
    }
}

/// A step that `file` implies under this name.
pub(super) fn step_of(file: &RelPath, name: &str, words: &[&str]) -> Step {
    Step {
        origin: Origin { chain: vec![Link::new(Source::Script, file, name)], ..Origin::default() },
        dir: file.parent().unwrap_or_default(),
        env: Vec::new(),
        argv: words.iter().map(|&word| word.to_owned()).collect(),
        globs: Vec::new(),
        files: None,
        obstacle: None,
    }
}

fn scripts_of(step: &Step) -> impl Iterator<Item = (RelPath, String)> {
    let scripts = step.origin.chain.iter().filter(|link| link.kind == Source::Script);
    scripts.map(|link| (link.file.parent().unwrap_or_default(), link.name.clone()))
}

fn with_roles(chain: &[Link]) -> impl Iterator<Item = (&Link, Role)> {
    let scripts = chain.iter().filter(|link| link.kind == Source::Script);
    scripts.filter_map(|link| Some((link, roles::of(&link.name)?)))
}

/// Whether the checks that we would make of its steps would do less than it does.
fn is_opaque(script: &Script, role: Role) -> bool {
    let is_in_another = |step: &&Step| with_roles(&step.origin.chain).nth(1).is_some();
    let is_task = |step: &Step| {
        let runner = Runner::read(&step.argv);
        runner.is_some_and(|it| it.tasks.iter().all(|task| roles::of(task).is_some()))
    };
    if !script.is_whole || script.steps.is_empty() {
        return true;
    }
    if role.slot == "build" {
        return !script.steps.iter().all(is_task);
    }
    let mut has_built = false;
    script.steps.iter().any(|step| match Invocation::read(&step.argv) {
        Some(read) if has_built && read.adapter.slot == "test" => true,
        _ if is_in_another(&step) || is_task(step) => false,
        // As a check of its own it would move to another slot, or be skipped if it is missing.
        Some(read) if linters::is_one(read.adapter) => role.slot != "lint" || read.is_fetched,
        Some(read) => {
            has_built |= read.builds;
            false
        }
        None => true,
    })
}

pub(super) fn is_ours(step: &Step) -> bool {
    Call::in_words(&step.argv).is_some_and(|call| call.program == "checkride")
}

/// `npx` alone takes the installed copy.
fn downloads(step: &Step) -> bool {
    let Some(call) = Call::in_words(&step.argv) else { return false };
    let names_a_version = || step.argv[call.start - 1].rfind('@').is_some_and(|at| at > 0);
    call.program == "pnpx"
        || call.is_fetched && (!["npx", "bunx"].contains(&&*step.argv[0]) || names_a_version())
}
