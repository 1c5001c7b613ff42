//! The layout of the toolchain folder. Nothing that is installed there contains an absolute path,
//! so the folder can be moved.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use hackbuild_engine::digest::Digest;
use serde::Serialize;

use super::source::Source;

pub const C_PLUGIN: &str = "sail_plugin_c.cmxs";

/// The folder in which hackbuild installs Sail and z3, and caches its probes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolchainFolder {
    root: PathBuf,
    /// The folder in which probes are saved if the toolchain folder is read-only.
    #[serde(skip)]
    pub fallback_probes: Option<PathBuf>,
}

impl ToolchainFolder {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            fallback_probes: None,
        }
    }

    pub fn lock(&self) -> PathBuf {
        self.root.join("install.lock")
    }

    pub fn staging(&self) -> PathBuf {
        self.root.join("install.staging")
    }

    /// Returns the folders in which probes are saved, in order of preference.
    pub fn probes(&self) -> impl Iterator<Item = PathBuf> {
        [self.root.join("probes")]
            .into_iter()
            .chain(self.fallback_probes.clone())
    }

    pub fn z3(&self) -> Prefix {
        Prefix(self.root.join("z3"))
    }

    pub fn sail(&self, source: &Source) -> Prefix {
        Prefix(self.root.join(match source {
            Source::Official => "sail-official".to_owned(),
            Source::Debian => "sail-debian".to_owned(),
            Source::Archive(archive) => format!(
                "sail-archive-{}",
                Digest::of(archive.name().as_bytes()).short()
            ),
        }))
    }

    /// Returns the Sail that was installed from `source`, if there is one. If `source` is `None`,
    /// this prefers the official release, then Debian's build, then the newest other archive.
    pub fn installed_sail(&self, source: Option<&Source>) -> Option<Prefix> {
        let candidates = match source {
            Some(source) => std::slice::from_ref(source),
            None => &[Source::Official, Source::Debian],
        };
        for candidate in candidates {
            let prefix = self.sail(candidate);
            if prefix.exists() {
                return Some(prefix);
            }
        }
        if source.is_some() {
            return None;
        }
        let entries = self.root.read_dir().ok()?.flatten();
        let archives = entries.filter(|entry| {
            let name = entry.file_name();
            name.to_string_lossy().starts_with("sail-archive-")
        });
        let newest = archives.max_by_key(|entry| entry.metadata().ok()?.modified().ok())?;
        Some(Prefix(newest.path()))
    }
}

/// The root folder of one install of Sail or z3. An install is renamed into place, so it is
/// complete if it exists.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prefix(pub PathBuf);

impl Prefix {
    /// Returns the prefix of a `path` that has the form `PREFIX/bin/NAME` or `PREFIX/share/NAME`.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().nth(2).map(|root| Self(root.into()))
    }

    pub fn exists(&self) -> bool {
        self.0.is_dir()
    }

    /// Returns the toolchain folder that contains this install.
    pub fn home(&self) -> Option<ToolchainFolder> {
        self.0
            .parent()
            .map(|root| ToolchainFolder::new(root.into()))
    }

    /// Returns the path at which a release archive has the program `name`.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(format!("{name}{EXE_SUFFIX}"))
    }

    /// Returns the script with which a user starts the program `name`.
    pub fn launcher(&self, name: &str) -> PathBuf {
        self.0
            .join("bin")
            .join(format!("{name}{}", crate::platform::LAUNCHER_EXTENSION))
    }

    /// Returns the real executable, which the launcher starts.
    pub fn executable(&self, name: &str) -> PathBuf {
        self.libexec().join(format!("{name}{EXE_SUFFIX}"))
    }

    /// Returns the folder that holds the real executable. For Debian's builds, the folder also
    /// holds the loader and the shared libraries.
    pub fn libexec(&self) -> PathBuf {
        self.0.join("libexec")
    }

    pub fn loader(&self) -> PathBuf {
        self.libexec().join("ld.so")
    }

    /// Returns the value for `SAIL_PLUGIN_DIR`.
    pub fn plugins(&self) -> PathBuf {
        self.0.join("plugins")
    }

    /// Returns the folder in which Sail's own installer puts the plugins.
    pub fn stock_plugins(&self) -> PathBuf {
        self.0.join("share/libsail/plugins")
    }

    /// Returns the value for `SAIL_DIR`.
    pub fn share(&self) -> PathBuf {
        self.0.join("share/sail")
    }

    pub fn library(&self) -> PathBuf {
        self.share().join("lib")
    }
}

/// Returns whether a file in Sail's `lib` folder is needed for `$include` or for the C runtime.
/// Other files are not installed, because every run costs one `stat` for each file.
pub fn is_library_source(name: &Path) -> bool {
    let is_top = name.parent() == Some(Path::new(""));
    name.extension().is_some_and(|extension| {
        extension == "sail" || (is_top && (extension == "c" || extension == "h"))
    })
}
