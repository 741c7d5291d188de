//! TypeScript and JavaScript.

use super::Spec;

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
    ..Spec::EMPTY
};
