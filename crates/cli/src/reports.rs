//! The flags that ask for reports, and writing each where it was asked for.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use checkride_engine::{self as engine, Error, Request, baseline};
use checkride_exec::{StdStream, stderr, stdout};
use checkride_model::Env;
use checkride_model::summary::Summary;
use checkride_report::{self as report, KeyCounts, Record, Recorder};
use clap::{Args, ValueEnum};

#[derive(Args, Default)]
#[command(next_help_heading = "Reports")]
pub struct ReportFlags {
    /// Write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Write the findings as GitLab's Code Quality report
    #[arg(long, value_name = "FILE")]
    code_quality: Option<PathBuf>,
    /// Write each check's result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the run as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the failures as workflow commands, which annotate a pull request
    #[arg(long, value_enum, value_name = "CI")]
    annotate: Option<Service>,
    /// Add a table of the checks to the job's summary
    #[arg(long, value_enum, value_name = "CI")]
    summary: Option<Service>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Service {
    Github,
}

/// While it lives, nothing that a tool printed can pass for a workflow command.
pub struct Fence(String);

type Format = fn(&Record, &mut dyn Write) -> io::Result<()>;

impl ReportFlags {
    /// `None` if no report is wanted.
    pub fn recorder(&self) -> Option<Recorder> {
        let is_wanted = self.files().next().is_some() || self.annotate.or(self.summary).is_some();
        is_wanted.then(Recorder::start)
    }

    /// Has the run tell what these reports need.
    pub fn prepare(&self, request: Request) -> Result<Request, Error> {
        let files: Vec<_> = self.files().map(|(file, _)| working_dir().join(file)).collect();
        let summary = working_dir().join(request.out_dir()).join("summary.json");
        if files.contains(&summary) {
            let cause = format!("{} is the run's summary; name another file", summary.display());
            return Err(Error::Usage(cause));
        }
        if let Some(at) = (1..files.len()).find(|at| files[..*at].contains(&files[*at])) {
            let file = files[at].display();
            return Err(Error::Usage(format!("two reports name {file}; give each its own file")));
        }
        self.files().try_for_each(|(file, _)| destination(file, &request.env).map(drop))?;
        let own_files = files.into_iter().chain(["/dev/stdout", "/dev/stderr"].map(Into::into));
        Ok(Request { draws: self.html.is_some(), own_files: own_files.collect(), ..request })
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, Format)> {
        let formats: [(_, Format); 4] = [
            (&self.sarif, report::sarif),
            (&self.code_quality, report::code_quality),
            (&self.junit, report::junit),
            (&self.html, report::html),
        ];
        formats.into_iter().filter_map(|(file, format)| Some((file.as_deref()?, format)))
    }

    /// Removes the files of a verdict that no longer stands.
    pub fn withdraw(&self) {
        let is_ours = |file: &&Path| engine::head(file).is_some_and(|it| report::is_report(&it));
        let files = self.files().map(|(file, _)| file).filter(is_ours);
        files.for_each(|file| drop(std::fs::remove_file(file)));
    }

    pub fn fence(&self, json: bool, env: &Env) -> Option<Fence> {
        self.annotate.map(|_| Fence::open()).or_else(|| Fence::on_github(json, env))
    }

    /// One report that cannot be written keeps no other from it. `out` holds `summary.json`.
    pub fn write(&self, record: &Record, request: &Request, out: &Path) -> Result<(), Error> {
        if self.annotate.is_some() {
            let (path, cwd) = (out.join("summary.json"), working_dir());
            let path = path.strip_prefix(cwd).unwrap_or(&path);
            log(&report::github_annotations(record, &path.to_string_lossy()));
        }
        let mut results: Vec<_> =
            self.files().map(|(file, format)| write(file, format, record, &request.env)).collect();
        results.extend(self.summary.map(|_| add_job_summary(record, request)));
        results.into_iter().collect()
    }
}

impl Fence {
    /// The runner reads every step's log for commands. Under `--json`, no tool's line is in it.
    pub fn on_github(json: bool, env: &Env) -> Option<Self> {
        (!json && env.get("GITHUB_ACTIONS").is_some_and(|it| it == "true")).then(Self::open)
    }

    fn open() -> Self {
        let [opening, closing] = report::github_fence();
        log(&opening);
        Self(closing)
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        log(&self.0);
    }
}

pub fn record(recorder: Recorder, summary: &Summary, env: &Env) -> Record {
    let cwd = working_dir();
    let top = cwd.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&cwd);
    let prefix = cwd.strip_prefix(top).expect("an ancestor is a prefix");
    let record = recorder.finish(summary.clone(), prefix.to_string_lossy().into_owned());
    Record { is_default_branch_push: checkride_engine::is_default_branch_push(&cwd, env), ..record }
}

fn write(file: &Path, format: Format, record: &Record, env: &Env) -> Result<(), Error> {
    // Asked again, since a check may have written the file.
    let stream = destination(file, env)?;
    let write = || {
        let sink: Box<dyn Write> = match stream {
            Some(stream) => Box::new(stream),
            None => {
                file.parent().map_or(Ok(()), fs::create_dir_all)?;
                // In place, so that it keeps its owner, mode and links, and may be a pipe.
                Box::new(fs::File::create(file)?)
            }
        };
        let mut sink = BufWriter::with_capacity(64 << 10, sink);
        format(record, &mut sink).and_then(|()| sink.flush())
    };
    write().map_err(Error::io("write the report", file))
}

/// The stream of ours that `file` names, if any. To open `/dev/stdout` anew would empty a log.
fn destination(file: &Path, env: &Env) -> Result<Option<StdStream>, Error> {
    let identity = |stat: rustix::fs::Stat| (stat.st_dev, stat.st_ino);
    let named = rustix::fs::stat(file).map(identity).ok();
    let is_named =
        |it: &StdStream| named.is_some() && rustix::fs::fstat(it).map(identity).ok() == named;
    match [stdout(), stderr()].into_iter().find(is_named) {
        None if !engine::may_overwrite(file, env, report::is_report) => {
            Err(Error::not_ours(file, "remove it, or name another file for the report"))
        }
        stream => Ok(stream),
    }
}

fn add_job_summary(record: &Record, request: &Request) -> Result<(), Error> {
    let Some(file) = request.env.path("GITHUB_STEP_SUMMARY") else {
        log("checkride: warning: --summary github wrote nothing: GITHUB_STEP_SUMMARY is not set\n");
        return Ok(());
    };
    let text = report::github_summary(record, key_counts(record, request).as_ref());
    let opened = fs::File::options().create(true).append(true).open(&file);
    opened
        .and_then(|mut summary| summary.write_all(text.as_bytes()))
        .map_err(Error::io("add to the job's summary", &file))
}

/// Against what `--changed` measured from. A baseline that cannot be read has no counts.
fn key_counts(record: &Record, request: &Request) -> Option<KeyCounts> {
    let base = record.summary.git.as_ref()?.base.as_ref().filter(|base| base.name != "HEAD")?;
    let (_, diff) = baseline::diff(request, &base.sha).ok()?;
    Some(diff.checks.into_iter().map(|it| (it.check, (it.added.len(), it.removed.len()))).collect())
}

fn working_dir() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

fn log(text: &str) {
    // With stderr gone there is no log to annotate.
    let _ = stderr().write_all(text.as_bytes());
}
