//! cargo's command line, the workspace that its paths start from, and its output as text.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::ck::Restore;
use crate::ck::{Form, Line};
use crate::command_line::Call;

pub(crate) const FORM: Form = Form {
    has_flags_after_dashes: |call| !call.args.iter().any(|word| word == "clippy"),
    flags: |_| &["--message-format=json"],
    paths_from: workspace,
    restore: |_| restore(false),
    dated: Some(("Cargo.toml", ".rs")),
    ..Form::PLAIN
};

pub(super) const BUILD: Form = Form {
    recognise: |call| subcommand(call, &["build", "b", "check", "c", "clippy"]).map(Some),
    declines: "--message-format --unit-graph --explain",
    ..FORM
};

pub(super) const DOC: Form = Form {
    recognise: |call| subcommand(call, &["doc", "d"]).map(Some),
    declines: "--message-format --unit-graph --open",
    ..FORM
};

pub(super) const TEST: Form = Form {
    recognise: |call| {
        // After `--` it is the test binary's to read, and there it hides the tests' names.
        let mut theirs = call.args.iter().skip_while(|arg| *arg != "--");
        subcommand(call, &["test", "t"])
            .filter(|_| !theirs.any(|it| QUIET.contains(&&**it)))
            .map(Some)
    },
    declines: "--message-format -v -vv --verbose --no-run --list --format",
    // Quiet, cargo names neither the test binaries nor the tests that pass.
    removes: &QUIET,
    restore: |call| restore(QUIET.iter().any(|flag| call.has(flag))),
    ..FORM
};

const QUIET: [&str; 2] = ["-q", "--quiet"];

/// If cargo is given one of these subcommands, how many of its arguments it takes to name that.
pub(crate) fn subcommand(call: &Call, names: &[&str]) -> Option<usize> {
    subcommand_at(call).filter(|at| names.contains(&&*call.args[*at])).map(|at| at + 1)
}

/// The index of cargo's subcommand among its arguments.
pub(super) fn subcommand_at(call: &Call) -> Option<usize> {
    let args = Some(&call.args).filter(|_| call.program == "cargo")?;
    let mut at = usize::from(args.first()?.starts_with('+'));
    loop {
        let word = args.get(at)?.as_str();
        at += 1;
        match word {
            "-v" | "-vv" | "--verbose" | "-q" | "--quiet" | "--locked" | "--offline"
            | "--frozen" => {}
            "--color" | "--config" | "-Z" | "-C" => at += 1,
            _ if ["--color=", "--config=", "-Z"].iter().any(|flag| word.starts_with(flag)) => {}
            _ => return Some(at - 1),
        }
    }
}

fn restore(is_quiet: bool) -> Restore {
    let mut is_building = true;
    Box::new(move |line, is_stdout| {
        if !is_stdout || !is_building {
            return if is_quiet && is_progress(line) { Line::Dropped } else { Line::Kept };
        }
        is_building = !line.starts_with(r#"{"reason":"build-finished""#);
        super::parse::line_as_text(line).map_or(Line::Kept, Line::Stderr)
    })
}

fn is_progress(line: &str) -> bool {
    let statuses = ["   Compiling ", "    Finished ", "     Running ", "   Doc-tests "];
    statuses.iter().any(|status| line.starts_with(status))
        || (line.starts_with("test ") && line.ends_with(" ... ok\n"))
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
fn workspace(call: &Call, cwd: &Path) -> PathBuf {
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
