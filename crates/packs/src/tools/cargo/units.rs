//! Has `cargo test` start each test binary, and nextest each test, through our runner, which replays
//! those that still pass.

use checkride_model::{Action, Helper, Loading, Splitter, TestPrograms};

use crate::cargo::Place;
use crate::resolve::Draft;

const SPLITTER: Splitter = Splitter {
    helper: Helper { files: &[], loading: Loading::Runner(&PROGRAMS) },
    is_opt_in: false,
};

/// Starting the runner takes as long as a quick test does, so only an entry turns this on.
const BY_TEST: Splitter = Splitter { is_opt_in: true, ..SPLITTER };

const PROGRAMS: TestPrograms = TestPrograms {
    variables: if cfg!(target_arch = "aarch64") {
        &["CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER"]
    } else {
        &["CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER"]
    },
    // rustdoc compiles a doctest anew each time. It sets this variable only when there is no runner,
    // and without it the merged doctests of a crate would share one process.
    passed_over: ("rust_out", "RUSTDOC_DOCTEST_BIN_PATH"),
    lists_with: "--list",
    of_one_run: &[
        "NEXTEST_RUN_ID",
        "NEXTEST_ATTEMPT_ID",
        "NEXTEST_TEST_GLOBAL_SLOT",
        "NEXTEST_TEST_GROUP_SLOT",
    ],
};

pub(super) fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    split(draft, &SPLITTER)
}

pub(crate) fn refine_nextest(draft: &mut Draft<'_>) -> Result<(), Action> {
    split(draft, &BY_TEST)
}

/// A runner of the user's own stays in place, and the check then runs whole.
fn split(draft: &mut Draft<'_>, splitter: &'static Splitter) -> Result<(), Action> {
    let has_runner = Place::at(draft.info, draft.root).has_runner
        || draft
            .words
            .iter()
            .any(|word| word.starts_with("--config") && !word.starts_with("--config-"))
        || PROGRAMS.variables.iter().any(|name| draft.given(name).is_some());
    draft.command.splitter = (draft.as_shipped && !has_runner).then_some(splitter);
    Ok(())
}
