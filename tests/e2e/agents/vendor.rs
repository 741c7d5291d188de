//! Plays an agent client: runs the installed commands with the payloads that its vendor documents.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::gate::support::{Gate, NOTHING_BAD, plus};
use crate::sandbox::Output;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Claude,
    Cursor,
    Codex,
    Gemini,
    Copilot,
}

use Vendor::{Claude, Codex, Copilot, Cursor, Gemini};

pub struct Client {
    pub gate: Gate,
    pub vendor: Vendor,
}

impl Client {
    /// A committed, green repo with the vendor's hooks, and with checkride on `PATH`.
    pub fn new(vendor: Vendor) -> Self {
        let mut gate = Gate::probing(NOTHING_BAD);
        gate.put_on_path("checkride");
        gate.write("src/a.txt", "fine\n");
        gate.check(&format!("agent-setup --harness {vendor:?}").to_lowercase()).green();
        gate.commit();
        Self { gate, vendor }
    }

    pub fn file(&self) -> &'static str {
        match self.vendor {
            Claude => ".claude/settings.json",
            Cursor => ".cursor/hooks.json",
            Codex => ".codex/hooks.json",
            Gemini => ".gemini/settings.json",
            Copilot => ".github/hooks/checkride.json",
        }
    }

    pub fn stop_event(&self) -> &'static str {
        match self.vendor {
            Claude | Codex => "Stop",
            Cursor => "stop",
            Gemini => "AfterAgent",
            Copilot => "agentStop",
        }
    }

    /// The command that the settings give for `event`, started where the vendor starts it.
    pub fn hook(&self, event: &str) -> Command {
        let item = &self.gate.json(self.file())["hooks"][event][0];
        let line = match self.vendor {
            Cursor => &item["command"],
            Copilot => &item["bash"],
            _ => &item["hooks"][0]["command"],
        };
        let mut command = self.gate.command("bash");
        command.args(["-c", line.as_str().expect("a command")]);
        if matches!(self.vendor, Claude | Cursor | Gemini) {
            command.env("CLAUDE_PROJECT_DIR", &self.gate.repo);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The fields that every payload of the vendor has.
    pub fn base(&self, event: &str, dir: &Path) -> Value {
        let common = json!({
            "session_id": "s1", "transcript_path": "/tmp/t.jsonl", "cwd": dir, "hook_event_name": event,
        });
        match self.vendor {
            Claude => plus(common, json!({ "permission_mode": "default" })),
            Codex => {
                plus(common, json!({ "permission_mode": "default", "turn_id": "t", "model": "m" }))
            }
            Gemini => plus(common, json!({ "timestamp": "2026-01-01T00:00:00Z" })),
            Copilot => json!({ "sessionId": "s1", "timestamp": 1_704_614_400_000_u64, "cwd": dir }),
            Cursor => json!({
                "conversation_id": "s1", "generation_id": "g", "model": "m", "hook_event_name": event,
                "cursor_version": "1.7.2", "workspace_roots": [dir], "user_email": null,
                "transcript_path": null,
            }),
        }
    }

    pub fn stop_payload(&self, dir: impl AsRef<Path>, is_repeat: bool) -> Value {
        let own = match self.vendor {
            Claude | Codex => {
                json!({ "stop_hook_active": is_repeat, "last_assistant_message": "Done" })
            }
            Cursor => json!({ "status": "completed", "loop_count": u8::from(is_repeat) }),
            Gemini => {
                json!({ "stop_hook_active": is_repeat, "prompt": "Go", "prompt_response": "Done" })
            }
            Copilot => {
                json!({ "stop_hook_active": is_repeat, "stopReason": "end_turn", "transcriptPath": "/t" })
            }
        };
        plus(self.base(self.stop_event(), &self.gate.path(dir)), own)
    }

    #[track_caller]
    pub fn stop(&self) -> Answer {
        self.stop_with(&self.stop_payload("", false).to_string())
    }

    #[track_caller]
    pub fn stop_again(&self) -> Answer {
        self.stop_with(&self.stop_payload("", true).to_string())
    }

    #[track_caller]
    pub fn stop_with(&self, payload: &str) -> Answer {
        self.answer(&mut self.hook(self.stop_event()), payload)
    }

    #[track_caller]
    pub fn answer(&self, hook: &mut Command, payload: &str) -> Answer {
        let mut child = hook.spawn().unwrap();
        // A hook that cannot start may leave without reading.
        let _ = child.stdin.take().unwrap().write_all(payload.as_bytes());
        Answer::of(self.vendor, child.wait_with_output().unwrap().into())
    }
}

pub struct Answer {
    vendor: Vendor,
    pub json: Value,
    pub output: Output,
}

impl Answer {
    /// Every vendor takes exit 0 with one JSON object on stdout.
    #[track_caller]
    pub fn of(vendor: Vendor, output: Output) -> Self {
        let output = output.exits(0);
        let json: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        assert!(json.is_object(), "{output}");
        Self { vendor, json, output }
    }

    /// Asserts that the turn ends, and that the user or the log is told `note`.
    #[track_caller]
    pub fn ends(self, note: &str) {
        let keys: Vec<_> = self.json.as_object().unwrap().keys().collect();
        match self.vendor {
            Cursor | Copilot => assert!(keys.is_empty(), "{}", self.output),
            _ => assert!(keys.iter().all(|key| *key == "systemMessage"), "{}", self.output),
        }
        self.output.says(note);
    }

    /// Asserts that the agent is sent back with `text`, and gives all that it is told.
    #[track_caller]
    pub fn blocks(self, text: &str) -> String {
        let (key, decision) = match self.vendor {
            Cursor => ("followup_message", Value::Null),
            Gemini => ("reason", "deny".into()),
            _ => ("reason", "block".into()),
        };
        let reason = self.json[key].as_str().unwrap_or_default();
        assert!(self.json["decision"] == decision && reason.contains(text), "{}", self.output);
        reason.to_owned()
    }

    #[track_caller]
    pub fn denies_the_tool(&self) -> bool {
        let (decision, reason) = match self.vendor {
            Claude | Codex => (
                "/hookSpecificOutput/permissionDecision",
                "/hookSpecificOutput/permissionDecisionReason",
            ),
            Cursor => ("/permission", "/agent_message"),
            Gemini => ("/decision", "/reason"),
            Copilot => ("/permissionDecision", "/permissionDecisionReason"),
        };
        let is_denied = self.json.pointer(decision).is_some_and(|it| it == "deny");
        let allowed =
            if self.vendor == Cursor { json!({ "permission": "allow" }) } else { json!({}) };
        let is_whole =
            if is_denied { self.json.pointer(reason).is_some() } else { self.json == allowed };
        assert!(is_whole, "{}", self.output);
        is_denied
    }
}
