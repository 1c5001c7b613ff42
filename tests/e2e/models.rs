//! Models: a user's own, and the bundled one broken on purpose.

use crate::support::{Project, copy_tree, repository, storing};

#[test]
#[ignore = "slow"]
fn a_naive_model_works_through_the_configuration() {
    let project = Project::new();
    copy_tree(
        &repository("tests/e2e/naive-model"),
        &project.outside.join("isa"),
    );
    project.write(
        "hackbuild.toml",
        "[model]\nroot = \"../isa\"\nprojects = \"projects\"\n",
    );
    project.write(
        "programs/hanoi.asm",
        std::fs::read(repository("programs/hanoi.asm")).unwrap(),
    );
    project.write(
        "programs/long.asm",
        storing(3) + ".max_steps 9_000_000\n.assert signed(R0) > -1\n.assert unsigned(PC) <= 8\n",
    );
    project.write(
        "programs/t.tst",
        "load long.asm, compare-to t.cmp, repeat 20 { ticktock; } load long.asm, output-list RAM[1]%D1.6.1; output;",
    );
    project.write("programs/t.cmp", "|RAM[1]|\n|3|\n");
    let report = project.json(&["test"]).expect_status(0);
    assert_eq!(
        (report.events[0]["model"].as_str(), report.count("pass")),
        (Some("../isa/projects/"), 5)
    );
    assert_eq!(
        project
            .json(&["test", "--quick", "--profile", "hack16"])
            .expect_status(0)
            .count("pass"),
        3
    );
    assert_eq!(
        project
            .published()
            .keys()
            .filter(|name| name.starts_with("hack32/asm/hanoi/"))
            .count(),
        7
    );

    project.edit(
        "../isa/model/parts/core.sail",
        "then left + right",
        "then left | right",
    );
    assert_eq!(
        project
            .json(&["test", "hanoi", "--profile", "hack16"])
            .expect_status(1)
            .count("fail"),
        1
    );
    project.edit(
        "../isa/model/parts/core.sail",
        "var left = x;",
        "var left : bool = x;",
    );
    project
        .run(&["check"])
        .expect_status(1)
        .expect_text("../isa/model/parts/core.sail:24:21: error: Type error");
}

#[test]
fn the_conformance_tests_catch_a_broken_model() {
    let project = Project::new();
    copy_tree(
        &repository("tests/sail"),
        &project.add_model().path("tests/sail"),
    );
    let faults = [
        (
            "core.sail",
            "then x + y else x & y",
            "then x + y else x | y",
            "hack16/alu",
            "ALU setting",
        ),
        (
            "core.sail",
            "then target else next_pc()",
            "then ram_address(A) else next_pc()",
            "hack16/control",
            "goes to the old A",
        ),
        (
            "core.sail",
            "write_ram(target, out)",
            "write_ram(ram_address(A), out)",
            "hack16/control",
            "M is at the old A",
        ),
        (
            "core.sail",
            "out[sizeof(word_bits) - 1]",
            "out[15]",
            "hack32/control",
            "jump",
        ),
        (
            "core.sail",
            "= PC + 0b000_0000_0000_0001",
            "= if PC == sail_ones(15) then PC else PC + 1",
            "hack16/control",
            "PC wraps",
        ),
        (
            "core.sail",
            "else throw HackIllegalInstruction(encoded)",
            "else { PC = PC + 1; throw HackIllegalInstruction(encoded) }",
            "hack16/encoding",
            "changes nothing",
        ),
        (
            "hack16.sail",
            "0b111 @ a @ comp @ dest @ jump",
            "0b111 @ a @ comp @ jump @ dest",
            "hack16/encoding",
            "encoding D=A",
        ),
        (
            "hack32.sail",
            "jump if true,\n}",
            "jump if true,\n  backwards 0xFFFE @ 0b111 @ (a : bits(1)) @ (c : bits(6)) @ (d : bits(3)) @ (j : bits(3)) => CInstruction(a, c, d, j),\n}",
            "hack32/encoding",
            "an illegal word throws",
        ),
    ];
    for (file, old, new, test, said) in faults {
        let (file, original) = (
            format!("sail/{file}"),
            project.read(&format!("sail/{file}")),
        );
        let report = project
            .edit(&file, old, new)
            .json(&["test", &format!("tests/sail/{test}.sail")]);
        assert_eq!(report.expect_status(1).count("fail"), 1, "{new}");
        project
            .run(&["test", &format!("tests/sail/{test}.sail")])
            .expect_text(said);
        project.write(file, original);
    }
}

#[test]
fn a_conformance_failure_gives_its_place() {
    let project = Project::new();
    project.write(
        "tests/sail/hack16/a.sail",
        "function main() -> unit = {\n  assert(A == 0x0001)\n}\n",
    );
    project.write(
        "tests/sail/hack16/b.sail",
        "function main() -> unit = {\n  let _ = decode_hack(0x8000);\n  ()\n}\n",
    );
    let run = project.run(&["test"]);
    run.expect_status(1)
        .expect_text("tests/sail/hack16/a.sail:2:")
        .expect_text("Exiting due to uncaught exception")
        .expect_text("0 passed, 2 failed");
}

#[test]
fn check_gives_errors_and_warnings_with_their_place_and_runs_nothing() {
    let project = Project::new();
    project.add_model().write(
        "tests/sail/hack32/t.sail",
        "function main() -> unit = assert(false)\n",
    );
    let report = project.json(&["check"]).expect_status(0);
    assert_eq!(
        report.verdicts(),
        [
            ("hack16/model", "pass"),
            ("hack32/model", "pass"),
            ("hack32/sail/t", "pass")
        ]
    );

    project.edit(
        "sail/core.sail",
        "scattered union instruction",
        "scattered union instruction\nunion clause instruction = Swap : unit",
    );
    project
        .run(&["check", "--profile", "hack16"])
        .expect_status(0)
        .expect_text(": warning: Incomplete pattern match");
    project.write(
        "tests/sail/hack32/t.sail",
        "function main() -> unit = {\n  let = \n}\n",
    );
    project
        .run(&["check", "--profile", "hack32"])
        .expect_status(1)
        .expect_text("tests/sail/hack32/t.sail:2:7: error: Syntax error");
}

#[test]
fn a_type_error_is_headed_by_its_cause_however_sail_underlines_it() {
    let project = Project::new();
    project.add_model();
    let cases = [
        (
            "execute(Swap())",
            "2:9: error: Type error: Function Swap not found\n",
            "checking function argument has type",
        ),
        (
            "execute((\n1,\n2))",
            "2:9: error: Type error: (int(1), int(2)) is not a subtype of instruction\n",
            "execute((",
        ),
        (
            "match (1, 2) { (a, a) => () }",
            "2:20: error: Type error: Duplicate binding for a",
            "Previous binding",
        ),
    ];
    for (body, headline, detail) in cases {
        project.write(
            "tests/sail/hack32/t.sail",
            format!("function main() -> unit =\n{body}\n"),
        );
        project
            .run(&["check", "--profile", "hack32"])
            .expect_status(1)
            .expect_text(headline)
            .expect_text(detail);
    }
}

#[test]
fn a_model_that_cannot_be_gathered_is_an_error() {
    let project = Project::with_programs();
    project
        .add_model()
        .edit("sail/core.sail", "\"memory.sail\"", "\"../../memory.sail\"");
    project
        .run(&["test", "one"])
        .expect_status(1)
        .expect_text("climbs out of the model's root");
    project.edit(
        "sail/core.sail",
        "\"../../memory.sail\"",
        "\"missing.sail\"",
    );
    project
        .run(&["test", "one"])
        .expect_status(1)
        .expect_text("there is no sail/missing.sail")
        .expect_text("2 errors");
    project.add_model().write("sail/hack_memory.h", "not C");
    project
        .run(&["run", "one"])
        .expect_status(1)
        .expect_text("the model's C does not compile");
    project.write("hackbuild.toml", "[model]\nprojects = \"programs\"\n");
    project
        .run(&["test"])
        .expect_status(2)
        .expect_text("there is no hack16.sail_project");
}
