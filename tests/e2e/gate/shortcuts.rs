//! The work that a run spares itself, or does early, changes no verdict and no row.

use serde_json::{Value, json};

use super::support::{Gate, HOLD, NOTHING_BAD, cached, logging, plus, wait_until};

const ON_CORE: &str = r#"{ "dependencies": { "core": "*" } }"#;

/// `app` depends on `core` by its `package.json`, which a run has seen at rest.
fn workspace() -> Gate {
    let gate = Gate::with_targets("ts", &["core", "lone", "app"]);
    gate.write("core/package.json", r#"{ "name": "core" }"#);
    gate.write("lone/package.json", r#"{ "name": "lone" }"#);
    gate.write("app/package.json", ON_CORE);
    gate.warm();
    gate
}

/// A pack, a manifest, and the text with which it depends on `core`. Some hold a value of each type.
const MANIFESTS: [(&str, &str, &str); 7] = [
    ("ts", "package.json", r#"{ "dependencies": { "it": "file:../core" } }"#),
    ("ts", "tsconfig.json", r#"{ "references": [{ "path": "../core" }], "x": [null, -1, 1.5] }"#),
    ("rust", "Cargo.toml", "x = [2020-01-01, 1.5]\n[dependencies]\nit = { path = '../core' }"),
    ("python", "pyproject.toml", "[tool.uv.sources]\nit = { path = '../core' }"),
    ("go", "go.mod", "module app\nreplace it => ../core"),
    ("go", "go.work", "use ../core"),
    ("terraform", "main.tf", r#"module "it" { source = "../core" }"#),
];

/// For each manifest, a repo that a run has seen at rest, and the path of `app`'s.
fn with_each_manifest(test: impl Fn(Gate, String)) {
    for (lang, name, text) in MANIFESTS {
        let (gate, path) =
            (Gate::with_targets(lang, &["core", "lone", "app"]).by_scope(), format!("app/{name}"));
        gate.write(&path, text);
        gate.warm();
        test(gate, path);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_warm_run_opens_a_manifest_only_if_it_changed() {
    with_each_manifest(|gate, path| {
        let is_opened = || {
            let mut command = gate.command("strace");
            command.args(["-f", "-qq", "-e", "trace=/^open", crate::sandbox::binary("checkride")]);
            gate.finish(&mut command).green().output.stderr.contains(&format!("/{path}"))
        };
        gate.write("lone/src.txt", "edited");
        assert!(!is_opened(), "{path}");
        gate.edit(&path, "core", "lone");
        assert!(is_opened(), "{path}");
    });
}

#[test]
fn a_manifest_holds_until_an_edit_even_one_that_keeps_its_size_and_mtime() {
    with_each_manifest(|gate, path| {
        gate.after("echo edited >core/src.txt").ran("app core");
        gate.backdate(&path, "core", "lone");
        gate.check("").ran("app");
        gate.after("echo edited >lone/src.txt").ran("app lone");
        gate.after("echo again >core/src.txt").ran("core");
    });
}

#[test]
fn an_opt_in_slot_that_the_config_reaches_runs_without_a_flag() {
    let reaching = [
        json!({ "build": logging("app-build", "true") }),
        json!({ "after": plus(logging("after", "true"), json!({ "needs": ["^build"] })) }),
    ];
    for checks in reaching {
        let gate = workspace();
        let build = r#"{ "name": "core", "scripts": { "build": "false" } }"#;
        gate.write("core/package.json", build);
        gate.write("package-lock.json", "{}");
        gate.check("").green().selected("app:probe core:probe lone:probe");
        gate.tune("/targets/app/checks", checks);
        gate.check("").exits(1).shows("core:build", json!({ "ok": false, "skipped": null }));
    }
}

#[test]
fn a_run_has_the_rows_of_its_plan_which_resolves_every_slot() {
    let gate = workspace();
    gate.tune("/targets/lone/checks", json!({ "format": logging("format", "true") }));
    for flags in ["", "--skip format", "--only app", "--include snippets"] {
        let plan = gate.check(&format!("plan --json {flags}")).output.stdout;
        let plan: Value = serde_json::from_str(&plan).unwrap();
        let planned = plan["checks"].as_array().unwrap().iter().map(|it| &it["name"]);
        assert_eq!(json!(gate.check(flags).names(|_| true)), json!(Vec::from_iter(planned)));
    }
}

#[test]
fn a_file_counts_as_an_earlier_wave_left_it() {
    let spoil = logging("spoil", "sleep 0.3; if [ -e ~/spoil ]; then echo B''AD >a.txt; fi");
    let spoil = plus(spoil, json!({ "order": "first" }));
    let gate = Gate::with(json!({ "spoil": spoil, "probe": cached("probe", NOTHING_BAD) }));
    gate.after("echo yes >a.txt").green();
    gate.after("echo yes >a.txt; : >~/spoil").red("probe");
}

#[test]
fn a_file_is_not_hashed_between_two_writes_to_its_mapped_page() {
    const WRITER: &str = r#"
import mmap, os, time
home = os.environ["HOME"]
page = mmap.mmap(os.open("a.txt", os.O_RDWR), 0)
page[:3] = b"yes"
os.mkdir("moves-the-directory")
os.rmdir("moves-the-directory")
open(home + "/written", "w").close()
while not os.path.exists(home + "/seen"):
    time.sleep(0.02)
time.sleep(0.3)
page[:3] = open(home + "/last", "rb").read(3)
"#;
    let first = |check| plus(check, json!({ "order": 1, "inputs": ["b.txt"] }));
    // The look after `look` sees the first write, and once `next` has started no job waits.
    let gate = Gate::with(json!({
        "write": first(logging("write", "python3 ~/writer.py")),
        "look": first(cached("look", "until [ -e ~/written ]; do sleep 0.02; done")),
        "next": first(logging("next", ": >~/seen; sleep 0.5")),
        "probe": cached("probe", NOTHING_BAD),
    }));
    gate.write(gate.home.join("writer.py"), WRITER);
    let run = |last: &str| {
        gate.sh(&format!("rm -f ~/written ~/seen; echo {last} >~/last; echo old >a.txt"));
        gate.write("b.txt", "b");
        gate.tune("/checks/look", json!({ "timeout": 100 + last.as_bytes()[0] }));
        gate.check("--concurrency 2")
    };
    run("yes").green();
    run("BAD").red("probe");
}

/// The targets `t00` to `t69`.
fn large_plan() -> Gate {
    let names = Vec::from_iter((0..70).map(|number| format!("t{number:02}")));
    Gate::with_targets("ts", &Vec::from_iter(names.iter().map(String::as_str)))
}

#[test]
fn a_large_plan_replays_all_but_what_an_edit_reaches() {
    let gate = large_plan().by_scope();
    let chain = json!({ "one": cached("one", "true"), "two": cached("two", NOTHING_BAD) });
    gate.tune("/packs/ts/checks", chain);
    gate.warm();
    gate.sh("echo B''AD >t07/src.txt");
    gate.check("--concurrency 2").red("t07:probe t07:two").ran("one t07 two");
    gate.after("echo fine >t07/src.txt").green().ran("");
}

#[test]
fn a_tree_is_dirty_when_git_says_so_of_a_file_whose_line_endings_changed() {
    let gate = Gate::probing("true");
    gate.sh("echo '*.txt text' >.gitattributes; printf 'a\\r\\nb\\n' >a.txt");
    gate.commit();
    // The first keeps the size that the index has.
    for (text, is_dirty) in [("a\nb\r\n", false), ("a\r\nb\r\n", true)] {
        gate.write("a.txt", text);
        assert_eq!(gate.check("").summary["git"]["dirty"], is_dirty);
        assert_eq!(!gate.sh("git status --porcelain").is_empty(), is_dirty);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_during_a_built_in_check_loses_no_earlier_result() {
    let early = plus(cached("early", "true"), json!({ "order": "first", "inputs": ["a.txt"] }));
    let links = json!({ "use": "links", "cache": false });
    let gate = Gate::with(json!({ "early": early, "links": links })).by_scope();
    gate.sh("echo text >a.txt; echo text >notes.md");
    let (notes, binary) = (gate.path("notes.md"), crate::sandbox::binary("checkride"));
    let kill = "-f -qq -o /dev/null -e trace=/^open -e inject=/^open:signal=KILL";
    gate.sh(&format!("! strace {kill} -P '{}' '{binary}'", notes.display()));
    assert_eq!(gate.take_log(), ["early"]);
    gate.check("").green().ran("");
}

#[test]
fn a_large_plan_stores_its_finished_checks_while_a_slow_one_runs() {
    let in_one_wave = |check| plus(check, json!({ "order": "any" }));
    let quick = (0..70).map(|number| (format!("quick{number}"), in_one_wave(cached("", "true"))));
    let gate = Gate::with(plus(json!({ "a": in_one_wave(logging("", HOLD)) }), quick.collect()));
    let run = gate.start_held("--concurrency 2");
    wait_until("all that have finished are stored", || {
        let plan = gate.run("checkride", &["plan", "--json"]).exits(0).stdout;
        plan.matches(r#""replay""#).count() == 70
    });
    gate.release(run).green();
}
