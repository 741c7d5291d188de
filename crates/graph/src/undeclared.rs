//! `undeclared`: the reads that lie outside their checks' declared scopes, and what would hold them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use checkride_model::{Check, Files, Reach, Reads, RelPath};
use checkride_packs::undeclared::{Addition, Read, Report};
use checkride_tree::Snapshot;

use crate::targets::owns;
use crate::{Cover, Graph, Plan};

/// With more files than this in one directory, the directory is named in their place.
const FILES_NAMED: usize = 5;
/// How many reads are given for each line.
const READS_SHOWN: usize = 20;

/// Gathers the reads of one run.
pub struct Undeclared<'a> {
    graph: &'a Graph,
    snapshot: &'a Snapshot,
    /// Each symlink whose referent counts with it, and a path that it leads to.
    links: OnceCell<Vec<(RelPath, RelPath)>>,
    found: BTreeMap<(Remedy, RelPath, usize), String>,
}

/// Each holds an index: of targets, or of a step.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    DependsOn { target: usize, on: usize },
    TargetReads(usize),
    EntryReads(usize),
}

/// A line of the config, while it is put together.
struct Line<'a> {
    addition: Addition,
    names: BTreeSet<&'a str>,
    /// By the directory that their globs start from.
    paths: BTreeMap<&'a RelPath, BTreeSet<RelPath>>,
}

impl<'a> Undeclared<'a> {
    pub fn new(graph: &'a Graph, snapshot: &'a Snapshot) -> Self {
        Self { graph, snapshot, links: OnceCell::new(), found: BTreeMap::new() }
    }

    /// Takes the tracked files that `step` read and the directories that it listed, each with the program that did.
    pub fn add(&mut self, step: usize, reads: impl Iterator<Item = (RelPath, String)>) {
        let Self { graph, snapshot, .. } = *self;
        let scope = &graph.plan.steps[step].scope;
        let (cover, dependencies) = (OnceCell::new(), OnceCell::new());
        let holds = |path: &RelPath| {
            scope.outputs.iter().any(|part| part.region.holds(path))
                || cover.get_or_init(|| Cover::of(scope)).holds(path)
        };
        let check = graph.plan.check(step);
        for (path, program) in reads {
            // Tools list their way to the targets, and a closed one lists only to walk.
            let is_dir = snapshot.is_dir(&path);
            let leads_to_a_target =
                || graph.plan.project.targets.iter().any(|it| it.root.is_in(&path));
            if is_dir
                && (path.is_in(&check.root)
                    || check.inputs.reads != Reads::Open
                    || holds(&path.join("any"))
                    || leads_to_a_target())
            {
                continue;
            }
            let is_linked = |(link, referent): &(RelPath, RelPath)| {
                path.below(referent).is_some_and(|rest| holds(&link.join(rest)))
            };
            // Our own files count through the check's entry, and `cache.exclude` is the user's word.
            let is_declared = !is_dir && holds(&path)
                || graph.settings.gate_files.contains(&path)
                || snapshot.hidden_from(&path).is_some()
                || self.links.get_or_init(|| snapshot.links_inside()).iter().any(is_linked);
            if !is_declared && let Some(remedy) = graph.plan.remedy(step, &path, &dependencies) {
                self.found.insert((remedy, path, step), program);
            }
        }
    }

    pub fn report(mut self) -> Report {
        self.drop_inherited();
        let plan = &*self.graph.plan;
        let mut lines = BTreeMap::new();
        for ((remedy, path, step), program) in self.found {
            let (addition, root) = plan.addition(remedy);
            let id = (addition.target.clone(), addition.entry.clone(), addition.key.clone());
            let new = || Line { addition, names: BTreeSet::new(), paths: BTreeMap::new() };
            let Line { addition, names, paths } = lines.entry(id).or_insert_with(new);
            if addition.reads.len() < READS_SHOWN {
                let check = plan.check(step).name.clone();
                addition.reads.push(Read { check, path: path.to_string(), program });
            }
            match remedy {
                Remedy::DependsOn { on, .. } => names.insert(&plan.project.targets[on].name),
                _ => paths.entry(root).or_default().insert(path),
            };
        }
        Report { undeclared: lines.into_values().map(Line::finish).collect() }
    }

    /// A target takes in what its dependencies' `reads` name, so only the lowest needs a line.
    fn drop_inherited(&mut self) {
        let targets = &self.graph.plan.targets;
        let mut readers = BTreeMap::<_, BTreeSet<_>>::new();
        for (remedy, path, _) in self.found.keys() {
            if let Remedy::TargetReads(target) = remedy {
                readers.entry(path.clone()).or_default().insert(*target);
            }
        }
        let mut below = BTreeMap::new();
        self.found.retain(|(remedy, path, step), _| {
            let Remedy::TargetReads(own) = *remedy else { return true };
            let is_lower = |other: &usize| !targets.share_a_cycle(own, *other);
            let below = below.entry(own).or_insert_with(|| targets.dependencies(own, |_| true));
            !takes_dependencies(self.graph.plan.check(*step))
                || !below.iter().any(|other| readers[path].contains(other) && is_lower(other))
        });
    }
}

impl Plan {
    /// `None` where its adapter answers for the read. `dependencies` are those of its target.
    fn remedy(
        &self,
        step: usize,
        path: &RelPath,
        dependencies: &OnceCell<Vec<usize>>,
    ) -> Option<Remedy> {
        let check = self.check(step);
        let is_narrowed = check.tuning.inputs.is_some() || check.tuning.deps == Some(false);
        let Some(target) = check.target else {
            return is_narrowed.then_some(Remedy::EntryReads(step));
        };
        let other = self.owner(path, target).filter(|it| *it != target);
        let is_a_dependency = |other: &usize| {
            let all = dependencies.get_or_init(|| self.targets.dependencies(target, |_| true));
            all.binary_search(other).is_ok()
        };
        match other.filter(|it| !is_a_dependency(it)) {
            Some(on) if takes_dependencies(check) => Some(Remedy::DependsOn { target, on }),
            _ if is_narrowed => Some(Remedy::EntryReads(step)),
            Some(_) if !path.is_in(&check.root) => Some(Remedy::TargetReads(target)),
            _ => (check.inputs.reads == Reads::Open).then_some(Remedy::TargetReads(target)),
        }
    }

    /// The innermost target that keeps `path` out of others' scopes. Of several, that `reader`
    /// itself or one of its pack.
    fn owner(&self, path: &RelPath, reader: usize) -> Option<usize> {
        let all = &self.project.targets;
        let around = self.targets.around(path).filter(|at| owns(&all[*at]));
        around.max_by_key(|at| {
            (all[*at].root.as_bytes().len(), *at == reader, all[*at].pack == all[reader].pack)
        })
    }

    /// The line with none of its new values, and the directory that its globs start from.
    fn addition(&self, remedy: Remedy) -> (Addition, &RelPath) {
        let all = &self.project.targets;
        let line = |target: Option<usize>, key: &str, appends| Addition {
            target: target.map(|at| all[at].key.clone()),
            entry: None,
            key: key.to_owned(),
            values: Vec::new(),
            appends,
            reads: Vec::new(),
        };
        match remedy {
            Remedy::DependsOn { target, .. } => {
                let appends = !all[target].depends_on.is_empty();
                (line(Some(target), "dependsOn", appends), &all[target].root)
            }
            Remedy::TargetReads(target) => {
                (line(Some(target), "reads", all[target].reads.is_some()), &all[target].root)
            }
            Remedy::EntryReads(step) => {
                // The entry's list takes the place of a lower layer's, so it must repeat that.
                let check = self.check(step);
                let of_target = check.target.and_then(|at| all[at].reads.as_ref());
                let own = check.tuning.reads.iter().flatten().skip(of_target.map_or(0, Vec::len));
                let (entry, values) = (Some(check.slot.clone()), own.cloned().collect());
                (Addition { entry, values, ..line(check.target, "reads", false) }, &check.root)
            }
        }
    }
}

impl Line<'_> {
    fn finish(mut self) -> Addition {
        let of_root = |(root, paths)| widened(paths).into_iter().map(move |it| glob(&it, root));
        let globs = self.paths.into_iter().flat_map(of_root);
        let new = BTreeSet::from_iter(globs.chain(self.names.into_iter().map(str::to_owned)));
        self.addition.values.retain(|it| !new.contains(it));
        self.addition.values.extend(new);
        self.addition
    }
}

fn takes_dependencies(check: &Check) -> bool {
    check.tuning.deps != Some(false)
        && !matches!(check.inputs.reads, Reads::Closed { reach: Reach::Root, .. })
}

/// The paths, with each directory that holds many of them in their place. The root never is.
fn widened(mut paths: BTreeSet<RelPath>) -> BTreeSet<RelPath> {
    loop {
        let named = paths.clone();
        paths.retain(|path| !path.ancestors().skip(1).any(|dir| named.contains(&dir)));
        let mut counts = BTreeMap::<_, usize>::new();
        paths.iter().filter_map(RelPath::parent).for_each(|it| *counts.entry(it).or_default() += 1);
        counts.retain(|dir, count| *count > FILES_NAMED && !dir.is_root());
        if counts.is_empty() {
            return paths;
        }
        paths.extend(counts.into_keys());
    }
}

/// A character that a glob would act on becomes `?`, which matches it too.
fn glob(path: &RelPath, from: &RelPath) -> String {
    let special = ['*', '[', ']', '{', '}', '\\', '!', char::REPLACEMENT_CHARACTER];
    path.seen_from(from).replace(special, "?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_files_become_their_directory_but_never_the_root() {
        let many =
            |pattern: &str| Vec::from_iter((0..6).map(|it| pattern.replace('*', &it.to_string())));
        let nested = many("docs/*/*.md").into_iter().chain(many("docs/0/x*.md"));
        let paths = nested.chain(many("*.md")).chain(["specs/a".to_owned()]).map(RelPath::new);
        let mut expected = many("*.md");
        expected.extend(
            [
                "docs/0",
                "docs/1/1.md",
                "docs/2/2.md",
                "docs/3/3.md",
                "docs/4/4.md",
                "docs/5/5.md",
                "specs/a",
            ]
            .map(String::from),
        );
        let wide = widened(paths.collect());
        assert_eq!(Vec::from_iter(wide.iter().map(ToString::to_string)), expected);
    }
}
