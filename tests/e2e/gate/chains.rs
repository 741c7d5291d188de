//! Long chains of targets cost their length, and lose nothing by that.

use serde_json::json;

use super::support::{Gate, cached, plus};

/// `t1` depends on `t0`, and so on. Each `make` needs the others' and writes `out`.
fn chain(length: usize) -> Gate {
    let names = Vec::from_iter((0..length).map(|at| format!("t{at}")));
    let gate = Gate::with(json!({ "unclaimed": false }));
    let mut targets = json!({});
    for (at, name) in names.iter().enumerate() {
        let make =
            plus(cached(name, "cp src out"), json!({ "needs": ["^make"], "outputs": ["out"] }));
        let depends_on = &names[at.saturating_sub(1)..at];
        targets[name] = json!({ "lang": "ts", "root": name, "dependsOn": depends_on, "checks": { "make": make } });
        gate.write(format!("{name}/src"), "");
    }
    gate.tune("/targets", targets);
    gate.write(".gitignore", ".check/\nout\n");
    gate
}

fn edges(gate: &Gate) -> usize {
    gate.run("checkride", &["graph", "--format", "json"]).json()["edges"].as_array().unwrap().len()
}

#[test]
fn the_edges_of_a_chain_or_a_go_workspace_grow_in_step() {
    let workspace = |count: usize| {
        let gate = Gate::with(json!({}));
        (0..count).for_each(|at| gate.write(format!("m/{at}/go.mod"), format!("module x/m{at}\n")));
        let uses = String::from_iter((0..count).map(|at| format!("use ./m/{at}\n")));
        gate.write("go.work", format!("go 1.21\n{uses}"));
        gate.tune("/targets", json!({ "m": { "lang": "go", "root": "m/*" } }));
        gate
    };
    for make in [&chain as &dyn Fn(usize) -> Gate, &workspace] {
        let [small, large] = [20, 200].map(|count| edges(&make(count)));
        assert!(small >= 20 && large < 11 * small, "{small} and {large}");
    }
}

#[test]
fn an_edit_at_the_bottom_reaches_the_top_and_is_named_there() {
    let gate = chain(4).by_scope();
    gate.check("").green().logged("t0 t1 t2 t3");
    gate.publish();
    gate.write("t0/other", "");
    let run = gate.check("--changed").green().logged("t0 t1 t2 t3");
    run.because("t3:make", "t0/other was added (through t3 -> t2 -> t1 -> t0)");
    gate.after("echo >t2/src").green().logged("t2 t3").because("t3:make", "t2/src changed");
}

#[test]
fn a_check_that_is_skipped_or_missing_does_not_break_the_chain() {
    let gate = chain(4);
    gate.tune("/targets/t0/checks/make", cached("t0", "exit 1"));
    gate.check("--only t3:make --skip t2:make").red("t0:make").ran("t0");
    gate.tune("/targets/t1/checks", json!({ "make": false }));
    gate.tune("/targets/t2/checks/make", json!({ "needs": [] }));
    gate.check("--only t3:make").red("t0:make").ran("t0 t2");
}
