//! `baseline`, `baseline diff`, and the commands that rename its entries.

use serde_json::json;

use super::{FILE, adopted, keys, printed_json, python, set_keys, unused};
use crate::gate::support::{cached, logging, plus};

const ONE: (&str, &str) = ("a.py", "import os\n");

#[test]
fn a_capture_runs_only_what_keys_depend_on_and_writes_these_bytes() {
    let gate = python(&[("a.py", "import os\nx\nx\n")]);
    let first = plus(cached("first", "true"), json!({ "order": "first" }));
    let lint = json!({ "use": "ruff", "needs": ["first"] });
    gate.tune("/checks", json!({ "first": first, "lint": lint, "slow": logging("slow", "false") }));
    let run = gate.check("baseline").green().ran("first").says("3 grandfathered finding(s)");
    let run = run.shows("slow", json!({ "reason": "baseline: custom:slow's output adds no key" }));
    assert_eq!(run.summary["run"]["partial"], true);
    let bytes = r#"{
  "schema_version": 1,
  "slots": {
    "lint": [
      "a.py:F401:`os` imported but unused",
      "a.py:F821:Undefined name `x`"
    ]
  },
  "captured_with": {
    "lint": {
      "pin_source": "path"
    }
  },
  "counts": {
    "lint": {
      "a.py:F821:Undefined name `x`": 2
    }
  },
  "marks": {
    "lint": {
      "a.py:F401:`os` imported but unused": [
        "000000bc989706461461000273ff52926d3f82428a55"
      ],
      "a.py:F821:Undefined name `x`": [
        "000000f812f100273273273000afa273dbec8c6c172f",
        "000000f812f1002732734612733518bddbec8c6c172f"
      ]
    }
  }
}
"#;
    assert_eq!(gate.read(FILE), bytes);
    gate.check("baseline --changed").exits(2);
}

#[test]
fn a_capture_keeps_the_entry_of_an_opt_in_check_that_it_does_not_run() {
    let gate = adopted(&[ONE]);
    gate.tune("/checks", json!({ "lint": { "use": "ruff", "optIn": true } }));
    gate.check("baseline").green().omits("dropped");
    assert_eq!(keys(&gate, "lint"), json!([unused("a.py", "os")]));
}

#[test]
fn a_narrowed_capture_keeps_other_entries_and_a_full_one_drops_them() {
    let gate = adopted(&[ONE]);
    set_keys(&gate, "gone", json!(["a:b:c"]));
    gate.write("b.py", "import re\n");
    gate.check("baseline --skip lint").green();
    assert_eq!(keys(&gate, "lint"), json!([unused("a.py", "os")]));
    gate.check("baseline --only lint").green();
    assert_eq!(keys(&gate, "lint"), json!([unused("a.py", "os"), unused("b.py", "re")]));
    assert_eq!(keys(&gate, "gone"), json!(["a:b:c"]));
    gate.check("baseline").green().says("gone did not run, so its 1 key(s) are dropped");
    assert_eq!(keys(&gate, "gone"), json!(null));
    gate.remove(FILE);
    gate.check("baseline --versions").exits(2).says("there is no checkride.baseline.json");
}

#[test]
fn diff_lists_what_the_working_tree_adds_drops_and_recounts() {
    let gate = python(&[]);
    gate.write(FILE, r#"{"slots": {"lint": ["a", "b"]}}"#);
    gate.commit();
    gate.check("baseline diff").green().says("No keys added or removed since HEAD.");
    gate.write(FILE, r#"{"slots": {"lint": ["b", "c"]}, "counts": {"lint": {"b": 2}}}"#);
    let sha = gate.sh("git rev-parse HEAD");
    let text = format!(
        "# checkride baseline diff: HEAD ({sha:.7}) to the working tree\n\n\
         1 key(s) added, 1 removed, 1 recounted.\n\n\
         ## lint: 1 added, 1 removed, 1 recounted\n\n+ c\n- a\n~ b (any → 2)\n"
    );
    assert_eq!(gate.check("baseline diff --fail-on-added").exits(1).output.stdout, text);
    let report = json!({
        "ref": "main", "sha": sha, "added": { "lint": ["c"] }, "removed": { "lint": ["a"] },
        "added_count": 1, "removed_count": 1,
        "recounted": { "lint": { "b": { "from": null, "to": 2 } } }, "recounted_count": 1,
    });
    assert_eq!(printed_json(&gate, "baseline diff main --json").to_string(), report.to_string());

    gate.commit();
    for (count, code) in [(1, 0), (3, 1)] {
        let file = json!({ "slots": { "lint": ["b"] }, "counts": { "lint": { "b": count } } });
        gate.write(FILE, file.to_string());
        gate.check("baseline diff --fail-on-added").exits(code);
    }
    gate.write("sub/a.py", "");
    gate.check_in("sub", "baseline diff --fail-on-added").exits(2).says("no baseline here");
    gate.check("baseline diff nowhere").exits(2).says("'nowhere' names no commit");
    gate.remove(".git");
    gate.check("baseline diff").exits(2).says("not a git work tree");
}

#[test]
fn the_root_keeps_its_keys_when_it_becomes_a_target() {
    let gate = adopted(&[ONE]);
    gate.write("scripts/a.sh", "#!/bin/sh\ntrue\n");
    let before = gate.read(FILE);
    gate.check("--discover --only app:lint").green().shows("app:lint", json!({ "baselined": 1 }));
    let add = "target add sh --lang bash --root scripts";
    gate.check(&format!("{add} --dry-run")).green().says("`lint` to `app:lint`");
    assert_eq!(gate.read(FILE), before);
    gate.check(add).green();
    assert_eq!(gate.read(FILE), before.replace("\"lint\"", "\"app:lint\""));
    gate.check("--only app:lint").green().shows("app:lint", json!({ "baselined": 1 }));
}
