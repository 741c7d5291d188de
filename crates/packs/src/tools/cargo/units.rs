//! Has `cargo test` start each test binary through our runner, which replays those that still pass.

use checkride_model::{Action, Helper, Loading, Splitter, TestPrograms};

use crate::cargo::Place;
use crate::resolve::Draft;

const SPLITTER: Splitter = Splitter {
    helper: Helper { files: &[], loading: Loading::Runner(&PROGRAMS) },
    is_opt_in: false,
};

const PROGRAMS: TestPrograms = TestPrograms {
    variables: if cfg!(target_arch = "aarch64") {
        &["CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER"]
    } else {
        &["CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER"]
    },
    // rustdoc compiles a doctest anew each time. It sets this variable only when there is no runner,
    // and without it the merged doctests of a crate would share one process.
    passed_over: ("rust_out", "RUSTDOC_DOCTEST_BIN_PATH"),
};

/// A runner of the user's own stays in place, and the check then runs whole.
pub(super) fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    let has_runner = Place::at(draft.info, draft.root).has_runner
        || draft.words.iter().any(|word| word.starts_with("--config"))
        || PROGRAMS.variables.iter().any(|name| draft.given(name).is_some());
    draft.command.splitter = (draft.as_shipped && !has_runner).then_some(&SPLITTER);
    Ok(())
}
