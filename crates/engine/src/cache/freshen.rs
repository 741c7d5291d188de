//! Making a tool look again where its own cache may lie. See `Mtime` for how it can.

use std::collections::BTreeMap;

use checkride_graph::{Graph, World};
use checkride_model::{Digest, Hasher, OwnCache, RelPath};
use checkride_tree::{DatedFile, Mtime, Snapshot};

use super::Cache;

impl Cache {
    /// The arguments that force the tool, if anything doubtful changed since it last ran.
    pub fn force_args<'a>(
        &self,
        step: usize,
        graph: &'a Graph,
        snapshot: &Snapshot,
    ) -> &'a [&'static str] {
        let check = graph.plan.check(step);
        let Some(OwnCache::Force(args)) = &check.inputs.own_cache else { return &[] };
        let seen = self.history.of(&check.name).and_then(|last| last.seen_by_tool);
        if seen.is_some_and(|seen| seen == doubtful_stamps(step, graph, snapshot)) {
            &[]
        } else {
            args
        }
    }

    /// Notes what a tool with a force switch has just run on, or that this is not known.
    pub fn remember_seen(&mut self, step: usize, graph: &Graph, snapshot: Option<&Snapshot>) {
        let check = graph.plan.check(step);
        if let Some(OwnCache::Force(_)) = check.inputs.own_cache {
            let seen = snapshot.map(|snapshot| doubtful_stamps(step, graph, snapshot));
            self.history.edit(&check.name).seen_by_tool = seen;
        }
    }

    /// The files that need a fresh mtime before `step` runs.
    pub fn files_to_touch(
        &mut self,
        step: usize,
        graph: &Graph,
        world: &mut World,
    ) -> Vec<RelPath> {
        let check = graph.plan.check(step);
        let Some(OwnCache::Touch { sources, unnoticed, index, variables, shared }) =
            check.inputs.own_cache
        else {
            return Vec::new();
        };
        let is_source =
            |name: &[u8]| sources.iter().any(|ending| name.ends_with(ending.as_bytes()));
        let is_unnoticed = |name: &[u8]| unnoticed.iter().any(|config| name == config.as_bytes());
        let wanted =
            |name: &[u8], mtime| mtime == Mtime::Suspect || is_source(name) || is_unnoticed(name);
        let mut files = files_in_scope(step, graph, &world.snapshot, &wanted);
        files.retain(|_, file| !file.in_install);

        // What no touch of its own can make the tool notice: then every source gets one.
        let is_beyond_touch = |file: &DatedFile| {
            let name = file.path.name();
            is_unnoticed(name) || file.linked && file.mtime == Mtime::Suspect && !is_source(name)
        };
        let (mut id, mut doubts) = (Hasher::new("tool cache"), Hasher::new("doubts"));
        let no_doubts = doubts.finish();
        id.field(check.root.as_bytes())
            .field(format!("{:?}", (&check.tuning.inputs, check.tuning.deps)));
        for file in files.values().filter(|file| is_beyond_touch(file)) {
            doubts.field(file.path.as_bytes()).field(file.stamp.0);
        }
        for dir in
            files.keys().filter(|it| it.name() == index.as_bytes()).filter_map(RelPath::parent)
        {
            let twin = |ending: &&str| RelPath::new([dir.as_bytes(), ending.as_bytes()].concat());
            if sources.iter().any(|ending| files.contains_key(&twin(ending))) {
                doubts.field(dir.as_bytes());
            }
        }
        let env = graph.environment(step);
        for (name, value) in variables.iter().filter_map(|name| Some((name, env.get(name)?))) {
            doubts.field(name).field(value.as_encoded_bytes());
        }
        for path in graph.outside_configs(step) {
            if path.file_name().is_some_and(|name| is_unnoticed(name.as_encoded_bytes())) {
                id.field(path.as_os_str().as_encoded_bytes());
                if let Ok(Some(seen)) = world.outside.config(&path) {
                    doubts.field(seen.stamps.0);
                }
            }
        }
        let (id, doubts) = (id.finish(), doubts.finish());
        let all_sources = self.history.swap_touched(id, doubts).unwrap_or(no_doubts) != doubts
            || shared && self.freshened.insert(id);

        let needs_touch = |file: &DatedFile| match is_source(file.path.name()) {
            true => all_sources || file.mtime != Mtime::Honest,
            false => file.mtime == Mtime::Suspect && !is_beyond_touch(file),
        };
        files.into_values().filter(needs_touch).map(|file| file.path).collect()
    }
}

/// Changes whenever a file does that the tool's own cache could overlook: one with a doubtful
/// mtime, one in an install, or one of its outputs.
fn doubtful_stamps(step: usize, graph: &Graph, snapshot: &Snapshot) -> Digest {
    let mut hasher = Hasher::new("doubtful");
    let inputs = files_in_scope(step, graph, snapshot, &|_, _| true).into_values();
    let inputs = inputs.filter(|file| file.mtime != Mtime::Honest || file.in_install);
    let outputs =
        graph.scope(step).outputs.iter().flat_map(|it| snapshot.files(&it.region, &|_, _| true));
    for file in inputs.chain(outputs) {
        hasher.field(file.path.as_bytes()).field(file.stamp.0);
    }
    hasher.finish()
}

fn files_in_scope(
    step: usize,
    graph: &Graph,
    snapshot: &Snapshot,
    wanted: &dyn Fn(&[u8], Mtime) -> bool,
) -> BTreeMap<RelPath, DatedFile> {
    let files =
        graph.scope(step).reads.iter().flat_map(|part| snapshot.files(&part.region, wanted));
    files.map(|file| (file.path.clone(), file)).collect()
}
