//! How a repo starts checkride, and so the command in each hook. No user's text goes into one.

use checkride_engine::Error;
use serde_json::Value;

use super::{Changes, MANIFEST, Project, depends_on};
use crate::json::Document;
use crate::{Harness, Hook};

const MISSING: &str = "checkride could not start, so nothing is verified. \
                       Install it where hooks can find it, or tell the user.";
/// Matches the payload of a stop that follows a block.
const REPEAT: &str = "stop_hook_active.: *true|loop_count.: *[1-9]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Launcher {
    /// A dependency in `package.json`.
    Package,
    Mise,
    Path,
}

impl Launcher {
    pub const ALL: [Self; 3] = [Self::Package, Self::Mise, Self::Path];

    pub fn of(changes: &Changes, project: &Project) -> Result<Self, Error> {
        let manifest = Document::parse(MANIFEST, &changes.read(MANIFEST)?.unwrap_or_default())?;
        Ok(match depends_on(&manifest, "checkride") {
            true => Self::Package,
            false if project.pins_checkride => Self::Mise,
            false => Self::Path,
        })
    }

    /// As an agent would type it.
    pub fn spelled(self, manager: &str) -> &'static str {
        match (self, manager) {
            (Self::Package, "npm") => "npx --no-install checkride",
            (Self::Package, "yarn") => "yarn checkride",
            (Self::Package, "bun") => "bunx --no-install checkride",
            (Self::Package, _) => "pnpm exec checkride",
            (Self::Mise, _) => "mise exec -- checkride",
            (Self::Path, _) => "checkride",
        }
    }

    /// The shell's only part is to answer for a checkride that cannot start: a harness would end
    /// the turn unchecked, or deny every tool.
    pub fn command(self, harness: Harness, hook: Hook) -> String {
        self.command_saying(harness, hook, harness.block_stop(MISSING, None))
    }

    /// Whether this or an earlier release wrote `command`. Those had no answer for VS Code.
    pub fn wrote(self, command: &str, harness: Harness, hook: Hook) -> bool {
        let mut earlier = harness.block_stop(MISSING, None);
        earlier.as_object_mut().into_iter().for_each(|it| _ = it.remove("hookSpecificOutput"));
        command == self.command(harness, hook)
            || command == self.command_saying(harness, hook, earlier)
    }

    fn command_saying(self, harness: Harness, hook: Hook, block: Value) -> String {
        let program = match self {
            // A package manager would add its start-up to every tool call, and its words to stdout.
            Self::Package => {
                "PATH=\"$(pwd)/node_modules/.bin:\
                 $(git rev-parse --show-toplevel)/node_modules/.bin:$PATH\" checkride"
            }
            other => other.spelled(""),
        };
        let echo = |answer: Value| format!("echo \"{}\"", answer.to_string().replace('"', "\\\""));
        let otherwise = match hook {
            Hook::Gate => format!(
                "{{ grep -Eq \"{REPEAT}\" && {} || {}; }}",
                echo(harness.allow_stop("checkride could not start, so nothing is verified.")),
                echo(block),
            ),
            Hook::Protect => echo(harness.allow_tool()),
            Hook::Dirty => "echo {}".to_owned(),
        };
        // The harness may use the user's own shell.
        format!("sh -c '{program} {} --harness {} || {otherwise}'", hook.name(), harness.name())
    }
}
