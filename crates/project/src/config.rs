//! `hackbuild.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::frontend::{self, FrontendConfig};
use super::profiles::{ProfileConfig, Profiles, ScriptsConfig};
use super::reader::Reader;
use super::source::Source;
use super::usage::Usage;
use crate::verdict::Problem;
use hackbuild_engine::files::relative;
use hackbuild_formats::foreign;
use hackbuild_formats::profile::{Mnemonics, Profile};

pub const CONFIG_FILE: &str = "hackbuild.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub model: Option<Spanned<ModelConfig>>,
    pub remote: Option<Spanned<RemoteConfig>>,
    #[serde(default)]
    pub frontend: BTreeMap<Spanned<String>, FrontendConfig>,
    /// These two are for `grade`. The points are by a test's path, or a pattern.
    pub grade: Option<GradeConfig>,
    #[serde(default)]
    pub points: BTreeMap<Spanned<String>, f64>,
    #[serde(default)]
    profile: BTreeMap<Spanned<String>, ProfileConfig>,
    scripts: Option<ScriptsConfig>,
    /// What those two come to.
    #[serde(skip)]
    pub profiles: Profiles,
    /// The file's text, and its path from the current folder, to say where something is wrong.
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    path: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// Relative to the project root, which is the default.
    pub root: Option<PathBuf>,
    /// The folder of the project files, relative to `root`.
    pub projects: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GradeConfig {
    /// Whether Hack+ and bare directives are refused.
    pub standard: bool,
    /// Whether each right row of a script earns its share of the points.
    pub rows: bool,
}

impl Default for GradeConfig {
    fn default() -> Self {
        Self {
            standard: true,
            rows: false,
        }
    }
}

/// A checkout's suggestion, which counts only once the user has allowed its servers.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct RemoteConfig {
    pub cache: Option<String>,
    pub exec: Option<String>,
    pub instance: Option<String>,
    #[serde(default)]
    pub read_only: bool,
}

impl Config {
    pub(super) fn read(reader: &Reader, root: &Path, here: &Path) -> Result<Self, Usage> {
        Self::read_as(reader, root, here, false)
    }

    /// A suite may list several frontends for one job. A file that speaks of grading is taken for a suite's.
    pub(super) fn read_as(
        reader: &Reader,
        root: &Path,
        here: &Path,
        is_suite: bool,
    ) -> Result<Self, Usage> {
        if reader.locate(root, CONFIG_FILE).entry.is_err() {
            return Ok(Self::default());
        }
        let path = relative(here, &root.join(CONFIG_FILE));
        let source =
            Source::read(reader, &root.join(CONFIG_FILE), path.clone(), None).map_err(Usage)?;
        let file = Self {
            text: source.blob.text().into(),
            path,
            ..Self::default()
        };
        let config: Self =
            toml::from_str(&file.text).map_err(|error| match foreign::error(&file.text) {
                Some(cause) => Usage(format!(
                    "{}:{}:{}: {}",
                    file.path, cause.line, cause.column, cause.message
                )),
                None => file.refuse(error.span().map_or(0, |span| span.start), error.message()),
            })?;
        let is_suite = is_suite || config.grade.is_some() || !config.points.is_empty();
        frontend::check(&config.frontend, is_suite)
            .map_err(|(offset, message)| file.refuse(offset, &message))?;
        let profiles = Profiles::read(&config.profile, config.scripts.as_ref());
        let profiles = profiles.map_err(|(offset, message)| file.refuse(offset, &message))?;
        Ok(Self {
            profiles,
            text: file.text,
            path: file.path,
            ..config
        })
    }

    /// The word of each mnemonic of `profile`, with the error for a model that does not decode it.
    pub fn mnemonics(&self, profile: Profile) -> Vec<(u32, Problem)> {
        let Mnemonics {
            computations,
            words,
        } = profile.mnemonics();
        let placed = |(mnemonic, word): &(String, u32)| {
            let offset = self.profile.get(profile.name())?.place_of(mnemonic)?;
            let message = format!(
                "the model of {profile} does not decode `{mnemonic}`, {}",
                profile.hex(*word)
            );
            Some((
                *word,
                Problem::at_byte(CONFIG_FILE, &self.text, offset, mnemonic.len(), message),
            ))
        };
        computations
            .iter()
            .chain(words)
            .filter_map(placed)
            .collect()
    }

    /// An error at a byte of the file.
    pub fn refuse(&self, offset: usize, message: &str) -> Usage {
        let (line, last) = self.text[..offset]
            .split('\n')
            .enumerate()
            .last()
            .unwrap_or_default();
        Usage(format!(
            "{}:{}:{}: {message}",
            self.path,
            line + 1,
            last.chars().count() + 1
        ))
    }
}
