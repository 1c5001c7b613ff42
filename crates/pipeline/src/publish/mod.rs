//! The layout of `.build`, and how the files that hackbuild published there are recognised.
//!
//! A closure's folder is `.build/<profile>/<namespace>/<name>`. Except for the programs in
//! `programs/`, the name ends in a hash. Most files are recognised by their suffixes. Only a
//! frontend whose output goes to another frontend writes names that cannot be foreseen, so its
//! closure includes a list of them.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::Read;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Blob;
use hackbuild_engine::publish::{self, BuildLayout, File};
use hackbuild_engine::{files, sys};
use hackbuild_formats::profile::Profile;

pub type Publisher = publish::Publisher<HackLayout>;

/// The namespace for `programs/*.asm`.
pub(crate) const PROGRAMS: &str = "asm";
/// The namespace for all other programs.
pub(crate) const OTHER_FILES: &str = "file";
/// The namespace for the output of scripts.
pub(crate) const SCRIPTS: &str = "script";

/// What follows the closure's name in the names of its files, apart from the model's headers.
const SUFFIXES: [&str; 8] = [
    ".hack",
    ".driver.sail_project",
    ".driver.sail",
    ".record.sail",
    ".out",
    ".h",
    ".c",
    std::env::consts::EXE_SUFFIX,
];
/// The suffixes of files that hardly any other program would put in a closure's folder.
const DISTINCTIVE_SUFFIXES: [&str; 3] = [".hack", ".driver.sail_project", ".driver.sail"];
/// The text with which hackbuild's file of each suffix begins.
const SIGNATURES: [(&str, &str); 2] = [
    (".hack", "//% (artifact"),
    (".driver.sail_project", "hackbuild_driver {"),
];
/// How much of a file is read in search of the names of other files. No published file is as large.
const MAX_READ_BYTES: u64 = 64 << 20;

const FILE_LIST: &str = ".files.json";

/// Returns a file that marks `files` as published by hackbuild, whatever their names are.
pub(crate) fn file_list(files: &[File]) -> File {
    let names: Vec<_> = files.iter().map(|file| &file.name).collect();
    let json = serde_json::json!(names).to_string();
    File::plain(FILE_LIST.into(), Blob::new(json))
}

pub struct HackLayout;

impl BuildLayout for HackLayout {
    fn may_be_group(name: &str) -> bool {
        Profile::is_name(name)
    }

    fn is_standard_group(name: &str) -> bool {
        Profile::standard(name).is_some()
    }

    fn is_standard_namespace(namespace: &Path) -> bool {
        [PROGRAMS, OTHER_FILES, SCRIPTS]
            .iter()
            .any(|name| namespace.ends_with(name))
    }

    fn is_closure_path(folder: &Path) -> bool {
        let folder = ClosureFolder::at(folder);
        folder.is_hashed || folder.is_in_standard_namespace()
    }

    fn is_signed(folder: &Path) -> bool {
        let folder = ClosureFolder::at(folder);
        folder.is_hashed
            || SIGNATURES.iter().any(|(suffix, signature)| {
                let start = folder.read_start(&folder.file_name(suffix), signature.len() as u64);
                start == signature.as_bytes()
            })
    }

    fn is_distinctive(folder: &Path, file: &str) -> bool {
        let folder = ClosureFolder::at(folder);
        DISTINCTIVE_SUFFIXES
            .iter()
            .any(|suffix| file == folder.file_name(suffix))
    }

    fn take_published_files(folder: &Path, files: &mut BTreeSet<String>) -> Vec<String> {
        let folder = ClosureFolder::at(folder);
        if folder.is_hashed && !folder.is_in_standard_namespace() {
            folder.take_frontend_files(files)
        } else {
            folder.take_test_files(files)
        }
    }
}

/// A folder directly inside a standard namespace, or inside the namespace of a frontend.
struct ClosureFolder<'a> {
    path: &'a Path,
    /// The folder's name without its hash.
    name: String,
    is_hashed: bool,
}

impl<'a> ClosureFolder<'a> {
    fn at(path: &'a Path) -> Self {
        let is_program = path
            .parent()
            .is_some_and(|namespace| namespace.ends_with(PROGRAMS));
        let is_hash = |text: &str| text.len() == 12 && text.bytes().all(|c| c.is_ascii_hexdigit());
        let whole_name = path.file_name().unwrap_or_default().to_string_lossy();
        let (name, is_hashed) = match whole_name.rsplit_once('.') {
            Some((name, hash)) if !is_program && is_hash(hash) => (name, true),
            _ => (&*whole_name, false),
        };
        Self {
            path,
            name: name.into(),
            is_hashed,
        }
    }

    fn is_in_standard_namespace(&self) -> bool {
        self.path
            .parent()
            .is_some_and(HackLayout::is_standard_namespace)
    }

    /// A frontend's closure is either a list and the files that it names, or a single program.
    fn take_frontend_files(&self, files: &mut BTreeSet<String>) -> Vec<String> {
        if let Some(list) = files.take(FILE_LIST) {
            let json = self.read_start(FILE_LIST, MAX_READ_BYTES);
            let listed: Vec<String> = serde_json::from_slice(&json).unwrap_or_default();
            let mut published = vec![list];
            published.extend(listed.iter().filter_map(|name| files.take(name)));
            return published;
        }
        for suffix in [".asm", ".hack"] {
            if let Some(program) = files.take(&self.file_name(suffix)) {
                return vec![program];
            }
        }
        Vec::new()
    }

    /// A test's closure has files that are named after the test, and the headers that they include.
    fn take_test_files(&self, files: &mut BTreeSet<String>) -> Vec<String> {
        let mut published = Vec::new();
        for suffix in SUFFIXES {
            published.extend(files.take(&self.file_name(suffix)));
        }
        let mut unread = vec![self.file_name(".c"), self.file_name(".h")];
        while !files.is_empty()
            && let Some(file) = unread.pop()
        {
            for header in self.included_by(&file) {
                if files.remove(&header) {
                    published.push(header.clone());
                    unread.push(header);
                }
            }
        }
        published
    }

    /// Returns the files that the `#include "…"` lines of `file` could name. Each name may be
    /// relative to `file` or to the top of the folder.
    fn included_by(&self, file: &str) -> Vec<String> {
        let bytes = self.read_start(file, MAX_READ_BYTES);
        let beside = Path::new(file).parent().unwrap_or(Path::new(""));
        let mut included = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if line.contains("include")
                && let Some(name) = line.split('"').nth(1)
            {
                included.push(without_dots(&beside.join(name)));
                included.push(without_dots(Path::new(name)));
            }
        }
        included
    }

    fn file_name(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.name)
    }

    /// Returns up to `limit` bytes of a regular file, or no bytes if the file cannot be read.
    fn read_start(&self, name: &str, limit: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        let path = self.path.join(name);
        if let Ok((file, _)) = sys::open_regular(&path, OpenOptions::new().read(true)) {
            let _ = file.take(limit).read_to_end(&mut bytes);
        }
        bytes
    }
}

/// Resolves the `.` and `..` components of a relative path, without looking at the disk.
fn without_dots(path: &Path) -> String {
    let mut plain = PathBuf::new();
    for name in path {
        if name == ".." {
            plain.pop();
        } else if name != "." {
            plain.push(name);
        }
    }
    files::relative(Path::new(""), &plain)
}
