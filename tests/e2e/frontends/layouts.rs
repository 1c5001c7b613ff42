//! Where a tool lies, and which tests it serves: `for`, `workdir`, and the choice among several tools.

use super::*;

const WRONG_SUM: (&str, &str) = ("\"M=D+M\"", "\"M=D-M\"");
const WRONG_DIFFERENCE: (&str, &str) = ("\"M=M-D\"", "\"M=D-M\"");
const BROKEN: (&str, &str) = ("import sys", "import sys)");

fn add_translator(project: &Project, path: &str, (old, new): (&str, &str)) {
    project
        .write(path, include_str!("VMTranslator.py"))
        .edit(path, old, new);
}

#[test]
fn projects_7_and_8_each_get_their_own_translator() {
    // Each translator would fail the other project's script.
    let project = course_with_translator_at("week_07/main.py", &[WRONG_DIFFERENCE]);
    add_translator(&project, "week_08/main.py", WRONG_SUM);
    let table = init(&project);
    assert!(table.contains("for = [\"07/**\"]"), "{table}");
    assert_eq!(test(&project).expect_status(0).verdicts().len(), 2);

    project.edit("week_07/main.py", WRONG_SUM.0, WRONG_SUM.1);
    assert_eq!(test(&project).verdicts(), [(ADD, "fail"), (CALL, "pass")]);
}

#[test]
fn a_broken_translator_is_never_replaced_by_one_that_works() {
    let project = course_with_translator_at("08/VMTranslator.py", &[BROKEN]);
    project.write("08/VMTranslator_old.py", include_str!("VMTranslator.py"));
    project
        .run(&["init", "--frontend"])
        .expect_status(1)
        .expect_text("08/VMTranslator_old.py works");
    assert_eq!(project.read("hackbuild.toml"), "");

    let project = course_with_translator_at("07/VMTranslator.py", &[BROKEN]);
    project.write("08/VMTranslator.py", include_str!("VMTranslator.py"));
    project.run(&["init", "--frontend"]).expect_status(1);
    let report = project.json(&["test", "--no-spec"]);
    assert_eq!(report.verdicts(), [(ADD, "error"), (CALL, "pass")]);
}

#[test]
#[ignore = "slow"]
fn copies_are_passed_over_and_named() {
    let project = course_with_translator_at("08/VMTranslator.py", &[]);
    for path in ["08/VMTranslator_old.py", "08/backup/VMTranslator.py"] {
        add_translator(&project, path, WRONG_SUM);
    }
    project
        .run(&["init", "--frontend"])
        .expect_status(0)
        .expect_text("passed over 08/VMTranslator_old.py")
        .expect_text("passed over 08/backup/VMTranslator.py");
    test(&project).expect_status(0);
}

#[test]
fn the_data_files_that_the_source_names_are_inputs() {
    let edit = ("\"M=D+M\"", "Path('templates', 'add.txt').read_text()");
    let project = course_with_translator_at(TRANSLATOR, &[edit]);
    project.write("tool/templates/add.txt", "M=D+M");
    init(&project);
    test(&project).expect_status(0);
    project.write("tool/templates/add.txt", "M=D-M");
    assert_eq!(test(&project).verdict(ADD)["verdict"], "fail");
}

#[test]
fn a_source_that_two_frontends_serve_or_that_none_serves_is_an_error() {
    let project = course_with_translator_at(TRANSLATOR, &[]);
    project.write("08/Call/Call.asm", "@15\nD=A\n@261\nM=D\n");
    let table = |name: &str, pattern: &str| {
        format!(
            "[frontend.{name}]\nfrom = 'vm'\nto = 'asm'\nfor = ['{pattern}']\ninputs = ['tool']\n\
             workdir = 'tool'\nrun = ['python3', 'VMTranslator.py', '{{source}}']\n"
        )
    };
    project.write("hackbuild.toml", table("first", "07/**"));
    assert_eq!(test(&project).verdicts(), [(ADD, "pass"), (CALL, "error")]);

    project.write(
        "hackbuild.toml",
        table("first", "07/**") + &table("second", "**/*.vm"),
    );
    let report = test(&project);
    assert_eq!(report.verdicts(), [(ADD, "error"), (CALL, "pass")]);
    assert!(
        message(&report, ADD).contains("second"),
        "{}",
        report.stdout
    );

    project.write(
        "hackbuild.toml",
        table("first", "07/**") + &table("second", "07/**"),
    );
    project
        .run(&["test"])
        .expect_status(2)
        .expect_text("different patterns in `for`");
}

#[test]
fn a_working_folder_outside_the_project_is_refused() {
    let project = course();
    for folder in ["..", "/usr", "tool/../.."] {
        configure(&project, &format!("workdir = '{folder}'\nrun = ['true']"));
        project
            .run(&["test"])
            .expect_status(2)
            .expect_text("leads out of the project");
    }
}

#[test]
fn init_keeps_the_bytes_of_the_configuration_and_never_spoils_it() {
    let project = course_with_translator_at(TRANSLATOR, &[]);
    project.write("hackbuild.toml", b"# caf\xE9\n");
    project.run(&["init", "--frontend"]).expect_status(0);
    let bytes = std::fs::read(project.path("hackbuild.toml")).unwrap();
    assert!(bytes.starts_with(b"# caf\xE9\n\n[frontend.vm]"));

    project
        .write("hackbuild.toml", "frontend = {}\n")
        .run(&["init", "--frontend"])
        .expect_text("add this yourself");
    assert_eq!(project.read("hackbuild.toml"), "frontend = {}\n");
}

#[test]
fn an_old_result_among_the_inputs_is_neither_an_error_nor_a_pass() {
    let project = course();
    project.write("tool/Add.asm", "@15\nD=A\n@256\nM=D\n");
    configure(
        &project,
        "inputs = ['tool']\nworkdir = 'tool'\nrun = ['true']",
    );
    assert!(message(&test(&project), ADD).contains("wrote no Add.asm"));
}

#[test]
#[ignore = "slow"]
fn a_translator_that_has_been_fixed_gets_its_table_beside_that_of_the_other_project() {
    for broken in ["07/main.py", "08/main.py"] {
        // Each translator would fail the other project's script.
        let project = course_with_translator_at("07/main.py", &[WRONG_DIFFERENCE]);
        add_translator(&project, "08/main.py", WRONG_SUM);
        project.edit(broken, BROKEN.0, BROKEN.1);
        project.run(&["init", "--frontend"]).expect_status(1);

        project.edit(broken, BROKEN.1, BROKEN.0);
        init(&project);
        let report = project.json(&["test", "--no-spec"]);
        assert_eq!(report.verdicts(), [(ADD, "pass"), (CALL, "pass")]);
    }
}
