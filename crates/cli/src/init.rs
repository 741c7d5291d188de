//! `init`: its arguments and what it prints.

use std::collections::HashSet;

use checkride_engine::{Error, Events};
use checkride_model::{Env, Event, Pack};
use checkride_setup::init::{Initialized, NewProject, Options, Probed, Shape, Standing};
use clap::{ArgAction, Args};

use crate::agents::HookFlags;
use crate::args::{here, language, one_of, token};
use crate::output::{file_line, json, plain_lines, print, say};

#[derive(Args)]
pub struct InitFlags {
    /// Grandfather a failing check's findings, in place of turning it off
    #[arg(long)]
    baseline: bool,
    /// Give these slots' tools a first config; `publish` turns on the publishing checks
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = token, action = ArgAction::Append)]
    add: Vec<String>,
    #[command(flatten)]
    hooks: HookFlags,
    /// Replace files in a new project's way, or an edited stanza
    #[arg(long)]
    force: bool,
    /// List the changes; write nothing, and run no check
    #[arg(long)]
    dry_run: bool,
    /// Print JSON on stdout in place of the report
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    new: NewFlags,
}

#[derive(Args)]
#[command(next_help_heading = "For a new project")]
struct NewFlags {
    /// ts, go or rust [default: ts]
    #[arg(long, value_parser = language)]
    lang: Option<Pack>,
    /// ts: flat, monorepo or hybrid; go: module or workspace; rust: crate or workspace
    #[arg(long, value_parser = |text: &str| one_of(text, Shape::ALL, Shape::name))]
    shape: Option<Shape>,
    /// [default: the directory's]
    #[arg(long)]
    name: Option<String>,
    /// The npm scope of its packages
    #[arg(long)]
    scope: Option<String>,
    /// Its Go module path [default: example.com/<name>]
    #[arg(long, value_name = "PATH")]
    module: Option<String>,
    /// An SPDX id [default: MIT]
    #[arg(long, value_name = "ID")]
    license: Option<String>,
    /// Who holds the copyright [default: the project]
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
}

pub fn init(flags: InitFlags, env: Env, warnings: Events) -> Result<u8, Error> {
    let InitFlags { baseline, add, hooks, force, dry_run, json: as_json, new } = flags;
    let NewFlags { lang, shape, name, scope, module, license, author } = new;
    let new = NewProject { lang, shape, name, scope, module, license, author };
    let options = Options { new, baseline, add, hooks: hooks.choice(), force, dry_run };
    // It may run the checks more than once.
    let mut said = HashSet::new();
    let mut progress = |event: Event<'_>| match event {
        Event::Started { name, .. } if !as_json && said.insert(name.to_owned()) => {
            say(&format!("▸ {name}"));
        }
        Event::Note(text) if !as_json => text.lines().for_each(say),
        Event::Warning(text) if said.insert(text.to_owned()) => warnings(event),
        _ => {}
    };
    let done = checkride_setup::init::init(&here(env), &options, &mut progress)?;
    let text = if as_json { json(&done) } else { report(&done, baseline) };
    Ok(print(&text, 0))
}

fn report(done: &Initialized, has_baseline: bool) -> String {
    let mut lines = done.repo_checks.table();
    lines.extend((!lines.is_empty()).then(String::new));
    for target in done.targets.iter().filter(|_| done.shape.is_none()) {
        lines.push(format!("  target {}: {} at {}", target.name, target.pack, target.root));
    }
    let width = done.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    lines.extend(done.checks.iter().flat_map(|check| row(check, width, has_baseline)));
    lines.extend(done.files.iter().map(|file| file_line(&file.path, file.is_new)));
    lines.extend(done.notes.iter().map(|note| format!("note: {note}")));
    let is_off = |check: &&Probed| check.standing == Standing::Off;
    let (off, on): (Vec<_>, Vec<_>) = done.checks.iter().partition(is_off);
    let tail = match off.len() {
        0 => String::new(),
        off => format!(", with {off} turned off"),
    };
    lines.push(match (done.files.len(), done.green) {
        _ if done.dry_run => "nothing was written".to_owned(),
        (files, None) => format!("wrote {files} file(s)"),
        (files, Some(is_green)) => {
            let wrote = if files == 0 {
                "nothing to change".into()
            } else {
                format!("wrote {files} file(s)")
            };
            match is_green {
                true => format!("{wrote}; {} check(s) are green{tail}", on.len()),
                false if on.is_empty() => {
                    format!("{wrote}; no check is on, so nothing is verified")
                }
                false => format!("{wrote}; the gate is red until each ✘ is mended"),
            }
        }
    });
    if !done.next_steps.is_empty() && !done.dry_run {
        lines.push("next:".to_owned());
        lines.extend(done.next_steps.iter().map(|step| format!("  {step}")));
    }
    plain_lines(&lines)
}

fn row(check: &Probed, width: usize, has_baseline: bool) -> Vec<String> {
    let Probed { name, adapter, standing, findings, detail } = check;
    let failing = match findings {
        0 => "it failed".to_owned(),
        count => format!("{count} finding(s)"),
    };
    let hint =
        if check.is_keyed() && !has_baseline { "; --baseline keeps such a check on" } else { "" };
    let (mark, state) = match standing {
        Standing::Passing => ('✔', String::new()),
        Standing::Baselined => ('✔', format!(": {findings} finding(s) grandfathered")),
        Standing::Off => ('○', format!(": turned off, {failing}{hint}")),
        Standing::Red => ('✘', format!(": left on, {failing}")),
        Standing::NoVerdict => ('✘', ": left on, with no verdict".to_owned()),
    };
    let detail = detail.iter().flat_map(|text| text.lines()).map(|line| format!("      {line}"));
    [format!("  {mark} {name:width$}  {adapter}{state}")].into_iter().chain(detail).collect()
}
