//! `target add`: declares a target in the config, converting a repo that has none.

use std::io::Write;
use std::path::PathBuf;

use checkride_config::{CheckEntry, FILE_NAME};
use checkride_engine::{Error, Events, Layout, Repo, Request, rewrite};
use checkride_model::summary::Origin;
use checkride_model::{Check, Pack, Project, RelPath, SLOTS, Slot, SlotScope};
use checkride_packs::RECURSIVE_SLOTS;

use crate::draft::Draft;
use crate::starters;

pub struct NewTarget {
    pub name: String,
    pub lang: Pack,
    pub root: String,
    /// The name that the repo's root takes, if this is its first target.
    pub root_name: String,
    /// The slots to give their recommended tool.
    pub add: Vec<String>,
}

/// A validated change that is yet to be written.
pub struct Addition {
    /// What changes, a line each.
    pub changes: Vec<String>,
    /// The config's path and new text.
    pub config: (PathBuf, String),
    /// The baseline's, if the root's entries are renamed.
    pub baseline: Option<(PathBuf, String)>,
    /// New configs for tools.
    pub starters: Vec<(PathBuf, &'static str)>,
    layout: Layout,
}

/// Writes nothing: [`Addition::write`] does.
pub fn add_target(request: &Request, new: &NewTarget, events: Events) -> Result<Addition, Error> {
    let repo = Repo::open(request, events)?;
    if repo.config.targets.contains_key(&new.name) {
        let name = &new.name;
        return Err(Error::Usage(format!("{name:?} is a target already; choose another name")));
    }
    let path = repo.request.config.clone().unwrap_or_else(|| repo.request.cwd.join(FILE_NAME));
    let mut draft = Draft::open(repo, path)?;
    // A root that leaves the repo stays as it was typed, for validation to refuse.
    let root = RelPath::root().resolve(&new.root).filter(|_| !new.root.is_empty());
    let root = root.filter(|_| new.root.split('/').all(|part| part != ".."));
    let heir = draft.declare(new, &root.as_ref().map_or(new.root.clone(), ToString::to_string))?;

    let project = draft.validate()?;
    let starters = draft.name_tools(new, &project)?;
    let project = draft.validate()?;
    let baseline = draft.rename_entries(heir, &project)?;
    let Draft { document, path, changes, repo, .. } = draft;
    let layout = Layout::of(&repo);
    Ok(Addition { changes, config: (path, document.text()), baseline, starters, layout })
}

impl Addition {
    /// The config goes after the starters, so that their failure leaves it as it was.
    pub fn write(&self) -> Result<(), Error> {
        for (path, text) in &self.starters {
            let written =
                std::fs::File::create_new(path).and_then(|mut it| it.write_all(text.as_bytes()));
            written.map_err(Error::io("write", path))?;
        }
        let (path, text) = &self.config;
        rewrite(path, &self.layout.edited(&path.to_string_lossy(), text))?;
        let lay_out = |text| self.layout.whole(checkride_engine::baseline::FILE_NAME, text);
        self.baseline.iter().try_for_each(|(path, text)| rewrite(path, &lay_out(text)))
    }
}

impl Draft {
    /// Returns the target that takes over from a root that was checked without one.
    fn declare<'a>(&mut self, new: &'a NewTarget, root: &str) -> Result<Option<&'a String>, Error> {
        let heir = match self.implicit_pack() {
            Some(pack) if pack == new.lang && root == "." => Some(&new.name),
            Some(_) if new.root_name == new.name => {
                return Err(Error::Usage(format!(
                    "the repo's root becomes the target {:?}; give it another name with --root-name",
                    new.name
                )));
            }
            Some(pack) => {
                self.add(&new.root_name, pack, ".");
                Some(&new.root_name)
            }
            None => None,
        };
        self.add(&new.name, new.lang, root);
        self.hand_over(heir).map(|()| heir)
    }

    fn add(&mut self, name: &str, pack: Pack, root: &str) {
        self.document.add_target(name, pack.name(), root);
        self.changes.push(format!("add the {pack} target {name} at {root}"));
    }

    /// The pack that checks the root of a repo without targets, if anything there is checked.
    fn implicit_pack(&self) -> Option<Pack> {
        let Repo { config, graph, .. } = &self.repo;
        let project = &graph.plan.project;
        if !project.has_implicit_root {
            return None;
        }
        let has_tool = |check: &Check| {
            Slot::named(&check.slot).is_some_and(|slot| slot.scope == SlotScope::Target)
                && check.target.is_none()
                && (check.detected_by.is_some() || check.origin == Some(Origin::Config))
        };
        let is_custom = |entry: &CheckEntry| entry.command.is_some();
        let has_customs = config.packs.get(&Pack::Ts).is_some_and(|it| it.values().any(is_custom));
        let marked = checkride_packs::root_pack(self.repo.context().files);
        marked.or((has_customs || project.checks.iter().any(|it| has_tool(it))).then_some(Pack::Ts))
    }

    /// Writes down the new target's tools, and returns the configs that they lack.
    fn name_tools(
        &mut self,
        new: &NewTarget,
        project: &Project,
    ) -> Result<Vec<(PathBuf, &'static str)>, Error> {
        let (name, lang) = (&new.name, new.lang);
        let blessed = |slot: &str| checkride_packs::blessed_adapter(lang, slot);
        if let Some(slot) = new.add.iter().find(|slot| blessed(slot).is_none()) {
            let slots = SLOTS.iter().map(|it| it.name).filter(|it| blessed(it).is_some());
            let slots = slots.collect::<Vec<_>>().join(", ");
            return Err(Error::Usage(format!("--add cannot take {slot:?}; {lang} fills {slots}")));
        }
        let Some(index) = project.targets.iter().position(|it| it.name == *name) else {
            // A root with `*` stands for many targets, each with tools of its own.
            for slot in &new.add {
                self.set(name, slot, blessed(slot));
            }
            return Ok(Vec::new());
        };
        let root = &project.targets[index].root;
        let is_nested = lang == Pack::Terraform
            && project
                .targets
                .iter()
                .any(|it| it.pack == lang && it.root != *root && root.is_in(&it.root));
        let mut starters = Vec::new();
        for check in project.checks.iter().filter(|it| it.target == Some(index) && !it.custom) {
            let (slot, is_added) = (&check.slot, new.add.contains(&check.slot));
            if is_added && check.origin != Some(Origin::Config) {
                let adapter = check.adapter.as_deref().or(blessed(slot));
                self.set(name, slot, adapter);
                starters.extend(starters::lacking(
                    check,
                    adapter,
                    &root.under(&self.repo.request.cwd),
                ));
            } else if is_nested && RECURSIVE_SLOTS.contains(&slot.as_str()) {
                self.set(name, slot, None);
            } else if check.origin == Some(Origin::Detected) && !check.opt_in {
                self.set(name, slot, check.adapter.as_deref());
            }
        }
        starters.sort();
        starters.dedup();
        let shown =
            starters.iter().filter_map(|(it, _)| RelPath::within(&self.repo.request.cwd, it));
        self.changes.extend(shown.map(|path| format!("create {path}")));
        Ok(starters)
    }

    /// With no adapter, turns the slot off.
    fn set(&mut self, target: &str, slot: &str, adapter: Option<&str>) {
        self.document.set_check(Some(target), slot, adapter);
        self.changes.push(match adapter {
            Some(adapter) => format!("check {target}:{slot} with {adapter}"),
            None => format!("turn off {target}:{slot}, which the target around it covers"),
        });
    }
}
