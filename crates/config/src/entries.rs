//! The rules for check entries, which depend on an entry's name, its form and its block.

use std::collections::BTreeSet;

use checkride_model::{SLOTS, SlotScope, Tuning, suggest};

use crate::extends::Merged;
use crate::node::{Member, Node};
use crate::suggest::hint;
use crate::types::slot_named;
use crate::values::{Text, unfit_as_file};
use crate::written::{Block, Entry, Fields};
use crate::{CheckEntry, Checks, ConfigError};

/// Keys that would do nothing in another form of entry, which must not pass in silence.
const COMMAND_KEYS: [&str; 3] = ["name", "detect", "skipExitCode"];
const ADAPTER_KEYS: [&str; 4] = ["exclude", "allowlist", "profile", "exemplars"];
const TOOL_KEYS: [&str; 5] = ["args", "changedArgs", "fixArgs", "outputFile", "description"];

pub struct Rules<'a> {
    merged: &'a Merged,
    /// The custom checks that some block of the merged config defines.
    customs: BTreeSet<&'a str>,
    has_custom_schema: bool,
}

impl<'a> Rules<'a> {
    pub fn new(merged: &'a Merged, has_custom_schema: bool) -> Self {
        Self { merged, customs: custom_names(&merged.node).collect(), has_custom_schema }
    }

    /// The top-level `checks`.
    pub fn top_block(&self, block: Option<Block>) -> Result<Checks, ConfigError> {
        let top = &self.merged.node;
        let checks = self.block(block, top)?;
        let picks_for_targets = |name: &str, entry: &CheckEntry| {
            top.member("targets").is_some()
                && self.scope(name) == Some(SlotScope::Target)
                && entry.adapter.is_some()
                && !entry.from_preset
        };
        match checks.iter().find(|(name, entry)| picks_for_targets(name, entry)) {
            Some((name, entry)) => Err(entry.at.error(format!(
                "with targets, the tool for {name:?} depends on the pack; \
                 move this entry to a target's \"checks\" or to packs.<pack>.checks, \
                 or give it only a \"command\", to run once for the whole repo"
            ))),
            None => Ok(checks),
        }
    }

    /// The `checks` of `holder`, a pack block or a target.
    pub fn nested_block(&self, block: Option<Block>, holder: &Node) -> Result<Checks, ConfigError> {
        match entries_of(holder).find(|(name, _)| self.scope(name) == Some(SlotScope::Repo)) {
            Some((name, member)) => Err(member.key.error(format!(
                "{name:?} runs once for the whole repo; move it to the top-level \"checks\""
            ))),
            None => self.block(block, holder),
        }
    }

    fn scope(&self, name: &str) -> Option<SlotScope> {
        slot_named(name, self.has_custom_schema).map(|slot| slot.scope)
    }

    fn block(&self, block: Option<Block>, holder: &Node) -> Result<Checks, ConfigError> {
        let written = block.unwrap_or_default().into_iter().zip(entries_of(holder));
        written
            .map(|((name, entry), (_, member))| {
                let entry = self.convert(entry, member);
                if self.scope(&name).is_none() {
                    self.check_custom_name(&name, &entry, member)?;
                }
                check_form(&entry, &member.node, self.merged.is_defaults)?;
                Ok((name, entry))
            })
            .collect()
    }

    fn check_custom_name(
        &self,
        name: &str,
        entry: &CheckEntry,
        member: &Member,
    ) -> Result<(), ConfigError> {
        if let Some(flaw) = unfit_as_file(name, ".json") {
            let message = format!("a check's name is also its files' name, and {name:?} {flaw}");
            return Err(member.key.error(message + "; rename it"));
        }
        let slots = SLOTS.map(|slot| slot.name);
        let is_in_a_slot = name.split_once('.').is_some_and(|(slot, _)| slots.contains(&slot));
        let is_meant = if is_in_a_slot {
            // The repo's own commands decide which of these there are.
            entry.adapter.is_none()
        } else if entry.disabled {
            // A shared config may turn off a check that only some versions of a preset have.
            self.merged.customs.contains(name) || suggest(name, slots).is_none()
        } else {
            entry.adapter.is_none() && self.customs.contains(name)
        };
        if is_meant {
            return Ok(());
        }
        let tunable = self.customs.iter().copied().filter(|_| entry.adapter.is_none());
        let known = slots.into_iter().chain(tunable);
        let fix = match (suggest(name, known.clone()), &entry.adapter) {
            (Some(_), _) => hint(name, known),
            (None, Some(_)) => format!("only a slot takes an adapter: {}", hint(name, known)),
            (None, None) => format!("give it a \"command\", or {}", hint(name, known)),
        };
        Err(member.key.error(format!("{name:?} is not a slot; {fix}")))
    }

    fn convert(&self, entry: Entry, member: &Member) -> CheckEntry {
        let fields = match entry {
            Entry::Off => {
                return CheckEntry { at: member.key.clone(), disabled: true, ..Default::default() };
            }
            Entry::Adapter(name) => Fields::using(name),
            Entry::Fields(fields) => *fields,
        };
        let pick = fields.adapter.as_ref().map(|_| &member.node.nearest("use").at);
        CheckEntry {
            at: pick.unwrap_or(&member.key).clone(),
            from_preset: pick.is_some_and(|at| !at.shares_file_with(&self.merged.node.at)),
            from_defaults: false,
            disabled: false,
            adapter: Text::one(fields.adapter),
            command: Text::one(fields.command),
            args: fields.args,
            changed_args: fields.changed_args,
            fix_args: fields.fix_args,
            output_file: fields.output_file.map(|file| file.0),
            description: fields.description,
            timeout: fields.timeout.map(|seconds| seconds.0),
            opt_in: fields.opt_in,
            order: fields.order.map(|wave| wave.0),
            name: Text::one(fields.name),
            detect: Text::many(fields.detect),
            skip_exit_code: fields.skip_exit_code.map(|code| code.0),
            is_static: fields.is_static == Some(true),
            exclude: Text::many(fields.exclude).unwrap_or_default(),
            allowlist: Text::many(fields.allowlist).unwrap_or_default(),
            profile: Text::one(fields.profile),
            exemplars: Text::one(fields.exemplars),
            tuning: Tuning {
                cache: fields.cache,
                inputs: Text::many(fields.inputs),
                reads: Text::many(fields.reads),
                trace: fields.trace,
                split: fields.split,
                deps: fields.deps,
                outputs: Text::many(fields.outputs),
                git: fields.git,
                env: Text::many(fields.env),
                tools: Text::many(fields.tools),
                needs: Text::many(fields.needs),
                remote: fields.remote.map(|remote| remote.platform.into_iter().collect()),
            },
        }
    }
}

fn check_form(entry: &CheckEntry, node: &Node, is_default: bool) -> Result<(), ConfigError> {
    let (has_adapter, has_command) = (entry.adapter.is_some(), entry.command.is_some());
    for (key, member) in node.members() {
        let key = key.as_str();
        let need = if key == "static" && !is_default {
            "belongs in a defaults file; remove it"
        } else if COMMAND_KEYS.contains(&key) && (has_adapter || !has_command) {
            r#"is for an entry with "command" and no "use"; change the entry or remove it"#
        } else if ADAPTER_KEYS.contains(&key) && !has_adapter {
            r#"is an adapter's option; name the adapter with "use""#
        } else if TOOL_KEYS.contains(&key) && !has_adapter && !has_command {
            r#"needs a tool to apply to; add "use" or "command""#
        } else {
            continue;
        };
        return Err(member.key.error(format!("{key:?} {need}")));
    }
    Ok(())
}

/// The entries of every `checks` block in a config.
pub fn all_entries(config: &Node) -> impl Iterator<Item = (&String, &Member)> {
    let groups = ["packs", "targets"].into_iter().filter_map(|key| config.member(key));
    let holders = groups.flat_map(|group| group.node.members()).map(|(_, holder)| &holder.node);
    std::iter::once(config).chain(holders).flat_map(entries_of)
}

/// The names to which a config gives a command.
pub fn custom_names(config: &Node) -> impl Iterator<Item = &str> {
    all_entries(config)
        .filter(|(_, entry)| entry.node.member("command").is_some())
        .map(|(name, _)| name.as_str())
}

pub fn entries_of(holder: &Node) -> impl Iterator<Item = (&String, &Member)> {
    holder.member("checks").into_iter().flat_map(|block| block.node.members())
}
