//! A repo under the gate, whose checks log each real run to a file outside it.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox};

pub const CONFIG: &str = "checkride.config.json";
/// Fails if a file below the check's root says `BAD`.
pub const NOTHING_BAD: &str = "! grep -rq --exclude-dir=.git --exclude-dir=.check 'B[A]D' ./";
/// Tells `Gate::start_held` that the check has begun, and waits for `Gate::release`.
pub const HOLD: &str = r#": >>"$HOME/held"; while [ -e "$HOME/hold" ]; do sleep 0.02; done"#;
/// Notes the memory that the run has taken so far, for `Gate::kilobytes`.
pub const NOTE_MEMORY: &str = r#"(grep VmHWM /proc/$PPID/status | tr -cd 0-9 | grep . ||
    ps -o rss= -p $PPID) >"$HOME/kilobytes""#;
/// The targets of `Gate::monorepo`.
pub const EVERY_TARGET: &str = "app core lone web";

pub struct Gate(Sandbox);

impl Gate {
    pub fn new() -> Self {
        let gate = Self(Sandbox::new());
        gate.write(".gitignore", ".check/\n");
        gate
    }

    /// A repo without targets, and with these checks alone.
    pub fn with(checks: Value) -> Self {
        let gate = Self::new();
        let off = turned_off(&["links", "security", "snippets", "pack", "smoke"]);
        gate.configure(json!({ "checks": plus(off, checks) }));
        gate
    }

    /// A repo whose one check, `probe`, is cached and runs `script`.
    pub fn probing(script: &str) -> Self {
        Self::with(json!({ "probe": cached("probe", script) }))
    }

    /// `web` depends on `app`, and `app` on `core`. `lone` depends on nothing.
    pub fn monorepo() -> Self {
        let gate = Self::with_targets("ts", &["core", "app", "web", "lone"]);
        gate.tune("/targets/app", json!({ "dependsOn": ["core"] }));
        gate.tune("/targets/web", json!({ "dependsOn": ["app"] }));
        gate
    }

    /// Each root is a target with a `src.txt`, and one check, `probe`, that logs the root's name.
    pub fn with_targets(lang: &str, roots: &[&str]) -> Self {
        let gate =
            Self::with(turned_off(&["unclaimed", "undeclared", "types", "lint", "dead", "test"]));
        for root in roots {
            gate.add_target(lang, root);
        }
        gate
    }

    /// Has its checks keyed on their declared scopes, whatever they read.
    pub fn by_scope(mut self) -> Self {
        self.set_env("CHECKRIDE_TRACE", "0");
        self
    }

    pub fn add_target(&self, lang: &str, root: &str) {
        let name = root.rsplit('/').next().unwrap().replace('.', "top");
        self.write(format!("{root}/src.txt"), "fine\n");
        self.tune(&format!("/targets/{name}"), json!({ "lang": lang, "root": root }));
        let probe = cached(&name, NOTHING_BAD);
        self.tune(&format!("/targets/{name}/checks"), json!({ "probe": probe }));
    }

    pub fn configure(&self, config: Value) {
        self.write(CONFIG, format!("{config:#}\n"));
    }

    /// Sets `keys` in the config's object at the JSON pointer `at`.
    pub fn tune(&self, at: &str, keys: Value) {
        let mut config = self.json(CONFIG);
        let object = at.split('/').skip(1).fold(&mut config, |value, key| &mut value[key]);
        *object = plus(object.take(), keys);
        self.configure(config);
    }

    #[track_caller]
    pub fn json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).expect("the file is JSON")
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn write_script(&self, path: impl AsRef<Path>, body: &str) {
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs a line of shell in the repo, which must succeed, and gives its stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script]).exits(0).stdout.trim_end().to_owned()
    }

    /// Writes in place, and puts the old mtime back.
    pub fn backdate(&self, path: &str, from: &str, to: &str) {
        let mtime = self.path(path).metadata().unwrap().modified().unwrap();
        self.edit(path, from, to);
        fs::File::open(self.path(path)).unwrap().set_modified(mtime).unwrap();
    }

    pub fn commit(&self) {
        self.sh("git add -A; git commit -q --allow-empty -m step");
    }

    /// Commits everything, as what `origin/main` holds.
    pub fn publish(&self) {
        self.commit();
        self.sh("git update-ref refs/remotes/origin/main HEAD");
    }

    /// Puts a new directory first on `PATH`. A relative one is in the home directory.
    pub fn add_to_path(&mut self, name: impl AsRef<Path>) -> PathBuf {
        let (dir, path) = (self.home.join(name), self.sh(r#"echo "$PATH""#));
        fs::create_dir_all(&dir).unwrap();
        let dirs = std::iter::once(dir.clone()).chain(env::split_paths(&path));
        self.set_env("PATH", env::join_paths(dirs).unwrap());
        dir
    }

    /// For scripts and hooks, which start it by name.
    pub fn put_on_path(&mut self, binary: &str) {
        let link = self.add_to_path("bin").join(binary);
        std::os::unix::fs::symlink(crate::sandbox::binary(binary), link).unwrap();
    }

    pub fn store(&self) -> PathBuf {
        self.home.join(".cache/checkride")
    }

    /// Runs checkride with the words of `args`.
    #[track_caller]
    pub fn check(&self, args: &str) -> Run {
        self.finish(&mut self.checkride(args))
    }

    #[track_caller]
    pub fn check_in(&self, dir: impl AsRef<Path>, args: &str) -> Run {
        self.finish(self.checkride(args).current_dir(self.path(dir)))
    }

    #[track_caller]
    pub fn check_with(&self, vars: &[(&str, &str)], args: &str) -> Run {
        self.finish(self.checkride(args).envs(vars.iter().copied()))
    }

    /// Runs checkride after a line of shell that sets its limits.
    #[track_caller]
    pub fn check_under(&self, limits: &str) -> Run {
        let script = format!(r#"{limits}; exec "$0""#);
        self.finish(self.command("sh").args(["-c", &script, crate::sandbox::binary("checkride")]))
    }

    /// Leaves a green run in the store, and shows that it replays.
    #[track_caller]
    pub fn warm(&self) {
        self.check("").green();
        self.check("").green().ran("");
    }

    /// Makes a change with a line of shell, and runs the gate.
    #[track_caller]
    pub fn after(&self, script: &str) -> Run {
        self.sh(script);
        self.check("")
    }

    pub fn checkride(&self, args: &str) -> Command {
        let mut command = self.command("checkride");
        command.args(args.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Run {
        let output = Output::of(command);
        self.collect(output, command.get_current_dir().unwrap())
    }

    /// Starts a run, and returns once a check has reached `HOLD`.
    #[track_caller]
    pub fn start_held(&self, args: &str) -> Child {
        self.write(self.home.join("hold"), "");
        let child = self.checkride(args).spawn().unwrap();
        let held = self.home.join("held");
        wait_until("a check is held", || fs::remove_file(&held).is_ok());
        child
    }

    /// Lets held checks go on, and waits for the run's end.
    #[track_caller]
    pub fn release(&self, child: Child) -> Run {
        self.remove(self.home.join("hold"));
        self.collect(child.wait_with_output().unwrap().into(), &self.repo)
    }

    /// What `NOTE_MEMORY` last noted.
    pub fn kilobytes(&self) -> usize {
        self.read(self.home.join("kilobytes")).trim().parse().unwrap()
    }

    /// What was logged since the last call, in order.
    pub fn take_log(&self) -> Vec<String> {
        let path = self.home.join("ran");
        let log = fs::read_to_string(&path).unwrap_or_default();
        self.write(path, "");
        log.split_whitespace().map(str::to_owned).collect()
    }

    fn collect(&self, output: Output, dir: &Path) -> Run {
        let _ = fs::remove_file(self.home.join("held"));
        let summary = fs::read(dir.join(".check/summary.json")).ok();
        let summary = summary.map(|bytes| serde_json::from_slice(&bytes).expect("a whole summary"));
        Run { output, log: self.take_log(), summary: summary.unwrap_or_default() }
    }
}

impl Deref for Gate {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Gate {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

/// A finished run. Lists of names are given as words.
pub struct Run {
    pub output: Output,
    /// What its checks logged, in order.
    pub log: Vec<String>,
    /// `.check/summary.json` as it left it, or null.
    pub summary: Value,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.output.code, code, "{self}");
        self
    }

    #[track_caller]
    pub fn green(self) -> Self {
        self.exits(0)
    }

    /// Asserts that these checks failed, and no others.
    #[track_caller]
    pub fn red(self, names: &str) -> Self {
        assert_eq!(sorted(self.names(|entry| entry["ok"] == false)), words(names), "{self}");
        self.exits(1)
    }

    /// Asserts that each of these really ran once, and that nothing else did.
    #[track_caller]
    pub fn ran(self, names: &str) -> Self {
        assert_eq!(sorted(self.log.clone()), words(names), "what ran in\n{self}");
        self
    }

    #[track_caller]
    pub fn logged(self, in_order: &str) -> Self {
        assert_eq!(self.log.join(" "), in_order, "{self}");
        self
    }

    /// Asserts that these checks ran or were replayed, and no others.
    #[track_caller]
    pub fn selected(self, names: &str) -> Self {
        assert_eq!(sorted(self.names(|entry| entry["skipped"] != true)), words(names), "{self}");
        self
    }

    /// Asserts that the check's `cache.reason` names `cause`.
    #[track_caller]
    pub fn because(self, name: &str, cause: &str) -> Self {
        let reason = self.entry(name)["cache"]["reason"].as_str().unwrap_or_default();
        assert!(reason.contains(cause), "expected {cause:?} in {name}'s reason\n{self}");
        self
    }

    /// Asserts the values of some fields of a check's entry. Null stands for a missing one too.
    #[track_caller]
    pub fn shows(self, name: &str, fields: Value) -> Self {
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&self.entry(name)[field], value, "{field} in {:#}", self.entry(name));
        }
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        Self { output: self.output.says(text), ..self }
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        Self { output: self.output.omits(text), ..self }
    }

    #[track_caller]
    pub fn warns(self, times: usize) -> Self {
        assert_eq!(self.output.stderr.matches("warning").count(), times, "{self}");
        self
    }

    #[track_caller]
    pub fn entry(&self, name: &str) -> &Value {
        let Some(entry) = self.entries().find(|entry| entry["name"] == name) else {
            panic!("{name} has no entry in\n{self}");
        };
        entry
    }

    pub fn names(&self, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
        let entries = self.entries().filter(|entry| wanted(entry));
        entries.map(|entry| entry["name"].as_str().unwrap().to_owned()).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &Value> {
        self.summary["checks"].as_array().into_iter().flatten()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}--- cache", self.output)?;
        let mut entries = self.entries().filter(|entry| entry["skipped"] != true);
        entries.try_for_each(|entry| writeln!(f, "{} {}", entry["name"], entry["cache"]["reason"]))
    }
}

/// A custom check that logs `name`, then runs `script`.
pub fn logging(name: &str, script: &str) -> Value {
    json!({ "command": "sh", "args": ["-c", format!("echo {name} >>\"$HOME/ran\"\n{script}")] })
}

pub fn cached(name: &str, script: &str) -> Value {
    plus(logging(name, script), json!({ "cache": true }))
}

pub fn in_wave(check: Value) -> Value {
    plus(check, json!({ "order": 0 }))
}

pub fn plus(mut object: Value, keys: Value) -> Value {
    for (key, value) in keys.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn turned_off(slots: &[&str]) -> Value {
    slots.iter().map(|slot| (*slot, false)).collect()
}

fn words(text: &str) -> Vec<String> {
    sorted(text.split_whitespace().map(str::to_owned).collect())
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}
