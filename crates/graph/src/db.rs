//! The salsa database. Digests are its inputs, and the plan and keys derive
//! from them, so a wave that rewrites one file recomputes only the keys that hold it.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;
use checkride_model::{Digest, Env, Files, Listing, Project, RelPath};
use checkride_tree::{DigestError, Outside, Pattern, Snapshot};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::{Database, Setter};

use crate::Settings;
use crate::basis::Basis;
use crate::environment::Variables;
use crate::explain::Known;
use crate::non_file_inputs::entry::KeyEntry;
use crate::non_file_inputs::{self, Lasting, NonFileInputs, part};
use crate::outcome::Outcome;
use crate::plan::{Plan, PlanError};
use crate::scope::{Group, Part, Scope};

/// Fewer keys than this are not worth handing to another thread.
const KEYS_PER_JOB: usize = 32;
/// Few, since any part may hold many files that are not yet hashed.
const PARTS_PER_JOB: usize = 4;

#[salsa::db]
#[derive(Clone, Default)]
pub(crate) struct Db {
    pub storage: salsa::Storage<Self>,
}

#[salsa::db]
impl Database for Db {}

#[salsa::input]
pub(crate) struct Definition {
    #[returns(ref)]
    pub project: Arc<Project>,
    #[returns(ref)]
    pub settings: Arc<Settings>,
}

#[salsa::input]
struct PartState {
    /// Its label and its digest.
    #[returns(ref)]
    item: (BString, Result<Digest, DigestError>),
}

#[salsa::input]
struct CheckState {
    #[returns(ref)]
    parts: Vec<PartState>,
    #[returns(ref)]
    non_file_inputs: Listing,
    /// Whether its key holds its scope.
    #[returns(copy)]
    has_scope: bool,
}

#[salsa::tracked(returns(ref), no_eq)]
fn plan(db: &dyn Database, definition: Definition) -> Result<Arc<Plan>, PlanError> {
    Plan::new(definition.project(db).clone(), definition.settings(db)).map(Arc::new)
}

#[salsa::tracked(returns(ref))]
fn scope_digest(db: &dyn Database, check: CheckState) -> Result<Digest, DigestError> {
    Ok(Listing::digest_of(items(db, check.parts(db))?.into_iter()))
}

#[salsa::tracked(returns(ref))]
fn key(db: &dyn Database, check: CheckState) -> Result<Digest, DigestError> {
    let around =
        check.non_file_inputs(db).0.iter().map(|(name, digest)| (name.as_slice(), *digest));
    let files = check.has_scope(db).then(|| scope_digest(db, check).clone()).transpose()?;
    Ok(Listing::digest_of(around.chain(files.map(|it| (part::FILES.as_bytes(), it)))))
}

fn items<'a>(
    db: &'a dyn Database,
    parts: &[PartState],
) -> Result<Vec<(&'a [u8], Digest)>, DigestError> {
    let items = parts.iter().map(|part| part.item(db));
    let mut listed = Vec::with_capacity(items.len());
    for (label, digest) in items {
        listed.push((label.as_slice(), digest.clone()?));
    }
    Ok(listed)
}

fn set_item(
    db: &mut dyn Database,
    known: Option<&PartState>,
    label: &BString,
    digest: Result<Digest, DigestError>,
) -> PartState {
    let Some(known) = known else { return PartState::new(db, (label.clone(), digest)) };
    if known.item(db).1 != digest {
        _ = known.set_item(db).to((label.clone(), digest));
    }
    *known
}

fn key_listing(db: &dyn Database, check: CheckState) -> Result<Listing, DigestError> {
    let mut parts = check.non_file_inputs(db).clone();
    if check.has_scope(db) {
        parts.push(part::FILES, scope_digest(db, check).clone()?);
    }
    Ok(parts)
}

fn entry_of<'a>(
    plan: &'a Plan,
    settings: &'a Settings,
    step: usize,
    state: &'a StepState,
) -> KeyEntry<'a> {
    let (check, narrowing) = (plan.check(step), state.narrowing.as_ref());
    KeyEntry { settings, check, basis: state.basis, narrowing }
}

pub struct Graph {
    pub(crate) db: Db,
    pub(crate) definition: Definition,
    pub plan: Arc<Plan>,
    pub settings: Arc<Settings>,
    pub(crate) steps: Vec<StepState>,
    parts: FxHashMap<Part, PartState>,
    /// By id.
    groups: FxHashMap<usize, PartState>,
    /// The snapshot that keys were last taken from, and the parts and groups whose digests are of it.
    current: (Option<Snapshot>, FxHashSet<Part>, FxHashSet<usize>),
    /// The nested repos of that snapshot, once a traced check has asked.
    nested_repos: Option<Digest>,
    lasting: Lasting,
    /// How a part of a key went from one digest to another. Many checks share each answer.
    pub(crate) causes: RefCell<FxHashMap<[Option<Digest>; 2], Vec<String>>>,
    /// The same, for a part of a scope.
    pub(crate) changed_files: RefCell<Known>,
}

pub(crate) struct StepState {
    basis: Basis,
    scope: Arc<Scope>,
    narrowing: Option<Narrowing>,
    state: Option<CheckState>,
    pub outcome: Option<Outcome>,
}

/// `changedArgs` in effect.
#[derive(Clone, Debug)]
pub struct Narrowing {
    pub args: Vec<OsString>,
    /// The commits that `{base}` stands for.
    pub base: String,
}

/// What keys are taken from.
pub struct World {
    pub snapshot: Snapshot,
    pub outside: Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// For a traced check, it leads to witnesses and not yet to a result.
    pub digest: Digest,
    /// The digest of its declared scope, if all of that can be read. It also has the nested repos,
    /// which are in no scope but in a trace's listings.
    pub scope: Option<Digest>,
    /// What reports give as its key, which tells one state of the scope from another.
    pub shown: Digest,
    /// The digest of its variables, tools, configs outside the repo and git state.
    pub non_file_inputs: Digest,
    /// Moves when a tool or a config outside the repo is written, even if it is put back.
    pub outside_stamps: Digest,
}

impl Graph {
    pub fn new(project: Project, settings: Settings) -> Result<Self, PlanError> {
        Self::with(Db::default(), project, settings)
    }

    pub(crate) fn with(db: Db, project: Project, settings: Settings) -> Result<Self, PlanError> {
        let settings = Arc::new(settings);
        let definition = Definition::new(&db, Arc::new(project), settings.clone());
        let plan = plan(&db, definition).clone()?;
        let state = |step: usize| {
            let basis = Basis::of(plan.check(step), &settings);
            let scope = plan.scope_for(step, basis).clone();
            StepState { basis, scope, narrowing: None, state: None, outcome: None }
        };
        let steps = (0..plan.steps.len()).map(state).collect();
        let (parts, groups, current, lasting, causes, changed_files) = Default::default();
        Ok(Self {
            db,
            definition,
            plan,
            settings,
            steps,
            parts,
            groups,
            current,
            nested_repos: None,
            lasting,
            causes,
            changed_files,
        })
    }

    pub fn scope(&self, step: usize) -> &Arc<Scope> {
        &self.steps[step].scope
    }

    /// Its scope, with the files that it was seen to write.
    pub fn whole_scope(&self, step: usize) -> &Arc<Scope> {
        self.plan.scope_for(step, self.basis(step))
    }

    pub fn basis(&self, step: usize) -> Basis {
        self.steps[step].basis
    }

    /// Tracing would change what `step` does.
    pub fn set_untraced(&mut self, step: usize) {
        if self.basis(step).is_traced() {
            self.steps[step].basis = Basis::Untraced;
            (self.steps[step].scope, self.steps[step].state) =
                (self.whole_scope(step).clone(), None);
        }
    }

    /// Takes the files that `step` was seen to write out of its scope.
    pub fn set_written(&mut self, step: usize, files: impl Iterator<Item = RelPath>) {
        let (files, whole) = (Vec::from_iter(files.map(Pattern::all)), self.whole_scope(step));
        self.steps[step].scope =
            if files.is_empty() { whole.clone() } else { Arc::new(whole.without(&files)) };
    }

    pub fn narrow(&mut self, step: usize, narrowing: Option<Narrowing>) {
        self.steps[step].narrowing = narrowing;
    }

    /// The arguments that follow the command's own.
    pub fn narrowing_args(&self, step: usize) -> &[OsString] {
        self.steps[step].narrowing.as_ref().map_or(&[], |narrowing| &narrowing.args)
    }

    /// The whole environment that `step` runs in.
    pub fn environment(&self, step: usize) -> Env {
        let check = self.plan.check(step);
        let mut env = Variables::of(check, &self.settings).given(&self.settings.env);
        env.set("PWD", check.root.under(&self.settings.root));
        env
    }

    /// Every config that `step` looks for above the repo or at home.
    pub fn outside_configs(&self, step: usize) -> Vec<PathBuf> {
        non_file_inputs::outside_configs(self.plan.check(step), self.scope(step), &self.settings)
    }

    /// Each step's key, or the reason why it has none. Only the files in their scopes are read.
    pub fn keys(&mut self, steps: &[usize], world: &mut World) -> Vec<Result<Key, String>> {
        if steps.is_empty() {
            return Vec::new();
        }
        let World { snapshot, outside } = world;
        if !self.current.0.as_ref().is_some_and(|last| last.is_same(snapshot)) {
            self.current = (Some(snapshot.clone()), FxHashSet::default(), FxHashSet::default());
            self.nested_repos = None;
        }
        let (known, is_traced) =
            (self.nested_repos, steps.iter().any(|it| self.basis(*it).is_traced()));
        let find_repos =
            || known.or_else(|| is_traced.then(|| Digest::of_value(snapshot.nested_repos())));
        let Self {
            settings,
            plan,
            steps: states,
            lasting,
            current: (_, current, current_groups),
            ..
        } = self;
        let tops = steps.iter().flat_map(|it| &states[*it].scope.groups);
        let groups = Group::walk(tops, |group| current_groups.insert(group.id));
        let groups = Vec::from_iter(groups.into_iter().cloned());
        let list_non_files = || {
            let mut non_file_inputs = NonFileInputs::new(settings, snapshot, outside, lasting);
            let of = |&step: &usize| {
                let StepState { basis, scope, narrowing, .. } = &states[step];
                non_file_inputs.of(plan.check(step), scope, *basis, narrowing.as_ref())
            };
            Vec::from_iter(steps.iter().map(of))
        };
        let read_files = || {
            let parts = steps.iter().flat_map(|it| &states[*it].scope.own);
            let parts = parts.chain(groups.iter().flat_map(|group| &group.parts));
            let is_new = |part: &&Part| !current.contains(*part) && current.insert((*part).clone());
            let parts =
                Vec::from_iter(parts.filter(is_new)).into_par_iter().with_max_len(PARTS_PER_JOB);
            parts.map(|part| (part.clone(), snapshot.digest(&part.region))).collect()
        };
        let digest_entries = || {
            let each = steps.par_iter().with_min_len(KEYS_PER_JOB);
            let of = |&step: &usize| entry_of(plan, settings, step, &states[step]).digest();
            each.map(of).collect::<Vec<_>>()
        };
        let ((nested_repos, around), (digests, entries)) = rayon::join(
            || rayon::join(find_repos, list_non_files),
            || rayon::join(read_files, digest_entries),
        );
        self.nested_repos = nested_repos;
        self.update_parts(digests);
        groups.iter().for_each(|group| self.update_group(group));
        // Most checks have the same as the one before.
        let mut last = (Listing::default(), Listing::empty_digest());
        let update = |((&step, entry), around): (_, Result<(Listing, Digest), String>)| {
            let (mut around, outside_stamps) = around?;
            if last.0 != around {
                last = (around.clone(), around.digest());
            }
            let non_file_inputs = last.1;
            around.0.insert(0, (part::ENTRY.into(), entry));
            self.check_named_inputs(step, &world.snapshot)?;
            Ok((self.update_check(step, around), non_file_inputs, outside_stamps))
        };
        let states: Vec<Result<_, String>> =
            steps.iter().zip(entries).zip(around).map(update).collect();
        let states = states.into_par_iter().with_min_len(KEYS_PER_JOB);
        let keys = states.map_with(self.db.clone(), |db, state| {
            let (state, non_file_inputs, outside_stamps) = state?;
            let digest = key(db, state).clone().map_err(|error| error.to_string())?;
            let scope = scope_digest(db, state).clone().ok();
            let shown =
                if state.has_scope(db) { digest } else { Digest::of_value((digest, scope)) };
            let scope = scope.map(|it| Digest::of_value((it, nested_repos)));
            Ok(Key { digest, scope, shown, non_file_inputs, outside_stamps })
        });
        keys.collect()
    }

    /// What each step's key would now have as [`Key::non_file_inputs`], if it would have one.
    pub fn non_file_inputs(&mut self, steps: &[usize], world: &mut World) -> Vec<Option<Digest>> {
        let Self { settings, plan, steps: states, lasting, .. } = self;
        let mut non_file_inputs =
            NonFileInputs::new(settings, &world.snapshot, &mut world.outside, lasting);
        let of = |&step: &usize| {
            let StepState { basis, scope, narrowing, .. } = &states[step];
            let around = non_file_inputs.of(plan.check(step), scope, *basis, narrowing.as_ref());
            Some(around.ok()?.0.digest())
        };
        steps.iter().map(of).collect()
    }

    /// The top listing of the key last taken for `step`, and that of its scope if it can be read.
    pub(crate) fn key_listings(&self, step: usize) -> Option<(Listing, Option<Listing>)> {
        let state = self.steps[step].state?;
        let files = items(&self.db, state.parts(&self.db)).ok().map(|files| {
            Listing(files.into_iter().map(|(label, digest)| (label.into(), digest)).collect())
        });
        Some((key_listing(&self.db, state).ok()?, files))
    }

    /// The listing behind a part of the key last taken for `step`, other than its files.
    pub(crate) fn part_listing(&self, step: usize, digest: Digest) -> Option<Arc<Listing>> {
        self.lasting.listings.get(&digest).cloned().or_else(|| {
            let entry = entry_of(&self.plan, &self.settings, step, &self.steps[step]);
            (entry.digest() == digest).then(|| entry.listing().into())
        })
    }

    fn update_parts(&mut self, digests: Vec<(Part, Result<Digest, DigestError>)>) {
        for (part, digest) in digests {
            // What could not be read may be readable next time.
            if digest.is_err() {
                self.current.1.remove(&part);
            }
            let state = set_item(&mut self.db, self.parts.get(&part), &part.label, digest);
            self.parts.insert(part, state);
        }
    }

    fn update_group(&mut self, group: &Group) {
        let items = items(&self.db, &self.members(&group.parts, &group.below));
        let digest = items.map(|items| Listing::digest_of(items.into_iter()));
        if digest.is_err() {
            self.current.2.remove(&group.id);
        }
        let state = set_item(&mut self.db, self.groups.get(&group.id), &group.label, digest);
        self.groups.insert(group.id, state);
    }

    fn members(&self, parts: &[Part], groups: &[Group]) -> Vec<PartState> {
        let groups = groups.iter().map(|group| self.groups[&group.id]);
        parts.iter().map(|part| self.parts[part]).chain(groups).collect()
    }

    /// Their digests, in that order, as a key last took them.
    pub(crate) fn files_listing(&self, parts: &[Part], groups: &[Group]) -> Option<Listing> {
        let items = items(&self.db, &self.members(parts, groups)).ok()?.into_iter();
        Some(Listing(items.map(|(label, digest)| (label.into(), digest)).collect()))
    }

    fn update_check(&mut self, step: usize, around: Listing) -> CheckState {
        let parts = self.members(&self.scope(step).own, &self.scope(step).groups);
        let StepState { state, basis, .. } = &mut self.steps[step];
        let Some(known) = *state else {
            return *state.insert(CheckState::new(&self.db, parts, around, basis.has_scope()));
        };
        if *known.parts(&self.db) != parts {
            known.set_parts(&mut self.db).to(parts);
        }
        if *known.non_file_inputs(&self.db) != around {
            known.set_non_file_inputs(&mut self.db).to(around);
        }
        known
    }

    /// A pattern that matches nothing is likely a typo, behind which the real input hides.
    fn check_named_inputs(&self, step: usize, snapshot: &Snapshot) -> Result<(), String> {
        let nothing = Ok(Listing::empty_digest());
        let is_empty = |part: &Part| match self.parts.get(part) {
            Some(state) => state.item(&self.db).1 == nothing,
            None => snapshot.digest(&part.region) == nothing,
        };
        match self.scope(step).named.iter().find(|(_, part)| is_empty(part)) {
            Some((glob, _)) => {
                Err(format!("its input '{glob}' matches nothing; mend or remove it"))
            }
            None => Ok(()),
        }
    }
}
