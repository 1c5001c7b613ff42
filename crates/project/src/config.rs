//! Reads and checks `hackbuild.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hackbuild_engine::files::relative;
use hackbuild_formats::profile::{Mnemonics, Profile};
use hackbuild_formats::wrong_format;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::frontend::{self, FrontendConfig};
use super::model_place::ModelPlace;
use super::profiles::{ProfileConfig, Profiles, ScriptsConfig};
use super::reader::Reader;
use super::root::is_marked;
use super::source::Source;
use super::usage::Usage;
use crate::problem::Problem;

pub const CONFIG_FILE: &str = "hackbuild.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub model: Option<Spanned<ModelConfig>>,
    pub remote: Option<Spanned<RemoteConfig>>,
    #[serde(default)]
    pub frontend: BTreeMap<Spanned<String>, FrontendConfig>,
    /// These three tables belong to `hackbuild grade`, which reads them with [`Self::parse_as`].
    grade: Option<toml::Value>,
    points: Option<toml::Value>,
    student: Option<toml::Value>,
    #[serde(default)]
    profile: BTreeMap<Spanned<String>, ProfileConfig>,
    scripts: Option<ScriptsConfig>,
    #[serde(default)]
    pub vm: VmConfig,
    /// The profiles that result from the `[profile]` and `[scripts]` tables.
    #[serde(skip)]
    pub profiles: Profiles,
    /// The file's text and its path from the current folder, which error messages need.
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    path: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// The model's root, relative to the project root. The default is the project root itself.
    pub root: Option<PathBuf>,
    /// The folder of the project files, relative to `root`.
    pub projects: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VmConfig {
    /// The folder of the classes that a VM program may call and lack, relative to the project root.
    pub library: Option<PathBuf>,
}

/// The servers that a project suggests. They are used only after the user has allowed them.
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

    /// Reads the configuration in `root`, or returns the default if there is no file. If programs
    /// are supplied from outside, several frontends may be listed for the same extension.
    pub(super) fn read_as(
        reader: &Reader,
        root: &Path,
        here: &Path,
        programs_are_supplied: bool,
    ) -> Result<Self, Usage> {
        if reader.locate(root, CONFIG_FILE).entry.is_err() && !is_marked(reader, root) {
            return Ok(Self::default());
        }
        let path = root.join(CONFIG_FILE);
        let source = Source::read(reader, &path, relative(here, &path), None).map_err(Usage)?;
        Self::parse(&source, programs_are_supplied).map_err(|error| error.into_usage(&source.path))
    }

    /// Returns the first error in the `hackbuild.toml` of the canonical folder `root`, with its
    /// position. Returns `None` if the file has no error, or cannot be read at all.
    pub fn find_error(reader: &Reader, root: &Path) -> Option<ConfigError> {
        let source =
            Source::read(reader, &root.join(CONFIG_FILE), CONFIG_FILE.into(), None).ok()?;
        match Self::parse(&source, false) {
            Ok(config) => ModelPlace::configured(reader, root, &config).err(),
            Err(error) => Some(error),
        }
    }

    fn parse(source: &Source, programs_are_supplied: bool) -> Result<Self, ConfigError> {
        let text = source.blob.text();
        let error_at =
            |(offset, message): (usize, String)| ConfigError::at(&text, offset, &message);
        let mut config: Self =
            toml::from_str(&text).map_err(|error| match wrong_format::error(&text) {
                Some(cause) => ConfigError {
                    line: cause.line,
                    column: cause.column,
                    message: cause.message,
                },
                None => ConfigError::at(
                    &text,
                    error.span().map_or(0, |span| span.start),
                    error.message(),
                ),
            })?;
        // A file with settings for `grade` must also be valid for the other commands.
        let allows_alternatives = programs_are_supplied
            || config.grade.is_some()
            || config.points.is_some()
            || config.student.is_some();
        frontend::check(&config.frontend, allows_alternatives).map_err(error_at)?;
        config.profiles =
            Profiles::read(&config.profile, config.scripts.as_ref()).map_err(error_at)?;
        config.text = text.into_owned();
        config.path = source.path.clone();
        Ok(config)
    }

    /// Returns the machine word of each mnemonic that `profile` defines, together with the error to
    /// report if the model does not decode that word.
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

    /// Parses the file again, for a command that has tables of its own.
    pub fn parse_as<T: DeserializeOwned>(&self) -> Result<T, Usage> {
        toml::from_str(&self.text).map_err(|error| {
            self.refuse(error.span().map_or(0, |span| span.start), error.message())
        })
    }

    /// Returns an error at the byte `offset` of the file.
    pub fn refuse(&self, offset: usize, message: &str) -> Usage {
        self.usage(self.error_at(offset, message))
    }

    pub(super) fn error_at(&self, offset: usize, message: &str) -> ConfigError {
        ConfigError::at(&self.text, offset, message)
    }

    pub(super) fn usage(&self, error: ConfigError) -> Usage {
        error.into_usage(&self.path)
    }
}

/// An error at a known position in `hackbuild.toml`. Lines and columns start at 1.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfigError {
    pub line: u32,
    pub column: u32,
    pub message: String,
}

impl ConfigError {
    fn at(text: &str, offset: usize, message: &str) -> Self {
        let before = &text[..offset];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            line: before.matches('\n').count() as u32 + 1,
            column: last_line.chars().count() as u32 + 1,
            message: message.into(),
        }
    }

    fn into_usage(self, path: &str) -> Usage {
        Usage(format!(
            "{path}:{}:{}: {}",
            self.line, self.column, self.message
        ))
    }
}
