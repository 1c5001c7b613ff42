//! The names in a download, and the roster.

use crate::grade::download::label::{Label, Repeat};
use crate::grade::roster;

#[test]
fn each_platforms_names_give_the_student_and_the_files_own_name() {
    use Repeat::{First, Numbered, Uuid};
    for (top, is_folder, student, name, repeat) in [
        (
            "Ada King_123456_assignsubmission_file_",
            true,
            "Ada King",
            "",
            First,
        ),
        (
            "Ada King_123456_assignsubmission_file",
            true,
            "Ada King",
            "",
            First,
        ),
        (
            "Ada_King_123456_assignsubmission_file_my_Mult.asm",
            false,
            "Ada_King",
            "my_Mult.asm",
            First,
        ),
        (
            "kingada_12_3456_Mult.asm",
            false,
            "kingada",
            "Mult.asm",
            First,
        ),
        (
            "kingada_LATE_12_3456_VM_Writer-2.py",
            false,
            "kingada",
            "VM_Writer.py",
            Numbered(2),
        ),
        (
            "kingada_12_3456_Mult-2.asm.txt",
            false,
            "kingada",
            "Mult.asm.txt",
            Numbered(2),
        ),
        (
            "kingada_late_12_3456_project-4.zip",
            false,
            "kingada",
            "project-4.zip",
            Numbered(4),
        ),
        (
            "kingada_12_3456_work-1.tar.gz",
            false,
            "kingada",
            "work-1.tar.gz",
            Numbered(1),
        ),
        (
            "bo_1_77_Mult-3f2b8c1e-9d4a-4b6f-8e2d-123456789012.asm",
            false,
            "bo",
            "Mult.asm",
            Uuid { upload: 77 },
        ),
        (
            "de_la_cruzmaria_14_505_Mult.asm",
            false,
            "de_la_cruzmaria",
            "Mult.asm",
            First,
        ),
        (
            "kingada_LATE_12_text.html",
            false,
            "kingada",
            "text.html",
            First,
        ),
        ("ada.ZIP", false, "ada", "", First),
        ("ada.tar.gz", false, "ada", "", First),
        ("team_1_2_final", true, "team_1_2_final", "", First),
    ] {
        let found = Label::of(top, is_folder).unwrap();
        assert_eq!(
            (found.student, &*found.name, found.attempt.repeat),
            (student, name, repeat)
        );
    }
    assert_eq!(Label::of("marks.csv", false), None);
}

fn names(bytes: &[u8]) -> Vec<String> {
    roster::read(bytes)
        .unwrap()
        .rows
        .into_iter()
        .map(|row| row.name)
        .collect()
}

#[test]
fn a_roster_is_read_as_people_save_it() {
    for text in [
        "Ada King\nBo Li\n",
        "student\r\nAda King\r\n\r\n\"Bo Li\"\r\n",
        "Spring term;;\n;;\nSurname;First name;Email address\nKing;Ada;a@example.org\nLi;Bo;b@example.org\n",
        "CS 101 Fall\nExported 2024\nSection 2\nName;ID\nAda King;1\nBo Li;2\n",
        "```\nname\n----\nAda King\nname\nBo Li\n```\n",
        "Name,\"Lab\n\"\"4\"\"\"\nAda King,\"a\nb\"\nBo Li,\"\"",
        "Name;Surname\nAda;King\nBo;Li\n",
        "Name,Surname\nAda King,King\nBo Li,Li\n",
        "Vorname;Nachname\nAda;King\nBo;Li\n",
        "Name;Vorname\nKing;Ada\nLi;Bo\n",
        "Name,Role\nAda King,Student\nBo Li,Student\n",
        "Students\nName,Login\nAda King,ada\nBo Li,bo\n",
        "Name,ID,Section\nAda King,1,a\nName,ID,Section\nAda King,1,b\nBo Li,2,b\n",
        "\n\n\nName;Note\n\n\nAda King;a, b\n\n\nBo Li;c\n",
        "sep=,\nID,Full name\n1, Ada King \n2,Bo Li\n,\n",
        "Student\tID\n\t\tManual Posting\nPoints Possible\t\nAda King\t1\nBo Li\t2",
    ] {
        assert_eq!(names(text.as_bytes()), ["Ada King", "Bo Li"], "{text}");
    }
    let utf16: Vec<_> = "\u{feff}name\nJosé\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(names(&utf16), ["José"]);
    assert_eq!(names(b"Ada\nSid\nZoe\n").len(), 3);
    assert_eq!(names(b"King, Ada\nLi, Bo\n"), ["King, Ada", "Li, Bo"]);
}

#[test]
fn a_roster_that_would_need_a_guess_is_refused_with_its_line_and_cause() {
    let rosters: [(&[u8], _, _); 13] = [
        (b"student\r\nAda King\r\nJos\xe9\r\n", 3, "not UTF-8"),
        (b"PK\x03\x04\0", 1, "not UTF-8"),
        (b"name\n", 1, "names no student"),
        (b"Etunimi;Sukunimi\nAda;King\n", 1, "no known heading"),
        (b"Ada King\nBo Li,17\n", 2, "no known heading"),
        (b"Ada King,Student\nBo Li,Student\n", 2, "is a heading"),
        (b"name,id\r\n\r\nKing, Ada,1\r\n", 3, "more cells than"),
        (b"name,id\n\"Ada,1\nBo,2\n", 2, "closing quote"),
        (b"name,id\nAda,\"1\nBo,2\n", 2, "closing quote"),
        (b"name,\"id\nAda,1\nBo,2\n", 1, "closing quote"),
        (b"name,\"id\n\"Ada\",1\nBo,2\n", 1, "closing quote"),
        (
            b"name,HW\nPoints Possible,\"9\n\"Ada\",\nBo,\n",
            2,
            "closing quote",
        ),
        (b"name,id\nAda,\"1\nBo,\"2\"\nCy,3\n", 2, "closing quote"),
    ];
    for (bytes, line, cause) in rosters {
        let error = roster::read(bytes).unwrap_err();
        assert!(
            error.line == line && error.message.contains(cause),
            "{error:?}"
        );
    }
}
