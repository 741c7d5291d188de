//! What `recover` prints.

use checkride_engine::baseline::{self, Candidate, FILE_NAME, FileState, Recovery, Source};
use checkride_engine::{Error, Request};
use checkride_report::prose;
use serde_json::{Value, json};

use super::{RecoverFlags, changes};

const SCHEMA_VERSION: u32 = 1;

/// Returns the text for stdout.
pub fn run(flags: &RecoverFlags, request: &Request) -> Result<String, Error> {
    let recovery = baseline::recovery(request, flags.depth.get())?;
    let Some(pick) = &flags.pick else {
        return Ok(if flags.json {
            format!("{:#}\n", list_json(&recovery))
        } else {
            list(&recovery)
        });
    };
    let applied = recovery.apply(pick, flags.exact)?;
    if flags.exact && !flags.dry_run && recovery.dirty {
        return Err(Error::Usage(format!(
            "--exact would lose the uncommitted changes to {FILE_NAME}; commit them, or leave out --exact"
        )));
    }
    let (action, done) = match () {
        () if applied.is_noop => ("noop", "Nothing to restore in"),
        () if flags.dry_run => ("dry-run", "Would write"),
        () => recovery.write(&applied).map(|()| ("written", "Wrote"))?,
    };
    let (keys, diff) = (applied.result.key_count(), &applied.diff);
    if !flags.json {
        return Ok(format!("{done} {FILE_NAME}, with {keys} key(s).\n\n{}", changes(diff)));
    }
    let report = json!({
        "schema_version": SCHEMA_VERSION,
        "action": action,
        "file": FILE_NAME,
        "pick": source_json(&applied.candidate.source),
        "mode": if flags.exact { "exact" } else { "union" },
        "keys": keys,
        "restored": diff.added(),
        "dropped": diff.removed(),
        "recounted": diff.recounted(),
    });
    Ok(format!("{report:#}\n"))
}

fn list(recovery: &Recovery) -> String {
    let Recovery { walked, skipped, .. } = recovery;
    let state = match recovery.state {
        FileState::Ok => format!("has {} key(s)", recovery.current.key_count()),
        FileState::Absent => "is absent".to_owned(),
        FileState::Unparseable => "is unparseable".to_owned(),
    };
    let mut text =
        format!("# checkride recover\n\n{FILE_NAME} {state}. Read {walked} commit(s) of it");
    text +=
        &if *skipped > 0 { format!(", {skipped} of them unparseable.\n") } else { ".\n".into() };
    if recovery.shallow {
        text += "This clone is shallow; `git fetch --unshallow` brings older ones.\n";
    }
    if recovery.candidates.is_empty() {
        return text + "\nThere is nothing to recover: none holds another state.\n";
    }
    text += "\n| # | candidate | commit | date | author | keys | vs current |\n";
    text += "|---|---|---|---|---|---|---|\n";
    text.extend((1..).zip(&recovery.candidates).map(row));
    text + "\n`checkride recover --pick <n>` adds a candidate's keys. The next full run prunes \
            those that are fixed.\n"
}

fn row((index, candidate): (usize, &Candidate)) -> String {
    let cell = |text: &str| prose(text).replace('|', "\\|");
    let source = match &candidate.source {
        Source::Union { folded } => format!("union of {folded} commit(s) | | |"),
        Source::Snapshot { sha, date, author, subject } => {
            format!("{} | {sha:.7} | {date:.10} | {}", cell(subject), cell(author))
        }
    };
    let (keys, diff) = (candidate.baseline.key_count(), &candidate.diff);
    let (restored, absent, recounted) = (diff.added(), diff.removed(), diff.recounted());
    format!("| {index} | {source} | {keys} | +{restored} -{absent} ~{recounted} |\n")
}

fn list_json(recovery: &Recovery) -> Value {
    let candidate = |(index, it): (usize, &Candidate)| {
        let mut row = source_json(&it.source);
        row["index"] = index.into();
        row["keys"] = it.baseline.key_count().into();
        row["restored"] = it.diff.added().into();
        row["absent"] = it.diff.removed().into();
        row["recounted"] = it.diff.recounted().into();
        row
    };
    let state = match recovery.state {
        FileState::Ok => "ok",
        FileState::Absent => "absent",
        FileState::Unparseable => "unparseable",
    };
    json!({
        "schema_version": SCHEMA_VERSION,
        "file": { "state": state, "keys": recovery.current.key_count(), "dirty": recovery.dirty },
        "walked": recovery.walked,
        "shallow": recovery.shallow,
        "skipped": recovery.skipped,
        "candidates": Value::from_iter((1..).zip(&recovery.candidates).map(candidate)),
    })
}

fn source_json(source: &Source) -> Value {
    match source {
        Source::Union { folded } => json!({ "kind": "union", "folded": folded }),
        Source::Snapshot { sha, date, author, subject } => json!({
            "kind": "snapshot",
            "sha": sha,
            "short_sha": format!("{sha:.7}"),
            "date": date,
            "author": author,
            "subject": subject,
        }),
    }
}
