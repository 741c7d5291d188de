//! tsc: its verdicts in each layout, and that git shows nothing of it.

use serde_json::{Value, json};

use super::node::{amend, link, project, toolbox, write_json};
use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::{Gate, plus};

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
fn tsc_leaves_no_trace_that_its_config_asks_for() {
    for more in ["", r#", "composite": true"#] {
        let gate = project(&["typescript"]);
        let options = format!(r#""lib": ["es5"], "types": [], "generateTrace": "trace"{more}"#);
        gate.write(SOURCE.0, SOURCE.1);
        gate.write("tsconfig.json", format!(r#"{{"compilerOptions": {{{options}}}}}"#));
        gate.commit();
        fresh(&gate, "types").green();
        assert_eq!(gate.sh("git status --porcelain"), "", "{more}");
    }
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
    gate.check("--only own").green();
    gate.backdate(SOURCE.0, "number", "string");
    gate.check("--only own").red("own");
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
fn an_out_dir_that_holds_sources_does_not_hide_them() {
    let gate = project(&["typescript"]);
    let config =
        r#"{"compilerOptions": {"outDir": "src", "lib": ["es5"]}, "files": ["src/a.d.ts"]}"#;
    write_all(&gate, &[("tsconfig.json", config), ("src/a.d.ts", "declare const a: number;\n")]);
    fresh(&gate, "types").green();
    gate.edit("src/a.d.ts", "number", "Missing");
    fresh(&gate, "types").red("types");
}

/// The toolbox's TypeScript 7, 6 and 5.4.
const INSTALLS: [&str; 3] = [".", "alt", "old"];
const UNDECLARABLE: &str = "export const Plugin = class { private name = 1 };\n";

/// Git ignores only the install.
fn with_tsc(install: &str) -> Gate {
    let gate = project(&[]);
    gate.write(".gitignore", "node_modules/\n");
    link(&gate, &toolbox(&gate).join(install), "typescript");
    gate
}

fn tsconfig(gate: &Gate, path: &str, options: Value, rest: Value) {
    let options = plus(json!({ "lib": ["es5"], "types": [], "module": "nodenext" }), options);
    write_json(gate, path, &plus(json!({ "compilerOptions": options }), rest));
}

/// Green and replayed, then red for `fault`. `fresh` also holds each run to what git shows.
#[track_caller]
fn is_green_until(gate: &Gate, (path, text): (&str, &str), error: &str) {
    gate.commit();
    fresh(gate, "types").green();
    replayed(gate, "types").green();
    let before = gate.read(path);
    gate.write(path, text);
    fresh(gate, "types").red("types").says(error);
    gate.write(path, before);
}

#[test]
fn a_lone_project_emits_nothing_wherever_it_would() {
    for install in INSTALLS {
        let gate = with_tsc(install);
        write_all(&gate, &[SOURCE, ("dist/index.js", "// A committed bundle.\n")]);
        for options in [
            json!({ "outDir": "dist", "rootDir": "src", "sourceMap": true }),
            json!({ "composite": true, "emitDeclarationOnly": true }),
            json!({ "declaration": true, "declarationDir": "dist", "rootDir": "src" }),
            json!({ "incremental": true, "pretty": true }),
        ] {
            let (fault, error) = match options.get("composite").or(options.get("declaration")) {
                Some(_) => (UNDECLARABLE, "TS4094"),
                None => ("export const one: string = 1;\n", "src/index.ts:1:14"),
            };
            tsconfig(&gate, "tsconfig.json", options, json!({ "include": ["src"] }));
            is_green_until(&gate, (SOURCE.0, fault), error);
        }
    }
}

#[test]
fn a_lone_project_leaves_ignored_output_alone_unless_tsc_builds_it() {
    let gate = project(&["typescript"]);
    write_all(&gate, &[SOURCE, TSCONFIG, BASE, ("dist/index.js", "bundle")]);
    fresh(&gate, "types").green();
    assert_eq!(gate.read("dist/index.js"), "bundle");
    // Tests that run this output must not find an old one.
    amend(&gate, json!({ "scripts": { "build": "rimraf dist && tsc" } }));
    fresh(&gate, "types").green();
    assert!(gate.read("dist/index.js").contains("one = 1"));
}

#[test]
fn a_referenced_project_that_would_emit_among_its_sources_is_still_checked() {
    for install in INSTALLS {
        let gate = with_tsc(install);
        let root =
            json!({ "include": ["src"], "references": [{ "path": "./tsconfig.node.json" }] });
        tsconfig(&gate, "tsconfig.json", json!({ "noEmit": true }), root);
        let only = json!({ "include": ["vite.config.*"] });
        tsconfig(&gate, "tsconfig.node.json", json!({ "composite": true }), only);
        gate.write("vite.config.ts", "export const port = 1;\n");
        gate.write(SOURCE.0, "import { port } from '../vite.config.js';\nport.toFixed();\n");
        is_green_until(&gate, ("vite.config.ts", "export const port = '1';\n"), "src/index.ts:2");
        gate.write("vite.config.ts", UNDECLARABLE);
        fresh(&gate, "types").red("types").says("TS4094");
    }
}

/// `app` imports `lib` by its name, which leads to `lib/dist`.
fn workspace(install: &str, manifest: Value) -> Gate {
    let gate = with_tsc(install);
    write_json(&gate, "tsconfig.json", &json!({ "files": [], "references": [{ "path": "app" }] }));
    let options = json!({ "composite": true, "rootDir": "src", "outDir": "dist" });
    tsconfig(&gate, "lib/tsconfig.json", options.clone(), json!({ "include": ["src"] }));
    let rest = json!({ "include": ["src"], "references": [{ "path": "../lib" }] });
    tsconfig(&gate, "app/tsconfig.json", options, rest);
    write_json(
        &gate,
        "lib/package.json",
        &plus(json!({ "name": "lib", "type": "module" }), manifest),
    );
    gate.sh("ln -s ../lib node_modules/lib");
    gate.write("lib/src/index.ts", "export const one = 1;\n");
    gate.write("app/src/index.ts", "import { one } from 'lib';\none.toFixed();\n");
    gate
}

#[test]
fn an_install_counts_by_what_the_compiler_asked_of_it() {
    let gate = project(&["typescript"]);
    let target = |root: &str| json!({ "lang": "ts", "root": root });
    gate.configure(json!({ "targets": { "app": target("app"), "own": target("own") } }));
    let options = json!({ "noEmit": true, "noImplicitAny": false, "module": "preserve" });
    tsconfig(&gate, "app/tsconfig.json", options, json!({ "include": ["*.ts"] }));
    let source =
        "import { one } from 'typed';\nimport { a } from 'plain';\nimport { b } from 'own';
        one.toFixed(a + b);\n";
    gate.write("app/a.ts", source);
    gate.write("node_modules/typed/index.d.ts", "export const one: number;\n");
    gate.write("node_modules/plain/index.js", "");
    gate.write("own/index.js", "");
    gate.sh("ln -s ../own node_modules/own");
    fresh(&gate, "app:types").green();

    gate.write("node_modules/other/index.d.ts", "export {};\n");
    gate.write("pnpm-lock.yaml", "lockfileVersion: \"9.0\"\n# other\n");
    replayed(&gate, "app:types").green();
    for (change, undo) in [
        ("sed -i s/number/string/ typed/index.d.ts", "sed -i s/string/number/ typed/index.d.ts"),
        ("rm plain/index.js", ": >plain/index.js"),
        ("rm own/index.js", ": >own/index.js"),
        ("ln -sfn other own", "ln -sfn ../own own"),
        ("mkdir -p @types/plain; cp other/* @types/plain", "rm -r @types"),
    ] {
        gate.sh(&format!("cd node_modules; {change}"));
        fresh(&gate, "app:types").red("app:types");
        gate.sh(&format!("cd node_modules; {undo}"));
        replayed(&gate, "app:types").green();
    }
}

#[test]
fn a_package_whose_output_git_would_show_is_checked_by_its_sources() {
    let fault = ("lib/src/index.ts", "export const one = '1';\n");
    for (install, manifest) in INSTALLS.into_iter().zip([
        json!({ "exports": { ".": { "types": "./dist/index.d.ts", "default": "./dist/index.js" } } }),
        json!({ "exports": "./dist/index.js" }),
        json!({ "types": "dist/index.d.ts" }),
    ]) {
        let gate = workspace(install, manifest);
        is_green_until(&gate, fault, "app/src/index.ts:2");
        // Once it is committed, an ignore rule changes nothing.
        gate.write("lib/dist/index.d.ts", "export declare const one: number;\n");
        gate.commit();
        gate.write(".gitignore", "node_modules/\ndist/\n");
        is_green_until(&gate, fault, "app/src/index.ts:2");
    }
}

#[test]
fn committed_declarations_that_are_out_of_date_pass_nothing() {
    for (install, import) in
        INSTALLS.into_iter().zip(["../../lib/dist/index.js", "#lib", "../../lib/dist/index.js"])
    {
        let gate = workspace(install, json!({}));
        let mut app = gate.json("app/tsconfig.json");
        app["compilerOptions"]["paths"] = json!({ "#lib": ["../lib/dist/index.d.ts"] });
        write_json(&gate, "app/tsconfig.json", &app);
        gate.edit("app/src/index.ts", "'lib'", &format!("'{import}'"));
        gate.sh("node_modules/.bin/tsc -b");
        let error = if import == "#lib" {
            "app/src/index.ts:2"
        } else {
            "lib/dist/index.d.ts is out of date"
        };
        is_green_until(&gate, ("lib/src/index.ts", "export const one = '1';\n"), error);
    }
}

#[test]
fn a_packages_own_imports_lead_to_its_sources_past_its_committed_declarations() {
    let imports = json!({ "#own": { "types": "./types/own.d.ts", "default": "./dist/own.js" } });
    let gate =
        workspace(".", json!({ "exports": { "types": "./types/index.d.ts" }, "imports": imports }));
    gate.edit("lib/tsconfig.json", r#""outDir""#, r#""declarationDir": "types", "outDir""#);
    write_all(
        &gate,
        &[("lib/src/index.ts", "export { one } from '#own';\n"), ("lib/src/own.ts", SOURCE.1)],
    );
    gate.sh("node_modules/.bin/tsc -b");
    is_green_until(&gate, ("lib/src/own.ts", "export const one = '1';\n"), "app/src/index.ts:2");
}

#[test]
fn a_shared_config_is_found_through_its_packages_exports() {
    let gate = workspace(".", json!({ "exports": "./dist/index.js" }));
    let manifest = json!({ "exports": { "./*": { "default": "./configs/*.json" } } });
    write_json(&gate, "node_modules/@own/style/package.json", &manifest);
    let options =
        json!({ "composite": true, "rootDir": "${configDir}/src", "outDir": "${configDir}/dist" });
    let include = json!({ "include": ["${configDir}/src"] });
    tsconfig(&gate, "node_modules/@own/style/configs/base.json", options, include);
    write_json(&gate, "lib/tsconfig.json", &json!({ "extends": "@own/style/base" }));
    is_green_until(&gate, ("lib/src/index.ts", "export const one = '1';\n"), "app/src/index.ts:2");
}

#[test]
fn a_build_refreshes_the_output_that_git_ignores_and_keeps_its_record_out_of_sight() {
    for install in INSTALLS {
        let gate = workspace(install, json!({ "exports": "./dist/index.js" }));
        gate.write(".gitignore", "node_modules/\ndist/\n");
        is_green_until(&gate, ("app/src/index.ts", UNDECLARABLE), "TS4094");
        assert!(gate.read("lib/dist/index.js").contains("one = 1"));
    }
}

#[test]
fn a_build_emits_beside_sources_while_git_ignores_each_such_file() {
    let gate = workspace(".", json!({ "exports": "./src/index.js" }));
    let options = json!({ "composite": true, "sourceMap": true });
    tsconfig(&gate, "lib/tsconfig.json", options, json!({ "include": ["src/*"] }));
    gate.write(".gitignore", "node_modules/\ndist/\n/lib/src/index.js*\n/lib/src/*.d.ts\n");
    gate.write("lib/src/unlisted/a.ts", "export const a = 1;\n");
    is_green_until(&gate, ("lib/src/index.ts", "export * from './unlisted/a.js';\n"), "TS6307");
    gate.check("--only types").green();
    assert!(gate.read("lib/src/index.js").contains("one = 1"));
    gate.write("lib/src/two.ts", "export const two = 2;\n");
    is_green_until(&gate, ("lib/src/index.ts", "export const one = '1';\n"), "app/src/index.ts:2");
}

#[test]
fn a_config_of_ours_keeps_what_a_project_takes_from_its_own_directory() {
    for install in &INSTALLS[..2] {
        let gate = workspace(install, json!({ "exports": "./dist/index.js" }));
        let options = json!({
            "composite": true, "outDir": "${configDir}/dist", "types": ["./own", "near"],
            "paths": { "@/*": ["${configDir}/src/*"] },
        });
        tsconfig(&gate, "base.json", options, json!({}));
        let config = json!({ "extends": "../base.json", "references": [{ "path": "../lib" }] });
        write_json(&gate, "app/tsconfig.json", &config);
        write_all(
            &gate,
            &[
                ("app/own.d.ts", "declare const own: number;\n"),
                ("app/node_modules/@types/near/index.d.ts", "declare const near: number;\n"),
                ("app/dist/old.ts", "const old: string = 1;\n"),
                ("app/src/two.ts", "export const two = own + near;\n"),
                ("app/unimported.ts", "export { two } from '@/two.js';\n"),
            ],
        );
        is_green_until(&gate, ("app/unimported.ts", "export { no } from '@/two.js';\n"), "TS2305");
    }
}

#[test]
fn what_a_build_emits_beside_a_source_outside_its_root_is_undone() {
    let gate = workspace(".", json!({ "exports": "./dist/index.js" }));
    gate.write(".gitignore", "node_modules/\ndist/\n");
    write_all(&gate, &[("far/a.ts", "export const a = 1;\n"), ("far/a.js", "// By hand.\n")]);
    is_green_until(&gate, ("app/src/index.ts", "export { a } from '../../far/a.js';\n"), "TS6059");
    assert_eq!(gate.read("far/a.js"), "// By hand.\n");
}

#[test]
fn a_grandfathered_error_hides_none_in_declarations() {
    let own = json!({ "command": "pnpm", "args": ["exec", "tsc", "--noEmit"], "name": "tsc" });
    for (install, entry, options) in [
        (".", json!("tsc"), json!({ "declaration": true, "noEmit": true })),
        ("alt", json!("tsc"), json!({ "composite": true })),
        ("old", json!("tsc"), json!({ "composite": true })),
        (".", own, json!({ "declaration": true })),
    ] {
        let gate = with_tsc(install);
        gate.configure(json!({ "checks": { "types": entry } }));
        tsconfig(&gate, "tsconfig.json", options, json!({}));
        write_all(&gate, &[("a.ts", "export const a: number = '';\n"), ("old.ts", UNDECLARABLE)]);
        gate.check("baseline").green();
        gate.check("--only types").green().shows("types", json!({ "baselined": 2 }));
        gate.write("new.ts", UNDECLARABLE);
        gate.check("--only types").red("types").says("new.ts:TS4094");
        gate.remove("new.ts");
        gate.remove("a.ts");
        gate.check("--only types").green().shows("types", json!({ "baselined": 1 }));
    }
}

#[test]
fn a_script_that_would_hide_an_error_in_declarations_is_not_masked() {
    let gate = with_tsc(".");
    let types = json!({ "command": "pnpm", "args": ["run", "types"], "name": "tsc" });
    gate.configure(json!({ "checks": { "types": types } }));
    amend(&gate, json!({ "scripts": { "types": "tsc --noEmit -p lib" } }));
    gate.write("lib/a.ts", "export const a: number = '';\n");
    tsconfig(&gate, "lib/tsconfig.json", json!({}), json!({}));
    gate.check("baseline").green();
    gate.check("--only types").green();
    tsconfig(&gate, "lib/tsconfig.json", json!({ "declaration": true }), json!({}));
    gate.check("--only types").red("types").says("errors in declarations");
}
