//! The file's edge cases, and what holds for any baseline.

use checkride_model::summary::ToolCopy;

use super::*;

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
            .map(|_| format!("{:06x}{:038x} {}", random.u8(..3), random.u8(..2), random.u8(..3)));
        let mut marks = Vec::from_iter(marks.map(|it| Mark::parse(&it)));
        marks.sort();
        if is_counted { Grant { count, marks } } else { Grant { count: ANY, marks: Vec::new() } }
    };
    let keys = Vec::from_iter(keys).into_iter().map(|(key, count)| (key, grant(count))).collect();
    let entry = (random.u8(..8) > 0).then(|| ("lint".to_owned(), Debt { keys, ..Debt::default() }));
    Baseline { checks: entry.into_iter().collect() }
}
