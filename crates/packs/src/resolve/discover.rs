//! The targets that a repo's markers suggest.

use std::borrow::Cow;
use std::collections::BTreeSet;

use checkride_config::{CheckEntry, Checks, Config, ConfigError, TargetConfig};
use checkride_model::{Pack, RelPath, Slot, SlotScope, Target};
use globset::GlobSet;
use rayon::prelude::*;

use super::{Resolver, implicit_pack, lists, members, placed, root_pack, slots};
use crate::own::Own;
use crate::repo_info::RepoInfo;
use crate::tools::unclaimed::run::{EXEMPT, Names, is_exempt};
use crate::{Context, dependencies, globs, packs};

/// What a terraform target's tools already check in the ones inside it.
pub const RECURSIVE_SLOTS: [&str; 3] = ["format", "lint", "security"];

/// Gives a config without targets those that the repo suggests, unless that is just its root.
pub fn discover(config: &mut Config, cx: &Context<'_>) -> Result<(), ConfigError> {
    add_targets(config, &RepoInfo::new(*cx), &Pack::LANGUAGES)
}

/// With no config, each language root that the repo's own root does not cover becomes a target.
pub(super) fn with_other_roots<'c>(
    config: &'c Config,
    info: &RepoInfo<'_>,
) -> Result<Cow<'c, Config>, ConfigError> {
    let mut config = Cow::Borrowed(config);
    if config.files.is_empty() && config.targets.is_empty() {
        let packs = Pack::LANGUAGES.into_iter().filter(|it| !packs::spec(*it).markers.is_empty());
        add_targets(config.to_mut(), info, &Vec::from_iter(packs))?;
        let top = RelPath::root();
        let dirs = dependencies::npm_members(info, &top);
        members::join(config.to_mut(), info, Pack::Ts, &top, dirs);
        let implicit = implicit_pack(info.cx.files);
        config.to_mut().targets.retain(|_, it| it.lang != implicit || it.root != ".");
    }
    Ok(config)
}

/// For each directory, the slots whose tools it shows.
pub(super) fn slots_shown(
    info: &RepoInfo<'_>,
    pack: Pack,
    dirs: &[RelPath],
) -> Vec<Vec<&'static Slot>> {
    let at = |root: &RelPath| Target {
        name: String::new(),
        key: String::new(),
        pack,
        root: root.clone(),
        depends_on: Vec::new(),
        reads: None,
        discovered: true,
    };
    let (config, targets) = (Config::default(), Vec::from_iter(dirs.iter().map(at)));
    let resolver = Resolver::new(&config, info, &targets, None);
    let shown = |index| {
        let site = resolver.site(pack, Some(index));
        let is_shown = |slot: &&Slot| resolver.detect(&site, slot).is_some_and(|it| it.1.is_some());
        slots(SlotScope::Target).map(|it| it.1).filter(is_shown).collect()
    };
    (0..dirs.len()).into_par_iter().with_min_len(32).map(shown).collect()
}

/// The roots of each marked pack but the one that checks the repo's own root.
pub(super) fn other_roots(config: &Config, info: &RepoInfo<'_>) -> Vec<(Pack, RelPath)> {
    let (markers, checked) = (Markers::find(info, config), root_pack(info.cx.files));
    let is_other = |it: &Pack| Some(*it) != checked && !packs::spec(*it).markers.is_empty();
    let roots = |pack| markers.roots(pack, config).into_iter().flatten().map(move |it| (pack, it));
    Pack::LANGUAGES.into_iter().filter(is_other).flat_map(roots).collect()
}

fn add_targets(
    config: &mut Config,
    info: &RepoInfo<'_>,
    packs: &[Pack],
) -> Result<(), ConfigError> {
    let markers = Markers::find(info, config);
    let mut roots = Vec::new();
    for &pack in packs {
        roots.extend(markers.roots(pack, config)?.into_iter().map(|root| (pack, root)));
    }
    let members = markers.members(config, &roots);
    roots.extend(members.into_iter().map(|dir| (Pack::Ts, dir)));
    let implicit = (implicit_pack(info.cx.files), RelPath::root());
    if roots.iter().all(|root| *root == implicit) {
        return Ok(());
    }
    let is_inherited = |key: &String, entry: &mut CheckEntry| {
        Slot::named(key).is_some_and(|slot| slot.scope == SlotScope::Target) && !entry.from_preset
    };
    let mut inherited: Checks = config.checks.extract_if(.., is_inherited).collect();
    let mut names = Names::avoiding(config.names().cloned());
    let all = BTreeSet::from_iter(roots.iter().cloned());
    for (pack, root) in &roots {
        let mut target = target(*pack, root);
        let is_around = |dir: RelPath| all.contains(&(*pack, dir));
        if (*pack, root) == (implicit.0, &implicit.1) {
            target.checks = std::mem::take(&mut inherited);
        } else if *pack == Pack::Terraform && root.ancestors().skip(1).any(is_around) {
            let off = CheckEntry { disabled: true, ..CheckEntry::default() };
            target.checks = RECURSIVE_SLOTS.map(|slot| (slot.to_owned(), off.clone())).into();
        }
        let name = match pack {
            Pack::Bash if root.as_bytes() == b"scripts" => names.for_root(*pack, root),
            Pack::Bash => names.for_root(*pack, &RelPath::new("shell")),
            _ => names.for_root(*pack, root),
        };
        config.targets.insert(name, target);
    }
    Ok(())
}

pub(super) fn target(lang: Pack, root: &RelPath) -> TargetConfig {
    let exempt = EXEMPT.iter().chain(&["test/fixtures"]).filter(|_| lang == Pack::Bash);
    TargetConfig {
        at: Default::default(),
        lang,
        root: root.to_string(),
        include: None,
        exclude: exempt.map(|dir| format!("**/{dir}")).collect(),
        depends_on: Vec::new(),
        reads: None,
        checks: Checks::new(),
    }
}

struct Markers<'a> {
    info: &'a RepoInfo<'a>,
    ignore: GlobSet,
    files: Vec<&'a RelPath>,
}

impl<'a> Markers<'a> {
    fn find(info: &'a RepoInfo<'a>, config: &Config) -> Self {
        // `unclaimed` reports a bad glob, and a marker in a directory that no root can name.
        let ignore = globs::compile(&config.unclaimed_ignore).unwrap_or_default();
        let mut markers = Self { info, ignore, files: Vec::new() };
        markers.files = info.manifests.iter().filter(|path| markers.counts(path)).collect();
        markers
    }

    fn counts(&self, path: &RelPath) -> bool {
        let dir = path.parent().unwrap_or_default();
        can_be_named(&dir)
            && !is_exempt(&dir)
            && !globs::covers(&self.ignore, path)
            && !self.info.cx.files.is_ignored(path)
    }

    fn roots(&self, pack: Pack, config: &Config) -> Result<Vec<RelPath>, ConfigError> {
        let marked = || self.files.iter().filter(|it| packs::marked_by(it.name()) == Some(pack));
        let named = |name: &str| dirs(marked().filter(|it| it.name() == name.as_bytes()));
        let (first, second) = match pack {
            Pack::Ts if self.root_has_ts_tool(config) => (vec![RelPath::root()], Vec::new()),
            Pack::Ts => (Vec::new(), dirs(marked().filter(|it| it.as_bytes() != b"package.json"))),
            Pack::Go => (top_most(named("go.work")), named("go.mod")),
            Pack::Rust => {
                let all = dirs(marked().filter(|it| !self.is_fuzz_harness(it))).into_iter();
                let (workspaces, packages) =
                    all.partition(|dir| dependencies::is_workspace_root(self.info, pack, dir));
                (top_most(workspaces), packages)
            }
            Pack::Terraform => (named(".terraform.lock.hcl"), dirs(marked())),
            Pack::Bash => (Vec::from_iter(self.scripts_root()?), Vec::new()),
            Pack::Python | Pack::Repo => (Vec::new(), dirs(marked())),
        };
        let apart = second.into_iter().filter(|dir| !first.iter().any(|it| it.overlaps(dir)));
        let mut roots = [top_most(apart.collect()), first].concat();
        self.add_weakly_marked(pack, &mut roots);
        roots.sort();
        Ok(roots)
    }

    /// Adds each directory with a weak marker that shows one of the pack's tools. It takes the
    /// place of the roots inside it, unless one of those has tools of its own.
    fn add_weakly_marked(&self, pack: Pack, roots: &mut Vec<RelPath>) {
        let Some(is_weak) = packs::spec(pack).is_weak_marker else { return };
        let found = self.info.weak_markers.iter().filter(|path| is_weak(path.name()));
        let found = Vec::from_iter(found.filter(|path| self.counts(path)));
        let mut pending = dirs(found.iter());
        loop {
            let taken = BTreeSet::from_iter(roots.iter().cloned());
            pending.retain(|dir| !dir.ancestors().any(|it| taken.contains(&it)));
            let outer = top_most(pending.clone());
            if outer.is_empty() {
                return;
            }
            pending.retain(|dir| outer.binary_search(dir).is_err());
            for dir in self.showing_a_tool(pack, outer) {
                let inside = taken.iter().filter(|root| root.is_in(&dir)).cloned();
                if self.showing_a_tool(pack, inside.collect()).is_empty() {
                    roots.retain(|root| !root.is_in(&dir));
                    roots.push(dir);
                }
            }
        }
    }

    /// The packages that a workspace's runner checks, if they are not among `roots` yet.
    fn members(&self, config: &Config, roots: &[(Pack, RelPath)]) -> Vec<RelPath> {
        let info = self.info;
        let roots = BTreeSet::from_iter(roots.iter().filter(|it| it.0 == Pack::Ts).map(|it| &it.1));
        let is_workspace = |dir: &RelPath| dependencies::is_workspace_root(info, Pack::Ts, dir);
        let top = RelPath::root();
        let tops = BTreeSet::from_iter(roots.iter().copied().chain([&top]));
        let tops = Vec::from_iter(tops.into_iter().filter(|dir| is_workspace(dir)).cloned());
        if tops.is_empty() || !placed::is_wanted(config, info) {
            return Vec::new();
        }
        let members = Own::find(info, &tops, &can_be_named).members;
        // Only a workspace's root can hold targets of its pack.
        let is_closed =
            |dir: RelPath| (members.contains(&dir) || roots.contains(&dir)) && !is_workspace(&dir);
        let holders = BTreeSet::from_iter(roots.iter().flat_map(|it| it.ancestors()));
        let fits =
            |dir: &&RelPath| !holders.contains(dir) && !dir.ancestors().skip(1).any(is_closed);
        members.iter().filter(fits).cloned().collect()
    }

    fn showing_a_tool(&self, pack: Pack, dirs: Vec<RelPath>) -> Vec<RelPath> {
        let shown = slots_shown(self.info, pack, &dirs);
        dirs.into_iter().zip(shown).filter(|it| !it.1.is_empty()).map(|it| it.0).collect()
    }

    fn root_has_ts_tool(&self, config: &Config) -> bool {
        let cx = &self.info.cx;
        let manifests = ["package.json", "pnpm-workspace.yaml", "tsconfig.json"];
        if !manifests.iter().any(|name| cx.files.is_file(&RelPath::new(*name))) {
            return false;
        }
        let picks = config.checks.iter().chain(config.packs.get(&Pack::Ts).into_iter().flatten());
        let mut picks = picks.filter(|(_, it)| it.adapter.is_some() || it.command.is_some());
        picks.any(|(key, _)| Slot::named(key).is_some_and(|it| it.scope == SlotScope::Target))
            || !self.showing_a_tool(Pack::Ts, vec![RelPath::root()]).is_empty()
    }

    fn is_fuzz_harness(&self, manifest: &RelPath) -> bool {
        let toml = self.info.toml(&self.info.cx.absolute(manifest));
        toml.is_some_and(|toml| {
            toml.get("package").and_then(|it| it.get("metadata")?.get("cargo-fuzz")).is_some()
        })
    }

    /// The deepest directory that holds every shell script.
    fn scripts_root(&self) -> Result<Option<RelPath>, ConfigError> {
        let top = RelPath::root();
        let scripts = lists::shell_files(self.info.cx.files, &top, &target(Pack::Bash, &top))?;
        let scripts: Vec<_> =
            scripts.iter().filter_map(|it| top.resolve(it.as_encoded_bytes())).collect();
        let holds_all = |dir: &RelPath| can_be_named(dir) && scripts.iter().all(|it| it.is_in(dir));
        Ok(scripts.first().and_then(|first| first.ancestors().skip(1).find(holds_all)))
    }
}

pub(super) fn can_be_named(dir: &RelPath) -> bool {
    str::from_utf8(dir.as_bytes()).is_ok_and(|text| !text.contains(['*', '\\']))
}

fn dirs<'p>(files: impl Iterator<Item = &'p &'p RelPath>) -> Vec<RelPath> {
    let mut dirs: Vec<_> = files.filter_map(|file| file.parent()).collect();
    dirs.sort();
    dirs.dedup();
    dirs
}

/// `dirs` are sorted.
fn top_most(dirs: Vec<RelPath>) -> Vec<RelPath> {
    let is_top =
        |dir: &&RelPath| dir.ancestors().skip(1).all(|it| dirs.binary_search(&it).is_err());
    dirs.iter().filter(is_top).cloned().collect()
}
