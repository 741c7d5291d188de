//! trivy, for misconfigurations.

mod parse;

use crate::adapter::{Adapter, Executable, Run, Signal};
use crate::static_only::StaticTool;

pub(crate) const ADAPTER: Adapter = Adapter {
    name: "trivy-config",
    slot: "security",
    description: "Misconfigurations (trivy)",
    detect: &[Signal::Pin],
    run: Run::Tool(
        "trivy config --format json --exit-code 1 --skip-check-update \
         --cache-dir {out}/trivy-cache .",
    ),
    output_file: Some("security.json"),
    omissions: &["Error parsing file"],
    // It fetches the remote modules that `init` has not installed.
    network: true,
    configs: &["trivy.yaml", ".trivyignore"],
    parse: Some(parse::parse),
    when_static: Some(&StaticTool {
        keeps: &["trivy config", "--cache-dir {out}/trivy-cache"],
        configs: &["trivy.yaml"],
        skip_reason: |_, _| Some("can name modules, checks and files to write"),
        ..StaticTool::PLAIN
    }),
    ..Adapter::PLAIN
};

pub(crate) const EXECUTABLE: Executable = Executable {
    name: "trivy",
    mise: &["trivy", "aqua:aquasecurity/trivy"],
    install: "run: mise use trivy",
};
