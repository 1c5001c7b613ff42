//! Tells hackbuild's files from the user's, in a folder where a closure belongs.
//!
//! They are known by name and content, so that a closure that is damaged is still known. Only a frontend that leads to
//! another writes names that cannot be foreseen, and its closure has a list of them.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::closure::{Closure, File, NAMESPACES};
use hackbuild_engine::digest::Blob;
use hackbuild_engine::files;
use hackbuild_engine::sys;

/// What follows the closure's name in the names of its files, headers aside.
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
/// Files that hardly anything but hackbuild would put there.
const TELLING_SUFFIXES: [&str; 3] = [".hack", ".driver.sail_project", ".driver.sail"];
/// How some of the files begin.
const SIGNATURES: [(&str, &str); 2] = [
    (".hack", "//% (artifact"),
    (".driver.sail_project", "hackbuild_driver {"),
];
/// No file of a closure that is searched for includes is as large as this.
const MOST_READ: u64 = 64 << 20;

const FILE_LIST: &str = ".files.json";

/// A file that marks `files` as hackbuild's, whatever their names.
pub fn file_list(files: &[File]) -> File {
    let names: Vec<_> = files.iter().map(|file| &file.name).collect();
    File::plain(
        FILE_LIST.into(),
        Blob::new(serde_json::json!(names).to_string()),
    )
}

/// A real folder directly below one of the [`NAMESPACES`], or below a frontend's folder.
pub struct Occupied<'a> {
    folder: &'a Path,
    /// The folder's name, less any hash.
    name: String,
    is_hashed: bool,
}

/// Everything in a folder but its subfolders, by the path from it.
pub struct FolderFiles {
    /// Each header comes after the file that includes it.
    pub ours: Vec<String>,
    pub others: BTreeSet<String>,
}

impl<'a> Occupied<'a> {
    pub fn at(folder: &'a Path) -> Self {
        let [programs, ..] = NAMESPACES;
        let takes_hash = !folder
            .parent()
            .is_some_and(|namespace| namespace.ends_with(programs));
        let whole = folder.file_name().unwrap_or_default().to_string_lossy();
        match whole.rsplit_once('.') {
            Some((name, hash))
                if takes_hash
                    && hash.len() == 12
                    && hash.bytes().all(|c| c.is_ascii_hexdigit()) =>
            {
                Self {
                    folder,
                    name: name.into(),
                    is_hashed: true,
                }
            }
            _ => Self {
                folder,
                name: whole.into(),
                is_hashed: false,
            },
        }
    }

    /// Whether hackbuild made the folder, or else nothing in it would be lost to `closure`.
    pub fn may_be_replaced_by(&self, closure: &Closure) -> io::Result<bool> {
        if self.is_signed() {
            return Ok(true);
        }
        let contents = self.contents()?;
        let successor = |name: &String| closure.files.iter().find(|file| file.name == *name);
        if self.has_telling_name(&contents) {
            return Ok(contents.others.iter().all(|name| successor(name).is_some()));
        }
        let mut all = contents.ours.iter().chain(&contents.others);
        Ok(all.all(|name| successor(name).is_some_and(|file| file.is_in(self.folder))))
    }

    /// What the user has put in the folder, but for what is in the way of `closure`'s own files.
    pub fn additions_beside(&self, closure: &Closure) -> io::Result<Vec<PathBuf>> {
        let ours = self.contents()?.ours;
        let is_in_the_way = |name: &Path| {
            closure
                .files
                .iter()
                .any(|file| name.starts_with(&file.name) || Path::new(&file.name).starts_with(name))
        };
        let mut additions = Vec::new();
        for entry in walkdir::WalkDir::new(self.folder).follow_root_links(false) {
            let entry = entry?;
            let name = entry
                .path()
                .strip_prefix(self.folder)
                .expect("it was found there");
            if !entry.file_type().is_dir()
                && !is_in_the_way(name)
                && ours.iter().all(|own| name != Path::new(own))
            {
                additions.push(name.to_owned());
            }
        }
        Ok(additions)
    }

    /// What the folder holds, if hackbuild made it.
    pub fn contents_if_ours(&self) -> io::Result<Option<FolderFiles>> {
        let contents = self.contents()?;
        let is_ours =
            (contents.others.is_empty() && self.has_telling_name(&contents)) || self.is_signed();
        Ok(is_ours.then_some(contents))
    }

    /// Whether hackbuild would have put the folder where it is, under its name.
    pub fn is_in_place(&self) -> bool {
        self.is_hashed || self.is_in_usual_namespace()
    }

    fn is_in_usual_namespace(&self) -> bool {
        NAMESPACES.iter().any(|name| {
            self.folder
                .parent()
                .is_some_and(|namespace| namespace.ends_with(name))
        })
    }

    fn is_signed(&self) -> bool {
        let begins = |&(suffix, signature): &(&str, &str)| {
            self.read(&self.own(suffix), signature.len() as u64) == signature.as_bytes()
        };
        self.is_hashed || SIGNATURES.iter().any(begins)
    }

    fn has_telling_name(&self, contents: &FolderFiles) -> bool {
        TELLING_SUFFIXES
            .iter()
            .any(|suffix| contents.ours.contains(&self.own(suffix)))
    }

    fn contents(&self) -> io::Result<FolderFiles> {
        let mut regular = BTreeSet::new();
        let mut others = BTreeSet::new();
        for entry in walkdir::WalkDir::new(self.folder).follow_root_links(false) {
            let entry = entry?;
            let name = files::relative(self.folder, entry.path());
            if entry.file_type().is_file() {
                regular.insert(name);
            } else if !entry.file_type().is_dir() {
                others.insert(name);
            }
        }

        if self.is_hashed && !self.is_in_usual_namespace() {
            let names = if regular.contains(FILE_LIST) {
                let listed: Vec<String> =
                    serde_json::from_slice(&self.read(FILE_LIST, MOST_READ)).unwrap_or_default();
                [vec![FILE_LIST.to_owned()], listed].concat()
            } else {
                let results = [".asm", ".hack"].map(|suffix| self.own(suffix));
                Vec::from_iter(results.into_iter().find(|name| regular.contains(name)))
            };
            let ours = names.iter().filter_map(|name| regular.take(name)).collect();
            others.append(&mut regular);
            return Ok(FolderFiles { ours, others });
        }
        let mut ours = Vec::new();
        for suffix in SUFFIXES {
            ours.extend(regular.take(&self.own(suffix)));
        }
        let mut unread = Vec::from([".c", ".h"].map(|suffix| self.own(suffix)));
        while let Some(file) = unread.pop().filter(|_| !regular.is_empty()) {
            for header in self.included_by(&file) {
                if regular.remove(&header) {
                    ours.push(header.clone());
                    unread.push(header);
                }
            }
        }
        others.append(&mut regular);
        Ok(FolderFiles { ours, others })
    }

    /// Where the `#include "…"` lines of `file` may lead: beside it, or from the top of the folder.
    fn included_by(&self, file: &str) -> Vec<String> {
        let text = self.read(file, MOST_READ);
        let text = String::from_utf8_lossy(&text);
        let beside = Path::new(file).parent().unwrap_or(Path::new(""));
        let names = text
            .lines()
            .filter(|line| line.contains("include"))
            .filter_map(|line| line.split('"').nth(1));
        names
            .flat_map(|name| [beside.join(name), name.into()])
            .map(|path| without_dots(&path))
            .collect()
    }

    fn own(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.name)
    }

    /// The start of a regular file; nothing if it cannot be read.
    fn read(&self, name: &str, most: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Ok((file, _)) =
            sys::open_regular(&self.folder.join(name), OpenOptions::new().read(true))
        {
            let _ = file.take(most).read_to_end(&mut bytes);
        }
        bytes
    }
}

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
