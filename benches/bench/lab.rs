//! The folder in which everything is measured, and what all cases start from: the tools, the model and a warm cache.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::hackbuild::{EXECUTABLE, Project};
use crate::options::{Options, Sizes};
use crate::peers::Tools;
use crate::programs::{self, PROFILES};
use crate::samples::Sides;
use crate::side::Side;

/// The model's file that both profiles include.
pub const MODEL_CORE: &str = "sail/core.sail";

/// Holds the last revision that was handed out, and marks a folder as the benchmark's.
const REVISION_FILE: &str = "last-revision";

pub struct Lab {
    pub root: PathBuf,
    pub sizes: Sizes,
    pub tools: Tools,
    /// Whether the floor, ninja and the C interpreter are measured too.
    pub has_peers: bool,
    pub sides: Sides<Side>,
    pub pong: Option<String>,
    started: Instant,
    _temporary: Option<TempDir>,
}

impl Lab {
    pub fn new(options: &Options) -> Result<Self> {
        let started = Instant::now();
        let (root, _temporary) = match &options.keep {
            Some(folder) => (std::path::absolute(folder)?, None),
            None => TempDir::with_prefix("hackbuild-bench-")
                .map(|folder| (folder.path().into(), Some(folder)))?,
        };
        fs_err::create_dir_all(&root)?;
        if !root.join(REVISION_FILE).exists() {
            ensure!(
                fs_err::read_dir(&root)?.next().is_none(),
                "{} holds other files",
                root.display()
            );
            // Revisions 0 and 1 are the two branches.
            fs_err::write(root.join(REVISION_FILE), "1")?;
        }
        let own = Side::new(EXECUTABLE.as_ref(), &root)?;
        let baseline =
            |path: &PathBuf| Side::new(&fs_err::canonicalize(path)?, &root.join("baseline"));
        let baseline = options
            .baseline
            .as_ref()
            .map(baseline)
            .transpose()
            .context("the baseline")?;
        let has_peers = !options.no_peers;
        let tools = Tools::of(&own.seed, has_peers)?;
        let pong = options
            .pong
            .as_ref()
            .map(fs_err::read_to_string)
            .transpose()?;
        let (sizes, sides) = (options.sizes(), Sides { own, baseline });
        Ok(Self {
            root,
            sizes,
            tools,
            has_peers,
            sides,
            pong,
            started,
            _temporary,
        })
    }

    pub fn say(&self, progress: &str) {
        eprintln!(
            "[{:4.0} s] {progress}",
            self.started.elapsed().as_secs_f64()
        );
    }

    /// Returns a revision number that has not been used in this folder, and so misses every cache.
    pub fn new_revision(&self) -> Result<u16> {
        let file = self.root.join(REVISION_FILE);
        let revision = fs_err::read_to_string(&file)?.parse::<u16>()? + 1;
        ensure!(
            revision < 1 << 15,
            "the revisions are used up; remove {}",
            self.root.display()
        );
        fs_err::write(file, revision.to_string())?;
        Ok(revision)
    }

    /// The bundled model's files, which the peers build too.
    pub fn model(&self) -> &[(String, String)] {
        &self.sides.own.model
    }

    pub fn projects(&self, name: &str, count: usize) -> Result<Sides<Project>> {
        self.sides.each(|side| side.project(name, count))
    }

    /// The projects of `count` small programs that several cases share, with nothing left to build.
    pub fn built_projects(&self, count: usize) -> Result<Sides<Project>> {
        let projects = self.projects("shared", count)?;
        self.say(&format!("hackbuild: bringing {count} programs up to date"));
        projects.each(|project| project.bring_up_to_date(count * PROFILES.len()))?;
        Ok(projects)
    }

    /// Sets up a peer, unless the peers are left out.
    pub fn peer<T>(&self, make: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        self.has_peers.then(make).transpose()
    }

    /// The driver that hackbuild publishes for a small program, in one file with the record.
    pub fn published_driver(&self, profile: &str) -> Result<String> {
        published_driver(&self.sides.own.seed, profile, 0)
    }
}

pub fn published_driver(project: &Project, profile: &str, index: usize) -> Result<String> {
    let name = programs::name(index);
    let read = |part| {
        fs_err::read_to_string(
            project
                .root
                .join(format!(".build/{profile}/asm/{name}/{name}.{part}.sail")),
        )
    };
    Ok(read("record")? + &read("driver")?)
}

/// Writes `text`, unless the file already holds it, so that the modification time is kept.
pub fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs_err::read(path).is_ok_and(|present| present == text.as_bytes()) {
        return Ok(());
    }
    fs_err::create_dir_all(path.parent().context("a file has a folder")?)?;
    Ok(fs_err::write(path, text)?)
}

pub fn remove(folder: &Path) -> Result<()> {
    match fs_err::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
