//! Tools and scripts that stop reporting, so that an old finding could hide a new one.

use serde_json::json;

use super::{FILE, python};
use crate::gate::support::Gate;
use crate::packs::node::{amend, project};

#[track_caller]
fn is_refused(gate: &Gate, check: &str, cause: &str) {
    let run = gate.check(&format!("baseline --no-cache --only {check}")).green();
    run.says(&format!("{check} is not recorded")).says(cause);
}

#[test]
fn a_script_that_stops_at_its_first_failure_is_not_masked() {
    let gate = python(&[("one/a.py", "import os\n"), ("two/b.py", "")]);
    let ruff = |dir| format!("ruff check --no-cache --output-format=json {dir}");
    let own = json!({ "name": "ruff", "command": "sh", "args": ["lint.sh"] });
    gate.tune("/checks", json!({ "lint": false, "own": own }));
    gate.write("lint.sh", format!("set -e\n{}\n", ruff(".")));
    gate.check("baseline").green().warns(0);
    gate.check("").green();
    gate.write("lint.sh", format!("set -e\n{}\n{}\n", ruff("one"), ruff("two")));
    gate.write("two/b.py", "import re\n");
    gate.check("").red("own").says("its script skips a later `ruff`");
    is_refused(&gate, "own", "Give each command a check");
}

#[test]
fn a_package_script_is_read_for_what_it_runs() {
    let gate = project(&["typescript"]);
    let own = json!({ "name": "tsc", "command": "npm", "args": ["run", "-s", "types"] });
    gate.configure(json!({ "checks": { "types": false, "own": own } }));
    let options = json!({ "lib": ["es5"], "noEmit": true });
    gate.write(
        "app/tsconfig.json",
        json!({ "compilerOptions": options, "references": [] }).to_string(),
    );
    gate.write("app/a.ts", "export const n: number = 'one';\n");
    for (script, cause) in
        [("tsc -p app && tsc -p lib", "skips a later"), ("tsc -b app", "before 5.6")]
    {
        amend(&gate, json!({ "scripts": { "types": script } }));
        is_refused(&gate, "own", cause);
    }
    amend(&gate, json!({ "scripts": { "types": "tsc -p app" } }));
    gate.check("baseline --no-cache --only own").green().says("with 1 grandfathered");
}

const WORD: &str = concat!("zork", "kle");

fn page(lines: usize) -> String {
    (0..lines).map(|n| format!("Step {n} is {WORD}.\n")).collect()
}

#[test]
fn cspell_hides_no_use_of_a_word_past_its_limit() {
    for (config, limit) in [(json!({}), 5), (json!({ "import": ["./base.yml"] }), 2)] {
        let gate = project(&["cspell"]);
        gate.write(
            "cspell.json",
            crate::gate::support::plus(json!({ "files": ["*.md"] }), config).to_string(),
        );
        gate.write("base.yml", "maxDuplicateProblems: 2\n");
        gate.write("a.md", page(7));
        gate.check("baseline --no-cache").green().says(&format!("with {limit} grandfathered"));
        gate.write("a.md", page(8));
        gate.check("--no-cache --only spell")
            .red("spell")
            .says("past the tool's cap")
            .shows("spell", json!({ "new_count": 1 }));
        // A fix brings one that was hidden into view.
        gate.write("a.md", page(7).replacen(WORD, "fine", 1));
        gate.check("--no-cache").green().shows("spell", json!({ "baselined": limit }));
        gate.write("a.md", page(7));
        gate.check("--no-cache --only spell").red("spell");
    }
}

#[test]
fn a_use_that_cspell_would_not_check_is_not_new() {
    // In two pieces, so that a check of this file obeys none of them.
    let off = concat!("cspell", ":disable");
    let skipped = format!(
        "See <https://example.com/{WORD}> or [this](docs/{WORD}.md) or [that][{WORD}].\n\
         Ask {WORD}@example.com.\n\
         [{WORD}]: docs/{WORD}.md\n\
         A {WORD} <!-- {off}-line -->\n\
         <!-- {off}-next-line -->\r\nA {WORD}\r\n\
         <!-- {off} -->\nA {WORD}\n<!-- cspell:enable -->\n"
    );
    let gate = project(&["cspell"]);
    gate.write("cspell.json", r#"{"files": ["*.md", "*.txt"]}"#);
    for file in ["a.md", "b.md", "c.txt"] {
        gate.write(file, page(6));
    }
    gate.check("baseline --no-cache").green();
    gate.write("a.md", page(6) + &skipped);
    // Below the cap, cspell itself is the judge.
    gate.write("d.md", &skipped);
    gate.check("--no-cache --only spell").green();

    let has_news = |count: usize| {
        gate.check("--no-cache --only spell").shows("spell", json!({ "new_count": count }));
    };
    gate.write("b.md", page(6) + &skipped + &format!("[{WORD}](https://example.com) {WORD}\n"));
    gate.write("c.txt", page(6) + &format!("[this](docs/{WORD}.md)\n"));
    has_news(3);

    gate.sh("rm b.md c.txt d.md");
    gate.write("a.md", page(6) + &format!("https://example.com/{WORD}\n"));
    let own = json!({ "files": ["*.md"], "patterns": [{ "name": "Urls", "pattern": "/none/g" }] });
    gate.write("cspell.json", own.to_string());
    has_news(1);
}

#[test]
fn cspell_that_stops_early_is_not_masked() {
    let gate = project(&["cspell"]);
    gate.write("a.md", page(2));
    for (setting, cause) in [
        ("failFast: true", "Turn failFast off"),
        ("maxNumberOfProblems: 2", "Raise maxNumberOfProblems"),
    ] {
        gate.write("cspell.json", r#"{"files": ["*.md"], "import": "./shared/base.yml"}"#);
        gate.write("shared/base.yml", setting);
        is_refused(&gate, "spell", cause);
    }
}

#[test]
fn a_vale_rule_at_its_limit_is_not_masked() {
    let gate = Gate::with(json!({ "prose": "vale" }));
    gate.write(".vale.ini", "StylesPath = styles\n[*.md]\nBasedOnStyles = Own\n");
    let rule = "extends: existence\nmessage: No %s\nlevel: error\nlimit: 2\ntokens: [very]\n";
    gate.write("styles/Own/Weak.yml", rule);
    gate.write("a.md", "A very good page.\n");
    gate.check("baseline").green().says("with 1 grandfathered");
    gate.write("a.md", "A very good page.\n\nA very good end.\n");
    is_refused(&gate, "prose", "Own.Weak reports only 2");
}

#[test]
fn a_flag_that_caps_a_report_keeps_it_from_being_masked_once_reached() {
    let gate = project(&["@ast-grep/cli", "fallow"]);
    gate.write("sgconfig.yml", "ruleDirs: [rules]\n");
    gate.write(
        "rules/a.yml",
        "id: a\nlanguage: js\nseverity: error\nrule: {kind: debugger_statement}\n",
    );
    gate.write("fallow.toml", "entry = ['a.js']\n[health]\nmaxCyclomatic = 1\n");
    gate.write("a.js", "debugger;\nexport function f(n) { return n ? 1 : 2; }\n");
    for (check, tool, args, flag) in [
        ("struct", "ast-grep", "scan --json=compact", "--max-results"),
        ("health", "fallow", "health --format json --quiet", "--top"),
    ] {
        let limit = |limit: &str| {
            let args = Vec::from_iter(
                ["exec", tool].into_iter().chain(args.split(' ')).chain([flag, limit]),
            );
            gate.configure(json!({ "checks": { check: { "use": tool, "args": args } } }));
        };
        limit("1");
        is_refused(&gate, check, flag);
        limit("2");
        gate.check(&format!("baseline --no-cache --only {check}")).green().warns(0);
    }
}

#[test]
fn golangci_lint_is_run_without_its_caps_or_is_not_masked() {
    let gate = Gate::new();
    gate.write("go.mod", "module example.invalid/app\n\ngo 1.24\n");
    let config = "version: '2'\nlinters: {default: none, enable: [unused]}\nissues: {max-issues-per-linter: 1}\n";
    gate.write(".golangci.yml", config);
    gate.write("a.go", "package app\n\nfunc one() {}\n");
    let line = "golangci-lint run --output.json.path=stdout --show-stats=false";
    let own = |command: &str, args: &[&str]| {
        let own = json!({ "name": "golangci-lint", "command": command, "args": args });
        gate.configure(json!({ "checks": { "own": own } }));
    };
    own("golangci-lint", &Vec::from_iter(line.split(' ').skip(1)));
    gate.check("baseline --only own").green().says("with 1 grandfathered");
    let before = gate.read(FILE);
    gate.write("a.go", "package app\n\nfunc one() {}; func two() {}\n");
    gate.check("--only own").red("own").says("func two is unused");
    own("sh", &["-c", line]);
    is_refused(&gate, "own", "--uniq-by-line=false");
    assert_eq!(gate.read(FILE), before);
}
