//! Finds every file that a Sail project or source reaches, since `sail --list-files` leaves out included ones.
//!
//! Only what is found here is given to the tools, and a path that leads anywhere else is refused. So a file that this
//! misses is an error from a tool, never a stale hit.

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
use directive::Named;
pub use path::beside;
use sail_text::{Kind, Syntax};

use hackbuild_engine::digest::{Blob, Digest};

#[derive(Default, PartialEq)]
pub struct SailFiles {
    /// The project file or the source from which the others were reached.
    pub first: String,
    /// Sail sources and project files as Sail is to get them, by their path from the root.
    pub sources: BTreeMap<String, Blob>,
    /// C headers, by the name under which the generated C includes them.
    pub headers: BTreeMap<String, Blob>,
    /// The path from the root of each header, by that name.
    pub header_paths: BTreeMap<String, String>,
    /// What the user should know of how they were read.
    pub notes: Vec<String>,
}

/// Gives the file at a path from the root, if there is one.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<Blob>, String>;

impl SailFiles {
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

    /// Whether it has a `read_ram` that does more than read the register, and has no side effect.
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

/// Why a line of a file cannot be followed.
#[derive(Debug, PartialEq)]
struct Refusal {
    line: usize,
    why: String,
}

impl Refusal {
    fn in_file(self, path: &str) -> String {
        format!("{path}:{}: {}", self.line, self.why)
    }
}

struct Header {
    /// From the root.
    path: String,
    /// From the folder in which the C is compiled.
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
            self.unread_sources.extend(
                project_file::listed(path, &text).map_err(|refusal| refusal.in_file(path))?,
            );
            return Ok(());
        }
        for token in
            sail_text::tokens(&text, Syntax::Source).filter(|token| token.kind == Kind::Directive)
        {
            let refuse = |why| {
                Refusal {
                    line: sail_text::line_at(&text, token.start),
                    why,
                }
                .in_file(path)
            };
            for named in directive::files(path, token.text).map_err(refuse)? {
                match named {
                    Named::Source(included) => self.unread_sources.push(included),
                    Named::Header(name) => self.find_header(&name, path)?,
                }
            }
        }
        Ok(())
    }

    /// Looks beside `source`, beside the first file, then in the root. A header that is in none of them is the
    /// system's or Sail's own.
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

    /// Returns whether it is there.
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
        for include in includes.map_err(|refusal| refusal.in_file(&header.path))? {
            let refuse = |why| {
                Refusal {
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
            // The compiler goes on to look for it from the system's folders.
            if !found {
                path::header_name("", &include.path).map_err(refuse)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
