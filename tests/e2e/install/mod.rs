//! The release's files, installed outside the checkout as a user would.

mod archive;
mod npm;

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::json;
use tempfile::TempDir;

use crate::gate::support::{Gate, Run};
use crate::sandbox::{Sandbox, binary};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What the release command makes of the binaries under test.
pub struct Release(TempDir);

impl Release {
    /// Tests that overlap share one, and the last of them removes it.
    pub fn shared() -> Arc<Self> {
        static LATEST: Mutex<Weak<Release>> = Mutex::new(Weak::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        let release = latest.upgrade().unwrap_or_else(|| Arc::new(Self::build()));
        *latest = Arc::downgrade(&release);
        release
    }

    fn build() -> Self {
        let (sandbox, out) = (Sandbox::new(), TempDir::new().unwrap());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/release.py");
        let args = [script, "--binaries", ".", "--out", out.path().to_str().unwrap()];
        sandbox.run("python3", &args).exits(2).says("lacks checkride");
        for name in ["checkride", "ck"] {
            symlink(binary(name), sandbox.path(name)).unwrap();
        }
        sandbox.run("python3", &args).exits(0);
        Self(out)
    }

    pub fn archive(&self) -> PathBuf {
        self.0.path().join(format!("checkride-{VERSION}-{}.tar.gz", platform()))
    }

    fn package(&self) -> PathBuf {
        self.0.path().join(format!("checkride-{VERSION}.tgz"))
    }
}

fn platform() -> String {
    let os = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    format!("{os}-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" })
}

/// A repo whose one check is a real linter, on a script that passes it.
fn linted() -> Gate {
    let gate = Gate::with(json!({ "unclaimed": false }));
    gate.tune("", json!({ "targets": { "scripts": { "lang": "bash", "root": "scripts" } } }));
    gate.write(".gitignore", ".check/\nnode_modules/\n");
    gate.write("scripts/.shellcheckrc", "");
    gate.write("scripts/a.sh", "#!/bin/sh\necho \"$1\"\n");
    gate
}

/// Shows that the installed command, which `words` start, gives each of the three exit codes.
#[track_caller]
fn gates(gate: &Gate, words: &[&str]) {
    let run =
        |flag: &str| -> Run { gate.finish(gate.command(words[0]).args(&words[1..]).arg(flag)) };
    run("--strict").green().selected("scripts:lint undeclared");
    gate.edit("scripts/a.sh", "\"$1\"", "$1");
    run("--strict").red("scripts:lint").says("SC2086");
    run("--only=nothing").exits(2).says("unknown token");
}
