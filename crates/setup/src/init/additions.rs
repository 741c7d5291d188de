//! `--add`: first configs for tools, and entries for the opt-in checks that a repo should have.

use checkride_agents::Changes;
use checkride_config::Config;
use checkride_engine::{Error, Repo};
use checkride_model::summary::Origin;
use checkride_model::{Action, Check, Files, Pack, RelPath, Slot};
use serde_json::Value;

use super::names::Names;
use super::template::{self, Template};
use crate::starters;

const BUNDLE: [&str; 6] = ["build", "publint", "attw", "pack", "smoke", "snippets"];
const BUNDLE_NAMES: [&str; 2] = ["publish", "bundle"];
const WITH_STARTERS: [&str; 7] = ["types", "format", "lint", "test", "dead", "dupes", "health"];

/// An opt-in check to turn on.
pub(super) struct Pick {
    pub name: String,
    pub adapter: String,
    /// By `--add`. One that was not goes again unless it passes.
    pub was_asked_for: bool,
}

/// The configs that the root lacks for these slots.
pub(super) fn starters(repo: &Repo, add: &[String]) -> Result<Changes, Error> {
    let root = &repo.request.cwd;
    let mut changes = Changes::new(root);
    if add.is_empty() {
        return Ok(changes);
    }
    let pack = checkride_packs::implicit_pack(&repo.snapshot);
    let detected = repo.graph_under(&Config::default())?.plan.project.clone();
    let values = Names::of_directory(root).values();
    for slot in add {
        let refuse = || {
            Err(Error::Usage(format!(
                "--add has no {slot} for a {pack} repo; leave it out, and name a tool for that slot in the config"
            )))
        };
        let check = detected.checks.iter().find(|check| check.slot == *slot);
        let of = |template: Template, names: &[&str]| {
            let files = template.files(&values).into_iter();
            files.filter(|(path, _)| names.iter().any(|name| path.starts_with(name))).collect()
        };
        let files: Vec<_> = match (slot.as_str(), pack) {
            (slot, Pack::Ts) if BUNDLE.contains(&slot) || BUNDLE_NAMES.contains(&slot) => continue,
            (slot, _) if BUNDLE.contains(&slot) || BUNDLE_NAMES.contains(&slot) => return refuse(),
            (slot, _) if WITH_STARTERS.contains(&slot) => {
                let blessed = checkride_packs::blessed_adapter(pack, slot);
                if starters::of(blessed).next().is_none() {
                    return refuse();
                }
                let adapter = check.and_then(|it| it.adapter.as_deref()).or(blessed);
                starters::of(adapter).map(|(name, text)| (name.into(), text.into())).collect()
            }
            ("struct", Pack::Ts | Pack::Go | Pack::Rust) => {
                let rules =
                    of(template::rules(pack), &["rules/no-deep-", "rules/go", "rules/rust"]);
                [of(template::COMMON, &["sgconfig"]), rules].concat()
            }
            ("struct", _) => return refuse(),
            ("docs", Pack::Ts) => of(template::TS, &[".markdownlint"]),
            ("spell", Pack::Ts) => of(template::TS, &["cspell"]),
            ("docs", _) => of(template::NATIVE, &[".rumdl"]),
            ("spell", _) => of(template::NATIVE, &["_typos"]),
            ("prose", _) => of(template::PROSE, &[""]),
            _ => {
                changes.notes.push(format!("--add has nothing for {slot}, and skips it"));
                continue;
            }
        };
        if let Some(sign) = check.and_then(|check| starters::config_of(check)) {
            changes
                .notes
                .push(format!("--add writes no config for {slot}, which {sign} sets up already"));
            continue;
        }
        for (path, text) in files {
            if root.join(&path).symlink_metadata().is_err() {
                changes.write(&path, text)?;
            }
        }
    }
    Ok(changes)
}

/// Those that `add` names and, for a library that is new to checkride, the publishing checks.
pub(super) fn picks(
    repo: &Repo,
    add: &[String],
    is_new: bool,
    notes: &mut Vec<String>,
) -> Vec<Pick> {
    let project = &repo.graph.plan.project;
    let pack = checkride_packs::implicit_pack(&repo.snapshot);
    let is_at_root = |check: &&Check| {
        check.root.is_root() && check.target.is_none_or(|at| project.targets[at].pack == pack)
    };
    let asks = |name: &str| add.iter().any(|it| it == name);
    let is_library = is_new && pack == Pack::Ts && is_library(&repo.snapshot);
    let mut picks = Vec::new();
    for check in project.checks.iter().map(AsRef::as_ref).filter(is_at_root) {
        let slot = check.slot.as_str();
        let is_in_bundle = BUNDLE.contains(&slot);
        let was_asked_for = asks(slot)
            && (is_in_bundle || slot == "prose" || WITH_STARTERS.contains(&slot))
            || is_in_bundle && BUNDLE_NAMES.into_iter().any(asks);
        let is_open = Slot::named(slot).is_some_and(|it| it.opt_in)
            && check.origin != Some(Origin::Config)
            && !matches!(&check.action, Action::Skip(reason) if reason.starts_with("disabled"));
        if !is_open || !(was_asked_for || is_in_bundle && is_library) {
            continue;
        }
        let adapter = match (slot, &check.action) {
            ("snippets", _) if has_snippets(&repo.snapshot) => Ok("snippets-dist"),
            ("snippets", _) => Err("no block in README.md or docs/ is marked for it"),
            ("publint" | "attw", Action::Skip(_)) if was_asked_for => Ok(slot),
            ("build", Action::Skip(_)) => Err("package.json has no build script"),
            (_, Action::Skip(reason)) => Err(reason.as_str()),
            _ => check.adapter.as_deref().ok_or("no tool fills it"),
        };
        match adapter {
            Ok(adapter) => {
                let (name, adapter) = (check.name.clone(), adapter.to_owned());
                picks.push(Pick { name, adapter, was_asked_for });
            }
            Err(cause) if was_asked_for => notes.push(format!("{slot} is not turned on: {cause}")),
            Err(_) => {}
        }
    }
    picks
}

fn is_library(files: &dyn Files) -> bool {
    let text = text(files, &RelPath::new("package.json"));
    let manifest: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    manifest["private"] != true
        && !(manifest["exports"].is_null() && manifest["main"].is_null())
        && manifest["scripts"]["build"].is_string()
}

fn has_snippets(files: &dyn Files) -> bool {
    let mut pages = files.children(&RelPath::new("docs"));
    pages.retain(|page| page.name().ends_with(b".md"));
    pages.push(RelPath::new("README.md"));
    pages.iter().any(|page| text(files, page).contains("<!-- snippet: check -->"))
}

fn text(files: &dyn Files, path: &RelPath) -> String {
    String::from_utf8_lossy(&files.read(path).unwrap_or_default()).into_owned()
}
