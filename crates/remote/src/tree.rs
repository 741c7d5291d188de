//! An action's input files, as the API's Merkle tree.

use std::collections::BTreeMap;

use crate::{Blob, Digest, api};

/// Paths are `/`-separated, and normal. What is put at a path first stays there.
#[derive(Default)]
pub struct Tree(BTreeMap<String, Node>);

enum Node {
    File { blob: Blob, is_executable: bool },
    Link(String),
    Dir(Tree),
}

impl Tree {
    pub fn add_file(&mut self, path: &str, blob: Blob, is_executable: bool) {
        self.add(path, Node::File { blob, is_executable });
    }

    pub fn add_link(&mut self, path: &str, target: String) {
        self.add(path, Node::Link(target));
    }

    pub fn add_dir(&mut self, path: &str) {
        self.add(path, Node::Dir(Self::default()));
    }

    fn add(&mut self, path: &str, node: Node) {
        match path.split_once('/') {
            None if path.is_empty() => {}
            None => drop(self.0.entry(path.to_owned()).or_insert(node)),
            Some((name, rest)) => {
                let above = self.0.entry(name.to_owned()).or_insert(Node::Dir(Self::default()));
                if let Node::Dir(dir) = above {
                    dir.add(rest, node);
                }
            }
        }
    }

    /// Adds every file and directory to `blobs`, and gives the digest of the top one.
    pub(crate) fn seal(self, blobs: &mut Vec<Blob>) -> Digest {
        let mut dir = api::Directory::default();
        for (name, node) in self.0 {
            match node {
                Node::File { blob, is_executable } => {
                    let digest = Some(blob.digest.to_api());
                    dir.files.push(api::FileNode { name, digest, is_executable });
                    blobs.push(blob);
                }
                Node::Link(target) => {
                    dir.symlinks.push(api::SymlinkNode { name, target });
                }
                Node::Dir(below) => {
                    let digest = Some(below.seal(blobs).to_api());
                    dir.directories.push(api::DirectoryNode { name, digest });
                }
            }
        }
        let blob = Blob::message(&dir);
        let digest = blob.digest;
        blobs.push(blob);
        digest
    }
}
