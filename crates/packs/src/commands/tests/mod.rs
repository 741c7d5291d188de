//! Each test gives files, and the steps that they come to, one a line.

mod github;
mod gitlab;
mod hatch;
mod just;
mod make;
mod package;
mod pdm;
mod pre_commit;
mod shell;
mod tool_runs;
mod tox;

use checkride_model::RelPath;

use super::{Script, Step};
use crate::Context;
use crate::repo_info::RepoInfo;
use crate::tests::Repo;

fn with_survey<T>(repo: &Repo, read: impl FnOnce(&RepoInfo<'_>) -> T) -> T {
    let out = repo.root.join(".check");
    read(&RepoInfo::new(Context { files: repo, env: &repo.env, out: &out, out_given: false }))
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

/// The repo's steps, and then each source that was not read. A BOM and other line ends must change nothing.
fn of_repo(files: &[(&str, &str)]) -> Vec<String> {
    let read = |repo: &Repo| {
        with_survey(repo, |info| {
            let all = super::of_repo(info);
            let unread = all.unread.iter().map(|it| format!("? {}: {}", it.file, it.why));
            Vec::from_iter(lines(&all.steps).into_iter().chain(unread))
        })
    };
    let repo = Repo::new(files);
    let found = read(&repo);
    for ending in ["\r\n", "\r"] {
        for (path, text) in files {
            repo.write(path, format!("\u{feff}{}", text.replace('\n', ending)));
        }
        assert_eq!(read(&repo), found);
    }
    found
}

/// What a job that runs this comes to.
fn of_command(command: &str, files: &[(&str, &str)]) -> Vec<String> {
    let workflow =
        serde_json::json!({"on": "pull_request", "jobs": {"j": {"steps": [{"run": command}]}}});
    of_repo(&[files, &[(".github/workflows/ci.yml", &workflow.to_string())]].concat())
}

/// The root package's `check` script, among these.
fn script(scripts: serde_json::Value, files: &[(&str, &str)]) -> Script {
    let repo = Repo::new(files);
    repo.write("package.json", serde_json::json!({ "scripts": scripts }).to_string());
    with_survey(&repo, |info| super::of_script(info, &RelPath::root(), "check", &[])).unwrap()
}
