//! Runs one process at a time, as a check's would be run.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkride_exec::{End, Interrupts, Job, Pool, Signal};
use checkride_model::Env;
use tempfile::{NamedTempFile, TempDir};

use crate::Error;

const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Processes {
    pool: Pool,
    spool: TempDir,
}

pub struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Processes {
    pub fn new(interrupts: Interrupts) -> Result<Self, Error> {
        let temp = std::env::temp_dir();
        let advise = |error: io::Error| {
            io::Error::new(error.kind(), format!("{error}; set TMPDIR to a writable directory"))
        };
        let start =
            || Ok(Self { pool: Pool::new(interrupts)?, spool: TempDir::new().map_err(advise)? });
        start().map_err(Error::io("keep tools' output in", &temp))
    }

    /// Asks a program a question that it should answer at once.
    pub fn probe(&mut self, argv: Vec<OsString>, cwd: PathBuf, env: Env) -> Result<Output, Error> {
        self.run(Job { argv, cwd, env, timeout: Some(PROBE_TIMEOUT), ..Job::default() })
    }

    /// The job's `spool` is set here.
    pub fn run(&mut self, job: Job) -> Result<Output, Error> {
        self.pool.start(0, Job { spool: self.spool.path().to_owned(), ..job });
        let (_, finished) = self.pool.wait();
        let spool = self.spool.path();
        let (stdout, stderr) = (read(finished.stdout, spool)?, read(finished.stderr, spool)?);
        Ok(Output { end: finished.end, stdout, stderr })
    }

    pub fn signal(&self) -> Option<Signal> {
        self.pool.signal()
    }
}

fn read(stream: io::Result<Option<NamedTempFile>>, spool: &Path) -> Result<Vec<u8>, Error> {
    let bytes = stream.and_then(|file| file.map(std::fs::read).transpose());
    Ok(bytes.map_err(Error::io("keep a tool's output in", spool))?.unwrap_or_default())
}
