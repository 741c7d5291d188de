//! Each harness's installed hooks, through the same story.

use serde_json::{Value, json};

use super::vendor::Vendor::{Claude, Codex, Copilot, Cursor, Gemini};
use super::vendor::{Client, Vendor};
use crate::gate::support::plus;

const GREEN: &str = "checkride green in";
const RED: &str = "(1 of 1 failed: probe)";
const BASELINE: &str = "checkride.baseline.json";

#[test]
fn claude_code() {
    let client = story(Claude);
    let rules = json!(["Edit(**/checkride.baseline.json)", "Edit(**/.check/**)"]);
    assert_eq!(client.gate.json(client.file())["permissions"]["deny"], rules);
}

#[test]
fn cursor() {
    story(Cursor);
}

#[test]
fn codex() {
    story(Codex);
}

#[test]
fn gemini() {
    story(Gemini);
}

#[test]
fn copilot() {
    story(Copilot);
}

fn story(vendor: Vendor) -> Client {
    let client = Client::new(vendor);
    green_then_a_shell_edit_then_repeats(&client);
    an_edit_by_tool(&client);
    a_subdirectory(&client);
    a_second_worktree(&client);
    bad_payloads(&client);
    if vendor != Claude {
        protected_files(&client);
    }
    missing_tools(&client);
    client
}

fn green_then_a_shell_edit_then_repeats(client: &Client) {
    let gate = &client.gate;
    client.stop().ends(GREEN);
    client.stop().ends("all replayed");
    assert_eq!(gate.take_log(), ["probe"]);

    gate.sh("echo BAD >src/a.txt");
    assert!(!gate.has(".check/.dirty"));
    let first = client.stop().blocks(RED);
    assert!(first.starts_with("checkride red") && first.contains("failure digest"), "{first}");
    let second = client.stop_again().blocks(RED);
    assert!(second.starts_with("checkride: 1 of 1 check(s) failing, nothing new"), "{second}");
    assert!(!second.contains("failure digest"), "{second}");
    client.stop_again().blocks("tell the user plainly");
    client.stop_again().ends("The work is not done");
    client.stop().blocks(RED);
    gate.sh("echo fine >src/a.txt");
    client.stop_again().ends(GREEN);
}

fn an_edit_by_tool(client: &Client) {
    let event = match client.vendor {
        Claude | Codex => "PostToolUse",
        Cursor => "afterFileEdit",
        Gemini => "AfterTool",
        Copilot => "postToolUse",
    };
    client.gate.write("src/a.txt", "BAD\n");
    let payload = edit(client, event, "src/a.txt").to_string();
    assert_eq!(client.answer(&mut client.hook(event), &payload).json, json!({}));
    client.stop().blocks(RED);
    assert!(client.gate.has(".check/.dirty"));
    client.gate.write("src/a.txt", "fine\n");
    client.stop().ends(GREEN);
    assert!(!client.gate.has(".check/.dirty"));
}

/// The directory has a green config of its own, as a fixture might.
fn a_subdirectory(client: &Client) {
    let gate = &client.gate;
    gate.sh("mkdir -p deep/er; cp checkride.config.json deep; echo BAD >src/a.txt");
    let mut hook = client.hook(client.stop_event());
    let payload = client.stop_payload("deep/er", false).to_string();
    client.answer(hook.current_dir(gate.path("deep/er")), &payload).blocks(RED);
    // Nor does it stand in for the project once it has hooks too.
    gate.sh(&format!("cp --parents {} deep", client.file()));
    client.stop_with(&payload).blocks(RED);
    gate.sh("echo fine >src/a.txt; mkdir deep/src; echo BAD >deep/src/a.txt");
    client.stop_with(&payload).blocks("deep/.check");
    gate.sh("rm -r deep; echo fine >src/a.txt");
    client.stop_with(&payload).ends(GREEN);
}

fn a_second_worktree(client: &Client) {
    let other = client.gate.home.join("it's a \"$tree\" `x`");
    client.gate.git(&["worktree", "add", "-q", "--detach", other.to_str().unwrap()]);
    let payload = client.stop_payload(&other, false).to_string();
    client.gate.write(other.join("src/a.txt"), "BAD\n");
    client.stop_with(&payload).blocks(other.to_str().unwrap());
    client.stop().ends(GREEN);
    client.gate.write(other.join("src/a.txt"), "fine\n");
    client.gate.write("src/a.txt", "BAD\n");
    client.stop_with(&payload).ends(GREEN);
    client.gate.write("src/a.txt", "fine\n");
}

fn bad_payloads(client: &Client) {
    for payload in ["", "{\"cwd\": ", "{}", "[]"] {
        client.stop_with(payload).blocks("payload");
    }
}

fn protected_files(client: &Client) {
    let (event, shell_event) = match client.vendor {
        Claude | Codex => ("PreToolUse", "PreToolUse"),
        Cursor => ("preToolUse", "beforeShellExecution"),
        Gemini => ("BeforeTool", "BeforeTool"),
        Copilot => ("preToolUse", "preToolUse"),
    };
    let denies = |event, payload: Value| {
        client.answer(&mut client.hook(event), &payload.to_string()).denies_the_tool()
    };
    assert!(denies(event, edit(client, event, BASELINE)));
    assert!(denies(event, edit(client, event, ".check/summary.json")));
    assert!(!denies(event, edit(client, event, "src/a.txt")));
    assert!(denies(shell_event, shell(client, shell_event, &format!("echo {{}} >{BASELINE}"))));
    assert!(!denies(shell_event, shell(client, shell_event, &format!("cat {BASELINE}"))));
    assert!(denies(event, json!("nonsense")));

    // Without checkride the agent must still be able to work, and to install it.
    let payload = edit(client, event, "src/a.txt").to_string();
    assert!(
        !client.answer(client.hook(event).env("PATH", "/usr/bin:/bin"), &payload).denies_the_tool()
    );
}

fn missing_tools(client: &Client) {
    client.gate.tune("/checks/probe", json!({ "command": "no-such-linter" }));
    client.stop().blocks("no-such-linter");
    client.gate.remove(client.gate.home.join("bin/checkride"));
    let without_checkride = |is_repeat| {
        let payload = client.stop_payload("", is_repeat).to_string();
        client.answer(client.hook(client.stop_event()).env("PATH", "/usr/bin:/bin"), &payload)
    };
    without_checkride(false).blocks("checkride could not start");
    without_checkride(true).ends("not found");
    let mut hook = client.hook(client.stop_event());
    client.answer(hook.env("PATH", "/usr/bin:/bin"), "").blocks("checkride could not start");
}

fn edit(client: &Client, event: &str, file: &str) -> Value {
    let path = client.gate.path(file);
    let patch = format!("*** Begin Patch\n*** Update File: {file}\n@@\n-a\n+b\n*** End Patch\n");
    let input = json!({ "file_path": path, "content": "x" });
    let call = match client.vendor {
        Cursor if event == "afterFileEdit" => json!({ "file_path": path, "edits": [] }),
        Claude | Cursor => json!({ "tool_name": "Write", "tool_input": input }),
        Codex => json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } }),
        Gemini => json!({ "tool_name": "write_file", "tool_input": input }),
        Copilot => json!({ "toolName": "edit", "toolArgs": json!({ "path": path }).to_string() }),
    };
    plus(client.base(event, &client.gate.repo), call)
}

fn shell(client: &Client, event: &str, command: &str) -> Value {
    let input = json!({ "command": command });
    let call = match client.vendor {
        Cursor => json!({ "command": command, "cwd": client.gate.repo, "sandbox": false }),
        Claude | Codex => json!({ "tool_name": "Bash", "tool_input": input }),
        Gemini => json!({ "tool_name": "run_shell_command", "tool_input": input }),
        Copilot => json!({ "toolName": "bash", "toolArgs": input }),
    };
    plus(client.base(event, &client.gate.repo), call)
}
