//! Each key of a check's entry. The patterns name them all, so a new key must be judged here.

use checkride_config::CheckEntry;
use checkride_model::{Check, Tuning};

use super::side::Defined;
use super::{Remarks, changed, lacking};

type List = Option<Vec<String>>;

pub(super) fn compare(name: &str, was: Defined<'_>, is: Defined<'_>, remarks: &mut Remarks) {
    let CheckEntry {
        command,
        args,
        changed_args,
        output_file,
        timeout,
        order: _,
        detect,
        skip_exit_code,
        exclude,
        allowlist,
        profile,
        exemplars,
        tuning,
        // The resolved check shows these.
        disabled: _,
        adapter: _,
        name: _,
        opt_in: _,
        // No run's verdict depends on these.
        at: _,
        from_preset: _,
        from_defaults: _,
        fix_args: _,
        description: _,
        is_static: _,
    } = is.entry;
    let old = was.entry;
    let mut causes = Vec::new();
    for (key, old, new) in [
        ("command", &old.command, command),
        ("profile", &old.profile, profile),
        ("exemplars", &old.exemplars, exemplars),
    ] {
        causes.extend((old != new).then(|| changed(key, old, new)));
    }
    causes.extend((old.args != *args).then(|| changed("args", &old.args, args)));
    if old.changed_args != *changed_args && changed_args.as_ref().is_some_and(|it| !it.is_empty()) {
        causes.push(changed("changedArgs", &old.changed_args, changed_args));
    }
    if skip_exit_code.is_some() && old.skip_exit_code != *skip_exit_code {
        causes.push(changed("skipExitCode", &old.skip_exit_code, skip_exit_code));
    }
    let unless_empty = |list: &List| list.clone().filter(|it| !it.is_empty());
    causes.extend(narrowed("detect", &unless_empty(&old.detect), &unless_empty(detect)));
    causes.extend(grown("exclude", &old.exclude, exclude));
    causes.extend(grown("allowlist", &old.allowlist, allowlist));
    for cause in causes {
        remarks.weakens(name, cause);
    }
    for cause in staler(&old.tuning, tuning, is.check) {
        remarks.weakens(name, format!("{cause}, so a stale pass can replay"));
    }
    let vouched = was.check.tuning.reads.is_some() || was.check.tuning.inputs.is_some();
    // A glob may have moved to its target.
    compare_reads(name, &old.tuning.reads, &is.check.tuning.reads, remarks);
    if !vouched {
        first_reads(name, &tuning.reads, remarks);
    }
    if was.check.order != is.check.order {
        remarks.review(name, format!("`order` is {}, and was {}", is.check.order, was.check.order));
    }
    if old.timeout != *timeout {
        remarks.review(name, changed("timeout", &old.timeout, timeout));
    }
    if old.output_file != *output_file {
        remarks.review(name, changed("outputFile", &old.output_file, output_file));
    }
}

/// The ways in which `new` lets a check be replayed, or passed over by `--changed`, more often.
fn staler(old: &Tuning, new: &Tuning, check: &Check) -> Vec<String> {
    // `reads` is judged with its target's.
    let Tuning {
        cache,
        inputs,
        reads: _,
        trace,
        split,
        deps,
        outputs,
        git,
        env,
        tools,
        needs,
        remote,
    } = new;
    let mut causes = Vec::new();
    if cache.unwrap_or(check.cached_by_default) && !old.cache.unwrap_or(check.cached_by_default) {
        causes.push("it is cached now".to_owned());
    }
    if let Some((old, new)) = old.inputs.as_ref().zip(inputs.as_ref()) {
        let (old_out, old_in) = negations(old);
        let (new_out, new_in) = negations(new);
        // With no other pattern, a list starts from `**`.
        if old_in.is_empty() && !new_in.is_empty() {
            causes.push(changed("inputs", &Some(old), &Some(new)));
        }
        causes.extend(lacking(old_in, new_in).map(|globs| format!("`inputs` loses {globs}")));
        causes.extend(lacking(new_out, old_out).map(|globs| format!("`inputs` gains {globs}")));
    } else if old.inputs != *inputs {
        // They may have named what the default scope leaves out.
        causes.push(changed("inputs", &old.inputs, inputs));
    }
    for (key, old, new) in [("deps", &old.deps, deps), ("trace", &old.trace, trace)] {
        causes.extend((*new == Some(false) && old != new).then(|| changed(key, old, new)));
    }
    if old.split != *split && (old.split == Some(false) || *split == Some(true)) {
        causes.push(changed("split", &old.split, split));
    }
    if old.git == Some(true) && *git != Some(true) {
        causes.push(changed("git", &old.git, git));
    }
    for (key, old, new) in [("outputs", &old.outputs, outputs), ("env", &old.env, env)] {
        causes.extend((old != new).then(|| changed(key, old, new)));
    }
    causes.extend((old.remote != *remote).then(|| changed("remote", &old.remote, remote)));
    causes.extend(narrowed("tools", &old.tools, tools));
    let default = Vec::from_iter((check.slot == "build").then(|| "^build".to_owned()));
    let lost = lacking(old.needs.as_ref().unwrap_or(&default), needs.as_ref().unwrap_or(&default));
    causes.extend(lost.map(|names| format!("`needs` loses {names}")));
    causes
}

/// Names what a check's or a target's `reads` no longer add to a scope.
pub(super) fn compare_reads(name: &str, old: &List, new: &List, remarks: &mut Remarks) {
    let [(old_out, old_in), (new_out, new_in)] =
        [old, new].map(|it| negations(it.as_deref().unwrap_or_default()));
    let narrowed = lacking(new_out, old_out).filter(|_| !old_in.is_empty());
    for (verb, globs) in [("loses", lacking(old_in, new_in)), ("gains", narrowed)] {
        if let Some(globs) = globs {
            remarks.weakens(name, format!("`reads` {verb} {globs}, so a stale pass can replay"));
        }
    }
}

/// A list where there was none narrows an untraced check from the whole repo to its declared scope.
pub(super) fn first_reads(name: &str, reads: &List, remarks: &mut Remarks) {
    let Some(globs) = reads else { return };
    let effect = "so only the declared scope counts where checks are not traced";
    let cause = format!("{}, {effect}", changed("reads", &None, reads));
    // `undeclared` asks for globs, but never for a list that adds nothing.
    match negations(globs).1.is_empty() {
        true => remarks.weakens(name, cause),
        false => remarks.review(name, cause),
    }
}

/// The globs that start with `!`, and the others.
fn negations(globs: &[String]) -> (Vec<&String>, Vec<&String>) {
    globs.iter().partition(|glob| glob.starts_with('!'))
}

/// For a list whose absence stands for everything.
fn narrowed(key: &str, old: &List, new: &List) -> Option<String> {
    match (old, new.as_ref()?) {
        (None, _) => Some(changed(key, old, new)),
        (Some(old), new) => lacking(old, new).map(|items| format!("`{key}` loses {items}")),
    }
}

fn grown(key: &str, old: &[String], new: &[String]) -> Option<String> {
    lacking(new, old).map(|items| format!("`{key}` gains {items}"))
}
