//! The part of a key that the plan alone decides: what the check is, and what it runs.

use std::ffi::OsString;

use checkride_model::{Action, Check, Digest, Hasher, Listing, split_at_place};

use crate::Settings;
use crate::db::Narrowing;

pub(crate) fn listing(
    settings: &Settings,
    check: &Check,
    narrowing: Option<&Narrowing>,
) -> Listing {
    let Settings { root, out, build, .. } = settings;
    let text = |text: String| Digest::of(text);
    let words = |words: &mut dyn Iterator<Item = &OsString>| {
        let mut hasher = Hasher::new("words");
        for word in words.map(|word| word.as_encoded_bytes()) {
            let around_out = split_at_place(word, out.as_os_str().as_encoded_bytes());
            hasher.field_without(&around_out.join(&0), root);
        }
        hasher.finish()
    };
    let mut entry = Listing::default();
    let platform = (std::env::consts::OS, std::env::consts::ARCH);
    entry.push("the build of checkride", text(format!("{build} {platform:?}")));
    entry.push("its directory", Digest::of(check.root.as_bytes()));
    entry.push("its adapter", text(format!("{:?}", (&check.slot, &check.adapter))));
    let declared = (&check.tuning.outputs, &check.output_file);
    entry.push("its outputs", text(format!("{declared:?}")));
    if let Some(platform) = settings.workers_of(check) {
        entry.push("where it runs", text(format!("{platform:?}")));
    }
    for (dir, answers) in &check.inputs.lists {
        entry.push(format!("the list of paths under {dir}"), *answers);
    }
    match &check.action {
        Action::Spawn(command) => {
            let narrowed = narrowing.into_iter().flat_map(|narrowing| &narrowing.args);
            entry.push("its command", words(&mut command.argv.iter().chain(narrowed)));
            entry.push("its list of files", words(&mut command.files.iter()));
            entry.push("its timeout", text(format!("{:?}", command.timeout)));
            let rules = (command.skip_exit_code, command.verdict, &command.reports);
            entry.push("its verdict rule", text(format!("{rules:?}")));
        }
        other => entry.push("what it looks at", text(format!("{other:?}"))),
    }
    entry
}
