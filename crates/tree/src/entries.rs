//! A directory's entries. Its plain files stay packed as the stat cache has them until one is asked
//! for, since a warm run needs no more of most than a name and a stamp.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use checkride_model::Digest;
use rayon::prelude::*;

use crate::mtimes::Mtime;
use crate::node::{CountsBy, Entry, File, Node};
use crate::stamp::Stamp;

/// Sorted by name. To use them as a slice unpacks them.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    /// All that are not packed.
    held: Vec<Entry>,
    /// The positions of the directories among those.
    subdirs: Box<[usize]>,
    packed: Option<Packed>,
}

/// The bytes of a stat cache, however they are held.
#[derive(Clone)]
pub(crate) struct Bytes(Arc<dyn Deref<Target = [u8]> + Send + Sync>);

impl Bytes {
    pub fn new(bytes: impl Deref<Target = [u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(bytes))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

#[derive(Debug)]
pub(crate) struct Packed {
    stat_cache: Bytes,
    range: Range<usize>,
    files: usize,
    with_held: OnceLock<Vec<Entry>>,
}

/// An entry, as far as it can be had without unpacking.
#[derive(Clone, Copy)]
pub(crate) enum Item<'a> {
    /// A file that is neither hidden nor linked.
    Plain(&'a [u8], Stamp),
    Other(&'a Entry),
}

impl Entries {
    pub fn new(held: Vec<Entry>, packed: Option<Packed>) -> Self {
        let subdirs = (0..held.len()).filter(|at| held[*at].dir().is_some()).collect();
        Self { held, subdirs, packed }
    }

    pub fn len(&self) -> usize {
        self.held.len() + self.packed.as_ref().map_or(0, |packed| packed.files)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn subdirs(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.subdirs.iter().map(|at| &self.held[*at])
    }

    pub fn par_subdirs(&self) -> impl IndexedParallelIterator<Item = &Entry> {
        self.subdirs.par_iter().map(|at| &self.held[*at])
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let (held, mut records) = self.newest();
        let mut held = held.iter();
        std::iter::from_fn(move || match records.next().flatten() {
            Some(file) => Some(Item::Plain(file.name, Stamp::from_bytes(file.stamp))),
            None => held.next().map(Item::of),
        })
    }

    /// The entries that are not plain files.
    pub fn others(&self) -> impl Iterator<Item = &Entry> {
        self.newest().0.iter().filter(|entry| entry.plain_file().is_none())
    }

    /// The records for `Packed::new`, and the entries that they leave a place for.
    pub fn pack(&self) -> (Vec<u8>, Vec<&Entry>) {
        let (held, records) = self.newest();
        if records.files > 0 {
            return (records.bytes.to_vec(), held.iter().collect());
        }
        let (mut records, mut others) = (Vec::with_capacity(held.len() * RECORD_ROOM), Vec::new());
        for entry in held {
            match entry.plain_file().zip(u8::try_from(entry.name.len()).ok()) {
                Some((file, length)) => {
                    let digest = file.digest.get();
                    records.push(length);
                    records.extend_from_slice(&entry.name);
                    records.extend_from_slice(&file.stamp.to_bytes());
                    records.extend([
                        file.counts_by as u8,
                        file.mtime as u8,
                        digest.is_some().into(),
                    ]);
                    digest.inspect(|digest| records.extend_from_slice(&digest.0));
                }
                None => {
                    records.push(HELD);
                    others.push(entry);
                }
            }
        }
        (records, others)
    }

    /// Whole entries and records that together are all of them. Digests go into unpacked entries,
    /// which therefore stand once they are made.
    fn newest(&self) -> (&[Entry], Records<'_>) {
        match self.packed.as_ref().map(|packed| (packed.with_held.get(), packed)) {
            None => (&self.held, Records::default()),
            Some((Some(all), _)) => (all, Records::default()),
            Some((None, packed)) => (&self.held, packed.records()),
        }
    }
}

impl Deref for Entries {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        let Some(packed) = &self.packed else { return &self.held };
        packed.with_held.get_or_init(|| {
            let (mut all, mut held) = (Vec::with_capacity(self.len()), self.held.iter().cloned());
            let unpack =
                |record: Option<Record>| record.map(Record::unpack).or_else(|| held.next());
            all.extend(packed.records().filter_map(unpack));
            all
        })
    }
}

impl Packed {
    /// `records` is a part of `stat_cache`. `None` if it holds no file.
    pub fn new(stat_cache: &Bytes, records: &[u8], files: usize) -> Option<Self> {
        let start = records.as_ptr().addr() - stat_cache.as_ptr().addr();
        let (range, with_held) = (start..start + records.len(), OnceLock::new());
        (files > 0).then(|| Self { stat_cache: stat_cache.clone(), range, files, with_held })
    }

    fn records(&self) -> Records<'_> {
        Records { bytes: &self.stat_cache[self.range.clone()], files: self.files }
    }
}

impl<'a> Item<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        entry.plain_file().map_or(Self::Other(entry), |file| Self::Plain(&entry.name, file.stamp))
    }

    pub fn other(self) -> Option<&'a Entry> {
        match self {
            Self::Plain(..) => None,
            Self::Other(entry) => Some(entry),
        }
    }

    pub fn name(&self) -> &'a [u8] {
        match self {
            Self::Plain(name, _) => name,
            Self::Other(entry) => &entry.name,
        }
    }
}

/// Enough for a file with a name of the usual length.
const RECORD_ROOM: usize = 96;
/// In place of a name's length: the next entry is not packed.
const HELD: u8 = 0;

struct Record<'a> {
    name: &'a [u8],
    stamp: &'a [u8; Stamp::BYTES],
    counts_by: u8,
    mtime: u8,
    digest: Option<&'a [u8; 32]>,
}

impl Record<'_> {
    fn unpack(self) -> Entry {
        let file = File {
            stamp: Stamp::from_bytes(self.stamp),
            counts_by: CountsBy::ALL[usize::from(self.counts_by)],
            mtime: Mtime::ALL[usize::from(self.mtime)],
            digest: self.digest.copied().map(Digest).into(),
        };
        Entry { name: self.name.into(), hidden: false, link: None, node: Node::File(file) }
    }
}

/// Gives each file, and `None` in the place of each other entry. The store's checksum vouches for
/// the bytes. Were they cut short all the same, it panics: a file left out would count for no key.
#[derive(Default)]
struct Records<'a> {
    bytes: &'a [u8],
    /// How many are still to come.
    files: usize,
}

const CUT_SHORT: &str = "the stat cache is cut short";

impl<'a> Records<'a> {
    fn take<const N: usize>(&mut self) -> &'a [u8; N] {
        self.bytes.split_off(..N).and_then(<[u8]>::first_chunk).expect(CUT_SHORT)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Option<Record<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.bytes.is_empty() && self.files == 0 {
            return None;
        }
        let name = match *self.take() {
            [HELD] => return Some(None),
            [length] => self.bytes.split_off(..usize::from(length)).expect(CUT_SHORT),
        };
        let (stamp, &[counts_by, mtime, has_digest]) = (self.take(), self.take());
        let digest = (has_digest != 0).then(|| self.take());
        self.files -= 1;
        Some(Some(Record { name, stamp, counts_by, mtime, digest }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_entry(random: &mut fastrand::Rng) -> Entry {
        let length = random.choice([1, 22, 23, 255, 256]).unwrap();
        let name = Vec::from_iter((0..length).map(|_| random.u8(1..)));
        let stamp = Stamp::from_bytes(&std::array::from_fn(|_| random.u8(..)));
        let file = File {
            stamp,
            counts_by: random.choice(CountsBy::ALL).unwrap(),
            mtime: random.choice(Mtime::ALL).unwrap(),
            digest: random.bool().then(|| stamp.digest()).into(),
        };
        let node = if random.u8(..4) == 0 { Node::Unscanned(stamp) } else { Node::File(file) };
        Entry { name: name[..].into(), hidden: random.u8(..4) == 0, link: None, node }
    }

    fn repack(entries: &Entries) -> Entries {
        let (records, held) = entries.pack();
        let records = Bytes::new(records);
        let packed = Packed::new(&records, &records, entries.len() - held.len());
        Entries::new(held.into_iter().cloned().collect(), packed)
    }

    #[test]
    fn records_that_are_cut_short_never_pass_for_fewer_files() {
        let mut random = fastrand::Rng::with_seed(7);
        let any = std::iter::repeat_with(|| any_entry(&mut random));
        let files = any.filter(|it| it.plain_file().is_some() && it.name.len() == 1).take(2);
        let records = Bytes::new(Entries::new(files.collect(), None).pack().0);
        let count = |length: usize| {
            let packed = || Entries::new(Vec::new(), Packed::new(&records, &records[..length], 2));
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| packed().items().count())).ok()
        };
        assert_eq!(count(records.len()), Some(2));
        assert_eq!((0..records.len()).find_map(count), None);
    }

    #[test]
    fn entries_are_the_same_packed_packed_again_and_unpacked() {
        let mut random = fastrand::Rng::with_seed(7);
        let items = |all: &Entries| {
            Vec::from_iter(all.items().map(|item| match item {
                Item::Plain(name, stamp) => (name.to_vec(), Some(stamp)),
                Item::Other(entry) => (entry.name.to_vec(), None),
            }))
        };
        for count in (0..8).cycle().take(400) {
            let whole = Entries::new((0..count).map(|_| any_entry(&mut random)).collect(), None);
            let packed = repack(&repack(&whole));
            assert_eq!((packed.len(), items(&packed)), (count, items(&whole)));
            assert_eq!(format!("{:?}", &*packed), format!("{:?}", &*whole));
            assert_eq!(items(&packed), items(&whole));
        }
    }
}
