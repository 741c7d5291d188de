//! cargo's command line, and the workspace that its paths start from.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Tool;
use super::launchers::Call;

/// The tool that cargo's arguments name, and how many of them it takes to name it.
pub(super) fn subcommand(args: &[String]) -> Option<(Tool, usize)> {
    let mut at = usize::from(args.first()?.starts_with('+'));
    loop {
        let word = args.get(at)?.as_str();
        at += 1;
        match word {
            "-v" | "-vv" | "--verbose" | "-q" | "--quiet" | "--locked" | "--offline"
            | "--frozen" => {}
            "--color" | "--config" | "-Z" | "-C" => at += 1,
            _ if ["--color=", "--config=", "-Z"].iter().any(|flag| word.starts_with(flag)) => {}
            "build" | "b" | "check" | "c" | "clippy" => return Some((Tool::CargoBuild, at)),
            "test" | "t" => return Some((Tool::CargoTest, at)),
            "nextest" if matches!(args.get(at)?.as_str(), "run" | "r") => {
                return Some((Tool::Nextest, at + 1));
            }
            _ => return None,
        }
    }
}

#[derive(Deserialize)]
struct Manifest {
    workspace: Option<Workspace>,
}

#[derive(Deserialize)]
struct Workspace {
    #[serde(default)]
    exclude: Vec<PathBuf>,
}

/// The workspace's root, found without the cost of starting cargo again.
pub(super) fn workspace(call: &Call, cwd: &Path) -> PathBuf {
    let start = cwd.join(call.value("-C").unwrap_or_default());
    let start = start.join(call.value("--manifest-path").unwrap_or_default());
    let start = start.canonicalize().unwrap_or(start);
    let Some(package) = start.ancestors().find(|dir| dir.join("Cargo.toml").is_file()) else {
        return cwd.to_owned();
    };
    let holds_package = |dir: &&Path| {
        let text = fs::read_to_string(dir.join("Cargo.toml")).unwrap_or_default();
        let workspace =
            toml::from_str(&text).ok().and_then(|manifest: Manifest| manifest.workspace);
        workspace.is_some_and(|w| !w.exclude.iter().any(|path| package.starts_with(dir.join(path))))
    };
    package.ancestors().find(holds_package).unwrap_or(package).to_owned()
}
