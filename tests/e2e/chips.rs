//! Chips: their scripts, their specification tests and their marks. The chips here are invented, or are
//! the course's chips in a form that is no solution, because it only wraps a built-in chip.

use crate::grade::marks;
use crate::support::Project;

const INVERT: &str = "CHIP Invert { IN in; OUT out; PARTS:\nNand(a=in, b=in, out=out); }";
const BLINK: &str = "CHIP Blink { IN on; OUT out; PARTS:\nInvert(in=now, out=next);\nBit(in=next, load=on, out=now, out=out); }";
const SCRIPT: &str = "load Blink.hdl, output-file Blink.out, compare-to Blink.cmp, output-list time%S1.4.1 out%B2.1.2;\n\
                      set on 1, repeat 2 { tick, output, tock, output; }";
const ROWS: &str =
    "| time | out |\n| 0+   |  0  |\n| 1    |  1  |\n| 1+   |  1  |\n| 2    |  0  |\n";
const TEST: &str = "hack16/Blink.tst";
const PC: &str = "CHIP PC { IN in[16], load, inc, reset; OUT out[16]; PARTS:\nRegister(in=in, load=load, out=out); }";

fn with_blink() -> Project {
    let project = Project::cold();
    project
        .write("Invert.hdl", INVERT)
        .write("Blink.hdl", BLINK)
        .write("Blink.tst", SCRIPT)
        .write("Blink.cmp", ROWS);
    project
}

#[test]
fn a_script_runs_and_only_an_edit_of_the_circuit_simulates_it_again() {
    let project = with_blink();
    assert_eq!(project.json(&["test"]).verdicts(), [(TEST, "pass")]);
    project.write("Invert.hdl", format!("/* A comment. */\r\n{INVERT}"));
    assert_eq!(
        project.json(&["test", "Blink.hdl"]).expect_status(0).ran(),
        [""; 0]
    );

    let mut watch = project.start(&["watch"]);
    assert_eq!(watch.round().verdicts(), [(TEST, "pass")]);
    project.edit("Invert.hdl", "Nand", "And");
    assert_eq!(watch.round().verdicts(), [(TEST, "fail")]);
}

#[test]
fn a_failure_shows_the_parts_that_drive_the_wrong_pin_and_a_waveform() {
    let project = with_blink();
    project
        .edit("Blink.hdl", "in=next", "in=now")
        .run(&["test", "--vcd", "blink.vcd"])
        .expect_status(1)
        .expect_text("Blink.hdl:3:1: error: out is 0, but line 3 of Blink.cmp expects 1")
        .expect_text("inputs: on = 1")
        .expect_text("now = 0  on = 1  out = 0");
    let waveform = project.read("blink.vcd");
    assert!(
        waveform.contains("$var wire 1 p0 on $end") && waveform.contains("#1\nb1 p0\n"),
        "{waveform}"
    );
    project
        .write("Blink.hdl", BLINK)
        .edit("Invert.hdl", "Nand(a=in, b=in, out=out);", "")
        .run(&["test"])
        .expect_text("Invert.hdl:1:6: error: the part Invert has no parts yet");
}

#[test]
fn a_missing_chip_and_a_skeleton_are_not_begun_and_never_the_built_in_chip() {
    let project = Project::cold();
    project
        .write("Not.tst", "output-list in out; eval, output;")
        .write("Not.cmp", "|in |out|\n| 0 | 1 |\n");
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("there is no file `Not.hdl`");
    project.write(
        "Not.hdl",
        "CHIP Not { IN in; OUT out; PARTS: // Put your code here.\n}",
    );
    project
        .run(&["test"])
        .expect_status(1)
        .expect_text("2 tests: not begun");
    project.write("Not.hdl", "CHIP Not { IN in; OUT out; BUILTIN Not; }");
    assert_eq!(project.json(&["test"]).count("skip"), 2);

    project.write(
        "Not.hdl",
        "CHIP Not { IN in; OUT out; PARTS: DMux(in=true, sel=in, a=out); }",
    );
    project
        .run(&["test"])
        .expect_status(0)
        .expect_text("hack16/Not.hdl#spec: proved")
        .expect_text("2 passed");
    assert_eq!(project.json(&["test", "--no-spec"]).count("expected"), 1);
}

#[test]
fn a_counterexample_is_a_short_table_and_a_wrong_part_is_named() {
    let project = with_blink();
    project
        .write("PC.hdl", PC)
        .run(&["test", "PC.hdl#spec"])
        .expect_status(1)
        .expect_text("PC.hdl:2:1: error: out is ")
        .expect_text("cycle  in  load  inc  reset");
    project
        .edit(
            "Blink.hdl",
            "Invert(in=now, out=next)",
            "PC(inc=true, out[0]=next)",
        )
        .run(&["test", "Blink.tst"])
        .expect_text("PC.hdl:1:6: error: the part PC is itself wrong");
}

#[test]
fn a_script_holds_the_key_that_it_waits_for_and_reaches_rom_and_registers() {
    let project = Project::cold();
    let chip = "CHIP Box { OUT out[16]; PARTS: Keyboard(out=out, out[0..6]=key);\n\
                ROM32K(address[0]=true, out=word); DRegister(in=word, load=true); }";
    let script = "load Box.hdl, compare-to Box.cmp, output-list out%D1.3.1 DRegister[]%D1.11.1; ROM32K load P.hack,\n\
                  while out <> 75 { eval; } tick, output;";
    project
        .write("Box.hdl", chip)
        .write("Box.tst", script)
        .write("P.hack", "\n0000000000000001\n0000000000000111\n")
        .write("Box.cmp", "| out | DRegister[] |\n|  75 |           7 |\n");
    project
        .run(&["test"])
        .expect_status(0)
        .expect_text("1 passed");
    project
        .edit("Box.hdl", "out=out, ", "")
        .run(&["test"])
        .expect_status(1)
        .expect_text("`while` had not ended");
    project
        .edit("Box.hdl", "DRegister", "Register")
        .run(&["test"])
        .expect_text("no built-in part `DRegister`");
}

#[test]
fn a_graded_chip_has_the_students_own_parts_or_earlier_built_in_chips() {
    let project = Project::cold();
    let or = |parts: &str| format!("CHIP Or {{ IN a, b; OUT out; PARTS: {parts} }}");
    let own_part = "CHIP Either { IN a, b; OUT out; PARTS: Not(in=a, out=x); And(a=x, b=true, out=y); Nand(a=y, b=y, out=out); }";
    project
        .write("suite/01/Or.hdl", or(""))
        .write("suite/01/Either.hdl", own_part)
        .write(
            "suite/01/Or.tst",
            "load Or.hdl, compare-to Or.cmp, output-list out; set a 1, eval, output;",
        )
        .write("suite/01/Or.cmp", "|out|\n| 1 |\n")
        .write("class/ada/01/Or.hdl", or("Either(a=a, b=b, out=out);"))
        .write("class/ada/01/Either.hdl", own_part)
        .write("class/bo/Or.hdl", or("Either(a=a, b=b, out=out);"))
        .write("class/cy/Or.hdl", or("Or8Way(in[0]=a, in[1]=b, out=out);"))
        .write(
            "class/di/Or.hdl",
            "CHIP Or { IN a, b; OUT out; BUILTIN Or; }",
        )
        .write("class/ed/Or.hdl", or(""))
        .write("class/flo/Or (1).hdl", or("Not(out=out);"));
    assert_eq!(
        marks(&project, &["class"]).0,
        "ada 1, bo 0, cy 0, di 0, ed missing, flo review"
    );

    // Ada's chip ignores `b`, which only its specification test shows.
    project.write("suite/hackbuild.toml", "[grade]\nspec = true\n");
    let report = project.json(&["grade", "suite", "class/ada", "--one"]);
    assert_eq!((report.count("pass"), report.count("fail")), (1, 1));
}

#[test]
fn a_simulation_that_would_run_for_hours_is_a_timeout_and_is_not_cached() {
    let project = Project::cold();
    let script = SCRIPT.replace(
        "set on 1,",
        "set on 1, repeat 1000000 { repeat 1000000 { tick, tock; } }",
    );
    project
        .write("Invert.hdl", INVERT)
        .write("Blink.hdl", BLINK)
        .write("Blink.tst", script)
        .write("Blink.cmp", ROWS);
    for _ in 0..2 {
        project
            .run(&["test", "--timeout", "0.05"])
            .expect_text("1 timed out (1 expected, 0 from cache)");
    }
}
