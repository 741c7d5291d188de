use super::of_repo;

const CI: &str = ".github/workflows/ci.yml";

/// The lines of one job.
#[track_caller]
fn check(job: &str, expected: &[&str]) {
    let workflow =
        format!("on: pull_request\njobs:\n  j:\n    {}", job.trim().replace('\n', "\n    "));
    assert_eq!(of_repo(&[(CI, &workflow), ("web/x", "")]), expected, "{job}");
}

#[test]
fn only_workflows_that_a_pull_request_starts_are_read() {
    let runs = |on: &str| {
        !of_repo(&[(CI, &format!("on: {on}\njobs: {{j: {{steps: [run: t]}}}}"))]).is_empty()
    };
    for on in [
        "[schedule, pull_request]",
        "{merge_group: }",
        "push",
        "{push: {branches: ['**']}}",
        "{push: {branches: ['dev/**']}}",
        "{push: {branches: ['product/*']}}",
        "{push: {branches: ['[0-9]+-*']}}",
        "{push: {branches: [main, 'feature/**']}}",
        "{pull_request: {types: [opened]}}",
    ] {
        assert!(runs(on), "{on}");
    }
    for on in [
        "release",
        "workflow_call",
        "{push: {branches: [main]}}",
        "{push: {tags: [v*]}}",
        "{push: {branches: ['release/*', 'v*', '*.x', 'renovate/**', '!wip-*']}}",
        "{pull_request: {types: [closed]}}",
    ] {
        assert!(!runs(on), "{on}");
    }
}

#[test]
fn the_nearest_directory_and_variable_win() {
    let workflow = "
on: pull_request
env: {A: top, B: top, TOKEN: '${{ secrets.T }}'}
defaults: {run: {working-directory: web}}
jobs:
  j:
    env: {B: job}
    steps:
      - run: t ${{ env.B }} $A
      - run: echo C=later >> $GITHUB_ENV
      - {run: u, working-directory: '${{ github.workspace }}', env: {A: 1}}";
    assert_eq!(
        of_repo(&[(CI, workflow), ("web/x", "")]),
        ["web$ A=top B=job t job top", "A=1 B=job C=later u"]
    );
    check(
        "steps: [{uses: actions/checkout@v5, with: {path: src}}, {run: t, working-directory: src/web}]",
        &["web$ t"],
    );
    check("steps: [{run: t, working-directory: made}]", &["made$ t # Unevaluated(cd made)"]);
}

#[test]
fn a_workspace_may_hold_several_checkouts() {
    let job = "
steps:
  - {uses: actions/checkout@v5, with: {path: ours}}
  - {uses: actions/checkout@v5, with: {path: theirs, repository: a/b}}
  - run: cd ours/web && t
  - {run: u, working-directory: theirs}
  - uses: ./theirs/action";
    check(job, &["web$ t", "theirs$ u # Ignored"]);
    let job = "
steps:
  - {uses: actions/checkout@v5, with: {repository: a/b}}
  - {uses: actions/checkout@v5, with: {path: ours}}
  - run: t
  - {run: u, working-directory: ours}";
    check(job, &["t # Ignored", "u"]);
}

#[test]
fn a_path_that_is_spelt_as_the_checkouts_leads_into_the_repo() {
    let job = "
env: {GOPATH: '${{ github.workspace }}'}
defaults: {run: {working-directory: '${{ env.GOPATH }}/src/${{ github.repository }}'}}
steps:
  - {uses: actions/checkout@v5, with: {path: '${{ env.GOPATH }}/src/${{ github.repository }}'}}
  - run: t
  - {run: u, working-directory: 'src/${{github.repository}}/web'}
  - {run: 'cd src/${{ github.repository }} && v', working-directory: .}
  - {run: w, working-directory: 'src/${{ vars.OTHER }}'}";
    check(job, &["t", "web$ u", "v", "w # Unevaluated(cd src/${{ vars.OTHER }})"]);
}

#[test]
fn a_matrix_gives_its_linux_entries_once() {
    let job = "
runs-on: ${{ matrix.os }}
strategy:
  matrix:
    os: [windows-latest, ubuntu-latest]
    tag: [a, b, c]
    exclude: [{tag: c}]
    include: [{tag: b, flag: -race}, {os: macos-15, tag: d}, {os: ubuntu-22.04, tag: e}]
steps:
  - run: lint
  - run: t ${{ matrix.tag }} ${{ matrix.flag }}
  - {run: win, if: runner.os == 'Windows'}";
    check(job, &["lint", "t a", "t b -race", "t e"]);
    check(
        "strategy: {matrix: '${{ fromJSON(needs.a.outputs.m) }}'}\nsteps: [run: t, run: 'u ${{ matrix.x }}']",
        &["t", "u '${{ matrix.x }}' # Unevaluated(${{ matrix.x }})"],
    );
}

#[test]
fn a_condition_is_decided_for_an_ordinary_pull_request() {
    let under = |condition: &str, expected| {
        check(&format!("steps:\n- run: t\n  if: {condition}"), expected)
    };
    for condition in [
        "github.event_name == 'pull_request'",
        "${{ !cancelled() }}",
        "needs.changes.outputs.web == 'true'",
        "${{ !github.event.pull_request.draft }}",
        "github.repository == 'a/b'",
        "github.actor != 'dependabot[bot]'",
    ] {
        under(condition, &["t"]);
    }
    for condition in [
        "false",
        "failure()",
        "github.ref == 'refs/heads/main'",
        "startsWith(github.ref, 'refs/tags/')",
        "steps.a.outputs.b && github.event_name == 'push'",
        "inputs.slow",
        "contains(github.event.pull_request.labels.*.name, 'slow')",
    ] {
        under(condition, &[]);
    }
    under("vars.SLOW", &["t # Conditional(vars.SLOW)"]);
}

#[test]
fn a_step_that_cannot_run_here_says_why() {
    check("runs-on: macos-15\nsteps: [run: t, run: t --ios]", &["t", "t --ios # Platform(macOS)"]);
    check(
        "runs-on: windows-2022\nsteps: [run: t, run: 'u a\\b', {run: v $CI, shell: bash}]",
        &["t", "u ab # Platform(Windows)", "v true"],
    );
    check("services: {db: {image: postgres}}\nsteps: [run: t]", &["t # Service(db)"]);
    check(
        "steps: [run: docker compose up -d, run: t]",
        &["docker compose up -d", "t # Service(docker)"],
    );
    check("steps: [{run: t, env: {KEY: '${{ secrets.K }}'}}]", &["t # Secret(KEY)"]);
    check("steps: [{run: t, env: {GH_TOKEN: '${{ secrets.K }}'}}]", &["t"]);
    check("continue-on-error: true\nsteps: [run: t]", &["t # Ignored"]);
    check(
        "steps: [{run: t, id: a, continue-on-error: true}, {run: exit 1, if: steps.a.outcome == 'failure'}]",
        &["t"],
    );
    check(
        "steps: [{run: t | u, shell: bash}, {run: import x, shell: python}]",
        &["t", "u", "python <script>"],
    );
}

#[test]
fn nightly_rust_is_another_platform() {
    let job = "
strategy: {matrix: {rust: [nightly, stable]}}
steps:
  - {uses: dtolnay/rust-toolchain@master, with: {toolchain: '${{ matrix.rust }}'}}
  - run: cargo test
  - {run: cargo bench, if: matrix.rust == 'nightly'}";
    check(job, &["cargo test", "cargo bench # Platform(Rust nightly)"]);
    check(
        "steps: [uses: dtolnay/rust-toolchain@nightly, run: cargo doc]",
        &["cargo doc # Platform(Rust nightly)"],
    );
}

#[test]
fn an_action_that_only_runs_a_tool_is_that_tool() {
    let job = "
steps:
  - {uses: golangci/golangci-lint-action@v8, with: {args: --timeout 5m, working-directory: web}}
  - uses: astral-sh/ruff-action@v3
  - {uses: astral-sh/ruff-action@v3, with: {args: format --check, src: web}}
  - {uses: codespell-project/actions-codespell@v2, with: {check_hidden: true, skip: '*.a,b c'}}
  - parallel: [uses: actions/upload-artifact@v4, uses: super-linter/super-linter@v8]";
    check(
        job,
        &[
            "web$ golangci-lint run --timeout 5m",
            "ruff check",
            "ruff format --check web",
            "codespell --check-hidden --skip '*.a,b c'",
            "super-linter/super-linter # UnknownAction",
        ],
    );
}

#[test]
fn local_workflows_and_actions_take_their_inputs() {
    let found = of_repo(&[
        (
            CI,
            "on: pull_request\njobs:\n  a: {uses: ./.github/workflows/x.yml, with: {p: one}}\n  b: {uses: o/r/w.yml@v1}",
        ),
        (
            ".github/workflows/x.yml",
            "on: {workflow_call: {inputs: {p: {}, q: {default: two}}}}\n\
             jobs: {x: {steps: [{uses: ./act, with: {r: '${{ inputs.p }} ${{ inputs.q }}'}}]}}",
        ),
        (
            "act/action.yml",
            "inputs: {s: {default: 3}}\nruns: {steps: [run: 't ${{ inputs.r }} ${{ inputs.s }}']}",
        ),
    ]);
    assert_eq!(
        found,
        ["t one two 3", &format!("? {CI}: b: it calls o/r/w.yml@v1, which is not in this repo")]
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    let unread = |text: &str| of_repo(&[(CI, text)]).join("\n");
    assert!(unread("on: push").contains("it lacks `on` or `jobs`"));
    assert!(unread("on: push\njobs: {j: {step: []}}").contains("j: it has neither"));
    assert!(unread("on: [").starts_with(&format!("? {CI}: line ")));
    assert!(
        unread("on: push\njobs: {j: {steps: [run: if]}}").contains("j: its shell does not parse")
    );
    assert!(
        unread(&format!("on: push\njobs: {{j: {{uses: ./{CI}}}}}")).contains("j: it calls itself")
    );
    assert!(unread(&"#".repeat(2 << 20)).contains("over 1 MiB"));
}
