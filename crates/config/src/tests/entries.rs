//! The forms and fields of a check entry.

use checkride_model::{Order, Tuning};

use super::{refused, valid};
use crate::Checks;

#[track_caller]
fn checks(entries: &str) -> Checks {
    valid(&format!(r#"{{"checks": {{{entries}}}}}"#)).checks
}

#[track_caller]
fn refused_entry(entries: &str, part: &str) {
    refused(&format!(r#"{{"checks": {{{entries}}}}}"#), part);
}

fn list(item: &str) -> Option<Vec<String>> {
    Some(vec![item.to_owned()])
}

#[test]
fn each_form_is_read_in_config_order() {
    let checks = checks(
        r#""test": "nextest", "spell": false, "test:integration": {"command": "x"},
           "lint": {"optIn": true}, "types": {"use": "tsc", "command": "y"}"#,
    );
    let forms: Vec<_> = checks
        .iter()
        .map(|(name, entry)| {
            (name.as_str(), entry.adapter.as_deref(), entry.command.as_deref(), entry.disabled)
        })
        .collect();
    let expected = [
        ("test", Some("nextest"), None, false),
        ("spell", None, None, true),
        ("test:integration", None, Some("x"), false),
        ("lint", None, None, false),
        ("types", Some("tsc"), Some("y"), false),
    ];
    assert_eq!(forms, expected);
    assert!(checks.values().all(|entry| !entry.from_preset));
}

#[test]
fn every_field_of_a_command_is_read() {
    let entry = &checks(
        r#""x": {"command": "c", "args": [""], "changedArgs": ["{base}"], "fixArgs": ["f"],
           "outputFile": "x.jsonl", "description": "d", "note": "n", "timeout": 0.5, "optIn": false,
           "order": -1.5, "name": "eslint", "detect": ["m"], "skipExitCode": 77, "cache": true,
           "inputs": ["i"], "deps": false, "outputs": ["o"], "git": true, "env": ["E*"],
           "tools": ["t"], "needs": ["^build"], "reads": ["../r"], "trace": false, "split": false}"#,
    )["x"];
    let lists = [&entry.args, &entry.changed_args, &entry.fix_args, &entry.detect];
    assert_eq!(lists.map(Clone::clone), ["", "{base}", "f", "m"].map(list));
    assert_eq!(entry.output_file, Some(Some("x.jsonl".to_owned())));
    assert_eq!([entry.description.as_deref(), entry.name.as_deref()], [Some("d"), Some("eslint")]);
    assert_eq!((entry.timeout, entry.opt_in), (Some(0.5), Some(false)));
    assert_eq!((entry.order, entry.skip_exit_code), (Some(Order::Wave(-1.5)), Some(77)));
    let tuning = Tuning {
        cache: Some(true),
        inputs: list("i"),
        reads: list("../r"),
        trace: Some(false),
        split: Some(false),
        deps: Some(false),
        outputs: list("o"),
        git: Some(true),
        env: list("E*"),
        tools: list("t"),
        needs: list("^build"),
        remote: None,
    };
    assert_eq!(entry.tuning, tuning);
}

#[test]
fn an_adapters_options_are_read() {
    let entry = &checks(
        r#""links": {"use": "links", "exclude": ["e"], "allowlist": ["a"], "profile": "p",
           "exemplars": "x", "outputFile": null}"#,
    )["links"];
    assert_eq!([&entry.exclude, &entry.allowlist], [&["e"], &["a"]]);
    assert_eq!([entry.profile.as_deref(), entry.exemplars.as_deref()], [Some("p"), Some("x")]);
    assert_eq!(entry.output_file, Some(None));
}

#[test]
fn an_order_is_a_number_or_a_keyword() {
    use Order::{First, Last, Single};
    let orders = [First, Order::ANY, Order::ANY, Single, Last];
    for (word, order) in ["first", "any", "middle", "single", "last"].into_iter().zip(orders) {
        assert_eq!(checks(&format!(r#""lint": {{"order": "{word}"}}"#))["lint"].order, Some(order));
    }
    refused_entry(r#""lint": {"order": «"frist"»}"#, r#"did you mean "first"?"#);
    refused_entry(r#""lint": {"order": «true»}"#, "choose from first, any");
}

#[test]
fn a_mistyped_slot_is_refused_in_every_form() {
    for entry in [r#""vitest""#, r#"{"use": "vitest"}"#, r#"{"timeout": 1}"#, "{}", "false"] {
        refused_entry(&format!(r#"«"tests"»: {entry}"#), r#"did you mean "test"?"#);
    }
    refused_entry(r#"«"licenses"»: "tool""#, "only a slot takes an adapter");
    refused_entry(r#"«"licenses"»: {"optIn": true}"#, r#"give it a "command""#);
    assert!(checks(r#""licenses": false"#)["licenses"].disabled);
    assert!(checks(r#""tests": {"command": "x"}"#)["tests"].command.is_some());
}

#[test]
fn a_wrong_field_is_refused() {
    refused_entry(r#""lint": «true»"#, r#"{"optIn": false}"#);
    refused_entry(r#""lint": «["a"]»"#, "an adapter's name, false or an object");
    refused_entry(r#""lint": «""»"#, "empty");
    refused_entry(r#""x": {«"comand"»: "c"}"#, r#"did you mean "command"?"#);
    refused_entry(r#""x": {"command": «["sh", "-c"]»}"#, "expected a string, found an array");
    refused_entry(r#""x": {"command": "c", "args": «"-v"»}"#, "expected an array");
    refused_entry(r#""x": {"command": "c", "args": [«1»]}"#, "expected a string");
    refused_entry(r#""lint": {"inputs": [«""»]}"#, "empty");
    for code in ["0", "256", "1.5"] {
        refused_entry(&format!(r#""x": {{"command": "c", "skipExitCode": «{code}»}}"#), "1 to 255");
    }
}

#[test]
fn a_field_that_would_do_nothing_is_refused() {
    refused_entry(r#""x": {"command": "c", «"static"»: false}"#, "defaults file");
    refused_entry(r#""lint": {"use": "a", «"skipExitCode"»: 77}"#, r#"no "use""#);
    refused_entry(r#""lint": {«"detect"»: ["a"]}"#, r#"with "command""#);
    refused_entry(r#""lint": {«"args"»: ["-D"]}"#, r#"add "use" or "command""#);
    refused_entry(r#""links": {«"exclude"»: ["a"]}"#, r#"name the adapter with "use""#);
}

#[test]
fn a_name_cannot_leave_the_output_directory_or_overwrite_a_report() {
    for name in ["", ".", "..", "a/b", "a,b", " a", r"a\u0000b", r"a\nb"] {
        refused_entry(&format!(r#"«"{name}"»: {{"command": "c"}}"#), "rename it");
        refused_entry(&format!(r#""x": {{"command": "c", "outputFile": «"{name}"»}}"#), "plain");
    }
    refused_entry(r#"«"Summary"»: {"command": "c"}"#, "own report");
    refused_entry(r#""x": {"command": "c", "outputFile": «"summary.json"»}"#, "own report");
    refused_entry(r#""x": {"command": "c", "outputFile": «"digest.md"»}"#, "own report");
    assert!(checks(r#""digest": {"command": "c"}"#).contains_key("digest"));
}

#[test]
fn a_later_error_points_at_the_pick() {
    let error = checks("\n\"lint\": {\"timeout\": 1,\n\"use\": \"clipy\"}")["lint"].at.error("no");
    assert!(error.to_string().starts_with("invalid checkride.config.json: line 3, column 8: no\n"));
}
