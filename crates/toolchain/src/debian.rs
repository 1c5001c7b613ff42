//! Installs Sail and z3 from the signed packages of Debian unstable.
//!
//! apt runs with its own private state, so it needs no root access and does not change the system.
//! These builds need a newer C library than most systems have, so that library is installed with
//! them.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{io, thread};

use anyhow::{Context, Result, anyhow};
use hackbuild_engine::sys;

use super::environment::Environment;
use super::layout::{C_PLUGIN, Prefix, is_library_source};
use super::process::{self, DOWNLOAD_TIMEOUT, LOCAL_TIMEOUT};
use super::progress::{Progress, downloading};
use super::search_path::SearchPath;

const PUBLIC_MIRROR: &str = "http://deb.debian.org/debian/";
const KEYRINGS: [&str; 2] = [
    "/usr/share/keyrings/debian-archive-keyring.gpg",
    "/usr/share/keyrings/debian-archive-keyring.pgp",
];

/// The packages that each program needs, and the shared libraries from those packages that the
/// program loads.
const SAIL_PACKAGES: [&str; 4] = ["sail-ocaml", "libsail-ocaml-dev", "libc6", "libgmp10"];
const SAIL_LIBRARIES: [&str; 3] = ["libc.so.6", "libm.so.6", "libgmp.so.10"];
const Z3_PACKAGES: [&str; 4] = ["z3", "libc6", "libstdc++6", "libgcc-s1"];
const Z3_LIBRARIES: [&str; 4] = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"];

/// apt reads this after the system's configuration. The system's proxies and credentials still
/// apply, but its hooks are cleared so that they do not run.
const CONFIGURATION: &str = r#"
#clear APT::Update;
#clear APT::Architectures;
#clear APT::Default-Release;
APT::Update::Error-Mode "any";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::GzipIndexes "false";
Acquire::Retries "2";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
"#;

/// A private apt setup that has a fresh index of Debian unstable.
pub struct Debian<'a> {
    apt_get: PathBuf,
    dpkg_deb: PathBuf,
    scratch: PathBuf,
    progress: &'a dyn Progress,
}

impl<'a> Debian<'a> {
    /// Sets up apt in `scratch`, and downloads the package index.
    pub fn connect(
        environment: &Environment,
        scratch: &Path,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let path = SearchPath::with_system(environment.path.0.clone());
        let find = |name| {
            path.find(name)
                .with_context(|| format!("Debian's packages need {name}, which is not here"))
        };
        let debian = Self {
            apt_get: find("apt-get")?,
            dpkg_deb: find("dpkg-deb")?,
            scratch: scratch.into(),
            progress,
        };
        for folder in ["lists/partial", "archives/partial", "empty"] {
            fs_err::create_dir_all(scratch.join(folder))?;
        }
        fs_err::write(scratch.join("apt.conf"), CONFIGURATION)?;
        fs_err::write(scratch.join("nothing"), "")?;

        // apt cannot use a keyring whose path contains a space, and the toolchain folder's path may
        // contain one.
        let keys = tempfile::tempdir()?;
        let keyring = match KEYRINGS.into_iter().map(PathBuf::from).find(|path| path.is_file()) {
            Some(keyring) => keyring,
            None => debian.fetch_keyring(keys.path()).context(
                "Debian's signing keys are missing; install them with `sudo apt-get install debian-archive-keyring`",
            )?,
        };
        match debian
            .configured_mirror()
            .filter(|mirror| mirror != PUBLIC_MIRROR)
        {
            // A private mirror may not carry Debian unstable, so the public mirror is the fallback.
            Some(mirror) => debian
                .update(&mirror, &keyring)
                .or_else(|_| debian.update(PUBLIC_MIRROR, &keyring)),
            None => debian.update(PUBLIC_MIRROR, &keyring),
        }?;
        Ok(debian)
    }

    /// Downloads and unpacks Sail and z3, each into its own prefix. A program whose prefix is
    /// `None` is skipped.
    pub fn unpack(&self, sail: Option<&Prefix>, z3: Option<&Prefix>) -> Result<()> {
        let mut packages = [sail.map(|_| SAIL_PACKAGES), z3.map(|_| Z3_PACKAGES)]
            .into_iter()
            .flatten()
            .flatten()
            .collect::<Vec<_>>();
        packages.sort_unstable();
        packages.dedup();
        self.progress
            .note(&format!("downloading {}", packages.join(", ")));
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let mut download = self.apt("download");
        download.args(&packages).current_dir(&folder);
        downloading(folder.path(), self.progress, || {
            process::run(&mut download, DOWNLOAD_TIMEOUT, self.progress)
        })?;

        self.progress.note("unpacking the packages");
        let destinations = |member: &Path| {
            let for_sail = sail.and_then(|prefix| sail_destination(prefix, member));
            for_sail
                .into_iter()
                .chain(
                    z3.and_then(|prefix| program_destination(prefix, "z3", &Z3_LIBRARIES, member)),
                )
                .collect()
        };
        let files = fs_err::read_dir(folder.path())?
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>>>()?;
        thread::scope(|scope| {
            let workers: Vec<_> = files
                .iter()
                .map(|file| scope.spawn(|| self.extract(file, &destinations)))
                .collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| anyhow!("unpacking panicked"))?)
        })
    }

    /// Returns the Debian mirror that the system's apt uses, if there is one.
    fn configured_mirror(&self) -> Option<String> {
        let mut list = Command::new(&self.apt_get);
        list.args([
            "indextargets",
            "--no-release-info",
            "--format",
            "$(REPO_URI) $(COMPONENT)",
        ]);
        let printed = process::run(&mut list, LOCAL_TIMEOUT, self.progress).ok()?;
        let mut mirrors = printed
            .stdout
            .lines()
            .filter_map(|line| line.strip_suffix(" main"));
        mirrors
            .find(|mirror| mirror.ends_with("/debian/"))
            .map(str::to_owned)
    }

    /// Downloads Debian's signing keys from the system's own signed repositories. This is needed on
    /// systems such as Ubuntu, where the keys are not installed.
    fn fetch_keyring(&self, folder: &Path) -> Result<PathBuf> {
        self.progress.note("downloading Debian's signing keys");
        let mut download = Command::new(&self.apt_get);
        download.args([
            "-qq",
            "-o",
            "APT::Sandbox::User=root",
            "download",
            "debian-archive-keyring",
        ]);
        process::run(
            download.current_dir(folder),
            DOWNLOAD_TIMEOUT,
            self.progress,
        )?;
        let package = fs_err::read_dir(folder)?
            .next()
            .context("apt-get downloaded nothing")??
            .path();
        let keyring = folder.join("debian.gpg");
        let is_keyring = |member: &Path| {
            member
                .file_stem()
                .is_some_and(|stem| stem == "debian-archive-keyring")
        };
        self.extract(&package, &|member| {
            if is_keyring(member) {
                vec![keyring.clone()]
            } else {
                Vec::new()
            }
        })?;
        Ok(keyring)
    }

    fn update(&self, mirror: &str, keyring: &Path) -> Result<()> {
        self.progress
            .note("reading the package index of Debian unstable");
        let source = format!(
            "deb [signed-by={} target=Packages] {mirror} sid main\n",
            keyring.display()
        );
        fs_err::write(self.scratch.join("sources.list"), source)?;
        let lists = self.scratch.join("lists");
        let update = || process::run(&mut self.apt("update"), DOWNLOAD_TIMEOUT, self.progress);
        downloading(&lists, self.progress, update)
            .map(drop)
            .context("cannot read Debian's index (this needs the network and a recent debian-archive-keyring)")
    }

    fn apt(&self, action: &str) -> Command {
        let mut command = Command::new(&self.apt_get);
        command
            .arg("-qq")
            .arg("-c")
            .arg(self.scratch.join("apt.conf"));
        for (option, name) in [
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::sourceparts", "empty"),
            ("Dir::Etc::preferences", "nothing"),
            ("Dir::Etc::preferencesparts", "empty"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "nothing"),
            ("Dir::Cache", ""),
        ] {
            command
                .arg("-o")
                .arg(format!("{option}={}", self.scratch.join(name).display()));
        }
        command.arg(action);
        command
    }

    /// Writes each regular file of `package` to the paths that `destinations` returns for it. Most
    /// files have no such path and are skipped.
    fn extract(
        &self,
        package: &Path,
        destinations: &(dyn Fn(&Path) -> Vec<PathBuf> + Sync),
    ) -> Result<()> {
        let mut command = Command::new(&self.dpkg_deb);
        command.arg("--fsys-tarfile").arg(package);
        let copy =
            |stream| copy_members(io::BufReader::with_capacity(1 << 16, stream), destinations);
        process::stream(command, self.progress, copy)
            .with_context(|| format!("cannot unpack {}", package.display()))
    }
}

fn copy_members(
    mut stream: impl io::Read,
    destinations: &dyn Fn(&Path) -> Vec<PathBuf>,
) -> Result<()> {
    for entry in tar::Archive::new(&mut stream).entries()? {
        let mut entry = entry?;
        let member: PathBuf = entry
            .path()?
            .components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .collect();
        let destinations = destinations(&member);
        if destinations.is_empty() || !entry.header().entry_type().is_file() {
            continue;
        }
        let mut bytes = Vec::new();
        io::copy(&mut entry, &mut bytes)?;
        for destination in destinations {
            fs_err::create_dir_all(destination.parent().unwrap_or(&destination))?;
            fs_err::write(&destination, &bytes)?;
            if entry.header().mode()? & 0o100 != 0 {
                sys::make_executable(&destination)?;
            }
        }
    }
    // dpkg-deb fails if the padding at the end of its output is not read.
    io::copy(&mut stream, &mut io::sink())?;
    Ok(())
}

/// Returns where a `member` of a package belongs in Sail's prefix, or `None` if the member is not
/// needed.
fn sail_destination(prefix: &Prefix, member: &Path) -> Option<PathBuf> {
    if member.ends_with(C_PLUGIN) {
        return Some(prefix.plugins().join(C_PLUGIN));
    }
    let Some(library) = member
        .ancestors()
        .find(|folder| folder.ends_with("sail/lib"))
    else {
        return program_destination(prefix, "sail", &SAIL_LIBRARIES, member);
    };
    let name = member.strip_prefix(library).ok()?;
    if is_library_source(name) {
        Some(prefix.library().join(name))
    } else {
        None
    }
}

/// Returns where a `member` of a package belongs, if the member is `program`, the loader or one of
/// `libraries`. A library is stored under the name by which it is loaded, rather than as a
/// versioned file and a symbolic link.
fn program_destination(
    prefix: &Prefix,
    program: &str,
    libraries: &[&str],
    member: &Path,
) -> Option<PathBuf> {
    let name = member.file_name()?.to_str()?;
    if member == Path::new("usr/bin").join(program) {
        return Some(prefix.executable(program));
    }
    if !member.starts_with("usr/lib") {
        return None;
    }
    if name.starts_with("ld-linux") {
        return Some(prefix.loader());
    }
    let library = libraries
        .iter()
        .find(|library| name.starts_with(**library))?;
    Some(prefix.libexec().join(library))
}
