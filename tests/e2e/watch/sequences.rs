//! After any sequence of edits, the verdict is a fresh run's.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Watch;
use crate::gate::support::{CONFIG, Gate, cached};

const TARGETS: [&str; 4] = ["core", "app", "web", "lone"];
/// A dependent fails with its dependency, so that a result which is wrongly held shows.
const SCRIPT: &str = r#"! grep -rqs 'B[A]D' ./ $DEPENDENCIES"#;

#[test]
fn the_verdict_is_a_fresh_runs() {
    let number = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().expect("a number"));
    let seeds = match number("CHECKRIDE_TEST_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("CHECKRIDE_TEST_SEQUENCES").unwrap_or(3),
    };
    seeds.for_each(|seed| follow(seed, number("CHECKRIDE_TEST_STEPS").unwrap_or(12)));
}

fn follow(seed: u64, steps: u64) {
    let (gate, mut rng) = (repo(), Rng::with_seed(seed));
    let mut watch = Watch::start(&gate, "--concurrency 2");
    let mut edits = Vec::new();
    for step in 0..steps {
        for _ in 0..rng.u8(1..4) {
            edits.push(edit(&mut rng, step));
            gate.sh(edits.last().unwrap());
        }
        // This check's output tells the verdict on the finished step from those before it.
        gate.write(gate.home.join("draft"), step.to_string());
        gate.sh("mv ~/draft clock/step");
        let verdict = loop {
            let verdict = watch.until("verdict");
            if verdict["delta"].to_string().contains(&format!("at step {step}.")) {
                break verdict;
            }
        };
        let (found, expected) = (&verdict["failing"], failing_afresh(&gate));
        assert_eq!(*found, expected, "seed {seed}, after {edits:#?}\n{}", watch.transcript());
    }
}

fn repo() -> Gate {
    let gate = Gate::monorepo();
    gate.add_target("ts", "clock");
    let clock = cached("clock", r#"echo "at step $(cat step)."; exit 1"#);
    gate.tune("/targets/clock/checks", json!({ "probe": clock }));
    for (target, dependencies) in TARGETS.iter().zip(["", "../core", "../core ../app", ""]) {
        let probe = cached(target, &SCRIPT.replace("$DEPENDENCIES", dependencies));
        gate.tune(&format!("/targets/{target}/checks"), json!({ "probe": probe }));
        gate.sh(&format!(": >{target}/linked; ln {target}/linked ~/{target}-link"));
    }
    gate.write(gate.home.join("strict.json"), gate.read(CONFIG));
    gate.write(gate.home.join("lax.json"), gate.read(CONFIG).replacen("B[A]D", "NEVE[R]", 2));
    gate.commit();
    gate
}

fn edit(rng: &mut Rng, step: u64) -> String {
    let [target, other] = [(); 2].map(|()| TARGETS[rng.usize(..TARGETS.len())]);
    let text = if rng.u8(..3) == 0 { "BAD".to_owned() } else { format!("fine {}", rng.u8(..2)) };
    match rng.u8(..12) {
        0..=2 => format!("echo {text} >{target}/src.txt"),
        3 => format!("echo {text} >~/draft; mv ~/draft {target}/src.txt"),
        4 => format!(
            "cp -p {target}/src.txt ~/old; echo {text} >{target}/src.txt; touch -r ~/old {target}/src.txt"
        ),
        5 => format!("mkdir -p {target}/sub/{step}; echo {text} >{target}/sub/{step}/file"),
        6 => format!("rm -rf {target}/sub"),
        7 => format!("[ ! -d {target}/sub ] || [ -d {other}/sub ] || mv {target}/sub {other}"),
        8 | 9 => format!("echo {text} >~/{target}-link"),
        10 => format!("cp ~/{}.json {CONFIG}", if rng.bool() { "strict" } else { "lax" }),
        _ => format!("git checkout -q -- {target}/src.txt"),
    }
}

/// Its output goes elsewhere, so that `watch` keeps all that it holds.
fn failing_afresh(gate: &Gate) -> Value {
    let out = gate.home.join("fresh");
    gate.run("checkride", &["--no-cache", "--out", out.to_str().unwrap()]).exits(1);
    let summary = gate.json(out.join("summary.json"));
    let failing = summary["checks"].as_array().unwrap().iter().filter(|it| it["ok"] == false);
    failing.map(|entry| entry["name"].clone()).collect()
}
