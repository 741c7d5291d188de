//! The mixed-language repo in `tests/example`, as `docs/example.md` walks through it.

use std::path::Path;

use crate::gate::support::{Gate, Run};
use crate::manual::transcripts::follow;

const CHECKS: &str = "links unclaimed undeclared web:types web:lint api:types api:lint api:test \
                      jobs:types jobs:lint jobs:test infra:types infra:lint scripts:lint \
                      ledger:types ledger:lint ledger:test";

#[test]
fn the_walk_through_gives_what_the_manual_shows() {
    let mut gate = Gate::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/example/.");
    gate.run("cp", &["-R", example.to_str().unwrap(), "."]).exits(0);
    gate.put_on_path("checkride");
    gate.sh("sh scripts/setup.sh");
    gate.publish();
    let pnpm = || gate.finish(gate.command("pnpm").arg("check"));

    follow(&gate, "docs/example.md");
    gate.edit("api/price.go", "cents * count", "cents + count");
    gate.check("--changed").red("api:test").selected("api:lint api:test api:types undeclared");
    gate.edit("api/price.go", "cents + count", "cents * count");

    pnpm().green().selected(CHECKS);
    assert_eq!(really_ran(pnpm().green()), [""; 0]);
    gate.edit("api/price.go", "cents * count", "count * cents");
    assert_eq!(really_ran(pnpm().green()), ["api:lint", "api:test", "api:types", "undeclared"]);
    super::audited(&gate, "types,lint,test");
}

fn really_ran(run: Run) -> Vec<String> {
    let mut names = run.names(|entry| entry["skipped"] != true && entry["cached"] != true);
    names.sort();
    names
}
