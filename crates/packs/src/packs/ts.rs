//! TypeScript and JavaScript.

use super::Spec;
use crate::pins::Source;
use crate::tools::{
    attw, biome, build, eslint, fallow, jest, knip, oxlint, pack, pnpm_audit, prettier, publint,
    smoke, snippets, stryker, tsc, vitest,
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
        &prettier::ADAPTER,
        &biome::FORMAT,
        &oxlint::ADAPTER,
        &biome::LINT,
        &eslint::ADAPTER,
        &fallow::DEAD,
        &knip::ADAPTER,
        &fallow::DUPES,
        &fallow::HEALTH,
        &vitest::ADAPTER,
        &jest::ADAPTER,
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
    ..Spec::EMPTY
};
