//! Which members of a workspace can be targets without any check seeing less.

use std::collections::BTreeSet;

use checkride_config::{CheckEntry, Config, ConfigError, TargetConfig};
use checkride_model::{Check, Pack, Project, RelPath, Slot};
use serde_json::Value;

use super::discover::{can_be_named, slots_shown, target};
use super::{implicit_pack, placed, resolve};
use crate::own::Own;
use crate::parsed::Form;
use crate::repo_info::RepoInfo;
use crate::tools::unclaimed::run::{Names, is_exempt};
use crate::{Context, cargo, dependencies, packs};

/// Makes targets of the members of each workspace that `config` checks from its root.
///
/// They replace the root if they run all of its checks over the same files. Otherwise they [`join`] it.
pub fn split_workspaces(config: &mut Config, cx: &Context<'_>) -> Result<(), ConfigError> {
    let info = RepoInfo::new(*cx);
    let mut split = config.clone();
    if split.targets.is_empty() {
        split.targets.insert("app".to_owned(), target(implicit_pack(cx.files), &RelPath::root()));
    }
    let whole = resolve(&split, cx)?;
    let taken = BTreeSet::from_iter(whole.targets.iter().map(|it| (it.pack, &it.root)));
    let commanded = whole.commanded();
    for (index, root) in whole.targets.iter().enumerate() {
        let workspace = Workspace { info: &info, pack: root.pack, root: &root.root };
        let members = workspace.members(&whole);
        if members.is_empty() {
            continue;
        }
        let (mut apart, mut names) = (Config::default(), Names::avoiding(split.names().cloned()));
        for dir in &members {
            apart.targets.insert(names.for_root(root.pack, dir), target(root.pack, dir));
        }
        let own = detected(&whole, index);
        let runs_all = |parts: Project| {
            let theirs = Vec::from_iter((0..members.len()).map(|at| detected(&parts, at)));
            own.iter().all(|check| workspace.can_hand_down(check, &theirs, &members))
        };
        let replaces = members.iter().all(|dir| !taken.contains(&(root.pack, dir)))
            && own.iter().all(|check| !commanded.contains_key(&*check.name))
            && workspace.holds_only(&members)
            // Members that lie in one another cannot be targets.
            && resolve(&apart, cx).is_ok_and(runs_all);
        if replaces {
            split.targets.shift_remove(&root.name);
            split.targets.extend(apart.targets);
        } else {
            join(&mut split, &info, root.pack, &root.root, members);
        }
    }
    if !split.targets.keys().eq(whole.targets.iter().map(|it| &it.name)) {
        *config = split;
    }
    Ok(())
}

/// Adds each of a workspace's members that has a check which its root lacks, for that check alone.
pub(super) fn join(
    config: &mut Config,
    info: &RepoInfo<'_>,
    pack: Pack,
    root: &RelPath,
    mut members: Vec<RelPath>,
) {
    let of_pack = config.targets.values().filter(|it| it.lang == pack);
    let roots = of_pack.filter_map(|it| RelPath::root().resolve(&it.root));
    let mut taken = BTreeSet::from_iter(roots.filter(|it| !root.is_in(it)));
    let holders = BTreeSet::from_iter(taken.iter().flat_map(RelPath::ancestors));
    members.retain(|dir| can_be_named(dir) && !is_exempt(dir) && !holders.contains(dir));
    if members.is_empty() {
        return;
    }
    let of_root = slots_shown(info, pack, std::slice::from_ref(root)).concat();
    let is_covered = |slot: &&Slot| of_root.iter().any(|it| it.name == slot.name);
    let is_more = |slot: &&Slot| !slot.opt_in && !is_covered(slot);
    let shown = slots_shown(info, pack, &members);
    let mut joining = Vec::from_iter(members.iter().zip(shown));
    joining.retain(|(_, slots)| slots.iter().any(is_more));
    let own = match pack == Pack::Ts && !joining.is_empty() && placed::is_wanted(config, info) {
        true => {
            let dirs = [root].into_iter().chain(joining.iter().map(|it| it.0)).cloned();
            Own::find(info, &Vec::from_iter(dirs), &can_be_named)
        }
        false => Own::default(),
    };
    let scripted = BTreeSet::from_iter(own.found.iter().map(|it| (&it.dir, it.slot)));
    let mut names = Names::avoiding(config.names().cloned());
    for (dir, slots) in joining {
        let runs_elsewhere = |slot: &Slot| {
            let mut tools = own.covered.get(dir).into_iter().flatten();
            tools.any(|name| packs::spec(pack).adapter(slot.name, name).is_some())
        };
        let has_more = slots.iter().any(|slot| is_more(slot) && !runs_elsewhere(slot));
        if has_more && !dir.ancestors().any(|it| taken.contains(&it)) {
            let off = CheckEntry { disabled: true, ..CheckEntry::default() };
            let covered = slots.into_iter().filter(is_covered);
            let covered = covered.filter(|slot| !scripted.contains(&(dir, slot.name)));
            let checks = covered.map(|slot| (slot.name.to_owned(), off.clone())).collect();
            let member = TargetConfig { checks, ..target(pack, dir) };
            config.targets.insert(names.for_root(pack, dir), member);
            taken.insert(dir.clone());
        }
    }
}

/// The target's checks whose tools the repo shows.
fn detected(project: &Project, target: usize) -> Vec<&Check> {
    let checks = project.checks.iter().map(AsRef::as_ref);
    checks.filter(|it: &&Check| it.target == Some(target) && it.detected_by.is_some()).collect()
}

struct Workspace<'a> {
    info: &'a RepoInfo<'a>,
    pack: Pack,
    root: &'a RelPath,
}

impl Workspace<'_> {
    /// Sorted, and without the root. Empty if one of them cannot be a target.
    fn members(&self, project: &Project) -> Vec<RelPath> {
        let (info, cx) = (self.info, &self.info.cx);
        if !dependencies::is_workspace_root(info, self.pack, self.root) {
            return Vec::new();
        }
        let absolute = cx.absolute(self.root);
        let dirs: Option<Vec<_>> = match self.pack {
            Pack::Rust => {
                cargo::members(info, &absolute).names.keys().map(|it| cx.relative(it)).collect()
            }
            Pack::Go => {
                dependencies::go_modules(info, &absolute.join("go.work")).and_then(|used| {
                    used.iter().map(|it| cx.locate(self.root, it.as_ref()).ok()).collect()
                })
            }
            _ => {
                let of_root = project.dependencies.iter().filter(|it| {
                    it.pack == self.pack && it.manifest.parent().as_ref() == Some(self.root)
                });
                let marked = |dir: &RelPath| packs::spec(self.pack).marks(cx.files, dir);
                let dirs = of_root.filter_map(|it| it.on.clone().ok()).filter(marked);
                Some(dirs.filter(|dir| !is_exempt(dir) && !cx.files.is_ignored(dir)).collect())
            }
        };
        let mut dirs = dirs.unwrap_or_default();
        dirs.retain(|dir| dir != self.root);
        dirs.sort();
        dirs.dedup();
        let all_fit = dirs.iter().all(|dir| dir.is_in(self.root) && can_be_named(dir));
        if all_fit { dirs } else { Vec::new() }
    }

    /// Whether all of its code is in the members, and is the same code from each one's directory.
    fn holds_only(&self, members: &[RelPath]) -> bool {
        let (info, files) = (self.info, self.info.cx.files);
        let (manifest, endings): (_, &[&str]) = match self.pack {
            Pack::Rust => ("Cargo.toml", &[]),
            Pack::Go => ("go.work", &[".go"]),
            Pack::Python => ("pyproject.toml", &[".py", ".pyi", ".ipynb"]),
            _ => ("package.json", &[".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"]),
        };
        let is_source = |name: &[u8]| endings.iter().any(|end| name.ends_with(end.as_bytes()));
        let is_stray =
            |file: &RelPath| !members.iter().any(|dir| file.is_in(dir)) && !files.is_ignored(file);
        // Built alone, a crate lacks the features that its siblings turn on.
        let has_features = |dir: &RelPath| {
            let file = info.cx.absolute(&dir.join(manifest));
            let shows_one = |line: &str| line.starts_with("[features") || line.contains("optional");
            let parse =
                || Some(info.cx.text(&file).ok()?.lines().map(str::trim_start).any(shows_one));
            info.parsed(&file, Form::HasFeatures, parse).unwrap_or(true)
        };
        dependencies::only_lists_members(info, &self.root.join(manifest))
            && !files.find(self.root, &is_source).iter().any(is_stray)
            && !(self.pack == Pack::Rust && members.iter().any(has_features))
    }

    /// Whether each member runs the root's check, and no config of the root's would go unused.
    fn can_hand_down(&self, check: &Check, theirs: &[Vec<&Check>], members: &[RelPath]) -> bool {
        let is_same = |it: &&Check| (&it.slot, &it.adapter) == (&check.slot, &check.adapter);
        let needs_no_config = match check.detected_by.as_deref().unwrap_or_default() {
            "Cargo.toml" | "go.work" => true,
            "tsconfig.json" => self.references_only(members),
            sign => sign.contains(": ") && !sign.contains(": ["),
        };
        needs_no_config && theirs.iter().all(|checks| checks.iter().any(is_same))
    }

    fn references_only(&self, members: &[RelPath]) -> bool {
        let file = self.root.join("tsconfig.json");
        let json = self.info.json(&self.info.cx.absolute(&file)).unwrap_or_default();
        let is_a_member = |reference: &Value| {
            let path = reference["path"].as_str().and_then(|path| self.root.resolve(path));
            path.is_some_and(|path| {
                members.iter().any(|dir| path == *dir || path == dir.join("tsconfig.json"))
            })
        };
        dependencies::only_lists_members(self.info, &file)
            && json["references"].as_array().is_some_and(|all| all.iter().all(is_a_member))
    }
}
