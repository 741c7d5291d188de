//! The gate on one side of a change.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use checkride_config::{CheckEntry, Config, TargetConfig};
use checkride_engine::{Error, Repo};
use checkride_model::{Action, Check, Files, Pack, Project, RelPath, Target};
use checkride_packs::{Context, Written};

/// A slot or a custom name in a directory, whatever its target is called.
type Identity = (Pack, RelPath, String);

pub(super) struct Side {
    pub config: Config,
    pub project: Arc<Project>,
    /// The directories of the Cargo packages that some check covers.
    pub crates: BTreeSet<RelPath>,
    written: Written,
    roots: HashSet<(Pack, RelPath)>,
    /// For each check, whether a run without flags selects it.
    selected: Vec<bool>,
    by_identity: HashMap<Identity, Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Defined<'a> {
    pub check: &'a Check,
    pub entry: &'a CheckEntry,
    pub pack: Pack,
    pub target: Option<(&'a Target, &'a TargetConfig)>,
    /// What it does, if it is a script that runs as it is.
    pub script: &'a [String],
    is_selected: bool,
}

impl Side {
    pub fn new(repo: &Repo, config: Config, files: &dyn Files) -> Result<Self, Error> {
        let plan = repo.graph_on(&config, files)?.plan;
        let project = plan.project.clone();
        let cx = Context { files, ..repo.context() };
        let written = checkride_packs::written(&config, &project, &cx)?;
        let mut selected = vec![false; project.checks.len()];
        plan.steps.iter().for_each(|step| selected[step.check] = true);
        let (crates, roots, by_identity) = <_>::default();
        let mut side = Self { config, project, crates, written, roots, selected, by_identity };
        let linted = side.checks().filter(|it| {
            it.check.role() == "lint" && (it.target.is_some() || side.project.has_implicit_root)
        });
        side.roots = linted
            .map(|it| (it.pack, it.target.map_or_else(RelPath::root, |it| it.0.root.clone())))
            .collect();
        for (at, identity) in
            Vec::from_iter(side.checks().map(Defined::identity)).into_iter().enumerate()
        {
            side.by_identity.entry(identity).or_default().push(at);
        }
        let of_rust = side.checks().filter(|it| it.pack == Pack::Rust && it.gates());
        let roots: BTreeSet<_> = of_rust.map(|it| it.check.root.clone()).collect();
        side.crates = roots.iter().flat_map(|it| checkride_packs::cargo_members(&cx, it)).collect();
        side.crates.extend(roots);
        Ok(side)
    }

    pub fn checks(&self) -> impl Iterator<Item = Defined<'_>> {
        (0..self.selected.len()).map(|at| self.at(at))
    }

    pub fn targets(&self) -> impl Iterator<Item = (&Target, &TargetConfig)> {
        self.project.targets.iter().zip(&self.written.targets)
    }

    /// This side's version of a check of the other's. In a slot with several, their names may move.
    pub fn twin(&self, other: Defined<'_>) -> Option<Defined<'_>> {
        let all = self.by_identity.get(&other.identity())?.iter().map(|at| self.at(*at));
        let likeness = |it: &Defined<'_>| {
            let (ours, theirs) = (it.check, other.check);
            let is_its_tool = ours.adapter == theirs.adapter;
            let is_same = is_its_tool && ours.repo_words == theirs.repo_words && it.can_run();
            (is_same, is_its_tool, ours.slot == theirs.slot)
        };
        all.max_by_key(likeness).filter(|it| likeness(it) != (false, false, false))
    }

    /// Whether that pack checks that directory, as a target or as the root of a repo without any.
    pub fn has_root(&self, pack: Pack, root: &RelPath) -> bool {
        self.roots.contains(&(pack, root.clone()))
    }

    fn at(&self, at: usize) -> Defined<'_> {
        let (check, (pack, entry)) = (&self.project.checks[at], &self.written.checks[at]);
        let target = check.target.map(|at| (&self.project.targets[at], &self.written.targets[at]));
        Defined {
            check,
            entry,
            pack: *pack,
            target,
            script: &self.written.scripts[at],
            is_selected: self.selected[at],
        }
    }
}

impl Defined<'_> {
    /// Whether it can make a run without flags red. One whose tool is missing can.
    pub fn gates(self) -> bool {
        self.is_selected && self.can_run()
    }

    pub fn can_run(self) -> bool {
        !matches!(self.check.action, Action::Skip(_))
    }

    fn identity(self) -> Identity {
        (self.pack, self.check.root.clone(), self.check.role().to_owned())
    }
}
