//! `guard`: its arguments and what it prints.

use std::path::PathBuf;

use checkride_engine::{Error, Events, Request};
use checkride_model::Env;
use checkride_setup::guard::{Guarded, Remark};
use clap::Args;

use crate::args::{here, token};
use crate::output::{json, plain_lines, print};

#[derive(Args)]
pub struct GuardFlags {
    /// What to compare with, by its merge base [env: CHECKRIDE_BASE] [default: the CI job's, or origin/main]
    #[arg(long, value_name = "REF", value_parser = token)]
    base: Option<String>,
    /// The config file [env: CHECKRIDE_CONFIG] [default: checkride.config.json]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON on stdout in place of the report
    #[arg(long)]
    json: bool,
}

pub fn guard(flags: GuardFlags, env: Env, warnings: Events) -> Result<u8, Error> {
    let request = Request { base: flags.base, config: flags.config, ..here(env) };
    let guarded = checkride_setup::guard::guard(&request, warnings)?;
    let text = if flags.json { json(&guarded) } else { verdict(&guarded) };
    Ok(print(&text, u8::from(!guarded.ok)))
}

fn verdict(guarded: &Guarded) -> String {
    let Guarded { base, merge_base, weakened, review, .. } = guarded;
    let line = |mark: char| move |it: &Remark| format!("  {mark} {}: {}", it.subject, it.message);
    let mut lines: Vec<_> = weakened.iter().map(line('✘')).collect();
    lines.extend(review.iter().map(line('⚠')));
    let since = format!("since {} ({merge_base:.10})", base.name);
    lines.push(match (weakened.len(), review.len()) {
        (0, 0) => format!("nothing weakens the gate {since}"),
        (0, left) => format!("no known weakening {since}; {left} change(s) to review"),
        (causes, 0) => format!("the gate is weaker in {causes} way(s) {since}"),
        (causes, left) => {
            format!("the gate is weaker in {causes} way(s) {since}; {left} more to review")
        }
    });
    plain_lines(&lines)
}
