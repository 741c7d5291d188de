//! Merges a config with the presets that it extends.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::entries::custom_names;
use crate::error::shown;
use crate::node::{Node, Value};
use crate::resolve::{real, resolve};
use crate::{ConfigError, Read};

const MAX_DEPTH: usize = 32;
/// A preset is merged once for each path to it, and the paths can double at each level.
const MAX_PRESETS: usize = 256;

pub struct Merged {
    /// Its own place is in the config file, whichever presets its members came from.
    pub node: Node,
    pub files: Vec<PathBuf>,
    /// The custom checks that any file defines, those that a later file turns off included.
    pub customs: HashSet<String>,
    pub is_defaults: bool,
}

impl Merged {
    pub fn load(
        root: &Path,
        path: &Path,
        bytes: &[u8],
        read: Read<'_>,
    ) -> Result<Self, ConfigError> {
        let mut loader = Loader {
            root,
            read,
            chain: vec![real(path)],
            files: vec![path.to_owned()],
            customs: HashSet::new(),
        };
        let node = loader.with_presets(Node::parse(root, path, bytes)?, path)?;
        let mut seen = HashSet::new();
        loader.files.retain(|file| seen.insert(file.clone()));
        Ok(Self { node, files: loader.files, customs: loader.customs, is_defaults: false })
    }
}

struct Loader<'a> {
    root: &'a Path,
    read: Read<'a>,
    /// The real paths of the files being loaded, outermost first.
    chain: Vec<PathBuf>,
    files: Vec<PathBuf>,
    customs: HashSet<String>,
}

impl Loader<'_> {
    /// `node`, the contents of `file`, laid over its presets.
    fn with_presets(&mut self, node: Node, file: &Path) -> Result<Node, ConfigError> {
        self.customs.extend(custom_names(&node).map(str::to_owned));
        let mut base = Node { at: node.at.clone(), value: Value::Null };
        for reference in node.member("extends").map_or(&[][..], |member| member.node.items()) {
            base.merge(self.preset(reference, file)?);
        }
        base.merge(node);
        Ok(base)
    }

    fn preset(&mut self, reference: &Node, from: &Path) -> Result<Node, ConfigError> {
        let fail = |message: String| reference.at.error(message);
        let Value::String(name) = &reference.value else {
            return Err(fail("expected a preset's path or package name, as a string".to_owned()));
        };
        if self.chain.len() > MAX_DEPTH || self.files.len() > MAX_PRESETS {
            return Err(fail(format!(
                "a config can extend {MAX_PRESETS} presets, {MAX_DEPTH} deep; combine some"
            )));
        }
        let (path, bytes) = resolve(name, from, self.read)
            .map_err(|cause| fail(format!("cannot extend {name:?}: {cause}")))?;
        let real_path = real(&path);
        if let Some(start) = self.chain.iter().position(|file| *file == real_path) {
            let cycle = self.chain[start..].iter().chain([&real_path]);
            let cycle: Vec<_> = cycle.map(|file| shown(self.root, file)).collect();
            return Err(fail(format!("circular extends: {}; remove a link", cycle.join(" -> "))));
        }
        let node = Node::parse(self.root, &path, &bytes)?;
        if let Some(targets) = node.member("targets") {
            let message = "a preset cannot declare targets; move them to the repo's own config";
            return Err(targets.key.error(message));
        }
        self.files.push(path);
        self.chain.push(real_path.clone());
        // From the real path, as in Node: pnpm keeps a package's dependencies beside it.
        let merged = self.with_presets(node, &real_path)?;
        self.chain.pop();
        Ok(merged)
    }
}
