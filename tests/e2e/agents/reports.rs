//! `triage` and `qa`.

use serde_json::{Value, json};

use crate::gate::support::{CONFIG, Gate, logging};

#[test]
fn triage_tells_the_endings_apart_and_quotes_no_artifact() {
    let gate = Gate::with(json!({ "a|b": logging("a", "cat note; test ! -e bad") }));
    gate.write("note", "the tool's own words\n");
    gate.check("triage").green().ran("a").says("**green**").says(r"| a\|b |");
    gate.write("bad", "");
    let red = gate.check_in(&gate.home, "triage ../repo --out .check/x").green().says("**red**");
    red.says(".check/x/a").says("(21 B)").omits("own words");

    gate.tune("/checks", json!({ "a|b": false }));
    gate.check("triage").green().says("**vacuous**").says("Skipped, so not verified");
    gate.write(CONFIG, "{ broken");
    let broken = gate.check("triage").green().says("**harness-broken**").says("## gate output");
    broken.says("an earlier run's").omits("## checks");
    gate.check("triage nowhere").exits(2).says("nowhere");
}

#[test]
fn triage_runs_the_check_script_as_it_is() {
    let mut gate = Gate::with(json!({ "one": logging("one", ""), "two": { "command": "absent" } }));
    gate.put_on_path("checkride");
    let with_script = |script: &str| {
        let manifest = json!({ "packageManager": "npm@10.0.0", "scripts": { "check": script } });
        gate.write("package.json", manifest.to_string());
        gate.check("triage").green()
    };
    with_script("checkride").says("**red**").says("No verdict (exit -1)");
    with_script("checkride --only one").says("**narrow**").says("only one");
    with_script("checkride --only one && false").says("**red with no failing slot**");
    with_script("false && checkride").says("**could-not-start**").says("## doctor");
    with_script("exit 7; checkride").says("**off-contract**");
}

#[test]
fn triage_is_bounded_in_a_large_repo() {
    let failing = json!({ "command": "sh", "args": ["-c", "echo no; exit 1"] });
    let checks = (0..60).map(|number| (format!("{}{number}", "long".repeat(12)), failing.clone()));
    let run = Gate::with(checks.collect()).check("triage").green().says("50 more, in the summary");
    assert!(run.output.stdout.len() <= 8000, "{run}");
}

#[test]
fn qa_reads_fallows_real_reports_and_says_what_it_did_not_measure() {
    let fallow =
        |report| json!({ "command": "fallow", "args": [report, "--format=json", "--quiet"] });
    let gate = Gate::with(json!({
        "dead": fallow("dead-code"), "dupes": fallow("dupes"), "health": fallow("health"),
    }));
    gate.check("qa").green().says("there is no summary.json").says("| absent |");
    let branches: String =
        (0..25).map(|n| format!("  if (a > {n}) {{ b += a * {n}; }}\n")).collect();
    let source =
        format!("export function tangle(a: number, b: number) {{\n{branches}  return b;\n}}\n");
    gate.write("package.json", r#"{"name": "x", "main": "a.ts"}"#);
    gate.write("a.ts", &source);
    gate.write("b.ts", &source);
    gate.commit();
    gate.check("--include dupes,health");
    let read = gate.check("qa").green().says("mutation.json` | not opted in").omits("STALE");
    let read = read.says("unused_files: 1 (`b.ts`)").says("lines in `a.ts`, `b.ts`");
    read.says("2 function(s) over a threshold")
        .says("`a.ts:1 tangle`: cognitive 25")
        .says("| score ");

    gate.sh("touch -t 200101010000 .check/dead.json; touch -t 209901010000 .check/health.json");
    gate.write(".check/dupes.json", "{\"issues\": []}");
    gate.write(".check/mutation.json", "{\"files\": ");
    let odd = gate.check("qa").green().says("dead.json` | STALE").says("in the future");
    odd.says("dupes.json` | unrecognized").says("mutation.json` | unreadable");
    std::fs::File::create(gate.path(".check/mutation.json")).unwrap().set_len(65 << 20).unwrap();
    gate.edit(".check/summary.json", "\"schema_version\": 1", "\"schema_version\": 2");
    gate.check("qa").green().says("too-large").says("schema_version 2");
}

#[test]
fn qa_ranks_files_by_undetected_mutants_and_drops_whole_sections_to_fit() {
    let mutants = |statuses: &str| {
        let mutant = |status| {
            let location = json!({ "start": { "line": 4, "column": 1 } });
            json!({ "status": status, "mutatorName": "Block", "replacement": "{}", "location": location })
        };
        json!({ "mutants": statuses.split(' ').map(mutant).collect::<Value>() })
    };
    let gate = Gate::with_targets("ts", &["a", "b", "c", "d", "e", "f", "g", "h", "i"]);
    gate.check("").green();
    let files = json!({
        "a.ts": mutants("Killed Timeout Survived CompileError"),
        "b.ts": mutants("Survived Ignored"),
        "c.ts": mutants("Killed Survived NoCoverage Killed"),
    });
    gate.write(".check/a/mutation.json", json!({ "files": files }).to_string());
    let page = gate.check("qa").green().says("score 50.0%, 4 of 8 undetected").output.stdout;
    let ranks = ["`c.ts`", "`b.ts`", "`a.ts`"].map(|file| page.find(file).unwrap());
    assert!(ranks.is_sorted() && page.contains("line 4, Block, NoCoverage: `{}`"), "{page}");

    let long = |number| (format!("{number}{}", "x".repeat(300)), mutants("Survived"));
    let report = json!({ "files": (0..50).map(long).collect::<Value>() }).to_string();
    "abcdefghi".chars().for_each(|it| gate.write(format!(".check/{it}/mutation.json"), &report));
    let run =
        gate.check("qa").green().says("Left out").says("1 more mutation.json").says("health.json");
    assert!(run.output.stdout.len() <= 8000, "{run}");
}
