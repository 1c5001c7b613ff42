//! Installs Sail and z3. Only one process installs at a time. Each tool is unpacked in a staging
//! folder and tested there, and is then renamed into place.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hackbuild_engine::sys::{self, Lock};
use hackbuild_formats::bundled::BundledSail;
use hackbuild_formats::driver;
use hackbuild_formats::profile::Profile;

use super::debian::Debian;
use super::environment::Environment;
use super::inventory::Inventory;
use super::layout::Prefix;
use super::progress::Progress;
use super::sail::{self, SUPPORTED_VERSIONS};
use super::source::{Archive, PINNED_VERSION, Source};
use super::{advice, archive};

const TRIAL: &str = include_str!("trial.sail");
pub const INSTALL_MANUALLY: &str = "install Sail yourself and set HACKBUILD_SAIL to its executable";

/// Installs the Sail that the environment asks for, unless another process has just installed it.
pub fn sail(
    environment: &Environment,
    bundled: BundledSail,
    progress: &dyn Progress,
) -> Result<Prefix> {
    let installer = Installer::lock(environment, progress)?;
    if let Some(prefix) = environment.home.installed_sail(environment.source.as_ref()) {
        return Ok(prefix);
    }
    if let Some(source) = &environment.source {
        return installer.sail(source, bundled);
    }
    // With no source named, Linux falls back from the official release to Debian's build.
    let official = match installer.sail(&Source::Official, bundled) {
        Err(error) if cfg!(target_os = "linux") => error,
        outcome => return outcome,
    };
    progress.note(&format!(
        "the official release is not to be had: {official:#}"
    ));
    installer.sail(&Source::Debian, bundled).map_err(|debian| {
        anyhow!(
            "neither source can be had\n  \
             official release: {official:#}\n  \
             Debian's package: {debian:#}\n\
             Set HACKBUILD_SAIL_SOURCE to a copy of the official archive, or {INSTALL_MANUALLY}."
        )
    })
}

/// Installs z3, unless another process has just installed it.
pub fn z3(environment: &Environment, progress: &dyn Progress) -> Result<()> {
    let installer = Installer::lock(environment, progress)?;
    if environment.home.z3().exists() {
        Ok(())
    } else {
        installer.z3()
    }
}

/// Holds the install lock. The operating system releases that lock however the process ends.
struct Installer<'a> {
    environment: &'a Environment,
    progress: &'a dyn Progress,
    _lock: Lock,
}

impl<'a> Installer<'a> {
    fn lock(environment: &'a Environment, progress: &'a dyn Progress) -> Result<Self> {
        let path = environment.home.lock();
        let lock = match Lock::take_before(&path, Instant::now()).transpose() {
            Some(outcome) => outcome,
            None => {
                progress.note("waiting for another hackbuild to finish installing");
                Lock::take(&path)
            }
        };
        let lock =
            lock.context("cannot install into the toolchain folder (HACKBUILD_TOOLCHAIN_DIR)")?;
        let installer = Self {
            environment,
            progress,
            _lock: lock,
        };
        installer.remove_staging();
        Ok(installer)
    }

    /// Removes the staging folder. This may fail while the child processes of a killed install are
    /// still writing there. That is harmless, because each install has its own subfolder.
    fn remove_staging(&self) {
        fs_err::remove_dir_all(self.environment.home.staging()).ok();
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        fs_err::create_dir_all(self.environment.home.staging())?;
        Ok(tempfile::tempdir_in(self.environment.home.staging())?)
    }

    fn sail(&self, source: &Source, bundled: BundledSail) -> Result<Prefix> {
        let scratch = self.scratch()?;
        let staged = match (source, &self.environment.pin) {
            (Source::Archive(archive), _) | (Source::Official, Some(archive)) => {
                self.stage_archive(archive, scratch.path())
            }
            (Source::Official, None) => {
                bail!("there is no official build for this platform; {INSTALL_MANUALLY}")
            }
            (Source::Debian, _) => self.stage_debian(scratch.path()),
        }?;
        write_launcher(&staged, "sail")?;
        let version = self.try_sail(&staged, scratch.path(), bundled)?;
        let prefix = self.environment.home.sail(source);
        hackbuild_engine::files::rename(&staged.0, &prefix.0)?;
        self.progress.note(&format!(
            "installed Sail {version} in {}",
            prefix.0.display()
        ));
        Ok(prefix)
    }

    fn stage_archive(&self, archive: &Archive, scratch: &Path) -> Result<Prefix> {
        let staged = archive::unpack(archive, scratch, self.progress)?;
        if self.lacks_z3(&staged) {
            self.z3()?;
        }
        Ok(staged)
    }

    fn stage_debian(&self, scratch: &Path) -> Result<Prefix> {
        let note = format!(
            "taking Debian's build of Sail ({SUPPORTED_VERSIONS}) instead of the pinned {PINNED_VERSION}"
        );
        self.progress.note(&note);
        let staged = Prefix(scratch.join("sail"));
        let z3 = if self.lacks_z3(&staged) {
            Some(Prefix(scratch.join("z3")))
        } else {
            None
        };
        let debian = Debian::connect(self.environment, scratch, self.progress)?;
        debian.unpack(Some(&staged), z3.as_ref())?;
        if let Some(z3) = &z3 {
            self.accept_z3(z3)?;
        }
        Ok(staged)
    }

    fn lacks_z3(&self, staged: &Prefix) -> bool {
        sail::Choice::installed(self.environment, staged.clone())
            .z3(Some(staged), &mut Inventory::default())
            .is_none()
    }

    fn z3(&self) -> Result<()> {
        let install = || {
            self.progress
                .note("z3 is not on PATH: taking Debian's build");
            let scratch = self.scratch()?;
            let staged = Prefix(scratch.path().join("z3"));
            Debian::connect(self.environment, scratch.path(), self.progress)?
                .unpack(None, Some(&staged))?;
            self.accept_z3(&staged)
        };
        install().with_context(|| {
            format!(
                "Sail needs z3, which could not be fetched; {}",
                advice::install(advice::Z3)
            )
        })
    }

    /// Tests a staged z3, and moves it into place.
    fn accept_z3(&self, staged: &Prefix) -> Result<()> {
        write_launcher(staged, "z3")?;
        let version = sail::add_z3(&staged.bin("z3"), &mut Inventory::default(), self.progress)?;
        let prefix = self.environment.home.z3();
        hackbuild_engine::files::rename(&staged.0, &prefix.0)?;
        self.progress
            .note(&format!("installed z3 {version} in {}", prefix.0.display()));
        Ok(())
    }

    /// Compiles the bundled model and a small program to C, as a build does, and returns Sail's
    /// version.
    fn try_sail(&self, staged: &Prefix, scratch: &Path, bundled: BundledSail) -> Result<String> {
        self.progress.note("trying Sail on a small program");
        let choice = sail::Choice::installed(self.environment, staged.clone());
        let launch = choice.launch(
            choice
                .z3(Some(staged), &mut Inventory::default())
                .as_deref(),
        )?;
        let printed = launch
            .run(scratch, &["--version"], self.progress)
            .context("this Sail does not run here")?;
        let version = sail::version_number(printed.first_line())?;
        ensure!(
            sail::is_supported(version),
            "this is Sail {version}, and hackbuild needs {SUPPORTED_VERSIONS}"
        );
        for (name, content) in bundled.model_files() {
            fs_err::write(scratch.join(name), content)?;
        }
        // These answers do not cover the trial's own function, so the trial still exercises z3.
        fs_err::write(scratch.join("sail_smt_cache"), bundled.known_z3_answers())?;
        fs_err::write(scratch.join("trial.sail"), TRIAL)?;
        fs_err::write(
            scratch.join("trial.sail_project"),
            driver::project(Profile::COURSE, &["trial.sail"]),
        )?;
        let model = Profile::COURSE.project_file();
        let projects = [
            "--all-modules",
            "--project",
            &model,
            "--project",
            "trial.sail_project",
        ];
        let compiled = launch.run(
            scratch,
            &[
                &projects[..],
                &["--no-color", "--no-warn", "-O", "-c", "-o", "trial"],
            ]
            .concat(),
            self.progress,
        );
        compiled.context("this Sail cannot compile a small program")?;
        ensure!(
            scratch.join("trial.c").is_file(),
            "this Sail wrote no C for a small program"
        );
        ensure!(
            staged.library().join("sail.c").is_file(),
            "this Sail lacks its C runtime"
        );
        Ok(version.to_owned())
    }
}

impl Drop for Installer<'_> {
    fn drop(&mut self) {
        self.remove_staging();
    }
}

fn write_launcher(prefix: &Prefix, name: &str) -> Result<()> {
    hackbuild_engine::files::write_new(
        &prefix.launcher(name),
        crate::platform::LAUNCHER_SCRIPT.as_bytes(),
    )?;
    Ok(sys::make_executable(&prefix.launcher(name))?)
}
