//! A cargo command that asks for a toolchain of its own.

use std::borrow::Cow;

use crate::commands::{Obstacle, Step};
use crate::pins::Rustup;
use crate::repo_info::RepoInfo;
use crate::tools::cargo::usage::needs_toolchain;
use crate::usage::Invocation;

pub(super) const VARIABLE: &str = "RUSTUP_TOOLCHAIN";

/// The toolchain that the step or its job asks for, if that is installed and is all that it lacks.
/// Tests on nightly mostly want more, such as a sanitizer, or repeat those on stable.
pub(super) fn installed<'s>(
    info: &RepoInfo<'_>,
    step: &'s Step,
    read: &Invocation,
) -> Option<&'s str> {
    let name = match &step.obstacle {
        Some(Obstacle::Platform(name)) => name.strip_prefix("Rust ")?,
        None if step.argv[0] == "cargo" => step.argv.get(1)?.strip_prefix('+')?,
        _ => return None,
    };
    let is_for_it = |cause: &String| [name, "nightly"].map(needs_toolchain).contains(cause);
    let can_run = name != "stable"
        && matches!(read.adapter.slot, "format" | "types" | "lint")
        && read.obstacle.as_ref().is_none_or(is_for_it)
        && step.argv.iter().all(|word| !word.contains('$'))
        && Rustup::can_choose(info, &step.dir, name, read.adapter.run.tool()?);
    can_run.then_some(name)
}

/// A job without the compilations that its matrix repeats on nightly, with no other difference than
/// unstable flags.
pub(super) fn without_repeats(job: Cow<'_, [Step]>) -> Cow<'_, [Step]> {
    fn variables(step: &Step) -> impl Iterator<Item = (&str, &str)> {
        let words = step.env.iter().flat_map(|it| it.1.split(' ').map(|word| (&*it.0, word)));
        words.filter(|(_, word)| !word.is_empty() && !word.starts_with("-Z"))
    }
    let is_a_repeat = |step: &Step| {
        let is_on_stable = |it: &Step| {
            (&it.obstacle, &it.argv, &it.dir) == (&None, &step.argv, &step.dir)
                && variables(it).eq(variables(step))
        };
        matches!(&step.obstacle, Some(Obstacle::Platform(name)) if name.starts_with("Rust "))
            && Invocation::read(&step.argv).is_some_and(|it| it.adapter.slot == "types")
            && job.iter().any(is_on_stable)
    };
    match job.iter().any(is_a_repeat) {
        true => job.iter().filter(|it| !is_a_repeat(it)).cloned().collect(),
        false => job,
    }
}
