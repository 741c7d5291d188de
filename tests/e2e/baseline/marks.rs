//! Which finding a key stands for: no other takes its place, and no edit elsewhere loses it.

use serde_json::json;

use super::{FILE, adopted, keys, printed_json, python};
use crate::gate::support::Gate;
use crate::packs::node::project;
use crate::sandbox::binary;

const CODE: &str = "\
import sys


def load(path):
    text = open(path).read()
    print(missing, text)
    text = text.strip()
    size = len(text)
    return size


def save(path):
    sys.exit(path)
";
const FINDING: &str = "    print(missing, text)\n";
const KEY: &str = "a.py:F821:Undefined name `missing`";

/// `CODE` with its finding fixed, and one with the same key in the other function.
fn swapped() -> String {
    CODE.replace(FINDING, "    print(text)\n").replace("exit(path)", "exit(missing)")
}

#[test]
fn a_finding_with_the_same_key_in_another_place_is_new() {
    let gate = adopted(&[("a.py", CODE)]);
    let (before, fixed) = (gate.read(FILE), CODE.replace(FINDING, "    print(text)\n"));
    for code in [
        swapped(),
        fixed.replace("return size", "return size + missing"),
        fixed.replace("print(text)\n", "print(text)\n    missing()\n"),
        fixed.replace("    sys.exit", &format!("    text = path\n{FINDING}    sys.exit")),
        format!("{fixed}\n\ndef more(text):\n{FINDING}"),
    ] {
        gate.write("a.py", &code);
        let run = gate.check("").red("lint").omits("were grandfathered until");
        run.shows("lint", json!({ "baselined": null, "new": [KEY] }));
        assert_eq!(gate.read(FILE), before, "{code}");
    }
    gate.write("a.py", CODE.replace("exit(path)", "exit(missing)"));
    gate.check("").red("lint").says("(2 found, 1 grandfathered) — line 13\n");
}

#[test]
fn a_finding_outlasts_edits_around_it_and_to_its_line() {
    let gate = adopted(&[("a.py", CODE)]);
    let before = gate.read(FILE);
    for code in [
        format!("\u{feff}# A note.\n{CODE}").replace('\n', "\r\n"),
        CODE.replace("    ", "\t"),
        CODE.replace(FINDING, &format!("    print(1)\n{FINDING}")),
        CODE.replace(FINDING, &format!("{FINDING}    print(2)\n")),
        CODE.replace(FINDING, &format!("    if text:\n    {FINDING}")),
    ] {
        gate.write("a.py", &code);
        gate.check("").green().shows("lint", json!({ "baselined": 1 }));
        assert_eq!(gate.read(FILE), before, "{code}");
    }
    // Each builds on the last, so the marks must keep up.
    gate.write("a.py", CODE);
    for (from, to) in [
        ("def load", "def read"),
        ("print(missing, text)", "print(text, missing, sep='')"),
        ("    print(text, m", "    return tidy(text)\n\n\ndef tidy(text):\n    print(text, m"),
        ("def tidy", "tidy = None\n\n\ndef clean"),
    ] {
        gate.edit("a.py", from, to);
        gate.check("").green().says("updated the marks");
        assert_eq!(keys(&gate, "lint"), json!([KEY]));
        gate.check("baseline diff --fail-on-added").green().says("No keys added");
        gate.commit();
    }
}

#[test]
fn a_finding_on_a_comment_or_on_the_whole_file_outlasts_new_code_beside_it() {
    let code = "def one(): ...\n\n\n# TODO: more\ndef two(): ...";
    let gate = python(&[("a.py", code)]);
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['D100', 'FIX002', 'W292']\n");
    gate.check("baseline").green().says("with 3 grandfathered");
    let more = code.replace("# TODO", "def between(): ...\n# TODO");
    gate.write("a.py", format!("def first(): ...\n{more}\nlast = 1"));
    gate.check("").green().shows("lint", json!({ "baselined": 3 }));
}

#[test]
fn a_copy_in_another_branch_is_new() {
    let copy = |name: &str| {
        format!(
            "        x = 1\n        y = 2\n        print(x, y, x, {name})\n        x = 3\n        y = 4\n"
        )
    };
    for (first, second) in [("if a", "else"), ("try", "finally"), ("for _ in a", "for _ in a")] {
        let code = |one, other| {
            format!("def f(a):\n    {first}:\n{}    {second}:\n{}", copy(one), copy(other))
        };
        let gate = adopted(&[("a.py", &code("missing", "a"))]);
        let before = gate.read(FILE);
        for other in ["a", "missing)  # noqa: F821 (", "None"] {
            gate.write("a.py", code(other, "missing"));
            gate.check("").red("lint").shows("lint", json!({ "new": [KEY] }));
        }
        // Its own header is edited or wrapped, or a like block comes before it.
        for (from, to) in [
            (" a:", " a or f:"),
            (" a:", " (\n        a\n    ):"),
            ("(a):\n", "(a):\n    if a:\n        f(a)\n    for _ in a:\n        f(a)\n"),
        ] {
            gate.write(FILE, &before);
            gate.write("a.py", code("missing", "a").replacen(from, to, 1));
            gate.check("").green().shows("lint", json!({ "baselined": 1 }));
        }
    }
}

#[test]
fn a_copy_in_another_overload_is_new() {
    let code = |names: [&str; 2]| {
        let rest = "    c=1,\n    d=2,\n    e=3,\n): ...\n";
        names.map(|it| format!("def f(\n    x=1,\n    y=2,\n    b={it},\n{rest}")).concat()
    };
    let gate = adopted(&[("a.py", &code(["missing", "0"]))]);
    gate.write("a.py", code(["0", "missing"]));
    gate.check("").red("lint").shows("lint", json!({ "new": [KEY] }));
    gate.write(
        "a.py",
        format!("def f(): ...\n{}", code(["0", "0"]).replacen("b=0", "b=missing", 1)),
    );
    assert!(!gate.check("").entry("lint")["new"].to_string().contains("F821"));
}

#[test]
fn each_run_of_imports_has_its_own_mark() {
    let (sorted, unsorted) = (["os", "sys"], ["sys", "os"]);
    let code = |bad: usize| {
        let run = |at, indent| {
            let names = if at == bad { unsorted } else { sorted };
            names.map(|it| format!("{indent}import {it}\n")).concat()
        };
        let [top, guarded, late, own] = [run(0, ""), run(1, "    "), run(2, ""), run(3, "    ")];
        format!("{top}\nif os:\n{guarded}\nA = 1\n{late}\n\ndef f():\n{own}")
    };
    for old in 0..4 {
        let gate = python(&[("a.py", &code(old))]);
        gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['I001']\n");
        gate.check("baseline").green().says("with 1 grandfathered");
        for new in (0..4).filter(|it| *it != old) {
            gate.write("a.py", code(new));
            gate.check("").red("lint");
        }
        let edited = code(old).replace("import sys", "import time").replace("def f", "def g");
        gate.write("a.py", format!("\"\"\"A note.\"\"\"\n\n{edited}"));
        gate.check("").green().shows("lint", json!({ "baselined": 1 }));
    }
}

#[test]
fn a_type_error_is_known_by_its_place_and_its_names() {
    let gate = project(&["typescript"]);
    gate.write("tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"], "noEmit": true}}"#);
    let code = "declare const box: { wide: 1 };\nbox.tall;\nbox.wide;\n";
    gate.write("a.ts", code);
    gate.check("baseline --no-cache").green().says("with 1 grandfathered");
    for (code, exit) in [
        (code.replace("box.tall", "box.deep"), 1),
        (code.replace("box.tall;\nbox.wide", "box.wide;\nbox.deep"), 1),
        (code.replace("wide: 1", "wide: 1; more: 2"), 0),
    ] {
        gate.write("a.ts", code);
        gate.check("--no-cache --only types").exits(exit);
    }
}

fn without_marks(gate: &Gate) {
    let mut file = gate.json(FILE);
    file.as_object_mut().unwrap().remove("marks").unwrap();
    gate.write(FILE, format!("{file:#}\n"));
}

#[test]
fn only_a_green_full_run_fills_in_marks_and_a_damaged_one_matches_nothing() {
    let gate = adopted(&[("a.py", CODE)]);
    let marked = gate.read(FILE);
    without_marks(&gate);
    gate.commit();
    let older = gate.read(FILE);
    gate.check("--only lint").green().omits("not ratcheted");
    gate.after("echo import os >b.py").red("lint");
    assert_eq!(gate.read(FILE), older);
    gate.after("rm b.py").green().says("updated the marks");
    assert_eq!(gate.read(FILE), marked);
    gate.check("baseline diff --fail-on-added").green();
    gate.check("guard --base HEAD").green();

    for damage in [json!(["zz"]), json!([7]), json!([""])] {
        let mut file = gate.json(FILE);
        file["marks"]["lint"][KEY] = damage;
        gate.write(FILE, file.to_string());
        gate.check("").red("lint");
    }
}

#[test]
fn diff_guard_and_changed_see_a_replaced_finding_and_recover_undoes_it() {
    let gate = adopted(&[("a.py", CODE)]);
    let (before, sha) = (gate.read(FILE), gate.sh("git rev-parse HEAD"));
    let is_replaced = || {
        gate.check("baseline diff --fail-on-added").exits(1).says("0 removed, 1 replaced");
        let report = printed_json(&gate, "baseline diff --json");
        assert_eq!(report["replaced"], json!({ "lint": [KEY] }));
        gate.check("guard --base HEAD").exits(1).says("allows another or a worse finding");
    };
    without_marks(&gate);
    is_replaced();
    gate.write("a.py", swapped());
    gate.check("baseline").green();
    is_replaced();

    gate.write("a.py", CODE);
    gate.check("--changed").red("lint");
    gate.commit();
    gate.check(&format!("recover --pick {sha} --exact")).green();
    assert_eq!(gate.read(FILE), before);
}

#[test]
fn a_merge_keeps_each_sides_fixes_and_renames_under_one_key() {
    let function = |name: &str| format!("def {name}():\n    print(missing)\n\n\n# 1\n# 2\n# 3\n");
    let gate = adopted(&[("a.py", &["one", "two", "three"].map(function).concat())]);
    gate.write(".gitattributes", format!("{FILE} merge=checkride\n"));
    let driver = format!("'{}' baseline merge %O %A %B", binary("checkride"));
    gate.git(&["config", "merge.checkride.driver", &driver]);
    gate.commit();
    for (branch, fixed) in [("left", "one"), ("right", "two")] {
        gate.git(&["checkout", "-qb", branch, "main"]);
        gate.edit("a.py", &format!("{fixed}():\n    print(missing)"), &format!("{fixed}(): ..."));
        if branch == "left" {
            gate.edit("a.py", "def three", "def last");
        }
        gate.check("").green().says("to 2 grandfathered");
        gate.commit();
    }
    gate.sh("git merge -q --no-edit left");
    let merged = gate.read(FILE);
    gate.check("baseline").green().says("with 1 grandfathered");
    let essence = |text: &str| {
        let file: serde_json::Value = serde_json::from_str(text).unwrap();
        (file["counts"].clone(), file["marks"]["lint"][KEY][0].as_str().unwrap()[..12].to_owned())
    };
    assert_eq!(essence(&merged), essence(&gate.read(FILE)));
}

#[test]
fn a_move_carries_a_finding_and_not_one_in_its_place() {
    let twice = "def f(): ...\ndef f(): ...\n";
    let gate = adopted(&[("a.py", &format!("{CODE}{twice}"))]);
    gate.remove("a.py");
    gate.write("b.py", format!("# Shifted.\n{}{twice}", swapped()));
    gate.check("baseline --moves").green().says("moved a.py to b.py");
    let new = KEY.replace("a.py", "b.py");
    gate.check("").red("lint").shows("lint", json!({ "baselined": 1, "new": [new] }));
}

#[test]
fn many_files_are_moved_whatever_tells_them_apart() {
    // gix reads the first of these repos, and git the second.
    for setting in ["true", "git config core.symlinks false"] {
        let gate = python(&[]);
        gate.sh(setting);
        for n in 0..120 {
            gate.write(format!("old/own{n}.py"), format!("import os\na{n} = 1\nb{n} = 1\n"));
            gate.write(format!("old/{n}/same.py"), "import re\na = 1\nb = 1\n");
            gate.write(format!("old/twin{n}.py"), "import io\nc = 1\nd = 1\n");
        }
        gate.check("baseline").green();
        gate.commit();
        gate.sh("mv old new; cd new; for f in *.py; do mv $f ${f%.py}_x.py; done; \
                 for f in *.py */*.py; do echo 'z = 1' >>$f; done");
        gate.check("baseline --moves").green().says("with 360 grandfathered");
        gate.check("").green().shows("lint", json!({ "baselined": 360 }));
    }
}
