//! The commands for coding agents: their arguments and what they print.

use std::io::Write;
use std::path::PathBuf;

use checkride_agents::{self as agents, Changes, Harness, Hook, HookChoice, Payload, Project};
use checkride_engine::{Error, Request};
use checkride_exec::{stderr, stdin};
use checkride_model::Env;
use checkride_setup::doctor::{Row, diagnose};
use clap::{Args, Subcommand};

use crate::args::{self, one_of};
use crate::output::{file_line, plain_lines, print};

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Add the check alias, the AGENTS.md stanza and the agent hooks to this repo
    AgentSetup {
        #[command(flatten)]
        hooks: HookFlags,
        /// Rewrite a stanza or a skill that was edited
        #[arg(long)]
        force: bool,
        /// List the changes; write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Add or remove agent hooks, and touch nothing else
    #[command(subcommand)]
    Hooks(HooksCommand),
    /// Answer a harness's stop hook: run the checks, and block while they are red
    Gate {
        #[command(flatten)]
        caller: Caller,
        /// Accepted, with no effect: the gate decides by content
        #[arg(long)]
        if_dirty: bool,
    },
    #[command(hide = true)]
    Dirty(Caller),
    #[command(hide = true)]
    Protect(Caller),
    /// Run the gate, and print a short report of how it ended and what to read
    Triage(RepoFlags),
    /// Sum up the mutation, dead-code, duplication and complexity reports; run nothing
    Qa(RepoFlags),
}

#[derive(Subcommand)]
pub enum HooksCommand {
    /// Install hooks
    Add {
        /// gate, dirty or protect [default: all three]
        #[arg(value_name = "A,B", value_delimiter = ',', value_parser = hook)]
        hooks: Vec<Hook>,
        #[command(flatten)]
        flags: EditFlags,
    },
    /// Take installed hooks out
    Remove {
        /// gate, dirty or protect
        #[arg(value_name = "A,B", value_delimiter = ',', value_parser = hook, required = true)]
        hooks: Vec<Hook>,
        #[command(flatten)]
        flags: EditFlags,
    },
}

// Which hooks a set-up command writes, and for whom. As a doc comment, it would be `init`'s help.
#[derive(Args)]
pub struct HookFlags {
    /// Write only these hooks: gate, dirty or protect [default: all three]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = hook)]
    hook: Vec<Hook>,
    /// Write no hook
    #[arg(long, conflicts_with = "hook")]
    no_hook: bool,
    /// Take these installed hooks out
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = hook)]
    remove_hook: Vec<Hook>,
    #[command(flatten)]
    harnesses: Harnesses,
}

#[derive(Args)]
pub struct EditFlags {
    #[command(flatten)]
    harnesses: Harnesses,
    /// List the changes; write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
struct Harnesses {
    /// claude, cursor, codex, gemini or copilot [default: claude, and those that the repo shows]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = harness)]
    harness: Vec<Harness>,
}

#[derive(Args)]
pub struct Caller {
    /// Whose protocol to answer in: claude, cursor, codex, gemini or copilot
    #[arg(long, value_name = "NAME", default_value = "claude", value_parser = harness)]
    harness: Harness,
}

#[derive(Args)]
pub struct RepoFlags {
    /// The repo's root [default: this project's]
    repo: Option<PathBuf>,
    /// The output directory, from that root [env: CHECKRIDE_OUT] [default: .check]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl HookFlags {
    pub fn choice(self) -> HookChoice {
        let Self { hook, no_hook, remove_hook: remove, harnesses } = self;
        let add = match no_hook || !hook.is_empty() {
            true => hook,
            false => Hook::ALL.into_iter().filter(|hook| !remove.contains(hook)).collect(),
        };
        HookChoice { add, remove, harnesses: harnesses.harness }
    }
}

pub fn dispatch(command: AgentCommand, env: Env) -> Result<u8, Error> {
    // A hook's directory may have been deleted, and its payload names another.
    let cwd = std::env::current_dir().unwrap_or_else(|_| ".".into());
    let here = Request { cwd, ..args::here(env) };
    let there = |RepoFlags { repo, out }| Request {
        cwd: repo.unwrap_or(here.cwd.clone()),
        out,
        ..here.clone()
    };
    let text = match command {
        AgentCommand::AgentSetup { hooks, force, dry_run } => {
            let mut changes = Changes::new(&here.cwd);
            agents::plan_setup(&mut changes, &Project::open(&here)?, &hooks.choice(), force)?;
            if !dry_run {
                changes.lay_out(&checkride_engine::Layout::open(&here));
            }
            carry_out(&changes, dry_run)?
        }
        AgentCommand::Hooks(command) => hooks(command, &here)?,
        AgentCommand::Gate { caller, .. } => {
            let answer = agents::gate(caller.harness, payload(&here), &here);
            // A harness need not read stderr.
            let _ = writeln!(stderr(), "{}", answer.note);
            format!("{}\n", answer.json)
        }
        AgentCommand::Dirty(caller) => {
            agents::mark_dirty(caller.harness, &payload(&here).map_err(Error::Usage)?, &here)?;
            "{}\n".to_owned()
        }
        AgentCommand::Protect(caller) => {
            format!("{}\n", agents::protect(caller.harness, payload(&here), &here.cwd))
        }
        AgentCommand::Triage(flags) => agents::triage(&there(flags), &flaws)?,
        AgentCommand::Qa(flags) => agents::qa(&there(flags))?,
    };
    Ok(print(&text, 0))
}

fn hooks(command: HooksCommand, here: &Request) -> Result<String, Error> {
    let (add, remove, flags) = match command {
        HooksCommand::Add { hooks, flags } if hooks.is_empty() => (Hook::ALL.into(), hooks, flags),
        HooksCommand::Add { hooks, flags } => (hooks, Vec::new(), flags),
        HooksCommand::Remove { hooks, flags } => (Vec::new(), hooks, flags),
    };
    // A broken config must not keep a blocking hook in place.
    let project = if add.is_empty() { None } else { Some(Project::open(here)?) };
    let choice = HookChoice { add, remove, harnesses: flags.harnesses.harness };
    let mut changes = Changes::new(&here.cwd);
    agents::plan_hooks(&mut changes, project.as_ref(), &choice)?;
    carry_out(&changes, flags.dry_run)
}

/// Writes the changes, unless it is a dry run, and gives the text for stdout.
fn carry_out(changes: &Changes, dry_run: bool) -> Result<String, Error> {
    if !dry_run {
        changes.apply()?;
    }
    let mut lines: Vec<_> =
        changes.files.iter().map(|file| file_line(&file.path, file.is_new)).collect();
    lines.push(match changes.files.len() {
        0 => "nothing to change".to_owned(),
        _ if dry_run => "nothing was written".to_owned(),
        files => format!("wrote {files} file(s)"),
    });
    lines.extend(changes.notes.iter().map(|note| format!("note: {note}")));
    Ok(plain_lines(&lines))
}

fn payload(here: &Request) -> Result<Payload, String> {
    match stdin().is_terminal() {
        true => Ok(Payload::by_hand(here.cwd.clone())),
        false => Payload::read(stdin()),
    }
}

/// Doctor's required rows that are not ok. What stops doctor itself stopped the run too.
fn flaws(request: &Request) -> Vec<String> {
    let rows = diagnose(request, &mut |_| {}).map(|it| it.checks).unwrap_or_default();
    let flawed = rows.into_iter().filter(Row::is_problem);
    flawed.map(|row| format!("{}: {}", row.name, row.hint.unwrap_or_default())).collect()
}

fn hook(text: &str) -> Result<Hook, String> {
    one_of(text, Hook::ALL, Hook::name)
}

fn harness(text: &str) -> Result<Harness, String> {
    one_of(text, Harness::ALL, Harness::name)
}
