//! Grades generated classes with messy names, archives and rosters, in which the right marks are known by construction.
//!
//! Every student must get the right mark or `review`. A student whose hand-in and roster row are tidy must get the mark.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{TEMPLATE, csv_rows, tar_gz, zip};
use crate::support::Project;
use crate::support::rig::seeded;

const CLASSES: u64 = 20;

/// The suite's programs and their points. Each sum of points identifies the programs that passed.
const PROGRAMS: [(&str, u32); 2] = [("Mult", 1), ("Fill", 2)];

/// First name, last name, and both as Canvas writes them. Several names contain or resemble others, and two are equal.
const PEOPLE: [(&str, &str, &str); 14] = [
    ("Ada", "King", "kingada"),
    ("José", "García", "garciajose"),
    ("Mary", "Smith-Jones", "smithjonesmary"),
    ("Mary", "Smith", "smithmary"),
    ("Tom", "Jones", "jonestom"),
    ("Li", "Wei", "weili"),
    ("Li", "Wei", "weili"),
    ("Wei", "Li", "liwei"),
    ("Seán", "O'Neil", "oneilsean"),
    ("Jean-Paul", "Roux", "rouxjeanpaul"),
    ("Paul", "Roux", "rouxpaul"),
    ("María", "de la Cruz", "delacruzmaria"),
    ("明", "王", "王明"),
    ("Zoë", "Brontë", "brontëzoë"),
];

type Files = Vec<(String, Vec<u8>)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    Logins,
    Moodle,
    Canvas,
    Classroom,
    /// The teacher's own `cs101_2024_NUMBER_login`, which has the shape of a name from Canvas.
    Coded,
}

#[derive(Debug)]
struct Student {
    first: &'static str,
    last: &'static str,
    on_canvas: &'static str,
    login: String,
    number: u32,
    /// For each program, whether it is right. `None` if the student did not write it.
    work: [Option<bool>; 2],
    /// The name of the row that the hand-in gets if there is no roster. `None` if nothing was handed in.
    row: Option<String>,
    /// Whether everything is in a form that hackbuild promises to grade.
    is_tidy: bool,
}

impl Student {
    fn mark(&self) -> u32 {
        PROGRAMS
            .iter()
            .zip(self.work)
            .filter(|(_, work)| *work == Some(true))
            .map(|((_, points), _)| points)
            .sum()
    }

    /// The student's programs. With `is_outdated`, an earlier attempt in which each has the opposite result.
    fn programs(&self, is_outdated: bool) -> Files {
        let mut files = Files::new();
        for ((name, _), work) in PROGRAMS.iter().zip(self.work) {
            if let Some(is_right) = work {
                let value = if is_right != is_outdated { 7 } else { 8 };
                files.push((
                    format!("{name}.asm"),
                    format!("@{value}\nD=A\n@R0\nM=D\n").into(),
                ));
            }
        }
        files
    }
}

fn renamed(files: Files, rename: impl Fn(&str) -> String) -> Files {
    files
        .into_iter()
        .map(|(name, bytes)| (rename(&name), bytes))
        .collect()
}

fn borrowed(files: &Files) -> Vec<(&str, &[u8])> {
    files
        .iter()
        .map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
        .collect()
}

/// Returns an archive's ending and its bytes.
fn packed(files: &Files, random: &mut Rng) -> (&'static str, Vec<u8>) {
    if random.bool() {
        (".zip", zip(&borrowed(files)))
    } else {
        (".tar.gz", tar_gz(&borrowed(files)))
    }
}

/// The files of a hand-in, laid out in one of the ways that students do.
fn layout(student: &mut Student, random: &mut Rng) -> Files {
    let mut files = student.programs(false);
    let outdated = student.programs(true);
    let choice = random.u32(0..22);
    student.is_tidy &= choice < 14;
    match choice {
        0 => files = renamed(files, |name| format!("projects/04/{}", name.to_lowercase())),
        1 => files = renamed(files, |name| format!("{name}.txt")),
        2 => files.extend(PROGRAMS.map(|(name, _)| (format!("04/{name}.asm"), TEMPLATE.into()))),
        3 => files.extend(renamed(outdated, |name| format!("__MACOSX/{name}"))),
        4 => files.extend(renamed(files.clone(), |name| format!("copy/{name}"))),
        5 | 6 if !files.is_empty() => {
            let (ending, bytes) = packed(&files, random);
            files = vec![(format!("inner{ending}"), bytes)];
        }
        14 => files = renamed(files, |name| name.replace(".asm", "_v2.asm")),
        15 => files = renamed(files, |name| name.replace(".asm", ".txt")),
        16 => files = renamed(files, |name| format!("exercise{}.asm", &name[..1])),
        17 => files.extend(renamed(outdated, |name| format!("first try/{name}"))),
        18 => files = vec![("work.rar".into(), b"Rar!".into())],
        19 => {
            let (ending, mut bytes) = packed(&files, random);
            bytes.truncate(random.usize(0..bytes.len() - 1));
            files = vec![(format!("work{ending}"), bytes)];
        }
        20 => {
            files = vec![(
                "work.zip".into(),
                zip(&borrowed(&renamed(files, |name| format!("../{name}")))),
            )]
        }
        21 => {
            // The student corrected each wrong program in a second file, and left the first in place.
            let wrong_first = outdated
                .into_iter()
                .filter(|(_, bytes)| bytes.starts_with(b"@8"));
            for (name, bytes) in wrong_first {
                let corrected = files.iter_mut().find(|(other, _)| *other == name).unwrap();
                corrected.0 = name.replace(".asm", " final.asm");
                files.push((name, bytes));
            }
        }
        _ => {}
    }
    files.push(("README.md".into(), b"My work.\n".into()));
    files
}

/// The entries that Canvas puts in a download for one student.
fn on_canvas(student: &mut Student, random: &mut Rng) -> Files {
    let Student {
        on_canvas, number, ..
    } = *student;
    let named =
        |upload: u32, name: &str| format!("{on_canvas}_{number}_{}_{name}", number * 100 + upload);
    let repeat = if random.bool() {
        "-1"
    } else {
        "-3f2b8c1e-9d4a-4b6f-8e2d-123456789012"
    };
    let mut entries = vec![(named(0, "README.md"), b"My work.\n".to_vec())];
    let outdated = student.programs(true);
    match random.u32(0..4) {
        0 => {
            entries.extend(renamed(outdated, |name| named(1, name)));
            entries.extend(renamed(student.programs(false), |name| {
                named(2, &name.replace(".asm", &format!("{repeat}.asm")))
            }));
        }
        1 => {
            let mut latest = zip(&borrowed(&student.programs(false)));
            if random.bool() {
                latest.truncate(10);
                student.is_tidy = false;
            }
            entries.push((named(1, "work.zip"), zip(&borrowed(&outdated))));
            entries.push((named(2, &format!("work{repeat}.zip")), latest));
        }
        _ => {
            let (ending, bytes) = packed(&layout(student, random), random);
            entries.push((named(1, &format!("project4{ending}")), bytes));
        }
    }
    entries
}

/// The entries of the download for one student. `is_disguised` gives the hand-in a name that no roster has.
fn hand_in(student: &mut Student, naming: Naming, is_disguised: bool, random: &mut Rng) -> Files {
    let Student {
        first,
        last,
        number,
        ..
    } = *student;
    if naming == Naming::Canvas {
        student.row = Some(student.on_canvas.into());
        return on_canvas(student, random);
    }
    let row = match naming {
        _ if is_disguised => format!("nick{number}{}-jones", student.login),
        Naming::Moodle => format!("{first} {last}"),
        Naming::Classroom => format!("hw4-{}", student.login),
        Naming::Coded => format!("cs101_2024_{number}_{}", student.login),
        Naming::Logins | Naming::Canvas => student.login.clone(),
    };
    student.row = Some(row.clone());
    let files = layout(student, random);
    if naming == Naming::Moodle {
        renamed(files, |name| {
            format!("{row}_{number}_assignsubmission_file_/{name}")
        })
    } else if naming == Naming::Coded || random.bool() {
        renamed(files, |name| format!("{row}/{name}"))
    } else {
        let (ending, bytes) = packed(&files, random);
        vec![(format!("{row}{ending}"), bytes)]
    }
}

/// A roster in one of the forms that platforms and spreadsheets save. The id of each row is `id(student)`.
fn roster(students: &[Student], id: impl Fn(&Student) -> u32, random: &mut Rng) -> Vec<u8> {
    let form = random.usize(0..4);
    let headings = [
        "Name|ID|Login",
        "Surname|First name|ID|Username",
        "Name|Surname|Student ID|Email",
        "Vorname|Nachname|ID|Login",
    ];
    let mut rows = Vec::new();
    for student in students {
        let (
            Student {
                first, last, login, ..
            },
            id,
        ) = (student, id(student));
        rows.push(match form {
            0 => format!("\"{last}, {first}\"|{id}|{login}"),
            1 => format!("{last}|{first}|{id}|{login}"),
            2 => format!("{first}|{last}|{id}|{login}@example.org"),
            _ => format!("{first}|{last}|{id}|{login}"),
        });
    }
    random.shuffle(&mut rows);
    rows.insert(0, headings[form].into());
    if random.bool() {
        rows.insert(0, "CS 101, autumn\n\nStudents".into());
    }
    let text = rows
        .join(["\n", "\r\n"][random.usize(0..2)])
        .replace('|', [",", ";", "\t"][random.usize(0..3)]);
    match random.u32(0..3) {
        0 => format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        1 => format!("\u{feff}{text}").into(),
        _ => text.into(),
    }
}

fn people(random: &mut Rng) -> Vec<Student> {
    let mut students = Vec::new();
    for (index, (first, last, on_canvas)) in (0..).zip(PEOPLE) {
        let login = if last == "Jones" {
            "jones".into()
        } else {
            format!("u{}", char::from(b'a' + index as u8))
        };
        let work =
            PROGRAMS.map(|_| [None, Some(false), Some(true), Some(true)][random.usize(0..4)]);
        students.push(Student {
            first,
            last,
            on_canvas,
            login,
            number: 10_001 + index,
            work,
            row: None,
            is_tidy: true,
        });
    }
    students
}

/// How many rows had a mark, and how many needed review.
#[derive(Default)]
struct Counts {
    marks: usize,
    reviews: usize,
}

impl Counts {
    #[track_caller]
    fn check(
        &mut self,
        seed: u64,
        student: &Student,
        row: &BTreeMap<String, String>,
        must_have_mark: bool,
    ) {
        if row["status"] == "review" {
            assert!(
                !must_have_mark && row["points"].is_empty(),
                "seed {seed}: {student:?} got {row:?}"
            );
            self.reviews += 1;
        } else {
            assert_eq!(
                row["points"],
                student.mark().to_string(),
                "seed {seed}: {student:?} got {row:?}"
            );
            self.marks += 1;
        }
        for ((name, points), work) in PROGRAMS.iter().zip(student.work) {
            let (cell, right) = (
                &row[&format!("{name}.tst")],
                if work == Some(true) { *points } else { 0 },
            );
            assert!(
                cell.is_empty() || *cell == right.to_string(),
                "seed {seed}: {student:?} got {row:?}"
            );
        }
    }
}

fn grade_one_class(project: &Project, seed: u64, counts: &mut Counts) {
    let random = &mut Rng::with_seed(seed);
    let namings = [
        Naming::Logins,
        Naming::Moodle,
        Naming::Canvas,
        Naming::Classroom,
        Naming::Coded,
    ];
    let naming = namings[seed as usize % namings.len()];
    let may_disguise = naming != Naming::Canvas && random.u32(0..3) == 0;
    let mut students = people(random);
    let mut entries = Files::new();
    for student in &mut students {
        if random.u32(0..7) == 0 {
            student.work = [None; 2];
        } else {
            let is_disguised = may_disguise && random.u32(0..4) == 0;
            entries.extend(hand_in(student, naming, is_disguised, random));
        }
    }
    let mut download = format!("class{seed}");
    if random.bool() {
        download += ".zip";
        project.write(&download, zip(&borrowed(&entries)));
    } else {
        entries
            .iter()
            .for_each(|(name, bytes)| _ = project.write(format!("{download}/{name}"), bytes));
    }
    let grade = |options: &[&str]| {
        project
            .run(&[&["grade", "suite", &download, "--csv", "m.csv"], options].concat())
            .expect_status(0);
        csv_rows(project, "m.csv")
    };

    // Without a roster, each hand-in has a row of its own. Namesakes are told apart by their numbers.
    let rows = grade(&[]);
    assert_eq!(
        rows.len(),
        students
            .iter()
            .filter(|student| student.row.is_some())
            .count(),
        "seed {seed}: {rows:?}"
    );
    for student in &students {
        let Some(name) = &student.row else { continue };
        let names = [name.clone(), format!("{name} ({})", student.number)];
        let row = rows.iter().find(|row| names.contains(&row["student"]));
        counts.check(
            seed,
            student,
            row.unwrap_or_else(|| panic!("seed {seed}: no row for {student:?}")),
            student.is_tidy,
        );
    }

    // Either the roster's ids are the platform's numbers, or each is the platform's number for some other student.
    let has_platform_ids = random.bool();
    let id = |student: &Student| {
        if has_platform_ids {
            student.number
        } else {
            10_001 + (student.number + 4) % 14
        }
    };
    project.write("roster.csv", roster(&students, id, random));
    let rows = grade(&["--roster", "roster.csv"]);
    let has_numbers = matches!(naming, Naming::Moodle | Naming::Canvas);
    let is_matchable = |student: &Student| {
        let is_like_another = student.last == "Wei" || student.last == "Li";
        let is_disguised = student
            .row
            .as_ref()
            .is_some_and(|row| row.starts_with("nick"));
        naming != Naming::Coded
            && !is_disguised
            && (has_platform_ids || !has_numbers || !is_like_another)
    };
    let are_all_matchable = students.iter().all(is_matchable);
    for student in &students {
        let row = rows
            .iter()
            .find(|row| row["id"] == id(student).to_string())
            .unwrap();
        // An unmatched hand-in could be the work of an absent student, or of the student whose login is in its name.
        let may_own_another = student.row.is_none() || student.login == "jones";
        let is_certain = if may_own_another {
            are_all_matchable
        } else {
            is_matchable(student)
        };
        counts.check(seed, student, row, student.is_tidy && is_certain);
    }
    assert!(
        !are_all_matchable || rows.len() == students.len(),
        "seed {seed}: {rows:?}"
    );
}

#[test]
#[ignore = "slow"]
fn every_student_gets_the_right_mark_or_review_and_tidy_students_get_the_mark() {
    let project = Project::cold();
    let mut points = String::from("[points]\n");
    for (name, worth) in PROGRAMS {
        let script = format!(
            "load {name}.asm, compare-to R0.cmp, output-list RAM[0]%D1.6.1; repeat 4 {{ ticktock; }} output;"
        );
        project.write(format!("suite/{name}.tst"), script);
        points += &format!("'{name}.tst' = {worth}\n");
    }
    project
        .write("suite/R0.cmp", "| RAM[0] |\n|      7 |\n")
        .write("suite/hackbuild.toml", points);
    let mut counts = Counts::default();
    let first_seed = seeded().u64(0..1_000_000);
    for seed in first_seed..first_seed + CLASSES {
        grade_one_class(&project, seed, &mut counts);
    }
    assert!(
        counts.reviews > 0 && counts.marks > counts.reviews,
        "{} marks, {} reviews",
        counts.marks,
        counts.reviews
    );
}
