//! Installs and identifies Sail, z3 and the C compiler, and finds the input files of a Sail model.
//!
//! A tool is identified by a *probe*, which runs the tool, finds its files and hashes them. Probes
//! are cached. Once everything is installed and probed, [`Toolchain::resolve`] costs two small
//! reads and one `stat` for each file.

pub mod advice;
mod archive;
mod compiler;
mod debian;
mod dependencies;
mod environment;
mod install;
mod install_folder;
mod inventory;
mod layout;
pub mod model_inputs;
mod platform;
mod probe_cache;
mod process;
mod programs;
mod progress;
mod sail;
mod search_path;
mod source;
mod status;
mod tool;

use anyhow::{Context, Result};
pub use compiler::Compiler;
pub use dependencies::{Dependencies, canonical};
pub use environment::Environment;
use hackbuild_formats::bundled::BundledSail;
pub use install_folder::{Fingerprint, InstallFolder, Scan};
use inventory::Stamps;
pub use platform::{C_SHIM, LINK_FLAGS};
pub use programs::Programs;
pub use progress::{Progress, Silent};
pub use sail::Sail;
pub use status::{Status, show};
pub use tool::Tool;

#[derive(Debug, thiserror::Error)]
#[error("cannot install Sail")]
pub struct NotInstalled;

/// The tools of a build, ready to run.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub sail: Sail,
    pub cc: Compiler,
    environment: Environment,
    choices: (sail::Choice, compiler::Choice),
    stamps: [Stamps; 2],
}

impl Toolchain {
    /// Finds and identifies the tools. Sail and z3 are installed on first use.
    pub fn resolve(
        environment: &Environment,
        bundled: BundledSail,
        progress: &dyn Progress,
    ) -> Result<Self> {
        // The compiler is looked for first, so that the user does not wait for a download only to
        // learn that there is no compiler.
        let cc_choice = compiler::Choice::new(environment)?;
        let sail_choice = match sail::Choice::new(environment) {
            Some(choice) => choice,
            None => sail::Choice::installed(
                environment,
                install::sail(environment, bundled, progress).context(NotInstalled)?,
            ),
        };
        let (sail, sail_stamps) = match sail_choice.identify(progress) {
            Err(error) if error.is::<sail::NoZ3>() => {
                install::z3(environment, progress)?;
                sail_choice.identify(progress)
            }
            outcome => outcome,
        }?;
        let (cc, cc_stamps) = cc_choice.identify(&environment.home, &sail, progress)?;
        let choices = (sail_choice, cc_choice);
        let stamps = [sail_stamps, cc_stamps];
        Ok(Self {
            sail,
            cc,
            environment: environment.clone(),
            choices,
            stamps,
        })
    }

    /// Returns whether Sail is already available, so that resolving would not download it.
    pub fn is_installed(environment: &Environment) -> bool {
        sail::Choice::new(environment).is_some()
    }

    /// Returns whether resolving again would give the same tools. This reads the content of no file
    /// and starts no process.
    pub fn is_current(&self) -> bool {
        self.stamps.iter().all(Stamps::are_current)
            && sail::Choice::new(&self.environment).is_some_and(|choice| choice == self.choices.0)
            && compiler::Choice::new(&self.environment).is_ok_and(|choice| choice == self.choices.1)
    }
}

/// The repository's `sail` folder, which the root package embeds in the real program.
#[cfg(test)]
const TEST_SAIL: hackbuild_formats::bundled::BundledSail =
    hackbuild_formats::bundled::BundledSail::new(&include_dir::include_dir!(
        "$CARGO_MANIFEST_DIR/../../sail"
    ));
