//! `$property` functions as tests, and coverage of the model.

mod constructs;
mod differential;
mod generator;

use crate::support::{Project, Report, Run};

const FILE: &str = "tests/sail/hack16/p.sail";

/// The verdict on a property in [`FILE`], and its message.
fn verdict_on<'a>(report: &'a Report, property: &str) -> (&'a str, &'a str) {
    let event = report.verdict(&format!("hack16/sail/p#{property}"));
    (
        event["verdict"].as_str().unwrap(),
        event["message"].as_str().unwrap_or_default(),
    )
}

#[test]
#[ignore = "slow"]
fn a_fault_at_one_operand_is_missed_by_the_programs_and_caught_by_a_proof() {
    let project = Project::new();
    project.run(&["init", "--model"]).expect_status(0);
    project.edit(
        "sail/core.sail",
        "then x + y else",
        "then (if x[15 .. 0] == 0x5A17 then y else x + y) else",
    );
    let report = project
        .json(&["test", "--profile", "hack16"])
        .expect_status(1);
    let failed: Vec<_> = report
        .verdicts()
        .into_iter()
        .filter(|(_, verdict)| *verdict != "pass")
        .collect();
    assert_eq!(failed, [("hack16/sail/proofs#computations", "fail")]);
    let message = report.verdict("hack16/sail/proofs#computations")["message"]
        .as_str()
        .unwrap();
    assert!(
        message.contains("d = 0x5A17") || message.contains("d = 0xA5E8"),
        "{message}"
    );
    assert!(
        message.starts_with("`computations` is false for comp = 0b"),
        "{message}"
    );
}

#[test]
fn an_assertion_refutes_a_property_and_the_note_says_how_to_write_a_precondition() {
    let project = Project::new();
    project.write(
        FILE,
        "$property\nfunction asserts(x : word) -> bool = { assert(x != 0x0005, \"five\"); true }\n\
         $property\nfunction guarded(x : word) -> bool = if x != 0x0005 then x + 1 != 0x0006 else true\n",
    );
    let report = project.json(&["test"]).expect_status(1);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/sail/p#asserts", "fail"),
            ("hack16/sail/p#guarded", "pass")
        ]
    );

    let run = project.run(&["test", "tests/sail/hack16/p.sail#asserts"]);
    run.expect_text("p.sail:2:10: error: `asserts` is false for x = 0x0005")
        .expect_text("Assertion failed: five");
    run.expect_text("write a precondition as `if … then … else true`")
        .expect_text("1 from cache");

    project.edit(FILE, "0x0006", "0x0007");
    let report = project
        .json(&["test", "tests/sail/hack16/p.sail#guarded"])
        .expect_status(1);
    assert_eq!(
        verdict_on(&report, "guarded"),
        ("fail", "`guarded` is false for x = 0x0006")
    );
}

#[test]
fn only_the_bundled_c_bindings_are_trusted_and_only_as_they_were_bundled() {
    let project = Project::new();
    let claim = "{ write_ram(at, x); RAM[unsigned(at)] == x }";
    project.add_model().write(
        FILE,
        format!(
            "$property\nfunction stores(at : address, x : word) -> bool = {claim}\n\
             $property\nfunction reads(at : address) -> bool = read_ram(at) == RAM[unsigned(at)]\n"
        ),
    );
    project.edit("sail/hack_memory.h", "= (value)", "= (value) | 1");
    let report = project.json(&["test"]).expect_status(1);
    let message = "`stores` is undecided: `stores` calls `write_ram`, which has the C binding `hack_write_ram`";
    assert_eq!(
        verdict_on(&report, "stores"),
        ("error", format!("{FILE}:2:10: {message}").as_str())
    );
    assert_eq!(verdict_on(&report, "reads").0, "pass");
}

#[test]
fn a_solver_that_gives_up_complains_or_is_wrong_decides_nothing() {
    let project = Project::new();
    project.write(
        FILE,
        "$property\nfunction p(x : bits(4)) -> bool = x + x != 0x1\n",
    );
    let z3 = project.tool("z3", "path");
    let answer = project.outside.join("answer");
    let stand_in = format!(
        "case \"$*\" in *proof_*) cat '{}';; *) exec '{z3}' \"$@\";; esac",
        answer.display()
    );
    let folder = project.script("z3", &stand_in).parent().unwrap().to_owned();
    let test_with = |printed: &str| {
        project.write(&answer, printed);
        let mut command = project.command(&["test"]);
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
        Run::of(command)
    };
    test_with("unknown\nunsat\n")
        .expect_status(1)
        .expect_text("timeout hack16/sail/p#p: the solver gave up");
    test_with("(error \"Sorts are incompatible\")\nunsat\nunsat\n")
        .expect_status(1)
        .expect_text("error   hack16/sail/p#p: `p` is undecided: z3 gave no answer");
    test_with("sat\n((define-fun p0 () (_ BitVec 4) #x3))\nunsat\n")
        .expect_status(1)
        .expect_text("could not be confirmed, because the property holds when it is run")
        .expect_text("the solver suggested x = 0x3");
}

#[test]
#[ignore = "slow"]
fn the_bundled_tests_reach_every_branch_of_the_model_and_one_program_does_not() {
    let project = Project::new();
    project.run(&["init", "--model"]).expect_status(0);
    let unreached = |targets: &[&str]| {
        let report = project.json(
            &[
                &["test", "--profile", "hack16", "--coverage", "lcov.info"],
                targets,
            ]
            .concat(),
        );
        let report = report.expect_status(0);
        assert_eq!(report.of("branches").len(), 3);
        report
            .of("branches")
            .iter()
            .map(|file| file["never_reached"].as_array().unwrap().len())
            .sum::<usize>()
    };
    assert_eq!(unreached(&[]), 0);
    assert!(unreached(&["gcd"]) > 0);
    let line = 1 + project
        .read("sail/core.sail")
        .lines()
        .position(|line| line.contains("else throw"))
        .unwrap();
    let lcov = project.read("lcov.info");
    assert!(
        lcov.lines()
            .any(|record| record.starts_with(&format!("BRDA:{line},")) && record.ends_with(",0")),
        "{lcov}"
    );
}

#[test]
fn no_slip_makes_a_false_claim_pass_in_silence() {
    let project = Project::new();
    project.write(
        "tests/sail/hack16/hidden.sail",
        "$ifdef NEVER\n$property\nfunction p() -> bool = false\n$endif\n",
    );
    project.write(
        "tests/sail/hack16/typo.sail",
        "$proprety\nfunction p() -> bool = false\n",
    );
    project.write(
        "tests/sail/hack16/result.sail",
        "function main() -> bool = false\n",
    );
    let report = project.json(&["test"]).expect_status(1);
    assert_eq!(report.verdict("hack16/sail/typo#p")["verdict"], "fail");
    assert_eq!(report.verdict("hack16/sail/result")["verdict"], "error");
    assert_eq!(report.verdict("hack16/sail/hidden#p")["verdict"], "error");
}

#[test]
fn a_property_in_the_model_and_a_test_with_no_main_or_property_are_reported() {
    let project = Project::new();
    let claim = "function claim(x : word) -> bool = x != x\n";
    project.add_model().write(FILE, claim);
    let model = project.read("sail/hack16.sail") + "$property\n" + &claim.replace("claim", "lost");
    project
        .write("sail/hack16.sail", model)
        .run(&["test", "--profile", "hack16"])
        .expect_status(1)
        .expect_text("`lost` is not proved, because sail/hack16.sail is part of the model")
        .expect_text("the file tests nothing");
}
