//! The repo's own commands, as a flat list of steps. Nothing is run to find them.

mod call;
mod data;
mod github;
mod gitlab;
mod job;
mod just;
mod make;
mod package;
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

use std::sync::OnceLock;

use checkride_model::RelPath;

use self::package::Manifest;
use self::reader::Reader;
use self::scope::Scope;
use self::sources::{Answers, Sources};
pub use self::step::{Commands, Files, Link, Obstacle, Origin, Script, Source, Step, Unread};
pub use self::tool_runs::tool_runs;
use crate::survey::Survey;

#[derive(Default)]
pub(crate) struct Known {
    of_repo: OnceLock<Commands>,
    programs: shell::Programs,
}

/// All that pull request CI and the hooks run, in order.
pub(crate) fn of_repo<'s>(survey: &'s Survey<'_>) -> &'s Commands {
    survey.commands.of_repo.get_or_init(|| {
        let root = survey.cx.files.root();
        let holds = |(answers, _): &(Answers, Commands)| answers.hold(survey);
        survey.consumer.parsed.commands(root, holds, || read_repo(survey)).1
    })
}

fn read_repo(survey: &Survey<'_>) -> (Answers, Commands) {
    let mut reader = Reader::new(Sources::noting(survey));
    for read in [github::read, gitlab::read, pre_commit::read] {
        reader.refuel();
        read(&mut reader);
    }
    (reader.sources.into_answers(), Commands { steps: reader.steps, unread: reader.unread })
}

/// A script of the package in `dir`, with its pre and post scripts. `None` if it has no such script.
pub(crate) fn of_script(
    survey: &Survey<'_>,
    dir: &RelPath,
    name: &str,
    args: &[String],
) -> Option<Script> {
    let mut reader = Reader::new(Sources::new(survey));
    let manifest = Manifest::at(&mut reader, dir.join("package.json")).filter(|it| it.has(name))?;
    manifest.run(&mut reader, &Scope::default(), name, args);
    Some(Script { steps: reader.steps, is_whole: reader.is_whole })
}
