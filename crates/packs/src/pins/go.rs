//! Tools that a `go.mod` pins with `tool` directives, and the version of the go command.

use std::path::Path;

use checkride_model::RelPath;

use crate::dependencies::go_directives_in;
use crate::repo_info::RepoInfo;

pub(super) struct Module {
    pub file: RelPath,
    /// Empty if the file cannot be read. The go command then fails, and says why.
    directives: Vec<Vec<String>>,
}

pub(super) fn nearest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<Module> {
    let cx = &info.cx;
    let file = dir.ancestors().map(|dir| dir.join("go.mod")).find(|it| cx.files.is_file(it))?;
    let directives = go_directives_in(info, &cx.absolute(&file)).unwrap_or_default();
    Some(Module { file, directives })
}

/// The release in the `go` directive of the module around `dir`.
pub(crate) fn oldest(info: &RepoInfo<'_>, dir: &RelPath) -> Option<String> {
    Some(nearest(info, dir)?.said("go").next()?[0].clone())
}

impl Module {
    /// The package that `go tool <name>` runs.
    pub fn tool(&self, name: &str) -> Option<&str> {
        let is_major =
            |part: &str| part.strip_prefix('v').is_some_and(|n| n.parse::<u32>().is_ok());
        let is_named = |package: &&str| package.rsplit('/').find(|it| !is_major(it)) == Some(name);
        self.said("tool").map(|words| words[0].as_str()).find(is_named)
    }

    /// The required version of the module that holds the package, unless that is replaced.
    pub fn version_of(&self, package: &str) -> Option<String> {
        let holding = self.said("require").filter(|it| Path::new(package).starts_with(&it[0]));
        let required = holding.max_by_key(|words| words[0].len())?;
        let is_replaced = self.said("replace").any(|words| words[0] == required[0]);
        required.get(1).filter(|_| !is_replaced).cloned()
    }

    /// The words after `verb`, for each directive that has some.
    fn said(&self, verb: &str) -> impl Iterator<Item = &[String]> {
        let all = self.directives.iter().filter(move |words| words.len() > 1 && words[0] == verb);
        all.map(|words| &words[1..])
    }
}

/// The release in the `VERSION` file of the tree that holds this `go`. A shim has none.
pub(super) fn release(go: &Path) -> Option<String> {
    let real = go.canonicalize().ok().filter(|real| real.ends_with("bin/go"))?;
    let text = std::fs::read_to_string(real.parent()?.with_file_name("VERSION")).ok()?;
    Some(text.split_whitespace().next()?.strip_prefix("go")?.to_owned())
}
