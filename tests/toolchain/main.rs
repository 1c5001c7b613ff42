//! Tests of the toolchain crate that need a real Sail and a real C compiler. If necessary, Sail is
//! installed under `target/`.

mod identity;
mod install;
mod misbehaving;
mod missing;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use hackbuild_engine::sys;
use hackbuild_formats::bundled::BundledSail;
use hackbuild_toolchain::{Environment, Progress, Tool, Toolchain};

const SAIL: BundledSail = BundledSail::new(&include_dir::include_dir!("$CARGO_MANIFEST_DIR/sail"));

/// Records the notes that the toolchain gives, and counts the processes that it starts.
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

/// Returns this process's environment, with the toolchain folder that the end-to-end tests use.
fn real_environment() -> Environment {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("toolchain");
    let variable = |name: &str| match name {
        "HACKBUILD_TOOLCHAIN_DIR" => Some(folder.clone().into()),
        _ => std::env::var_os(name),
    };
    Environment::from_variables(variable).unwrap()
}

static REAL: LazyLock<Toolchain> = LazyLock::new(|| {
    let resolved = Toolchain::resolve(&real_environment(), SAIL, &Log::default());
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

/// Returns a shell script that runs `before` and then executes `program`.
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

/// Builds an archive with the official layout. Its programs are wrappers around the real programs,
/// and its library and plugin are copies.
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

/// A temporary folder with its own environment variables. `PATH` starts with the folder's `bin`.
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
        sandbox.set("PATH", std::env::var_os("PATH").unwrap());
        sandbox.prepend_to_path("bin");
        sandbox.set("HACKBUILD_TOOLCHAIN_DIR", sandbox.path("home"));
        sandbox
    }

    /// Creates a sandbox whose source of Sail is an archive on disk.
    fn with_archive(before_sail: &str) -> Self {
        let mut sandbox = Self::new();
        fs_err::write(sandbox.path("sail.tar.gz"), archive(before_sail)).unwrap();
        sandbox.set("HACKBUILD_SAIL_SOURCE", sandbox.path("sail.tar.gz"));
        sandbox
    }

    /// Creates a sandbox in which `HACKBUILD_SAIL` names a wrapper around the real Sail, so that
    /// nothing is installed.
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

    /// Puts the sandbox's folder `name` at the start of `PATH`.
    fn prepend_to_path(&mut self, name: &str) {
        let mut folders = vec![self.path(name)];
        folders.extend(std::env::split_paths(&self.variables["PATH"]));
        self.set("PATH", std::env::join_paths(folders).unwrap());
    }

    fn script(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        sys::make_executable(&path).unwrap();
        path
    }

    /// Returns the sandbox's environment. It has no official archive, so that no test can download
    /// the real release.
    fn environment(&self) -> Environment {
        Environment::from_variables(|name| self.variables.get(name).cloned())
            .unwrap()
            .with_fallback_probe_folder(Some(self.path("spare")))
            .with_official_archive(None)
            .unwrap()
    }

    fn try_resolve(&self) -> Result<Toolchain> {
        Toolchain::resolve(&self.environment(), SAIL, &self.log)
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

    /// Resolves the toolchain, and asserts that this started no process and gave no note.
    #[track_caller]
    fn resolve_warm(&self) -> Toolchain {
        let log = Log::default();
        let toolchain = Toolchain::resolve(&self.environment(), SAIL, &log).unwrap();
        assert_eq!(
            (log.processes.load(Ordering::Relaxed), log.count("")),
            (0, 0),
            "processes and notes"
        );
        toolchain
    }

    /// Returns the sorted names in the toolchain folder. The digest is removed from the name of an
    /// install from an archive.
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
        let mut command = Command::new(&tool.program);
        command
            .args(&tool.args)
            .args(args)
            .env_clear()
            .envs(tool.env.iter().cloned());
        self.output(&mut command)
    }

    fn output(&self, command: &mut Command) -> String {
        let output = command.current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{command:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn identities(toolchain: &Toolchain) -> [hackbuild_engine::digest::Digest; 2] {
    [toolchain.sail.tool.identity, toolchain.cc.tool.identity]
}
