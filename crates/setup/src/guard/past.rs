//! The gate's own files at the merge base.
//!
//! They are read from the commit whether or not git reports a change, since an ignore rule or an
//! index flag can hide one.

use std::io::{self, ErrorKind};
use std::path::Path;

use checkride_config::Config;
use checkride_engine::{Error, Repo};
use checkride_model::{Files, RelPath};
use checkride_tree::ChangeKind;
use checkride_tree::git::Changes;

use super::Remarks;

const LINK_DEPTH: usize = 8;
/// They say which copy of a package is installed.
const RESOLVERS: [&str; 7] = [
    "package.json",
    "pnpm-workspace.yaml",
    "pnpm-lock.yaml",
    "package-lock.json",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
];

pub(super) struct Past<'a> {
    pub repo: &'a Repo,
    fork: &'a str,
    pub changes: &'a Changes,
}

impl<'a> Past<'a> {
    pub fn new(repo: &'a Repo, fork: &'a str, changes: &'a Changes) -> Self {
        Self { repo, fork, changes }
    }

    pub fn root(&self) -> &Path {
        &self.repo.request.cwd
    }

    pub fn config(&self) -> Result<Config, Error> {
        let default = self.root().join(checkride_config::FILE_NAME);
        let own = self.repo.request.config.as_ref().unwrap_or(&default);
        let read = |file: &Path| match self.committed(file)? {
            Some(bytes) => Ok(bytes),
            None if file == own && file.starts_with(self.root()) || self.is_added(file) => {
                Err(ErrorKind::NotFound.into())
            }
            None => checkride_engine::read_whole(file),
        };
        let explicit = self.repo.request.config.as_deref().filter(|file| read(file).is_ok());
        Ok(checkride_config::load(self.root(), explicit, &read)?)
    }

    /// `None` if the commit does not hold it. A link that is still the same is followed.
    pub fn committed(&self, file: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut file = file.to_owned();
        for _ in 0..LINK_DEPTH {
            let inside = RelPath::within(self.root(), &file).filter(|_| !file.is_dir());
            let Some(path) = inside else { return Ok(None) };
            let checkout = self.repo.snapshot.checkout();
            let bytes = checkout.file_at(self.fork, &path).map_err(io::Error::other)?;
            match file.read_link() {
                Ok(to) if bytes.as_deref() == Some(to.as_os_str().as_encoded_bytes()) => {
                    file.set_file_name(to);
                }
                _ => return Ok(bytes),
            }
        }
        Ok(None)
    }

    /// A file's text then and now, blank where there is none.
    pub fn texts(&self, path: &RelPath) -> Result<[String; 2], Error> {
        let file = path.under(self.root());
        let old = self.committed(&file).map_err(Error::io("read the base's", &file))?;
        let new = file.is_file().then(|| std::fs::read(&file)).transpose();
        let new = new.map_err(Error::io("read", &file))?;
        let text =
            |bytes: Option<Vec<u8>>| String::from_utf8_lossy(&bytes.unwrap_or_default()).into();
        Ok([old, new].map(text))
    }

    /// Names each file that `config` had to take from the disk, since the commit does not hold it.
    pub fn compare_presets(&self, config: &Config, remarks: &mut Remarks) {
        for file in config.files.iter().filter(|it| !matches!(self.committed(it), Ok(Some(_)))) {
            let real = file.canonicalize().unwrap_or_else(|_| file.clone());
            let shown = file.strip_prefix(self.root()).unwrap_or(file).display();
            match self.may_differ(&real) {
                true => remarks.weakens(shown, "it may have changed, and git lacks its old text"),
                false => remarks.review(shown, "git does not hold it, so it was not compared"),
            }
        }
    }

    fn may_differ(&self, file: &Path) -> bool {
        let Changes { inside, outside, .. } = self.changes;
        if let Some(package) = package_of(file) {
            let is_resolver = |file: &Path| RESOLVERS.iter().any(|name| file.ends_with(name));
            let mut resolvers = inside.iter().filter(|it| is_resolver(it.path.as_path()));
            return outside.iter().any(|it| is_resolver(it))
                || resolvers.any(|it| match self.texts(&it.path) {
                    Ok(_) if it.path.name() == b"bun.lockb" => true,
                    Ok([old, new]) => mentions(&old, &package) != mentions(&new, &package),
                    Err(_) => true,
                });
        }
        match RelPath::within(self.root(), file) {
            Some(path) => {
                self.repo.snapshot.is_ignored(&path) || inside.iter().any(|it| path.is_in(&it.path))
            }
            None => outside.iter().any(|changed| file.starts_with(changed)),
        }
    }

    fn is_added(&self, file: &Path) -> bool {
        let path = RelPath::within(self.root(), file);
        let mut changes = self.changes.inside.iter();
        changes.any(|it| it.kind == ChangeKind::Reshaped && Some(&it.path) == path.as_ref())
    }
}

fn package_of(file: &Path) -> Option<String> {
    let text = file.to_string_lossy();
    let mut parts = text.rsplit_once("/node_modules/")?.1.split('/');
    let first = parts.next()?;
    Some(if first.starts_with('@') { format!("{first}/{}", parts.next()?) } else { first.into() })
}

/// The lines that name a package, each with those indented below it.
fn mentions<'t>(text: &'t str, package: &str) -> Vec<&'t str> {
    let (mut found, mut open) = (Vec::new(), None);
    for line in text.lines() {
        let indent = line.len() - line.trim_start().len();
        open = open.filter(|at| indent > *at).or(line.contains(package).then_some(indent));
        found.extend(open.map(|_| line.trim().trim_end_matches(',')));
    }
    found
}
