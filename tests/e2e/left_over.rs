//! Assembly that is left over from a run by hand never passes in place of the user's translator.

use std::fs;

use crate::support::Project;

const RIGHT_ASSEMBLY: &str = "@7\nD=A\n@R0\nM=D\n";
const TEST: &str = "hack16/07/Seven/Seven.tst";

/// A translator that stores the wrong number, for a `hackbuild.toml` in the folder of `tool.sh`.
const BROKEN_TOOL: &str = "#!/bin/sh\nprintf '@8\\nD=A\\n@R0\\nM=D\\n' > Seven.asm\n";
const TRANSLATOR: &str =
    "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\ninputs = ['tool.sh']\nrun = ['./tool.sh']\n";
const ASSEMBLER: &str =
    "[frontend.as]\nfrom = 'asm'\nto = 'hack'\ninputs = ['tool.sh']\nrun = ['./tool.sh']\n";

/// Adds a script that wants 7 in R0, and assembly that would pass it.
fn add_script(project: &Project, folder: &str) {
    let script = "load Seven.asm, compare-to Seven.cmp, output-list RAM[0]%D1.6.1; repeat 9 { ticktock; } output;";
    project.write(format!("{folder}/Seven.tst"), script);
    project.write(format!("{folder}/Seven.cmp"), "| RAM[0] |\n|      7 |\n");
    project.write(format!("{folder}/Seven.asm"), RIGHT_ASSEMBLY);
}

fn course() -> Project {
    let project = Project::cold();
    add_script(&project, "04");
    add_script(&project, "07/Seven");
    project.write(
        "07/Seven/Seven.vm",
        "// Pushes a number.\npush constant 7\n",
    );
    project
}

#[track_caller]
fn expect_error(project: &Project, test: &str, words: &str) {
    let report = project.json(&["test"]).expect_status(1);
    let verdict = report.verdict(test);
    assert!(
        verdict["verdict"] == "error" && verdict["message"].as_str().unwrap().contains(words),
        "{verdict}"
    );
    assert_eq!(report.verdict("hack16/04/Seven.tst")["verdict"], "pass");
}

#[test]
fn a_translator_that_is_configured_below_the_root_makes_its_scripts_errors() {
    let project = course();
    project
        .write("07/tool.sh", BROKEN_TOOL)
        .write("07/hackbuild.toml", TRANSLATOR);
    project.write("07/Seven/Seven.cases", ".case R0 = 0 => R0 == 7\n");
    expect_error(&project, TEST, "07/hackbuild.toml is not the configuration");
    expect_error(
        &project,
        "hack16/07/Seven/Seven.cases#1",
        "07/hackbuild.toml is not the configuration",
    );
    assert_eq!(
        project
            .json(&["-C", "07", "test"])
            .verdict("hack16/Seven/Seven.tst")["verdict"],
        "fail"
    );

    // The root's own translator must not be taken for the one that the folder names.
    project
        .write("hackbuild.toml", TRANSLATOR)
        .write("tool.sh", BROKEN_TOOL.replace('8', "7"));
    expect_error(&project, TEST, "07/hackbuild.toml is not the configuration");

    project
        .write("hackbuild.toml", "")
        .write("07/hackbuild.toml", "[frontend.vm\n");
    expect_error(&project, TEST, "07/hackbuild.toml is not the configuration");
}

#[test]
fn a_nested_configuration_leaves_hand_written_programs_alone() {
    let project = Project::cold();
    add_script(&project, "course/04");
    project
        .write("course/hackbuild.toml", TRANSLATOR)
        .write("course/tool.sh", BROKEN_TOOL);
    assert_eq!(project.json(&["test"]).expect_status(0).count("pass"), 1);
}

#[test]
fn an_assembler_that_is_configured_below_the_root_is_not_passed_over_in_silence() {
    let project = course();
    project
        .write("06/Max.asm", RIGHT_ASSEMBLY)
        .write("06/hackbuild.toml", ASSEMBLER);
    project
        .run(&["test"])
        .expect_text("an assembler is not tested, because 06/hackbuild.toml");

    project
        .write("hackbuild.toml", ASSEMBLER)
        .write("tool.sh", BROKEN_TOOL);
    expect_error(
        &project,
        "hack16/06/Max.asm",
        "06/hackbuild.toml is not the configuration",
    );
}

#[test]
fn a_folder_that_has_lost_its_only_vm_file_is_an_error() {
    let project = course();
    project
        .write("tool.sh", BROKEN_TOOL)
        .write("hackbuild.toml", TRANSLATOR);
    project.write("04/Seven.txt", "push the number into R0\n");
    let source = project.path("07/Seven/Seven.vm");
    for name in [
        "Seven.vm.bak",
        "Seven.vm~",
        "old.vm_1",
        "Seven.txt",
        "Seven",
        "Add.txt",
        "src/Seven.vm",
    ] {
        let renamed = source.with_file_name(name);
        fs::create_dir_all(renamed.parent().unwrap()).unwrap();
        fs::rename(&source, &renamed).unwrap();
        expect_error(
            &project,
            TEST,
            &format!("no .vm file, although `{name}` shows"),
        );
        fs::rename(&renamed, &source).unwrap();
    }

    // Nothing now tells this folder from a folder with a hand-written program.
    fs::remove_file(&source).unwrap();
    project
        .run(&["test", "07"])
        .expect_text("[frontend.vm] is not used where there is no .vm file: 07/Seven/");
    project.write("07/Seven/SevenVME.tst", "load Seven.vm, vmstep;");
    expect_error(&project, TEST, "no .vm file, although `SevenVME.tst` shows");
}
