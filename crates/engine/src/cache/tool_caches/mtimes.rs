//! Making a tool look again whose cache goes by mtime. See `Mtime` for how that can lie.

use std::cell::OnceCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use checkride_exec::Trace;
use checkride_graph::{Cover, Graph, World};
use checkride_model::{Digest, Files, Hasher, OwnCache, RelPath};
use checkride_packs::Context;
use checkride_tree::{DatedFile, Mtime, Snapshot};

use super::{ends_with_any, files_in_scope};
use crate::cache::Cache;

/// How to make a tool with no force switch look again.
#[derive(Default)]
pub(crate) struct Stale {
    /// The files that need a fresh mtime.
    pub sources: Vec<RelPath>,
    /// Its records to backdate, in place of sources whose mtime would show outside the repo.
    pub records: Vec<PathBuf>,
}

impl Cache {
    /// The arguments that force the tool, if anything suspect changed since it last ran.
    pub fn force_args<'a>(
        &self,
        step: usize,
        graph: &'a Graph,
        snapshot: &Snapshot,
    ) -> &'a [&'static str] {
        let check = graph.plan.check(step);
        let Some(OwnCache::Force(args)) = &check.inputs.own_cache else { return &[] };
        let seen = self.history.of(&check.name).and_then(|last| last.seen_by_tool);
        if seen.is_some_and(|seen| seen == suspect_stamps(step, graph, snapshot)) {
            &[]
        } else {
            args
        }
    }

    /// Notes what a tool with a force switch has just run on, or that this is not known.
    pub fn remember_seen(&mut self, step: usize, graph: &Graph, snapshot: Option<&Snapshot>) {
        let check = graph.plan.check(step);
        if let Some(OwnCache::Force(_)) = check.inputs.own_cache {
            let seen = snapshot.map(|snapshot| suspect_stamps(step, graph, snapshot));
            self.history.edit(&check.name).seen_by_tool = seen;
        }
    }

    /// Notes what the build in `trace` read. `touched` are the sources that it had to compile, if
    /// it passed.
    pub fn remember_build(
        &mut self,
        step: usize,
        trace: &Trace,
        touched: &[RelPath],
        graph: &Graph,
        (snapshot, is_at_rest): (&Snapshot, bool),
    ) {
        if let Some(OwnCache::Touch { .. }) = graph.plan.check(step).inputs.own_cache {
            let untold = self.history.edit_untold();
            untold.learn(trace, &self.observer.places, snapshot, is_at_rest);
            touched.iter().for_each(|source| untold.note_compiled(source, snapshot, is_at_rest));
        }
    }

    /// What to do before `step` runs. The steps of a batch share `outside`.
    pub fn stale(
        &mut self,
        step: usize,
        graph: &Graph,
        world: &mut World,
        outside: &OnceCell<Option<Digest>>,
    ) -> Stale {
        let check = graph.plan.check(step);
        let Some(OwnCache::Touch { sources, unnoticed, noticed, script, index, variables, shared }) =
            check.inputs.own_cache
        else {
            return Stale::default();
        };
        let is_source = |name: &[u8]| ends_with_any(name, sources);
        let is_unnoticed = |name: &[u8]| unnoticed.iter().any(|config| name == config.as_bytes());
        let mut files = files_in_scope(step, graph, &world.snapshot, &|_, _| true);
        files.retain(|_, file| !file.in_install);

        // What no touch of its own can make the tool notice: then every source gets one.
        let is_beyond_touch = |file: &DatedFile| {
            let name = file.path.name();
            is_unnoticed(name) || file.linked && file.mtime == Mtime::Suspect && !is_source(name)
        };
        let (mut id, mut suspects) = (Hasher::new("tool cache"), Hasher::new("suspects"));
        let no_suspects = suspects.finish();
        id.field(check.root.as_bytes())
            .field(format!("{:?}", (&check.tuning.inputs, &check.tuning.reads, check.tuning.deps)));
        for file in files.values().filter(|file| is_beyond_touch(file)) {
            suspects.field(file.path.as_bytes()).field(file.stamp.0);
        }
        for dir in
            files.keys().filter(|it| it.name() == index.as_bytes()).filter_map(RelPath::parent)
        {
            let twin = |ending: &&str| RelPath::new([dir.as_bytes(), ending.as_bytes()].concat());
            if sources.iter().any(|ending| files.contains_key(&twin(ending))) {
                suspects.field(dir.as_bytes());
            }
        }
        let env = graph.environment(step);
        let scripts = files.keys().filter(|it| it.name() == script.as_bytes());
        let scripts = Vec::from_iter(scripts.filter_map(|it| world.snapshot.read(it).ok()));
        for (name, value) in env.0.iter().filter(|(name, _)| *name != "PATH") {
            let quoted = [b"\"", name.as_encoded_bytes(), b"\""].concat();
            if variables.iter().any(|it| it == name)
                || scripts.iter().any(|it| it.contains_str(&quoted))
            {
                suspects.value((name, value));
            }
        }
        let cover = Cover::of(graph.scope(step));
        for (path, changes) in self.history.edit_untold().changes(&world.snapshot) {
            let inside = RelPath::within(&graph.settings.root, path);
            if inside.is_none_or(|it| cover.holds(&it) || cover.holds_all_of(&it)) {
                suspects.value((path, changes));
            }
        }
        for path in graph.outside_configs(step) {
            if path.file_name().is_some_and(|name| is_unnoticed(name.as_encoded_bytes())) {
                id.field(path.as_os_str().as_encoded_bytes());
                if let Ok(Some(seen)) = world.outside.config(&path) {
                    suspects.field(seen.stamps.0);
                }
            }
        }
        let (id, suspects) = (id.finish(), suspects.finish());
        // A macro or a build script may read any of these. Only a trace shows that none does.
        let is_data =
            |name: &[u8]| !is_source(name) && noticed.iter().all(|it| it.as_bytes() != name);
        let data = files.values().filter(|file| is_data(file.path.name()));
        let data = Digest::of_value(Vec::from_iter(data.map(|file| (&file.path, file.stamp))));
        let before = self.history.swap_touched(Hasher::new("data").field(id.0).finish(), data);
        let has_new_data = check.is_cacheable() && before != Some(data);
        let all_sources = self.history.swap_touched(id, suspects).unwrap_or(no_suspects)
            != suspects
            || shared && self.freshened.insert(id)
            || has_new_data && !graph.basis(step).is_traced();

        let is_unseen = |it: &RelPath| !self.history.untold.was_compiled(it, &world.snapshot);
        let needs_touch = |file: &DatedFile| match is_source(file.path.name()) {
            true => {
                all_sources || file.mtime != Mtime::Honest || has_new_data && is_unseen(&file.path)
            }
            false => file.mtime == Mtime::Suspect && !is_beyond_touch(file),
        };
        let (own, others): (Vec<_>, Vec<_>) = (files.into_values().filter(needs_touch))
            .partition(|file| is_only_in(&graph.settings.root, file));

        // These never get an honest mtime, so they are suspect whenever their stamps are new.
        let outside = *outside.get_or_init(|| outside_stamps(graph, &world.snapshot));
        let mut stamps = Hasher::new("untouched");
        stamps.value(outside);
        for file in others.iter().filter(|file| file.mtime != Mtime::Honest) {
            stamps.field(file.path.as_bytes()).field(file.stamp.0);
        }
        let (id, stamps) = (Hasher::new("untouched").field(id.0).finish(), stamps.finish());
        let are_new = self.history.swap_touched(id, stamps) != Some(stamps);
        let is_suspect =
            !others.is_empty() && (all_sources || are_new) || outside.is_some() && are_new;
        let argv = check.command().filter(|_| is_suspect).map(|command| &command.argv);
        let cx = context(graph, &world.snapshot);
        let records = argv.map(|it| checkride_packs::cargo_records(&cx, &check.root, it));
        let scripts = self.history.untold.stale_scripts(&world.snapshot);
        Stale {
            sources: own.into_iter().map(|file| file.path).collect(),
            records: records.into_iter().flatten().chain(scripts).collect(),
        }
    }
}

/// Changes whenever a file does in a package outside the repo, if manifests lead to any.
fn outside_stamps(graph: &Graph, snapshot: &Snapshot) -> Option<Digest> {
    let packages = checkride_packs::outside_crates(&context(graph, snapshot), &graph.plan.project);
    let mut pending = Vec::from_iter(packages);
    let (mut hasher, mut seen) = (Hasher::new("outside"), rustc_hash::FxHashSet::default());
    while let Some(path) = pending.pop() {
        let Some(it) = path.metadata().ok().filter(|it| seen.insert((it.dev(), it.ino()))) else {
            continue;
        };
        let is_apart = || path.join("CACHEDIR.TAG").exists() || path == graph.settings.root;
        if it.is_dir() && (path.ends_with(".git") || path.ends_with("node_modules") || is_apart()) {
            continue;
        }
        hasher.value((&path, it.ino(), it.ctime(), it.ctime_nsec()));
        let entries = it.is_dir().then(|| path.read_dir().ok()).flatten();
        let mut below = Vec::from_iter(entries.into_iter().flatten().flatten().map(|it| it.path()));
        below.sort();
        pending.append(&mut below);
    }
    (!seen.is_empty()).then(|| hasher.finish())
}

/// A file behind a symlink may lie elsewhere, and one with a hard link may be there too.
fn is_only_in(root: &Path, file: &DatedFile) -> bool {
    let path = file.path.under(root);
    (!file.linked || path.canonicalize().is_ok_and(|real| real.starts_with(root)))
        && path.metadata().is_ok_and(|it| it.nlink() == 1)
}

fn context<'a>(graph: &'a Graph, snapshot: &'a Snapshot) -> Context<'a> {
    let settings = &graph.settings;
    Context { files: snapshot, env: &settings.env, out: &settings.out, out_given: false }
}

/// Changes whenever a file does that the tool's own cache could overlook: one with a suspect
/// mtime, one in an install, or one of its outputs.
fn suspect_stamps(step: usize, graph: &Graph, snapshot: &Snapshot) -> Digest {
    let mut hasher = Hasher::new("suspect");
    let inputs = files_in_scope(step, graph, snapshot, &|_, _| true).into_values();
    let inputs = inputs.filter(|file| file.mtime != Mtime::Honest || file.in_install);
    let outputs =
        graph.scope(step).outputs.iter().flat_map(|it| snapshot.files(&it.region, &|_, _| true));
    for file in inputs.chain(outputs) {
        hasher.field(file.path.as_bytes()).field(file.stamp.0);
    }
    hasher.finish()
}
