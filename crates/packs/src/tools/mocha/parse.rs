//! mocha's JSON report, which goes to stdout before version 9.1.

use checkride_findings::{Context, Extent, Failure, Observation, Output, Status, uncoloured};
use serde::Deserialize;
use serde_json::Value;

use crate::tools::js_tests::{frame_in, names_all};

#[derive(Deserialize)]
struct Report {
    passes: Vec<Test>,
    pending: Vec<Test>,
    failures: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    title: String,
    full_title: String,
    file: Option<String>,
    /// The properties of whatever was thrown.
    #[serde(default)]
    err: Value,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let Report { passes, pending, failures } = output.report().or_else(|| on_stdout(output))?;
    let mut seen = Observation { complete: true, explained: true, ..Observation::default() };
    // A failure may end the run, and a filter names nothing that it leaves out.
    let is_filtered = ["-g", "--grep", "-f", "--fgrep"].iter().any(|it| cx.has_flag(it));
    let ran_all = failures.is_empty() && !is_filtered;
    let lists = [(passes, Status::Passed), (pending, Status::Skipped), (failures, Status::Failed)];
    for (tests, status) in lists {
        for test in tests {
            let file = cx.file(test.file.as_deref().unwrap_or_default());
            seen.coverage.record(&file, &test.full_title, status);
            seen.failures.extend((status == Status::Failed).then(|| test.failure(&file, cx)));
            let extent = |file: &String| Extent::whole_if(ran_all && names_all(file, cx));
            seen.coverage.units.entry(file).or_insert_with_key(extent);
        }
    }
    Some(seen)
}

/// It follows whatever the tests printed.
fn on_stdout(output: &Output<'_>) -> Option<Report> {
    let lines = output.stdout().skip_while(|line| line != r#"  "stats": {"#);
    let fields = String::from_iter(lines.take_while(|line| !line.starts_with('}')));
    serde_json::from_str(&format!("{{{fields}}}")).ok()
}

impl Test {
    fn failure(&self, file: &str, cx: &Context<'_>) -> Failure {
        let field = |key: &str| self.err[key].as_str().map(|it| uncoloured(it).into_owned());
        let mut reason = field("message").unwrap_or_else(|| self.title.clone());
        let stack = field("stack").unwrap_or_else(|| reason.clone());
        let mut text = stack.clone();
        // The message may shorten the values.
        if let Some((actual, expected)) = field("actual").zip(field("expected")) {
            let values = format!("\nactual: {actual}\nexpected: {expected}");
            reason += &values;
            text += &values;
        }
        Failure::test(file, &self.full_title, frame_in(file, &stack, cx), &reason, &text)
    }
}
