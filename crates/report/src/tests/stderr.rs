//! The report on stderr.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use checkride_model::summary::{Origin, Run, Summary};
use checkride_model::{CheckReport, Event, Finding};

use super::{findings, green, numbered_lines, raw_file, red, skipped};
use crate::{Reporter, Style};

/// Keeps each write apart.
#[derive(Clone, Default)]
struct Writes(Arc<Mutex<Vec<String>>>);

impl Write for Writes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().push(String::from_utf8(bytes.to_vec()).unwrap());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writes {
    fn reporter(&self, style: Style, cwd: &Path) -> Reporter {
        Reporter::new(Box::new(self.clone()), style, cwd)
    }

    fn text(&self) -> String {
        self.0.lock().unwrap().concat()
    }
}

fn summary(checks: &[CheckReport]) -> Summary {
    Summary {
        schema_version: 1,
        timestamp: String::new(),
        ok: checks.iter().all(|check| check.entry.ok),
        checks_run: checks.iter().filter(|check| !check.entry.skipped).count(),
        total_duration_ms: 40,
        run: Run::default(),
        git: None,
        targets: Vec::new(),
        checks: checks.iter().map(|check| check.entry.clone()).collect(),
        digest: None,
        delta: None,
        unchecked: None,
    }
}

/// Reports a whole strict run in `/repo`.
fn play(mut reporter: Reporter, checks: &[CheckReport]) {
    let names: Vec<_> = checks.iter().map(|check| check.entry.name.as_str()).collect();
    reporter.event(Event::Planned(&names));
    for check @ CheckReport { entry, .. } in checks {
        if !entry.cached && !entry.skipped {
            reporter.event(Event::Started { name: &entry.name, description: &entry.description });
        }
        reporter.event(Event::Finished(check));
    }
    reporter.finish(&summary(checks), Path::new("/repo/.check"), true);
}

fn run(style: Style, checks: &[CheckReport]) -> String {
    let writes = Writes::default();
    play(writes.reporter(style, Path::new("/repo")), checks);
    writes.text()
}

/// The lines under a check's own, without their indent.
fn details(check: &CheckReport, cwd: &Path) -> Vec<String> {
    let writes = Writes::default();
    writes.reporter(Style::Log, cwd).event(Event::Finished(check));
    writes.text().lines().skip(1).map(|line| line[11..].to_owned()).collect()
}

fn replayed(name: &str) -> CheckReport {
    let mut check = green(name);
    check.entry.cached = true;
    check
}

#[test]
fn a_log_has_a_line_for_each_start_and_end() {
    let mut detected = replayed("api:types");
    detected.entry.origin = Some(Origin::Detected);
    detected.entry.detected_by = Some("Cargo.toml".to_owned());
    let expected = "\
Running 3 check(s)...
  ✔ api:types     12ms  Does a job  [detected: Cargo.toml]  (replayed)
  ▸ lint  Does a job
  ✔ lint          12ms  Does a job  [config]
  ○ spell         skip  no files matched

✔ all checks passed in 40ms (1 replayed) — only 2 of 3 checks ran, 1 skipped
report: .check/summary.json
";
    assert_eq!(run(Style::Log, &[detected, green("lint"), skipped("spell")]), expected);
    assert!(!run(Style::Log, &[green("lint"), skipped("links")]).contains("only"));
}

#[test]
fn a_slot_with_no_tool_has_no_row_and_is_not_counted() {
    let mut empty = skipped("spell");
    empty.entry.reason = Some(checkride_model::summary::NO_TOOL.to_owned());
    let text = run(Style::Log, &[green("lint"), empty.clone()]);
    assert!(!text.contains("spell") && text.contains("passed in 40ms\n"), "{text}");
    assert!(run(Style::Log, &[empty]).contains("No tool was detected for spell.\n"));
}

#[test]
fn a_run_that_verified_nothing_never_says_passed() {
    let text = run(Style::Log, &[skipped("lint")]);
    assert!(
        text.contains("⚠ 0 checks ran") && text.contains("⚠ no checks ran in 40ms\n"),
        "{text}"
    );
    assert!(text.ends_with("--strict: zero checks ran, exiting 2.\n") && !text.contains("passed"));
}

#[test]
fn the_digest_comes_last() {
    let writes = Writes::default();
    let summary = Summary { digest: Some("# title\n\nbody\n".into()), ..summary(&[red("lint")]) };
    writes.reporter(Style::Log, Path::new("/repo")).finish(&summary, Path::new("/out"), false);
    let expected = "\n✘ one or more checks failed in 40ms\n\
                    report: /out/summary.json\ndigest: /out/digest.md\n\n# title\n\nbody\n";
    assert_eq!(writes.text(), expected);
}

#[test]
fn a_red_check_shows_five_findings_that_gate() {
    let mut check = red("lint");
    check.findings = findings(7);
    check.findings[2] = Finding { message: "no place".into(), gates: true, ..Finding::default() };
    check.findings[3].column = None;
    check.raw.stdout = Some("/repo/.check/lint.json".into());
    let expected = [
        "src/a.rs:1:7  it is wrong  [E1]",
        "no place",
        "src/a.rs:3  it is wrong  [E1]",
        "src/a.rs:4:7  it is wrong  [E1]",
        "src/a.rs:5:7  it is wrong  [E1]",
        "… and 2 more",
        "full output: .check/lint.json",
    ];
    assert_eq!(details(&check, Path::new("/repo")), expected);
}

#[test]
fn without_findings_a_red_check_shows_its_last_lines() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let mut check = red("test");
    check.findings = findings(0);
    assert_eq!(details(&check, dir), ["exited 3 with no captured output"]);

    check.raw.stdout = raw_file(dir, "out", numbered_lines(20));
    let lines = details(&check, dir);
    assert_eq!([&lines[0], &lines[7], &lines[8]], ["line 13", "line 20", "full output: out"]);

    check.entry.reason = Some("timed out after 1s".to_owned());
    check.raw.stderr = raw_file(dir, "err", "boom\ntimed out after 1s\n");
    let expected = "timed out after 1s|stderr:|  boom|stdout:|  line 17|  line 18|  line 19|  \
                    line 20|full output: out, err";
    assert_eq!(details(&check, dir).join("|"), expected);
}

#[test]
fn any_raw_file_gives_a_short_excerpt() {
    let dir = tempfile::tempdir().unwrap();
    let mut check = red("test");
    check.raw.stdout = raw_file(dir.path(), "out", vec![0xff; 3_000_000]);
    assert_eq!(details(&check, dir.path())[0], format!("…{}…", "\u{fffd}".repeat(199)));

    check.raw.stdout = Some(dir.path().join("gone"));
    assert!(details(&check, dir.path())[0].starts_with("(cannot read this output: "));
}

#[test]
fn control_bytes_stay_text() {
    let hostile = "a\x1b[2J\r\u{9b}\x07\u{202e}z";
    let dir = tempfile::tempdir().unwrap();
    let mut printed = red(hostile);
    printed.entry.description = format!("{hostile}\n✔ all checks passed");
    printed.entry.reason = Some(hostile.to_owned());
    printed.entry.detected_by = Some(hostile.to_owned());
    printed.raw.stderr = raw_file(dir.path(), hostile, format!("said {hostile}"));
    let mut parsed = red("lint");
    let [file, rule, message] = [hostile; 3].map(str::to_owned);
    parsed.findings = vec![Finding { file, rule, message, gates: true, ..Finding::default() }];

    let writes = Writes::default();
    let mut reporter = writes.reporter(Style::Log, dir.path());
    reporter.event(Event::Note(hostile));
    reporter.event(Event::Warning(hostile));
    play(reporter, &[printed, parsed]);

    let text = writes.text();
    assert!(text.contains(r"said a\r\u{9b}\u{7}\u{202e}z"), "{text}");
    assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{text:?}");
    assert!(!text.contains("\n✔"), "{text}");
}

#[test]
fn only_a_colour_terminal_gets_escape_codes() {
    let checks = [replayed("lint"), skipped("test")];
    assert!(run(Style::Terminal { colour: true }, &checks).contains("\x1b[32m✔\x1b[0m lint"));
    assert_eq!(run(Style::Terminal { colour: false }, &checks), run(Style::Log, &checks));
}

#[test]
fn quiet_prints_only_warnings() {
    let writes = Writes::default();
    let mut reporter = writes.reporter(Style::Quiet, Path::new("/repo"));
    reporter.event(Event::Note("for people"));
    reporter.event(Event::Warning("the store is full"));
    play(reporter, &[red("lint")]);
    assert_eq!(writes.text(), "checkride: warning: the store is full\n");
}

#[test]
fn rows_that_took_no_time_are_written_in_batches() {
    let checks: Vec<_> = (0..10_000).flat_map(|_| [replayed("lint"), skipped("test")]).collect();
    let writes = Writes::default();
    play(writes.reporter(Style::Log, Path::new("/repo")), &checks);
    assert_eq!(writes.text().lines().count(), 20_004);
    assert!(writes.0.lock().unwrap().len() < 30);
}

#[test]
fn nothing_waits_behind_a_running_check_or_is_lost_at_an_early_exit() {
    let writes = Writes::default();
    let mut reporter = writes.reporter(Style::Log, Path::new("/repo"));
    reporter.event(Event::Finished(&replayed("types")));
    reporter.event(Event::Started { name: "lint", description: "" });
    assert_eq!(writes.text().lines().count(), 2);
    reporter.event(Event::Finished(&skipped("lint")));
    assert_eq!(writes.text().lines().count(), 3);
    reporter.event(Event::Finished(&replayed("test")));
    drop(reporter);
    assert_eq!(writes.text().lines().count(), 4);
}

#[test]
fn a_closed_stderr_is_survived() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let reporter = Reporter::new(Box::new(writer), Style::Log, Path::new("/repo"));
    let run = std::thread::spawn(|| play(reporter, &[red("lint")]));
    assert!(run.join().is_ok());
}
