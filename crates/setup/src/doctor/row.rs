//! One thing that `doctor` looked at.

use checkride_model::summary::{Origin, PinSource};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub category: Category,
    /// Whether the gate cannot pass unless it is ok.
    pub required: bool,
    pub status: Status,
    pub found: Option<String>,
    pub expected: Option<String>,
    pub hint: Option<String>,
    #[serde(flatten)]
    pub tool: Option<Tool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Env,
    Install,
    Tool,
    Pin,
    Workspace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Any warning, too.
    Outdated,
    Missing,
    /// Its probe failed, or took too long.
    Unknown,
    #[serde(rename = "n/a")]
    NotApplicable,
}

/// What a check's row adds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub slot: String,
    pub adapter: Option<String>,
    pub enablement: Enablement,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detected_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin_source: Option<PinSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Enablement {
    Default,
    OptIn,
    Disabled,
    Unavailable,
}

impl Row {
    /// It is ok until `flawed` says otherwise.
    pub(super) fn new(category: Category, name: impl Into<String>, required: bool) -> Self {
        let (found, expected, hint, tool) = Default::default();
        let (name, status) = (name.into(), Status::Ok);
        Self { name, category, required, status, found, expected, hint, tool }
    }

    /// Whether it keeps the gate from passing.
    pub fn is_problem(&self) -> bool {
        self.required && self.status != Status::Ok
    }

    pub(super) fn found(self, found: impl Into<String>) -> Self {
        Self { found: Some(found.into()), ..self }
    }

    pub(super) fn flawed(self, status: Status, hint: impl Into<String>) -> Self {
        Self { status, hint: Some(hint.into()), ..self }
    }
}
