//! What someone who edits the model is told when it goes wrong.

use crate::support::{Project, storing};

const LOAD: &str = "  A  = 0b0 @ value;";

fn with_model() -> Project {
    let project = Project::new();
    project.add_model().write("programs/p.asm", storing(77));
    project
}

fn line_of(project: &Project, text: &str) -> usize {
    1 + project
        .read("sail/core.sail")
        .lines()
        .position(|line| line.contains(text))
        .unwrap()
}

#[test]
fn an_assertion_with_a_message_has_its_place() {
    let project = Project::new();
    let test = "function main() -> unit = {\n  assert(true, \"D\");\n  assert(D == 0x0001, concat_str(\"D is \", \"one\"))\n}\n";
    let run = project
        .write("tests/sail/hack16/t.sail", test)
        .run(&["test"]);
    run.expect_status(1)
        .expect_text("tests/sail/hack16/t.sail:3:34: error: Assertion failed: D is one");
}

#[test]
#[ignore = "slow"]
fn a_model_that_stops_shows_where_and_in_which_instruction() {
    for (added, place) in [
        (
            "if unsigned(value) == 77 then throw Unlucky();",
            "throw Unlucky",
        ),
        ("assert(unsigned(value) != 77, \"unlucky\");", "unlucky"),
        (
            "if unsigned(value) == 77 then lucky(value[0 .. 0]);",
            "function lucky",
        ),
    ] {
        let project = with_model();
        project.edit(
            "sail/core.sail",
            "union exception = {",
            "union exception = {\n  Unlucky : unit,",
        );
        project.edit(
            "sail/core.sail",
            "val execute",
            "function lucky(x : bits(1)) -> unit = match x { 0b0 => () }\nval execute",
        );
        project.edit("sail/core.sail", LOAD, &format!("  {added}\n{LOAD}"));
        for options in [&[][..], &["--quick"]] {
            let run = project.run(&[&["test", "--profile", "hack16"], options].concat());
            run.expect_status(1)
                .expect_text("crash   hack16/p")
                .expect_text("the model stopped in this instruction");
            run.expect_text(&format!("\nsail/core.sail:{}:", line_of(&project, place)))
                .expect_text("A = 0  D = 0  PC = 0");
        }
    }
}

#[test]
fn a_warning_of_sail_is_shown_once_and_denied_on_request() {
    let project = with_model();
    project.write("programs/q.asm", storing(1));
    project.edit(
        "sail/core.sail",
        "scattered union instruction",
        "scattered union instruction\nunion clause instruction = Swap : unit",
    );
    let run = project.run(&["test", "--profile", "hack16"]);
    assert_eq!(
        run.expect_status(0)
            .stdout
            .matches("warning: Incomplete pattern match")
            .count(),
        1,
        "{}",
        run.stdout
    );
    for command in ["test", "check"] {
        project
            .run(&[command, "--profile", "hack16", "--deny-warnings"])
            .expect_status(1)
            .expect_text("Incomplete");
    }
}

#[test]
fn an_error_in_the_model_is_told_once() {
    let project = with_model();
    project.write("programs/q.asm", storing(1)).edit(
        "sail/core.sail",
        "PC + 0b000_0000_0000_0001",
        "nothing",
    );
    let run = project.run(&["test"]);
    assert_eq!(
        run.expect_status(1)
            .stdout
            .matches("sail/core.sail:")
            .count(),
        1,
        "{}",
        run.stdout
    );
    run.expect_text("3 tests: the same error in the model");
}

#[test]
fn a_model_that_lacks_a_name_is_told_what_it_must_offer() {
    for (file, old) in [
        ("sail/core.sail", "hack_step"),
        ("sail/hack16.sail_project", "hack16_profile"),
    ] {
        let run = with_model()
            .edit(file, old, "renamed")
            .run(&["test", "--profile", "hack16"]);
        run.expect_status(1)
            .expect_text("hack16.sail_project must define the module hack16_profile")
            .expect_text("hack_step()");
        assert!(
            !run.stdout.contains("driver.sail") && !run.stdout.contains("main.sail_project"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn assertions_see_mirrored_memory_as_the_program_does() {
    let project = with_model();
    project.edit(
        "sail/memory.sail",
        "= RAM[index(at)]",
        "= RAM[index(0b0 @ at[13 .. 0])]",
    );
    project.write(
        "programs/p.asm",
        storing(5) + ".assert RAM[16385] == 5\n.assert RAM[16386] == 0\n",
    );
    for options in [&[][..], &["--quick"]] {
        project
            .run(&[&["test", "--profile", "hack16"], options].concat())
            .expect_status(0);
    }
}

#[test]
fn after_a_save_in_the_model_what_failed_last_goes_first_and_then_the_models_own_tests() {
    let project = with_model();
    project.write(
        "programs/z.asm",
        ".description fails\nHALT\n.assert D == 1\n",
    );
    project.write("tests/sail/hack16/t.sail", "function main() -> unit = ()\n");
    let mut watch = project.start(&["watch", "--profile", "hack16", "-j", "1"]);
    watch.round();
    project.edit(
        "sail/core.sail",
        "PC + 0b000_0000_0000_0001",
        "0b000_0000_0000_0001 + PC",
    );
    let round = watch.round();
    let order: Vec<_> = round
        .of("verdict")
        .iter()
        .map(|verdict| verdict["test"].as_str().unwrap())
        .collect();
    assert_eq!(order, ["hack16/z", "hack16/sail/t", "hack16/p"]);
}

#[test]
fn a_header_that_does_not_compile_is_an_error_whatever_words_it_has() {
    let project = with_model();
    project.write(
        "sail/hack_memory.h",
        project.read("sail/hack_memory.h") + "int signal_count = ;\n",
    );
    assert_eq!(
        project
            .json(&["test", "p", "--profile", "hack16"])
            .verdicts(),
        [("hack16/p", "error")]
    );
}

#[test]
#[ignore = "slow"]
fn a_model_that_dies_of_a_signal_shows_the_instruction() {
    let project = Project::new();
    project.add_model();
    let header = "#include <signal.h>\nstatic int fault(uint64_t how) { return how ? raise(SIGTERM) : *(volatile int *)how; }\n";
    project.write(
        "sail/hack_memory.h",
        project.read("sail/hack_memory.h") + header,
    );
    // The runner has a local variable called `fault`, which must not keep a model from using that name.
    let faults = "val fault = impure { c: \"fault\" } : bits(1) -> unit\n\
                  val deep : word -> word\nfunction deep(x) = if x == D then x else alu(0b010011, deep(x), deep(x))\n\
                  function faults(x : word) -> unit = match x {\n\
                    0x0001 => D = sail_arith_shiftright(0xFFFF, unsigned(x) + 16),\n\
                    0x0002 => fault(0b0), 0x0003 => fault(0b1), 0x0004 => D = deep(x), _ => () }\nval execute";
    project.edit("sail/core.sail", "val execute", faults);
    project.edit(
        "sail/core.sail",
        LOAD,
        &format!("  faults(0b0 @ value);\n{LOAD}"),
    );
    for (number, signal) in [
        (1, "SIGABRT"),
        (2, "SIGSEGV"),
        (3, "SIGTERM"),
        (4, "SIGSEGV"),
    ] {
        project.write(
            "p.asm",
            format!("@9\nD=A\n@{number}\nHALT\n.assert D == 9\n.case R0 in 0..3 => D == 9\n"),
        );
        // The driver is compiled for each program, so it runs only the first.
        let options = if number == 1 { &[][..] } else { &["--quick"] };
        let report = project.json(&[&["test", "--profile", "hack16"], options].concat());
        for test in ["hack16/p.asm", "hack16/p.asm#1"] {
            let verdict = report.verdict(test);
            assert_eq!(
                verdict["message"],
                format!("the model stopped: it was killed by {signal}")
            );
            assert_eq!(
                (&verdict["verdict"], &verdict["problems"][0]["line"]),
                (&"crash".into(), &3.into())
            );
        }
    }
}

#[test]
fn a_slow_model_gets_a_note_that_names_each_cause() {
    let project = with_model();
    let test = || project.run(&["test", "--profile", "hack16", "--deny-warnings"]);
    assert!(!test().expect_status(0).stdout.contains("slow"));
    project.write("programs/q.asm", storing(1)).edit(
        "sail/core.sail",
        "PC + 0b000_0000_0000_0001",
        "PC + 1",
    );
    project.edit(
        "sail/core.sail",
        "target = ram_address(A)",
        "target = sail_mask(15, A)",
    );
    let run = test();
    let next_pc = format!(
        "sail/core.sail:{}: `next_pc` is slow",
        line_of(&project, "function next_pc")
    );
    let clause = format!(
        "sail/core.sail:{}: `execute(CInstruction)`",
        line_of(&project, "execute(CInstruction")
    );
    run.expect_status(0)
        .expect_text(&next_pc)
        .expect_text("(add_bits_int)")
        .expect_text(&clause);
    assert_eq!(run.stdout.matches("is slow").count(), 2, "{}", run.stdout);
}

#[test]
fn an_enum_operand_that_is_defined_in_the_wrong_place_gets_an_error_at_its_line() {
    let (include, operand) = ("$include \"core.sail\"", "enum which = { First, Second }");
    let clause = "union clause instruction = Clear : which\nfunction clause execute(Clear(_)) = ()";
    for (text, place, hint) in [
        (
            format!("{operand}\n{include}\n{clause}"),
            "sail/hack16.sail:5:1: error",
            "`$include <flow.sail>` before it",
        ),
        (
            format!("{include}\n{operand}\n{clause}"),
            "sail/hack16.sail:7:1: error",
            "before `$include \"core.sail\"`",
        ),
    ] {
        let run = with_model().edit("sail/hack16.sail", include, &text).run(&[
            "test",
            "--profile",
            "hack16",
        ]);
        run.expect_status(1).expect_text(place).expect_text(hint);
    }
}
