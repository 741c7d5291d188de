//! VS Code runs Copilot's hooks and Claude Code's, for every tool, and reads its own form of answer.

use serde_json::{Value, json};

use super::vendor::Client;
use super::vendor::Vendor::{Claude, Copilot};
use crate::gate::support::plus;

fn payload(client: &Client, event: &str, own: Value) -> String {
    let common = json!({
        "timestamp": "2026-02-09T10:30:00.000Z", "cwd": client.gate.repo, "sessionId": "s1",
        "hookEventName": event, "transcript_path": "/tmp/t.json",
    });
    plus(common, own).to_string()
}

fn stop(client: &Client) -> String {
    payload(client, "Stop", json!({ "stop_hook_active": false }))
}

#[track_caller]
fn assert_blocks(answer: &Value, text: &str) {
    let own = &answer["hookSpecificOutput"];
    assert_eq!([&own["hookEventName"], &own["decision"]], ["Stop", "block"], "{answer}");
    assert!(own["reason"].as_str().unwrap().contains(text), "{answer}");
}

#[test]
fn a_red_gate_blocks_the_stop_once() {
    for vendor in [Copilot, Claude] {
        let client = Client::new(vendor);
        client.stop_with(&stop(&client)).ends("green");
        client.gate.write("src/a.txt", "BAD\n");
        assert_blocks(&client.stop_with(&stop(&client)).json, "failed: probe");
        if vendor == Claude {
            assert!(client.stop().json["hookSpecificOutput"].is_null());
            client.gate.check("hooks add --harness copilot").green();
            client.stop_with(&stop(&client)).ends("runs instead");
        }
    }
}

#[test]
fn an_entry_from_before_gets_the_answer_for_a_missing_checkride() {
    let client = Client::new(Copilot);
    let mut settings = client.gate.json(client.file());
    let line = &mut settings["hooks"]["agentStop"][0]["bash"];
    let (start, rest) = line.as_str().unwrap().split_once(r#",\"hookSpecificOutput"#).unwrap();
    *line = format!("{start}{}", rest.split_once('}').unwrap().1).into();
    client.gate.write(client.file(), settings.to_string());
    client.gate.check("hooks add --harness copilot").green();
    let mut hook = client.hook("agentStop");
    let answer = client.answer(hook.env("PATH", "/usr/bin:/bin"), &stop(&client));
    assert_blocks(&answer.json, "could not start");
}

#[test]
fn only_a_tool_that_writes_is_denied_or_marks_the_tree() {
    let client = Client::new(Copilot);
    let file = client.gate.path(".check/digest.md");
    let patch = "*** Begin Patch\n*** Delete File: checkride.baseline.json\n*** End Patch";
    let call = |event: &str, tool: &str, input: &Value| {
        let own = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": "t" });
        client.answer(&mut client.hook(event), &payload(&client, event, own)).json
    };
    for (tool, input) in [
        ("read_file", json!({ "filePath": file })),
        ("list_dir", json!({ "path": client.gate.path(".check") })),
        ("run_in_terminal", json!({ "command": "cat .check/digest.md" })),
    ] {
        assert_eq!(call("preToolUse", tool, &input), json!({}), "{tool}");
        call("postToolUse", tool, &input);
    }
    assert!(!client.gate.has(".check/.dirty"));
    for (tool, input) in [
        ("editFiles", json!({ "files": ["src/a.txt", "checkride.baseline.json"] })),
        ("create_file", json!({ "filePath": file })),
        ("replace_string_in_file", json!({ "filePath": file })),
        ("multi_replace_string_in_file", json!({ "replacements": [{ "filePath": file }] })),
        ("apply_patch", json!({ "input": patch })),
        ("run_in_terminal", json!({ "command": "rm checkride.baseline.json" })),
    ] {
        let answer = &call("preToolUse", tool, &input)["hookSpecificOutput"];
        assert_eq!(
            [&answer["hookEventName"], &answer["permissionDecision"]],
            ["PreToolUse", "deny"],
            "{tool}"
        );
    }
    call("postToolUse", "create_file", &json!({ "filePath": "src/b.txt" }));
    assert!(client.gate.has(".check/.dirty"));
}
