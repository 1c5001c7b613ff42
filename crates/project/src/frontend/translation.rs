//! Decides which frontend makes a file that a script loads, and from which sources.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use hackbuild_engine::files::relative;
use serde::Serialize;

use super::{Frontend, serving};
use crate::CONFIG_FILE;
use crate::file_system::Entry;
use crate::lookup::{EntryFilter, has_extension};
use crate::reader::Reader;
use crate::source::Source;

const MOST_SOURCES: usize = 1_000;

/// One run of a frontend.
#[derive(Clone, Serialize)]
pub struct Translation {
    /// This is not serialized, because a node's id covers the frontend through the node's inputs.
    #[serde(skip)]
    pub frontend: Arc<Frontend>,
    /// The path of the file to make, from the project root and without its extension.
    pub wanted: String,
    pub sources: Vec<Source>,
    /// The runs of other frontends that make further sources for this run.
    #[serde(skip)]
    pub earlier: Vec<Self>,
    /// The `.vm` files from which a translator is also given the classes that the program lacks.
    pub library: Vec<Source>,
}

impl Translation {
    pub fn new(frontend: &Arc<Frontend>, wanted: String, sources: Vec<Source>) -> Self {
        Self {
            frontend: frontend.clone(),
            wanted,
            sources,
            earlier: Vec::new(),
            library: Vec::new(),
        }
    }

    /// Returns a run on one file, whose result is named after that file.
    pub fn of_file(frontend: &Arc<Frontend>, source: &Source) -> Self {
        let path = &source.path;
        let wanted = path.rsplit_once('.').map_or(&**path, |(wanted, _)| wanted);
        Self::new(frontend, wanted.into(), vec![source.clone()])
    }

    /// Returns the paths with which the patterns in `for` are compared.
    pub fn source_paths(&self) -> Vec<String> {
        source_paths(&self.sources, &self.earlier)
    }

    /// Returns the name of the file to make, without its extension.
    pub fn name(&self) -> &str {
        self.wanted.rsplit('/').next().unwrap_or_default()
    }
}

/// Returns the paths of `sources`, and the paths that the results of `earlier` would have if they
/// lay beside their own sources.
fn source_paths(sources: &[Source], earlier: &[Translation]) -> Vec<String> {
    let mut paths: Vec<_> = sources.iter().map(|source| source.path.clone()).collect();
    for translation in earlier {
        for path in translation.source_paths() {
            let stem = path.rsplit_once('.').map_or(&*path, |(stem, _)| stem);
            paths.push(format!("{stem}.{}", translation.frontend.config.to));
        }
    }
    paths
}

pub(crate) fn served_twice(one: &Frontend, other: &Frontend, path: &str) -> String {
    format!(
        "[frontend.{}] and [frontend.{}] both serve {path}; their patterns in `for` must not overlap",
        one.name, other.name
    )
}

/// A folder in which to look for the files that a script names.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub reader: &'a Reader,
    pub frontends: &'a [Arc<Frontend>],
    pub root: &'a Path,
    pub allowed: &'a [&'a Path],
    /// The folder's path, which contains no link.
    pub folder: &'a Path,
    /// The library of VM code that the user has named, if any.
    pub library: Option<&'a Path>,
    /// Whether programs are supplied from outside, in which case they are only named and not read.
    pub programs_are_supplied: bool,
}

impl Folder<'_> {
    /// Returns the translation that makes `NAME.asm`, if the folder has sources for a frontend.
    pub fn assembly(&self, name: &str) -> Result<Option<Translation>, String> {
        let mut found = self.all_to("asm", name)?;
        if let [one, other, ..] = &found[..] {
            let [one, other] = [one, other].map(|translation| &translation.frontend.name);
            return Err(format!(
                "[frontend.{one}] and [frontend.{other}] could both make {name}.asm"
            ));
        }
        Ok(found.pop())
    }

    fn all_to(&self, extension: &str, name: &str) -> Result<Vec<Translation>, String> {
        let leading_here = self
            .frontends
            .iter()
            .filter(|frontend| frontend.config.to == extension);
        let source_extensions: BTreeSet<_> =
            leading_here.map(|frontend| &frontend.config.from).collect();
        let mut found = Vec::new();
        for from in source_extensions {
            let earlier = self.all_to(from, name)?;
            let made: BTreeSet<_> = earlier
                .iter()
                .flat_map(|earlier| &earlier.sources)
                .map(Source::stem)
                .collect();
            let sources = self.sources(from, &made)?;
            let paths = source_paths(&sources, &earlier);
            let Some(first_path) = paths.first() else {
                continue;
            };
            let frontend = match serving(self.frontends, [from, extension], &paths)[..] {
                [only] => only,
                // The first is a placeholder until the supplier chooses among the frontends.
                [first, ..] if self.programs_are_supplied => first,
                [one, other, ..] => return Err(served_twice(one, other, first_path)),
                [] if extension != "asm" => continue,
                // Any assembly in this folder is left over from a run by hand.
                [] => {
                    return Err(format!(
                        "no frontend serves {first_path}; add it to the `for` of one in {CONFIG_FILE}"
                    ));
                }
            };
            let wanted = relative(self.root, &self.folder.join(name));
            found.push(Translation {
                earlier,
                ..Translation::new(frontend, wanted, sources)
            });
        }
        Ok(found)
    }

    /// Reads the sources with this `extension`. A file whose stem is in `made` is left over from a
    /// run by hand, because an earlier frontend makes that file, and so it is not read.
    pub(crate) fn sources(
        &self,
        extension: &str,
        made: &BTreeSet<&str>,
    ) -> Result<Vec<Source>, String> {
        let shown = |path: &Path| relative(self.root, path);
        let entries = self.reader.list(self.folder, EntryFilter::Visible);
        let entries =
            entries.map_err(|error| format!("cannot search {}/: {error}", shown(self.folder)))?;
        let files = entries
            .iter()
            .filter(|(_, entry)| *entry != Entry::Folder)
            .map(|(name, _)| self.folder.join(name));
        let is_made = |path: &Path| {
            path.file_stem()
                .is_some_and(|stem| made.contains(&*stem.to_string_lossy()))
        };
        let paths: Vec<_> = files
            .filter(|path| has_extension(path, extension) && !is_made(path))
            .collect();
        if paths.len() > MOST_SOURCES {
            return Err(format!(
                "{}/ has more than the limit of {MOST_SOURCES} .{extension} files",
                shown(self.folder)
            ));
        }
        if let Some([one, other]) = paths
            .array_windows()
            .find(|[one, other]| one.file_stem() == other.file_stem())
        {
            return Err(format!(
                "{} and {} would be one file to a frontend; remove one",
                shown(one),
                shown(other)
            ));
        }
        paths
            .iter()
            .map(|path| Source::read(self.reader, path, shown(path), Some(self.allowed)))
            .collect()
    }
}
