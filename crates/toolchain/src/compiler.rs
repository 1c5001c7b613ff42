//! Chooses the C compiler, and asks the compiler which programs, headers and libraries go into an
//! executable.

use std::collections::BTreeSet;
use std::env::consts::DLL_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::inventory::{Inventory, Stamps, role_below};
use super::layout::ToolchainFolder;
use super::process::{CapturedOutput, Launch};
use super::progress::Progress;
use super::sail::Sail;
use super::search_path::SearchPath;
use super::tool::{self, Tool};
use super::{advice, probe_cache};

const PLAIN_PROGRAM: &str = "#include <stdio.h>\nint main(void) { return puts(\"\") < 0; }\n";
const GMP_PROGRAM: &str =
    "#include <gmp.h>\nint main(void) { mpz_t n; mpz_init(n); mpz_clear(n); return 0; }\n";

/// A C compiler that has been identified and is known to work with GMP.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiler {
    pub tool: Tool,
    pub is_clang: bool,
    /// Whether `-fuse-ld=gold` can link a program with GMP. This is always false if `CC` chooses a
    /// linker itself.
    pub gold: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the C compiler cannot build a program with GMP; {}",
    advice::install(advice::GMP)
)]
pub struct NoGmp;

/// The compiler that `CC` and `PATH` select. It is determined without starting any process.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    pub program: PathBuf,
    args: Vec<OsString>,
    /// The files that the leading arguments name, such as the `gcc` in `ccache gcc`.
    wrapped: Vec<PathBuf>,
    /// The arguments that are not among `wrapped`.
    options: Vec<OsString>,
    path: SearchPath,
}

impl Choice {
    pub fn new(environment: &Environment) -> Result<Self> {
        let find = |name: &OsString| environment.path.find(name);
        let (program, args) = match environment.cc.split_first() {
            Some((name, args)) => match find(name) {
                Some(program) => (program, args),
                None => {
                    bail!(
                        "CC names {name:?}, which is not a program; unset CC, or {}",
                        advice::install(advice::CC)
                    )
                }
            },
            None => match ["cc", "gcc", "clang"]
                .into_iter()
                .find_map(|name| environment.path.find(name))
            {
                Some(program) => (program, [].as_slice()),
                None => bail!(
                    "there is no C compiler on PATH; {}",
                    advice::install(advice::CC)
                ),
            },
        };
        let mut wrapped = Vec::new();
        let mut options = Vec::new();
        let mut leading = true;
        for arg in args {
            leading &= !arg.as_encoded_bytes().starts_with(b"-");
            if leading && let Some(program) = find(arg) {
                wrapped.push(program);
            } else if leading && Path::new(arg).is_absolute() && Path::new(arg).is_file() {
                wrapped.push(arg.into());
            } else {
                options.push(arg.clone());
            }
        }
        let helpers = ["as", "ld", &other_linker(&options)].map(|name| environment.path.find(name));
        let programs: Vec<_> = helpers
            .into_iter()
            .flatten()
            .chain(wrapped.clone())
            .chain([program.clone()])
            .collect();
        Ok(Self {
            program,
            args: args.to_vec(),
            wrapped,
            options,
            path: environment.path.narrowed_to(&programs),
        })
    }

    /// Identifies the compiler, using a cached probe if there is a valid one. Fails with [`NoGmp`]
    /// if the compiler works but GMP is missing.
    pub fn identify(
        &self,
        home: &ToolchainFolder,
        sail: &Sail,
        progress: &dyn Progress,
    ) -> Result<(Compiler, Stamps)> {
        let runtime = sail
            .runtime
            .iter()
            .filter_map(|name| sail.tool.file(&format!("lib/{name}")));
        probe_cache::get_or_probe(home, &(self, tool::identity(runtime, &[])), || {
            self.probe(Some(sail), progress)
        })
    }

    /// Runs the compiler to find and hash its files. If `sail` is `None`, the headers that only
    /// Sail's runtime includes are left out.
    pub fn probe(
        &self,
        sail: Option<&Sail>,
        progress: &dyn Progress,
    ) -> Result<(Compiler, Stamps)> {
        let scratch = tempfile::tempdir()?;
        let launch = self.launch()?;
        let cc = |args: &[&str]| launch.run(scratch.path(), args, progress);
        let write = |name: &str, bytes: &[u8]| fs_err::write(scratch.path().join(name), bytes);
        let broken = || {
            format!(
                "the C compiler {} does not work; {}",
                self.program.display(),
                advice::install(advice::CC)
            )
        };

        let mut inventory = Inventory::default();
        inventory.add("cc", &self.program)?;
        for (index, file) in self.wrapped.iter().enumerate() {
            inventory.add(&format!("cc-word{}", index + 2), file)?;
        }
        let version = self.version(progress).with_context(broken)?;

        write("sample.c", GMP_PROGRAM.as_bytes())?;
        let link = [
            &["sample.c", "-o", "sample", "-lgmp", "-lm"],
            crate::platform::LINK_FLAGS,
        ]
        .concat();
        if let Err(error) = cc(&link) {
            write("sample.c", PLAIN_PROGRAM.as_bytes())?;
            cc(&link[..3]).with_context(broken)?;
            return Err(error.context(NoGmp));
        }
        add_libraries(
            &cc(&[&link[..], &["-v", "-Wl,-t"]].concat())?,
            &mut inventory,
        )?;
        let picks_linker = self
            .options
            .iter()
            .any(|option| option.to_string_lossy().starts_with("-fuse-ld="));
        let gold = !picks_linker && cc(&[&link[..], &["-fuse-ld=gold"]].concat()).is_ok();

        let mut scan = vec!["-M", "-v", "sample.c"];
        if let Some(sail) = sail {
            for name in &sail.runtime {
                write(name, sail.runtime_file(name)?.bytes())?;
                if name.ends_with(".c") {
                    scan.push(name);
                }
            }
        }
        let scan = cc(&scan)?;
        add_headers(&scan, &mut inventory)?;

        // The program may be a wrapper, so only the verbose output of the real compiler driver says
        // which compiler this is.
        let is_clang = scan.stderr.contains("clang version");
        let driver = if is_clang {
            scan.stderr
                .lines()
                .find_map(|line| Some(line.split_once(" -cc1 ")?.0.trim().trim_matches('"')))
        } else {
            scan.stderr
                .lines()
                .find_map(|line| line.strip_prefix("COLLECT_GCC="))
        };
        if let Some(driver) = driver {
            inventory.add_program("driver", Path::new(driver), &self.path)?;
        }
        let linker = other_linker(&self.options);
        let mut programs = vec!["as", "ld"];
        if !is_clang {
            programs.extend(["cc1", "collect2", "lto1", "lto-wrapper"]);
            let plugin = PathBuf::from(
                cc(&[&format!("-print-file-name=liblto_plugin{DLL_SUFFIX}")])?.first_line(),
            );
            if plugin.is_absolute() {
                inventory.add_if_present("lto-plugin", &plugin)?;
            }
        }
        if gold || picks_linker {
            programs.push(&linker);
        } else {
            for folder in &self.path.0 {
                inventory.watch(&folder.join(&linker));
            }
        }
        for name in programs {
            let printed = cc(&[&format!("-print-prog-name={name}")])?;
            inventory.add_program(name, Path::new(printed.first_line()), &self.path)?;
        }

        let (files, stamps) = inventory.finish();
        let Launch { program, args, env } = launch;
        let tool = Tool {
            program,
            args,
            env,
            version,
            identity: tool::identity(&files, &self.options),
            files,
        };
        Ok((
            Compiler {
                tool,
                is_clang,
                gold,
            },
            stamps,
        ))
    }

    pub fn version(&self, progress: &dyn Progress) -> Result<String> {
        Ok(self
            .launch()?
            .run(&std::env::temp_dir(), &["--version"], progress)?
            .first_line()
            .to_owned())
    }

    fn launch(&self) -> Result<Launch> {
        Ok(Launch {
            program: self.program.clone(),
            args: self.args.clone(),
            env: self.path.environment()?,
        })
    }
}

/// Returns the name of the linker that may run in place of `ld`.
fn other_linker(options: &[OsString]) -> String {
    let picked = options
        .iter()
        .rev()
        .find_map(|option| option.to_str()?.strip_prefix("-fuse-ld="));
    format!("ld.{}", picked.unwrap_or("gold"))
}

/// Adds the files that a linker's trace lists. Each line of the trace has the form `PATH`,
/// `PATH(MEMBER)` or `-lNAME (PATH)`.
fn add_libraries(trace: &CapturedOutput, inventory: &mut Inventory) -> Result<()> {
    let mut seen = BTreeSet::new();
    let parts = trace
        .stdout
        .lines()
        .flat_map(|line| [line].into_iter().chain(line.split(['(', ')'])));
    for path in parts
        .map(Path::new)
        .filter(|path| path.is_absolute() && path.is_file() && seen.insert(*path))
    {
        inventory.add(
            &format!("link/{}", path.file_name().unwrap_or_default().display()),
            path,
        )?;
    }
    // If another GMP is installed later, the linker may find that one first. So every folder of the
    // search path is watched.
    if let Some(folders) = trace
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("LIBRARY_PATH="))
    {
        for folder in std::env::split_paths(folders) {
            inventory.watch(&folder.join("libgmp.so"));
        }
    }
    Ok(())
}

/// Adds the system headers that the output of `-M -v` lists. The role of each header is based on
/// the name by which it is included.
fn add_headers(scan: &CapturedOutput, inventory: &mut Inventory) -> Result<()> {
    let listed = scan
        .stderr
        .lines()
        .skip_while(|line| !line.starts_with("#include <...>"))
        .skip(1);
    let folders: Vec<_> = listed
        .map_while(|line| line.strip_prefix(' '))
        .map(Path::new)
        .collect();
    for folder in folders.iter().filter(|folder| folder.is_absolute()) {
        inventory.watch(&folder.join("gmp.h"));
    }
    let rules = scan
        .stdout
        .replace("\\ ", "\0")
        .replace("\\#", "#")
        .replace("$$", "$");
    let mut seen = BTreeSet::new();
    for word in rules
        .split_whitespace()
        .filter(|word| Path::new(word).is_absolute() && seen.insert(*word))
    {
        let path = PathBuf::from(word.replace('\0', " "));
        let names = folders
            .iter()
            .filter_map(|folder| path.strip_prefix(folder).ok());
        let name = names.min_by_key(|name| name.as_os_str().len());
        let name = name.unwrap_or_else(|| path.file_name().unwrap_or_default().as_ref());
        inventory.add(&role_below("include", name), &path)?;
    }
    Ok(())
}
