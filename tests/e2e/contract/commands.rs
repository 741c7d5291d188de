//! Commands, flags, variables and exit codes.

use serde_json::json;

use crate::gate::support::{Gate, logging};

const RUN: &str = "--only a,b --skip a --include a --all --changed --base r --bail --strict --json \
    --digest --delta --no-cache --concurrency 2 --config f --out d --defaults f --pins f --discover \
    --static-only --remote grpc://u --remote-write --remote-exec --shard 1/2 --times f";
const REPORTS: &str =
    "--sarif f --code-quality f --junit f --html f --annotate github --summary github";
const HARNESSES: &str = "--harness claude,cursor,codex,gemini,copilot";
const HOOKS: &str = "--hook gate,dirty,protect --no-hook --remove-hook gate";

/// A command, and all that may follow it.
const LINES: &[(&str, &[&str])] = &[
    ("", &[RUN, REPORTS, "--version -V"]),
    ("run", &[RUN, REPORTS]),
    ("watch", &[RUN, REPORTS]),
    ("merge", &["a b --strict --json --digest --out d --times f", REPORTS]),
    ("plan", &[RUN]),
    ("why", &["a", RUN]),
    ("audit", &[RUN]),
    ("graph", &["--format dot --format mermaid --format json", RUN]),
    ("doctor", &[RUN]),
    ("fix", &[RUN]),
    ("init", &["--baseline --add a,b --force --dry-run --json", HOOKS, HARNESSES]),
    (
        "init",
        &["--lang ts --lang go --lang rust --name a --scope a --module a --license a --author a"],
    ),
    (
        "init",
        &[
            "--shape flat --shape monorepo --shape hybrid --shape module --shape crate --shape workspace",
        ],
    ),
    ("guard", &["--base r --config f --json"]),
    ("baseline", &["--versions --moves", RUN]),
    ("baseline diff", &["r --json --fail-on-added"]),
    ("baseline merge", &["a b c"]),
    ("recover", &["--pick 1 --exact --dry-run --depth 5 --json"]),
    ("agent-setup", &["--force --dry-run", HOOKS, HARNESSES]),
    ("hooks add", &["gate,dirty,protect --dry-run", HARNESSES]),
    ("hooks remove", &["gate,dirty,protect --dry-run", HARNESSES]),
    ("gate", &["--harness codex --if-dirty"]),
    ("dirty", &["--harness codex"]),
    ("protect", &["--harness codex"]),
    ("triage", &["d --out d"]),
    ("qa", &["d --out d"]),
    ("target add", &["a --root d --root-name b --add a,b --dry-run --config f"]),
    ("target add", &["--lang ts --lang go --lang rust --lang python --lang terraform --lang bash"]),
    ("cache status", &[]),
    ("cache prune", &["--hours 1"]),
    ("cache clean", &[]),
    ("completions", &["bash"]),
    ("completions", &["zsh"]),
    ("completions", &["fish"]),
    ("man", &["d"]),
];

/// The parser refuses a word that it does not know before it reaches `--help`.
#[test]
fn every_promised_line_parses() {
    let gate = Gate::new();
    for (command, rest) in LINES {
        gate.check(&format!("{command} {} --help", rest.join(" "))).exits(0).says("Usage:");
    }
    for broken in ["--gone", "gone", "--json value", "--out", "graph --format gone", "cache gone"] {
        gate.check(&format!("{broken} --help")).exits(2);
    }
}

#[test]
fn ck_keeps_its_words() {
    let gate = Gate::new();
    for (line, code) in [
        ("", 0),
        ("-h", 0),
        ("--help", 0),
        ("-V", 0),
        ("--version", 0),
        ("show all", 0),
        ("show 0000", 2),
        ("--verify A=b true", 0),
        ("-- false", 1),
    ] {
        gate.run("ck", &Vec::from_iter(line.split_whitespace())).exits(code);
    }
}

#[test]
fn each_variable_stands_for_its_flag() {
    let gate = Gate::probing("true");
    gate.commit();
    for name in ["CONFIG", "DEFAULTS", "PINS", "BASE", "REMOTE"] {
        let run = gate.check_with(&[(&format!("CHECKRIDE_{name}"), "absent")], "--changed");
        run.exits(2).says(if name == "REMOTE" { "CHECKRIDE_REMOTE" } else { "absent" });
    }
    gate.warm();
    gate.check_with(&[("CHECKRIDE_NO_CACHE", "1")], "").green().ran("probe");
    gate.check_with(&[("CHECKRIDE_OUT", "../out")], "").exits(0);
    assert!(gate.has("../out/summary.json"));
    let store = gate.home.join("store");
    let store = store.to_str().unwrap();
    gate.check_with(&[("CHECKRIDE_CACHE_DIR", store)], "cache status").exits(0).says(store);
}

#[test]
fn exit_codes() {
    let gate = Gate::with(json!({
        "green": logging("green", "true"),
        "red": logging("red", "exit 7"),
        "missing": { "command": "no-such-tool" },
        "slow": { "command": "sleep", "args": ["60"], "timeout": 0.1 },
    }));
    gate.publish();
    for (line, code) in [
        ("--only green --strict", 0),
        ("--only links", 0),
        ("--only red", 1),
        ("--only missing", 1),
        ("--only slow", 1),
        ("--only links --strict", 2),
        ("--only unknown", 2),
        ("--unknown", 2),
        ("doctor --only green", 0),
        ("doctor --only missing", 1),
        ("plan", 0),
        ("guard", 0),
    ] {
        assert_eq!(gate.check(line).output.code, code, "{line}");
    }
    gate.tune("/checks", json!({ "red": false }));
    gate.check("guard").exits(1);
    gate.write("checkride.config.json", "{");
    gate.check("").exits(2);
}
