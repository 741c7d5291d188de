//! `--annotate github` and `--summary github`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{UNQUOTED, hostile, linted};
use crate::gate::support::{Gate, Run, logging};

/// The lines that the runner would act on.
fn commands(run: &Run) -> Vec<&str> {
    commands_in(&run.output.stderr)
}

fn commands_in(log: &str) -> Vec<&str> {
    let mut resume: Option<String> = None;
    let mut commands = Vec::new();
    for line in log.lines().map(str::trim_start) {
        match (&resume, line.strip_prefix("::stop-commands::")) {
            (Some(token), _) if line == token => resume = None,
            (None, Some(token)) => resume = Some(format!("::{token}::")),
            (None, None) if line.starts_with("::") => commands.push(line),
            _ => {}
        }
    }
    assert_eq!(resume, None, "commands were left off in\n{log}");
    commands
}

#[test]
fn only_our_annotations_are_commands() {
    let gate = hostile();
    for flags in ["--digest", "--json"] {
        let run = gate.check(&format!("--annotate github {flags}")).exits(1);
        let [finding, whole] = commands(&run)[..] else { panic!("{run}") };
        let place = r#"file=bin/<i>]]>&"a%2Cb%3A%3Ac%2541\n#.sh,line=2,col=6"#;
        let start = format!("::error {place},title=sh%3Alint%3A SC2086::Double quote");
        assert!(finding.starts_with(&start), "{finding}");
        assert!(whole.starts_with("::error title=noisy::exited 3%0A</script>"), "{whole}");
        assert!(whole.contains("%0A::error::forged%0A") && whole.ends_with("100%25"), "{whole}");
    }
}

#[test]
fn on_github_a_tools_line_is_no_command_without_the_flag() {
    let gate = hostile();
    for args in ["", "--digest", "--delta", "audit"] {
        let run = gate.check_with(&[("GITHUB_ACTIONS", "true")], args).says("::stop-commands::");
        assert_eq!(commands(&run), [""; 0], "{run}");
    }
    gate.check("").says("::error::forged").omits("::stop-commands::");
    gate.check_with(&[("GITHUB_ACTIONS", "true")], "--json").omits("::stop-commands::");
}

#[test]
fn in_a_watch_too_only_our_annotations_are_commands() {
    let gate = hostile();
    for (args, annotations) in [("watch", 0), ("watch --annotate github", 2)] {
        let mut command = gate.checkride(args);
        let mut child =
            command.env("GITHUB_ACTIONS", "true").stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let mut log = String::new();
        while !log.contains("Watching for changes.\n::") && stderr.read_line(&mut log).unwrap() > 0
        {
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(log.contains("::error::forged"), "{log}");
        assert_eq!(commands_in(&log).len(), annotations, "{log}");
    }
}

#[test]
fn ten_annotations_are_shared_among_the_red_checks_with_paths_from_the_top() {
    let gate = linted();
    (0..12).for_each(|at| gate.write(format!("bin/{at}.sh"), UNQUOTED));
    gate.tune("/checks", json!({ "late": logging("late", "exit 1") }));
    gate.sh("mkdir sub; mv bin checkride.config.json sub");
    let run = gate.check_in("sub", "--annotate github").exits(1);
    let commands = commands(&run);
    assert_eq!(commands.len(), 11, "{run}");
    assert!(commands[0].starts_with("::error file=sub/bin/0.sh,"), "{run}");
    assert_eq!(commands[1], "::error title=late::exited 1 with no captured output");
    let rest = "3 more finding(s) not annotated; see .check/summary.json";
    assert_eq!(commands[10], format!("::notice title=checkride::{rest}"));
}

#[test]
fn the_jobs_summary_is_added_to_and_counts_baseline_keys_from_the_base() {
    let gate = linted();
    gate.write("bin/fine.sh", "#!/bin/sh\n");
    gate.publish();
    gate.write("bin/old.sh", UNQUOTED);
    gate.check("baseline").green();
    gate.write("bin/new.sh", UNQUOTED);
    let file = gate.home.join("summary.md");
    gate.write(&file, "earlier step");
    let vars = [("GITHUB_STEP_SUMMARY", file.to_str().unwrap())];
    gate.check_with(&vars, "--changed --summary github").red("sh:lint");
    let text = gate.read(&file);
    assert!(text.starts_with("earlier step\n### checkride\n\n✘ **1 check failed.**"), "{text}");
    let row = text.lines().find(|line| line.starts_with("| `sh:lint` | ✘ failed |"));
    assert!(row.is_some_and(|row| row.ends_with("| 1 | 1 | 0 |")), "{text}");
    assert!(text.contains("Skipped: `"), "{text}");
}

#[test]
fn a_reason_stays_in_its_cell_and_a_missing_file_variable_warns() {
    let gate = Gate::with(json!({ "probe": { "command": "a|b`<i>" } }));
    gate.check("--summary github").exits(1).says("GITHUB_STEP_SUMMARY is not set");
    gate.check_with(&[("GITHUB_STEP_SUMMARY", "../summary.md")], "--summary github").exits(1);
    let text = gate.read("../summary.md");
    assert!(text.contains(r"failed: `` Failed to spawn: a\|b`<i> is not on PATH"), "{text}");
}
