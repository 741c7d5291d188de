//! The TAP that `node --test` writes. It names a file only for a failure, so all tests form one unit.

use checkride_findings::{
    Context, Extent, Failure, Observation, Output, Status, captured, pattern, push_line,
};
use checkride_model::Finding;

use crate::tools::js_tests::{frame_in, load_failure, without_frames};

/// A test, a suite, or a file that reported no test.
#[derive(Default)]
struct Point {
    /// With those of its suites.
    name: String,
    is_ok: bool,
    is_skipped: bool,
    /// The block of YAML below it.
    details: String,
    /// What was printed since the point before.
    printed: String,
}

pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let (points, count) = read(output.report_lines()).or_else(|| read(output.stdout()))?;
    let mut seen = Observation::of(Vec::<Failure>::new(), true);
    let mut tests = 0;
    for point in &points {
        let is_suite = point.field("type") == Some("'suite'");
        tests += usize::from(!is_suite);
        let status = match point.field("failureType") {
            _ if point.is_skipped => Status::Skipped,
            _ if point.is_ok => Status::Passed,
            // Each has another failure as its cause.
            Some("'subtestsFailed'") => Status::NotRun,
            Some("'cancelledByParent'") if point.name.contains(" > ") => Status::NotRun,
            _ => Status::Failed,
        };
        if status == Status::Failed {
            seen.failures.push(point.failure(cx));
        }
        if is_suite && status != Status::Failed {
            // A suite can fail by itself, and then be fixed, but counts in no total.
            seen.coverage
                .tests
                .entry((String::new(), point.name.clone()))
                .or_default()
                .push(status);
        } else {
            seen.coverage.record("", &point.name, status);
        }
    }
    let is_filtered = ["--test-only", "--test-name-pattern", "--test-skip-pattern", "--test-shard"]
        .iter()
        .any(|flag| cx.has_flag(flag));
    // A failure may keep other tests from being declared.
    let named_all = seen.failures.is_empty() && !is_filtered;
    seen.coverage.units.insert(String::new(), Extent::whole_if(named_all));
    let misses_coverage = pattern!(r"^# Error: [\d.]+% \w+ coverage does not meet");
    seen.explained =
        tests == count && !output.report_lines().any(|it| misses_coverage.is_match(&it));
    Some(seen)
}

/// The points, and the closing count of tests.
fn read(lines: impl Iterator<Item = String>) -> Option<(Vec<Point>, usize)> {
    let result = pattern!(r"^(not )?ok \d+(?: - (.*?))?( # (?:SKIP|TODO|EXPECTED FAILURE)\b.*)?$");
    let (mut points, mut suites) = (Vec::<Point>::new(), Vec::<String>::new());
    let (mut printed, mut block, mut count) = (String::new(), None, None);
    for line in lines {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if let Some((depth, point)) = block.zip(points.last_mut()) {
            if text == "..." && indent == depth {
                block = None;
            } else {
                push_line(&mut point.details, line.get(depth..).unwrap_or_default());
            }
        } else if text == "---" {
            block = Some(indent);
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            suites.truncate(indent / 4);
            suites.push(unescaped(name));
        } else if let Some(found) = result.captures(text) {
            suites.truncate(indent / 4);
            let own = unescaped(found.get(2).map_or("", |it| it.as_str()));
            points.push(Point {
                name: [&suites[..], &[own]].concat().join(" > "),
                is_ok: found.get(1).is_none(),
                is_skipped: found.get(3).is_some(),
                printed: std::mem::take(&mut printed),
                ..Point::default()
            });
        } else if let Some(comment) = text.strip_prefix("# ") {
            count = comment.strip_prefix("tests ").and_then(|it| it.parse().ok()).or(count);
            push_line(&mut printed, &unescaped(comment));
        }
    }
    Some((points, count?))
}

fn unescaped(text: &str) -> String {
    pattern!(r"\\([#\\])").replace_all(text, "$1").into_owned()
}

impl Point {
    fn field(&self, key: &str) -> Option<&str> {
        self.details.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    /// A field's text, which is quoted or else the lines below it.
    fn text(&self, key: &str) -> Vec<&str> {
        match self.field(key) {
            Some("|-") => {
                let mut lines = self.details.lines();
                lines.find(|line| line.strip_prefix(key) == Some(": |-"));
                lines
                    .map_while(|line| line.strip_prefix("  ").or(line.is_empty().then_some("")))
                    .collect()
            }
            value => Vec::from_iter(value.map(|it| it.trim_matches(['\'', '"', '`']))),
        }
    }

    fn failure(&self, cx: &Context<'_>) -> Failure {
        let place = pattern!(r"^(?:file://)?(?<file>.+):(?<line>\d+):(?<column>\d+)$");
        let location = self.text("location").concat();
        let declared = place.captures(&location).map(|it| captured(&it, cx)).unwrap_or_default();
        if self.field("exitCode").is_some() {
            let error = pattern!(r"^\w*Error\b");
            let cause = without_frames(&self.printed).filter(|it| error.is_match(it)).last();
            let file = if declared.file.is_empty() { cx.file(&self.name) } else { declared.file };
            return load_failure(&file, cause.unwrap_or("its process failed"), &self.printed);
        }
        let reason = self.text("error").join("\n");
        let frames = self.text("stack").into_iter().filter(|it| !it.contains("node:"));
        let text = frames.fold(reason.clone(), |text, frame| format!("{text}\n    at {frame}"));
        let at: Finding = frame_in(&declared.file, &text, cx);
        let at = if at.line.is_some() { at } else { declared };
        let file = at.file.clone();
        let failure = Failure::test(&file, &self.name, at, &reason, &text);
        Failure { unit: String::new(), ..failure }
    }
}
