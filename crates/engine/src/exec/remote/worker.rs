//! What a [`Tool`](crate::exec::Tool) asks to have sent to a remote worker.
//!
//! A worker gets three folders. `work` holds the action's inputs and is the working directory,
//! `hints` holds its hints, and `tools` holds the files of the [`WorkerSetup`].

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::digest::{Blob, Digest, sha256};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum WorkerTask {
    /// The worker runs the tool itself.
    RunTool,
    /// The worker runs an executable that the tool built, which is at `work/program`.
    RunBuiltProgram,
}

/// The part of a worker's job that is the same for all the actions of one tool.
#[derive(Default)]
pub struct WorkerSetup {
    /// The files of the `tools` folder, each with its path inside that folder.
    pub files: Vec<(String, WorkerFile)>,
    /// The variables that are set before the action's own. The worker's variables are cleared.
    pub environment: Vec<(String, String)>,
    /// The command to which the action's arguments are appended.
    ///
    /// The command may refuse to run the action. It then exits with a status other than 0, and its
    /// standard error is `hackbuild-worker: ` followed by the reason.
    pub command: Vec<String>,
}

pub enum WorkerFile {
    Generated(Blob),
    /// A file on this machine, which is read only if the server does not have it yet.
    Installed {
        path: PathBuf,
        checksum: Checksum,
        executable: bool,
    },
}

/// Why a tool cannot be used on a worker. The action then runs on this machine.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("{} changed while hackbuild was running", .0.display())]
    Changed(PathBuf),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The name of a file's content in the remote protocol.
#[derive(Clone)]
pub struct Checksum {
    /// The SHA-256, in lower-case hexadecimal.
    pub sha256: String,
    pub size: u64,
}

/// Remembers the checksums of installed files, so that `watch` reads each file only once.
#[derive(Default)]
pub struct Checksums(Mutex<HashMap<Digest, Checksum>>);

impl Checksums {
    /// Returns the checksum of the file at `path`. The file must still have the digest `expected`,
    /// so that a worker gets exactly the content that is in the tool's identity.
    pub fn of_file(&self, path: &Path, expected: Digest) -> Result<Checksum, SetupError> {
        if let Some(known) = self.0.lock().get(&expected) {
            return Ok(known.clone());
        }
        let bytes = fs_err::read(path)?;
        if Digest::of(&bytes) != expected {
            return Err(SetupError::Changed(path.to_owned()));
        }
        let checksum = Checksum {
            sha256: sha256(&bytes),
            size: bytes.len() as u64,
        };
        self.0.lock().insert(expected, checksum.clone());
        Ok(checksum)
    }
}
