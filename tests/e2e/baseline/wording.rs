//! Messages that hold a line, a code frame or a measure, in the baseline and in `ck`.

use serde_json::json;

use super::{FILE, keys, python};
use crate::gate::support::Gate;
use crate::packs::node::project;

/// Records the file that `source` gives for a size of 4, which has `count` findings. A shift and a
/// smaller size are then green, and a return to that size is red in each finding.
#[track_caller]
fn prove(gate: &Gate, check: &str, file: &str, count: usize, source: impl Fn(usize) -> String) {
    let slots = ["types", "lint", "dead", "dupes", "test", "links", "security", "docs"];
    let others = slots.into_iter().filter(|slot| *slot != check).map(|slot| (slot, json!(false)));
    if !gate.has("checkride.config.json") {
        gate.configure(json!({}));
    }
    gate.tune("/checks", others.collect());
    let comment = match file.rsplit('.').next() {
        Some("py") => "# Shifted.\n",
        Some("md") => "Shifted.\n\n",
        _ => "// Shifted.\n",
    };
    gate.write(file, source(4));
    gate.check("baseline --no-cache").green().says(&format!("with {count} grandfathered"));
    let recorded = keys(gate, check);
    gate.write(file, format!("{comment}{}", source(3)));
    gate.check("--no-cache").green().shows(check, json!({ "baselined": count }));
    assert_eq!(keys(gate, check), recorded);
    gate.write(file, format!("{comment}{}", source(4)));
    gate.check("--no-cache").red(check).shows(check, json!({ "new_count": count }));
}

fn repeated(size: usize, piece: impl Fn(usize) -> String) -> String {
    (0..size).map(piece).collect()
}

/// Its parameters, statements, lines and branches all grow with `size`.
fn script(size: usize) -> String {
    let parameters = repeated(size, |n| format!("p{n}, "));
    let body = repeated(size, |n| format!("  if (p{n}) return {n};\n  p{n}();\n"));
    format!("export function pick({parameters}) {{\n{body}}}\n")
}

#[test]
fn eslint_and_oxlint() {
    let limits =
        ["complexity", "max-params", "max-statements", "max-lines", "max-lines-per-function"];
    let rules: serde_json::Value = limits.iter().map(|rule| (*rule, json!([2, 2]))).collect();
    let source = |size| script(size) + &"\nlog();".repeat(size);
    let gate = project(&["eslint"]);
    gate.write("eslint.config.js", format!("export default [{}];", json!({ "rules": rules })));
    prove(&gate, "lint", "a.js", 5, source);
    let gate = project(&["oxlint"]);
    gate.write(".oxlintrc.json", json!({ "rules": rules }).to_string());
    prove(&gate, "lint", "a.js", 5, source);
}

#[test]
fn biome() {
    let gate = project(&["@biomejs/biome"]);
    let at_most = |option: &str| json!({ "level": "error", "options": { option: 2 } });
    let complexity = json!({
        "noExcessiveCognitiveComplexity": at_most("maxAllowedComplexity"),
        "noExcessiveLinesPerFunction": at_most("maxLines"),
        "useMaxParams": at_most("max"),
    });
    let linter = json!({ "rules": { "complexity": complexity } });
    gate.write(
        "biome.json",
        json!({ "formatter": { "enabled": false }, "linter": linter }).to_string(),
    );
    prove(&gate, "lint", "a.js", 3, script);
}

#[test]
fn fallow_whose_keys_hold_a_position_and_no_measure() {
    let gate = project(&["fallow"]);
    gate.configure(json!({ "checks": { "health": "fallow" } }));
    gate.write("fallow.toml", "entry = ['a.js']\n[health]\nmaxCyclomatic = 2\n");
    prove(&gate, "health", "a.js", 2, |size| {
        let body = repeated(size, |n| format!("  if (p[{n}]) return {n};\n"));
        format!("{}setTimeout((p) => {{\n{body}}});\n", script(size))
    });
    assert!(gate.read(FILE).contains("health:a.js:<arrow>:11:"), "{}", gate.read(FILE));
}

#[test]
fn fallow_counts_the_copies_of_a_clone() {
    let gate = project(&["fallow"]);
    gate.configure(json!({ "checks": { "dupes": "fallow" } }));
    gate.write("fallow.toml", "entry = ['*.js']\n[duplicates]\nthreshold = 1\n");
    ["a.js", "b.js"].iter().for_each(|file| gate.write(file, script(9)));
    gate.check("baseline --no-cache --only dupes").green().says("with 1 grandfathered");
    gate.write("c.js", script(9));
    gate.check("--no-cache --only dupes")
        .red("dupes")
        .shows("dupes", json!({ "new": keys(&gate, "dupes") }));
}

#[test]
fn ruff() {
    let gate = python(&[]);
    let limits = "mccabe.max-complexity = 2\npylint = { max-args = 2, max-returns = 2 }";
    gate.write(
        "pyproject.toml",
        format!("[tool.ruff.lint]\nselect = ['E501', 'C901', 'PLR091']\n{limits}\n"),
    );
    prove(&gate, "lint", "a.py", 7, |size| {
        let long = repeated(3, |n| format!("text{n} = '{}'\n", "word ".repeat(size * 10)));
        let parameters = repeated(size, |n| format!("p{n}, "));
        let body = repeated(size, |n| format!("    if p{n}:\n        return {n}\n"));
        format!("{long}def pick({parameters}):\n{body}")
    });
}

#[test]
fn a_number_that_is_no_measure_and_a_measure_of_another_line_are_new() {
    let long = |name, size| format!("{name} = '{}'\n", "word ".repeat(size));
    let code = format!("{}near = 1\nfar = 1\nif far == 9: ...\n", long("old", 30));
    let gate = python(&[("a.py", &code)]);
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['E501', 'PLR2004']\n");
    gate.check("baseline").green().says("with 2 grandfathered");
    let other_line = code.replace(&long("old", 30), "").replace("far = 1\n", &long("far", 20));
    for code in [code.replace("== 9", "== 8"), other_line] {
        gate.write("a.py", code);
        gate.check("").red("lint").shows("lint", json!({ "baselined": 1, "new_count": 1 }));
    }
}

#[test]
fn clippy() {
    let gate = Gate::new();
    gate.write(
        "Cargo.toml",
        "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    gate.write("clippy.toml", "too-many-arguments-threshold = 2\ntoo-many-lines-threshold = 2\n");
    prove(&gate, "lint", "src/lib.rs", 2, |size| {
        let parameters = repeated(size, |n| format!("p{n}: u8, "));
        let body = repeated(size, |n| format!("    dbg!(p{n});\n"));
        format!("#[warn(clippy::too_many_lines)]\npub fn pick({parameters}) {{\n{body}}}\n")
    });
}

#[test]
fn golangci_lint() {
    let gate = Gate::new();
    gate.write("go.mod", "module example.invalid/app\n\ngo 1.24\n");
    let config = |linters: &str| {
        let settings = "gocyclo: {min-complexity: 2}, gocognit: {min-complexity: 2}, \
                        funlen: {lines: 2}, dupl: {threshold: 20}";
        let linters = format!("{{default: none, enable: [{linters}], settings: {{{settings}}}}}");
        gate.write(".golangci.yml", format!("version: '2'\nlinters: {linters}\n"));
    };
    let function = |name: &str, size| {
        let body = repeated(size, |n| format!("\tif p == {n} {{\n\t\treturn\n\t}}\n"));
        format!("\nfunc {name}(p int) {{\n{body}}}\n")
    };
    config("gocyclo, gocognit, funlen, lll");
    prove(&gate, "lint", "a.go", 4, |size| {
        format!("package app\n\n// {}\n{}", "word ".repeat(size * 10), function("Pick", size))
    });

    config("dupl");
    let twins = format!("package app\n{}{}", function("One", 4), function("Two", 4));
    gate.write("a.go", &twins);
    gate.check("baseline --no-cache").green().says("with 2 grandfathered");
    gate.write("a.go", format!("// Shifted.\n{twins}"));
    gate.check("--no-cache").green().shows("lint", json!({ "baselined": 2 }));
}

#[test]
fn markdownlint_and_rumdl() {
    let page = |size| format!("{}end\n", "word ".repeat(size * 10));
    let gate = project(&["markdownlint-cli2"]);
    gate.write(".markdownlint-cli2.jsonc", r#"{"globs": ["*.md"], "config": {"MD041": false}}"#);
    prove(&gate, "docs", "a.md", 1, page);
    let gate = Gate::with(json!({ "docs": "rumdl" }));
    gate.write("pyproject.toml", "");
    gate.write(".rumdl.toml", "[global]\nenable = ['MD013']\n");
    prove(&gate, "docs", "a.md", 1, page);
}

/// The release before marks wrote both files, on `source.txt`.
#[test]
fn an_older_baseline_and_history_match_after_a_shift_and_a_partial_fix() {
    let gate = project(&["eslint"]);
    let (source, older) = (include_str!("older/source.txt"), include_str!("older/baseline.json"));
    gate.write("eslint.config.js", include_str!("older/eslint.config.txt"));
    gate.write("a.js", "");
    gate.run("ck", &["eslint", "."]).exits(0);
    let history = format!("{}/eslint-.-9a864f436bf4b220.json", gate.sh("echo ~/.cache/ck/*/main"));
    let branch = "  if (size > 1) return 1;\n";
    for (code, exit, counts) in [
        (source.to_owned(), 0, "nothing new"),
        (format!("{}{source}", "// Shifted.\n".repeat(99)), 0, "nothing new"),
        (source.replace("is small", "is tiny"), 0, "nothing new"),
        (source.replace(branch, ""), 0, "nothing new"),
        (source.replace(branch, &branch.repeat(2)), 1, "1 new, 0 fixed"),
    ] {
        gate.write("a.js", code);
        gate.write(FILE, older);
        gate.write(&history, include_str!("older/history.json"));
        gate.check("--no-cache --only lint").exits(exit);
        gate.run("ck", &["eslint", "."]).exits(exit).says(counts);
    }

    // Committed files hold these marks, so the way in which they are made must not change.
    gate.write("a.js", source);
    gate.check("--no-cache").green().says("updated the marks");
    assert_eq!(gate.read(FILE), include_str!("older/marked.json"));
    gate.write("a.js", format!("// Shifted.\n{}", source.replace("is small", "is tiny")));
    gate.check("--no-cache").green().omits("updated");
    gate.write("a.js", source.replace("  debugger;\n", "").replace("log('rest')", "debugger"));
    gate.check("--no-cache").red("lint");
}
