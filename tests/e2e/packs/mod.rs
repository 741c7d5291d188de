//! Every adapter on its real tool, under the gate.

mod arguments;
mod bash;
mod broken;
mod detection;
mod example;
mod fixers;
mod go;
mod hooks;
pub mod node;
pub mod overwrites;
mod own;
mod own_steps;
mod python;
pub mod python_tests;
mod repo;
mod rust;
mod terraform;
mod tool_caches;
mod ts;
pub mod ts_components;
mod ts_managers;
mod ts_publishing;
mod ts_tests;
mod tsc;
mod units;
mod units_cargo;
mod units_eslint;
mod units_jest;
mod units_pytest;

use std::path::Path;

use serde_json::{Value, json};

use crate::gate::support::{Gate, Run};

/// A file and its content. A path may start with `../`, above the repo, or `~/`, at home.
pub type File = (&'static str, &'static str);

/// What every adapter must show. Spell out the fields that differ from [`Case::EMPTY`].
pub struct Case {
    pub adapter: &'static str,
    /// The check's name: its slot, or `target:slot`.
    pub check: &'static str,
    /// A project that passes.
    pub files: &'static [File],
    /// Changes to the tool's configs. Each leaves it green, and makes it run again.
    pub configs: &'static [File],
    /// Changes that the tool cannot see, after which it replays.
    pub unread: &'static [File],
    /// Turns it red.
    pub fault: File,
    /// What the report of that failure holds, if not the fault's path.
    pub names: Option<&'static str>,
    /// Whether that failure is replayed.
    pub stores_failure: bool,
}

impl Case {
    pub const EMPTY: Self = Self {
        adapter: "",
        check: "",
        files: &[],
        configs: &[],
        unread: &[],
        fault: ("", ""),
        names: None,
        stores_failure: true,
    };

    /// Green, replayed, run again after each config change, audited, then red. Gives the red run.
    #[track_caller]
    pub fn prove(&self, gate: &Gate) -> Run {
        let check = self.check;
        write_all(gate, self.files);
        fresh(gate, check).green().shows(check, json!({ "adapter": self.adapter }));
        write_all(gate, self.unread);
        replayed(gate, check).green();
        // A trace has only the config that the tool chose.
        let by_scope = || only(gate, check, &[("CHECKRIDE_TRACE", "0")], Value::Null).green();
        if !self.configs.is_empty() {
            by_scope();
        }
        for config in self.configs {
            write_all(gate, &[*config]);
            // A config may count as part of its directory.
            let path = Path::new(config.0);
            let run = by_scope();
            let reason = run.entry(check)["cache"]["reason"].as_str().unwrap_or_default();
            let mut names = path.iter().rev().take(2).filter_map(|name| name.to_str());
            assert!(names.any(|name| reason.contains(name)), "expected {path:?} in\n{run}");
        }
        audited(gate, check);
        self.agrees_beside_a_nested_repo(gate);
        write_all(gate, &[self.fault]);
        let red = fresh(gate, check).red(check).says(self.names.unwrap_or(self.fault.0));
        reads_alike_in_colour(gate, check, &red);
        if self.stores_failure {
            return replayed(gate, check).red(check);
        }
        red.because(check, "not stored")
    }

    /// The fault, in an ignored repo: the tool must stay out of that, or else its key hold it.
    #[track_caller]
    fn agrees_beside_a_nested_repo(&self, gate: &Gate) {
        let only = format!("--only {}", self.check);
        let ignored = gate.read(".gitignore");
        gate.sh("mkdir -p ~/copy; git ls-files -co --exclude-standard | tar cT - | tar xC ~/copy");
        gate.sh("git init -q ~/copy; mv ~/copy nested; echo /nested >>.gitignore");
        gate.check(&only);
        gate.write(Path::new("nested").join(self.fault.0), self.fault.1);
        let cached = gate.check(&only);
        if cached.entry(self.check)["cached"] == true {
            gate.check(&format!("{only} --no-cache")).exits(cached.output.code);
        }
        gate.remove("nested");
        gate.write(".gitignore", ignored);
    }
}

/// Where the user's variables force colours, the report of a failure has the same places and no escape.
#[track_caller]
fn reads_alike_in_colour(gate: &Gate, check: &str, plain: &Run) {
    let names = ["FORCE_COLOR", "CLICOLOR_FORCE", "PY_COLORS", "MYPY_FORCE_COLOR", "CI"];
    let variables =
        [&names.map(|name| (name, "1"))[..], &[("CARGO_TERM_COLOR", "always")]].concat();
    let places = |run: &Run| {
        let words = run.output.stderr.lines().filter_map(|line| line.split_whitespace().next());
        let is_a_place = |word: &&str| {
            word.contains(':') && word.contains('.') && word.ends_with(char::is_numeric)
        };
        Vec::from_iter(words.filter(is_a_place).map(str::to_owned))
    };
    let run = gate.check_with(&variables, &format!("--only {check}")).red(check).omits("u{1b}");
    assert_eq!(places(&run), places(plain), "{run}");
    assert_eq!(run.entry(check)["output_file"], plain.entry(check)["output_file"], "{run}");
}

pub fn write_all(gate: &Gate, files: &[File]) {
    for (path, content) in files {
        let at_home = path.strip_prefix("~/").map(|rest| gate.home.join(rest));
        gate.write(at_home.unwrap_or_else(|| path.into()), content);
    }
}

/// Traces one check, whose key must cover all that it reads.
#[track_caller]
pub fn audited(gate: &Gate, check: &str) {
    if cfg!(target_os = "linux") {
        gate.check(&format!("audit --only {check}")).green();
    }
    #[cfg(target_os = "linux")]
    crate::against_strace::agrees_on_check(gate, check);
}

/// Runs one check, which must really run, and change nothing that git shows.
#[track_caller]
pub fn fresh(gate: &Gate, check: &str) -> Run {
    only(gate, check, &[], Value::Null)
}

/// Runs one check, which must come from the cache.
#[track_caller]
pub fn replayed(gate: &Gate, check: &str) -> Run {
    only(gate, check, &[], Value::Bool(true))
}

#[track_caller]
fn only(gate: &Gate, check: &str, vars: &[(&str, &str)], cached: Value) -> Run {
    let before = work_tree(gate);
    let run = gate.check_with(vars, &format!("--only {check}"));
    assert_eq!(work_tree(gate), before, "what git shows after\n{run}");
    let entry = run.entry(check);
    assert_eq!((&entry["cached"], &entry["skipped"]), (&cached, &Value::Null), "{run}");
    run
}

/// Each file that git tracks or would add, with a checksum.
fn work_tree(gate: &Gate) -> String {
    gate.sh("git ls-files -zco --exclude-standard | sort -z | xargs -0 cksum -- 2>&1 || true")
}
