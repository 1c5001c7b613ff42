//! A temporary project with a cache of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::{Live, Report, Run, storing};

const BINARY: &str = env!("CARGO_BIN_EXE_hackbuild");

pub struct Project {
    /// Holds the project, its cache, and anything a test wants outside both.
    pub outside: PathBuf,
    pub root: PathBuf,
    pub cache: PathBuf,
    pub environment: BTreeMap<&'static str, OsString>,
    _folder: TempDir,
}

impl Project {
    /// Its cache already has what every project needs: the runtime, and the bundled model's memos.
    pub fn new() -> Self {
        static WARM: OnceLock<PathBuf> = OnceLock::new();
        let project = Self::cold();
        copy_tree(WARM.get_or_init(warm_cache), &project.cache);
        project
    }

    /// Its cache is empty.
    pub fn cold() -> Self {
        let folder = TempDir::new().unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let (root, cache) = (outside.join("project"), outside.join("cache"));
        let project = Self {
            outside,
            root,
            cache,
            environment: BTreeMap::new(),
            _folder: folder,
        };
        project.write("hackbuild.toml", "");
        project
    }

    /// With `programs/one.asm` and `programs/two.asm`, which pass.
    pub fn with_programs() -> Self {
        let project = Self::new();
        project
            .write("programs/one.asm", storing(1))
            .write("programs/two.asm", storing(2));
        project
    }

    /// Copies the bundled model to `sail/`.
    pub fn add_model(&self) -> &Self {
        for file in fs::read_dir(repository("sail"))
            .unwrap()
            .flatten()
            .filter(|file| file.path().is_file())
        {
            self.write(
                Path::new("sail").join(file.file_name()),
                fs::read(file.path()).unwrap(),
            );
        }
        self
    }

    /// The same, with an edit that changes nothing but that the runner has to be compiled.
    pub fn add_edited_model(&self) -> &Self {
        self.add_model()
            .write("sail/core.sail", self.read("sail/core.sail") + "\n")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Replaces the first `old`, which must be there.
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replacen(old, new, 1))
    }

    /// Applies the `fix` of a problem in a JSON report, as an editor would.
    pub fn apply(&self, problem: &serde_json::Value) -> &Self {
        let (name, fix) = (problem["file"].as_str().unwrap(), &problem["fix"]);
        let mut text = self.read(name);
        let offset = |line: &str, column: &str| {
            let [line, column] =
                [line, column].map(|field| fix[field].as_u64().expect("it has a fix") as usize - 1);
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            start
                + text[start..]
                    .chars()
                    .take(column)
                    .map(char::len_utf8)
                    .sum::<usize>()
        };
        let span = offset("line", "column")..offset("end_line", "end_column");
        text.replace_range(span, fix["text"].as_str().unwrap());
        self.write(name, text)
    }

    /// Writes a shell script outside the project.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.outside.join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A field of `toolchain show`, such as the `path` of `sail`.
    pub fn tool(&self, name: &str, field: &str) -> String {
        let report = self.json(&["toolchain", "install"]);
        report
            .events
            .iter()
            .find(|tool| tool["name"] == name)
            .unwrap()[field]
            .as_str()
            .unwrap()
            .into()
    }

    /// Every published file, by its path under `.build`.
    pub fn published(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = tree(&self.path(".build"));
        files.retain(|name, _| !name.starts_with('.'));
        files
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command_of(BINARY);
        command.args(arguments);
        command
    }

    /// Any program, started in the project with hackbuild's environment.
    pub fn command_of(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        for name in ["RUST_LOG", "CLICOLOR_FORCE", "HACKBUILD_CACHE_MAX_SIZE"] {
            command.env_remove(name);
        }
        for (name, _) in std::env::vars_os()
            .filter(|(name, _)| name.to_string_lossy().starts_with("HACKBUILD_REMOTE_"))
        {
            command.env_remove(name);
        }
        // The system's Python comes first. Any other Python would make hackbuild scan its thousands
        // of files in every test of a frontend. `frontends::installs` tests that scan.
        let path = std::env::var("PATH").unwrap();
        command.env("PATH", format!("/usr/bin:{path}"));
        // Nothing goes to the user's own folders, not even what a killed process leaves.
        command.env(
            "HACKBUILD_TOOLCHAIN_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("toolchain"),
        );
        command
            .env("TMPDIR", &self.outside)
            .env("XDG_CACHE_HOME", self.outside.join("user-cache"));
        command
            .env("HACKBUILD_CACHE_DIR", &self.cache)
            .envs(&self.environment);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(arguments))
    }

    /// Runs with `--format json`.
    pub fn json(&self, arguments: &[&str]) -> Report {
        self.run(&[&["--format", "json"], arguments].concat())
            .into()
    }

    /// Starts with `--format json`, and does not wait.
    pub fn start(&self, arguments: &[&str]) -> Live {
        Live::start(self.command(&[&["--format", "json"], arguments].concat()))
    }
}

/// A path in this repository.
pub fn repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The files under `folder`, by their path from it.
pub fn tree(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (
                file.path()
                    .strip_prefix(folder)
                    .unwrap()
                    .to_string_lossy()
                    .into(),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

pub fn copy_tree(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry.unwrap();
        let copy = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)
        } else {
            fs::copy(entry.path(), copy).map(drop)
        }
        .unwrap();
    }
}

/// Built afresh by each run of the tests, so that nothing stale can help one pass.
fn warm_cache() -> PathBuf {
    let project = Project::cold();
    project.write("programs/seed.asm", storing(32000));
    project.json(&["test"]).expect_status(0);
    let all = Path::new(env!("CARGO_TARGET_TMPDIR")).join("warm-caches");
    // Each is named after the process that made it, and outlives it.
    for earlier in fs::read_dir(&all).into_iter().flatten().flatten() {
        if !Path::new("/proc").join(earlier.file_name()).exists() {
            let _ = fs::remove_dir_all(earlier.path());
        }
    }
    let kept = all.join(std::process::id().to_string());
    let _ = fs::remove_dir_all(&kept);
    copy_tree(&project.cache, &kept);
    kept
}
