//! Which tool a directory shows that it uses.

use std::cell::OnceCell;
use std::sync::Arc;

use checkride_model::{RelPath, Slot};

use super::{Resolver, Site};
use crate::adapter::{Adapter, Signal};
use crate::repo_info::RepoInfo;
use crate::tools::unclaimed::run::is_exempt;
use crate::{node, packs, python};

/// A directory, and the tool whose signals are sought in it.
#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    pub info: &'a RepoInfo<'a>,
    pub dir: &'a RelPath,
    tool: &'static str,
    may_hold: &'a dyn Fn(&str) -> bool,
    package: &'a OnceCell<Arc<node::Place>>,
}

impl Resolver<'_> {
    /// The slot's first adapter with a signal, else its first with a hint, and what showed it.
    pub(super) fn detect(
        &self,
        site: &Site<'_>,
        slot: &Slot,
    ) -> Option<(&'static Adapter, Option<String>)> {
        let signalled = candidates(site, slot).find_map(|adapter| {
            let seen = self.first_seen(site, adapter, adapter.detect);
            (seen.is_some() || adapter.detect.is_empty()).then_some((adapter, seen))
        });
        let hinted = |it: &'static Adapter| Some((it, Some(self.first_seen(site, it, it.hints)?)));
        signalled.or_else(|| candidates(site, slot).find_map(hinted))
    }

    /// That one, and then each other that the directory shows.
    pub(super) fn detect_all(
        &self,
        site: &Site<'_>,
        slot: &Slot,
    ) -> Vec<(&'static Adapter, Option<String>)> {
        let Some(first) = self.detect(site, slot) else { return Vec::new() };
        let name = first.0.name;
        let others = candidates(site, slot).filter(|it| it.name != name);
        let others = others.filter_map(|it| Some((it, Some(self.sign_of(site, it)?))));
        [first].into_iter().chain(others).collect()
    }

    pub(super) fn sign_of(&self, site: &Site<'_>, adapter: &Adapter) -> Option<String> {
        [adapter.detect, adapter.hints].iter().find_map(|it| self.first_seen(site, adapter, it))
    }

    fn first_seen(&self, site: &Site<'_>, adapter: &Adapter, signals: &[Signal]) -> Option<String> {
        let (info, tool) = (self.info, adapter.run.tool()?);
        let probe =
            Probe { info, dir: &site.root, tool, may_hold: &site.may_hold, package: &site.package };
        signals.iter().find_map(|signal| self.seen(site, probe, signal))
    }

    fn seen(&self, site: &Site<'_>, probe: Probe<'_>, signal: &Signal) -> Option<String> {
        let package = || probe.package();
        let on_npm = || node::package_of(probe.tool);
        match *signal {
            Signal::File(name) => probe.first_file(&[name]),
            Signal::Files(names) => probe.first_file(names),
            Signal::Dependency => {
                package().lists(on_npm()).then(|| format!("package.json: {}", on_npm()))
            }
            Signal::Script(name) => {
                package().has_script(name).then(|| format!("package.json: scripts.{name}"))
            }
            Signal::Key(name) => probe.key(name),
            Signal::Table(file, name) => probe.table(file, name),
            Signal::Section(file, name) => probe.section(file, name),
            Signal::Requirement => probe.requirement(),
            Signal::Pin => site.pins.declaration(probe.tool),
            Signal::IfListed(signal) => {
                package().declaring(on_npm()).and_then(|_| self.seen(site, probe, signal))
            }
            Signal::Above(signals) => self.seen_above(site, probe, signals),
            Signal::Own(find) => find(probe),
        }
    }

    /// A target of the same pack around this one runs the tool on both.
    fn seen_above(&self, site: &Site<'_>, probe: Probe<'_>, signals: &[Signal]) -> Option<String> {
        let parent = probe.dir.parent()?;
        self.info.signals_above.get(&(probe.tool, parent.clone()), || {
            if self.targets.iter().any(|it| it.pack == site.pack && parent.is_in(&it.root)) {
                return None;
            }
            parent.ancestors().zip(1..).find_map(|(dir, steps)| {
                let may_hold = self.info.cx.files.may_hold(&dir);
                let probe =
                    Probe { dir: &dir, may_hold: &may_hold, package: &OnceCell::new(), ..probe };
                let seen = signals.iter().find_map(|signal| self.seen(site, probe, signal))?;
                Some("../".repeat(steps) + &seen)
            })
        })
    }
}

fn candidates(site: &Site<'_>, slot: &Slot) -> impl Iterator<Item = &'static Adapter> {
    let all = packs::spec(site.pack).adapters_for(slot.name);
    all.filter(|it| it.run.tool().is_none_or(|tool| site.pins.could_provide(tool)))
}

impl<'a> Probe<'a> {
    pub fn package(&self) -> &'a node::Place {
        self.package.get_or_init(|| node::Place::at(self.info, self.dir))
    }

    pub fn has(&self, name: &str) -> bool {
        (name.contains('/') || (self.may_hold)(name))
            && self.info.cx.files.is_file(&self.dir.join(name))
    }

    pub fn first_file(&self, names: &[&str]) -> Option<String> {
        names.iter().find(|name| self.has(name)).map(|&name| name.to_owned())
    }

    /// Whether the file is there, and its text passes. One that cannot be read may say anything,
    /// so the tool runs and says what is wrong.
    pub fn says(&self, name: &str, passes: impl FnOnce(&str) -> bool) -> bool {
        let cx = &self.info.cx;
        self.has(name)
            && cx.text(&cx.absolute(&self.dir.join(name))).ok().is_none_or(|it| passes(&it))
    }

    pub fn key(&self, name: &str) -> Option<String> {
        self.package().has_key(name).then(|| format!("package.json: [{name}]"))
    }

    pub fn requirement(&self) -> Option<String> {
        let file = python::file_that_lists(self.info, self.dir, self.tool)?;
        Some(format!("{file}: {}", self.tool))
    }

    /// The files below that are the repo's own, and whose name `wanted` accepts.
    pub fn files(&self, wanted: checkride_model::Wanted) -> impl Iterator<Item = RelPath> {
        let mut found = self.info.cx.files.find(self.dir, wanted);
        found.sort_unstable();
        found.into_iter().filter(move |it| self.owns(it))
    }

    /// Whether a file below is the repo's own.
    pub fn owns(&self, file: &RelPath) -> bool {
        !is_exempt(&self.below(file)) && !self.info.cx.files.is_ignored(file)
    }

    /// The directories between this one and a file below it.
    pub fn dirs_down_to(&self, file: &RelPath) -> impl Iterator<Item = RelPath> {
        file.ancestors().skip(1).take_while(move |dir| dir != self.dir)
    }

    pub fn below(&self, file: &RelPath) -> RelPath {
        RelPath::new(file.below(self.dir).unwrap_or_default())
    }

    /// In a file that cannot be parsed the name alone counts, so that the tool runs and says why.
    fn table(&self, file: &str, name: &str) -> Option<String> {
        let path = self.has(file).then(|| self.info.cx.absolute(&self.dir.join(file)))?;
        let Some(all) = self.info.toml(&path) else {
            return self.says(file, |text| text.contains(name)).then(|| file.to_owned());
        };
        let mut table = name.split('.').try_fold(&*all, |table, key| table.get(key)?.as_table())?;
        let mut header = name.to_owned();
        while table.values().all(toml::Value::is_table)
            && let Some((name, toml::Value::Table(inner))) = table.iter().next()
        {
            (header, table) = (format!("{header}.{name}"), inner);
        }
        Some(format!("{file}: [{header}]"))
    }

    fn section(&self, file: &str, name: &str) -> Option<String> {
        let opens = |line: &str| {
            let header = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            header.is_some_and(|(header, _)| header == name)
        };
        self.says(file, |text| text.lines().any(opens)).then(|| format!("{file}: [{name}]"))
    }
}
