//! Everything that exists only to read what earlier releases stored.
//!
//! Release 0.1.0 wrote two things that hackbuild no longer writes: batches in the folder `waiting`,
//! and a list of shared nodes in each verdict cache. `tests/e2e/compatibility/cache.rs` opens real
//! caches from earlier releases.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Layout;
use super::index::{Batch, Database};
use crate::digest::Digest;
use crate::files;
use crate::graph::Key;

/// Moves the batches in the folder `waiting` into the index, and deletes any that are damaged.
///
/// Release 0.1.0 left a batch of writes there as a JSON file, named by its own digest, when it did
/// not write the batch to the index. Such a batch is now kept in the project's verdict cache.
pub(super) fn import_waiting_batches(
    database: &mut Database,
    layout: &Layout,
) -> anyhow::Result<()> {
    for file in files::entries(&layout.root().join("waiting"))? {
        let path = file.path();
        match read_batch(&path) {
            Some(mut batch) => {
                database.write(&mut batch)?;
            }
            None => database.was_damaged = true,
        }
        files::remove(&path)?;
    }
    Ok(())
}

/// Returns `None` if the file cannot be read, does not match its name, or is not a batch.
fn read_batch(path: &Path) -> Option<Batch> {
    let bytes = std::fs::read(path).ok()?;
    if *path.file_name()? != *Digest::of(&bytes).to_string() {
        return None;
    }
    serde_json::from_slice(&bytes).ok()
}

/// The first field of a verdict cache, in which release 0.1.0 listed the name and the key of each
/// shared node. Each shared node now has a record of its own, so this list is written empty.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OldSharedNodes(Vec<(String, Key)>);

impl OldSharedNodes {
    /// Returns the keys of the nodes, which count as used whenever their verdict cache is used.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.iter().map(|(_, key)| *key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest::seal;
    use crate::graph::Description;
    use crate::store::{Clock, Store};

    #[test]
    fn the_shared_nodes_of_an_old_verdict_cache_count_as_used() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::under(folder.path());
        let project = Path::new("project");
        let key = Description::new("shared").key();
        let no_records: Vec<()> = Vec::new();
        let file = seal(&(vec![("name", key)], no_records)).unwrap();
        files::write_new(&layout.verdict_cache(project), &file).unwrap();

        let store = Store::open(&layout, Clock::system());
        let uses = store.verdict_cache(project).uses();
        assert_eq!(Vec::from_iter(uses.iter().map(|(key, _)| *key)), [key]);
    }
}
