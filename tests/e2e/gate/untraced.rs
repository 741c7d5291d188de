//! Where a check cannot be traced, it is no less safe. The kernel really denies the calls here.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::json;

use super::support::{Gate, Run, cached, plus, wait_until};
use crate::sandbox::binary;

const SECCOMP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/gate/seccomp.py");

/// Runs checkride under one of `seccomp.py`'s filters.
#[track_caller]
fn under(gate: &Gate, filter: &str, args: &str) -> Run {
    let mut command = gate.command("python3");
    command.args([SECCOMP, filter, binary("checkride")]).args(args.split_whitespace());
    gate.finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
}

#[track_caller]
fn denied(gate: &Gate, args: &str) -> Run {
    under(gate, "refuse:ptrace", args)
}

/// Traced and not, the check replays until `change`, and then fails.
#[track_caller]
fn sees(gate: &Gate, check: &str, change: &str) {
    let both = || [gate.check(""), denied(gate, "")];
    _ = both().map(Run::green);
    _ = both().map(|run| run.green().shows(check, json!({ "cached": true })));
    gate.sh(change);
    _ = both().map(|run| run.exits(1).shows(check, json!({ "ok": false })));
}

/// `app`'s one check runs `script`.
fn beside_a_sibling(script: &str) -> Gate {
    let gate = Gate::with_targets("python", &["lib", "app"]);
    gate.tune("/checks", json!({ "undeclared": false }));
    gate.tune("/targets/app/checks", json!({ "probe": cached("app", script) }));
    gate
}

#[test]
fn each_way_of_denying_a_tracer_widens_the_scope_and_is_named() {
    // A container's profile, gVisor, systemd's `SystemCallFilter`, and WSL2's own listener.
    for filter in ["refuse:ptrace", "lack:seccomp", "kill:ptrace", "listen:acct"] {
        println!("under {filter}");
        let gate = beside_a_sibling("grep -q fine ../lib/src.txt");
        gate.tune("/checks", json!({ "undeclared": "undeclared" }));
        gate.commit();
        let run = under(&gate, filter, "").green().ran("app lib").warns(0);
        run.shows("undeclared", json!({ "skipped": true })).says("no check is traced, since");
        under(&gate, filter, "").green().ran("");
        under(&gate, filter, "doctor").green().says("checks are not traced, since");
        gate.write("lib/src.txt", "broken");
        under(&gate, filter, "why app:probe").says("lib/src.txt changed").says("not traced, since");
        under(&gate, filter, "").red("app:probe");
    }
}

#[test]
fn doctor_says_that_checks_are_traced_or_that_the_user_said_not_to() {
    let gate = Gate::probing(":");
    gate.check("doctor").green().says("checks are traced");
    gate.check_with(&[("CHECKRIDE_TRACE", "0")], "doctor").green().says("off by CHECKRIDE_TRACE");
}

#[test]
fn a_checkride_inside_a_check_is_untraced_and_the_outer_one_sees_its_reads() {
    let inner = format!("cd inner; exec '{}'", binary("checkride"));
    let gate = Gate::probing(&inner);
    let probe = cached("inner", "grep -q fine ../README.md");
    let target = json!({ "lang": "bash", "root": "app", "checks": { "probe": probe } });
    let config = json!({ "checks": { "links": false }, "targets": { "app": target } });
    gate.write("inner/checkride.config.json", config.to_string());
    gate.sh("mkdir inner/app; echo fine >inner/README.md");
    gate.check("").green().omits("untraced");
    assert!(gate.read(".check/probe.stderr.txt").contains("checkride is itself being traced"));
    gate.after("echo broken >inner/README.md").red("probe").ran("inner probe");
}

#[test]
fn prose_settings_and_our_own_config_count() {
    for file in ["README.md", "docs/api.yaml", ".github/version", "checkride.config.json"] {
        let gate = beside_a_sibling(&format!("! grep -q 'B[A]D' ../{file}"));
        gate.sh(&format!("mkdir docs .github; touch {file}"));
        sees(&gate, "app:probe", &format!("echo '// BAD' >>{file}"));
    }
}

#[test]
fn gits_state_counts() {
    let gate = beside_a_sibling("test -z \"$(git tag)\"");
    gate.commit();
    sees(&gate, "app:probe", "git tag v1");
}

#[test]
fn a_file_that_a_variable_names_counts_whether_or_not_it_was_there() {
    for before in ["echo fine >$SETTINGS", ":"] {
        let mut gate = beside_a_sibling("! grep -qs BAD \"$SETTINGS\"");
        let file = gate.home.join("settings");
        gate.set_env("SETTINGS", file);
        gate.sh(before);
        sees(&gate, "app:probe", "echo BAD >$SETTINGS");
    }
}

#[test]
fn a_log_that_a_variable_names_does_not_cost_the_verdict() {
    let mut gate = beside_a_sibling("date >>\"$LOG\"");
    let file = gate.home.join("log");
    gate.set_env("LOG", file);
    for _ in 0..2 {
        denied(&gate, "").green();
    }
}

#[test]
fn the_configs_that_mise_env_selects_count() {
    for file in ["$HOME/../mise.ci.toml", "$HOME/.config/mise/config.ci.toml"] {
        let mut gate = beside_a_sibling(&format!("! grep -qs BAD {file}"));
        gate.set_env("MISE_ENV", "dev,ci");
        sees(&gate, "app:probe", &format!("mkdir -p ~/.config/mise; echo '# BAD' >{file}"));
    }
}

#[test]
fn what_a_python_environment_leads_to_counts() {
    let hook = r#"printf 'import sys; sys.path.append("%s")' ~/checkout >$site/__editable___x_finder.py
        echo 'import __editable___x_finder' >$site/x.pth"#;
    let pth = "echo ~/checkout >$site/x.pth";
    let link = "ln -s ~/checkout/rates $site/rates";
    for (venv, install) in [("app/.venv", pth), (".venv", hook), ("../env", pth), (".venv", link)] {
        println!("{install} in {venv}");
        let mut gate = beside_a_sibling("$PYTHON -c 'import rates; assert rates.RATE == 5'");
        gate.write(".gitignore", ".check/\n.venv/\n");
        gate.write(gate.home.join("checkout/rates/__init__.py"), "RATE = 5\n");
        gate.sh(&format!(
            "python3 -m venv --without-pip {venv}; site=$(echo {venv}/lib/*/site-packages); {install}"
        ));
        let dir = gate.path(venv).canonicalize().unwrap();
        gate.set_env("PYTHON", dir.join("bin/python"));
        if venv.starts_with("..") {
            gate.set_env("VIRTUAL_ENV", dir);
        }
        sees(&gate, "app:probe", "echo 'RATE = 66' >~/checkout/rates/__init__.py");
    }
}

#[test]
fn a_linked_package_and_an_import_path_count() {
    for by_link in [true, false] {
        let mut gate = beside_a_sibling("node -e 'process.exit(require(\"code\"))'");
        let libraries = gate.home.join("libraries");
        gate.write(libraries.join("code/index.js"), "module.exports = 0");
        gate.sh("mkdir node_modules; echo node_modules >>.gitignore");
        match by_link {
            true => symlink(libraries.join("code"), gate.path("node_modules/code")).unwrap(),
            false => gate.set_env("NODE_PATH", libraries),
        }
        sees(&gate, "app:probe", "echo 'module.exports = 1' >~/libraries/code/index.js");
    }
}

#[test]
fn reads_or_inputs_vouch_for_the_declared_scope() {
    let gate = Gate::with_targets("ts", &["open", "target", "entry", "narrow"]);
    gate.tune("/targets/target", json!({ "reads": [] }));
    gate.tune("/targets/entry/checks/probe", json!({ "reads": ["../docs"] }));
    gate.tune("/targets/narrow/checks/probe", json!({ "inputs": ["src.txt"], "git": false }));
    gate.commit();
    denied(&gate, "").green();
    for (change, rerun) in [
        (":", ""),
        ("echo more >README.md", "open"),
        ("git tag v1", "entry open target"),
        ("mkdir docs; echo more >docs/page", "entry open"),
        ("echo more >target/src.txt", "open target"),
    ] {
        gate.sh(change);
        denied(&gate, "").green().ran(rerun);
    }
}

#[test]
fn a_checks_own_outputs_stay_out_of_the_whole_repo() {
    let gate = beside_a_sibling("mkdir -p gen; echo made >gen/file");
    gate.tune("/targets/app/checks/probe", json!({ "outputs": ["gen"] }));
    gate.write(".gitignore", ".check/\ngen/\n");
    denied(&gate, "--only app").green().ran("app");
    denied(&gate, "--only app").green().ran("");
}

#[test]
fn a_check_that_tracing_would_disturb_passes_untraced() {
    let listener = format!("python3 {SECCOMP} listen:acct true");
    let mut scripts = vec![
        "strace -o /dev/null true",
        &listener,
        // The attempt is enough, whether or not this machine lets it mount.
        "python3 -c 'import ctypes; ctypes.CDLL(None).mount(0, b\"missing\", 0, 0, 0)'",
        "../setuid",
    ];
    if cfg!(target_arch = "x86_64") {
        scripts.push("python3 -c 'import ctypes; ctypes.CDLL(None).syscall(0x40000027)' || :");
    }
    for script in scripts {
        println!("{script}");
        // It fails whenever it is traced, and that must never be reported.
        let is_bare = "grep -q '^TracerPid:.0' /proc/self/status";
        let gate = beside_a_sibling(&format!("{script} && {is_bare} && grep -q fine ../README.md"));
        gate.sh("echo fine >README.md; cp /bin/true setuid; chown 1 setuid || :; chmod u+s setuid");
        gate.check("--only app").green().says("app:probe runs again, untraced");
        gate.check("--only app").green().ran("");
        gate.write("README.md", "broken");
        gate.check("--only app").red("app:probe").ran("app");
    }
}

#[test]
fn a_daemon_that_a_check_leaves_keeps_working() {
    let daemon = "while [ ! -e ~/go ]; do sleep 0.05; done; cat src.txt >~/copy; mv ~/copy ~/done";
    let gate = beside_a_sibling(&format!(
        "setsid sh -c ': >~/up; {daemon}' >/dev/null 2>&1 & while [ ! -e ~/up ]; do sleep 0.05; done"
    ));
    gate.check("--only app").green();
    gate.write(gate.home.join("go"), "");
    wait_until("the daemon has done its work", || gate.home.join("done").exists());
    assert_eq!(gate.read(gate.home.join("done")), "fine\n");
}

#[test]
fn a_check_that_asks_a_build_daemon_rests_on_the_whole_repo() {
    let mut gate = beside_a_sibling("sccache");
    let (server, page) = (TcpListener::bind("127.0.0.1:0").unwrap(), gate.path("README.md"));
    let port = server.local_addr().unwrap().port();
    // As the real one does, the server reads the sources in its client's place.
    std::thread::spawn(move || {
        for client in server.incoming() {
            client.unwrap().write_all(&std::fs::read(&page).unwrap()).unwrap();
        }
    });
    let client = gate.add_to_path("bin").join("sccache");
    let ask = format!("read -r page </dev/tcp/127.0.0.1/{port}; [ \"$page\" = fine ]");
    gate.write_script(&client, "");
    gate.write(client, format!("#!/bin/bash\n{ask}\n"));
    gate.write("README.md", "fine\n");
    gate.check("").green().because("app:probe", "from now on it is untraced");
    sees(&gate, "app:probe", "echo broken >README.md");
}

#[test]
fn a_traced_check_finds_no_io_uring() {
    let script = "import ctypes, errno; c = ctypes.CDLL(None, use_errno=True)
assert c.syscall(425, 1, ctypes.create_string_buffer(120)) < 0 and ctypes.get_errno() == errno.ENOSYS";
    let gate = Gate::with(
        json!({ "probe": plus(cached("probe", ""), json!({ "command": "python3", "args": ["-c", script] })) }),
    );
    gate.check("").green().omits("untraced");
}
