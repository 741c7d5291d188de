//! `triage` and `qa`: bounded Markdown readings of the output directory.

mod fallow;
mod mutation;
mod qa;
mod triage;

use std::path::Path;
use std::time::SystemTime;

use checkride_model::summary::{Run, SCHEMA_VERSION, Summary};
use checkride_report::short;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub use self::qa::qa;
pub use self::triage::triage;

const MAX_BYTES: usize = 8000;
/// A file system's clock is coarser than a run's.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_millis(20);

pub(crate) struct LastRun {
    pub summary: Summary,
    pub ended: Timestamp,
}

impl LastRun {
    fn of(summary: Summary) -> Result<Self, String> {
        let ended = summary.timestamp.parse().map_err(|_| "summary.json has no readable time")?;
        Ok(Self { summary, ended })
    }

    /// Whether a file was there before this run began.
    fn postdates(&self, file: &Artifact) -> bool {
        let millis = i64::try_from(self.summary.total_duration_ms).unwrap_or(i64::MAX);
        let before_the_end = self.ended.duration_since(file.modified);
        before_the_end > SignedDuration::from_millis(millis).saturating_add(CLOCK_SLACK)
    }
}

/// `Err` says why it cannot be used.
pub(crate) fn read_summary(out: &Path) -> Result<LastRun, String> {
    let bytes = std::fs::read(out.join("summary.json")).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => "there is no summary.json".to_owned(),
        _ => format!("summary.json is unreadable: {error}"),
    })?;
    let unreadable = |error| short(&format!("summary.json is unreadable: {error}"));
    let json: Value = serde_json::from_slice(&bytes).map_err(unreadable)?;
    if json["schema_version"] != SCHEMA_VERSION {
        let version = short(&json["schema_version"].to_string());
        return Err(format!("summary.json has schema_version {version}, so it was not read"));
    }
    LastRun::of(serde_json::from_value(json).map_err(unreadable)?)
}

/// What is known of a file without opening it.
struct Artifact {
    bytes: u64,
    modified: Timestamp,
}

impl Artifact {
    fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|it| it.is_file())?;
        let modified = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Some(Self { bytes: file.len(), modified: modified.try_into().unwrap_or(Timestamp::MAX) })
    }

    fn size(&self) -> String {
        match self.bytes {
            bytes @ ..1000 => format!("{bytes} B"),
            bytes @ ..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
            bytes => format!("{:.1} MB", bytes as f64 / 1e6),
        }
    }
}

fn age(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs() {
        ..-1 => "in the future".to_owned(),
        seconds @ ..120 => format!("{}s", seconds.max(0)),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// What a run left out, if anything.
pub(crate) fn narrowing(run: &Run) -> Option<String> {
    let names = |word, names: &[String]| {
        (!names.is_empty()).then(|| format!("{word} {}", short(&names.join(", "))))
    };
    let parts = [
        names("only", &run.only),
        names("without", &run.skip),
        run.changed.then(|| "affected-only".to_owned()),
        run.static_only.then(|| "static-only".to_owned()),
        run.shard.as_ref().map(|shard| format!("only shard {}", short(shard))),
        run.config.as_ref().map(|file| format!("by the config {}", short(file))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// How many findings the baseline excused, if any.
pub(crate) fn baselined(summary: &Summary) -> Option<usize> {
    Some(summary.checks.iter().filter_map(|entry| entry.baselined).sum()).filter(|sum| *sum > 0)
}

/// The first few, and a count of the rest.
pub(crate) fn listed(items: Vec<String>) -> String {
    match items.split_at_checked(8).filter(|(_, rest)| !rest.is_empty()) {
        Some((first, rest)) => format!("{}, and {} more", first.join(", "), rest.len()),
        None => items.join(", "),
    }
}

/// At most 25 lines and 2,000 bytes.
pub(crate) fn last_lines(text: &str) -> String {
    let mut bytes = 0;
    let lines = text.lines().rev().filter(|line| !line.trim().is_empty()).take(25).map(short);
    let fits = |line: &String| {
        bytes += line.len() + 1;
        bytes <= 2000
    };
    let mut lines: Vec<_> = lines.take_while(fits).collect();
    lines.reverse();
    lines.join("\n")
}

/// The whole lines that fit in `limit` bytes.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    const MARK: &str = "\n…\n";
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit - MARK.len())];
    start.rsplit_once('\n').map_or(start, |(lines, _)| lines).to_owned() + MARK
}

/// A table's row. Its cells are Markdown already.
fn row(cells: &[impl AsRef<str>]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.as_ref().replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn table_head(titles: &[&str]) -> String {
    format!("{}|{}\n", row(titles), "---|".repeat(titles.len()))
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}\n")).collect()
}

/// `head`, then the sections that have a body. Whole ones drop from the end until it fits.
fn bounded(head: &str, mut sections: Vec<(String, String)>) -> String {
    sections.retain(|(_, body)| !body.is_empty());
    let mut dropped = Vec::new();
    loop {
        let mut text = head.to_owned();
        text.extend(sections.iter().map(|(title, body)| format!("\n## {title}\n\n{body}")));
        if !dropped.is_empty() {
            text += &format!("\n_Left out, to keep this short: {}._\n", listed(dropped.clone()));
        }
        match sections.pop().filter(|_| text.len() > MAX_BYTES) {
            Some((title, _)) => dropped.insert(0, title),
            None => return cut(&text, MAX_BYTES),
        }
    }
}
