//! Which of the variables that a repo sets for a command are part of the check.

use std::sync::LazyLock;

use globset::GlobSet;

/// These set up the CI machine, colour the output, place a report or rewrite snapshots.
const LEFT_OUT: &str = "PATH HOME TERM TMPDIR COLUMNS *FORCE_COLOR NO_COLOR PY_COLORS \
    CLICOLOR* {NODE,PNPM,BUN,GO,PYTHON,RUST}_VERSION MSRV OS PYTHON NODE RUST *_CACHE_DIR SCCACHE_* \
    GOCACHE GOMODCACHE GITHUB_* ACTIONS_* RUNNER_* UV_* PIP_* POETRY_* PDM_* TOX* PRE_COMMIT_* \
    SKIP HUSKY TURBO_* NX_* CARGO_TERM_* CARGO_NET_* CARGO_INCREMENTAL CARGO_HOME \
    CARGO_*TARGET_DIR CARGO_PROFILE_*_DEBUG RUSTUP_* RUSTC_WRAPPER RUST_BACKTRACE GOPATH GOPROXY \
    GOTOOLCHAIN COVERAGE_FILE VIRTUAL_ENV UPDATE_* *_UPDATE CARGO_BUILD_BUILD_DIR \
    RUFF_OUTPUT_* NODE_V8_COVERAGE LLVM_PROFILE_FILE";

/// For a command that runs as it is: nothing watches, rewrites a snapshot, replays a result of its
/// own or stays behind.
pub(crate) const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("TURBO_FORCE", "true"),
    ("TURBO_TELEMETRY_DISABLED", "1"),
    ("TURBO_NO_UPDATE_NOTIFIER", "1"),
    ("NX_SKIP_NX_CACHE", "true"),
    ("NX_DAEMON", "false"),
    ("NX_NO_CLOUD", "true"),
];

/// Set for such a command, which may reach checkride in a way that we cannot read.
pub(crate) const IN_SCRIPT: &str = "CHECKRIDE_IN_SCRIPT";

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
