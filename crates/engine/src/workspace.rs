//! All that is known before anything runs: the config, a snapshot, the plan and git's state.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_config::Config;
use checkride_graph::{Graph, Reached, World};
use checkride_model::summary::Git;
use checkride_model::{Event, RelPath};
use checkride_store::Access;
use checkride_tree::git::Checkout;
use checkride_tree::{Rules, Snapshot, read_whole};

use crate::baseline::Masker;
use crate::cache::{Cache, Shared};
use crate::out::{SUMMARY, holds_only_output};
use crate::planning::Savings;
use crate::shards::Part;
use crate::{Error, Events, Request, changed, consumer, overlap, planning, threads};

/// An ignored directory with more files than this is worth a word.
const BIG_IGNORED_DIR: usize = 20_000;

pub(crate) struct Workspace {
    pub graph: Graph,
    pub world: World,
    pub cache: Cache,
    pub masker: Masker,
    pub git: Option<Git>,
    /// Under `--changed`, why each step is selected, if it is. `None` selects all.
    pub reached: Option<Vec<Option<Reached>>>,
    /// Under `--shard`.
    pub part: Option<Part>,
}

impl Workspace {
    /// Writes nothing in the repo. `request` is settled.
    pub fn open(request: &Request, access: Access, events: Events) -> Result<Self, Error> {
        threads::start();
        let root = &request.cwd;
        let open = if request.static_only { Checkout::wary } else { Checkout::new };
        let checkout = Arc::new(open(root, &request.env));

        let load = || {
            let config = checkride_config::load(root, request.config.as_deref(), &read_whole);
            // Any sooner, and it would take a core from the stat cache, which the scan waits for.
            let early = checkout.clone();
            std::thread::spawn(move || early.open());
            config
        };
        let recall = || {
            let mut cache = Cache::open(request, access);
            (cache.stat_cache(), cache)
        };
        let ((stat_cache, mut cache), config) = rayon::join(recall, load);
        let config = config?;
        cache.shared = request.remote.server()?.map(|it| Shared::new(it, request.remote.writes));
        for warning in &config.warnings {
            events(Event::Warning(warning));
        }
        if let Some(above) =
            file_above(root, checkride_config::FILE_NAME).filter(|_| config.files.is_empty())
        {
            let above = above.display();
            events(Event::Warning(&format!("{above} is not used here; run checkride beside it")));
        }
        let mut masker = Masker::open(request, events)?;
        let rules = rules(request, &config, &checkout)?;
        let learns_little = request.changed && stat_cache.is_none() && cache.is_writable();
        let last = stat_cache.as_ref();
        let last = last.map(|it| Snapshot::recall(root, rules.clone(), checkout.clone(), it));
        let scan =
            || Snapshot::take(root, rules, checkout, stat_cache).map_err(Error::io("read", root));
        let base = request.base.as_deref().or(config.changed_base.as_deref());
        let ask_git = |files: &Snapshot| {
            let answer = (git_state(files), request.changed.then(|| changed::measure(files, base)));
            // Much of the plan is serial, so a core is free now.
            if learns_little {
                files.encode_ahead();
            }
            answer
        };
        let is_for_a_run = access == Access::ReadWrite;
        let savings = Savings { is_for_a_run, packages: cache.packages.clone() };
        let plan = |files: &Snapshot| planning::graph(request, &config, files, &masker, &savings);
        let (World { snapshot, outside }, graph, (git, measured)) =
            overlap::scan_and_plan(&request.env, last, scan, plan, ask_git)?;
        cache.configure(&config, snapshot.checkout(), events);
        let graph = graph?;
        consumer::announce(request, &config, &graph.plan.project, &snapshot, events);
        masker.inherit(&graph.plan.project, &snapshot, events);
        let regions = graph.plan.steps.iter().flat_map(|step| step.scope.regions());
        let (revealed, big) =
            rayon::join(|| snapshot.reveal(regions), || snapshot.big_ignored_dirs(BIG_IGNORED_DIR));
        let snapshot = revealed.map_err(Error::io("read", root))?;
        for (dir, files) in big {
            events(Event::Note(&format!(
                "hint: git ignores {dir}, but its {files} files count as inputs and slow each run. \
                 If no check reads them, add \"{dir}\" to cache.exclude."
            )));
        }

        let world = World { snapshot, outside };
        let mut workspace = Self { graph, world, cache, masker, git, reached: None, part: None };
        workspace.cache.recall_outputs(&mut workspace.graph, &workspace.world.snapshot);
        if let Some(measured) = measured {
            changed::select(&mut workspace, measured?, request, &config, events)?;
        }
        workspace.part = request.shard.map(|it| Part::of(it, &workspace, request)).transpose()?;
        threads::discard(config);
        Ok(workspace)
    }

    /// Whether `--changed` selects `step`. Without that flag, all are selected.
    pub fn is_selected(&self, step: usize) -> bool {
        self.reached.as_ref().is_none_or(|reached| reached[step].is_some())
    }
}

fn rules(request: &Request, config: &Config, checkout: &Checkout) -> Result<Rules, Error> {
    // `--out src` must not hide the code in `src`.
    let out = request.out_dir();
    let is_ours = |dir: &RelPath| {
        request.out.is_none() || checkout.ignores(&dir.join(SUMMARY)) || holds_only_output(&out)
    };
    Ok(Rules {
        caches: checkride_packs::CACHES,
        out: RelPath::within(&request.cwd, &out).filter(is_ours),
        exclude: planning::excluded(config)?,
    })
}

/// A file higher up in the same work tree, which this run would otherwise pass over in silence.
pub(crate) fn file_above(root: &Path, name: &str) -> Option<PathBuf> {
    let depth = root.ancestors().position(|dir| dir.join(".git").exists())?;
    let above = root.ancestors().skip(1).take(depth);
    above.map(|dir| dir.join(name)).find(|file| file.is_file())
}

/// Only a description, so it is left out where git cannot give it.
fn git_state(snapshot: &Snapshot) -> Option<Git> {
    let head = snapshot.checkout().commit("HEAD").ok()??;
    Some(Git { dirty: snapshot.is_dirty(&head).ok()?, head, base: None })
}
