//! `--shard` and `merge`.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use super::clone_of;
use crate::gate::support::{
    CONFIG, EVERY_TARGET, Gate, HOLD, NOTHING_BAD, Run, cached, logging, plus,
};

/// Runs each shard in a clone of its own, and moves its output to `../shard-I` beside `origin`.
fn run_shards(origin: &Gate, count: usize, args: &str) -> Vec<Run> {
    let run = |index| {
        let (clone, kept) = (clone_of_head(origin), origin.path(format!("../shard-{index}")));
        let run = clone.check(&format!("--shard {index}/{count} {args}"));
        let _ = fs::remove_dir_all(&kept);
        fs::rename(clone.path(".check"), kept).unwrap();
        run
    };
    (1..=count).map(run).collect()
}

/// Its first commit is `origin/main`.
fn clone_of_head(origin: &Gate) -> Gate {
    let clone = clone_of(origin);
    clone.sh("git update-ref refs/remotes/origin/main $(git rev-list --max-parents=0 HEAD)");
    clone
}

fn merge(gate: &Gate, count: usize, args: &str) -> Run {
    let dirs = String::from_iter((1..=count).rev().map(|index| format!(" ../shard-{index}")));
    gate.check(&format!("merge {args}{dirs}"))
}

/// Less what tells one run of the same checks from another: the summary's own fields, then each row.
fn essence(run: &Run) -> impl Iterator<Item = Value> {
    let rows = run.summary["checks"].as_array().unwrap();
    let own = json!({ "timestamp": 0, "total_duration_ms": 0, "delta": 0, "checks": rows.len() });
    let rows = rows.iter().map(|row| plus(row.clone(), json!({ "duration_ms": 0, "cache": 0 })));
    [plus(run.summary.clone(), own)].into_iter().chain(rows)
}

/// Targets that depend on each other, with makers, needs, chains and a step that writes unannounced.
fn random_repo(rng: &mut Rng) -> (Gate, Vec<String>) {
    let names: Vec<_> = (0..rng.usize(1..6)).map(|at| format!("t{at}")).collect();
    let gate = Gate::with_targets("ts", &Vec::from_iter(names.iter().map(String::as_str)));
    gate.write(".gitignore", ".check/\nmade\nprepared\nchained\n");
    let has_setup = rng.bool();
    if has_setup {
        let setup = plus(logging("setup", "echo >prepared"), json!({ "order": "first" }));
        gate.tune("/checks", json!({ "setup": setup }));
    }
    for (at, name) in names.iter().enumerate() {
        let dependencies: Vec<_> = names[..at].iter().filter(|_| rng.bool()).collect();
        let reads = dependencies.iter().map(|it| format!("cat ../{it}/made; "));
        let reads = String::from_iter(reads) + if has_setup { "cat ../prepared" } else { "" };
        let maker = json!({ "order": 1, "outputs": ["made"] });
        let needs = if rng.bool() { json!(["^maker", "maker"]) } else { json!([]) };
        let user = json!({ "order": 2, "needs": needs });
        let checks = json!({
            "maker": plus(logging(name, &format!("echo {name} >made; {NOTHING_BAD}")), maker),
            "user": plus(logging(name, &format!("set -e; {reads}")), user),
            "link": logging(name, "echo >chained"),
            "next": logging(name, &format!("cat chained src.txt && {NOTHING_BAD}")),
        });
        gate.tune(
            &format!("/targets/{name}"),
            json!({ "dependsOn": dependencies, "checks": checks }),
        );
    }
    (gate, names)
}

#[test]
fn shards_cover_every_check_and_merge_into_the_unsharded_run() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (origin, names) = random_repo(&mut rng);
        origin.commit();
        for name in &names {
            let text = ["fine\n", "fine\n", "edited\n", "BAD\n"][rng.usize(..4)];
            origin.write(format!("{name}/src.txt"), text);
        }
        origin.commit();
        let args = ["--digest", "--digest --changed", "--digest --skip link", "--strict"]
            [seed as usize % 4];
        let (count, whole) = (rng.usize(1..5), clone_of_head(&origin));
        let expected = whole.check(args);
        let shards = run_shards(&origin, count, args);
        let ran = |run: &Run| run.names(|entry| entry["skipped"] != true);
        let covered: BTreeSet<_> = shards.iter().flat_map(ran).collect();
        assert_eq!(covered, ran(&expected).into_iter().collect(), "seed {seed}");
        assert!(shards.iter().all(|run| run.summary["run"]["partial"] == true));

        let merged = merge(&origin, count, "").exits(expected.output.code).ran("");
        for (ours, theirs) in essence(&merged).zip(essence(&expected)) {
            assert_eq!(ours, theirs, "seed {seed}");
        }
        let (ours, theirs) = (origin.path(".check"), whole.path(".check"));
        let [ours, theirs] = [&ours, &theirs].map(|it| it.to_str().unwrap());
        origin
            .run("diff", &["-r", "-x", "summary.json", "-x", ".gitignore", ours, theirs])
            .exits(0);
    }
}

#[test]
fn independent_targets_run_once_and_evenly() {
    let gate = Gate::monorepo();
    gate.commit();
    let shards = run_shards(&gate, 2, "");
    assert!(shards.iter().all(|run| run.log.len() == 2 && run.output.code == 0));
    gate.check("plan --shard 1/2").says("in shard 2/2");
    let merged = merge(&gate, 2, "--junit ../junit.xml --html ../page.html").green();
    assert_eq!(merged.summary["run"]["partial"], false);
    for target in EVERY_TARGET.split(' ') {
        assert!(
            gate.read("../junit.xml").contains(target)
                && gate.read("../page.html").contains(target)
        );
    }
}

#[test]
fn under_changed_what_one_shards_store_selects_runs_there_and_moves_no_other_check() {
    let gate = Gate::monorepo();
    gate.tune("/targets/lone/checks", json!({ "probe": cached("lone", "! grep BAD ~/library") }));
    gate.sh("touch ~/library");
    gate.publish();
    gate.warm();
    gate.sh("echo more >>web/src.txt; echo BAD >~/library");
    for knows in [1, 2] {
        for index in [1, 2] {
            let store =
                if index == knows { gate.store() } else { gate.home.join(format!("{knows}")) };
            let args = format!("--changed --shard {index}/2 --out ../shard-{index}");
            gate.check_with(&[("CHECKRIDE_CACHE_DIR", store.to_str().unwrap())], &args);
        }
        merge(&gate, 2, "").red("lone:probe");
    }
}

#[test]
fn merge_refuses_what_is_not_one_whole_run() {
    let gate = Gate::monorepo();
    gate.tune("/targets/core/checks", json!({ "probe": logging("core", "echo said") }));
    gate.commit();
    // In one checkout, where git ignores none of their output.
    let shard =
        |args: &str, out: &str| gate.check(&format!("--shard {args} --out shards/{out}")).green();
    let refused = |dirs: &str, cause: &str| {
        gate.check("merge shards/one shards/two").green();
        let dirs = String::from_iter(dirs.split(' ').map(|dir| format!(" shards/{dir}")));
        assert!(gate.check(&format!("merge{dirs}")).exits(2).says(cause).summary.is_null());
    };
    shard("1/2", "one");
    shard("2/2", "two");
    refused("one", "shard 2/2 is missing");
    refused("one two one", "shard 1/2 is repeated");
    refused("one nowhere", "it has no summary.shard.json");
    shard("2/3", "other");
    refused("one other", "the same N");
    shard("2/2 --skip lone", "other");
    refused("one other", "different plans");
    gate.write("lone/src.txt", "edited");
    shard("2/2", "other");
    refused("one other", "different trees");

    gate.sh("cp -r shards/one shards/cut; truncate -s 100 shards/cut/summary.shard.json");
    refused("cut two", "is damaged");
    for (change, cause) in [
        ("sed -i 's|core/probe.stdout|../../x|' */summary.shard.json", "a file outside itself"),
        (r#"sed -i 's|"build":"|&x|' two/summary.shard.json"#, "another build"),
        (r#"sed -i 's|"is_own":true|"is_own":false|g' */summary.shard.json"#, "no shard answers"),
        ("rm */core/probe.stdout.txt", "probe.stdout.txt"),
        ("ln -sf ../../../two/summary.json */core/probe.stdout.txt", "a file outside itself"),
    ] {
        gate.sh(&format!("cd shards; rm -rf bad; mkdir bad; cp -r one two bad; cd bad; {change}"));
        refused("bad/one bad/two", cause);
    }
    gate.check("--out shards/one").green();
    gate.check("merge shards/one shards/two").exits(2);
}

#[test]
fn an_interrupted_shard_gives_no_verdict() {
    let gate = Gate::probing(HOLD);
    let mut child = gate.start_held("--shard 1/1");
    gate.run("kill", &["-TERM", &child.id().to_string()]).exits(0);
    child.wait().unwrap();
    gate.check("merge .check --out ../merged").exits(2).says("interrupted");
}

#[test]
fn a_check_that_several_shards_bring_must_pass_in_each() {
    let origin = Gate::with_targets("ts", &["a", "b"]);
    let setup = plus(logging("setup", r#"[ -z "$FLAKE" ]"#), json!({ "order": "first" }));
    origin.tune("/checks", json!({ "setup": setup }));
    let gate = clone_of(&origin);
    for flaky in [1, 2] {
        for index in [1, 2] {
            let flake = [("FLAKE", if index == flaky { "1" } else { "" })];
            gate.check_with(&flake, &format!("--shard {index}/2 --out ../shard-{index}"));
        }
        merge(&gate, 2, "").red("setup");
    }
}

#[test]
fn strict_judges_the_whole_and_not_an_idle_shard() {
    let gate = Gate::probing("");
    gate.commit();
    run_shards(&gate, 3, "--strict")
        .into_iter()
        .for_each(|run| drop(run.green().omits("exiting 2")));
    merge(&gate, 3, "").green();
    run_shards(&gate, 2, "--strict --skip probe");
    merge(&gate, 2, "").exits(2).says("zero checks ran");
}

#[test]
fn merge_needs_no_checkout() {
    let gate = Gate::probing("echo said; exit 1");
    run_shards(&gate, 2, "");
    gate.write("../bare/notes.txt", "");
    gate.check_in("../bare", "merge ../shard-1 ../shard-2 --out all --digest")
        .exits(1)
        .says("said");
    assert_eq!(gate.read("../bare/all/probe.stdout.txt"), "said\n");
}

#[test]
fn bad_shards_are_refused() {
    let gate = Gate::probing("");
    for shard in ["0/2", "3/2", "2", "1/0", "a/b", "1/99999"] {
        gate.check(&format!("--shard {shard}")).exits(2).says("write I/N");
    }
    for command in ["--bail", "watch", "audit", "fix"] {
        gate.check(&format!("{command} --shard 1/2")).exits(2).says("--shard").ran("");
    }
}

#[test]
fn a_test_that_rewrites_a_source_comes_along_with_the_check_that_would_notice() {
    let clean = json!({ "command": "git", "args": ["diff", "--exit-code"] });
    let gate = Gate::with(json!({ "lint": false, "format": false, "clean": clean }));
    gate.write("go.mod", "module example.com/app\n\ngo 1.22\n");
    let test = r#"func TestIt(*testing.T) { os.WriteFile("golden.txt", []byte("new"), 0o644) }"#;
    gate.write("a_test.go", format!("package app\n\nimport (\"os\"; \"testing\")\n\n{test}\n"));
    gate.write("golden.txt", "old");
    gate.commit();
    run_shards(&gate, 2, "--only test,clean");
    merge(&gate, 2, "").red("clean");
}

#[test]
fn a_refused_rerun_leaves_no_record_to_merge() {
    let gate = Gate::probing("");
    gate.check("--shard 1/1").green();
    gate.write(CONFIG, "{");
    gate.check("--shard 1/1").exits(2);
    gate.check("merge .check --out ../merged").exits(2).says("it has no summary.shard.json");
}

#[test]
fn trees_differ_in_an_excluded_file_and_in_one_beside_the_checked_directory() {
    let gate = Gate::probing("");
    gate.tune("/cache", json!({ "exclude": ["data"] }));
    gate.sh("mkdir -p app/data; mv checkride.config.json app; touch app/data/file beside");
    gate.commit();
    let shard = |index| gate.check_in("app", &format!("--shard {index}/2 --out ../out-{index}"));
    for file in ["app/data/file", "beside"] {
        gate.write(file, "one");
        shard(1).green();
        shard(2).green();
        gate.check("merge out-1 out-2").green();
        gate.write(file, "two");
        shard(2).green();
        gate.check("merge out-1 out-2").exits(2).says("different trees");
    }
}

#[test]
fn shards_are_balanced_by_the_times_that_merge_records() {
    let gate = Gate::with_targets("ts", &["a", "b", "c", "d"]);
    let file = gate.home.join("times.json");
    let flag = format!("--times {}", file.display());
    let logs =
        |args: &str| Vec::from_iter(run_shards(&gate, 2, args).iter().map(|it| it.log.len()));
    assert_eq!(logs(&flag), [2, 2]);
    merge(&gate, 2, &flag).green();
    let recorded = |gate: &Gate| gate.json(&file)["milliseconds"].take();
    assert_eq!(recorded(&gate).as_object().unwrap().len(), 4);

    // `d` has no record, and `gone` is no check.
    let times = json!({ "a:probe": 10, "b:probe": 900, "c:probe": 10, "gone": 10 });
    gate.write(&file, json!({ "milliseconds": times }).to_string());
    gate.write("b/src.txt", "BAD");
    assert_eq!(logs(&flag), [1, 3]);
    merge(&gate, 2, &flag).red("b:probe");
    let now = recorded(&gate);
    assert!(now["b:probe"] == 900 && now["d:probe"].is_u64() && now["gone"].is_null(), "{now}");

    // That merge has rewritten the file.
    gate.check(&format!("--shard 2/2 --out ../shard-2 {flag}"));
    merge(&gate, 2, "").exits(2).says("different times");
    gate.check(&flag).exits(2).says("--shard");
    gate.check(&format!("--shard 1/2 --times {CONFIG}")).exits(2).says("no record of times");
    gate.check(&format!("--shard 1/1 --out ../shard-1 {flag}"));
    merge(&gate, 1, &format!("--times {CONFIG}")).exits(2).says("no record of times");
}
