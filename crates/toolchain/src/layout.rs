//! Where things are in the toolchain folder. Nothing installed there holds an absolute path.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::source::Source;
use hackbuild_engine::digest::Digest;

pub const C_PLUGIN: &str = "sail_plugin_c.cmxs";

/// The toolchain folder.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Home {
    root: PathBuf,
    /// Where probes go when the folder is read-only.
    #[serde(skip)]
    pub spare_probes: Option<PathBuf>,
}

impl Home {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            spare_probes: None,
        }
    }

    pub fn lock(&self) -> PathBuf {
        self.root.join("install.lock")
    }

    pub fn staging(&self) -> PathBuf {
        self.root.join("install.staging")
    }

    /// The folders for probes, best first.
    pub fn probes(&self) -> impl Iterator<Item = PathBuf> {
        [self.root.join("probes")]
            .into_iter()
            .chain(self.spare_probes.clone())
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

    /// The Sail from `source`, if it is there. With no source: the official one, Debian's, or the newest other.
    pub fn installed_sail(&self, source: Option<&Source>) -> Option<Prefix> {
        let installed = |source: &Source| Some(self.sail(source)).filter(Prefix::exists);
        if let Some(source) = source {
            return installed(source);
        }
        installed(&Source::Official)
            .or_else(|| installed(&Source::Debian))
            .or_else(|| {
                let entries = self.root.read_dir().ok()?.flatten();
                let archives = entries.filter(|entry| {
                    entry
                        .file_name()
                        .to_string_lossy()
                        .starts_with("sail-archive-")
                });
                let newest = archives.max_by_key(|entry| {
                    entry
                        .metadata()
                        .and_then(|metadata| metadata.modified())
                        .ok()
                });
                newest.map(|entry| Prefix(entry.path()))
            })
    }
}

/// One install, of Sail or of z3. It arrives by rename, so if it exists it is whole.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prefix(pub PathBuf);

impl Prefix {
    /// The install that holds `bin/NAME` or `share/NAME`.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().nth(2).map(|root| Self(root.into()))
    }

    pub fn exists(&self) -> bool {
        self.0.is_dir()
    }

    /// The toolchain folder that this install is in.
    pub fn home(&self) -> Option<Home> {
        self.0.parent().map(|root| Home::new(root.into()))
    }

    /// Where an archive has a program.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.0.join("bin").join(format!("{name}{EXE_SUFFIX}"))
    }

    /// What a person starts.
    pub fn launcher(&self, name: &str) -> PathBuf {
        self.0
            .join("bin")
            .join(format!("{name}{}", crate::platform::LAUNCHER_EXTENSION))
    }

    /// What the launcher starts.
    pub fn executable(&self, name: &str) -> PathBuf {
        self.libexec().join(format!("{name}{EXE_SUFFIX}"))
    }

    /// The real executable and, for Debian's builds, its loader and libraries.
    pub fn libexec(&self) -> PathBuf {
        self.0.join("libexec")
    }

    pub fn loader(&self) -> PathBuf {
        self.libexec().join("ld.so")
    }

    /// `SAIL_PLUGIN_DIR`.
    pub fn plugins(&self) -> PathBuf {
        self.0.join("plugins")
    }

    /// Where Sail's own installer puts the plugins.
    pub fn stock_plugins(&self) -> PathBuf {
        self.0.join("share/libsail/plugins")
    }

    /// `SAIL_DIR`.
    pub fn share(&self) -> PathBuf {
        self.0.join("share/sail")
    }

    pub fn library(&self) -> PathBuf {
        self.share().join("lib")
    }
}

/// Whether a file in Sail's `lib` serves `$include` or the C runtime. Every run pays a `stat` for each one kept.
pub fn is_library_source(name: &Path) -> bool {
    let is_top = name.parent() == Some(Path::new(""));
    name.extension().is_some_and(|extension| {
        extension == "sail" || (is_top && (extension == "c" || extension == "h"))
    })
}
