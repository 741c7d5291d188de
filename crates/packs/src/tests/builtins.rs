//! `links` and `unclaimed`.

use std::path::PathBuf;

use checkride_model::{Action, Pack};
use serde_json::{Value, json};

use super::{PACKAGE, Repo};
use crate::tools::unclaimed::run as unclaimed;
use crate::{BuiltinRun, packs, run_builtin};

fn run(repo: &Repo, config: &str, name: &str) -> (BuiltinRun, Value) {
    let Action::Builtin(builtin) = repo.check(config, name).action else { panic!("not built in") };
    let run = run_builtin(&builtin, repo);
    let report = serde_json::from_slice(&run.stdout).unwrap();
    (run, report)
}

#[test]
fn links_are_read_as_markdown() {
    let page = "\u{feff}[a](there.md \"title\") [b](<a b.md>) [c](a%20b.md?raw=1#top) [d](/docs)\r\n\
        [e](#here) [f](tel:1) [g](//host/x) <me@example.com> [h](..) `[i](no)` note[^1]\r\n\r\n\
        ```\r\n[j](no)\r\n```\r\n\r\n[^1]: Prose\r\n";
    let repo = Repo::new(&[("docs/page.md", page), ("docs/there.md", ""), ("docs/a b.md", "")]);
    let (run, report) = run(&repo, "{}", "links");
    assert_eq!(report, json!({"ok": true}));
    assert!(run.judgement.ok && run.stderr.is_empty());
    assert_eq!(run.probes.len(), 4);
}

#[test]
fn a_broken_link_is_reported_where_it_is_used() {
    let page = "# T\r\n\r\nSee [this][r] and\r\n![x](../../out.png) [y](main.rs:12)\r\n\r\n[r]: gone.md#a\r\n";
    let (run, report) = run(&Repo::new(&[("docs/a.md", page)]), "{}", "links");
    assert_eq!(
        report[0],
        json!({"file": "docs/a.md", "line": 3, "link": "gone.md#a", "resolved": "docs/gone.md"})
    );
    assert_eq!((&report[1]["line"], &report[2]["link"]), (&json!(4), &json!("main.rs:12")));
    assert!(!run.judgement.ok && run.judgement.repeatable);
    assert!(run.probes.contains(&(PathBuf::from("../out.png"), false)));
}

#[test]
fn links_leaves_out_skipped_directories_and_allowed_targets() {
    let repo = Repo::new(&[
        ("a/vendor/a.md", "[x](no)"),
        ("fixtures/a.md", "[x](no)"),
        ("old/a.md", "[x](no)"),
        ("a.md", "[x](gen/a)"),
    ]);
    let config = |pattern| {
        format!(
            r#"{{"checks": {{"links": {{"use": "links", "exclude": ["old"], "allowlist": ["{pattern}"]}}}}}}"#
        )
    };
    assert!(run(&repo, &config("^gen/(?!b)"), "links").0.judgement.ok);
    assert!(!run(&repo, &config("^gen/(?!a)"), "links").0.judgement.ok);
    repo.assert_error(&config("("), "not a regular expression");
}

#[test]
fn a_page_that_cannot_be_read_is_red() {
    let repo = Repo::new(&[]);
    repo.write("a.md", b"\xff\xfe[\0x\0]\0");
    let judgement = run(&repo, "{}", "links").0.judgement;
    assert_eq!((judgement.ok, judgement.exit_code, judgement.repeatable), (false, -1, false));
    assert!(judgement.reason.unwrap().starts_with("check-links: cannot read a.md: it is UTF-16"));
}

#[test]
fn unclaimed_lists_the_markers_that_no_target_checks() {
    let repo = Repo::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['api']"),
        ("api/Cargo.toml", PACKAGE),
        ("api/deep/Cargo.toml", PACKAGE),
        ("go.work", ""),
        ("ignored/go.mod", ""),
        ("old/x/go.mod", ""),
        ("svc/api/a.tf", ""),
        ("svc/api/b.tf", ""),
        ("test/fixtures/x/package.json", "{}"),
    ]);
    let config = r#"{"targets": {"api": {"lang": "rust", "root": "api"}}, "unclaimed": {"ignore": ["old"]}}"#;
    let (run, report) = run(&repo, config, "unclaimed");
    let infra = json!({"name": "svc-api", "lang": "terraform", "root": "svc/api"});
    assert_eq!(
        report,
        json!({"unclaimed": [
            {"path": "go.work", "kind": "go", "suggest": {"name": "app", "lang": "go", "root": "."}},
            {"path": "svc/api/a.tf", "kind": "terraform", "suggest": infra},
            {"path": "svc/api/b.tf", "kind": "terraform", "suggest": infra},
        ]})
    );
    assert_eq!((run.judgement.ok, run.judgement.exit_code), (false, 1));
}

#[test]
fn a_workspace_root_with_code_of_its_own_needs_a_target() {
    let repo = Repo::new(&[("a/package.json", "{}"), ("package.json", r#"{"workspaces": ["a"]}"#)]);
    let config = r#"{"targets": {"a": {"lang": "ts", "root": "a"}}}"#;
    assert_eq!(run(&repo, config, "unclaimed").1, json!({"unclaimed": []}));
    repo.write("package.json", r#"{"workspaces": ["a"], "main": "index.js"}"#);
    assert!(!run(&repo, config, "unclaimed").0.judgement.ok);
}

#[test]
fn unclaimed_reads_every_packs_markers() {
    for marker in Pack::LANGUAGES.iter().flat_map(|pack| packs::spec(*pack).markers) {
        assert!(unclaimed::KINDS.contains(&format!("**/{marker}").as_str()), "{marker}");
    }
}
