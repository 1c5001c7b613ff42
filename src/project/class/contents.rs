//! The files of one hand-in, at any depth and inside any zip. No link leads out of it.

use std::path::Path;

use super::download::Attempt;
use super::hand_in::{Part, Place};
use super::stored::{Stored, is_clutter, zip_stem};
use crate::files::relative;

const MOST_ENTRIES: usize = 20_000;
const MOST_ZIP_BYTES: usize = 128 << 20;
const ZIP_DEPTH: usize = 4;
const OTHER_ARCHIVES: [&str; 5] = [".rar", ".7z", ".tar", ".tgz", ".tar.gz"];

pub(super) struct File {
    /// From the top of the hand-in. A zip is a folder in it.
    pub path: String,
    pub attempt: Attempt,
    /// Which of the parts it is in.
    pub part: usize,
    pub stored: Stored,
}

#[derive(Default)]
pub struct Contents {
    /// By path.
    pub(super) files: Vec<File>,
    /// What was not read, and why.
    pub(super) gaps: Vec<String>,
    /// What each part is called in the download, if they differ in that.
    pub(super) origins: Vec<String>,
    entries: usize,
    zip_bytes: usize,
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
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

impl Contents {
    pub(super) fn of(parts: &[Part], suite: &Path) -> Self {
        let mut contents = Self::default();
        for (part, Part { name, attempt, place, .. }) in parts.iter().enumerate() {
            match place {
                Place::Folder(folder) => contents.add_folder(folder, name, (*attempt, part), suite),
                Place::File(stored) => {
                    contents.add(File { path: name.clone(), attempt: *attempt, part, stored: stored.clone() }, 0)
                }
                Place::Link => contents.gaps.push("the hand-in is a link, which is not followed".into()),
                Place::Nothing => {}
            }
        }
        if contents.entries > MOST_ENTRIES {
            // Which files were met first is no ground for a mark.
            contents.files.clear();
            contents.gaps = vec![format!("the hand-in has more than the limit of {MOST_ENTRIES} files and folders")];
        }
        if parts.iter().any(|part| part.origin != parts[0].origin) {
            contents.origins = parts.iter().map(|part| part.origin.clone()).collect();
        }
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        contents
    }

    fn add_folder(&mut self, folder: &Path, name: &str, (attempt, part): (Attempt, usize), suite: &Path) {
        let is_wanted =
            |entry: &walkdir::DirEntry| !is_clutter(&entry.file_name().to_string_lossy()) && entry.path() != suite;
        let shown = |path: &Path| joined(name, &relative(folder, path));
        for entry in walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted) {
            if self.entries > MOST_ENTRIES {
                return;
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let why = error.io_error().map_or("it leads in a circle".into(), ToString::to_string);
                    self.gaps.push(format!("cannot search {}/: {why}", shown(error.path().unwrap_or(folder))));
                    continue;
                }
            };
            let path = shown(entry.path());
            if entry.file_type().is_file() {
                self.add(File { path, attempt, part, stored: Stored::Disk(entry.into_path()) }, 0);
            } else if !entry.file_type().is_symlink() {
                self.entries += 1;
            } else {
                let is_own = |real: &std::path::PathBuf| {
                    real.starts_with(folder) && (!real.starts_with(suite) || folder.starts_with(suite))
                };
                match dunce::canonicalize(entry.path()).ok().filter(is_own) {
                    Some(real) if real.is_file() => {
                        self.add(File { path, attempt, part, stored: Stored::Disk(real) }, 0)
                    }
                    Some(_) => {}
                    None => self.gaps.push(format!("{path} is a link that leads out of the hand-in, or nowhere")),
                }
            }
        }
    }

    /// A file with no path is the zip that stands for the whole hand-in.
    fn add(&mut self, file: File, depth: usize) {
        self.entries += 1;
        if self.entries > MOST_ENTRIES || file.path.split('/').any(is_clutter) {
            return;
        } else if !file.path.is_empty() && zip_stem(&file.path).is_none() {
            if OTHER_ARCHIVES.iter().any(|ending| file.path.to_lowercase().ends_with(ending)) {
                self.gaps.push(format!("cannot read {}: only a zip is unpacked", file.path));
            }
            return self.files.push(file);
        }
        let unzipped = match () {
            _ if depth == ZIP_DEPTH => Err(format!("zips may lie only {ZIP_DEPTH} deep")),
            _ if self.zip_bytes > MOST_ZIP_BYTES => Err(format!("its zips are over {} MiB", MOST_ZIP_BYTES >> 20)),
            _ => file.stored.unzip(MOST_ENTRIES).map_err(|error| error.to_string()),
        };
        match unzipped {
            Ok(unzipped) => {
                self.zip_bytes += unzipped.bytes;
                for (name, stored) in unzipped.files {
                    self.add(File { path: joined(&file.path, &name), stored, ..file }, depth + 1);
                }
            }
            Err(why) if file.path.is_empty() => self.gaps.push(format!("cannot read the zip: {why}")),
            Err(why) => self.gaps.push(format!("cannot read {}: {why}", file.path)),
        }
    }
}
