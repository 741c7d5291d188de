//! What tsc emits for a source outside `rootDir`. No option keeps it from landing beside that source.

use std::collections::HashMap;

use checkride_model::{Check, Files, RawFiles, RelPath};

/// Each ending of a source, with the endings of what is emitted for it.
const EMITTED: [(&str, &[&str]); 7] = [
    (".mts", &[".mjs", ".mjs.map", ".d.mts", ".d.mts.map"]),
    (".cts", &[".cjs", ".cjs.map", ".d.cts", ".d.cts.map"]),
    (".ts", &[".js", ".js.map", ".d.ts", ".d.ts.map"]),
    (".tsx", &[".js", ".js.map", ".jsx", ".jsx.map", ".d.ts", ".d.ts.map"]),
    (".mjs", &[".d.mts", ".d.mts.map"]),
    (".cjs", &[".d.cts", ".d.cts.map"]),
    (".js", &[".d.ts", ".d.ts.map"]),
];

/// The files that a build could emit over, as they were before it. `None` if one could not be read.
pub struct Strays(HashMap<RelPath, Option<Vec<u8>>>);

impl Strays {
    /// `None` unless the check is a build of ours that emits.
    pub fn before(check: &Check, files: &dyn Files) -> Option<Self> {
        check.command().filter(|command| command.may_stray)?;
        let twins = files.find(&RelPath::root(), &|name| sources_of(name).next().is_some());
        let has_source = |it: &RelPath| sources_of(it.as_bytes()).any(|it| files.is_file(&it));
        let shown = twins.into_iter().filter(|it| has_source(it) && !files.is_ignored(it));
        Some(Self(shown.map(|path| (path.clone(), files.read(&path).ok())).collect()))
    }

    /// The files that the build has put beside such sources, each with its earlier bytes, if any.
    pub fn after(mut self, raw: &RawFiles, files: &dyn Files) -> Vec<(RelPath, Option<Vec<u8>>)> {
        let said = raw.stdout.iter().flat_map(std::fs::read).next().unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let named = said.lines().filter_map(|line| {
            let (source, _) = line.split_once("TS6059: File '")?.1.split_once("' is not under")?;
            RelPath::within(files.root(), source.as_ref())
        });
        let mut strays = Vec::from_iter(named.flat_map(|source| emitted_for(&source)));
        strays.sort();
        strays.dedup();
        strays.retain(|path| !files.is_ignored(path));
        let undo = |path: RelPath| match self.0.remove(&path) {
            None => Some((path, None)),
            Some(before) if before == files.read(&path).ok() => None,
            Some(before) => Some((path, Some(before?))),
        };
        strays.into_iter().filter_map(undo).collect()
    }
}

fn emitted_for(source: &RelPath) -> Vec<RelPath> {
    let named = EMITTED.iter().find_map(|(ending, emitted)| {
        let stem = source.as_bytes().strip_suffix(ending.as_bytes())?;
        Some(emitted.iter().map(|it| RelPath::new([stem, it.as_bytes()].concat())).collect())
    });
    named.unwrap_or_default()
}

fn sources_of(emitted: &[u8]) -> impl Iterator<Item = RelPath> {
    EMITTED.iter().filter_map(move |(source, endings)| {
        let stem = endings.iter().find_map(|it| emitted.strip_suffix(it.as_bytes()))?;
        Some(RelPath::new([stem, source.as_bytes()].concat()))
    })
}
