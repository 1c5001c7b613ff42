//! The sled database that holds the index, opened under a lock file. A damaged database is replaced
//! by an empty database.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;

use super::buckets::{self, Rows};
use super::{Batch, Entry, Filter, LastUses};
use crate::files;
use crate::graph::Key;
use crate::store::Layout;
use crate::store::usage::{self, Listing};
use crate::sys::{self, Lock};

/// The running total of the space that the files outside the index take.
const FILE_BYTES: &[u8] = b"size";

/// The running total of rows, which decides the size of the filter.
const ROW_COUNT: &[u8] = b"rows";

/// The number of writes is recorded under this name both in sled and in a file beside sled's files.
/// sled silently skips data that it cannot read, and may then lose every later write too. A count
/// in sled that is lower than the count in the file reveals that damage.
const WRITES: &str = "writes";

/// If sled cannot finish a write, it may lose earlier writes too. So a build starts no write with
/// less free space than this.
pub const MIN_FREE_BYTES: u64 = 192 << 10;

/// How long to wait for the process at the head of the queue to take the index. If that process has
/// not done so by then, it may be suspended.
const QUEUE_TIMEOUT: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
#[error("another process holds the cache's index")]
pub struct IndexLocked;

pub struct Database {
    /// This field must be dropped before the lock. It is `None` only while the database is being
    /// replaced.
    sled: Option<sled::Db>,
    /// The folder of sled's files. This is the index, or its replacement while that is being
    /// written.
    folder: PathBuf,
    layout: Layout,
    _lock: Lock,
    lock_timeout: Duration,
    /// Whether damage was found, and the damaged data discarded.
    pub was_damaged: bool,
}

impl Database {
    /// Opens the index. Fails with [`IndexLocked`] if another process still holds it after
    /// `lock_timeout`.
    pub fn open(layout: &Layout, lock_timeout: Duration) -> anyhow::Result<Self> {
        let _span = tracing::debug_span!("open index").entered();
        let started = Instant::now();
        // Without the queue, a busy process would take the lock again before a waiting process had
        // woken up.
        let queue = Lock::take_before(
            &layout.index_queue(),
            started + lock_timeout.min(QUEUE_TIMEOUT),
        )?;
        let _lock =
            Lock::take_before(&layout.index_lock(), started + lock_timeout)?.ok_or(IndexLocked)?;
        drop(queue);
        let folder = layout.index();
        let counter_file = folder.join(WRITES);
        let mut database = Self {
            sled: None,
            folder,
            layout: layout.clone(),
            _lock,
            lock_timeout,
            was_damaged: false,
        };
        database.with_recovery(|sled| {
            let is_behind = decode_number(sled.get(WRITES)?.as_deref())
                < decode_number(files::if_present(std::fs::read(&counter_file))?.as_deref());
            if is_behind {
                Err(io::Error::from(ErrorKind::InvalidData).into())
            } else {
                Ok(())
            }
        })?;
        Ok(database)
    }

    pub fn get(&mut self, key: Key) -> anyhow::Result<Option<Entry>> {
        self.with_recovery(|sled| buckets::get(sled, key))
    }

    /// Writes a batch, and returns the size of the cache.
    pub fn write(&mut self, batch: &mut Batch) -> anyhow::Result<u64> {
        let _span = tracing::debug_span!("write index").entered();
        check_free_space(&self.layout)?;
        let layout = self.layout.clone();
        // Garbage collection holds the index too, so this check ensures that no entry is written
        // whose record or blobs have just been removed.
        let mut has_pack = HashMap::new();
        batch.entries.retain(|_, Entry { location, blobs }| {
            let exists = || layout.pack(location.pack).exists();
            *has_pack.entry(location.pack).or_insert_with(exists)
                && blobs.iter().all(|&blob| layout.blob(blob).exists())
        });
        // A new index has no recorded size, but the files of a lost index may still be there.
        self.write_with(batch, |counted| match counted {
            Some(counted) => Ok(counted.saturating_add(batch.added_bytes)),
            None => Ok(Listing::of(&layout)?.bytes_on_disk()),
        })
    }

    /// Measures the files again, and returns the size of the cache.
    pub fn recount(&mut self) -> anyhow::Result<u64> {
        let bytes = Listing::of(&self.layout)?.bytes_on_disk();
        self.write_with(&Batch::default(), |_| Ok(bytes))
    }

    /// `count` is given the recorded size of the files outside the index, and returns the size to
    /// record.
    fn write_with(
        &mut self,
        batch: &Batch,
        count: impl Fn(Option<u64>) -> io::Result<u64>,
    ) -> anyhow::Result<u64> {
        let counter_file = self.folder.join(WRITES);
        let filter = Filter::in_folder(&self.folder);
        let file_bytes = self.with_recovery(|sled| {
            // The filter is written first, so that a kill leaves no row that the filter hides.
            let row_count = decode_number(sled.get(ROW_COUNT)?.as_deref());
            let new_keys = batch.entries.keys().copied();
            if filter.has_room_for(row_count + batch.entries.len() as u64) {
                filter.add(new_keys)?;
            } else {
                let mut keys = all_keys(sled)?;
                keys.extend(new_keys);
                filter.rebuild(&keys)?;
            }
            let row_count = row_count + buckets::apply(sled, batch)?;
            sled.insert(ROW_COUNT, &row_count.to_be_bytes())?;
            let file_bytes = count(
                sled.get(FILE_BYTES)?
                    .map(|counted| decode_number(Some(&counted))),
            )?;
            sled.insert(FILE_BYTES, &file_bytes.to_be_bytes())?;
            let writes = (decode_number(sled.get(WRITES)?.as_deref()) + 1).to_be_bytes();
            sled.insert(WRITES, &writes)?;
            sled.flush()?;
            // The file is overwritten in place, because ext4 flushes a file that was truncated.
            fs_err::OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&counter_file)?
                .write_all(&writes)?;
            Ok(file_bytes)
        })?;
        Ok(file_bytes.saturating_add(self.size()))
    }

    pub fn rows(&mut self) -> anyhow::Result<Rows> {
        self.with_recovery(|sled| {
            let mut rows = Rows::new();
            for bucket in buckets::all(sled) {
                rows.extend(bucket?);
            }
            Ok(rows)
        })
    }

    pub fn keys(&mut self) -> anyhow::Result<Vec<Key>> {
        self.with_recovery(all_keys)
    }

    pub fn count_rows(&mut self) -> anyhow::Result<usize> {
        self.with_recovery(|sled| buckets::all(sled).map(|rows| Ok(rows?.len())).sum())
    }

    /// Replaces the database by a new database that holds only `rows`. This is the only way to make
    /// sled's file shrink.
    pub fn replace(&mut self, rows: Rows, file_bytes: u64) -> anyhow::Result<()> {
        let index = self.layout.index();
        let next = self.layout.next_index();
        let uses = LastUses(rows.iter().map(|(&key, row)| (key, row.used)).collect());
        let entries = rows
            .into_iter()
            .map(|(key, row)| (key, row.entry))
            .collect();
        let batch = Batch {
            entries,
            uses,
            added_bytes: 0,
        };
        let mut write_afresh = |folder: &Path| {
            self.folder = folder.to_owned();
            self.erase()?;
            let written = if batch.is_empty() {
                Ok(0)
            } else {
                self.write_with(&batch, |_| Ok(file_bytes))
            };
            self.sled = None;
            written
        };
        if write_afresh(&next).is_err() || batch.is_empty() {
            // A full disk has no space for two indexes, and garbage collection is the way to free
            // some. So the old index is overwritten.
            files::remove(&next)?;
            return write_afresh(&index).map(drop);
        }
        self.folder.clone_from(&index);
        if !sys::exchange(&next, &index)? {
            files::remove(&index)?;
            files::rename(&next, &index)?;
        }
        Ok(files::remove(&next)?)
    }

    pub fn size(&self) -> u64 {
        usage::of_folder(&self.layout.index())
    }

    fn erase(&mut self) -> io::Result<()> {
        self.sled = None;
        files::remove(&self.folder)
    }

    /// Runs `action`. If the database turns out to be damaged, erases the database and runs
    /// `action` again.
    fn with_recovery<T>(
        &mut self,
        action: impl Fn(&sled::Db) -> sled::Result<T>,
    ) -> anyhow::Result<T> {
        let mut result = catch_unwind(AssertUnwindSafe(|| action(self.connect()?)));
        let is_damaged = match &result {
            Ok(result) => result.as_ref().is_err_and(is_damage),
            Err(_panic) => true,
        };
        if is_damaged {
            tracing::warn!("the index is damaged; starting a new one");
            self.was_damaged = true;
            self.erase()?;
            result = Ok(self.connect().and_then(&action));
        }
        let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        anyhow::ensure!(!result.as_ref().is_err_and(is_locked), IndexLocked);
        result.with_context(|| {
            format!(
                "cannot use the cache index `{}`",
                self.layout.index().display()
            )
        })
    }

    fn connect(&mut self) -> sled::Result<&sled::Db> {
        let sled = match self.sled.take() {
            Some(sled) => sled,
            None => open_sled(&self.folder, self.lock_timeout)?,
        };
        Ok(self.sled.insert(sled))
    }
}

pub fn check_free_space(layout: &Layout) -> anyhow::Result<()> {
    let is_full = sys::free_bytes(layout.root()).is_some_and(|free| free < MIN_FREE_BYTES);
    anyhow::ensure!(
        !is_full,
        "the disk that holds `{}` is full",
        layout.root().display()
    );
    Ok(())
}

/// Opens sled, and retries while it is locked. sled's own lock can briefly outlive its last user,
/// either in one of sled's threads or in a child process that is being started.
pub fn open_sled(folder: &Path, lock_timeout: Duration) -> sled::Result<sled::Db> {
    let started = Instant::now();
    loop {
        // Every open reads the newest segment whole, so small segments make it quick.
        let config = sled::Config::new()
            .segment_size(1 << 16)
            .cache_capacity(8 << 20)
            .flush_every_ms(None);
        match config.path(folder).open() {
            Err(error) if is_locked(&error) && started.elapsed() < lock_timeout => {
                std::thread::sleep(Duration::from_micros(500));
            }
            opened => return opened,
        }
    }
}

fn is_locked(error: &sled::Error) -> bool {
    matches!(error, sled::Error::Io(error) if error.to_string().starts_with("could not acquire lock"))
}

/// Returns whether `error` means that the database is damaged. A full disk or a missing permission
/// is no reason to erase the database.
fn is_damage(error: &sled::Error) -> bool {
    use ErrorKind::{
        AlreadyExists, InvalidData, InvalidInput, IsADirectory, NotADirectory, NotFound,
        UnexpectedEof,
    };
    match error {
        sled::Error::Io(error) => matches!(
            error.kind(),
            AlreadyExists
                | InvalidData
                | InvalidInput
                | IsADirectory
                | NotADirectory
                | NotFound
                | UnexpectedEof
        ),
        _ => true,
    }
}

fn all_keys(sled: &sled::Db) -> sled::Result<Vec<Key>> {
    let mut keys = Vec::new();
    for bucket in buckets::all(sled) {
        keys.extend(bucket?.into_keys());
    }
    Ok(keys)
}

fn decode_number(bytes: Option<&[u8]>) -> u64 {
    bytes
        .and_then(|bytes| bytes.try_into().ok())
        .map_or(0, u64::from_be_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_or_a_missing_permission_is_no_reason_to_erase_the_index() {
        let error = |kind: ErrorKind| sled::Error::Io(kind.into());
        assert!(!is_damage(&error(ErrorKind::StorageFull)));
        assert!(!is_damage(&error(ErrorKind::PermissionDenied)));
        assert!(is_damage(&error(ErrorKind::UnexpectedEof)));
        assert!(!is_locked(&error(ErrorKind::UnexpectedEof)));
    }

    #[test]
    fn opening_waits_for_the_last_user_of_the_index_but_not_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        let open = |timeout| open_sled(folder.path(), timeout);
        let first = open(Duration::ZERO).unwrap();
        let refusal = open(Duration::from_millis(2)).unwrap_err();
        assert!(is_locked(&refusal) && !is_damage(&refusal));
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(30));
            drop(first);
        });
        open(Duration::from_secs(60)).unwrap();
    }
}
