//! Builds a tree of input files in the protocol's canonical form.

use std::collections::BTreeMap;

use tonic::Status;

use super::blobs::Uploads;
use super::server::Reply;
use super::wire::{Digest, Directory, DirectoryNode, FileNode};

/// The maps keep names in the order of their UTF-8 bytes, as the protocol demands.
#[derive(Default)]
pub struct Tree {
    files: BTreeMap<String, (Digest, bool)>,
    folders: BTreeMap<String, Tree>,
}

impl Tree {
    pub fn folder(&mut self, name: &str) -> &mut Self {
        self.folders.entry(name.into()).or_default()
    }

    pub fn add(&mut self, path: &str, digest: Digest, executable: bool) -> Reply<()> {
        match path.split_once('/') {
            Some(("" | ".", rest)) => return self.add(rest, digest, executable),
            Some(("..", _)) => {
                return Err(Status::out_of_range(format!(
                    "a worker cannot be sent `{path}`"
                )));
            }
            Some((folder, rest)) => return self.folder(folder).add(rest, digest, executable),
            None => self.files.insert(path.into(), (digest, executable)),
        };
        Ok(())
    }

    /// Adds a message for each subfolder to `uploads`. Returns the message for the root, to which
    /// the caller may add more entries.
    pub fn seal(self, uploads: &mut Uploads) -> Directory {
        let file = |(name, (digest, is_executable))| FileNode {
            name,
            digest: Some(digest),
            is_executable,
            ..Default::default()
        };
        let folder = |(name, tree): (String, Self)| {
            let directory = tree.seal(uploads);
            DirectoryNode {
                name,
                digest: Some(uploads.add_message(&directory)),
            }
        };
        let directories = self.folders.into_iter().map(folder).collect();
        Directory {
            files: self.files.into_iter().map(file).collect(),
            directories,
            ..Default::default()
        }
    }
}
