//! The wording and layout of the report on stderr.

use std::fmt::{self, Display, Write};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use checkride_findings::Tail;
use checkride_model::CheckReport;
use checkride_model::summary::{Delta, Entry, Origin, Summary};

use crate::findings::{self, Item};
use crate::text::{self, plain, short};

const FINDINGS_SHOWN: usize = 5;
const KEYS_SHOWN: usize = 10;
const LINES_SHOWN: usize = 8;
const MIN_NAME_WIDTH: usize = 8;

const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const DIM: Style = Style::new().dimmed();

/// Lines that are yet to be printed.
pub struct Page {
    pub text: String,
    colour: bool,
    cwd: PathBuf,
    name_width: usize,
}

impl Page {
    pub fn new(colour: bool, cwd: &Path) -> Self {
        Self { text: String::new(), colour, cwd: cwd.to_owned(), name_width: MIN_NAME_WIDTH }
    }

    pub fn planned(&mut self, names: &[&str]) {
        let widths = names.iter().map(|name| plain(name).chars().count());
        self.name_width = widths.fold(MIN_NAME_WIDTH, usize::max);
        self.line(format_args!("Running {} check(s)...", names.len()));
    }

    pub fn started(&mut self, name: &str, description: &str) {
        self.line(format_args!("  ▸ {}  {}", plain(name), short(description)));
    }

    pub fn finished(&mut self, check: &CheckReport) {
        let entry = &check.entry;
        let name = self.padded(&entry.name);
        let reason = entry.reason.as_deref().map(short);
        if entry.skipped {
            let reason = reason.unwrap_or_default();
            return self.line(self.paint(DIM, format_args!("  ○ {name}     skip  {reason}")));
        }
        let mark = if entry.ok { self.paint(GREEN, "✔") } else { self.paint(RED, "✘") };
        let time = format!("{}ms", entry.duration_ms);
        let (description, remarks) = (short(&entry.description), self.paint(DIM, remarks(entry)));
        self.line(format_args!("  {mark} {name} {time:>8}  {description}{remarks}"));
        if let Some(count) = entry.baselined {
            self.detail(self.paint(DIM, format_args!("{count} baselined (grandfathered)")));
        }
        if let Some(reason) = &reason {
            self.detail(reason);
        }
        if !entry.ok {
            self.excerpt(check, reason.as_deref());
        }
    }

    /// Text of ours, which may run over lines and quote others' text.
    pub fn note(&mut self, note: &str) {
        for line in note.lines() {
            self.line(plain(line));
        }
    }

    pub fn warning(&mut self, warning: &str) {
        self.text += &format!("checkride: {} ", self.paint(YELLOW, "warning:"));
        self.note(&format!("{warning}\n"));
    }

    pub fn delta(&mut self, summary: &Summary, delta: &Delta, out: &Path) {
        let summary_path = text::path(&out.join("summary.json"), &self.cwd);
        self.text += &crate::delta::delta(summary, delta, &summary_path);
    }

    pub fn ending(&mut self, summary: &Summary, out: &Path, strict: bool, closing: &str) {
        self.line("");
        self.verdict(summary);
        self.line(format_args!("report: {}", text::path(&out.join("summary.json"), &self.cwd)));
        if summary.digest.is_some() {
            self.line(format_args!("digest: {}", text::path(&out.join("digest.md"), &self.cwd)));
        }
        self.note(closing);
        if let Some(digest) = &summary.digest {
            self.line("");
            self.note(digest);
        }
        if strict && summary.checks_run == 0 {
            self.line("--strict: zero checks ran, exiting 2.");
        } else if let Some(cause) = summary.unchecked.as_ref().filter(|_| strict && summary.ok) {
            self.note(&format!("--strict: exiting 2, since {cause}."));
        }
    }

    fn verdict(&mut self, summary: &Summary) {
        // `init` turns this check of our own off where it fails, and the repo is then fully checked.
        let is_listed = |it: &&Entry| !(it.has_no_tool() || it.skipped && it.name == "links");
        let listed = summary.checks.iter().filter(is_listed).count();
        let ran = summary.checks_run;
        self.empty_slots(summary);
        let (style, verdict) = if !summary.ok {
            (RED, "✘ one or more checks failed")
        } else if ran == 0 {
            self.line(self.paint(YELLOW, "⚠ 0 checks ran, so nothing was verified."));
            self.line("  A skipped check gives its reason above and in the report.");
            self.line("  Name a tool or a command under \"checks\" in checkride.config.json,");
            self.line("  or widen the selection. --strict makes such a run exit 2.");
            (YELLOW, "⚠ no checks ran")
        } else {
            (GREEN, "✔ all checks passed")
        };
        let mut line = format!("{verdict} in {}ms", summary.total_duration_ms);
        let replayed = summary.checks.iter().filter(|entry| entry.cached).count();
        if replayed > 0 {
            line += &format!(" ({replayed} replayed)");
        }
        if 0 < ran && ran < listed {
            line += &format!(" — only {ran} of {listed} checks ran, {} skipped", listed - ran);
        }
        self.line(self.paint(style, line));
    }

    /// Those that were asked for by name, or all if they are why nothing ran.
    fn empty_slots(&mut self, summary: &Summary) {
        let tokens = || summary.run.only.iter().chain(&summary.run.include);
        let is_named =
            |entry: &Entry| tokens().any(|it| *it == entry.name || Some(it) == entry.slot.as_ref());
        let empty = summary
            .checks
            .iter()
            .filter(|it| it.has_no_tool() && (summary.checks_run == 0 || is_named(it)));
        let names = Vec::from_iter(empty.map(|entry| plain(&entry.name)));
        if !names.is_empty() {
            self.line(format_args!("No tool was detected for {}.", text::first_few(&names, 10)));
        }
    }

    /// What a red check found, then where the rest is.
    fn excerpt(&mut self, check: &CheckReport, reason: Option<&str>) {
        let raw = &check.raw;
        let more = match check.entry.new_count {
            Some(count) => self.new_keys(check, count),
            None => self.findings(check, reason),
        };
        if more > 0 {
            self.detail(format_args!("… and {more} more"));
        }
        let stderr = raw.stderr.iter().filter(|it| !findings::only_repeats(it, &check.entry));
        let files = raw.stdout.iter().chain(&raw.reports).chain(stderr);
        let files: Vec<_> = files.map(|file| text::path(file, &self.cwd)).collect();
        if !files.is_empty() {
            self.detail(self.paint(DIM, format_args!("full output: {}", files.join(", "))));
        }
    }

    /// Returns how many it left out.
    fn findings(&mut self, check: &CheckReport, reason: Option<&str>) -> usize {
        let (findings, more) = findings::gating(check, FINDINGS_SHOWN);
        if findings.is_empty() {
            self.last_lines(check, reason);
        }
        findings.iter().for_each(|finding| self.detail(finding));
        more
    }

    /// Returns how many it left out.
    fn new_keys(&mut self, check: &CheckReport, count: usize) -> usize {
        self.detail(format_args!("{count} new, not in baseline:"));
        let (items, more) = findings::new_keys(check, KEYS_SHOWN);
        for Item { key, places, printed } in items {
            self.detail(format_args!("  {key}{places}"));
            printed.iter().for_each(|line| self.detail(format_args!("    {line}")));
        }
        more
    }

    fn last_lines(&mut self, check: &CheckReport, reason: Option<&str>) {
        // A refusal or a timeout writes its reason to stderr too.
        let news = |file: &Path, limit| {
            Tail::of(file, limit).lines.into_iter().filter(move |line| Some(&**line) != reason)
        };
        match (&check.raw.stderr, &check.raw.stdout) {
            (Some(stderr), Some(stdout)) => {
                // The cause is more often on stderr.
                for (label, file, limit) in
                    [("stderr:", stderr, LINES_SHOWN), ("stdout:", stdout, LINES_SHOWN / 2)]
                {
                    let lines: Vec<_> = news(file, limit).collect();
                    if !lines.is_empty() {
                        self.detail(self.paint(DIM, label));
                    }
                    lines.iter().for_each(|line| self.detail(format_args!("  {line}")));
                }
            }
            (Some(file), None) | (None, Some(file)) => {
                news(file, LINES_SHOWN).for_each(|line| self.detail(line));
            }
            (None, None) if reason.is_none() => self.detail(findings::silent_exit(&check.entry)),
            (None, None) => {}
        }
    }

    /// The formatter pads a character at a time, and a plan can have thousands of rows.
    fn padded(&self, name: &str) -> String {
        let mut name = plain(name);
        name.extend(std::iter::repeat_n(' ', self.name_width.saturating_sub(name.chars().count())));
        name
    }

    fn detail(&mut self, detail: impl Display) {
        self.line(format_args!("           {detail}"));
    }

    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        let colour = self.colour;
        fmt::from_fn(
            move |f| if colour { write!(f, "{style}{text}{style:#}") } else { text.fmt(f) },
        )
    }
}

/// Why this tool fills the check, and whether its result came from the store.
fn remarks(entry: &Entry) -> String {
    let origin = entry.origin.map(|origin| match origin {
        Origin::Config => "config",
        Origin::Detected => "detected",
        Origin::BuiltIn => "built-in",
        Origin::Custom => "custom",
        Origin::Defaults => "defaults",
    });
    let origin = match (origin, &entry.detected_by) {
        (Some(origin), Some(signal)) => format!("  [{origin}: {}]", short(signal)),
        (Some(origin), None) => format!("  [{origin}]"),
        (None, _) => String::new(),
    };
    match entry.units.filter(|it| it.ran < it.total) {
        Some(units) => format!("{origin}  (ran {} of {} files)", units.ran, units.total),
        None => origin + if entry.cached { "  (replayed)" } else { "" },
    }
}
