//! The repo's own commands, as a flat list of steps. Nothing is run to find them.

mod branches;
mod call;
mod cargo;
mod data;
mod dotenv;
mod github;
mod gitlab;
mod hatch;
mod job;
mod just;
mod listing;
mod make;
mod mise;
mod package;
mod pdm;
mod platforms;
mod pre_commit;
mod reader;
mod scope;
mod script_runners;
mod shell;
mod sources;
mod step;
#[cfg(test)]
mod tests;
mod text;
mod tool_runs;
mod tox;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use checkride_model::RelPath;

pub(crate) use self::listing::NO_LINK;
use self::package::Manifest;
use self::reader::Reader;
use self::scope::Scope;
use self::sources::{Answers, Sources};
pub use self::step::{
    Commands, Files, HookInstall, Link, Obstacle, Origin, Script, Source, Step, Unread,
};
pub(crate) use self::text::operands;
pub use self::tool_runs::tool_runs;
use crate::repo_info::RepoInfo;

#[derive(Default)]
pub(crate) struct Known {
    of_repo: OnceLock<Commands>,
    programs: shell::Programs,
}

/// All that pull request CI and the hooks run, in order.
pub(crate) fn of_repo<'s>(info: &'s RepoInfo<'_>) -> &'s Commands {
    info.commands.of_repo.get_or_init(|| {
        let root = info.cx.files.root();
        let holds = |(answers, _): &(Answers, Commands)| answers.hold(info);
        info.consumer.parsed.commands(root, holds, || read_repo(info)).1
    })
}

fn read_repo(info: &RepoInfo<'_>) -> (Answers, Commands) {
    let mut reader = Reader::new(Sources::noting(info));
    for read in [github::read, gitlab::read, pre_commit::read] {
        reader.refuel();
        read(&mut reader);
    }
    platforms::settle(&mut reader.steps);
    (reader.sources.into_answers(), Commands { steps: reader.steps, unread: reader.unread })
}

/// A script of the package in `dir`, with its pre and post scripts. `None` if it has no such script.
pub(crate) fn of_script(
    info: &RepoInfo<'_>,
    dir: &RelPath,
    name: &str,
    args: &[String],
) -> Option<Script> {
    let mut reader = Reader::new(Sources::new(info));
    let manifest = Manifest::at(&mut reader, dir.join("package.json")).filter(|it| it.has(name))?;
    manifest.run(&mut reader, &Scope::default(), name, args);
    Some(Script { steps: reader.steps, is_whole: reader.is_whole })
}

/// All that a command does in `dir`, as lines that differ if it does anything else.
pub(crate) fn spelt_out(info: &RepoInfo<'_>, dir: &RelPath, argv: &[String]) -> Vec<String> {
    let (mut reader, mut scope) = (Reader::new(Sources::new(info)), Scope::default());
    scope.move_to(dir.clone());
    call::read(&mut reader, &scope, argv);
    let (mut lines, mut scripts) = (Vec::new(), BTreeSet::new());
    for step in &reader.steps {
        let place = (step.dir != *dir).then(|| format!("cd {} &&", step.dir));
        let env = step.env.iter().map(|(name, value)| format!("{name}={value}"));
        let obstacle = step.obstacle.as_ref().map(|it| format!("# {it}"));
        lines.push(
            Vec::from_iter(place.into_iter().chain(env).chain(step.argv.clone()).chain(obstacle))
                .join(" "),
        );
        let links = step.origin.chain.iter().filter(|link| link.kind == Source::Script);
        scripts.extend(links.map(|link| (&link.file, &link.name)));
    }
    // Redirections and tests are in no step.
    for (file, name) in scripts.into_iter().filter(|_| !reader.is_whole) {
        let package = reader.sources.package(file);
        let texts = package.iter().flat_map(|it| &it.scripts).filter(|it| it.0 == *name);
        lines.extend(texts.map(|it| it.1.clone()));
    }
    lines
}
