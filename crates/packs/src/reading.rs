//! A tool's output as findings, and those as a baseline's keys, by the adapter's name.

use checkride_findings::baseline::{Keying, plain_key};
use checkride_findings::{Context, Observation};
use checkride_model::{Finding, RawFiles};

use crate::tools;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// By file, line and column.
    pub findings: Vec<Finding>,
    /// Whether the tool reached its end, and all of its output was read: up to 256 MiB a stream,
    /// in lines of up to 8 MiB.
    pub complete: bool,
}

pub fn is_parseable(adapter: &str) -> bool {
    tools::named(adapter).is_some_and(|it| it.parse.is_some())
}

/// The findings in a tool's output. `None` if it has no parser, or the output has the wrong shape.
pub fn parse(adapter: &str, raw: &RawFiles, cx: &Context<'_>) -> Option<Reading> {
    let Observation { failures, complete, .. } = observe(adapter, raw, cx)?;
    let findings = failures.into_iter().map(|failure| failure.finding).collect();
    Some(Reading { findings, complete })
}

/// As [`parse`], with each failure's full text and the evidence that a comparison needs.
pub fn observe(adapter: &str, raw: &RawFiles, cx: &Context<'_>) -> Option<Observation> {
    checkride_findings::observe(tools::named(adapter)?.parse?, raw, cx)
}

/// How a baseline holds the adapter's findings, if one can, and the exit codes that stand for them.
pub fn keying(adapter: &str) -> Option<(&'static Keying, &'static [i32])> {
    let adapter = tools::named(adapter)?;
    Some((adapter.keying?, adapter.findings_exit))
}

pub fn is_keyed(adapter: &str) -> bool {
    keying(adapter).is_some()
}

/// What gives the key of each of the adapter's findings.
pub fn key_of(adapter: &str) -> fn(&Finding) -> String {
    keying(adapter).map_or(plain_key, |(keying, _)| keying.key)
}
