//! govulncheck, for known vulnerabilities in Go's modules.

mod parse;

use super::go::LOADER;
use crate::adapter::{Adapter, Executable, Run, Signal};

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "govulncheck",
    slot: "security",
    description: "Known vulnerabilities (govulncheck)",
    detect: &[Signal::Pin],
    run: Run::Tool("govulncheck {go-packages}"),
    network: true,
    parse: Some(parse::parse),
    ..LOADER
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "govulncheck",
    mise: &["go:golang.org/x/vuln/cmd/govulncheck", "govulncheck"],
    install: "run: go get -tool golang.org/x/vuln/cmd/govulncheck",
};
