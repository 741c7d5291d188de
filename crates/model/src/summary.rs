//! `summary.json`. Fields are only ever added within one `schema_version`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Pack;

pub const SCHEMA_VERSION: u32 = 1;

/// The report of one checkride run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub schema_version: u32,
    /// The run's end: ISO 8601, UTC, in milliseconds.
    pub timestamp: String,
    /// Whether every check is ok. With `checks_run` 0, nothing was verified.
    pub ok: bool,
    /// The checks that were not skipped, replayed ones included.
    pub checks_run: usize,
    /// Under `--strict` and in a shard: code that no check reads, which makes a strict run exit 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<String>,
    pub total_duration_ms: u64,
    pub run: Run,
    /// Present in a git work tree with a commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Git>,
    /// Every target, in config order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Target>,
    /// In scheduling order, then those that `--only` or `--skip` removed.
    pub checks: Vec<Entry>,
    /// The text of `digest.md`, on a red run under `--digest`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How the failures differ from the last run's on this branch. Present under `--delta`, and
    /// whenever there is a failure to tell of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delta: Option<Delta>,
}

impl Summary {
    /// The bytes of `summary.json`, which `--json` prints too.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a summary has only string keys") + "\n"
    }
}

/// The flags that shaped the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// Whether flags narrowed the run, so that its green says nothing of the rest.
    pub partial: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub all: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub changed: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub static_only: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub discover: bool,
    /// An absolute path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// An absolute path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defaults: Option<String>,
    /// An absolute path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pins: Option<String>,
    /// An absolute path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out: Option<String>,
    /// `I/N`, if this is one shard of a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
}

/// The state of git when the run began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Git {
    pub head: String,
    /// Whether anything is staged, modified or untracked.
    pub dirty: bool,
    /// What `--changed` measured from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Base {
    #[serde(rename = "ref")]
    pub name: String,
    /// The ref's commit, not the merge base.
    pub sha: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    pub name: String,
    pub pack: Pack,
    pub root: String,
    #[serde(default, skip_serializing_if = "is_false")]
    pub discovered: bool,
}

impl From<&crate::Target> for Target {
    fn from(target: &crate::Target) -> Self {
        let (name, root) = (target.name.clone(), target.root.to_string());
        Self { name, pack: target.pack, root, discovered: target.discovered }
    }
}

/// One check's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// A slot, a custom key, or `<target>:<slot>`.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The name without its target, in a repo with targets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<Pack>,
    /// The directory that it ran in, unless that is the repo root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Null if no tool resolved.
    pub adapter: Option<String>,
    pub description: String,
    pub ok: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    pub skipped: bool,
    /// Why it was skipped, or failed without an ordinary verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The tool's own; -1 if it reached no verdict; null if skipped.
    pub exit_code: Option<i32>,
    /// The time spent on it in this run.
    pub duration_ms: u64,
    /// The JSON captured from its stdout, from the output directory.
    pub output_file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detected_by: Option<String>,
    /// What was spawned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub argv: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin_source: Option<PinSource>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub narrowed: Option<Narrowed>,
    /// How many of its findings the baseline grandfathers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baselined: Option<usize>,
    /// How many findings outside the baseline fail it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_count: Option<usize>,
    /// The first 50 keys of those, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub new: Vec<String>,
    /// The copy of the tool that captured the baseline, if another one ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_captured_with: Option<ToolCopy>,
    /// Whether it was replayed from the store.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cached: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<Cache>,
    /// If it ran, and was split.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub units: Option<Units>,
    /// The tests that failed in its last run and not in this one, though nothing that it read changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
}

/// The test files of a check. Those that did not run were replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Units {
    pub total: usize,
    pub ran: usize,
}

/// A copy of a tool, as the baseline records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCopy {
    pub pin_source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain_version: Option<String>,
}

impl ToolCopy {
    /// The copy that a check ran, unless it ran a command as written.
    pub fn of(entry: &Entry) -> Option<Self> {
        Some(Self {
            pin_source: serde_json::json!(entry.pin_source?).as_str()?.to_owned(),
            tool_version: entry.tool_version.clone(),
            toolchain_version: entry.toolchain_version.clone(),
        })
    }

    pub fn describe(copy: Option<&Self>) -> String {
        let Some(copy) = copy else { return "a command of its own".to_owned() };
        let version = copy.tool_version.as_deref().unwrap_or("a copy");
        let toolchain = copy.toolchain_version.as_ref().map(|it| format!(" on Go {it}"));
        format!("{version} from {}{}", copy.pin_source, toolchain.unwrap_or_default())
    }

    /// Names both copies, if another than the one that ran captured the check's baseline.
    pub fn drift(entry: &Entry) -> Option<String> {
        let captured = Self::describe(Some(entry.baseline_captured_with.as_ref()?));
        let ran = Self::describe(Self::of(entry).as_ref());
        Some(format!("its baseline was captured with {captured}, and this run used {ran}"))
    }
}

/// The part of a Go workspace that `--changed` ran. Only a stored summary of 0.1.0 has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Narrowed {
    /// The package patterns that ran, one for each module.
    pub units: Vec<String>,
    /// How many modules the workspace has.
    pub total: usize,
}

/// How the cache treated a check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cache {
    /// The digest of all that it depends on. Absent if it is not cached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Why it ran, and why its result was not stored. Absent if it was replayed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Counts of failures, by what this run did to them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Delta {
    pub new: usize,
    pub changed: usize,
    pub flaky: usize,
    pub still_failing: usize,
    pub fixed: usize,
    pub unchecked: usize,
    pub removed: usize,
    /// Every new and changed one, then others up to 500 in all, in the order of the counts.
    pub failures: Vec<DeltaFailure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DeltaFailure {
    pub check: String,
    pub change: FailureChange,
    /// The same from run to run, within its check.
    pub id: String,
    /// Its rule or test, place and message.
    pub headline: String,
    /// The tool's text, under `--delta`, for a failure that is new or changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum FailureChange {
    New,
    /// The same test or place fails for another reason.
    Changed,
    /// It failed, or passed, where the last run on the same inputs did the other.
    Flaky,
    StillFailing,
    Fixed,
    /// Its check or test was skipped, or another failure hides it.
    Unchecked,
    /// Its test or file was deleted.
    Removed,
}

/// Why this adapter fills the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Config,
    Detected,
    BuiltIn,
    Custom,
    Defaults,
}

/// Which copy of the tool ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PinSource {
    Override,
    JsLockfile,
    GoModTool,
    RustToolchain,
    UvLock,
    PoetryLock,
    PdmLock,
    TfVersion,
    Mise,
    Nix,
    Path,
}

/// Why a slot that nothing fills is skipped.
pub const NO_TOOL: &str = "no tool detected for slot";

impl Entry {
    /// Whether it is a slot that nothing fills, and so no check at all.
    pub fn has_no_tool(&self) -> bool {
        self.skipped && self.reason.as_deref() == Some(NO_TOOL)
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
