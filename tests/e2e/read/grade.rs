//! Excused students, and the details that `grade` prints and reads back.

use crate::support::Project;

/// A suite with two cases, and a student who passes both.
fn with_class() -> Project {
    let project = Project::cold();
    project
        .write(
            "suite/Mult.cases",
            ".case R0 = 2, R1 = 3 => R2 == 6\n.case R0 = 1, R1 = 3 => R2 == 3\n",
        )
        .write("class/ada/Mult.asm", crate::cases::MULT);
    project
}

#[test]
fn an_excused_student_has_no_mark_in_feedback_and_does_not_count_for_fail_under() {
    let project = with_class();
    project.write("export.csv", "name,HW\nada,\nbo,EX\n");
    let arguments = "grade suite class --roster export.csv --gradebook import.csv --column HW \
                     --feedback out --fail-under 100";
    project
        .run(&Vec::from_iter(arguments.split(' ')))
        .expect_status(0)
        .expect_text("bo: the roster excuses this student");
    let page = project.read("out/bo.html");
    assert!(page.contains("You are excused") && !page.contains("<table>"));
    assert!(project.read("out/ada.html").contains("<b>2</b> of 2"));
}
