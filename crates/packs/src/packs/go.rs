//! Go.

use super::Spec;
use crate::pins::Source;
use crate::tools::{deadcode, go, gofmt, golangci_lint, govulncheck, locks, staticcheck};

pub(super) static PACK: Spec = Spec {
    markers: &["go.mod", "go.work"],
    is_weak_marker: None,
    pinned_by: &["go.mod", "go.sum", "go.work", "go.work.sum", "vendor", ".go-version"],
    env: &[("GOTOOLCHAIN", "local")],
    offline: &[("GOPROXY", "off")],
    chain: &[Source::GoModTool, Source::Mise, Source::Path],
    toolchain: &["go", "gofmt"],
    executables: &[
        go::EXECUTABLE,
        gofmt::EXECUTABLE,
        golangci_lint::EXECUTABLE,
        staticcheck::EXECUTABLE,
        deadcode::EXECUTABLE,
        govulncheck::EXECUTABLE,
    ],
    adapters: &[
        &go::BUILD,
        &gofmt::ADAPTER,
        &golangci_lint::ADAPTER,
        &staticcheck::ADAPTER,
        &go::VET,
        &locks::GO,
        &deadcode::ADAPTER,
        &go::TEST,
        &govulncheck::ADAPTER,
    ],
    linters: &[],
};
