//! Reads files on behalf of the whole crate. The reader follows links itself, one component at a
//! time, so that it can record everything that a result depends on, including each missing file and
//! each link on the way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hackbuild_engine::digest::Blob;
use hackbuild_engine::sys;
use parking_lot::Mutex;

use super::file_cache::FileCache;
use super::file_system::{Disk, Entries, Entry, FileSystem, is_absent};
use super::lookup::{Answer, EntryFilter, Lookup, SourceSummary, folded};

/// The most links that are followed in one path. Linux has the same limit.
const MOST_LINKS: u32 = 40;
/// The greatest length of a path. Linux has the same limit.
const PATH_BYTES: usize = 4096;

/// The most names in a folder that [`Reader::list_if_small`] lists.
const SMALL_FOLDER: usize = 200;

/// The names in a folder, by their [`folded`] path.
type Spellings = HashMap<PathBuf, Vec<OsString>>;

/// Reads from a [`FileSystem`], and optionally records each query. Clones share the same record. A
/// *real* path is an absolute path that has no link above its last component.
#[derive(Clone)]
pub struct Reader {
    files: Arc<dyn FileSystem>,
    /// The names in each folder, kept so that a folder is listed only once however many names are
    /// looked up in it.
    spellings: Arc<Mutex<HashMap<PathBuf, Spellings>>>,
    recording: Option<Arc<Recording>>,
}

struct Recording {
    lookups: Mutex<Vec<Lookup>>,
    contents: Arc<FileCache>,
}

/// The result of following every link in a path.
pub struct Resolved {
    /// The real path. If a component cannot be followed, the remaining components are appended as
    /// they were written.
    pub path: PathBuf,
    /// The kind of the entry, which is never a link.
    pub entry: io::Result<Entry>,
}

impl Resolved {
    pub fn is(&self, wanted: Entry) -> bool {
        self.entry.as_ref().is_ok_and(|&entry| entry == wanted)
    }

    pub fn is_absent(&self) -> bool {
        self.entry.as_ref().is_err_and(is_absent)
    }

    pub fn check_inside(&self, allowed: &[&Path]) -> io::Result<()> {
        if allowed.iter().any(|folder| self.path.starts_with(folder)) {
            Ok(())
        } else {
            Err(io::Error::other("it is outside the project"))
        }
    }
}

impl Reader {
    pub fn new(files: impl FileSystem + 'static) -> Self {
        Self {
            files: Arc::new(files),
            spellings: Arc::default(),
            recording: None,
        }
    }

    pub fn of_disk() -> Self {
        Self::new(Disk)
    }

    /// Returns the underlying file system. What is read directly from there is not recorded.
    pub fn file_system(&self) -> &dyn FileSystem {
        &*self.files
    }

    /// Returns a reader that records its lookups. That reader takes each file from `contents` if
    /// possible, and adds the other files to `contents` when it reads them.
    pub fn recording(self, contents: Arc<FileCache>) -> Self {
        Self {
            recording: Some(Arc::new(Recording {
                lookups: Mutex::default(),
                contents,
            })),
            ..self
        }
    }

    pub(super) fn without_recording(&self) -> Self {
        Self {
            recording: None,
            ..self.clone()
        }
    }

    /// Returns the lookups that were recorded since the last call.
    pub fn take_lookups(&self) -> Vec<Lookup> {
        self.recording
            .as_ref()
            .map(|recording| std::mem::take(&mut *recording.lookups.lock()))
            .unwrap_or_default()
    }

    /// Repeats an earlier query about `path`, and returns whether the answer is still `answer`.
    pub fn confirms(&self, path: &Path, answer: &Answer) -> bool {
        match answer {
            Answer::Entry(before) => *before == self.entry(path).map_err(|error| error.kind()),
            Answer::Link(before) => *before == self.link(path).map_err(|error| error.kind()),
            Answer::Content(before) => *before == comparable(&self.content(path), Blob::digest),
            Answer::Summary(before) => {
                *before == self.summary_of(path).map_err(|error| error.kind())
            }
            Answer::Listing(filter, before) => {
                *before == self.list(path, *filter).map_err(|error| error.kind())
            }
            Answer::Spellings(before) => {
                *before == self.spellings(path).map_err(|error| error.kind())
            }
        }
    }

    /// Resolves the path `way` from `folder`. The path of `folder` must contain no link.
    pub fn locate(&self, folder: &Path, way: impl AsRef<Path>) -> Resolved {
        let mut resolved = Resolved {
            path: folder.into(),
            entry: Ok(Entry::Folder),
        };
        if way.as_ref().as_os_str().len() > PATH_BYTES {
            resolved.entry = Err(io::Error::new(
                ErrorKind::InvalidFilename,
                "the path is too long",
            ));
        } else {
            self.advance(&mut resolved, way.as_ref(), &mut 0);
        }
        resolved
    }

    /// Resolves the real `path`, whose last component may be a link.
    pub(super) fn follow(&self, path: &Path) -> Resolved {
        self.locate(
            path.parent().unwrap_or(path),
            path.file_name().unwrap_or_default(),
        )
    }

    fn advance(&self, at: &mut Resolved, way: &Path, links: &mut u32) {
        for component in way.components() {
            if at.entry.is_ok() && !at.is(Entry::Folder) {
                at.entry = Err(ErrorKind::NotADirectory.into());
            }
            match component {
                Component::CurDir => {}
                _ if at.entry.is_err() => at.path.push(component),
                Component::Prefix(_) | Component::RootDir => at.path.push(component),
                Component::ParentDir => _ = at.path.pop(),
                Component::Normal(name) => {
                    at.path.push(name);
                    at.path = as_listed(std::mem::take(&mut at.path));
                    at.entry = self.entry(&at.path);
                    if at.is(Entry::Link) {
                        self.pass_link(at, links);
                    }
                }
            }
        }
    }

    fn pass_link(&self, at: &mut Resolved, links: &mut u32) {
        *links += 1;
        match self.link(&at.path) {
            Ok(_) if *links > MOST_LINKS => {
                at.entry = Err(io::Error::other("there are too many links on the way"))
            }
            Ok(way) => {
                at.path.pop();
                at.entry = Ok(Entry::Folder);
                self.advance(at, &way, links);
            }
            Err(error) => at.entry = Err(error),
        }
    }

    /// Reads the file at the real `path`. If the path is a link and `allowed` is given, the link
    /// must lead into one of those folders.
    pub(super) fn read(&self, path: &Path, allowed: Option<&[&Path]>) -> io::Result<Blob> {
        self.ask_file(path, allowed, Self::content)
    }

    /// Reads a file as [`Self::read`] does, but returns only its summary. The content is not kept,
    /// and only a change in the summary makes the snapshot outdated.
    pub(super) fn summary(
        &self,
        path: &Path,
        allowed: Option<&[&Path]>,
    ) -> io::Result<SourceSummary> {
        self.ask_file(path, allowed, Self::summary_of)
    }

    fn ask_file<T>(
        &self,
        path: &Path,
        allowed: Option<&[&Path]>,
        ask: fn(&Self, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        // Most paths are regular files, and trying to read them directly saves a system call.
        ask(self, path).or_else(|_| {
            let resolved = self.follow(path);
            if let Some(allowed) = allowed {
                resolved.check_inside(allowed)?;
            }
            resolved.entry?;
            ask(self, &resolved.path)
        })
    }

    /// Returns the kind of the entry at the real `path`, without following a link.
    pub fn entry(&self, path: &Path) -> io::Result<Entry> {
        let entry = self.files.entry(path);
        self.record(path, || Answer::Entry(comparable(&entry, Clone::clone)));
        entry
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        let way = self.files.link(path);
        self.record(path, || Answer::Link(comparable(&way, Clone::clone)));
        way
    }

    fn content(&self, path: &Path) -> io::Result<Blob> {
        let Some(recording) = &self.recording else {
            return self.files.read(path);
        };
        let blob = self
            .kept_or_read(path)
            .map(|blob| recording.contents.keep(path, blob));
        self.record(path, || Answer::Content(comparable(&blob, Blob::digest)));
        blob
    }

    fn summary_of(&self, path: &Path) -> io::Result<SourceSummary> {
        let found = self
            .kept_or_read(path)
            .map(|blob| SourceSummary::of(&blob.text()));
        self.record(path, || Answer::Summary(comparable(&found, Clone::clone)));
        found
    }

    fn kept_or_read(&self, path: &Path) -> io::Result<Blob> {
        match self
            .recording
            .as_ref()
            .and_then(|recording| recording.contents.get(path))
        {
            Some(blob) => Ok(blob),
            None => self.files.read(path),
        }
    }

    /// Returns the entries of `folder` that pass the filter, sorted by name. The path of `folder`
    /// must contain no link.
    pub(super) fn list(&self, folder: &Path, filter: EntryFilter) -> io::Result<Entries> {
        let mut entries = self.files.list(folder);
        if let Ok(entries) = &mut entries {
            entries.retain(|(name, entry)| filter.admits(name, *entry));
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        self.record(folder, || {
            Answer::Listing(filter, comparable(&entries, Clone::clone))
        });
        entries
    }

    /// Returns the visible entries of a folder that [`Self::spellings`] has already examined.
    /// Returns `None` for a large folder, which would otherwise be listed again for each of its
    /// files.
    pub(super) fn list_if_small(&self, folder: &Path) -> Option<Entries> {
        let is_small = self.spellings.lock().get(folder)?.len() <= SMALL_FOLDER;
        if !is_small {
            return None;
        }
        self.list(folder, EntryFilter::Visible).ok()
    }

    /// Returns the sorted names beside the real `path` that equal its name if letter case is
    /// ignored.
    pub(super) fn spellings(&self, path: &Path) -> io::Result<Vec<OsString>> {
        let path = folded(path);
        let names = self.spellings_of_folded(&path);
        self.record(&path, || {
            Answer::Spellings(comparable(&names, Clone::clone))
        });
        names
    }

    fn spellings_of_folded(&self, path: &Path) -> io::Result<Vec<OsString>> {
        let folder = path.parent().unwrap_or(path);
        let mut folders = self.spellings.lock();
        if !folders.contains_key(folder) {
            let mut spellings = Spellings::new();
            for (name, _) in self.files.list(folder)? {
                spellings
                    .entry(folded(&folder.join(&name)))
                    .or_default()
                    .push(name);
            }
            folders.insert(folder.into(), spellings);
        }
        let mut names = folders[folder].get(path).cloned().unwrap_or_default();
        names.sort();
        Ok(names)
    }

    fn record(&self, path: &Path, answer: impl FnOnce() -> Answer) {
        if let Some(recording) = &self.recording {
            recording.lookups.lock().push(Lookup {
                path: path.into(),
                answer: answer(),
            });
        }
    }
}

/// On a file system that ignores letter case, returns `path` with its name spelled as its folder
/// lists it. File events and Linux use that spelling too.
pub(super) fn as_listed(path: PathBuf) -> PathBuf {
    match sys::listed_name(&path) {
        Some(name) => path.with_file_name(name),
        None => path,
    }
}

/// Reduces `result` to the part that is needed to compare it with a later result.
fn comparable<T, U>(result: &io::Result<T>, keep: impl FnOnce(&T) -> U) -> Result<U, ErrorKind> {
    result.as_ref().map(keep).map_err(io::Error::kind)
}
