//! Chooses a Sail and its z3, and finds the files that they consist of.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hackbuild_engine::digest::Blob;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::environment::Environment;
use super::inventory::{Inventory, Stamps};
use super::layout::{C_PLUGIN, Prefix, ToolchainFolder};
use super::process::Launch;
use super::progress::Progress;
use super::search_path::SearchPath;
use super::tool::{self, Tool};
use super::{advice, probe_cache};

pub const SUPPORTED_VERSIONS: &str = "0.20.x from 0.20.2";

/// A Sail compiler that has been identified.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sail {
    /// The files of this tool include the files of z3.
    pub tool: Tool,
    /// Whether this Sail accepts `--dsequential`. Without that option, such a Sail generates
    /// different C from run to run.
    pub sequential: bool,
    /// The names of the C runtime's sources and headers, sorted.
    pub runtime: Vec<String>,
    /// Sail's `lib` folder.
    pub library: PathBuf,
    /// The program that a user runs to start this Sail by hand.
    pub launcher: PathBuf,
    pub(super) z3_version: String,
}

impl Sail {
    /// Reads a file of the C runtime, such as `rts.h`. Fails if the file has changed since Sail was
    /// identified.
    pub fn runtime_file(&self, name: &str) -> Result<Blob> {
        let file = self.tool.file(&format!("lib/{name}"));
        let file =
            file.with_context(|| format!("Sail has no {name} in {}", self.library.display()))?;
        file.read()
    }

    /// Returns the z3 that Sail uses, as a tool that can be started directly. The tool has Sail's
    /// identity, which covers z3.
    pub fn solver(&self) -> Tool {
        let command = self
            .tool
            .file("z3-command")
            .or(self.tool.file("z3"))
            .expect("Sail's files include z3");
        let program = command.path.clone();
        let version = self.z3_version.clone();
        let env = self.tool.env.clone();
        Tool {
            program,
            args: Vec::new(),
            env,
            version,
            identity: self.tool.identity,
            files: Vec::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("z3 is not on PATH")]
pub struct NoZ3;

/// The Sail that the environment selects. It is determined without starting any process.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    provider: Provider,
    z3_on_path: Option<PathBuf>,
    home: ToolchainFolder,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
enum Provider {
    /// A Sail that hackbuild installed.
    Installed(Prefix),
    /// The program that `HACKBUILD_SAIL` names.
    External(PathBuf),
}

impl Choice {
    /// Returns `None` if Sail still has to be installed.
    pub fn new(environment: &Environment) -> Option<Self> {
        let provider = match &environment.sail {
            Some(program) => Provider::External(program.clone()),
            None => Provider::Installed(
                environment
                    .home
                    .installed_sail(environment.source.as_ref())?,
            ),
        };
        Some(Self::of(environment, provider))
    }

    pub fn installed(environment: &Environment, prefix: Prefix) -> Self {
        Self::of(environment, Provider::Installed(prefix))
    }

    fn of(environment: &Environment, provider: Provider) -> Self {
        Self {
            provider,
            z3_on_path: environment.path.find("z3"),
            home: environment.home.clone(),
        }
    }

    pub fn launcher(&self) -> PathBuf {
        match &self.provider {
            Provider::Installed(prefix) => prefix.launcher("sail"),
            Provider::External(program) => program.clone(),
        }
    }

    /// Identifies Sail, using a cached probe if there is a valid one. Fails with [`NoZ3`] if only
    /// z3 is missing.
    pub fn identify(&self, progress: &dyn Progress) -> Result<(Sail, Stamps)> {
        probe_cache::get_or_probe(&self.home, self, || self.probe(progress)).with_context(|| {
            match &self.provider {
                Provider::Installed(prefix) => {
                    format!(
                        "cannot use the Sail in {} (delete that folder to install it afresh)",
                        prefix.0.display()
                    )
                }
                Provider::External(program) => format!(
                    "cannot use {}, which HACKBUILD_SAIL names",
                    program.display()
                ),
            }
        })
    }

    /// Finds z3. This prefers the z3 on `PATH`, then a z3 that came with Sail, then the z3 that
    /// hackbuild installed.
    pub fn z3(&self, prefix: Option<&Prefix>, inventory: &mut Inventory) -> Option<PathBuf> {
        if self.z3_on_path.is_some() {
            return self.z3_on_path.clone();
        }
        let beside = prefix.and_then(Prefix::home).map(|home| home.z3());
        let installs = [prefix.cloned(), Some(self.home.z3()), beside];
        for z3 in installs
            .into_iter()
            .flatten()
            .map(|install| install.bin("z3"))
        {
            inventory.watch(&z3);
            if which::which(&z3).is_ok() {
                return Some(z3);
            }
        }
        None
    }

    pub fn launch(&self, z3: Option<&Path>) -> Result<Launch> {
        let mut env =
            SearchPath::with_system(z3.and_then(Path::parent).map(Path::to_owned)).environment()?;
        // Most runs of z3 are short, and spend half of their time on page faults. This setting makes
        // glibc ask for huge pages. Other C libraries ignore it.
        env.push(("GLIBC_TUNABLES".into(), "glibc.malloc.hugetlb=1".into()));
        let prefix = match &self.provider {
            Provider::External(program) => {
                return Ok(Launch {
                    program: program.clone(),
                    args: Vec::new(),
                    env,
                });
            }
            Provider::Installed(prefix) => prefix,
        };
        env.extend([
            ("SAIL_DIR".into(), prefix.share().into()),
            ("SAIL_PLUGIN_DIR".into(), prefix.plugins().into()),
        ]);
        let sail = prefix.executable("sail");
        Ok(if prefix.loader().exists() {
            let args = vec![
                "--library-path".into(),
                prefix.libexec().into(),
                sail.into(),
            ];
            Launch {
                program: prefix.loader(),
                args,
                env,
            }
        } else {
            Launch {
                program: sail,
                args: Vec::new(),
                env,
            }
        })
    }

    fn probe(&self, progress: &dyn Progress) -> Result<(Sail, Stamps)> {
        let scratch = tempfile::tempdir()?;
        let mut inventory = Inventory::default();
        let (prefix, library) = match &self.provider {
            Provider::Installed(prefix) => (Some(prefix.clone()), prefix.library()),
            Provider::External(program) => {
                inventory.add("command", program)?;
                let printed = self.launch(self.z3_on_path.as_deref())?.run(
                    scratch.path(),
                    &["--dir"],
                    progress,
                )?;
                let share = Path::new(printed.first_line());
                ensure!(
                    share.is_absolute(),
                    "its --dir prints {share:?}, which is not Sail's folder"
                );
                // With Sail's own installer the prefix is two levels above this folder, and with
                // Debian's package it is four levels above.
                let mut above = share
                    .ancestors()
                    .skip(2)
                    .take(3)
                    .map(|root| Prefix(root.into()));
                (
                    above.find(|prefix| {
                        prefix.bin("sail").exists() || prefix.launcher("sail").exists()
                    }),
                    share.join("lib"),
                )
            }
        };
        let z3 = self.z3(prefix.as_ref(), &mut inventory).ok_or(NoZ3)?;
        let z3_version = add_z3(&z3, &mut inventory, progress)?;
        inventory.add_folder("lib", &library)?;
        if let Some(prefix) = &prefix {
            add_programs(prefix, &mut inventory)?;
        }

        let launch = self.launch(Some(&z3))?;
        let version = launch.run(scratch.path(), &["--version"], progress)?;
        let version = version_number(version.first_line())?.to_owned();
        if !is_supported(&version) {
            progress.note(&format!(
                "this is Sail {version}; hackbuild is made for {SUPPORTED_VERSIONS}"
            ));
        }
        let help = launch.run(scratch.path(), &["--help"], progress)?;
        let lists = |flag: &str| {
            help.stdout
                .split_whitespace()
                .chain(help.stderr.split_whitespace())
                .any(|w| w == flag)
        };
        let sequential = lists("--dsequential");

        let (files, stamps) = inventory.finish();
        let names = files
            .iter()
            .filter_map(|file| file.role.strip_prefix("lib/"));
        let runtime = names
            .filter(|name| !name.contains('/') && (name.ends_with(".c") || name.ends_with(".h")));
        let runtime: Vec<_> = runtime.map(str::to_owned).collect();
        ensure!(
            runtime.iter().any(|name| name == "sail.c"),
            "{} lacks Sail's C runtime",
            library.display()
        );
        let Launch { program, args, env } = launch;
        let tool = Tool {
            program,
            args,
            env,
            version,
            identity: tool::identity(&files, &[]),
            files,
        };
        Ok((
            Sail {
                tool,
                sequential,
                runtime,
                library,
                launcher: self.launcher(),
                z3_version,
            },
            stamps,
        ))
    }
}

/// Adds Sail's executable and plugins, as laid out by hackbuild, by Sail's installer or by Debian.
fn add_programs(prefix: &Prefix, inventory: &mut Inventory) -> Result<()> {
    if prefix.executable("sail").is_file() {
        inventory.watch(&prefix.plugins());
        inventory.add("plugin", &prefix.plugins().join(C_PLUGIN))?;
        return add_libexec(prefix, "sail", inventory);
    }
    inventory.add("sail", &prefix.bin("sail"))?;
    let stock = prefix.stock_plugins().join(C_PLUGIN);
    if inventory.watch(&stock) {
        return inventory.add("plugin", &stock);
    }
    // Debian puts the plugins in `lib/ARCHITECTURE/ocaml/VERSION/libsail/plugins`.
    let walk = WalkDir::new(prefix.0.join("lib")).max_depth(6).into_iter();
    let mut entries = walk
        .filter_entry(|entry| entry.depth() != 2 || entry.file_name() == "ocaml")
        .flatten();
    entries
        .find(|entry| entry.file_name() == C_PLUGIN)
        .map_or(Ok(()), |plugin| inventory.add("plugin", plugin.path()))
}

/// Adds an installed executable with the role `NAME`, and its loader and libraries with the roles
/// `NAME/FILE`.
fn add_libexec(prefix: &Prefix, name: &str, inventory: &mut Inventory) -> Result<()> {
    inventory.watch(&prefix.libexec());
    for entry in fs_err::read_dir(prefix.libexec())? {
        let entry = entry?;
        let file = entry.file_name();
        let role = if entry.path() == prefix.executable(name) {
            name.to_owned()
        } else {
            format!("{name}/{}", file.display())
        };
        inventory.add(&role, &entry.path())?;
    }
    Ok(())
}

/// Adds z3's files and returns z3's version. The role of each of those files starts with `z3`.
pub fn add_z3(z3: &Path, inventory: &mut Inventory, progress: &dyn Progress) -> Result<String> {
    match Prefix::around(&fs_err::canonicalize(z3)?)
        .filter(|prefix| prefix.executable("z3").is_file())
    {
        Some(prefix) => {
            inventory.add("z3-command", z3)?;
            add_libexec(&prefix, "z3", inventory)?;
        }
        None => inventory.add("z3", z3)?,
    }
    let launch = Launch {
        program: z3.into(),
        args: Vec::new(),
        env: SearchPath::with_system([]).environment()?,
    };
    let printed = launch.run(&std::env::temp_dir(), &["--version"], progress);
    let printed =
        printed.with_context(|| format!("z3 does not work; {}", advice::install(advice::Z3)))?;
    Ok(printed
        .first_line()
        .split_whitespace()
        .nth(2)
        .unwrap_or("unknown")
        .to_owned())
}

/// Extracts the version number from a line such as `Sail 0.20.2 (sail2 @ 3b7af38)`.
pub fn version_number(line: &str) -> Result<&str> {
    let number = line
        .strip_prefix("Sail ")
        .and_then(|rest| rest.split_whitespace().next());
    number.with_context(|| format!("its --version prints {line:?}, which is not Sail's"))
}

pub fn is_supported(version: &str) -> bool {
    version
        .strip_prefix("0.20.")
        .and_then(|patch| patch.parse::<u32>().ok())
        .is_some_and(|patch| patch >= 2)
}
