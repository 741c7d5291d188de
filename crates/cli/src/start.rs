//! Parses the command line, and moves up out of a plain subdirectory.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use checkride_engine::{Error, Request};
use checkride_model::Env;
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{ArgMatches, Command, FromArgMatches};

use crate::args::Cli;
use crate::manual;
use crate::output::say;

/// The commands that judge or mend a project. The others work on the directory that they are in.
const CLIMBING: &[&str] = &[
    "run", "watch", "audit", "plan", "why", "graph", "doctor", "fix", "guard", "baseline",
    "recover", "triage", "qa",
];

pub fn arguments(matches: &ArgMatches, env: &mut Env) -> Result<Cli, Error> {
    let parse = |matches| Cli::from_arg_matches(matches).map_err(|it| Error::Usage(it.to_string()));
    let Some(root) = root_above(matches, env) else { return parse(matches) };
    let here = std::env::current_dir().map_err(Error::io("read", ".".as_ref()))?;
    std::env::set_current_dir(&root).map_err(Error::io("enter", &root))?;
    say(&format!("checkride: running in {}", root.display()));
    env.set("PWD", root);
    // Until it is built, its subcommands have no flags.
    let mut command = manual::command();
    command.build();
    parse(&with_paths_from(&here, command).get_matches())
}

fn root_above(matches: &ArgMatches, env: &Env) -> Option<PathBuf> {
    let (name, flags) = matches.subcommand().unwrap_or(("run", matches));
    if !CLIMBING.contains(&name) || flags.subcommand().is_some() {
        return None;
    }
    let path = |id| flags.try_get_one::<PathBuf>(id).ok().flatten().cloned();
    let is_on = |id| matches!(flags.try_get_one(id), Ok(Some(true)));
    if is_on("version") || path("repo").is_some() {
        return None;
    }
    checkride_engine::root_above(&Request {
        cwd: ".".into(),
        env: env.clone(),
        config: path("config"),
        defaults: path("defaults"),
        pins: path("pins"),
        discover: is_on("discover"),
        static_only: is_on("static_only"),
        ..Request::default()
    })
}

/// A path that the user typed still starts where it was typed.
fn with_paths_from(dir: &Path, command: Command) -> Command {
    command.mut_subcommands(|below| with_paths_from(dir, below)).mut_args(|arg| {
        let dir = dir.to_owned();
        match arg.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
            true => arg.value_parser(PathBufValueParser::new().map(move |path| dir.join(path))),
            false => arg,
        }
    })
}
