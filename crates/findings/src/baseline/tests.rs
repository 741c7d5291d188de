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
    baseline.keys_of("lint").iter().map(|(key, grant)| (key.as_str(), grant.count)).collect()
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

/// Why tsc's one error is not masked, in a repo with these files.
fn refusal(tool_version: Option<&str>, argv: &[&str], files: &[(&str, &str)]) -> Option<String> {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = Path::join(dir.path(), path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let argv: Vec<_> = argv.iter().map(Into::into).collect();
    let cx = &Context { repo_root: dir.path(), paths_from: &RelPath::root(), argv: &argv };
    let seen = Observation::of([Finding { gates: true, ..Finding::default() }], true);
    let run = Run {
        adapter: "tsc",
        tool_version,
        is_adapters_own: false,
        stops_short: None,
        cx,
        raw: &RawFiles::default(),
        exit_code: 1,
        passed: false,
    };
    judge(&run, Some(&seen), &Allowance::All).reason
}

/// `references` names the project that has some.
fn masks_tsc(tool_version: Option<&str>, argv: &[&str], references: &str) -> bool {
    let config = |project| if project == references { r#"{"references": []}"# } else { "{}" };
    let files = [
        ("tsconfig.json", config(".")),
        ("app/tsconfig.json", config("app")),
        ("plain/tsconfig.json", config("plain")),
        ("package.json", r#"{"scripts": {"types": "tsc -b", "app": "tsc -b app"}}"#),
    ];
    refusal(tool_version, argv, &files).is_none()
}

#[test]
fn a_script_is_masked_only_if_nothing_waits_on_the_tool() {
    let scripts = r#"{"scripts": {
        "one": "tsc -p a", "two": "tsc -p a && tsc -p b", "both": "npm run one && npm run -s one",
        "tsc": "npm run two", "hooked": "tsc", "posthooked": "tsc -p b", "late": "tsc",
        "prelate": "prisma generate", "loop": "npm run loop"
    }}"#;
    let files = [
        ("package.json", scripts),
        (
            "bin/one",
            "#!/bin/bash\r\nset -euo pipefail\r\ncd web # a && b\r\ntsc \\\r\n -p . 2>&1\r\n",
        ),
        ("bin/tsc.sh", "#!/bin/sh -e\ntsc -p a\ntsc -p b\n"),
        ("bin/any", "#!/usr/bin/env python3\n"),
        ("node_modules/.bin/tsc", "#!/usr/bin/env node\n"),
    ];
    let cases = [
        ("node_modules/.bin/tsc -p a", ""),
        ("node node_modules/typescript/bin/tsc", ""),
        ("pnpm exec vue-tsc", ""),
        ("mise exec -- tsc", ""),
        ("npm run one", ""),
        ("yarn late", ""),
        ("bin/one", ""),
        ("prisma generate && tsc || exit 1", ""),
        ("tsc -p a; tsc -p b", ""),
        ("set -e; tsc -p a || s=1; tsc -p b || s=1; exit $s", ""),
        ("for p in a b; do tsc -p $p || s=1; done; exit $s", ""),
        ("echo 'a && b' $(date; date) && tsc | tee log", ""),
        ("cat <<END\ntsc && make\nEND\ntsc", ""),
        ("tsc -p a&&tsc -p b", "skips a later `tsc`"),
        ("vue-tsc && vite build", "skips a later `vite`"),
        ("tsc -p a || exit; tsc -p b", "skips"),
        ("if tsc -p a; then tsc -p b; fi", "skips"),
        ("set -o errexit\ntsc -p a\ntsc -p b", "skips"),
        ("bash -ec 'tsc -p a; tsc -p b'", "skips"),
        ("for p in a b; do tsc -p $p || exit 1; done", "skips"),
        ("npm run two", "skips"),
        ("pnpm both", "skips"),
        ("yarn tsc", "skips"),
        ("npm run hooked", "skips"),
        ("./bin/tsc.sh", "skips"),
        ("tsc; stylelint .", "shares its exit code with a later `stylelint`"),
        ("tsc | head -3", "shares its exit code"),
        ("make tsc", "`make` may stop"),
        ("node check.js tsc", "`node` may stop"),
        ("bin/any", "`bin/any` may stop"),
        ("pnpm -r exec tsc", "may stop"),
        ("npm run one --workspaces", "may stop"),
        ("npm run loop", "may stop"),
        ("out=$(tsc -p a) && tsc -p b", "may stop"),
        ("npm run one -- --stopBuildOnErrors", "Leave out --stopBuildOnErrors"),
    ];
    for (script, cause) in cases {
        let reason = refusal(Some("5.9.0"), &["sh", "-c", script], &files).unwrap_or_default();
        assert!(
            reason.contains(cause) && reason.is_empty() == cause.is_empty(),
            "{script}: {reason}"
        );
    }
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
        (&["npm", "run", "app"], "app", false),
        (&["npm", "run", "types"], "none", true),
        (&["tsc", "-b", "--pretty", "false", "plain"], ".", true),
        (&["tsc", "-p", "app"], "app", true),
    ];
    for (argv, references, ok) in cases {
        assert_eq!(masks_tsc(Some("5.5.4"), argv, references), *ok, "{argv:?}");
    }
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
                .map(|side| side.keys_of("lint").get(key).map_or(0, |it| it.count));
            let stays = if base > 0 { ours.min(theirs) } else { ours.max(theirs) } > 0;
            // Each side may have fixed the findings that the other kept.
            let is_shared = base > 0 && ours > 0 && theirs > 0;
            assert!((stays == (merged > 0) || is_shared) && merged <= ours.max(theirs));
        }
    }
}

fn arbitrary(random: &mut fastrand::Rng) -> Baseline {
    let is_counted = random.u8(..4) > 0;
    let keys = ["a", "b", "é"].map(|key| (key.to_owned(), random.usize(..4)));
    let keys = keys.into_iter().filter(|(_, count)| *count > 0);
    let mut grant = |count| {
        let marks = (0..random.usize(..4))
            .map(|_| format!("{:06x}{:026x} {}", random.u8(..3), random.u8(..2), random.u8(..3)));
        let mut marks = Vec::from_iter(marks.map(|it| Mark::parse(&it)));
        marks.sort();
        if is_counted { Grant { count, marks } } else { Grant { count: ANY, marks: Vec::new() } }
    };
    let keys = Vec::from_iter(keys).into_iter().map(|(key, count)| (key, grant(count))).collect();
    let entry = (random.u8(..8) > 0).then(|| ("lint".to_owned(), Debt { keys, ..Debt::default() }));
    Baseline { checks: entry.into_iter().collect() }
}
