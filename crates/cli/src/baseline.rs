//! The commands that keep the baseline: their arguments, and what `baseline` prints.

mod recover;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use checkride_engine::baseline::{self, ANY, CheckDiff, Diff, Purpose, Recount};
use checkride_engine::{Error, Request};
use checkride_model::Env;
use checkride_report::{plain, prose};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::args::{RunFlags, at_least_one, token};
use crate::output::print;
use crate::run::run;

#[derive(Subcommand)]
pub enum BaselineCommand {
    /// Grandfather today's findings in checkride.baseline.json, so that only new ones fail
    Baseline(Box<BaselineFlags>),
    /// List the baseline's earlier states in git, or restore one
    Recover(RecoverFlags),
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct BaselineFlags {
    #[command(subcommand)]
    command: Option<Subcommands>,
    /// Add no key; record the pinned copy of each tool that has no new finding
    #[arg(long)]
    versions: bool,
    /// Add no finding; carry the keys of renamed files over to their new names
    #[arg(long)]
    moves: bool,
    #[command(flatten)]
    run: RunFlags,
}

#[derive(Subcommand)]
enum Subcommands {
    /// List the keys that the working tree adds and drops against a commit
    Diff {
        #[arg(value_name = "REF", default_value = "HEAD", value_parser = token)]
        revision: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Exit 1 if a key was added, a count grew or a finding was replaced
        #[arg(long)]
        fail_on_added: bool,
    },
    /// Merge two branches' baselines into OURS, as the git merge driver `checkride baseline merge %O %A %B`
    Merge { base: PathBuf, ours: PathBuf, theirs: PathBuf },
}

#[derive(Args)]
pub struct RecoverFlags {
    /// Add this candidate's keys to the file
    #[arg(long, value_name = "N|SHA|union", value_parser = token)]
    pick: Option<String>,
    /// Write the candidate in place of the file's keys
    #[arg(long, requires = "pick")]
    exact: bool,
    /// Show what would change; write nothing
    #[arg(long)]
    dry_run: bool,
    /// How many of the file's commits to read
    #[arg(long, value_name = "N", default_value = "25", value_parser = at_least_one)]
    depth: NonZeroUsize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn dispatch(command: BaselineCommand, env: Env) -> Result<u8, Error> {
    let here = |env| Request { cwd: ".".into(), env, ..Request::default() };
    let flags = match command {
        BaselineCommand::Baseline(flags) => flags,
        BaselineCommand::Recover(flags) => return Ok(print(&recover::run(&flags, &here(env))?, 0)),
    };
    match flags.command {
        None => {
            let purpose = match (flags.versions, flags.moves) {
                (false, false) => Purpose::Capture,
                (versions, moves) => Purpose::Amend { versions, moves },
            };
            run(&flags.run, &Default::default(), env, purpose)
        }
        Some(Subcommands::Merge { base, ours, theirs }) => {
            baseline::merge(&here(env), &base, &ours, &theirs).map(|()| 0)
        }
        Some(Subcommands::Diff { revision, json, fail_on_added }) => {
            let (sha, diff) = baseline::diff(&here(env), &revision)?;
            let text = if json { diff_json } else { diff_text }(&revision, &sha, &diff);
            Ok(print(&text, u8::from(fail_on_added && diff.grows())))
        }
    }
}

fn diff_text(revision: &str, sha: &str, diff: &Diff) -> String {
    let revision = plain(revision);
    let body = match diff.checks.is_empty() {
        true => format!("No keys added or removed since {revision}.\n"),
        false => changes(diff),
    };
    format!("# checkride baseline diff: {revision} ({sha:.7}) to the working tree\n\n{body}")
}

/// The totals, and then a section for each check.
fn changes(diff: &Diff) -> String {
    let rest = |removed: usize, recounted: usize, replaced: usize| {
        let rare =
            [(recounted, "recounted"), (replaced, "replaced")].into_iter().filter(|it| it.0 > 0);
        format!(
            "added, {removed} removed{}",
            String::from_iter(rare.map(|(n, what)| format!(", {n} {what}")))
        )
    };
    let count = |count: usize| if count == ANY { "any".to_owned() } else { count.to_string() };
    let mut text = format!(
        "{} key(s) {}.\n",
        diff.added(),
        rest(diff.removed(), diff.recounted(), diff.replaced())
    );
    for CheckDiff { check, added, removed, recounted, replaced } in &diff.checks {
        let rest = rest(removed.len(), recounted.len(), replaced.len());
        text += &format!("\n## {}: {} {rest}\n\n", prose(check), added.len());
        text.extend(added.iter().map(|key| format!("+ {}\n", plain(key))));
        text.extend(removed.iter().map(|key| format!("- {}\n", plain(key))));
        for Recount { key, from, to } in recounted {
            text += &format!("~ {} ({} → {})\n", plain(key), count(*from), count(*to));
        }
        text.extend(
            replaced.iter().map(|key| format!("! {} (another or a worse finding)\n", plain(key))),
        );
    }
    text
}

fn diff_json(revision: &str, sha: &str, diff: &Diff) -> String {
    let by_check = |part: &dyn Fn(&CheckDiff) -> Option<Value>| -> Value {
        diff.checks.iter().filter_map(|it| Some((&it.check, part(it)?))).collect()
    };
    let keys = |keys: &[String]| (!keys.is_empty()).then(|| json!(keys));
    let count = |count: usize| Some(count).filter(|count| *count != ANY);
    let recounts = |it: &CheckDiff| {
        let recount =
            |it: &Recount| (it.key.clone(), json!({ "from": count(it.from), "to": count(it.to) }));
        (!it.recounted.is_empty()).then(|| it.recounted.iter().map(recount).collect())
    };
    let mut report = json!({
        "ref": revision,
        "sha": sha,
        "added": by_check(&|it| keys(&it.added)),
        "removed": by_check(&|it| keys(&it.removed)),
        "added_count": diff.added(),
        "removed_count": diff.removed(),
        "recounted": by_check(&recounts),
        "recounted_count": diff.recounted(),
    });
    if diff.replaced() > 0 {
        report["replaced"] = by_check(&|it| keys(&it.replaced));
        report["replaced_count"] = diff.replaced().into();
    }
    format!("{report:#}\n")
}
