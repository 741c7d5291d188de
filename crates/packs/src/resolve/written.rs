//! What the config says of each check, with its layers folded, apart from what is installed.

use checkride_config::{CheckEntry, Config, ConfigError, TargetConfig};
use checkride_model::{Check, Pack, Project, SlotScope};

use super::layers::Layers;
use super::{discover, implicit_pack, targets};
use crate::Context;
use crate::repo_info::RepoInfo;

pub struct Written {
    /// What declares each of the project's targets.
    pub targets: Vec<TargetConfig>,
    /// For each of its checks: its pack, and the entry that decides it, with the keys that cross
    /// layers.
    pub checks: Vec<(Pack, CheckEntry)>,
    /// For each of its checks: what it does, if it is a script of the repo's that runs as it is.
    pub scripts: Vec<Vec<String>>,
}

/// `project` is what `config` resolves to.
pub fn written(
    config: &Config,
    project: &Project,
    cx: &Context<'_>,
) -> Result<Written, ConfigError> {
    let info = RepoInfo::new(*cx);
    let config = &*discover::with_other_roots(config, &info)?;
    let (_, declared) = targets::expand(config, &info)?;
    let implicit = implicit_pack(cx.files);
    let of_check = |check: &Check| {
        let (key, top) = (&check.slot, config.checks.get(&check.slot));
        let own = check.target.map(|at| &declared[at].checks);
        let pack = check.target.map_or(implicit, |at| declared[at].lang);
        let (pack, layers) = match config.slot(key).map(|slot| slot.scope) {
            Some(SlotScope::Repo) => (Pack::Repo, Layers::new([top])),
            Some(SlotScope::Target) => (pack, Layers::of_slot(config, pack, own, key)),
            None if own.is_none() && top.is_some_and(|it| it.command.is_some()) => {
                let block = config.packs.get(&pack).filter(|_| declared.is_empty());
                (Pack::Repo, Layers::new([top, block.and_then(|it| it.get(key))]))
            }
            None => (pack, Layers::of_custom(config, pack, own, key)),
        };
        let entry = CheckEntry {
            timeout: layers.crossing(|it| it.timeout),
            opt_in: layers.crossing(|it| it.opt_in),
            order: layers.crossing(|it| it.order),
            tuning: layers.tuning(),
            ..layers.deciding().cloned().unwrap_or_default()
        };
        (pack, entry)
    };
    let checks = project.checks.iter().map(|check| of_check(check)).collect();
    let script = |check: &Check| {
        let words = check
            .repo_words
            .as_ref()
            .filter(|_| check.adapter.as_deref() == Some(super::SCRIPT))?;
        let variables =
            words.iter().take_while(|it| crate::assignment(it.as_ref()).is_some()).count();
        Some(crate::commands::spelt_out(&info, &check.root, &words[variables..]))
    };
    let scripts = project.checks.iter().map(|it| script(it).unwrap_or_default()).collect();
    Ok(Written { targets: declared.into_iter().cloned().collect(), checks, scripts })
}
