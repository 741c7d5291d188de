//! The caches of the tools in a script that runs as it is. They go by mtime, or by one file at a
//! time, so they can pass code that the tool would reject.

use checkride_model::{RelPath, ScriptCache};

use super::finder::Finder;
use super::runner::Runner;
use super::workspace::Workspace;
use crate::command_line::Call;
use crate::commands::{self, Step};

/// Each tool's cache, and whether it needs `--cache` to use it. The others do so by default, or if
/// their config says.
const FILES: [(&str, &str, bool); 6] = [
    ("eslint", ".eslintcache", true),
    ("prettier", "node_modules/.cache/prettier", true),
    ("stylelint", ".stylelintcache", true),
    ("cspell", ".cspellcache", false),
    ("xo", "node_modules/.cache/xo-linter", false),
    ("next", ".next/cache/eslint", false),
];

impl Finder<'_> {
    /// Those of these steps, and of the tasks that a runner among them starts.
    pub(super) fn caches_of(&mut self, steps: &[Step]) -> Vec<ScriptCache> {
        let mut all = Vec::from_iter(steps.iter().filter_map(of_step));
        for step in steps {
            let Some(runner) = Runner::read(&step.argv) else { continue };
            let workspace = self.workspace(&Workspace::root_of(self.info, &step.dir));
            for member in &workspace.members {
                let before =
                    runner.tasks.iter().map(|it| workspace.before(runner.kind, Some(member), it));
                for task in before.flatten().chain(runner.tasks.iter().cloned()) {
                    let name = super::workspace::name_of(&task);
                    let script = commands::of_script(self.info, &member.dir, name, &runner.args);
                    all.extend(script.iter().flat_map(|it| &it.steps).filter_map(of_step));
                }
                if !runner.command.is_empty() {
                    let (argv, dir) = (runner.command.clone(), member.dir.clone());
                    all.extend(of_step(&Step { argv, dir, ..step.clone() }));
                }
            }
            // Its TypeScript plugin runs `tsc --build`, in no script.
            if runner.kind == super::runner::Kind::Nx {
                all.push(ScriptCache::BuildInfo(workspace.root.clone()));
            }
        }
        all.sort();
        all.dedup();
        all
    }
}

fn of_step(step: &Step) -> Option<ScriptCache> {
    let call = Call::in_words(&step.argv)?;
    if matches!(&*call.program, "tsc" | "vue-tsc" | "tsgo") {
        let is_a_build = call.has("-b") || call.has("--build");
        let named = call.args.iter().filter_map(|word| step.dir.resolve(word));
        let named = Vec::from_iter(named);
        let holds_all = |dir: &RelPath| named.iter().all(|it| it.is_in(dir));
        return step
            .dir
            .ancestors()
            .find(holds_all)
            .filter(|_| is_a_build)
            .map(ScriptCache::BuildInfo);
    }
    let (_, default, needs_flag) = FILES.iter().find(|it| it.0 == call.program)?;
    let place = call.value("--cache-location").or(call.value("--cache-file")).unwrap_or(default);
    step.dir.resolve(place).filter(|_| !needs_flag || call.has("--cache")).map(ScriptCache::Results)
}
