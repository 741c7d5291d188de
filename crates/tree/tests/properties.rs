//! Over generated edits, a snapshot equals a plain reading of every file, and its changes are git's.

#[path = "../../../tests/e2e/gate/sequence.rs"]
mod sequence;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use checkride_model::{CachePlace, Digest, Env, Files, Listing, RelPath, ToolCache};
use checkride_tree::git::Checkout;
use checkride_tree::{Outside, Patterns, Region, Rules, Snapshot, StatCache, entry_name};
use sequence::{Item, Sequence, list_tree};

const STEPS: usize = 12;
/// Starting git is most of what a sequence costs.
const STEPS_PER_DIFF: usize = 3;
const DIRS: [&str; 3] = ["web", "web-admin", "web/deep"];
const IGNORE_FILES: [&str; 3] = [".gitignore", "web/.gitignore", ".git/info/exclude"];
const RULES: [&str; 8] = [
    "",
    "*.gen\n",
    "sub/\n",
    "/a\r\nsub\r\n",
    "*.gen\n!d.gen\n",
    "deep/\n!a\n",
    "b\\ c\n",
    "**/sub/*\n!f\n",
];
const GIT_STEPS: [&str; 7] = [
    "add -A",
    "add -A -f",
    "add -N web",
    "commit -qm. --allow-empty",
    "commit -qam. --allow-empty",
    "rm -rqf --cached --ignore-unmatch web-admin",
    "checkout -qf --detach main",
];

/// Each path with its kind, and a file's digest. A link has an entry of its own.
type Flat = BTreeMap<(PathBuf, char), Option<Digest>>;

/// A stat cache as the store gives it back.
struct Saved {
    patch: Vec<u8>,
    tree: Option<Vec<u8>>,
}

impl Saved {
    fn of(snapshot: &Snapshot) -> Option<Self> {
        let saved = snapshot.to_save()?;
        Some(Self { patch: saved.patch.concat(), tree: saved.tree.map(|tree| tree.concat()) })
    }

    /// What the store holds once `snapshot` is saved over `before`.
    fn after(snapshot: &Snapshot, before: Option<Self>) -> Option<Self> {
        let Some(Self { patch, tree }) = Self::of(snapshot) else { return before };
        Some(Self { patch, tree: tree.or_else(|| before?.tree) })
    }

    fn load(&self) -> StatCache {
        StatCache::from_bytes(self.patch.clone(), self.tree.clone().unwrap()).unwrap()
    }
}

#[test]
fn a_snapshot_equals_a_plain_reading_and_its_changes_are_gits() {
    sequence::for_each(24, |sequence| {
        let repo = Repo::new(sequence);
        let base = repo.git("rev-parse HEAD").trim().to_owned();
        let everything = Region::all(RelPath::root());
        let mut saved: Option<Saved> = None;
        let mut last: Option<(Snapshot, _)> = None;
        for step in 1..=sequence::steps(STEPS) {
            let snapshot = repo.snapshot(saved.as_ref());
            // These come before the digest, while the files that it loaded are still packed.
            let cold = repo.snapshot(None);
            let all_files = |it: &Snapshot| it.find(&RelPath::root(), &|_| true);
            assert_eq!(all_files(&snapshot), all_files(&cold));
            if step % STEPS_PER_DIFF == 0 {
                repo.assert_agrees_with_git(&snapshot, &base);
            }
            let digest = snapshot.digest(&everything).unwrap();
            let items = list_tree(&repo.root);
            assert_eq!(
                flatten(&snapshot, &everything, &RelPath::root()),
                plain(&repo.root, &items)
            );
            assert_eq!(digest, cold.digest(&everything).unwrap(), "against a cold one");
            if let Some((older, older_items)) = &last {
                let older_digest = older.digest(&everything).unwrap();
                assert_eq!(digest == older_digest, items == *older_items, "against the last one");
                let refreshed = older.refresh(&[&everything]).unwrap();
                assert_eq!(digest, refreshed.digest(&everything).unwrap(), "against a refresh");
                assert!(!older.has_same_paths(&snapshot) || paths(older) == paths(&snapshot));
                assert!(digest == older_digest || !snapshot.written_since(older).is_empty());
            }
            saved = Saved::after(&snapshot, saved);
            last = Some((snapshot, items));
            repo.step(sequence);
        }
    });
}

#[test]
fn the_kept_digest_of_a_part_of_a_directory_equals_a_fresh_one() {
    let pattern = |glob| Patterns::default().parse(&RelPath::root(), glob).unwrap();
    let region = |keep, drop: &[&'static str]| {
        Region::new(pattern(keep)).without(&Vec::from_iter(drop.iter().copied().map(pattern)))
    };
    let regions = [
        region("**/*.gen", &[]),
        region("**/a", &[]),
        region("**/a", &["**/sub"]),
        region("web/**/a", &[]),
        region("**", &["**/a"]),
        region("**", &["web/deep/a"]),
        region("**", &["web/deep/sub"]),
        region("web-admin", &["**/a"]),
        region("web-admin", &["**/a"]).named(),
    ];
    sequence::for_each(8, |sequence| {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("repo");
        sequence.populate(&root, &DIRS);
        // Only a directory of some size keeps such digests.
        for (dir, number) in DIRS.iter().flat_map(|dir| (0..32).map(move |it| (dir, it))) {
            fs::write(root.join(dir).join(format!("{number}.gen")), "").unwrap();
        }
        let mut saved: Option<Saved> = None;
        for _ in 0..sequence::steps(STEPS) {
            let exclude = vec![pattern(sequence.pick(&["none", "none", "web-admin", "**/f"]))];
            let take = |cache| {
                let rules = Rules { exclude: exclude.clone(), ..Rules::default() };
                let checkout = Arc::new(Checkout::new(&root, &Env::default()));
                let snapshot = Snapshot::take(&root, rules, checkout, cache).unwrap();
                snapshot.reveal(regions.iter()).unwrap()
            };
            let warm = take(saved.as_ref().map(Saved::load));
            for region in regions.iter().filter(|_| sequence.rng.bool()) {
                assert_eq!(warm.digest(region), take(None).digest(region), "{region:?}");
            }
            saved = Saved::after(&warm, saved);
            sequence.edit(&root, &DIRS);
        }
    });
}

#[test]
fn a_directory_keeps_the_digests_of_its_first_parts_and_then_no_more() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    (0..40).for_each(|number| fs::write(root.join(number.to_string()), "").unwrap());
    let take = |cache| {
        let checkout = Arc::new(Checkout::new(&root, &Env::default()));
        Snapshot::take(&root, Rules::default(), checkout, cache).unwrap()
    };
    // A scan waits until its files' stamps can be trusted, and so their directories' too.
    take(None);
    let first = take(None);
    first.digest(&Region::all(RelPath::root())).unwrap();
    let mut saved = Saved::of(&first).unwrap();
    let mut learns = |number: &usize| {
        let snapshot = take(Some(saved.load()));
        let glob = Patterns::default().parse(&RelPath::root(), &format!("**/{number}")).unwrap();
        snapshot.digest(&Region::new(glob)).unwrap();
        Saved::of(&snapshot).map(|newer| saved.patch = newer.patch).is_some()
    };
    assert_eq!(Vec::from_iter((0..40).filter(&mut learns)), Vec::from_iter(0..32));
    assert_eq!((0..40).filter(learns).count(), 0);
}

/// Every path that detection can ask about, with whether it is a file and whether a directory.
fn paths(files: &dyn Files) -> Vec<(RelPath, bool, bool)> {
    let (mut found, mut unseen) = (Vec::new(), vec![RelPath::root()]);
    while let Some(path) = unseen.pop() {
        unseen.extend(files.children(&path));
        found.push((path.clone(), files.is_file(&path), files.is_dir(&path)));
    }
    found
}

#[test]
fn an_ignored_directory_is_big_by_the_files_that_count() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    fs::write(root.join(".gitignore"), "gen*\n").unwrap();
    for dir in ["src", "src/gen/a/gen", "gen-logs/logs", "gen-install/node_modules"] {
        fs::create_dir_all(root.join(dir)).unwrap();
        ["a.x", "b.x", "c.x"].iter().for_each(|it| fs::write(root.join(dir).join(it), "").unwrap());
    }
    let logs = Patterns::default().parse(&RelPath::root(), "**/logs/*.x").unwrap();
    let rules = Rules { exclude: vec![logs], ..Rules::default() };
    let mut cache = None;
    for _ in ["scanned", "loaded"] {
        let checkout = Arc::new(Checkout::new(&root, &Env::default()));
        let snapshot = Snapshot::take(&root, rules.clone(), checkout, cache).unwrap();
        assert_eq!(snapshot.big_ignored_dirs(2), [(RelPath::new("src/gen"), 3)]);
        assert_eq!(snapshot.big_ignored_dirs(3), []);
        cache = Saved::of(&snapshot).and_then(|it| StatCache::from_bytes(it.patch, it.tree?));
    }
}

#[test]
fn a_scan_hides_exactly_what_its_rules_name() {
    const CACHES: &[ToolCache] = &[
        ToolCache { name: "*.info", place: CachePlace::Anywhere, holds: &[] },
        ToolCache { name: "*", place: CachePlace::Holding(&["marker"]), holds: &[] },
    ];
    const NAMES: [&str; 8] = ["a", "ab", "a.log", "b.info", "x]", "c,d", "*", "out"];
    const GLOBS: &str =
        r"a d/ab **/a *.log **/*.l?g d/* **/a* d/[ab] **/{ab,c,d} {d/a,x]} **/\* **/c,d d/**";
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    fs::create_dir_all(root.join("d/e")).unwrap();
    let files = ["", "d", "d/e"].map(|dir| NAMES.map(|name| RelPath::new(dir).join(name))).concat();
    files.iter().for_each(|file| fs::write(file.under(&root), "").unwrap());
    let mut saved: Option<Saved> = None;
    for glob in GLOBS.split(' ') {
        let pattern = Patterns::default().parse(&RelPath::root(), glob).unwrap();
        assert!(files.iter().any(|file| pattern.holds(file)), "{glob}");
        let out = RelPath::new("d/e/out");
        let rules = Rules {
            caches: CACHES,
            out: Some(out.clone()),
            exclude: vec![pattern.clone()],
            roots: Vec::new(),
        };
        // From no stat cache, then from the last glob's, then from its own.
        for is_warm in [false, true, true] {
            let cache = saved.as_ref().filter(|_| is_warm).map(Saved::load);
            let checkout = Arc::new(Checkout::new(&root, &Env::default()));
            let snapshot = Snapshot::take(&root, rules.clone(), checkout, cache).unwrap();
            for file in &files {
                let is_named = pattern.holds(file) || *file == out || file.name() == b"b.info";
                let is_counted =
                    snapshot.digest(&Region::all(file.clone())).unwrap() != Listing::empty_digest();
                assert_eq!(is_counted, !is_named, "{file} under {glob}");
            }
            if is_warm {
                saved = Saved::after(&snapshot, saved);
            }
        }
    }
}

#[test]
fn a_second_look_at_a_search_path_equals_a_first() {
    sequence::for_each(8, |sequence| {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        sequence.populate(&root, &DIRS);
        let search_path = DIRS.map(|dir| (root.join(dir), None));
        let mut kept = Outside::default();
        for _ in 0..sequence::steps(STEPS) {
            for (path, _) in list_tree(&root).into_iter().filter(|_| sequence.rng.u8(..8) == 0) {
                // It may be a broken link.
                let _ = fs::set_permissions(root.join(path), fs::Permissions::from_mode(0o755));
            }
            // Only the listing of a directory at rest is used again.
            std::thread::sleep(Duration::from_millis(sequence.pick(&[0, 25])));
            kept.forget();
            let afresh = Outside::default().programs.on(&search_path);
            assert_eq!(kept.programs.on(&search_path), afresh);
            sequence.edit(&root, &DIRS);
        }
    });
}

#[test]
fn a_patch_is_small_keeps_what_was_learned_and_fits_only_its_own_tree() {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    let fill = |text| {
        for number in 0..2_000 {
            let folder = root.join(format!("d{}", number % 40));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(number.to_string()), text).unwrap();
        }
    };
    let save = |patch: &[u8], tree: &[u8], dir: &str| {
        let checkout = Arc::new(Checkout::new(&root, &Env::default()));
        let cache = StatCache::from_bytes(patch.to_vec(), tree.to_vec());
        let snapshot = Snapshot::take(&root, Rules::default(), checkout, cache).unwrap();
        snapshot.digest(&Region::all(RelPath::new(dir))).unwrap();
        Saved::of(&snapshot)
    };
    fill("first");
    // A scan waits until its files' stamps can be trusted, and so their directories' too.
    save(b"", b"", "d0");
    let first = save(b"", b"", "d0").unwrap();
    let tree = first.tree.unwrap();

    let learned = save(&first.patch, &tree, "d1").unwrap();
    assert!(learned.tree.is_none() && learned.patch.len() < tree.len() / 8);
    assert!(save(&learned.patch, &tree, "d1").is_none(), "it was read again");

    fill("second");
    let rewritten = save(&learned.patch, &tree, "d1").unwrap();
    assert!(StatCache::from_bytes(rewritten.patch.clone(), tree).is_none());
    assert!(StatCache::from_bytes(rewritten.patch, rewritten.tree.unwrap()).is_some());
}

struct Repo {
    root: PathBuf,
    env: Env,
    _dir: tempfile::TempDir,
}

impl Repo {
    fn new(sequence: &mut Sequence) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        let mut env = Env::from_iter([("GIT_CONFIG_NOSYSTEM", "1")]);
        env.set("PATH", std::env::var_os("PATH").unwrap());
        env.set("HOME", &home);
        let settings =
            "[user]\nname = test\nemail = test@example.invalid\n[maintenance]\nauto = no\n";
        fs::write(home.join(".gitconfig"), settings).unwrap();
        let repo = Self { root: home.join("repo"), env, _dir: dir };
        sequence.populate(&repo.root, &DIRS);
        for args in ["init -q -b main", "add -A", "commit -qm.", "switch -qc work"] {
            repo.git(args);
        }
        repo
    }

    fn step(&self, sequence: &mut Sequence) {
        match sequence.rng.u8(..8) {
            0 => {
                let (file, rules) = (sequence.pick(&IGNORE_FILES), sequence.pick(&RULES));
                sequence.note(format!("write {rules:?} to {file}"));
                fs::create_dir_all(self.root.join(file).parent().unwrap()).unwrap();
                fs::write(self.root.join(file), rules).unwrap();
            }
            1 | 2 => {
                let args = sequence.pick(&GIT_STEPS);
                sequence.note(format!("git {args}"));
                // A step that git refuses leaves a state as good as any.
                self.command(args).output().unwrap();
            }
            _ => sequence.edit(&self.root, &DIRS),
        }
    }

    fn snapshot(&self, saved: Option<&Saved>) -> Snapshot {
        let checkout = Arc::new(Checkout::new(&self.root, &self.env));
        Snapshot::take(&self.root, Rules::default(), checkout, saved.map(Saved::load)).unwrap()
    }

    fn assert_agrees_with_git(&self, snapshot: &Snapshot, base: &str) {
        // Git compares whole seconds. With an index that seems older than every file, it reads them.
        let index = self.root.with_file_name("index");
        fs::copy(self.root.join(".git/index"), &index).unwrap();
        let ask = |args: &str| {
            let long_ago = UNIX_EPOCH + Duration::from_secs(1);
            fs::File::open(&index).unwrap().set_modified(long_ago).unwrap();
            stdout(self.command(args).env("GIT_INDEX_FILE", &index))
        };
        let listed = ask(&format!("diff --name-only --no-renames -z {base}"))
            + &ask("ls-files --others --exclude-standard -z");
        let theirs = BTreeSet::from_iter(listed.split_terminator('\0').map(str::to_owned));
        let changes = snapshot.changes_since(base).unwrap().inside;
        let ours = BTreeSet::from_iter(changes.iter().map(|change| change.path.to_string()));
        assert_eq!(ours, theirs, "our changes against git's");

        let tracked = Vec::from_iter(ask("ls-files -z").split_terminator('\0').map(RelPath::new));
        let near = ["we", "web", "web-admin", "web/dee", "x"].map(RelPath::new);
        for path in tracked.iter().chain(&near) {
            let is_tracked = tracked.iter().any(|file| file.is_in(path));
            assert_eq!(snapshot.checkout().tracks_any_of(path), is_tracked, "{path}");
        }

        let status = ask("status --porcelain");
        let head = snapshot.checkout().commit("HEAD").unwrap().unwrap();
        // Where a tracked directory has become a looping link, `git status` only complains.
        let is_dirty = !status.is_empty() || !ask("diff --name-only HEAD").is_empty();
        for known in [None, Some(&snapshot.changes_since(base).unwrap())] {
            assert_eq!(snapshot.is_dirty(&head, known).unwrap(), is_dirty, "against {status:?}");
        }
    }

    fn git(&self, args: &str) -> String {
        stdout(&mut self.command(args))
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new("git");
        command.args(args.split(' ')).current_dir(&self.root).env_clear().envs(&self.env.0);
        command
    }
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().expect("git is installed");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What the snapshot lists below `dir`, short of what lies in a linked directory.
fn flatten(snapshot: &Snapshot, region: &Region, dir: &RelPath) -> Flat {
    let mut flat = Flat::new();
    for (listed, digest) in snapshot.listing(region, dir).unwrap().0 {
        let (path, kind) = (dir.join(entry_name(&listed).0), char::from(listed[listed.len() - 1]));
        if kind == 'd' && !path.under(snapshot.root()).is_symlink() {
            flat.extend(flatten(snapshot, region, &path));
        }
        flat.insert((path.as_path().to_owned(), kind), "fx".contains(kind).then_some(digest));
    }
    flat
}

fn plain(root: &Path, items: &BTreeMap<PathBuf, Item>) -> Flat {
    let mut flat = Flat::new();
    for (path, item) in items {
        if matches!(item, Item::Link(_)) {
            flat.insert((path.clone(), 'l'), None);
        }
        let Ok(referent) = root.join(path).metadata() else { continue };
        let (kind, bytes) = match referent.permissions().mode() {
            _ if referent.is_dir() => ('d', None),
            mode => (if mode & 0o100 == 0 { 'f' } else { 'x' }, fs::read(root.join(path)).ok()),
        };
        flat.insert((path.clone(), kind), bytes.map(Digest::of));
    }
    flat
}
