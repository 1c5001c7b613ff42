//! A *frontend* is a tool of the user's own that turns one kind of file into another, such as a VM
//! translator.

mod compiled;
mod config;
mod inputs;
mod left_out;
mod notes;
mod requirements;
mod translation;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use compiled::is_executable;
pub(super) use config::check;
pub use config::{FrontendConfig, STDOUT, files_pattern, leads_out};
use hackbuild_engine::digest::Blob;
pub use inputs::{MOST_BYTES, MOST_FILES, Pattern};
use left_out::LeftOut;
pub use left_out::{folders_of, unlisted};
pub(super) use notes::{lacks_translator, notes};
pub use requirements::Requirements;
use serde::Serialize;
pub use translation::Translation;
pub(super) use translation::{Folder, served_twice};

use super::config::Config;
use super::reader::Reader;
use super::source::Origin;

#[derive(Serialize)]
pub struct Frontend {
    pub name: String,
    pub config: FrontendConfig,
    /// The frontend's files by their paths from the project root, or the reason why they cannot be
    /// read.
    pub inputs: Result<BTreeMap<String, Blob>, String>,
    /// The origin of the frontend's own files, which follows from `supplied_from`.
    #[serde(skip)]
    pub origin: Origin,
    /// See [`Self::supplied_from`].
    supplied_from: Option<String>,
    pub left_out: LeftOut,
    /// This follows from `config` and `inputs`.
    #[serde(skip)]
    pub requirements: Requirements,
    /// The compiled form of the patterns in `for`.
    #[serde(skip)]
    served: Vec<Pattern>,
}

pub type Frontends = Arc<[Arc<Frontend>]>;

/// Reads the project's frontends. If several serve the same sources, the frontend whose files exist
/// is kept. If the files of more than one exist, the frontend that is kept holds an error.
pub(super) fn read_all(reader: &Reader, root: &Path, config: &Config) -> Frontends {
    let mut groups = Vec::<Vec<Frontend>>::new();
    for (name, config) in &config.frontend {
        let frontend = Frontend::read(reader, root, name.get_ref(), config);
        let does_the_same_job = |group: &&mut Vec<Frontend>| {
            group[0].config.job() == config.job() && group[0].config.serves == config.serves
        };
        match groups.iter_mut().find(does_the_same_job) {
            Some(group) => group.push(frontend),
            None => groups.push(vec![frontend]),
        }
    }
    groups.into_iter().map(choose).map(Arc::new).collect()
}

/// Chooses among the frontends that serve the same sources. There must be at least one.
fn choose(mut alternatives: Vec<Frontend>) -> Frontend {
    let has_files = |frontend: &Frontend| frontend.inputs.is_ok();
    let position = alternatives.iter().position(has_files).unwrap_or(0);
    let mut chosen = alternatives.remove(position);
    if let Some(rival) = alternatives.into_iter().find(has_files) {
        chosen.inputs = Err(format!(
            "those of [frontend.{}], for the same job, are there too",
            rival.name
        ));
    }
    chosen
}

/// Lists the frontends of a project whose programs are supplied from outside. These frontends have
/// no files yet.
pub(super) fn list_all(config: &Config) -> Frontends {
    let unread = |(name, config): (&toml::Spanned<String>, &FrontendConfig)| {
        Arc::new(Frontend::placeholder(name.get_ref(), config))
    };
    config.frontend.iter().map(unread).collect()
}

impl Frontend {
    /// Reads a frontend of the project at `root`.
    pub fn read(reader: &Reader, root: &Path, name: &str, config: &FrontendConfig) -> Self {
        let inputs = inputs::read(reader, root, &config.inputs);
        let mut unlisted = Vec::new();
        if let Ok(inputs) = &inputs {
            unlisted = inputs::unlisted(reader, root, inputs);
        }
        let mut frontend = Self::new(name.into(), config.clone(), inputs, None);
        frontend.left_out.unlisted = unlisted;
        frontend.left_out.named = inputs::named_but_unlisted(reader, root, &frontend);
        frontend
    }

    /// Returns a frontend that has no files, and stands for a frontend that will be supplied.
    pub fn placeholder(name: &str, config: &FrontendConfig) -> Self {
        let no_files = Ok(BTreeMap::new());
        Self::new(name.into(), config.clone(), no_files, Some(String::new()))
    }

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
        let origin = match supplied_from {
            Some(_) => Origin::Supplied,
            None => Origin::Project,
        };
        let served = config.serves.iter().flat_map(|text| Pattern::new(text));
        Self {
            requirements: Requirements::of(&config, inputs.as_ref().ok(), origin),
            served: served.collect(),
            origin,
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

    /// Returns the `build` command, with each `{files:PATTERN}` replaced by the inputs that match
    /// the pattern from the working folder.
    pub fn build_command(&self) -> Vec<String> {
        let workdir = self.config.working_folder();
        let mut words = Vec::new();
        for word in &self.config.build {
            let Some(Ok(pattern)) = files_pattern(word).map(Pattern::new) else {
                words.push(word.clone());
                continue;
            };
            for (path, _) in self.inputs.iter().flatten() {
                if let Some(path) = path.strip_prefix(&workdir)
                    && pattern.matches(path)
                {
                    words.push(as_argument(path));
                }
            }
        }
        words
    }

    /// Returns whether the frontend is the user's assembler.
    pub fn is_assembler(&self) -> bool {
        self.config.to == "hack"
    }

    /// Returns whether the frontend is the user's syntax analyzer for Jack.
    pub fn is_analyzer(&self) -> bool {
        self.config.job() == ["jack", "xml"]
    }
}

/// Returns a relative path in a form that no program takes for an option or for a file of options.
pub fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) {
        format!("./{path}")
    } else {
        path.to_owned()
    }
}

/// Returns the frontends that serve any of the sources at `paths`. `job` is as in
/// [`FrontendConfig::job`]. A frontend without `for` serves them only if no other frontend does.
pub fn serving<'a>(
    frontends: &'a [Arc<Frontend>],
    job: [&str; 2],
    paths: &[String],
) -> Vec<&'a Arc<Frontend>> {
    let for_the_job = || frontends.iter().filter(|each| each.config.job() == job);
    let claims = |pattern: &Pattern| paths.iter().any(|path| pattern.matches(path));
    let claiming: Vec<_> = for_the_job()
        .filter(|each| each.served.iter().any(claims))
        .collect();
    if claiming.is_empty() {
        for_the_job()
            .filter(|each| each.served.is_empty())
            .collect()
    } else {
        claiming
    }
}
