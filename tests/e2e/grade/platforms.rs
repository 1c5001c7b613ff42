//! A class of 300 goes from each platform's download to its import file and feedback, by one
//! command.

use std::collections::BTreeMap;

use super::{csv_rows, with_suite, wrong, zip};
use crate::cases::MULT;
use crate::support::Project;

const STUDENTS: usize = 300;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Platform {
    Canvas,
    AnonymousCanvas,
    Moodle,
    Blackboard,
    Brightspace,
    Gradescope,
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Right,
    Wrong,
    Late,
    /// A wrong attempt, and then a right attempt.
    Improved,
    /// A right attempt, and then a wrong attempt after the deadline.
    Worsened,
    Unreadable,
    Nothing,
}

struct Student {
    first: String,
    last: String,
    /// The platform's number.
    number: usize,
    login: String,
    work: Work,
}

struct Attempt {
    file: &'static str,
    content: Vec<u8>,
    is_late: bool,
}

/// Each name belongs to two students, whose work differs.
fn class() -> Vec<Student> {
    use Work::*;
    let student = |index: usize| {
        let pair = index / 2;
        let letter = |place: usize| char::from(b'a' + (place % 26) as u8);
        Student {
            first: ["José", "Zoë", "Ada"][pair % 3].into(),
            last: format!("O’Ne{}{}l", letter(pair), letter(pair / 26)),
            number: 70_000 + index,
            login: format!("user_{}x", 1000 + index),
            work: [Right, Wrong, Late, Improved, Worsened, Unreadable, Nothing][index % 7],
        }
    };
    (0..STUDENTS).map(student).collect()
}

impl Student {
    fn name(&self) -> String {
        format!("{} {}", self.first, self.last)
    }

    fn anonymous_id(&self) -> String {
        format!("Xk{:03}", self.number % 1000)
    }

    fn attempts(&self) -> Vec<Attempt> {
        // The comment is on the instruction that a failure quotes.
        let program = |text: &str, is_late| Attempt {
            file: "Mult.asm",
            content: text
                .replace("M=D\n", &format!("M=D // code of {}\n", self.login))
                .into(),
            is_late,
        };
        match self.work {
            Work::Right => vec![program(MULT, false)],
            Work::Wrong => vec![program(&wrong(), false)],
            Work::Late => vec![program(MULT, true)],
            Work::Improved => vec![program(&wrong(), false), program(MULT, false)],
            Work::Worsened => vec![program(MULT, false), program(&wrong(), true)],
            Work::Unreadable => vec![Attempt {
                file: "work.zip",
                content: b"PK\x03\x04 cut short".into(),
                is_late: false,
            }],
            Work::Nothing => Vec::new(),
        }
    }

    /// The mark out of 30. A wrong program gets one row of three right, and lateness costs 10%.
    fn expected_mark(&self) -> &'static str {
        match self.work {
            Work::Right | Work::Improved => "30",
            Work::Wrong => "10",
            Work::Late => "27",
            Work::Worsened => "9",
            Work::Unreadable => "",
            Work::Nothing => "0",
        }
    }
}

fn download(platform: Platform, class: &[Student]) -> Vec<u8> {
    let mut files = Vec::new();
    let mut metadata = String::from("---\n");
    for student in class {
        let Student { number, login, .. } = student;
        let name = student.name();
        let attempts = student.attempts();
        let count = attempts.len();
        for (
            index,
            Attempt {
                file,
                content,
                is_late,
            },
        ) in attempts.into_iter().enumerate()
        {
            let upload = number * 10 + index;
            let late = if is_late { "LATE_" } else { "" };
            let numbered = file.replace(".asm", ["", "-1"][index])
                + if file.ends_with(".asm") { ".asm" } else { "" };
            let path = match platform {
                // These platforms export only the latest attempt.
                Platform::Moodle | Platform::Gradescope if index + 1 < count => continue,
                Platform::Canvas => {
                    let name = format!("{}{}", student.last, student.first)
                        .to_lowercase()
                        .replace('’', "");
                    format!("{name}_{late}{number}_{upload}_{numbered}")
                }
                Platform::AnonymousCanvas => {
                    format!("{late}anon_{}_{upload}_{numbered}", student.anonymous_id())
                }
                Platform::Moodle => format!("{name}_{number}_assignsubmission_file/{file}"),
                Platform::Blackboard => {
                    let day = if is_late { "02-01" } else { "01-31" };
                    let prefix = format!(
                        "HW_4_{login}_attempt_2027-{day}-{}-05-00",
                        ["09", "10"][index]
                    );
                    files.push((
                        format!("{prefix}.txt"),
                        format!("Name: {name} ({login})\n").into(),
                    ));
                    format!("{prefix}_{file}")
                }
                Platform::Brightspace => {
                    let day = if is_late { "Feb 1" } else { "Jan 31" };
                    let time = ["1205 AM", "905 AM"][index];
                    format!("{number}-777 - {login} {name} - {day}, 2027 {time}/{file}")
                }
                Platform::Gradescope => {
                    // The deadline is 04:59 on this day in UTC.
                    let time = if is_late { "05:00:00" } else { "04:58:00" };
                    metadata += &format!(
                        "submission_{upload}:\n  :submitters:\n  - :name: {name}\n    :sid: '{number}'\n    \
                         :email: {login}@example.org\n  :created_at: 2027-02-01 {time}.861687000 Z\n"
                    );
                    format!("assignment_9_export/submission_{upload}/{file}")
                }
            };
            files.push((path, content));
        }
    }
    match platform {
        Platform::Gradescope => files.push((
            "assignment_9_export/submission_metadata.yml".into(),
            metadata.into(),
        )),
        Platform::Brightspace => files.push(("index.html".into(), "<html>".into())),
        _ => {}
    }
    let files: Vec<_> = files
        .iter()
        .map(|(path, content)| (&**path, &**content))
        .collect();
    zip(&files)
}

/// Returns the platform's export, with `mark` in each student's cell of the assignment.
fn export(
    platform: Platform,
    class: &[Student],
    mark: impl Fn(&Student) -> &'static str,
) -> Vec<u8> {
    let mut text = String::from(match platform {
        Platform::Canvas | Platform::Gradescope => {
            "Student,ID,SIS Login ID,Section,HW 3 (11),HW 4 (12),Current Score\n\
             ,,,,Manual Posting,,\n    Points Possible,,,,10.00,30.00,(read only)\n"
        }
        Platform::AnonymousCanvas => {
            "Student,ID,Anonymous ID,Section,HW 4 (12)\nPoints Possible,,,,30.00\n"
        }
        Platform::Moodle => {
            "\u{feff}Identifier,\"Full name\",Status,Grade,\"Maximum grade\",\"Last modified (grade)\"\n"
        }
        Platform::Blackboard => {
            "\u{feff}\"Last Name\"\t\"First Name\"\t\"Username\"\t\"HW 4 [Total Pts: 30 Score] |664617\"\r\n"
        }
        Platform::Brightspace => {
            "Username,Last Name,First Name,HW 4 Points Grade <Numeric MaxPoints:30 Weight:5>,End-of-Line Indicator\r\n"
        }
    });
    for student in class {
        let Student {
            first,
            last,
            number,
            login,
            ..
        } = student;
        let mark = mark(student);
        let status = match student.work {
            Work::Nothing => "No submission - Assignment is overdue by: 2 days",
            Work::Late | Work::Worsened => "Submitted for grading - 9 hours 6 mins late -  - ",
            _ => "Submitted for grading -  - ",
        };
        text += &match platform {
            Platform::Canvas | Platform::Gradescope => {
                format!("\"{last}, {first}\",{number},{login},=A1,-1.50,{mark},\"\"\n")
            }
            Platform::AnonymousCanvas => format!(
                "\"{last}, {first}\",{number},{},A,{mark}\n",
                student.anonymous_id()
            ),
            Platform::Moodle => {
                format!("\"Participant {number}\",\"{first} {last}\",\"{status}\",{mark},30.00,-\n")
            }
            Platform::Blackboard => format!("\"{last}\"\t\"{first}\"\t\"{login}\"\t{mark}\r\n"),
            Platform::Brightspace => format!("#{login},{last},{first},{mark},#\r\n"),
        };
    }
    if platform == Platform::Blackboard {
        return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    }
    text.into()
}

/// Checks that each student has one page, with that student's mark and nothing of any classmate.
fn check_feedback(project: &Project, platform: Platform, class: &[Student]) {
    let mut pages = BTreeMap::new();
    for entry in std::fs::read_dir(project.path("feedback")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        pages.insert(name.clone(), project.read(&format!("feedback/{name}")));
    }
    assert_eq!(pages.len(), STUDENTS);
    for student in class {
        let number = student.number.to_string();
        let mut own = pages
            .iter()
            .filter(|(_, page)| page.contains(&number) || page.contains(&student.login));
        let (file, page) = own.next().unwrap();
        assert!(own.next().is_none(), "{}", student.login);
        assert!(
            pages
                .values()
                .filter(|page| page.contains(&student.last))
                .count()
                == 2
                && page.contains(&student.last)
        );

        let mark = match student.expected_mark() {
            "" => "There is no mark yet".into(),
            mark => format!("<b>{}</b> of 3 points", mark.parse::<f64>().unwrap() / 10.0),
        };
        assert!(page.contains(&mark), "{file}: {page}");
        let has_failed = matches!(student.work, Work::Wrong | Work::Worsened);
        assert_eq!(
            page.contains(&format!("code of {}", student.login)),
            has_failed,
            "{page}"
        );
        if platform == Platform::Moodle {
            // This is how Moodle's upload of feedback files splits a name.
            let fields: Vec<_> = file.splitn(5, '_').collect();
            assert_eq!(
                fields[1..],
                [&number, "assignsubmission", "file", "feedback.html"]
            );
        }
    }
}

fn grade_class(platform: Platform) {
    let class = class();
    let project = with_suite();
    project
        .write(
            "suite/hackbuild.toml",
            "[points]\n'**' = 3\n[grade]\nrows = true\ndue = 2027-01-31T23:59:00-05:00\nlate-penalty = 0.1\n",
        )
        .write("download.zip", download(platform, &class))
        .write("export.csv", export(platform, &class, |_| ""));
    let column = if platform == Platform::Moodle {
        "Grade"
    } else {
        "HW 4"
    };
    let arguments = "grade suite download.zip --roster export.csv --csv marks.csv --feedback feedback --gradebook import.csv --column";
    let arguments: Vec<_> = arguments.split(' ').chain([column]).collect();
    let run = project.run(&arguments);
    run.expect_status(0)
        .expect_text("new marks for 257 of the students, scaled to 30");

    let import = std::fs::read(project.path("import.csv")).unwrap();
    let expected = export(platform, &class, Student::expected_mark);
    assert!(import == expected, "{}", String::from_utf8_lossy(&import));
    let rows = csv_rows(&project, "marks.csv");
    let count = |late: &str| rows.iter().filter(|row| row["late"] == late).count();
    assert_eq!([count("true"), count("false"), count("")], [86, 172, 42]);
    check_feedback(&project, platform, &class);

    // Every file is of the kind that the same command may replace.
    if platform == Platform::Canvas {
        project.run(&arguments).expect_status(0);
    }
}

#[test]
fn canvas() {
    grade_class(Platform::Canvas);
}

#[test]
#[ignore = "slow"]
fn anonymous_canvas() {
    grade_class(Platform::AnonymousCanvas);
}

#[test]
#[ignore = "slow"]
fn moodle() {
    grade_class(Platform::Moodle);
}

#[test]
#[ignore = "slow"]
fn blackboard() {
    grade_class(Platform::Blackboard);
}

#[test]
#[ignore = "slow"]
fn brightspace() {
    grade_class(Platform::Brightspace);
}

#[test]
#[ignore = "slow"]
fn gradescope() {
    grade_class(Platform::Gradescope);
}
