//! Turns a config and a checkout into targets, and exactly what each of their checks would do.

mod check;
mod clashes;
mod command;
mod defaults;
mod detect;
mod discover;
mod inputs;
mod layers;
mod lists;
mod members;
mod own;
mod placed;
mod repo_wide;
mod slot;
pub(crate) mod targets;
mod unchecked;
mod written;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;

use checkride_config::{CheckEntry, Checks, Config, ConfigError, TargetConfig};
use checkride_model::summary::Origin;
use checkride_model::{
    Action, Check, Globs, Inputs, Pack, Project, RelPath, SLOTS, Slot, SlotScope, Target, Tuning,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::command::DEFAULT_TIMEOUT_SECONDS;
pub(crate) use self::command::{Draft, open};
pub(crate) use self::detect::Probe;
pub use self::discover::{RECURSIVE_SLOTS, discover};
use self::layers::Layers;
pub(crate) use self::lists::has_shell_shebang;
pub use self::members::split_workspaces;
use self::placed::Placed;
pub use self::slot::SCRIPT;
pub use self::unchecked::unchecked;
pub use self::written::{Written, written};
use crate::own::Found;
use crate::pins::Pins;
use crate::repo_info::RepoInfo;
use crate::{Consumer, Context, dependencies, node, packs};

pub fn resolve(config: &Config, cx: &Context<'_>) -> Result<Project, ConfigError> {
    resolve_as(&Consumer::default(), config, cx)
}

/// As [`resolve`], for someone who did not write the repo.
pub fn resolve_as(
    consumer: &Consumer,
    config: &Config,
    cx: &Context<'_>,
) -> Result<Project, ConfigError> {
    resolve_for(Purpose::Check, consumer, config, cx)
}

/// As [`resolve`], with each check's fixer as its action. A check that has none is skipped.
pub fn resolve_fixes(config: &Config, cx: &Context<'_>) -> Result<Project, ConfigError> {
    resolve_for(Purpose::Fix, &Consumer::default(), config, cx)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Check,
    Fix,
}

const NO_FIXER: &str = "it has no fixer";
const NO_FILES: &str = "no files matched";

fn resolve_for(
    purpose: Purpose,
    consumer: &Consumer,
    config: &Config,
    cx: &Context<'_>,
) -> Result<Project, ConfigError> {
    let mut info = RepoInfo::new(*cx);
    info.consumer = consumer.clone();
    let implicit = config.targets.is_empty().then(|| implicit_pack(cx.files));
    let config = &*discover::with_other_roots(config, &info)?;
    let (targets, declared) = targets::expand(config, &info)?;
    layers::validate(config, implicit)?;
    config.defaults.iter().try_for_each(|defaults| layers::validate(defaults, None))?;
    let resolve_checks = || {
        let resolver = Resolver {
            purpose,
            declared: &declared,
            target_slots: target_slots(config, consumer.selects_by_config && implicit.is_none()),
            placed: placed::find(config, &info, &targets),
            ..Resolver::new(config, &info, &targets, implicit)
        };
        resolver.checks().map(|checks| (checks, resolver.placed))
    };
    let (checks, dependencies) =
        rayon::join(resolve_checks, || dependencies::find(&info, &targets));
    let (mut checks, mut placed) = checks?;
    inputs::add_nested_repos(&mut checks, &dependencies, cx.files);
    let unread = std::mem::take(&mut placed.own.unread);
    let (commands, has_implicit_root) = (placed::with_fates(placed, &checks), implicit.is_some());
    let broken_manifests = dependencies::broken(&info, &targets, &dependencies);
    if purpose == Purpose::Check {
        broken_manifests.iter().for_each(|(file, error)| refuse_unseen(&mut checks, file, error));
    }
    Ok(Project {
        checks,
        targets,
        dependencies,
        has_implicit_root,
        commands,
        unread,
        broken_manifests,
    })
}

/// A manifest that cannot be parsed may name a tool for a slot that seems to have none.
fn refuse_unseen(checks: &mut [Arc<Check>], manifest: &RelPath, error: &str) {
    let is_uncertain = |it: &&mut Arc<Check>| {
        it.has_no_tool()
            && matches!(&*it.slot, "types" | "lint" | "test")
            && manifest.parent().as_ref() == Some(&it.root)
    };
    for check in checks.iter_mut().filter(is_uncertain) {
        Arc::make_mut(check).action = Action::Refuse(format!(
            "{manifest} cannot be parsed ({error}), so its checks cannot be found. Fix it, or set \
             the slots that have no tool to false"
        ));
    }
}

fn packs_below(targets: &[Target]) -> FxHashMap<RelPath, BTreeSet<Pack>> {
    let mut packs: FxHashMap<_, BTreeSet<_>> = FxHashMap::default();
    for target in targets {
        for dir in target.root.ancestors() {
            packs.entry(dir).or_default().insert(target.pack);
        }
    }
    packs
}

/// The first pack with a marker at the repo's root, else with a weak one.
pub fn root_pack(files: &dyn checkride_model::Files) -> Option<Pack> {
    let top = RelPath::root();
    let first = |marks: fn(&packs::Spec, _, _) -> bool| {
        Pack::LANGUAGES.into_iter().find(|pack| marks(packs::spec(*pack), files, &top))
    };
    first(packs::Spec::has_marker).or_else(|| first(packs::Spec::marks))
}

/// The pack of a repo that declares no targets.
pub fn implicit_pack(files: &dyn checkride_model::Files) -> Pack {
    root_pack(files).unwrap_or(Pack::Ts)
}

struct Resolver<'a> {
    purpose: Purpose,
    config: &'a Config,
    info: &'a RepoInfo<'a>,
    targets: &'a [Target],
    /// What declares each target.
    declared: &'a [&'a TargetConfig],
    /// The pack that checks the root, if the config declares no targets.
    implicit: Option<Pack>,
    /// Whether summary rows say which pack they belong to.
    names_packs: bool,
    has_rust: bool,
    /// For each directory, the packs of the targets at or below it.
    packs_below: FxHashMap<RelPath, BTreeSet<Pack>>,
    /// Stands in for the entry of a detected tool.
    no_entry: CheckEntry,
    /// Each with whether a flag or an entry can select it, and whether another check may.
    target_slots: Vec<(usize, &'static Slot, bool, bool)>,
    placed: Placed,
}

/// A place where checks run: a target, the implicit root, or the repo as a whole.
struct Site<'a> {
    pack: Pack,
    root: RelPath,
    /// An index into the targets.
    target: Option<usize>,
    /// What `{out}` stands for.
    out: OsString,
    pins: Pins<'a>,
    /// Rules out names in `root`. Detection asks for dozens, most of them absent.
    may_hold: Box<dyn Fn(&str) -> bool + 'a>,
    package: OnceCell<Arc<node::Place>>,
    /// The lockfiles, toolchain pins and installs that count for all its checks.
    pinned_by: Vec<Globs>,
    /// Whether a target of another pack lies inside it, and so outside its open checks' scopes.
    holds_other_packs: bool,
    /// What its empty slots share.
    no_inputs: Arc<Inputs>,
    no_tuning: Arc<Tuning>,
    /// The one command of the repo's that it is for.
    command: Option<&'a Found>,
}

/// A check, and where it falls among the kinds of check: a slot's index, or past them if custom.
type Ranked = (usize, Arc<Check>);

const REPO_CUSTOM: usize = SLOTS.len();
const TARGET_CUSTOM: usize = SLOTS.len() + 1;

impl<'a> Resolver<'a> {
    /// It can detect tools, and has no slots to fill.
    fn new(
        config: &'a Config,
        info: &'a RepoInfo<'a>,
        targets: &'a [Target],
        implicit: Option<Pack>,
    ) -> Self {
        Self {
            purpose: Purpose::Check,
            config,
            info,
            targets,
            declared: &[],
            implicit,
            names_packs: implicit != Some(Pack::Ts) || !targets.is_empty(),
            has_rust: implicit == Some(Pack::Rust)
                || targets.iter().any(|it| it.pack == Pack::Rust),
            packs_below: packs_below(targets),
            no_entry: CheckEntry::default(),
            target_slots: Vec::new(),
            placed: Placed::default(),
        }
    }

    fn checks(&self) -> Result<Vec<Arc<Check>>, ConfigError> {
        let implicit = self.implicit;
        let mut sites = vec![self.repo_checks(implicit)];
        sites.extend(implicit.map(|pack| self.target_checks(&self.site(pack, None), None)));
        sites.par_extend(self.declared.par_iter().enumerate().with_min_len(32).map(
            |(index, it)| self.target_checks(&self.site(it.lang, Some(index)), Some(&it.checks)),
        ));
        let mut ranked = Vec::new();
        for site in sites {
            ranked.append(&mut site?);
        }
        if implicit.is_none() {
            let repo_wide = self.repo_wide_checks(&ranked)?;
            ranked.splice(..0, repo_wide);
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut checks = Vec::from_iter(ranked.into_iter().map(|(_, check)| check));
        placed::add_needs(&mut checks, &self.placed);
        clashes::keep_out_of_cache(&mut checks);
        Ok(checks)
    }

    fn site(&self, pack: Pack, target: Option<usize>) -> Site<'a> {
        let cx = &self.info.cx;
        let (root, out) = match target.map(|index| &self.targets[index]) {
            Some(target) => (target.root.clone(), cx.out.join(&target.name).into()),
            None if cx.out_given || !self.targets.is_empty() => (RelPath::root(), cx.out.into()),
            None => (RelPath::root(), ".check".into()),
        };
        let mut site = self.site_at(pack, root, target, out);
        if !self.names_packs {
            site.pins.keep_to_node();
        }
        site
    }

    /// Where a command of the repo's runs, which `holder` has the check of.
    fn site_of<'s>(&'s self, command: &'s Found, holder: &Site<'_>) -> Site<'s> {
        let (root, mut out) = (command.dir.clone(), holder.out.clone());
        if root != holder.root && holder.target.is_none() {
            out = self.info.cx.out.into();
        }
        Site { command: Some(command), ..self.site_at(command.pack(), root, holder.target, out) }
    }

    fn site_at(&self, pack: Pack, root: RelPath, target: Option<usize>, out: OsString) -> Site<'a> {
        let cx = &self.info.cx;
        let pins = Pins::at(self.info, pack, &root, self.config.require_pins);
        let may_hold = cx.files.may_hold(&root);
        let pinned_by = inputs::pinned_by(self.info, pack, &root);
        let is_other = |inner: &Pack| *inner != pack;
        let holds_other_packs = target.is_some()
            && self.packs_below.get(&root).is_some_and(|it| it.iter().any(is_other));
        let (no_inputs, no_tuning) = Default::default();
        Site {
            pack,
            root,
            target,
            out,
            pins,
            may_hold,
            package: OnceCell::new(),
            pinned_by,
            holds_other_packs,
            no_inputs,
            no_tuning,
            command: None,
        }
    }

    fn repo_checks(&self, implicit: Option<Pack>) -> Result<Vec<Ranked>, ConfigError> {
        let site = self.site(Pack::Repo, None);
        let mut checks = Vec::new();
        for (rank, slot) in
            slots(SlotScope::Repo).filter(|it| self.config.slot(it.1.name).is_some())
        {
            let all =
                self.slot_checks(&site, slot, None, self.placed.at(None, slot.name), false)?;
            checks.extend(all.into_iter().map(|check| (rank, check)));
        }
        let root_block = implicit.and_then(|pack| self.config.packs.get(&pack));
        for (key, entry) in &self.config.checks {
            if entry.command.is_some() && self.config.slot(key).is_none() {
                let layers = Layers::new([Some(entry), root_block.and_then(|it| it.get(key))]);
                checks.extend(
                    self.custom_check(&site, key, &layers)?.map(|it| (REPO_CUSTOM, it.into())),
                );
            }
        }
        Ok(checks)
    }

    /// `own` is the target's block; the implicit root has none.
    fn target_checks(
        &self,
        site: &Site<'_>,
        own: Option<&Checks>,
    ) -> Result<Vec<Ranked>, ConfigError> {
        let block = self.config.packs.get(&site.pack);
        let blocks = || block.into_iter().chain(own);
        let mut checks = Vec::new();
        for &(rank, slot, is_reachable, may_be_implied) in &self.target_slots {
            if self.leaves_to_repo(site, slot.name, own) {
                continue;
            }
            let commands = self.placed.at(site.target, slot.name);
            let shared = may_be_implied.then(|| self.completes(site, slot, &checks)).flatten();
            let is_implied = shared.is_some();
            let is_run = || !commands.is_empty() || self.stand_in(site, slot).is_some();
            if !is_reachable && !is_implied && !is_run() {
                continue;
            }
            let has_row = own.is_none()
                || !commands.is_empty()
                || packs::spec(site.pack).adapters_for(slot.name).next().is_some()
                || blocks().any(|block| block.contains_key(slot.name));
            if has_row {
                let mut all = self.slot_checks(site, slot, own, commands, is_implied)?;
                if let Some((flags, [check])) = shared.zip(Some(&mut all[..]))
                    && check.origin == Some(Origin::Detected)
                    && commands.is_empty()
                    && let Action::Spawn(command) = &mut Arc::make_mut(check).action
                {
                    command.argv.extend(flags.into_iter().map(Into::into));
                }
                checks.extend(all.into_iter().map(|check| (rank, check)));
            }
        }
        let only_own = own
            .into_iter()
            .flat_map(|own| own.keys())
            .filter(|key| block.is_none_or(|block| !block.contains_key(*key)));
        for key in block.into_iter().flat_map(|block| block.keys()).chain(only_own) {
            if self.config.slot(key).is_none() {
                let layers = Layers::of_custom(self.config, site.pack, own, key);
                checks.extend(
                    self.custom_check(site, key, &layers)?.map(|it| (TARGET_CUSTOM, it.into())),
                );
            }
        }
        Ok(checks)
    }

    /// If the slot checks what one of the site's earlier checks leaves out, the flags that they share.
    fn completes(&self, site: &Site<'_>, slot: &Slot, earlier: &[Ranked]) -> Option<Vec<String>> {
        let adapters = packs::spec(site.pack).adapters.iter();
        let mut all =
            adapters.filter_map(|it| it.completes.as_ref().filter(|_| it.slot == slot.name));
        all.find_map(|it| {
            let runs =
                |check: &Check| !check.opt_in && check.adapter.as_deref() == Some(it.adapter.name);
            let (_, check) = earlier.iter().find(|(_, check)| runs(check))?;
            let words = check.repo_words.as_deref().unwrap_or_default();
            (it.is_due)(self.info, &site.root).then(|| crate::flags::only(words, it.shares))
        })
    }
}

/// With `only_reachable`, a slot is selectable if it is not opt-in, or an entry has it as its key or
/// may need it.
fn target_slots(config: &Config, only_reachable: bool) -> Vec<(usize, &'static Slot, bool, bool)> {
    let of_targets = config.targets.values().map(|target| &target.checks);
    let entries = of_targets.chain(config.packs.values()).chain([&config.checks]).flatten();
    let mut keys = FxHashSet::default();
    let mut wants_all = !only_reachable || config.defaults.is_some();
    for (key, entry) in entries {
        keys.insert(key.as_str());
        wants_all |= entry.tuning.needs.is_some();
    }
    let is_wanted = |slot: &Slot| wants_all || !slot.opt_in || keys.contains(slot.name);
    let may_be_implied = |slot: &Slot| {
        packs::adapters().any(|(_, it)| it.slot == slot.name && it.completes.is_some())
    };
    let all = slots(SlotScope::Target);
    all.map(|(rank, it)| (rank, it, is_wanted(it), it.opt_in && may_be_implied(it))).collect()
}

fn slots(scope: SlotScope) -> impl Iterator<Item = (usize, &'static Slot)> {
    SLOTS.iter().enumerate().filter(move |(_, slot)| slot.scope == scope)
}
