//! The scheduler against a model of a repo: random graphs, writers, failures and outside edits. The
//! oracle is a serial run with no cache, on the tree as the run leaves it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use checkride_exec::Queue;
use checkride_model::RelPath;
use fastrand::Rng;

use super::{Authors, Boundary, Effect, Next, Node, Place, Scheduler, StepId, Write};

const FILES: usize = 8;
/// A git-ignored file, which is in every scope and decides nothing.
const LOG: usize = 0;
const BAD: u32 = 7;

type Tree = [u32; FILES];

#[derive(Debug)]
struct Check {
    starts_wave: bool,
    needs: Vec<StepId>,
    /// It fails if one of these is bad.
    reads: Vec<usize>,
    /// From one file to another. Nothing declares it.
    copies: Option<(usize, usize)>,
    logs: bool,
    is_cached: bool,
    lock: Option<&'static str>,
}

#[derive(Clone)]
struct Witness {
    passed: bool,
    unmet_need: Option<StepId>,
    /// Places in the list of writes.
    started: usize,
    ended: usize,
}

struct Model<'a> {
    checks: &'a [Check],
    tree: Tree,
    /// Each file that was written, with what it held before.
    writes: Vec<(usize, u32)>,
    store: HashMap<(StepId, Vec<u32>), bool>,
    /// The files that someone has yet to edit.
    to_edit: Vec<usize>,
}

#[derive(Debug, PartialEq)]
enum Exit {
    Green,
    Red { really_ran: bool },
    NoVerdict,
}

impl Check {
    fn scope(&self) -> impl Iterator<Item = usize> {
        let copied = self.copies.into_iter().flat_map(<[_; 2]>::from);
        self.reads.iter().copied().chain(copied).chain([LOG])
    }

    fn passes(&self, tree: &Tree) -> bool {
        self.reads.iter().all(|file| tree[*file] != BAD)
    }

    fn key(&self, tree: &Tree) -> Vec<u32> {
        self.scope().map(|file| tree[file]).collect()
    }
}

fn random_checks(rng: &mut Rng) -> Vec<Check> {
    // Each file has one writer at most, and none is copied from itself by any way round.
    let mut unwritten = Vec::from_iter(4..FILES);
    rng.shuffle(&mut unwritten);
    let logs = rng.u8(..4) == 0;
    let check = |step: usize| Check {
        starts_wave: step == 0 || rng.u8(..4) == 0,
        needs: Vec::from_iter((0..step).filter(|_| rng.u8(..6) == 0)),
        reads: Vec::from_iter((1..FILES).filter(|_| rng.u8(..4) == 0)),
        copies: rng.bool().then(|| unwritten.pop()).flatten().map(|to| (rng.usize(1..to), to)),
        logs: logs && rng.bool(),
        is_cached: rng.u8(..4) > 0,
        lock: (rng.u8(..4) == 0).then_some("lock"),
    };
    (0..9).map(check).collect()
}

fn path(file: usize) -> RelPath {
    RelPath::new(file.to_string())
}

impl Model<'_> {
    fn write(&mut self, file: usize, value: u32) {
        if self.tree[file] != value {
            self.writes.push((file, std::mem::replace(&mut self.tree[file], value)));
        }
    }

    fn is_green_serially(&self) -> bool {
        let mut tree = self.tree;
        self.checks.iter().all(|check| {
            let passes = check.passes(&tree);
            check.copies.inspect(|(from, to)| tree[*to] = tree[*from]);
            passes
        })
    }

    fn written(&self, step: StepId, witness: &Witness) -> Vec<Write> {
        let scope = self.checks[step].scope().filter(|_| witness.unmet_need.is_none());
        let mut writes = Vec::new();
        for file in scope {
            let first =
                |writes: &[(usize, u32)]| writes.iter().find(|it| it.0 == file).map(|it| it.1);
            let write = |is_during, is_undone| Write {
                places: vec![Place::File(path(file))],
                effect: if file == LOG { Effect::Unseen } else { Effect::Edit },
                is_during,
                is_undone,
            };
            writes.extend(
                first(&self.writes[witness.started..witness.ended]).map(|_| write(true, false)),
            );
            let after = first(&self.writes[witness.ended..]);
            writes.extend(after.map(|before| write(false, before == self.tree[file])));
        }
        writes
    }

    /// Gives how it ended, and how often each step ran.
    fn run(&mut self, limit: usize, rng: &mut Rng) -> (Exit, Vec<usize>) {
        let (checks, root) = (self.checks, RelPath::root());
        let wave_of = |step: usize| checks[..=step].iter().filter(|it| it.starts_wave).count();
        let node = |(step, check): (usize, &Check)| Node {
            starts_wave: check.starts_wave,
            followers: (step..checks.len())
                .filter(|it| checks[*it].needs.contains(&step) && wave_of(*it) == wave_of(step))
                .collect(),
            needs: check.needs.clone(),
            lock: check.lock,
            is_remote: false,
            writes_under: (check.logs || check.copies.is_some()).then_some(&root),
        };
        let queue = Queue::new(limit, checks.iter().map(|_| rng.u64(..3)).collect());
        let mut scheduler = Scheduler::new(checks.iter().enumerate().map(node).collect(), queue, 2);
        let (mut authors, mut results) = (Authors::default(), vec![None::<Witness>; checks.len()]);
        let (mut running, mut runs) = (BTreeMap::new(), vec![0; checks.len()]);
        let (mut really_ran, mut is_broken, mut pass_began) = (false, false, self.writes.len());
        loop {
            let now = self.writes.len();
            match scheduler.next(rng.bool()) {
                Next::LookUp(batch) => {
                    for step in batch {
                        let unmet_need = scheduler.unmet_need(step);
                        let holds = |it: &Witness| {
                            let mut writes = self.written(step, it).into_iter();
                            it.unmet_need == unmet_need
                                && writes.all(|it| it.is_during || it.is_undone)
                        };
                        let stored = self.store.get(&(step, checks[step].key(&self.tree))).copied();
                        let found = unmet_need.map(|_| false).or(stored);
                        let found = found.map(|passed| Witness {
                            passed,
                            unmet_need,
                            started: now,
                            ended: now,
                        });
                        results[step] = results[step].take().filter(holds).or(found);
                        match &results[step] {
                            Some(witness) => scheduler.settle(step, witness.passed),
                            None => scheduler.enqueue(step),
                        }
                    }
                }
                Next::Start(step) => {
                    assert!(scheduler.unmet_need(step).is_none() && running.len() < limit);
                    let lock = checks[step].lock;
                    assert!(
                        lock.is_none() || running.keys().all(|it: &usize| checks[*it].lock != lock)
                    );
                    running.insert(step, (self.tree, now));
                    runs[step] += 1;
                }
                Next::Wait => {
                    if let Some(file) = self.to_edit.pop_if(|_| rng.u8(..5) == 0) {
                        self.write(file, if rng.bool() { BAD } else { rng.u32(..3) });
                    }
                    let step = rng.choice(Vec::from_iter(running.keys().copied())).unwrap();
                    let (check, (seen, started)) = (&checks[step], running.remove(&step).unwrap());
                    check.copies.inspect(|(from, to)| self.write(*to, seen[*from]));
                    self.write(LOG, self.tree[LOG] + u32::from(check.logs));
                    let (passed, ended) = (check.passes(&seen), self.writes.len());
                    let witness = Witness { passed, unmet_need: None, started, ended };
                    if check.is_cached && self.written(step, &witness).is_empty() {
                        self.store.insert((step, check.key(&seen)), passed);
                    }
                    scheduler.tick();
                    scheduler.wrote(step);
                    if !passed && scheduler.overlapped_a_writer(step) && rng.bool() {
                        runs[step] -= 1;
                        scheduler.defer(step);
                        continue;
                    }
                    results[step] = Some(witness);
                    really_ran |= !passed;
                    scheduler.finish(step, passed, !passed);
                }
                Next::Validate(boundary, steps) => {
                    let writes =
                        |step: usize| (step, self.written(step, results[step].as_ref().unwrap()));
                    let written = steps.into_iter().map(writes).collect();
                    if boundary == Boundary::Exit {
                        let edited = self.writes[pass_began..].iter().filter(|it| it.0 != LOG);
                        authors.set_edited(BTreeSet::from_iter(edited.map(|it| path(it.0))));
                        pass_began = now;
                    }
                    let broken = scheduler.validate(boundary, written, &mut authors);
                    is_broken = !broken.is_empty();
                    for (step, _) in broken.iter().filter(|it| !scheduler.has_result(it.0)) {
                        results[*step] = None;
                    }
                }
                Next::Done => break,
            }
        }
        assert!((0..checks.len()).all(|step| scheduler.has_result(step)));
        let exit = match results.iter().all(|it| it.as_ref().unwrap().passed) {
            false => Exit::Red { really_ran },
            true if is_broken => Exit::NoVerdict,
            true => Exit::Green,
        };
        (exit, runs)
    }
}

#[test]
fn the_exit_code_is_that_of_a_serial_run_on_the_final_tree() {
    let (mut greens, mut reds) = (0, 0);
    for seed in 0..10_000 {
        let rng = &mut Rng::with_seed(seed);
        let checks = random_checks(rng);
        let (tree, writes, store, to_edit) = Default::default();
        let mut model = Model { checks: &checks, tree, writes, store, to_edit };
        let is_in_order = |(step, check): (usize, &Check)| {
            let is_read =
                |file| checks[..step].iter().any(|it| it.scope().any(|read| read == file));
            check.copies.is_none_or(|(_, to)| !is_read(to))
        };
        for _ in 0..3 {
            model.write(rng.usize(1..FILES), rng.u32(..=BAD));
            model.to_edit = Vec::from_iter((1..4).filter(|_| rng.u8(..4) == 0));
            let is_calm = model.to_edit.is_empty() && checks.iter().enumerate().all(is_in_order);
            let (exit, runs) = model.run(rng.usize(1..4), rng);
            let story = || format!("seed {seed}: {exit:?} after {runs:?} runs of {checks:#?}");
            match exit {
                Exit::Green => assert!(model.is_green_serially(), "{}", story()),
                Exit::Red { really_ran } => {
                    assert!(really_ran || !is_calm || !model.is_green_serially(), "{}", story())
                }
                Exit::NoVerdict => assert!(!is_calm, "{}", story()),
            }
            (greens, reds) = (
                greens + usize::from(exit == Exit::Green),
                reds + usize::from(exit != Exit::Green),
            );
        }
    }
    assert!(greens > 10_000 && reds > 3_000, "{greens} green and {reds} not");
}

#[test]
fn on_a_tree_that_holds_still_no_check_runs_twice() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let mut checks = random_checks(rng);
        checks.iter_mut().for_each(|check| check.logs = false);
        let (tree, writes, store, to_edit) = Default::default();
        let mut model = Model { checks: &checks, tree, writes, store, to_edit };
        assert_eq!(model.run(rng.usize(1..4), rng), (Exit::Green, vec![1; checks.len()]));
        let uncached = Vec::from_iter(checks.iter().map(|check| usize::from(!check.is_cached)));
        assert_eq!(model.run(rng.usize(1..4), rng), (Exit::Green, uncached));
    }
}
