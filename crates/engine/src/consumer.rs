//! The flags for checking a repo from outside: `--discover --defaults --pins --static-only`.

use std::ffi::OsString;
use std::path::Path;

use checkride_config::Config;
use checkride_model::{Env, Event, Files, Project, Slot, SlotScope};
use checkride_packs::{Consumer, Context, checkout_of, is_inside};

use crate::baseline::Purpose;
use crate::planning::Savings;
use crate::{Error, Events, Request, read_whole};

/// They make a tool load scripts. With the last, oxlint runs `vite.config.ts`.
const LOADERS: [&str; 3] = ["NODE_OPTIONS", "NODE_PATH", "VP_VERSION"];

/// The checks that `config` gives under the request's flags.
pub(crate) fn resolve(
    request: &Request,
    config: &Config,
    cx: &Context<'_>,
    savings: &Savings,
) -> Result<Project, Error> {
    let pins = request.pins.as_deref().map(read_pins).transpose()?.unwrap_or_default();
    let flags = &request.selection;
    let selects_by_config = savings.is_for_a_run
        && !flags.all
        && [&flags.only, &flags.skip, &flags.include].iter().all(|tokens| tokens.is_empty())
        && !request.discover
        && request.baseline == Purpose::Gate;
    let (static_only, parsed) = (request.static_only, savings.parsed.clone());
    let consumer = Consumer { pins, static_only, selects_by_config, parsed };
    let is_undeclared = config.targets.is_empty();
    let mut config = std::borrow::Cow::Borrowed(config);
    if request.discover && is_undeclared {
        checkride_packs::discover(config.to_mut(), cx)?;
    }
    if let Some(file) = &request.defaults {
        config.to_mut().add_defaults(&request.cwd, file, &read_whole)?;
    }
    let mut project = checkride_packs::resolve_as(&consumer, &config, cx)?;
    project.targets.iter_mut().for_each(|target| target.discovered = is_undeclared);
    Ok(project)
}

/// Tells what `--discover` made of the repo's own config.
pub(crate) fn announce(
    request: &Request,
    config: &Config,
    project: &Project,
    files: &dyn Files,
    events: Events,
) {
    if !request.discover || project.targets.is_empty() {
        return;
    }
    if !config.targets.is_empty() {
        return events(Event::Note("the config declares targets, so --discover adds none"));
    }
    let implicit = checkride_packs::implicit_pack(files);
    let has_heir = project.targets.iter().any(|it| it.root.is_root() && it.pack == implicit);
    let is_dropped = |key: &&str| Slot::named(key).is_some_and(|it| it.scope == SlotScope::Target);
    let own = config.checks.iter().filter(|(_, entry)| !entry.from_preset);
    let dropped: Vec<_> = own.map(|(key, _)| key.as_str()).filter(is_dropped).collect();
    if !has_heir && !dropped.is_empty() {
        events(Event::Warning(&format!(
            "--discover found no {implicit} target at the root, so it drops the entries for {}",
            dropped.join(", ")
        )));
    }
}

/// `env` without the ways in which it could lead a tool, or git, to the checkout's code.
pub(crate) fn static_environment(env: &Env, root: &Path) -> Env {
    let checkout = checkout_of(root, env);
    let mut safe = env.clone();
    // A version manager's shims obey the repo's pin files, which can name its own programs.
    let is_safe = |dir: &std::path::PathBuf| {
        dir.is_absolute() && !dir.ends_with("shims") && !is_inside(checkout, dir)
    };
    let path = std::env::join_paths(env.search_path().into_iter().filter(is_safe));
    // An empty `PATH` would mean the working directory.
    safe.set("PATH", path.ok().filter(|it| !it.is_empty()).unwrap_or_else(|| "/dev/null".into()));
    safe.remove(&LOADERS);
    let mut settings = OsString::from(env.get("GIT_CONFIG_PARAMETERS").unwrap_or_default());
    settings.push(if settings.is_empty() { "" } else { " " });
    settings.push("'core.fsmonitor=false' 'core.hooksPath=/dev/null'");
    safe.set("GIT_CONFIG_PARAMETERS", settings);
    // A partial clone fetches on demand, through commands that its config names.
    safe.set("GIT_NO_LAZY_FETCH", "1");
    safe.set("GIT_ALLOW_PROTOCOL", "none");
    safe
}

fn read_pins(file: &Path) -> Result<Vec<(String, String)>, Error> {
    let bytes = read_whole(file).map_err(Error::io("read the pins file", file))?;
    checkride_packs::parse_pins(&bytes)
        .map_err(|cause| Error::Usage(format!("invalid {}: {cause}", file.display())))
}
