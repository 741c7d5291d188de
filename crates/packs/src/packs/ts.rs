//! TypeScript and JavaScript.

use super::Spec;
use crate::pins::Source;
use crate::tools::{
    attw, biome, build, bun_test, eslint, fallow, jest, knip, linters, mocha, node_test, oxfmt,
    oxlint, pack, pnpm_audit, prettier, publint, smoke, snippets, stryker, svelte_check, tsc,
    vitest, vue_tsc,
};

pub(super) static PACK: Spec = Spec {
    markers: &["package.json", "tsconfig.json"],
    pinned_by: &[
        "node_modules",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        ".pnp.cjs",
        "bun.lock",
        "bun.lockb",
        ".nvmrc",
        ".node-version",
    ],
    chain: &[Source::JsLockfile],
    adapters: &[
        &tsc::ADAPTER,
        &vue_tsc::ADAPTER,
        &svelte_check::ADAPTER,
        &prettier::ADAPTER,
        &biome::FORMAT,
        &oxfmt::ADAPTER,
        &oxlint::ADAPTER,
        &biome::LINT,
        &eslint::ADAPTER,
        &fallow::DEAD,
        &knip::ADAPTER,
        &fallow::DUPES,
        &fallow::HEALTH,
        &vitest::ADAPTER,
        &jest::ADAPTER,
        &mocha::ADAPTER,
        &bun_test::ADAPTER,
        &node_test::ADAPTER,
        &stryker::ADAPTER,
        &pnpm_audit::ADAPTER,
        &build::ADAPTER,
        &publint::ADAPTER,
        &attw::ADAPTER,
        &pack::ADAPTER,
        &smoke::ADAPTER,
        &snippets::OF_SOURCES,
        &snippets::OF_BUILD,
    ],
    linters: linters::NODE,
    ..Spec::EMPTY
};
