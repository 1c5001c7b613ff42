//! From a wrong cell to the line that wrote it.

use serde_json::json;

use crate::cases::MULT;
use crate::support::Project;

pub fn scripted(program: &str) -> Project {
    let project = Project::cold();
    let round = |x, y| {
        format!("set PC 0, set RAM[0] {x}, set RAM[1] {y}; repeat 60 {{ ticktock; }} output;\n")
    };
    let head = "load Mult.asm, compare-to Mult.cmp, output-list RAM[2]%D1.6.1;\n";
    project.write(
        "Mult.tst",
        [head.into(), round(5, 1), round(3, 2), round(2, 4)].concat(),
    );
    project
        .write(
            "Mult.cmp",
            "| RAM[2] |\n|      5 |\n|      6 |\n|      8 |\n",
        )
        .write("Mult.asm", program);
    project
}

#[test]
fn a_wrong_row_has_the_last_writes_up_to_that_row_and_a_pass_has_no_cause() {
    let project = scripted(MULT);
    let report = project.json(&["test"]).expect_status(0);
    assert_eq!(
        (
            report.count("processes"),
            &report.verdict("hack16/Mult.tst")["steps"]
        ),
        (1, &180.into())
    );

    let report = project
        .edit("Mult.asm", "M=D+M", "M=D")
        .json(&["test"])
        .expect_status(1);
    let verdict = report.verdict("hack16/Mult.tst");
    let write = |step, value| json!({"step": step, "value": value, "file": "Mult.asm", "line": 12, "label": "LOOP", "comment": "one more"});
    assert_eq!(
        verdict["writes"].as_array().unwrap()[3..],
        [write(70, 3), write(80, 3)]
    );
    assert_eq!(verdict["problems"][0]["line"], 12);
    project
        .run(&["test"])
        .expect_text("(cached)")
        .expect_text("inputs:    RAM[0] = 3  RAM[1] = 2");
}

#[test]
fn a_cell_that_nothing_wrote_comes_with_where_its_value_went() {
    let run = scripted(&MULT.replace("@R2", "@product")).run(&["test"]);
    run.expect_text("Mult.asm:12:1: error: RAM[2] is 0")
        .expect_text("nothing wrote RAM[2]");
    run.expect_text("the expected 5 went to product (RAM[16]) at step 10")
        .expect_text("variables: product = 5");
}

#[test]
fn both_engines_give_an_assertion_the_same_cause() {
    let project = Project::new();
    project.write(
        "p.asm",
        "SET sum, 1\n(MORE)\n// double it\nADD sum, sum\nHALT\n.assert sum == 3\n",
    );
    let [chain, quick] =
        [&[][..], &["--quick"]].map(|engine| project.json(&[&["run", "p.asm"], engine].concat()));
    let writes = &chain.verdict("hack16/p.asm")["writes"];
    assert_eq!(
        (&writes[1]["comment"], &writes[1]["value"]),
        (&"double it".into(), &2.into())
    );
    assert_eq!(*writes, quick.verdict("hack16/p.asm")["writes"]);
}

#[test]
fn what_the_script_did_itself_is_not_blamed_on_the_program() {
    let project = Project::cold();
    project
        .write("P.asm", "@R0\nM=1\n@R1\nM=1\n")
        .write("Q.asm", "D=0\n")
        .write("P.cmp", "| RAM[0] |\n|      2 |\n");
    let said = |commands: &str| {
        let script = format!(
            "load P.asm, compare-to P.cmp, output-list RAM[0]%D1.6.1; repeat 4 {{ ticktock; }} {commands} output;"
        );
        project.write("P.tst", script).run(&["test"]).stdout
    };
    assert!(
        said("load Q.asm, ticktock;")
            .contains("nothing wrote RAM[0] since the script's last `load`")
    );
    assert!(
        said("set RAM[0] 9, ticktock;").contains("nothing wrote RAM[0] since the script set it")
    );
    let cleared = said("resetRam,");
    assert!(
        cleared.contains("P.tst:1:") && !cleared.contains("P.asm:"),
        "{cleared}"
    );

    project
        .write("P.asm", "@R0\nM=1\n@R1\nM=1\n@99\n0;JMP\n")
        .write("P.cases", ".case PC = 2 => R1 == 1\n");
    project
        .run(&["test", "P.cases"])
        .expect_text("the last lines executed:\n       3 | @R1\n       4 | M=1\n");
}

#[test]
fn a_fault_in_the_run_has_the_comment_above_its_line() {
    scripted("// return\nA=-1\n0;JMP\n")
        .run(&["test"])
        .expect_text("under `// return`, during line 2 of Mult.tst");
}

#[test]
fn a_write_over_the_scripts_key_is_told() {
    let project = Project::cold();
    let script = "load P.asm, compare-to P.cmp, output-list RAM[0]%D1.6.1; set RAM[24576] 7; repeat 9 { ticktock; } output;";
    project
        .write("P.tst", script)
        .write("P.cmp", "| RAM[0] |\n|      7 |\n")
        .write("P.asm", "@KBD\nM=0\nD=M\n@R0\nM=D\n");
    project.run(&["test"]).expect_text(
        "at step 2 the program wrote 0 over the script's key in KBD (RAM[24576]): line 2",
    );
    assert!(
        !project
            .edit("P.asm", "M=0\nD=M", "D=M+1")
            .run(&["test"])
            .expect_status(1)
            .stdout
            .contains("script's key")
    );
}

#[test]
fn an_instruction_that_the_script_replaced_is_not_quoted_as_what_ran() {
    let project = Project::cold();
    // -4152 is `M=1`.
    let script = "load P.asm, compare-to P.cmp, output-list RAM[0]%D1.6.1;\n\
                  set ROM[3] -4152,\n\
                  repeat 6 { ticktock; } output;\n";
    project
        .write("P.asm", "@5\nD=A\n@0\nM=D\n(END)\n@END\n0;JMP\n")
        .write("P.tst", script)
        .write("P.cmp", "| RAM[0] |\n|      5 |\n");
    let run = project.run(&["test"]);
    run.expect_status(1)
        .expect_text("(the script sets ROM[3])")
        .expect_text("P.tst:2:1: warning: the script changes ROM");
    assert!(!run.stdout.contains("M=D"), "{}", run.stdout);
}
