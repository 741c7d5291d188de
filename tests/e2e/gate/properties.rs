//! Over generated repos and edits, the cache and `--changed` never disagree with a full run.
//!
//! Each check prints all that it reads, so a stale result shows even where the verdict is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use serde_json::json;

use super::sequence::{self, Item, Sequence, list_tree};
use super::support::{Gate, HOLD};

const STEPS: usize = 8;
const TARGETS: [&str; 4] = ["core", "mid", "top", "side"];
/// `shared` belongs to no target.
const DIRS: [&str; 5] = ["core", "mid", "top", "side", "shared"];

/// By target, its verdict and output. A skipped one is left out.
type Results = BTreeMap<&'static str, (bool, String)>;

#[test]
fn a_cached_or_changed_run_agrees_with_a_full_one() {
    sequence::for_each(12, |sequence| {
        let mut world = World::new(sequence);
        let (mut at_base, _) = world.results("");
        for _ in 0..sequence::steps(STEPS) {
            let git_sees_it = world.step(sequence);
            let flags = if git_sees_it && sequence.rng.bool() { "--changed" } else { "" };
            sequence.note(format!("checkride {flags}"));
            let (fast, all_ran) = world.results(flags);
            let truth = if all_ran { fast.clone() } else { world.results("--no-cache").0 };
            for name in TARGETS {
                // A check may sit out only if it would do as it did at the base.
                let skipped = at_base.get(name).filter(|_| flags == "--changed");
                assert_eq!(fast.get(name).or(skipped), Some(&truth[name]), "{name}: {fast:#?}");
            }
            if !git_sees_it {
                world.move_base(sequence);
                at_base = truth;
            }
        }
    });
}

#[test]
fn a_run_whose_tree_is_edited_under_it_exits_as_a_full_one_does_afterwards() {
    let reds = AtomicI32::new(0);
    sequence::for_each(8, |sequence| {
        let world = World::new(sequence);
        let needs = TARGETS.map(|name| format!("{name}:probe"));
        let last =
            json!({ "command": "sh", "args": ["-c", HOLD], "order": "last", "needs": needs });
        world.gate.tune("/checks", json!({ "held": last }));
        for _ in 0..sequence::steps(STEPS) {
            // A failure that really ran stands, whatever is mended meanwhile.
            let was_green = world.gate.check("").output.code == 0;
            let run = was_green.then(|| world.gate.start_held(""));
            sequence.edit(&world.gate.repo, &DIRS);
            if let Some(run) = run {
                let code = world.gate.release(run).output.code;
                world.gate.check("--no-cache").exits(code);
                reds.fetch_add(code, Relaxed);
            }
        }
    });
    assert!(reds.into_inner() > 0, "no edit turned a run red");
}

struct World {
    gate: Gate,
    /// The branches that grew from the base.
    branches: Vec<String>,
}

impl World {
    fn new(sequence: &mut Sequence) -> Self {
        let mut world = Self { gate: Gate::with_targets("ts", &[]), branches: Vec::new() };
        // The fewer tools on `PATH`, the cheaper a run.
        let bin = world.gate.home.join("bin");
        std::fs::create_dir(&bin).unwrap();
        for tool in ["sh", "git", "sleep"] {
            std::os::unix::fs::symlink(world.gate.tool(tool), bin.join(tool)).unwrap();
        }
        world.gate.set_env("PATH", bin);
        world.gate.write(".gitignore", sequence.pick(&[".check/\n", ".check/\n*.gen\n"]));
        sequence.populate(&world.gate.repo, &DIRS);
        world.configure(sequence);
        world.gate.publish();
        world
    }

    /// Makes one change, and says whether git can report all of it.
    fn step(&mut self, sequence: &mut Sequence) -> bool {
        match sequence.rng.u8(..16) {
            0 => {
                let mood = sequence.pick(&["calm", "fine", "good", "fault"]);
                sequence.note(format!("export MOOD={mood}"));
                self.gate.set_env("MOOD", mood);
                return false;
            }
            1 => {
                let rules = sequence.pick(&[".check/\n", ".check/\n*.gen\n"]);
                sequence.note(format!("ignore {rules:?}"));
                self.gate.write(".gitignore", rules);
                return false;
            }
            2 => self.configure(sequence),
            3 => self.commit(sequence, ":"),
            4 => self.switch_branch(sequence),
            _ => {
                let before = self.ignorable();
                sequence.edit(&self.gate.repo, &DIRS);
                return self.ignorable() == before;
            }
        }
        true
    }

    /// Draws the dependencies afresh: mostly a chain, each link stated in one of two ways.
    fn configure(&self, sequence: &mut Sequence) {
        let mut edges = Vec::new();
        for (from, to) in
            (0..TARGETS.len()).flat_map(|from| (0..TARGETS.len()).map(move |to| (from, to)))
        {
            if from != to && sequence.rng.u8(..12) < if from == to + 1 { 9 } else { 1 } {
                edges.push((TARGETS[from], TARGETS[to], sequence.rng.bool()));
            }
        }
        sequence.note(format!("configure (from, to, by manifest): {edges:?}"));
        for name in TARGETS {
            let stated = |by_manifest| {
                edges.iter().filter(move |it| (it.0, it.2) == (name, by_manifest)).map(|it| it.1)
            };
            let dependencies = BTreeMap::from_iter(stated(true).map(|to| (to, "workspace:*")));
            let manifest = json!({ "name": name, "dependencies": dependencies });
            self.gate.write(format!("{name}/package.json"), manifest.to_string());
            let mut scope = BTreeSet::from([name, "shared"]);
            for _ in TARGETS {
                let next = edges.iter().filter(|it| scope.contains(it.0)).map(|it| it.1);
                scope.extend(Vec::from_iter(next));
            }
            let script = reading(&scope, sequence.rng.u8(..4) == 0);
            let target = json!({
                "lang": "ts", "root": name, "dependsOn": Vec::from_iter(stated(false)),
                "checks": { "probe": { "command": "sh", "args": ["-c", script], "cache": true } },
            });
            self.gate.tune("/targets", json!({ name: target }));
        }
    }

    /// Goes to a new branch at the base, or back to an earlier one.
    fn switch_branch(&mut self, sequence: &mut Sequence) {
        let left = format!("left-{}", sequence.rng.u32(..));
        let next = sequence.rng.choice(&self.branches).map_or("origin/main", String::as_str);
        self.commit(sequence, &format!("git branch {left}; git switch -q --detach {next}"));
        self.branches.push(left);
    }

    /// What git could not report becomes part of the base.
    fn move_base(&mut self, sequence: &mut Sequence) {
        self.commit(sequence, "git update-ref refs/remotes/origin/main HEAD");
        self.branches.clear();
    }

    fn commit(&self, sequence: &mut Sequence, then: &str) {
        sequence.note(format!("commit; {then}"));
        // Git compares whole seconds, so it is made to forget its stamps and read every file.
        self.gate
            .sh(&format!("git read-tree HEAD; git add -A; git commit -qm. --allow-empty; {then}"));
    }

    fn ignorable(&self) -> BTreeMap<PathBuf, Item> {
        let mut items = list_tree(&self.gate.repo);
        items.retain(|path, _| path.to_string_lossy().contains(".gen"));
        items
    }

    /// Also says whether every check really ran, which makes a full run needless.
    fn results(&self, flags: &str) -> (Results, bool) {
        let run = self.gate.check(flags);
        let ran = |name: &'static str| {
            let entry = run.entry(&format!("{name}:probe"));
            let output = || self.gate.read(format!(".check/{name}/probe.stdout.txt"));
            (entry["skipped"] != true).then(|| (name, (entry["ok"] == true, output())))
        };
        let results: Results = TARGETS.into_iter().filter_map(ran).collect();
        let run = run.exits(i32::from(results.values().any(|(ok, _)| !ok)));
        (results, run.log.len() == TARGETS.len())
    }
}

/// One shell process that prints each file in `scope`, and fails if any is at fault.
fn reading(scope: &BTreeSet<&str>, lenient: bool) -> String {
    let globs: String = scope.iter().map(|dir| format!("../{dir}/* ../{dir}/*/* ")).collect();
    let code = u8::from(!lenient);
    format!(
        r#"echo probe >>"$HOME/ran"; code=0; echo "mood $MOOD"; [ "$MOOD" = fault ] && code={code}
        for file in {globs}; do
            [ -f "$file" ] || continue
            read -r word <"$file"; [ "$word" = fault ] && code={code}
            [ -x "$file" ] && word="$word, executable"; echo "$file: $word"
        done; exit $code"#
    )
}
