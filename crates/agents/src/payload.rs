//! The JSON object that a harness gives a hook on stdin.

use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Harness;

const WAIT: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 64 << 20;
/// One of these is in the name of each tool that changes files.
const EDITING: [&str; 8] =
    ["create", "delete", "edit", "move", "patch", "rename", "replace", "write"];

/// The fields that we use, in every harness's spelling.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
pub struct Payload {
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) workspace_roots: Vec<PathBuf>,
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
    conversation_id: Option<String>,
    stop_hook_active: Option<bool>,
    loop_count: Option<u64>,
    status: Option<String>,
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    #[serde(alias = "toolArgs")]
    pub(crate) tool_input: Value,
    /// Cursor's shell event has it at the top.
    pub(crate) command: Option<String>,
    timestamp: Option<IgnoredAny>,
    permission_mode: Option<IgnoredAny>,
}

impl Payload {
    /// Waits for one object, never for the end of the stream. `Err` says why there is none.
    pub fn read(stdin: impl Read + Send + 'static) -> Result<Self, String> {
        let (sender, parsed) = mpsc::channel();
        std::thread::spawn(move || {
            let stream = BufReader::new(stdin.take(MAX_BYTES));
            let _ =
                sender.send(Self::deserialize(&mut serde_json::Deserializer::from_reader(stream)));
        });
        match parsed.recv_timeout(WAIT) {
            Ok(Ok(payload)) => Ok(payload),
            Ok(Err(error)) => Err(format!("the hook's payload on stdin is unreadable: {error}")),
            Err(_) => Err(format!("no hook payload came on stdin in {} s", WAIT.as_secs())),
        }
    }

    /// For a person who runs a hook in a terminal.
    pub fn by_hand(cwd: PathBuf) -> Self {
        Self { cwd: Some(cwd), ..Self::default() }
    }

    pub(crate) fn session(&self) -> &str {
        self.conversation_id.as_ref().or(self.session_id.as_ref()).map_or("", String::as_str)
    }

    /// Whether, by the harness's word, a stop was blocked before this one.
    pub(crate) fn is_repeat(&self) -> bool {
        self.stop_hook_active == Some(true) || self.loop_count.is_some_and(|count| count > 0)
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.status.as_deref() == Some("aborted")
    }

    /// Whether the tool may change the files that it names. VS Code ignores matchers, so a hook
    /// hears of every tool there, those that only read too.
    pub(crate) fn may_edit(&self) -> bool {
        let name = self.tool_name.as_deref().map(str::to_ascii_lowercase);
        name.is_none_or(|name| EDITING.iter().any(|verb| name.contains(verb)))
    }

    /// The other harness that sent it. Two of them run Claude Code's hooks besides their own.
    pub(crate) fn guest(&self) -> Option<Harness> {
        match () {
            () if self.permission_mode.is_some() => None,
            () if self.conversation_id.is_some() => Some(Harness::Cursor),
            () => self.timestamp.is_some().then_some(Harness::Copilot),
        }
    }
}
