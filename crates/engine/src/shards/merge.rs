//! `merge`: the one summary of a sharded run. It needs no checkout.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkride_model::summary::{Entry, Run, Summary};
use checkride_model::{CheckReport, Event, RawFiles, RelPath};
use checkride_tree::git::Checkout;

use super::{RECORD, Record, Shard, Step, Times};
use crate::cache::is_plain;
use crate::out::{DIGEST, OutDir, SUMMARY};
use crate::{Digester, Error, Events, Outcome, Request, disk, outcome};

/// Of `request` it takes the output directory, `strict`, `digest`, `draws` and `times`. A shard
/// can ask for a digest too.
pub fn merge(
    request: &Request,
    dirs: &[PathBuf],
    digester: Digester,
    events: Events,
) -> Result<Outcome, Error> {
    let request = request.settled()?;
    let (mut out, _) = OutDir::lock(&request.out_dir(), events)?;
    out.take_inventory(&request, &Checkout::new(&request.cwd, &request.env));
    if request.out.is_none() {
        crate::out::hide_from_git(&out.path);
    }
    // Were the merge refused, an earlier verdict must not stand for it.
    out.remove_verdict()?;
    let shards = dirs.iter().map(|dir| Ok((request.cwd.join(dir), read(&request, dir)?)));
    let mut shards = shards.collect::<Result<Vec<_>, Error>>()?;
    require_one_run(dirs, &shards)?;
    let times = request.times.as_deref().map(Times::read).transpose()?;
    shards.sort_by_key(|(_, record)| record.shard.index);
    let records = || shards.iter().map(|(_, record)| record);
    let first = &shards[0].1;

    let no_step = Step::default();
    let mut rows = Vec::new();
    for (at, entry) in first.summary.checks.iter().enumerate() {
        if at >= first.steps.len() {
            rows.push((entry, &no_step, &shards[0].0));
            continue;
        }
        // A check that was brought along to several shards must pass in each.
        let all = shards.iter().map(|(dir, it)| (&it.summary.checks[at], &it.steps[at], dir));
        rows.extend(all.max_by_key(|(entry, step, _)| (!entry.ok, !entry.skipped, step.is_own)));
    }
    let wants_digest = request.digest.is_some() || records().any(|record| record.digest);
    let names =
        rows.iter().flat_map(|(_, it, _)| it.stdout.iter().chain(&it.stderr).chain(&it.reports));
    let names = names.map(PathBuf::as_path).filter(|name| is_below(name));
    let dir = out.path.clone();
    out.claim(names.chain(wants_digest.then_some(DIGEST.as_ref())).map(|name| dir.join(name)))?;
    let reports = rows.into_iter().map(|(entry, step, from)| gather(entry, step, from, &mut out));
    let reports = reports.collect::<Result<Vec<_>, _>>()?;
    let steps = &reports[..first.steps.len()];
    let entries = steps.iter().map(|report| &report.entry).filter(|it| !it.has_no_tool());
    events(Event::Planned(&Vec::from_iter(entries.map(|it| &*it.name))));
    if request.draws {
        events(Event::Drawn(&first.drawing));
    }
    steps.iter().for_each(|report| events(Event::Finished(report)));

    let ok = reports.iter().all(|report| report.entry.ok);
    let digest = || digester(&reports, &out.path.join(SUMMARY), &request.cwd);
    let summary = Summary {
        timestamp: format!("{:.3}", jiff::Timestamp::now()),
        ok,
        checks_run: reports.iter().filter(|report| !report.entry.skipped).count(),
        total_duration_ms: records().map(|it| it.summary.total_duration_ms).max().unwrap_or(0),
        run: Run {
            partial: first.partial,
            shard: None,
            out: request.out.as_ref().map(|path| path.display().to_string()),
            ..first.summary.run.clone()
        },
        digest: (wants_digest && !ok).then(digest),
        delta: None,
        checks: reports.into_iter().map(|report| report.entry).collect(),
        ..first.summary.clone()
    };
    if let Some((times, file)) = times.zip(request.times.as_ref()) {
        times.write_with(&summary.checks, file)?;
    }
    out.write_summary(&summary)?;
    let is_strict = request.strict || records().any(|record| record.strict);
    let exit_code = outcome::exit_code(&summary, is_strict);
    Ok(Outcome { summary, out: out.path, exit_code, signal: None })
}

fn read(request: &Request, dir: &Path) -> Result<Record, Error> {
    let refuse = |cause: &str| Error::Usage(format!("cannot merge {}: {cause}", dir.display()));
    let bytes = fs::read(request.cwd.join(dir).join(RECORD)).map_err(|error| {
        refuse(&format!(
            "it has no {RECORD} ({error}); name the output directory of a finished --shard run"
        ))
    })?;
    let damaged = |cause: &dyn std::fmt::Display| {
        refuse(&format!("its {RECORD} is damaged ({cause}); run that shard again"))
    };
    let record: Record = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
    match () {
        () if record.build != request.build => {
            Err(refuse("another build of checkride ran it; use one build for all"))
        }
        () if record.interrupted => Err(refuse("it was interrupted; run that shard again")),
        () if !record.shard.is_valid() || record.steps.len() > record.summary.checks.len() => {
            Err(damaged(&"its counts are wrong"))
        }
        () => Ok(record),
    }
}

fn require_one_run(dirs: &[PathBuf], shards: &[(PathBuf, Record)]) -> Result<(), Error> {
    let refuse = |cause: String| Err(Error::Usage(format!("cannot merge: {cause}")));
    let Some((_, first)) = shards.first() else { return refuse("no shard is named".to_owned()) };
    let names = |it: &'_ Record| Vec::from_iter(it.summary.checks.iter().map(|it| it.name.clone()));
    let mut found: Vec<Option<&PathBuf>> = vec![None; first.shard.count];
    for (dir, (_, record)) in dirs.iter().zip(shards) {
        let pair = format!("{} and {}", dirs[0].display(), dir.display());
        if record.shard.count != first.shard.count {
            return refuse(format!(
                "{pair} are shards {} and {}; give each the same N",
                first.shard, record.shard
            ));
        } else if record.tree != first.tree {
            return refuse(format!(
                "{pair} ran on different trees; check out the same commit, with the same edits"
            ));
        } else if record.times != first.times {
            return refuse(format!(
                "{pair} were balanced by different times; give each the same --times file"
            ));
        } else if (&record.plan, record.steps.len(), names(record))
            != (&first.plan, first.steps.len(), names(first))
        {
            return refuse(format!(
                "{pair} ran different plans; give each the same flags, base, config and tools"
            ));
        } else if let Some(other) = found[record.shard.index - 1].replace(dir) {
            let (other, dir) = (other.display(), dir.display());
            return refuse(format!("shard {} is repeated, in {other} and {dir}", record.shard));
        }
    }
    let missing = (1..).zip(&found).filter(|(_, dir)| dir.is_none());
    let missing: Vec<_> =
        missing.map(|(index, _)| Shard { index, ..first.shard }.to_string()).collect();
    if !missing.is_empty() {
        return refuse(format!(
            "shard {} is missing; name every shard's directory",
            missing.join(", ")
        ));
    }
    let is_unowned = |at: &usize| shards.iter().all(|(_, record)| !record.steps[*at].is_own);
    match (0..first.steps.len()).find(is_unowned) {
        Some(at) => refuse(format!("no shard answers for {}", first.summary.checks[at].name)),
        None => Ok(()),
    }
}

/// Copies a check's raw files from its shard's directory.
fn gather(entry: &Entry, step: &Step, from: &Path, out: &mut OutDir) -> Result<CheckReport, Error> {
    let to = out.path.clone();
    let copy = |name: &PathBuf| {
        let (source, file) = (from.join(name), to.join(name));
        let is_linked = || name.ancestors().any(|it| it != "" && from.join(it).is_symlink());
        if !is_below(name) || is_linked() {
            let place = from.display();
            return Err(Error::Usage(format!(
                "cannot merge {place}: it names a file outside itself"
            )));
        }
        let mut bytes = File::open(&source).map_err(Error::io("read the shard's file", &source))?;
        let copied = disk::replace(&file, |copy| io::copy(&mut bytes, copy).map(drop));
        copied.map_err(Error::io("write", &file)).map(|()| file)
    };
    let raw = RawFiles {
        stdout: step.stdout.as_ref().map(copy).transpose()?,
        stderr: step.stderr.as_ref().map(copy).transpose()?,
        reports: step.reports.iter().map(copy).collect::<Result<_, _>>()?,
    };
    let dir = Path::new(entry.target.as_deref().unwrap_or_default());
    let names = checkride_model::raw_names(entry.slot.as_ref().unwrap_or(&entry.name), None);
    let files = names.map(|name| dir.join(name)).filter(|it| is_below(it)).map(|it| to.join(it));
    out.remove_ours(files.filter(|file| raw.all().all(|copied| copied != file)))?;
    let (findings, masking) = (step.findings.clone(), step.masking.clone());
    let test_texts = step.test_texts.clone();
    Ok(CheckReport { entry: entry.clone(), raw, findings, test_texts, masking })
}

fn is_below(name: &Path) -> bool {
    is_plain(&RelPath::new(name.as_os_str().as_bytes()))
}
