//! Targets and pack blocks.

use checkride_model::Pack;

use super::{refused, valid};

const API: &str = r#""api": {"lang": "go", "root": "api"}"#;

#[track_caller]
fn refused_target(targets: &str, part: &str) {
    refused(&format!(r#"{{"targets": {{{targets}}}}}"#), part);
}

#[test]
fn targets_keep_their_order_and_get_normal_roots() {
    let config = valid(
        r#"{"targets": {
              "web": {"lang": "ts", "root": "./apps//web/", "dependsOn": ["sh", "lib-a-b"],
                      "checks": {"lint": "biome"}, "note": ""},
              "lib": {"lang": "ts", "root": "libs/*"},
              "sh": {"lang": "bash", "root": "./", "include": ["bin/*"], "exclude": ["old"]}},
            "packs": {"ts": {"checks": {"test": false}, "note": ""}}}"#,
    );
    let roots: Vec<_> =
        config.targets.iter().map(|(name, t)| format!("{name} {}", t.root)).collect();
    assert_eq!(roots, ["web apps/web", "lib libs/*", "sh ."]);
    let (web, shell) = (&config.targets["web"], &config.targets["sh"]);
    assert_eq!((web.lang, web.checks["lint"].adapter.as_deref()), (Pack::Ts, Some("biome")));
    assert_eq!(web.depends_on, ["sh", "lib-a-b"]);
    assert_eq!([shell.include.as_ref().unwrap(), &shell.exclude], [&["bin/*"], &["old"]]);
    assert!(config.packs[&Pack::Ts]["test"].disabled);
}

#[test]
fn a_name_is_plain_and_means_one_thing() {
    let named = |name: &str| format!(r#"«"{name}"»: {{"lang": "go", "root": "."}}"#);
    for name in ["", "Api", "1a", "a_b", "a:b", &"a".repeat(33)] {
        refused_target(&named(name), "at most 32");
    }
    refused_target(&named("docs"), "also a check's");
    refused_target(&named("doc-snippets"), "reserved");
    let owner = r#""b": {"lang": "ts", "root": ".", "checks": {"e2e": {"command": "c"}}}"#;
    refused_target(&format!("{}, {owner}", named("e2e")), "also a check's");
    let lookalike = r#""checks": {«"api:lint"»: {"command": "c"}}"#;
    refused(&format!(r#"{{"targets": {{{API}}}, {lookalike}}}"#), r#"write it as "lint""#);
}

#[test]
fn a_root_stays_inside_the_repo() {
    let rooted = |root| format!(r#""a": {{"lang": "go", "root": «"{root}"»}}"#);
    for root in ["/srv", "..", "a/../b", "C:/a"] {
        refused_target(&rooted(root), "inside the repo");
    }
    refused_target(&rooted(r"a\\b"), "backslash");
    refused_target(&rooted(""), "empty");
    refused_target(&format!("{API}, {}", rooted("./api/")), "both go targets");
    let two_packs = format!(r#"{{"targets": {{{API}, "b": {{"lang": "ts", "root": "api"}}}}}}"#);
    assert_eq!(valid(&two_packs).targets.len(), 2);
}

#[test]
fn a_wrong_target_is_refused() {
    refused(r#"{"targets": «{}»}"#, "is empty");
    refused_target(r#""a": «{"root": "."}»"#, r#""lang" is missing"#);
    refused_target(r#""a": «["go", "."]»"#, "expected an object");
    refused_target(r#""a": {"lang": «"rsut"», "root": "."}"#, r#"did you mean "rust"?"#);
    refused_target(r#""a": {"lang": "go", «"rot"»: "."}"#, r#"did you mean "root"?"#);
    refused_target(r#""a": {"lang": "go", "root": ".", «"exclude"»: []}"#, "only a bash target");
    for name in ["apj", "api-x"] {
        let dependent = format!(r#""a": {{"lang": "go", "root": ".", "dependsOn": [«"{name}"»]}}"#);
        refused_target(&format!("{API}, {dependent}"), "is not a target");
    }
    refused(r#"{"packs": {«"repo"»: {}}}"#, "not a language pack");
    refused(r#"{"packs": {"ts": {«"lint"»: "biome"}}}"#, "choose from checks, note");
}

#[test]
fn an_entry_goes_where_its_slot_runs() {
    refused(r#"{"packs": {"ts": {"checks": {«"spell"»: false}}}}"#, "the whole repo");
    refused_target(r#""a": {"lang": "go", "root": ".", "checks": {«"links"»: {}}}"#, "whole repo");
    let with_targets = |entries| format!(r#"{{"targets": {{{API}}}, "checks": {{{entries}}}}}"#);
    refused(&with_targets(r#""lint": «"biome"»"#), "depends on the pack");
    assert_eq!(valid(&with_targets(r#""test": {"command": "c"}"#)).checks.len(), 1);
    let legal =
        r#""lint": false, "test": {"cache": false}, "spell": "typos", "x": {"command": "c"}"#;
    assert_eq!(valid(&with_targets(legal)).checks.len(), 4);
}

#[test]
fn one_layer_may_tune_or_turn_off_anothers_custom_check() {
    let layered = |entry| {
        format!(
            r#"{{"packs": {{"go": {{"checks": {{"tests": {{"command": "c"}}}}}}}},
               "targets": {{"a": {{"lang": "go", "root": ".", "checks": {{"tests": {entry}}}}}}}}}"#
        )
    };
    assert_eq!(
        valid(&layered(r#"{"timeout": 5}"#)).targets["a"].checks["tests"].timeout,
        Some(5.0)
    );
    assert!(valid(&layered("false")).targets["a"].checks["tests"].disabled);
}
