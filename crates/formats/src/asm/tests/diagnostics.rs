//! Tests of the errors and warnings about instructions, labels and whole files.

use super::{errors, warnings, words};
use crate::asm::{Options, analyze, assemble};
use crate::limits::DIAGNOSTICS;
use crate::manifest::Comments;
use crate::profile::Profile;
use crate::tests::{brief, options};

#[test]
fn a_repeated_label_warns_in_standard_files_and_fails_in_others() {
    let source = "(X)\n@1\n(X)\n@X\n";
    let text = "3:2+1 label `X` is defined on line 1 and again on line 3 (rename one: a name can stand for only the last)";
    assert_eq!(
        (words(source), warnings(source)),
        (vec![1, 1], text.to_owned())
    );
    assert_eq!(errors(&format!("{source}NOP")), text);
    assert_eq!(errors(&format!("{source}.max_steps 1")), text);
}

#[test]
fn likely_slips_warn_once() {
    assert_eq!(
        warnings("@EN0\n0;JMP\nGOTO EN0\n(END)"),
        "1:2+3 there is no label `EN0`, so this jumps to a variable's address, 16 (did you mean `END`?)"
    );
    assert_eq!(
        warnings("@Screen\n@r0\n@r0"),
        "1:2+6 `Screen` is a new variable at RAM[16], since letter case matters (did you mean `SCREEN`?)\n\
         2:2+2 `r0` is a new variable at RAM[17], since letter case matters (did you mean `R0`?)"
    );
    assert_eq!(
        warnings("(SUM)\n@sum\nM=0\n@Main.0\nM=D\n@ret\nAM=M+1\n0;JMP\n(Main.1)\nJEQ sum, SUM"),
        ""
    );
}

#[test]
fn instruction_errors_have_a_place() {
    let cases = [
        (
            "@40000",
            "1:2+5 `40000` is out of range: a hack16 A-instruction holds 0..32767",
        ),
        (
            "@0x10",
            "1:2+4 `0x10` is neither a decimal number nor a symbol (write it as `16`)",
        ),
        (
            "@SCREEN+1",
            "1:2+8 `SCREEN+1` is neither a decimal number nor a symbol (the assembler does no arithmetic",
        ),
        ("@", "1:2+1 a number or a symbol is missing"),
        (
            "@-1",
            "1:2+2 an A-instruction cannot hold a negative number",
        ),
        ("@1a", "1:2+2 `1a` is neither"),
        ("@1 2", "1:2+3 `1 2` is neither"),
        (
            "INC -1",
            "1:5+2 `-1` is negative: an address must be in 0..32767",
        ),
        (
            "(R0)",
            "1:2+2 `R0` is predefined as 0 and cannot be a label",
        ),
        ("(1)", "1:2+1 `1` cannot be a label"),
        ("(X", "1:1+2 this label has no closing `)`"),
        ("(X) @1", "1:5+2 a label needs a line of its own"),
        ("  D=D*A", "1:5+3 `D*A` is not a computation"),
        ("3D=A", "1:1+2 `3D` is not a destination"),
        ("D;JGL", "1:3+3 `JGL` is not a jump"),
        (";JMP", "1:1+1 the computation is missing"),
        (
            "JGT",
            "1:1+3 `JGT` takes 2 operands, not 0 (write `JGT target, label`, or `D;JGT` to test D)",
        ),
        (
            "HALT 1",
            "1:1+6 `HALT` takes 0 operands, not 1 (write `HALT`)",
        ),
        (
            "NOP\nMOVE a, b",
            "2:1+4 `MOVE` is not an instruction (did you mean `MOV`?)",
        ),
    ];
    for (source, expected) in cases {
        assert!(errors(source).starts_with(expected), "{}", errors(source));
    }
}

#[test]
fn what_only_the_desktop_tools_let_pass_assembles_with_a_warning() {
    for (loose, sound, warning) in [
        ("D, JGT", "D;JGT", "a jump follows a `;`, not `,`"),
        (
            "@go-on\n0;JMP\n(go-on)",
            "@2\n0;JMP",
            "`go-on` is not a legal label",
        ),
        ("(1st)\n@1st", "@0", "`1st` is not a legal label"),
    ] {
        assert_eq!(words(loose), words(sound));
        assert!(
            warnings(loose).contains(warning) && warnings(loose).lines().count() == 1,
            "{}",
            warnings(loose)
        );
    }
    assert!(
        errors("@go-on\n0;JMP").contains("no arithmetic") && errors("D=M,JGT").contains("D=M;JGT")
    );
}

#[test]
fn slips_that_assemble_are_advice() {
    let many: String = (16..=256).map(|n| format!("@v{n}\nM=0\n")).collect();
    let cases = [
        ("@R0\nM;JEQ", "2:1+5 this jumps and uses M"),
        ("@R0\nM=D;JMP", "2:1+7 this jumps and uses M"),
        (
            "@count\nM=0\n@cuont\nD=M",
            "3:2+5 `cuont` (RAM[17]) is read, and nothing writes it (did you mean `count`?)",
        ),
        (
            &many,
            "481:2+4 `v256` is at RAM[256], where the stack starts",
        ),
        (
            "CLR R0\n.assert R0 == 0\nINC R0\nHALT",
            "2:1+15 this is checked when the program ends",
        ),
        (
            "GOTO X\n(X)\n.assert R0 == 0\nINC R0",
            "3:1+15 this is checked when the program ends",
        ),
        ("//! .asert R0 == 1", "1:5+6 this is only a comment"),
        ("//! assert R0 == 1", "1:5+6 this is only a comment"),
        ("M=0 //! .assert R0 == 1", "1:9+7 this is only a comment"),
    ];
    for (source, expected) in cases {
        let found = assemble(source, &options(Profile::COURSE, Comments::None))
            .unwrap()
            .warnings;
        assert!(
            found.len() == 1 && brief(&found).starts_with(expected),
            "{}",
            brief(&found)
        );
    }
    let sound = [
        "@array\nD=A\n@array\nD=M",
        "@i\nD=M\n(AGAIN)\nM=D+1",
        "@16\nM=1\n@x\nD=M",
        "@x\nMD=M+1",
        ".assert R0 == 0\nINC R0\nHALT",
        "INC R0\n.assert R0 == 1\nHALT",
        "INC R0\n.assert R0 == 1\nGOTO END\n(END)\nHALT",
        "HALT\n.assert R0 == 1\n(ROUTINE)\nINC R0",
        "M=0\n//! .assert R0 == 0\n(END)\n@END\n0;JMP",
        "//! note that\n// .assert R0 == 1\n//!!!",
    ];
    for source in sound {
        assert_eq!(warnings(source), "", "{source}");
    }
}

#[test]
fn what_the_desktop_tools_refuse_is_told_once() {
    let refusal = |source| {
        assemble(source, &options(Profile::COURSE, Comments::None))
            .unwrap()
            .refusal
            .map(|one| brief(&[one]))
    };
    for (source, expected) in [
        (
            "@1\nCLR R2\nHALT",
            "`CLR` is Hack+, an addition of hackbuild's (write `@R2`, `M=0`)",
        ),
        (".max_steps 5", "`.max_steps` is a directive"),
        ("@1 /* é */", "it has a `/* */` comment"),
        ("DM=1", "they do not know `DM` (write `MD`)"),
        ("D=D\t+1", "there is a tab inside"),
        ("D=M\u{a0}// a", "it has U+00A0 outside a comment"),
        ("@größe\nM=0", "it has U+00F6"),
    ] {
        assert!(
            refusal(source).is_some_and(|said| said.contains(expected)),
            "{source}: {:?}",
            refusal(source)
        );
    }
    assert_eq!(
        refusal("\tAM = M + D // é\u{a0}/* */\nD;\tJGT\nM=-1;\n//! .assert D == 0"),
        None
    );
}

#[test]
fn a_file_that_is_not_assembly_has_one_error() {
    let cases = [
        ("{\\rtf1\\ansi\n\\f0 @R0\\\nD=M\\\n}", "rich text"),
        (
            "@1\n<<<<<<< HEAD\nD=A\n=======\nD=M\n>>>>>>> main\n",
            "2:1+12 the file has a merge conflict",
        ),
        (
            "#include <iostream>\nint main() {\n  return 0;\n}\n",
            "C or C++",
        ),
        ("push constant 7\npush constant 8\nadd\n", "VM code"),
        ("0000000000000010\n1110110000010000\n", "machine code"),
        ("<!DOCTYPE html>\n<html>\n", "web page"),
    ];
    for (source, cause) in cases {
        assert!(
            errors(source).contains(cause) && errors(source).lines().count() == 1,
            "{}",
            errors(source)
        );
    }
    assert!(!errors("@1\nD=A\npush constant 7\nM=D\n").contains("VM code"));
}

#[test]
fn all_errors_come_at_once_in_line_order_up_to_a_cap() {
    let all =
        |source: &str| assemble(source, &options(Profile::COURSE, Comments::None)).unwrap_err();
    assert_eq!(
        all("@\n(X)\n(X)\n.nope\nD=7")
            .iter()
            .map(|error| error.line)
            .collect::<Vec<_>>(),
        [1, 3, 4, 5]
    );
    let many = all(&"@\n".repeat(5000));
    assert_eq!(
        brief(&many[DIAGNOSTICS..]),
        "101:2+1 more than 100 errors; those from here on are not shown"
    );
}

#[test]
fn only_an_extension_under_standard_has_the_kind_not_standard() {
    use crate::diagnostic::DiagnosticKind::{NotStandard, Other};
    let options = Options {
        standard: true,
        ..Options::plain(Profile::COURSE)
    };
    for (source, kind) in [
        ("/* first */ INC x", NotStandard),
        (".assert D == 0", NotStandard),
        ("D=7", Other),
    ] {
        let errors = analyze(source, &options).unwrap().errors;
        assert_eq!(errors[0].kind(), kind, "{source}");
    }
}
