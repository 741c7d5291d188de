//! Files that checkride may not read, directories that it may not list, and what a rewrite keeps.

use serde_json::json;

use super::support::{CONFIG, Gate, Run};

/// Root would read through any mode.
#[track_caller]
pub fn check_as_user(gate: &Gate, args: &str) -> Run {
    let mut command = gate.command("env");
    if rustix::process::geteuid().is_root() {
        command.args(["setpriv", "--bounding-set", "-dac_override,-dac_read_search"]);
    }
    gate.finish(command.arg(crate::sandbox::binary("checkride")).args(args.split_whitespace()))
}

#[test]
fn a_directory_on_the_path_that_cannot_be_listed_is_a_doubt() {
    let mut gate = Gate::probing("mytool || exit 1").by_scope();
    gate.add_to_path("bin");
    gate.sh("cd ~/bin; echo 'exit 0' >mytool; chmod +x mytool; chmod 111 .");
    check_as_user(&gate, "").green().ran("probe").says("Permission denied");
    gate.sh("echo 'exit 1' >~/bin/mytool");
    check_as_user(&gate, "").red("probe");

    gate.sh("chmod 000 ~/bin");
    check_as_user(&gate, "").red("probe").omits("is not cached");
    gate.sh("chmod 755 ~/bin");
}

#[test]
fn a_directory_that_git_cannot_list_counts_as_changed() {
    let gate = Gate::monorepo();
    gate.write("lone/deep/old", "");
    gate.publish();
    gate.sh("touch lone/deep/new; chmod 111 lone/deep");
    check_as_user(&gate, "--changed --only probe").green().ran("lone");
    gate.sh("chmod 755 lone/deep");
}

#[test]
fn a_file_that_cannot_be_read_is_a_doubt() {
    let gate = Gate::probing("true").by_scope();
    gate.sh("touch secret; chmod 000 secret");
    check_as_user(&gate, "").green().says("secret").says("Permission denied");
    check_as_user(&gate, "").green().ran("probe");
}

#[test]
fn a_directory_that_git_cannot_list_counts_whole_where_it_replaces_a_file() {
    let gate = Gate::probing("true");
    gate.tune("/checks/probe", json!({ "inputs": ["**/*.txt"] }));
    gate.sh("touch old.txt data");
    gate.publish();
    gate.sh("rm data; mkdir data; touch data/new.txt; chmod 111 data");
    check_as_user(&gate, "--changed").green().ran("probe");
    gate.sh("chmod 755 data");
}

/// Only root can give a file away. For anyone else, the mode alone can show a fault.
#[test]
#[cfg(target_os = "linux")]
fn a_rewritten_file_keeps_its_owner_and_mode() {
    let is_root = rustix::process::geteuid().is_root();
    let without_chown = if is_root { "setpriv --bounding-set -chown" } else { "" };
    for launcher in ["", without_chown] {
        let mut gate = Gate::with_targets("bash", &["bin"]);
        gate.put_on_path("checkride");
        gate.tune("/targets/bin", json!({ "checks": { "lint": "shellcheck" } }));
        gate.write("bin/a.sh", "#!/bin/sh\necho $1\ncd a\n");
        gate.write("AGENTS.md", "# Ours\n");
        gate.write("new/a.sh", "#!/bin/sh\n");
        gate.sh("checkride baseline; : >~/page.html");
        let files = format!("checkride.baseline.json {CONFIG} AGENTS.md ~/page.html");
        gate.sh(&format!("chmod 660 {files}; [ $(id -u) != 0 ] || chown 1234:4321 {files}"));
        let [stats, sums] = ["stat -c %u:%g:%a", "cksum"].map(|tool| format!("{tool} {files}"));
        let before = [&stats, &sums].map(|script| gate.sh(script));

        gate.edit("bin/a.sh", "cd a\n", "");
        for args in
            ["--html ~/page.html", "target add new --lang bash --root new", "agent-setup --no-hook"]
        {
            gate.sh(&format!("{launcher} checkride {args}"));
        }
        assert_eq!(gate.sh(&stats), before[0]);
        assert!(gate.sh(&sums).lines().zip(before[1].lines()).all(|(new, old)| new != old));
        gate.check("").green();
    }
}
