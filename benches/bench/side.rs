//! One hackbuild executable, with a folder of its own for its projects and caches.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::hackbuild::Project;
use crate::lab::remove;
use crate::process::{bare, run};
use crate::programs::PROFILES;

pub struct Side {
    executable: PathBuf,
    folder: PathBuf,
    /// The path in a project and the text of each file of the executable's bundled model.
    pub model: Vec<(String, String)>,
    /// A project of one program, whose cache holds the runtime, the memos and the runners.
    pub seed: Project,
}

impl Side {
    pub fn new(executable: &Path, folder: &Path) -> Result<Self> {
        eprintln!(
            "{}: building the runtime, the z3 memos and the runners",
            executable.display()
        );
        let model = bundled_model(executable, &folder.join("init"))?;
        let seed = Project::at(&folder.join("seed"), executable);
        model
            .iter()
            .try_for_each(|(path, text)| seed.write(path, text))?;
        seed.write_programs(1, 0)?;
        seed.test(&["--comments", "none"], PROFILES.len())?;
        seed.test(&["--quick"], PROFILES.len())?;
        Ok(Self {
            executable: executable.into(),
            folder: folder.into(),
            model,
            seed,
        })
    }

    /// A project that has no files yet.
    pub fn bare_project(&self, name: &str) -> Project {
        Project::at(&self.folder.join(name), &self.executable)
    }

    /// A project with the model and `count` small programs. What it built in an earlier case or run is still there.
    pub fn project(&self, name: &str, count: usize) -> Result<Project> {
        let project = self.bare_project(&format!("{name}-{count}"));
        self.model
            .iter()
            .try_for_each(|(path, text)| project.write(path, text))?;
        project.write_programs(count, 0)?;
        if !project.cache.exists() {
            self.reset(&project)?;
        }
        Ok(project)
    }

    /// Replaces the cache of `project` with a copy of the seed's cache, and removes its published files.
    pub fn reset(&self, project: &Project) -> Result<()> {
        project.forget_everything()?;
        run(bare("cp", &self.folder)
            .arg("-a")
            .args([&self.seed.cache, &project.cache]))
        .map(drop)
    }

    pub fn version(&self) -> Result<String> {
        Ok(run(&mut self.seed.command(&["--version"]))?
            .stdout
            .trim()
            .into())
    }
}

fn bundled_model(executable: &Path, folder: &Path) -> Result<Vec<(String, String)>> {
    remove(folder)?;
    let project = Project::at(folder, executable);
    fs_err::create_dir_all(&project.root)?;
    run(&mut project.command(&["init", "--model"]))?;
    let mut paths = vec!["hackbuild.toml".to_owned()];
    for entry in fs_err::read_dir(project.root.join("sail"))? {
        paths.push(format!("sail/{}", entry?.file_name().display()));
    }
    paths.sort();
    paths
        .into_iter()
        .map(|path| {
            Ok((
                path.clone(),
                fs_err::read_to_string(project.root.join(path))?,
            ))
        })
        .collect()
}
