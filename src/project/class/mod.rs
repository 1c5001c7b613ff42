//! A class: the teacher's suite, and each student's hand-in. Only the program comes from the student.

mod choice;
mod contents;
mod download;
mod hand_in;
mod program;
mod roster;
mod stored;
mod suite;
#[cfg(test)]
mod tests;
mod tool;

use std::path::Path;
use std::sync::Arc;

pub use hand_in::HandIn;
use suite::Exercise;

use super::{Model, Project, Snapshot, Test, Usage};

/// Where the hand-ins are.
pub struct Download<'a> {
    /// A folder or a zip.
    pub path: &'a Path,
    /// Whether it is itself the one hand-in.
    pub is_one: bool,
    pub roster: Option<&'a Path>,
}

/// The snapshot's tests are those of the first student, then those of the next, each in the order of `exercises`.
pub struct Class {
    pub snapshot: Snapshot,
    pub students: Vec<String>,
    pub exercises: Vec<Exercise>,
}

impl Class {
    /// No hand-in is opened yet. `here` is canonical, and the other paths may be relative to it.
    pub fn read(here: &Path, suite: &Path, download: &Download) -> Result<Self, Usage> {
        let real = |path: &Path| {
            dunce::canonicalize(here.join(path))
                .map_err(|error| Usage(format!("cannot read `{}`: {error}", path.display())))
        };
        let (root, place) = (real(suite)?, real(download.path)?);
        if !root.is_dir() {
            return Err(Usage(format!("`{}` is not a folder; the suite is one of scripts and cases", suite.display())));
        }
        let project = Project::of_suite(&root, here, &place)?;
        let model = Model::of(&project)?;
        let (exercises, mut notes) = suite::exercises(&project)?;

        let listed =
            if download.is_one { download::one(&place, &root) } else { download::all(&place, &root, &mut notes) };
        let mut hand_ins = listed.map_err(|why| Usage(format!("cannot read `{}`: {why}", download.path.display())))?;
        if let Some(file) = download.roster {
            roster::apply(&project.source(file)?, &mut hand_ins, &mut notes)?;
        }
        if hand_ins.is_empty() {
            let advice = "each student is a folder or a .zip in it; for a single hand-in, add --one";
            return Err(Usage(format!("`{}` holds no hand-in: {advice}", download.path.display())));
        }
        download::name_apart(&mut hand_ins);

        let students = hand_ins.iter().map(|hand_in| hand_in.student.clone()).collect();
        let mut tests = Vec::with_capacity(hand_ins.len() * exercises.len());
        for hand_in in hand_ins.into_iter().map(Arc::new) {
            for of_one_file in exercises.chunk_by(|a, b| Arc::ptr_eq(&a.test.target, &b.test.target)) {
                let target = Arc::new(of_one_file[0].test.target.for_hand_in(&hand_in));
                tests.extend(of_one_file.iter().map(|Exercise { test, .. }| Test {
                    id: format!("{}/{}", hand_in.student, test.id),
                    target: target.clone(),
                    ..*test
                }));
            }
        }
        let snapshot = Snapshot::new(project, model, tests);
        let snapshot = Snapshot { notes: snapshot.notes.iter().cloned().chain(notes).collect(), ..snapshot };
        Ok(Self { snapshot, students, exercises })
    }
}
