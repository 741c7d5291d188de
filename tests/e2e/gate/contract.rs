//! What a run leaves behind: its exit code, its two streams and `.check/`.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::support::{Gate, HOLD, NOTHING_BAD, cached, logging, plus, wait_until};

#[test]
fn a_green_run_writes_the_summary_in_its_documented_shape() {
    let gate = Gate::with(json!({ "probe": logging("probe", "true") }));
    gate.commit();
    let run = gate.check("").green().ran("probe");
    let summary = &run.summary;
    assert_eq!(
        keys(summary),
        "schema_version timestamp ok checks_run total_duration_ms run git checks"
    );
    assert_eq!(gate.read(".check/summary.json"), format!("{summary:#}\n"));
    assert_eq!((&summary["schema_version"], &summary["ok"]), (&json!(1), &json!(true)));
    assert_eq!(summary["checks_run"], 1);
    assert_eq!(summary["run"], json!({ "partial": false }));
    assert_eq!(summary["git"], json!({ "head": gate.sh("git rev-parse HEAD"), "dirty": false }));
    let shape = summary["timestamp"].as_str().unwrap().replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00:00:00.000Z");
    assert_eq!(run.entry("probe")["argv"][0], "sh");
    let probe = json!({
        "adapter": "custom:probe", "ok": true, "exit_code": 0, "origin": "custom",
        "skipped": null, "cached": null, "reason": null, "target": null, "output_file": null,
    });
    let skipped = json!({ "ok": true, "skipped": true, "exit_code": null, "duration_ms": 0 });
    run.shows("probe", probe).shows("links", skipped);
}

#[test]
fn a_red_check_keeps_its_exit_code_and_the_others_still_run() {
    let gate = Gate::with(json!({
        "broken": logging("broken", "echo 'it went wrong' >&2; exit 7"),
        "sound": logging("sound", "true"),
    }));
    let run = gate.check("").red("broken").ran("broken sound").says("it went wrong");
    assert_eq!((&run.summary["ok"], &run.summary["checks_run"]), (&json!(false), &json!(2)));
    run.shows("broken", json!({ "exit_code": 7, "reason": null }));
}

#[test]
fn git_state_needs_a_commit_and_counts_untracked_files() {
    let gate = Gate::probing("true");
    assert_eq!(gate.check("").green().summary["git"], Value::Null);
    gate.commit();
    let run = gate.after("git config status.showUntrackedFiles no; echo >new.txt");
    assert_eq!(run.summary["git"]["dirty"], true);
}

#[test]
fn targets_are_listed_and_have_their_own_names_and_directories() {
    let gate = Gate::with_targets("ts", &["apps/web", "core"]);
    gate.tune("/targets/web/checks", json!({ "place": logging("place", "pwd") }));
    let run = gate.check("").green();
    let targets = json!([
        { "name": "web", "pack": "ts", "root": "apps/web" },
        { "name": "core", "pack": "ts", "root": "core" },
    ]);
    assert_eq!(run.summary["targets"], targets);
    let fields = json!({ "target": "web", "slot": "place", "pack": "ts", "cwd": "apps/web" });
    run.shows("web:place", fields);
    assert_eq!(gate.read(".check/web/place.stdout.txt").trim(), gate.sh("cd apps/web; pwd -P"));
}

#[test]
fn entries_are_in_scheduling_order_with_removed_ones_last() {
    let at = |order: Value| plus(logging("any", "true"), json!({ "order": order }));
    let gate = Gate::with(json!({
        "end": at(json!("last")), "gone": at(json!("first")),
        "late": at(json!(5)), "start": at(json!("first")),
    }));
    let run = gate.check("--skip gone").green();
    assert_eq!(run.names(|entry| entry["origin"] == "custom"), ["start", "late", "end", "gone"]);
    assert_eq!(run.names(|_| true).last().unwrap(), "gone");
}

#[test]
fn stdout_is_empty_unless_json_prints_the_summary() {
    let gate = Gate::probing("echo noise; echo more >&2; exit 1");
    let plain = gate.check("--digest").red("probe").says("probe");
    assert_eq!(plain.output.stdout, "");
    let machine = gate.check("--json").red("probe");
    assert_eq!(machine.output.stdout, gate.read(".check/summary.json"));
    assert_eq!(machine.output.stderr, "");
}

#[test]
fn a_closed_stdout_does_not_turn_a_red_run_green() {
    let gate = Gate::probing("exit 1");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = gate.finish(gate.checkride("--json").stdout(writer)).omits("panicked");
    assert_ne!(run.output.code, 0, "{run}");
}

#[test]
fn each_stream_lands_in_the_file_that_fits_it() {
    let banner = logging("banner", "echo '> starting'; echo '[1]'");
    let lines = logging("lines", r#"echo '{"a":1}'; echo '{"b":2}'"#);
    let gate = Gate::with(json!({
        "data": logging("data", r#"echo '{ "a": [1] }'; echo aside >&2"#),
        "banner": plus(banner, json!({ "outputFile": "found.json" })),
        "lines": plus(lines, json!({ "outputFile": "events.jsonl" })),
        "text": logging("text", "echo '{ not json'"),
        "raw": plus(logging("raw", "echo '[]'"), json!({ "outputFile": null })),
        "blank": logging("blank", "echo ' '; echo >&2"),
    }));
    gate.check("")
        .green()
        .shows("data", json!({ "output_file": "data.json" }))
        .shows("lines", json!({ "output_file": "events.jsonl" }))
        .shows("text", json!({ "output_file": null }));
    assert_eq!(
        gate.sh("cd .check; echo *"),
        "data.json data.stderr.txt events.jsonl found.json raw.stdout.txt summary.json \
         text.stdout.txt"
    );
    assert_eq!(gate.read(".check/data.json"), "{ \"a\": [1] }\n");
    assert_eq!(gate.read(".check/data.stderr.txt"), "aside\n");
    assert_eq!(gate.read(".check/found.json"), "[1]\n");
    assert_eq!(gate.read(".check/text.stdout.txt"), "{ not json\n");
}

#[test]
fn a_check_does_not_keep_the_files_of_its_last_run() {
    let gate = Gate::probing("if [ -e loud ]; then echo '{}'; echo oops >&2; fi");
    gate.check("").green();
    gate.after("touch loud").green().ran("probe");
    assert!(gate.has(".check/probe.json") && gate.has(".check/probe.stderr.txt"));
    gate.after("rm loud").green().ran("");
    assert_eq!(gate.sh("ls .check"), "summary.json");
}

#[test]
fn a_dropped_target_loses_its_files_but_not_a_strangers() {
    let gate = Gate::with_targets("ts", &["one", "two", "kept"]);
    gate.tune("/packs/ts/checks", json!({ "talk": logging("talk", "echo hello") }));
    gate.check("").green();
    gate.write(".check/two/mine.txt", "mine");
    gate.tune("", json!({ "targets": { "kept": { "lang": "ts", "root": "kept" } } }));
    gate.check("").green();
    assert!(!gate.has(".check/one"));
    assert_eq!(gate.sh("ls .check/two"), "mine.txt");
}

#[test]
fn a_replay_restores_its_files_with_fresh_mtimes() {
    let gate = Gate::probing("echo '[1]'; echo aside >&2; echo kept >{out}/report.xml");
    let first = gate.check("").green().ran("probe");
    let began = SystemTime::now() - Duration::from_secs(1);
    for damage in [
        "rm -r .check",
        "echo '[2]' >.check/probe.json",
        "touch -t 200101010000 .check/*",
        r#"mv .check/probe.json "$HOME"; ln -s "$HOME/probe.json" .check"#,
        "rm .check/probe.json; mkfifo .check/probe.json",
    ] {
        let fields = json!({ "cached": true, "exit_code": 0, "output_file": "probe.json" });
        let run = gate.after(damage).green().ran("").shows("probe", fields);
        assert_eq!(run.summary["checks_run"], 1);
        assert_eq!(run.entry("probe")["cache"]["key"], first.entry("probe")["cache"]["key"]);
        for (name, text) in
            [("probe.json", "[1]\n"), ("probe.stderr.txt", "aside\n"), ("report.xml", "kept\n")]
        {
            let path = gate.path(".check").join(name);
            assert!(path.symlink_metadata().unwrap().is_file(), "{name} after {damage}");
            assert_eq!(gate.read(&path), text, "after {damage}");
            assert!(path.metadata().unwrap().modified().unwrap() > began, "{name} after {damage}");
        }
    }
}

#[test]
fn a_check_that_waits_to_run_again_has_no_old_file_with_a_fresh_mtime() {
    let making = |name: &str| {
        let script = format!("{HOLD}; cp source {name}; seq 90000");
        plus(cached(name, &script), json!({ "order": 0, "inputs": ["source"], "outputs": [name] }))
    };
    // The keys stay as they were, but a replay cannot put back a tracked output or a lost blob.
    for damage in [
        "echo by-hand | tee one >two",
        r#"echo stale | tee .check/one.stdout.txt >.check/two.stdout.txt
        rm "$CHECKRIDE_CACHE_DIR"/store-v1/files/*"#,
    ] {
        let gate = Gate::with(json!({ "one": making("one"), "two": making("two") }));
        let has_any = || !gate.sh("find .check -name '*.stdout.txt' -mmin -60").is_empty();
        gate.sh("echo text | tee source one >two");
        gate.commit();
        gate.warm();
        assert!(has_any());
        gate.sh(&format!("{damage}; touch -t 200101020000 .check/*.stdout.txt"));
        let run = gate.start_held("--concurrency 1");
        let is_left = has_any();
        gate.release(run).green().ran("one two");
        assert!(!is_left, "after {damage}");
    }
}

#[test]
fn a_red_run_writes_the_digest_and_any_green_run_removes_it() {
    let gate = Gate::probing(&format!("echo 'the clue'; {NOTHING_BAD}"));
    gate.after("echo BAD >file").red("probe");
    assert!(!gate.has(".check/digest.md"));
    let run = gate.check("--digest").red("probe");
    let digest = gate.read(".check/digest.md");
    assert_eq!(run.summary["digest"], digest);
    assert!(run.output.stderr.trim_end().ends_with(digest.trim_end()), "{run}");
    for part in ["probe", "the clue", ".check/probe.stdout.txt"] {
        assert!(digest.contains(part), "{digest}");
    }
    assert_eq!(gate.after("rm file").green().summary["digest"], Value::Null);
    assert!(!gate.has(".check/digest.md"));
}

#[test]
fn an_overfull_digest_is_capped_and_names_what_it_left_out() {
    let noisy = logging("noisy", "yes $(printf %0190d 0) | head -n 20; exit 1");
    let gate = Gate::with((0..12).map(|n| (format!("noisy-{n}"), noisy.clone())).collect());
    gate.check("--digest").exits(1);
    let digest = gate.read(".check/digest.md");
    assert!(digest.len() <= 8000 && digest.contains("noisy-11"), "{digest}");
}

#[test]
fn a_run_of_no_checks_is_green_unless_strict() {
    let gate = Gate::with(json!({}));
    gate.check("").green().selected("");
    gate.remove(".check");
    let run = gate.check("--strict").exits(2);
    assert_eq!((&run.summary["ok"], &run.summary["checks_run"]), (&json!(true), &json!(0)));
}

#[test]
fn two_runs_on_one_output_directory_take_turns() {
    let script = format!(r#"echo "$WHO"; {HOLD}; echo "end-$WHO" >>"$HOME/ran""#);
    let mut gate = Gate::with(json!({ "slow": logging("start-$WHO", &script) }));
    gate.set_env("WHO", "one");
    let mut first = gate.start_held("");
    let notice = gate.home.join("notice");
    let stderr = std::fs::File::create(&notice).unwrap();
    let mut second = gate.checkride("").env("WHO", "two").stderr(stderr).spawn().unwrap();
    wait_until("the second run says it waits", || !gate.read(&notice).is_empty());
    gate.remove(gate.home.join("hold"));
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(gate.take_log(), ["start-one", "end-one", "start-two", "end-two"]);
    assert_eq!(gate.read(".check/slow.stdout.txt"), "two\n");
}

#[test]
fn an_output_directory_that_cannot_be_made_is_an_error() {
    let gate = Gate::probing("true");
    gate.after("echo mine >.check").exits(2).says(".check");
    assert_eq!(gate.read(".check"), "mine\n");
}

#[test]
fn a_terminal_gets_colour_and_a_log_gets_plain_lines() {
    let gate = Gate::with(json!({ "probe": cached("probe", r"printf '\033[31mred\n'; exit 1") }));
    let log = gate.check_with(&[("TERM", "xterm")], "").red("probe").says("▸ probe");
    assert!(!log.output.stderr.contains(['\x1b', '\r']), "{log}");

    let line = r#"stty cols 80 rows 24; exec "$GATE""#;
    let args: &[&str] = match cfg!(target_os = "macos") {
        true => &["-q", "/dev/null", "sh", "-c", line],
        false => &["-qec", line, "/dev/null"],
    };
    let mut script = gate.command("script");
    script.args(args).env("GATE", crate::sandbox::binary("checkride")).env("TERM", "xterm");
    gate.finish(&mut script).red("probe").says("\x1b[31m").omits("▸ probe");
    gate.finish(script.env("NO_COLOR", "1")).red("probe").omits("\x1b[31m");
}

fn keys(object: &Value) -> String {
    Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str)).join(" ")
}
