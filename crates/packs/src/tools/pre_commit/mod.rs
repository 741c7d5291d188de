//! pre-commit and prek, for the hooks that no other adapter runs.

mod parse;

use checkride_model::Action;

use super::NO_SIGNAL;
use crate::adapter::{Adapter, Executable, MissingStep, Run};
use crate::resolve::Draft;
use crate::{globs, stale};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "pre-commit",
    slot: "lint",
    description: "Hooks (pre-commit)",
    detect: NO_SIGNAL,
    run: Run::Tool("pre-commit run --all-files --color=never --show-diff-on-failure"),
    findings_exit: &[1],
    // A hook may be a test.
    is_repeatable: false,
    missing_step: Some(MissingStep {
        signs: &[
            "error has occurred: CalledProcessError: command: (…'fetch'",
            "error has occurred: CalledProcessError: command: (…'install'",
            "error has occurred: CalledProcessError: command: (…'-mnodeenv'",
        ],
        advice: "a hook is not installed. To install it, run: {program} install-hooks",
    }),
    configs: &[".pre-commit-config.yaml", ".pre-commit-config.yml"],
    checks_gate_files: true,
    refine: Some(refine),
    parse: Some(parse::parse),
    ..Adapter::PLAIN
};

pub(crate) const PREK: Adapter = Adapter {
    name: "prek",
    description: "Hooks (prek)",
    run: Run::Tool("prek run --all-files --color=never --show-diff-on-failure"),
    missing_step: Some(MissingStep {
        signs: &["error: Failed to init hooks", "error: Failed to install hook"],
        advice: "a hook is not installed. To install it, run: prek install-hooks",
    }),
    ..ADAPTER
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "pre-commit",
    mise: &["pre-commit", "pipx:pre-commit", "aqua:pre-commit/pre-commit"],
    install: "run: uv tool install pre-commit",
};

pub(crate) const PREK_EXECUTABLE: Executable = Executable {
    name: "prek",
    mise: &["prek", "pipx:prek", "aqua:j178/prek"],
    install: "run: uv tool install prek",
};

/// Keeps the runner from installing a hook, and a hook from installing the project: the copy shares
/// the work tree's environment, which would be left pointing into the copy.
const NO_INSTALLS: &[(&str, &str)] = &[
    ("GIT_ALLOW_PROTOCOL", "file"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("UV_NO_SYNC", "1"),
    ("npm_config_offline", "true"),
    ("pnpm_config_verify_deps_before_run", "false"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("CARGO_NET_OFFLINE", "true"),
    ("RUSTUP_AUTO_INSTALL", "0"),
];

/// Hooks fix what they find, so they get a copy of the work tree.
fn refine(draft: &mut Draft<'_>) -> Result<(), Action> {
    draft.command.in_copy = true;
    draft.inputs.always.push(globs::exactly(draft.root));
    stale::defeat(draft, false);
    NO_INSTALLS.iter().for_each(|(name, value)| draft.set_env(name, value));
    Ok(())
}
