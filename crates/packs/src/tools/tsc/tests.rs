//! tsc's keys, and which commands of it a baseline masks.

use std::path::Path;

use checkride_findings::baseline::{Allowance, Run, judge};
use checkride_findings::{Context, Observation};
use checkride_model::{Finding, RawFiles, RelPath};

#[test]
fn a_key_holds_the_words_of_its_message_and_for_tsc_none_of_its_names() {
    for (adapter, message, words) in [
        ("ruff", " a\n\u{feff}b\u{85}c 12 ", "a b\u{85}c 12"),
        ("tsc", "Type '\"it's\"' isn't '{ a: 1 }'.", "Type '…' isn't '…'."),
        ("tsc", "Expected 12 in \"a\" or `b`, at '", "Expected … in \"…\" or `…`, at '"),
        ("tsc", "Lacks the following from type 'A': a, b", "Lacks the following from type '…': …"),
    ] {
        let finding = Finding { rule: "R".into(), message: message.into(), ..Finding::default() };
        assert_eq!(crate::key_of(adapter)(&finding), format!(":R:{words}"));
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
        keying: &super::keying::KEYING,
        findings_exit: super::ADAPTER.findings_exit,
        tool_version,
        is_adapters_own: false,
        find_calls: crate::commands::tool_runs,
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
