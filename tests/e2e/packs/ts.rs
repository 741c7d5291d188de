//! The ts pack's checks of sources: types, formatting, lints and dead code.

use serde_json::json;

use super::node::{amend, link, project, toolbox};
use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::Gate;

const SOURCE: File = ("src/index.ts", "export const one: number = 1;\n");
const PROSE: File = ("README.md", "# App\n");
const TSCONFIG: File = (
    "tsconfig.json",
    r#"{"extends": "./base.json", "compilerOptions": {"rootDir": "src", "outDir": "dist"}, "include": ["src"]}"#,
);
const BASE: File = (
    "base.json",
    r#"{"compilerOptions": {"module": "nodenext", "composite": true, "lib": ["es5"]}}"#,
);

#[test]
fn tsc() {
    let gate = project(&["typescript"]);
    let case = Case {
        adapter: "tsc",
        check: "types",
        files: &[SOURCE, TSCONFIG, BASE],
        unread: &[PROSE, ("src/a.css", "a {}")],
        configs: &[
            ("base.json", r#"{"compilerOptions": {"lib": ["es5"]}}"#),
            ("../package.json", "{}"),
        ],
        fault: ("src/index.ts", "export const one: number = '1';\n"),
        ..Case::EMPTY
    };
    let pin = json!({ "pin_source": "js-lockfile", "tool_version": "7.1.2" });
    case.prove(&gate).shows("types", pin);
}

#[test]
fn tsc_is_not_fooled_by_its_own_record() {
    for install in [".", "alt"] {
        let gate = project(&[]);
        link(&gate, &toolbox(&gate).join(install), "typescript");
        let importer = "import { n } from 'dep';\nexport const one: number = n;\n";
        let dependency = ("node_modules/dep/index.d.ts", "export const n: number;\n");
        write_all(&gate, &[TSCONFIG, BASE, ("src/index.ts", importer), dependency]);
        gate.write("node_modules/dep/package.json", r#"{"types": "index.d.ts"}"#);
        fresh(&gate, "types").green();
        gate.edit(dependency.0, "number", "string");
        fresh(&gate, "types").red("types");
        gate.write(dependency.0, "export const n: 1;\n");
        fresh(&gate, "types").green();
        gate.backdate("src/index.ts", "one: number", "one: string");
        fresh(&gate, "types").red("types");
    }
}

#[test]
fn a_users_own_tsc_build_is_forced_after_a_backdated_edit() {
    let gate = project(&["typescript"]);
    gate.configure(
        json!({ "checks": { "own": { "command": "pnpm", "args": ["exec", "tsc", "-b"] } } }),
    );
    write_all(&gate, &[SOURCE, TSCONFIG, BASE]);
    fresh(&gate, "own").green();
    gate.backdate(SOURCE.0, "number", "string");
    fresh(&gate, "own").red("own");
}

#[test]
fn tsc_restores_its_outputs_in_referenced_projects_too() {
    let gate = project(&["typescript"]);
    gate.write("pnpm-workspace.yaml", "packages: [app, lib]\n");
    for (dir, references) in [("app", json!([{ "path": "../lib" }])), ("lib", json!([]))] {
        let options =
            json!({ "composite": true, "rootDir": "src", "outDir": "dist", "lib": ["es5"] });
        let config = json!({ "compilerOptions": options, "references": references });
        gate.write(format!("{dir}/tsconfig.json"), config.to_string());
        gate.write(format!("{dir}/package.json"), "{}");
    }
    gate.write("lib/src/index.ts", SOURCE.1);
    gate.write(
        "app/src/index.ts",
        "import { one } from '../../lib/src/index';\nexport const n: number = one;\n",
    );
    let target = |root| json!({ "lang": "ts", "root": root });
    gate.configure(json!({ "targets": { "app": target("app"), "lib": target("lib") } }));

    gate.check("--only types").green();
    gate.remove("app/dist");
    gate.remove("lib/dist");
    replayed(&gate, "app:types").green();
    assert!(gate.has("app/dist/index.js") && gate.has("lib/dist/index.d.ts"));
    gate.write("lib/src/index.ts", "export const one: string = '1';\n");
    gate.check("--only types").red("app:types").says("app/src/index.ts");
}

#[test]
fn tsc_leaves_no_javascript_among_the_sources() {
    let gate = project(&["typescript"]);
    write_all(&gate, &[SOURCE, ("tsconfig.json", r#"{"compilerOptions": {"lib": ["es5"]}}"#)]);
    fresh(&gate, "types").green();
    replayed(&gate, "types").green();
    assert!(!gate.has("src/index.js"));
}

const VITE_CONFIG: File = ("vite.config.ts", "export const port: number = 1;\n");
const VITE_PROJECTS: [File; 2] = [
    (
        "tsconfig.json",
        r#"{"compilerOptions": {"noEmit": true, "lib": ["es5"], "pretty": true}, "include": ["src"],
            "references": [{"path": "./tsconfig.node.json"}]}"#,
    ),
    (
        "tsconfig.node.json",
        r#"{"compilerOptions": {"composite": true, "lib": ["es5"]}, "include": ["vite.config.*"]}"#,
    ),
];

#[test]
fn tsc_checks_the_project_of_a_bundlers_config_and_leaves_nothing_beside_it() {
    for install in [".", "alt", "old"] {
        let gate = project(&[]);
        link(&gate, &toolbox(&gate).join(install), "typescript");
        write_all(&gate, &[SOURCE, VITE_CONFIG]);
        write_all(&gate, &VITE_PROJECTS);
        fresh(&gate, "types").green();
        replayed(&gate, "types").green();
        assert_eq!(
            gate.sh("find . -maxdepth 1 -name 'vite*' -o -name '*.tsbuildinfo'").trim(),
            "./vite.config.ts"
        );
        for (file, text) in [SOURCE, VITE_CONFIG] {
            gate.backdate(file, "number", "string");
            fresh(&gate, "types").red("types").says(&format!("{file}:1:14"));
            gate.write(file, text);
        }
        gate.write(VITE_CONFIG.0, "export const Plugin = class { private name = 1 };\n");
        fresh(&gate, "types").red("types").says("TS4094");
    }
}

#[test]
fn tsc_builds_the_project_of_a_bundlers_config_where_another_needs_its_output() {
    let gate = project(&["typescript"]);
    write_all(&gate, &[SOURCE, VITE_CONFIG]);
    write_all(&gate, &VITE_PROJECTS);
    gate.edit("tsconfig.json", r#"["src"]"#, r#"["src", "*.ts"]"#);
    gate.check("--only types").green();
    assert!(gate.has("vite.config.d.ts"));

    write_all(&gate, &VITE_PROJECTS);
    gate.write(
        SOURCE.0,
        "import { port } from '../vite.config';\nexport const n: number = port;\n",
    );
    gate.write(VITE_CONFIG.0, "export const port: string = '1';\n");
    gate.check("--only types").red("types").says("TS2322");
}

#[test]
fn tsc_builds_the_project_of_a_config_that_sources_may_import() {
    let gate = project(&["typescript"]);
    write_all(&gate, &[VITE_CONFIG, ("tailwind.config.ts", "export const gap = 1;\n")]);
    write_all(&gate, &VITE_PROJECTS);
    gate.edit("tsconfig.node.json", r#"["vite"#, r#"["tailwind.config.ts", "vite"#);
    gate.write(SOURCE.0, "export { gap } from '../tailwind.config';\n");
    gate.check("--only types").green();
}

#[test]
fn tsc_builds_the_project_of_a_bundlers_config_whose_declarations_go_elsewhere() {
    let gate = project(&["typescript"]);
    write_all(&gate, &VITE_PROJECTS);
    gate.edit("tsconfig.node.json", r#""lib""#, r#""declarationDir": "dist", "lib""#);
    gate.write("dist/vite.config.d.ts", "export declare const port: number;\n");
    gate.write(VITE_CONFIG.0, "export const port: string = '1';\n");
    gate.write(
        SOURCE.0,
        "import { port } from '../vite.config';\nexport const n: number = port;\n",
    );
    gate.check("--only types").red("types").says("TS2322");
}

#[test]
fn a_tsc_of_unknown_version_is_not_trusted_with_no_emit() {
    let mut gate = project(&[]);
    let old = toolbox(&gate).join("old/node_modules/.bin/tsc");
    std::os::unix::fs::symlink(old, gate.add_to_path("bin").join("tsc")).unwrap();
    write_all(&gate, &VITE_PROJECTS);
    write_all(&gate, &[SOURCE, (VITE_CONFIG.0, "export const P = class { private a = 1 };\n")]);
    gate.check("--only types").red("types").says("TS4094");
}

#[test]
fn an_out_dir_that_holds_sources_does_not_hide_them() {
    let gate = project(&["typescript"]);
    let config =
        r#"{"compilerOptions": {"outDir": "src", "lib": ["es5"]}, "files": ["src/a.d.ts"]}"#;
    write_all(&gate, &[("tsconfig.json", config), ("src/a.d.ts", "declare const a: number;\n")]);
    fresh(&gate, "types").green();
    gate.edit("src/a.d.ts", "number", "Missing");
    fresh(&gate, "types").red("types");
}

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
    let cached = json!({ "cached": true });
    fresh(&gate, "format").green();
    gate.check_with(&[("BARE", "1")], "--only format").green().shows("format", cached);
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
    let argv = ["pnpm", "--config.verify-deps-before-run=false", "exec", "oxlint", "--format=json"];
    case.prove(&project(&["oxlint"]))
        .shows("lint", json!({ "argv": argv, "output_file": "lint.json" }));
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
