//! The mixed-language repo in `tests/example`, as `docs/example.md` walks through it.

use std::path::Path;

use crate::gate::support::{Gate, Run};

const CHECKS: &str = "links unclaimed web:types web:lint api:types api:lint api:test \
                      jobs:types jobs:lint jobs:test infra:types infra:lint scripts:lint";

#[test]
fn a_second_run_replays_and_a_go_edit_reruns_go_alone() {
    let mut gate = Gate::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/example/.");
    gate.run("cp", &["-R", example.to_str().unwrap(), "."]).exits(0);
    let bin = gate.add_to_path("bin");
    std::os::unix::fs::symlink(crate::space::binary("checkride"), bin.join("checkride")).unwrap();
    gate.sh("sh scripts/setup.sh");
    gate.publish();
    let pnpm = || gate.finish(gate.command("pnpm").arg("check"));

    assert_eq!(really_ran(gate.check("").green().selected(CHECKS)).len(), 13);
    assert_eq!(really_ran(gate.check("").green()), [""; 0]);

    gate.edit("api/price.go", "cents * count", "cents + count");
    assert_eq!(really_ran(gate.check("").red("api:test")), ["api:lint", "api:test", "api:types"]);
    gate.check("--changed").red("api:test").selected("api:lint api:test api:types");
    gate.edit("api/price.go", "cents + count", "cents * count");
    assert_eq!(really_ran(gate.check("").green()), [""; 0]);

    pnpm().green().selected(CHECKS);
    assert_eq!(really_ran(pnpm().green()), [""; 0]);
    gate.edit("api/price.go", "cents * count", "count * cents");
    assert_eq!(really_ran(pnpm().green()), ["api:lint", "api:test", "api:types"]);
    super::audited(&gate, "types,lint,test");
}

fn really_ran(run: Run) -> Vec<String> {
    let mut names = run.names(|entry| entry["skipped"] != true && entry["cached"] != true);
    names.sort();
    names
}
