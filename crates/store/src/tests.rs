use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, SystemTime};

use super::*;

fn open(location: &Path) -> Store {
    Store::open(location, Access::ReadWrite, "build")
}

fn key(number: usize) -> Digest {
    Digest::of(number.to_le_bytes())
}

fn bytes_under(dir: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata().unwrap() {
        metadata if metadata.is_dir() => bytes_under(&entry.path()),
        metadata => metadata.len(),
    };
    dir.read_dir().unwrap().map(|entry| size(entry.unwrap())).sum()
}

#[test]
fn another_build_sees_no_record() {
    let dir = tempfile::tempdir().unwrap();
    let mut store = open(dir.path());
    store.put(Kind::Result, key(1), &"green");
    assert_eq!(store.close(DEFAULT_MAX_SIZE), None);

    assert_eq!(open(dir.path()).get::<String>(Kind::Result, key(1)).as_deref(), Some("green"));
    assert_eq!(open(dir.path()).get::<String>(Kind::Listing, key(1)), None);
    let mut other = Store::open(dir.path(), Access::ReadWrite, "other");
    assert_eq!(other.get::<String>(Kind::Result, key(1)), None);
    assert_eq!(other.close(DEFAULT_MAX_SIZE), None);
}

/// SQLite does not notice an id that is out of order in its index, which can cost lasting misses.
#[test]
fn no_damage_to_the_database_yields_a_wrong_value_and_it_is_written_again() {
    let dir = tempfile::tempdir().unwrap();
    let value = |number: usize| format!("value {number}").repeat(20);
    let fill = || {
        let mut store = open(dir.path());
        (0..40).for_each(|number| store.put(Kind::Result, key(number), &value(number)));
        store.close(DEFAULT_MAX_SIZE)
    };
    assert_eq!(fill(), None);
    let database = dir.path().join(LAYOUT).join("index.sqlite");
    let sound = fs::read(&database).unwrap();
    let flipped = (0..sound.len()).step_by(211).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x55;
        bytes
    });
    let cut_short = [0, 50, 5000, sound.len() - 1].map(|length| sound[..length].to_vec());
    for damaged in flipped.chain(cut_short) {
        fs::write(&database, damaged).unwrap();
        let mut store = open(dir.path());
        for number in 0..40 {
            let read = store.get::<String>(Kind::Result, key(number));
            assert!(read.is_none_or(|read| read == value(number)));
        }
        drop(store);
        fill();
        fill();
        assert_eq!(open(dir.path()).get(Kind::Result, key(7)), Some(value(7)));
    }
}

#[test]
fn a_damaged_blob_is_a_miss_and_a_warning() {
    let dir = tempfile::tempdir().unwrap();
    let source = dir.path().join("big");
    fs::write(&source, vec![7; INLINE_LIMIT * 2]).unwrap();
    let mut store = open(dir.path());
    let digest = store.put_blob(&source).unwrap();
    let mut read = Vec::new();
    store.blob(digest).unwrap().read_to_end(&mut read).unwrap();
    assert_eq!(read, fs::read(&source).unwrap());

    fs::write(store.file(digest), vec![8; INLINE_LIMIT * 2]).unwrap();
    assert!(store.blob(digest).is_none());
    assert!(store.close(DEFAULT_MAX_SIZE).unwrap().contains("damaged"));
}

#[test]
fn the_cap_holds_over_many_runs_and_takes_in_orphans() {
    const CAP: u64 = 2 << 20;
    let dir = tempfile::tempdir().unwrap();
    for run in 0..200 {
        let mut store = open(dir.path());
        let size = if run % 10 == 0 { INLINE_LIMIT + 1 } else { 20_000 };
        store.put_bytes(Kind::Result, key(run), vec![run as u8; size]);
        let orphan = File::create(store.files_dir().join(format!(".tmp{run}"))).unwrap();
        orphan.set_len(100_000).unwrap();
        orphan.set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
        assert_eq!(store.close(CAP), None);
        assert!(bytes_under(dir.path()) <= CAP, "run {run}");
    }
    let mut store = open(dir.path());
    assert!(store.has(Kind::Result, key(199)));
    assert!(!store.has(Kind::Result, key(0)));
}

#[test]
fn reading_creates_nothing_and_cleaning_spares_neighbours() {
    let dir = tempfile::tempdir().unwrap();
    let mut reader = Store::open(dir.path(), Access::Read, "build");
    reader.put(Kind::Result, key(1), &1);
    assert_eq!(reader.close(DEFAULT_MAX_SIZE), None);
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);

    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    open(dir.path()).close(DEFAULT_MAX_SIZE);
    clean(dir.path()).unwrap();
    assert_eq!(status(dir.path()).unwrap(), Status::default());
    assert!(dir.path().join("notes.txt").exists());
}

#[test]
fn expecting_records_changes_no_answer() {
    let dir = tempfile::tempdir().unwrap();
    let value = |number: usize| "x".repeat(number * 40);
    let mut store = open(dir.path());
    (0..200).for_each(|number| store.put(Kind::Result, key(number), &value(number)));
    assert_eq!(store.close(DEFAULT_MAX_SIZE), None);

    let mut store = open(dir.path());
    store.read_ahead(Kind::Result, (0..300).map(key));
    store.put(Kind::Result, key(0), &"newer");
    assert!(store.flush());
    assert_eq!(store.get::<String>(Kind::Result, key(0)).as_deref(), Some("newer"));
    for number in (1..300).chain(1..300) {
        assert_eq!(store.get(Kind::Result, key(number)), (number < 200).then(|| value(number)));
    }
    assert_eq!(store.close(DEFAULT_MAX_SIZE), None);
}

#[test]
fn pieces_come_back_as_one_value_on_either_side_of_the_inline_limit() {
    let dir = tempfile::tempdir().unwrap();
    for size in [0, INLINE_LIMIT - 32, INLINE_LIMIT - 31, INLINE_LIMIT * 3] {
        let bytes = Vec::from_iter((0..size).map(|at| (at % 251) as u8));
        let mut store = open(dir.path());
        store.put_pieces(Kind::StatTree, key(0), &Vec::from_iter(bytes.chunks(1_000)));
        assert_eq!(store.close(DEFAULT_MAX_SIZE), None);
        assert_eq!(open(dir.path()).get_bytes(Kind::StatTree, key(0)).as_deref(), Some(&bytes[..]));
    }
}
