//! Turns calls into a trace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::calls::{ARCH, At, Call, Op, PATH_AT, SocketOp};
use super::memory::{self, PATH_MAX, Unseen};
use super::paths::{Caller, Id, Paths, Place, ROOT, Walk};
use super::sockets::{self, Address, Sockets};
use super::{Tid, interpreter, signals};
use crate::{Kind, MARKS, Party, Trace, Uses};

/// The program of a first process, which has run none yet. It becomes the one that it then runs.
const STARTING: usize = usize::MAX;

pub struct Recorder {
    paths: Paths,
    sockets: Sockets,
    threads: FxHashMap<Tid, Thread>,
    programs: Vec<PathBuf>,
    parties: Vec<Party>,
    program_ids: FxHashMap<(PathBuf, Party), usize>,
    starts: BTreeSet<(usize, usize)>,
    /// The directory that a first process has changed to.
    start_dir: Option<Vec<u8>>,
    obstacle: Option<&'static str>,
    /// Its paths may no longer be ours, and it may itself serve the file system that we would ask.
    has_other_view: bool,
    on_stuck: Box<dyn Fn() + Send + Sync>,
}

struct Thread {
    program: usize,
    /// While it works for another party, the program that it is otherwise.
    own_program: Option<usize>,
    /// The program that it runs if its `execve` succeeds, and the last file known to be run for that.
    next: Option<(usize, Id)>,
    /// Its last call, and for `connect` the socket.
    last: Option<(Call, Option<u64>)>,
}

impl Thread {
    fn of(program: usize) -> Self {
        Self { program, own_program: None, next: None, last: None }
    }
}

impl Recorder {
    pub fn new(on_stuck: Box<dyn Fn() + Send + Sync>) -> Self {
        Self {
            paths: Paths::new(),
            sockets: Sockets::default(),
            threads: FxHashMap::default(),
            programs: Vec::new(),
            parties: Vec::new(),
            program_ids: FxHashMap::default(),
            starts: BTreeSet::new(),
            start_dir: None,
            obstacle: None,
            has_other_view: false,
            on_stuck,
        }
    }

    pub fn finish(self) -> Trace {
        let mut trace = Trace {
            reuses: self.paths.reuses(),
            paths: self.paths.finish(),
            programs: self.programs,
            parties: self.parties,
            starts: self.starts.into_iter().collect(),
            obstacle: self.obstacle.map(str::to_owned),
            ..Trace::default()
        };
        self.sockets.finish(&mut trace);
        trace
    }

    pub fn obstruct(&mut self, obstacle: &'static str) {
        self.obstacle.get_or_insert(obstacle);
    }

    pub fn forked(&mut self, parent: Tid, child: Tid) {
        let program = self.thread(parent).program;
        self.threads.entry(child).or_insert(Thread::of(program));
    }

    /// A thread that is not the first takes over the first one's id.
    pub fn executed(&mut self, former: Tid, tid: Tid) {
        let Thread { program: parent, next, .. } = *self.thread(former);
        self.threads.remove(&former);
        let link = format!("/proc/{tid}/exe");
        let program = match next {
            Some((program, _)) => program,
            None if parent == STARTING => self.program(Path::new(&link), Party::SetUp),
            None => parent,
        };
        self.starts.extend((parent != STARTING).then_some((parent, program)));
        self.threads.insert(tid, Thread::of(program));
        // `binfmt_misc` picks interpreters by rules of its own, and a file in memory has no path.
        let (caller, running) = (self.caller(tid, program), self.paths.behind(&link).ok());
        let is_foreseen = running.is_some() && running == next.map(|(_, file)| file);
        if !is_foreseen && !self.has_other_view {
            running.inspect(|id| _ = self.paths.note(caller, *id, Uses::EXECUTED));
            let followed = self.interpreters(caller, Path::new(&link));
            self.settle(followed.map(drop));
        }
    }

    pub fn ended(&mut self, tid: Tid) {
        self.threads.remove(&tid);
    }

    /// Whether this is the last call that the thread got through, or one just like it.
    pub fn was_last(&self, tid: Tid, call: &Call) -> bool {
        self.threads.get(&tid).and_then(|it| it.last) == Some(identity(tid, call))
    }

    pub fn call(&mut self, tid: Tid, arch: u32, call: &Call) {
        let thread = self.thread(tid);
        thread.last = Some(identity(tid, call));
        let program = thread.program;
        let caller = self.caller(tid, program);
        self.sockets.review();
        let followed = match call.op().filter(|_| arch == ARCH) {
            Some(op) => self.follow(caller, call, op),
            None if arch == ARCH => {
                Err(Unseen::Obstacle("it makes a system call that is unknown to us"))
            }
            None => Err(Unseen::Obstacle("it runs a program for another architecture")),
        };
        self.settle(followed);
    }

    fn settle(&mut self, followed: Result<(), Unseen>) {
        if let Err(Unseen::Obstacle(obstacle)) = followed {
            self.obstruct(obstacle);
        }
    }

    /// A child's first call can come before we hear of the fork.
    fn thread(&mut self, tid: Tid) -> &mut Thread {
        if !self.threads.contains_key(&tid) {
            let mut relatives =
                ["Tgid:", "PPid:"].into_iter().filter_map(|it| signals::status_field(tid, it));
            let known = relatives.find_map(|it| self.threads.get(&it)).map(|it| it.program);
            let is_ours = || signals::status_field(tid, "PPid:") == Some(std::process::id() as Tid);
            let guess = || if self.programs.is_empty() || is_ours() { STARTING } else { 0 };
            self.threads.insert(tid, Thread::of(known.unwrap_or_else(guess)));
        }
        self.threads.get_mut(&tid).expect("just added")
    }

    fn program(&mut self, path: &Path, party: Party) -> usize {
        *self.program_ids.entry((path.to_owned(), party)).or_insert_with(|| {
            self.programs.push(path.to_owned());
            self.parties.push(party);
            self.programs.len() - 1
        })
    }

    fn caller(&self, tid: Tid, program: usize) -> Caller {
        Caller { tid, program, party: self.parties.get(program).copied().unwrap_or_default() }
    }

    fn mark(&mut self, caller: Caller, name: &[u8]) {
        let Some(path) = self.programs.get(caller.program).cloned() else { return };
        let of_thread = name.strip_prefix(b"thread/");
        let id = || str::from_utf8(of_thread.or(name.strip_prefix(b"worker/"))?).ok()?.parse().ok();
        let party = match name {
            b"set-up" | b"share" => Party::SetUp,
            b"runner" | b"vouch" => Party::Runner,
            b"worker" => Party::Worker(caller.tid as u32),
            _ if let Some(id) = id() => Party::Worker(id),
            _ => {
                let thread = self.thread(caller.tid);
                thread.program = thread.own_program.take().unwrap_or(thread.program);
                return;
            }
        };
        let program = self.program(&path, party);
        self.starts.insert((caller.program, program));
        if of_thread.is_some() {
            self.thread(caller.tid).program = program;
            return;
        }
        if matches!(name, b"share" | b"vouch") {
            let thread = self.thread(caller.tid);
            thread.own_program.get_or_insert(caller.program);
            thread.program = program;
            return;
        }
        let tasks = std::fs::read_dir(format!("/proc/{}/task", caller.tid));
        let tids = tasks.into_iter().flatten().flatten();
        for tid in tids.filter_map(|it| it.file_name().to_str()?.parse().ok()) {
            self.thread(tid).program = program;
        }
    }

    fn follow(&mut self, caller: Caller, call: &Call, op: Op) -> Result<(), Unseen> {
        let mistaken = self.paths.mistaken.take();
        match op {
            Op::Debug => {
                (self.on_stuck)();
                Err(Unseen::Obstacle("it uses ptrace, as debuggers and leak checkers do"))
            }
            _ if self.has_other_view => Ok(()),
            Op::Exec(at, follow) => self.exec(caller, call, at, call.follows(follow)),
            _ if caller.program == STARTING => {
                if call.number == libc::SYS_chdir {
                    self.start_dir =
                        Some(memory::path(caller.tid, call.args[0], &mut [0; _])?.to_vec());
                }
                Ok(())
            }
            Op::Open(at, flags) => self.open(caller, call, at, call.flags(flags), false),
            Op::OpenHow => {
                let [flags, _, resolve] = memory::words(caller.tid, call.args[2])?;
                self.open(caller, call, PATH_AT, flags as i32, resolve & libc::RESOLVE_IN_ROOT != 0)
            }
            Op::Use(at, follow, uses) => {
                let place = self.target(caller, call, at, call.follows(follow), false)?;
                let is_a_probe =
                    uses.contains(Uses::STATTED) && mistaken == Some((caller.tid, place.id));
                self.touch(caller, place, if is_a_probe { uses | Uses::PROBED } else { uses })
            }
            Op::Create(at) => {
                let place = self.entry(caller, call, at)?;
                self.create(caller, place)
            }
            Op::Remove(at, flags) => {
                let place = self.entry(caller, call, at)?;
                let wants_dir = call.flags(flags) & libc::AT_REMOVEDIR != 0;
                if place.kind.is_some() && self.can_displace(caller, place, wants_dir)? {
                    return self.paths.displace(caller, place.id);
                }
                self.touch(caller, place, Uses::LOOKED_UP)
            }
            Op::Rename(from, to, flags) => {
                let (from, to) = (self.entry(caller, call, from), self.entry(caller, call, to));
                match (from, to) {
                    (Ok(from), Ok(to)) => self.rename(caller, from, to, call.flags(flags) as u32),
                    (Ok(place), Err(unseen)) | (Err(unseen), Ok(place)) => {
                        self.touch(caller, place, Uses::LOOKED_UP).and(Err(unseen))
                    }
                    (Err(unseen), Err(_)) => Err(unseen),
                }
            }
            Op::Link(from, to, follow) => {
                // A file that has no name yet can be given one.
                let from = self.target(caller, call, from, call.follows(follow), false);
                let read = from.and_then(|from| self.touch(caller, from, Uses::READ));
                self.settle(read);
                let to = self.entry(caller, call, to)?;
                self.create(caller, to)
            }
            Op::List => {
                let dir = self.dir(caller.tid, call.args[0] as i32)?;
                self.paths.list(caller, dir)
            }
            Op::Socket(op) => self.socket(caller, call, op),
            Op::Supervise => Err(Unseen::Obstacle("it supervises processes through seccomp")),
            Op::OtherView(obstacle) => {
                self.has_other_view = true;
                Err(Unseen::Obstacle(obstacle))
            }
            Op::Absent | Op::Reap(_) => Ok(()),
        }
    }

    fn dir(&mut self, tid: Tid, fd: i32) -> Result<Id, Unseen> {
        match fd {
            libc::AT_FDCWD => self.paths.behind(&format!("/proc/{tid}/cwd")),
            _ => self.paths.behind(&format!("/proc/{tid}/fd/{fd}")),
        }
    }

    fn resolve(
        &mut self,
        caller: Caller,
        dir: i32,
        path: &[u8],
        follows: bool,
        is_root: bool,
    ) -> Result<Place, Unseen> {
        let start = match path.first() {
            // The call is on a descriptor, whose opening we saw.
            None => return Err(Unseen::Harmless),
            Some(_) if let Some(name) = path.strip_prefix(MARKS.as_bytes()) => {
                self.mark(caller, name);
                return Err(Unseen::Harmless);
            }
            Some(b'/') if !is_root => ROOT,
            Some(_) => self.dir(caller.tid, dir)?,
        };
        let root = if is_root { start } else { ROOT };
        self.paths.resolve(caller, Walk { start, root, follows }, path)
    }

    /// What a path leads to.
    fn target(
        &mut self,
        caller: Caller,
        call: &Call,
        at: At,
        follows: bool,
        is_root: bool,
    ) -> Result<Place, Unseen> {
        let mut buffer = [0; PATH_MAX];
        let path = memory::path(caller.tid, call.args[at.1], &mut buffer)?;
        self.resolve(caller, call.dir(at), path, follows || path.ends_with(b"/"), is_root)
    }

    /// The entry of a directory that a call is to change, as it is now.
    fn entry(&mut self, caller: Caller, call: &Call, at: At) -> Result<Place, Unseen> {
        let mut buffer = [0; PATH_MAX];
        let path = memory::path(caller.tid, call.args[at.1], &mut buffer)?;
        let id = self.resolve(caller, call.dir(at), path, false, false)?.id;
        Ok(Place { id, kind: self.paths.stat(id)?.map(|it| it.kind()) })
    }

    fn touch(&mut self, caller: Caller, place: Place, uses: Uses) -> Result<(), Unseen> {
        self.paths.note(
            caller,
            place.id,
            if place.kind.is_some() { uses } else { Uses::LOOKED_UP },
        );
        Ok(())
    }

    fn create(&mut self, caller: Caller, place: Place) -> Result<(), Unseen> {
        match place.kind {
            None => self.paths.replace(caller, place.id),
            Some(_) => self.touch(caller, place, Uses::LOOKED_UP),
        }
    }

    fn open(
        &mut self,
        caller: Caller,
        call: &Call,
        at: At,
        flags: i32,
        is_root: bool,
    ) -> Result<(), Unseen> {
        let has = |wanted: i32| flags & wanted == wanted;
        let creates = has(libc::O_CREAT) && !has(libc::O_PATH);
        let must_create = creates && has(libc::O_EXCL);
        let mut place =
            self.target(caller, call, at, !has(libc::O_NOFOLLOW) && !must_create, is_root)?;
        if creates {
            place.kind = self.paths.stat(place.id)?.map(|it| it.kind());
        }
        if has(libc::O_APPEND) && !has(libc::O_TRUNC) && creates {
            self.paths.note(caller, place.id, Uses::APPENDED);
        }
        let uses = match place.kind {
            None if creates => {
                // With a file there, it would have failed.
                must_create.then(|| self.paths.note(caller, place.id, Uses::LOOKED_UP));
                return self.paths.replace(caller, place.id);
            }
            None | Some(Kind::Dir | Kind::Link) => Uses::LOOKED_UP,
            Some(_) if must_create || has(libc::O_DIRECTORY) => Uses::LOOKED_UP,
            Some(_) if has(libc::O_PATH) => Uses::LOOKED_UP | Uses::STATTED,
            Some(Kind::File) if has(libc::O_TRUNC) => return self.paths.replace(caller, place.id),
            Some(_) => match flags & 3 {
                libc::O_RDONLY => Uses::READ,
                libc::O_WRONLY => Uses::WRITTEN,
                _ => Uses::READ | Uses::WRITTEN,
            },
        };
        self.touch(caller, place, uses)
    }

    /// Whether what is there gives way to a call that expects a directory, or expects none.
    fn can_displace(
        &mut self,
        caller: Caller,
        place: Place,
        wants_dir: bool,
    ) -> Result<bool, Unseen> {
        let is_full =
            || self.paths.path(place.id).read_dir().is_ok_and(|mut it| it.next().is_some());
        match place.kind {
            None => Ok(true),
            Some(Kind::Dir) if wants_dir && is_full() => {
                self.paths.list(caller, place.id).map(|()| false)
            }
            Some(kind) => Ok((kind == Kind::Dir) == wants_dir),
        }
    }

    fn rename(&mut self, caller: Caller, from: Place, to: Place, flags: u32) -> Result<(), Unseen> {
        let swaps = flags & libc::RENAME_EXCHANGE != 0;
        let can_succeed = match to.kind {
            _ if from.kind.is_none() || from.id == to.id => false,
            kind if swaps => kind.is_some(),
            Some(_) if flags & libc::RENAME_NOREPLACE != 0 => false,
            _ => self.can_displace(caller, to, from.kind == Some(Kind::Dir))?,
        };
        if !can_succeed {
            return [from, to]
                .into_iter()
                .try_for_each(|it| self.touch(caller, it, Uses::LOOKED_UP));
        }
        self.paths.read_whole(caller, from.id)?;
        if swaps {
            self.paths.read_whole(caller, to.id)?;
        }
        [from, to].into_iter().try_for_each(|it| self.paths.displace(caller, it.id))
    }

    fn exec(
        &mut self,
        mut caller: Caller,
        call: &Call,
        at: At,
        follows: bool,
    ) -> Result<(), Unseen> {
        self.thread(caller.tid).next = None;
        let mut buffer = [0; PATH_MAX];
        let mut path = memory::path(caller.tid, call.args[at.1], &mut buffer)?;
        let of_descriptor = format!("/proc/self/fd/{}", call.dir(at));
        if path.is_empty() {
            path = of_descriptor.as_bytes();
        }
        if caller.program == STARTING {
            caller.program = self.first_program(caller.tid, path);
            if let Some(dir) = self.start_dir.take().filter(|it| it.starts_with(b"/")) {
                let dir = self.resolve(caller, libc::AT_FDCWD, &dir, true, false)?;
                self.touch(caller, dir, Uses::LOOKED_UP)?;
            }
        }
        let place = self.resolve(caller, call.dir(at), path, follows, false)?;
        if self.run(caller, place)? {
            let path = self.paths.path(place.id).to_owned();
            let party = match caller.party {
                Party::Runner => Party::Worker(caller.tid as u32),
                party => party,
            };
            let program = self.program(&path, party);
            if party != caller.party {
                self.paths.note(Caller { program, party, ..caller }, place.id, Uses::EXECUTED);
            }
            let image = self.interpreters(Caller { program, party, ..caller }, &path)?;
            self.thread(caller.tid).next = Some((program, image.unwrap_or(place.id)));
        }
        Ok(())
    }

    /// It is named before its path is followed, since each link on that is recorded in its name.
    fn first_program(&mut self, tid: Tid, path: &[u8]) -> usize {
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
        let resolved = Path::new(&format!("/proc/{tid}/cwd")).join(path).canonicalize();
        self.program(resolved.as_deref().unwrap_or(Path::new(path)), Party::SetUp)
    }

    /// Says whether it is a file.
    fn run(&mut self, caller: Caller, place: Place) -> Result<bool, Unseen> {
        let Some(stat) = self.paths.stat(place.id)?.filter(|it| it.kind() == Kind::File) else {
            return self.touch(caller, place, Uses::LOOKED_UP).map(|()| false);
        };
        self.paths.note(caller, place.id, Uses::EXECUTED);
        let sets_group = libc::S_ISGID | libc::S_IXGRP;
        let capabilities =
            rustix::fs::getxattr(self.paths.path(place.id), c"security.capability", &mut [0_u8; 0]);
        // Under a filter it would not get them.
        if stat.mode & libc::S_ISUID != 0
            || stat.mode & sets_group == sets_group
            || capabilities.is_ok()
        {
            self.obstruct("it runs a program that gains privileges");
        }
        Ok(true)
    }

    /// Records what the kernel opens to run `program`. Gives the last interpreter of a script.
    fn interpreters(&mut self, caller: Caller, program: &Path) -> Result<Option<Id>, Unseen> {
        // The kernel follows five scripts at most, and then a loader.
        const DEEPEST: usize = 6;
        let (mut program, mut image) = (program.to_owned(), None);
        for _ in 0..DEEPEST {
            let Some(interpreter) = interpreter::of(&program) else { break };
            let place = self.resolve(caller, libc::AT_FDCWD, &interpreter.path, true, false)?;
            if !self.run(caller, place)? || interpreter.is_loader {
                break;
            }
            (program, image) = (self.paths.path(place.id).to_owned(), Some(place.id));
        }
        Ok(image)
    }

    fn socket(&mut self, caller: Caller, call: &Call, op: SocketOp) -> Result<(), Unseen> {
        let fd = call.args[0] as i32;
        let addresses = sockets::addresses(caller.tid, call, op)?;
        if op == SocketOp::Listen || !addresses.is_empty() {
            self.sockets.claim(caller, fd);
        }
        for address in addresses {
            match address {
                Address::Path(path) => {
                    let place =
                        self.resolve(caller, libc::AT_FDCWD, &path, op != SocketOp::Bind, false)?;
                    let place =
                        Place { kind: self.paths.stat(place.id)?.map(|it| it.kind()), ..place };
                    if op == SocketOp::Bind {
                        self.sockets.bound_files.insert(place.id, caller.program);
                        return self.create(caller, place);
                    }
                    self.touch(caller, place, Uses::LOOKED_UP)?;
                    let listener = self.sockets.bound_files.get(&place.id).copied();
                    self.sockets.own_contacts.extend(listener.map(|it| (caller.program, it)));
                    if place.kind == Some(Kind::Other) && !self.paths.is_own(place.id) {
                        self.sockets
                            .contact(self.paths.path(place.id).display().to_string(), caller);
                    }
                }
                Address::Network(peer) if op == SocketOp::Bind => {
                    self.sockets.bind(caller, fd, &peer)
                }
                Address::Network(peer) => {
                    self.sockets.reach(caller, fd, peer, op == SocketOp::Connect)
                }
            }
        }
        Ok(())
    }
}

/// A loop may connect one socket after another with the very same arguments.
fn identity(tid: Tid, call: &Call) -> (Call, Option<u64>) {
    let connects = call.number == libc::SYS_connect;
    (*call, connects.then(|| sockets::inode(tid, call.args[0] as i32)).flatten())
}
