//! The lines that a translator's specification tests point at.

use crate::support::Project;

/// Returns a project whose translator is the correct one, with `old` replaced by `new`.
fn with_edited_translator(old: &str, new: &str) -> Project {
    let project = crate::frontends::course();
    let table = "[frontend.vm]\nfrom = 'vm'\nto = 'asm'\nspec = true\ninputs = ['t.py']\n\
                 run = ['python3', 't.py', '{source}']\n";
    project
        .write("hackbuild.toml", table)
        .write("t.py", include_str!("../frontends/VMTranslator.py"))
        .edit("t.py", old, new);
    project
}

#[test]
fn the_overflow_warning_points_at_the_comparison_despite_an_earlier_harmless_fault() {
    // With this edit, `pop pointer` leaves its value on the stack.
    with_edited_translator("{POP} @{self.cell(", "@SP A=M-1 D=M @{self.cell(")
        .run(&["test", "vm/spec/comparison-overflow"])
        .expect_status(0)
        .expect_text("Spec.vm:8:1: warning: this gives a wrong result");
}

#[test]
fn the_overflow_rule_fails_a_translation_that_never_ends() {
    with_edited_translator("\"M=-M\"", "\"@0 0;JMP\"")
        .run(&["test", "vm/spec/comparison-overflow"])
        .expect_status(1)
        .expect_text("1 failed");
}

#[test]
fn a_result_that_no_vm_command_stores_is_shown_in_the_assembly() {
    with_edited_translator("@R13 A=M M=D\"", "@R13 A=M M=D @2500 M=1\"")
        .run(&["test", "vm/spec/segments"])
        .expect_status(1)
        .expect_text("RAM[2500] should be 0, and is 1")
        .expect_text("| M=1");
}

#[test]
fn a_pop_that_keeps_its_value_is_reported_with_the_stack_pointer_that_it_left() {
    with_edited_translator("{POP} @{self.cell(", "@SP A=M-1 D=M @{self.cell(")
        .run(&["test", "vm/spec/pointer"])
        .expect_status(1)
        .expect_text("SP (RAM[0]) should be 256, and is 257");
}
