//! Decides which of several files, or of several tools, a student means. A choice between
//! candidates that differ is always reported.

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::lines;
use hackbuild_project::course::{self, project_of_folder};

use crate::detect::folder_of;
use crate::grade::decision::Remedy;
use crate::grade::download::Attempt;
use crate::grade::refusal::{Reason, Refusal};

/// The most files with one name, or places for a tool, that are compared.
pub const MOST_CANDIDATES: usize = 20;

/// Whether the course has a program called `stem`.
pub fn is_course_program(stem: &str) -> bool {
    course::project_of_program(stem).is_some() && hackbuild_chips::standard::named(stem).is_none()
}

pub struct Candidate<T> {
    /// The candidate's path as reports show it.
    pub shown: String,
    /// The candidate's folder, from the top of the hand-in.
    pub folder: String,
    pub attempt: Attempt,
    /// A digest that is the same for identical copies.
    pub identity: Digest,
    pub value: T,
}

/// The folder in which the course keeps a program, such as `04/mult/`.
pub struct CourseFolder {
    /// The program's name in lower case.
    program: String,
    pub project: Option<u32>,
}

/// Returns whether a folder's name says what the folder holds, and so is not a person's name.
pub fn is_course_folder(name: &str) -> bool {
    let name = name.to_lowercase();
    project_of_folder(&name).is_some()
        || is_course_program(&name)
        || ["nand2tetris", "projects", "old", "backup", "bak"].contains(&&*name)
}

/// Returns the first names in which the paths of two folders differ, such as `ada` and `bo` for
/// `hw/ada/04/` and `hw/bo/`. Returns `None` if either folder holds the other.
pub fn first_different_names<'a>(first: &'a str, second: &'a str) -> Option<(&'a str, &'a str)> {
    let mut names = first
        .split_terminator('/')
        .zip(second.split_terminator('/'));
    names.find(|(first, second)| first != second)
}

/// Returns whether two folders could be two students', as `ada/04/` and `bo/` could.
fn may_be_two_people(first: &str, second: &str) -> bool {
    first_different_names(first, second)
        .is_some_and(|(first, second)| !is_course_folder(first) && !is_course_folder(second))
}

impl CourseFolder {
    /// Returns the course's folder for `program`. `test` is the path in the suite of the test that
    /// loads the program.
    pub fn of(program: &str, test: &str) -> Self {
        Self {
            program: program.to_lowercase(),
            project: course::project_of_test(program, folder_of(test)),
        }
    }

    /// Scores how much `folder` resembles the course's folder. In `project7.zip/08/`, the inner
    /// name counts for more than the outer name.
    fn likeness(&self, folder: &str) -> u8 {
        let folder = folder.to_lowercase();
        let mut names = folder.trim_end_matches('/').rsplit('/');
        if names
            .clone()
            .any(|name| ["old", "backup", "bak"].contains(&name))
        {
            return 0;
        }
        let projects: Vec<_> = names.clone().filter_map(project_of_folder).collect();
        let in_project = self.project.map_or(0, |own| {
            u8::from(projects.contains(&own)) + u8::from(projects.first() == Some(&own))
        });
        in_project
            + if names.next() == Some(&self.program) {
                2
            } else {
                0
            }
    }
}

/// Returns the candidate that the student means, with a remark if any other candidate differs from
/// it. If nothing decides, the refusal lists the remaining candidates for `what`.
pub fn choose<T>(
    what: &str,
    mut candidates: Vec<Candidate<T>>,
    home: &CourseFolder,
) -> Result<(T, Option<String>), Refusal> {
    let rank = |each: &Candidate<T>| (each.attempt, home.likeness(&each.folder));
    candidates.sort_by_key(|each| (std::cmp::Reverse(rank(each)), each.folder.len()));
    let first = candidates.remove(0);
    candidates.retain(|other| other.identity != first.identity);
    let Some(next) = candidates.first() else {
        return Ok((first.value, None));
    };
    let is_undecided = |other: &&Candidate<T>| {
        rank(other) == rank(&first)
            || (other.attempt == first.attempt && may_be_two_people(&first.folder, &other.folder))
    };
    if candidates.iter().any(|other| is_undecided(&other)) {
        let rivals = candidates
            .iter()
            .filter(is_undecided)
            .map(|other| other.shown.clone());
        let undecided = [first.shown.clone()].into_iter().chain(rivals).collect();
        let holds_no_rival = candidates
            .iter()
            .all(|other| !other.folder.starts_with(&first.folder));
        return Err(Refusal {
            remedy: holds_no_rival.then_some(Remedy::Folder(first.folder)),
            ..ambiguous(what, undecided)
        });
    }
    let why = if next.attempt < first.attempt {
        "was handed in later"
    } else {
        "is in the course's folder for it"
    };
    let others =
        hackbuild_project::listed(candidates.iter().map(|other| other.shown.clone()).collect());
    Ok((
        first.value,
        Some(format!(
            "{} was taken, since it {why}, and not {others}",
            first.shown
        )),
    ))
}

/// Whether the student may have meant a tool that [`choose`] passes over only because of its
/// folder's name. A tool in another project's folder, such as `08/` beside `07/`, is meant for that
/// project.
pub fn has_rival<T>(candidates: &[Candidate<T>], home: &CourseFolder) -> bool {
    let Some(best) = candidates
        .iter()
        .max_by_key(|each| (each.attempt, home.likeness(&each.folder)))
    else {
        return false;
    };
    candidates.iter().any(|other| {
        let project = other.folder.rsplit('/').find_map(project_of_folder);
        let is_for_another_project = project.is_some() && project != home.project;
        other.attempt == best.attempt && other.identity != best.identity && !is_for_another_project
    })
}

/// Returns a digest that is the same for two copies of a text, whatever their line endings are.
pub fn identity(blob: &Blob) -> Digest {
    Digest::of_value(
        &lines(blob.text().trim_end())
            .map(str::trim_end)
            .collect::<Vec<_>>(),
    )
}

pub fn ambiguous(what: &str, candidates: Vec<String>) -> Refusal {
    let listed = candidates[..candidates.len().min(MOST_CANDIDATES)].join(", ");
    let message = format!(
        "{} candidates for {what} differ: {listed}",
        candidates.len()
    );
    Refusal::new(Reason::Ambiguous, &message)
}
