//! What each check last did in this checkout. Losing it costs a rerun or an explanation, no more.

use std::time::Duration;

use checkride_exec::CORE;
use checkride_model::{Digest, RelPath};
use checkride_store::{Kind, Store};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Cache;
use super::tool_caches::Untold;
use crate::scheduler::Place;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    checks: FxHashMap<String, Last>,
    /// For each tool cache that is freshened by touch, a digest of the suspect files at its last touch.
    touched: FxHashMap<Digest, Digest>,
    pub untold: Untold,
    #[serde(skip)]
    changed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Last {
    pub key: Option<Digest>,
    /// If it was traced, the id of its witness.
    pub witness: Option<Digest>,
    /// Why tracing would change what it does.
    pub obstacle: Option<String>,
    /// Why it ran under that key, if it did so here.
    pub ran_because: Option<String>,
    /// Why that result was not stored.
    pub unstored: Option<String>,
    /// Where it is known to write without a difference that git would show.
    pub own_places: FxHashSet<Place>,
    /// The ignored files that it was seen to write.
    pub written: Vec<(RelPath, Digest)>,
    /// The ignored files that become its outputs if its next run writes them too.
    pub written_once: FxHashSet<RelPath>,
    /// Its outputs as it last left them, sorted.
    pub left: Vec<(RelPath, Digest)>,
    /// The suspect files as its tool last saw them.
    pub seen_by_tool: Option<Digest>,
    /// How long it last took. In whole seconds, so that quick checks keep their order.
    pub seconds: u64,
    /// The cores that it then kept busy, in tenths.
    pub load: Option<u32>,
    /// Whether its row was red.
    pub has_failed: bool,
    /// Whether it failed under `--no-cache`, and has not been green since.
    pub is_distrusted: bool,
    /// If it ran undisturbed, the tests that failed.
    pub failed_tests: Vec<String>,
}

/// Under this id is that of the checkout whose job last changed its history.
pub(super) fn last_job() -> Digest {
    Digest::of("the last job")
}

impl History {
    /// What a job in another checkout learned of its checks, less all that is about that checkout's files.
    pub fn of_last_job(store: &mut Store) -> Option<Self> {
        let checkout = store.get(Kind::History, last_job())?;
        let theirs: Self = store.get(Kind::History, checkout)?;
        let checks = theirs.checks.into_iter().map(|(name, last)| {
            let Last { key, witness, unstored, seconds, load, .. } = last;
            (name, Last { key, witness, unstored, seconds, load, ..Last::default() })
        });
        Some(Self { checks: checks.collect(), changed: true, ..Self::default() })
    }

    pub fn of(&self, check: &str) -> Option<&Last> {
        self.checks.get(check)
    }

    pub fn edit(&mut self, check: &str) -> &mut Last {
        self.changed = true;
        self.checks.entry(check.to_owned()).or_default()
    }

    /// Records `suspects` for a tool's cache, and returns what stood there.
    pub fn swap_touched(&mut self, cache: Digest, suspects: Digest) -> Option<Digest> {
        let before = self.touched.insert(cache, suspects);
        self.changed |= before != Some(suspects);
        before
    }

    pub fn edit_untold(&mut self) -> &mut Untold {
        self.changed = true;
        &mut self.untold
    }

    pub fn has_changed(&self) -> bool {
        self.changed
    }
}

impl Cache {
    pub fn ran_because(&self, check: &str, key: Digest, witness: Option<Digest>) -> Option<String> {
        let is_it = |last: &&Last| (last.key, last.witness) == (Some(key), witness);
        self.history.of(check).filter(is_it)?.ran_because.clone()
    }

    pub fn remember_replay(&mut self, check: &str, key: Digest, witness: Option<Digest>) {
        let is_it = |last: &Last| (last.key, last.witness) == (Some(key), witness);
        if !self.history.of(check).is_some_and(is_it) {
            self.remember_run(check, key, witness, None, None);
        }
    }

    pub fn remember_run(
        &mut self,
        check: &str,
        key: Digest,
        witness: Option<Digest>,
        because: Option<String>,
        unstored: Option<String>,
    ) {
        let last = self.history.edit(check);
        (last.key, last.witness) = (Some(key), witness);
        (last.ran_because, last.unstored, last.failed_tests) = (because, unstored, Vec::new());
    }

    pub fn has_run(&self, check: &str) -> bool {
        self.history.of(check).is_some_and(|last| last.key.is_some())
    }

    /// Why `check` is not traced, if an earlier run of it showed that it cannot be.
    pub fn obstacle(&self, check: &str) -> Option<&str> {
        self.history.of(check)?.obstacle.as_deref()
    }

    pub fn remember_obstacle(&mut self, check: &str, obstacle: String) {
        self.history.edit(check).obstacle = Some(obstacle);
    }

    /// The ignored files that `check` last left as its outputs.
    pub fn learned_outputs(&self, check: &str) -> impl Iterator<Item = RelPath> {
        self.history.of(check).into_iter().flat_map(|last| &last.written).map(|it| it.0.clone())
    }

    pub fn seconds_taken(&self, check: &str) -> u64 {
        self.history.of(check).map_or(0, |last| last.seconds)
    }

    /// The cores that `check` is likely to keep busy, in tenths.
    pub fn load(&self, check: &str) -> Option<u32> {
        self.history.of(check)?.load
    }

    pub fn remember_cost(&mut self, check: &str, wall: Duration, cpu: Duration) {
        let load = match wall.as_secs() {
            0 => CORE,
            // Beside others it gets less than it could use, so a lower reading counts only in part.
            _ => ((cpu.div_duration_f32(wall) * CORE as f32) as u32)
                .max(self.load(check).unwrap_or(0) * 9 / 10),
        };
        let last = self.history.edit(check);
        (last.seconds, last.load) = (wall.as_secs(), Some(load));
    }

    pub fn has_failed(&self, check: &str) -> bool {
        self.history.of(check).is_some_and(|last| last.has_failed)
    }

    pub fn failed_checks(&self) -> FxHashSet<String> {
        let failed = self.history.checks.iter().filter(|(_, last)| last.has_failed);
        failed.map(|(name, _)| name.clone()).collect()
    }

    pub fn remember_verdict(&mut self, check: &str, has_failed: bool) {
        if self.has_failed(check) != has_failed {
            let last = self.history.edit(check);
            last.has_failed = has_failed;
            last.is_distrusted &= has_failed;
        }
    }

    pub fn remember_failed_tests(&mut self, check: &str, tests: Vec<String>) {
        self.history.edit(check).failed_tests = tests;
    }

    pub fn own_places(&self, check: &str) -> impl Iterator<Item = Place> {
        self.history.of(check).into_iter().flat_map(|last| &last.own_places).cloned()
    }

    pub fn remember_own_places(&mut self, check: &str, places: FxHashSet<Place>) {
        if self.history.of(check).map_or(!places.is_empty(), |last| last.own_places != places) {
            self.history.edit(check).own_places = places;
        }
    }
}
