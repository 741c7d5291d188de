//! The variables that a check gets, and those of them that its key holds.

use std::ffi::OsStr;

use checkride_model::{Action, Check, Env, Reads};
use checkride_tree::git::REPO_VARIABLES;

use crate::Settings;

/// What a sealed check gets besides the variables that it names. Only the second group counts.
const BASICS: &[&str] = &["HOME", "LOGNAME", "PATH", "TMPDIR", "USER"];
const LOCALE: &[&str] = &["LANG", "LC_*", "TZ"];

/// They differ from one terminal, job or launcher to the next, and say nothing about the code.
#[rustfmt::skip]
const VOLATILE: &[&str] = &[
    // Shells and terminals.
    "_", "COLORFGBG", "COLORTERM", "COLUMNS", "GPG_TTY", "HISTFILE", "LINES", "LS_COLORS", "OLDPWD",
    "PROMPT", "PROMPT_COMMAND", "PS1", "PS2", "PWD", "SHLVL", "TERM", "TERM_*", "TERMINFO",
    "TERMINAL_EMULATOR", "TTY", "ALACRITTY_*", "ATUIN_*", "GHOSTTY_*", "GNOME_TERMINAL_*", "ITERM_*",
    "KITTY_*", "KONSOLE_*", "LC_TERMINAL*", "STARSHIP_*", "STY", "TMUX", "TMUX_*", "VSCODE_*",
    "VTE_VERSION", "WARP_*", "WEZTERM_*", "WINDOW", "WINDOWID", "WSL_INTEROP", "WT_*", "ZELLIJ*",
    "NVIM", "POSH_SESSION_ID", "SHELL_SESSION_ID", "TERMINATOR_*", "TILIX_ID", "_P9K_*",
    "XDG_ACTIVATION_TOKEN",
    // Login sessions, and shell hooks' notes to themselves.
    "DBUS_SESSION_BUS_ADDRESS", "INVOCATION_ID", "JOURNAL_STREAM", "MANAGERPID", "SECURITYSESSIONID",
    "SSH_AGENT_PID", "SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SYSTEMD_EXEC_PID",
    "XDG_SESSION_*", "XDG_VTNR", "XPC_*", "__CFBundleIdentifier", "DIRENV_*", "FNM_MULTISHELL_PATH",
    "__MISE_*", "HOSTNAME",
    // CI jobs.
    "ACTIONS_*", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL", "BUILDKITE_AGENT_*",
    "BUILDKITE_BUILD_*", "BUILDKITE_JOB_ID", "BUILDKITE_RETRY_COUNT", "BUILDKITE_STEP_ID",
    "CIRCLE_BUILD_*", "CIRCLE_WORKFLOW_*", "CI_CONCURRENT_*", "CI_JOB_*", "CI_PIPELINE_*",
    "CI_RUNNER_*", "EXECUTOR_NUMBER", "GITHUB_ACTION", "GITHUB_ACTOR*", "GITHUB_ENV",
    "GITHUB_EVENT_PATH", "GITHUB_JOB", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_RUN_*",
    "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "GITHUB_TRIGGERING_ACTOR", "GITHUB_WORKFLOW*",
    "JENKINS_*_COOKIE", "RUNNER_NAME", "RUNNER_TRACKING_ID",
    // Coding agents.
    "AI_AGENT", "CLAUDECODE", "CLAUDE_*", "CODEX_*", "COPILOT_*", "CURSOR_*", "GEMINI_CLI*",
    "GEMINI_CWD", "GEMINI_PROJECT_DIR", "GEMINI_SESSION_ID",
    // Launchers, git's hooks, and us.
    "BERRY_BIN_FOLDER", "COLOR", "INIT_CWD", "NODE", "npm_command", "npm_config_user_agent",
    "npm_execpath", "npm_lifecycle_*", "npm_node_execpath", "npm_package_*", "PNPM_PACKAGE_NAME",
    "PNPM_SCRIPT_SRC_DIR", "PROJECT_CWD", "RUST_RECURSION_COUNT", "GIT_AUTHOR_DATE", "GIT_EDITOR",
    "GIT_EXEC_PATH", "CHECKRIDE_*", "CK_CACHE_DIR", "GOLANGCI_LINT_CACHE",
];

/// CI's names for the commit and branch. Like HEAD, they count for a check that reads git state.
#[rustfmt::skip]
const GIT_STATE: &[&str] = &[
    "BUILDKITE_BRANCH", "BUILDKITE_COMMIT", "BUILDKITE_MESSAGE", "CIRCLE_BRANCH", "CIRCLE_SHA1",
    "CI_COMMIT_*", "CI_MERGE_REQUEST_*", "GITHUB_BASE_REF", "GITHUB_HEAD_REF", "GITHUB_REF*",
    "GITHUB_SHA",
];

/// All that decides a check's environment, so that checks which agree on it share the work.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Variables<'a> {
    set: &'a [(std::ffi::OsString, std::ffi::OsString)],
    /// The entry's `env`, or for an open check the config's.
    named: Option<&'a [String]>,
    /// For a closed check, those that its tool knows.
    known: Option<&'a [&'static str]>,
    reads_git: bool,
    in_commit_hook: bool,
}

impl<'a> Variables<'a> {
    pub fn of(check: &'a Check, settings: &'a Settings) -> Self {
        let known = match &check.inputs.reads {
            Reads::Open => None,
            Reads::Closed { env, .. } => Some(&env[..]),
        };
        let seal = settings.seal.as_deref().filter(|_| known.is_none());
        // A worker never gets the whole environment, so the check must do without it here too.
        let seal =
            seal.or(check.tuning.remote.as_ref().map(|_| &[][..]).filter(|_| known.is_none()));
        Self {
            set: if let Action::Spawn(command) = &check.action { &command.env } else { &[] },
            named: check.tuning.env.as_deref().or(seal),
            known,
            reads_git: check.reads_git(),
            in_commit_hook: settings.env.get("GIT_INDEX_FILE").is_some(),
        }
    }

    /// The child's whole environment, but for `PWD`.
    pub fn given(self, caller: &Env) -> Env {
        let is_sealed = self.is_sealed();
        let is_passed = |name: &OsStr| {
            !any_matches(REPO_VARIABLES, name)
                && (!is_sealed
                    || self.names(name)
                    || any_matches(BASICS, name)
                    || any_matches(LOCALE, name))
        };
        let mut env: Env = caller.0.iter().filter(|(name, _)| is_passed(name)).collect();
        env.set("FORCE_COLOR", "0");
        env.set("NO_COLOR", "1");
        env.0.extend(self.set.iter().cloned());
        env
    }

    /// Whether a variable that the check gets is in its key. `PATH` counts by what is on it.
    pub fn counts(self, name: &OsStr, ignored: &[String]) -> bool {
        if name == "PATH" || any_matches(ignored, name) {
            return false;
        }
        // Naming a volatile variable outright makes it count. A wide glob does not.
        if self.named.is_some_and(|named| named.iter().any(|exact| name == exact.as_str())) {
            return true;
        }
        let is_set_by_us = self.set.iter().any(|(ours, _)| ours == name);
        let is_read = match (self.known, self.named) {
            (Some(known), _) => any_matches(known, name) || self.names(name) || is_set_by_us,
            (None, Some(_)) => self.names(name) || !any_matches(BASICS, name),
            (None, None) => true,
        };
        // Git tells a commit hook who the author is.
        let is_git_state = any_matches(GIT_STATE, name)
            || self.in_commit_hook && any_matches(&["GIT_AUTHOR_*"], name);
        is_read && !any_matches(VOLATILE, name) && (self.reads_git || !is_git_state)
    }

    pub fn is_sealed(self) -> bool {
        self.named.is_some() && self.known.is_none()
    }

    pub fn names(self, name: &OsStr) -> bool {
        self.named.is_some_and(|named| any_matches(named, name))
    }
}

fn any_matches(patterns: &[impl AsRef<str>], name: &OsStr) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref().as_bytes(), name.as_encoded_bytes()))
}

/// `*` stands for any run of characters, and `?` for one.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], name) => name.is_empty(),
        ([b'*', b'*', ..], _) => matches(&pattern[1..], name),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([one, rest @ ..], [first, tail @ ..]) => {
            (one == first || *one == b'?') && matches(rest, tail)
        }
        (_, []) => false,
    }
}
