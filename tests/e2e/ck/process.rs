//! Running any command: streams, exit codes, signals, and output too long to read.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::*;

/// A script under a runner's name, for output that the real one would not give.
fn impostor(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn an_unknown_command_passes_through_untouched() {
    let sandbox = Sandbox::new();
    let script = r#"seq 200; echo "$WORD $1" >&2; exit 7"#;
    let output = sandbox.run("ck", &["WORD=a b", "sh", "-c", script, "sh", "$HOME *"]);
    assert_eq!((output.stdout.lines().count(), &*output.stderr), (200, "a b $HOME *\n"));
    output.exits(7);
    sandbox.run("ck", &["sh", "-c", "kill -TERM $$"]).exits(143);
    sandbox.write("input", "typed");
    let input = fs::File::open(sandbox.path("input")).unwrap();
    assert_eq!(Output::of(sandbox.command("ck").arg("cat").stdin(input)).stdout, "typed");
    assert!(!sandbox.home.join(".cache/ck").exists());
}

#[test]
fn a_runner_that_passes_through_says_how_to_have_it_compared() {
    let sandbox = Sandbox::new();
    for name in ["ruff", "cargo", "npm"] {
        impostor(&sandbox, name, "echo bare; exit 3");
    }
    sandbox.write("package.json", r#"{ "scripts": { "lint": "eslint . | cat", "dev": "vite" } }"#);
    for (line, advice) in [
        ("./ruff check --output-format=github", "to compare, leave out `--output-format`"),
        ("./cargo test -- -q", "to compare, run a plain `cargo test`"),
        ("./npm run lint", "to compare, run the script's tool directly"),
        ("--verify ./cargo run", "it is none of the runners that the manual lists"),
    ] {
        let output = ck(&sandbox, line).exits(3);
        assert_eq!(output.stdout, "bare\n");
        assert_eq!(output.stderr, format!("ck: running the command without comparing; {advice}\n"));
    }
    for line in ["./ruff check --help", "./cargo run", "./npm run dev"] {
        ck(&sandbox, line).exits(3).omits("ck:");
    }
    assert!(baselines(&sandbox).is_empty());
}

#[test]
fn a_command_that_cannot_start_is_explained() {
    let sandbox = Sandbox::new();
    ck(&sandbox, "no-such-tool").exits(127).says("ck: no-such-tool: command not found");
    ck(&sandbox, "./cargo check").exits(127).says("ck: ./cargo: command not found");
    ck(&sandbox, "export A=1").exits(127).says("ck: export is a shell builtin, not a program.");
    sandbox.run("ck", &["cargo check"]).exits(127).says("do not quote it");
    sandbox.write("notes", "");
    ck(&sandbox, "./notes").exits(126).says("Permission denied");
    ck(&sandbox, "--nope ls").exits(2).says("unknown option `--nope`");
    ck(&sandbox, "--help").exits(0).says("Exit 0 means that no error is new");
    assert_eq!(ck(&sandbox, "-V").stdout, format!("ck {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_signal_reaches_all_that_the_command_started() {
    let sandbox = Sandbox::new();
    let inner =
        r#"trap "echo inner stopped; exit" TERM; touch ready; while :; do sleep 0.05; done"#;
    let outer = r#"trap "wait; exit 3" TERM; sh -c "$0" & wait"#;
    interrupt(&sandbox, &["sh", "-c", outer, inner], Signal::TERM).exits(3).says("inner stopped");
}

#[test]
fn a_command_that_ignores_the_signal_is_killed() {
    let sandbox = Sandbox::new();
    interrupt(&sandbox, &["sh", "-c", "trap '' INT; touch ready; exec sleep 60"], Signal::INT)
        .exits(137);
}

#[test]
#[cfg(target_os = "linux")]
fn nohup_still_protects_the_command() {
    let hang_up = "kill -HUP $PPID $$; echo alive";
    let args = [crate::sandbox::binary("ck"), "sh", "-c", hang_up];
    Sandbox::new().run("nohup", &args).exits(0).says("alive");
}

#[test]
fn a_terminal_gets_all_the_output_and_the_command_can_read_it() {
    let sandbox = Sandbox::new();
    impostor(&sandbox, "ruff", "read -r word; seq 300; echo \"got $word\"; exit 2");
    let at_terminal = "import os, pty, sys\n\
        pid, terminal = pty.fork()\n\
        if pid == 0: os.execv(sys.argv[1], sys.argv[1:])\n\
        os.write(terminal, b'keys\\n')\n\
        try:\n while text := os.read(terminal, 4096): os.write(1, text)\n\
        except OSError: pass\n\
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    // The first is compared, and the second passes through.
    for subcommand in ["check", "format"] {
        let args = ["-c", at_terminal, crate::sandbox::binary("ck"), "./ruff", subcommand];
        sandbox.run("python3", &args).exits(2).says("\n200\r").says("got keys").omits("not shown");
    }
}

#[test]
fn long_output_is_cut_and_kept_whole_in_a_log() {
    let sandbox = Sandbox::new();
    impostor(&sandbox, "ruff", "seq 1000; exit 2");
    let output = raw(&sandbox, "./ruff check", 2).says("exited 2 but no error was found");
    let lines: Vec<&str> = output.stdout.lines().collect();
    assert_eq!((lines.len(), lines[119], lines[121]), (161, "120", "961"));
    let log = lines[120].strip_prefix("ck: 840 lines not shown (1000 in all); full output in ");
    assert_eq!(sandbox.read(log.unwrap()).lines().count(), 1000);

    sandbox.write("file", "");
    let unlogged = ck(&sandbox, "./ruff check").stdout.len();
    let mut command = sandbox.command("ck");
    let whole = Output::of(command.args(["./ruff", "check"]).env("CK_CACHE_DIR", "file/ck"));
    assert!(whole.stdout.len() > unlogged && whole.stdout.lines().count() == 1000, "{whole}");
}

#[test]
fn huge_binary_output_passes_in_bounded_memory() {
    let sandbox = Sandbox::new();
    impostor(&sandbox, "mypy", r"printf '\377\376'; head -c 150000000 /dev/zero; exit 1");
    let limited = r#"ulimit -d 100000; exec "$0" ./mypy"#;
    let output = sandbox.run("sh", &["-c", limited, crate::sandbox::binary("ck")]);
    assert!(output.code == 1 && output.stdout.len() < 1 << 20, "{}", output.stderr);
    assert!(output.stdout.contains("lines not shown") && baselines(&sandbox).is_empty());
}

#[test]
fn a_process_that_outlives_the_command_does_not_hold_ck() {
    let sandbox = Sandbox::new();
    let waiter = "(while [ -e hold ]; do sleep 0.05; done) &";
    impostor(&sandbox, "ruff", &format!("touch hold; {waiter} echo '[]'"));
    first(&sandbox, "./ruff check", 0, "0 errors");
    sandbox.remove("hold");
}
