//! The agent clients, their hooks, and the words that each protocol has for an answer.

use std::path::Path;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    Claude,
    Cursor,
    Codex,
    Gemini,
    Copilot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    Gate,
    Dirty,
    Protect,
}

impl Hook {
    pub const ALL: [Self; 3] = [Self::Gate, Self::Dirty, Self::Protect];

    /// Its subcommand, too.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gate => "gate",
            Self::Dirty => "dirty",
            Self::Protect => "protect",
        }
    }
}

impl Harness {
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Cursor, Self::Codex, Self::Gemini, Self::Copilot];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Cursor => "cursor",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
        }
    }

    /// Claude Code, and each other one that has left a trace in the repo.
    pub(crate) fn detected(root: &Path) -> Vec<Self> {
        // With its slash, a path must be a directory.
        let has = |path| root.join(path).exists();
        let is_used = |harness: &Self| match harness {
            Self::Claude => true,
            Self::Cursor => has(".cursor/"),
            Self::Codex => has(".codex/"),
            Self::Gemini => has(".gemini/"),
            Self::Copilot => has(".github/hooks/") || has(".github/copilot-instructions.md"),
        };
        Self::ALL.into_iter().filter(is_used).collect()
    }

    pub(crate) fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Copilot => ".github/hooks/checkride.json",
        }
    }

    /// The events that run `hook`, each with the tools that it matches.
    pub(crate) fn events(self, hook: Hook) -> &'static [(&'static str, Option<&'static str>)] {
        match (self, hook) {
            (Self::Claude | Self::Codex, Hook::Gate) => &[("Stop", None)],
            (Self::Claude, Hook::Dirty) => &[("PostToolUse", Some("Edit|Write|NotebookEdit"))],
            // Its own deny rules do this, with no process.
            (Self::Claude, Hook::Protect) => &[],
            (Self::Cursor, Hook::Gate) => &[("stop", None)],
            (Self::Cursor, Hook::Dirty) => &[("afterFileEdit", None)],
            (Self::Cursor, Hook::Protect) => {
                &[("preToolUse", Some("Write|Delete")), ("beforeShellExecution", None)]
            }
            (Self::Codex, Hook::Dirty) => &[("PostToolUse", Some("apply_patch"))],
            (Self::Codex, Hook::Protect) => &[("PreToolUse", Some("apply_patch|Bash"))],
            (Self::Gemini, Hook::Gate) => &[("AfterAgent", None)],
            (Self::Gemini, Hook::Dirty) => &[("AfterTool", Some("^(write_file|replace)$"))],
            (Self::Gemini, Hook::Protect) => {
                &[("BeforeTool", Some("^(write_file|replace|run_shell_command)$"))]
            }
            (Self::Copilot, Hook::Gate) => &[("agentStop", None)],
            (Self::Copilot, Hook::Dirty) => &[("postToolUse", Some("create|edit|apply_patch"))],
            (Self::Copilot, Hook::Protect) => {
                &[("preToolUse", Some("create|edit|apply_patch|bash"))]
            }
        }
    }

    /// Whether an event lists commands, and not groups of them.
    pub(crate) fn is_flat(self) -> bool {
        matches!(self, Self::Cursor | Self::Copilot)
    }

    pub(crate) fn command_key(self) -> &'static str {
        if self == Self::Copilot { "bash" } else { "command" }
    }

    /// The key of an entry's time limit, and how many of its units make a second.
    pub(crate) fn timeout_key(self) -> (&'static str, u32) {
        match self {
            Self::Gemini => ("timeout", 1000),
            Self::Copilot => ("timeoutSec", 1),
            _ => ("timeout", 1),
        }
    }

    /// The seconds that a hook with no limit of its own gets. Cursor does not say.
    pub(crate) fn default_timeout(self) -> f64 {
        match self {
            Self::Claude | Self::Codex => 600.0,
            Self::Gemini => 60.0,
            Self::Cursor | Self::Copilot => 30.0,
        }
    }

    /// Lets the turn end. Only some can show the user a note.
    pub(crate) fn allow_stop(self, note: &str) -> Value {
        match self {
            Self::Cursor | Self::Copilot => json!({}),
            _ => json!({ "systemMessage": note }),
        }
    }

    pub(crate) fn block_stop(self, reason: &str, note: Option<&str>) -> Value {
        let mut answer = match self {
            Self::Cursor => return json!({ "followup_message": reason }),
            Self::Gemini => json!({ "decision": "deny", "reason": reason }),
            _ => json!({ "decision": "block", "reason": reason }),
        };
        if self == Self::Copilot {
            return for_vs_code_too("Stop", answer);
        }
        if let Some(note) = note {
            answer["systemMessage"] = note.into();
        }
        answer
    }

    /// Raises no objection. Elsewhere than in Cursor, an outright allow would skip the user's prompt.
    pub(crate) fn allow_tool(self) -> Value {
        if self == Self::Cursor { json!({ "permission": "allow" }) } else { json!({}) }
    }

    pub(crate) fn deny_tool(self, reason: &str) -> Value {
        match self {
            Self::Claude | Self::Codex => json!({ "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }}),
            Self::Cursor => {
                json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
            }
            Self::Gemini => json!({ "decision": "deny", "reason": reason }),
            Self::Copilot => for_vs_code_too(
                "PreToolUse",
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
            ),
        }
    }
}

/// Copilot's CLI reads an answer's own fields, and VS Code only those in `hookSpecificOutput`.
fn for_vs_code_too(event: &str, mut answer: Value) -> Value {
    answer["hookSpecificOutput"] = answer.clone();
    answer["hookSpecificOutput"]["hookEventName"] = event.into();
    answer
}
