//! Under `--changed`: the modules of a `go.work` that a change in Go sources can reach.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use checkride_model::{Files, RelPath};

use crate::context::decode;
use crate::dependencies::go_directives;

/// For each of `modules`, whether it holds a changed file or depends on one that does. `None`
/// where all must run: a file is a fixture or in none of them, or a manifest cannot be read.
pub fn reached_modules(
    files: &dyn Files,
    root: &RelPath,
    modules: &[RelPath],
    changed: &[&RelPath],
) -> Option<Vec<bool>> {
    let names = import_paths(files, root, modules)?;
    let mut reached = vec![false; modules.len()];
    for path in changed {
        let is_fixture = path.components().any(|name| name == b"testdata");
        reached[owner(files, modules, path).filter(|_| !is_fixture)?] = true;
    }
    let mut uses: Vec<_> = (0..modules.len())
        .filter(|at| !reached[*at])
        .map(|at| Some((at, dependencies(files, modules, at, &names)?)))
        .collect::<Option<_>>()?;
    while let Some(next) = uses.iter().position(|(_, used)| used.iter().any(|at| reached[*at])) {
        reached[uses.swap_remove(next).0] = true;
    }
    // `go test` fails where its patterns match no package, which a whole run would not.
    let is_source = |name: &[u8]| name.ends_with(b".go");
    let has_sources = |at: usize| !files.find(&modules[at], &is_source).is_empty();
    (0..modules.len()).any(|at| reached[at] && has_sources(at)).then_some(reached)
}

/// Each path by which a module can be imported: its own, and any that a `replace` leads to it.
fn import_paths(
    files: &dyn Files,
    root: &RelPath,
    modules: &[RelPath],
) -> Option<HashMap<PathBuf, usize>> {
    let manifests = modules.iter().enumerate().map(|(at, dir)| (Some(at), dir, "go.mod"));
    let mut names = HashMap::new();
    for (own, dir, manifest) in manifests.chain([(None, root, "go.work")]) {
        for words in directives(files, &dir.join(manifest))? {
            match &words[..] {
                [verb, name] if verb == "module" => _ = names.insert(name.into(), own?),
                // A directory that is no member may import members in turn, unseen.
                [verb, name, .., arrow, to] if verb == "replace" && arrow == "=>" => {
                    let to = dir.resolve(to).filter(|_| !to.starts_with('/'))?;
                    names.insert(name.into(), modules.iter().position(|it| *it == to)?);
                }
                _ => {}
            }
        }
    }
    Some(names)
}

/// Takes every string in a module's sources for an import, which errs towards running it.
fn dependencies(
    files: &dyn Files,
    modules: &[RelPath],
    module: usize,
    names: &HashMap<PathBuf, usize>,
) -> Option<HashSet<usize>> {
    // A string can be megabytes of embedded data, too long to hash at each of its slashes.
    let longest = names.keys().map(|name| name.as_os_str().len()).max()?;
    let named = |import: &str| {
        let mut starts = Path::new(import).ancestors().filter(|it| it.as_os_str().len() <= longest);
        starts.find_map(|it| names.get(it).copied())
    };
    let manifest = directives(files, &modules[module].join("go.mod"))?;
    let mut used: HashSet<_> = manifest.iter().flatten().filter_map(|word| named(word)).collect();
    for path in files.find(&modules[module], &|name| name.ends_with(b".go")) {
        if owner(files, modules, &path) == Some(module) {
            let source = decode(&files.read(&path).ok()?).ok()?;
            used.extend(source.split(['"', '`']).filter_map(named));
        }
    }
    Some(used)
}

fn owner(files: &dyn Files, modules: &[RelPath], path: &RelPath) -> Option<usize> {
    let dir = path.ancestors().skip(1).find(|dir| files.is_file(&dir.join("go.mod")))?;
    modules.iter().position(|module| *module == dir)
}

fn directives(files: &dyn Files, manifest: &RelPath) -> Option<Vec<Vec<String>>> {
    go_directives(&decode(&files.read(manifest).ok()?).ok()?)
}
