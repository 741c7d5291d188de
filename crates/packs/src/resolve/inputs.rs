//! What a spawned check reads besides its scope: lockfiles, configs, and what its arguments name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkride_model::{Check, Dependency, Files, Globs, Inputs, Pack, Reads, RelPath};

use super::{Draft, Site};
use crate::adapter::{Adapter, Home, Nested};
use crate::context::follow;
use crate::repo_info::{self, RepoInfo};
use crate::{Context, globs, packs};

/// Version managers' files, which can pin any pack's tools.
const PINNED_BY: &[&str] = &["mise.toml", ".mise.toml", "mise.lock", ".tool-versions"];

const NODE_INSTALLS: &[&str] =
    &["**/node_modules", "**/package-lock.json", "**/npm-shrinkwrap.json"];

/// `as_shipped` is whether `words` are the adapter's own: with others, it may read anything.
pub(super) fn of(
    info: &RepoInfo<'_>,
    site: &Site<'_>,
    adapter: Option<&Adapter>,
    as_shipped: bool,
    words: &[String],
) -> Inputs {
    let closed = adapter.and_then(|adapter| adapter.closed.as_ref()).filter(|_| as_shipped);
    let mut inputs = Inputs {
        reads: closed.map_or(Reads::Open, |closed| closed.reads()),
        pins: site.pinned_by.clone(),
        installs: if site.pack == Pack::Ts { NODE_INSTALLS } else { &[] },
        skips_installs: adapter.is_some_and(|it| it.skips_installs),
        ..Inputs::default()
    };
    if let Some(adapter) = adapter {
        add_configs(&mut inputs, &info.cx, adapter);
        let walks = adapter.closed.as_ref().map_or(adapter.walks, |closed| closed.kinds);
        if site.holds_other_packs && closed.is_none() && !walks.is_empty() {
            inputs.always.push(globs::from_dir(site.root.clone(), walks));
        }
        inputs.git = adapter.git;
        inputs.litters.extend(adapter.litters.then(|| site.root.clone()));
        inputs.writes_ignored = adapter.writes_ignored;
        inputs.checks_gate_files = adapter.checks_gate_files;
        if adapter.obeys_ignore_rules {
            inputs.configs.extend([".ignore", ".gitignore"]);
            inputs
                .outside
                .extend_from_slice(info.ignore_rules.get_or_init(|| ignore_rules(&info.cx)));
        }
    }
    // A shipped `test` or `check` is a subcommand, whatever directory has that name.
    if !as_shipped {
        add_named_paths(&mut inputs, &info.cx, &site.root, words);
    } else if closed.is_none() && words.iter().any(|word| word == ".") {
        inputs.always.push(globs::exactly(&site.root));
    }
    inputs
}

/// For a command that may run any of the pack's tools.
pub(super) fn add_configs_of_pack(inputs: &mut Inputs, info: &RepoInfo<'_>, pack: Pack) {
    for adapter in packs::spec(pack).adapters {
        add_configs(inputs, &info.cx, adapter);
    }
}

fn add_configs(inputs: &mut Inputs, cx: &Context<'_>, adapter: &Adapter) {
    if adapter.configs.iter().all(|name| !inputs.configs.contains(name)) {
        inputs.configs.extend(adapter.configs);
        let at_home = adapter.home.iter().flat_map(|home| home.paths(cx.env));
        inputs.outside.extend(at_home.map(|path| follow(cx.files.root(), path)));
    }
}

pub(super) fn pinned_by(info: &RepoInfo<'_>, pack: Pack, root: &RelPath) -> Vec<Globs> {
    let names = info.pinned_by.get(&pack, || {
        let packs = if pack == Pack::Repo { &Pack::LANGUAGES[..] } else { &[pack] };
        let of_packs = packs.iter().flat_map(|pack| packs::spec(*pack).pinned_by);
        of_packs.chain(PINNED_BY).map(|&name| name.to_owned()).collect()
    });
    root.ancestors().map(|dir| Globs { dir, patterns: names.clone() }).collect()
}

/// Keeps the adapter's tool out of each nested repo, or else has that count.
pub(super) fn settle_nested_repos(draft: &mut Draft<'_>, adapter: &Adapter) {
    if matches!(adapter.nested_repos, Nested::Skipped) {
        return;
    }
    let info = draft.info;
    let repos = repo_info::below(
        info.nested_repos.get_or_init(|| info.cx.files.nested_repos()),
        draft.root,
    );
    let inside = |repo: &RelPath| RelPath::new(repo.below(draft.root).unwrap_or_default());
    match adapter.nested_repos {
        _ if repos.is_empty() => {}
        Nested::LeftOut(arguments) if draft.as_shipped => {
            draft
                .words
                .extend(arguments(&Vec::from_iter(repos.iter().map(|it| inside(it).to_string()))));
        }
        Nested::EnteredUnlessHidden => {
            let is_plain =
                |it: &&RelPath| inside(it).components().all(|name| !name.starts_with(b"."));
            draft.inputs.named.extend(repos.iter().filter(is_plain).cloned());
        }
        _ => draft.inputs.named.extend_from_slice(repos),
    }
}

/// A nested repo counts for no check, unless a manifest depends on it.
pub(super) fn add_nested_repos(checks: &mut [Arc<Check>], on: &[Dependency], files: &dyn Files) {
    let paths = on.iter().filter_map(|dependency| dependency.on.as_ref().ok());
    let repos = BTreeSet::from_iter(paths.filter_map(|path| files.nested_repo_of(path)));
    for check in checks.iter_mut().filter(|it| !repos.is_empty() && it.command().is_some()) {
        Arc::make_mut(&mut Arc::make_mut(check).inputs).named.extend(repos.iter().cloned());
    }
}

pub(super) fn add_named_paths(
    inputs: &mut Inputs,
    cx: &Context<'_>,
    root: &RelPath,
    words: &[String],
) {
    let Some((program, args)) = words.split_first() else { return };
    if program.contains('/') {
        match cx.locate(root, Path::new(program)) {
            Ok(path) => inputs.named.push(path),
            Err(outside) => inputs.tools.push(outside),
        }
    }
    let values = args.iter().filter_map(|arg| Some(arg.split_once('=')?.1));
    for name in args.iter().map(String::as_str).chain(values).filter(|name| !name.is_empty()) {
        // An absolute path further along is as likely a log or a device as something that it reads.
        let may_be_read = !name.starts_with('/') || args.first().is_some_and(|first| first == name);
        match cx.locate(root, Path::new(name)) {
            Ok(file) if cx.files.is_file(&file) => inputs.named.push(file),
            Ok(dir) if cx.files.is_dir(&dir) => {
                inputs.named.extend(cx.files.nested_repo_of(&dir));
                inputs.always.push(globs::exactly(&dir));
            }
            Err(outside) if may_be_read && outside.is_file() => inputs.outside.push(outside),
            _ => {}
        }
    }
}

/// The files outside the tree in which git finds ignore rules, and those that say where they are.
fn ignore_rules(cx: &Context<'_>) -> Vec<PathBuf> {
    let homes = [Home::File(".gitconfig"), Home::Config("git/config"), Home::Config("git/ignore")];
    let mut files: Vec<_> = homes.iter().flat_map(|home| home.paths(cx.env)).collect();
    files.extend(cx.env.path("GIT_CONFIG_GLOBAL"));
    let texts: Vec<_> = files.iter().filter_map(|it| std::fs::read_to_string(it).ok()).collect();
    for (key, value) in
        texts.iter().flat_map(|text| text.lines()).filter_map(|it| it.split_once('='))
    {
        if key.trim().eq_ignore_ascii_case("excludesfile") {
            files.push(cx.expand(cx.files.root(), value.trim().trim_matches('"')));
        }
    }
    files.extend(common_git_dir(cx.files.root()).map(|dir| dir.join("info/exclude")));
    files.into_iter().map(|file| follow(cx.files.root(), file)).collect()
}

fn common_git_dir(root: &Path) -> Option<PathBuf> {
    let top = root.ancestors().find(|dir| dir.join(".git").exists())?;
    let pointer = |file: PathBuf| std::fs::read_to_string(file).ok();
    let Some(link) = pointer(top.join(".git")) else { return Some(top.join(".git")) };
    let own = follow(top, link.strip_prefix("gitdir:")?.trim());
    Some(follow(&own, pointer(own.join("commondir")).unwrap_or_default().trim()))
}
