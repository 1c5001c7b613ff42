//! The folder in which everything is measured, and what all cases start from: the tools, the model and a warm cache.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::hackbuild::Project;
use crate::options::{Options, Sizes};
use crate::peers::Tools;
use crate::process::{bare, run};
use crate::programs::{self, PROFILES};

/// The model's file that both profiles include.
pub const MODEL_CORE: &str = "sail/core.sail";

/// Holds the last revision that was handed out, and marks a folder as the benchmark's.
const REVISION_FILE: &str = "last-revision";

pub struct Lab {
    pub root: PathBuf,
    pub sizes: Sizes,
    pub tools: Tools,
    /// The bundled model's files: each one's path in a project, and its text.
    pub model: Vec<(String, String)>,
    /// A project of one program, whose cache holds the runtime, the memos and the runners.
    seed: Project,
    started: Instant,
    _temporary: Option<TempDir>,
}

impl Lab {
    pub fn new(options: &Options) -> Result<Self> {
        let started = Instant::now();
        let (root, _temporary) = match &options.keep {
            Some(folder) => (std::path::absolute(folder)?, None),
            None => TempDir::with_prefix("hackbuild-bench-").map(|folder| (folder.path().into(), Some(folder)))?,
        };
        fs_err::create_dir_all(&root)?;
        if !root.join(REVISION_FILE).exists() {
            ensure!(fs_err::read_dir(&root)?.next().is_none(), "{} holds other files", root.display());
            // Revisions 0 and 1 are the two branches.
            fs_err::write(root.join(REVISION_FILE), "1")?;
        }
        let (seed, model) = (Project::at(&root.join("seed")), bundled_model(&root.join("init"))?);
        model.iter().try_for_each(|(path, text)| seed.write(path, text))?;
        seed.write_programs(1, 0)?;
        eprintln!("building the runtime, the z3 memos and the runners");
        seed.test(&["--comments", "none"], PROFILES.len())?;
        seed.test(&["--quick"], PROFILES.len())?;
        Ok(Self { tools: Tools::of(&seed)?, root, sizes: options.sizes(), model, seed, started, _temporary })
    }

    pub fn say(&self, progress: &str) {
        eprintln!("[{:4.0} s] {progress}", self.started.elapsed().as_secs_f64());
    }

    /// A revision that nothing in this folder has seen.
    pub fn new_revision(&self) -> Result<u16> {
        let file = self.root.join(REVISION_FILE);
        let revision = fs_err::read_to_string(&file)?.parse::<u16>()? + 1;
        ensure!(revision < 1 << 15, "the revisions are used up; remove {}", self.root.display());
        fs_err::write(file, revision.to_string())?;
        Ok(revision)
    }

    /// A project with the model and `count` small programs. What it built in an earlier case or run is still there.
    pub fn project(&self, name: &str, count: usize) -> Result<Project> {
        let project = Project::at(&self.root.join(format!("{name}-{count}")));
        self.model.iter().try_for_each(|(path, text)| project.write(path, text))?;
        project.write_programs(count, 0)?;
        if !project.cache.exists() {
            self.reset(&project)?;
        }
        Ok(project)
    }

    /// The project of `count` small programs that several cases share, with nothing left to build.
    pub fn built_project(&self, count: usize) -> Result<Project> {
        let project = self.project("shared", count)?;
        self.say(&format!("hackbuild: bringing {count} programs up to date"));
        project.bring_up_to_date(count * PROFILES.len())?;
        Ok(project)
    }

    /// Leaves `project` with what is made once from the toolchain and the model, and with nothing published.
    pub fn reset(&self, project: &Project) -> Result<()> {
        project.forget_everything()?;
        run(bare("cp", &self.root).arg("-a").args([&self.seed.cache, &project.cache])).map(drop)
    }

    /// The driver that hackbuild publishes for a small program, without comments.
    pub fn published_driver(&self, profile: &str) -> Result<String> {
        published_driver(&self.seed, profile, 0)
    }
}

pub fn published_driver(project: &Project, profile: &str, index: usize) -> Result<String> {
    let name = programs::name(index);
    Ok(fs_err::read_to_string(project.root.join(format!(".build/{profile}/asm/{name}/{name}.driver.sail")))?)
}

fn bundled_model(folder: &Path) -> Result<Vec<(String, String)>> {
    remove(folder)?;
    let project = Project::at(folder);
    fs_err::create_dir_all(&project.root)?;
    run(&mut project.command(&["init", "--model"]))?;
    let mut paths = vec!["hackbuild.toml".to_owned()];
    for entry in fs_err::read_dir(project.root.join("sail"))? {
        paths.push(format!("sail/{}", entry?.file_name().display()));
    }
    paths.sort();
    paths.into_iter().map(|path| Ok((path.clone(), fs_err::read_to_string(project.root.join(path))?))).collect()
}

/// Leaves the time of a file that already holds `text`.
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
