//! What `watch` prints: lines for people on stderr, or under `--json` an event a line on stdout.

use std::io::Write;

use checkride_engine::{self as engine, Error, Notice, Outcome, Request};
use checkride_model::summary::Delta;
use checkride_model::{Env, Event, RelPath};
use checkride_report::{Recorder, Reporter, Style};
use serde_json::{Value, json};

use crate::args::GateFlags;
use crate::output::{self, NO_VERDICT};
use crate::reports::{self, Fence};

const PATHS_NAMED: usize = 3;

struct Screen<'a> {
    flags: &'a GateFlags,
    request: &'a Request,
    reporter: Reporter,
    recorder: Option<Recorder>,
    /// Whether the report files are an earlier round's.
    has_reported: bool,
    /// Up during a round, but for the annotations. It follows the reporter, whose drop prints.
    fence: Option<Fence>,
}

pub fn watch(flags: &GateFlags, env: Env) -> Result<u8, Error> {
    let request = flags.reports.prepare(flags.run.request(env))?;
    let style = if flags.run.json { Style::Quiet } else { Style::Log };
    let reporter = output::reporter_in(style);
    let mut screen = Screen {
        flags,
        request: &request,
        reporter,
        recorder: None,
        has_reported: false,
        fence: None,
    };
    let signal = engine::watch(&request, &mut |notice| screen.show(notice))?;
    drop(screen);
    signal.reraise()
}

impl Screen<'_> {
    fn show(&mut self, notice: Notice<'_>) {
        match notice {
            Notice::Changed(_) => self.recorder = self.flags.reports.recorder(),
            Notice::Run(event) => self.recorder.iter_mut().for_each(|it| it.event(event)),
            Notice::Verdict(outcome) => {
                if let Err(error) = self.write_reports(outcome) {
                    return self.show(Notice::NoVerdict(&error.to_string()));
                }
                self.has_reported = true;
            }
            Notice::NoVerdict(_) if std::mem::take(&mut self.has_reported) => {
                self.flags.reports.withdraw();
            }
            _ => {}
        }
        if self.fence.is_none() {
            self.fence = self.flags.reports.fence(self.flags.run.json, &self.request.env);
        }
        self.tell(notice);
        if matches!(notice, Notice::Waiting) {
            self.fence = None;
        }
        let Some(event) = self.flags.run.json.then(|| as_json(notice)).flatten() else { return };
        // Between rounds no check is running, so this is the time to notice that nobody reads.
        if writeln!(checkride_exec::stdout(), "{event}").is_err()
            && matches!(notice, Notice::Waiting)
        {
            std::process::exit(NO_VERDICT.into());
        }
    }

    fn write_reports(&mut self, outcome: &Outcome) -> Result<(), Error> {
        let Some(recorder) = self.recorder.take() else { return Ok(()) };
        self.reporter.pause();
        self.fence = None;
        let record = reports::record(recorder, &outcome.summary, &Env::default());
        self.flags.reports.write(&record, self.request, &outcome.out)
    }

    fn tell(&mut self, notice: Notice<'_>) {
        let text = match notice {
            Notice::Run(Event::Planned(_)) => return,
            Notice::Run(Event::Started { .. } | Event::Finished(_)) if self.flags.run.delta => {
                return;
            }
            Notice::Run(Event::Finished(check)) if check.entry.cached || check.entry.skipped => {
                return;
            }
            Notice::Run(event) => return self.reporter.event(event),
            Notice::Changed([]) => "\nChecking...".to_owned(),
            Notice::Changed(paths) => format!("\n{} changed", some_of(paths)),
            Notice::Cancelled(name) => format!("  ○ {name}  cancelled"),
            Notice::Verdict(outcome) => self.verdict(outcome),
            Notice::NoVerdict(cause) => format!("checkride: no verdict: {cause}"),
            Notice::Waiting => "Watching for changes.".to_owned(),
        };
        self.reporter.event(Event::Note(&text));
    }

    fn verdict(&self, Outcome { summary, out, .. }: &Outcome) -> String {
        let mut delta: Delta = summary.delta.clone().unwrap_or_default();
        // Each red check's row has just shown it.
        if !self.flags.run.delta {
            delta.failures.iter_mut().for_each(|failure| failure.detail = None);
        }
        checkride_report::delta(summary, &delta, &out.join("summary.json").to_string_lossy())
    }
}

fn some_of(paths: &[RelPath]) -> String {
    let named = paths.iter().take(PATHS_NAMED).map(|it| checkride_report::short(&it.to_string()));
    let more =
        (paths.len() > PATHS_NAMED).then(|| format!("and {} more", paths.len() - PATHS_NAMED));
    Vec::from_iter(named.chain(more)).join(", ")
}

fn as_json(notice: Notice<'_>) -> Option<Value> {
    Some(match notice {
        Notice::Changed(paths) => {
            json!({ "event": "changed", "paths": Vec::from_iter(paths.iter().map(RelPath::to_string)) })
        }
        Notice::Run(Event::Started { name, .. }) => json!({ "event": "started", "check": name }),
        Notice::Run(Event::Finished(check)) if !check.entry.cached && !check.entry.skipped => {
            json!({ "event": "finished", "check": check.entry.name, "ok": check.entry.ok })
        }
        Notice::Run(_) => return None,
        Notice::Cancelled(name) => json!({ "event": "cancelled", "check": name }),
        Notice::Verdict(Outcome { summary, exit_code, .. }) => {
            let failing = summary.checks.iter().filter(|entry| !entry.ok).map(|it| &it.name);
            json!({
                "event": "verdict",
                "exit_code": exit_code,
                "checks_run": summary.checks_run,
                "failing": Vec::from_iter(failing),
                "delta": summary.delta,
            })
        }
        Notice::NoVerdict(cause) => json!({ "event": "verdict", "exit_code": 2, "error": cause }),
        Notice::Waiting => json!({ "event": "waiting" }),
    })
}
