//! Which steps of a macOS or Windows job are there for that platform's sake. The rest are portable.

use checkride_findings::pattern;
use rustc_hash::FxHashSet;

use super::step::{Obstacle, Step};
use super::text::program;
use crate::command_line::Call;
use crate::usage::Invocation;

/// Hinders each step that names its platform, or varies what a Linux job builds or tests.
pub(super) fn settle(steps: &mut [Step]) {
    let (foreign, linux): (Vec<_>, Vec<_>) =
        steps.iter_mut().filter(|it| it.origin.in_ci).partition(|it| it.origin.platform.is_some());
    if foreign.is_empty() {
        return;
    }
    let linux = || linux.iter().filter(|it| it.obstacle.is_none());
    let lines = FxHashSet::from_iter(linux().map(|it| (&it.dir, &it.env, &it.argv)));
    let tools = FxHashSet::from_iter(linux().filter_map(|it| Some((&it.dir, varying_tool(it)?))));
    for step in foreign {
        let is_a_variant = || varying_tool(step).is_some_and(|it| tools.contains(&(&step.dir, it)));
        if !lines.contains(&(&step.dir, &step.env, &step.argv))
            && (names_a_platform(step) || is_a_variant())
            && let Some(name) = step.origin.platform.clone()
        {
            step.hinder(Obstacle::Platform(name));
        }
    }
}

/// Its tool, unless that reads the source alike on every platform.
fn varying_tool(step: &Step) -> Option<String> {
    match Invocation::read(&step.argv) {
        Some(read) if read.adapter.slot == "test" || read.adapter.compiles => {
            Some(read.adapter.name.to_owned())
        }
        Some(_) => None,
        None => Some(match Call::in_words(&step.argv) {
            Some(call) => call.program,
            None => program(&step.argv[0]).to_owned(),
        }),
    }
}

/// In its words, or in the name of a script or target that leads to it.
fn names_a_platform(step: &Step) -> bool {
    let names = pattern!(
        r"(?i)(^|[^a-z])(windows|win(32|64)?|msvc|mingw|exe|ps1|mac(os)?|osx|darwin|apple|ios|xcode[a-z]*|xcrun|safari)($|[^a-z])"
    );
    let callers = step.origin.chain.iter().filter(|it| it.kind != super::Source::Job);
    // Any other variable that names it only passes the matrix's entry on.
    let targets = step.env.iter().filter(|it| it.0 == "GOOS" || it.0.ends_with("TARGET"));
    let mut words =
        step.argv.iter().chain(callers.map(|it| &it.name)).chain(targets.map(|it| &it.1));
    words.any(|word| names.is_match(word))
}
