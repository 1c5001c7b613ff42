//! Profiles that a project defines.

use crate::support::Project;

fn with_shifts() -> Project {
    let project = Project::new();
    project.run(&["init", "--shift"]).expect_status(0);
    project
}

#[test]
#[ignore = "slow"]
fn a_program_runs_on_the_profiles_that_it_names_and_is_a_skip_on_the_others() {
    let project = with_shifts();
    let report = project
        .json(&["test", "shifts", "tests/sail/shift/shifts.sail"])
        .expect_status(0);
    assert_eq!((report.count("pass"), report.count("skip")), (4, 2));
    assert_eq!(
        report.verdict("hack32/shifts")["message"],
        "it runs on shift only"
    );
    project
        .run(&["run", "shifts"])
        .expect_status(0)
        .expect_text("R0 = 0x002A");
    assert_eq!(
        project
            .json(&["test", "gcd", "--profile", "both", "--quick"])
            .count("pass"),
        2
    );

    // The image is one of that profile.
    project.write(
        "copy.hack",
        project.read(".build/shift/asm/shifts/shifts.hack"),
    );
    assert_eq!(
        project.json(&["test", "copy.hack"]).verdicts(),
        [("shift/copy.hack", "pass")]
    );
    project.run(&["clean"]).expect_status(0);
    assert!(!project.path(".build").exists());

    // A mnemonic's bits are an input.
    project.edit(
        "hackbuild.toml",
        "\"M<<\" = \"101 1 100000\"",
        "\"M<<\" = \"101 1 000000\"",
    );
    project
        .run(&["test", "shifts"])
        .expect_status(1)
        .expect_text("R0 is 10")
        .expect_text("| M=M<<");
    project.write(
        "programs/two.asm",
        crate::support::storing(1) + ".profile hack16\n.profile shift\n",
    );
    assert_eq!(
        project
            .json(&["test", "two", "--profile", "shift"])
            .verdicts(),
        [("shift/two", "error")]
    );
    project.edit("programs/shifts.asm", ".profile shift", ".profile shfit");
    project
        .run(&["test", "shifts"])
        .expect_status(1)
        .expect_text("shifts.asm:2:1: error: there is no profile `shfit`");
}

#[test]
#[ignore = "slow"]
fn the_example_passes_its_own_tests_and_proofs() {
    assert_eq!(
        with_shifts()
            .json(&["test", "--profile", "shift"])
            .expect_status(0)
            .count("pass"),
        13
    );
}

#[test]
fn a_course_folder_runs_its_scripts_with_shifts_once_it_is_told_to() {
    let project = Project::new();
    project
        .write("04/Twice.asm", "@R0\nM=M<<\n(END)\n@END\n0;JMP\n")
        .write("04/Twice.cmp", "|RAM[0]|\n|  6   |\n");
    let script = "load Twice.asm, compare-to Twice.cmp, output-list RAM[0]%D1.4.1; set RAM[0] 3; ticktock; ticktock; output;";
    project.write("04/Twice.tst", script);
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("hackbuild init --shift");
    project.run(&["init", "--shift"]).expect_status(0);
    assert_eq!(
        project.json(&["test", "04"]).verdicts(),
        [("shift/04/Twice.tst", "pass")]
    );
    assert_eq!(
        project
            .json(&["test", "04", "--profile", "hack16"])
            .verdicts(),
        [("hack16/04/Twice.tst", "error")]
    );
    assert!(!project.path("programs").exists());
}

#[test]
fn check_refuses_a_mnemonic_that_the_model_does_not_decode() {
    let project = with_shifts();
    std::fs::remove_dir_all(project.path("tests")).unwrap();
    project
        .run(&["check", "--profile", "shift"])
        .expect_status(0);
    project.edit(
        "hackbuild.toml",
        "layout = \"hack16\"",
        "layout = \"hack16\"\nwords = { SWAP = 0x8000 }",
    );
    let run = project.run(&["check", "--profile", "shift"]);
    run.expect_status(1).expect_text(
        "hackbuild.toml:4:11: error: the model of shift does not decode `SWAP`, 0x8000",
    );
}

#[test]
fn a_wrong_definition_is_refused_at_its_line() {
    let project = Project::cold();
    for (text, said) in [
        (
            "[profile.hack16]\nlayout = 'hack16'",
            "1:10: error: hack16 is a standard profile",
        ),
        (
            "[profile.'../x']\nlayout = 'hack16'",
            "1:10: error: a profile's name is",
        ),
        (
            "[profile.all]\nlayout = 'hack16'",
            "1:10: error: a profile's name is",
        ),
        (
            "[profile.x]\nlayout = 'z80'",
            "2:10: error: a layout is hack16 or hack32",
        ),
        (
            "[profile.x]\nlayout = 'hack16'\ncomputations = { 'D<<' = '101' }",
            "3:18: error: expected the 10 bits",
        ),
        (
            "[profile.x]\nlayout = 'hack16'\nwords = { X = 0x10000 }",
            "3:11: error: 0x10000 does not fit",
        ),
        (
            "[profile.x]\nlayout = 'hack16'\nwords = { HALT = 1 }",
            "3:11: error: `HALT` has a meaning already",
        ),
        (
            "[profile.x]\nlayout = 'hack16'\nwords = { 'a b' = 1 }",
            "3:11: error: a mnemonic is",
        ),
        (
            "[profile.x]\nlayout = 'hack16'\nwords = { 'M=D' = 1 }",
            "3:11: error: `M=D` has a meaning already",
        ),
        (
            "[scripts]\nprofile = 'hack32'",
            "2:11: error: scripts need a profile with the layout of hack16",
        ),
    ] {
        project
            .write("hackbuild.toml", text)
            .run(&["test"])
            .expect_status(2)
            .expect_text(said);
    }
    let run = project
        .write("hackbuild.toml", "")
        .run(&["test", "--profile", "x"]);
    run.expect_status(2)
        .expect_text("there is no profile `x`; there are hack16, hack32");
}

#[test]
fn a_check_of_machine_code_follows_the_bits_of_a_mnemonic() {
    let project = with_shifts();
    project
        .write("P.asm", "M=M<<\n")
        .write("P.hack", "1011100000001000\n");
    let check = || {
        project.run(&[
            "assemble",
            "P.asm",
            "--profile",
            "shift",
            "--check",
            "P.hack",
        ])
    };
    check().expect_status(0);
    project.edit(
        "hackbuild.toml",
        "\"M<<\" = \"101 1 100000\"",
        "\"M<<\" = \"101 1 100001\"",
    );
    check().expect_status(1);
}

#[test]
fn check_warns_of_a_mnemonic_that_has_the_bits_of_a_standard_instruction() {
    let project = with_shifts();
    std::fs::remove_dir_all(project.path("tests")).unwrap();
    project.edit(
        "hackbuild.toml",
        "layout = \"hack16\"",
        "layout = \"hack16\"\nwords = { \"SP++=D\" = 0xE308 }",
    );
    let warning =
        "hackbuild.toml:4:11: warning: `SP++=D` has the bits of the standard instruction `M=D`";
    project
        .run(&["check", "--profile", "shift"])
        .expect_status(0)
        .expect_text(warning);
    project
        .run(&["check", "--profile", "shift", "--deny-warnings"])
        .expect_status(1)
        .expect_text(warning);
}
