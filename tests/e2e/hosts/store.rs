//! A store that moves from job to job.

use serde_json::json;

use super::{Host, fresh};
use crate::gate::support::{Gate, NOTHING_BAD, cached, plus};
use crate::sandbox::binary;

#[test]
fn a_reinstalled_tool_replays_only_if_its_bytes_are_the_same() {
    let host = Host::new();
    let gate = &host.origin;
    gate.tune("/targets/one/checks/probe", json!({ "tools": ["unstarted"] }));
    let install = |more: &str| {
        gate.after(&format!(
            r#"cd ~/tools; rm -f *; cp -L "$TOOLBOX/bin/ruff" ruff; cp /bin/true unstarted; {more}"#
        ))
    };
    install("").green();
    fresh(install("").green(), "");
    fresh(install("echo >>ruff").green(), "py:lint");
    fresh(install("echo >>unstarted").green(), "one:probe");
}

#[test]
fn under_changed_a_job_at_a_new_path_goes_by_what_the_last_one_read() {
    let gate = Gate::with_targets("ts", &["one", "two"]);
    gate.tune("/targets/one/checks", json!({ "probe": cached("one", "! grep BAD ~/library") }));
    gate.sh("touch ~/library");
    gate.commit();
    gate.check_with(&[("CI", "true")], "").green();
    let job = |name: &str| {
        gate.sh(&format!("git clone -q . ../{name}; echo more >>../{name}/two/src.txt"));
        let mut command = gate.checkride("--changed --base HEAD");
        command
            .env("CI", "true")
            .current_dir(gate.path(format!("../{name}")))
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(job("second"), Some(0));
    gate.sh("echo BAD >~/library");
    assert_eq!(job("third"), Some(1));
}

#[test]
fn prune_keeps_all_that_a_recent_run_rests_on() {
    let probe = |name, file| plus(cached(name, &format!("cat {file}")), json!({ "order": 0 }));
    let gate = Gate::with(json!({ "used": probe("used", "src/*"), "idle": probe("idle", "big") }));
    gate.sh("mkdir src; for n in $(seq 300); do echo $n >src/$n; done; seq 500000 >big");
    gate.warm();
    let age = "import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db: db.execute('UPDATE entries SET used = used - 5 * 86400000')";
    let index = gate.store().join("store-v1/index.sqlite");
    gate.run("python3", &["-c", age, index.to_str().unwrap()]).exits(0);
    gate.remove(".check");
    gate.check("--only used").green().ran("");
    gate.check("cache prune --hours 144").green().says("size: 3.");
    gate.check("cache prune").green().says("size: 0.");
    // With its scope changed, the check is replayed only if its facts are all still there.
    gate.after("echo >unread").green().ran("idle").warns(0);
}

/// strace gives the answer that the kernel has for NFS.
#[test]
fn a_store_on_a_network_file_system_is_refused() {
    let gate = Gate::probing(NOTHING_BAD);
    let on_nfs = |args: &[&str]| {
        let mut strace = gate.command("strace");
        let answer = "inject=statfs:poke_exit=@arg2=6969000000000000";
        strace.args(["-fo", "/dev/null", "-e", "trace=statfs", "-e", answer, binary("checkride")]);
        gate.finish(strace.args(args).env("CHECKRIDE_TRACE", "0"))
    };
    for _ in 0..2 {
        on_nfs(&[]).green().ran("probe").says("network file system (NFS)").says("local disk");
    }
    on_nfs(&["cache", "prune"]).exits(2).says("network file system");
    assert!(!gate.has(gate.store()));
}

#[test]
fn prune_drops_tools_own_caches() {
    let gate = Gate::with(json!({}));
    gate.write("pyproject.toml", "[tool.mypy]\n");
    gate.write("a.py", "");
    gate.check("").green();
    let caches = gate.store().join("store-v1/tools");
    assert!(gate.has(&caches));
    gate.check("cache prune").green();
    assert!(!gate.has(&caches));
    fresh(gate.check("").green(), "");
    gate.after("echo 'a: int = None' >a.py").red("types");
}
