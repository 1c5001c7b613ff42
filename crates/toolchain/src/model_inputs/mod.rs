//! Finds the input files of a Sail model: every source and C header that a Sail project or source
//! reaches. `sail --list-files` cannot do this job, because it leaves out included files.
//!
//! The tools are given only the files that are found here, and a path that leads anywhere else is
//! refused. So if this module misses a file, the result is an error from a tool and never a stale
//! cache hit.

mod bindings;
mod c_text;
mod definitions;
mod directive;
mod macros;
pub mod outline;
mod path;
mod project_file;
mod reads;
mod sail_text;

use std::collections::BTreeMap;

use c_text::Form;
use directive::NamedFile;
use hackbuild_engine::digest::{Blob, Digest};
pub use path::beside;
use sail_text::{Kind, Syntax};

/// The files of a Sail model, with their content.
#[derive(Default, PartialEq)]
pub struct SailFiles {
    /// The path of the project file or the source from which the other files were reached.
    pub first: String,
    /// The Sail sources and project files, by their path from the root. The content is what Sail
    /// will be given, with outdated bindings removed.
    pub sources: BTreeMap<String, Blob>,
    /// C headers, by the name under which the generated C includes them.
    pub headers: BTreeMap<String, Blob>,
    /// The path from the root of each header, by the same names as in `headers`.
    pub header_paths: BTreeMap<String, String>,
    /// Notes for the user about how the files were interpreted.
    pub notes: Vec<String>,
}

/// Reads the file at a path from the root. Returns `None` if there is no such file.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<Blob>, String>;

impl SailFiles {
    /// Reads the file `first` and every file that it reaches.
    pub fn reached_from(first: &str, read: ReadFile) -> Result<Self, String> {
        let files = Self {
            first: first.into(),
            ..Self::default()
        };
        let mut search = Search {
            files,
            read,
            unread_sources: vec![first.into()],
            unscanned_headers: Vec::new(),
        };
        while let Some(path) = search.unread_sources.pop() {
            search.add_source(&path)?;
        }
        while let Some(header) = search.unscanned_headers.pop() {
            search.scan_header(&header)?;
        }
        let mut files = search.files;
        if files.sources.is_empty() {
            return Err(format!("there is no {first}"));
        }
        files.notes = bindings::drop_outdated(&mut files.sources, &files.headers);
        Ok(files)
    }

    /// Returns whether the model has a `read_ram` that does more than read the RAM register, and
    /// that has no side effects.
    pub fn maps_reads(&self) -> bool {
        reads::go_through_model(&self.sources)
    }

    pub fn digests(&self) -> impl Iterator<Item = (&String, Digest)> {
        self.sources
            .iter()
            .chain(&self.headers)
            .map(|(name, blob)| (name, blob.digest()))
    }
}

/// The reason why a reference on one line of a file cannot be followed.
#[derive(Debug, PartialEq)]
struct LineError {
    line: usize,
    why: String,
}

impl LineError {
    fn in_file(self, path: &str) -> String {
        format!("{path}:{}: {}", self.line, self.why)
    }
}

struct Header {
    /// The path from the root.
    path: String,
    /// The path from the folder in which the C is compiled.
    name: String,
}

struct Search<'a> {
    files: SailFiles,
    read: ReadFile<'a>,
    unread_sources: Vec<String>,
    unscanned_headers: Vec<Header>,
}

impl Search<'_> {
    fn add_source(&mut self, path: &str) -> Result<(), String> {
        if self.files.sources.contains_key(path) {
            return Ok(());
        }
        let Some(blob) = (self.read)(path)? else {
            return Ok(());
        };
        self.files.sources.insert(path.into(), blob.clone());
        let text = blob.text();
        if path == self.files.first && path.ends_with(".sail_project") {
            self.unread_sources
                .extend(project_file::listed(path, &text).map_err(|error| error.in_file(path))?);
            return Ok(());
        }
        for token in
            sail_text::tokens(&text, Syntax::Source).filter(|token| token.kind == Kind::Directive)
        {
            let refuse = |why| {
                LineError {
                    line: sail_text::line_at(&text, token.start),
                    why,
                }
                .in_file(path)
            };
            for named in directive::files(path, token.text).map_err(refuse)? {
                match named {
                    NamedFile::Source(included) => self.unread_sources.push(included),
                    NamedFile::Header(name) => self.find_header(&name, path)?,
                }
            }
        }
        Ok(())
    }

    /// Looks for the header `name` beside `source`, then beside the first file, then in the root. A
    /// header that is in none of these places belongs to the system or to Sail.
    fn find_header(&mut self, name: &str, source: &str) -> Result<(), String> {
        for neighbour in [source, &self.files.first.clone(), ""] {
            if self.add_header(Header {
                path: beside(neighbour, name)?,
                name: name.into(),
            })? {
                break;
            }
        }
        Ok(())
    }

    /// Adds `header` if the file exists, and returns whether it exists.
    fn add_header(&mut self, header: Header) -> Result<bool, String> {
        if self.files.headers.contains_key(&header.name) {
            return Ok(true);
        }
        let Some(blob) = (self.read)(&header.path)? else {
            return Ok(false);
        };
        self.files.headers.insert(header.name.clone(), blob);
        self.files
            .header_paths
            .insert(header.name.clone(), header.path.clone());
        self.unscanned_headers.push(header);
        Ok(true)
    }

    fn scan_header(&mut self, header: &Header) -> Result<(), String> {
        let includes = c_text::includes(&self.files.headers[&header.name].text());
        for include in includes.map_err(|error| error.in_file(&header.path))? {
            let refuse = |why| {
                LineError {
                    line: include.line,
                    why,
                }
                .in_file(&header.path)
            };
            let found = match include.form {
                Form::Quoted => {
                    let name = path::header_name(&header.name, &include.path).map_err(refuse)?;
                    self.add_header(Header {
                        path: beside(&header.path, &include.path)?,
                        name,
                    })?
                }
                Form::Angled => false,
            };
            // The compiler will then search the system's folders, so the path must not climb out of
            // those either.
            if !found {
                path::header_name("", &include.path).map_err(refuse)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
