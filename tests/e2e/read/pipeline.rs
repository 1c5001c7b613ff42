//! What a report quotes after a script has changed ROM.

use crate::support::Project;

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
