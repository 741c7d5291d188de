//! What a run left in the output directory: its summary, and the size and age of each file.

use std::path::Path;
use std::time::SystemTime;

use checkride_model::summary::{Run, SCHEMA_VERSION, Summary};
use checkride_report::short;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// A file system's clock is coarser than a run's.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_millis(20);

pub(crate) struct LastRun {
    pub summary: Summary,
    pub ended: Timestamp,
}

impl LastRun {
    pub fn of(summary: Summary) -> Result<Self, String> {
        let ended = summary.timestamp.parse().map_err(|_| "summary.json has no readable time")?;
        Ok(Self { summary, ended })
    }

    /// Whether a file was there before this run began.
    pub fn postdates(&self, file: &Artifact) -> bool {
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
pub(crate) struct Artifact {
    pub bytes: u64,
    pub modified: Timestamp,
}

impl Artifact {
    pub fn at(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|it| it.is_file())?;
        let modified = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Some(Self { bytes: file.len(), modified: modified.try_into().unwrap_or(Timestamp::MAX) })
    }

    pub fn size(&self) -> String {
        match self.bytes {
            bytes @ ..1000 => format!("{bytes} B"),
            bytes @ ..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
            bytes => format!("{:.1} MB", bytes as f64 / 1e6),
        }
    }
}

pub(crate) fn age(time: Timestamp) -> String {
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
