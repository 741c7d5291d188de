//! What a job's check takes from an earlier step, which the gate never runs.

use std::borrow::Cow;
use std::path::PathBuf;

use checkride_findings::pattern;
use checkride_model::RelPath;

use super::variables;
use crate::commands::{Obstacle, Step, operands};
use crate::repo_info::RepoInfo;
use crate::tools::sphinx;
use crate::usage::Invocation;

/// Programs that make what their operands name. Those of the second list make only the last.
const MAKERS: [&str; 2] = ["mkdir touch mkfifo tee", "cp mv ln rsync"];

/// The job, with an obstacle for each step that needs a path or a package which is not here.
pub(super) fn marked<'s>(info: &RepoInfo<'_>, job: &'s [Step]) -> Cow<'s, [Step]> {
    let (mut marked, mut made, mut package) = (Cow::Borrowed(job), Vec::new(), None);
    let (mut empty, mut has_pages) = (Vec::<PathBuf>::new(), false);
    for (at, step) in job.iter().enumerate() {
        let is_in = |word: &str, dir: &PathBuf| absolute(info, &step.dir, word).starts_with(dir);
        // A check does without a variable that names an empty directory. A test may go by one, unless
        // it is for reports.
        let is_idle = |(name, value): &(String, String)| {
            empty.iter().any(|dir| is_in(value, dir))
                && (pattern!("(?i)(^|_)(result|report|log|artifact|coverage|junit)s?(_|$)")
                    .is_match(name)
                    || Invocation::read(&step.argv).is_some_and(|it| it.adapter.slot != "test"))
        };
        if step.env.iter().any(is_idle) {
            marked.to_mut()[at].env.retain(|it| !is_idle(it));
        }
        let named = if made.is_empty() { Vec::new() } else { paths_of(info, &marked[at]) };
        let is_named = |it: &&PathBuf| named.iter().any(|path| path.starts_with(it));
        let root = info.cx.files.root();
        let path = made.iter().find(is_named).map(|it| it.strip_prefix(root).unwrap_or(it));
        let path = path.map(|it| Obstacle::Made(it.display().to_string()));
        if let Some(obstacle) = path.or(package.clone().map(Obstacle::Installed)) {
            marked.to_mut()[at].hinder(obstacle);
        }
        let builds_docs = || {
            Invocation::read(&step.argv).is_some_and(|it| it.adapter.name == sphinx::ADAPTER.name)
        };
        if has_pages && builds_docs() {
            marked.to_mut()[at].hinder(Obstacle::Made("the API reference".to_owned()));
        }
        has_pages |= sphinx::makes_pages(&step.argv);
        // A package script runs whole, or has nothing but checks.
        if step.origin.script().is_none() {
            let words = step.argv.strip_prefix(&["sudo".to_owned()]).unwrap_or(&step.argv);
            let paths = made_by(words).into_iter().map(|it| absolute(info, &step.dir, it));
            let paths = Vec::from_iter(paths.filter(|it| !it.exists()));
            if words.first().is_some_and(|it| it == "mkdir") {
                empty.extend(paths.iter().cloned());
            } else if Invocation::read(&step.argv).is_none() {
                let parts = || words.iter().flat_map(|word| word.split('='));
                empty.retain(|dir| !parts().any(|part| is_in(part, dir)));
            }
            made.extend(paths);
            package = package.or_else(|| missing_package(info, &step.dir, words));
        }
    }
    marked
}

/// Whether the step only checks, prints or installs packages.
pub(super) fn makes_nothing(step: &Step) -> bool {
    let known = pattern!(
        r"^((echo|cd|ls|corepack|(npm|pnpm|yarn|bun) (ci|i|install|config|store))( |$)|(yarn|(node|npm|pnpm|yarn|bun) -v|\S+ --version)( --\S+)*$)"
    );
    let line = step.argv.join(" ");
    Invocation::read(&step.argv).map_or_else(|| known.is_match(&line), |it| !it.builds)
}

fn made_by(words: &[String]) -> Vec<&str> {
    let Some((program, args)) = words.split_first() else { return Vec::new() };
    let is_among = |list: &str| list.split(' ').any(|it| it == program);
    let (mut all, _) = operands(args, "-m --mode -b --branch --depth");
    let is_a_clone = program == "git" && all.first() == Some(&"clone");
    let after = |flags: &[&str]| {
        let pairs = args.windows(2).filter(|it| flags.contains(&&*it[0]));
        pairs.map(|it| &*it[1]).collect()
    };
    match &**program {
        "curl" => after(&["-o", "--output"]),
        "wget" => after(&["-O", "-P"]),
        "unzip" => after(&["-d"]),
        _ if is_among(MAKERS[0]) => all,
        _ if is_among(MAKERS[1]) || is_a_clone => Vec::from_iter(all.pop()),
        _ => Vec::new(),
    }
}

/// What the arguments and variables that its check would keep may name.
fn paths_of(info: &RepoInfo<'_>, step: &Step) -> Vec<PathBuf> {
    let (read, mut env) = (Invocation::read(&step.argv), variables::of_check(&step.env));
    read.iter().for_each(|it| it.restrict(&mut env));
    let words = read.iter().flat_map(|it| &it.args).chain(env.iter().map(|it| &it.1));
    let parts = words.flat_map(|word| word.split(['=', ':']));
    parts.map(|part| absolute(info, &step.dir, part)).collect()
}

fn absolute(info: &RepoInfo<'_>, dir: &RelPath, path: &str) -> PathBuf {
    let place = info.cx.locate(dir, path.as_ref());
    place.map_or_else(|outside| outside, |inside| info.cx.absolute(&inside))
}

/// One that the step adds to the project by name, and that no install here holds.
fn missing_package(info: &RepoInfo<'_>, dir: &RelPath, words: &[String]) -> Option<String> {
    let (manager, args) = words.split_first()?;
    let is_local = ["npm", "pnpm", "yarn", "bun"].contains(&&**manager)
        && !args.iter().any(|it| pattern!("^(-[a-z]*g[a-z]*|--(location=)?global)$").is_match(it));
    let options = "--filter -F --workspace -w --prefix -C --dir --cwd --registry --cache --omit \
                   --include --loglevel --reporter --network-timeout --cache-folder --store-dir";
    let (all, _) = operands(args, options);
    let ["install" | "i" | "add", packages @ ..] = &all[..] else { return None };
    let names = packages.iter().filter(|_| is_local).filter_map(|it| {
        let found = pattern!(r"^((?:@[\w.-]+/)?[a-z][\w.-]*)(@.*)?$");
        Some(found.captures(it)?.get(1)?.as_str())
    });
    let is_installed = |name: &&str| {
        dir.ancestors().any(|it| info.cx.absolute(&it).join("node_modules").join(name).exists())
    };
    names.into_iter().find(|name| !is_installed(name)).map(str::to_owned)
}
