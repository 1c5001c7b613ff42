//! `$property` functions as tests, and coverage of the model.

use crate::support::Project;

#[test]
fn a_fault_at_one_operand_is_missed_by_the_programs_and_caught_by_a_proof() {
    let project = Project::new();
    project.run(&["init", "--model"]).expect_status(0);
    project.edit("sail/core.sail", "then x + y else", "then (if x[15 .. 0] == 0x5A17 then y else x + y) else");
    let report = project.json(&["test", "--profile", "hack16"]).expect_status(1);
    let failed: Vec<_> = report.verdicts().into_iter().filter(|(_, verdict)| *verdict != "pass").collect();
    assert_eq!(failed, [("hack16/sail/proofs#computations", "fail")]);
    let message = report.verdict("hack16/sail/proofs#computations")["message"].as_str().unwrap();
    assert!(message.contains("d = 0x5A17") || message.contains("d = 0xA5E8"), "{message}");
    assert!(message.starts_with("`computations` is false for comp = 0b"), "{message}");
}

#[test]
fn only_unsat_is_a_pass_and_each_property_has_a_cached_verdict_of_its_own() {
    let project = Project::new();
    let properties = [
        ("holds", "x + x == (x[14 .. 0] @ 0b0)", "pass"),
        ("asserts", "{ assert(x != 0x0005, \"five\"); true }", "fail"),
        ("throws", "{ let _ = decode_hack(x); true }", "fail"),
        ("reads_state", "A == 0x0000 | x == x + 0x0001", "fail"),
        ("overflows", "{ var n : int = 2; foreach (i from 0 to 7) n = n * n; n * unsigned(x) == 0 }", "fail"),
        ("primed'", "true", "error"),
        ("loops", "{ var y = x; while y != 0x0000 do y = y + 0x0001; true }", "error"),
    ];
    let text =
        properties.map(|(name, body, _)| format!("$property\nfunction {name}(x : word) -> bool = {body}\n")).concat();
    project.write(
        "tests/sail/hack16/p.sail",
        text + "$property\nfunction unbounded(x : int) -> bool = x == x\n$ifdef NEVER\n$property\nfunction hidden() -> bool = false\n$endif\n",
    );
    let report = project.json(&["test"]).expect_status(1);
    for (name, _, verdict) in properties.into_iter().chain([("hidden", "", "error"), ("unbounded", "", "error")]) {
        assert_eq!(report.verdict(&format!("hack16/sail/p#{name}"))["verdict"], verdict, "{name}");
    }
    assert_eq!(report.count("expected"), 9);
    let run = project.run(&["test", "tests/sail/hack16/p.sail#asserts"]);
    run.expect_text("p.sail:4:10: error: `asserts` is false for x = 0x0005").expect_text("Assertion failed: five");
    run.expect_text("1 from cache");
}

#[test]
fn a_solver_that_gives_up_is_a_timeout_and_a_sail_with_no_plugin_a_skip() {
    let project = Project::cold();
    project.write("tests/sail/hack16/p.sail", "$property\nfunction p() -> bool = false\n");
    let z3 = project.tool("z3", "path");
    let giving_up = format!("case \"$*\" in *proof_*) echo unknown;; *) exec {z3} \"$@\";; esac");
    let folder = project.script("z3", &giving_up).parent().unwrap().to_owned();
    let mut command = project.command(&["test"]);
    command.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    crate::support::Run::of(command).expect_status(1).expect_text("timeout hack16/sail/p#p: the solver gave up");

    let installed = std::path::PathBuf::from(project.tool("sail", "path")).ancestors().nth(3).unwrap().to_owned();
    let older = project.outside.join("older");
    assert!(std::process::Command::new("cp").arg("-a").args([&installed, &older]).status().unwrap().success());
    for install in std::fs::read_dir(&older).unwrap().flatten().map(|entry| entry.path().join("prover")) {
        if install.exists() {
            std::fs::remove_dir_all(install).unwrap();
        }
    }
    let mut command = project.command(&["test"]);
    command.env("HACKBUILD_TOOLCHAIN_DIR", older);
    crate::support::Run::of(command)
        .expect_text("skip    hack16/sail/p#p")
        .expect_text("`hackbuild toolchain install`");
}

#[test]
fn the_bundled_tests_reach_every_branch_of_the_model_and_one_program_does_not() {
    let project = Project::new();
    project.run(&["init", "--model"]).expect_status(0);
    let unreached = |targets: &[&str]| {
        let report = project.json(&[&["test", "--profile", "hack16", "--coverage", "lcov.info"], targets].concat());
        let report = report.expect_status(0);
        assert_eq!(report.of("branches").len(), 3);
        report.of("branches").iter().map(|file| file["never_reached"].as_array().unwrap().len()).sum::<usize>()
    };
    assert_eq!(unreached(&[]), 0);
    assert!(unreached(&["gcd"]) > 0);
    let line = 1 + project.read("sail/core.sail").lines().position(|line| line.contains("else throw")).unwrap();
    let lcov = project.read("lcov.info");
    assert!(
        lcov.lines().any(|record| record.starts_with(&format!("BRDA:{line},")) && record.ends_with(",0")),
        "{lcov}"
    );
}

#[test]
fn no_slip_makes_a_false_claim_pass_in_silence() {
    let project = Project::new();
    let shift = "sail_shiftright(x, unsigned(n)) == sail_shiftright(x, unsigned(n[7 .. 0]))";
    project.write(
        "tests/sail/hack16/shift.sail",
        format!("$property\nfunction p(x : bits(8), n : word) -> bool = {shift}\n"),
    );
    project.write("tests/sail/hack16/typo.sail", "$proprety\nfunction p() -> bool = false\n");
    project.write("tests/sail/hack16/result.sail", "function main() -> bool = false\n");
    let report = project.json(&["test"]).expect_status(1);
    assert_eq!(report.verdict("hack16/sail/typo#p")["verdict"], "fail");
    assert_eq!(report.verdict("hack16/sail/result")["verdict"], "error");
    let shift = report.verdict("hack16/sail/shift#p");
    assert!(shift["verdict"] == "fail" || shift["problems"].to_string().contains("can be wrong"), "{shift}");
}
