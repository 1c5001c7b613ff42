//! An edit to the model decides the verdict, and nothing else that hackbuild does changes the machine.

use crate::support::rig::TEST;
use crate::support::{Project, Report};

const QUICK: [&str; 4] = ["test", "--quick", "--profile", "hack16"];
const STEP: &str = "function hack_step() -> unit = execute(decode_hack(fetch_hack(PC)))";

fn with_model() -> Project {
    let project = Project::with_one();
    project.add_model();
    project
}

/// The report of each engine.
fn on_both_engines(project: &Project) -> [Report; 2] {
    [project.json(&TEST), project.json(&QUICK)]
}

#[test]
#[ignore = "slow"]
fn an_edited_body_runs_in_place_of_its_c_binding() {
    for [old, new] in [
        ["= RAM[unsigned(at)] = value", "= ()"],
        ["index(at) = unsigned(at)", "index(at) = 0"],
    ] {
        let project = with_model();
        for report in on_both_engines(project.edit("sail/memory.sail", old, new)) {
            assert_eq!(report.verdicts(), [("hack16/one", "fail")], "{new}");
        }
    }
}

#[test]
fn a_body_that_is_edited_and_still_right_passes_and_an_error_in_it_keeps_its_place() {
    let project = with_model();
    project
        .edit(
            "sail/memory.sail",
            "= RAM[unsigned(at)] = value",
            "= RAM[index(at)] = value",
        )
        .test()
        .expect_status(0);

    // The error follows the binding on its line.
    project.edit(
        "sail/memory.sail",
        ": (address, word) -> unit",
        ": (address, word) -> -> unit",
    );
    let text = project.read("sail/memory.sail");
    let (before, line) = text
        .lines()
        .enumerate()
        .find(|(_, line)| line.contains("-> ->"))
        .unwrap();
    let place = format!(
        "sail/memory.sail:{}:{}: error",
        before + 1,
        line.rfind("->").unwrap() + 1
    );
    project.run(&TEST).expect_status(1).expect_text(&place);
}

#[test]
fn a_file_outside_the_model_is_refused_however_it_is_named() {
    let project = with_model();
    project
        .write("../patch.sail", "function next_pc() = PC + 1\n")
        .write("../outside.h", "\n");
    let (patch, header) = (
        project.outside.join("patch.sail"),
        project.outside.join("outside.h"),
    );
    for (file, line) in [
        (
            "sail/memory.sail",
            format!("$option --splice {}", patch.display()),
        ),
        (
            "sail/memory.sail",
            format!("$option --c-include={}", header.display()),
        ),
        (
            "sail/hack_memory.h",
            format!("#include <{}>", header.display()),
        ),
    ] {
        let text = project.add_model().read(file);
        let report = project.write(file, format!("{text}{line}\n")).test();
        assert_eq!(report.verdicts(), [("hack16/one", "error")], "{line}");
        report.expect_text(&format!("{file}:{}: ", text.lines().count() + 1));
    }
}

#[test]
fn a_comment_in_a_header_includes_nothing() {
    let project = with_model();
    let header = project.read("sail/hack_memory.h");
    project
        .write(
            "sail/hack_memory.h",
            header + "// was: #include \"../../old.h\"\n",
        )
        .test()
        .expect_status(0);
}

/// Each step adds 1 to a register of the model's own, which a program reads at the keyboard's address.
#[test]
fn output_takes_no_step_and_load_starts_the_model_afresh() {
    let project = Project::new();
    let counted = "function hack_step() -> unit = { execute(decode_hack(fetch_hack(PC))); taken = taken + 1 }";
    let read = "register taken : word = zero_word\n\
                function read_ram(at : address) -> word = if unsigned(at) == 24576 then taken else RAM[index(at)]";
    project.add_model().edit("sail/core.sail", STEP, counted);
    project.edit(
        "sail/memory.sail",
        "function read_ram(at : address) -> word = RAM[index(at)]",
        read,
    );
    project
        .write("P.asm", "@KBD\nD=M\n@R0\nM=D+M\n(END)\n@END\n0;JMP\n")
        .write(
            "P.tst",
            "compare-to P.cmp, output-list D%D1.6.1 RAM[0]%D1.6.1;\n\
         repeat 3 { load P.asm, output; repeat 9 { ticktock; } output; }\n",
        );
    project.write(
        "P.cmp",
        "|D|RAM[0]|\n|0|0|\n|1|1|\n|0|1|\n|1|2|\n|0|2|\n|1|3|\n",
    );
    project.run(&["test", "P.tst"]).expect_status(0);
}

/// Each call of `fetch_hack`, `decode_hack` or `ram_address` is counted in RAM.
#[test]
#[ignore = "slow"]
fn the_parts_of_a_step_run_only_in_a_step() {
    let project = Project::new();
    project.add_model();
    for [old, new] in [
        [
            "= ROM[index(pc)]",
            "= { RAM[1] = RAM[1] + 1; ROM[index(pc)] }",
        ],
        [
            "  if encdec_backwards_matches",
            "  { RAM[2] = RAM[2] + 1; if encdec_backwards_matches",
        ],
        [
            "throw HackIllegalInstruction(encoded)",
            "throw HackIllegalInstruction(encoded) }",
        ],
        [
            "= value[14 .. 0]",
            "= { RAM[3] = RAM[3] + 1; value[14 .. 0] }",
        ],
    ] {
        project.edit("sail/core.sail", old, new);
    }
    // A is off the course's memory map, so under a script each word is looked at before it runs.
    project.write(
        "P.asm",
        "@32000\nD=A\nD=D+1\nHALT\n.assert R1 == 3\n.assert R2 == 3\n.assert R3 == 2\n",
    );
    project.run(&["run", "P.asm"]).expect_status(0);
    project.run(&["run", "P.asm", "--quick"]).expect_status(0);

    project.write(
        "P.tst",
        "load P.asm, compare-to P.cmp, output-list RAM[1]%D1.6.1 RAM[2]%D1.6.1 RAM[3]%D1.6.1;\n\
         repeat 3 { ticktock; } output; output;\n",
    );
    project
        .write("P.cmp", "|RAM[1]|RAM[2]|RAM[3]|\n|3|3|2|\n|3|3|2|\n")
        .run(&["test", "P.tst"])
        .expect_status(0);

    let traced = project.write("T.asm", "@3\nD=M\nD=M\nHALT\n").json(&[
        "run",
        "T.asm",
        "--quick",
        "--trace-steps",
        "3",
    ]);
    let found: Vec<_> = traced
        .of("step")
        .iter()
        .map(|step| step["d"].as_i64().unwrap())
        .collect();
    assert_eq!(found, [0, 1, 2]);
}

/// A model in which a read of the cell 100 gives the result of the C function `device`, which `c` defines.
fn with_device(c: &str) -> Project {
    let project = Project::new();
    let read = "val device = impure { c: \"device\" } : unit -> bits(16)\n\
                function read_ram(at : address) -> word = if unsigned(at) == 100 then device() else RAM[index(at)]";
    project.add_model().edit(
        "sail/memory.sail",
        "function read_ram(at : address) -> word = RAM[index(at)]",
        read,
    );
    project.write("sail/hack_memory.h", project.read("sail/hack_memory.h") + c);
    project
}

const READS_DEVICE: &str = "@100\nD=M\n@R1\nM=D\n(END)\n@END\nD;JMP\n";

#[test]
#[ignore = "slow"]
fn the_c_of_a_model_starts_afresh_for_each_input_and_each_load() {
    // The device gives 7 the first time, and more if any of its variables or the C library's has kept its value.
    let project = with_device(
        "static int zeroed, initialised = 7; int global;\n\
         static uint64_t device(int ignored) {\n\
           static int *heap; if (!heap) heap = calloc(1, sizeof *heap);\n\
           int drawn = rand(); srand(1); int is_later = drawn != rand();\n\
           return zeroed++ + initialised++ + global++ + (*heap)++ + is_later;\n\
         }\n",
    );
    project
        .write("P.asm", READS_DEVICE)
        .write("P.cases", ".case R0 in 0..9 => R1 == 7, steps == 4\n");
    let script = "compare-to P.cmp, output-list RAM[1]%D1.6.1;\n\
                  repeat 2 { load P.asm, repeat 4 { ticktock; } output; } set PC 0, repeat 4 { ticktock; } output;\n";
    project
        .write("P.tst", script)
        .write("P.cmp", "|RAM[1]|\n|7|\n|7|\n|12|\n");
    // A loop that calls the model's C may be waiting for it.
    let waits = "(WAIT)\n@100\nD=M\n@R1\nD=0\n@WAIT\n0;JMP\n";
    project
        .write("W.asm", waits)
        .write("W.cases", ".case => R1 == 0\n");
    let verdicts = [
        ("hack16/P.cases#1", "pass"),
        ("hack16/P.tst", "pass"),
        ("hack16/W.cases#1", "fail"),
    ];
    assert_eq!(project.json(&["test"]).verdicts(), verdicts);
}

#[test]
#[ignore = "slow"]
fn a_run_is_not_cached_if_the_c_of_the_model_may_have_read_a_file() {
    let project = with_device("");
    let device = format!(
        "static uint64_t device(int ignored) {{ return fgetc(fopen({:?}, \"r\")) - '0'; }}\n",
        project.outside.join("disk")
    );
    project.write(
        "sail/hack_memory.h",
        project.read("sail/hack_memory.h") + &device,
    );
    project.write(
        "P.asm",
        "MOV R1, 100\nHALT\n.assert R1 == 7\n.case R0 in 0..1999 => R1 == 7\n",
    );
    project.write(
        "tests/sail/hack16/t.sail",
        "function main() -> unit = assert(device() == 0x0007)\n",
    );
    assert_eq!(
        project
            .write("../disk", "7")
            .json(&TEST)
            .expect_status(0)
            .count("pass"),
        3
    );
    assert_eq!(
        project
            .write("../disk", "8")
            .json(&TEST)
            .expect_status(1)
            .count("fail"),
        3
    );
}
