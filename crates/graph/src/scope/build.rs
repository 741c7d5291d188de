//! From a check's place among the targets, and what it declares, to its scope.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::{Action, Check, Globs, Inputs, Project, Reach, Reads, RelPath};
use checkride_tree::{Pattern, PatternError, Patterns, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::Groups;
use super::{Part, Scope};
use crate::Settings;
use crate::basis::Basis;
use crate::plan::{PlanError, writes};
use crate::targets::{self, Place, Targets, owns};

/// Prose, and editor, CI and agent settings. They count only for a target that holds them.
const UNOWNED_PROSE: &[&str] = &[
    "**/*.md",
    ".agents",
    ".buildkite",
    ".circleci",
    ".claude",
    ".codex",
    ".cursor",
    ".devcontainer",
    ".gemini",
    ".github",
    ".gitlab",
    ".gitlab-ci.yml",
    ".idea",
    ".vscode",
    ".zed",
    "CODEOWNERS",
    "docs",
];

/// Room for the lockfiles and configs of a target that lies two directories deep.
const FIXED_PARTS: usize = 8;

/// An area whose files count for an open check.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Area {
    Path(RelPath),
    /// A target's root, less the nested targets of other packs.
    Target(usize),
    /// A workspace's root, less all its members.
    Shell(usize),
    Unowned,
}

/// What a check takes from an area.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Filter<'a> {
    kinds: Option<&'a [&'static str]>,
    gate_files: bool,
    /// Globs that are left to a trace.
    traced: &'a [&'static str],
}

pub(crate) struct Scopes<'a> {
    pub(super) project: &'a Project,
    settings: &'a Settings,
    pub(super) targets: &'a Targets,
    pub(super) groups: Groups<'a>,
    patterns: Patterns,
    gate_files: Vec<Pattern>,
    /// Relative entries of the caller's `PATH`, and those in the repo.
    local_path: Vec<PathBuf>,
    /// The paths in the repo that count for every open check.
    open_paths: Vec<RelPath>,
    areas: FxHashMap<(Area, Filter<'a>), Part>,
    globs: FxHashMap<(&'a Globs, bool), Vec<Part>>,
    configs: FxHashMap<(RelPath, &'a [&'static str]), Part>,
    /// The `reads`, and the `inputs` that reach above a check's root, where other targets' may be the same.
    wide_inputs: FxHashMap<Region, Part>,
    /// The addresses of one scope's parts. It is kept for its room.
    seen: FxHashSet<usize>,
    /// That of each check which is skipped.
    empty: Arc<Scope>,
    whole_repo: Part,
}

pub(super) type Built<T> = Result<T, PatternError>;

impl<'a> Scopes<'a> {
    pub fn new(project: &'a Project, settings: &'a Settings, targets: &'a Targets) -> Self {
        let mut local_path = settings.env.search_path();
        local_path.retain(|dir| dir.is_relative() || dir.starts_with(&settings.root));
        Self {
            project,
            settings,
            targets,
            patterns: Patterns::default(),
            gate_files: settings.gate_files.iter().cloned().map(Pattern::all).collect(),
            local_path,
            open_paths: paths_in(&settings.root, &settings.open_inputs).collect(),
            areas: FxHashMap::default(),
            globs: FxHashMap::default(),
            configs: FxHashMap::default(),
            wide_inputs: FxHashMap::default(),
            groups: Groups::default(),
            seen: FxHashSet::default(),
            empty: Arc::default(),
            whole_repo: Part::new(Region::all(RelPath::root()), "repo"),
        }
    }

    /// `needed` are the checks that this one needs.
    pub fn of(&mut self, check: &'a Check, needed: &[usize]) -> Result<Arc<Scope>, PlanError> {
        if matches!(check.action, Action::Skip(_)) {
            return Ok(self.empty.clone());
        }
        self.build(check, needed, &[]).map(Arc::new).map_err(|error| bad_glob(check, &error))
    }

    /// For a check that is traced, its scope less the lockfiles and the installs that it shares. So
    /// another package's new dependency does not rerun it, and only what it reads of them is hashed.
    pub fn traced(
        &mut self,
        check: &'a Check,
        needed: &[usize],
    ) -> Result<Option<Arc<Scope>>, PlanError> {
        let Inputs { reads, installs, own_cache, .. } = &*check.inputs;
        let applies = !installs.is_empty()
            && own_cache.is_none()
            && check.tuning.inputs.is_none()
            && check.command().is_some_and(|it| it.wrapper.is_none())
            // With that key, the scope stands in for a process that the check talks to.
            && (*reads != Reads::Open || check.tuning.cache != Some(true))
            && Basis::of(check, self.settings).is_traced();
        let scope = applies.then(|| self.build(check, needed, installs).map(Arc::new));
        scope.transpose().map_err(|error| bad_glob(check, &error))
    }

    /// The scope of a check that cannot be traced. Unless someone vouches for the `declared` one,
    /// the repo's code may read anything.
    pub fn untraced(&self, check: &Check, declared: &Arc<Scope>) -> Arc<Scope> {
        let is_vouched_for = check.tuning.inputs.is_some() || check.tuning.reads.is_some();
        if check.inputs.reads != Reads::Open || check.command().is_none() || is_vouched_for {
            return declared.clone();
        }
        let written = Vec::from_iter(declared.outputs.iter().map(|it| it.region.keep().clone()));
        let own = [&declared.own[..], &[self.whole_repo.without(&written)]].concat();
        Arc::new(Scope { own, is_widened: true, ..Scope::clone(declared) })
    }

    fn build(
        &mut self,
        check: &'a Check,
        needed: &[usize],
        traced: &'a [&'static str],
    ) -> Built<Scope> {
        let mut scope = Scope { lacks_installs: !traced.is_empty(), ..Scope::default() };
        let filter = Filter {
            kinds: match &check.inputs.reads {
                Reads::Open => None,
                Reads::Closed { kinds, .. } => Some(kinds),
            },
            gate_files: check.inputs.checks_gate_files,
            // One that stays in its root may check any file there, a lockfile too.
            traced: match check.inputs.reads {
                Reads::Closed { reach: Reach::Root, .. } => {
                    &traced[..traced.len().min(check.inputs.skips_installs.into())]
                }
                _ => traced,
            },
        };
        match &check.tuning.inputs {
            Some(globs) => self.add_named(&mut scope, check, globs)?,
            None => {
                for area in self.own_areas(check) {
                    scope.own.push(self.area(area, filter)?);
                }
            }
        }
        scope.own.reserve(FIXED_PARTS);
        for (_, read) in
            self.named(&check.root, check.tuning.reads.as_deref().unwrap_or_default())?
        {
            match read {
                Ok(region) => scope.own.push(self.shared_input(region)),
                Err(outside) => scope.outside.push(outside),
            }
        }
        self.add_dependencies(&mut scope, check, needed, filter)?;
        self.add_fixed(&mut scope, check)?;
        scope.groups.extend(needed.iter().filter_map(|other| self.groups.of_outputs(*other)));
        scope.outputs = self.outputs(check)?;
        // What it writes is left out of its own scope alone, so it cannot share where it writes.
        if self.groups.may_meet(&scope.groups, writes(check, &scope)) {
            (scope.own, scope.groups) = (scope.reads().cloned().collect(), Vec::new());
        }
        self.seen.clear();
        scope.own.retain(|part| self.seen.insert(std::ptr::from_ref(&**part).addr()));
        if scope.outputs.is_empty() {
            return Ok(scope);
        }
        let written: Vec<_> = scope.outputs.iter().map(|part| part.region.keep().clone()).collect();
        let mut scope = scope.without(&written);
        // What a `!` takes out of the outputs is an input again.
        let globs = check.tuning.outputs.iter().flatten();
        for glob in globs.filter_map(|glob| glob.strip_prefix('!')) {
            let region = Region::new(self.patterns.parse(&check.root, glob)?);
            scope.own.push(Part::new(region, "kept"));
        }
        Ok(scope)
    }

    fn own_areas(&self, check: &Check) -> Vec<Area> {
        let Some(index) = check.target else { return vec![Area::Path(RelPath::root())] };
        let own = match check.inputs.reads {
            Reads::Closed { reach: Reach::Root, .. } => {
                return vec![Area::Path(check.root.clone())];
            }
            Reads::Closed { .. } => Area::Path(check.root.clone()),
            Reads::Open => Area::Target(index),
        };
        let target = &self.project.targets[index];
        let is_workspace = |outer: &usize| {
            let outer = &self.project.targets[*outer];
            outer.pack == target.pack && owns(outer)
        };
        let shells = self.targets.around(&target.root).filter(is_workspace).map(Area::Shell);
        [own, Area::Unowned].into_iter().chain(shells).collect()
    }

    fn add_dependencies(
        &mut self,
        scope: &mut Scope,
        check: &Check,
        needed: &[usize],
        filter: Filter<'a>,
    ) -> Built<()> {
        let stays_in_root = matches!(check.inputs.reads, Reads::Closed { reach: Reach::Root, .. });
        if stays_in_root || check.tuning.deps == Some(false) {
            return Ok(());
        }
        if check.target.is_none() {
            scope.foreign.extend(targets::outside_dependencies(self.project).map(Path::to_owned));
        }
        let (project, targets) = (self.project, self.targets);
        // What a needed check leaves behind comes from its own target's files.
        let others = needed.iter().filter_map(|at| project.checks[*at].target);
        let mut cycles = Vec::from_iter(
            others.filter(|it| Some(*it) != check.target).map(|it| targets.cycle_of(it)),
        );
        if let Some(target) = check.target {
            let cycle = targets.cycle_of(target);
            scope.takes_in_all_below = filter.kinds.is_none().then_some(cycle);
            if targets.is_in_a_cycle(target) && check.tuning.inputs.is_none() {
                cycles.push(cycle);
            } else {
                cycles.extend(targets.below(cycle));
                // Its `inputs` take the place of its own files, even where it depends on itself.
                for place in targets.places(cycle).filter(|it| **it != Place::Target(target)) {
                    self.add_place(place, filter, &mut scope.own, &mut scope.foreign)?;
                }
            }
        }
        let mut seen = FxHashSet::default();
        for cycle in cycles.into_iter().filter(|cycle| seen.insert(*cycle)) {
            let group = self.group_of_cycle(cycle, filter)?;
            scope.depth = scope.depth.max(group.depth + 1);
            scope.foreign.extend(group.foreign.iter().cloned());
            scope.groups.push(group);
        }
        Ok(())
    }

    pub(super) fn add_place(
        &mut self,
        place: &Place,
        filter: Filter<'a>,
        parts: &mut Vec<Part>,
        foreign: &mut impl Extend<PathBuf>,
    ) -> Built<()> {
        match place {
            Place::Target(other) => {
                parts.push(self.area(Area::Target(*other), filter)?);
                // Its code reads them wherever it is built or run.
                let other = &self.project.targets[*other];
                let reads = self.named(&other.root, other.reads.as_deref().unwrap_or_default())?;
                parts.extend(reads.into_iter().flat_map(|it| it.1).map(|it| self.shared_input(it)));
            }
            // A manifest can name a single file, which is then read whatever its kind.
            Place::Path(path) => {
                parts.push(self.area(Area::Path(path.clone()), Filter { kinds: None, ..filter })?);
            }
            Place::Outside(path) => foreign.extend([path.clone()]),
        }
        Ok(())
    }

    fn area(&mut self, area: Area, filter: Filter<'a>) -> Built<Part> {
        let id = (area, filter);
        if let Some(known) = self.areas.get(&id) {
            return Ok(known.clone());
        }
        let all = &self.project.targets;
        let nested = |outer: usize| self.targets.nested_in(outer).iter().map(|inner| &all[*inner]);
        let (role, base, holes): (_, _, Vec<_>) = match &id.0 {
            Area::Path(path) => ("path", path.clone(), Vec::new()),
            Area::Target(at) => {
                let of_other_packs = nested(*at).filter(|inner| inner.pack != all[*at].pack);
                (all[*at].pack.name(), all[*at].root.clone(), of_other_packs.collect())
            }
            Area::Shell(at) => ("shell", all[*at].root.clone(), nested(*at).collect()),
            Area::Unowned => ("unowned", RelPath::root(), all.iter().collect()),
        };
        let holes = holes.into_iter().filter(|target| owns(target));
        let mut left_out: Vec<_> = holes.map(|target| Pattern::all(target.root.clone())).collect();
        if !filter.gate_files {
            left_out.extend_from_slice(&self.gate_files);
        }
        if !filter.traced.is_empty() {
            left_out.push(self.patterns.any(base.clone(), filter.traced)?);
        }
        let keep = match filter.kinds {
            Some(kinds) => {
                let (dropped, kept): (Vec<_>, Vec<_>) =
                    kinds.iter().partition(|kind| kind.starts_with('!'));
                let dropped: Vec<_> = dropped.iter().map(|kind: &&str| &kind[1..]).collect();
                left_out.push(self.patterns.any(base.clone(), &dropped)?);
                self.patterns.any(base, &kept)?
            }
            None if id.0 == Area::Unowned => {
                left_out.push(self.patterns.any(RelPath::root(), UNOWNED_PROSE)?);
                Pattern::all(base)
            }
            None => Pattern::all(base),
        };
        let part = Part::new(Region::new(keep).without(&left_out), role);
        self.areas.insert(id, part.clone());
        Ok(part)
    }

    fn add_named(&mut self, scope: &mut Scope, check: &Check, globs: &[String]) -> Built<()> {
        // A list that only leaves things out, or is empty, starts from everything.
        let from_everything = globs
            .iter()
            .all(|glob| glob.starts_with('!'))
            .then(|| [globs, &["**".to_owned()]].concat());
        for (glob, input) in self.named(&check.root, from_everything.as_deref().unwrap_or(globs))? {
            match input {
                Ok(region) => {
                    let part = match region.base().is_in(&check.root) {
                        true => Part::new(region, "input"),
                        false => self.shared_input(region),
                    };
                    scope.own.push(part.clone());
                    scope.named.push((glob.clone(), part));
                }
                Err(outside) => scope.outside.push(outside),
            }
        }
        Ok(())
    }

    /// Each of a user's globs that is no `!`, with its region or the path outside the repo.
    fn named<'g>(
        &mut self,
        dir: &RelPath,
        globs: &'g [String],
    ) -> Built<Vec<(&'g String, Result<Region, PathBuf>)>> {
        let mut left_out = Vec::new();
        for glob in globs.iter().filter_map(|glob| glob.strip_prefix('!')) {
            match self.patterns.parse(dir, glob) {
                Err(PatternError::Outside(_)) => {}
                pattern => left_out.push(pattern?),
            }
        }
        let place = |glob: &'g String| match self.patterns.parse(dir, glob) {
            Err(PatternError::Outside(plain)) => {
                Ok((glob, Err(dir.under(&self.settings.root).join(plain))))
            }
            pattern => Ok((glob, Ok(Region::new(pattern?).named().without(&left_out)))),
        };
        globs.iter().filter(|glob| !glob.starts_with('!')).map(place).collect()
    }

    fn shared_input(&mut self, region: Region) -> Part {
        self.wide_inputs
            .entry(region)
            .or_insert_with_key(|it| Part::new(it.clone(), "input"))
            .clone()
    }

    /// What counts wherever the scope ends: lockfiles, installs, configs and the repo's programs.
    fn add_fixed(&mut self, scope: &mut Scope, check: &'a Check) -> Built<()> {
        // A user's command that names a directory may well read our config in it.
        let gate_files = check.inputs.checks_gate_files || !check.cached_by_default;
        let pins = if scope.lacks_installs { &[] } else { &check.inputs.pins[..] };
        for globs in pins.iter().chain(&check.inputs.always) {
            if let Some(known) = self.globs.get(&(globs, gate_files)) {
                scope.own.extend_from_slice(known);
            } else {
                let holes = if gate_files { Vec::new() } else { self.gate_files.clone() };
                let regions = self.regions(&globs.dir, &globs.patterns)?.into_iter();
                let parts = regions.map(|region| Part::new(region.without(&holes), "always"));
                let parts: Vec<_> = parts.collect();
                scope.own.extend_from_slice(&parts);
                self.globs.insert((globs, gate_files), parts);
            }
        }
        for file in &check.inputs.named {
            let region = Region::all(file.clone()).named().without(&self.settings.exclude);
            scope.own.push(Part::new(region, "argument"));
        }
        let is_open = check.inputs.reads == Reads::Open;
        let root = &self.settings.root;
        for inputs in self.settings.inputs_of(check) {
            for dir in check.root.ancestors().filter(|_| !inputs.configs.is_empty()) {
                scope.own.push(self.config(dir, &inputs.configs)?);
            }
        }
        let mut paths: Vec<_> = paths_in(root, &check.inputs).collect();
        paths.extend(self.open_paths.iter().filter(|_| is_open).cloned());
        let cwd = || check.root.under(root);
        paths.extend(
            self.local_path
                .iter()
                .filter(|_| is_open)
                .filter_map(|dir| RelPath::within(root, &cwd().join(dir))),
        );
        let tools = check.tuning.tools.iter().flatten().filter(|tool| tool.contains('/'));
        paths.extend(tools.filter_map(|tool| check.root.resolve(tool)));
        for path in paths {
            let all = Filter { kinds: None, gate_files: false, traced: &[] };
            scope.own.push(self.area(Area::Path(path), all)?);
        }
        Ok(())
    }

    fn config(&mut self, dir: RelPath, names: &'a [&'static str]) -> Built<Part> {
        let id = (dir, names);
        if !self.configs.contains_key(&id) {
            let region = Region::new(self.patterns.any(id.0.clone(), names)?);
            self.configs.insert(id.clone(), Part::new(region, "config"));
        }
        Ok(self.configs[&id].clone())
    }

    pub(super) fn outputs(&mut self, check: &Check) -> Built<Vec<Part>> {
        let mut regions =
            self.regions(&check.root, check.tuning.outputs.as_deref().unwrap_or_default())?;
        for globs in &check.inputs.outputs {
            regions.extend(self.regions(&globs.dir, &globs.patterns)?);
        }
        Ok(regions.into_iter().map(|region| Part::new(region.named(), "output")).collect())
    }

    fn regions(&mut self, dir: &RelPath, globs: &[String]) -> Built<Vec<Region>> {
        let (mut kept, mut left_out) = (Vec::new(), Vec::new());
        let is_one_name = |glob: &String| {
            !glob.starts_with(['!', '\\']) && !glob.contains('/') && !matches!(&**glob, "." | "..")
        };
        if globs.len() > 1 && globs.iter().all(is_one_name) {
            let names: Vec<_> = globs.iter().map(String::as_str).collect();
            return Ok(vec![Region::new(self.patterns.any(dir.clone(), &names)?)]);
        }
        for glob in globs {
            match glob.strip_prefix('!') {
                Some(negated) => left_out.push(self.patterns.parse(dir, negated)?),
                None => kept.push(self.patterns.parse(dir, glob)?),
            }
        }
        Ok(kept.into_iter().map(|keep| Region::new(keep).without(&left_out)).collect())
    }
}

pub(super) fn bad_glob(check: &Check, error: &PatternError) -> PlanError {
    PlanError::about(check, format!("{} has a bad glob: {error}", check.name))
}

/// Those of the configs and tools that `inputs` names which lie in the repo.
fn paths_in(root: &Path, inputs: &Inputs) -> impl Iterator<Item = RelPath> {
    inputs.outside.iter().chain(&inputs.tools).filter_map(|path| RelPath::within(root, path))
}
