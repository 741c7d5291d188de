//! What a baseline must know of a tool: its keys, and how one of its findings can hide another.

use std::collections::HashMap;
use std::ffi::OsString;

use checkride_model::Finding;

use super::{Call, Run, Sighting, Sources, plain_key};
use crate::wording::is_about_whole_file;
use crate::{Context, Observation, Stage};

pub struct Keying {
    pub key: fn(&Finding) -> String,
    /// Whether a finding's line says which finding it is.
    pub has_own_line: fn(&Finding) -> bool,
    /// Whether a key leaves out so much of its message that a report must show both.
    pub elides_messages: bool,
    /// Whether a message is only its key over again.
    pub message_is_key: bool,
    /// Whether its report lists the files that it checked.
    pub lists_files: bool,
    /// The first stage whose findings do not keep it from checking the rest of a file.
    pub first_whole: Stage,
    /// Its program's other names.
    pub aliases: &'static [&'static str],
    /// The flags that make a command of it report every finding.
    pub uncapping: fn(&[OsString]) -> &'static [&'static str],
    /// Whether such a command exits 0 with findings that should fail it.
    pub passes_with_findings: fn(&[OsString]) -> bool,
    /// Why no failing exit of such a command can be masked, if that is so.
    pub distrusts_exit: fn(&[OsString]) -> Option<&'static str>,
    /// Why one run of it, which ended well, may still have left findings out.
    pub cut_off: fn(&Run<'_>, &Call, &Observation) -> Option<String>,
    /// The findings that it leaves out, as far as the files and those that it reported show them.
    pub unreported: fn(&Context<'_>, &Observation, &[Sighting], &Sources<'_>) -> Vec<Sighting>,
}

impl Keying {
    /// A linter that reports all that it finds.
    pub const PLAIN: Self = Self {
        key: plain_key,
        has_own_line: |finding| !is_about_whole_file(&finding.rule, &finding.message),
        elides_messages: false,
        message_is_key: false,
        lists_files: false,
        first_whole: Stage::Lints,
        aliases: &[],
        uncapping: |_| &[],
        passes_with_findings: |_| false,
        distrusts_exit: |_| None,
        cut_off: |_, _, _| None,
        unreported: |_, _, _, _| Vec::new(),
    };

    /// The arguments without which a baseline cannot see all of this command's findings.
    pub fn uncapping_args(&self, argv: &[OsString]) -> Vec<&'static str> {
        let lacks = |arg: &&str| {
            let flag = arg.split('=').next().unwrap_or(arg).as_bytes();
            !argv.iter().any(|word| word.as_encoded_bytes().starts_with(flag))
        };
        (self.uncapping)(argv).iter().copied().filter(lacks).collect()
    }
}

impl Run<'_> {
    pub fn context_of<'a>(&'a self, call: &'a Call) -> Context<'a> {
        Context { argv: &call.argv, ..*self.cx }
    }

    /// For a flag that limits the number of findings: whether that number was reached.
    pub fn capped_by(&self, flag: &str, call: &Call, seen: &Observation) -> Option<String> {
        let limit: usize = self.context_of(call).flag_value(flag)?.parse().ok()?;
        (seen.failures.len() >= limit).then(|| format!("its report is capped. Leave out {flag}"))
    }
}

/// How many findings each group has.
pub fn group_sizes<'a, G: Eq + std::hash::Hash>(
    seen: &'a Observation,
    group: impl Fn(&'a Finding) -> G,
) -> HashMap<G, usize> {
    let mut sizes = HashMap::new();
    seen.failures.iter().for_each(|it| *sizes.entry(group(&it.finding)).or_default() += 1);
    sizes
}
