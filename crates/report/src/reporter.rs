//! Follows a run's events, and decides what reaches stderr and when.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use checkride_model::summary::Summary;
use checkride_model::{CheckReport, Event, Gauge};

use crate::page::Page;
use crate::progress::{Progress, Running};

/// Rows that took no time gather up to this many bytes before one write.
const BATCH: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Live progress in place of a line for each start.
    Terminal { colour: bool },
    /// Plain lines, with no escape codes.
    Log,
    /// Only warnings, for `--json`.
    Quiet,
    /// Warnings, and at the end what changed in the failures.
    Delta,
}

/// The report on stderr. Dropping it prints what is pending and clears the progress line.
pub struct Reporter {
    style: Style,
    page: Page,
    sink: Box<dyn Write + Send>,
    planned: usize,
    finished: usize,
    running: Vec<Running>,
    progress: Option<Progress>,
    /// The notes that wait for the verdict.
    closing: String,
}

impl Reporter {
    /// Paths inside `cwd` are shown from it.
    pub fn new(sink: Box<dyn Write + Send>, style: Style, cwd: &Path) -> Self {
        let page = Page::new(style == Style::Terminal { colour: true }, cwd);
        let (planned, finished, running, progress, closing) = Default::default();
        Self { style, page, sink, planned, finished, running, progress, closing }
    }

    pub fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Warning(warning) => {
                self.page.warning(warning);
                self.flush();
            }
            Event::Closing(note) => self.closing += &format!("{note}\n"),
            _ if matches!(self.style, Style::Quiet | Style::Delta) => {}
            Event::Note(note) => {
                self.page.note(note);
                self.flush();
            }
            Event::Covered(project) => {
                crate::repo_checks::not_checked(project).inspect(|it| self.event(Event::Note(it)));
            }
            Event::Drawn(_) => {}
            Event::Planned(names) => {
                self.planned = names.len();
                self.page.planned(names);
            }
            Event::Started { name, description } => self.started(name, description),
            Event::Gauged(name, gauge) => {
                let its = self.running.iter_mut().filter(|it| it.name == name);
                its.for_each(|it| it.gauge = gauge.clone());
                self.progress.iter().for_each(|it| it.show(self.finished, &self.running));
            }
            Event::Finished(check) if check.entry.has_no_tool() => {}
            Event::Finished(check) => self.finished(check),
        }
    }

    /// Prints the verdict, the paths of the reports in `out`, and the digest.
    pub fn finish(&mut self, summary: &Summary, out: &Path, strict: bool) {
        self.progress = None;
        match (self.style, &summary.delta) {
            (Style::Quiet, _) => {}
            (Style::Delta, Some(delta)) => {
                self.page.delta(summary, delta, out);
                self.page.note(&self.closing);
            }
            _ => self.page.ending(summary, out, strict, &self.closing),
        }
        self.flush();
    }

    /// Prints what is pending and clears the progress line, so that others can print.
    pub fn pause(&mut self) {
        self.progress = None;
        self.flush();
    }

    fn started(&mut self, name: &str, description: &str) {
        let (since, gauge) = (Instant::now(), Gauge::default());
        self.running.push(Running { name: name.to_owned(), since, gauge });
        if self.style == Style::Log {
            self.page.started(name, description);
        } else if self.progress.is_none() {
            // Not at the plan: a run that only replays has nothing to wait for.
            self.progress = Some(Progress::start(self.planned));
        }
        self.flush();
    }

    fn finished(&mut self, check: &CheckReport) {
        let entry = &check.entry;
        let was_started = self.running.iter().any(|it| it.name == entry.name);
        self.running.retain(|it| it.name != entry.name);
        self.finished += 1;
        self.page.finished(check);
        let took_no_time = !was_started && (entry.cached || entry.skipped);
        if !took_no_time || self.page.text.len() >= BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let mut print = || {
            // With stderr gone there is nobody to tell, and the exit code still gives the verdict.
            let _ = self.sink.write_all(self.page.text.as_bytes());
        };
        match &self.progress {
            Some(progress) => {
                progress.show(self.finished, &self.running);
                progress.print_above(print);
            }
            None => print(),
        }
        self.page.text.clear();
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.pause();
    }
}
