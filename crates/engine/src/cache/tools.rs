//! Tools by content, for keys that cross machines. Bytes are read again only after a stat changes.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkride_graph::{Machine, Tool};
use checkride_model::{Digest, Hasher};
use checkride_packs::is_a_shim;
use checkride_store::{Kind, Store};
use checkride_tree::Outside;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most files in one tool.
const MOST_FILES: usize = 50_000;
/// A file this new could be written again under the same stamp.
const SETTLING: Duration = Duration::from_secs(2);
const DEPENDENCY_LISTS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// For one batch of checks.
pub(super) struct Tools<'a> {
    store: &'a mut Store,
    known: FxHashMap<ToolId, Result<Option<Machine>, String>>,
}

type ToolId = (PathBuf, Vec<PathBuf>, bool);

/// A tool's files, each under a name that does not say where the tool is installed.
#[derive(Default)]
struct Parts {
    files: Vec<(Vec<u8>, PathBuf, Metadata)>,
    /// The directories listed so far, since links can loop.
    seen: FxHashSet<PathBuf>,
    is_deep: bool,
}

impl<'a> Tools<'a> {
    pub fn new(store: &'a mut Store) -> Self {
        Self { store, known: FxHashMap::default() }
    }

    pub fn content(&mut self, tool: Tool<'_>) -> Result<Option<Machine>, String> {
        let id = (tool.path.to_owned(), tool.search_path.to_vec(), tool.has_toolchains);
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let content = tool.path.exists().then(|| self.read(&tool)).transpose();
        let content = content.map_err(|cause| format!("its tool {} {cause}", tool.path.display()));
        self.known.entry(id).or_insert(content).clone()
    }

    fn read(&mut self, tool: &Tool<'_>) -> Result<Machine, String> {
        let mut parts = Parts::default();
        let digest = parts.add_tool(tool).and_then(|()| self.digest(&parts));
        let digest = digest.map_err(|error| match error.kind() {
            io::ErrorKind::Other => error.to_string(),
            _ => format!("cannot be read ({error})"),
        })?;
        Ok(Machine { digest, is_deep: parts.is_deep })
    }

    fn digest(&mut self, parts: &Parts) -> io::Result<Digest> {
        let mut stamps = Hasher::new("tool stamps");
        for (name, path, metadata) in &parts.files {
            stamps.field(name).field(path.as_os_str().as_encoded_bytes()).field(stamp(metadata));
        }
        if let Some(known) = self.store.get(Kind::Tool, stamps.finish()) {
            return Ok(known);
        }
        let settled_by = SystemTime::now() - SETTLING;
        let read = |(_, path, metadata): &(_, PathBuf, Metadata)| {
            let file = File::open(path)?;
            let digest = Digest::of_reader(&file)?;
            let is_same = stamp(&file.metadata()?) == stamp(metadata);
            is_same.then_some(digest).ok_or_else(|| io::Error::other("was written during the run"))
        };
        let digests: Vec<_> = parts.files.par_iter().map(read).collect::<io::Result<_>>()?;
        let mut content = Hasher::new("tool");
        for ((name, _, metadata), digest) in parts.files.iter().zip(digests) {
            content.field(name).field([u8::from(metadata.mode() & 0o111 != 0)]).field(digest.0);
        }
        let changed_at = |it: &Metadata| Duration::from_secs(it.ctime().unsigned_abs() + 1);
        if parts.files.iter().all(|it| SystemTime::UNIX_EPOCH + changed_at(&it.2) < settled_by) {
            self.store.put(Kind::Tool, stamps.finish(), &content.finish());
        }
        Ok(content.finish())
    }
}

impl Parts {
    fn add_tool(&mut self, tool: &Tool<'_>) -> io::Result<()> {
        let (path, real) = (tool.path, tool.path.canonicalize()?);
        if real.is_dir() {
            // A toolchain or a version is known by its directory's name.
            let label = [name_of(path.parent().unwrap_or(path)), name_of(path)].join(&b'/');
            return self.add(label, path, 0);
        }
        if is_a_shim(tool.path, &real, tool.has_toolchains) {
            return Err(io::Error::other(
                "is a shim, which stays the same while the program behind it changes. \
                 Put the real program first on PATH, or pin it in mise.toml",
            ));
        }
        self.add(name_of(path).to_vec(), path, 0)?;
        let Some(interpreter) = interpreter(&real)? else { return Ok(()) };
        let interpreter =
            Outside::find_program(tool.search_path.iter().map(PathBuf::as_path), &interpreter);
        match interpreter.filter(|it| name_of(it) == b"node").zip(package_of(&real)) {
            Some((node, package))
                if !is_a_shim(&node, &node.canonicalize()?, tool.has_toolchains) =>
            {
                self.add(b"node".to_vec(), &node, 0)?;
                self.add_package(b"package".to_vec(), package)
            }
            _ => Err(io::Error::other(
                "is a script, whose own bytes do not show what it loads. \
                 Install it in the repo, through a lockfile",
            )),
        }
    }

    /// An npm package, and all that it depends on, wherever Node would find those.
    fn add_package(&mut self, label: Vec<u8>, dir: &Path) -> io::Result<()> {
        let dir = dir.canonicalize()?;
        if self.seen.contains(&dir) {
            return Ok(());
        }
        self.add(label.clone(), &dir, 1)?;
        let manifest = fs::read(dir.join("package.json"))?;
        let manifest: serde_json::Value = serde_json::from_slice(&manifest)?;
        let lists = DEPENDENCY_LISTS.iter().filter_map(|list| manifest[list].as_object());
        for name in lists.flat_map(|list| list.keys()) {
            let mut places = dir.ancestors().map(|above| above.join("node_modules").join(name));
            if let Some(found) = places.find(|place| place.join("package.json").is_file()) {
                self.add_package([&label, name.as_bytes()].join(&b' '), &found)?;
            }
        }
        Ok(())
    }

    /// The local key sees to a `depth` of 1.
    fn add(&mut self, label: Vec<u8>, path: &Path, depth: usize) -> io::Result<()> {
        let metadata = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            metadata => metadata?,
        };
        self.is_deep |= depth > 1;
        if self.files.len() >= MOST_FILES {
            return Err(io::Error::other(format!("has over {MOST_FILES} files")));
        } else if metadata.is_file() {
            self.files.push((label, path.to_owned(), metadata));
        } else if metadata.is_dir() && !path.ends_with("__pycache__") {
            let real = path.canonicalize()?;
            if path.is_symlink() && self.seen.contains(&real) {
                return Ok(());
            }
            self.seen.insert(real);
            let names = path.read_dir()?.map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            for name in names {
                self.add(
                    [&label, name.as_encoded_bytes()].join(&b'/'),
                    &path.join(name),
                    depth + 1,
                )?;
            }
        }
        Ok(())
    }
}

/// The program that a script's first line names. A file with no such line has none.
fn interpreter(file: &Path) -> io::Result<Option<PathBuf>> {
    let mut start = Vec::new();
    File::open(file)?.take(256).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let line = start.strip_prefix("#!").map(|rest| rest.lines().next().unwrap_or_default());
    let is_the_program = |word: &&str| !word.ends_with("/env") && !word.starts_with('-');
    Ok(line.map(|line| line.split_whitespace().find(is_the_program).unwrap_or_default().into()))
}

fn package_of(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).find(|dir| {
        let mut above = dir.ancestors().skip(1).map(name_of);
        above.find(|name| !name.starts_with(b"@")) == Some(b"node_modules")
    })
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

fn stamp(it: &Metadata) -> String {
    let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
    format!("{times:?} {} {} {}", it.len(), it.ino(), it.mode())
}
