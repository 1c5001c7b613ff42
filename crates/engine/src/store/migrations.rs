//! Everything that exists only to read what earlier releases stored.
//!
//! Releases before 0.2.0 kept their cache in `hackbuild-v1`, with one file for each description and
//! each output. The first process that needs the cache copies every whole entry into the present
//! format, and then removes the old cache. A kill during the copying leaves the old cache as it
//! was. `cache-schema/README.md` describes the old format, and `tests/e2e/compatibility/cache.rs`
//! opens real caches from earlier releases.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::clock::{self, Time};
use super::index::{Batch, Database, LastUses, open_sled};
use super::{Layout, Store, VerdictRecord};
use crate::digest::{Blob, Digest, unseal};
use crate::files;
use crate::graph::{Key, Outcome};
use crate::sys::Lock;

#[derive(Deserialize)]
struct OldEntry {
    status: i32,
    outputs: BTreeMap<String, Digest>,
}

/// A batch in the old format. Each file in the folder `waiting` holds a batch in JSON, and the
/// `(unfiled)` record of a verdict cache holds a batch in postcard.
#[derive(Default, Deserialize)]
struct OldBatch {
    entries: BTreeMap<Key, OldEntry>,
    uses: LastUses,
}

/// The shared nodes, and then the name, the time of last use and the body of each record.
type OldVerdictCache<'a> = (Vec<(&'a str, Key)>, Vec<(&'a str, Option<Time>, &'a [u8])>);

/// The old cache, held under the lock that the old releases take too.
struct OldCache {
    root: PathBuf,
    _lock: Lock,
}

impl Store {
    /// Moves an old cache, if there is one, into this store. A failure costs only cache hits, so it
    /// is not an error. The next process then tries again.
    pub(super) fn migrate(&self, lock_timeout: Duration) {
        self.migration.call_once(|| {
            if let Err(error) = self.import_old_cache(lock_timeout) {
                tracing::warn!(%error, "the old cache was not migrated");
            }
        });
    }

    fn import_old_cache(&self, lock_timeout: Duration) -> anyhow::Result<()> {
        let Some(old) = OldCache::open(&self.layout, lock_timeout)? else {
            return Ok(());
        };
        let OldBatch { entries, uses } = old.contents(lock_timeout)?;
        let mut batch = Batch {
            uses,
            ..Batch::default()
        };
        for (key, entry) in entries {
            if let Some((description, outcome)) = old.result(key, entry) {
                let (entry, added_bytes) = self.write_record(&description, &outcome)?;
                batch.entries.insert(key, entry);
                batch.added_bytes += added_bytes;
            }
        }
        Database::open(&self.layout, lock_timeout)?.write(&mut batch)?;
        Ok(old.remove()?)
    }
}

pub(super) fn discard_old_cache(layout: &Layout, lock_timeout: Duration) -> std::io::Result<()> {
    OldCache::open(layout, lock_timeout)?.map_or(Ok(()), OldCache::remove)
}

impl OldCache {
    /// Returns `None` if there is no old cache, or if another process holds it.
    fn open(layout: &Layout, lock_timeout: Duration) -> std::io::Result<Option<Self>> {
        let root = layout.root().with_file_name("hackbuild-v1");
        if !root.join("blobs").is_dir() {
            return Ok(None);
        }
        let lock = Lock::take_before(&root.join("index.lock"), Instant::now() + lock_timeout)?;
        Ok(lock.map(|_lock| Self { root, _lock }))
    }

    /// Returns every entry and every time of use. Whatever is damaged is left out.
    fn contents(&self, lock_timeout: Duration) -> std::io::Result<OldBatch> {
        let index = self.root.join("index");
        // sled can panic on a damaged database.
        let indexed = catch_unwind(|| read_index(&index, lock_timeout));
        let mut all = indexed.ok().and_then(Result::ok).unwrap_or_default();
        for file in files::entries(&self.root.join("waiting"))? {
            all.extend(read_waiting_batch(&file.path()).unwrap_or_default());
        }
        for file in files::entries(&self.root.join("ledgers"))? {
            all.extend(read_verdict_cache(&file.path()).unwrap_or_default());
        }
        Ok(all)
    }

    /// Returns the description and the outcome of an entry, if all its blobs match their names.
    fn result(&self, key: Key, entry: OldEntry) -> Option<(Blob, Outcome)> {
        let read = |digest: Digest| {
            let hex = digest.to_string();
            let bytes = std::fs::read(self.root.join("blobs").join(&hex[..2]).join(hex));
            Some(Blob::new(bytes.ok()?)).filter(|blob| blob.digest() == digest)
        };
        let outputs = entry.outputs.into_iter();
        let outcome = Outcome {
            status: entry.status,
            outputs: outputs
                .map(|(name, digest)| Some((name, read(digest)?)))
                .collect::<Option<_>>()?,
        };
        Some((read(key.description_digest())?, outcome))
    }

    /// The blobs are removed after the entries, because their folder marks an unfinished migration.
    /// The scratch folder stays if it is not empty, since an old release may be working in it.
    fn remove(self) -> std::io::Result<()> {
        let entries = ["index", "index.next", "waiting", "ledgers"];
        let others = ["blobs", "queue.lock", "index.lock", "CACHEDIR.TAG"];
        for name in entries.into_iter().chain(others) {
            files::remove(&self.root.join(name))?;
        }
        let _ = std::fs::remove_dir(self.root.join("scratch"));
        let _ = std::fs::remove_dir(&self.root);
        Ok(())
    }
}

impl OldBatch {
    fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.uses.note_all(other.uses.0);
    }
}

fn read_index(folder: &Path, lock_timeout: Duration) -> sled::Result<OldBatch> {
    let mut batch = OldBatch::default();
    for pair in open_sled(folder, lock_timeout)?.iter() {
        let (name, value) = pair?;
        let Some((kind, Ok(digest))) = name
            .split_first()
            .map(|(kind, rest)| (*kind, <[u8; 32]>::try_from(rest)))
        else {
            continue;
        };
        let key = Key::from_description_digest(digest.into());
        if kind == b'e'
            && let Ok(entry) = serde_json::from_slice(&value)
        {
            batch.entries.insert(key, entry);
        } else if kind == b'u'
            && let Ok(time) = (*value).try_into()
        {
            batch.uses.note(key, Time::from_be_bytes(time));
        }
    }
    Ok(batch)
}

/// Returns `None` if the file cannot be read, does not match its name, or is not a batch.
fn read_waiting_batch(path: &Path) -> Option<OldBatch> {
    let bytes = std::fs::read(path).ok()?;
    if *path.file_name()? != *Digest::of(&bytes).to_string() {
        return None;
    }
    serde_json::from_slice(&bytes).ok()
}

/// Returns the unfiled entries of a verdict cache, and the uses of the nodes that it names. Its
/// verdicts are not migrated, because only the build of hackbuild that wrote them could use them.
fn read_verdict_cache(path: &Path) -> Option<OldBatch> {
    let bytes = std::fs::read(path).ok()?;
    let (shared, records): OldVerdictCache = unseal(&bytes)?;
    let last_run = clock::time(path.metadata().ok()?.modified().ok()?);
    let mut batch = OldBatch::default();
    for (_, key) in shared {
        batch.uses.note(key, last_run);
    }
    for (name, used, body) in records {
        if name == "(unfiled)" {
            let record: VerdictRecord<OldBatch> = postcard::from_bytes(body).ok()?;
            batch.extend(record.content);
        } else {
            let record: VerdictRecord<()> = postcard::from_bytes(body).ok()?;
            for (_, key) in record.nodes {
                batch.uses.note(key, used.unwrap_or(last_run));
            }
        }
    }
    Some(batch)
}
