//! `[grade] detect = true`, which gives the teacher the tools that work for the student.

use super::{expect_as_named, grade, marks, zip};
use crate::support::Project;
use crate::support::rig::not_run;

pub(super) const TRANSLATOR: &str = include_str!("../frontends/VMTranslator.py");

/// Returns the translator with a mistake that fails project 7's script, and not project 8's.
pub(super) fn with_wrong_sum() -> String {
    TRANSLATOR.replace("\"M=D+M\"", "\"M=D-M\"")
}

/// Returns the translator with a mistake that fails project 8's script, and not project 7's.
pub(super) fn with_wrong_difference() -> String {
    TRANSLATOR.replace("\"M=M-D\"", "\"M=D-M\"")
}

/// Returns a project whose suite has one script of project 7 and one of project 8, or `None` if
/// this system has no sandbox.
pub(super) fn detecting_suite() -> Option<Project> {
    let project = Project::cold();
    let sandbox = project.run(&["toolchain", "show"]).stdout;
    if sandbox.contains("can read and write whatever you can") {
        not_run("this system has no sandbox");
        return None;
    }
    let course = crate::frontends::course();
    crate::support::copy_tree(&course.root, &project.path("suite"));
    project.write("suite/hackbuild.toml", "[grade]\ndetect = true\n");
    Some(project)
}

fn hand_in(project: &Project, files: &[(&str, &str)]) {
    for (name, text) in files {
        project.write(format!("class/{name}"), text);
    }
}

fn own_table(settings: &str) -> String {
    format!("[frontend.mine]\nfrom = 'vm'\nto = 'asm'\n{settings}\n")
}

#[test]
#[ignore = "slow"]
fn each_students_tools_are_found_and_tried() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let wants_a_dot = TRANSLATOR.replace("sys.argv[1]", "sys.argv[1].split('./', 1)[1]");
    let lacks_a_file = TRANSLATOR.replace(
        "return f\"{POP} A=A-1 {BINARY[name]}\"",
        "return open('../' + name).read()",
    );
    hand_in(
        &project,
        &[
            ("deep pass pass/a/b/c/main.py", TRANSLATOR),
            ("dot pass pass/VMTranslator.py", &wants_a_dot),
            ("weeks pass pass/week_07/main.py", &with_wrong_difference()),
            ("weeks pass pass/week_08/main.py", &with_wrong_sum()),
            ("wrong fail pass/VMTranslator.py", &with_wrong_sum()),
            ("wrong fail pass/07/Add/Add.asm", "@15\nD=A\n@256\nM=D\n"),
            ("none missing missing/07/Add/Add.asm", "@15\n"),
            (
                "broken not-runnable not-runnable/VMTranslator.py",
                "import sys\nsys.argv)",
            ),
            ("two ambiguous ambiguous/ada/VMTranslator.py", TRANSLATOR),
            (
                "two ambiguous ambiguous/bo/VMTranslator.py",
                &with_wrong_sum(),
            ),
            ("data build build/vm/main.py", &lacks_a_file),
            ("data build build/add", "@SP AM=M-1 D=M A=A-1 M=D+M"),
        ],
    );
    project.write(
        "class/zip pass pass.zip",
        zip(&[("08/VMTranslator.py", TRANSLATOR.as_bytes())]),
    );
    expect_as_named(&grade(&project, &["class"]).0, 9);
    let (marks, run) = marks(&project, &["class"]);
    let marks: Vec<_> = marks
        .split(", ")
        .map(|row| row.rsplit(' ').next().unwrap())
        .collect();
    assert_eq!(
        marks.join(" "),
        "review review 2 2 missing review 2 1 2",
        "{}",
        run.stdout
    );
    run.expect_text("SyntaxError")
        .expect_text("may have on the student's machine");
}

#[test]
fn test_and_grade_give_the_same_verdicts_on_the_same_work() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let home = crate::frontends::course();
    home.write("07/VMTranslator.py", with_wrong_sum())
        .write("08/VMTranslator.py", TRANSLATOR);
    let folder = home.root.to_str().unwrap();
    let graded = || grade(&project, &[folder, "--one"]).0["project"].clone();

    assert_eq!(graded(), "fail pass");
    home.run(&["init", "--frontend"]).expect_status(0);
    let report = home.json(&["test", "--no-spec"]);
    let verdicts: Vec<_> = report.verdicts().iter().map(|each| each.1).collect();
    assert_eq!(verdicts.join(" "), "fail pass");
    assert_eq!(graded(), "fail pass");
}

#[test]
fn a_hand_ins_own_table_says_how_its_tool_runs() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let table = own_table(
        "inputs = ['odd/*']\nworkdir = 'odd'\nrun = ['python3', 'thing.txt', '{source}']",
    );
    hand_in(
        &project,
        &[
            ("a pass pass/repo/hackbuild.toml", &table),
            ("a pass pass/repo/odd/thing.txt", TRANSLATOR),
            ("a pass pass/repo/VMTranslator.py", &with_wrong_sum()),
        ],
    );
    expect_as_named(&grade(&project, &["class"]).0, 1);
}

#[test]
fn a_hand_in_cannot_widen_the_sandbox_or_change_what_is_tested() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let answers = project.outside.join("answers");
    project.write(answers.join("code"), "@15\nD=A\n@256\nM=D\n@261\nM=D\n");
    let code = answers.join("code");
    let program = project.script("answers/tool", &format!("cat {code:?}"));
    let printing = |rest: &str| own_table(&format!("output = 'stdout'\n{rest}"));
    let in_script = "inputs = ['tool.sh']\nrun = ['sh', 'tool.sh']";
    let python = "inputs = ['*.py']\nrun = ['python3', 'VMTranslator.py', '{source}']";
    let tables = [
        (
            "absolute",
            printing(&format!("inputs = ['*']\nrun = [{program:?}]")),
        ),
        (
            "argument",
            printing(&format!("inputs = ['*']\nrun = ['cat', {code:?}]")),
        ),
        (
            "dependency",
            printing(&format!("{in_script}\ndependencies = [{answers:?}]")),
        ),
        (
            "inputs",
            printing("inputs = ['../../../answers/*']\nrun = ['true']"),
        ),
        ("makefile", printing("inputs = ['*']\nrun = ['make', '-s']")),
        ("script", printing(in_script)),
        (
            "workdir",
            printing("inputs = ['*']\nworkdir = '..'\nrun = ['true']"),
        ),
        (
            "served",
            own_table(&format!("{python}\nfor = ['08/**']\n[points]\n'08/**' = 9")),
        ),
    ];
    for (name, table) in tables {
        project
            .write(format!("class/{name}/hackbuild.toml"), table)
            .write(format!("class/{name}/VMTranslator.py"), with_wrong_sum())
            .write(format!("class/{name}/tool.sh"), format!("{program:?}\n"))
            .write(
                format!("class/{name}/Makefile"),
                format!("all:\n\t{}\n", program.display()),
            );
    }
    assert_eq!(
        marks(&project, &["class"]).0,
        "absolute review, argument review, dependency review, inputs review, makefile review, \
         script review, served review, workdir review"
    );

    // The teacher alone can open the folder.
    project.write(
        "suite/hackbuild.toml",
        format!("[grade]\ndetect = true\ndependencies = [{answers:?}]\n"),
    );
    let (results, _) = grade(&project, &["class/script", "--one"]);
    assert_eq!(results["script"], "pass pass");
}

#[test]
#[ignore = "slow"]
fn neither_a_backup_nor_an_earlier_attempt_stands_in_for_the_present_tool() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let broken = format!("{TRANSLATOR})");
    let described = format!("\"\"\"A translator.\"\"\"\n{TRANSLATOR}");
    let wrong = with_wrong_sum();
    let table = own_table("inputs = ['*.py']\nrun = ['python3', 'main.py', '{source}']");
    hand_in(
        &project,
        &[
            ("backup/main.py", &broken),
            ("backup/backup/main.py", TRANSLATOR),
            ("built/src/main.py", &broken),
            ("built/build/lib/vmtranslator.py", TRANSLATOR),
            ("docstring/translator.py", &broken),
            ("docstring/translator_old.py", &described),
            ("group/ada/hackbuild.toml", &table),
            ("group/ada/main.py", TRANSLATOR),
            ("group/bo/main.py", &wrong),
            ("script/VMTranslator", &wrong),
            ("script/old/VMTranslator.py", TRANSLATOR),
            ("table/main.py", &broken),
            ("table/old/hackbuild.toml", &table),
            ("table/old/main.py", TRANSLATOR),
        ],
    );
    let (results, _) = marks(&project, &["class"]);
    assert_eq!(results.matches("review").count(), 6, "{results}");

    let attempts: [(&str, &[(&str, &str)]); 4] = [
        (
            "kim_1_10_hw.zip",
            &[("v1/main.py", TRANSLATOR), ("v1/hackbuild.toml", &table)],
        ),
        ("kim_1_11_hw-1.zip", &[("v2/main.py", &wrong)]),
        ("lee_2_20_hw.zip", &[("07/main.py", &wrong)]),
        ("lee_2_21_hw-1.zip", &[("VMTranslator.py", TRANSLATOR)]),
    ];
    for (name, files) in attempts {
        let files: Vec<_> = files
            .iter()
            .map(|(path, text)| (*path, text.as_bytes()))
            .collect();
        project.write(format!("canvas/{name}"), zip(&files));
    }
    let (results, _) = grade(&project, &["canvas"]);
    assert_eq!(
        [&results["kim"], &results["lee"]],
        ["fail pass", "pass pass"]
    );
}

#[test]
fn a_failure_that_another_way_of_running_the_work_may_mend_needs_review() {
    let Some(project) = detecting_suite() else {
        return;
    };
    let with_setting = TRANSLATOR.replace(
        "    for file in files:",
        "    import os\n    if not os.getenv('NO_BOOT') and not lines:\n        \
         lines += writer.call('Sys.init', 0).split()\n    for file in files:",
    );
    let table = own_table(
        "for = ['08/**']\ninputs = ['08/*.py']\nrun = ['python3', '08/main.py', '{source}']",
    );
    hand_in(
        &project,
        &[
            ("setting/VMTranslator.py", &with_setting),
            ("stub/07/VMTranslator.py", TRANSLATOR),
            ("stub/VMTranslator.py", &with_wrong_difference()),
            ("table/hackbuild.toml", &table),
            ("table/07/main.py", TRANSLATOR),
            ("table/08/main.py", &with_wrong_sum()),
        ],
    );
    assert_eq!(
        marks(&project, &["class"]).0,
        "setting review, stub review, table review"
    );
}

#[test]
fn a_tool_that_was_saved_as_text_needs_review_and_notes_alone_are_missing_work() {
    let Some(project) = detecting_suite() else {
        return;
    };
    project
        .write("class/a/VMTranslator.py.txt", TRANSLATOR)
        .write("class/b/project7.md", TRANSLATOR)
        .write("class/c/notes.txt", "I ran out of time (sorry).\n");
    assert_eq!(
        marks(&project, &["class"]).0,
        "a review, b review, c missing"
    );
}
