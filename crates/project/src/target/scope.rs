//! The settings that the targets of one argument share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::frontend::Frontends;
use crate::{Profiles, Project, Reader};

/// The settings that the targets of one argument share, including the folders that they may read.
pub(crate) struct Scope {
    pub(super) reader: Reader,
    pub(super) root: PathBuf,
    pub(super) frontends: Frontends,
    pub(super) profiles: Profiles,
    /// The folder that the user named. The targets may read from this folder and from the root.
    pub(super) folder: PathBuf,
    /// Whether a search found the targets. If so, a target that is a link must lead into an allowed
    /// folder.
    pub(super) found: bool,
    pub(super) programs_are_supplied: bool,
    pub(super) library: Option<PathBuf>,
    /// Whether a VM program runs on the VM even if there is a translator.
    pub(super) forces_vm: bool,
}

impl Scope {
    pub fn found_in(project: &Project, folder: &Path) -> Arc<Self> {
        Arc::new(Self {
            found: true,
            ..Self::new(project, folder)
        })
    }

    pub fn named_in(project: &Project, folder: &Path) -> Arc<Self> {
        Arc::new(Self::new(project, folder))
    }

    fn new(project: &Project, folder: &Path) -> Self {
        let reader = project.reader.without_recording();
        Self {
            reader,
            root: project.root.clone(),
            frontends: project.frontends().clone(),
            profiles: project.config.profiles.clone(),
            folder: folder.into(),
            found: false,
            programs_are_supplied: project.supplied_folder().is_some(),
            library: project.config.vm.library.clone(),
            forces_vm: project.forces_vm,
        }
    }

    /// Returns the folders from which the targets may read.
    pub(super) fn allowed(&self) -> [&Path; 2] {
        [&self.root, &self.folder]
    }
}
