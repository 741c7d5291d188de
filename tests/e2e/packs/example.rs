//! The mixed-language repo in `tests/example`, as `docs/example.md` walks through it.

use std::path::Path;

use crate::gate::support::{Gate, Run};
use crate::manual::{blocks, page};

const CHECKS: &str = "links unclaimed web:types web:lint api:types api:lint api:test \
                      jobs:types jobs:lint jobs:test infra:types infra:lint scripts:lint \
                      ledger:types ledger:lint ledger:test";

#[test]
fn the_walk_through_gives_what_the_manual_shows() {
    let mut gate = Gate::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/example/.");
    gate.run("cp", &["-R", example.to_str().unwrap(), "."]).exits(0);
    let bin = gate.add_to_path("bin");
    std::os::unix::fs::symlink(crate::space::binary("checkride"), bin.join("checkride")).unwrap();
    gate.sh("sh scripts/setup.sh");
    gate.publish();
    let pnpm = || gate.finish(gate.command("pnpm").arg("check"));

    blocks(&page("docs/example.md"), &["console"]).into_iter().for_each(|it| follow(&gate, it));
    gate.edit("api/price.go", "cents * count", "cents + count");
    gate.check("--changed").red("api:test").selected("api:lint api:test api:types");
    gate.edit("api/price.go", "cents + count", "cents * count");

    pnpm().green().selected(CHECKS);
    assert_eq!(really_ran(pnpm().green()), [""; 0]);
    gate.edit("api/price.go", "cents * count", "count * cents");
    assert_eq!(really_ran(pnpm().green()), ["api:lint", "api:test", "api:types"]);
    super::audited(&gate, "types,lint,test");
}

/// Runs each command of a transcript. What follows it must be in its output, with `…` for any text.
fn follow(gate: &Gate, transcript: &str) {
    for step in format!("\n{transcript}").split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let output = gate.sh(&format!("set +e; exec 2>&1; {command}; true"));
        let mut rest = output.as_str();
        for piece in shown.split(['\n', '…']) {
            let Some((_, after)) = rest.split_once(piece) else {
                panic!("`{command}` did not print {piece:?}:\n{output}");
            };
            rest = after;
        }
    }
}

fn really_ran(run: Run) -> Vec<String> {
    let mut names = run.names(|entry| entry["skipped"] != true && entry["cached"] != true);
    names.sort();
    names
}
