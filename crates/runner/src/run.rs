//! The runner's process: it replays one test program, or runs it and leaves a pending record.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Command, ExitCode, Stdio};

use checkride_model::Digest;
use checkride_trace::{MARKS, Stat};
use rustix::process::{getpgid, getppid};
use serde_json::{Value, json};

use crate::record::{PENDING, Record, stamp};
use crate::{Settings, tee};

pub(crate) fn run(dir: &Path, argv: &[OsString]) -> io::Result<ExitCode> {
    let Settings { variables, passed_over, lists_with, of_one_run, records } = Settings::read(dir)?;
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(args);
    variables.iter().for_each(|name| _ = command.env_remove(name));
    mark("worker");
    if Path::new(program).ends_with(passed_over.0) {
        return Err(command.env(passed_over.1, program).exec());
    }
    // The check's own tool leads its group. Another, in a build script, starts no test.
    let leads_its_group = |parent| getpgid(Some(parent)) == Ok(parent);
    if !getppid().is_some_and(leads_its_group) || args.iter().any(|it| *it == *lists_with) {
        return Err(command.exec());
    }
    mark("set-up");

    let mut env = BTreeMap::from_iter(env::vars_os());
    env.retain(|name, _| variables.iter().chain(&of_one_run).all(|it| name != &**it));
    let stamps = [program.into(), env::current_exe()?].map(|it| stamp(Stat::of(&it), true));
    let given = Digest::of_value((stamps, env, env::current_dir()?));
    let name = format!("{:.32}", Digest::of_value(argv));
    let record = Record::read(&records.join(&name));
    // What it touches for a program counts as that program's own reads would.
    mark("worker");
    let record = record.filter(|it| it.given == given && it.holds());
    mark("set-up");
    if let Some(record) = record {
        report(dir, &json!({ "replayed": name }))?;
        io::stdout().write_all(&record.stdout).and_then(|()| io::stdout().flush())?;
        io::stderr().write_all(&record.stderr)?;
        return Ok(ExitCode::SUCCESS);
    }

    // If it fails, its last pass must not come back.
    _ = fs::remove_file(records.join(&name));
    let pending = dir.join(format!("{}.{PENDING}", process::id()));
    let started_ns = Stat::from(&File::create(&pending)?.metadata()?).ctime_ns;
    mark("worker");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    mark("set-up");
    let (status, output) = tee::wait(child?)?;
    if let Some([stdout, stderr]) = output.filter(|_| status.success()) {
        let (stdout, stderr, paths) = (stdout.into(), stderr.into(), Vec::new());
        // Without its record, it only runs again.
        _ = Record { name, given, started_ns, stdout, stderr, paths }.write(&pending);
    }
    _ = report(dir, &json!({ "ended": null }));
    if let Some(signal) = status.signal() {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, Into::into))
}

/// Tells the tracer who this process works for.
fn mark(party: &str) {
    _ = Stat::of(format!("{MARKS}{party}").as_ref());
}

fn report(dir: &Path, line: &Value) -> io::Result<()> {
    File::options().append(true).open(dir.join("report"))?.write_all(format!("{line}\n").as_bytes())
}
