//! Targets and checks that are gone, switched off, or see less.

use std::collections::{HashMap, HashSet};

use checkride_model::{Action, Builtin, Command, Files, Pack, RelPath, Target};

use super::side::{Defined, Side};
use super::{Remarks, commands, entry, lacking, listed, schemas};

/// `sides` are the files before and after the change.
pub(super) fn compare(before: &Side, after: &Side, sides: [&dyn Files; 2], remarks: &mut Remarks) {
    let files = sides[1];
    targets(before, after, remarks);
    // A root's own loss is named as that of its target or checks.
    let lost =
        before.crates.difference(&after.crates).filter(|it| !before.has_root(Pack::Rust, it));
    for dir in lost.filter(|dir| files.is_file(&dir.join("Cargo.toml"))) {
        remarks.weakens(dir, "no longer a member of a Cargo workspace that is checked");
    }
    for was in before.checks().filter(|it| it.can_run()) {
        if was.target.is_some_and(|(it, _)| !after.has_root(it.pack, &it.root)) {
            continue;
        }
        let mut found = Remarks::default();
        check(was, after.twin(was), sides, &mut found);
        remarks.review.append(&mut found.review);
        if was.gates() {
            remarks.weakened.append(&mut found.weakened);
        } else if was.entry.adapter.is_some() || was.entry.command.is_some() {
            // Someone set it up, so some job may ask for it.
            for remark in found.weakened {
                remarks.review(remark.subject, format!("{} (it is opt-in)", remark.message));
            }
        }
    }
    let is_written = |it: &Defined<'_>| it.entry.command.is_some() || it.entry.args.is_some();
    for is in after.checks().filter(|it| it.gates()).filter(is_written) {
        if !before.twin(is).is_some_and(Defined::gates) {
            remarks.review(&is.check.name, "a new command, which can change what others check");
        }
    }
}

/// A new target takes its files out of the other targets' scopes. `earlier` are the base's files.
pub(super) fn new_owners(before: &Side, after: &Side, earlier: &dyn Files, remarks: &mut Remarks) {
    let is_owner = |it: &Target| it.pack != Pack::Bash && !it.root.is_root();
    for (new, _) in after.targets().filter(|(it, _)| is_owner(it)) {
        let (name, pack, root) = (format!("target {}", new.name), new.pack, &new.root);
        let was_empty = || earlier.find(root, &|_| true).iter().all(|it| earlier.is_ignored(it));
        if before.has_root(pack, root) || was_empty() {
            continue;
        }
        let effect = format!("other targets' checks may replay after a change in {root}");
        match checkride_packs::is_marked(pack, earlier, root) {
            true => remarks.review(name, format!("new, so {effect}")),
            false => {
                remarks.weakens(name, format!("new, over files of no {pack} project: {effect}"))
            }
        }
    }
}

fn targets(before: &Side, after: &Side, remarks: &mut Remarks) {
    let places = |side: &Side| -> HashMap<String, (Pack, RelPath)> {
        side.targets().map(|(it, _)| (it.name.clone(), (it.pack, it.root.clone()))).collect()
    };
    let (old_places, new_places) = (places(before), places(after));
    let now: HashMap<_, _> = after.targets().map(|it| ((it.0.pack, &it.0.root), it)).collect();
    for (was, declared) in before.targets() {
        let (name, pack, root) = (format!("target {}", was.name), was.pack, &was.root);
        if !after.has_root(pack, root) {
            remarks.weakens(&name, format!("dropped: no {pack} target is left at {root}"));
        }
        let Some((is, redeclared)) = now.get(&(pack, root)) else { continue };
        if let Some(globs) = lacking(&redeclared.exclude, &declared.exclude) {
            remarks.weakens(&name, format!("`exclude` gains {globs}"));
        }
        match (&declared.include, &redeclared.include) {
            (Some(old), Some(new)) if lacking(old, new).is_none() => {}
            (old, new) if old != new => remarks.weakens(&name, "`include` picks other files"),
            _ => {}
        }
        entry::compare_reads(&name, &was.reads, &is.reads, remarks);
        if was.reads.is_none() {
            entry::first_reads(&name, &is.reads, remarks);
        }
        let kept: HashSet<_> = is.depends_on.iter().map(|it| new_places.get(it)).collect();
        let lost = was.depends_on.iter().filter(|it| !kept.contains(&old_places.get(*it)));
        if let Some(lost) = listed(lost) {
            remarks.weakens(&name, format!("`dependsOn` loses {lost}, so stale passes can replay"));
        }
    }
}

fn check(was: Defined<'_>, is: Option<Defined<'_>>, sides: [&dyn Files; 2], remarks: &mut Remarks) {
    let (name, files) = (&was.check.name, sides[1]);
    let Some(is) = is else {
        let origin = was.check.repo_words.as_ref().and(was.check.detected_by.as_ref());
        return remarks
            .weakens(name, origin.map_or("removed".to_owned(), |it| format!("removed ({it})")));
    };
    if let Action::Skip(reason) = &is.check.action {
        let sign = was.check.detected_by.as_ref().filter(|_| !is.entry.disabled);
        let sign = sign.map(|it| format!("; it was detected by {it}")).unwrap_or_default();
        return remarks.weakens(name, format!("switched off ({reason}{sign})"));
    }
    if was.gates() && !is.gates() {
        let cause = if is.check.inactive { "it needs targets" } else { "it is opt-in" };
        return remarks.weakens(name, format!("left out of a default run: {cause} now"));
    }
    if was.check.adapter != is.check.adapter {
        let [old, new] = [was, is].map(|it| it.check.adapter.clone().unwrap_or_default());
        return remarks.weakens(name, format!("runs {new} in place of {old}"));
    }
    if let [
        Action::Builtin(Builtin::Schema { rules: old, .. }),
        Action::Builtin(Builtin::Schema { rules: new, .. }),
    ] = [&was.check.action, &is.check.action]
    {
        schemas::compare(old, new, files, remarks);
    }
    let known = remarks.weakened.len();
    entry::compare(name, was, is, remarks);
    if remarks.weakened.len() == known {
        commands::compare(was, is, sides, remarks);
    }
    if let Some((old, new)) = was.check.command().zip(is.check.command())
        && remarks.weakened.len() == known
    {
        command(was, old, new, files, remarks);
    }
}

/// What the repo's files, and not the entry, took out of a command.
fn command(
    was: Defined<'_>,
    old: &Command,
    new: &Command,
    files: &dyn Files,
    remarks: &mut Remarks,
) {
    let name = &was.check.name;
    let kept: HashSet<_> = new.argv.iter().chain(&new.files).collect();
    let lost = old.argv.iter().chain(&old.files).filter(|word| !kept.contains(word));
    let lost: Vec<_> = lost.map(|word| word.to_string_lossy()).collect();
    let is_still_there = |word: &&std::borrow::Cow<'_, str>| {
        let path = was.check.root.resolve(word.trim_end_matches("/..."));
        path.is_some_and(|it| files.is_file(&it) || word.ends_with("/...") && files.is_dir(&it))
    };
    let takes_paths = matches!(was.pack, Pack::Bash | Pack::Go);
    if let Some(paths) = listed(lost.iter().filter(is_still_there)).filter(|_| takes_paths) {
        remarks.weakens(name, format!("narrowed: it leaves out {paths}"));
    }
    let flags = lost.iter().filter(|word| word.starts_with("--") && !word.contains('='));
    if let Some(flags) = listed(flags) {
        remarks.review(name, format!("its command loses {flags}"));
    }
}
