//! The repo's own commands, which count as an entry's `command` and `args` do.

use std::collections::HashSet;

use checkride_model::{Fate, Files};

use super::side::{Defined, Side};
use super::{Remarks, lacking, listed};

/// Arguments that stand for all of a tool's directory, as its default line does.
const EVERYTHING: [&str; 3] = [".", "./", "./..."];

/// `files` are those before and after the change.
pub(super) fn compare(
    was: Defined<'_>,
    is: Defined<'_>,
    files: [&dyn Files; 2],
    remarks: &mut Remarks,
) {
    let name = &was.check.name;
    let origin = [is, was].into_iter().find(|it| it.check.repo_words.is_some());
    let Some(origin) = origin.and_then(|it| it.check.detected_by.as_deref()) else { return };
    let [old, new] = words(was, is, files);
    let changes = [("loses", lacking(&old, &new)), ("gains", lacking(&new, &old))];
    let mut changes = Vec::from_iter(
        changes.into_iter().filter_map(|(verb, it)| Some(format!("{verb} {}", it?))),
    );
    // Which flag a value follows matters.
    changes.extend(
        (changes.is_empty() && old != new).then(|| "has its arguments in another order".to_owned()),
    );
    if !changes.is_empty() {
        remarks.weakens(name, format!("its command {} ({origin})", changes.join(", and ")));
    }
    if was.script != is.script {
        let lost = lacking(was.script, is.script).map(|it| format!(": it loses {it}"));
        remarks.weakens(
            name,
            format!("what its script runs has changed{} ({origin})", lost.unwrap_or_default()),
        );
    }
    // Without their targets' names, which may change.
    let [old, new] = [was, is].map(|it| {
        let needs = it.check.tuning.needs.iter().flatten();
        Vec::from_iter(needs.map(|name| name.rsplit(':').next().unwrap_or(name).to_owned()))
    });
    if let Some(builds) = lacking(&old, &new) {
        remarks
            .weakens(name, format!("it no longer waits for {builds}, so it may check old output"));
    }
    // A hook gives its tool a list of files.
    if let Some((old, new)) =
        was.check.command().zip(is.check.command()).filter(|it| !it.1.files.is_empty())
    {
        let kept = HashSet::<_>::from_iter(&new.files);
        let is_there = |file: &&std::ffi::OsString| {
            was.check.root.resolve(file.as_encoded_bytes()).is_some_and(|it| files[1].is_file(&it))
        };
        let lost = old.files.iter().filter(|it| !kept.contains(it)).filter(is_there);
        match listed(lost.map(|it| it.display())) {
            Some(paths) => {
                remarks.weakens(name, format!("narrowed: it leaves out {paths} ({origin})"))
            }
            None if old.files.is_empty() => {
                remarks.weakens(name, format!("narrowed to a list of files ({origin})"))
            }
            None => {}
        }
    }
}

/// What the repo gives the check on each side, less the files that a glob matches on only one.
fn words(was: Defined<'_>, is: Defined<'_>, files: [&dyn Files; 2]) -> [Vec<String>; 2] {
    let mut sides = [was, is].map(|it| {
        let words = it.check.repo_words.iter().flatten();
        Vec::from_iter(words.filter(|word| !EVERYTHING.contains(&word.as_str())).cloned())
    });
    let is_on = |side: usize, word: &String| {
        was.check
            .root
            .resolve(word)
            .is_some_and(|it| files[side].is_file(&it) || files[side].is_dir(&it))
    };
    if (0..2).all(|side| sides[side].iter().any(|word| is_on(side, word))) {
        for (side, words) in sides.iter_mut().enumerate() {
            words.retain(|word| !is_on(side, word) || is_on(1 - side, word));
        }
    }
    sides
}

/// CI's own loss, where the gate never had the check or still has it from a script.
pub(super) fn lost_from_ci(before: &Side, after: &Side, remarks: &mut Remarks) {
    let checks = |side: &'_ Side| {
        let all = side.project.commands.iter().filter(|it| it.in_ci && it.fate != Fate::NoCheck);
        Vec::from_iter(all.map(|it| (it.dir.clone(), it.line.clone(), it.fate.clone())))
    };
    let mut seen = HashSet::<_>::from_iter(checks(after).into_iter().map(|it| (it.0, it.1)));
    let named = HashSet::<_>::from_iter(remarks.weakened.iter().map(|it| it.subject.clone()));
    for (dir, line, fate) in checks(before) {
        let is_named =
            matches!(&fate, Fate::Checks(names) if names.iter().any(|it| named.contains(it)));
        if !is_named && seen.insert((dir, line.clone())) {
            remarks.review("CI", format!("it no longer runs `{line}`"));
        }
    }
    for (file, why) in after.project.unread.iter().filter(|it| !before.project.unread.contains(it))
    {
        remarks.review(file, format!("it can no longer be read in full: {why}"));
    }
}
