//! GitHub Actions: workflow commands that annotate a pull request, and a job's summary.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use checkride_model::Finding;
use checkride_model::summary::Entry;

use crate::markdown::code;
use crate::record::{Detail, Record};
use crate::text::{plain, short};

/// GitHub shows no more errors than this for one step.
const ANNOTATIONS: usize = 10;
/// With names cut short, this keeps a summary under GitHub's 1 MiB.
const ROWS: usize = 100;
const SKIPPED_NAMED: usize = 30;

/// By check, how many keys the baseline has gained and lost.
pub type KeyCounts = BTreeMap<String, (usize, usize)>;

/// The two lines between which the runner takes nothing in the log for a command.
pub fn github_fence() -> [String; 2] {
    let token = format!("checkride-{:016x}", RandomState::new().hash_one(()));
    [format!("::stop-commands::{token}\n"), format!("::{token}::\n")]
}

/// `summary_path` is where the rest can be read.
pub fn github_annotations(record: &Record, summary_path: &str) -> String {
    let (mut errors, mut all) = (Vec::new(), 0_usize);
    for (entry, detail) in record.checks().filter(|(entry, _)| !entry.ok) {
        let count = detail.failing().count();
        let findings = detail.failing().map(Some).chain((count == 0).then_some(None));
        errors.extend(findings.take(ANNOTATIONS).map(|it| (entry, detail, it)).enumerate());
        all += count.max(1);
    }
    // Each red check's first comes before any second, so that one noisy check hides no other.
    errors.sort_by_key(|(place, _)| *place);
    let line = |(_, (entry, detail, finding)): (_, (_, &Detail, _))| match finding {
        Some(finding) => of_finding(record, entry, finding),
        None => {
            let account = Vec::from_iter(detail.account(entry).lines().map(short)).join("\n");
            command("error", &[("title", short(&entry.name))], &account)
        }
    };
    let more = all.saturating_sub(ANNOTATIONS);
    let notice = (more > 0).then(|| {
        let text = format!("{more} more finding(s) not annotated; see {}", short(summary_path));
        command("notice", &[("title", "checkride".to_owned())], &text)
    });
    errors.into_iter().take(ANNOTATIONS).map(line).chain(notice).collect()
}

fn of_finding(record: &Record, entry: &Entry, finding: &Finding) -> String {
    let mut properties = Vec::new();
    if !finding.file.is_empty() {
        properties.push(("file", plain(&record.locate(&finding.file))));
        let place = [("line", finding.line), ("col", finding.column)].into_iter();
        properties.extend(place.map_while(|(name, number)| Some((name, number?.to_string()))));
    }
    let title = match &*finding.rule {
        "" => entry.name.clone(),
        rule => format!("{}: {rule}", entry.name),
    };
    properties.push(("title", short(&title)));
    let message = finding.message.split_whitespace().collect::<Vec<_>>().join(" ");
    command("error", &properties, &short(&message))
}

fn command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |(key, value): &(&str, String)| {
        format!("{key}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::{name} {}::{}\n", properties.join(","), data(message))
}

/// `keys` is `None` where there is no base to count from.
pub fn github_summary(record: &Record, keys: Option<&KeyCounts>) -> String {
    let summary = &record.summary;
    let checks = record.checks().filter(|it| !it.0.has_no_tool());
    let (mut ran, skipped): (Vec<_>, Vec<_>) = checks.partition(|it| !it.0.skipped);
    let mark = match (summary.ok, ran.len()) {
        (false, _) => "✘",
        (true, 0) => "⚠",
        (true, _) => "✔",
    };
    let replayed = ran.iter().filter(|(entry, _)| entry.cached).count();
    let partial = if summary.run.partial { " This was not a full run." } else { "" };
    let mut text = format!(
        "\n### checkride\n\n{mark} **{}.** It took {}, with {replayed} replayed.{partial}\n",
        record.verdict(),
        duration(summary.total_duration_ms),
    );
    if !ran.is_empty() {
        text += "\n| Check | Status | Time | New findings | Keys added | Keys removed |\n";
        text += "|---|---|--:|--:|--:|--:|\n";
    }
    let is_rekeyed = |entry: &Entry| keys.is_some_and(|keys| keys.contains_key(&entry.name));
    ran.sort_by_key(|(entry, _)| (entry.ok, !is_rekeyed(entry), entry.cached));
    text.extend(ran.iter().take(ROWS).map(|(entry, detail)| row(entry, detail, keys)));
    if let Some(rest) = ran.get(ROWS..).filter(|rest| !rest.is_empty()) {
        let failed = rest.iter().filter(|(entry, _)| !entry.ok).count();
        text += &format!("\n… and {} more, of which {failed} failed.\n", rest.len());
    }
    if !skipped.is_empty() {
        let mut names: Vec<_> =
            skipped.iter().take(SKIPPED_NAMED).map(|(entry, _)| cell(&entry.name)).collect();
        let more = skipped.len() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        text += &format!("\nSkipped: {}\n", names.join(", "));
    }
    text
}

fn row(entry: &Entry, detail: &Detail, keys: Option<&KeyCounts>) -> String {
    let status = if entry.ok { "✔ passed" } else { "✘ failed" };
    let remark = match &entry.reason {
        Some(reason) => format!(": {}", cell(reason)),
        None if entry.cached => " (replayed)".to_owned(),
        None => String::new(),
    };
    let new = entry.new_count.unwrap_or_else(|| detail.failing().count());
    let counts = match keys.map(|keys| keys.get(&entry.name).copied().unwrap_or_default()) {
        Some((added, removed)) => format!("{added} | {removed}"),
        None => "– | –".to_owned(),
    };
    let (name, time) = (cell(&entry.name), duration(entry.duration_ms));
    format!("| {name} | {status}{remark} | {time} | {new} | {counts} |\n")
}

/// As code, in which GitHub makes no link, mention or emoji of it.
fn cell(text: &str) -> String {
    code(&short(text)).replace('|', "\\|")
}

fn duration(millis: u64) -> String {
    if millis < 1000 { format!("{millis} ms") } else { format!("{:.1} s", millis as f64 / 1e3) }
}
