//! The ts pack's checks of sources: formatting, lints and dead code.

use serde_json::json;

use super::node::{amend, project};
use super::{Case, File, fresh, write_all};
use crate::gate::support::Gate;

const SOURCE: File = ("src/index.ts", "export const one: number = 1;\n");
const PROSE: File = ("README.md", "# App\n");

#[test]
fn prettier() {
    let case = Case {
        adapter: "prettier",
        check: "format",
        files: &[SOURCE],
        configs: &[("../.prettierrc", "useTabs: false\n"), (".editorconfig", "root = true\n")],
        fault: ("src/-a b.ts", "export   const two = 2\n"),
        ..Case::EMPTY
    };
    case.prove(&project(&["prettier"]));
}

#[test]
fn a_config_that_is_code_makes_the_whole_environment_count() {
    let gate = project(&["prettier"]);
    write_all(&gate, &[SOURCE]);
    fresh(&gate, "format").green();
    gate.write(
        "src/prettier.config.js",
        "const semi = !process.env.BARE;\nexport default { semi };\n",
    );
    fresh(&gate, "format").green();
    gate.check_with(&[("BARE", "1")], "--only format").red("format");
}

#[test]
fn our_own_reports_are_not_checked_where_nothing_ignores_them() {
    let gate = project(&["prettier", "eslint"]);
    let rules = "export default [{ rules: { \"no-debugger\": \"error\" } }];\n";
    write_all(&gate, &[(".gitignore", "node_modules/\n"), ("eslint.config.js", rules)]);
    gate.write(".check/doc-snippets/a.js", "debugger   ;\n");
    gate.check("--only format,lint").green();
}

#[test]
fn biome_does_not_read_what_the_gates_build_wrote() {
    let gate = project(&["@biomejs/biome"]);
    let build = "mkdir -p dist && echo 'let   a' >dist/a.js";
    super::own::scripts(&gate, json!({ "build": build, "format": "biome format --config-path ." }));
    super::own::workflow(&gate, &["npm run format", "npm run build"]);
    gate.write("biome.json", "{ \"files\": { \"includes\": [\"**/*.js\"] } }\n");
    write_all(&gate, &[("src/a.js", "let a;\n"), ("LICENSE", "")]);
    gate.check("--only build").green();
    gate.check("--only format").green();
    gate.write("b.js", "let   b");
    gate.check("--only format").red("format");
    gate.remove("b.js");
    super::own::workflow(&gate, &["npm run build", "npm run format"]);
    gate.check("--only format").red("format").says("dist/a.js");
}

#[test]
fn biome_reads_an_ignored_directory_only_if_its_job_may_have_filled_it() {
    let gate = project(&["@biomejs/biome"]);
    gate.write("biome.json", "{ \"files\": { \"includes\": [\"**/*.js\"] } }\n");
    let manifest = r#"{ "scripts": { "build": "true" } }"#;
    write_all(&gate, &[("libs/a/package.json", manifest), ("libs/a/src/a.js", "let a;\n")]);
    gate.sh("echo dist >>.gitignore; mkdir libs/a/dist; echo 'let   a' >libs/a/dist/a.js");
    for (before, prepare, is_read) in [
        ("npm ci", "husky && git config a.b c", false),
        ("node generate.js", "husky", true),
        ("npm ci", "node generate.js", true),
        ("./generate -v", "husky", true),
        ("npm ci", "echo a >libs/a/dist/b.js", true),
    ] {
        super::own::scripts(&gate, json!({ "prepare": prepare }));
        super::own::workflow(&gate, &[before, "npx biome format --diagnostic-level error"]);
        let run = gate.check("--only format");
        _ = if is_read { run.red("format").says("dist/a.js") } else { run.green() };
    }
}

#[test]
fn biome_and_its_formatter() {
    const CONFIG: File = ("biome.json", "{ \"files\": { \"includes\": [\"src/**\"] } }\n");
    const AT_HOME: File = ("~/.config/biome/biome.json", "{}\n");
    let lint = Case {
        adapter: "biome",
        check: "lint",
        files: &[SOURCE, CONFIG],
        configs: &[AT_HOME],
        fault: ("src/bad.ts", "debugger;\n"),
        ..Case::EMPTY
    };
    lint.prove(&project(&["@biomejs/biome"]));
    let fault = ("src/bad.ts", "export   const two = 2\n");
    Case { adapter: "biome-format", check: "format", fault, ..lint }
        .prove(&project(&["@biomejs/biome"]));
}

#[test]
fn oxlint() {
    let case = Case {
        adapter: "oxlint",
        check: "lint",
        files: &[SOURCE, ("../.oxlintrc.json", "{}")],
        unread: &[PROSE],
        configs: &[("../.oxlintrc.json", r#"{"rules": {"no-debugger": "error"}}"#)],
        fault: ("src/bad.ts", "debugger;\n"),
        ..Case::EMPTY
    };
    let gate = project(&["oxlint"]);
    let argv = json!([gate.path("node_modules/.bin/oxlint"), "--format=json"]);
    case.prove(&gate).shows("lint", json!({ "argv": argv, "output_file": "lint.json" }));
}

#[test]
fn oxlint_knows_types_where_its_helper_is_listed() {
    let gate = project(&["oxlint", "oxlint-tsgolint"]);
    let rules = (".oxlintrc.json", r#"{"rules": {"typescript/no-floating-promises": "error"}}"#);
    let user = ("src/index.ts", "import { go } from './go.js';\ngo();\n");
    write_all(
        &gate,
        &[rules, user, ("src/go.ts", "export function go() {}\n"), ("tsconfig.json", "{}")],
    );
    fresh(&gate, "lint").green();
    gate.edit("src/go.ts", "function", "async function");
    fresh(&gate, "lint").red("lint").says("no-floating-promises");
}

#[test]
fn a_file_that_leaves_an_ignore_list_is_checked_again() {
    let gate = project(&["oxlint"]);
    let rules = (".oxlintrc.json", r#"{"rules": {"no-debugger": "error"}}"#);
    write_all(
        &gate,
        &[SOURCE, rules, ("src/bad.ts", "debugger;\n"), (".git/info/exclude", "bad.ts\n")],
    );
    fresh(&gate, "lint").green();
    gate.write(".git/info/exclude", "");
    fresh(&gate, "lint").red("lint");
}

#[test]
fn eslint() {
    let case = Case {
        adapter: "eslint",
        check: "lint",
        files: &[("eslint.config.js", "export default [{ rules: { 'no-debugger': 'error' } }];\n")],
        configs: &[("~/.node_modules", "")],
        fault: ("src/bad.js", "debugger;\n"),
        ..Case::EMPTY
    };
    case.prove(&project(&["eslint"]));
}

const FALLOW: Case = Case {
    adapter: "fallow",
    files: &[SOURCE, ("fallow.toml", "entry = [\"src/index.ts\"]\n")],
    configs: &[("~/.config/git/ignore", "*.bak\n")],
    ..Case::EMPTY
};

/// Long enough to count as a duplicate, and branching enough to count as complex.
macro_rules! tangle {
    ($name:literal) => {
        concat!(
            "export function ",
            $name,
            "(xs: number[]) {
  let total = 0;
  for (const a of xs) for (const b of xs) {
    if (a > 1 && a < 5 || a == 9) { if (b % 2) total += 1; else if (b % 3) total += 2; }
    else while (total > 100) { if (a) total -= 1; else if (b) break; }
  }
  total *= xs[0] ?? 1;
  return total - (xs[1] ?? 2);
}\n"
        )
    };
}

fn with_fallow() -> Gate {
    let gate = project(&["fallow"]);
    amend(&gate, json!({ "scripts": { "dead": "fallow" } }));
    gate
}

#[test]
fn fallow_finds_dead_code() {
    Case { check: "dead", fault: ("src/unused.ts", "export const two = 2;\n"), ..FALLOW }
        .prove(&with_fallow());
}

#[test]
fn fallow_fails_on_duplicates_though_it_exits_0() {
    let fault = ("src/twins.ts", concat!(tangle!("first"), tangle!("second")));
    let red = Case { check: "dupes", fault, ..FALLOW }.prove(&with_fallow());
    red.shows("dupes", json!({ "exit_code": 0 }));
}

#[test]
fn fallows_health_goes_by_the_commit_too() {
    let gate = with_fallow();
    Case { check: "health", fault: ("src/hard.ts", tangle!("hard")), ..FALLOW }.prove(&gate);
    gate.commit();
    fresh(&gate, "health").red("health");
}

#[test]
fn fallow_with_a_broken_config_reaches_no_verdict() {
    let gate = with_fallow();
    gate.write("fallow.toml", "entry = [");
    let red = fresh(&gate, "dead").red("dead").says("check-dead: ").says("fallow.toml");
    red.shows("dead", json!({ "exit_code": -1 }));
}

#[test]
fn knip() {
    let case = Case {
        adapter: "knip",
        check: "dead",
        files: &[SOURCE],
        configs: &[("knip.json", r#"{"entry": ["src/index.ts"]}"#)],
        fault: ("src/unused.ts", "export const two = 2;\n"),
        ..Case::EMPTY
    };
    case.prove(&project(&["knip"]));
}

#[test]
fn oxfmt() {
    Case {
        adapter: "oxfmt",
        check: "format",
        files: &[("a.ts", "export const a = 1;\n")],
        configs: &[(".oxfmtrc.json", "{}\n"), (".prettierignore", "other\n")],
        fault: ("a b.ts", "export   const b = 1\n"),
        ..Case::EMPTY
    }
    .prove(&project(&["oxfmt"]));
}
