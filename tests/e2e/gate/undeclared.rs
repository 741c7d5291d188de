//! `undeclared`: each tracked file that a check read is in its declared scope.

use serde_json::json;

use super::rust;
use super::support::{CONFIG, Gate, cached};

/// The one check of `app`, in `Gate::monorepo`, runs `script`.
fn reading(script: &str) -> Gate {
    let gate = Gate::monorepo();
    gate.tune("/checks", json!({ "undeclared": "undeclared" }));
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", script) }));
    gate.sh("mkdir docs; touch README.md docs/api.yaml shared.json; echo {} >lone/package.json");
    gate.publish();
    gate
}

/// It is red with `line`, fresh, replayed or uncached, until `fix` has written that.
#[track_caller]
fn asks_for(gate: &Gate, line: &str) {
    gate.check("").red("undeclared").says(line);
    gate.check("").red("undeclared").ran("").says(line);
    gate.check("--no-cache").red("undeclared").says(line);
    gate.check("fix --only undeclared").green().says(line);
    gate.check("").green().shows("undeclared", json!({ "skipped": null }));
}

#[test]
fn a_siblings_file_asks_for_depends_on_and_then_changed_sees_it() {
    let gate = reading("grep -q fine ../lone/src.txt");
    gate.check("").says("lone/src.txt").says("grep read it for app:probe");
    asks_for(&gate, r#"in targets.app, add "lone" to "dependsOn""#);
    assert_eq!(gate.json(CONFIG)["targets"]["app"]["dependsOn"], json!(["core", "lone"]));
    gate.publish();
    gate.write("lone/src.txt", "broken");
    gate.check("--changed --no-cache").red("app:probe");
}

#[test]
fn unowned_prose_asks_for_reads_and_many_files_for_their_directory() {
    let gate = reading(
        "cat ../README.md ../docs/1 ../docs/2 ../docs/3 ../docs/4 ../docs/5 ../docs/api.yaml '../.github/x[1]'",
    );
    gate.sh("mkdir .github; touch docs/1 docs/2 docs/3 docs/4 docs/5 '.github/x[1]'");
    gate.commit();
    asks_for(&gate, r#"set "reads": ["../.github/x?1?", "../README.md", "../docs"]"#);
}

#[test]
fn only_the_lowest_target_that_reads_a_file_gets_the_line() {
    let gate = reading("cat ../README.md");
    gate.tune("/targets/core/checks", json!({ "probe": cached("core", "cat ../README.md") }));
    asks_for(&gate, r#"in targets.core, set "reads": ["../README.md"]"#);
    assert!(gate.json(CONFIG)["targets"]["app"]["reads"].is_null());
}

#[test]
fn a_narrowed_entry_gets_its_own_reads_and_keeps_those_of_a_lower_layer() {
    let gate = reading("cat src.txt other.txt ../core/src.txt ../README.md");
    gate.tune("/targets/app/checks/probe", json!({ "inputs": ["src.txt"], "deps": false }));
    gate.tune("/packs/ts/checks/probe", json!({ "reads": ["../README.md"] }));
    gate.write("app/other.txt", "");
    gate.commit();
    let list = r#"["../README.md", "../core/src.txt", "other.txt"]"#;
    asks_for(&gate, &format!(r#"in targets.app.checks.probe, set "reads": {list}"#));
}

#[test]
fn a_target_from_a_star_gets_the_line_under_its_key() {
    let gate = reading(":");
    let probe = cached("lib", "cat ../two/data");
    gate.tune(
        "/targets/lib",
        json!({ "lang": "ts", "root": "libs/*", "checks": { "probe": probe } }),
    );
    for file in ["one/package.json", "two/package.json", "two/data"] {
        gate.write(format!("libs/{file}"), "{}");
    }
    gate.commit();
    asks_for(&gate, r#"in targets.lib, set "dependsOn": ["lib-two"]"#);
}

#[test]
fn fix_keeps_the_configs_comments_and_does_nothing_twice() {
    let gate = reading("cat ../README.md");
    gate.write(CONFIG, format!("\u{feff}// Ours.\n{}", gate.read(CONFIG)).replace('\n', "\r\n"));
    gate.check("").red("undeclared");
    gate.check("fix --skip undeclared").green().says("no selected check has a fixer");
    gate.check("fix").green().says("1 fixer(s) ran");
    let fixed = gate.read(CONFIG);
    assert!(fixed.starts_with("\u{feff}// Ours.\r\n") && !fixed.replace("\r\n", "").contains('\n'));
    gate.check("fix").green().says("no selected check has a fixer");
    assert_eq!(gate.read(CONFIG), fixed);
    gate.check("guard").green();
}

#[test]
fn what_is_declared_untracked_or_only_glanced_at_is_no_finding() {
    let gate = reading(
        "cat ../core/src.txt ../shared.json ../checkride.config.json link ../lone/new ../lone/logs/a
        find .. -path ../.git -prune -o -path ../.check -prune -o -size +1 -print; git status
        node -e 'require(\"fs\").readFileSync(\"../lone/package.json\")'",
    );
    gate.tune("/cache", json!({ "exclude": ["lone/logs"] }));
    gate.sh("ln -s ../README.md app/link; mkdir lone/logs; touch lone/logs/a");
    gate.commit();
    gate.write("lone/new", "");
    gate.check("").green().shows("undeclared", json!({ "skipped": null }));
    gate.after("git add lone/new").red("undeclared").says("lone/new");
}

#[test]
fn a_stat_that_is_asked_for_is_a_finding() {
    asks_for(&reading("test -s ../lone/src.txt"), r#"add "lone" to "dependsOn""#);
}

#[test]
fn it_comes_after_every_check_and_none_can_need_it() {
    let gate = reading(":");
    let mut late = cached("late", "cat ../README.md");
    (late["order"], late["needs"]) = (json!(0), json!(["probe"]));
    gate.tune("/targets/lone/checks", json!({ "late": late }));
    gate.check("").red("undeclared").says("lone:late");
    gate.tune("/targets/lone/checks/late", json!({ "needs": ["undeclared"] }));
    gate.check("").exits(2).says("lone:late needs `undeclared`");
}

#[test]
fn it_judges_the_checks_of_this_run_and_skips_if_none_is_traced() {
    let gate = reading("cat ../README.md");
    let skipped = |reason| json!({ "skipped": true, "reason": reason });
    gate.check("--only lone,undeclared").green().selected("lone:probe undeclared");
    gate.check("--changed").green().shows("undeclared", skipped("no check of this run is traced"));
    let off = gate.check_with(&[("CHECKRIDE_TRACE", "0")], "");
    off.green().shows("undeclared", skipped("tracing is switched off"));
    gate.write("app/src.txt", "edited");
    gate.check("plan --changed").says("it judges what the other checks read");
    gate.check("--changed").red("undeclared");
}

#[test]
fn it_is_judged_again_when_a_check_is() {
    let gate = reading("cat $(cat choice)");
    gate.write("app/choice", "src.txt");
    let rewrite = "grep -q README ../app/choice || echo ../README.md >../app/choice";
    let mut late = cached("late", rewrite);
    (late["cache"], late["needs"]) = (json!(false), json!(["app:probe"]));
    gate.tune("/targets/lone/checks", json!({ "late": late }));
    gate.check("").red("undeclared").says("checking app:probe");
}

#[test]
fn each_shard_judges_its_own_checks() {
    let gate = reading("cat ../README.md");
    let shards = Vec::from_iter((1..=4).map(|at| {
        let code = gate.check(&format!("--shard {at}/4 --out ../shard{at}")).output.code;
        (code, format!("../shard{at}"))
    }));
    assert_eq!(shards.iter().map(|it| it.0).sum::<i32>(), 1);
    let dirs = Vec::from_iter(shards.into_iter().map(|it| it.1)).join(" ");
    gate.check(&format!("merge {dirs}")).red("undeclared").says("README.md");
}

#[test]
fn it_stays_out_where_no_config_declares_targets() {
    let gate = Gate::probing(":");
    gate.write("api/go.mod", "module api\n");
    for flags in ["--all --only probe", "--discover --only probe"] {
        assert!(gate.check(flags).names(|entry| entry["name"] == "undeclared").is_empty());
    }
}

#[test]
fn a_cargo_workspace_has_none_until_a_crate_includes_the_readme() {
    let gate = rust::workspace();
    gate.sh("echo '# Ours' | tee README.md >crates/lone/README.md");
    gate.commit();
    gate.check("--include format").green().shows("undeclared", json!({ "skipped": null }));
    gate.edit(
        "crates/base/src/lib.rs",
        "pub",
        "#![doc = include_str!(\"../../../README.md\")]\npub",
    );
    gate.check("").red("undeclared").says(r#"in targets.lib, set "reads": ["../../README.md"]"#);
    gate.check("").red("undeclared");
    gate.check("fix --only undeclared").green();
    gate.check("").green();
}

#[test]
fn a_pnpm_workspace_has_none_until_a_test_imports_a_sibling_by_path() {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write("README.md", "# Ours\n");
    gate.write("package.json", r#"{"private": true}"#);
    gate.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    for (name, uses) in
        [("base", json!({})), ("app", json!({ "base": "workspace:*" })), ("lone", json!({}))]
    {
        let scripts = json!({ "test": "pnpm exec node check.js" });
        let manifest = json!({ "name": name, "scripts": scripts, "dependencies": uses });
        gate.write(format!("packages/{name}/package.json"), manifest.to_string());
        gate.write(format!("packages/{name}/index.js"), "");
        let import = if name == "app" { "require('base')" } else { "require('./index.js')" };
        gate.write(format!("packages/{name}/check.js"), import);
    }
    gate.configure(json!({ "targets": { "pkg": { "lang": "ts", "root": "packages/*" } } }));
    gate.run("pnpm", &["install", "--offline"]).exits(0);
    gate.commit();
    gate.check("").green().shows("undeclared", json!({ "skipped": null }));
    gate.write("packages/lone/check.js", "require('../base/index.js')");
    gate.check("").red("undeclared").says("node read it for pkg-lone:test");
}

#[test]
fn a_uv_workspace_has_none_until_a_test_imports_a_sibling() {
    let gate = Gate::new();
    gate.write(".gitignore", ".check/\n.venv/\n__pycache__/\n");
    gate.write("README.md", "# Ours\n");
    gate.write("pyproject.toml", "[tool.uv.workspace]\nmembers = ['packages/*']\n");
    for name in ["one", "two"] {
        let project = format!("[project]\nname = '{name}'\nversion = '1'\nreadme = 'README.md'\n");
        gate.write(format!("packages/{name}/pyproject.toml"), project);
        gate.write(format!("packages/{name}/README.md"), "# Ours\n");
        gate.write(format!("packages/{name}/{name}.py"), "");
        gate.write(
            format!("packages/{name}/test_{name}.py"),
            format!("def test_it():\n    import {name}\n"),
        );
    }
    let test = json!({ "command": "uv", "args": ["run", "--offline", "pytest"], "cache": true });
    let target = json!({ "lang": "python", "root": "packages/*", "checks": { "test": test } });
    gate.configure(json!({ "targets": { "pkg": target } }));
    gate.run("uv", &["sync", "--offline", "--all-packages"]).exits(0);
    gate.commit();
    gate.check("").green().shows("undeclared", json!({ "skipped": null }));
    gate.write("packages/one/conftest.py", "import sys\nsys.path.append('../two')\nimport two\n");
    gate.check("").red("undeclared").says("packages/two/two.py");
    gate.check("--no-cache").red("undeclared").says("packages/two/two.py");
}

#[test]
fn init_writes_what_a_go_test_reads_and_nothing_for_its_workspace() {
    let gate = Gate::new();
    gate.write("docs/openapi.yaml", "");
    gate.write("README.md", "# Ours\n");
    for module in ["api", "lib"] {
        gate.write(format!("{module}/go.mod"), format!("module {module}\n\ngo 1.21\n"));
        gate.write(format!("{module}/a.go"), format!("package {module}\n"));
    }
    let test = "package api\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n\
        func TestSpec(t *testing.T) {\n\tos.ReadFile(\"../docs/openapi.yaml\")\n}\n";
    gate.write("api/a_test.go", test);
    gate.commit();
    gate.check("init --no-hook").green().says("../docs/openapi.yaml");
    let targets = &gate.json(CONFIG)["targets"];
    assert_eq!(targets["api"]["reads"], json!(["../docs/openapi.yaml"]));
    assert!(targets["lib"]["reads"].is_null() && targets["api"]["dependsOn"].is_null());
    gate.write("go.work", "go 1.21\n\nuse (\n\t./api\n\t./lib\n)\n");
    gate.commit();
    gate.check("").green().shows("undeclared", json!({ "skipped": null }));
}

#[test]
fn a_read_that_a_go_test_no_longer_makes_is_no_finding() {
    let gate = Gate::new();
    gate.configure(json!({ "targets": { "api": { "lang": "go", "root": "api" } } }));
    gate.write("api/go.mod", "module api\n\ngo 1.21\n");
    gate.write("api/data", "");
    gate.write("docs/data", "");
    let test = "func TestA(t *testing.T) { os.ReadFile(\"../docs/data\") }";
    gate.write("api/a_test.go", format!("package api\nimport (\"os\"; \"testing\")\n{test}\n"));
    gate.commit();
    gate.check("--only test,undeclared").red("undeclared");
    gate.edit("api/a_test.go", "../docs/", "");
    gate.check("--only test,undeclared").green();
}

#[test]
fn a_listing_that_is_asked_for_and_a_manifest_that_a_test_reads_are_findings() {
    for script in ["ls ../lone/sql", "python3 -c 'open(\"../lone/package.json\")'"] {
        let gate = reading(script);
        gate.write("lone/sql/1.sql", "");
        gate.commit();
        asks_for(&gate, r#"add "lone" to "dependsOn""#);
    }
}
