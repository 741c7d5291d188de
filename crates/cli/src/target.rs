//! `target add`: its arguments and what it prints.

use std::path::PathBuf;

use checkride_engine::{Error, Events, Request};
use checkride_model::{Env, Pack};
use checkride_setup::NewTarget;
use clap::{ArgAction, Args, Subcommand};

use crate::args::{here, language, token};
use crate::output::plain_lines;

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
pub fn add(flags: AddFlags, mut env: Env, events: Events) -> Result<String, Error> {
    let AddFlags { name, lang, root, root_name, add, dry_run, config } = flags;
    // The config must stand on its own, whatever an outsider's runs add to it.
    env.remove(&["CHECKRIDE_DEFAULTS", "CHECKRIDE_PINS"]);
    let request = Request { config, ..here(env) };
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
    Ok(plain_lines(&lines))
}
