//! Which waiting job starts next, within the concurrency limit and the adapters' locks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How many jobs may be with other machines at once.
const ELSEWHERE: usize = 64;

/// The load of a job that keeps one core busy.
pub const CORE: u32 = 10;
/// This many jobs whose load is unknown fill a machine, since most tools use all its cores.
const UNKNOWN_JOBS: u32 = 4;

/// Ids are positions in the plan. The most urgent goes first, and then the lowest. Others overtake
/// a blocked one.
pub struct Queue<'a> {
    limit: usize,
    /// By id. Without them each job counts as one core.
    loads: Vec<u32>,
    urgency: Vec<u64>,
    waiting: BTreeMap<(Reverse<u64>, usize), Option<&'a str>>,
    running: HashMap<usize, Option<&'a str>>,
    /// Jobs for other machines take no place here, and no lock.
    to_send: BTreeSet<usize>,
    sent: BTreeSet<usize>,
}

impl<'a> Queue<'a> {
    /// `urgency` is by id. One job at a time takes as long in any order, so it then has no say.
    pub fn new(limit: usize, urgency: Vec<u64>) -> Self {
        let (waiting, running, to_send, sent) = Default::default();
        Self { limit, loads: Vec::new(), urgency, waiting, running, to_send, sent }
    }

    /// Starts a job whenever the running ones leave half a core free.
    pub fn for_cores(
        cores: usize,
        urgency: Vec<u64>,
        loads: impl Iterator<Item = Option<u32>>,
    ) -> Self {
        let unknown = cores as u32 * CORE / UNKNOWN_JOBS;
        let loads = loads.map(|load| load.unwrap_or(unknown).max(CORE)).collect();
        Self { loads, ..Self::new(cores, urgency) }
    }

    fn free_cores(&self) -> usize {
        let load: u32 = self.running.keys().map(|id| self.loads.get(*id).unwrap_or(&CORE)).sum();
        self.limit.saturating_sub(((load + CORE / 2 - 1) / CORE) as usize)
    }

    pub fn push(&mut self, id: usize, lock: Option<&'a str>) {
        self.waiting.insert(self.place(id), lock);
    }

    pub fn push_elsewhere(&mut self, id: usize) {
        self.to_send.insert(id);
    }

    /// Whether a running job is with another machine.
    pub fn is_elsewhere(&self, id: usize) -> bool {
        self.sent.contains(&id)
    }

    /// The next job that may start. It counts as running until `finish`.
    pub fn start_next(&mut self) -> Option<usize> {
        if self.sent.len() < ELSEWHERE
            && let Some(id) = self.to_send.pop_first()
        {
            self.sent.insert(id);
            return Some(id);
        }
        let id = self.startable().next().filter(|_| self.free_cores() > 0)?;
        let lock = self.waiting.remove(&self.place(id))?;
        self.running.insert(id, lock);
        Some(id)
    }

    pub fn finish(&mut self, id: usize) {
        self.running.remove(&id);
        self.sent.remove(&id);
    }

    /// Whether a place would stay free if all that can start did.
    fn has_room(&self) -> bool {
        let free = self.free_cores();
        self.startable().take(free).count() < free
    }

    /// Whether one of `ids`, were it waiting, would get a free place, if need be from a less
    /// urgent job.
    pub fn has_place_for_any(&self, ids: impl Iterator<Item = usize>) -> bool {
        let Some((urgency, _)) = ids.map(|id| self.place(id)).min() else { return false };
        let overtakes = || self.startable().next().is_some_and(|next| urgency < self.place(next).0);
        self.has_room() || (self.free_cores() > 0 && overtakes())
    }

    /// One job at a time goes strictly in order.
    pub fn is_serial(&self) -> bool {
        self.limit == 1
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty() || !self.sent.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        !self.is_running() && self.waiting.is_empty() && self.to_send.is_empty()
    }

    fn place(&self, id: usize) -> (Reverse<u64>, usize) {
        (Reverse(if self.limit > 1 { self.urgency[id] } else { 0 }), id)
    }

    fn startable(&self) -> impl Iterator<Item = usize> {
        let is_free =
            |lock: &Option<&str>| lock.is_none() || !self.running.values().any(|held| held == lock);
        self.waiting.iter().filter(move |(_, lock)| is_free(lock)).map(|((_, id), _)| *id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_job_is_overtaken_and_starts_when_its_lock_is_free() {
        let mut queue = Queue::new(3, vec![0; 5]);
        for (id, lock) in [Some("cargo"), Some("cargo"), None, None, None].into_iter().enumerate() {
            queue.push(id, lock);
        }
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| queue.start_next())), [0, 2, 3]);
        queue.finish(0);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| queue.start_next())), [1]);
    }

    #[test]
    fn jobs_start_while_their_loads_leave_half_a_core_free() {
        let started = |cores: usize, loads: &[Option<u32>]| {
            let mut queue = Queue::for_cores(cores, vec![0; loads.len()], loads.iter().copied());
            (0..loads.len()).for_each(|id| queue.push(id, None));
            std::iter::from_fn(|| queue.start_next()).count()
        };
        assert_eq!(started(2, &[Some(15), Some(10), Some(10)]), 2);
        assert_eq!(started(2, &[Some(16), Some(10)]), 1);
        assert_eq!(started(16, &[Some(0); 20]), 16);
        assert_eq!([2, 16].map(|cores| started(cores, &[None; 20])), [2, 4]);
    }

    #[test]
    fn the_last_free_place_is_for_a_newcomer_only_if_it_is_more_urgent() {
        let mut queue = Queue::new(2, vec![5, 5, 1, 5, 9]);
        queue.push(0, None);
        assert!(queue.has_place_for_any([2].into_iter()));
        assert!(!queue.has_place_for_any([].into_iter()));
        queue.push(1, None);
        assert_eq!(queue.start_next(), Some(0));
        assert!(!queue.has_place_for_any([2, 3].into_iter()));
        assert!(queue.has_place_for_any([2, 3, 4].into_iter()));
        assert_eq!(queue.start_next(), Some(1));
        assert!(!queue.has_place_for_any([4].into_iter()));
    }
}
