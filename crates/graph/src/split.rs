//! A plan cut into shards. Every machine that has the plan finds the same cut.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use checkride_model::{Action, Check, Order, Reads};
use checkride_tree::Pattern;
use petgraph::graph::NodeIndex;

use crate::makers::Makers;
use crate::plan::{Plan, is_chained};

/// Both are indexed by step.
pub struct Split {
    /// The shard, from 0, that answers for it.
    pub owner: Vec<usize>,
    /// Whether the shard that asked runs it: its own steps, and those that they depend on.
    pub is_held: Vec<bool>,
}

/// Steps that go to one shard.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Target(usize),
    /// Custom checks that run one after another, and so may build on each other.
    Chain(Option<usize>, Order),
    Step(usize),
}

impl Plan {
    /// `cost` is 0 for a step that will be skipped. The shard that asks also runs `more`.
    pub fn split(
        &self,
        shard: usize,
        count: usize,
        cost: &dyn Fn(usize) -> u64,
        mut more: Vec<usize>,
    ) -> Split {
        let steps = self.steps.len();
        let mut units = BTreeMap::<_, Vec<_>>::new();
        (0..steps).for_each(|step| units.entry(self.unit(step, count)).or_default().push(step));
        let mut units = Vec::from_iter(units.into_values());
        units.sort_by_cached_key(|unit| Reverse(unit.iter().map(|step| cost(*step)).sum::<u64>()));

        let before = self.predecessors();
        let (mut owner, mut loads) = (vec![0; steps], vec![0; count]);
        let mut held = vec![vec![false; steps]; count];
        for mut wanted in units {
            let lightest = (0..count).min_by_key(|shard| loads[*shard]).expect("there is a shard");
            wanted.iter().for_each(|step| owner[*step] = lightest);
            while let Some(step) = wanted.pop() {
                if !std::mem::replace(&mut held[lightest][step], true) {
                    loads[lightest] += cost(step);
                    wanted.extend(&before[step]);
                }
            }
        }
        let mut is_held = held.swap_remove(shard);
        while let Some(step) = more.pop() {
            if !std::mem::replace(&mut is_held[step], true) {
                more.extend(&before[step]);
            }
        }
        // Each shard knows only what its own steps read.
        (0..steps).for_each(|step| is_held[step] |= self.check(step).judges_reads());
        Split { owner, is_held }
    }

    /// A target's checks share their tools' caches, so they part only if there are too few targets.
    fn unit(&self, step: usize, count: usize) -> Unit {
        let check = self.check(step);
        match check.target {
            Some(target) if self.project.targets.len() >= count => Unit::Target(target),
            target if is_chained(check) => Unit::Chain(target, check.order),
            _ => Unit::Step(step),
        }
    }

    /// For each step, those whose verdict or writes can reach it.
    fn predecessors(&self) -> Vec<Vec<usize>> {
        let (mut before, mut writers) = (Vec::new(), Makers::default());
        for wave in self.steps.chunk_by(|one, other| one.wave == other.wave) {
            let wave = before.len()..before.len() + wave.len();
            for step in wave.clone() {
                let nodes = self.dag.neighbors_directed(NodeIndex::new(step), petgraph::Incoming);
                let follows = nodes.map(NodeIndex::index).filter(|node| *node < self.steps.len());
                let mut found = writers.in_scope(&self.steps[step].scope);
                found.extend(follows.chain(self.steps[step].makers.iter().copied()));
                before.push(found);
            }
            for step in wave.filter(|step| may_write_anything(self.check(*step))) {
                writers.add(step, vec![Pattern::all(self.check(step).root.clone())]);
            }
        }
        before
    }

    /// Whether a command that runs after `step` could read what it writes unannounced.
    pub(crate) fn may_be_built_on(&self, step: usize) -> bool {
        let (check, wave) = (self.check(step), self.steps[step].wave);
        let mut writer = Makers::default();
        writer.add(step, vec![Pattern::all(check.root.clone())]);
        let could_read = |later: usize| {
            let (next, next_step) = (self.check(later), &self.steps[later]);
            let is_in_chain = is_chained(check) && is_chained(next) && next.target == check.target;
            matches!(next.action, Action::Spawn(_))
                && (next_step.wave > wave || is_in_chain)
                && !writer.in_scope(&next_step.scope).is_empty()
        };
        may_write_anything(check) && (step + 1..self.steps.len()).any(could_read)
    }
}

fn may_write_anything(check: &Check) -> bool {
    let runs_the_repos_code = !check.cached_by_default || check.inputs.reads == Reads::Open;
    runs_the_repos_code
        && matches!(check.action, Action::Spawn(_))
        && check.tuning.outputs.is_none()
}
