//! What a run does next. It does no I/O: the driver carries out each [`Next`], and reports back.
//!
//! One rule decides everything here: a result counts only while its witness holds.

mod authors;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use checkride_exec::Queue;
use checkride_model::RelPath;

pub(crate) use authors::{Authors, Effect, Place, Write};

/// A position in the plan. Each step comes after all that it waits for.
pub(crate) type StepId = usize;

/// Counts the moments at which the tree may have been written. The first snapshot is at 0.
pub(crate) type Time = u64;

/// What the scheduler knows of a step.
#[derive(Default)]
pub(crate) struct Node<'a> {
    pub starts_wave: bool,
    /// The steps of its wave that wait for it.
    pub followers: Vec<StepId>,
    /// The steps that must pass first.
    pub needs: Vec<StepId>,
    pub lock: Option<&'a str>,
    pub is_remote: bool,
    /// Its directory, unless it is a tool that only reads.
    pub writes_under: Option<&'a RelPath>,
}

/// ```text
/// Waiting ─► Ready ─► look up ─hit──────────────────────► Provisional
///    ▲         ▲         └─miss─► Queued ─► Running ─┬───────┘ │
///    │         └──── its inputs changed ────┘        └► Failed │
///    └────── a witness is broken, at a barrier or at exit ─────┘
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// For its wave, or for a step before it. It may hold a result from an earlier turn.
    Waiting,
    Ready,
    Queued,
    Running,
    /// It has a result, which counts while its witness holds.
    Provisional {
        passed: bool,
    },
    /// It really ran, and failed. A second run would let a fixer pass on what it had repaired.
    Failed,
}

#[derive(Clone, Copy)]
struct Step {
    state: State,
    waits_for: usize,
    /// Its result, or its look-up, takes in all that was written up to then.
    as_of: Time,
    ended_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Boundary {
    /// The end of a wave: has each result seen what the steps before it wrote?
    Barrier,
    /// The end of the run: does each result hold for the tree as it is now?
    Exit,
}

#[derive(Debug)]
pub(crate) enum Next {
    /// [`Scheduler::settle`] or [`Scheduler::enqueue`] each, on a snapshot as of its turn.
    LookUp(Vec<StepId>),
    Start(StepId),
    /// For a running step to end.
    Wait,
    /// Scan the tree, and call [`Scheduler::validate`].
    Validate(Boundary, Vec<StepId>),
    Done,
}

pub(crate) struct Scheduler<'a> {
    nodes: Vec<Node<'a>>,
    steps: Vec<Step>,
    queue: Queue<'a>,
    ready: BTreeSet<StepId>,
    /// The steps that run again once no other can.
    deferred: BTreeSet<StepId>,
    now: Time,
    wave: Range<StepId>,
    /// How often a barrier has sent this wave round again.
    rounds: usize,
    has_passed_barrier: bool,
    /// How many more times the exit may send the whole plan round again.
    reruns: usize,
    is_stopped: bool,
}

impl<'a> Scheduler<'a> {
    pub fn new(nodes: Vec<Node<'a>>, queue: Queue<'a>, reruns: usize) -> Self {
        let step = Step { state: State::Waiting, waits_for: 0, as_of: 0, ended_at: 0 };
        Self {
            steps: vec![step; nodes.len()],
            nodes,
            queue,
            ready: BTreeSet::new(),
            deferred: BTreeSet::new(),
            now: 0,
            wave: 0..0,
            rounds: 0,
            has_passed_barrier: true,
            reruns,
            is_stopped: false,
        }
    }

    /// A look-up may need a scan. Unless one `is_due`, it waits until a step could start for it.
    pub fn next(&mut self, is_due: bool) -> Next {
        while !self.is_stopped {
            let batch = self.take_ready(is_due);
            if !batch.is_empty() {
                return Next::LookUp(batch);
            } else if let Some(step) = self.queue.start_next() {
                (self.steps[step].state, self.steps[step].as_of) = (State::Running, self.now);
                return Next::Start(step);
            } else if self.queue.is_running() {
                return Next::Wait;
            } else if let Some(step) = self.deferred.pop_first() {
                self.steps[step].as_of = self.now;
                self.take_turn(vec![step]);
            } else if !std::mem::replace(&mut self.has_passed_barrier, true) {
                let invalidated = self.invalidated();
                if !invalidated.is_empty() {
                    return Next::Validate(Boundary::Barrier, invalidated);
                }
            } else if self.wave.end < self.nodes.len() {
                self.open_wave(self.wave.end, 0);
            } else {
                let all = (0..self.steps.len()).filter(|step| self.is_provisional(*step));
                return Next::Validate(Boundary::Exit, all.collect());
            }
        }
        if self.queue.is_running() { Next::Wait } else { Next::Done }
    }

    /// No further step starts.
    pub fn stop(&mut self) {
        self.is_stopped = true;
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Notes that the driver has written to the tree.
    pub fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// The time that a snapshot must be as of, to look up `step`.
    pub fn turn_of(&self, step: StepId) -> Time {
        self.steps[step].as_of
    }

    /// A step that `step` needs, and that did not pass.
    pub fn unmet_need(&self, step: StepId) -> Option<StepId> {
        let passed = State::Provisional { passed: true };
        self.nodes[step].needs.iter().copied().filter(|it| self.steps[*it].state != passed).min()
    }

    pub fn has_result(&self, step: StepId) -> bool {
        self.is_provisional(step) || self.steps[step].state == State::Failed
    }

    /// Whether it runs on another machine.
    pub fn is_remote(&self, step: StepId) -> bool {
        self.queue.is_elsewhere(step)
    }

    /// A ready step has a result without running.
    pub fn settle(&mut self, step: StepId, passed: bool) {
        self.steps[step].state = State::Provisional { passed };
        self.release(step);
    }

    /// A step's command has ended, or its replay has restored its outputs.
    pub fn wrote(&mut self, step: StepId) {
        self.steps[step].ended_at = self.now;
    }

    pub fn enqueue(&mut self, step: StepId) {
        self.steps[step].state = State::Queued;
        match self.nodes[step].is_remote {
            true => self.queue.push_elsewhere(step),
            false => self.queue.push(step, self.nodes[step].lock),
        }
    }

    /// The other machine did not run it.
    pub fn enqueue_here(&mut self, step: StepId) {
        self.queue.finish(step);
        self.nodes[step].is_remote = false;
        self.enqueue(step);
    }

    /// A step that was to start, or has run, has other inputs than it was looked up with.
    pub fn look_up_again(&mut self, step: StepId) {
        self.queue.finish(step);
        (self.steps[step].state, self.steps[step].as_of) = (State::Ready, self.now);
        self.ready.insert(step);
    }

    /// Whether `step` only reads, and ran while another that may write did.
    pub fn overlapped_a_writer(&self, step: StepId) -> bool {
        let overlapped = |other: StepId| {
            let Step { state, ended_at, .. } = self.steps[other];
            self.nodes[other].writes_under.is_some()
                && (state == State::Running || ended_at > self.steps[step].as_of)
        };
        self.nodes[step].writes_under.is_none() && self.wave.clone().any(overlapped)
    }

    /// A step that has run must do so again, alone.
    pub fn defer(&mut self, step: StepId) {
        self.queue.finish(step);
        self.steps[step].state = State::Waiting;
        self.deferred.insert(step);
    }

    /// A running step has a result. With `is_final`, no later write undoes it.
    pub fn finish(&mut self, step: StepId, passed: bool, is_final: bool) {
        self.queue.finish(step);
        self.steps[step].state =
            if is_final { State::Failed } else { State::Provisional { passed } };
        self.release(step);
    }

    /// Takes what was written under each step's witness. Gives the steps whose witness is broken,
    /// each with a write that breaks it. If the run goes on, those must run or replay again, and the
    /// others show their witness again in their turn.
    pub fn validate(
        &mut self,
        boundary: Boundary,
        written: Vec<(StepId, Vec<Write>)>,
        authors: &mut Authors,
    ) -> Vec<(StepId, Write)> {
        let breaks = |step: StepId, write: &Write| match boundary {
            Boundary::Barrier => self.may_have_missed(step, write),
            Boundary::Exit => authors.breaks_at_exit(write),
        };
        let first = |(step, writes): &(StepId, Vec<Write>)| {
            Some((*step, writes.iter().find(|write| breaks(*step, write))?.clone()))
        };
        let broken = Vec::from_iter(written.iter().filter_map(first));
        if boundary == Boundary::Exit {
            authors.end_pass(written.iter().flat_map(|(_, writes)| writes));
        }
        match boundary {
            Boundary::Barrier if broken.is_empty() => {}
            Boundary::Barrier => self.open_wave(self.wave.start, self.rounds + 1),
            Boundary::Exit if broken.is_empty() || self.reruns == 0 => self.stop(),
            Boundary::Exit => {
                // From the start, since a step may read what an earlier one made and a later removed.
                self.reruns -= 1;
                let provisional = (0..self.steps.len()).filter(|it| self.is_provisional(*it));
                Vec::from_iter(provisional)
                    .iter()
                    .for_each(|it| self.steps[*it].state = State::Waiting);
                self.open_wave(0, 0);
            }
        }
        broken
    }

    /// Whether a step before it in its wave may have made the write too late for it.
    fn may_have_missed(&self, step: StepId, write: &Write) -> bool {
        let is_author = |earlier: StepId| {
            let root = self.nodes[earlier].writes_under;
            self.steps[earlier].ended_at > self.steps[step].as_of
                && root.zip(write.path()).is_some_and(|(root, path)| path.is_in(root))
        };
        // What it may have written itself is judged at exit.
        write.effect != Effect::Cleanup
            && (!write.is_during || (self.wave.start..step).any(is_author))
    }

    /// The steps whose result was had before an earlier step of the wave had finished writing.
    fn invalidated(&self) -> Vec<StepId> {
        let mut written_at = 0;
        let is_invalidated = |&step: &StepId| {
            let is_invalidated = self.steps[step].as_of < written_at && self.is_provisional(step);
            if self.nodes[step].writes_under.is_some() {
                written_at = written_at.max(self.steps[step].ended_at);
            }
            is_invalidated
        };
        self.wave.clone().filter(is_invalidated).collect()
    }

    /// One step at a time overtakes none, so such a round is the wave's last.
    fn takes_turns(&self) -> bool {
        self.rounds > usize::from(!self.queue.is_serial())
    }

    fn take_ready(&mut self, is_due: bool) -> Vec<StepId> {
        if self.takes_turns() {
            let step = self.queue.is_idle().then(|| self.ready.pop_first()).flatten();
            step.inspect(|step| self.steps[*step].as_of = self.now);
            return Vec::from_iter(step);
        }
        let is_wanted = is_due
            || self.queue.is_serial()
            || self.queue.has_place_for_any(self.ready.iter().copied());
        if is_wanted { Vec::from_iter(std::mem::take(&mut self.ready)) } else { Vec::new() }
    }

    fn open_wave(&mut self, start: StepId, rounds: usize) {
        let length = self.nodes[start..].iter().skip(1).take_while(|it| !it.starts_wave).count();
        (self.wave, self.rounds) = (start..start + 1 + length, rounds);
        self.has_passed_barrier = self.takes_turns();
        let written_at = self.steps.iter().map(|it| it.ended_at).max().unwrap_or(0);
        for step in &mut self.steps[self.wave.clone()] {
            step.as_of = written_at;
            if step.state != State::Failed {
                step.state = State::Waiting;
            }
        }
        for follower in self.nodes[self.wave.clone()].iter().flat_map(|it| &it.followers) {
            self.steps[*follower].waits_for += 1;
        }
        let first = Vec::from_iter(self.wave.clone().filter(|it| self.steps[*it].waits_for == 0));
        self.take_turn(first);
    }

    fn release(&mut self, step: StepId) {
        let freed = self.free_followers(step);
        self.take_turn(freed);
    }

    fn take_turn(&mut self, mut steps: Vec<StepId>) {
        while let Some(step) = steps.pop() {
            if self.steps[step].state == State::Failed {
                steps.extend(self.free_followers(step));
            } else {
                self.steps[step].state = State::Ready;
                self.ready.insert(step);
            }
        }
    }

    fn free_followers(&mut self, step: StepId) -> Vec<StepId> {
        let Step { as_of, ended_at, .. } = self.steps[step];
        let is_freed = |follower: &StepId| {
            let follower = &mut self.steps[*follower];
            follower.as_of = follower.as_of.max(as_of).max(ended_at);
            follower.waits_for -= 1;
            follower.waits_for == 0
        };
        self.nodes[step].followers.iter().copied().filter(is_freed).collect()
    }

    fn is_provisional(&self, step: StepId) -> bool {
        matches!(self.steps[step].state, State::Provisional { .. })
    }
}
