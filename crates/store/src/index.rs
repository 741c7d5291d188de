//! The SQLite database: every entry's row, and the value itself where it is small.

use std::collections::HashMap;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use checkride_model::Digest;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use crate::Fault;

/// Noting a use at most this often keeps a warm run from writing.
const USE_GRANULARITY_MS: i64 = 3_600_000;

const SCHEMA: &str = "
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS entries (
        id BLOB NOT NULL UNIQUE, used INTEGER NOT NULL, size INTEGER NOT NULL, value BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON entries (used);
    CREATE INDEX IF NOT EXISTS files ON entries (size) WHERE value IS NULL;
    PRAGMA user_version = 1;";

#[derive(Clone)]
pub(crate) enum Row {
    Inline(Vec<u8>),
    File { size: u64 },
}

pub(crate) struct Index(Connection);

impl Index {
    pub fn open(dir: &Path) -> Result<Self, Fault> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        // SQLite does not wait for another process that is switching the journal mode.
        let setting_up = File::open(dir)?;
        setting_up.lock()?;
        let connection = Connection::open(dir.join("index.sqlite"))?;
        connection.busy_timeout(Duration::from_secs(10))?;
        // A kill cannot tear a transaction, and what a power cut tears fails its checksum.
        connection.pragma_update(None, "synchronous", "OFF")?;
        // Reading a page again costs less than the page fault of keeping it.
        connection.pragma_update(None, "cache_size", 32)?;
        if connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? == 0 {
            connection.execute_batch(SCHEMA)?;
        }
        Ok(Self(connection))
    }

    /// The row, and whether its last use is old enough to be worth updating.
    pub fn read(&self, id: Digest) -> Result<Option<(Row, bool)>, Fault> {
        // Reads share a transaction until the next write, since starting one costs more than a read.
        if self.0.is_autocommit() {
            self.0.execute_batch("BEGIN")?;
        }
        let mut select =
            self.0.prepare_cached("SELECT used, size, value FROM entries WHERE id = ?")?;
        let found = select.query_row([id.0], |row| {
            let size = row.get::<_, i64>(1)?.unsigned_abs();
            let value = row.get::<_, Option<Vec<u8>>>(2)?.map_or(Row::File { size }, Row::Inline);
            Ok((value, now().saturating_sub(row.get(0)?) > USE_GRANULARITY_MS))
        });
        Ok(found.optional()?)
    }

    pub fn write(&mut self, rows: &HashMap<Digest, Row>, used: &[Digest]) -> Result<(), Fault> {
        self.end_reading()?;
        if rows.is_empty() && used.is_empty() {
            return Ok(());
        }
        let now = now();
        let batch = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // In one order, so that the same entries give the same pages.
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable_by_key(|(id, _)| id.0);
        for (id, row) in rows {
            let (size, value) = match row {
                Row::Inline(bytes) => (bytes.len() as i64, Some(bytes)),
                Row::File { size } => (*size as i64, None),
            };
            batch
                .prepare_cached("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)")?
                .execute((id.0, now, size, value))?;
        }
        for id in used {
            batch
                .prepare_cached("UPDATE entries SET used = ? WHERE id = ?")?
                .execute((now, id.0))?;
        }
        Ok(batch.commit()?)
    }

    pub fn remove(&mut self, ids: &[Digest]) -> Result<(), Fault> {
        self.end_reading()?;
        let batch = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for id in ids {
            batch.prepare_cached("DELETE FROM entries WHERE id = ?")?.execute([id.0])?;
        }
        batch.commit()?;
        // The pragma frees one page for each row that is read from it.
        self.0.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.for_each(drop);
        Ok(())
    }

    /// The bytes in the database and in the files that it lists.
    pub fn size(&self) -> Result<u64, Fault> {
        self.number(
            "SELECT page_count * page_size
                + (SELECT COALESCE(SUM(size), 0) FROM entries WHERE value IS NULL)
             FROM pragma_page_count, pragma_page_size",
        )
    }

    pub fn count(&self) -> Result<u64, Fault> {
        self.number("SELECT COUNT(*) FROM entries")
    }

    /// The least recently used entries that together hold at least `bytes`.
    pub fn oldest(&self, bytes: u64) -> Result<Vec<Digest>, Fault> {
        /// What a row and its index entries take beside the value.
        const OVERHEAD: u64 = 100;
        let mut select = self.0.prepare("SELECT id, size FROM entries ORDER BY used")?;
        let mut rows = select.query([])?;
        let (mut ids, mut total) = (Vec::new(), 0);
        while let Some(row) = rows.next()?.filter(|_| total < bytes) {
            ids.push(Digest(row.get(0)?));
            total += row.get::<_, i64>(1)?.unsigned_abs() + OVERHEAD;
        }
        Ok(ids)
    }

    /// The entries that have not been used for `age`, however coarsely uses are noted.
    pub fn unused_for(&self, age: Duration) -> Result<Vec<Digest>, Fault> {
        let age = i64::try_from(age.as_millis()).unwrap_or(i64::MAX);
        let mut select = self.0.prepare("SELECT id FROM entries WHERE used < ?")?;
        let since = (now() - USE_GRANULARITY_MS).saturating_sub(age);
        let ids = select.query_map([since], |row| row.get(0).map(Digest))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// The ids of the entries that are files.
    pub fn files(&self) -> Result<Vec<Digest>, Fault> {
        let mut select = self.0.prepare("SELECT id FROM entries WHERE value IS NULL")?;
        let ids = select.query_map([], |row| row.get(0).map(Digest))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    fn end_reading(&self) -> Result<(), Fault> {
        Ok(if self.0.is_autocommit() { Ok(()) } else { self.0.execute_batch("COMMIT") }?)
    }

    fn number(&self, query: &str) -> Result<u64, Fault> {
        Ok(self.0.query_row(query, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }
}

/// Whether the database itself is unsound, as against busy, full or closed to us.
pub(crate) fn is_corruption(fault: &Fault) -> bool {
    let Fault::Database(error) = fault else { return false };
    matches!(
        error.sqlite_error_code(),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
    )
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
