//! One run of a known runner: capture it, read it, set it against the last one, and report.

use std::path::Path;
use std::time::SystemTime;

use checkride_findings::delta::{Change, Source};
use checkride_findings::{Context, Observation};
use checkride_model::RelPath;
use checkride_packs::ck::{Plugin, Runner};
use checkride_packs::observe;

use crate::args::Command;
use crate::capture::Capture;
use crate::history::{self, Baseline, History};
use crate::replay::Replay;
use crate::tree::{Head, Tree};
use crate::{inputs, mtimes, notice, print, process, verdict};

const EXIT_NEW_ERROR: u8 = 1;

pub fn run(typed: &Command, runner: &Runner, verify: bool) -> u8 {
    let (tree, history, capture, command) = match prepare(typed, runner) {
        Ok(prepared) => prepared,
        Err(why) => {
            notice(format_args!("running the command without comparing: {why}"));
            return process::pass_through(typed);
        }
    };
    let dir = runner.paths_from(&tree.cwd);
    if let Some(ending) = runner.dated(&dir) {
        mtimes::refresh(&dir, ending);
    }
    let started = SystemTime::now();
    let end = match process::record(&command, &capture.recorder) {
        Ok(end) => end,
        Err(error) => return process::not_started(typed, &error),
    };
    let recorded = capture.close();

    // Outside git, a cargo workspace may start above the directory that counts as the tree.
    let root: &Path = if dir.starts_with(&tree.root) { &tree.root } else { &dir };
    let paths_from = &RelPath::within(root, &dir).unwrap_or_default();
    let cx = Context { repo_root: root, paths_from, argv: &runner.argv() };
    let seen = observe(runner.adapter(), &capture.files(), &cx);
    let log = history.log();
    let raw = Replay { capture: &capture, runner, seen: seen.as_ref(), log: &log };

    if let Some(code) = end.interrupted {
        raw.print();
        return code;
    }
    let trusted = match recorded {
        Ok(()) => trust(seen.as_ref(), runner, end.code),
        Err(error) => Err(format!("some of the output could not be kept: {error}")),
    };
    let mut seen = match trusted {
        Ok(seen) => seen.clone(),
        Err(why) => {
            raw.print();
            notice(format_args!("{why}; baseline left as it was"));
            return end.code;
        }
    };
    runner.heed_exit(end.code, &mut seen);

    let tests = seen.coverage.totals;
    // Outside git nothing says where the project ends, so its code may be above `root`.
    let is_bounded = !matches!(tree.head, Head::NoGit);
    let inputs = tests
        .filter(|_| is_bounded)
        .and_then(|_| inputs::digest(root, started, &history::root().ok()?));
    let lock = history.lock();
    let ledger = history.load().unwrap_or_default();
    let ledger = ledger.advance(seen, inputs, &|file| Source::read(&root.join(file)));
    let baseline = history.baseline(runner.adapter(), end.code, tests, ledger);
    let saved = lock.and_then(|_lock| history.save(&baseline));
    if let Err(why) = &saved {
        notice(format_args!("this run is not recorded: {why}"));
    }
    report(&baseline, &raw, saved.is_ok(), verify)
}

fn prepare(
    typed: &Command,
    runner: &Runner,
) -> Result<(Tree, History, Capture, Command), Box<dyn std::error::Error>> {
    let no_scratch = |error| format!("cannot write a temporary file: {error}; check TMPDIR");
    let tree = Tree::here()?;
    let history = History::of(&tree, typed)?;
    let capture = Capture::new().map_err(no_scratch)?;
    let (mut command, report) = (typed.clone(), capture.dir().join(crate::capture::REPORT));
    if let Some(Plugin { files, appended, set, .. }) =
        runner.instrument(&mut command.argv, capture.dir(), &report)
    {
        for (file, text) in files {
            let dir = file.parent().expect("it lies in the scratch directory");
            std::fs::create_dir_all(dir)
                .and_then(|()| std::fs::write(&file, text))
                .map_err(no_scratch)?;
        }
        for (name, separator, ours) in appended {
            let list = Vec::from_iter(command.var(name).into_iter().chain([ours]));
            command.env.push((name.into(), list.join(separator.as_ref())));
        }
        command.env.push((set.0.into(), set.1));
    }
    Ok((tree, history, capture, command))
}

/// The observation, if it accounts for the exit code. Otherwise "nothing new" could be a lie.
fn trust<'a>(
    seen: Option<&'a Observation>,
    runner: &Runner,
    code: u8,
) -> Result<&'a Observation, String> {
    let found_error = seen.is_some_and(|seen| seen.failures.iter().any(|failure| failure.is_error));
    match seen {
        _ if code != 0 && !found_error => {
            Err(format!("the command exited {code} but no error was found in its output"))
        }
        Some(seen) if seen.explained && (code == 0 || runner.is_a_failure_code(code)) => Ok(seen),
        _ => Err(format!("the command exited {code} and its output is not fully understood")),
    }
}

fn report(baseline: &Baseline, raw: &Replay<'_>, saved: bool, verify: bool) -> u8 {
    let first = baseline.ledger.runs == 1;
    if first && !verify {
        raw.print();
    }
    if !first {
        print(&verdict::comparison(baseline));
    } else if saved {
        print(&verdict::first_run(baseline));
    }
    if verify {
        print(&format!(
            "\n---- parsed ----\n{}\n---- raw output ----\n",
            verdict::parsed(baseline)
        ));
        raw.print();
    }
    let new_error = baseline.ledger.with(Change::New).any(|known| known.failure.is_error);
    match baseline.exit {
        code if first => code,
        1.. if new_error => EXIT_NEW_ERROR,
        _ => 0,
    }
}
