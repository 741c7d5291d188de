//! Rules of the comparison that are cheaper to show without a tool.

use checkride_model::Finding;

use super::*;
use crate::{Extent, Stage};

/// Compares a run in which each line of `source` that holds `bad` is an error.
fn check(ledger: Ledger, source: &str) -> Ledger {
    check_file(ledger, "src/lib.rs", source)
}

fn check_file(ledger: Ledger, file: &str, source: &str) -> Ledger {
    let failures = (1..).zip(source.lines()).filter_map(|(line, text)| {
        let mut failure = error("E0308", "mismatched types", line);
        (failure.finding.file, failure.finding.column) =
            (file.into(), Some(text.find("bad")? as u32 + 1));
        Some(failure)
    });
    ledger.advance(Observation::of(failures, true), None, &|_| Source::Text(source.to_owned()))
}

fn error(rule: &str, message: &str, line: u32) -> Failure {
    let (file, rule, message) = ("src/lib.rs".into(), rule.into(), message.into());
    let finding =
        Finding { file, line: Some(line), rule, message, gates: true, ..Finding::default() };
    Failure::diagnostic(finding, "", Stage::Types)
}

/// Compares a run of tests that all have one name. A failed one has a reason.
fn test(ledger: Ledger, reasons: &[Option<&str>], inputs: &str) -> Ledger {
    let failed = reasons.iter().flatten();
    let failures =
        failed.map(|reason| Failure::test("unit", "name", Finding::default(), reason, ""));
    let mut seen = Observation::of(failures, true);
    seen.coverage.units.insert("unit".into(), Extent::Whole);
    for reason in reasons {
        seen.coverage.record("unit", "name", reason.map_or(Status::Passed, |_| Status::Failed));
    }
    ledger.advance(seen, Some(Digest::of(inputs)), &|_| Source::Missing)
}

fn changes(ledger: &Ledger) -> Vec<Change> {
    ledger.failures.iter().map(|known| known.change).filter(|c| *c != Change::Past).collect()
}

#[test]
fn an_id_is_the_low_40_bits_of_the_keys_hash() {
    let failure = error("E0425", "cannot find function `frequencies` in this scope", 13);
    let ledger =
        Ledger::default().advance(Observation::of([failure], true), None, &|_| Source::Missing);
    assert_eq!(ledger.failures[0].identity.key, "src/lib.rs|E0425|frequencies");
    assert_eq!(ledger.failures[0].identity.id(), "1e1c9b0a5e");
}

#[test]
fn a_renamed_function_and_an_edited_line_are_still_failing() {
    let ledger = check(Ledger::default(), "fn a() {\n  bad(1)\n}\n");
    let ledger = check(ledger, "fn b() {\n  bad(1)\n}\n");
    assert_eq!(changes(&ledger), [Change::Still]);
    assert_eq!(changes(&check(ledger, "fn b() {\n  bad(2)\n}\n")), [Change::Still]);
}

#[test]
fn the_same_line_in_another_function_is_new() {
    let ledger = check(Ledger::default(), "fn a() {\n  bad\n}\nfn b() {\n  ok\n}\n");
    let ledger = check(ledger, "fn a() {\n  ok\n}\nfn b() {\n  bad\n}\n");
    assert_eq!(changes(&ledger), [Change::New, Change::Fixed]);
}

#[test]
fn a_method_with_a_wrapped_signature_is_a_function_of_its_own() {
    let class = |[one, other]: [&str; 2]| {
        let method =
            |name, line| format!("  {name}(\n    a,\n  ) {{\n    {name}();\n    {line}\n  }}\n");
        format!("class A {{\n{}{}}}\n", method("load", one), method("erase", other))
    };
    let first = || check_file(Ledger::default(), "a.ts", &class(["bad", "ok"]));
    let after = |source: &str| changes(&check_file(first(), "a.ts", source));
    assert_eq!(after(&class(["ok", "bad"]))[0], Change::New);
    assert_eq!(after(&class(["bad", "ok"]).replace("load", "read")), [Change::Still]);
}

#[test]
fn a_wrapped_line_is_still_failing() {
    let ledger = check(Ledger::default(), "fn a() {\n  send(one, bad, two);\n}\n");
    let ledger = check(ledger, "fn a() {\n  send(\n    one,\n    bad,\n    two,\n  );\n}\n");
    assert_eq!(changes(&ledger), [Change::Still]);
}

#[test]
fn a_run_that_checked_nothing_fixes_nothing() {
    let source = "fn a() {\n  bad\n}\n";
    let skipped =
        |ledger: Ledger| ledger.advance(Observation::default(), None, &|_| Source::Unreadable);
    let ledger = skipped(check(Ledger::default(), source));
    assert_eq!(changes(&ledger), [Change::NotChecked]);
    let ledger = check(ledger, source);
    assert_eq!((changes(&ledger), ledger.failures[0].streak()), (vec![Change::Still], 2));
    assert_eq!((0..HISTORY_RUNS).fold(ledger, |ledger, _| skipped(ledger)).failures, []);
}

#[test]
fn a_fixed_failure_is_new_when_it_returns_and_is_forgotten_in_time() {
    let ledger = check(check(Ledger::default(), "bad"), "ok");
    let returned = check(ledger.clone(), "bad");
    assert_eq!((changes(&returned), &*returned.failures[0].history), (vec![Change::New], "FPF"));
    assert_eq!((1..RUNS_REMEMBERED).fold(ledger, |ledger, _| check(ledger, "ok")).failures, []);
}

#[test]
fn a_flip_is_flaky_only_on_the_same_inputs() {
    let passed = test(Ledger::default(), &[None], "a");
    assert_eq!(changes(&test(passed.clone(), &[Some("x")], "b")), [Change::New]);
    let failed = test(passed, &[Some("x")], "a");
    assert_eq!(changes(&failed), [Change::Flaky]);
    assert_eq!(changes(&test(failed.clone(), &[None], "a")), [Change::Flaky]);
    assert_eq!(changes(&test(failed, &[None], "b")), [Change::Fixed]);
}

#[test]
fn a_namesake_that_passes_does_not_fix_a_deleted_test() {
    let ledger = test(Ledger::default(), &[Some("x"), None], "a");
    assert_eq!(changes(&test(ledger.clone(), &[None], "b")), [Change::Removed]);
    assert_eq!(changes(&test(ledger.clone(), &[None, None], "b")), [Change::Fixed]);
    assert_eq!(changes(&test(ledger, &[None, Some("y")], "b")), [Change::New, Change::Fixed]);
}

#[test]
fn random_edits_get_true_counts_and_distinct_stable_ids() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut ledger, mut broken) = (Ledger::default(), [false; 12]);
    for _ in 0..200 {
        let before = broken;
        broken = broken.map(|was| was ^ (random.u8(..5) == 0));
        let function = |(n, bad)| {
            let shift = "// note\n".repeat(random.usize(..3));
            format!("{shift}fn f{n}() {{\n  {}\n}}\n", if bad { "bad" } else { "ok" })
        };
        let ids = |ledger: &Ledger| -> HashMap<u64, String> {
            let failing = ledger.failures.iter().filter(|known| known.is_failing());
            failing.map(|known| (known.marks.site.item, known.identity.id())).collect()
        };
        let old_ids = ids(&ledger);
        ledger = check(ledger, &(0..).zip(broken).map(function).collect::<String>());
        let count =
            |was, is| before.iter().zip(broken).filter(|(b, n)| (**b, *n) == (was, is)).count();
        assert_eq!(ledger.with(Change::New).count(), count(false, true));
        assert_eq!(ledger.with(Change::Fixed).count(), count(true, false));
        assert!(
            ids(&ledger).iter().all(|(item, id)| old_ids.get(item).is_none_or(|old| old == id))
        );
        let distinct: HashSet<_> =
            ledger.failures.iter().map(|known| known.identity.id()).collect();
        assert_eq!(distinct.len(), ledger.failures.len());
    }
}

/// What becomes of `old` in a second run, given its file's text at each.
fn fate(old: Failure, texts: [&str; 2], second: Observation) -> Change {
    let rule = old.finding.rule.clone();
    let runs = [Observation::of([old], true), second].into_iter().zip(texts);
    let ledger = runs.fold(Ledger::default(), |ledger, (seen, text)| {
        ledger.advance(seen, None, &|_| Source::Text(text.to_owned()))
    });
    ledger.failures.iter().find(|known| known.failure.finding.rule == rule).unwrap().change
}

fn in_file(file: &str, unit: &str, rule: &str, stage: Stage) -> Failure {
    let finding = Finding { file: file.into(), ..error(rule, "", 1).finding };
    Failure::diagnostic(finding, unit, stage)
}

fn clean() -> Observation {
    Observation::of(Vec::<Failure>::new(), true)
}

#[test]
fn an_unresolved_import_hides_edited_lines_of_its_file_and_a_glob_those_of_its_crate() {
    for (file, detail, expected) in [
        ("src/lib.rs", "use gone::a;", Change::NotChecked),
        ("src/b.rs", "use gone::a;", Change::Fixed),
        ("src/b.rs", "use gone::*;", Change::NotChecked),
    ] {
        let import = Failure { detail: detail.into(), ..in_file(file, "", "E0432", Stage::Names) };
        let old = in_file("src/lib.rs", "", "E0425", Stage::Names);
        assert_eq!(fate(old, ["nope(1)", "nope(2)"], Observation::of([import], true)), expected);
    }
}

#[test]
fn an_unchanged_file_that_may_have_gone_unread_is_not_fixed() {
    for (file, root, expected) in [
        ("src/odd/name.rs", None, Change::NotChecked),
        ("src/lib.rs", None, Change::Fixed),
        ("b.py", Some("a.py"), Change::NotChecked),
        ("b.py", Some("."), Change::Fixed),
        ("src/b.py", Some("./src/"), Change::Fixed),
    ] {
        let mut second = clean();
        second.coverage.roots = root.map(|root| vec![root.to_owned()]);
        assert_eq!(fate(in_file(file, "", "rule", Stage::Types), ["bad"; 2], second), expected);
    }
}

#[test]
fn a_closed_failure_is_not_called_fixed_and_is_new_when_it_returns() {
    let mut unnamed = Observation::default();
    unnamed.coverage.closes_unchecked = true;
    let ledger =
        test(Ledger::default(), &[Some("x")], "a").advance(unnamed, None, &|_| Source::Missing);
    assert_eq!(changes(&ledger), [Change::NotChecked]);
    assert_eq!(changes(&test(ledger, &[Some("x")], "b")), [Change::New]);
}
