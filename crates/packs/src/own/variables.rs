//! Which of the variables that a repo sets for a command are part of the check.

use std::sync::LazyLock;

use checkride_model::RelPath;
use globset::GlobSet;

use crate::node;
use crate::repo_info::RepoInfo;

/// These set up the CI machine, colour the output, place a report or rewrite snapshots.
const LEFT_OUT: &str = "PATH HOME TERM TMPDIR COLUMNS *FORCE_COLOR NO_COLOR PY_COLORS \
    CLICOLOR* {NODE,PNPM,BUN,GO,PYTHON,RUST}_VERSION MSRV OS PYTHON NODE RUST *_CACHE_DIR SCCACHE_* \
    GOCACHE GOMODCACHE GITHUB_* ACTIONS_* RUNNER_* UV_* PIP_* POETRY_* PDM_* TOX* PRE_COMMIT_* \
    SKIP HUSKY TURBO_* NX_* CARGO_TERM_* CARGO_NET_* CARGO_INCREMENTAL CARGO_HOME \
    CARGO_*TARGET_DIR CARGO_PROFILE_*_DEBUG RUSTUP_* RUSTC_WRAPPER RUST_BACKTRACE GOPATH GOPROXY \
    GOTOOLCHAIN COVERAGE_FILE VIRTUAL_ENV UPDATE_* *_UPDATE CARGO_BUILD_BUILD_DIR \
    RUFF_OUTPUT_* NODE_V8_COVERAGE LLVM_PROFILE_FILE";

type Variable = (&'static str, &'static str);

/// For a command that runs as it is, in a repo with one of these configs: its task runner replays no
/// result of its own, and does not stay behind.
const TASK_RUNNERS: [(&[&str], [Variable; 3]); 2] = [
    (
        &["turbo.json", "turbo.jsonc"],
        [
            ("TURBO_FORCE", "true"),
            ("TURBO_TELEMETRY_DISABLED", "1"),
            ("TURBO_NO_UPDATE_NOTIFIER", "1"),
        ],
    ),
    (
        &["nx.json", "lerna.json"],
        [("NX_SKIP_NX_CACHE", "true"), ("NX_DAEMON", "false"), ("NX_NO_CLOUD", "true")],
    ),
];

/// Without `CI` these write a missing snapshot and pass, or watch even with no terminal.
const NEED_CI: &str = "vitest vite-plus jest ava @rstest/core @types/bun bun-types react-scripts \
    @craco/craco react-app-rewired @wordpress/scripts @angular-builders/jest \
    @vue/cli-plugin-unit-jest jest-cli";

/// What the commands that run as they are need in this repo, since no flag reaches their tools.
pub(crate) struct Unattended {
    all: Vec<Variable>,
    tests_need_ci: bool,
}

impl Unattended {
    pub fn of(info: &RepoInfo<'_>) -> Self {
        const BUNS: &[&str] = &["bun.lock", "bun.lockb", "bunfig.toml"];
        let is_among = |names: &[&str], name: &[u8]| names.iter().any(|it| it.as_bytes() == name);
        let wanted = |name: &[u8]| {
            is_among(BUNS, name) || TASK_RUNNERS.iter().any(|it| is_among(it.0, name))
        };
        let configs = info.cx.files.find(&RelPath::root(), &wanted);
        let has = |names| configs.iter().any(|it| is_among(names, it.name()));
        let mut manifests = info.manifests.iter().filter(|it| it.name() == b"package.json");
        let lists_one = |file: &RelPath| {
            let place = node::Place::at(info, &file.parent().unwrap_or_default());
            NEED_CI.split(' ').any(|package| place.lists(package))
        };
        Self {
            all: TASK_RUNNERS.iter().filter(|it| has(it.0)).flat_map(|it| it.1).collect(),
            tests_need_ci: has(BUNS) || manifests.any(lists_one),
        }
    }

    pub fn variables(&self, slot: &str) -> impl Iterator<Item = Variable> {
        let ci = (slot == "test" && self.tests_need_ci).then_some(("CI", "true"));
        self.all.iter().copied().chain(ci)
    }
}

/// Set for such a command, which may reach checkride in a way that we cannot read.
pub const IN_SCRIPT: &str = "CHECKRIDE_IN_SCRIPT";

/// The variables that say what these options of Python's do, since the tool starts without them.
pub(super) fn of_python(options: &[(char, String)]) -> Vec<(String, String)> {
    let filters = Vec::from_iter(options.iter().filter(|it| it.0 == 'W').map(|it| &*it.1));
    let warnings = (!filters.is_empty()).then(|| ("PYTHONWARNINGS".to_owned(), filters.join(",")));
    let modes = options.iter().filter(|it| it.0 == 'X').filter_map(|(_, mode)| match &**mode {
        "dev" => Some("PYTHONDEVMODE"),
        "utf8" => Some("PYTHONUTF8"),
        "warn_default_encoding" => Some("PYTHONWARNDEFAULTENCODING"),
        _ => None,
    });
    modes.map(|name| (name.to_owned(), "1".to_owned())).chain(warnings).collect()
}

pub(super) fn of_check(all: &[(String, String)]) -> Vec<(String, String)> {
    static SET: LazyLock<GlobSet> = LazyLock::new(|| {
        crate::globs::compile(&Vec::from_iter(LEFT_OUT.split(' '))).expect("valid globs")
    });
    // A matrix passes its runner and its interpreter on under any name.
    let names_a_machine = |value: &str| {
        checkride_findings::pattern!(r"^(ubuntu-|Linux\b|(py|pypy|python)?-?3\.\d+t?$)")
            .is_match(value)
    };
    let counts = |(name, value): &&(String, String)| !SET.is_match(name) && !names_a_machine(value);
    all.iter().filter(counts).cloned().collect()
}
