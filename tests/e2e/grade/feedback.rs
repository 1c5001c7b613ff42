//! `--feedback`, hidden tests, and the class page's groups of mistakes.

use super::{marks, with_suite, wrong};
use crate::cases::MULT;

#[test]
fn the_teachers_notes_about_other_students_stay_out_of_feedback() {
    let project = with_suite();
    project
        .write("class/Ada King/Mult.asm", MULT)
        .write("class/Ada King and Quentin/Mult.asm", wrong())
        .write("class/Section 2/Rupert/Mult.asm", MULT)
        .write("class/Section 2/Sybil/Mult.asm", wrong())
        .write("roster.csv", "name\nAda King\nBo Li\nCy Ng\n")
        .write(
            "suite/hackbuild.toml",
            "[student.'Cy Ng']\npoints.'**' = 0.5\n",
        );
    let (_, run) = marks(
        &project,
        &["class", "--roster", "roster.csv", "--feedback", "out"],
    );
    run.expect_text("Quentin may also be").expect_text("Rupert");
    for name in ["Ada King", "Bo Li", "Cy Ng", "Section 2"] {
        let page = project.read(&format!("out/{name}.html"));
        assert!(
            ["Quentin", "Rupert", "Sybil", "secret"]
                .iter()
                .all(|other| !page.contains(other)),
            "{page}"
        );
    }
}

#[test]
fn a_hidden_test_shows_its_mark_and_no_details() {
    let project = with_suite();
    project
        .write(
            "suite/more/Mult.cases",
            ".case \"big\" R0 = 123, R1 = 45 => R2 == 5535\n",
        )
        .write("suite/hackbuild.toml", "[grade]\nhidden = ['more/**']\n")
        .write("ada/Mult.asm", wrong());
    marks(
        &project,
        &[
            "ada",
            "--one",
            "--feedback",
            "out",
            "--gradescope",
            "r.json",
            "--html",
            "m.html",
        ],
    );
    let page = project.read("out/ada.html");
    assert!(
        page.contains("RAM[2] is 3") && page.contains("Mult.cases#big") && !page.contains("5535")
    );
    assert!(project.read("m.html").contains("5535"));
    let results: serde_json::Value = project.read("r.json").parse().unwrap();
    assert_eq!(
        [
            &results["tests"][0]["visibility"],
            &results["tests"][1]["visibility"]
        ],
        ["visible", "hidden"]
    );
}

#[test]
fn any_name_gives_a_file_of_its_own_inside_the_folder() {
    let project = with_suite();
    project
        .write(
            "class/ada/Mult.asm",
            wrong().replace("one more", "</pre><script>"),
        )
        .write(
            "roster.csv",
            format!(
                "name\nada\n../up\n<img src=x>\na:b\nA?B\nCON\n{}\n",
                "é".repeat(127)
            ),
        );
    marks(
        &project,
        &["class", "--roster", "roster.csv", "--feedback", "out"],
    );
    let mut names = Vec::new();
    for entry in std::fs::read_dir(project.path("out")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let page = project.read(&format!("out/{name}"));
        assert!(!page.contains("<img") && !page.contains("<script"));
        names.push(name.replace(&"é".repeat(60), "long"));
    }
    names.sort();
    assert_eq!(
        names,
        [
            "A-B (2).html",
            "a-b.html",
            "ada.html",
            "img src-x.html",
            "long.html",
            "student-CON.html",
            "up.html"
        ]
    );

    marks(&project, &["class", "--feedback", "out"])
        .1
        .expect_text("pages that this run did not write");
    project.write("out/ada.html", "<p>My own notes");
    for folder in ["out", "class/out"] {
        project
            .run(&["grade", "suite", "class", "--feedback", folder])
            .expect_status(2);
    }
    assert_eq!(project.read("out/ada.html"), "<p>My own notes");
}

#[test]
fn the_page_groups_the_students_who_fail_in_the_same_way() {
    let project = with_suite();
    project
        .write("class/a/Mult.asm", wrong())
        .write(
            "class/b/src/mult.asm",
            format!("// moved down\n\n{}", wrong().replace("@R2", "@2")),
        )
        .write("class/c/Mult.asm", "D=D*A")
        .write("class/d/Mult.asm", "\nD=D*A")
        .write("class/e/Mult.asm", wrong())
        .write("class/f/Mult.asm", MULT);
    marks(&project, &["class", "--html", "m.html"]);
    let page = project.read("m.html");
    let groups: Vec<_> = page
        .split("<details class=\"mistake\"><summary>")
        .skip(1)
        .collect();
    assert!(
        groups.len() == 2
            && groups[0].starts_with("<b>3</b> × RAM[2] is 3,")
            && groups[1].starts_with("<b>2</b>"),
        "{groups:?}"
    );
}
