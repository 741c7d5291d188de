//! Which files are whose: the cache and `--changed` must draw the same lines.

use serde_json::json;

use super::support::{EVERY_TARGET, Gate, NOTHING_BAD, cached};

/// Asserts which targets each path reaches, by editing it under the cache and under `--changed`.
#[track_caller]
pub fn assert_reach(gate: &Gate, cases: &[(&str, &str)]) {
    gate.publish();
    gate.warm();
    for (path, reached) in cases {
        let before = std::fs::read_to_string(gate.path(path)).unwrap_or_default();
        gate.write(path, before + "\n");
        println!("after an edit to {path}");
        gate.check("--changed --no-cache").green().ran(reached);
        gate.check("").green().ran(reached);
        gate.publish();
    }
}

#[test]
fn a_change_reaches_its_target_and_those_that_depend_on_it() {
    let cases = [
        ("core/src.txt", "app core web"),
        ("app/new/file", "app web"),
        ("web/src.txt", "web"),
        ("lone/README.md", "lone"),
    ];
    assert_reach(&Gate::monorepo().by_scope(), &cases);
}

#[test]
fn unowned_files_reach_every_target_unless_they_are_prose_or_settings() {
    let cases = [
        ("shared/data.json", EVERY_TARGET),
        ("package-lock.json", EVERY_TARGET),
        (".nvmrc", EVERY_TARGET),
        (".eslintrc", EVERY_TARGET),
        ("web-admin/file", EVERY_TARGET),
        ("README.md", ""),
        ("docs/guide.txt", ""),
        (".github/workflows/ci.yml", ""),
        (".vscode/settings.json", ""),
    ];
    assert_reach(&Gate::monorepo().by_scope(), &cases);
}

#[test]
fn a_top_level_check_has_the_whole_repo() {
    let gate = Gate::with_targets("ts", &["app"]);
    gate.tune("/checks", json!({ "whole": cached("whole", NOTHING_BAD) }));
    assert_reach(&gate, &[("README.md", "whole"), ("app/src.txt", "app whole")]);
}

#[test]
fn a_target_at_the_root_and_a_bash_target_own_nothing_in_other_scopes() {
    let gate = Gate::with_targets("ts", &["."]).by_scope();
    gate.add_target("go", "api");
    gate.add_target("bash", "scripts");
    let cases = [("src.txt", "api scripts top"), ("scripts/shared.sh", "api scripts top")];
    assert_reach(&gate, &cases);
}

#[test]
fn an_outer_target_leaves_out_a_nested_one_of_another_pack_unless_it_depends_on_it() {
    let gate = Gate::with_targets("ts", &["web"]).by_scope();
    gate.add_target("go", "web/api");
    assert_reach(&gate, &[("web/api/src.txt", "api"), ("web/src.txt", "web")]);
    gate.tune("/targets/web", json!({ "dependsOn": ["api"] }));
    assert_reach(&gate, &[("web/api/src.txt", "api web")]);
}

#[test]
fn targets_that_share_a_root_both_have_it() {
    let gate = Gate::with_targets("ts", &["both", "lone"]).by_scope();
    let twin = json!({ "lang": "go", "root": "both", "checks": { "probe": cached("twin", "") } });
    gate.tune("/targets/twin", twin);
    assert_reach(&gate, &[("both/src.txt", "both twin")]);
}

#[test]
fn a_path_that_a_command_names_counts_wherever_it_is() {
    let gate = Gate::monorepo().by_scope();
    gate.write("web/check.sh", "echo lone >>~/ran\n");
    gate.write("README.md", "");
    let args = json!({ "args": ["../web/check.sh", "--page=../README.md"] });
    gate.tune("/targets/lone/checks/probe", args);
    let cases = [("web/check.sh", "lone web"), ("README.md", "lone"), ("web/src.txt", "web")];
    assert_reach(&gate, &cases);
}

#[test]
fn a_symlinks_referent_reaches_the_target_that_holds_the_link() {
    let gate = Gate::monorepo().by_scope();
    gate.sh("touch README.md; ln -s ../web lone/dir; ln -s ../README.md lone/page");
    assert_reach(&gate, &[("web/src.txt", "lone web"), ("README.md", "lone")]);
}

#[test]
fn targets_may_depend_on_each_other() {
    let gate = Gate::monorepo().by_scope();
    gate.tune("/targets/core", json!({ "dependsOn": ["web"] }));
    assert_reach(&gate, &[("web/src.txt", "app core web"), ("lone/src.txt", "lone")]);
}

#[test]
fn deps_false_leaves_dependencies_out() {
    let gate = Gate::monorepo().by_scope();
    gate.tune("/targets/app/checks/probe", json!({ "deps": false }));
    assert_reach(&gate, &[("core/src.txt", "core web"), ("shared.txt", EVERY_TARGET)]);
}

#[test]
fn inputs_replace_a_checks_own_root_and_the_unowned_files() {
    let gate = Gate::with_targets("ts", &["core", "app", "lone"]).by_scope();
    gate.tune("/targets/app", json!({ "dependsOn": ["core"] }));
    let inputs =
        json!({ "inputs": ["lib", "!lib/*.snap", "*.txt", "../lone/api.json", "../NOTES.md"] });
    gate.tune("/targets/app/checks/probe", inputs);
    gate.sh("mkdir app/lib; touch app/lib/a lone/api.json NOTES.md");
    let cases = [
        ("app/lib/deep/file", "app"),
        ("app/new.txt", "app"),
        ("app/lib/a.snap", ""),
        ("app/other", ""),
        ("lone/api.json", "app lone"),
        ("NOTES.md", "app"),
        ("core/src.txt", "app core"),
        ("shared.json", "core lone"),
        ("package-lock.json", "app core lone"),
    ];
    assert_reach(&gate, &cases);
}

#[test]
fn reads_add_to_a_scope_and_a_targets_count_for_its_dependents() {
    let gate = Gate::monorepo().by_scope();
    gate.tune("/targets/app", json!({ "reads": ["../docs", "!../docs/*.png"] }));
    gate.tune("/targets/app/checks/probe", json!({ "reads": ["../lone/*.json"] }));
    let cases = [
        ("docs/api.yaml", "app web"),
        ("docs/logo.png", ""),
        ("lone/api.json", "app lone"),
        ("lone/src.txt", "lone"),
        ("app/src.txt", "app web"),
        ("shared.json", EVERY_TARGET),
    ];
    assert_reach(&gate, &cases);
}

#[test]
fn a_bad_glob_in_reads_is_an_error() {
    let gate = Gate::monorepo();
    gate.tune("/targets/lone/checks/probe", json!({ "reads": ["*/../x"] }));
    gate.check("").exits(2).says("checkride.config.json:").says("lone:probe has a bad glob");
}

#[test]
fn a_named_input_counts_though_it_is_ignored_or_in_a_cache_directory() {
    let gate = Gate::probing("true");
    gate.sh("mkdir built; touch .env built/tool; printf '.env\\nbuilt\\n' >>.gitignore");
    gate.write("built/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    gate.tune("/checks/probe", json!({ "inputs": [".env", "built/tool"] }));
    gate.warm();
    gate.after("echo edited >.env").ran("probe");
    gate.after("echo edited >built/tool").ran("probe");
    gate.after("echo edited >built/other").ran("");
}

#[test]
fn an_input_pattern_that_matches_nothing_warns_and_is_not_cached() {
    let gate = Gate::probing("true");
    gate.write("src/file", "");
    gate.tune("/checks/probe", json!({ "inputs": ["src", "scr/**"] }));
    gate.publish();
    for _ in 0..2 {
        gate.check("").green().ran("probe").warns(1).says("scr/**");
    }
}

#[test]
fn changed_does_not_trust_an_input_pattern_that_matches_nothing() {
    let gate = Gate::probing(NOTHING_BAD);
    gate.write("src/file", "");
    gate.tune("/checks/probe", json!({ "inputs": ["scr/**"] }));
    gate.publish();
    gate.write("src/file", "BAD");
    gate.check("--changed").red("probe").says("scr/**");
}

#[test]
fn an_excluded_path_never_counts() {
    let gate = Gate::monorepo();
    gate.tune("/cache", json!({ "exclude": ["core/logs", "**/*.tmp"] }));
    let cases = [("core/logs/deep/today", ""), ("lone/a.tmp", ""), ("lone/logs", "lone")];
    gate.write("core/logs/yesterday", "");
    assert_reach(&gate, &cases);
}

#[test]
fn a_root_with_a_star_makes_a_target_of_each_marked_directory() {
    let gate = Gate::with_targets("ts", &["app"]).by_scope();
    let checks = json!({ "probe": cached("${PWD##*/}", NOTHING_BAD) });
    gate.tune("/targets/lib", json!({ "lang": "ts", "root": "libs/*", "checks": checks }));
    gate.tune("/targets/app", json!({ "dependsOn": ["lib"] }));
    for path in ["libs/one/package.json", "libs/Two_B/package.json", "libs/unmarked/file"] {
        gate.write(path, "{}");
    }
    gate.check("").green().selected("app:probe lib-one:probe lib-two-b:probe");
    assert_reach(&gate, &[("libs/one/file", "app one")]);
    gate.write("libs/new/package.json", r#"{ "name": "BAD" }"#);
    gate.check("--changed").red("lib-new:probe");
}
