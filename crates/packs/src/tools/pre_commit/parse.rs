//! The report of pre-commit or prek: a line for each hook, and below a failed one, what it printed.

use checkride_findings::{Context, Observation, Output, captured, pattern};
use checkride_model::Finding;

#[derive(Default)]
struct Failed {
    id: String,
    rewrites: bool,
    printed: Vec<String>,
}

/// A hook may say anything, so its findings are never all that it has.
pub fn parse(output: &Output<'_>, cx: &Context<'_>) -> Option<Observation> {
    let status = pattern!(r"\.(\(.+\))?(Passed|Skipped|Failed)$");
    let end = pattern!(r"^(pre-commit hook\(s\) made changes|All changes made by hooks|hint: )");
    let (mut hooks, mut has_failed) = (Vec::<Failed>::new(), false);
    for line in output.stdout().take_while(|line| !end.is_match(line)) {
        if status.is_match(&line) {
            has_failed = line.ends_with("Failed");
            hooks.extend(has_failed.then(Failed::default));
        } else if let Some(hook) = hooks.last_mut().filter(|_| has_failed) {
            match line.strip_prefix("- ").filter(|_| hook.printed.is_empty()) {
                Some(note) => {
                    hook.id.extend(note.strip_prefix("hook id: "));
                    hook.rewrites |= note.starts_with("files were modified");
                }
                None if line.trim().is_empty() => {}
                None => hook.printed.push(line.trim().to_owned()),
            }
        }
    }
    let explained = !hooks.is_empty();
    let findings = hooks.iter().flat_map(|hook| findings(hook, cx));
    Some(Observation { explained, ..Observation::of(findings, false) })
}

fn findings(hook: &Failed, cx: &Context<'_>) -> Vec<Finding> {
    let located = pattern!(r"^(?<file>[^\s:\d][^\s:]*):(?<line>\d+)(?::\d+)?[: ] *(?<message>.+)$");
    let rewritten = pattern!(r"^(?:Fixing(?: file)?|Rewriting) (?<file>\S+)$");
    let read =
        |line: &String| Some(captured(&located.captures(line).or(rewritten.captures(line))?, cx));
    let mut all = Vec::from_iter(hook.printed.iter().filter_map(read));
    if all.is_empty() {
        let said = hook.printed.iter().filter(|_| !hook.rewrites).take(3);
        let message = Vec::from_iter(said.map(String::as_str)).join(" ");
        all.push(Finding { message, gates: true, ..Finding::default() });
    }
    for finding in &mut all {
        finding.rule.clone_from(&hook.id);
        if finding.message.is_empty() {
            finding.message = match hook.rewrites {
                true => "the hook would rewrite files; run it to do so".to_owned(),
                false => "the hook failed".to_owned(),
            };
        }
    }
    all
}
