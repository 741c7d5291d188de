//! `--static-only`: which checks read the repo without running its code or writing in it.

mod configs;
mod tool;

use std::path::Path;
use std::sync::Arc;

use checkride_config::CheckEntry;
use checkride_model::{Action, Check, OwnCache};

pub(crate) use self::configs::{Configs, words};
pub(crate) use self::tool::StaticTool;
use crate::adapter::Adapter;
use crate::consumer::{checkout_of, is_inside};
use crate::repo_info::RepoInfo;

/// Opens the refusal of a tool with no copy outside the checkout. Its check is skipped, not red.
pub(crate) const NEEDS_INSTALL: &str = "needs an install ";

/// Under the flag, skips a check unless it is known to be static. `out` is its output directory.
pub(crate) fn restrict(
    info: &RepoInfo<'_>,
    check: &mut Check,
    adapter: Option<&Adapter>,
    entry: &CheckEntry,
    out: &Path,
) {
    if !info.consumer.static_only {
        return;
    }
    // A replay restores outputs, and a tool's cache is defeated by touching files.
    Arc::make_mut(&mut check.tuning).outputs = None;
    if let Some(OwnCache::Touch { .. }) = check.inputs.own_cache {
        let inputs = Arc::make_mut(&mut check.inputs);
        inputs.own_cache = None;
        inputs.never_cached = Some("--static-only cannot refresh its tool's cache".into());
    }
    let tool = adapter.and_then(|adapter| adapter.when_static);
    let cause = match (adapter.zip(tool), &check.action) {
        (_, Action::Skip(_)) => return,
        _ if entry.is_static => None,
        (Some((adapter, tool)), _) => changed_command(adapter, tool, entry),
        (None, _) => {
            Some(format!("{} isn't a static check", check.adapter.as_deref().unwrap_or_default()))
        }
    };
    if let Some(cause) = cause.or_else(|| hazard(info, check, adapter)) {
        check.action = Action::Skip(format!("static-only: {cause}"));
    } else if let (Action::Spawn(command), Some(tool)) = (&mut check.action, tool) {
        let out = out.to_string_lossy();
        let added = tool.adds.iter().map(|arg| arg.replace("{out}", &out).into());
        let missing: Vec<_> = added.filter(|arg| !command.argv.contains(arg)).collect();
        command.argv.extend(missing);
    }
}

/// An entry may drop or reorder its adapter's arguments, but for those that keep it from writing.
fn changed_command(adapter: &Adapter, tool: &StaticTool, entry: &CheckEntry) -> Option<String> {
    let (name, shipped) = (adapter.name, adapter.run.words());
    if entry.command.as_ref().is_some_and(|command| shipped.first() != Some(&command.as_str())) {
        return Some(format!("the config replaces {name}'s command"));
    }
    // A repeated flag is a new one: its last value wins.
    let mut unused = shipped.clone();
    let mut is_new = |arg: &&String| {
        unused.iter().position(|word| word == arg).map(|at| unused.remove(at)).is_none()
    };
    let added = entry.args.iter().flatten().find(&mut is_new);
    if let Some(added) = added.or(entry.changed_args.iter().flatten().next()) {
        return Some(format!("the config adds {added:?} to {name}'s arguments"));
    }
    let line = format!(" {} ", entry.args.as_ref()?.join(" "));
    if shipped[0] == "pnpm" && !line.starts_with(&format!(" {} ", shipped[1..3].join(" "))) {
        return Some(format!("the config replaces {name}'s command"));
    }
    let dropped = tool.keeps.iter().find(|words| !line.contains(&format!(" {words} ")))?;
    Some(format!("the config drops `{dropped}` from {name}'s arguments"))
}

fn hazard(info: &RepoInfo<'_>, check: &Check, adapter: Option<&Adapter>) -> Option<String> {
    let adapter = adapter.filter(|it| it.when_static.is_some());
    let root = info.cx.absolute(&check.root);
    let checkout = checkout_of(info.cx.files.root(), info.cx.env);
    let configs = || info.static_configs.get_or_init(|| Configs::find(checkout));
    if let Some(cause) = adapter.and_then(|it| configs().hazard(it, &root, check.root.is_root())) {
        return Some(cause);
    }
    match &check.action {
        Action::Refuse(refusal) => refusal.starts_with(NEEDS_INSTALL).then(|| refusal.clone()),
        Action::Spawn(command) => {
            let program = Path::new(command.argv.first()?);
            if program.components().count() > 1 && is_inside(checkout, &root.join(program)) {
                return Some(format!("{} is inside the checkout", program.display()));
            }
            let flag = adapter?
                .when_static?
                .refuses
                .iter()
                .find(|flag| command.argv.iter().any(|it| it == **flag))?;
            Some(format!("{flag} starts a program from the repo's install"))
        }
        Action::Skip(_) | Action::Builtin(_) => None,
    }
}
