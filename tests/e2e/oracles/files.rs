//! A project's files as a value, and edits to them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::Project;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Absent,
    Text(String),
    Link(&'static str),
}

#[derive(Clone)]
pub struct Edit {
    pub path: &'static str,
    /// What the history calls the content.
    pub name: &'static str,
    pub content: Content,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sources(BTreeMap<String, Content>);

impl Sources {
    pub fn set(&mut self, path: &str, content: Content) {
        self.0.insert(path.into(), content);
    }

    /// Makes `edit` both here and in `project`.
    pub fn apply(&mut self, edit: &Edit, project: &Project) {
        self.set(edit.path, edit.content.clone());
        replace(project, edit.path, &edit.content);
    }

    /// A new project that has these files, no `.build` and an empty cache.
    pub fn fresh_copy(&self) -> Project {
        let project = Project::cold();
        for (path, content) in &self.0 {
            create(&project.path(path), content);
        }
        project
    }
}

/// Takes one system call, even if it makes a folder, so that a watcher sees the project before or after and never between.
fn replace(project: &Project, path: &str, content: &Content) {
    if *content == Content::Absent {
        return fs::remove_file(project.path(path)).unwrap();
    }
    // A new folder beside the project would itself make a watcher look.
    let staging = project.cache.join("staging");
    create(&staging.join(path), content);
    let new_folder = Path::new(path)
        .ancestors()
        .skip(1)
        .filter(|folder| !project.path(folder).exists())
        .last();
    let moved = new_folder.unwrap_or(Path::new(path));
    fs::rename(staging.join(moved), project.path(moved)).unwrap();
}

fn create(path: &Path, content: &Content) {
    let make_folder = || fs::create_dir_all(path.parent().unwrap());
    match content {
        Content::Absent => Ok(()),
        Content::Text(text) => make_folder().and_then(|()| fs::write(path, text)),
        Content::Link(target) => {
            make_folder().and_then(|()| std::os::unix::fs::symlink(target, path))
        }
    }
    .unwrap();
}
