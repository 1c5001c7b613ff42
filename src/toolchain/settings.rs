//! Everything that the toolchain takes from the environment.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, bail};

use super::archive::Archive;
use super::layout::Home;
use crate::sys;

/// Where a POSIX system keeps the programs that shell scripts take for granted.
const SYSTEM_PATH: [&str; 2] = ["/usr/bin", "/bin"];

#[derive(Clone, Debug)]
pub struct Settings {
    pub(super) home: Home,
    pub(super) sail: Option<PathBuf>,
    pub(super) source: Option<Source>,
    /// The official archive for this platform.
    pub(super) pin: Option<Archive>,
    /// The words of `CC`.
    pub(super) cc: Vec<OsString>,
    pub(super) path: SearchPath,
}

/// Where to install Sail from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Official,
    Debian,
    Archive(Archive),
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let mut settings = Self::from_variables(|name| env::var_os(name))?;
        settings.home.spare_probes = dirs::cache_dir().map(|cache| cache.join("hackbuild-probes"));
        Ok(settings)
    }

    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let home = variable("HACKBUILD_TOOLCHAIN_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::data_local_dir()?.join("hackbuild")))
            .context("there is no data folder for this user: set HACKBUILD_TOOLCHAIN_DIR")?;
        let path = variable("PATH").unwrap_or_default();
        let path = SearchPath(env::split_paths(&path).filter_map(|folder| absolute(folder).ok()).collect());
        let sail = variable("HACKBUILD_SAIL").map(|name| path.find(&name).map_or_else(|| absolute(&name), Ok));
        Ok(Self {
            home: Home::new(absolute(home)?),
            sail: sail.transpose()?,
            source: variable("HACKBUILD_SAIL_SOURCE").map(|text| Source::parse(&text)).transpose()?,
            pin: Archive::pinned(),
            cc: variable("CC").map(split_command).transpose()?.unwrap_or_default(),
            path,
        })
    }
}

impl Source {
    fn parse(text: &OsStr) -> Result<Self> {
        match text.to_str() {
            Some("official") => Ok(Self::Official),
            Some("debian") => Ok(Self::Debian),
            Some(name) => Archive::named(name).map(Self::Archive).context("HACKBUILD_SAIL_SOURCE is not valid"),
            None => bail!("HACKBUILD_SAIL_SOURCE is not valid UTF-8"),
        }
    }
}

/// Splits as a shell would, unless the whole text names a file.
fn split_command(text: OsString) -> Result<Vec<OsString>> {
    let words = match text.to_str() {
        Some(line) if !Path::new(line).is_file() => {
            let words = shlex::split(line).with_context(|| format!("CC has an unclosed quote: {line}"))?;
            words.into_iter().map(OsString::from).collect()
        }
        _ => vec![text],
    };
    // Tools run in scratch folders, where a relative path would mean something else.
    let anchored = |word: OsString| match Path::new(&word) {
        path if is_path(path) && path.exists() => Ok(absolute(path)?.into()),
        _ => Ok(word),
    };
    words.into_iter().map(anchored).collect()
}

fn is_path(name: &Path) -> bool {
    name.components().nth(1).is_some()
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && sys::is_executable(&metadata))
}

/// The folders of a `PATH`, all absolute.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(super) struct SearchPath(pub Vec<PathBuf>);

impl SearchPath {
    /// The program that a shell would start for `name`. Symbolic links are kept, since programs look at their name.
    pub fn find(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        let name = name.as_ref();
        if is_path(name) {
            return absolute(name).ok().filter(|path| is_program(path));
        }
        let name =
            if name.extension().is_none() { name.with_extension(env::consts::EXE_EXTENSION) } else { name.into() };
        self.0.iter().map(|folder| folder.join(&name)).find(|path| is_program(path))
    }

    /// Only the folders in which `programs` were found. Their order is kept, so each name finds the same program.
    pub fn narrowed_to(&self, programs: &[PathBuf]) -> Self {
        let is_used = |folder: &&PathBuf| programs.iter().any(|program| program.parent() == Some(folder));
        Self::with_system(self.0.iter().filter(is_used).cloned())
    }

    /// `folders`, then the system's own, each once.
    pub fn with_system(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut unique = Vec::new();
        for folder in folders.into_iter().chain(SYSTEM_PATH.map(PathBuf::from)) {
            if !unique.contains(&folder) {
                unique.push(folder);
            }
        }
        Self(unique)
    }

    /// The whole environment of a tool that searches these folders.
    pub fn environment(&self) -> Result<Vec<(OsString, OsString)>> {
        let path = env::join_paths(&self.0).with_context(|| format!("cannot make a PATH of {:?}", self.0))?;
        Ok(vec![("PATH".into(), path), ("LC_ALL".into(), "C".into())])
    }
}
