//! What a repo's own command changes in its check: what it reads, and its variables.

use std::ffi::OsString;

use checkride_model::{Command, Reads, RelPath};

use super::{Draft, inputs};
use crate::own::{Found, What, variables};
use crate::repo_info::RepoInfo;
use crate::{flags, globs};

/// Counts what the repo's arguments name, and opens the check unless we know them all.
pub(super) fn add_reads(draft: &mut Draft<'_>, found: &Found, is_at_the_root: bool) {
    let cx = draft.info.cx;
    if !is_at_the_root {
        draft.open();
    }
    let (read, listed) = match &found.what {
        What::Tool(read, listed) => (read, listed),
        What::Opaque { is_compound, .. } => return draft.inputs.writes_ignored |= is_compound,
        What::Build => return,
    };
    let mut named = Vec::new();
    let leaves_its_root = read.args.iter().any(|it| it.split(['=', '/']).any(|part| part == ".."));
    let stays_closed = match &draft.inputs.reads {
        Reads::Open => false,
        Reads::Closed { .. } if leaves_its_root => false,
        Reads::Closed { kinds, env, .. } => {
            let takes_any_file = kinds == &["**"];
            if let Some(listed) = listed.as_ref().filter(|_| !takes_any_file) {
                // A hook may be given files that the tool would not look for itself.
                let is_plain = kinds.iter().all(|it| !it.starts_with('!'));
                let known = globs::compile(kinds).ok().filter(|_| is_plain).unwrap_or_default();
                let others = listed.iter().filter(|file| !known.is_match(file));
                named.extend(others.filter_map(|file| draft.root.resolve(file.as_encoded_bytes())));
            }
            let mut is_known = |word: &String| match draft
                .root
                .resolve(word.trim_start_matches('!'))
            {
                _ if word.starts_with('-') => false,
                Some(path) if cx.files.is_file(&path) => {
                    named.push(path);
                    true
                }
                Some(path) if cx.files.is_dir(&path) => cx.files.nested_repo_of(&path).is_none(),
                path => path.is_some() && takes_any_file,
            };
            let reads_variable = || {
                let known = globs::compile(env).unwrap_or_default();
                found.env.iter().any(|(name, _)| known.is_match(name))
            };
            flags::without(&read.args, read.adapter.usage.keeps_closed).iter().all(&mut is_known)
                && (found.env.is_empty() || !reads_variable())
        }
    };
    if stays_closed {
        return draft.inputs.named.append(&mut named);
    }
    draft.open();
    let words = [&[String::new()], &read.args[..]].concat();
    inputs::add_named_paths(draft.inputs, &cx, draft.root, &words);
    if leaves_its_root {
        draft.inputs.always.push(globs::exactly(&RelPath::root()));
    }
}

/// Ours come later, and so win. coverage.py starts a check that `is_measured`.
pub(super) fn add_variables(
    info: &RepoInfo<'_>,
    command: &mut Command,
    found: &Found,
    is_measured: bool,
) {
    let cx = &info.cx;
    let pair = |name: &str, value: &str| (OsString::from(name), OsString::from(value));
    let mut all = Vec::from_iter(found.env.iter().map(|(name, value)| pair(name, value)));
    if let What::Opaque { .. } | What::Build = found.what {
        let unattended = info.unattended.get_or_init(|| variables::Unattended::of(info));
        all.extend(unattended.variables(found.slot).map(|(name, value)| pair(name, value)));
        all.push((variables::IN_SCRIPT.into(), cx.files.root().into()));
    }
    // A test runner starts without the package manager, which would have set these.
    if let (What::Tool(..), "test", Some((file, script))) = (&found.what, found.slot, &found.script)
        && let Some(package) = info.package(&cx.absolute(file))
    {
        let given =
            [("npm_package_name", &package.name), ("npm_package_version", &package.version)];
        all.extend(given.iter().filter_map(|(name, value)| Some(pair(name, value.as_ref()?))));
        all.push(pair("npm_lifecycle_event", script));
    }
    if found.invocation().is_some_and(|it| it.is_module) && !is_measured {
        let theirs = all.iter().find(|it| it.0 == "PYTHONPATH").map(|it| it.1.as_os_str());
        let mut path = cx.absolute(&found.dir).into_os_string();
        path.extend(
            theirs.or(cx.env.get("PYTHONPATH")).into_iter().flat_map(|it| [":".as_ref(), it]),
        );
        all.retain(|it| it.0 != "PYTHONPATH");
        all.push(("PYTHONPATH".into(), path));
        // The runner's helper takes it out again, since the tests' children must not have it.
        all.extend(
            command.helper.map(|_| ("CHECKRIDE_MODULE_DIR".into(), cx.absolute(&found.dir).into())),
        );
    }
    all.retain(|(name, _)| command.env.iter().all(|ours| ours.0 != *name));
    command.env.splice(..0, all);
}
