//! sled, opened behind a lock file. A damaged database is replaced by an empty one.

use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;

use super::{Batch, Entry};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;
use crate::store::Layout;
use crate::store::clock::Time;
use crate::sys::{self, Lock};

/// First bytes of sled's keys. The first two are followed by a node's key.
const ENTRY: u8 = b'e';
const USE: u8 = b'u';
const FILE_BYTES: &[u8] = b"size";

/// The number of writes, under this name both in sled and in a file beside sled's. sled skips what it cannot read
/// without a word, and may then lose every later write too; falling behind the file gives that away.
const WRITES: &str = "writes";

/// A write that sled cannot finish may cost it earlier ones, so a build starts none with less room than this.
pub const LEAST_ROOM: u64 = 192 << 10;

/// How long the process at the head of the queue has to take the index. If it has not by then, it may have stopped.
const TURN: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
#[error("another process holds the cache's index")]
pub struct Held;

pub struct Database {
    /// Dropped before the lock. `None` only while it is being replaced.
    sled: Option<sled::Db>,
    /// Where sled's files are: the index, or its replacement while that is written.
    folder: PathBuf,
    layout: Layout,
    _lock: Lock,
    patience: Duration,
    /// Whether damage was found, and everything forgotten.
    pub was_damaged: bool,
}

pub struct Row {
    pub key: Key,
    /// `None` if it is malformed.
    pub entry: Option<Entry>,
    pub used: Time,
}

impl Database {
    /// Fails with [`Held`] once `patience` has run out.
    pub fn open(layout: &Layout, patience: Duration) -> anyhow::Result<Self> {
        let _span = tracing::debug_span!("open index").entered();
        let started = Instant::now();
        // Without the queue, a busy process would take the lock back before a waiting one had woken.
        let queue = Lock::take_before(&layout.index_queue(), started + patience.min(TURN))?;
        let _lock = Lock::take_before(&layout.index_lock(), started + patience)?.ok_or(Held)?;
        drop(queue);
        let (folder, layout) = (layout.index(), layout.clone());
        let witness = folder.join(WRITES);
        let mut database = Self {
            sled: None,
            folder,
            layout,
            _lock,
            patience,
            was_damaged: false,
        };
        database.attempt(|sled| {
            let is_behind = number(sled.get(WRITES)?.as_deref())
                < number(files::if_present(std::fs::read(&witness))?.as_deref());
            if is_behind {
                Err(io::Error::from(ErrorKind::InvalidData).into())
            } else {
                Ok(())
            }
        })?;
        // On a full disk they wait on, and collection must still get its turn.
        if let Err(error) = database.take_in_waiting() {
            tracing::warn!(%error, "waiting batches not taken in");
        }
        Ok(database)
    }

    /// Moves in the batches that the first release left as files, and drops damaged ones.
    fn take_in_waiting(&mut self) -> anyhow::Result<()> {
        for file in files::entries(&self.layout.waiting())? {
            let bytes = std::fs::read(file.path())
                .ok()
                .filter(|bytes| file.file_name() == *Digest::of(bytes).to_string());
            match bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
                Some(mut batch) => drop(self.write(&mut batch)?),
                None => self.was_damaged = true,
            }
            files::remove(&file.path())?;
        }
        Ok(())
    }

    pub fn get(&mut self, key: Key) -> anyhow::Result<Option<Entry>> {
        let value = self.attempt(|sled| sled.get(name(ENTRY, key)))?;
        Ok(value.and_then(|value| serde_json::from_slice(&value).ok()))
    }

    /// Returns the size of the cache.
    pub fn write(&mut self, batch: &mut Batch) -> anyhow::Result<u64> {
        let _span = tracing::debug_span!("write index").entered();
        check_room(&self.layout)?;
        let layout = self.layout.clone();
        // Collection holds the index too, so no entry is ever written whose blobs it has just removed.
        batch
            .entries
            .retain(|&key, entry| entry.blobs(key).all(|blob| layout.blob(blob).exists()));
        // A new index may stand beside the blobs of a lost one.
        self.write_with(batch, |counted| {
            counted.map_or_else(
                || layout.measure(),
                |counted| Ok(counted.saturating_add(batch.added_bytes)),
            )
        })
    }

    /// Measures the files anew. Returns the size of the cache.
    pub fn recount(&mut self) -> anyhow::Result<u64> {
        let bytes = self.layout.measure()?;
        self.write_with(&Batch::default(), |_| Ok(bytes))
    }

    /// `count` is given the recorded size of blobs and verdict caches, and returns the one to record.
    fn write_with(
        &mut self,
        batch: &Batch,
        count: impl Fn(Option<u64>) -> io::Result<u64>,
    ) -> anyhow::Result<u64> {
        let witness = self.folder.join(WRITES);
        let file_bytes = self.attempt(|sled| {
            for (&key, entry) in &batch.entries {
                sled.insert(
                    name(ENTRY, key),
                    serde_json::to_vec(entry).map_err(io::Error::from)?,
                )?;
            }
            for (&key, &time) in &batch.uses {
                sled.fetch_and_update(name(USE, key), |old| {
                    Some(number(old).max(time).to_be_bytes().to_vec())
                })?;
            }
            let file_bytes = count(sled.get(FILE_BYTES)?.map(|counted| number(Some(&counted))))?;
            sled.insert(FILE_BYTES, &file_bytes.to_be_bytes())?;
            let writes = (number(sled.get(WRITES)?.as_deref()) + 1).to_be_bytes();
            sled.insert(WRITES, &writes)?;
            sled.flush()?;
            // Written in place, since ext4 flushes a file that was truncated.
            fs_err::OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&witness)?
                .write_all(&writes)?;
            Ok(file_bytes)
        })?;
        Ok(file_bytes.saturating_add(self.size()))
    }

    pub fn rows(&mut self) -> anyhow::Result<Vec<Row>> {
        self.attempt(|sled| {
            let mut rows = Vec::new();
            for pair in sled.scan_prefix([ENTRY]) {
                let (found, value) = pair?;
                let Ok(digest) = <[u8; 32]>::try_from(&found[1..]) else {
                    continue;
                };
                let key = Key::from_description_digest(Digest::from(digest));
                let used = number(sled.get(name(USE, key))?.as_deref());
                rows.push(Row {
                    key,
                    entry: serde_json::from_slice(&value).ok(),
                    used,
                });
            }
            Ok(rows)
        })
    }

    /// Starts afresh with `rows`, which is the only way to make sled's file shrink.
    pub fn replace(&mut self, rows: Vec<Row>, file_bytes: u64) -> anyhow::Result<()> {
        let (index, next) = (self.layout.index(), self.layout.next_index());
        let uses = rows.iter().map(|row| (row.key, row.used)).collect();
        let entries = rows
            .into_iter()
            .filter_map(|row| Some((row.key, row.entry?)))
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
            // A full disk has no room for two, and collecting is the way to make some.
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
        let files = walkdir::WalkDir::new(self.layout.index())
            .into_iter()
            .filter_map(|file| file.ok()?.metadata().ok());
        files
            .filter(|file| file.is_file())
            .map(|file| file.len())
            .sum()
    }

    fn erase(&mut self) -> io::Result<()> {
        self.sled = None;
        files::remove(&self.folder)
    }

    /// Runs `action`, and once more on an empty database if it meets damage.
    fn attempt<T>(&mut self, action: impl Fn(&sled::Db) -> sled::Result<T>) -> anyhow::Result<T> {
        let mut result = catch_unwind(AssertUnwindSafe(|| action(self.connect()?)));
        if result
            .as_ref()
            .map_or(true, |result| result.as_ref().is_err_and(is_damage))
        {
            tracing::warn!("the index is damaged; starting a new one");
            self.was_damaged = true;
            self.erase()?;
            result = Ok(self.connect().and_then(&action));
        }
        let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        anyhow::ensure!(!result.as_ref().is_err_and(is_locked), Held);
        result.with_context(|| {
            format!(
                "cannot use the cache index `{}`",
                self.layout.index().display()
            )
        })
    }

    fn connect(&mut self) -> sled::Result<&sled::Db> {
        let sled = self
            .sled
            .take()
            .map_or_else(|| open(&self.folder, self.patience), Ok)?;
        Ok(self.sled.insert(sled))
    }
}

pub fn check_room(layout: &Layout) -> anyhow::Result<()> {
    let is_full = sys::free_bytes(layout.root()).is_some_and(|free| free < LEAST_ROOM);
    anyhow::ensure!(
        !is_full,
        "the disk that holds `{}` is full",
        layout.root().display()
    );
    Ok(())
}

/// sled's own lock can outlive its last user for a moment: in one of its threads, or in a child being started.
fn open(folder: &Path, patience: Duration) -> sled::Result<sled::Db> {
    let started = Instant::now();
    loop {
        // Every open reads the newest segment whole, so small segments make it quick.
        let config = sled::Config::new()
            .segment_size(1 << 16)
            .cache_capacity(8 << 20)
            .flush_every_ms(None);
        match config.path(folder).open() {
            Err(error) if is_locked(&error) && started.elapsed() < patience => {
                std::thread::sleep(Duration::from_micros(500));
            }
            opened => return opened,
        }
    }
}

fn is_locked(error: &sled::Error) -> bool {
    matches!(error, sled::Error::Io(error) if error.to_string().starts_with("could not acquire lock"))
}

/// A full disk or a missing permission is no reason to forget anything.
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

fn name(kind: u8, key: Key) -> Vec<u8> {
    [&[kind], &key.description_digest().as_bytes()[..]].concat()
}

fn number(bytes: Option<&[u8]>) -> u64 {
    bytes
        .and_then(|bytes| bytes.try_into().ok())
        .map_or(0, u64::from_be_bytes)
}
