//! Verdicts on what the real cargo prints.

use std::process;

use checkride_model::{Action, Judgement, RawFiles, Verdict};

use super::{Repo, command};
use crate::judge;

const MANIFEST: &str = "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n";
const TYPE_ERROR: &str = "pub const X: u8 = \"\";\n";

/// Whether the check passes on the real tools, and whether that would be stored.
fn verdict(files: &[(&str, &str)], config: &str, name: &str) -> (bool, bool) {
    let mut repo = Repo::new(files);
    repo.write("Cargo.toml", MANIFEST);
    repo.env = std::env::vars_os().collect();
    let check = repo.check(config, name);
    let command = command(&check);
    let output = process::Command::new(&command.argv[0])
        .args(&command.argv[1..])
        .envs(command.env.iter().cloned())
        .env("CARGO_TARGET_DIR", repo.path("target"))
        .current_dir(&repo.root)
        .output()
        .unwrap();
    let saved = |name, bytes: &[u8]| {
        repo.write(name, bytes);
        (!bytes.is_empty()).then(|| repo.path(name))
    };
    let (stdout, stderr) = (saved("../out", &output.stdout), saved("../err", &output.stderr));
    let raw = RawFiles { stdout, stderr, reports: Vec::new() };
    let judgement = judge(&check, output.status.code().unwrap(), &raw, &repo.root);
    (judgement.ok, judgement.repeatable)
}

#[test]
fn a_pass_and_located_findings_are_stored() {
    assert_eq!(verdict(&[("src/lib.rs", "")], "{}", "types"), (true, true));
    assert_eq!(verdict(&[("src/lib.rs", TYPE_ERROR)], "{}", "types"), (false, true));
    assert_eq!(verdict(&[("src/lib.rs", "fn unused() {}\n")], "{}", "lint"), (false, true));
}

#[test]
fn a_failed_test_build_script_or_command_is_not() {
    let borrowed = r#"{"checks": {"types": {"name": "cargo-check", "command": "cargo",
        "args": ["check", "--message-format=json"]}}}"#;
    let failing_script = [("src/lib.rs", ""), ("build.rs", "fn main() { std::process::exit(1) }")];
    assert_eq!(verdict(&[("src/lib.rs", TYPE_ERROR)], "{}", "test"), (false, false));
    assert_eq!(verdict(&[("src/lib.rs", TYPE_ERROR)], borrowed, "types"), (false, false));
    assert_eq!(verdict(&failing_script, "{}", "types"), (false, false));
}

#[test]
fn a_tool_judged_by_silence_fails_when_it_prints() {
    let repo = Repo::new(&[]);
    let mut check = repo.check(r#"{"checks": {"x": {"command": "x", "name": "quiet"}}}"#, "x");
    let Action::Spawn(command) = &mut check.action else { panic!("does not spawn") };
    command.verdict = Verdict::Silence;
    assert!(judge(&check, 0, &RawFiles::default(), &repo.root).ok);
    let raw = RawFiles { stdout: Some(repo.path("out")), ..RawFiles::default() };
    let reason = Some("quiet exited 0 but reported findings on stdout".to_owned());
    let expected = Judgement { ok: false, exit_code: 0, reason, repeatable: false };
    assert_eq!(judge(&check, 0, &raw, &repo.root), expected);
}
