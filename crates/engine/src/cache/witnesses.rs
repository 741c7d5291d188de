//! The store's first level for traced checks: a key leads to a few witnesses, and one that holds
//! leads to its result.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use checkride_graph::{Cover, Graph, Key, World};
use checkride_model::{Digest, Files, Hasher, RelPath};
use checkride_store::{Kind, Store};
use checkride_witness::{Broken, Diff, Fact, Sections, View, Witness};
use rustc_hash::FxHashMap;

use super::Cache;
use super::result::Stored;

/// How many witnesses a key keeps, newest first.
const KEPT: usize = 8;
/// The most differences that one explanation names.
const NAMED: usize = 3;

/// By the `PATH` that a check sets, and by its directory if an entry is relative.
pub(super) type SearchPaths = FxHashMap<(Option<OsString>, Option<RelPath>), Arc<[PathBuf]>>;

pub(super) struct InStore<'a>(pub &'a mut Store);

impl Sections for InStore<'_> {
    fn get(&mut self, digest: Digest) -> Option<Vec<u8>> {
        Some(self.0.get_bytes(Kind::Section, digest)?.to_vec())
    }
}

/// Where the result for a key and a witness is.
pub(super) fn result_id(key: Digest, witness: Option<Digest>) -> Digest {
    witness.map_or(key, |id| Hasher::new("result").field(key.0).field(id.0).finish())
}

impl Cache {
    pub fn witnesses(&mut self, key: Digest) -> Vec<Witness> {
        self.store.get(Kind::Witnesses, key).unwrap_or_default()
    }

    pub fn paths_beyond_scope(&mut self, keys: impl Iterator<Item = Digest>) -> Vec<RelPath> {
        let all = Vec::from_iter(keys.flat_map(|key| self.witnesses(key)));
        self.observer.paths_beyond_scope(&all, &mut InStore(&mut self.store))
    }

    /// The newest stored result that `key` leads to and whose witness holds, with that and its id.
    pub(super) fn find(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
    ) -> Option<(Stored, Option<(Witness, Digest)>)> {
        if !graph.basis(step).is_traced() {
            return Some((self.store.get(Kind::Result, key.digest)?, None));
        }
        self.witnesses(key.digest).into_iter().find_map(|witness| {
            let id = self.holds(&witness, step, key, graph, world).then(|| witness.id())?;
            let stored: Stored = self.store.get(Kind::Result, result_id(key.digest, Some(id)))?;
            let is_for_these_tools = stored.install.is_none_or(|it| it == key.outside_stamps);
            is_for_these_tools.then_some((stored, Some((witness, id))))
        })
    }

    /// Stores a witness that holds under the scope's new digest, so that the next look-up need not
    /// test the facts within it.
    pub(super) fn renew_scope(
        &mut self,
        ((witness, id), stored): (&mut (Witness, Digest), &Stored),
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
    ) {
        if key.scope.is_none() || is_scope_same(witness, key) || !self.store.is_writable() {
            return;
        }
        let (cover, store) = (Cover::of(graph.scope(step)), &mut InStore(&mut self.store));
        let holds = |path: &RelPath, is_dir| cover.holds_entry(path, is_dir);
        if self.observer.fits_scope(witness, &holds, &world.snapshot, store) {
            // It takes the place of the old one, which would crowd out those of other branches.
            let mut all = self.witnesses(key.digest);
            all.retain(|it| it != witness);
            self.store.put(Kind::Witnesses, key.digest, &all);
            witness.scope = key.scope;
            *id = witness.id();
            self.put_result(key.digest, Some(witness), stored);
        }
    }

    pub(super) fn holds(
        &mut self,
        witness: &Witness,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
    ) -> bool {
        let is_scope_same = is_scope_same(witness, key);
        (is_scope_same || !witness.rests_on_scope)
            && self.broken(witness, is_scope_same, 1, step, graph, world).is_empty()
    }

    /// The facts that no longer hold: all of them, or at least `enough`.
    pub fn broken(
        &mut self,
        witness: &Witness,
        is_scope_same: bool,
        enough: usize,
        step: usize,
        graph: &Graph,
        world: &World,
    ) -> Vec<Broken> {
        let search_path = self.search_path(step, graph);
        let view = view_of(world, &search_path);
        self.observer.broken(witness, is_scope_same, enough, view, &mut InStore(&mut self.store))
    }

    /// The tracked files that it rests on, less those in its scope if that `is_scope_same`.
    pub fn tracked_files(
        &mut self,
        witness: &Witness,
        is_scope_same: bool,
        world: &World,
    ) -> Vec<Fact> {
        let (known, store) = (&mut self.tracked_files, &mut InStore(&mut self.store));
        self.observer.tracked_files(witness, is_scope_same, &world.snapshot, known, store)
    }

    /// Why `--changed` selects `step` by what it last read beyond its scope, if it does.
    pub fn reached_beyond_scope(
        &mut self,
        step: usize,
        diff: &mut Diff,
        graph: &Graph,
        world: &World,
    ) -> Option<String> {
        let is_unreported = |broken: &&Broken| {
            let is_ignored =
                |it: &RelPath| world.snapshot.is_ignored(it) || world.snapshot.is_ignored_dir(it);
            broken.in_repo.as_ref().is_none_or(is_ignored)
        };
        self.recent_witnesses(&graph.plan.check(step).name, world).iter().find_map(|witness| {
            let store = &mut InStore(&mut self.store);
            if let Some((path, program)) = self.observer.reached_by(witness, diff, store) {
                return Some(format!("{path} changed (read by {program})"));
            }
            let broken = self.broken(witness, true, usize::MAX, step, graph, world);
            broken.iter().find(is_unreported).map(|it| describe(it, step, graph))
        })
    }

    /// Those of the last run of `check` and, if that was not stored, of the last that was. A new
    /// worktree has those of its main checkout.
    fn recent_witnesses(&mut self, check: &str, world: &World) -> Vec<Witness> {
        let stored_key = match self.history.of(check) {
            Some(last) => last.key.filter(|_| last.unstored.is_some()),
            None => {
                let load = || {
                    let main = world.snapshot.checkout().main_worktree()?;
                    self.store.get(Kind::History, super::checkout_id(&main))
                };
                let history = self.main_history.get_or_insert_with(load).as_ref();
                history.and_then(|it| it.of(check)?.key)
            }
        };
        let stored = stored_key.and_then(|key| self.witnesses(key).into_iter().next());
        self.last_witness(check).into_iter().chain(stored).collect()
    }

    /// Makes `witness` the first that `key` leads to.
    pub(super) fn add_witness(&mut self, key: Digest, witness: &Witness) {
        let mut all = self.witnesses(key);
        all.retain(|it| it != witness);
        all.insert(0, witness.clone());
        all.truncate(KEPT);
        self.keep_sections(witness);
        self.store.put(Kind::Witnesses, key, &all);
    }

    /// Keeps the witness of a run that has no stored result, to explain the next one by.
    pub fn keep_unstored(&mut self, check: &str, witness: &Witness) {
        self.keep_sections(witness);
        self.store.put(Kind::Witnesses, self.unstored_id(check), &[witness][..].to_vec());
    }

    /// That of the last run or replay of `check` in this checkout.
    pub fn last_witness(&mut self, check: &str) -> Option<Witness> {
        let last = self.history.of(check)?;
        let (key, id) = last.key.zip(last.witness)?;
        let place = if last.unstored.is_some() { self.unstored_id(check) } else { key };
        self.witnesses(place).into_iter().find(|witness| witness.id() == id)
    }

    /// The tests that failed in the last run of `step`, if all that it rested on still holds.
    pub fn tests_failed_under(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
    ) -> Vec<String> {
        let name = &graph.plan.check(step).name;
        let last = self.history.of(name).filter(|last| last.key == Some(key.digest));
        let tests = last.map(|last| last.failed_tests.clone()).unwrap_or_default();
        let witness = (!tests.is_empty()).then(|| self.last_witness(name)).flatten();
        let holds = |it: Witness| !it.rests_on_scope && self.holds(&it, step, key, graph, world);
        if witness.is_some_and(holds) { tests } else { Vec::new() }
    }

    /// What has changed of all that `step` last read, if anything has.
    pub(super) fn explain_reads(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
    ) -> Option<String> {
        let last = self.last_witness(&graph.plan.check(step).name);
        let last = last.or_else(|| self.witnesses(key.digest).into_iter().next())?;
        let is_scope_same = is_scope_same(&last, key);
        let broken = self.broken(&last, is_scope_same, NAMED + 1, step, graph, world);
        let mut causes = Vec::<&Broken>::new();
        for one in &broken {
            if causes.len() <= NAMED && causes.iter().all(|it| it.name != one.name) {
                causes.push(one);
            }
        }
        let more = if causes.len() > NAMED { ", and more" } else { "" };
        let words = causes.iter().take(NAMED).map(|it| describe(it, step, graph));
        match Vec::from_iter(words).join("; ") + more {
            none if none.is_empty() => (last.rests_on_scope && !is_scope_same).then(|| {
                "a file in its scope changed, which a process that it talks to may read".to_owned()
            }),
            text => Some(text),
        }
    }

    pub fn search_path(&mut self, step: usize, graph: &Graph) -> Arc<[PathBuf]> {
        let check = graph.plan.check(step);
        let mut set = check.command().into_iter().flat_map(|command| &command.env);
        let own = set.find(|(name, _)| name == "PATH").map(|(_, value)| value.clone());
        let mut id = (own, None);
        let dirs = self.search_paths.entry(id.clone()).or_insert_with(|| {
            let mut env = graph.settings.env.clone();
            id.0.iter().for_each(|value| env.set("PATH", value));
            env.lasting_path().into()
        });
        let dirs = dirs.clone();
        if dirs.iter().all(|dir| dir.is_absolute()) {
            return dirs;
        }
        id.1 = Some(check.root.clone());
        let cwd = check.root.under(&graph.settings.root);
        let absolute = || dirs.iter().map(|dir| cwd.join(dir)).collect();
        self.search_paths.entry(id).or_insert_with(absolute).clone()
    }

    pub(super) fn keep_sections(&mut self, witness: &Witness) {
        for digest in witness.sections().filter(|digest| self.recorded.insert(*digest)) {
            if !self.store.has(Kind::Section, digest)
                && let Some(bytes) = self.observer.section(digest, &mut InStore(&mut self.store))
            {
                self.store.put_pieces(Kind::Section, digest, &[bytes]);
            }
        }
    }

    fn unstored_id(&self, check: &str) -> Digest {
        Hasher::new("unstored").field(self.checkout.0).field(check).finish()
    }
}

pub(crate) fn view_of<'a>(world: &'a World, search_path: &'a [PathBuf]) -> View<'a> {
    View { snapshot: &world.snapshot, moment: world.outside.moment, search_path }
}

pub(crate) fn is_scope_same(witness: &Witness, key: &Key) -> bool {
    key.scope.is_some() && witness.scope == key.scope
}

/// "src/a.ts changed (through web -> core; read by node)".
fn describe(broken: &Broken, step: usize, graph: &Graph) -> String {
    let Broken { in_repo, what, program, .. } = broken;
    let chain = in_repo.as_ref().and_then(|path| graph.plan.chain_to(step, path));
    let verb = if *what == "was added" { "looked for" } else { "read" };
    let reader = (!program.is_empty()).then(|| format!("{verb} by {program}"));
    match &Vec::from_iter(chain.into_iter().chain(reader))[..] {
        [] => broken.to_string(),
        remarks => format!("{broken} ({})", remarks.join("; ")),
    }
}
