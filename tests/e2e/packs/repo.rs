//! The repo pack's tools, from a package manager and from `PATH`.

use serde_json::json;

use super::node::project;
use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::Gate;

const PAGE: File = ("README.md", "# App\n\nIt works.\n");
const BAD_HEADING: File = ("docs/a b.md", "#Title\n");
const GLOBAL_IGNORE: File = ("~/.config/git/ignore", "*.bak\n");

/// A repo whose root marks another pack, so that its tools may come from `PATH`.
fn without_node() -> Gate {
    let gate = Gate::new();
    gate.write("go.mod", "module example.invalid/app\n");
    gate
}

#[test]
fn ast_grep_reports_a_rule_without_a_message() {
    let case = Case {
        adapter: "ast-grep",
        check: "struct",
        files: &[
            ("sgconfig.yml", "ruleDirs: [rules]\n"),
            (
                "rules/no-eval.yml",
                "id: no-eval\nlanguage: js\nseverity: error\nrule: {pattern: eval($A)}\n",
            ),
        ],
        configs: &[GLOBAL_IGNORE, ("../.ignore", "*.bak\n")],
        fault: ("src/bad.js", "eval('1');\n"),
        ..Case::EMPTY
    };
    case.prove(&project(&["@ast-grep/cli"])).shows("struct", json!({ "tool_version": "0.51.3" }));
}

#[test]
fn markdownlint() {
    let case = Case {
        adapter: "markdownlint-cli2",
        check: "docs",
        files: &[PAGE, (".markdownlint-cli2.jsonc", r#"{"globs": ["*.md", "docs/*.md"]}"#)],
        unread: &[("src/a.ts", "")],
        configs: &[
            ("docs/.markdownlint.json", "{}"),
            (".pnpmfile.cjs", "module.exports = {};\n"),
            ("~/.config/pnpm/config.yaml", "color: never\n"),
        ],
        fault: BAD_HEADING,
        ..Case::EMPTY
    };
    case.prove(&project(&["markdownlint-cli2"]));
}

#[test]
fn markdownlint_fixes_nothing_in_a_check_whatever_its_config_says() {
    let gate = project(&["markdownlint-cli2"]);
    gate.write(".markdownlint-cli2.jsonc", r#"{"globs": ["*.md"], "fix": true}"#);
    gate.write("README.md", "#  Wide\n");
    fresh(&gate, "docs").red("docs").says("MD019");
    gate.check("fix --only docs").green();
    fresh(&gate, "docs").green();
}

#[test]
fn markdownlint_counts_whatever_its_globs_name() {
    let gate = project(&["markdownlint-cli2"]);
    write_all(&gate, &[(".markdownlint-cli2.jsonc", r#"{"globs": ["*.txt"]}"#), ("a.txt", PAGE.1)]);
    fresh(&gate, "docs").green();
    gate.write("a.txt", BAD_HEADING.1);
    fresh(&gate, "docs").red("docs");
}

#[test]
fn rumdl() {
    let case = Case {
        adapter: "rumdl",
        check: "docs",
        files: &[PAGE, (".rumdl.toml", "")],
        configs: &[("~/.config/rumdl/rumdl.toml", ""), ("../.markdownlintignore", "none.md\n")],
        fault: BAD_HEADING,
        ..Case::EMPTY
    };
    case.prove(&without_node()).shows("docs", json!({ "pin_source": "path" }));
}

#[test]
fn cspell() {
    let case = Case {
        adapter: "cspell",
        check: "spell",
        files: &[PAGE, ("cspell.json", r#"{"files": ["*.md"]}"#)],
        configs: &[("~/.config/cspell/cspell.json", "{}")],
        fault: ("NOTES.md", concat!("zork", "kle\n")),
        ..Case::EMPTY
    };
    case.prove(&project(&["cspell"]));
}

const TYPO: File = ("notes.txt", concat!("t", "eh end\n"));

#[test]
fn typos() {
    let case = Case {
        adapter: "typos",
        check: "spell",
        files: &[PAGE, ("_typos.toml", "")],
        configs: &[GLOBAL_IGNORE, ("../typos.toml", "")],
        fault: TYPO,
        ..Case::EMPTY
    };
    case.prove(&without_node());
}

#[test]
fn a_file_that_leaves_the_global_ignore_list_is_checked_again() {
    let gate = without_node();
    write_all(&gate, &[("_typos.toml", ""), TYPO, ("~/.config/git/ignore", TYPO.0)]);
    fresh(&gate, "spell").green();
    write_all(&gate, &[GLOBAL_IGNORE]);
    fresh(&gate, "spell").red("spell");
}

#[test]
fn vale_needs_its_exemplars() {
    let gate = without_node();
    let case = Case {
        adapter: "vale",
        check: "prose",
        files: &[PAGE, (".vale.ini", "[*.md]\nBasedOnStyles = Vale\n")],
        configs: &[(".vale.ini", "MinAlertLevel = error\n[*.md]\nBasedOnStyles = Vale\n")],
        fault: ("NOTES.md", "It is is here.\n"),
        ..Case::EMPTY
    };
    // Its first run for a user makes this, which counts as a change.
    std::fs::create_dir_all(gate.home.join(".local/share/vale/styles")).unwrap();
    case.prove(&gate);
    gate.remove(case.fault.0);
    gate.configure(json!({ "checks": { "prose": { "use": "vale", "exemplars": "voice" } } }));
    fresh(&gate, "prose").red("prose").says("voice is missing");
    gate.write("voice/one.md", PAGE.1);
    fresh(&gate, "prose").green();
}

#[test]
fn rules_dictionaries_and_styles_outside_the_repo_count() {
    let rule = "id: a\nlanguage: js\nseverity: error\nrule: {pattern: foo()}\n";
    let words = r#"{"files": ["*.txt"], "dictionaries": ["own"], // Shared by the team.
        "dictionaryDefinitions": [{"name": "own", "path": "~/words.txt"}]}"#;
    let style = "extends: existence\nmessage: found\nlevel: error\ntokens: [foo]\n";
    let gate = without_node();
    write_all(
        &gate,
        &[
            ("sgconfig.yml", "ruleDirs:\n  - ../rules\n"),
            ("../rules/a.yml", rule),
            ("a.js", "works();\n"),
            ("cspell.json", words),
            ("~/words.txt", concat!("zork", "kle\n")),
            ("a.txt", concat!("zork", "kle\n")),
            (".vale.ini", "StylesPath = ../styles\n[*.md]\nBasedOnStyles = Own\n"),
            ("../styles/Own/A.yml", style),
            PAGE,
        ],
    );
    std::fs::create_dir_all(gate.home.join(".local/share/vale/styles")).unwrap();
    gate.check("--only struct,spell,prose").green();
    ["struct", "spell", "prose"].into_iter().for_each(|check| drop(replayed(&gate, check)));
    gate.edit("../rules/a.yml", "foo", "works");
    gate.edit("../styles/Own/A.yml", "foo", "works");
    write_all(&gate, &[("~/words.txt", "other\n")]);
    gate.check("--only struct,spell,prose").red("struct spell prose");
}
