//! A class: the teacher's suite, and each student's hand-in. Only the program comes from the student.

mod archive;
mod canvas;
mod choice;
mod contents;
mod download;
mod hand_in;
mod label;
mod matching;
mod misnamed;
mod program;
mod roster;
mod script_check;
mod section;
mod stored;
mod student;
mod suite;
#[cfg(test)]
mod tests;
mod tool;

use hackbuild_formats::bundled::BundledSail;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use download::Sorted;
pub use hand_in::HandIn;
use hand_in::SuiteOutline;
use student::Student;
use suite::Exercise;

use super::{Model, Project, Snapshot, Test, Usage};

/// Where the hand-ins are.
pub struct Download<'a> {
    /// A folder or an archive.
    pub path: &'a Path,
    /// Whether it is itself the one hand-in.
    pub is_one: bool,
    pub roster: Option<&'a Path>,
}

/// The snapshot's tests are those of the first student, then those of the next, each in the order of `exercises`.
pub struct Class {
    pub snapshot: Snapshot,
    pub hand_ins: Vec<Arc<HandIn>>,
    pub exercises: Vec<Exercise>,
    /// What the teacher should know about the suite and the download, apart from any one student.
    pub notes: Vec<String>,
}

impl Class {
    /// No hand-in is opened yet. `here` is canonical, and the other paths may be relative to it.
    pub fn read(
        here: &Path,
        suite: &Path,
        download: &Download,
        sail: BundledSail,
    ) -> Result<Self, Usage> {
        let real = |path: &Path| {
            dunce::canonicalize(here.join(path))
                .map_err(|error| Usage(format!("cannot read `{}`: {error}", path.display())))
        };
        let (root, place) = (real(suite)?, real(download.path)?);
        if !root.is_dir() {
            return Err(Usage(format!(
                "`{}` is not a folder; the suite is one of scripts and cases",
                suite.display()
            )));
        }
        let project = Project::of_suite(&root, here, &place)?;
        let model = Model::of(&project, sail)?;
        let (exercises, mut notes) = suite::exercises(&project, &model)?;

        let mut roster_names = HashSet::new();
        let students = students(&project, download, &place, &mut notes, &mut roster_names)?;
        let programs = exercises
            .iter()
            .flat_map(|exercise| exercise.programs.iter().cloned())
            .collect();
        let outline = Arc::new(SuiteOutline {
            root,
            programs,
            roster_names,
        });
        let hand_ins: Vec<_> = students
            .into_iter()
            .map(|student| Arc::new(HandIn::new(student, &outline)))
            .collect();

        let mut tests = Vec::with_capacity(hand_ins.len() * exercises.len());
        for hand_in in &hand_ins {
            for of_one_file in
                exercises.chunk_by(|a, b| Arc::ptr_eq(&a.test.target, &b.test.target))
            {
                let target = Arc::new(of_one_file[0].test.target.for_hand_in(hand_in));
                tests.extend(of_one_file.iter().map(|Exercise { test, .. }| Test {
                    id: format!("{}/{}", hand_in.student.name, test.id),
                    target: target.clone(),
                    ..*test
                }));
            }
        }
        Ok(Self {
            snapshot: Snapshot::new(project, model, tests),
            hand_ins,
            exercises,
            notes,
        })
    }
}

/// The rows of the class, sorted by name. `place` is the real path of the download.
fn students(
    project: &Project,
    download: &Download,
    place: &Path,
    notes: &mut Vec<String>,
    roster_names: &mut HashSet<String>,
) -> Result<Vec<Student>, Usage> {
    let shown = download.path.display();
    let Sorted {
        mut students,
        loose,
    } = if download.is_one {
        download::one(place)
    } else {
        download::all(place, &project.root)
            .map_err(|why| Usage(format!("cannot read `{shown}`: {why}")))?
    };
    // This is an error even with a roster, or a wrong path would give the whole class 0.
    if students.is_empty() {
        let advice =
            "each student is a folder or an archive in it; for a single hand-in, add --one";
        return Err(Usage(format!("`{shown}` holds no hand-in: {advice}")));
    }
    if let ([only], false) = (&students[..], download.is_one) {
        notes.push(format!(
            "there is only one hand-in, `{}`; if that holds the class, name it as HANDINS",
            only.name
        ));
    }
    for file in &loose {
        notes.push(format!(
            "{file} is in no student's folder or archive, and was left out"
        ));
        for student in students
            .iter_mut()
            .filter(|student| matching::mentions(file, &student.name))
        {
            student
                .doubts
                .push(format!("{file}, which was left out, may be this student's"));
        }
    }
    if let Some(file) = download.roster {
        let roster = roster::read(project.source(file)?.blob.bytes()).map_err(|error| {
            Usage(format!(
                "{}:{}: {}",
                file.display(),
                error.line,
                error.message
            ))
        })?;
        matching::apply(&roster, &mut students, &loose);
        *roster_names = matching::names(&roster);
    }
    student::name_apart(&mut students);
    if download.is_one {
        students.retain(|student| !student.parts.is_empty());
    }
    Ok(students)
}
