//! `triage`: runs the gate, and says how it ended and which file to open. It quotes no artifact.

use std::path::{Path, PathBuf};

use checkride_engine::{Error, Request};
use checkride_model::summary::{Entry, Summary, ToolCopy};
use checkride_report::{code, prose};

use super::{bounded, bullets, row, table_head};
use crate::entry::{self, Ran};
use crate::last_run::{Artifact, LastRun, age, narrowing, read_summary};
use crate::text::{listed, shown};

const MAX_ROWS: usize = 30;
const MAX_FAILING: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Green,
    Vacuous,
    Narrow,
    Red,
    RedOutsideChecks,
    CouldNotStart,
    HarnessBroken,
    OffContract,
}

/// `doctor` gives the required rows that are not ok. It is asked only where no check ran its course.
pub fn triage(
    request: &Request,
    doctor: &dyn Fn(&Request) -> Vec<String>,
) -> Result<String, Error> {
    let cwd = request.cwd.canonicalize().map_err(Error::io("read", &request.cwd))?;
    let request = Request { cwd, ..request.clone() };
    let ran = entry::run(request.clone(), None);
    let run = ran.summary.clone().and_then(|summary| LastRun::of(summary).ok());
    let verdict = Ending::of(&ran);
    let page = Page { ran: &ran, run: run.as_ref(), root: &request.cwd };
    let is_broken =
        matches!(verdict, Ending::CouldNotStart | Ending::HarnessBroken | Ending::OffContract);
    let is_unexplained = is_broken || verdict == Ending::RedOutsideChecks;
    let flaws = if is_broken { doctor(&request) } else { Vec::new() };
    // The longest goes last, where it is the first to be dropped.
    let sections = [
        ("verdict", format!("{}\n", verdict.text())),
        ("gate output", if is_unexplained { page.output() } else { String::new() }),
        ("doctor", bullets(flaws.iter().take(MAX_FAILING).map(|flaw| prose(flaw)))),
        ("coverage", page.coverage()),
        ("failing slots", page.failing()),
        ("digest", page.digest()),
        ("caveats", bullets(page.caveats())),
        ("checks", page.table()),
    ];
    Ok(bounded(&page.head(), sections.map(|(title, body)| (title.to_owned(), body)).into()))
}

impl Ending {
    fn of(ran: &Ran) -> Self {
        match (&ran.end, &ran.summary) {
            (Ok(0 | 1), Some(summary)) if !summary.ok => Self::Red,
            (Ok(0 | 2), Some(summary)) if summary.ok && summary.checks_run == 0 => Self::Vacuous,
            (Ok(0), Some(summary)) if summary.run.partial => Self::Narrow,
            (Ok(0), Some(_)) => Self::Green,
            (Ok(1), Some(_)) => Self::RedOutsideChecks,
            (Ok(1), None) => Self::CouldNotStart,
            (Ok(2), _) => Self::HarnessBroken,
            _ => Self::OffContract,
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::Green => "**green**: every check passed.",
            Self::Vacuous => "**vacuous**: no check ran, so nothing is verified.",
            Self::Narrow => "**narrow**: what ran passed, but flags left checks out.",
            Self::Red => "**red**: start with the first failing slot, and open only its file.",
            Self::RedOutsideChecks => {
                "**red with no failing slot**: the checks passed, and the rest of the script failed."
            }
            Self::CouldNotStart => "**could-not-start**: the script failed before any check ran.",
            Self::HarnessBroken => {
                "**harness-broken**: no verdict on the code. Mend the config, flags or tools."
            }
            Self::OffContract => {
                "**off-contract**: the gate did not end as a run of checkride does."
            }
        }
    }
}

struct Page<'a> {
    ran: &'a Ran,
    run: Option<&'a LastRun>,
    root: &'a Path,
}

impl Page<'_> {
    fn head(&self) -> String {
        let end = match &self.ran.end {
            Ok(code) => format!("exit {code}"),
            Err(cause) => prose(cause),
        };
        let mut lines = vec![format!("gate: {end}")];
        let script = self.ran.script.as_deref().map(checkride_report::short);
        lines.extend(script.map(|script| format!("script: {}", code(&script))));
        if let Some(Summary { checks_run, checks, total_duration_ms, .. }) = self.summary() {
            let replayed = checks.iter().filter(|entry| entry.cached).count();
            lines.push(format!("summary: {}", self.path(&self.ran.out.join("summary.json"))));
            lines.push(format!(
                "covered: {checks_run} of {} checks, {replayed} replayed, in {total_duration_ms} ms",
                checks.iter().filter(|entry| !entry.has_no_tool()).count()
            ));
        }
        format!("# checkride triage\n\n{}", bullets(lines))
    }

    fn output(&self) -> String {
        let streams = ["stdout", "stderr"].iter().zip(&self.ran.output);
        let quote = |(name, text): (_, &String)| {
            let lines: String = text.lines().map(|line| format!("    {line}\n")).collect();
            (!text.is_empty()).then(|| format!("{name}:\n\n{lines}"))
        };
        streams.filter_map(quote).collect::<Vec<_>>().join("\n")
    }

    fn coverage(&self) -> String {
        let narrowed = self.summary().and_then(|summary| narrowing(&summary.run));
        narrowed.map(|it| format!("The run was narrowed: {}.\n", prose(&it))).unwrap_or_default()
    }

    fn failing(&self) -> String {
        let failing = self.entries(|entry| !entry.ok);
        let line = |entry: &&Entry| {
            let file = |(path, file): (PathBuf, Artifact)| {
                format!("{} ({})", self.path(&path), file.size())
            };
            let files: Vec<_> = self.fresh_files(entry).into_iter().map(file).collect();
            let mut parts = Vec::from_iter(entry.reason.as_deref().map(prose));
            parts.extend(entry.new_count.map(|count| format!("{count} not in the baseline")));
            parts.extend(ToolCopy::drift(entry).as_deref().map(prose));
            parts.push(if files.is_empty() { "no output".to_owned() } else { files.join(", ") });
            format!("{}: {}", prose(&entry.name), parts.join("; "))
        };
        let more = failing.len().checked_sub(MAX_FAILING).filter(|more| *more > 0);
        let more = more.map(|more| format!("{more} more, in the summary"));
        bullets(failing.iter().take(MAX_FAILING).map(line).chain(more))
    }

    fn digest(&self) -> String {
        let path = self.ran.out.join("digest.md");
        let file =
            Artifact::at(&path).filter(|_| self.summary().is_some_and(|it| it.digest.is_some()));
        file.map(|it| format!("{} ({})\n", self.path(&path), it.size())).unwrap_or_default()
    }

    fn caveats(&self) -> Vec<String> {
        let Some(run) = self.run else {
            return match read_summary(&self.ran.out) {
                Ok(old) => vec![format!(
                    "The summary on disk is an earlier run's (age: {}). Do not read it as this one's.",
                    age(old.ended)
                )],
                Err(cause) => vec![prose(&cause)],
            };
        };
        let caveat = |text: &str, names: Vec<String>| {
            (!names.is_empty()).then(|| format!("{text}: {}.", listed(names)))
        };
        let names = |wanted: fn(&Entry) -> bool| {
            self.entries(wanted).iter().map(|entry| prose(&entry.name)).collect()
        };
        let files = run.summary.checks.iter().flat_map(|entry| self.files(entry));
        let stale = files.filter(|(_, file)| run.postdates(file));
        let stale =
            stale.map(|(path, file)| format!("{} ({})", self.path(&path), age(file.modified)));
        let debt = |it: &Entry| {
            Some(format!("{} ({})", prose(&it.name), it.baselined.filter(|it| *it > 0)?))
        };
        let caveats = [
            caveat(
                "Findings that the baseline excuses",
                run.summary.checks.iter().filter_map(debt).collect(),
            ),
            caveat(
                "No verdict (exit -1), so mend the tool first",
                names(|it| it.exit_code == Some(-1)),
            ),
            caveat("Skipped, so not verified", names(|it| it.skipped && !it.has_no_tool())),
            caveat("Stale, from an earlier run", stale.collect()),
        ];
        caveats.into_iter().flatten().collect()
    }

    /// The checks that ran, red ones first.
    fn table(&self) -> String {
        let mut entries = self.entries(|entry| !entry.skipped);
        entries.sort_by_key(|entry| entry.ok);
        let line = |entry: &&Entry| {
            let file = self.fresh_files(entry).into_iter().next();
            let file = file.map(|(path, it)| [self.path(&path), it.size(), age(it.modified)]);
            let result = if entry.ok { "pass" } else { "FAIL" };
            let run = [
                prose(&entry.name),
                prose(entry.adapter.as_deref().unwrap_or_default()),
                format!("{result}{}", if entry.cached { ", replayed" } else { "" }),
                entry.exit_code.map(|code| code.to_string()).unwrap_or_default(),
                entry.duration_ms.to_string(),
            ];
            row(&[&run[..], &file.unwrap_or_default()].concat())
        };
        let rows: String = entries.iter().take(MAX_ROWS).map(line).collect();
        let titles = ["slot", "adapter", "result", "exit", "ms", "raw output", "size", "age"];
        match entries.len() {
            0 => String::new(),
            1..=MAX_ROWS => table_head(&titles) + &rows,
            all => {
                format!("{}{rows}\n{} more, in the summary.\n", table_head(&titles), all - MAX_ROWS)
            }
        }
    }

    fn summary(&self) -> Option<&Summary> {
        self.run.map(|run| &run.summary)
    }

    fn entries(&self, wanted: fn(&Entry) -> bool) -> Vec<&Entry> {
        self.summary().iter().flat_map(|it| &it.checks).filter(|entry| wanted(entry)).collect()
    }

    fn fresh_files(&self, entry: &Entry) -> Vec<(PathBuf, Artifact)> {
        let mut files = self.files(entry);
        files.retain(|(_, file)| self.run.is_some_and(|run| !run.postdates(file)));
        files
    }

    fn files(&self, entry: &Entry) -> Vec<(PathBuf, Artifact)> {
        let dir = self.ran.out.join(entry.target.as_deref().unwrap_or_default());
        let slot = entry.slot.as_ref().unwrap_or(&entry.name);
        let named = entry.output_file.iter().map(|file| self.ran.out.join(file));
        let usual = checkride_model::raw_names(slot, None).map(|name| dir.join(name));
        let mut paths: Vec<_> = named.chain(usual).collect();
        paths.dedup();
        paths.into_iter().filter_map(|path| Artifact::at(&path).map(|it| (path, it))).collect()
    }

    fn path(&self, path: &Path) -> String {
        code(&shown(path, self.root))
    }
}
