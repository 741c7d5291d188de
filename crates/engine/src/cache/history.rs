//! What each check last did in this checkout. Losing it costs a rerun or an explanation, no more.

use std::time::Duration;

use checkride_model::{Digest, RelPath};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Cache;
use super::tool_caches::Untold;
use crate::scheduler::Place;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    checks: FxHashMap<String, Last>,
    /// For each tool cache that is freshened by touch, the doubts that its last touch settled.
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
    /// The doubtful files as its tool last saw them.
    pub seen_by_tool: Option<Digest>,
    /// How long it last took. In whole seconds, so that quick checks keep their order.
    pub seconds: u64,
}

impl History {
    pub fn of(&self, check: &str) -> Option<&Last> {
        self.checks.get(check)
    }

    pub fn edit(&mut self, check: &str) -> &mut Last {
        self.changed = true;
        self.checks.entry(check.to_owned()).or_default()
    }

    /// Records `doubts` for a tool's cache, and returns what stood there.
    pub fn swap_touched(&mut self, cache: Digest, doubts: Digest) -> Option<Digest> {
        let before = self.touched.insert(cache, doubts);
        self.changed |= before != Some(doubts);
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

    pub fn was_last_stored(&self, check: &str, key: Digest) -> bool {
        self.history.of(check).is_some_and(|last| last.key == Some(key) && last.unstored.is_none())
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
        (last.ran_because, last.unstored) = (because, unstored);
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

    pub fn remember_duration(&mut self, check: &str, duration: Duration) {
        if self.seconds_taken(check) != duration.as_secs() {
            self.history.edit(check).seconds = duration.as_secs();
        }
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
