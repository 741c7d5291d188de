//! Which queries run after a change, and which do not.

use std::fs;
use std::sync::{Arc, Mutex};

use checkride_findings::baseline::Allowance;
use checkride_model::summary::Entry;
use checkride_model::{CheckReport, Env, RawFiles, RelPath};
use checkride_tree::git::Checkout;
use checkride_tree::{Outside, Region, Rules, Snapshot};

use crate::db::Db;
use crate::{Graph, Ledgers, Settings, World};

const CONFIG: &str = r#"{"targets": {
    "a": {"lang": "ts", "root": "a", "checks": {"verify": {"command": "true", "cache": true}}},
    "b": {"lang": "ts", "root": "b", "checks": {"verify": {"command": "true", "cache": true}}},
    "c": {"lang": "python", "root": "c", "checks": {"lint": {"use": "ruff"}}}
}}"#;

struct Fixture {
    dir: tempfile::TempDir,
    graph: Graph,
    world: World,
    executed: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("repo");
        for file in ["a/x.ts", "b/x.ts", "c/x.py"].map(|it| root.join(it)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        fs::write(root.join(checkride_config::FILE_NAME), CONFIG).unwrap();
        let (out, env) = (root.join(".check"), Env::from_iter([("PATH", "/usr/bin:/bin")]));
        let checkout = Arc::new(Checkout::new(&root, &env));
        let snapshot = Snapshot::take(&root, Rules::default(), checkout, None).unwrap();
        let config = checkride_config::load(&root, None, &|it| fs::read(it)).unwrap();
        let cx =
            checkride_packs::Context { files: &snapshot, env: &env, out: &out, out_given: false };
        let project = checkride_packs::resolve(&config, &cx).unwrap();

        let executed = Arc::<Mutex<Vec<String>>>::default();
        let log = executed.clone();
        let storage = salsa::Storage::new(Some(Box::new(move |event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                let call = format!("{database_key:?}");
                log.lock().unwrap().extend(call.split('(').next().map(str::to_owned));
            }
        })));
        let settings = Settings { root, out, env, ..Settings::default() };
        let graph = Graph::with(Db { storage }, project, settings).unwrap();
        let fixture =
            Self { dir, graph, world: World { snapshot, outside: Outside::default() }, executed };
        assert_eq!(fixture.queries(), ["plan"]);
        fixture
    }

    /// Those that have run since this was last asked.
    fn queries(&self) -> Vec<String> {
        let mut queries = std::mem::take(&mut *self.executed.lock().unwrap());
        queries.sort();
        queries
    }

    fn step(&self, name: &str) -> usize {
        let plan = &self.graph.plan;
        (0..plan.steps.len()).find(|step| plan.check(*step).name == name).unwrap()
    }

    fn write(&mut self, file: &str, text: &str) {
        fs::write(self.world.snapshot.root().join(file), text).unwrap();
        self.world.snapshot =
            self.world.snapshot.refresh(&[&Region::all(RelPath::root())]).unwrap();
    }

    /// Gives the check a red result with this output.
    fn fail(&mut self, name: &str, output: &str, allowance: Option<Allowance>) -> CheckReport {
        let file = self.dir.path().join(name);
        fs::write(&file, output).unwrap();
        let raw = RawFiles { stdout: Some(file), ..RawFiles::default() };
        let entry = Entry { name: name.to_owned(), exit_code: Some(1), ..Entry::default() };
        self.graph.set_outcome(self.step(name), &entry, raw.clone(), allowance);
        CheckReport { entry, raw, ..CheckReport::default() }
    }
}

#[test]
fn an_edit_recomputes_only_the_keys_that_hold_it() {
    let mut it = Fixture::new();
    let steps = ["a:verify", "b:verify"].map(|name| it.step(name));
    let keys = |it: &mut Fixture| {
        let keys = it.graph.keys(&steps, &mut it.world);
        Vec::from_iter(keys.into_iter().map(|key| key.unwrap().digest))
    };
    let before = keys(&mut it);
    assert_eq!(it.queries(), ["key", "key", "scope_digest", "scope_digest"]);

    it.write("a/x.ts", "edited");
    let after = keys(&mut it);
    assert_eq!(it.queries(), ["key", "scope_digest"]);
    assert!(after[0] != before[0] && after[1] == before[1]);

    it.write("a/x.ts", "edited");
    assert_eq!(keys(&mut it), after);
    assert_eq!(it.queries(), [""; 0], "the same bytes were saved again");
}

#[test]
fn a_delta_reads_again_only_the_checks_with_a_new_result() {
    let mut it = Fixture::new();
    let mut reports = vec![None; it.graph.plan.steps.len()];
    for name in ["a:verify", "b:verify"] {
        reports[it.step(name)] = Some(it.fail(name, "one cause", None));
    }
    let mut ledgers = Ledgers::default();
    assert_eq!(it.queries(), [""; 0], "nothing is read until it is asked for");
    assert_eq!(it.graph.delta(&mut ledgers, &reports, &|_| None).new, 2);
    assert_eq!(it.queries().len(), 6);

    assert_eq!(it.graph.delta(&mut ledgers, &reports, &|_| None).still_failing, 2);
    assert_eq!(it.queries(), [""; 0]);

    reports[it.step("a:verify")] = Some(it.fail("a:verify", "another cause", None));
    assert_eq!(it.graph.delta(&mut ledgers, &reports, &|_| None).still_failing, 1);
    assert_eq!(it.queries(), ["failures", "observation", "verdict"]);
}

#[test]
fn the_verdict_and_the_delta_share_one_reading_of_the_output() {
    let mut it = Fixture::new();
    let (step, mut reports) = (it.step("c:lint"), vec![None; it.graph.plan.steps.len()]);
    reports[step] = Some(it.fail("c:lint", "[]", Some(Allowance::All)));
    assert!(it.graph.verdict(step).is_some());
    assert_eq!(it.queries(), ["observation", "verdict"]);

    it.write("a/x.ts", "edited");
    it.graph.keys(&[it.step("a:verify")], &mut it.world);
    it.queries();
    assert!(it.graph.verdict(step).is_some());
    it.graph.delta(&mut Ledgers::default(), &reports, &|_| None);
    assert_eq!(it.queries(), ["failures"]);
}
