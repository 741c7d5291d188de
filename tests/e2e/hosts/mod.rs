//! Hosted CI. Each host is played from its documentation: variables, checkout and cache.

mod base;
mod github;
#[cfg(target_os = "linux")]
mod github_action;
mod gitlab;
#[cfg(target_os = "linux")]
mod gitlab_template;
#[cfg(target_os = "linux")]
mod store;

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::gate::support::{Gate, Run};

/// A repo on a host, whose jobs all run on one kind of machine.
struct Host {
    origin: Gate,
    jobs: Cell<usize>,
}

/// A fresh checkout at a new path, with fresh copies of the tools.
struct Job<'a> {
    origin: &'a Gate,
    number: usize,
    dir: PathBuf,
    vars: Vec<(String, String)>,
}

impl Host {
    /// `one` and `two` have a probe each, and `py` has one and ruff.
    fn new() -> Self {
        let mut origin = Gate::with_targets("ts", &["one", "two"]);
        origin.add_target("python", "py");
        origin.tune("/targets/py/checks", json!({ "lint": "ruff" }));
        origin.write("py/a.py", "");
        origin.sh("git config uploadpack.allowAnySHA1InWant true");
        origin.commit();
        origin.add_to_path("tools");
        Self { origin, jobs: Cell::new(0) }
    }

    /// Commits a line of shell's edits on `branch`, which starts at `main` if it is new.
    fn push(&self, branch: &str, edit: &str) -> String {
        self.origin.sh(&format!(
            "git switch -q {branch} 2>/dev/null || git switch -qc {branch}
            {edit}; git add -A; git commit -qm edit; git rev-parse HEAD; git switch -q main"
        ))
    }

    /// Makes `name` a merge of `branches` into `main`.
    fn merge(&self, name: &str, branches: &str) -> String {
        self.origin.sh(&format!(
            "git switch -q --detach main
            for branch in {branches}; do git merge -q --no-ff -m merge $branch; done
            git update-ref {name} HEAD; git rev-parse HEAD; git switch -q main"
        ))
    }

    fn sha(&self, revision: &str) -> String {
        self.origin.sh(&format!("git rev-parse {revision}"))
    }

    /// Fetches one ref and no other, as both hosts do.
    fn job(&self, from: &str, to: &str, depth: u32) -> Job<'_> {
        let number = self.jobs.replace(self.jobs.get() + 1) + 1;
        let (origin, dir) = (&self.origin, self.origin.path(format!("../jobs/{number}/checkout")));
        origin.sh(&format!(
            r#"rm -rf ~/.cache ~/tools/* ../jobs; cp -L "$TOOLBOX/bin/ruff" ~/tools
            git init -q '{0}'; cd '{0}'; git remote add origin 'file://{1}'
            git config http.extraheader 'authorization: basic {number}'
            git fetch -q --no-tags --depth {depth} origin +{from}:{to}; git checkout -q --detach {to}"#,
            dir.display(),
            origin.repo.display()
        ));
        Job { origin, number, dir: dir.canonicalize().unwrap(), vars: Vec::new() }
    }
}

impl Job<'_> {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.vars.retain(|(old, _)| old != name);
        self.vars.push((name.to_owned(), value.to_string()));
    }

    /// Gives each of these a value that no other job has.
    fn set_unique(&mut self, names: &str) {
        names.split_whitespace().for_each(|name| self.set(name, format!("job-{}", self.number)));
    }

    fn var(&self, name: &str) -> &str {
        self.vars.iter().find(|(it, _)| it == name).map_or("", |(_, value)| value)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.origin.command(program);
        command.current_dir(&self.dir).envs(self.vars.iter().cloned());
        command
    }

    #[track_caller]
    fn check(&self, args: &str) -> Run {
        self.origin.finish(self.command("checkride").args(args.split_whitespace()))
    }
}

/// One of this repo's files, which must pass its host's own schema.
#[cfg(target_os = "linux")]
fn definition(gate: &Gate, path: &str, schema: &str) -> Value {
    let file = crate::manual::in_repo(path).display().to_string();
    let reader = |name| crate::reports::reader(gate, &format!("py/bin/{name}"));
    gate.run(&reader("check-jsonschema"), &["--builtin-schema", schema, &file]).exits(0);
    let script = "import json, sys, ruamel.yaml as yaml
json.dump(yaml.YAML(typ='safe').load(open(sys.argv[1])), sys.stdout)";
    gate.run(&reader("python"), &["-c", script, &file]).exits(0).json()
}

/// The URL of the release's archive, and its checksum.
#[cfg(target_os = "linux")]
fn archive(release: &crate::install::Release) -> [String; 2] {
    let sums = std::fs::read_to_string(release.archive().with_file_name("SHA256SUMS")).unwrap();
    [format!("file://{}", release.archive().display()), sums[..64].to_owned()]
}

/// Asserts which checks were not replayed.
#[cfg(target_os = "linux")]
#[track_caller]
fn fresh(run: Run, names: &str) -> Run {
    let mut fresh = run.names(|it| it["skipped"] != true && it["cached"] != true);
    fresh.sort();
    assert_eq!(fresh.join(" "), names, "{run}");
    run
}
