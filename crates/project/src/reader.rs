//! The one way in which `project` reads. It follows links itself, a name at a time, so that it can record all that a
//! result depends on: what was missing, and each link on the way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::file_cache::FileCache;
use super::file_system::{Disk, Entries, Entry, FileSystem, is_absent};
use super::lookup::{Answer, Lookup, Traits, Wanted, folded};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::sys;

/// Linux has the same two limits.
const MOST_LINKS: u32 = 40;
const PATH_BYTES: usize = 4096;

const SMALL_FOLDER: usize = 200;

/// The names in a folder, by their [`folded`] path.
type Spellings = HashMap<PathBuf, Vec<OsString>>;

/// Clones share what is recorded. A *real* path is absolute, and has no link above its last name.
#[derive(Clone)]
pub struct Reader {
    files: Arc<dyn FileSystem>,
    /// By folder, so that each is listed once however many names are looked for in it.
    spellings: Arc<Mutex<HashMap<PathBuf, Spellings>>>,
    recording: Option<Arc<Recording>>,
}

struct Recording {
    lookups: Mutex<Vec<Lookup>>,
    contents: Arc<FileCache>,
}

/// Where a path leads once every link is followed.
pub struct Resolved {
    /// Where the way ends early, the rest of it is added as it was written.
    pub path: PathBuf,
    /// Never a link.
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

    /// A reader that records its lookups. It takes a file from `contents` if it is there, and else leaves it there.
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

    /// The lookups since the last call.
    pub fn take_lookups(&self) -> Vec<Lookup> {
        self.recording
            .as_ref()
            .map(|recording| std::mem::take(&mut *recording.lookups.lock()))
            .unwrap_or_default()
    }

    /// Asks again what was once asked of `path`, and tells whether the answer is the same.
    pub fn confirms(&self, path: &Path, answer: &Answer) -> bool {
        match answer {
            Answer::Entry(before) => *before == self.entry(path).map_err(|error| error.kind()),
            Answer::Link(before) => *before == self.link(path).map_err(|error| error.kind()),
            Answer::Content(before) => *before == summary(&self.content(path), Blob::digest),
            Answer::Traits(before) => *before == self.traits_of(path).map_err(|error| error.kind()),
            Answer::Listing(wanted, before) => {
                *before == self.list(path, *wanted).map_err(|error| error.kind())
            }
            Answer::Spellings(before) => {
                *before == self.spellings(path).map_err(|error| error.kind())
            }
        }
    }

    /// Where `way` leads from `folder`, which has no link in it.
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

    /// Where the real `path` leads.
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

    /// The file at the real `path`. A link there must lead into one of the `allowed` folders, where those are given.
    pub(super) fn read(&self, path: &Path, allowed: Option<&[&Path]>) -> io::Result<Blob> {
        self.ask_file(path, allowed, Self::content)
    }

    /// Like [`Self::read`], but it keeps nothing of the file, and only a change in the answer counts as a change.
    pub(super) fn traits(&self, path: &Path, allowed: Option<&[&Path]>) -> io::Result<Traits> {
        self.ask_file(path, allowed, Self::traits_of)
    }

    fn ask_file<T>(
        &self,
        path: &Path,
        allowed: Option<&[&Path]>,
        ask: fn(&Self, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        // Most paths are plain files, and asking at once spares those a system call.
        ask(self, path).or_else(|_| {
            let resolved = self.follow(path);
            if let Some(allowed) = allowed {
                resolved.check_inside(allowed)?;
            }
            resolved.entry?;
            ask(self, &resolved.path)
        })
    }

    /// What is at the real `path`. It may be a link.
    pub fn entry(&self, path: &Path) -> io::Result<Entry> {
        let entry = self.files.entry(path);
        self.record(path, || Answer::Entry(summary(&entry, Clone::clone)));
        entry
    }

    fn link(&self, path: &Path) -> io::Result<PathBuf> {
        let way = self.files.link(path);
        self.record(path, || Answer::Link(summary(&way, Clone::clone)));
        way
    }

    fn content(&self, path: &Path) -> io::Result<Blob> {
        let Some(recording) = &self.recording else {
            return self.files.read(path);
        };
        let blob = self
            .kept_or_read(path)
            .map(|blob| recording.contents.keep(path, blob));
        self.record(path, || Answer::Content(summary(&blob, Blob::digest)));
        blob
    }

    fn traits_of(&self, path: &Path) -> io::Result<Traits> {
        let found = self.kept_or_read(path).map(|blob| Traits::of(&blob.text()));
        self.record(path, || Answer::Traits(summary(&found, Clone::clone)));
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

    /// The wanted entries of `folder`, which has no link in it, sorted.
    pub(super) fn list(&self, folder: &Path, wanted: Wanted) -> io::Result<Entries> {
        let mut entries = self.files.list(folder);
        if let Ok(entries) = &mut entries {
            entries.retain(|(name, entry)| wanted.admits(name, *entry));
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        self.record(folder, || {
            Answer::Listing(wanted, summary(&entries, Clone::clone))
        });
        entries
    }

    /// The visible entries of a folder in which [`Self::spellings`] has looked. A large one is not listed again for each
    /// of its files.
    pub(super) fn list_if_small(&self, folder: &Path) -> Option<Entries> {
        let is_small = self.spellings.lock().get(folder)?.len() <= SMALL_FOLDER;
        is_small.then(|| self.list(folder, Wanted::Visible).ok())?
    }

    /// The names beside the real `path` that differ from its own at most in letter case, sorted.
    pub(super) fn spellings(&self, path: &Path) -> io::Result<Vec<OsString>> {
        let path = folded(path);
        let names = self.spellings_of_folded(&path);
        self.record(&path, || Answer::Spellings(summary(&names, Clone::clone)));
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

/// Where letter case is ignored, a file goes by the name that its folder lists, as it does in events and on Linux.
pub(super) fn as_listed(path: PathBuf) -> PathBuf {
    match sys::listed_name(&path) {
        Some(name) => path.with_file_name(name),
        None => path,
    }
}

/// What is worth keeping of `result`, to compare a later one with it.
fn summary<T, U>(result: &io::Result<T>, keep: impl FnOnce(&T) -> U) -> Result<U, ErrorKind> {
    result.as_ref().map(keep).map_err(io::Error::kind)
}
