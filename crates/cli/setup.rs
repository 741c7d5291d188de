//! `fix` and `target add`: their arguments and what they print.

use std::io::{self, Write};
use std::path::PathBuf;

use checkride_engine::{Error, Events, Request};
use checkride_model::{Env, Pack};
use checkride_report::plain;
use checkride_setup::{Fixing, NewTarget, Verdict};
use clap::{ArgAction, Args, Subcommand};

use crate::args::{BUILD, token};

#[derive(Subcommand)]
pub enum TargetCommand {
    /// Declare a target in the config; the root of a repo without targets becomes one too
    Add(AddFlags),
}

#[derive(Args)]
pub struct AddFlags {
    /// At most 32 of a-z, 0-9 and -
    name: String,
    /// ts, go, rust, python, terraform or bash
    #[arg(long, value_name = "PACK", value_parser = language)]
    lang: Pack,
    /// Its directory, from the repo root
    #[arg(long, value_name = "DIR")]
    root: String,
    /// The name for the repo's root, where that becomes a target
    #[arg(long, value_name = "NAME", default_value = "app")]
    root_name: String,
    /// Give these slots the pack's recommended tool, and that tool a config
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = token, action = ArgAction::Append)]
    add: Vec<String>,
    /// Print the changes and the new config; write nothing
    #[arg(long)]
    dry_run: bool,
    /// The config file [env: CHECKRIDE_CONFIG] [default: checkride.config.json]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Returns the text for stdout.
pub fn add_target(flags: AddFlags, mut env: Env, events: Events) -> Result<String, Error> {
    let AddFlags { name, lang, root, root_name, add, dry_run, config } = flags;
    // The config must stand on its own, whatever an outsider's runs add to it.
    env.0.retain(|name, _| name != "CHECKRIDE_DEFAULTS" && name != "CHECKRIDE_PINS");
    let request =
        Request { cwd: ".".into(), env, config, build: BUILD.to_owned(), ..Request::default() };
    let new = NewTarget { name, lang, root, root_name, add };
    let addition = checkride_setup::add_target(&request, &new, events)?;
    let (path, text) = &addition.config;
    let mut lines: Vec<_> = addition.changes.iter().map(|change| format!("  {change}")).collect();
    if dry_run {
        lines.push(format!("nothing was written; {} would be:", path.display()));
        lines.extend(text.trim_start_matches('\u{feff}').lines().map(str::to_owned));
    } else {
        addition.write()?;
        lines.push(format!("wrote {}", path.display()));
    }
    Ok(lines.iter().map(|line| plain(line) + "\n").collect())
}

/// Returns the exit code.
pub fn fix(request: &Request, events: Events) -> Result<u8, Error> {
    let fixed = checkride_setup::fix(request, events, &mut |progress| match progress {
        Fixing::Started { name, adapter } => say(&format!("▸ fix {name} ({adapter})")),
        Fixing::Finished { name, stdout, stderr, verdict } => {
            // A reader that has left must not stop the fixers halfway.
            let _ = io::stdout().write_all(stdout).and_then(|()| io::stdout().flush());
            let _ = io::stderr().write_all(stderr);
            match verdict {
                Verdict::Done => say(&format!("✔ {name}")),
                Verdict::Skipped(reason) => say(&format!("○ {name}  {reason}")),
                Verdict::Failed(cause) => format!("✘ {name}  {cause}").lines().for_each(say),
            }
        }
    })?;
    if let Some(signal) = fixed.signal {
        signal.reraise();
    }
    say(&match (fixed.fixers, fixed.failed) {
        (0, _) => "no selected check has a fixer".to_owned(),
        (all, 0) => format!("{all} fixer(s) ran; run checkride to see what is left"),
        (all, failed) => format!("{failed} of {all} fixer(s) failed"),
    });
    Ok(u8::from(fixed.failed > 0))
}

pub fn say(line: &str) {
    // With stderr gone, the exit code is all that is left.
    let _ = writeln!(io::stderr(), "{}", plain(line));
}

pub fn language(text: &str) -> Result<Pack, String> {
    let pack = Pack::LANGUAGES.into_iter().find(|pack| pack.name() == text);
    pack.ok_or_else(|| format!("choose from {}", Pack::LANGUAGES.map(Pack::name).join(", ")))
}
