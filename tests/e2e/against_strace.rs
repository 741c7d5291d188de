//! The tracer misses no path that strace sees.
//!
//! A process can have only one tracer, so a command runs under each in turn.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use checkride_trace::{Tracer, Uses};

use crate::gate::support::Gate;
use crate::sandbox::{Output, binary};

#[test]
fn a_shell_and_its_tools() {
    let gate = Gate::new();
    gate.write("dir/sub/a.txt", "a\n");
    gate.sh("ln -s dir/sub link; git add .");
    gate.commit();
    let script = "cd link; cat ../sub/a.txt; cd ..; find . -name '*.txt' | xargs grep a; tar cf /dev/null dir
        git log --stat; cp -r dir $TMPDIR/copy; rm -r $TMPDIR/copy; test ! -e no/such";
    agrees(&gate, &["sh", "-ec", script]);
}

#[test]
fn python() {
    let gate = Gate::new();
    gate.write(
        "test_a.py",
        "import asyncio, sqlite3, ssl, subprocess\ndef test(): subprocess.run('ls')\n",
    );
    agrees(&gate, &["pytest", "-q"]);
}

#[test]
fn node() {
    let gate = Gate::new();
    gate.write("node_modules/dep/index.js", "module.exports = 1");
    let test = "import 'dep'; import fs from 'node:fs/promises'; await fs.readdir('.', { recursive: true })";
    gate.write("a.test.mjs", test);
    agrees(&gate, &["node", "--test"]);
}

#[test]
fn go() {
    let gate = Gate::new();
    gate.write("go.mod", "module example.com/app\n\ngo 1.22\n");
    let test = "package app\nimport (\"os\"; \"testing\")\nfunc TestA(*testing.T) { os.ReadFile(\"data\") }\n";
    gate.write("a_test.go", test);
    agrees(&gate, &["go", "test", "-count=1", "./..."]);
}

#[test]
fn cargo() {
    let gate = Gate::new();
    gate.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2024\"\n");
    gate.write(
        "src/lib.rs",
        "#[test]\nfn a() { assert_ne!(include_str!(\"../Cargo.toml\"), \"\") }\n",
    );
    agrees(&gate, &["sh", "-ec", "cargo test --offline --lib; rm -r target"]);
}

/// For every adapter's project, where `CHECKRIDE_TEST_STRACE` asks for it: it takes three more runs.
#[track_caller]
pub fn agrees_on_check(gate: &Gate, check: &str) {
    if std::env::var_os("CHECKRIDE_TEST_STRACE").is_some() {
        agrees(gate, &[binary("checkride"), "--no-cache", "--only", check]);
    }
}

#[track_caller]
fn agrees(gate: &Gate, argv: &[&str]) {
    // The first run may fill a cache, so strace's comes between two of ours.
    let mut ours = traced(gate, argv);
    let log = gate.home.with_file_name("strace.log");
    // `-y` names the file behind a descriptor, and `-xx` spells every name in hex.
    let options = "-f -qq -y -xx --seccomp-bpf -e verbose=none -e signal=none \
        -e trace=%file,getdents64,io_uring_setup -e inject=io_uring_setup:error=ENOSYS -o";
    let mut strace = gate.command("strace");
    Output::of(strace.args(options.split_whitespace()).arg(&log).args(argv)).exits(0);
    for (path, uses) in traced(gate, argv) {
        *ours.entry(path).or_default() |= uses;
    }

    let calls =
        Vec::from_iter(std::fs::read_to_string(log).unwrap().lines().flat_map(Seen::all_in));
    let entered = calls.iter().filter(|it| it.name == "chdir" && it.path.is_absolute());
    let dirs = calls.iter().filter_map(|it| it.cwd.as_ref()).chain(entered.map(|it| &it.path));
    let dirs = HashSet::<&PathBuf>::from_iter(dirs);
    let places = |call: &Seen| match &call.dir {
        _ if call.path.is_absolute() => vec![call.path.clone()],
        Some(dir) => vec![dir.join(&call.path)],
        // strace names the working directory only in calls that could take another.
        None => dirs.iter().map(|dir| dir.join(&call.path)).collect(),
    };
    // What a run makes or removes may have another name in the next, and its reads of that are left out.
    let mut made =
        HashSet::<PathBuf>::from_iter(calls.iter().filter(|it| it.makes).flat_map(places));
    made.extend(ours.iter().filter(|it| it.1.contains(Uses::REPLACED)).map(|it| it.0.clone()));
    made.extend([gate.home.with_file_name("tmp"), gate.home.join(".npm/_logs")]);
    let is_left_out = |path: &Path| {
        ["/proc", "/sys", "/dev"].iter().any(|it| path.starts_with(it))
            || path.ancestors().any(|it| made.contains(it))
    };
    let (mut missing, mut compared) = (BTreeSet::new(), 0);
    for call in &calls {
        let places = places(call);
        let ends = Vec::from_iter(places.iter().map(|it| end_of(it, call.uses)));
        if places.iter().chain(ends.iter().map(|it| &it.0)).any(|it| is_left_out(it)) {
            continue;
        }
        compared += 1;
        if !ends.iter().any(|(path, uses)| ours.get(path).is_some_and(|it| it.contains(*uses))) {
            missing.insert(format!("{} {:?}", call.name, ends[0]));
        }
    }
    assert!(compared > 50, "only {compared} calls were compared");
    assert!(missing.is_empty(), "the tracer missed {missing:#?}");
}

fn traced(gate: &Gate, argv: &[&str]) -> HashMap<PathBuf, Uses> {
    let mut command = gate.command(argv[0]);
    command.args(&argv[1..]);
    let (tracer, (send, ended)) = (Tracer::new(|| ()), std::sync::mpsc::channel());
    let spawned =
        tracer.spawn((&command).into(), move |status| send.send(status).unwrap()).unwrap();
    let stderr = std::thread::spawn(|| std::io::read_to_string(spawned.stderr));
    let stdout = std::io::read_to_string(spawned.stdout);
    assert!(ended.recv().unwrap().success(), "{argv:?}: {stdout:?} {:?}", stderr.join());
    let trace = tracer.finish();
    assert_eq!(trace.obstacle, None);
    trace.paths.into_iter().map(|it| (it.path.clone(), it.all_uses())).collect()
}

/// Where a look-up ends, by the standard library, and the uses that the trace must have there.
fn end_of(path: &Path, uses: Uses) -> (PathBuf, Uses) {
    match path.canonicalize() {
        Ok(real) if !uses.is_empty() && real.is_dir() == (uses == Uses::LISTED) => {
            return (real, uses);
        }
        _ => {}
    }
    let mut at = PathBuf::new();
    for part in path.components() {
        match at.canonicalize() {
            Ok(real) if real.is_dir() => at = real,
            _ if at == Path::new("") => {}
            _ => break,
        }
        if part == Component::ParentDir { _ = at.pop() } else { at.push(part) }
    }
    (at, Uses::default())
}

/// A path in a line of strace's.
struct Seen {
    name: String,
    path: PathBuf,
    dir: Option<PathBuf>,
    cwd: Option<PathBuf>,
    /// Or removes.
    makes: bool,
    /// What it does with a path that exists, if more than to ask about it.
    uses: Uses,
}

impl Seen {
    fn all_in(line: &str) -> Vec<Self> {
        let call = line.split_once(' ').and_then(|(_, call)| call.trim_start().split_once('('));
        let Some((name, args)) = call.filter(|(name, _)| !name.starts_with('<')) else {
            return Vec::new();
        };
        let args = args.split(") = ").next().unwrap();
        let has = |words: &[&str]| words.iter().any(|it| args.contains(it));
        let makes = ["mkdir", "rename", "link", "symlink", "mknod", "creat", "unlink", "rmdir"]
            .iter()
            .any(|it| name.starts_with(it));
        let makes = makes && !line.contains(" = -1 ") || has(&["O_EXCL", "O_TRUNC"]);
        let uses = match name {
            "getdents64" => Uses::LISTED,
            "execve" => Uses::EXECUTED,
            "open" | "openat" if !has(&["O_WRONLY", "O_PATH", "O_DIRECTORY", "O_NOFOLLOW"]) => {
                Uses::READ
            }
            _ => Uses::default(),
        };
        let (mut all, mut dir, mut cwd) = (Vec::new(), None, None);
        for arg in args.split(", ") {
            let path = match between(arg, '<', '>') {
                Some(behind) if name == "getdents64" => Some(behind),
                Some(behind) => {
                    cwd = arg.starts_with("AT_FDCWD").then(|| behind.clone());
                    dir = Some(behind);
                    continue;
                }
                None => between(arg, '"', '"').filter(|path| *path != *""),
            };
            let (name, dir, cwd) = (name.to_owned(), dir.take(), cwd.take());
            all.extend(path.map(|path| Self { name, path, dir, cwd, makes, uses }));
        }
        // Their other strings are no paths that are looked up.
        match name {
            "getcwd" => Vec::new(),
            _ if name.starts_with("readlink") && args.contains("\"\"") => Vec::new(),
            _ if name.starts_with("symlink") => all.split_off(1),
            _ if name.starts_with("rename") || name.starts_with("link") => all,
            _ => all.into_iter().take(1).collect(),
        }
    }
}

fn between(text: &str, open: char, close: char) -> Option<PathBuf> {
    let hex = text.split_once(open)?.1.split_once(close)?.0;
    let bytes = hex.split("\\x").skip(1).map(|byte| u8::from_str_radix(byte, 16).ok());
    Some(OsString::from_vec(bytes.collect::<Option<_>>()?).into())
}
