//! What `stat` says of a path, and when that can be trusted.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use checkride_model::{Digest, Hasher};
use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;
/// Twice the longest tick of a kernel's file clock.
const TICK: i64 = 20_000_000;

/// A write changes this, once the clock has left the tick of `ctime`. One to a mapped page that is
/// dirty already does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// A tree holds one for each file.
#[repr(Rust, packed(4))]
pub struct Stamp {
    pub mtime: i64,
    pub ctime: i64,
    pub size: u64,
    pub inode: u64,
    pub mode: u32,
}

impl Stamp {
    pub const BYTES: usize = 36;

    // The fields' types differ between platforms.
    #[allow(clippy::unnecessary_cast)]
    pub fn of(stat: &Stat) -> Self {
        let nanos = |seconds: i64, rest: i64| seconds.saturating_mul(SECOND).saturating_add(rest);
        Self {
            mtime: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
        }
    }

    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.mode as rustix::fs::RawMode)
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// Whether the last thing that happened to it was a write, and no rename, `chmod` or backdating.
    pub fn was_last_written(&self) -> bool {
        self.mtime == self.ctime
    }

    /// The time from which a further write cannot get this same stamp, seen at `now`.
    pub fn settles_at(&self, now: i64) -> i64 {
        // A whole second suggests a file system that keeps no finer time, and FAT counts in twos.
        let tick = if self.ctime % SECOND == 0 { 2 * SECOND + TICK } else { TICK };
        self.ctime.min(now).saturating_add(tick)
    }

    /// Whether a write after `now` must change it.
    pub fn has_settled(&self, now: i64) -> bool {
        self.settles_at(now) <= now
    }

    pub fn digest(&self) -> Digest {
        Hasher::new("stamp").field(self.to_bytes()).finish()
    }

    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        let words = [self.mtime as u64, self.ctime as u64, self.size, self.inode];
        bytes[..32].copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        bytes[32..].copy_from_slice(&self.mode.to_le_bytes());
        bytes
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
        let mode = u32::from_le_bytes(bytes.as_chunks().0[8]);
        Self { mtime: word(0) as i64, ctime: word(1) as i64, size: word(2), inode: word(3), mode }
    }
}

/// As one run of bytes. Postcard would write each number a byte at a time.
impl Serialize for Stamp {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.to_bytes())
    }
}

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        serde_bytes::deserialize(from).map(Self::from_bytes)
    }
}

/// Nanoseconds since the epoch.
pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

pub(crate) fn wait_until(time: i64) {
    if let Ok(nanos) = u64::try_from(time - now()) {
        std::thread::sleep(Duration::from_nanos(nanos));
    }
}
