//! Lets a test runner replay its own passes, for as long as nothing that its tests read has changed.
//!
//! A salt in its arguments keeps these passes apart from those of bare runs, so each was traced. The
//! runner sees to the code, and we to the rest: when one of the tests' facts breaks, the salt changes.

use std::ffi::OsString;
use std::time::SystemTime;

use checkride_graph::{Cover, Graph, Key, World};
use checkride_model::{Digest, Hasher, OwnPasses};
use checkride_store::{Kind, Store};
use checkride_witness::{Fact, Witness};
use serde::{Deserialize, Serialize};

use super::MOST_SECTIONS;
use crate::cache::Cache;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Passes {
    salt: Digest,
    non_file_inputs: Digest,
    /// All that the tests have read under this salt. A replayed one reads nothing.
    pub reads: Witness,
}

impl Cache {
    /// Turns the runner's cache on in `argv`. Until [`Self::keep_passes`], no later run trusts it.
    pub fn lend_passes(
        &mut self,
        step: usize,
        key: &Key,
        graph: &Graph,
        world: &World,
        argv: &mut Vec<OsString>,
    ) -> Option<Passes> {
        let check = graph.plan.check(step);
        let OwnPasses { off, runner, on, .. } =
            check.command()?.own_passes.filter(|_| check.tuning.split != Some(false))?;
        // A shell would keep any other from the tests.
        let is_plain = |name: &OsString| {
            let mut bytes = name.as_encoded_bytes().iter().enumerate();
            bytes.all(|(at, it)| {
                it.is_ascii_alphabetic() || *it == b'_' || at > 0 && it.is_ascii_digit()
            })
        };
        graph.environment(step).0.keys().all(is_plain).then_some(())?;
        let (at, id) =
            (argv.iter().position(|word| word == off)?, id_of(&check.name, self.checkout));
        // `undeclared` would go on finding a read that no test makes any more.
        let cover = Cover::of(graph.scope(step));
        let is_declared = |fact: &Fact| cover.holds_entry(&fact.path, fact.listed().is_some());
        let known = self.store.get::<Option<Passes>>(Kind::Passes, id).flatten().filter(|it| {
            it.non_file_inputs == key.non_file_inputs
                && it.reads.sections().count() < MOST_SECTIONS
                && self.broken(&it.reads, false, 1, step, graph, world).is_empty()
                && self.tracked_files(&it.reads, false, world).iter().all(is_declared)
        });
        self.store.put(Kind::Passes, id, &None::<Passes>);
        if !self.store.flush() {
            return None;
        }
        let passes = known.unwrap_or_else(|| Passes {
            salt: Digest::of_value((SystemTime::now(), id)),
            non_file_inputs: key.non_file_inputs,
            reads: Witness::default(),
        });
        let rest_of = |word: &OsString| Some(word.to_str()?.strip_prefix(runner)?.to_owned());
        let own = argv.iter().enumerate().find_map(|(at, word)| Some((at, rest_of(word)?)));
        let on = on.replace("{rest}", own.as_ref().map_or("", |it| &it.1));
        argv[at] = on.replace("{salt}", &format!("{:.16}", passes.salt)).into();
        own.map(|(at, _)| argv.remove(at));
        Some(passes)
    }

    pub fn keep_passes(&mut self, check: &str, passes: &Passes) {
        self.keep_sections(&passes.reads);
        self.store.put(Kind::Passes, id_of(check, self.checkout), &Some(passes));
    }
}

pub(super) fn forget(check: &str, checkout: Digest, store: &mut Store) {
    store.remove(Kind::Passes, id_of(check, checkout));
}

fn id_of(check: &str, checkout: Digest) -> Digest {
    Hasher::new("passes").field(checkout.0).field(check).finish()
}
