use super::of_repo;

const CI: &str = ".gitlab-ci.yml";

#[test]
fn a_job_inherits_through_includes_extends_anchors_and_references() {
    let ci = "
include: [local: /ci/*.yml, template: SAST.yml]
variables: {A: top, B: {value: $A-b}}
default: {before_script: [setup]}
.lines: &lines [one, two]
test:
  extends: .base
  variables: {A: own}
  script:
    - *lines
    - !reference [.base, script]
    - cd web
    - t $B
db: {services: [name: postgres], before_script: [], script: u, allow_failure: false}";
    let found = of_repo(&[
        (CI, ci),
        ("ci/a.yml", ".base: {variables: {C: c}, script: [base]}"),
        ("web/x", ""),
    ]);
    let expected = ["setup", "one", "two", "base"].map(|it| format!("A=own B=top-b C=c {it}"));
    assert_eq!(found[..4], expected);
    assert_eq!(
        found[4..],
        [
            "web$ A=own B=top-b C=c t top-b",
            "A=top B=top-b u # Service(postgres)",
            "? .gitlab-ci.yml: it includes SAST.yml, which is not in this repo",
        ]
    );
}

#[test]
fn only_jobs_that_a_merge_request_runs_are_read() {
    let read = |keys: &str| of_repo(&[(CI, &format!("j:\n  script: t\n  {keys}"))]);
    for keys in [
        "",
        "only: [merge_requests]",
        "except: [tags]",
        "only: [/^feature-/]",
        "only: ['/^(main|hotfix|feature).*$/']",
        r"only: ['/^\d+-.*/']",
        "except: [/^docs-/]",
        r"rules: [if: '$CI_COMMIT_BRANCH =~ /^JIRA-\d+/']",
        "rules: [{if: $CI_COMMIT_BRANCH =~ /^wip/, when: never}, when: always]",
        r#"rules: [if: $CI_PIPELINE_SOURCE == "merge_request_event"]"#,
        "rules: [{if: $CI_COMMIT_TAG, when: never}, changes: [src/*]]",
        r#"rules: [if: '($CI_COMMIT_TAG || $CI_MERGE_REQUEST_IID) && $CI_PROJECT_PATH == "a/b"']"#,
    ] {
        assert_eq!(read(keys), ["t"], "{keys}");
    }
    for keys in [
        "only: [main, tags]",
        "only: {variables: [$NIGHTLY]}",
        r"only: ['/^v\d+/', '/^\d+-\d+-stable$/']",
        "when: manual",
        "rules: [if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH]",
        "rules: [if: $CI_COMMIT_REF_NAME =~ /^release/i]",
        "rules: [{if: $CI_MERGE_REQUEST_ID, when: manual}]",
    ] {
        assert!(read(keys).is_empty(), "{keys}");
    }
    assert_eq!(read("allow_failure: true"), ["t # Ignored"]);
    assert_eq!(read("parallel: {matrix: [V: [a, b]]}"), ["V=a t", "V=b t"]);
    assert!(read("\nworkflow: {rules: [if: $CI_COMMIT_TAG]}").is_empty());
}

#[test]
fn a_cycle_is_named() {
    for ci in [
        "j: {extends: [j, j]}",
        "j: {script: [!reference [j, script], !reference [j, script]]}",
        "j: {trigger: {include: .gitlab-ci.yml}}",
    ] {
        assert!(
            of_repo(&[(CI, ci)]).iter().any(|it| it.starts_with("? .gitlab-ci.yml: j: ")),
            "{ci}"
        );
    }
}
