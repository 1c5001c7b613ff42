//! The environment variables that decide which tools are used.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};

use super::layout::ToolchainFolder;
use super::search_path::SearchPath;
use super::source::{Archive, Source};

/// The settings that the toolchain takes from the environment.
#[derive(Clone, Debug)]
pub struct Environment {
    pub(super) home: ToolchainFolder,
    pub(super) sail: Option<PathBuf>,
    pub(super) source: Option<Source>,
    /// The archive of Sail's official release for this platform, if there is one.
    pub(super) pin: Option<Archive>,
    /// The value of `CC`, split into words.
    pub(super) cc: Vec<OsString>,
    pub(super) path: SearchPath,
}

impl Environment {
    /// Reads the environment of this process.
    pub fn from_env() -> Result<Self> {
        let environment = Self::from_variables(|name| env::var_os(name))?;
        let fallback = dirs::cache_dir().map(|cache| cache.join("hackbuild-probes"));
        Ok(environment.with_fallback_probe_folder(fallback))
    }

    /// Sets the folder in which probes are saved if the toolchain folder is read-only.
    pub fn with_fallback_probe_folder(mut self, folder: Option<PathBuf>) -> Self {
        self.home.fallback_probes = folder;
        self
    }

    /// Replaces the archive that counts as Sail's official release. `name` is a path or a URL, with
    /// an optional `#sha256=HEX`. With `None`, this platform has no official release.
    pub fn with_official_archive(mut self, name: Option<&str>) -> Result<Self> {
        self.pin = name.map(Archive::named).transpose()?;
        Ok(self)
    }

    /// Builds an environment from the variables that `variable` returns. An empty variable counts
    /// as unset.
    pub fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let home = variable("HACKBUILD_TOOLCHAIN_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::data_local_dir()?.join("hackbuild")))
            .context("there is no data folder for this user: set HACKBUILD_TOOLCHAIN_DIR")?;
        let path = SearchPath::parse(&variable("PATH").unwrap_or_default());
        let sail = variable("HACKBUILD_SAIL")
            .map(|name| path.find(&name).map_or_else(|| absolute(&name), Ok));
        Ok(Self {
            home: ToolchainFolder::new(absolute(home)?),
            sail: sail.transpose()?,
            source: variable("HACKBUILD_SAIL_SOURCE")
                .map(|text| Source::parse(&text))
                .transpose()?,
            pin: Archive::pinned(),
            cc: variable("CC")
                .map(split_command)
                .transpose()?
                .unwrap_or_default(),
            path,
        })
    }
}

/// Splits `text` into words as a shell would, unless the whole text is the name of a file.
fn split_command(text: OsString) -> Result<Vec<OsString>> {
    let words = match text.to_str() {
        Some(line) if !Path::new(line).is_file() => {
            let words = shlex::split(&line.replace(std::path::MAIN_SEPARATOR, "/"))
                .with_context(|| format!("CC has an unclosed quote: {line}"))?;
            words.into_iter().map(OsString::from).collect()
        }
        _ => vec![text],
    };
    // Tools run in scratch folders, where a relative path would mean something else. So relative
    // paths are made absolute.
    let anchored = |word: OsString| match Path::new(&word) {
        path if path.components().count() > 1 && path.exists() => Ok(absolute(path)?.into()),
        _ => Ok(word),
    };
    words.into_iter().map(anchored).collect()
}
