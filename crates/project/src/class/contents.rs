//! The files of one hand-in, at any depth and inside any archive. No link leads out of it.

use std::path::{Path, PathBuf};

use super::archive::{self, Entry, Format, Limits};
use super::download::Attempt;
use super::hand_in::{Part, Place};
use super::stored::{Stored, is_cloud_placeholder, is_clutter, may_hide_work};
use hackbuild_engine::files::relative;

const LIMITS: Limits = Limits {
    entries: 20_000,
    bytes: 128 << 20,
};
const ARCHIVE_DEPTH: usize = 4;

pub(super) struct File {
    /// From the top of the hand-in. An archive counts as a folder.
    pub path: String,
    pub attempt: Attempt,
    /// The index of the part of the hand-in that holds it.
    pub part: usize,
    pub stored: Stored,
}

/// Something in the hand-in that could not be read.
pub(super) struct Gap {
    /// Says what it is, and why it was not read.
    pub message: String,
    pub attempt: Attempt,
    /// A link holds no content of its own, so it casts no doubt on a program that was found elsewhere.
    pub is_link: bool,
}

#[derive(Default)]
pub struct Contents {
    /// Sorted by path.
    pub(super) files: Vec<File>,
    pub(super) gaps: Vec<Gap>,
    /// What each part is called in the download. It is empty if all parts have the same name there.
    pub(super) origins: Vec<String>,
    entries: usize,
    archive_bytes: usize,
}

impl File {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Empty, or with a `/` at its end.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }
}

fn joined(folder: &str, name: &str) -> String {
    [folder, name].join("/").trim_matches('/').into()
}

impl Contents {
    pub(super) fn of(parts: &[Part], suite: &Path) -> Self {
        let mut contents = Self::default();
        for (index, part) in parts.iter().enumerate() {
            let shown = if part.name.is_empty() {
                &part.origin
            } else {
                &part.name
            };
            match &part.place {
                Place::Folder(folder) => contents.add_folder(folder, part, index, suite),
                // An archive that stands for the whole hand-in adds no name to the paths inside it.
                Place::Entry(Entry::File(stored)) => {
                    let stored = stored.clone();
                    contents.add_file(
                        File {
                            path: part.name.clone(),
                            attempt: part.attempt,
                            part: index,
                            stored,
                        },
                        shown,
                        0,
                    )
                }
                Place::Entry(entry) => contents.add_unread(entry, shown, part.attempt),
            }
        }
        if contents.entries > LIMITS.entries {
            // The order in which files were listed is no ground for a mark.
            contents.files.clear();
            contents.gaps.clear();
            let message = format!(
                "the hand-in has more than the limit of {} files and folders",
                LIMITS.entries
            );
            contents.add_gap(message, Attempt::default());
        }
        if parts.iter().any(|part| part.origin != parts[0].origin) {
            contents.origins = parts.iter().map(|part| part.origin.clone()).collect();
        }
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        contents
    }

    fn add_gap(&mut self, message: String, attempt: Attempt) {
        self.gaps.push(Gap {
            message,
            attempt,
            is_link: false,
        });
    }

    fn add_unread(&mut self, entry: &Entry, shown: &str, attempt: Attempt) {
        self.entries += 1;
        match entry {
            Entry::File(_) | Entry::Folder => {}
            Entry::Link => {
                let message = format!("{shown} is a link, which is not followed");
                self.gaps.push(Gap {
                    message,
                    attempt,
                    is_link: true,
                });
            }
            Entry::Hidden => self.add_gap(format!("{shown} is hidden, and was not read"), attempt),
            Entry::BadPath => {
                self.add_gap(
                    format!("cannot read {shown}: its path has `..` in it, or is too long"),
                    attempt,
                );
            }
        }
    }

    fn add_folder(&mut self, folder: &Path, part: &Part, index: usize, suite: &Path) {
        let attempt = part.attempt;
        let mut hidden = Vec::new();
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            if entry.path() == suite {
                return false;
            }
            if is_clutter(&name) && may_hide_work(&name, entry.file_type().is_dir()) {
                hidden.push(entry.path().to_owned());
            }
            !is_clutter(&name)
        };
        let is_inside = |real: &PathBuf| {
            real.starts_with(folder) && (!real.starts_with(suite) || folder.starts_with(suite))
        };
        let shown = |path: &Path| joined(&part.name, &relative(folder, path));
        for entry in walkdir::WalkDir::new(folder)
            .min_depth(1)
            .into_iter()
            .filter_entry(is_wanted)
        {
            if self.entries > LIMITS.entries {
                return;
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let why = error
                        .io_error()
                        .map_or("it leads in a circle".into(), ToString::to_string);
                    let place = joined(
                        &part.origin,
                        &relative(folder, error.path().unwrap_or(folder)),
                    );
                    self.add_gap(format!("cannot search {place}/: {why}"), attempt);
                    continue;
                }
            };
            let path = shown(entry.path());
            let real = if entry.file_type().is_symlink() {
                dunce::canonicalize(entry.path()).ok().filter(is_inside)
            } else {
                Some(entry.path().to_owned())
            };
            match real {
                Some(real) if entry.file_type().is_file() || real.is_file() => {
                    self.add_file(
                        File {
                            path: path.clone(),
                            attempt,
                            part: index,
                            stored: Stored::Disk(real),
                        },
                        &path,
                        0,
                    );
                }
                Some(_) => self.entries += 1,
                None => {
                    let message =
                        format!("{path} is a link that leads out of the hand-in, or nowhere");
                    self.gaps.push(Gap {
                        message,
                        attempt,
                        is_link: true,
                    });
                }
            }
        }
        for path in hidden {
            self.add_unread(&Entry::Hidden, &shown(&path), attempt);
        }
    }

    /// `name` is what messages call the file, and its ending says whether the file is an archive.
    fn add_file(&mut self, file: File, name: &str, depth: usize) {
        self.entries += 1;
        if self.entries > LIMITS.entries {
            return;
        }
        match archive::split_name(name) {
            None if is_cloud_placeholder(file.name()) => {
                self.add_gap(
                    format!("{name} is iCloud's placeholder for a file that was not downloaded"),
                    file.attempt,
                );
            }
            None => self.files.push(file),
            Some((_, format)) => {
                if let Err(why) = self.add_archive(&file, format, depth) {
                    self.add_gap(format!("cannot read {name}: {why}"), file.attempt);
                }
            }
        }
    }

    fn add_archive(&mut self, file: &File, format: Format, depth: usize) -> Result<(), String> {
        if depth == ARCHIVE_DEPTH {
            return Err(format!("archives may be nested only {ARCHIVE_DEPTH} deep"));
        }
        if self.archive_bytes > LIMITS.bytes {
            return Err(format!(
                "the hand-in's archives hold more than the limit of {} MiB",
                LIMITS.bytes >> 20
            ));
        }
        let listing =
            archive::list(&file.stored, format, LIMITS).map_err(|error| error.to_string())?;
        self.archive_bytes += listing.bytes;
        for (name, entry) in listing.entries {
            let path = joined(&file.path, &name);
            match entry {
                Entry::File(stored) => self.add_file(
                    File {
                        path: path.clone(),
                        stored,
                        ..*file
                    },
                    &path,
                    depth + 1,
                ),
                other => self.add_unread(&other, &path, file.attempt),
            }
        }
        Ok(())
    }
}
