//! Micro-benchmarks of the snapshot, keys, a plan and the store: `cargo bench --bench micro`.
//!
//! Each group's first row is the plain way, and the others are given as ratios to it.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use checkride_graph::{Graph, Settings, World};
use checkride_model::{Digest, Env, RelPath};
use checkride_store::{Access, Kind, Store};
use checkride_tree::git::Checkout;
use checkride_tree::{Outside, Region, Rules, Snapshot, StatCache};
use serde_json::{Value, json};

const TARGETS: usize = 200;
const FILES_PER_TARGET: usize = 100;
const PLANNED: usize = 2_000;
const RECORDS: usize = 2_000;
const RUNS: usize = 11;

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap().join("repo");
    generate(&root);
    snapshot(&root);
    keys(&root);
    plans(&scratch.path().canonicalize().unwrap());
    store(scratch.path());
}

fn generate(root: &Path) {
    let mut targets = serde_json::Map::new();
    for target in 0..TARGETS {
        let dir = format!("packages/p{target}");
        for file in 0..FILES_PER_TARGET {
            let folder = root.join(&dir).join(format!("src/d{}", file % 5));
            fs::create_dir_all(&folder).unwrap();
            let text = format!("export const v = '{target} {file}';\n").repeat(80);
            fs::write(folder.join(format!("m{file}.ts")), text).unwrap();
        }
        let checks = json!({"verify": {"command": "true", "cache": true}});
        targets.insert(format!("p{target}"), json!({"lang": "ts", "root": dir, "checks": checks}));
    }
    let config = json!({"targets": targets}).to_string();
    fs::write(root.join(checkride_config::FILE_NAME), config).unwrap();
    // Directories that were only just written are listed again by every scan.
    std::thread::sleep(Duration::from_millis(100));
}

fn snapshot(root: &Path) {
    let all = Region::all(RelPath::root());
    let first = scan(root, None);
    first.digest(&all).unwrap();
    let saved = first.to_save().unwrap();
    let (patch, tree) = (saved.patch.concat(), saved.tree.unwrap().concat());
    let recall = || StatCache::from_bytes(patch.clone(), tree.clone());
    let one = Region::all(RelPath::new("packages/p0"));
    report(
        &format!("snapshot of {} files", TARGETS * FILES_PER_TARGET),
        &[
            ("scan, read and hash every file", median(|| scan(root, None).digest(&all))),
            ("scan alone", median(|| scan(root, None))),
            ("from the stat cache", median(|| scan(root, recall()))),
            ("look again at one target", median(|| first.refresh(&[&one]))),
        ],
    );
}

fn keys(root: &Path) {
    let mut world = World { snapshot: scan(root, None), outside: Outside::default() };
    let mut graph = plan(&world.snapshot);
    let steps = Vec::from_iter(0..graph.plan.steps.len());
    graph.keys(&steps, &mut world);
    report(
        &format!("keys of {} steps, with files hashed", steps.len()),
        &[
            ("plan, then key", median(|| plan(&world.snapshot).keys(&steps, &mut world))),
            ("key all again", median(|| graph.keys(&steps, &mut world))),
            ("key one again", median(|| graph.keys(&steps[steps.len() - 1..], &mut world))),
        ],
    );
}

/// None of these may cost the square of the number of targets, or a higher power of it.
fn plans(scratch: &Path) {
    let time = |name: &str, check: Value| {
        let root = scratch.join(name);
        let mut config = json!({});
        for target in (0..PLANNED).map(|target| format!("p{target}")) {
            fs::create_dir_all(root.join(&target)).unwrap();
            fs::write(root.join(&target).join("a.txt"), &target).unwrap();
            config["targets"][&target] =
                json!({"lang": "ts", "root": target, "checks": {"make": check}});
        }
        fs::write(root.join(checkride_config::FILE_NAME), config.to_string()).unwrap();
        let mut world = World { snapshot: scan(&root, None), outside: Outside::default() };
        median(|| {
            let mut graph = plan(&world.snapshot);
            graph.keys(&Vec::from_iter(0..graph.plan.steps.len()), &mut world)
        })
    };
    let wide = json!({"command": "true", "inputs": ["../*/a.txt"]});
    report(
        &format!("plan and keys of {PLANNED} targets"),
        &[
            ("plain", time("plain", json!({"command": "true"}))),
            ("with outputs", time("makers", json!({"command": "true", "outputs": ["made"]}))),
            ("with inputs in every target", time("wide", wide)),
        ],
    );
}

fn store(scratch: &Path) {
    let ids = Vec::from_iter((0..RECORDS).map(|id| Digest::of(id.to_le_bytes())));
    let file = |id: &Digest| scratch.join(id.to_string());
    let open = || Store::open(&scratch.join("store"), Access::ReadWrite, "bench");
    let write_files = || {
        for id in &ids {
            fs::write(scratch.join("partial"), [0; 200]).unwrap();
            fs::rename(scratch.join("partial"), file(id)).unwrap();
        }
    };
    let put = || {
        let mut store = open();
        ids.iter().for_each(|id| store.put_bytes(Kind::Result, *id, vec![0; 200]));
        assert!(store.flush());
    };
    let writing = [("a file each", median(write_files)), ("the store", median(put))];
    report(&format!("writing {RECORDS} results"), &writing);
    let read_files = || Vec::from_iter(ids.iter().map(|id| fs::read(file(id)).unwrap()));
    let get = || {
        let mut store = open();
        Vec::from_iter(ids.iter().map(|id| store.get_bytes(Kind::Result, *id).unwrap()))
    };
    let reading = [("a file each", median(read_files)), ("the store", median(get))];
    report(&format!("reading {RECORDS} results"), &reading);
}

fn scan(root: &Path, cache: Option<StatCache>) -> Snapshot {
    let rules = Rules { caches: &checkride_packs::CACHES, ..Rules::default() };
    Snapshot::take(root, rules, Arc::new(Checkout::new(root, &Env::default())), cache).unwrap()
}

fn plan(files: &Snapshot) -> Graph {
    let (root, env) = (files.root().to_owned(), Env::from_iter([("PATH", "/usr/bin:/bin")]));
    let out = root.join(".check");
    let config = checkride_config::load(&root, None, &|it| fs::read(it)).unwrap();
    let cx = checkride_packs::Context { files, env: &env, out: &out, out_given: false };
    let project = checkride_packs::resolve(&config, &cx).unwrap();
    Graph::new(project, Settings { root, out, env, ..Settings::default() }).unwrap()
}

fn median<T>(mut work: impl FnMut() -> T) -> Duration {
    let mut times = Vec::from_iter((0..RUNS).map(|_| {
        let started = Instant::now();
        let _result = black_box(work());
        started.elapsed()
    }));
    times.sort();
    times[RUNS / 2]
}

fn report(title: &str, rows: &[(&str, Duration)]) {
    println!("{title}");
    for (name, time) in rows {
        println!("  {name:<32}{time:>10.2?}{:>8.3}", time.div_duration_f64(rows[0].1));
    }
}
