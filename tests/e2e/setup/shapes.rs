//! Each shape that `init` scaffolds is installed as its next steps say, and is green.
//!
//! The tests cannot download, so pnpm installs from the toolbox's store and `mise link` stands in for
//! `mise install`.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::gate::support::{CONFIG, Gate};

/// Quotes, spaces, a variable, a template's key, and words that spell checkers reject.
const ODD_NAME: &str = r#"Teh "qwxz" $HOME {{stem}} it's"#;
const TS_CHECKS: &str = "types lint struct dead test docs links spell typecheck-tests";
const GO_CHECKS: &str =
    "app:types app:format app:lint app:test struct docs links spell unclaimed undeclared";
const RUST_CHECKS: &str = "app:types app:format app:lint app:dead app:test app:snippets struct docs links spell unclaimed undeclared";

#[test]
fn ts_flat() {
    let gate = ts(&["--name", ODD_NAME, "--author", "A \"B\" \\ C"]);
    assert_eq!(gate.json("package.json")["author"], "A \"B\" \\ C");
    assert!(gate.read("README.md").starts_with(&format!("# `{ODD_NAME}`\n")));
    gate.write("src/__tests__/typed.test.ts", "export const count: number = 'one';\n");
    gate.check("--only types,typecheck-tests").red("typecheck-tests");
}

#[test]
fn ts_monorepo() {
    let gate = ts(&["--shape", "monorepo", "--name", "shop", "--scope", "@acme"]);
    gate.edit("libs/core/src/index.ts", "./shop.js", "../../../apps/shop/src/shop.js");
    gate.check("--only dead").red("dead").says("boundary_violations");
}

#[test]
fn ts_hybrid() {
    let gate = ts(&["--shape", "hybrid", "--license", "Apache-2.0"]);
    assert!(gate.read("LICENSE").ends_with("repo\nSPDX-License-Identifier: Apache-2.0\n"));
    gate.edit("packages/core/src/repo.ts", "Hello", "Bye");
    gate.check("--only test").red("test").says("greets everyone");
}

#[test]
fn go_module() {
    let gate = native(&["--lang", "go", "--name", ODD_NAME], GO_CHECKS);
    gate.check("init --lang go --force").exits(2).says("there is one here");
}

#[test]
fn go_workspace() {
    native(&["--lang", "go", "--shape", "workspace", "--module", "example.org/a/b"], GO_CHECKS);
}

#[test]
fn rust_crate() {
    native(&["--lang", "rust", "--name", ODD_NAME], RUST_CHECKS);
}

#[test]
fn rust_workspace() {
    native(&["--lang", "rust", "--shape", "workspace", "--name", "3 self"], RUST_CHECKS);
}

#[test]
fn a_refusal_or_a_dry_run_writes_nothing() {
    let gate = Gate::new();
    gate.write("README.md", "mine\n");
    gate.check("init").exits(2).says("has its own .gitignore, README.md");
    for (args, cause) in [
        ("--lang go --shape flat", "it has module, workspace"),
        ("--lang python", "--lang takes ts, go or rust"),
        ("--scope a/b", "--scope takes"),
        ("--lang go --module a//b", "no path like"),
        ("--license \"", "--license takes"),
        (&format!("--name {}", "x".repeat(201)), "1 to 200 bytes"),
    ] {
        gate.check(&format!("init --force {args}")).exits(2).says(cause);
    }
    gate.check("init --force --dry-run").green().says("kept your README.md").says("create LICENSE");
    gate.write(".claude/settings.json", "{");
    gate.check("init --force").exits(2).says(".claude/settings.json");
    assert_eq!(gate.sh("ls -A | xargs; cat README.md"), ".claude .git .gitignore README.md\nmine");

    gate.write(".claude/settings.json", "{ \"model\": \"mine\" } // why\n");
    gate.write("AGENTS.md", "# Mine\n");
    gate.write(".gitignore", "# mine\r\n.env");
    gate.check("init --force").green();
    let rules = gate.read(".gitignore");
    assert!(rules.starts_with("# mine\r\n.env\r\n") && rules.contains(".check/\r\n"), "{rules}");
    assert_eq!(gate.read("README.md"), "mine\n");
    assert!(gate.read("AGENTS.md").starts_with("# Mine\n\n<!-- checkride:begin"));
    let settings = gate.read(".claude/settings.json");
    assert!(["mine", "// why", "checkride gate"].iter().all(|it| settings.contains(it)));
}

#[test]
fn each_rule_is_red_on_what_breaks_it_and_on_nothing_else() {
    let deep = "no-deep-sibling-import";
    let ts: &[Case] = &[
        (deep, "src/a/import.ts", "import { x } from '../b/inner.js';"),
        (deep, "src/a/far.ts", "import type { X } from '../../b/c/index.js';"),
        (deep, "src/down.ts", "import { x } from './b/inner.js';"),
        (deep, "src/a/index.ts", "export { x } from '../b/inner.js';"),
        (deep, "src/a/star.ts", "export * from \"../b/inner.js\";"),
        (deep, "src/a/lazy.ts", "await import('../b/inner.js');"),
        (deep, "src/a/template.ts", "await import(`../b/${name}.js`);"),
        (deep, "src/a/type.ts", "type X = import('../b/inner.js').X;"),
        (deep, "src/a/require.ts", "require('../b/inner.js');"),
        (deep, "src/a/dot.ts", "import './../b/inner.js';"),
        ("", "src/a/fine.ts", "import '../b/index.js'; import './own.js'; import '../top.js';"),
        ("", "src/a/text.ts", "import 'lib/deep/x.js'; read('../b/inner');"),
        ("", "src/a/__tests__/a.test.ts", "import 'vitest'; import '../../../test/helpers/x.js';"),
        ("no-logic-in-barrel", "src/c/index.ts", "export const x = 1;"),
        ("no-logic-in-barrel", "src/d/index.ts", "export function x() {}"),
        ("", "src/e/index.ts", "export * from './e.js'; export type { E } from './e.js';"),
        ("require-js-extension", "src/bare.ts", "import { x } from './other';"),
        ("require-js-extension", "src/bare-export.ts", "export { x } from './other';"),
        ("require-js-extension", "src/bare-lazy.ts", "await import('./other');"),
        ("no-default-export", "src/default.ts", "export default 1;"),
        ("no-default-export", "src/renamed.ts", "export { x as default };"),
        ("", "src/named.ts", "export { default as x } from './other.js';"),
        ("no-class", "src/class.ts", "export class A {}"),
        ("no-class", "src/expression.ts", "export const A = class {};"),
        ("colocate-unit-tests", "src/beside.test.ts", "run();"),
        ("tests-dir-is-src-only", "lib/__tests__/a.test.ts", "run();"),
        ("test-dir-layout", "test/loose.test.ts", "run();"),
        ("", "test/e2e/fine.test.ts", "run();"),
        ("no-spec-suffix", "src/__tests__/a.spec.ts", "run();"),
        ("src-never-imports-test", "src/helper.ts", "import '../test/helpers/x.js';"),
        ("src-never-imports-test", "src/runner.ts", "export { expect } from 'vitest';"),
    ];
    let go: &[Case] = &[
        ("go-no-dot-import", "a/dot.go", "package a\nimport . \"fmt\""),
        ("go-no-import-alias", "a/alias.go", "package a\nimport (\n\tf \"fmt\"\n)"),
        ("go-no-init-func", "a/init.go", "package a\nfunc init() {}"),
        ("", "a/main.go", "package main\nimport _ \"embed\"\nfunc init() {}"),
        ("", "a/kept.go", "package a\n// ast-grep-ignore: go-no-import-alias\nimport f \"fmt\""),
    ];
    let rust: &[Case] = &[
        ("rust-no-glob-import", "src/glob.rs", "use std::io::*;"),
        ("rust-no-glob-import", "src/nested.rs", "use std::{fs, io::*};"),
        ("rust-no-glob-import", "src/parent.rs", "use super::*;"),
        ("rust-no-glob-reexport", "src/public.rs", "pub use inner::*;"),
        ("rust-no-glob-reexport", "src/limited.rs", "pub(crate) use inner::{a::*, b};"),
        ("", "src/fine.rs", "use std::io::prelude::*;\nmod tests { use super::*; }"),
    ];
    for (lang, cases) in [("ts", ts), ("go", go), ("rust", rust)] {
        let gate = generated(&["--lang", lang]);
        cases.iter().for_each(|(_, path, text)| gate.write(path, format!("{text}\n")));
        let scan = gate.run("ast-grep", &["scan", "--json=compact"]).exits(1);
        let found: Vec<Value> = serde_json::from_str(&scan.stdout).unwrap();
        let text = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
        let found =
            BTreeSet::from_iter(found.iter().map(|it| (text(it, "ruleId"), text(it, "file"))));
        let broken = cases.iter().filter(|(rule, ..)| !rule.is_empty());
        assert_eq!(found, broken.map(|it| (it.0.to_owned(), it.1.to_owned())).collect());
        let rules = gate.sh("find rules -name '*.yml' -exec basename {} .yml ';'");
        assert_eq!(BTreeSet::from_iter(rules.lines()), found.iter().map(|it| &*it.0).collect());
    }
}

/// The rule that a file breaks, if any, its path and its text.
type Case = (&'static str, &'static str, &'static str);

fn generated(args: &[&str]) -> Gate {
    let mut gate = Gate::new();
    gate.remove(".gitignore");
    gate.put_on_path("checkride");
    gate.run("checkride", &[&["init"], args].concat()).exits(0).says("next:");
    for manifest in ["package.json", "mise.toml"].into_iter().filter(|name| gate.has(name)) {
        let text = gate.read(manifest);
        assert!(!text.contains("checkride\":") && !text.contains("checkride\" ="), "{text}");
    }
    gate
}

fn ts(args: &[&str]) -> Gate {
    let gate = generated(args);
    // With hard links, another test's install would move the ctimes of this one's files.
    gate.sh(r#"pnpm install --offline --registry "$(cat "$TOOLBOX/scaffold/registry")" \
        --package-import-method=copy \
        --store-dir "$TOOLBOX/scaffold/store" --config.cache-dir="$TOOLBOX/scaffold/cache""#);
    gate.commit();
    gate.finish(gate.command("pnpm").args(["check", "--strict"])).green().selected(TS_CHECKS);
    assert_eq!(gate.sh("git status --porcelain"), "");
    gate.check("agent-setup").green().says("nothing to change");
    gate
}

fn native(args: &[&str], checks: &str) -> Gate {
    let gate = generated(args);
    gate.run("mise", &["trust"]).exits(0);
    let pins = gate.read("mise.toml").replace('"', "");
    for (key, version) in pins.lines().filter_map(|line| line.split_once(" = ")) {
        let tool = key.trim_start_matches("cargo:");
        let is_its_pin =
            |pin: &str| pin.contains(tool) && pin.trim_end_matches(')').ends_with(version);
        let mut toolbox = include_str!("../../toolbox").split_whitespace();
        assert!(toolbox.any(is_its_pin), "the toolbox has no {tool} {version}");
        let dir = gate.home.join("tools").join(tool);
        std::fs::create_dir_all(dir.join("bin")).unwrap();
        symlink(gate.tool(tool), dir.join("bin").join(tool)).unwrap();
        // mise takes Go's directory for its GOROOT.
        let dir = if tool == "go" { gate.sh("go env GOROOT").into() } else { dir };
        gate.run("mise", &["link", &format!("{key}@{version}"), dir.to_str().unwrap()]).exits(0);
    }
    if gate.has("Cargo.toml") {
        gate.sh("cargo fetch --offline");
    }
    gate.commit();
    gate.check("--strict").green().selected(checks);
    assert_eq!(gate.json(CONFIG)["requirePins"], true);
    gate.check("init").green().says("nothing to change");
    assert_eq!(gate.sh("git status --porcelain"), "");
    gate
}
