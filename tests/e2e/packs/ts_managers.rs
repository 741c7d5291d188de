//! A tool that each real package manager has installed, from a tarball in the repo.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::node::{amend, project, toolbox};
use super::{fresh, replayed};
use crate::gate::support::Gate;

const DIRECT: &str = "{root}/node_modules/.bin/prettier";

#[test]
fn pnpm() {
    let gate = prove(Gate::new(), "pnpm", &["install", "--offline"], DIRECT);
    // No other release of pnpm can be had, and none is looked for.
    amend(&gate, json!({ "packageManager": "pnpm@10.1.0" }));
    gate.write("pnpm-workspace.yaml", "nodeOptions: --no-warnings\n");
    gate.check_with(&[("pnpm_config_offline", "true")], "--only format")
        .red("format")
        .says("src/a.js");
}

#[test]
fn a_recursive_build_is_replayed_though_pnpm_records_its_run() {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write("package.json", r#"{"scripts": {"build": "pnpm -r run build"}}"#);
    gate.write("pnpm-workspace.yaml", "packages: [a]\n");
    gate.write("a/package.json", r#"{"name": "a", "scripts": {"build": "true"}}"#);
    gate.run("pnpm", &["install", "--offline"]).exits(0);
    fresh(&gate, "build").green();
    replayed(&gate, "build");
}

#[test]
fn npm() {
    let gate = prove(Gate::new(), "npm", &["install", "--offline"], DIRECT);
    let reason = json!({ "reason": "'pnpm audit' is unavailable under npm" });
    gate.check("--only security").shows("security", reason);
}

#[test]
fn yarn_1() {
    let gate = prove(Gate::new(), "yarn", &["install", "--offline"], "yarn prettier");
    assert_eq!(gate.read(".check/format.stdout.txt"), "Checking formatting...\n");
    is_not_shadowed_by_a_script(&gate);
}

#[test]
fn yarn_4() {
    let mut gate = Gate::new();
    let dir = gate.add_to_path("bin");
    symlink(gate.tool("yarn4"), dir.join("yarn")).unwrap();
    gate.write(".yarnrc.yml", "enableNetwork: false\n");
    let gate = prove(gate, "yarn", &["install"], "yarn prettier");
    assert!(gate.has(".pnp.cjs"));
    is_not_shadowed_by_a_script(&gate);
}

#[test]
fn bun() {
    prove(Gate::new(), "bun", &["install"], "bunx --no-install prettier");
}

#[test]
fn a_nested_package_runs_the_copy_above_it_and_not_one_on_path() {
    let gate = project(&["prettier"]);
    gate.configure(json!({ "targets": { "web": { "lang": "ts", "root": "web" } } }));
    gate.write("web/package.json", "{}\n");
    gate.write("web/.prettierrc", "{}\n");
    let run = fresh(&gate, "web:format").green();
    assert_eq!(run.entry("web:format")["argv"][0], json!(gate.path("node_modules/.bin/prettier")));
}

/// Names the missing install, then is green, replayed bare and as a script, and red.
#[track_caller]
fn prove(mut gate: Gate, manager: &str, install: &[&str], argv: &str) -> Gate {
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write(".prettierignore", "/*\n!/src\n");
    gate.write("src/a.js", "export const a = 1;\n");
    let prettier = toolbox(&gate).join("node_modules/prettier");
    gate.set_env("PRETTIER", prettier);
    gate.sh(r#"cp -R "$PRETTIER" ../package; tar cf - -C .. package | gzip -1 >prettier.tgz"#);
    let tools = json!({ "prettier": "file:./prettier.tgz" });
    let scripts =
        json!({ "build": "prettier --check src", "check": crate::sandbox::binary("checkride") });
    gate.write(
        "package.json",
        json!({ "name": "app", "devDependencies": tools, "scripts": scripts }).to_string(),
    );
    fresh(&gate, "format").red("format").says("To install it, run: pnpm install");

    gate.run(manager, install).exits(0);
    let words = argv.split(' ').chain(["--check", ".", "!**/.check/**"]);
    let root = gate.path("").canonicalize().unwrap();
    let argv = Vec::from_iter(words.map(|it| it.replace("{root}", root.to_str().unwrap())));
    let pin = json!({ "argv": argv, "pin_source": "js-lockfile", "tool_version": "3.10.3" });
    gate.check("--only format,build").green().selected("format build").shows("format", pin.clone());
    replayed(&gate, "format").green().shows("format", pin);
    let flags = ["--", "--only", "format,build"];
    let flags = if manager == "npm" { &flags } else { &flags[1..] };
    let as_script =
        || gate.finish(gate.command(manager).args(["run", "check"]).args(flags)).green();
    let cached = json!({ "cached": true });
    as_script();
    as_script().shows("format", cached.clone()).shows("build", cached);
    super::audited(&gate, "format,build");
    gate.write("src/a.js", "export   const a = 1\n");
    fresh(&gate, "format").red("format").says("src/a.js");
    gate
}

#[track_caller]
fn is_not_shadowed_by_a_script(gate: &Gate) {
    amend(gate, json!({ "scripts": { "prettier": "true" } }));
    fresh(gate, "format").red("format").says("src/a.js");
}
