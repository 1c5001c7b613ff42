//! A *frontend* is a tool of the user's own that turns one kind of file into another, such as a VM
//! translator.

mod compiled;
mod config;
mod inputs;
mod left_out;
mod translation;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use config::FrontendConfig;
pub(super) use config::check;
use hackbuild_engine::digest::Blob;
pub use inputs::{MOST_BYTES, MOST_FILES, Pattern};
use left_out::LeftOut;
pub use left_out::{folders_of, unlisted};
use serde::Serialize;
pub use translation::Translation;
pub(super) use translation::{Folder, lacks_translator};

use super::config::Config;
use super::reader::Reader;

/// Programs that a Makefile or a shell script commonly starts.
const COMMON_PROGRAMS: [&str; 18] = [
    "c++", "cargo", "cc", "clang", "clang++", "g++", "gcc", "ghc", "go", "java", "javac", "make",
    "node", "perl", "python", "python3", "ruby", "rustc",
];

#[derive(Serialize)]
pub struct Frontend {
    pub name: String,
    pub config: FrontendConfig,
    /// The frontend's files by their paths from the project root, or the reason why they cannot be
    /// read.
    pub inputs: Result<BTreeMap<String, Blob>, String>,
    /// See [`Self::supplied_from`].
    supplied_from: Option<String>,
    pub left_out: LeftOut,
}

pub type Frontends = Arc<[Arc<Frontend>]>;

/// Reads the project's frontends. If several translate the same extension, the frontend whose files
/// exist is kept.
pub(super) fn read_all(reader: &Reader, root: &Path, config: &Config) -> Frontends {
    let mut frontends = Vec::<Frontend>::new();
    for (name, config) in &config.frontend {
        let inputs = inputs::read(reader, root, &config.inputs);
        let unlisted = inputs
            .as_ref()
            .map(|inputs| inputs::unlisted(reader, root, inputs))
            .unwrap_or_default();
        let mut frontend = Frontend::new(name.get_ref().clone(), config.clone(), inputs, None);
        frontend.left_out.unlisted = unlisted;
        match frontends
            .iter_mut()
            .find(|other| other.config.from == config.from)
        {
            None => frontends.push(frontend),
            Some(_) if frontend.inputs.is_err() => {}
            Some(other) if other.inputs.is_err() => *other = frontend,
            Some(other) => {
                other.inputs = Err(format!(
                    "those of [frontend.{name}], for the same job, are there too"
                ))
            }
        }
    }
    frontends.into_iter().map(Arc::new).collect()
}

/// Lists the frontends of a project whose programs are supplied from outside. These frontends have
/// no files yet.
pub(super) fn list_all(config: &Config) -> Frontends {
    let unread = |(name, config): (&toml::Spanned<String>, &FrontendConfig)| {
        Arc::new(Frontend::new(
            name.get_ref().clone(),
            config.clone(),
            Ok(BTreeMap::new()),
            Some(String::new()),
        ))
    };
    config.frontend.iter().map(unread).collect()
}

impl Frontend {
    /// Creates a frontend. Any files that an earlier build left among the `inputs` are removed.
    pub fn new(
        name: String,
        config: FrontendConfig,
        mut inputs: Result<BTreeMap<String, Blob>, String>,
        supplied_from: Option<String>,
    ) -> Self {
        let mut left_out = LeftOut::default();
        if let Ok(inputs) = &mut inputs {
            left_out.compiled = compiled::remove_leftovers(inputs, !config.build.is_empty());
        }
        Self {
            name,
            config,
            inputs,
            supplied_from,
            left_out,
        }
    }

    /// Returns `None` for a frontend of the project. For a frontend that was supplied from outside,
    /// returns the folder of its files as reports show it, with a `/` at the end.
    pub fn supplied_from(&self) -> Option<&str> {
        self.supplied_from.as_deref()
    }

    /// Returns the origin of the frontend's own files.
    pub fn origin(&self) -> crate::Origin {
        match self.supplied_from {
            Some(_) => crate::Origin::Supplied,
            None => crate::Origin::Project,
        }
    }

    /// Returns whether the frontend is the user's assembler.
    pub fn is_assembler(&self) -> bool {
        self.config.to == "hack"
    }

    /// Returns the sorted names of the programs that the frontend may start. These are the first
    /// word of each command, and the common programs that its commands, Makefiles and scripts
    /// mention.
    pub fn programs(&self) -> Vec<String> {
        let commands = [&self.config.build, &self.config.run];
        let mut programs: Vec<_> = commands
            .into_iter()
            .filter_map(|command| command.first().cloned())
            .collect();
        let mut text = commands.map(|command| command.join(" ")).join(" ");
        for (path, blob) in self.inputs.iter().flatten() {
            let content = blob.text();
            let first_line = content
                .lines()
                .next()
                .filter(|line| line.starts_with("#!"))
                .unwrap_or_default();
            if path.to_lowercase().ends_with("makefile") {
                // Make's built-in rules start these two compilers.
                text += &format!(" cc g++ {content}");
            } else {
                text += &format!(
                    " {}",
                    if first_line.contains("sh") {
                        &content
                    } else {
                        first_line
                    }
                );
            }
        }
        // The Makefiles and scripts of a supplied frontend are not known in advance, so they may
        // start any common program.
        if self.supplied_from.is_some()
            && programs
                .iter()
                .any(|first| first == "make" || !COMMON_PROGRAMS.contains(&&**first))
        {
            text += &format!(" {}", COMMON_PROGRAMS.join(" "));
        }
        let words = text.split(|c: char| !c.is_alphanumeric() && !"+_.".contains(c));
        programs.extend(
            words
                .filter(|word| COMMON_PROGRAMS.contains(word))
                .map(str::to_owned),
        );
        programs.sort();
        programs.dedup();
        programs
    }
}
