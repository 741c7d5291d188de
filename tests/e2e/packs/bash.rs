//! The bash pack.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Case, File, fresh, replayed, write_all};
use crate::gate::support::Gate;

const SCRIPT: File = ("bin/greet", "#!/bin/sh\necho \"$1\"\n");
const UNQUOTED: &str = "#!/bin/sh\necho $1\n";

fn scripts() -> Gate {
    let gate = Gate::new();
    let checks = json!({ "lint": "shellcheck", "format": "shfmt" });
    let target = json!({ "lang": "bash", "root": "bin", "checks": checks });
    gate.configure(json!({ "targets": { "sh": target } }));
    gate
}

#[test]
fn shellcheck_sees_an_option_in_the_environment() {
    let gate = scripts();
    Case {
        adapter: "shellcheck",
        check: "sh:lint",
        files: &[SCRIPT],
        configs: &[
            ("~/.config/shellcheckrc", "disable=SC2001\n"),
            ("../shellcheckrc", "disable=SC2002\n"),
            ("bin/.shellcheckrc", "disable=SC2003\n"),
        ],
        unread: &[("bin/data.txt", "")],
        fault: (SCRIPT.0, UNQUOTED),
        ..Case::EMPTY
    }
    .prove(&gate);
    gate.check_with(&[("SHELLCHECK_OPTS", "-eSC2086")], "--only sh:lint").green();
    replayed(&gate, "sh:lint").red("sh:lint");
}

#[test]
fn shellcheck_follows_external_sources_into_another_target() {
    let gate = scripts();
    gate.tune("/targets/api", json!({ "lang": "go", "root": "api" }));
    write_all(
        &gate,
        &[
            (".shellcheckrc", "external-sources=true\n"),
            ("bin/greet.sh", "#!/bin/sh\n. ../api/names.env\necho \"$name\"\n"),
            ("api/names.env", "name=you\n"),
        ],
    );
    fresh(&gate, "sh:lint").green();
    replayed(&gate, "sh:lint");
    gate.write("api/names.env", "other=you\n");
    fresh(&gate, "sh:lint").red("sh:lint").says("SC2154");
}

#[test]
fn shellcheck_takes_its_config_from_above_a_linked_scripts_real_file() {
    let gate = scripts();
    write_all(
        &gate,
        &[SCRIPT, ("lib/real/a", UNQUOTED), ("lib/.shellcheckrc", "disable=SC2086\n")],
    );
    symlink("../lib/real/a", gate.path("bin/linked.sh")).unwrap();
    gate.publish();
    fresh(&gate, "sh:lint").green();
    replayed(&gate, "sh:lint");
    gate.write("lib/.shellcheckrc", "");
    gate.check("--changed --only sh:lint").red("sh:lint").says("SC2086");
}

#[test]
fn a_root_behind_a_link_is_never_replayed() {
    let gate = scripts();
    write_all(&gate, &[("lib/real/a.sh", UNQUOTED), ("lib/.shellcheckrc", "disable=SC2086\n")]);
    symlink("lib/real", gate.path("bin")).unwrap();
    gate.publish();
    fresh(&gate, "sh:lint").green().because("sh:lint", "symbolic link");
    gate.write("lib/.shellcheckrc", "");
    gate.check("--changed --only sh:lint").red("sh:lint").says("SC2086");
}

#[test]
fn shfmt() {
    let gate = scripts();
    Case {
        adapter: "shfmt",
        check: "sh:format",
        files: &[SCRIPT],
        configs: &[("../.editorconfig", "[*]\nindent_size = 4\n")],
        unread: &[("bin/data.txt", "")],
        fault: ("bin/-a b.sh", "echo   one\n"),
        ..Case::EMPTY
    }
    .prove(&gate);
}

#[test]
fn odd_names_reach_the_tools_and_findings_come_from_every_batch() {
    let gate = scripts();
    let deep = format!("bin/{0}/{0}/{0}", "m".repeat(250));
    for number in 0..200 {
        gate.write(format!("{deep}/{number}.sh"), SCRIPT.1);
    }
    let names = ["bin/--help.sh", "bin/a b.sh", "bin/zé.sh"];
    names.iter().for_each(|name| gate.write(name, UNQUOTED));
    if cfg!(target_os = "linux") {
        gate.write(OsStr::from_bytes(b"bin/z\xff.sh"), UNQUOTED);
    }
    fresh(&gate, "sh:format").green();
    let run = fresh(&gate, "sh:lint").red("sh:lint").shows("sh:lint", json!({ "exit_code": 1 }));
    names.iter().fold(run, |run, name| run.says(name));
    assert_eq!(gate.sh("wc -l <.check/sh/lint.stdout.txt").trim(), "2", "one line a batch");
    replayed(&gate, "sh:lint").red("sh:lint");
}

#[test]
fn a_mise_pin_detects_and_owns_a_tool() {
    let mut gate = Gate::new();
    let repo = gate.repo.clone();
    gate.set_env("MISE_TRUSTED_CONFIG_PATHS", repo);
    let targets = json!({ "sh": { "lang": "bash", "root": "bin" } });
    gate.configure(json!({ "requirePins": true, "targets": targets }));
    write_all(&gate, &[SCRIPT, ("mise.toml", "[tools]\nshfmt = '3.13.1'\n")]);
    gate.check("--only sh:format").red("sh:format").says("run: mise install");

    // The pinned copy logs its runs, and the one on `PATH` does not.
    let install = gate.home.join(".local/share/mise/installs/shfmt/3.13.1");
    let script =
        format!("echo pinned >>\"$HOME/ran\"; exec '{}' \"$@\"", gate.tool("shfmt").display());
    gate.write_script(install.join("bin/shfmt"), &script);
    symlink("bin/shfmt", install.join("shfmt")).unwrap();
    let pin = json!({ "pin_source": "mise", "tool_version": "3.13.1" });
    fresh(&gate, "sh:format").green().logged("pinned").shows("sh:format", pin);
    replayed(&gate, "sh:format")
        .logged("")
        .shows("sh:format", json!({ "detected_by": "mise.toml: shfmt" }));
}
