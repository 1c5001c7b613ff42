use super::download::label;
use super::roster;

#[test]
fn each_platforms_names_give_the_student_and_the_files_own_name() {
    for (top, is_folder, student, name, attempt) in [
        ("Ada King_123456_assignsubmission_file_", true, "Ada King", "", 0),
        ("Ada King_123456_assignsubmission_file", true, "Ada King", "", 0),
        ("Ada_King_123456_assignsubmission_file_my_Mult.asm", false, "Ada_King", "my_Mult.asm", 0),
        ("kingada_12_3456_Mult.asm", false, "kingada", "Mult.asm", 0),
        ("kingada_LATE_12_3456_VM_Writer-2.py", false, "kingada", "VM_Writer.py", 2),
        ("kingada_late_12_3456_project-4.zip", false, "kingada", "project-4.zip", 4),
        ("de_la_cruzmaria_14_505_Mult.asm", false, "de_la_cruzmaria", "Mult.asm", 0),
        ("kingada_LATE_12_text.html", false, "kingada", "text.html", 0),
        ("ada.ZIP", false, "ada", "", 0),
        ("team_1_2_final", true, "team_1_2_final", "", 0),
    ] {
        let found = label(top, is_folder).unwrap();
        assert_eq!((found.student, &*found.name, found.attempt.number), (student, name, attempt));
    }
    assert_eq!(label("marks.csv", false), None);
}

#[test]
fn a_roster_is_read_as_people_save_it() {
    for text in [
        "Ada King\nBo Li\n",
        "student\r\nAda King\r\n\r\n\"Bo Li\"\r\n",
        "Spring term;;\n;;\nSurname;First name;Email address\nKing;Ada;a@example.org\nLi;Bo;b@example.org\n",
        "Name,Role\nAda King,Student\nBo Li,Student\n",
        "Students\nName,Login\nAda King,ada\nBo Li,bo\n",
        "Ada King,ada@example.org,17\n,Bo Li,\n",
        "\n\n\nName;Note\n\n\nAda King;a, b\n\n\nBo Li;c\n",
        "sep=,\nID,Full name\n1, Ada King \n2,Bo Li\n,\n",
        "Student\tID\n\t\tManual Posting\nPoints Possible\t\nAda King\t1\nBo Li\t2",
    ] {
        let names: Vec<_> = roster::read(text).unwrap().into_iter().map(|student| student.name).collect();
        assert_eq!(names, ["Ada King", "Bo Li"], "{text}");
    }
    assert_eq!(roster::read("name\nAda\n").unwrap().len(), 1);
    assert_eq!(roster::read("Ada\nSid\nZoe\n").unwrap().len(), 3);
    assert!(roster::read("name\n").is_err() && roster::read("PK\x03\x04\0").is_err());
}
