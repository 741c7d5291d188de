//! Which of a check's reads its key covers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkride_exec::Uses;
use checkride_graph::{Graph, Scope};
use checkride_model::{Check, RelPath};
use checkride_tree::{Change, ChangeKind, Snapshot};
use rustc_hash::FxHashSet;

use super::machine::{Machine, canonical, in_canonical_dir};
use super::touches::{Touch, Touches, is_link};

/// Paths are absolute, and sorted.
#[derive(Default)]
pub(super) struct Gaps {
    pub uncovered: Vec<(PathBuf, Touch)>,
    /// Those of them that are programs on `PATH`, which its `tools` leaves out.
    pub unlisted_tools: BTreeSet<PathBuf>,
    pub missing_outside: Vec<PathBuf>,
    /// What it needs that only its scope in the repo covers.
    pub covered: Vec<(RelPath, Touch)>,
}

pub(super) struct Surveyor<'a> {
    graph: &'a Graph,
    snapshot: &'a Snapshot,
    /// Each link that a key follows, with where it leads.
    links: Vec<(RelPath, PathBuf)>,
}

/// One check's key, and what its trace shows of how it reads.
struct Cover<'a> {
    check: &'a Check,
    scope: &'a Scope,
    snapshot: &'a Snapshot,
    machine: Machine,
    /// What the key holds besides its scope, each with all below it.
    named: FxHashSet<PathBuf>,
    listed: FxHashSet<&'a Path>,
    /// The directories above all that it touched.
    passed_through: FxHashSet<&'a Path>,
    /// The caches in the repo that it wrote in.
    own_caches: FxHashSet<RelPath>,
}

impl<'a> Surveyor<'a> {
    pub fn new(graph: &'a Graph, snapshot: &'a Snapshot) -> Self {
        let with_referent = |link: RelPath| {
            let referent = canonical(&link.under(snapshot.root()));
            (link, referent)
        };
        let links = snapshot.followed_links().into_iter().map(with_referent).collect();
        Self { graph, snapshot, links }
    }

    pub fn gaps(&self, step: usize, touches: &Touches) -> Gaps {
        let cover = self.cover(step, touches);
        let mut gaps = Gaps { unlisted_tools: cover.unlisted_tools(touches), ..Gaps::default() };
        gaps.uncovered.extend(gaps.unlisted_tools.iter().map(|tool| (tool.clone(), Touch::Ran)));
        let touched = FxHashSet::from_iter(touches.paths.iter().map(|it| &*it.path));
        for access in &touches.paths {
            let (path, Some(touch)) = (&*access.path, Touch::of(access)) else { continue };
            // Where such a link leads is judged instead.
            if is_link(access) && !self.is_own(path) {
                let referent = canonical(path);
                if referent != path
                    && (touched.contains(&*referent) || cover.passed_through.contains(&*referent))
                {
                    continue;
                }
            }
            match RelPath::within(self.snapshot.root(), path) {
                _ if cover.is_beside_the_point(path, touch) => {}
                Some(inside) if cover.holds(&inside, touch) => gaps.covered.push((inside, touch)),
                Some(inside)
                    if cover.excuses(&inside, touch) || touches.is_incidental(access, &inside) => {}
                None if cover.machine.holds(path) => {}
                None if touch == Touch::Missed && cover.leads_to_a_config(path) => {}
                None if touch == Touch::Missed => gaps.missing_outside.push(path.to_owned()),
                _ => gaps.uncovered.push((path.to_owned(), touch)),
            }
        }
        gaps.uncovered.sort_by(|a, b| a.0.cmp(&b.0));
        gaps.uncovered.dedup_by(|later, first| later.0 == first.0);
        gaps.missing_outside.sort();
        gaps
    }

    /// Whether `path` is in the repo, and outside its installs.
    fn is_own(&self, path: &Path) -> bool {
        RelPath::within(self.snapshot.root(), path)
            .is_some_and(|it| !self.snapshot.is_in_install(&it))
    }

    fn cover(&self, step: usize, touches: &'a Touches) -> Cover<'a> {
        let Self { graph, snapshot, .. } = *self;
        let (check, scope, root) = (graph.plan.check(step), graph.scope(step), snapshot.root());
        let scope = if scope.lacks_installs { &graph.plan.steps[step].scope } else { scope };
        let tools = graph.settings.inputs_of(check).flat_map(|inputs| &inputs.tools);
        let declared = graph.outside_configs(step).into_iter().chain(tools.cloned());
        let mut named: FxHashSet<_> =
            declared.flat_map(|path| [canonical(&path), in_canonical_dir(&path)]).collect();
        named.insert(graph.settings.out.clone());

        let mut machine = Machine::new(&graph.environment(step), root);
        for program in run_from_path(&machine, touches).iter().chain(&touches.command) {
            machine.add_installation(&canonical(program));
        }
        for (link, referent) in self.links.iter().filter(|it| counts(scope, snapshot, &it.0)) {
            named.insert(referent.clone());
            if snapshot.is_in_install(link) {
                machine.add_installation(referent);
            }
        }
        let own_caches = touches
            .with(Uses::WRITTEN)
            .filter_map(|path| snapshot.hidden_from(&RelPath::within(root, path)?));
        let above = touches.paths.iter().flat_map(|it| it.path.ancestors().skip(1));
        Cover {
            check,
            scope,
            snapshot,
            machine,
            named,
            listed: touches.with(Uses::LISTED).collect(),
            passed_through: above.chain(root.ancestors()).collect(),
            own_caches: own_caches.collect(),
        }
    }
}

/// The names on `PATH` that lead to a program that ran.
fn run_from_path(machine: &Machine, touches: &Touches) -> Vec<PathBuf> {
    let ran = FxHashSet::from_iter(touches.with(Uses::EXECUTED));
    let names = ran.iter().copied().chain(touches.links()).filter(|it| machine.is_on_path(it));
    names.filter(|it| ran.contains(&*canonical(it))).map(Path::to_owned).collect()
}

impl Cover<'_> {
    /// Whether it is named outright, or only a step to something that is judged by itself.
    fn is_beside_the_point(&self, path: &Path, touch: Touch) -> bool {
        let is_walked = || path.parent().is_some_and(|dir| self.listed.contains(dir));
        let in_git_dir = path.components().any(|part| part.as_os_str() == ".git");
        // Tools find the top of a project by these.
        let is_above = || self.snapshot.root().parent().is_some_and(|dir| dir.starts_with(path));
        let is_a_landmark = path.file_name() == Some(".jj".as_ref()) || is_above();
        path.ancestors().any(|above| self.named.contains(above))
            || touch == Touch::Statted && (self.passed_through.contains(path) || is_walked())
            || touch == Touch::Statted && self.machine.is_a_users(path)
            || is_a_landmark
            || in_git_dir && (self.check.reads_git() || !super::remedy::is_git_state(path, touch))
    }

    /// With `tools`, the rest of `PATH` is out of the key.
    fn unlisted_tools(&self, touches: &Touches) -> BTreeSet<PathBuf> {
        let Some(listed) = &self.check.tuning.tools else { return BTreeSet::new() };
        let is_unlisted = |program: &PathBuf| {
            !self.machine.is_system(program)
                && !program.starts_with(self.snapshot.root())
                && !self.named.contains(program)
                && !listed.iter().any(|name| program.ends_with(name))
        };
        let command = touches.command.as_deref().map(in_canonical_dir);
        let ran = run_from_path(&self.machine, touches);
        // One name on `PATH` may be a link to another.
        let vouched_for = ran.iter().filter(|it| Some(*it) == command.as_ref() || !is_unlisted(it));
        let vouched_for = FxHashSet::from_iter(vouched_for.map(|it| canonical(it)));
        ran.into_iter().filter(|it| !vouched_for.contains(&canonical(it))).collect()
    }

    fn leads_to_a_config(&self, dir: &Path) -> bool {
        self.named.iter().any(|config| config.starts_with(dir))
    }

    fn holds(&self, path: &RelPath, touch: Touch) -> bool {
        match touch {
            Touch::Listed => reaches(self.scope, self.snapshot, path, ChangeKind::Subtree),
            _ => counts(self.scope, self.snapshot, path),
        }
    }

    /// Whether the model leaves the path out on purpose, and not for want of a declaration.
    fn excuses(&self, path: &RelPath, touch: Touch) -> bool {
        let Some(hidden) = self.snapshot.hidden_from(path) else {
            let is_summed_up = |(dir, _): &(RelPath, _)| path.is_in(dir);
            return touch != Touch::Read && self.check.inputs.lists.iter().any(is_summed_up);
        };
        // A build directory holds what a command may well run. The other caches hold nothing.
        let is_private =
            matches!(hidden.name(), [b'.' | b'_', ..]) || self.snapshot.is_in_install(path);
        let is_a_source = touch == Touch::Read && self.snapshot.checkout().tracks_any_of(path);
        if is_a_source || super::remedy::is_git_state(path.as_path(), touch) {
            return false;
        }
        self.own_caches.contains(&hidden)
            || !self.snapshot.excludes(path) && (self.check.cached_by_default || is_private)
    }
}

/// Whether a change to `path`, or its coming or going, would move the key.
fn counts(scope: &Scope, snapshot: &Snapshot, path: &RelPath) -> bool {
    reaches(scope, snapshot, path, ChangeKind::Reshaped)
}

fn reaches(scope: &Scope, snapshot: &Snapshot, path: &RelPath, kind: ChangeKind) -> bool {
    let change = Change { path: path.clone(), kind, hidden_from: snapshot.hidden_from(path) };
    scope.regions().any(|region| region.is_reached_by(&change))
}
