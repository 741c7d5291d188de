//! Each test gives files, and the steps that they come to, one a line.

mod package;
mod shell;

use checkride_model::RelPath;

use super::{Script, Step};
use crate::Context;
use crate::survey::Survey;
use crate::tests::Repo;

fn with_survey<T>(repo: &Repo, read: impl FnOnce(&Survey<'_>) -> T) -> T {
    let out = repo.root.join(".check");
    read(&Survey::new(Context { files: repo, env: &repo.env, out: &out, out_given: false }))
}

/// `dir$ NAME=VALUE argv # obstacle`
fn line(step: &Step) -> String {
    let dir = (!step.dir.is_root()).then(|| format!("{}$", step.dir));
    let env = step.env.iter().map(|(name, value)| format!("{name}={value}"));
    let word = |it: &String| {
        if it.contains(' ') || it.is_empty() { format!("'{it}'") } else { it.clone() }
    };
    let obstacle = step.obstacle.as_ref().map(|it| format!("# {it:?}").replace('"', ""));
    let words = dir.into_iter().chain(env).chain(step.argv.iter().map(word)).chain(obstacle);
    Vec::from_iter(words).join(" ")
}

fn lines(steps: &[Step]) -> Vec<String> {
    steps.iter().map(line).collect()
}

/// The root package's `check` script, among these.
fn script(scripts: serde_json::Value, files: &[(&str, &str)]) -> Script {
    let repo = Repo::new(files);
    repo.write("package.json", serde_json::json!({ "scripts": scripts }).to_string());
    with_survey(&repo, |survey| super::of_script(survey, &RelPath::root(), "check", &[])).unwrap()
}
