//! The compiler's diagnostics, as the check words them.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use serde_json::Value;

/// The compiler's diagnostics, at their places in the docs. A syntax error hides the rest.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let passed = output.json::<Value>()?["ok"].as_bool()?;
    let diagnostic = pattern!(
        r"^(?<file>\S.*?)\((?<line>\d+),(?<column>\d+)\): error (?<rule>TS\d+): (?<message>.*)$"
    );
    let read = |line: String| Some(captured(&diagnostic.captures(&line)?, cx));
    Some(Observation::of(output.stderr().filter_map(read), passed))
}
