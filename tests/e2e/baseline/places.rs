//! A finding's place outlasts a formatter, and is not that of an equal line elsewhere.

use serde_json::json;

use super::{adopted, python};
use crate::gate::support::Gate;
use crate::packs::node::project;
use crate::sandbox::binary;

#[test]
fn a_swap_between_functions_of_any_form_is_new() {
    let gate = project(&["oxlint"]);
    gate.write(".oxlintrc.json", r#"{"rules": {"no-console": 2}}"#);
    // `§` is a function's name, and `¶` its body.
    for (outer, function) in [
        ("export class A {", "  async §(\n    a: 1,\n  ): Promise<1> {\n¶  }\n"),
        ("export const api = {", "  §: (a: 1) => {\n¶  },\n"),
        ("export function routes() {", "  app.get('/§', (a) => {\n¶  });\n"),
    ] {
        let code = |failing: &str| {
            let functions = ["load", "erase"].map(|name| {
                let line = if name == failing { "console.log(a);" } else { "keep(a);" };
                let body = format!("    {name}First();\n    {line}\n    {name}Last();\n");
                function.replace('§', name).replace('¶', &body)
            });
            format!("{outer}\n{}}}\n", functions.concat())
        };
        gate.write("a.ts", code("load"));
        gate.check("baseline --only lint").green().says("with 1 grandfathered");
        gate.write("a.ts", code("load").replace('\'', "\"").replace(';', ""));
        gate.check("--only lint").green();
        gate.write("a.ts", code("erase"));
        gate.check("--only lint").red("lint");
    }
}

#[test]
fn a_swap_between_equal_lines_is_new_and_an_edit_beside_one_is_not() {
    let page = |[one, other]: [&str; 2]| {
        format!("# Use\n\nRun:\n\n```{one}\nmake\n```\n\nOr:\n\n```{other}\nls\n```\n")
    };
    let gate = Gate::with(json!({ "docs": "rumdl" }));
    gate.write("pyproject.toml", "");
    gate.write(".rumdl.toml", "[global]\nenable = ['MD040']\n");
    gate.write("a.md", page(["", "sh"]));
    gate.check("baseline").green().says("with 1 grandfathered");
    gate.write("a.md", page(["sh", ""]));
    gate.check("").red("docs");
    gate.write("a.md", page(["", "sh"]));
    for (from, to) in [("Run:", "Type:"), ("make", "just")] {
        gate.edit("a.md", from, to);
        gate.check("").green().says("updated the marks");
    }
}

#[test]
fn wrapping_and_unwrapping_keep_every_finding() {
    let code = "\
from typing import Any, Callable, Iterable, List


class Store:
    def load(self, path, retries=[], *, verbose=False, hook: Callable = None) -> Any:
        print('loading', path, 'with', missing(retries), 'and', absent, 'left')
        return {'path': open(path).read(), 'verbose': verbose == None, 'hook': gone}
";
    let gate = python(&[("a.py", code)]);
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['ANN', 'B', 'E7', 'F', 'T20']\n");
    gate.check("baseline --only lint").green().says("with 12 grandfathered");
    for width in [30, 200, 50] {
        gate.sh(&format!(
            "ruff format -q --line-length {width} --config format.skip-magic-trailing-comma=true"
        ));
        gate.check("--only lint").green().shows("lint", json!({ "baselined": 12 }));
    }
}

#[test]
fn one_of_two_calls_that_start_alike_may_be_joined() {
    let call = |text| format!("    print(\n        '{text}'\n    )\n");
    let gate = python(&[("a.py", &format!("def f():\n{}    f()\n{}", call("one"), call("two")))]);
    gate.write("pyproject.toml", "[tool.ruff.lint]\nselect = ['T20']\n");
    gate.check("baseline").green().says("with 2 grandfathered");
    gate.edit("a.py", &call("one"), "    print('one')\n");
    gate.check("").green();
}

#[test]
fn a_measure_at_the_start_of_a_statement_outlasts_its_wrapping() {
    let gate = project(&["oxlint"]);
    gate.write(".oxlintrc.json", r#"{"rules": {"max-depth": [2, 1]}}"#);
    let code =
        "export function f(a) {\n  if (a) {\n    for (const b of a) {\n      b();\n    }\n  }\n}\n";
    gate.write("a.js", code);
    gate.check("baseline --only lint").green().says("with 1 grandfathered");
    gate.edit("a.js", "(const b of a)", "(\n      const b of a\n    )");
    gate.check("--only lint").green();
}

#[test]
fn a_chain_of_green_edits_replaces_nothing_and_can_be_undone() {
    let code = "def one(a):\n    a += 1\n    b = len(a)\n    return a\n";
    let gate = adopted(&[("a.py", code)]);
    let first = gate.sh("git rev-parse HEAD");
    for (from, to) in [
        ("def one", "def other"),
        ("    b = len(a)\n", "    a.open()\n    b = len(a)\n    a.close()\n"),
        ("len(a)", "sum(a)"),
    ] {
        gate.edit("a.py", from, to);
        gate.check("").green().says("updated the marks");
        gate.commit();
    }
    for command in ["", "baseline"] {
        gate.check(command).green();
        gate.check(&format!("baseline diff {first} --fail-on-added")).green();
    }
    gate.write("a.py", code);
    gate.check("").green();
}

/// Whether the gate, and then `ck`, call anything new once `a.py` has gone from one text to the other.
fn has_news(rule: &str, before: &str, after: &str) -> [bool; 2] {
    let gate = python(&[("a.py", before)]);
    gate.write("pyproject.toml", format!("[tool.ruff.lint]\nselect = ['{rule}']\n"));
    let ck = || gate.sh(&format!("'{}' ruff check --no-cache . 2>&1 || :", binary("ck")));
    gate.check("baseline --only lint").green().omits("with 0 grandfathered");
    ck();
    gate.write("a.py", after);
    let gated = gate.check("--only lint");
    [gated.summary["ok"] == false, !ck().contains("nothing new")]
}

#[test]
fn a_line_of_few_words_is_new_away_from_its_neighbours() {
    let function = |name: &str, first: &str, last: &str| {
        format!(
            "def {name}(a):\n    {name}1()\n{first}    {name}2()\n    {name}3()\n{last}    {name}4()\n"
        )
    };
    let guarded = |call: &str, kind: &str| {
        format!("    try:\n        {call}()\n    except{kind}:\n        pass\n")
    };
    let raise = |text: &str| format!("    raise ValueError(\n        'no {text} here'\n    )\n");
    for (rule, old, fixed, new) in [
        ("E722", guarded("read", ""), guarded("read", " OSError"), guarded("pay", "")),
        ("TRY003", raise("user"), "    raise NoUser\n".into(), raise("name")),
        ("T201", "    print(a)\n".into(), String::new(), "    print(a)\n".into()),
    ] {
        let before = function("load", &old, "") + &function("save", "", "");
        for after in [
            function("load", &fixed, &new) + &function("save", "", ""),
            function("read", &fixed, "") + &function("save", "", &new),
            function("save", "", &new),
        ] {
            assert_eq!(has_news(rule, &before, &after), [true; 2], "{after}");
        }
    }
}

#[test]
fn a_long_line_is_new_if_its_old_place_holds_the_fix() {
    let code = |first: &str, last: &str| {
        format!("def f(a):\n    one()\n{first}    two()\n    three()\n{last}    four()\n")
    };
    let finding = "    print('a line of some length', a)\n";
    let before = code(finding, "");
    assert_eq!(has_news("T201", &before, &code("    log(a)\n", finding)), [true; 2]);
    assert_eq!(has_news("T201", &before, &code("", finding)), [false; 2]);
}

#[test]
fn a_rename_a_comment_or_other_quotes_make_nothing_new() {
    let joined = "def f(a, b):\n    return '.'.join([a, b])\n";
    for (rule, before, from, to) in [
        ("FLY002", joined, "'", "\""),
        ("FIX002", "a = 1\n# TODO: more\nb = 2\n", "b = 2", "# Note.\nb = 2"),
        ("ANN003", "def f(\n    a,\n    **more,\n):\n    pass\n", "):\n", "):\n    # Note.\n"),
        ("ANN001", "def load(value):\n    return value\n", "load", "read"),
        ("T201", "def a1():\n    print(1)\ndef a2():\n    print(2)\n", "def a", "def b"),
    ] {
        assert_eq!(has_news(rule, before, &before.replace(from, to)), [false; 2], "{rule}");
    }
}

#[test]
fn a_functions_measure_outlasts_the_wrapping_of_its_header() {
    let gate = project(&["eslint", "oxlint"]);
    gate.write(".oxlintrc.json", r#"{"rules": {"max-params": 2}}"#);
    gate.write("b.ts", "export function g<T extends Date, K extends keyof T>(a: T, b: K, c: T, d: K) {\n  return [a, b, c, d];\n}\n");
    gate.write("eslint.config.js", "export default [{ rules: { complexity: [2, 1] } }];\n");
    let body = "=> {\n    if (x) return 1;\n  }";
    let code = format!(
        "export function o(x) {{\n  const handle = (value, message, source) {body};\n  \
         x.allOfThem.forEach((argument, index) {body});\n}}\n"
    );
    gate.write("a.js", code);
    gate.check("baseline --only lint").green().says("with 3 grandfathered");
    gate.sh("prettier --print-width 30 --write a.js b.ts");
    gate.check("--only lint").green();
}
