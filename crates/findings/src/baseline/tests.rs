//! The file's edge cases, keys, and what holds for any baseline.

use std::path::Path;

use checkride_model::summary::ToolCopy;
use checkride_model::{Finding, RawFiles, RelPath};

use super::*;
use crate::{Context, Observation};

fn parse(text: &str) -> Baseline {
    Baseline::parse(text.as_bytes()).unwrap()
}

fn counts(baseline: &Baseline) -> Vec<(&str, usize)> {
    baseline.keys_of("lint").iter().map(|(key, count)| (key.as_str(), *count)).collect()
}

#[test]
fn the_order_is_javascripts() {
    let text =
        parse(r#"{"slots": {"a": ["\uff5e", "😀", "z", "z"], "10": [], "9": [], "01": []}}"#);
    let expected = r#"{"schema_version":1,"slots":{"9":[],"10":[],"01":[],"a":["z","😀","～"]}}"#;
    assert_eq!(text.to_json().replace([' ', '\n'], ""), expected);
}

#[test]
fn a_malformed_count_allows_one_finding_and_a_missing_entry_any_number() {
    for (section, count) in [
        (r#"{"lint": {"a": 3}}"#, 3),
        (r#"{"lint": {"a": 3.0}}"#, 3),
        (r#"{"lint": {"a": 2.5}}"#, 1),
        (r#"{"lint": {"a": 0}}"#, 1),
        (r#"{"lint": {"a": 1e99}}"#, 1),
        (r#"{"lint": {"a": "3"}}"#, 1),
        (r#"{"lint": []}"#, 1),
        ("null", 1),
        ("{}", ANY),
    ] {
        let file = format!(r#"{{"slots": {{"lint": ["a", 7], "b": 1}}, "counts": {section}}}"#);
        assert_eq!(counts(&parse(&file)), [("a", count)], "{section}");
    }
}

#[test]
fn what_is_no_baseline_says_why() {
    for (text, cause) in [
        ("", "cut short at line 1"),
        ("{\n\"slots\": {,", "line 2"),
        ("[]", "no \"slots\""),
        (r#"{"slots": []}"#, "no \"slots\""),
        (r#"{"schema_version": 2, "slots": {}}"#, "schema_version is 2"),
    ] {
        let error = Baseline::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn older_health_keys_lose_their_position() {
    let keys = ["a.vue:<template>:1:2", "a.vue:<template>:9", "a.ts:<template>:1:2"];
    let keys = keys.map(|key| format!("health:{key}"));
    let file = serde_json::json!({ "slots": { "lint": keys }, "counts": { "lint": {} } });
    let expected = [("health:a.ts:<template>:1:2", 1), ("health:a.vue:<template>", 2)];
    assert_eq!(counts(&parse(&file.to_string())), expected);
}

#[test]
fn a_key_holds_the_words_of_its_message_and_for_tsc_none_of_its_names() {
    for (adapter, message, words) in [
        ("ruff", " a\n\u{feff}b\u{85}c 12 ", "a b\u{85}c 12"),
        ("tsc", "Type '\"it's\"' isn't '{ a: 1 }'.", "Type '…' isn't '…'."),
        ("tsc", "Expected 12 in \"a\" or `b`, at '", "Expected … in \"…\" or `…`, at '"),
        ("tsc", "Lacks the following from type 'A': a, b", "Lacks the following from type '…': …"),
    ] {
        let finding = Finding { rule: "R".into(), message: message.into(), ..Finding::default() };
        assert_eq!(key(adapter, &finding), format!(":R:{words}"));
    }
}

#[test]
fn a_copy_drifts_by_toolchain_then_version_then_source() {
    let copy = |text: &str| {
        let mut words = text.split(' ').map(|word| Some(word.to_owned()).filter(|it| it != "-"));
        let mut next = || words.next().unwrap();
        ToolCopy { pin_source: next().unwrap(), tool_version: next(), toolchain_version: next() }
    };
    let debt = Debt { captured_with: Some(copy("mise 2.0 1.25.1")), ..Debt::default() };
    for (ran, drifts) in [
        ("nix 2.0 1.25.7", false),
        ("mise - -", false),
        ("mise 2.0 1.26.1", true),
        ("mise 2.1 1.25.1", true),
        ("path - 1.25.1", true),
    ] {
        assert_eq!(debt.drifted_from(Some(&copy(ran))).is_some(), drifts, "{ran}");
    }
}

/// Whether tsc's one error is masked, where `references` names the project that has some.
fn masks_tsc(tool_version: Option<&str>, argv: &[&str], references: &str) -> bool {
    let dir = tempfile::tempdir().unwrap();
    for project in [".", "app", "plain"] {
        let key = if project == references { "references" } else { "files" };
        let dir = Path::join(dir.path(), project);
        std::fs::create_dir_all(&dir).unwrap();
        std::fs::write(dir.join("tsconfig.json"), format!("{{\"{key}\": []}}")).unwrap();
    }
    let argv: Vec<_> = argv.iter().map(Into::into).collect();
    let cx = &Context { repo_root: dir.path(), paths_from: &RelPath::root(), argv: &argv };
    let seen = Observation::of([Finding { gates: true, ..Finding::default() }], true);
    let run = Run {
        adapter: "tsc",
        tool_version,
        stops_short: None,
        cx,
        raw: &RawFiles::default(),
        exit_code: 1,
        passed: false,
    };
    judge(&run, Some(&seen), &Allowance::All).ok
}

#[test]
fn a_build_with_references_is_masked_only_if_known_to_be_5_6_or_later() {
    for (version, ok) in
        [(Some("5.5.4"), false), (Some("5.10.0"), true), (Some("latest"), false), (None, false)]
    {
        assert_eq!(masks_tsc(version, &["tsc", "--build"], "."), ok, "{version:?}");
        assert!(masks_tsc(version, &["tsc", "--build"], "app"), "{version:?}");
    }
}

#[test]
fn each_project_that_an_old_tsc_may_build_counts() {
    let cases: &[(&[&str], &str, bool)] = &[
        (&["tsc", "-b", "plain", "app"], "app", false),
        (&["tsc", "-b", "--force", "app"], "app", false),
        (&["tsc", "--B", "app/tsconfig.json"], "app", false),
        (&["tsc", "-b", "--pretty", "false"], ".", false),
        (&["sh", "-c", "cd app && tsc -b"], "app", false),
        (&["npm", "run", "types"], ".", false),
        (&["npm", "run", "types"], "none", true),
        (&["tsc", "-b", "--pretty", "false", "plain"], ".", true),
        (&["tsc", "-p", "app"], "app", true),
    ];
    for (argv, references, ok) in cases {
        assert_eq!(masks_tsc(Some("5.5.4"), argv, references), *ok, "{argv:?}");
    }
}

#[test]
fn a_move_follows_a_key_wherever_it_names_its_file() {
    let moves = [Move { from: "a.ts".into(), to: "b.ts".into() }];
    let old =
        ["a.ts:R:File a.ts is odd", "a.ts:R:fixed", "dead-code:unused_files:a.ts", "health:a.ts:f"];
    let mut debt = Debt { keys: old.map(|key| (key.to_owned(), 2)).into(), ..Debt::default() };
    let found =
        [("b.ts:R:File b.ts is odd", 1), ("dead-code:unused_files:b.ts", 2), ("health:b.ts:f", 9)];
    debt.follow(&moves, &found.map(|(key, count)| (key.to_owned(), count)).into());
    assert_eq!(debt.keys, found.map(|(key, count)| (key.to_owned(), count.min(2))).into());
}

#[test]
fn any_baselines_round_trip_and_merge_without_reviving_a_key() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..2000 {
        let [base, ours, theirs] = [(); 3].map(|()| arbitrary(&mut random));
        let merged = Baseline::merge(&base, &ours, &theirs);
        assert_eq!(parse(&merged.to_json()), merged);
        assert_eq!(merged, Baseline::merge(&base, &theirs, &ours));
        assert_eq!(Baseline::merge(&base, &base, &ours), ours);
        for key in ["a", "b", "é"] {
            let [base, ours, theirs, merged] = [&base, &ours, &theirs, &merged]
                .map(|side| side.keys_of("lint").get(key).copied().unwrap_or(0));
            let stays = if base > 0 { ours.min(theirs) } else { ours.max(theirs) } > 0;
            assert!(stays == (merged > 0) && merged <= ours.max(theirs));
        }
    }
}

fn arbitrary(random: &mut fastrand::Rng) -> Baseline {
    let is_counted = random.u8(..4) > 0;
    let keys = ["a", "b", "é"].map(|key| (key.to_owned(), random.usize(..4)));
    let keys = keys.into_iter().filter(|(_, count)| *count > 0);
    let keys = keys.map(|(key, count)| (key, if is_counted { count } else { ANY })).collect();
    let entry = (random.u8(..8) > 0).then(|| ("lint".to_owned(), Debt { keys, ..Debt::default() }));
    Baseline { checks: entry.into_iter().collect() }
}
