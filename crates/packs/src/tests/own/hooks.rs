//! pre-commit hooks.

use super::*;

#[test]
fn a_hook_that_no_job_runs_is_named_if_it_is_local_or_has_no_runner() {
    let hooks = "repos:
      - {repo: r, rev: v1, hooks: [{id: end-of-file-fixer}, {id: no-commit-to-branch}]}
      - {repo: local, hooks: [{id: mine, entry: mine, language: system}]}";
    let repo = Repo::new(&[(".pre-commit-config.yaml", hooks)]);
    let project = without_config(&repo, &Consumer::default());
    let lacks = |line, why| matches!(fate(&project, line), Fate::Lacking(it) if it.contains(why));
    assert!(lacks("end-of-file-fixer", "pre-commit is not installed"));
    assert!(lacks("mine", "`ci`"));
    assert_eq!(fate(&project, "no-commit-to-branch"), Fate::NoCheck);
}

#[test]
fn a_hook_goes_to_its_runner_only_if_that_is_installed() {
    let hooks = "repos: [{repo: x, rev: v1, hooks: [{id: ruff}, {id: tidy}]}]";
    let files =
        [("pyproject.toml", "[tool.ruff]"), ("a.py", ""), (".pre-commit-config.yaml", hooks)];
    let repo = with_ci(Repo::new(&files), &[&["pre-commit run -a"]]);
    let advice = "pre-commit is not installed. To install it, run: uv tool install pre-commit";
    let project = without_config(&repo, &Consumer::default());
    assert_eq!(fate(&project, "tidy"), Fate::Lacking(advice.to_owned()));

    repo.install(&["../bin/prek"]);
    assert_eq!(plan(&repo), ["lint prek"]);
    assert_eq!(variable(&repo.check("{}", "lint"), "SKIP").unwrap(), "");
    repo.install(&["../bin/pre-commit", "../bin/ruff"]);
    assert_eq!(plan(&repo), ["lint pre-commit"]);

    let hooks = hooks.replace("id: ruff", "id: ruff, language: system");
    let repo = Repo::new(&[files[0], files[1], (files[2].0, &hooks)]);
    let repo = with_ci(repo, &[&["pre-commit run -a"]]);
    repo.install(&["../bin/pre-commit", "../bin/ruff"]);
    assert_eq!(plan(&repo), ["lint ruff", "lint.pre-commit pre-commit"]);
    assert_eq!(variable(&repo.check("{}", "lint.pre-commit"), "SKIP").unwrap(), "ruff");
}
