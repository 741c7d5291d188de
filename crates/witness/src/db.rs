//! The salsa database of witnesses. Its inputs are the states of the repo's directories and of all
//! outside them, so a section is tested again only after a write that may have reached it.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

use checkride_model::{Digest, RelPath};
use checkride_tree::{Snapshot, Subtree};
use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::facts::{Base, Broken, Fact, State};
use crate::tester::{Tester, View};

/// All that the snapshot has below a directory.
#[salsa::input]
struct Directory {
    #[returns(ref)]
    subtree: Option<Subtree>,
}

/// All that no snapshot has.
#[salsa::input]
struct Outside {
    #[returns(copy)]
    moment: u64,
}

#[salsa::input]
struct Section {
    #[returns(ref)]
    bytes: Arc<[u8]>,
    /// Empty unless it has searches.
    #[returns(ref)]
    search_path: Vec<PathBuf>,
}

#[salsa::db]
trait Db: salsa::Database {
    fn context(&self) -> &Context;
}

#[salsa::db]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    context: Context,
    /// By digest and, for a section of searches, by `PATH`.
    sections: FxHashMap<Digest, Loaded>,
}

/// What queries read once they depend on the input that stands for it.
struct Context {
    tester: RefCell<Tester>,
    now: Option<(Snapshot, Outside)>,
    directories: RefCell<FxHashMap<RelPath, Directory>>,
}

enum Loaded {
    Plain(Section),
    Searches(Arc<[u8]>, FxHashMap<Vec<PathBuf>, Section>),
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn context(&self) -> &Context {
        &self.context
    }
}

#[salsa::tracked(returns(ref), no_eq)]
fn broken(db: &dyn Db, section: Section) -> Vec<Broken> {
    let Context { tester, now, directories } = db.context();
    let (snapshot, outside) = now.as_ref().expect("the database has caught up");
    let facts: Vec<Fact> =
        postcard::from_bytes(section.bytes(db)).expect("it was decoded on loading");
    let is_scanned = |fact: &Fact| {
        fact.base == Base::Repo
            && !matches!(fact.state, State::Matches(_))
            && snapshot.found(&fact.path).is_some()
    };
    let in_repo = facts.iter().filter(|fact| fact.base == Base::Repo);
    if let Some((path, subtree)) = common_dir(in_repo.map(|it| &it.path), snapshot) {
        let new = || Directory::new(db, Some(subtree));
        let directory = *directories.borrow_mut().entry(path).or_insert_with(new);
        directory.subtree(db);
    }
    let moment = if facts.iter().all(is_scanned) { 0 } else { outside.moment(db) };
    let view = View { snapshot, moment, search_path: section.search_path(db) };
    tester.borrow_mut().test_all(&facts, view)
}

/// The deepest scanned directory that has all of `paths`.
fn common_dir<'a>(
    mut paths: impl Iterator<Item = &'a RelPath>,
    snapshot: &Snapshot,
) -> Option<(RelPath, Subtree)> {
    let mut dir = paths.next()?.clone();
    for path in paths {
        while !path.is_in(&dir) {
            dir = dir.parent().unwrap_or_default();
        }
    }
    dir.ancestors().find_map(|dir| Some((dir.clone(), snapshot.subtree(&dir)?)))
}

impl Database {
    pub fn new(tester: Tester) -> Self {
        Self::with(salsa::Storage::default(), tester)
    }

    fn with(storage: salsa::Storage<Self>, tester: Tester) -> Self {
        let context = Context { tester: tester.into(), now: None, directories: RefCell::default() };
        Self { storage, context, sections: FxHashMap::default() }
    }

    pub fn tester(&mut self) -> &mut Tester {
        self.context.tester.get_mut()
    }

    /// Sets each input that differs from `look`.
    pub fn catch_up(&mut self, View { snapshot, moment, .. }: View) {
        let Some((last, outside)) = &self.context.now else {
            self.context.now = Some((snapshot.clone(), Outside::new(self, moment)));
            return;
        };
        let (is_same, outside) = (last.is_same(snapshot), *outside);
        if is_same && outside.moment(self) == moment {
            return;
        }
        self.tester().forget();
        outside.set_moment(self).to(moment);
        self.context.now = Some((snapshot.clone(), outside));
        let directories = std::mem::take(self.context.directories.get_mut());
        for (path, directory) in directories.iter().take_while(|_| !is_same) {
            let subtree = snapshot.subtree(path);
            if *directory.subtree(self) != subtree {
                directory.set_subtree(self).to(subtree);
            }
        }
        self.context.directories = directories.into();
    }

    /// The broken facts of a section. `None` if it cannot be loaded.
    pub fn broken_in(
        &mut self,
        digest: Digest,
        search_path: &[PathBuf],
        load: impl FnOnce() -> Option<Arc<[u8]>>,
    ) -> Option<&[Broken]> {
        if !self.sections.contains_key(&digest) {
            let loaded = self.load(load()?)?;
            self.sections.insert(digest, loaded);
        }
        let section = match &self.sections[&digest] {
            Loaded::Plain(section) => *section,
            Loaded::Searches(_, by_path) if let Some(section) = by_path.get(search_path) => {
                *section
            }
            Loaded::Searches(bytes, _) => {
                let section = Section::new(self, bytes.clone(), search_path.to_vec());
                if let Some(Loaded::Searches(_, by_path)) = self.sections.get_mut(&digest) {
                    by_path.insert(search_path.to_vec(), section);
                }
                section
            }
        };
        Some(broken(self, section))
    }

    fn load(&mut self, bytes: Arc<[u8]>) -> Option<Loaded> {
        let facts: Vec<Fact> = postcard::from_bytes(&bytes).ok()?;
        // Not in the query, whose thread could meanwhile take up another database's work.
        self.tester().read_ahead(&facts);
        Some(match facts.iter().any(|fact| fact.base == Base::SearchPath) {
            true => Loaded::Searches(bytes, FxHashMap::default()),
            false => Loaded::Plain(Section::new(self, bytes, Vec::new())),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use checkride_model::Env;
    use checkride_tree::git::Checkout;
    use checkride_tree::{Disk, Found, Region, Rules};

    use super::*;
    use crate::Places;

    struct Fixture {
        dir: tempfile::TempDir,
        snapshot: Snapshot,
        moment: u64,
        db: Database,
        executed: Arc<AtomicUsize>,
    }

    impl Fixture {
        fn new() -> Self {
            let dir = tempfile::tempdir().unwrap();
            let root = dir.path().canonicalize().unwrap().join("repo");
            for file in ["a/x", "b/x"] {
                write(&root.join(file));
            }
            let env = Env::default();
            let checkout = Arc::new(Checkout::new(&root, &env));
            let snapshot = Snapshot::take(&root, Rules::default(), checkout, None).unwrap();
            let executed = Arc::new(AtomicUsize::new(0));
            let count = executed.clone();
            let storage = salsa::Storage::new(Some(Box::new(move |event| {
                let runs = matches!(event.kind, salsa::EventKind::WillExecute { .. });
                count.fetch_add(runs.into(), Relaxed);
            })));
            let places = Arc::new(Places::new(&root, &root.join(".check"), None, None, &env));
            let db = Database::with(storage, Tester::new(places, Disk::default()));
            Self { dir, snapshot, moment: 0, db, executed }
        }

        fn rescan(&mut self) {
            self.snapshot = self.snapshot.refresh(&[&Region::all(RelPath::root())]).unwrap();
            self.moment += 1;
        }

        /// Whether the path is still absent, and whether a query ran to say so.
        fn is_absent(&mut self, base: Base, path: &str) -> (bool, bool) {
            let fact = Fact::new(base, RelPath::new(path), State::Kind(Found::Absent), "sh".into());
            let bytes = postcard::to_stdvec(&[fact][..]).unwrap();
            self.db.catch_up(View {
                snapshot: &self.snapshot,
                moment: self.moment,
                search_path: &[],
            });
            let broken = self.db.broken_in(Digest::of(&bytes), &[], || Some(bytes.into()));
            (broken.unwrap().is_empty(), self.executed.swap(0, Relaxed) > 0)
        }
    }

    fn write(file: &Path) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "text").unwrap();
    }

    #[test]
    fn a_write_tests_again_only_the_sections_of_the_directories_above_it() {
        let mut it = Fixture::new();
        let paths = ["a/new/y", "b/y"];
        assert_eq!(paths.map(|path| it.is_absent(Base::Repo, path)), [(true, true); 2]);
        assert_eq!(paths.map(|path| it.is_absent(Base::Repo, path)), [(true, false); 2]);
        // A directory that was only just written is listed again by the next scan.
        it.rescan();
        _ = paths.map(|path| it.is_absent(Base::Repo, path));

        write(&it.snapshot.root().join(paths[0]));
        it.rescan();
        assert_eq!(
            paths.map(|path| it.is_absent(Base::Repo, path)),
            [(false, true), (true, false)]
        );

        std::fs::remove_dir_all(it.snapshot.root().join("a")).unwrap();
        it.rescan();
        assert_eq!(paths.map(|path| it.is_absent(Base::Repo, path)), [(true, true), (true, false)]);
    }

    #[test]
    fn what_no_snapshot_has_is_tested_again_after_each_scan() {
        let mut it = Fixture::new();
        std::fs::create_dir(it.snapshot.root().join("b/.git")).unwrap();
        it.rescan();
        let places = [(Base::Up(1), "beside"), (Base::Repo, "b/.git/HEAD")];
        assert_eq!(places.map(|(base, path)| it.is_absent(base, path)), [(true, true); 2]);
        write(&it.dir.path().join("beside"));
        write(&it.snapshot.root().join("b/.git/HEAD"));
        it.rescan();
        assert_eq!(places.map(|(base, path)| it.is_absent(base, path)), [(false, true); 2]);
    }
}
