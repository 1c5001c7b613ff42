//! Decides which of several files, or of several tools, a student means. A choice between
//! candidates that differ is always reported.

use hackbuild_engine::digest::{Blob, Digest};
use hackbuild_formats::lines;

use crate::grade::download::Attempt;
use crate::grade::refusal::{Reason, Refusal};

/// The most files with one name, or places for a tool, that are compared.
pub const MOST_CANDIDATES: usize = 20;

/// The course's programs, by project.
const PROJECTS: [(u32, &[&str]); 3] = [
    (4, &["mult", "fill"]),
    (
        7,
        &[
            "simpleadd",
            "stacktest",
            "basictest",
            "pointertest",
            "statictest",
        ],
    ),
    (
        8,
        &[
            "basicloop",
            "fibonacciseries",
            "simplefunction",
            "nestedcall",
            "fibonaccielement",
            "staticstest",
        ],
    ),
];

/// The programs that the course supplies for testing an assembler.
const SUPPLIED_PROGRAMS: [&str; 7] = ["add", "max", "maxl", "pong", "pongl", "rect", "rectl"];

/// Whether the course has a program called `stem`, which is in lower case.
pub fn is_course_program(stem: &str) -> bool {
    SUPPLIED_PROGRAMS.contains(&stem)
        || PROJECTS
            .iter()
            .any(|(_, programs)| programs.contains(&stem))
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
    project: Option<u32>,
}

/// Returns the number in a folder's name such as `04`, `project4` or `Project_04.zip`.
fn project_number(name: &str) -> Option<u32> {
    let name = name.to_lowercase();
    let name = name
        .trim_end_matches(".zip")
        .trim_start_matches("project")
        .trim_start_matches("proj");
    name.trim_start_matches(['p', ' ', '-', '_']).parse().ok()
}

/// Returns whether a folder's name says what the folder holds, and so is not a person's name.
pub fn is_course_folder(name: &str) -> bool {
    let name = name.to_lowercase();
    project_number(&name).is_some()
        || is_course_program(&name)
        || ["nand2tetris", "projects", "old", "backup", "bak"].contains(&&*name)
}

/// Returns whether two folders part at names that could be two students', as `ada/04/` and `bo/`
/// do.
fn may_be_two_people(first: &str, second: &str) -> bool {
    let mut names = first
        .split_terminator('/')
        .zip(second.split_terminator('/'));
    match names.find(|(first, second)| first != second) {
        Some((first, second)) => !is_course_folder(first) && !is_course_folder(second),
        None => false,
    }
}

impl CourseFolder {
    /// Returns the course's folder for `program`. `test` is the path in the suite of the test that
    /// loads the program.
    pub fn of(program: &str, test: &str) -> Self {
        let program = program.to_lowercase();
        let known = PROJECTS
            .iter()
            .find(|(_, programs)| programs.contains(&&*program))
            .map(|(number, _)| *number);
        Self {
            project: known.or_else(|| test.rsplit('/').find_map(project_number)),
            program,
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
        let projects: Vec<_> = names.clone().filter_map(project_number).collect();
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
/// it. If nothing decides, the error lists the remaining candidates.
pub fn choose<T>(
    mut candidates: Vec<Candidate<T>>,
    home: &CourseFolder,
) -> Result<(T, Option<String>), Vec<String>> {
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
        return Err([first.shown.clone()].into_iter().chain(rivals).collect());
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
        let project = other.folder.rsplit('/').find_map(project_number);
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
