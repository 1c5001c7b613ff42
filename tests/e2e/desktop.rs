//! Under a script, the verdict is that of the course's desktop emulator, or a warning says that it is not.

use serde_json::Value;

use crate::support::Project;

/// Copies R0 to R1.
const COPY: &str = "@R0\nD=M\n@R1\nM=D\n(END)\n@END\n0;JMP\n";
const SCRIPT: &str = "load P.asm, output-file P.out, compare-to P.cmp, output-list RAM[1]%D1.6.1;\n\
                      set RAM[0] 7,\nrepeat 20 { ticktock; }\noutput;\n";
const ROWS: &str = "| RAM[1] |\n|      7 |\n";

fn copying() -> Project {
    let project = Project::cold();
    project
        .write("P.asm", COPY)
        .write("P.tst", SCRIPT)
        .write("P.cmp", ROWS);
    project
}

/// The verdict's problems.
#[track_caller]
fn expect(project: &Project, verdict: &str) -> Vec<Value> {
    let report = project.json(&["test"]);
    let event = report.verdict("hack16/P.tst");
    assert_eq!(event["verdict"], verdict, "{event}");
    event["problems"].as_array().unwrap().clone()
}

#[track_caller]
fn expect_problem(problems: &[Value], file: &str, line: u64, words: &str) {
    let is_it = |each: &Value| {
        each["file"] == file && each["line"] == line && each.to_string().contains(words)
    };
    assert!(
        problems.iter().any(is_it),
        "no `{words}` at {file}:{line} in {problems:#?}"
    );
}

#[test]
fn what_the_desktop_would_fail_passes_with_one_warning_whose_fix_ends_it() {
    let cases = [
        (
            "P.cmp",
            "|      7 |",
            "|   7    |",
            2,
            "the row should be `|      7 |`",
        ),
        (
            "P.cmp",
            "|      7 |",
            "|*|",
            2,
            "the row should be `|********|`",
        ),
        ("P.cmp", "|      7 |", "|      7 | ", 2, "the spaces differ"),
        ("P.cmp", "|      7 |", "\n|      7 |", 3, "blank line"),
        ("P.asm", "0;JMP", "0, JMP", 7, "a jump follows a `;`"),
        ("P.asm", "@R1\nM=D", "@R1\nDM=D", 4, "refuse this file"),
        ("P.asm", "@R0", "CLR R2\n@R0", 1, "Hack+"),
        ("P.asm", "D=M", "D=M\u{a0}", 2, "U+00A0"),
        ("P.tst", "7,", "7!", 2, "stops at `!`"),
    ];
    for (file, old, new, line, words) in cases {
        let project = copying();
        let problems = expect(project.edit(file, old, new), "pass");
        expect_problem(&problems, file, line, words);
        assert_eq!(problems.len(), 1, "{problems:#?}");
        project.run(&["test", "--deny-warnings"]).expect_status(1);
        assert_eq!(expect(project.apply(&problems[0]), "pass"), [""; 0]);
    }
}

#[test]
fn a_byte_order_mark_gets_a_warning_in_each_kind_of_file() {
    let utf16 = |text: &str| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    for (file, text) in [("P.asm", COPY), ("P.tst", SCRIPT), ("P.cmp", ROWS)] {
        for (bytes, encoding) in [
            (format!("\u{feff}{text}").into_bytes(), "UTF-8"),
            (utf16(text), "UTF-16LE"),
        ] {
            let project = copying();
            let problems = expect(project.write(file, bytes), "pass");
            expect_problem(
                &problems,
                file,
                1,
                &format!("{encoding} with a byte order mark"),
            );
            assert_eq!(problems.len(), 1, "{problems:#?}");
            project
                .run(&["test", "--standard", "--deny-warnings"])
                .expect_status(1);
        }
    }
    let project = copying();
    let assemble = [
        "assemble",
        "P.asm",
        "--standard",
        "--deny-warnings",
        "-o",
        "-",
    ];
    project.run(&assemble).expect_status(0);
    project
        .write("P.asm", format!("\u{feff}{COPY}"))
        .run(&assemble)
        .expect_status(1)
        .expect_text("byte order mark");
}

#[test]
fn a_file_name_in_another_letter_case_gets_a_warning_that_gives_the_right_name() {
    let renamings = [
        ("load P.asm", "P.asm", "p.asm"),
        ("load P.asm", "P.asm", "P.ASM"),
        ("load P.hack", "P.asm", "p.asm"),
        ("load P.asm", "P.cmp", "p.cmp"),
    ];
    for (load, right, wrong) in renamings {
        let project = copying();
        assert_eq!(
            expect(project.edit("P.tst", "load P.asm", load), "pass"),
            [""; 0]
        );
        std::fs::rename(project.path(right), project.path(wrong)).unwrap();
        let problems = expect(&project, "pass");
        expect_problem(&problems, "P.tst", 1, &format!("rename it to `{right}`"));
        assert_eq!(problems.len(), 1, "{problems:#?}");
        project
            .run(&["test", "--standard", "--deny-warnings"])
            .expect_status(1);
    }
}

#[test]
fn a_file_has_one_warning_for_all_that_the_desktop_refuses_and_only_hack_plus_is_not_standard() {
    let project = copying();
    project.edit("P.asm", "@R1\nM=D", "/* a */\n@R1\nDM=D");
    assert_eq!(expect(&project, "pass").len(), 1);
    project.run(&["test", "--standard"]).expect_status(0);
    project.edit("P.asm", "@END\n0;JMP", "HALT");
    assert_eq!(expect(&project, "pass").len(), 1);
    project
        .run(&["test", "--standard"])
        .expect_status(1)
        .expect_text("P.asm:7:1: error: this is not standard");
}

#[test]
fn a_label_with_a_hyphen_runs() {
    let project = copying();
    let problems = expect(
        project.edit("P.asm", "@R0", "@go-on\n0;JMP\n(go-on)\n@R0"),
        "pass",
    );
    expect_problem(&problems, "P.asm", 3, "not a legal label");
}

#[test]
fn an_image_beside_a_source_with_no_instructions_runs() {
    let project = copying();
    project
        .run(&["assemble", "P.asm", "--plain", "-o", "P.hack"])
        .expect_status(0);
    project
        .edit("P.tst", "P.asm", "P.hack")
        .write("P.asm", "// Put your code here.\n");
    expect_problem(
        &expect(&project, "pass"),
        "P.tst",
        1,
        "P.hack is what was tested",
    );
    expect(project.write("P.asm", "@1\n(END)\n@END\n0;JMP"), "fail");
}

#[test]
fn a_script_that_compares_its_output_with_itself_is_an_error() {
    let project = copying();
    project
        .edit("P.tst", "P.cmp", "./p.out")
        .write("P.out", ROWS);
    expect_problem(&expect(&project, "error"), "P.tst", 1, "with itself");
}

#[test]
fn a_jump_out_of_the_program_is_blamed_at_the_jump() {
    let project = copying();
    expect_problem(
        &expect(
            project.edit("P.asm", "(END)", "@2\nA=-A\n0;JMP\n(END)"),
            "fail",
        ),
        "P.asm",
        7,
        "A is -2",
    );
    // One that is not taken is harmless.
    expect(project.edit("P.asm", "A=-A\n0;JMP", "A=-A\nD;JLT"), "pass");

    let problems = expect(
        project.write("P.asm", format!("@1000\n0;JMP\n{COPY}")),
        "fail",
    );
    expect_problem(&problems, "P.asm", 2, "this jumps to 1000");
    assert!(
        problems[0]["message"]
            .as_str()
            .unwrap()
            .starts_with("RAM[1] is 0")
    );
    project.edit("P.tst", "repeat 20", "repeat 40000");
    expect_problem(&expect(&project, "fail"), "P.asm", 2, "this jumps to 1000");
}

#[test]
fn a_jump_that_sets_a_warns_if_the_two_values_differ() {
    let project = copying();
    let problems = expect(project.edit("P.asm", "0;JMP", "A=D;JMP"), "pass");
    expect_problem(
        &problems,
        "P.asm",
        7,
        "jumps to 4, as the hardware does, but the course's desktop emulator jumps to 7",
    );
    assert_eq!(
        expect(project.edit("P.asm", "A=D;JMP", "A=A;JMP"), "pass"),
        [""; 0]
    );
}

#[test]
fn rom_past_the_program_reads_as_on_the_desktop() {
    let project = copying();
    expect(
        project
            .edit("P.tst", "RAM[1]", "ROM[9]")
            .write("P.cmp", "| ROM[9] |\n| -32768 |"),
        "pass",
    );
}

#[test]
fn a_plain_program_is_tested_by_the_scripts_that_load_it() {
    let project = copying();
    project
        .write("Other.tst", SCRIPT.replace("P.asm", "Other.asm"))
        .write("Second.tst", SCRIPT.replace("P.asm", "p.hack"));
    let verdicts = [("hack16/P.tst", "pass"), ("hack16/Second.tst", "pass")];
    assert_eq!(
        project.json(&["test", "P.asm"]).expect_status(0).verdicts(),
        verdicts
    );
    project
        .edit("P.asm", "D=M", "D=0")
        .run(&["test", "P.asm"])
        .expect_status(1);
    project.write("P.asm", format!("{COPY}//! .assert R1 == 0"));
    assert_eq!(
        project.json(&["test", "P.asm", "--quick"]).verdicts(),
        [("hack16/P.asm", "pass")]
    );
}

#[test]
fn a_script_for_the_vm_emulator_that_loads_assembly_is_an_error() {
    let project = copying();
    expect(project.edit("P.tst", "ticktock", "vmstep"), "error");
}

#[test]
fn the_end_of_file_mark_of_dos_is_ignored() {
    let project = copying();
    for file in ["P.asm", "P.tst", "P.cmp", "hackbuild.toml"] {
        project.write(file, project.read(file) + "\x1a");
    }
    assert_eq!(expect(&project, "pass"), [""; 0]);
}

#[test]
fn a_comparison_with_a_merge_conflict_says_so() {
    let project = copying();
    expect_problem(
        &expect(
            project.write("P.cmp", format!("<<<<<<< HEAD\n{ROWS}")),
            "error",
        ),
        "P.cmp",
        1,
        "merge conflict",
    );
}

#[test]
fn only_a_program_that_more_ticks_would_make_right_is_called_slow() {
    let is_called_slow = |program: &str| {
        let project = copying();
        expect(project.write("P.asm", program), "fail")[0]["hint"]
            .to_string()
            .contains("slow")
    };
    let wait = "D=0\n".repeat(30);
    assert!(is_called_slow(&format!("{wait}{COPY}")));
    assert!(is_called_slow(&format!(
        "{wait}(L)\n@R0\nD=M\n@R1\nM=D\n@L\n0;JMP"
    )));
    assert!(!is_called_slow(&format!(
        "{wait}{}",
        COPY.replace("D=M", "D=-1")
    )));
    // This one never rests, and is right in passing.
    assert!(!is_called_slow("(L)\n@R1\nM=M+1\n@L\n0;JMP"));
}

#[test]
fn a_wrong_cell_has_its_name_and_the_heading_is_no_row() {
    let project = copying();
    project
        .write("P.asm", "@sum\nM=1\n(END)\n@END\n0;JMP")
        .write("P.cmp", "|RAM[16] |\n|      7 |\n|      8 |\n");
    let run = project
        .edit("P.tst", "RAM[1]", "RAM[16]")
        .edit("P.tst", "output;", "output; output;")
        .run(&["test"]);
    run.expect_text("error: sum (RAM[16]) is 1, but line 2")
        .expect_text("2 of 2 rows differ");
}

#[test]
fn a_wrong_row_is_not_taken_for_the_blank_line_above_it() {
    let project = copying();
    project
        .write("P.tst", format!("{SCRIPT}output;\n"))
        .write("P.cmp", "| RAM[1] |\n\n|      8 |\n|      7 |\n");
    let problems = expect(&project, "fail");
    assert!(
        problems.iter().all(|problem| problem["fix"].is_null()),
        "{problems:#?}"
    );
}
