//! Opens a workspace: loads the config, scans the tree, plans and asks git, on every core.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use checkride_config::Config;
use checkride_graph::World;
use checkride_model::{Event, RelPath};
use checkride_store::Access;
use checkride_tree::git::Checkout;
use checkride_tree::{Outside, Rules, Snapshot, read_whole};

use crate::cache::{Cache, Shared};
use crate::consumer::Savings;
use crate::disk::file_above;
use crate::git_state::GitState;
use crate::masking::Masker;
use crate::out::{SUMMARY, holds_only_output};
use crate::shards::{Part, Planned};
use crate::workspace::Workspace;
use crate::{Error, Events, Request, changed, consumer, planning, threads};

/// An ignored directory with more files than this is worth a word.
const BIG_IGNORED_DIR: usize = 20_000;

impl Workspace {
    /// Writes nothing in the repo. `request` is settled.
    pub fn open(request: &Request, access: Access, events: Events) -> Result<Self, Error> {
        threads::start();
        let root = &request.cwd;
        let open = if request.static_only { Checkout::without_git_filters } else { Checkout::new };
        let checkout = Arc::new(open(root, &request.env));

        let load = || {
            // The plan seldom needs git, so it is left to whichever worker is free first.
            let checkout = checkout.clone();
            rayon::spawn(move || checkout.open());
            checkride_config::load(root, request.config.as_deref(), &read_whole)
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
        let last = stat_cache.as_ref();
        let last = last.map(|it| Snapshot::recall(root, rules.clone(), checkout.clone(), it));
        let head = LazyLock::new(|| checkout.commit("HEAD").ok()?);
        let scan = || {
            // Afterwards it would hold up the other cores.
            LazyLock::force(&head);
            Snapshot::take(root, rules, checkout.clone(), stat_cache)
                .map_err(Error::io("read", root))
        };
        let base = config.changed_base.as_deref();
        let ask_git = |files: &Snapshot| {
            let measured = request.changed.then(|| changed::measure(files, request, base));
            let changes = measured.as_ref().and_then(|it| it.as_ref().ok()?.changes());
            (GitState::new(head.clone(), files, changes), measured)
        };
        let ask = |files: &Snapshot| {
            rayon::join(|| ask_git(files), || files.big_ignored_dirs(BIG_IGNORED_DIR))
        };
        let is_for_a_run = access == Access::ReadWrite;
        let savings = Savings { is_for_a_run, parsed: cache.parsed.clone() };
        let ends_early = request.selection.bail || request.ends_at_known_failure;
        let first = if ends_early { cache.failed_checks() } else { <_>::default() };
        let plan = |files: &Snapshot| {
            let project = planning::resolve(request, &config, files, &masker, &savings)?;
            planning::plan(request, &config, project, &first)
        };
        // Most edits add and remove no path, and a plan reads the files that it needs from the disk,
        // so one made on the last snapshot's paths during the scan usually stands.
        let guess = || {
            let is_whole = !request.changed && request.shard.is_none();
            Some(plan(last.as_ref()?).inspect(|it| _ = is_whole.then(|| cache.read_ahead(it))))
        };
        let look = || {
            let snapshot = scan()?;
            let stands = || last.as_ref().is_some_and(|last| last.has_same_paths(&snapshot));
            let found = rayon::join(|| (!stands()).then(|| plan(&snapshot)), || ask(&snapshot));
            Ok::<_, Error>((found, snapshot))
        };
        let (guess, looked) = rayon::join(guess, look);
        let ((graph, ((git, measured), big)), snapshot) = looked?;
        let graph = graph.or(guess).expect("there was a last snapshot to guess by");
        cache.configure(&config, snapshot.checkout(), events);
        let graph = graph?;
        for (file, error) in &graph.plan.project.broken_manifests {
            events(Event::Warning(&format!(
                "{file} cannot be parsed ({error}). Until you fix it, checks may go undetected or \
                 rerun needlessly"
            )));
        }
        consumer::announce(request, &config, &graph.plan.project, &snapshot, events);
        masker.inherit(&graph.plan.project, &snapshot, events);
        let regions = graph.plan.named.iter().map(|part| &part.region);
        let snapshot = snapshot.reveal(regions).map_err(Error::io("read", root))?;
        for (dir, files) in big {
            events(Event::Note(&format!(
                "hint: git ignores {dir}, but its {files} files count as inputs and slow each run. \
                 If no check reads them, add \"{dir}\" to cache.exclude."
            )));
        }

        let may_be_strict = request.strict || request.shard.is_some();
        let unchecked = may_be_strict
            .then(|| planning::unchecked(request, &config, &graph, &snapshot))
            .flatten();
        let world = World { snapshot, outside: Outside::default() };
        let mut workspace = Self {
            graph,
            world,
            cache,
            masker,
            git,
            reached: None,
            selected_by_store: BTreeSet::new(),
            part: None,
            unchecked,
        };
        workspace.cache.recall(&mut workspace.graph, &workspace.world.snapshot);
        if let Some(measured) = measured {
            changed::select(&mut workspace, measured?, request, &config, events)?;
        }
        if let Some(shard) = request.shard {
            let git = workspace.git.get().clone();
            let planned = Planned {
                graph: &workspace.graph,
                snapshot: &workspace.world.snapshot,
                git: git.as_ref(),
                is_selected: &|step| workspace.is_selected(step),
                selected_by_store: &workspace.selected_by_store,
            };
            workspace.part = Some(Part::of(shard, planned, request, events)?);
        }
        threads::discard(config);
        Ok(workspace)
    }
}

fn rules(request: &Request, config: &Config, checkout: &Checkout) -> Result<Rules, Error> {
    // `--out src` must not hide the code in `src`.
    let out = request.out_dir();
    let is_ours = |dir: &RelPath| {
        request.out.is_none() || checkout.ignores(&dir.join(SUMMARY)) || holds_only_output(&out)
    };
    Ok(Rules {
        caches: &checkride_packs::CACHES,
        out: RelPath::within(&request.cwd, &out).filter(is_ours),
        exclude: planning::excluded(config)?,
        roots: config.targets.values().filter_map(|it| RelPath::root().resolve(&it.root)).collect(),
    })
}
