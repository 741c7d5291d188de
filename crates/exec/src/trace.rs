//! What a job did to files, as strace saw it. ptrace sees static binaries too.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::BufRead;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// `-y` names the file behind each descriptor, and `-xx` spells names in hex, so that none can be
/// taken for syntax. io_uring opens files with no call to see, so it is made to seem absent.
const OPTIONS: &str = "-f -q -y -xx -A --seccomp-bpf -e verbose=clone3,openat2 \
    -e trace=%file,%process,fchdir,getdents64,?getdents,io_uring_setup \
    -e inject=io_uring_setup:error=ENOSYS -o";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    Read,
    Ran,
    Listed,
    /// It asked about a path that was there.
    Statted,
    /// It asked about a path that was not.
    Missed,
    /// Nothing that was at the path before is left.
    Made,
    Changed,
}

/// The words that go before a command to append its trace to `log`.
pub fn traced(strace: &Path, log: &Path) -> Vec<OsString> {
    let options = OPTIONS.split_whitespace().map(OsString::from);
    [strace.into()].into_iter().chain(options).chain([log.into(), "--".into()]).collect()
}

/// Each path and what was done to it, once, in order. `Err` says why the trace is incomplete.
pub fn read_trace(log: impl BufRead, cwd: &Path) -> Result<Vec<(PathBuf, Touch)>, String> {
    let mut reader = Reader::default();
    for line in log.lines() {
        let line = line.map_err(|error| format!("its trace cannot be read: {error}"))?;
        let (pid, text) = line.split_once(' ').unwrap_or_default();
        let pid = pid.parse().map_err(|_| unreadable(&line))?;
        // A long list of files runs in batches, each with a first process of its own.
        if reader.processes.is_empty() {
            reader.processes.insert(pid, Process::at(Rc::new(cwd.to_owned().into())));
        }
        reader.line(pid, text.trim_start())?;
    }
    let has_call = |lines: &Vec<String>| lines.iter().any(|line| line.contains('"'));
    if !reader.touches.iter().any(|(_, touch)| *touch == Touch::Ran) {
        Err("strace started no program".to_owned())
    } else if reader.processes.values().any(|it| it.has_shown) {
        Err("its trace ends before all its processes do".to_owned())
    } else if reader.early.values().any(has_call) {
        Err("its trace has a process of unknown origin".to_owned())
    } else {
        Ok(reader.touches)
    }
}

#[derive(Default)]
struct Reader {
    processes: HashMap<u32, Process>,
    /// A child's lines can come before the one on which its parent's `clone` returns.
    early: HashMap<u32, Vec<String>>,
    touches: Vec<(PathBuf, Touch)>,
    seen: HashSet<(PathBuf, Touch)>,
}

struct Process {
    /// Threads share it.
    cwd: Rc<RefCell<PathBuf>>,
    /// The first half of a call that another process's line interrupted.
    unfinished: String,
    has_shown: bool,
}

impl Process {
    fn at(cwd: Rc<RefCell<PathBuf>>) -> Self {
        Self { cwd, unfinished: String::new(), has_shown: false }
    }
}

impl Reader {
    fn line(&mut self, pid: u32, text: &str) -> Result<(), String> {
        let Some(process) = self.processes.get_mut(&pid) else {
            self.early.entry(pid).or_default().push(text.to_owned());
            return Ok(());
        };
        process.has_shown = true;
        if let Some(rest) = text.strip_prefix("+++ superseded by execve in pid ") {
            // A thread that runs a program takes over its process's id.
            let thread = rest.trim_end_matches(" +++").parse().map_err(|_| unreadable(text))?;
            let thread = self.processes.remove(&thread).ok_or_else(|| unreadable(text))?;
            self.processes.insert(pid, thread);
        } else if text.starts_with("+++") {
            self.processes.remove(&pid);
        } else if text.ends_with(" ...>") {
            process.unfinished = text.rsplit_once(" <").unwrap_or_default().0.to_owned();
        } else if let Some((_, rest)) = text.split_once(" resumed>") {
            let whole = std::mem::take(&mut process.unfinished) + rest;
            self.call(pid, &whole)?;
        } else if !text.starts_with("---") {
            self.call(pid, text)?;
        }
        Ok(())
    }

    fn call(&mut self, pid: u32, text: &str) -> Result<(), String> {
        let (call, result) = text.rsplit_once(" = ").ok_or_else(|| unreadable(text))?;
        // It was killed, or will be made again.
        if result.starts_with('?') {
            return Ok(());
        }
        let (name, args) = call.split_once('(').ok_or_else(|| unreadable(text))?;
        let cwd = self.processes[&pid].cwd.clone();
        let succeeded = !result.starts_with('-');
        if matches!(name, "clone" | "clone3" | "fork" | "vfork") && succeeded {
            let child = result.parse().map_err(|_| unreadable(text))?;
            let cwd = if args.contains("CLONE_FS") { cwd } else { Rc::new((*cwd).clone()) };
            self.processes.insert(child, Process::at(cwd));
            let early = self.early.remove(&child).unwrap_or_default();
            return early.iter().try_for_each(|line| self.line(child, line));
        }
        let paths = match name {
            "fchdir" | "getdents" | "getdents64" => Vec::from_iter(between(args, '<', '>')),
            _ => paths(args, &cwd.borrow()),
        };
        if let ("chdir" | "fchdir", true, [dir]) = (name, succeeded, &paths[..]) {
            cwd.replace(dir.clone());
        }
        let is_missing = result.contains("ENOENT") || result.contains("ENOTDIR");
        for (path, touches) in paths.into_iter().zip(touches(name, args)) {
            let only_writes = touches.iter().all(|it| matches!(it, Touch::Made | Touch::Changed));
            let touches = match () {
                () if succeeded => touches,
                () if only_writes => &[],
                () if is_missing => &[Touch::Missed],
                () => &[Touch::Statted],
            };
            let new = touches.iter().map(|touch| (path.clone(), *touch));
            self.touches.extend(new.filter(|it| self.seen.insert(it.clone())));
        }
        Ok(())
    }
}

/// What a call that succeeds does to each of its paths.
fn touches(name: &str, args: &str) -> [&'static [Touch]; 2] {
    use Touch::{Changed, Listed, Made, Ran, Read, Statted};
    let has = |flags: &[&str]| flags.iter().any(|flag| args.contains(flag));
    let first: &[Touch] = match name.trim_end_matches('2').trim_end_matches("at") {
        "rename" | "link" => return [&[Read], &[Made]],
        "symlink" => return [&[], &[Made]],
        "open" if has(&["O_TMPFILE"]) => &[],
        "open" if has(&["O_TRUNC", "O_EXCL"]) => &[Made],
        "open" if has(&["O_WRONLY"]) => &[Changed],
        "open" if has(&["O_RDWR", "O_CREAT"]) => &[Read, Changed],
        "open" if has(&["O_PATH", "O_DIRECTORY"]) => &[Statted],
        "open" => &[Read],
        "execve" => &[Ran],
        "getdents" | "getdents64" => &[Listed],
        "cre" | "mkdir" | "mknod" => &[Made],
        "unlink" | "rmdir" | "truncate" | "chmod" | "fchmod" | "chown" | "fchown" | "lchown"
        | "utime" | "utimes" | "utimens" => &[Changed],
        "getcwd" | "statfs" => &[],
        _ => &[Statted],
    };
    [first, &[]]
}

/// The names among a call's arguments, each from the descriptor before it or else from `cwd`.
fn paths(args: &str, cwd: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut dir = None;
    for arg in args.split(", ") {
        if let Some(name) = between(arg, '"', '"').filter(|name| !name.as_os_str().is_empty()) {
            paths.push(dir.as_deref().unwrap_or(cwd).join(name));
        }
        dir = between(arg, '<', '>');
    }
    paths
}

fn between(text: &str, opening: char, closing: char) -> Option<PathBuf> {
    let hex = text.split_once(opening)?.1.split_once(closing)?.0;
    let bytes = hex.split("\\x").skip(1).map(|byte| u8::from_str_radix(byte, 16).ok());
    Some(OsString::from_vec(bytes.collect::<Option<_>>()?).into())
}

fn unreadable(line: &str) -> String {
    format!("its trace has a line that cannot be read: {line:.120}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Names are written between backticks.
    fn read(trace: &str) -> Result<Vec<String>, String> {
        let hex = |name: &str| name.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        let part =
            |(at, text): (usize, &str)| if at % 2 == 1 { hex(text) } else { text.to_owned() };
        let trace: String = trace.split('`').enumerate().map(part).collect();
        let touches = read_trace(trace.as_bytes(), Path::new("/repo"))?;
        Ok(touches.iter().map(|(path, touch)| format!("{touch:?} {}", path.display())).collect())
    }

    const START: &str = "1 execve(\"`/bin/sh`\", 0x1, 0x2) = 0\n";
    const END: &str = "1 +++ exited with 0 +++\n";

    #[test]
    fn a_child_inherits_the_directory_and_a_thread_shares_it() {
        let calls = r#"1 chdir("`a`") = 0
1 vfork( <unfinished ...>
2 access("`x", y) = 3`", F_OK <unfinished ...>
1 <... vfork resumed>) = 2
2 <... access resumed>) = -1 ENOENT (No such file or directory)
2 chdir("`/b`") = 0
2 +++ killed by SIGKILL +++
1 clone3({flags=CLONE_VM|CLONE_FS}, 88) = 3
1 open("`one`", O_RDONLY) = 3<`/repo/a/one`>
3 fchdir(4<`/c`>) = 0
1 renameat2(5<`/d`>, "`old`", AT_FDCWD<`/c`>, "`new`", 0) = 0
3 execve("`tool`", 0x1, 0x2 <pid changed to 1 ...>
1 +++ superseded by execve in pid 3 +++
1 <... execve resumed>) = 0
"#;
        let expected = [
            "Ran /bin/sh",
            "Statted /repo/a",
            r#"Missed /repo/a/x", y) = 3"#,
            "Statted /b",
            "Read /repo/a/one",
            "Statted /c",
            "Read /d/old",
            "Made /c/new",
            "Ran /c/tool",
        ];
        assert_eq!(read(&[START, calls, END].concat()).unwrap(), expected);
    }

    #[test]
    fn a_trace_that_is_empty_cut_or_garbled_is_an_error() {
        assert!(read(&[START, END, START, END].concat()).is_ok());
        let stranger = "9 open(\"`x`\", O_RDONLY) = 3\n";
        let broken =
            [vec![], vec![START], vec![START, "1 open(\n", END], vec![START, stranger, END]];
        for parts in broken {
            assert!(read(&parts.concat()).is_err(), "{parts:?}");
        }
    }
}
