//! Files that the user names on the command line, such as reports.
//!
//! Every option that writes a file goes through [`OutputFile`]. An existing file is replaced only
//! if its content shows that it is of the same kind as the new file, and only once the new file is
//! complete.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::files;

/// How much of an existing file is read to tell what kind of file it is.
const RECOGNITION_BYTES: u64 = 1 << 20;

/// A kind of file that an option writes.
#[derive(Clone, Copy)]
pub struct FileKind {
    /// The name for messages, with its article, such as "a JUnit report".
    pub name: &'static str,
    /// Returns whether a file that starts with these bytes is of this kind.
    pub recognizes: fn(&[u8]) -> bool,
}

/// A place where hackbuild may write a file of one kind.
#[derive(Clone)]
pub struct OutputFile {
    /// An absolute path. Unless the file is a stream, every symbolic link in it has been resolved.
    path: PathBuf,
    kind: FileKind,
    /// Whether the path names a pipe or a device, which is written to and never replaced.
    is_stream: bool,
}

impl PartialEq for OutputFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl OutputFile {
    /// Checks that writing a file of this kind at the absolute `path` would lose nothing. Nothing
    /// is written yet.
    pub fn new(path: &Path, kind: FileKind) -> io::Result<Self> {
        if is_stream(path) {
            return Ok(Self {
                path: path.into(),
                kind,
                is_stream: true,
            });
        }
        let file = Self {
            path: resolve_links(path)?,
            kind,
            is_stream: false,
        };
        file.check_replaceable()?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns whether writing this file would replace the file at `other`, which need not exist
    /// yet.
    pub fn would_replace(&self, other: &Path) -> bool {
        !self.is_stream && resolve_links(other).is_ok_and(|other| other == self.path)
    }

    /// Returns the content that writing this file would replace, if there is any.
    pub fn existing(&self) -> io::Result<Option<Vec<u8>>> {
        if self.is_stream {
            return Ok(None);
        }
        files::if_present(fs_err::read(&self.path))
    }

    /// Writes the file, and any missing folders above it.
    pub fn write(&self, content: &[u8]) -> io::Result<()> {
        self.write_from(content)
    }

    /// Like [`Self::write`], for content that may be too large to hold in memory.
    pub fn write_from(&self, mut content: impl Read) -> io::Result<()> {
        if self.is_stream {
            let mut stream = fs_err::OpenOptions::new().append(true).open(&self.path)?;
            io::copy(&mut content, &mut stream)?;
            return stream.flush();
        }
        // The command may have run for a long time, and the user may have saved something else
        // there meanwhile.
        self.check_replaceable()?;
        files::replace(&self.path, content)
    }

    fn check_replaceable(&self) -> io::Result<()> {
        let Some(metadata) = files::if_present(fs_err::metadata(&self.path))? else {
            return Ok(());
        };
        let refuse = |why: &str| {
            Err(io::Error::new(
                ErrorKind::AlreadyExists,
                format!("`{}` {why}", self.path.display()),
            ))
        };
        if metadata.is_dir() {
            return refuse("is a folder");
        }
        let mut start = Vec::new();
        fs_err::File::open(&self.path)?
            .take(RECOGNITION_BYTES)
            .read_to_end(&mut start)?;
        if !start.is_empty() && !(self.kind.recognizes)(&start) {
            let kind = self.kind.name;
            return refuse(&format!(
                "is not {kind}, and its content would be lost; name another file, or delete it"
            ));
        }
        if metadata.permissions().readonly() {
            return refuse("is read-only");
        }
        Ok(())
    }
}

/// Standard output may be redirected to a regular file. That file is still a stream, because the
/// shell has it open.
fn is_stream(path: &Path) -> bool {
    let names_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"]
        .iter()
        .any(|name| path.starts_with(name));
    names_descriptor
        || path
            .metadata()
            .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Resolves the symbolic links in an absolute path whose last few names may not exist yet.
fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    let error = match dunce::canonicalize(path) {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    match (error.kind(), path.parent(), path.file_name()) {
        (ErrorKind::NotFound, Some(folder), Some(name)) => match path.read_link() {
            // The link leads to a file that does not exist yet. A cycle of links gives an error of
            // another kind.
            Ok(destination) => resolve_links(&folder.join(destination)),
            Err(_) => Ok(resolve_links(folder)?.join(name)),
        },
        _ => Err(io::Error::new(
            error.kind(),
            format!("`{}` cannot be reached: {error}", path.display()),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREETING: FileKind = FileKind {
        name: "a greeting",
        recognizes: |start| start.starts_with(b"hello"),
    };

    /// A reader that fails as a full disk would.
    struct Interrupted;

    impl Read for Interrupted {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(ErrorKind::StorageFull.into())
        }
    }

    #[test]
    fn a_write_that_fails_half_way_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("greeting");
        std::fs::write(&path, "hello, old").unwrap();
        let file = OutputFile::new(&path, GREETING).unwrap();
        assert!(file.write_from(b"hello, ne".chain(Interrupted)).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "hello, old");
        assert_eq!(files::entries(folder.path()).unwrap().len(), 1);
    }

    #[test]
    fn a_file_of_another_kind_that_appears_during_the_run_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("greeting");
        let file = OutputFile::new(&path, GREETING).unwrap();
        std::fs::write(&path, "notes").unwrap();
        assert!(
            file.write(b"hello")
                .unwrap_err()
                .to_string()
                .contains("is not a greeting")
        );
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "notes");
    }
}
