//! What each test of one project last came to, in one file, so that a run with nothing to do never opens the index.
//!
//! A page is used only if its key, which covers all of the test's inputs, is unchanged. Losing a ledger costs time
//! and nothing else, so of two processes that write one, the last simply wins.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use super::index::{self, Time};
use crate::digest::{seal, unseal};
use crate::graph::Key;

/// A page that goes unused for 30 days is taken to be a deleted test's.
const LIFETIME: Time = 30 * 24 * 3600 * 1000;

#[derive(Clone)]
pub struct Page<T> {
    pub key: Key,
    /// The stage and key of each node that the test evaluated.
    pub nodes: Vec<(String, Key)>,
    pub summary: T,
}

/// The file, after its checksum. Summaries are opaque here, so that any version can tell which nodes are in use.
#[derive(Default, Serialize, Deserialize)]
struct Stored<'a> {
    /// Nodes that many tests share, by name. They count as used whenever the ledger is.
    #[serde(borrow)]
    shared: Vec<(&'a str, Key)>,
    #[serde(borrow)]
    pages: Vec<StoredPage<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredPage<'a> {
    name: &'a str,
    /// `None` if the latest run used it. The file's modification time then tells when, so that repeating that run
    /// only has to touch the file.
    used: Option<Time>,
    /// The key and the nodes, then the summary. Left encoded until someone asks for the page.
    body: &'a [u8],
}

type Head = (Key, Vec<(String, Key)>);

struct Slot {
    used: Option<Time>,
    body: Vec<u8>,
    used_now: AtomicBool,
}

pub struct Ledger<'a> {
    store: &'a Store,
    path: PathBuf,
    last_run: Time,
    bytes: usize,
    is_damaged: bool,
    shared: Mutex<HashMap<String, Key>>,
    pages: HashMap<String, Slot>,
    written: Mutex<HashMap<String, Vec<u8>>>,
}

impl<'a> Ledger<'a> {
    /// A ledger that is missing or damaged is empty.
    pub(super) fn read(store: &'a Store, path: PathBuf) -> Self {
        let file = crate::files::if_present(std::fs::read(&path));
        let is_missing = matches!(file, Ok(None));
        let bytes = file.ok().flatten().unwrap_or_default();
        let stored = unseal::<Stored>(&bytes);
        let (is_damaged, stored) = (stored.is_none() && !is_missing, stored.unwrap_or_default());
        let slot = |page: &StoredPage| Slot { used: page.used, body: page.body.to_vec(), used_now: false.into() };
        Self {
            store,
            last_run: std::fs::metadata(&path).and_then(|file| file.modified()).map_or(0, index::time),
            path,
            bytes: bytes.len(),
            is_damaged,
            shared: Mutex::new(stored.shared.iter().map(|&(name, key)| (name.to_owned(), key)).collect()),
            pages: stored.pages.iter().map(|page| (page.name.to_owned(), slot(page))).collect(),
            written: Mutex::default(),
        }
    }

    /// The page called `name`, if it was written for `key`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, key: Key) -> Option<Page<T>> {
        let slot = self.pages.get(name)?;
        let ((found, nodes), summary): (Head, _) = postcard::take_from_bytes(&slot.body).ok()?;
        let summary = (found == key).then(|| postcard::from_bytes(summary).ok())??;
        slot.used_now.store(true, Relaxed);
        Some(Page { key, nodes, summary })
    }

    /// The nodes that `name` last evaluated, whatever its key was.
    pub fn last_nodes(&self, name: &str) -> Vec<(String, Key)> {
        self.pages.get(name).map(Slot::nodes).unwrap_or_default()
    }

    pub fn put<T: Serialize>(&self, name: &str, page: &Page<T>) {
        let body = postcard::to_stdvec(&(page.key, &page.nodes, &page.summary)).expect("a page has a fixed shape");
        self.written.lock().insert(name.to_owned(), body);
    }

    pub fn shared(&self, name: &str) -> Option<Key> {
        self.shared.lock().get(name).copied()
    }

    /// Saved together with the next page that changes.
    pub fn put_shared(&self, name: String, key: Key) {
        if let Some(old) = self.shared.lock().insert(name, key) {
            self.store.index.note_use(old, self.last_run);
        }
    }

    pub fn save(&self) -> std::io::Result<()> {
        let written = self.written.lock();
        let as_before = |slot: &Slot| slot.used_now.load(Relaxed) == slot.used.is_none();
        if written.is_empty() && self.pages.values().all(as_before) {
            // This fails on a read-only cache, where nothing will be evicted anyway.
            let _ = std::fs::File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(());
        }

        let mut pages: Vec<_> = written.iter().map(|(name, body)| StoredPage { name, used: None, body }).collect();
        let oldest = index::now().saturating_sub(LIFETIME);
        for (name, slot) in &self.pages {
            let used = (!slot.used_now.load(Relaxed)).then(|| slot.used.unwrap_or(self.last_run));
            match used {
                Some(used) if used < oldest || written.contains_key(name) => {
                    slot.nodes().into_iter().for_each(|(_, key)| self.store.index.note_use(key, used));
                }
                _ if written.contains_key(name) => {}
                _ => pages.push(StoredPage { name, used, body: &slot.body }),
            }
        }
        let has_new_pages = pages.len() > self.pages.len();
        let shared = self.shared.lock();
        let shared = shared.iter().map(|(name, &key)| (name.as_str(), key)).collect();
        let file = seal(&Stored { shared, pages }).expect("a ledger has a fixed shape");
        // The few bytes that a page can gain are not worth opening the index for.
        if has_new_pages {
            self.store.index.note_growth(file.len().saturating_sub(self.bytes) as u64);
        }
        self.store.write_whole(&self.path, &file)
    }
}

impl Slot {
    fn nodes(&self) -> Vec<(String, Key)> {
        postcard::from_bytes::<Head>(&self.body).map(|(_, nodes)| nodes).unwrap_or_default()
    }
}

/// When each node named in the ledger at `path` was last used through it. `None` if the file is damaged.
pub(super) fn uses(store: &Store, path: &Path) -> Option<Vec<(Key, Time)>> {
    let ledger = Ledger::read(store, path.to_owned());
    let shared: Vec<_> = ledger.shared.lock().values().map(|&key| (key, ledger.last_run)).collect();
    let own = ledger.pages.values().flat_map(|slot| {
        let used = slot.used.unwrap_or(ledger.last_run);
        slot.nodes().into_iter().map(move |(_, key)| (key, used))
    });
    (!ledger.is_damaged).then(|| own.chain(shared).collect())
}
