//! Clippy, which reaches no crate that depends on one with a denied lint.

use serde_json::json;

use super::{FILE, keys, set_keys};
use crate::gate::support::Gate;

const LINTED: &str = "pub fn size(all: &Vec<u8>) -> usize {\n    all.len()\n}\n";
const DENIED_BY_DEFAULT: &str = "pub fn same(n: u8) -> bool {\n    n == n\n}\n";

/// `app` depends on `base`, which has a lint.
fn workspace() -> Gate {
    let gate = Gate::with(json!({ "types": false, "test": false }));
    gate.write("Cargo.toml", "[workspace]\nmembers = ['app', 'base']\nresolver = '3'\n");
    for (name, needs, source) in [("base", "", LINTED), ("app", "base.path = '../base'", "")] {
        let package = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n");
        gate.write(format!("{name}/Cargo.toml"), format!("{package}[dependencies]\n{needs}\n"));
        gate.write(format!("{name}/src/lib.rs"), source);
    }
    gate.run("cargo", &["generate-lockfile", "--offline"]).exits(0);
    gate
}

#[test]
fn a_grandfathered_lint_does_not_hide_the_crates_that_depend_on_it() {
    let gate = workspace();
    gate.check("").red("lint").shows("lint", json!({ "exit_code": 101 }));
    gate.check("baseline").green();
    let old = "base/src/lib.rs:clippy::ptr_arg:writing `&Vec` instead of `&[_]` involves a new \
               object where a slice will do";
    assert_eq!(keys(&gate, "lint"), json!([old]));
    gate.write("base/src/lib.rs", format!("//! Shifted.\n\n{LINTED}"));
    gate.check("").green().shows("lint", json!({ "baselined": 1 }));

    gate.write("app/src/lib.rs", DENIED_BY_DEFAULT);
    let new =
        json!({ "new": ["app/src/lib.rs:clippy::eq_op:equal expressions as operands to `==`"] });
    gate.check("").red("lint").shows("lint", new.clone());
    gate.check("").red("lint").shows("lint", new).shows("lint", json!({ "cached": true }));
    gate.write("app/src/lib.rs", "pub const N: u8 = \"one\";\n");
    gate.check("").red("lint").says("clippy stopped short");

    gate.write("app/src/lib.rs", "");
    gate.check("").green();
    set_keys(&gate, "lint", json!([]));
    gate.check("").red("lint").shows("lint", json!({ "cached": true }));
    gate.write(FILE, "<<<<<<< HEAD\n");
    gate.check("").red("lint").shows("lint", json!({ "exit_code": 101 }));

    gate.write(FILE, json!({ "slots": { "lint": [old] } }).to_string());
    gate.write("base/src/lib.rs", "");
    gate.check("").green();
    assert_eq!(keys(&gate, "lint"), json!([]));
}

#[test]
fn a_script_that_stops_at_the_first_failing_crate_is_not_masked() {
    let gate = workspace();
    let script = "cargo clippy --workspace --message-format=json -- -D warnings";
    let own = json!({ "name": "clippy", "command": "sh", "args": ["-c", script] });
    gate.tune("/checks", json!({ "lint": false, "own": own }));
    gate.check("baseline").green().says("own is not recorded").says("Run clippy directly");
    gate.check("").red("own");
}
