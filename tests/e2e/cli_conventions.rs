//! What any command-line tool is expected to do: help, completions, pages, pipes, colour and hooks.

use serde_json::json;

use crate::gate::support::{Gate, NOTHING_BAD, logging};
use crate::sandbox::{Output, binary};

#[test]
fn every_commands_help_has_examples_that_parse() {
    let gate = Gate::new();
    let nested = ["target add", "hooks add", "baseline diff", "baseline merge", "cache clean", ""];
    for command in commands(&gate).into_iter().chain(nested.map(str::to_owned)) {
        let help = gate.check(&format!("{command} --help")).exits(0).output.stdout;
        let (_, examples) = help.split_once("Examples:\n").unwrap_or_else(|| panic!("{help}"));
        let examples = examples.lines().filter_map(|line| line.strip_prefix("  checkride "));
        let examples: Vec<_> = examples.map(|line| line.split('#').next().unwrap()).collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            gate.check(&format!("{example} --help")).exits(0);
        }
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let gate = Gate::new();
    gate.write("completions", gate.check("completions bash").exits(0).output.stdout);
    let complete = |words: &str| {
        let script = format!(
            r#". ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _checkride checkride "${{COMP_WORDS[COMP_CWORD]}}" ""; echo "${{COMPREPLY[@]}}""#
        );
        gate.run("bash", &["-c", &script]).exits(0).stdout
    };
    assert_eq!(complete("checkride d"), "doctor\n");
    assert_eq!(complete("checkride --cha"), "--changed\n");
    assert_eq!(complete("checkride init --dry"), "--dry-run\n");
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        gate.check(&format!("completions {shell}")).exits(0).says("doctor").omits("npm-bridge");
    }
    gate.check("completions cmd").exits(2).says("bash");
}

#[test]
fn each_command_gets_a_man_page() {
    let gate = Gate::new();
    gate.check("man pages/man1").exits(0);
    for command in commands(&gate) {
        let page = gate.read(format!("pages/man1/checkride-{command}.1"));
        assert!(page.contains(".SH SYNOPSIS") && page.contains("Examples:"), "{page}");
    }
    assert!(gate.read("pages/man1/checkride.1").contains(r"\-\-changed"));
    assert!(gate.read("pages/man1/ck.1").contains(r"\-\-verify"));
    assert!(!gate.has("pages/man1/checkride-npm-bridge.1"));
    gate.check("man .gitignore").exits(2).says("cannot write man pages in .gitignore");
}

#[test]
fn a_reader_that_has_left_changes_no_exit_code() {
    let gate = Gate::probing("echo out; echo err >&2; exit 1");
    gate.commit();
    let lines = [
        ("checkride", "", 1),
        ("checkride", "--json --digest --annotate github", 1),
        ("checkride", "--delta", 1),
        ("checkride", "--skip probe", 0),
        ("checkride", "--nope", 2),
        ("checkride", "--help", 0),
        ("checkride", "--version", 0),
        ("checkride", "plan", 0),
        ("checkride", "graph", 0),
        ("checkride", "doctor", 0),
        ("checkride", "fix", 0),
        ("checkride", "guard --base HEAD", 0),
        ("checkride", "baseline diff", 0),
        ("checkride", "completions zsh", 0),
        ("ck", "--help", 0),
        ("ck", "--nope", 2),
    ];
    for (program, args, code) in lines {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = gate.command(program);
        command.args(args.split_whitespace()).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(code), "{program} {args}");
    }
}

#[test]
fn no_color_leaves_a_terminal_without_colour_unless_it_is_empty() {
    let gate = Gate::probing("exit 1");
    let on_terminal = |args: &str, no_color: &str| {
        let line = format!(r#"stty cols 80 rows 24; exec "$GATE" {args}"#);
        let args: &[&str] = match cfg!(target_os = "macos") {
            true => &["-q", "/dev/null", "sh", "-c", &line],
            false => &["-qec", &line, "/dev/null"],
        };
        let vars = [("GATE", binary("checkride")), ("TERM", "xterm"), ("NO_COLOR", no_color)];
        let text = Output::of(gate.command("script").args(args).envs(vars)).stdout;
        let ending = |code: &str| code.chars().find(char::is_ascii_alphabetic);
        text.split("\x1b[").skip(1).any(|code| ending(code) == Some('m'))
    };
    for args in ["", "--help"] {
        assert!(on_terminal(args, ""), "{args}");
    }
    for args in ["", "--help", "--nope", "--delta", "doctor", "plan"] {
        assert!(!on_terminal(args, "1"), "{args}");
    }
}

#[test]
fn a_plain_subdirectory_gets_the_projects_verdict() {
    let gate = Gate::probing(NOTHING_BAD);
    gate.write("src/deep/notes.md", "fine");
    gate.publish();
    gate.write("other/file", "BAD");
    let running_in = format!("running in {}", gate.repo.display());
    gate.check_in("src/deep", "").exits(1).ran("probe").says(&running_in);
    assert!(gate.has(".check/summary.json") && !gate.has("src/deep/.check"));
    gate.check_in("src", "--changed --strict").exits(1);
    gate.check_in("src", "why probe").exits(0).says("probe");
    gate.check_in("src", "triage").says("**red**").says(&running_in);
    gate.check_in("src", "qa").says(&running_in);
    gate.check_in("src", "triage ..").says("**red**").omits("running in");
    assert!(!gate.has("src/.check"));

    gate.check_in("src", "run --out ../out --junit junit.xml").exits(1);
    assert!(gate.has("out/summary.json") && gate.has("src/junit.xml"));

    gate.tune("/checks/probe", json!({ "optIn": true }));
    gate.check_in("src", "guard").exits(1).says("probe");
}

#[test]
fn without_a_config_the_nearest_manifest_marks_the_project() {
    let gate = Gate::new();
    gate.write("app/package.json", "{}");
    gate.write("app/README.md", "[gone](gone.md)");
    gate.write("app/src/a.js", "");
    gate.check_in("app/src", "--only links").exits(1).says("gone.md");
    gate.remove("app/package.json");
    gate.check_in("app/src", "--only links").exits(0).omits("running in");
}

#[test]
fn a_subdirectory_with_something_of_its_own_is_taken_as_it_is() {
    let gate = Gate::probing("exit 1");
    let own = [
        ("checkride.config.json", "{}"),
        ("checkride.baseline.json", r#"{ "slots": {} }"#),
        ("package.json", "{}"),
        (".markdownlint-cli2.jsonc", "{}"),
    ];
    for (at, (file, text)) in own.into_iter().enumerate() {
        gate.write(format!("{at}/{file}"), text);
        gate.check_in(at.to_string(), "--only links").green().ran("").omits("running in");
    }
    gate.sh("git init -q nested; mkdir plain");
    gate.check_in("nested", "--only links").green().omits("running in");
    for flag in ["--discover", "--static-only", "--config ../0/checkride.config.json"] {
        gate.check_in("plain", &format!("{flag} --only links")).green().omits("running in");
    }
    gate.check_in("plain", "init --lang rust --name demo --no-hook").exits(0);
    assert!(gate.has("plain/Cargo.toml"));
}

#[test]
fn init_scaffolds_inside_a_project_only_if_that_is_meant() {
    let gate = Gate::new();
    gate.write("go.mod", "module example.com/x\n");
    gate.write("pkg/a.go", "package pkg\n");
    gate.sh("mkdir empty");
    let root = format!("the project in {}.", gate.repo.display());
    for (dir, args) in [("pkg", "init"), ("pkg", "init --baseline"), ("empty", "init --baseline")] {
        gate.check_in(dir, args).exits(2).says(&root);
    }
    assert_eq!(gate.sh("find pkg empty -type f"), "pkg/a.go");
    gate.check_in("empty", "init").exits(0);
    assert!(gate.has("empty/package.json"));
}

#[test]
fn the_pre_commit_hook_stops_a_red_commit() {
    let mut gate = Gate::with(json!({ "probe": logging("probe", NOTHING_BAD) }));
    gate.put_on_path("checkride");
    gate.write(
        gate.home.join("hooks/.pre-commit-hooks.yaml"),
        include_str!("../../.pre-commit-hooks.yaml"),
    );
    let rev =
        gate.sh("cd ~/hooks; git init -q; git add .; git commit -qm hooks; git rev-parse HEAD");
    let source = json!({ "repo": gate.home.join("hooks"), "rev": rev, "hooks": [{ "id": "checkride-system" }] });
    gate.write(".pre-commit-config.yaml", json!({ "repos": [source] }).to_string());
    gate.sh("pre-commit install; git add .");
    gate.run("git", &["commit", "-m", "Green"]).exits(0).says("Passed");
    gate.sh("echo BAD >file; git add file");
    gate.run("git", &["commit", "-m", "Red"]).exits(1).says("✘ probe");
    assert_eq!(gate.take_log(), ["probe", "probe"]);
}

/// Those that the help lists.
fn commands(gate: &Gate) -> Vec<String> {
    let help = gate.check("--help").exits(0).output.stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(str::to_owned).collect();
    assert!(names.iter().any(|name| name == "doctor"), "{help}");
    names
}
