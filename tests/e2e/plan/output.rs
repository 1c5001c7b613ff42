//! `assemble -o -`.

use crate::support::{Project, storing};

#[test]
fn a_dash_sends_the_image_and_nothing_else_to_standard_output() {
    let project = Project::cold();
    project.write("p.asm", storing(5));
    for form in [
        &["assemble", "p.asm", "--plain"][..],
        &["assemble", "p.asm"],
    ] {
        project
            .run(&[form, &["-o", "image.hack"]].concat())
            .expect_status(0);
        let run = project.run(&[form, &["-o", "-"]].concat());
        assert_eq!(run.expect_status(0).stdout, project.read("image.hack"));
        assert!(!project.path("-").exists() && project.published().is_empty());
    }

    project
        .run(&["assemble", "p.asm", "-o", "./-"])
        .expect_status(0);
    assert_eq!(project.read("-"), project.read("image.hack"));

    let run = project
        .write("p.asm", "D=D*A\n")
        .run(&["assemble", "p.asm", "-o", "-"]);
    assert_eq!(run.expect_status(1).expect_text("p.asm:1:").stdout, "");
}
