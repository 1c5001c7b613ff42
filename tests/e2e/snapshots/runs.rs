//! The results of programs, cases and scripts, with their causes, as text and as JSON.

use super::Snapshot;
use crate::cases::{ALL, MULT};
use crate::causes::scripted;
use crate::support::{Project, storing};

/// Leaves a stack, and returns to an address that it has overwritten.
const TRANSLATED: &str = "@256\nD=A\n@SP\nM=D\n(Main.main)\n// push constant 7\n// the value\n\
                          @7\nD=A\n@SP\nAM=M+1\nA=A-1\nM=D\n// return\n@15\nA=A\n0;JMP\n\
                          D=0\nD=0\n@R2\nM=1\n(END)\n@END\n0;JMP\n";

/// Returns a program that sets this many variables.
fn with_variables(count: usize) -> String {
    (0..count)
        .map(|index| format!("@v{index}\nM=1\n"))
        .collect()
}

#[test]
fn programs() {
    let long_loop = format!("(L)\n{}@L\n0;JMP\n", "D=D+1\n".repeat(31));
    let many_variables = with_variables(18) + "HALT\n.assert v1 == 2\n";
    let programs = [
        "SET sum, 1\n(MORE)\n// double it\nADD sum, sum\nSET R9, 7\nSET R1, -2\nHALT\n\
         .assert sum == 3\n.assert R1 == 0xFFFF\n.assert RAM[8] == 7\n.assert RAM[15..17] == 0\n\
         .assert signed(D) > 9\n",
        &many_variables,
        &long_loop,
        ".max_steps 3\n@1\n@2\n@3\n@4\nHALT\n",
        "(L)\nINC R0\nGOTO L\n.assert R0 == 1\n",
        "@1\nD=A\n",
        "@99\n0;JMP\nHALT\n",
        "@1\n.word 0x8000\nHALT\n",
    ];
    let project = Project::cold();
    let mut snapshot = Snapshot::default();
    for program in programs {
        project.write("p.asm", program);
        snapshot.add(&project, "run p.asm --quick --profile hack16");
    }
    project.write("p.asm", "(L)\nINC R0\nGOTO L\nHALT\n");
    snapshot.add(
        &project,
        "run p.asm --quick --profile hack32 --max-steps 40",
    );
    snapshot.check("programs");
}

#[test]
#[ignore = "slow"]
fn cases() {
    let wrong = MULT.replace("M=D+M", "M=D|M");
    let misplaced = MULT.replace("@R2", "@product");
    let endless = "(L)\n@R0\nM=M+1\n@L\n0;JMP\n";
    let sampled = ".case R0 in -32768..32767, R1 in -32768..32767 => ";
    let pairs = [
        (MULT, ALL),
        (&wrong, ALL),
        (&misplaced, ".case R0 = 2, R1 = 3 => R2 == 6, steps < 5\n"),
        ("D=0\n", ".case RAM[20..29] in 0..1 => RAM[40] != 0\n"),
        ("D=0\n", &format!("{sampled}D == 0\n")),
        ("D=0\n", &format!("{sampled}signed(R0) < 32767\n")),
        (MULT, ".case R0 in 0..3, R1 = 0 => R2 == 0 / old(R0)\n"),
        (endless, ".case R0 in 0..29 => R1 == 1\n"),
        ("@99\n0;JMP\n", ".case R0 = 1 => R1 == 1\n"),
        ("@1\n.word 0x8000\n", ".case R0 = 1 => R1 == 1\n"),
    ];
    let project = Project::cold();
    let mut snapshot = Snapshot::default();
    for (program, cases) in pairs {
        project.write("P.asm", program).write("P.cases", cases);
        snapshot.add(&project, "test P.cases");
    }
    let own_case = "//! .case R0 = 3, R1 = 3 => R2 == 9\n";
    project.write("Own.asm", format!("{wrong}{own_case}"));
    snapshot.add(&project, "test Own.asm");
    snapshot.add(&project, "test Own.asm --profile hack32 --max-steps 9");
    snapshot.check("cases");
}

#[test]
fn causes_of_wrong_rows() {
    let slow = format!("{}{MULT}", "D=0\n".repeat(50));
    let programs = [
        &MULT.replace("M=D+M", "M=D"),
        &MULT.replace("@R2", "@product"),
        &slow,
        TRANSLATED,
        "// leave\n@99\n0;JMP\n",
    ];
    let mut snapshot = Snapshot::default();
    for program in programs {
        snapshot.add(&scripted(program), "test Mult.tst");
    }
    snapshot.check("causes_of_wrong_rows");
}

#[test]
fn scripts() {
    const LIST: &str = "output-list RAM[0]%D1.6.1;";
    const ROW: &str = "| RAM[0] |\n|      7 |\n";
    const TICKS: &str = "repeat 9 { ticktock; }";
    let row = &format!("{LIST} {TICKS} output;");
    let with_key = &format!("{LIST} set RAM[24576] 7, set D 1; {TICKS} output;");
    let after_set = &format!("{LIST} ticktock; set RAM[0] 9, ticktock; output;");
    let wide_list: String = (0..13).map(|cell| format!(" RAM[{cell}]%D1.7.1")).collect();
    let wide = &format!("output-list{wide_list};");
    let runs: [(&str, &str, &str); _] = [
        ("@7\nD=A\n@R0\nM=D\n", row, "|RAM[0]|\n|7|\n"),
        ("D=0\n", TICKS, ROW),
        ("@KBD\nM=0\nD=M\n@R0\nM=D\n", with_key, ROW),
        ("@SP\nD=0\n", after_set, ROW),
        ("D=0\n", LIST, ROW),
        ("D=0\n", LIST, "| RAM[1] |\n"),
        ("D=0\n", row, "| RAM[0] |\n"),
        ("D=0\n", row, "| RAM[0] |\n| 0 | 0 |\n"),
        ("D=0\n", wide, "| RAM[0] | RAM[1] |\n"),
        ("// store\n@KBD\nA=A+1\nM=-1\n", TICKS, ROW),
        ("// return\nA=-1\n0;JMP\n", TICKS, ROW),
        ("@1\n.word 0x8000\n", TICKS, ROW),
        ("@1\nD=A\n", "repeat 32768 { ticktock; }", ROW),
        ("@99\n0;JMP\n", "repeat 32768 { ticktock; }", ROW),
        (MULT, "while RAM[9] = 0 { ticktock; }", ROW),
        (
            "D=0\n",
            "while A <> 0 { output-list A%D1.6.1; } output;",
            ROW,
        ),
    ];
    let project = Project::cold();
    let mut snapshot = Snapshot::default();
    for (program, commands, comparison) in runs {
        let script = format!("load P.asm, compare-to P.cmp;\n{commands}\n");
        project
            .write("P.asm", program)
            .write("P.tst", script)
            .write("P.cmp", comparison);
        snapshot.add(&project, "test P.tst --max-steps 1000");
    }
    snapshot.check("scripts");
}

#[test]
fn a_model_that_stops() {
    const LOAD: &str = "  A  = 0b0 @ value;";
    let project = Project::new();
    let assertion = format!("  assert(unsigned(value) != 77, \"unlucky\");\n{LOAD}");
    project.add_model().write("programs/p.asm", storing(77));
    project.edit("sail/core.sail", LOAD, &assertion);
    let mut snapshot = Snapshot::default();
    snapshot.add(&project, "test --quick --profile hack16");
    snapshot.check("a_model_that_stops");
}
