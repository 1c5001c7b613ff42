//! How the nand2tetris course names its projects and their programs.

/// The project in which the Jack compiler is written.
pub const COMPILER_PROJECT: u32 = 11;

/// The main class of the Jack compiler that comes with the course's software.
pub const COMPILER_CLASS: &str = "Hack.Compiler.JackCompiler";

/// The course's programs in lower case, by project.
const PROGRAMS: [(u32, &[&str]); 4] = [
    (4, &["mult", "fill"]),
    (6, &["add", "max", "maxl", "pong", "pongl", "rect", "rectl"]),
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

const LAST_PROJECT: u32 = 13;

/// The words that may come before the number in the name of a project's folder.
const PROJECT_WORDS: [&str; 18] = [
    "",
    "assignment",
    "c",
    "ch",
    "chap",
    "chapter",
    "ex",
    "exercise",
    "homework",
    "hw",
    "lab",
    "p",
    "prj",
    "proj",
    "project",
    "projects",
    "unit",
    "week",
];

/// Returns the project to which the course's program `stem` belongs.
pub fn project_of_program(stem: &str) -> Option<u32> {
    if let Some(chip) = hackbuild_chips::standard::named(stem) {
        return Some(chip.project());
    }
    let stem = stem.to_lowercase();
    let mut projects = PROGRAMS.iter();
    let (number, _) = projects.find(|(_, programs)| programs.contains(&&*stem))?;
    Some(*number)
}

/// Returns the project that a folder's name starts with, and the rest of the name. For
/// `Week_07-vm`, these are 7 and `-vm`. A name with two numbers, such as `07-08`, has no project.
fn split_project(name: &str) -> Option<(u32, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (word, rest) = name.split_at(name.find(is_digit)?);
    let (digits, rest) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
    let word = word.trim_end_matches([' ', '-', '_', '.']).to_lowercase();
    let number = digits.parse().ok()?;
    let has_second_number = rest
        .trim_start_matches([' ', '-', '_', '&', '+'])
        .trim_start_matches("and")
        .starts_with(is_digit);
    if PROJECT_WORDS.contains(&&*word) && (1..=LAST_PROJECT).contains(&number) && !has_second_number
    {
        Some((number, rest))
    } else {
        None
    }
}

/// Returns the project that a folder's name stands for, if the name says nothing else. Examples are
/// `04`, `week_7` and `Project_04.zip`.
pub fn project_of_folder(name: &str) -> Option<u32> {
    match split_project(name)? {
        (number, rest) if rest.is_empty() || rest.eq_ignore_ascii_case(".zip") => Some(number),
        _ => None,
    }
}

/// Returns the project of the innermost name in `path` that starts like a project's folder, such as
/// `07-vm-translator`.
pub fn project_of_path(path: &str) -> Option<u32> {
    path.rsplit('/')
        .find_map(|name| Some(split_project(name)?.0))
}

/// Returns the project of the program `stem`, whose files are at `path`.
pub fn project_of_test(stem: &str, path: &str) -> Option<u32> {
    // Project 6 has such common names that only the folder can tell.
    let by_name = project_of_program(stem).filter(|&project| project != 6);
    by_name.or_else(|| project_of_path(path))
}

#[test]
fn a_project_is_known_by_its_usual_folder_names() {
    for name in ["07", "7", "week_07", "Project 7", "p7", "project07.zip"] {
        assert_eq!(project_of_folder(name), Some(7), "{name}");
    }
    for name in [
        "ada7",
        "7_ada",
        "2024",
        "nand2tetris",
        "07-08",
        "project7and8",
    ] {
        assert_eq!(project_of_folder(name), None, "{name}");
    }
    assert_eq!(project_of_path("project8.zip/07-vm/main.py"), Some(7));
    assert_eq!(project_of_path("projects/07_08/main.py"), None);
}
