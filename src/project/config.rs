//! `hackbuild.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::frontend::{self, FrontendConfig};
use super::reader::Reader;
use super::source::Source;
use super::usage::Usage;

pub const CONFIG_FILE: &str = "hackbuild.toml";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub model: Option<ModelConfig>,
    pub remote: Option<RemoteConfig>,
    #[serde(default)]
    pub frontend: BTreeMap<toml::Spanned<String>, FrontendConfig>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// Relative to the project root, which is the default.
    pub root: Option<PathBuf>,
    /// The folder of the project files, relative to `root`.
    pub projects: Option<PathBuf>,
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
    pub(super) fn read(reader: &Reader, root: &Path) -> Result<Self, Usage> {
        if reader.locate(root, CONFIG_FILE).entry.is_err() {
            return Ok(Self::default());
        }
        let source = Source::read(reader, &root.join(CONFIG_FILE), CONFIG_FILE.into(), None).map_err(Usage)?;
        let text = source.blob.text();
        let refuse = |offset: usize, message: &str| {
            let (line, last) = text[..offset].split('\n').enumerate().last().unwrap_or_default();
            Usage(format!("{CONFIG_FILE}:{}:{}: {message}", line + 1, last.chars().count() + 1))
        };
        let config: Self = toml::from_str(&text)
            .map_err(|error| refuse(error.span().map_or(0, |span| span.start), error.message()))?;
        frontend::check(&config.frontend).map_err(|(offset, message)| refuse(offset, &message))?;
        Ok(config)
    }
}
