//! The part of a key that the plan alone decides: what the check is, and what it runs.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};
use std::ffi::OsString;

use checkride_model::{Action, Check, Digest, Hasher, Listing, Reads, split_at_place};

use crate::Settings;
use crate::basis::Basis;
use crate::db::Narrowing;

pub(crate) struct KeyEntry<'a> {
    pub settings: &'a Settings,
    pub check: &'a Check,
    pub basis: Basis,
    pub narrowing: Option<&'a Narrowing>,
}

/// Takes an aspect's name, and what feeds its value to a hasher.
type Aspects<'a> = &'a mut dyn FnMut(&str, &dyn Fn(&mut Hasher) -> &mut Hasher);

impl KeyEntry<'_> {
    /// It holds what `listing` does. One hash costs a warm run less than one for each aspect.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("entry");
        self.aspects(&mut |name, feed| _ = feed(hasher.field(name)));
        hasher.finish()
    }

    pub fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        self.aspects(&mut |name, feed| {
            listing.push(name, feed(&mut Hasher::new("aspect")).finish())
        });
        listing
    }

    fn aspects(&self, add: Aspects) {
        let Self { settings, check, basis, narrowing } = self;
        add("the build of checkride", &|it| it.value((&settings.build, OS, ARCH)));
        add("whether it is traced", &|it| it.value(basis));
        add("its directory", &|it| it.field(check.root.as_bytes()));
        // A script that forgets its quotes passes in one checkout and fails in another.
        add("the special characters in the checkout's path", &|it| {
            let is_special = |it: &u8| !it.is_ascii_alphanumeric() && !b"/._-".contains(it);
            let path = settings.root.as_os_str().as_encoded_bytes();
            it.value(BTreeSet::from_iter(path.iter().copied().filter(is_special)))
        });
        if check.inputs.reads == Reads::Open {
            add("the umask", &|it| it.value(checkride_tree::umask()));
        }
        add("its adapter", &|it| it.value((&check.slot, &check.adapter)));
        add("its split", &|it| it.value(check.tuning.split));
        add("its outputs", &|it| it.value((&check.tuning.outputs, &check.output_file)));
        if let Some(platform) = settings.workers_of(check) {
            add("where it runs", &|it| it.value(platform));
        }
        for (dir, answers) in &check.inputs.lists {
            add(&format!("the list of paths under {dir}"), &|it| it.field(answers.0));
        }
        let Action::Spawn(command) = &check.action else {
            return add("what it looks at", &|it| it.field(format!("{:?}", check.action)));
        };
        let narrowed = narrowing.map_or(&[][..], |narrowing| &narrowing.args);
        add("its command", &|it| self.words(it, &[&command.argv, narrowed]));
        add("its list of files", &|it| self.words(it, &[&command.files]));
        for (file, text) in &command.scratch {
            let words = [file.into(), text.into()];
            add("a config that we write for it", &|it| self.words(it, &[&words]));
        }
        add("the version that it asks its tool for", &|it| {
            it.value(command.precondition.as_ref().map(|it| &it.prints))
        });
        add("its timeout", &|it| it.value(command.timeout));
        let rules = (command.skip_exit_code, command.verdict, &command.reports);
        add("its verdict rule", &|it| it.value(rules));
    }

    /// Alike wherever the checkout and the output directory are.
    fn words<'h>(&self, hasher: &'h mut Hasher, lists: &[&[OsString]]) -> &'h mut Hasher {
        let Settings { root, out, .. } = self.settings;
        let words = || lists.iter().copied().flatten().map(|word| word.as_encoded_bytes());
        hasher.value(words().count());
        for word in words() {
            let around_out = split_at_place(word, out.as_os_str().as_encoded_bytes());
            hasher.field_without(&around_out.join(&0), root);
        }
        hasher
    }
}
