//! File changes that are worked out in full before any of them is written.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use checkride_engine::{Error, Layout, Replacement};

/// The files under `root` as they would be. Reads see earlier writes; only `apply` touches the disk.
pub struct Changes {
    root: PathBuf,
    pub files: Vec<Change>,
    /// What the user should know besides.
    pub notes: Vec<String>,
}

pub struct Change {
    /// From the root.
    pub path: String,
    pub text: String,
    pub is_new: bool,
}

impl Changes {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), files: Vec::new(), notes: Vec::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<String>, Error> {
        if let Some(change) = self.files.iter().find(|change| change.path == path) {
            return Ok(Some(change.text.clone()));
        }
        let file = self.root.join(path);
        let refuse = |cause: &str| Err(Error::Usage(format!("cannot use {path}: {cause}")));
        match std::fs::read_to_string(&file) {
            Ok(text) if !text.contains('\0') => Ok(Some(text)),
            Err(error) if error.kind() == ErrorKind::NotFound => match file.is_symlink() {
                true => {
                    refuse("it links to a file that does not exist; mend the link or remove it")
                }
                false => Ok(None),
            },
            Err(error) if error.kind() != ErrorKind::InvalidData => refuse(&error.to_string()),
            _ => refuse("it is not UTF-8; save it as UTF-8"),
        }
    }

    /// Text that is there already is no change.
    pub fn write(&mut self, path: &str, text: String) -> Result<(), Error> {
        let old = self.read(path)?;
        match self.files.iter_mut().find(|change| change.path == path) {
            Some(change) => change.text = text,
            None if old.as_ref() == Some(&text) => {}
            None => self.files.push(Change { path: path.to_owned(), text, is_new: old.is_none() }),
        }
        Ok(())
    }

    /// Gives each file the layout that the repo's formatter asks for.
    pub fn lay_out(&mut self, layout: &Layout) {
        for change in &mut self.files {
            change.text = match change.path == checkride_engine::baseline::FILE_NAME {
                true => layout.whole(&change.path, &change.text),
                false => layout.edited(&change.path, &change.text),
            };
        }
    }

    /// Writes every file beside its place, and only then renames them in.
    pub fn apply(&self) -> Result<(), Error> {
        let stage = |it: &Change| Replacement::of_text(&self.root.join(&it.path), &it.text);
        let staged: Vec<_> = self.files.iter().map(stage).collect::<Result<_, _>>()?;
        staged.into_iter().try_for_each(Replacement::commit)
    }
}
