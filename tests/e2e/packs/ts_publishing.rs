//! The ts pack's checks of what a package builds and publishes, and its audit.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::node::{amend, project};
use super::{Case, File, audited, fresh, replayed, write_all};
use crate::gate::support::Gate;

const BUILT: &[File] = &[
    ("README.md", "# App\n"),
    ("dist/index.js", "export const one = 1;\n"),
    ("dist/index.d.ts", "export declare const one: number;\n"),
];

fn package(tools: &[&str]) -> Gate {
    let gate = project(tools);
    let exports = json!({ ".": { "types": "./dist/index.d.ts", "default": "./dist/index.js" } });
    amend(&gate, json!({ "exports": exports, "files": ["dist"] }));
    gate
}

#[test]
fn build_keeps_what_it_wrote_for_the_checks_after_it() {
    let gate = package(&[]);
    amend(
        &gate,
        json!({ "scripts": { "build": "node --check src/index.js && mkdir -p dist && cp src/index.js dist" } }),
    );
    gate.write("src/index.js", BUILT[1].1);
    gate.check("--only build,smoke").green().selected("build smoke");
    gate.remove("dist");
    let cached = json!({ "cached": true });
    gate.check("--only build,smoke").green().shows("build", cached.clone()).shows("smoke", cached);
    assert_eq!(gate.read("dist/index.js"), BUILT[1].1);
    gate.edit("package.json", "cp src", "cp -f src");
    fresh(&gate, "build").green().because("build", "package.json");
    gate.write("src/index.js", "export const = ;\n");
    fresh(&gate, "build").red("build").because("build", "not stored");
    assert!(gate.read(".check/build.stderr.txt").contains("src/index.js"));
}

#[test]
fn publint() {
    let case = Case {
        adapter: "publint",
        check: "publint",
        files: BUILT,
        configs: &[("~/.npmrc", "fund=false\n")],
        fault: ("dist/.npmignore", "index.js\n"),
        names: Some("dist/index.js"),
        stores_failure: false,
        ..Case::EMPTY
    };
    let gate = package(&["publint"]);
    gate.write("package-lock.json", "{}");
    gate.remove("pnpm-lock.yaml");
    case.prove(&gate);
}

#[test]
fn attw_takes_a_profile() {
    let gate = package(&["@arethetypeswrong/cli"]);
    write_all(&gate, BUILT);
    gate.configure(json!({ "checks": { "attw": { "use": "attw", "profile": "esm-only" } } }));
    gate.write("app-1.0.0.tgz", "A release that is committed.");
    fresh(&gate, "attw").green();
    replayed(&gate, "attw").green();
    audited(&gate, "attw");
    gate.configure(json!({}));
    fresh(&gate, "attw").red("attw").says("CJSResolvesToESM");
    gate.write(".attw.json", r#"{"ignoreRules": ["cjs-resolves-to-esm", "no-resolution"]}"#);
    fresh(&gate, "attw").green();
}

#[test]
fn pack_under_pnpm_and_npm() {
    for manager in ["pnpm", "pnpm@9.0.6", "npm"] {
        let gate = package(&[]);
        amend(&gate, json!({ "packageManager": manager, "scripts": { "prepack": "exit 1" } }));
        let case = Case {
            adapter: "pack",
            check: "pack",
            files: BUILT,
            fault: ("dist/index.test.js", ""),
            stores_failure: false,
            ..Case::EMPTY
        };
        case.prove(&gate).shows("pack", json!({ "origin": "built-in", "argv": null }));
        gate.sh("rm dist/index.d.ts; mv README.md readme.md");
        fresh(&gate, "pack").red("pack");
        let forbidden = json!([{ "path": "dist/index.test.js", "pattern": "*.test.*" }]);
        let report = json!({ "ok": false, "missing": ["dist/index.d.ts"], "forbidden": forbidden });
        assert_eq!(gate.json(".check/pack.json"), report);
    }
}

#[test]
fn pack_passes_on_the_managers_complaint() {
    let gate = package(&[]);
    gate.write("package.json", r#"{"name": "app"}"#);
    fresh(&gate, "pack").red("pack").says("version is not defined");
}

#[test]
fn smoke_holds_a_package_to_its_types() {
    let case = Case {
        adapter: "smoke",
        check: "smoke",
        files: &[
            (
                "dist/index.js",
                "console.log('{');\nsetInterval(() => {}, 9);\nexport const one = 1, two = 2;\n",
            ),
            (
                "dist/index.d.ts",
                "export { a as one, Shape } from './a.js';\nexport * from './b.js';\n",
            ),
            ("dist/a.d.ts", "export declare const a: 1;\nexport interface Shape {}\n"),
            (
                "dist/b.d.ts",
                "declare function two(): 2;\nexport declare const enum E {}\nexport { two };\n",
            ),
        ],
        fault: ("dist/index.js", "export const one = 1;\n"),
        names: Some("`two`"),
        stores_failure: false,
        ..Case::EMPTY
    };
    let gate = package(&[]);
    case.prove(&gate);
    write_all(&gate, case.files);
    gate.check("--no-cache --only smoke").green();
    assert!(!gate.has(".check/smoke-probe.mjs"));
}

#[test]
fn smoke_fails_a_package_that_is_unbuilt_exits_early_or_cannot_be_required() {
    let gate = package(&[]);
    fresh(&gate, "smoke").red("smoke").says("./dist/index.js is missing");
    gate.write("dist/index.js", "process.exit(0);\n");
    fresh(&gate, "smoke").red("smoke").says("before the package had loaded");

    write_all(&gate, &[BUILT[1], ("dist/index.cjs", "throw new Error('broken');\n")]);
    let both = json!({ "import": "./dist/index.js", "require": "./dist/index.cjs" });
    amend(
        &gate,
        json!({ "exports": { ".": both, "./*": "./dist/*", "./package.json": "./package.json" } }),
    );
    fresh(&gate, "smoke").red("smoke").says("require: broken");
    assert_eq!(gate.json(".check/smoke.json")["skipped"].as_array().unwrap().len(), 2);

    amend(&gate, json!({ "exports": null }));
    fresh(&gate, "smoke").red("smoke").says("no `exports` or `main`");
}

macro_rules! page {
    ($kind:literal) => {
        concat!(
            "# Use\n\n```ts\nnot checked\n```\n\n<!-- snippet: check -->\n```ts\n",
            "import { one } from 'app';\nconst n: ",
            $kind,
            " = one;\n```\n"
        )
    };
}

const TSCONFIG: File = (
    "tsconfig.json",
    r#"{"compilerOptions": {"module": "nodenext", "composite": true, "rootDir": "src",
        "outDir": "dist", "lib": ["es5"]}, "include": ["src"]}"#,
);

const SNIPPETS: Case = Case {
    adapter: "snippets",
    check: "snippets",
    files: &[
        TSCONFIG,
        ("src/index.ts", "export const one = 1;\n"),
        ("docs/use.md", page!("number")),
    ],
    fault: ("docs/use.md", page!("string")),
    names: Some("docs/use.md:10"),
    stores_failure: false,
    ..Case::EMPTY
};

#[test]
fn snippets_compile_against_the_sources() {
    let gate = package(&["typescript"]);
    SNIPPETS.prove(&gate);
    let report = json!({ "ok": false, "checked": 1, "skipped": 1, "mode": "src" });
    assert_eq!(gate.json(".check/snippets.json"), report);
    gate.remove("docs");
    fresh(&gate, "snippets").red("snippets").says("<!-- snippet: check -->");
}

#[test]
fn snippets_dist_compiles_against_the_build() {
    let gate = package(&["typescript"]);
    gate.configure(json!({ "checks": { "snippets": "snippets-dist" } }));
    write_all(&gate, BUILT);
    let fault = ("dist/index.d.ts", "export declare const one: string;\n");
    Case { adapter: "snippets-dist", fault, ..SNIPPETS }.prove(&gate);
}

#[test]
fn an_audit_fails_at_its_level_and_is_never_replayed() {
    let mut gate = project(&[]);
    let lock = "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      left:\n        \
                specifier: 1.0.0\n        version: 1.0.0\npackages:\n  left@1.0.0:\n    \
                resolution: {integrity: sha512-AAAA}\nsnapshots:\n  left@1.0.0: {}\n";
    gate.write("pnpm-lock.yaml", lock);
    let advisory = |severity| {
        let url = "https://example.invalid/advisories/GHSA-2222-2222-2222";
        json!({ "left": [{ "id": 1, "url": url, "title": "Leaks", "severity": severity, "vulnerable_versions": "*" }] })
    };
    gate.set_env(
        "pnpm_config_registry",
        registry(vec![advisory("moderate"), advisory("high"), json!("?")]),
    );
    fresh(&gate, "security").green();
    fresh(&gate, "security")
        .red("security")
        .shows("security", json!({ "output_file": "security.json" }));
    fresh(&gate, "security").red("security").shows("security", json!({ "exit_code": -1 }));
}

/// The address of a server on loopback that gives these answers to audits, one after another.
fn registry(answers: Vec<Value>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut answers = answers.into_iter();
        for stream in listener.incoming() {
            let mut reader = BufReader::new(stream.unwrap());
            let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
            reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let answer = head[0].starts_with("post").then(|| answers.next()).flatten();
            let status = if answer.is_some() { "200 OK" } else { "404 Not Found" };
            let body = answer.unwrap_or_default().to_string();
            let head = format!("Content-Length: {}\r\nConnection: close", body.len());
            write!(reader.get_mut(), "HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").unwrap();
        }
    });
    address
}
