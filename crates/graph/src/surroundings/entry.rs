//! The part of a key that the plan alone decides: what the check is, and what it runs.

use std::borrow::Cow;
use std::env::consts::{ARCH, OS};
use std::ffi::OsString;

use checkride_model::{Action, Check, Digest, Hasher, Listing, split_at_place};

use crate::Settings;
use crate::db::Narrowing;

pub(crate) struct Entry(Vec<(Cow<'static, str>, Digest)>);

impl Entry {
    pub fn of(settings: &Settings, check: &Check, narrowing: Option<&Narrowing>) -> Self {
        let Settings { root, out, build, .. } = settings;
        let words = |words: &mut dyn Iterator<Item = &OsString>| {
            let mut hasher = Hasher::new("words");
            for word in words.map(|word| word.as_encoded_bytes()) {
                let around_out = split_at_place(word, out.as_os_str().as_encoded_bytes());
                hasher.field_without(&around_out.join(&0), root);
            }
            hasher.finish()
        };
        let mut entry = Self(Vec::with_capacity(8));
        entry.push("the build of checkride", Digest::of_value((build, OS, ARCH)));
        entry.push("its directory", Digest::of(check.root.as_bytes()));
        entry.push("its adapter", Digest::of_value((&check.slot, &check.adapter)));
        entry.push("its outputs", Digest::of_value((&check.tuning.outputs, &check.output_file)));
        if let Some(platform) = settings.workers_of(check) {
            entry.push("where it runs", Digest::of(format!("{platform:?}")));
        }
        for (dir, answers) in &check.inputs.lists {
            entry.push(format!("the list of paths under {dir}"), *answers);
        }
        match &check.action {
            Action::Spawn(command) => {
                let narrowed = narrowing.into_iter().flat_map(|narrowing| &narrowing.args);
                entry.push("its command", words(&mut command.argv.iter().chain(narrowed)));
                entry.push("its list of files", words(&mut command.files.iter()));
                entry.push("its timeout", Digest::of_value(command.timeout));
                let rules = (command.skip_exit_code, command.verdict, &command.reports);
                entry.push("its verdict rule", Digest::of_value(rules));
            }
            other => entry.push("what it looks at", Digest::of(format!("{other:?}"))),
        }
        entry
    }

    /// That of its listing, which a warm run need not make.
    pub fn digest(&self) -> Digest {
        Listing::digest_of(self.0.iter().map(|(name, digest)| (name.as_bytes(), *digest)))
    }

    pub fn listing(&self) -> Listing {
        Listing(self.0.iter().map(|(name, digest)| (name.as_bytes().into(), *digest)).collect())
    }

    fn push(&mut self, name: impl Into<Cow<'static, str>>, digest: Digest) {
        self.0.push((name.into(), digest));
    }
}
