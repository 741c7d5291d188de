//! The flags for checking a repo from outside: `--discover --defaults --pins --static-only`.

use std::path::Path;
use std::sync::Arc;

use checkride_config::Config;
use checkride_model::{Event, Files, Project, Slot, SlotScope};
use checkride_packs::{Consumer, Context, Parsed};

use crate::request::Purpose;
use crate::{Error, Events, Request, read_whole};

/// The work that resolving may spare itself. The default is none.
#[derive(Default)]
pub(crate) struct Savings {
    /// Whether only the selected checks will be asked about.
    pub is_for_a_run: bool,
    pub parsed: Arc<Parsed>,
}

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

fn read_pins(file: &Path) -> Result<Vec<(String, String)>, Error> {
    let bytes = read_whole(file).map_err(Error::io("read the pins file", file))?;
    checkride_packs::parse_pins(&bytes)
        .map_err(|cause| Error::Usage(format!("invalid {}: {cause}", file.display())))
}
