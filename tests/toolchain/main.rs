//! Tests with a real Sail and a real C compiler. Sail is installed under `target/` if need be.

mod identity;
mod install;
mod missing;
mod unruly;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};

use super::{Environment, Progress, Tool, Toolchain, process};
use hackbuild_engine::sys;

#[derive(Default)]
struct Log {
    notes: Mutex<Vec<String>>,
    processes: AtomicUsize,
}

impl Progress for Log {
    fn note(&self, message: &str) {
        self.notes.lock().unwrap().push(message.to_owned());
    }

    fn process_started(&self) {
        self.processes.fetch_add(1, Ordering::Relaxed);
    }
}

impl Log {
    fn count(&self, text: &str) -> usize {
        self.notes
            .lock()
            .unwrap()
            .iter()
            .filter(|note| note.contains(text))
            .count()
    }
}

/// The toolchain folder of the end-to-end tests. Cargo names its parent to them alone, in `CARGO_TARGET_TMPDIR`.
fn shared_folder() -> PathBuf {
    let in_deps = std::env::current_exe().unwrap();
    in_deps.ancestors().nth(3).unwrap().join("tmp/toolchain")
}

static REAL: LazyLock<Toolchain> = LazyLock::new(|| {
    let variable = |name: &str| match name {
        "HACKBUILD_TOOLCHAIN_DIR" => Some(shared_folder().into()),
        _ => std::env::var_os(name),
    };
    let resolved = Environment::from_variables(variable).and_then(|environment| {
        Toolchain::resolve(&environment, crate::TEST_SAIL, &Log::default())
    });
    resolved
        .unwrap_or_else(|error| panic!("these tests need Sail, a C compiler and GMP: {error:#}"))
});

fn real_z3() -> &'static Path {
    &REAL
        .sail
        .tool
        .file("z3-command")
        .or(REAL.sail.tool.file("z3"))
        .unwrap()
        .path
}

/// A script that runs `before`, then hands over to `program`.
fn wrapper(before: &str, program: &Path, args: &[OsString]) -> String {
    let words = [program.as_os_str()]
        .into_iter()
        .chain(args.iter().map(OsString::as_os_str));
    let command = shlex::try_join(words.map(|word| word.to_str().unwrap())).unwrap();
    format!("#!/bin/sh\n{before}\nexec {command} \"$@\"\n")
}

fn cc_wrapper(before: &str) -> String {
    wrapper(before, &REAL.cc.tool.program, &REAL.cc.tool.args)
}

/// An archive of the official layout. Its programs hand over to the real ones; the library and plugin are copies.
fn archive(before_sail: &str) -> Vec<u8> {
    let sail = &REAL.sail.tool;
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (name, text) in [
        ("bin/sail", wrapper(before_sail, &sail.program, &sail.args)),
        ("bin/z3", wrapper("", real_z3(), &[])),
        (
            "share/libsail/plugins/sail_plugin_lem.cmxs",
            "must never be loaded".to_owned(),
        ),
        ("share/sail/lib/isabelle/ROOT", "of no use for C".to_owned()),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        // The z3 of an archive may have lost its execute bit.
        header.set_mode(if name == "bin/sail" { 0o755 } else { 0o644 });
        tar.append_data(&mut header, format!("sail/{name}"), text.as_bytes())
            .unwrap();
    }
    let plugin = sail
        .file("plugin")
        .expect("these tests need a Sail whose C plugin can be found");
    tar.append_path_with_name(
        &plugin.path,
        "sail/share/libsail/plugins/sail_plugin_c.cmxs",
    )
    .unwrap();
    tar.append_dir_all("sail/share/sail/lib", &REAL.sail.library)
        .unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

/// A folder and an environment of its own. `PATH` starts with the folder's `bin`.
struct Sandbox {
    folder: tempfile::TempDir,
    variables: HashMap<&'static str, OsString>,
    log: Log,
}

impl Sandbox {
    fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("tool chain")
            .tempdir()
            .unwrap();
        let mut sandbox = Self {
            folder,
            variables: HashMap::new(),
            log: Log::default(),
        };
        let path = [sandbox.path("bin")]
            .into_iter()
            .chain(REAL.environment.path.0.clone());
        sandbox.set("PATH", std::env::join_paths(path).unwrap());
        sandbox.set("HACKBUILD_TOOLCHAIN_DIR", sandbox.path("home"));
        sandbox
    }

    /// With an archive on disk as the source of Sail.
    fn with_archive(before_sail: &str) -> Self {
        let mut sandbox = Self::new();
        fs_err::write(sandbox.path("sail.tar.gz"), archive(before_sail)).unwrap();
        sandbox.set("HACKBUILD_SAIL_SOURCE", sandbox.path("sail.tar.gz"));
        sandbox
    }

    /// With the real Sail behind a script as `HACKBUILD_SAIL`, so that nothing is installed.
    fn with_own_sail() -> Self {
        let mut sandbox = Self::new();
        sandbox.script("bin/z3", &wrapper("", real_z3(), &[]));
        sandbox.set(
            "HACKBUILD_SAIL",
            sandbox.script("my-sail", &wrapper("# one", &REAL.sail.launcher, &[])),
        );
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn set(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.variables.insert(name, value.as_ref().to_owned());
    }

    fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        sys::make_executable(&path).unwrap();
        path
    }

    /// No test may reach for the real official archive.
    fn environment(&self) -> Environment {
        let mut environment =
            Environment::from_variables(|name| self.variables.get(name).cloned()).unwrap();
        environment.home.spare_probes = Some(self.path("spare"));
        Environment {
            pin: None,
            ..environment
        }
    }

    fn try_resolve(&self) -> Result<Toolchain> {
        Toolchain::resolve(&self.environment(), crate::TEST_SAIL, &self.log)
    }

    fn resolve(&self) -> Toolchain {
        self.try_resolve().unwrap()
    }

    fn failure(&self) -> String {
        format!(
            "{:#}",
            self.try_resolve().map(drop).expect_err("it resolved")
        )
    }

    /// Resolves, and asserts that this started no process and said nothing.
    #[track_caller]
    fn resolve_warm(&self) -> Toolchain {
        let log = Log::default();
        let toolchain = Toolchain::resolve(&self.environment(), crate::TEST_SAIL, &log).unwrap();
        assert_eq!(
            (log.processes.load(Ordering::Relaxed), log.count("")),
            (0, 0),
            "processes and notes"
        );
        toolchain
    }

    /// The names in the toolchain folder, without the digest in an archive's.
    fn installed(&self) -> Vec<String> {
        let names = fs_err::read_dir(self.path("home"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| {
            name.to_str()
                .unwrap()
                .split('-')
                .take(2)
                .collect::<Vec<_>>()
                .join("-")
        });
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    fn run(&self, tool: &Tool, args: &[&str]) -> String {
        let launch = process::Launch {
            program: tool.program.clone(),
            args: tool.args.clone(),
            env: tool.env.clone(),
        };
        launch
            .run(self.folder.path(), args, &self.log)
            .unwrap()
            .stdout
    }

    fn output(&self, command: &mut Command) -> String {
        process::run(
            command.current_dir(&self.folder),
            process::LOCAL_TIMEOUT,
            &self.log,
        )
        .unwrap()
        .stdout
    }
}

fn identities(toolchain: &Toolchain) -> [hackbuild_engine::digest::Digest; 2] {
    [toolchain.sail.tool.identity, toolchain.cc.tool.identity]
}
