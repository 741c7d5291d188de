//! The working tree and branch that a command runs in.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Error;

pub struct Tree {
    /// The nearest directory that holds `.git`, else the current one.
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub head: Head,
}

pub enum Head {
    Branch(String),
    Detached(String),
    NoGit,
}

impl Tree {
    pub fn here() -> Result<Self, Error> {
        let cwd = std::env::current_dir().map_err(Error::NoDirectory)?;
        let root = cwd.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&cwd).to_owned();
        Ok(Self { head: read_head(&root).unwrap_or(Head::NoGit), root, cwd })
    }
}

/// Reads the file itself: starting git would cost more than all the rest of `ck`.
fn read_head(root: &Path) -> Option<Head> {
    let mut git_dir = root.join(".git");
    if let Ok(pointer) = fs::read(&git_dir) {
        git_dir = root.join(OsStr::from_bytes(pointer.strip_prefix(b"gitdir:")?.trim_ascii()));
    }
    let mut head = fs::read(git_dir.join("HEAD")).ok()?;
    // A repo that keeps its refs in tables has only this stand-in.
    if head.trim_ascii() == b"ref: refs/heads/.invalid" {
        let args = ["rev-parse", "--symbolic-full-name", "HEAD"];
        let name = Command::new("git").args(args).current_dir(root).output().ok()?.stdout;
        head = [b"ref: ", &name[..]].concat();
    }
    let head = String::from_utf8_lossy(head.trim_ascii()).into_owned();
    Some(match head.strip_prefix("ref: ") {
        Some(name) => Head::Branch(name.strip_prefix("refs/heads/").unwrap_or(name).to_owned()),
        None => Head::Detached(head),
    })
}
