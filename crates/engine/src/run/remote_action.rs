//! One check as an action: its scope goes to a worker, and its declared outputs come back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use checkride_exec::{End, Finished, Halt, Job};
use checkride_graph::{Graph, Scope, World};
use checkride_model::{Digest, RelPath};
use checkride_remote::{self as remote, Action, Blob, Client, Executed, Fault, Output, Tree};
use checkride_tree::{Content, Snapshot};

use crate::cache::is_plain;
use crate::disk;

/// On a worker, the check's output directory, from where it runs.
const OUT: &str = ".check";
/// A longer command line may be over the worker's limit. Here it runs in batches.
const LONGEST_ARGV: usize = 128 << 10;
/// Starts each command. Some workers clear the environment, and one that does not knows its own
/// image's `PATH` better than we do, so only the worker can tell what is lacking.
const LAUNCHER: [&str; 4] = [
    "/bin/sh",
    "-c",
    r#"export PATH="${PATH:-/usr/local/bin:/usr/bin:/bin}"
[ -d "$HOME" ] || export HOME="${TMPDIR:-/tmp}"
exec "$@""#,
    "sh",
];

/// The SHA-256 of each input file so far, by its stamp.
pub(super) type InputDigests = Arc<Mutex<HashMap<(RelPath, Digest), remote::Digest>>>;

pub(super) struct RemoteAction {
    /// Without its inputs, which take a while to read.
    action: Action,
    snapshot: Snapshot,
    scope: Arc<Scope>,
    cwd: RelPath,
    out: PathBuf,
    reports: Vec<String>,
    /// Of the bytes that come back.
    limit: u64,
}

impl RemoteAction {
    /// `Err` says why no worker can run it as it would run here.
    pub fn new(
        step: usize,
        job: Job,
        graph: &Graph,
        world: &World,
        limit: u64,
    ) -> Result<Self, String> {
        let (check, scope) = (graph.plan.check(step), graph.scope(step).clone());
        let command = check.command().expect("only a command is a job");
        if let Some(obstacle) = graph.stays_here(step) {
            return Err(obstacle.to_owned());
        }
        let up = vec![".."; check.root.components().count()].join("/");
        let (out, root) = (utf8(job.spool.as_ref())?, utf8(graph.settings.root.as_ref())?);
        let moved = |word: &OsStr| {
            let word = replace_path(&utf8(word)?, &out, OUT);
            Ok::<_, String>(replace_path(&word, &root, if up.is_empty() { "." } else { &up }))
        };
        let argv: Vec<_> =
            job.argv.iter().chain(&job.files).map(|it| moved(it)).collect::<Result<_, _>>()?;
        if argv.iter().map(String::len).sum::<usize>() > LONGEST_ARGV {
            return Err("its command line is too long for one action".to_owned());
        }
        let env = graph.worker_environment(step).0;
        let env = env.iter().map(|(name, value)| Ok((utf8(name)?, moved(value)?)));
        let mut outputs = BTreeSet::from([OUT.to_owned()]);
        for part in &scope.outputs {
            // The API has no portable name for the directory that a command runs in.
            let below = part.region.base().below(&check.root).filter(|below| !below.is_empty());
            let below = below.ok_or("an output does not start with a name in its root")?;
            outputs.insert(text(&RelPath::new(below))?);
        }
        let action = Action {
            argv: LAUNCHER.map(str::to_owned).into_iter().chain(argv).collect(),
            env: env.collect::<Result<_, String>>()?,
            inputs: Tree::default(),
            cwd: text(&check.root)?,
            outputs,
            platform: check.tuning.remote.clone().unwrap_or_default(),
            timeout: job.timeout,
        };
        let (snapshot, cwd) = (world.snapshot.clone(), check.root.clone());
        let reports = command.reports.clone();
        Ok(Self { action, snapshot, scope, cwd, out: job.spool, reports, limit })
    }

    pub fn run(mut self, client: &Client, digests: &InputDigests, halt: Halt<'_>) -> Finished {
        let started = Instant::now();
        let stop = || halt().is_some();
        let (out, timeout) = (self.out.clone(), self.action.timeout.unwrap_or_default());
        let mut finish = || {
            client.require_execution()?;
            self.action.inputs = self.inputs(digests, &stop)?;
            let (argv, asked) = (self.action.argv.clone(), self.action.outputs.clone());
            let executed = client.execute(std::mem::take(&mut self.action), self.limit, &stop)?;
            let is_asked = |name: &String| asked.iter().any(|it| Path::new(name).starts_with(it));
            if !executed.outputs.iter().all(|(name, _)| is_asked(name)) {
                return Err(Fault::Request(
                    "its worker names outputs that it was not asked for".into(),
                ));
            }
            self.bring_back(&executed, &argv, client, &stop)?;
            let end = executed.exit_code.map_or(End::TimedOut(timeout), End::Exited);
            let streams = [executed.stdout.reader()?, executed.stderr.reader()?];
            Ok::<_, Fault>(Finished::of(end, started.elapsed(), &out, streams))
        };
        finish().unwrap_or_else(|fault| match halt() {
            Some(end) => Finished::of(end, started.elapsed(), &out, [io::empty(); 2]),
            None => Finished::returned(fault.to_string()),
        })
    }

    /// Its outputs go too, since here it would find them as they are.
    fn inputs(&self, digests: &InputDigests, stop: &dyn Fn() -> bool) -> Result<Tree, Fault> {
        let (mut tree, root) = (Tree::default(), self.snapshot.root());
        let mut digests = digests.lock().expect("not poisoned");
        let name = |path: &RelPath| text(path).map_err(Fault::Request);
        // The followed links that stay links, and where each one's referent goes.
        let mut moved = BTreeMap::<RelPath, RelPath>::new();
        for (path, content) in self.scope.regions().flat_map(|it| self.snapshot.contents(it)) {
            let link = path.ancestors().find_map(|above| moved.get_key_value(&above));
            let place = link
                .map_or(path.clone(), |(from, to)| to.join(path.below(from).unwrap_or_default()));
            match content {
                _ if stop() => return Err(Fault::Stopped),
                Content::File { is_executable, stamp, .. } => {
                    let (file, id) = (path.under(root), (path, stamp));
                    let digest = digests
                        .get(&id)
                        .map_or_else(|| remote::Digest::of_file(&file), |it| Ok(*it))?;
                    digests.insert(id, digest);
                    tree.add_file(&name(&place)?, Blob::file(file, digest), is_executable);
                }
                Content::Dir => tree.add_dir(&name(&place)?),
                Content::Link { .. } if moved.contains_key(&path) => {}
                Content::Link { target, is_followed: true } => {
                    // Any other link is sent as a copy of its referent.
                    let real = path.under(root).canonicalize()?;
                    let named = place.parent().and_then(|dir| dir.resolve(&target));
                    if let Some(named) = named.filter(|named| named.under(root) == real) {
                        tree.add_link(&name(&place)?, name(&RelPath::new(target))?);
                        moved.insert(path, named);
                    }
                }
                Content::Link { target, .. } if !target.starts_with(b"/") => {
                    tree.add_link(&name(&place)?, name(&RelPath::new(target))?);
                }
                Content::Link { .. } | Content::Other => {
                    return Err(Fault::Request(format!("{path} cannot be copied to a worker")));
                }
            }
        }
        tree.add_dir(&name(&self.cwd.join(OUT))?);
        Ok(tree)
    }

    /// Writes nothing until all of it has been checked and has arrived.
    fn bring_back(
        &self,
        executed: &Executed,
        argv: &[String],
        client: &Client,
        stop: &dyn Fn() -> bool,
    ) -> Result<(), Fault> {
        let root = self.snapshot.root();
        let refuse = |cause: &str| Err(Fault::Request(cause.to_owned()));
        let mut wanted = BTreeMap::new();
        for (name, output) in &executed.outputs {
            let (path, report) = (self.cwd.join(name), RelPath::new(name.as_str()));
            let (top, path) = match report.below(&RelPath::new(OUT)).map(RelPath::new) {
                _ if name == OUT => continue,
                Some(report) if self.is_named(&report, argv) => (&*self.out, report),
                None if self.scope.outputs.iter().any(|it| it.region.holds(&path)) => (root, path),
                _ => continue,
            };
            if !is_plain(&path) {
                return refuse("its worker names a path that it must not write");
            } else if *output == Output::Link
                || path.ancestors().any(|above| !above.is_root() && above.under(top).is_symlink())
            {
                return refuse("a symlink is among its outputs");
            }
            wanted.insert(path.under(top), *output);
        }
        let files = wanted.values().filter_map(|output| match output {
            Output::File { digest, .. } => Some(*digest),
            _ => None,
        });
        let files: Vec<_> = files.collect();
        if files.iter().map(|it| it.size).fold(0, u64::saturating_add) > self.limit {
            return refuse("its outputs are over half of cache.maxSize");
        }
        let blobs = client.download_unless(&files, stop)?;
        if !files.iter().all(|digest| blobs.contains_key(digest)) {
            return refuse("an output is gone or damaged");
        }
        // After a failure a server may list no outputs at all.
        for part in self.scope.outputs.iter().filter(|_| executed.exit_code == Some(0)) {
            let files = self.snapshot.files(&part.region, &|_, _| true).into_iter();
            let files = files.filter(|it| !it.linked).map(|it| it.path.under(root));
            files
                .filter(|file| !wanted.contains_key(file))
                .try_for_each(|it| disk::remove_if_there(&it))?;
        }
        for (path, output) in wanted {
            match output {
                Output::File { digest, is_executable } => {
                    write(&path, &blobs[&digest], is_executable)?
                }
                _ => fs::create_dir_all(path)?,
            }
        }
        Ok(())
    }

    /// Other checks' files lie in the same directory, so it gets only those that it asks for.
    fn is_named(&self, report: &RelPath, argv: &[String]) -> bool {
        let top = String::from_utf8_lossy(report.components().next().unwrap_or_default());
        self.reports.iter().any(|name| report.is_in(&RelPath::new(name.as_str())))
            || argv.iter().any(|word| word.contains(&format!("{OUT}/{top}")))
    }
}

fn write(path: &Path, blob: &Blob, is_executable: bool) -> io::Result<()> {
    disk::replace(path, |copy| {
        let mode = copy.metadata()?.permissions().mode();
        if is_executable != (mode & 0o111 != 0) {
            let bits = if is_executable { (mode & 0o444) >> 2 } else { 0 };
            copy.set_permissions(Permissions::from_mode(mode & !0o111 | bits))?;
        }
        io::copy(&mut blob.reader()?, copy).map(drop)
    })
}

/// Only where `path` stands whole: a checkout at `/src` must leave `web/src` and `/srcs` alone.
fn replace_path(word: &str, path: &str, with: &str) -> String {
    let is_in_a_name = |it: char| it.is_alphanumeric() || "._-".contains(it);
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in word.match_indices(path) {
        let end = at + path.len();
        if !word[..at].ends_with(is_in_a_name) && !word[end..].starts_with(is_in_a_name) {
            replaced.extend([&word[done..at], with]);
            done = end;
        }
    }
    replaced + &word[done..]
}

fn text(path: &RelPath) -> Result<String, String> {
    utf8(path.as_path().as_os_str())
}

fn utf8(word: &OsStr) -> Result<String, String> {
    let refusal = || "a name or a value is not UTF-8, which the API requires".to_owned();
    word.to_str().map(str::to_owned).ok_or_else(refusal)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_path_is_replaced() {
        let replaced = super::replace_path("--a=/src/x web/src /srcs /src", "/src", "..");
        assert_eq!(replaced, "--a=../x web/src /srcs ..");
    }
}
