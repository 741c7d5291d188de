//! The checks of one slot: the config outranks the repo's commands, which outrank detection.

use std::sync::Arc;

use checkride_config::{CheckEntry, Checks, ConfigError};
use checkride_model::summary::Origin;
use checkride_model::{Action, Check, Fate, Order, Pack, Slot, SlotScope};
use rustc_hash::FxHashSet;

use super::layers::Layers;
use super::targets::slug;
use super::{Purpose, Resolver, Site};
use crate::adapter::Adapter;
use crate::own::What;
use crate::tools::tsc;

/// The adapter's name of a script or a runner that runs as it is.
pub const SCRIPT: &str = "script";

/// What may fill one of a slot's checks.
enum Filler {
    /// The config's pick, or a detected tool and what showed it.
    Default(&'static Adapter, Option<String>),
    /// An index into the repo's own checks.
    Own(usize),
}

impl Resolver<'_> {
    /// `commands` are those of the repo's that fall to this site and slot. `block` is the target's.
    pub(super) fn slot_checks(
        &self,
        site: &Site<'_>,
        slot: &Slot,
        block: Option<&Checks>,
        commands: &[usize],
        is_implied: bool,
    ) -> Result<Vec<Arc<Check>>, ConfigError> {
        let entries = |pack, key: &str| match slot.scope {
            SlotScope::Repo => Layers::new([self.config.checks.get(key)]),
            SlotScope::Target => Layers::of_slot(self.config, pack, block, key),
        };
        let layers = entries(site.pack, slot.name);
        let is_implied = is_implied || self.stand_in(site, slot).is_some();
        let deciding = layers.deciding();
        let (fillers, is_replaced) = match deciding {
            Some(entry)
                if entry.adapter.is_none() || entry.command.is_some() || entry.args.is_some() =>
            {
                (Vec::new(), true)
            }
            _ => (self.fillers(site, slot, deciding, commands), false),
        };
        if let [] | [Filler::Default(..)] = fillers[..] {
            let detected = fillers.into_iter().find_map(|filler| match filler {
                Filler::Default(adapter, signal) => Some((adapter, signal)),
                Filler::Own(_) => None,
            });
            let check = self.slot_check(site, slot, &layers, detected, is_implied)?;
            for &at in commands.iter().filter(|_| is_replaced) {
                self.placed.settle(at, fate_of(&check));
            }
            return Ok(vec![check.into()]);
        }
        let (mut checks, mut taken) = (Vec::new(), FxHashSet::default());
        for filler in fillers {
            let long = format!("{}.{}", slot.name, self.suffix(site, &filler, &mut taken));
            let key = if checks.is_empty() { slot.name } else { &long };
            let found = if let Filler::Own(at) = filler { Some(at) } else { None };
            let pack = found.map_or(site.pack, |at| self.placed.own.found[at].pack());
            let named = entries(pack, &long);
            if named.deciding().is_some_and(|it| it.command.is_some()) && !checks.is_empty() {
                let name = self.name_of(site, key);
                found.inspect(|at| self.placed.settle(*at, Fate::Checks(vec![name])));
                continue;
            }
            let layers = named.above(entries(pack, slot.name).all());
            let layers = layers.above(self.default_tuning(site, slot));
            let pick = deciding.filter(|_| pack == site.pack);
            let is_asked = found.is_some_and(|at| self.placed.own.found[at].is_asked);
            let opt_in = slot.opt_in && pick.is_none() && !is_implied && !is_asked;
            let mut check = self.blank(site, key, &layers, slot.order, opt_in);
            check.origin = Some(if pick.is_some() { Origin::Config } else { Origin::Detected });
            let entry = pick.unwrap_or(&self.no_entry);
            match filler {
                _ if layers.deciding().is_some_and(|it| it.disabled) => {
                    super::check::disable(&mut check)
                }
                Filler::Default(adapter, signal) => {
                    check.detected_by = signal;
                    self.fill(&mut check, site, adapter, entry, &layers)?;
                }
                Filler::Own(at) => self.fill_with_own(&mut check, site, at, entry, &layers)?,
            }
            found.inspect(|at| self.placed.settle(*at, fate_of(&check)));
            checks.push(check);
        }
        keep_tests_apart(&mut checks);
        Ok(checks.into_iter().map(Arc::new).collect())
    }

    /// The tool of a command that we cannot run, if the directory shows it too, and by what.
    pub(super) fn stand_in(
        &self,
        site: &Site<'_>,
        slot: &Slot,
    ) -> Option<(&'static Adapter, Option<String>)> {
        let all = Some(&self.placed.own.partly_read).filter(|it| !it.is_empty())?;
        let adapter = all.get(&(site.pack, site.root.clone(), slot.name))?[0];
        let sign = self.sign_of(site, adapter);
        (sign.is_some() || adapter.detect.is_empty()).then_some((adapter, sign))
    }

    /// In order: the first has the slot's own name.
    fn fillers(
        &self,
        site: &Site<'_>,
        slot: &Slot,
        pick: Option<&CheckEntry>,
        commands: &[usize],
    ) -> Vec<Filler> {
        let own = &self.placed.own;
        let name_of = |at: usize| own.found[at].adapter().map(|it| it.name);
        let picked = pick
            .and_then(|it| crate::packs::spec(site.pack).adapter(slot.name, it.adapter.as_ref()?));
        let mut commands = commands.to_vec();
        if let Some(picked) = picked {
            let is_other = |at: &mut usize| {
                own.found[*at].pack() == site.pack && name_of(*at) != Some(picked.name)
            };
            for at in commands.extract_if(.., is_other) {
                let cause = format!(
                    "the config picks {} for {}",
                    picked.name,
                    self.name_of(site, slot.name)
                );
                self.placed.settle(at, Fate::Lacking(cause));
            }
        }
        let here =
            |at: &&usize| own.found[**at].dir == site.root && own.found[**at].pack() == site.pack;
        let here = Vec::from_iter(commands.iter().filter(here).copied());
        // A script has no fixer, so `fix` still wants the detected tool's.
        let is_main =
            |at: &usize| matches!(own.found[*at].what, What::Opaque { is_main: true, .. });
        // A check of a lock or of the docs says nothing of which linters the repo wants.
        let lints_code = |at: &usize| own.found[*at].adapter().is_none_or(|it| it.parse.is_some());
        let mut defaults = match picked {
            _ if self.purpose == Purpose::Check && here.iter().any(is_main) => Vec::new(),
            Some(adapter) => vec![(adapter, None)],
            None if slot.name == "lint" && !here.iter().any(lints_code) => {
                self.detect_all(site, slot)
            }
            None => {
                let stand_in = self.stand_in(site, slot).filter(|_| slot.name != "lint");
                Vec::from_iter(stand_in.or_else(|| self.detect(site, slot)))
            }
        };
        commands.sort_by_key(|at| slot.name == "lint" && !lints_code(at));
        if let Some((first, _)) = defaults.first()
            && let Some(&same) = here.iter().find(|at| name_of(**at) == Some(first.name))
        {
            commands.sort_by_key(|at| *at != same);
        }
        let partly_read = || own.partly_read.get(&(site.pack, site.root.clone(), slot.name));
        let is_outranked = |adapter: &Adapter| {
            let displaces = |at: &usize| match own.found[*at].what {
                What::Opaque { .. } => false,
                _ if name_of(*at) == Some(adapter.name) => {
                    partly_read().is_none_or(|all| all.iter().all(|it| it.name != adapter.name))
                }
                // It cannot read the components for which another tool was detected.
                _ if name_of(*at) == Some(tsc::ADAPTER.name) => false,
                _ => slot.name != "lint" && own.found[*at].is_asked && partly_read().is_none(),
            };
            let runs_elsewhere = || {
                own.covered.get(&site.root).is_some_and(|all| all.contains(&adapter.name))
                    || site.pack == Pack::Ts
                        && own.handed_down.contains(&(site.root.clone(), slot.name))
            };
            here.iter().any(displaces)
                || picked.is_none() && self.purpose == Purpose::Check && runs_elsewhere()
        };
        defaults.retain(|(adapter, _)| !is_outranked(adapter));
        let defaults =
            defaults.into_iter().map(|(adapter, signal)| Filler::Default(adapter, signal));
        defaults.chain(commands.into_iter().map(Filler::Own)).collect()
    }

    /// Its tool's name. Where that is taken, its directory, job or script tells it apart.
    fn suffix(&self, site: &Site<'_>, filler: &Filler, taken: &mut FxHashSet<String>) -> String {
        let (tool, label) = match filler {
            Filler::Default(adapter, _) => (adapter.name, String::new()),
            Filler::Own(at) => {
                let found = &self.placed.own.found[*at];
                let tool = found.adapter().map_or(SCRIPT, |it| it.name);
                let label =
                    if found.dir == site.root { found.label.as_bytes() } else { found.dir.name() };
                let label = slug(&label[..label.len().min(40)]);
                let is_new =
                    |word: &&str| *word != found.slot && tool.split('-').all(|it| it != *word);
                (tool, Vec::from_iter(label.split('-').filter(is_new)).join("-"))
            }
        };
        let long = match (tool, &*label) {
            (_, "") => tool.to_owned(),
            (SCRIPT, _) => label,
            _ => format!("{tool}-{label}"),
        };
        let short = (tool != SCRIPT || taken.is_empty()).then(|| tool.to_owned());
        let numbered = (2..).map(|count| format!("{long}-{count}"));
        let mut all = short.into_iter().chain([long.clone()]).chain(numbered);
        all.find(|it| taken.insert(it.clone())).expect("the numbers never end")
    }

    fn fill_with_own(
        &self,
        check: &mut Check,
        site: &Site<'_>,
        at: usize,
        entry: &CheckEntry,
        layers: &Layers<'_>,
    ) -> Result<(), ConfigError> {
        let found = &self.placed.own.found[at];
        let site = &self.site_of(found, site);
        check.root = found.dir.clone();
        check.pack =
            (self.names_packs || !matches!(site.pack, Pack::Ts | Pack::Repo)).then_some(site.pack);
        check.detected_by = Some(found.origin.clone());
        check.repo_words = Some(found.words());
        if found.goes_first && layers.crossing(|it| it.order).is_none() {
            check.order = Order::Wave(-1.0);
        }
        if !found.outputs.is_empty() && check.tuning.outputs.is_none() {
            Arc::make_mut(&mut check.tuning).outputs = Some(found.outputs.clone());
        }
        if let What::Opaque { words, .. } = &found.what {
            let (command, args) = (Some(words[0].clone()), Some(words[1..].to_vec()));
            let shown =
                words.strip_prefix(&["pnpm".to_owned()]).map_or(&words[..], |it| match &*it[0] {
                    "run" | "exec" => &it[1..],
                    _ => &words[..],
                });
            let description = Some(format!("The repo's own `{}`", shown.join(" ")));
            let name = Some(SCRIPT.to_owned());
            let entry = CheckEntry { command, args, name, description, ..CheckEntry::default() };
            check.cached_by_default = true;
            return self.fill_with_command(check, site, &entry, layers);
        }
        let adapter = found.adapter().expect("the rest have one");
        self.fill(check, site, adapter, entry, layers)?;
        let (head, verb) = (adapter.run.head(), found.invocation().and_then(|it| it.verb));
        if let Some(((tool, _), verb)) = head.rsplit_once(' ').zip(verb) {
            check.description = check.description.replace(head, &format!("{tool} {verb}"));
        }
        if let Action::Spawn(command) = &mut check.action {
            command.is_optional = found.is_optional && check.origin != Some(Origin::Config);
        }
        if let Action::Refuse(cause) = &check.action
            && found.invocation().is_some_and(|it| it.is_fetched)
            && adapter.run.tool().is_some_and(|tool| cause.starts_with(&format!("{tool} ")))
            && !cause.contains("is not pinned")
            && check.origin != Some(Origin::Config)
            && self.sign_of(site, adapter).is_none()
        {
            // The repo never asks anyone to install it.
            check.action = Action::Skip(cause.lines().next().unwrap_or_default().to_owned());
        }
        Ok(())
    }
}

fn fate_of(check: &Check) -> Fate {
    match &check.action {
        Action::Skip(cause) if cause != super::NO_FILES => Fate::Lacking(cause.clone()),
        _ => Fate::Checks(vec![check.name.clone()]),
    }
}

/// Two runs of one suite would share its ports and scratch files.
fn keep_tests_apart(checks: &mut [Check]) {
    let has_several = checks.len() > 1;
    for check in checks.iter_mut().filter(|it| has_several && it.role() == "test") {
        if let Action::Spawn(command) = &mut check.action
            && command
                .lock
                .as_ref()
                .is_none_or(|lock| !lock.ends_with(':') && !lock.starts_with("cargo"))
        {
            command.lock = Some(format!("coverage:{}", check.root));
        }
    }
}
