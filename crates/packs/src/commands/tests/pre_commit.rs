use super::{Repo, line, with_survey};
use crate::commands::{Files, HookInstall, Step};

const CONFIG: &str = r"
exclude: ^vendor/
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit
    hooks: [{id: ruff, args: [--fix], files: ^src/}]
  - repo: https://example.com/hooks
    hooks: [id: tidy]
  - repo: local
    hooks:
      - {id: types, entry: uv run mypy, language: system, pass_filenames: false, stages: [pre-push]}
      - {id: slow, entry: pytest, language: system, stages: [manual]}
";

fn read(command: &str, more: &str) -> Vec<Step> {
    let workflow = format!("on: push\njobs: {{j: {{steps: [{command}]}}}}");
    let repo = Repo::new(&[
        (".pre-commit-config.yaml", &format!("{CONFIG}{more}")),
        (".github/workflows/ci.yml", &workflow),
    ]);
    with_survey(&repo, |info| crate::commands::of_repo(info).steps.clone())
}

#[test]
fn a_hook_is_its_tool_with_its_arguments_and_files() {
    let steps = read("", "");
    assert_eq!(
        Vec::from_iter(steps.iter().map(line)),
        ["ruff check --force-exclude --fix", "tidy # UnknownHook", "uv run mypy"]
    );
    let types = ["python", "pyi", "jupyter"].map(String::from).to_vec();
    assert_eq!(
        steps[0].files,
        Some(Files {
            include: vec!["^src/".into()],
            exclude: vec!["^vendor/".into()],
            types,
            given: None
        })
    );
    assert_eq!(steps[2].files, None);
}

#[test]
fn a_hook_is_in_ci_if_a_job_or_the_hosted_service_runs_it() {
    let in_ci = |command: &str, more: &str| {
        let steps = read(command, more);
        Vec::from_iter(steps.iter().filter(|it| it.origin.in_ci).map(|it| it.argv[0].clone()))
            .join(" ")
    };
    assert_eq!(in_ci("", ""), "");
    assert_eq!(in_ci("", "ci: {skip: [tidy]}"), "ruff");
    assert_eq!(in_ci("uses: pre-commit/action@v3", ""), "ruff tidy");
    assert_eq!(in_ci("run: SKIP=ruff uvx pre-commit run -a", ""), "tidy");
    assert_eq!(in_ci("run: pre-commit run --hook-stage manual slow", ""), "pytest");
    assert_eq!(read("run: pre-commit run -a", "ci: {}").len(), 3);
}

#[test]
fn a_frozen_revision_is_known_by_its_tag() {
    let rev = format!("rev: {}  # frozen: v1.2", "a".repeat(40));
    let steps = read(
        "",
        &format!("  - repo: https://example.com/black\n    {rev}\n    hooks: [id: black]\n"),
    );
    let installs = &steps[2].origin.chain[0].installs;
    assert_eq!(*installs, Some(HookInstall::Tool("v1.2".to_owned())));
}
