//! Keeps bun's reports and empty snapshot files out of the work tree.

use std::collections::BTreeSet;

use checkride_findings::pattern;
use checkride_model::{Files, RawFiles, RelPath};
use toml::{Table, Value};

use crate::flags;
use crate::node::{COVERAGE_DIR, is_ignored_dir};
use crate::resolve::Draft;

const COPY: &str = ".check/bunfig.toml";

/// Its config wins over its flags, so it gets a copy that names no place which git would show.
/// Paths in a config start from the working directory, wherever the file lies.
/// `preload` goes before the repo's own.
pub(super) fn redirect_reports(draft: &mut Draft<'_>, mut preload: Option<&str>) {
    let (cx, root) = (draft.info.cx, draft.root);
    let named = draft
        .words
        .iter()
        .rev()
        .find_map(|it| it.strip_prefix("--config=").or(it.strip_prefix("-c=")));
    let file = cx.absolute(root).join(named.unwrap_or("bunfig.toml"));
    let original = draft.info.toml(&file).unwrap_or_default();
    let mut config = Table::clone(&original);
    let mut writes_lcov = draft.words.iter().any(|word| word.ends_with("lcov"));
    if let Some(Value::Table(test)) = config.get_mut("test") {
        if let Some((theirs, ours)) =
            test.get_mut("preload").and_then(|it| Some((it, preload.take()?)))
        {
            let rest = theirs.as_array().cloned().unwrap_or_else(|| vec![theirs.clone()]);
            *theirs = Value::Array([vec![ours.into()], rest].concat());
        }
        let is_shown = |path: &str| root.resolve(path).is_none_or(|it| !cx.files.is_ignored(&it));
        if let Some(Value::Table(reporters)) = test.get_mut("reporter") {
            reporters.retain(|name, path| name != "junit" || !path.as_str().is_some_and(is_shown));
        }
        writes_lcov |=
            test.get("coverageReporter").is_some_and(|it| it.to_string().contains("lcov"));
        if let Some(Value::String(dir)) = test.get_mut("coverageDir")
            && root.resolve(&*dir).is_none_or(|it| !cx.files.is_ignored_dir(&it))
        {
            COVERAGE_DIR.clone_into(dir);
        }
    }
    if let Some(script) = preload {
        draft.words.insert(2, format!("--preload={script}"));
    }
    if writes_lcov && !is_ignored_dir(draft, "coverage") {
        draft.words.push(format!("--coverage-dir={COVERAGE_DIR}"));
    }
    if config != *original {
        *draft.words = flags::without(draft.words, "--config -c");
        draft.words.push(format!("--config={COPY}"));
        draft.command.scratch.push((cx.absolute(&root.join(COPY)), config.to_string()));
    }
}

/// The snapshot files that there were before a run. bun makes a test file's, with only its heading,
/// before it refuses to add a snapshot.
pub struct Snapshots {
    root: RelPath,
    known: BTreeSet<RelPath>,
}

impl Snapshots {
    pub(crate) fn before(root: &RelPath, files: &dyn Files) -> Self {
        let known = files.find(root, &|name| name.ends_with(b".snap"));
        Self { root: root.clone(), known: known.into_iter().collect() }
    }

    /// The new and empty ones, of the test files that it names.
    pub(crate) fn after(self, raw: &RawFiles, files: &dyn Files) -> Vec<RelPath> {
        let said = raw.stderr.iter().flat_map(std::fs::read).next().unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let said = pattern!(r"\x1b\[[0-9;]*m|::group::").replace_all(&said, "");
        let snapshot_of = |line: &str| {
            let test = line.strip_suffix(':')?;
            let (dir, name) = test.rsplit_once('/').unwrap_or((".", test));
            self.root.resolve(format!("{dir}/__snapshots__/{name}.snap"))
        };
        let is_empty = |path: &RelPath| {
            let text = std::fs::read_to_string(path.under(files.root())).unwrap_or_default();
            text.starts_with("// Bun Snapshot") && text.lines().count() == 1
        };
        let named = BTreeSet::from_iter(said.lines().filter_map(snapshot_of));
        named.difference(&self.known).filter(|path| is_empty(path)).cloned().collect()
    }
}
