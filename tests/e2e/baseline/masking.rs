//! What a run does with the file: masking, the ratchet, and a file that is damaged.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{FILE, adopted, keys, python, set_keys, unused};

const TWO: (&str, &str) = ("a.py", "import os\nimport re\n");

#[test]
fn a_finding_that_takes_the_place_of_another_is_new() {
    let gate = adopted(&[TWO]);
    let masked = json!({ "ok": true, "exit_code": 1, "baselined": 2, "new_count": null });
    gate.check("").green().shows("lint", masked).says("2 baselined (grandfathered)");
    gate.edit("a.py", "import os", "import sys");
    let new = unused("a.py", "sys");
    let run = gate.check("--digest").red("lint").omits("`re`").says("1 new, not in baseline:");
    run.shows("lint", json!({ "baselined": 1, "new_count": 1, "new": [new] }))
        .says("1 new finding(s), not in the baseline; 1 grandfathered, not listed");
    gate.after("echo import re >a.py").green().says("to 1 grandfathered finding(s)");
    assert_eq!(keys(&gate, "lint"), json!([unused("a.py", "re")]));
}

#[test]
fn a_key_grandfathers_its_count_or_in_an_older_file_any_number() {
    let gate = adopted(&[("a.py", "x\nx\n")]);
    let key = "a.py:F821:Undefined name `x`";
    assert_eq!(gate.json(FILE)["counts"], json!({ "lint": { key: 2 } }));
    gate.after("echo x >>a.py").red("lint").says("(3 found, 2 grandfathered) — lines 1, 2, 3");
    gate.after("echo x >a.py").green();
    assert_eq!(gate.json(FILE)["counts"], json!({ "lint": {} }));

    let older = json!({ "slots": { "lint": [key, "gone.py:F821:fixed"] } });
    gate.write(FILE, older.to_string());
    gate.after("echo x >>a.py").green().shows("lint", json!({ "baselined": 2 }));
    assert_eq!(gate.json(FILE), json!({ "schema_version": 1, "slots": { "lint": [key] } }));
}

#[test]
fn editing_the_file_changes_the_verdict_and_reruns_nothing() {
    let gate = adopted(&[TWO]);
    gate.check("--changed").green().selected("");
    set_keys(&gate, "lint", json!([unused("a.py", "os")]));
    let replayed = json!({ "cached": true, "new": [unused("a.py", "re")] });
    gate.check("").red("lint").shows("lint", replayed);
    gate.check("--changed").red("lint");
    gate.check("why lint --changed --no-cache").says("its keys in the baseline changed");
    gate.remove(FILE);
    gate.check("--changed").red("lint").shows("lint", json!({ "cached": true, "new": null }));
}

#[test]
fn a_partial_or_outside_run_prunes_nothing() {
    let gate = adopted(&[TWO]);
    let before = gate.read(FILE);
    gate.write("a.py", "import os\n");
    for flags in ["--only lint", "--skip types", "--changed", "--discover", "--out ../out"] {
        gate.check(flags).green().says("baseline: not ratcheted, because");
        assert_eq!(gate.read(FILE), before, "{flags}");
    }
    gate.tune("/checks", json!({ "one": { "command": "false" }, "two": { "command": "true" } }));
    gate.check("--bail").red("one").says("--bail stopped the run early");
    gate.check("").red("one").says("ratcheted checkride.baseline.json to 1");
}

#[test]
fn another_copy_of_the_tool_prunes_nothing_and_both_are_named() {
    let gate = adopted(&[TWO]);
    gate.edit(FILE, r#""pin_source": "path""#, r#""pin_source": "mise", "tool_version": "0.1.0""#);
    let before = gate.read(FILE);
    let both = "captured with 0.1.0 from mise, and this run used a copy from path";
    let copy =
        json!({ "baseline_captured_with": { "pin_source": "mise", "tool_version": "0.1.0" } });
    gate.after("echo import os >a.py").green().says(both).shows("lint", copy);
    gate.check("baseline --versions").green().says("its tool is not pinned");
    gate.write("b.py", "import sys\n");
    gate.check("--digest").red("lint");
    assert!(gate.read(".check/digest.md").contains(both));
    assert_eq!(gate.read(FILE), before);
}

#[test]
fn two_checkouts_capture_the_same_bytes_and_share_results() {
    let gate = adopted(&[TWO]);
    let inode = || gate.path(FILE).metadata().unwrap().ino();
    let (bytes, first) = (gate.read(FILE), inode());
    gate.check("baseline").green().says("is unchanged");
    gate.check("").green();
    assert_eq!(inode(), first);

    gate.sh("git clone -q . ../other; rm -r a.py .check");
    let masked = json!({ "cached": true, "baselined": 2 });
    gate.check_in("../other", "").green().shows("lint", masked);
    gate.remove(format!("../other/{FILE}"));
    gate.check_in("../other", "baseline --no-cache").green();
    assert_eq!(gate.read(format!("../other/{FILE}")), bytes);
}

#[test]
fn a_write_replaces_the_file_whole_and_keeps_a_link_to_it() {
    let gate = adopted(&[TWO]);
    let before = gate.read(FILE);
    gate.sh(&format!("mv {FILE} real.json; ln -s real.json {FILE}; ln real.json ../opened"));
    gate.after("echo import os >a.py").green().says("ratcheted");
    assert!(gate.path(FILE).is_symlink());
    assert_eq!(keys(&gate, "lint"), json!([unused("a.py", "os")]));
    assert_eq!(gate.read("../opened"), before);
}

#[test]
fn a_damaged_file_masks_nothing_and_is_left_alone() {
    let gate = adopted(&[TWO]);
    let whole = gate.read(FILE);
    let conflicted = whole.replacen("    \"lint\"", "<<<<<<< HEAD\n    \"lint\"", 1);
    let cut = whole.lines().take(5).collect::<Vec<_>>().join("\n");
    for (text, cause) in [(conflicted, "line 4 is a merge conflict"), (cut, "cut short at line 5")]
    {
        gate.write(FILE, &text);
        gate.check("--json").red("lint").says(cause).says("checkride recover");
        for refused in ["baseline --only lint", "baseline --moves", "baseline diff"] {
            gate.check(refused).exits(2).says(cause);
        }
        gate.check("target add api --lang go --root .").exits(2).says(cause);
        gate.check("doctor").says(cause);
        assert_eq!(gate.read(FILE), text);
    }
    let saved_on_windows = format!("\u{feff}{}", whole.replace('\n', "\r\n"));
    gate.write(FILE, &saved_on_windows);
    gate.check("").green().warns(0);
    gate.check("doctor").says("2 grandfathered finding(s)");
    assert_eq!(gate.read(FILE), saved_on_windows);
}

#[test]
fn the_delta_leaves_out_what_is_grandfathered_and_never_calls_it_fixed() {
    let gate = python(&[TWO]);
    gate.check("--delta").red("lint").says("2 new");
    gate.check("baseline").green();
    gate.check("--delta").green().says("nothing new");
    gate.write("b.py", "import sys\n");
    gate.check("--delta").red("lint").says("1 new, 0 fixed").omits("`os`");
}

#[test]
fn a_masked_check_counts_as_passed_for_those_that_need_it() {
    let gate = adopted(&[TWO]);
    gate.tune("/checks", json!({ "next": { "command": "true", "needs": ["lint"] } }));
    gate.check("--bail").green().selected("lint next");
}

#[test]
fn a_message_that_names_a_line_survives_a_shift() {
    let twice = "def f(): ...\ndef f(): ...\n";
    let gate = adopted(&[("a.py", twice)]);
    let before = gate.read(FILE);
    assert!(before.contains("from line 1"), "{before}");
    gate.write("a.py", format!("# Shifted.\n{twice}"));
    gate.check("").green().shows("lint", json!({ "baselined": 1 }));
    assert_eq!(gate.read(FILE), before);

    gate.write("a.py", format!("# Shifted.\n{twice}def f(): ...\n"));
    gate.check("").red("lint").shows("lint", json!({ "baselined": 1, "new_count": 1 }));
    gate.write("a.py", format!("# Shifted.\n{}", twice.replace("f()", "g()")));
    gate.check("").red("lint").shows("lint", json!({ "baselined": null, "new_count": 1 }));
}

#[test]
fn a_replay_is_masked_by_its_stored_output_whatever_became_of_the_raw_file() {
    let gate = adopted(&[("a.py", "import os\n")]);
    gate.write("a.py", "import re\n");
    gate.check("--only lint").red("lint");
    for damage in [
        "sed 's/`re`/`os`/' .check/lint.json >../forged; touch -r .check/lint.json ../forged; \
         cp -p ../forged .check/lint.json",
        "rm .check/lint.json",
        "ln -sf ../../forged .check/lint.json",
    ] {
        gate.sh(damage);
        let replayed = json!({ "cached": true, "new": [unused("a.py", "re")] });
        gate.check("--only lint").red("lint").shows("lint", replayed);
        assert!(gate.read(".check/lint.json").contains("`re`"), "{damage}");
    }
}
