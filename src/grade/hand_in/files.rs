//! Lists the files of one hand-in, at any depth and inside any archive. No link is followed out of
//! the hand-in.

use std::path::{Path, PathBuf};

use hackbuild_engine::files::relative;
use hackbuild_project::Entry;

use super::ClassContext;
use crate::grade::download::archive::{self, Format, Limits, Member};
use crate::grade::download::stored::{StoredFile, is_cloud_placeholder, is_clutter, may_hide_work};
use crate::grade::download::{Attempt, Part, Place};

const LIMITS: Limits = Limits {
    entries: 20_000,
    bytes: 128 << 20,
};
const ARCHIVE_DEPTH: usize = 4;

pub struct File {
    /// The path from the top of the hand-in. An archive counts as a folder.
    pub path: String,
    pub attempt: Attempt,
    /// The index of the part of the hand-in that holds the file.
    pub part: usize,
    pub stored: StoredFile,
}

/// Something in the hand-in that could not be read.
pub struct UnreadPart {
    /// Says what was not read, and why.
    pub message: String,
    pub attempt: Attempt,
    /// A link holds no content of its own, so it casts no doubt on a program that was found
    /// elsewhere.
    pub is_link: bool,
}

#[derive(Default)]
pub struct HandInFiles {
    /// The files, sorted by path.
    pub files: Vec<File>,
    pub unread: Vec<UnreadPart>,
    /// The name of each part in the download. The list is empty if all parts have the same name
    /// there.
    pub origins: Vec<String>,
    entries: usize,
    archive_bytes: usize,
}

impl File {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the file's folder, which is empty or ends in `/`.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }
}

/// Returns `Mult.asm` for `Mult (1).asm`.
fn without_number(path: &str) -> Option<String> {
    let (rest, extension) = path.rsplit_once(").")?;
    let (stem, number) = rest.rsplit_once('(')?;
    number.parse::<u8>().ok()?;
    Some(format!("{}.{extension}", stem.trim_end()))
}

fn joined(folder: &str, name: &str) -> String {
    [folder, name].join("/").trim_matches('/').into()
}

impl HandInFiles {
    pub fn of(parts: &[Part], context: &ClassContext) -> Self {
        let mut contents = Self::default();
        for (index, part) in parts.iter().enumerate() {
            let shown = if part.name.is_empty() {
                &part.origin
            } else {
                &part.name
            };
            match &part.place {
                Place::Folder(folder) => contents.add_folder(folder, part, index, context),
                // An archive that stands for the whole hand-in adds no name to the paths inside it.
                Place::Listed(Member::File(stored)) => {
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
                Place::Listed(entry) => contents.add_unread(entry, shown, part.attempt),
            }
        }
        if contents.entries > LIMITS.entries {
            // A mark must not depend on which files happened to be listed before the limit was
            // reached.
            contents.files.clear();
            contents.unread.clear();
            let message = format!(
                "the hand-in has more than the limit of {} files and folders",
                LIMITS.entries
            );
            contents.add_unread_part(message, Attempt::default());
        }
        if parts.iter().any(|part| part.origin != parts[0].origin) {
            contents.origins = parts.iter().map(|part| part.origin.clone()).collect();
        }
        contents.restore_numbered_names();
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        contents
    }

    /// A file that is handed in again may arrive as `Mult (1).asm`. It then takes the name of the
    /// file in the earlier attempt, so that it replaces that file.
    fn restore_numbered_names(&mut self) {
        for index in 0..self.files.len() {
            let file = &self.files[index];
            let Some(plain) = file.attempt.date.and_then(|_| without_number(&file.path)) else {
                continue;
            };
            let namesakes = self.files.iter().filter(|other| other.path == plain);
            if namesakes
                .map(|other| other.attempt)
                .max()
                .is_some_and(|latest| latest < file.attempt)
            {
                self.files[index].path = plain;
            }
        }
    }

    /// Keeps only what lies in `folder`, which ends in `/`.
    pub fn keep_only(&mut self, folder: &str) {
        self.files.retain(|file| file.path.starts_with(folder));
        // Each message has the path of the part that could not be read.
        self.unread.retain(|part| part.message.contains(folder));
        if self.files.is_empty() {
            let message = format!("[student] names the folder {folder}, which holds no file");
            self.add_unread_part(message, Attempt::default());
        }
    }

    fn add_unread_part(&mut self, message: String, attempt: Attempt) {
        self.unread.push(UnreadPart {
            message,
            attempt,
            is_link: false,
        });
    }

    fn add_unread(&mut self, entry: &Member, shown: &str, attempt: Attempt) {
        self.entries += 1;
        match entry {
            Member::File(_) | Member::Folder => {}
            Member::Link => {
                let message = format!("{shown} is a link, which is not followed");
                self.unread.push(UnreadPart {
                    message,
                    attempt,
                    is_link: true,
                });
            }
            Member::Hidden => {
                self.add_unread_part(format!("{shown} is hidden, and was not read"), attempt)
            }
            Member::BadPath => {
                self.add_unread_part(
                    format!("cannot read {shown}: its path has `..` in it, or is too long"),
                    attempt,
                );
            }
        }
    }

    /// Adds everything below the canonical folder `top`, which is the part with this `index`.
    fn add_folder(&mut self, top: &Path, part: &Part, index: usize, context: &ClassContext) {
        let attempt = part.attempt;
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            let mut entries = match context.reader.file_system().list(&folder) {
                Ok(entries) => entries,
                Err(error) => {
                    let shown = joined(&part.origin, &relative(top, &folder));
                    self.add_unread_part(format!("cannot search {shown}/: {error}"), attempt);
                    continue;
                }
            };
            entries.sort_unstable_by(|first, second| first.0.cmp(&second.0));
            let below_top = relative(top, &folder);
            let parent = below_top.rsplit('/').next().unwrap_or_default();
            for (name, entry) in entries {
                if self.entries > LIMITS.entries {
                    return;
                }
                let path = folder.join(&name);
                let name = name.to_string_lossy();
                if path == context.suite_root {
                    continue;
                }
                let shown = joined(&part.name, &relative(top, &path));
                if is_clutter(parent, &name) {
                    if may_hide_work(&name, entry == Entry::Folder) {
                        self.add_unread(&Member::Hidden, &shown, attempt);
                    }
                    continue;
                }
                let target = match entry {
                    Entry::Link => follow_link(&path, top, context),
                    _ => Some((path, entry)),
                };
                match target {
                    Some((path, Entry::File)) => {
                        let stored = StoredFile::Plain(context.reader.clone(), path);
                        let file = File {
                            path: shown.clone(),
                            attempt,
                            part: index,
                            stored,
                        };
                        self.add_file(file, &shown, 0);
                    }
                    Some((path, _)) => {
                        self.entries += 1;
                        // A link to a folder is not entered, because the walk reaches that folder
                        // anyway.
                        if entry == Entry::Folder {
                            pending.push(path);
                        }
                    }
                    None => self.unread.push(UnreadPart {
                        message: format!(
                            "{shown} is a link that leads out of the hand-in, or nowhere"
                        ),
                        attempt,
                        is_link: true,
                    }),
                }
            }
        }
    }

    /// Adds a file, or the contents of an archive. `name` is what messages call the file, and its
    /// extension says whether the file is an archive.
    fn add_file(&mut self, file: File, name: &str, depth: usize) {
        self.entries += 1;
        if self.entries > LIMITS.entries {
            return;
        }
        match archive::split_name(name) {
            None if is_cloud_placeholder(file.name()) => {
                self.add_unread_part(
                    format!("{name} is iCloud's placeholder for a file that was not downloaded"),
                    file.attempt,
                );
            }
            None => self.files.push(file),
            Some((_, format)) => {
                if let Err(why) = self.add_archive(&file, format, depth) {
                    self.add_unread_part(format!("cannot read {name}: {why}"), file.attempt);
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
                Member::File(stored) => self.add_file(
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

/// Returns the target of `link`, if the target is inside the hand-in `top` and is not in the suite.
fn follow_link(link: &Path, top: &Path, context: &ClassContext) -> Option<(PathBuf, Entry)> {
    let target = context.reader.locate(link.parent()?, link.file_name()?);
    let suite = &context.suite_root;
    let is_in_suite = target.path.starts_with(suite) && !top.starts_with(suite);
    if !target.path.starts_with(top) || is_in_suite {
        return None;
    }
    Some((target.path, target.entry.ok()?))
}
