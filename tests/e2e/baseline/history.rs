//! The baseline through git: renames, merges and recovery.

use serde_json::json;

use super::{FILE, adopted, keys, printed_json, python, set_keys, unused};
use crate::sandbox::binary;

const OLD: (&str, &str) = ("a.py", "import os\n\nONE = 1\nTWO = 2\nTHREE = 3\n");

#[test]
fn a_rename_is_red_with_a_hint_until_its_keys_are_moved() {
    for rename in ["git mv a.py b.py", "mv a.py b.py", "git mv a.py b.py; git commit -qm move"] {
        let gate = adopted(&[OLD]);
        gate.after(rename).red("lint").says("hint: a.py moved to b.py").omits("ratcheted");
        gate.edit("b.py", "import os", "import os\nimport re");
        gate.check("baseline --moves").green().says("moved a.py to b.py");
        assert_eq!(keys(&gate, "lint"), json!([unused("b.py", "os")]));
        gate.check("").red("lint").shows("lint", json!({ "new": [unused("b.py", "re")] }));
    }
}

#[test]
fn a_copy_or_an_unrelated_file_inherits_no_key() {
    let gate = adopted(&[OLD, ("twin.py", &OLD.1.replace("import os", ""))]);
    let before = gate.read(FILE);
    for change in [
        "cp a.py b.py",
        "rm a.py; printf 'import os\nA = 1\nB = 2\n' >b.py",
        "rm b.py; git show HEAD:a.py >twin.py",
    ] {
        gate.sh(change);
        gate.check("baseline --moves").green().says("no renamed file");
        gate.check("--only lint").red("lint").omits("moved to");
        assert_eq!(gate.read(FILE), before, "{change}");
    }
}

#[test]
fn as_a_merge_driver_it_keeps_the_removals_of_both_sides() {
    let gate =
        adopted(&[("a.py", "import os\n"), ("b.py", "import os\n"), ("c.py", "import os\n")]);
    gate.write(".gitattributes", format!("{FILE} merge=checkride\n"));
    let driver = format!("'{}' baseline merge %O %A %B", binary("checkride"));
    gate.git(&["config", "merge.checkride.driver", &driver]);
    gate.commit();
    for (branch, fixed) in [("one", "a.py"), ("other", "b.py")] {
        gate.after(&format!("git checkout -qb {branch} main; : >{fixed}")).green();
        gate.commit();
    }
    gate.sh("git merge -q --no-edit one");
    assert_eq!(keys(&gate, "lint"), json!([unused("c.py", "os")]));

    let ours = gate.read(FILE);
    gate.check(&format!("baseline merge {FILE} {FILE} c.py")).exits(2).says("their baseline");
    assert_eq!(gate.read(FILE), ours);
}

#[test]
fn recover_restores_keys_that_a_commit_dropped() {
    // gix reads the first of these repos, and git the second.
    for setting in ["true", "git config core.symlinks false"] {
        let gate = adopted(&[("a.py", "import os\nimport re\n")]);
        gate.sh(setting);
        let (whole, sha) = (gate.read(FILE), gate.sh("git rev-parse HEAD"));
        gate.write(FILE, "<<<<<<< HEAD\n");
        gate.commit();
        gate.write(FILE, &whole);
        set_keys(&gate, "lint", json!([unused("a.py", "os"), "z"]));
        gate.commit();
        let hint = format!("hint: 1 of 1 new finding(s) were grandfathered until {sha:.7}");
        gate.check("--only lint").red("lint").says(&hint);

        gate.check("recover").green().says(&format!("| 2 | step | {sha:.7} |"));
        let list = printed_json(&gate, "recover --json");
        assert_eq!(list["file"], json!({ "state": "ok", "keys": 2, "dirty": false }));
        assert_eq!([&list["walked"], &list["skipped"]], [3, 1]);
        let [union, snapshot] = [&list["candidates"][0], &list["candidates"][1]];
        assert_eq!([&union["keys"], &union["restored"], &snapshot["absent"]], [3, 1, 1]);
        assert_eq!([&snapshot["sha"], &snapshot["author"]], [&sha, "test"]);
        assert_eq!(printed_json(&gate, "recover --depth 1 --json")["candidates"], json!([]));

        gate.check("recover --pick 3").exits(2).says("names none of the 2 candidate(s)");
        gate.check("recover --pick union --dry-run").green().says("+ a.py:F401:`re`");
        gate.check("--only lint").red("lint");
        let applied = printed_json(&gate, &format!("recover --pick {sha} --json"));
        assert_eq!([&applied["action"], &applied["mode"]], ["written", "union"]);
        gate.check("--only lint").green();
        gate.check("recover --pick 2 --exact").exits(2).says("uncommitted changes");
        gate.commit();
        gate.check(&format!("recover --pick {sha} --exact")).green();
        assert_eq!(gate.read(FILE), whole);
    }
}

#[test]
fn recover_replaces_a_conflicted_file_and_says_where_history_ends() {
    let gate = python(&[OLD]);
    gate.check("recover").green().says("nothing to recover");
    gate.commit();
    gate.check("baseline").green();
    gate.commit();
    let whole = gate.read(FILE);
    gate.sh(&format!(
        "git clone -q --depth 1 file://$PWD ../shallow; echo ======= >../shallow/{FILE}"
    ));
    gate.check_in("../shallow", "recover").green().says("is unparseable").says("is shallow");
    gate.check_in("../shallow", "recover --pick 1").green();
    assert_eq!(gate.read(format!("../shallow/{FILE}")), whole);
}
