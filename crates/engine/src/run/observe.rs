//! What the trace of a step that has ended says that its result rests on.

use std::collections::BTreeSet;
use std::path::Path;

use checkride_exec::{Access, Trace, Uses};
use checkride_graph::{Cover, World};
use checkride_model::{Check, Files, Reads, RelPath};
use checkride_tree::Found;
use checkride_witness::{Declared, Output, Places, Taken, Written};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::confirm::Unconfirmed;
use super::driver::Driver;
use super::wrapping::OWN_DIR;
use crate::Error;
use crate::cache::{Keyed, Split, view_of};
use crate::scheduler::StepId;
use crate::workspace::Workspace;
use crate::write_log::Content;

const PATHS_PER_JOB: usize = 256;

impl Driver<'_> {
    /// Brings the snapshot up to date at each path that these steps touched. Scans go by declared
    /// scopes, and a trace need not keep to one.
    pub(super) fn rescan_touched(&mut self, ended: &[Unconfirmed]) -> Result<(), Error> {
        let traces = ended.iter().filter_map(|it| it.attempt.trace.as_ref());
        let accesses = traces.flat_map(|trace| &trace.paths);
        let paths = accesses.filter_map(|it| RelPath::within(&self.request.cwd, &it.path));
        self.rescan_stale(paths.collect())
    }

    /// The same, at each path beyond their scopes that these steps' stored witnesses name.
    pub(super) fn rescan_witnessed(&mut self, keys: &[(StepId, Keyed)]) -> Result<(), Error> {
        if self.results.log.is_all_scanned(self.scheduler.now()) {
            return Ok(());
        }
        let Workspace { graph, cache, .. } = &mut *self.workspace;
        let traced = keys.iter().filter(|(step, _)| graph.basis(*step).is_traced());
        let keys = traced.filter_map(|(_, key)| Some(key.as_ref().ok()?.digest));
        let paths = cache.paths_beyond_scope(keys);
        self.rescan_stale(paths)
    }

    fn rescan_stale(&mut self, paths: Vec<RelPath>) -> Result<(), Error> {
        let world = &mut self.workspace.world;
        let paths = paths.into_par_iter().with_min_len(PATHS_PER_JOB);
        let stale: BTreeSet<_> = paths.filter(|path| world.snapshot.is_stale_at(path)).collect();
        self.results.log.rescan_paths(stale, world)
    }

    /// `earlier` are the outputs that its last run left.
    pub(super) fn observe(
        &mut self,
        Unconfirmed { step, attempt, ran, .. }: &Unconfirmed,
        trace: &Trace,
        written: &Written,
        earlier: &BTreeSet<RelPath>,
    ) -> Taken {
        let (check, log) = (self.plan.check(*step), &self.results.log);
        let Workspace { graph, world, cache, .. } = &mut *self.workspace;
        let (scope, World { snapshot, .. }) = (graph.scope(*step), &*world);
        let cover = Cover::of(scope);
        let output = |path: &RelPath| {
            let is_built = || {
                check.inputs.writes_ignored
                    && (written.holds(path) && snapshot.is_ignored(path) || earlier.contains(path))
                    && !snapshot.is_dir(path)
                    && !snapshot.is_in_install(path)
            };
            let below = || {
                earlier.range(path..).take_while(|it| it.as_bytes().starts_with(path.as_bytes()))
            };
            let is_declared = scope.outputs.iter().any(|part| part.region.holds(path));
            if is_declared || is_built() || is_our_scratch(check, path, snapshot.root()) {
                Output::Trusted
            } else if written.holds(path) && below().any(|it| it.is_in(path)) {
                Output::Earlier
            } else {
                Output::No
            }
        };
        let is_unchanged = |path: &RelPath| {
            let first = log.marks_at(path, attempt.mark).min();
            first.is_some_and(|it| log.at(it).1.before.is_same(Content::of(snapshot, path)))
        };
        let split = attempt.split.as_ref();
        let declared = Declared {
            units: split.and_then(Split::units),
            program: check.command().and_then(|it| it.argv.first()).map(AsRef::as_ref),
            is_closed: check.inputs.reads != Reads::Open,
            lacks_installs: scope.lacks_installs,
            stats_in_passing: check.inputs.stats_in_passing,
            may_write: check.may_write(),
            is_for_this_run: attempt.key.is_err(),
            scope_holds: &|path, is_dir| cover.holds_entry(path, is_dir),
            output: &output,
            is_unchanged: &is_unchanged,
        };
        let search_path = cache.search_path(*step, graph);
        let mut taken = cache.observer.take(trace, &declared, view_of(world, &search_path));
        taken.witness.rests_on_scope = contacts(trace).next().is_some();
        split.inspect(|split| taken.witness.add(split.replayed()));
        if let Some((passes, runner)) =
            attempt.passes.as_ref().zip(check.command().and_then(|it| it.own_passes))
        {
            taken.witness.add([&passes.reads]);
            let ending = runner.test_ending.as_bytes();
            let tests =
                trace.below(|program| program.as_os_str().as_encoded_bytes().ends_with(ending));
            // A replayed test would not write it again.
            let is_left =
                |path: &RelPath| snapshot.found(path).is_some_and(|it| it != Found::Absent);
            let leaves_a_file = Written::below(snapshot.root(), &tests).paths().any(is_left);
            let has_ended = ran.as_ref().is_some_and(|ran| ran.judgement.exit_code != -1);
            if has_ended
                && taken.disturbances.is_empty()
                && !taken.witness.rests_on_scope
                && !leaves_a_file
                && !may_clash(&tests, trace, &cache.observer.places)
            {
                let declared = Declared { program: None, ..declared };
                let mut passes = passes.clone();
                let reads = cache.observer.take(&tests, &declared, view_of(world, &search_path));
                passes.reads.add([&reads.witness]);
                cache.keep_passes(&check.name, &passes);
            }
        }
        taken
    }
}

/// Whether `tests` take a port or a path that another package's could want too, which shows only if
/// both run. Go's temporary names are long random numbers.
fn may_clash(tests: &Trace, whole: &Trace, places: &Places) -> bool {
    let is_random = |access: &&Access| {
        let name = access.path.file_name().unwrap_or_default().as_encoded_bytes();
        access.before.is_none() && name.windows(6).any(|it| it.iter().all(u8::is_ascii_digit))
    };
    let random = FxHashSet::from_iter(whole.paths.iter().filter(is_random).map(|it| &*it.path));
    let mut written = tests.paths.iter().filter(|it| it.all_uses().contains(Uses::WRITTEN));
    !tests.binders.is_empty()
        || written.any(|it| {
            !places.is_state(&it.path) && !it.path.ancestors().any(|it| random.contains(it))
        })
}

/// Whether we write `path` for the check, from what its key holds.
fn is_our_scratch(check: &Check, path: &RelPath, root: &Path) -> bool {
    let command = check.command().filter(|_| path.components().any(|it| it == OWN_DIR.as_bytes()));
    command.is_some_and(|command| {
        let path = path.under(root);
        command.wrapper.is_some() || command.scratch.iter().any(|(file, _)| file.starts_with(&path))
    })
}

/// Why the result of a step that talked to another process cannot be stored.
pub(super) fn unseen_contact(trace: &Trace) -> Option<String> {
    let (program, address) = contacts(trace).next()?;
    Some(format!(
        "{program} talked to {address}, which the check did not start. If that cannot change its \
         verdict, give its entry \"cache\": true"
    ))
}

/// Why a trace of this check lacks reads, if a build daemon makes them for it.
pub(super) fn daemon_contact(trace: &Trace) -> Option<String> {
    let (program, _) =
        contacts(trace).find(|(it, to)| checkride_packs::asks_a_build_daemon(it, to))?;
    Some(format!("{program} has a daemon read files for it"))
}

/// Each with the program that made it.
fn contacts(trace: &Trace) -> impl Iterator<Item = (String, &str)> {
    let contacts = trace.contacts.iter().filter(|(to, _)| !checkride_packs::is_a_system_socket(to));
    contacts.map(|(address, program)| {
        let name = trace.programs.get(*program).and_then(|it| it.file_name());
        (name.unwrap_or_default().to_string_lossy().into_owned(), &**address)
    })
}
