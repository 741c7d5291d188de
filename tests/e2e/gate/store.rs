//! What is stored, where, and what happens when the store is damaged or cannot be used.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::support::{EVERY_TARGET, Gate, HOLD, NOTHING_BAD, cached, logging};

#[test]
fn a_command_is_cached_only_if_it_says_so() {
    let gate = Gate::with(json!({ "plain": logging("plain", ""), "kept": cached("kept", "") }));
    gate.check("").green().ran("kept plain");
    let run = gate.check("").green().ran("plain").because("plain", "cache");
    assert!(run.entry("plain")["cache"]["key"].is_null());
}

#[test]
fn a_failed_command_runs_again() {
    let gate = Gate::probing(r#"test -e "$HOME/lucky""#);
    gate.check("").red("probe");
    gate.after(r#"touch "$HOME/lucky""#).green().ran("probe");
}

#[test]
fn a_security_audit_is_never_replayed() {
    let gate = Gate::with(json!({ "security": cached("security", "true") }));
    gate.check("").green();
    gate.check("").green().ran("security").because("security", "network");
}

#[test]
fn no_cache_neither_reads_nor_writes_a_result() {
    let gate = Gate::probing("true");
    gate.check("--no-cache").green().ran("probe");
    gate.check_with(&[("CHECKRIDE_NO_CACHE", "1")], "").green().ran("probe");
    gate.check("").green().ran("probe");
    gate.check("--no-cache").green().ran("probe").shows("probe", json!({ "cached": null }));
    gate.check_with(&[("CHECKRIDE_NO_CACHE", "1")], "").green().ran("probe");
    gate.check_with(&[("CHECKRIDE_NO_CACHE", "")], "").green().ran("");
}

#[test]
fn status_reports_the_store_and_clean_empties_it_and_nothing_else() {
    let gate = Gate::probing("true");
    let empty = gate.check("cache status").green().says(gate.store().to_str().unwrap());
    gate.warm();
    assert_ne!(gate.check("cache status").green().output.stdout, empty.output.stdout);
    gate.write(gate.store().join("neighbour"), "mine");
    gate.check("cache clean").green().ran("");
    assert_eq!(gate.check("cache status").output.stdout, empty.output.stdout);
    assert_eq!(gate.read(gate.store().join("neighbour")), "mine");
    gate.check("").green().ran("probe").warns(0);
}

#[test]
fn the_store_is_the_users_and_holds_no_variables_value() {
    let mut gate = Gate::probing("true");
    gate.set_env("CHECKRIDE_CACHE_DIR", "");
    let caches = gate.home.join("caches");
    gate.set_env("XDG_CACHE_HOME", &caches);
    gate.set_env("TOKEN", "a-very-private-value");
    gate.commit();
    gate.warm();
    assert_eq!(gate.sh("git status --porcelain --ignored"), "!! .check/");
    let files = files_in(&caches.join("checkride"));
    assert!(!files.is_empty());
    for file in files {
        assert!(!String::from_utf8_lossy(&fs::read(file).unwrap()).contains("a-very-private"));
    }
    gate.check_with(&[("TOKEN", "another-private-value")], "--json").omits("private-value");
}

#[test]
fn a_checkout_cannot_bring_its_own_verdicts() {
    let gate = Gate::probing("true");
    gate.tune("/checks/probe", json!({ "inputs": [".gitignore"] }));
    gate.warm();
    gate.sh(r#"mv "$CHECKRIDE_CACHE_DIR" brought"#);
    gate.check_with(&[("CHECKRIDE_CACHE_DIR", "brought")], "").ran("probe");
    gate.check("").green().ran("probe");
}

#[test]
fn a_damaged_store_is_a_miss_and_is_repaired() {
    let damages: [fn(&Path); 4] = [
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, &fs::read(file).unwrap()[..size(file) as usize / 2]).unwrap(),
        |file| fs::write(file, vec![b'x'; size(file) as usize]).unwrap(),
        |file| fs::remove_file(file).unwrap(),
    ];
    for damage in damages {
        let gate = Gate::probing("seq 100000");
        gate.warm();
        files_in(&gate.store()).iter().for_each(|file| damage(file));
        let run = gate.after("rm -r .check").green().ran("probe");
        assert!(run.output.stderr.matches("warning").count() <= 1, "{run}");
        gate.after("rm -r .check").green().ran("").warns(0);
        assert_eq!(gate.read(".check/probe.stdout.txt").lines().count(), 100_000);
    }
}

#[test]
fn a_flipped_bit_in_stored_output_is_never_replayed() {
    for lines in [1, 100_000] {
        let gate = Gate::probing(&format!("yes recognisable | head -n {lines}"));
        gate.warm();
        let mut flipped = 0;
        for file in files_in(&gate.store()) {
            let mut bytes = fs::read(&file).unwrap();
            for at in 0..bytes.len() {
                if bytes[at..].starts_with(b"recognisable\n") {
                    bytes[at] ^= 1;
                    flipped += 1;
                }
            }
            fs::write(file, bytes).unwrap();
        }
        assert!(flipped > 0, "the output is not in the store as text");
        gate.after("rm -r .check").green().ran("probe").warns(1);
        gate.after("rm -r .check").green().ran("").warns(0);
        assert_eq!(gate.read(".check/probe.stdout.txt"), "recognisable\n".repeat(lines));
    }
}

#[test]
fn a_result_that_lost_its_output_is_a_miss() {
    let gate = Gate::probing("seq 200000");
    gate.warm();
    gate.remove(files_in(&gate.store()).into_iter().max_by_key(|file| size(file)).unwrap());
    gate.after("rm -r .check").green().ran("probe");
    gate.after("rm -r .check").green().ran("");
    assert_eq!(gate.read(".check/probe.stdout.txt").lines().count(), 200_000);
}

#[test]
fn a_killed_run_leaves_no_verdict_lock_or_litter_behind() {
    let gate = Gate::probing(&format!("echo hello; {HOLD}"));
    let mut run = gate.start_held("");
    run.kill().unwrap();
    run.wait().unwrap();
    gate.take_log();
    gate.after(r#"rm "$HOME/hold""#).green().ran("probe").warns(0);
    gate.check("").green().ran("");
    assert_eq!(gate.sh("find .check -type f -size +0 | wc -l").trim(), "2");
}

#[test]
fn runs_at_once_share_one_store() {
    let gate = Gate::monorepo();
    let start = |n| gate.checkride(&format!("--out ../home/out-{n}")).spawn().unwrap();
    for run in Vec::from_iter((0..4).map(start)) {
        crate::sandbox::Output::from(run.wait_with_output().unwrap()).exits(0).omits("warning");
    }
    gate.take_log();
    gate.check("").green().ran("");
}

#[test]
fn a_store_that_cannot_be_made_is_one_warning_and_the_verdict_stands() {
    let gate = Gate::monorepo();
    gate.write(gate.store(), "a file in the directory's place");
    gate.check("").green().ran(EVERY_TARGET).warns(1);
    gate.after("echo BAD >lone/src.txt").red("lone:probe").ran(EVERY_TARGET).warns(1);
}

#[test]
fn a_full_store_is_one_warning_and_the_verdict_stands() {
    const FULL: &str = "trap '' XFSZ; ulimit -f 12";
    let gate = Gate::probing(NOTHING_BAD);
    gate.check_under(FULL).green().ran("probe").warns(1);
    gate.warm();
    gate.write("file", "BAD");
    gate.check_under(FULL).red("probe").warns(1);
    gate.after("rm file").green().warns(0);
}

#[test]
fn output_that_cannot_be_written_is_not_a_pass_to_replay() {
    let gate = Gate::probing("seq 200000");
    gate.check_under("trap '' XFSZ; ulimit -f 1000").omits("panicked");
    gate.check("").green().ran("probe");
    assert_eq!(gate.read(".check/probe.stdout.txt").lines().count(), 200_000);
}

#[test]
fn the_store_stays_within_its_cap_and_keeps_the_newest_result() {
    const CAP: u64 = 2_000_000;
    let gate = Gate::probing("head -c 400000 /dev/urandom").by_scope();
    gate.tune("/cache", json!({ "maxSize": CAP }));
    for round in 0..12 {
        gate.after(&format!("echo {round} >file")).green().ran("probe").warns(0);
    }
    let total: u64 = files_in(&gate.store()).iter().map(|file| size(file)).sum();
    assert!(total <= CAP, "the store holds {total} bytes");
    gate.check("").green().ran("");
}

#[test]
fn files_that_a_killed_run_left_in_the_store_are_collected() {
    let gate = Gate::probing("seq 200000").by_scope();
    gate.warm();
    let output = files_in(&gate.store()).into_iter().max_by_key(|file| size(file)).unwrap();
    let orphan = output.with_file_name("half-written");
    fs::File::create(&orphan).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    gate.after("touch new").green().ran("probe");
    assert!(output.exists() && !orphan.exists());
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn size(file: &Path) -> u64 {
    file.metadata().unwrap().len()
}
