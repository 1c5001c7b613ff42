//! Tests of the advice for each mistake. `tests/e2e/advice.rs` runs the corrected programs.

use crate::asm::{Options, analyze, assemble};
use crate::diagnostic::Diagnostic;
use crate::profile::{Mnemonics, Profile};
use crate::tests::brief;

/// Returns the source and its first error. In these tests, ` / ` separates lines.
fn first_error(source: &str) -> (String, Diagnostic) {
    let source = source.replace(" / ", "\n");
    let error = assemble(&source, &Options::plain(Profile::COURSE))
        .expect_err(&source)
        .remove(0);
    (source, error)
}

fn corrected(source: &str) -> Option<String> {
    let (mut source, error) = first_error(source);
    let fix = error.fix?;
    source.replace_range(fix.span(&source), &fix.text);
    Some(source.replace('\n', " / "))
}

#[test]
fn a_fix_is_the_line_as_it_was_meant() {
    let cases = [
        ("@0 / M=7", "@7 / D=A / @0 / M=D"),
        (
            "  @x // here /   M=-7 // there",
            "  @7 /   D=A /   @x // here /   M=-D // there",
        ),
        ("@0\r / M=7\r / ", "@7\r / D=A\r / @0\r / M=D\r / "),
        ("@R1 / M=M+R0", "@R0 / D=M / @R1 / M=M+D"),
        ("@R1 / D=M-5 / M=D", "@5 / D=A / @R1 / D=M-D / M=D"),
        ("D=D - 5", "@5 / D=D-A"),
        ("A=5 / M=0", "@5 / M=0"),
        ("M[R0]=D", "@R0 / M=D"),
        ("D=RAM[7]", "@7 / D=M"),
        ("R2=R2+R0", "@R0 / D=M / @R2 / M=M+D"),
        ("@a / M=1 / D=a", "@a / M=1 / @a / D=M"),
        ("D=M ; note", "D=M // note"),
        ("0;JMP ;; to the end", "0;JMP // to the end"),
        ("@R0 # the first", "@R0 // the first"),
        ("; D holds it", "// D holds it"),
        ("MD=M\u{2013}1", "MD=M-1"),
        ("@R2\u{200b}", "@R2"),
        ("\u{41c}=0", "M=0"),
        ("D\u{ff1b}JGT", "D;JGT"),
        ("d=m", "D=M"),
        ("D;jgt", "D;JGT"),
        ("D;JNZ", "D;JNE"),
        ("D:JEQ", "D;JEQ"),
        ("M=M-1 JGT", "M=M-1;JGT"),
        ("JMP", "0;JMP"),
        ("jmp END / (END)", "@END / 0;JMP / (END)"),
        ("D;JGT END / (END)", "@END / D;JGT / (END)"),
        ("M=1+M", "M=M+1"),
        ("D=-D+M", "D=M-D"),
        ("0;;JMP", "0;JMP"),
        ("@i / D=M / i=0", "@i / D=M / @i / M=0"),
        ("M+=D", "M=M+D"),
        ("D--", "D=D-1"),
        ("D=~D", "D=!D"),
        ("LOOP:", "(LOOP)"),
        ("(X", "(X)"),
        ("(X) @1", "(X) / @1"),
        ("@-1", "A=-1"),
        ("@-5", "@5 / A=-A"),
        ("@0x10", "@16"),
    ];
    for (source, expected) in cases {
        assert_eq!(
            corrected(source).as_deref(),
            Some(expected),
            "{source}: {}",
            brief(&[first_error(source).1])
        );
    }
}

#[test]
fn without_a_sure_fix_the_hint_is_the_rule() {
    let cases = [
        ("A=A+M", "one operand must go through D first"),
        ("M=M+R0", "one operand must go through D first"),
        (
            "TOP = 100 / @TOP",
            "there are no named constants; write `@100`",
        ),
        (
            "D;JGL",
            "JGT (> 0), JEQ (= 0), JGE (>= 0), JLT (< 0), JNE (not 0), JLE (<= 0) and JMP",
        ),
        ("D=M;GT", "the jumps are"),
        ("D=D<<", "it is a shift"),
        ("D=D*A", "cannot multiply"),
        ("D=M/D", "cannot divide"),
        ("D>0;JMP", "to compare, subtract"),
        ("D=D+D", "the CPU computes"),
        ("MM=A", "a result goes to A, D or M"),
        ("D=M; M=0", "a line of its own"),
        ("MOVE a, b", "a line is"),
        ("M=+1", "`M=M+1` adds, and `M=1` copies"),
        ("#R0", "`@` loads"),
        ("M=0;M++", ""),
        ("D=M-D;JGT;JMP", ""),
        ("O;JMP", "not the digit 0"),
        ("M=l", "not the digit 1"),
        ("END: 0;JMP", "`(END)`"),
        ("D=0x10", "numbers are decimal"),
        ("D=JGT", "follows a `;`"),
        ("M=D=0", "as in `MD=0`"),
        ("D=M, M=D", "a line of its own"),
        ("@R0 / M;JGT L / (L)", "load the label with `@`"),
        ("JGE END / (END)", "`@label` and then `D;JGE`"),
        // A replacement for any of these lines would overwrite a register that is still needed.
        ("@R0 / D=M / @R1 / M=7 / @R2 / M=D", "comes through A"),
        (
            "(L) / @R2 / M=D / @R1 / M=7 / @L / 0;JMP",
            "comes through A",
        ),
        ("@R1 / D;JGT END / M=D / (END)", "load the label with `@`"),
        ("@R1 / D=5 / M=D", "comes through A"),
        ("@R1 / M=7 / .assert D == 0", "comes through A"),
        // These lines could mean either an address or the content of that address.
        ("D=SCREEN", "a name can only follow `@`"),
        ("RAM[SP]=D", "a name can only follow `@`"),
        // Inserting an instruction would move the target of the jump.
        ("@0 / M=7 / D=0 / @3 / 0;JMP", "write `@7`"),
    ];
    for (source, rule) in cases {
        let (_, error) = first_error(source);
        assert!(
            error.fix.is_none() && error.hint.as_ref().is_some_and(|hint| hint.contains(rule)),
            "{error:?}"
        );
    }
}

#[test]
fn a_character_that_cannot_be_told_by_sight_is_named() {
    assert!(
        first_error("MD=M\u{2013}1")
            .1
            .message
            .contains("U+2013, an en dash, not `-`")
    );
    assert!(
        first_error("@R2\u{200b}")
            .1
            .message
            .contains("U+200B, a character with no width")
    );
}

#[test]
fn standard_refuses_each_addition_and_offers_the_standard_way() {
    let mut source = "  SET R0, -5\nHALT\n.assert R0 == -5\n".to_owned();
    let options = Options::plain(Profile::COURSE);
    let errors = assemble(
        &source,
        &Options {
            standard: true,
            ..options
        },
    )
    .unwrap_err();
    for fix in errors.iter().rev().map(|error| error.fix.as_ref().unwrap()) {
        source.replace_range(fix.span(&source), &fix.text);
    }
    assert_eq!(
        source,
        "  @5\n  D=-A\n  @R0\n  M=D\n(END)\n@END\n0;JMP\n//! .assert R0 == -5\n"
    );
    assert!(
        assemble(
            &source,
            &Options {
                standard: true,
                ..options
            }
        )
        .is_ok()
    );
}

#[test]
fn a_name_that_may_be_a_variable_gets_a_warning_and_no_fix() {
    for (source, hint) in [
        ("INC M", "a register is used in a plain instruction"),
        ("@R1 / D=M / @r1 / M=D / @r1 / D=M", "did you mean `R1`?"),
        ("@KEYBOARD / D=M", "did you mean `KBD`?"),
        ("@RO / D=M", "did you mean `R0`?"),
    ] {
        let assembly = assemble(
            &source.replace(" / ", "\n"),
            &Options::plain(Profile::COURSE),
        )
        .unwrap();
        assert!(
            assembly.warnings[0].hint.as_ref().unwrap().contains(hint),
            "{source}"
        );
        assert!(
            assembly
                .warnings
                .iter()
                .chain(&assembly.refusal)
                .all(|warning| warning.fix.is_none()),
            "{source}"
        );
    }
}

fn with_own_mnemonics() -> Options<'static> {
    let named = |list: &[(&str, u32)]| {
        list.iter()
            .map(|&(name, word)| (name.to_owned(), word))
            .collect()
    };
    let computations = named(&[
        ("D<<", 0xAC00),
        ("D*A", 0xA000),
        ("NAND", 0xE040),
        ("D==A", 0xA040),
        ("COPY", 0xFC00),
    ]);
    let words = named(&[
        ("SWAP", 0x8000),
        ("SP++=D", 0x8001),
        ("RET;JMP", 0x8002),
        ("SEVEN", 7),
        ("GO", 0xEA87),
    ]);
    Options::plain(Profile::define(
        "own",
        Profile::COURSE,
        Mnemonics {
            computations,
            words,
        },
    ))
}

#[test]
fn a_mnemonic_may_have_an_equals_sign_or_a_semicolon() {
    let analysis = analyze(
        "SP++=D\nSP++ = D\nRET;JMP\nD==A;JNE\nM=D==A\nD=NAND\n",
        &with_own_mnemonics(),
    )
    .unwrap();
    assert_eq!((analysis.errors, analysis.warnings), (vec![], vec![]));
    assert_eq!(
        analysis.code.words,
        [0x8001, 0x8001, 0x8002, 0xA045, 0xA048, 0xE050]
    );
}

#[test]
fn a_mnemonic_with_the_bits_of_a_standard_instruction_gets_one_warning() {
    let analysis = analyze("SEVEN\nSEVEN\nAD=COPY\nGO\nSWAP\n", &with_own_mnemonics()).unwrap();
    let found = analysis
        .warnings
        .iter()
        .map(|warning| (warning.line, warning.message.split('`').nth(3).unwrap()));
    assert_eq!(
        Vec::from_iter(found),
        [(1, "@7"), (3, "AD=M"), (4, "0;JMP")]
    );
}

#[test]
fn hints_know_the_mnemonics_of_the_profile() {
    for (line, message, hint, fix) in [
        ("swap", "not an instruction", "write `SWAP`", Some("SWAP")),
        (
            "D=nand",
            "not a computation",
            "write `D=NAND`",
            Some("D=NAND"),
        ),
        (
            "m=d<<;jgt",
            "not a destination",
            "write `M=D<<;JGT`",
            Some("M=D<<;JGT"),
        ),
        (
            "D<<;JNZ",
            "`JNZ` is not a jump",
            "write `D<<;JNE`",
            Some("D<<;JNE"),
        ),
        ("SWPA", "not an instruction", "did you mean `SWAP`?", None),
        ("SP+=D", "not a destination", "did you mean `SP++=D`?", None),
        ("D=NADN", "not a computation", "did you mean `NAND`?", None),
        (
            "D=SWAP",
            "not a computation",
            "`SWAP` is a whole instruction",
            None,
        ),
        ("NAND;JXX", "`JXX` is not a jump", "the jumps are", None),
        (
            "X=D<<",
            "`X` is not a destination",
            "a result goes to",
            None,
        ),
        (
            "D=M<<",
            "not a computation",
            "the profile own adds `D<<`",
            None,
        ),
        ("D=D*M", "not a computation", "`D*A`", None),
        ("ROTATE", "not an instruction", "`SWAP`", None),
        ("D=D+2", "not a computation", "`@2`", Some("@2\nD=D+A")),
    ] {
        let error = assemble(line, &with_own_mnemonics())
            .expect_err(line)
            .remove(0);
        assert!(
            error.message.contains(message) && error.hint.as_ref().unwrap().contains(hint),
            "{error:?}"
        );
        assert_eq!(error.fix.map(|fix| fix.text).as_deref(), fix, "{line}");
    }
}

#[test]
fn no_fix_deletes_a_block_comment() {
    assert_eq!(corrected("@0 /* why */ / M=7"), None);
    assert_eq!(corrected("d=/* why */m"), None);
    assert_eq!(corrected("d=m /* why */").unwrap(), "D=M /* why */");
    for source in [
        "SET x, /* why */ 5",
        ".assert D == 0 /* why */",
        "MD /* a=b */ = 1",
    ] {
        let assembly = assemble(source, &Options::plain(Profile::COURSE)).unwrap();
        assert_eq!(assembly.refusal.unwrap().fix, None, "{source}");
    }
}
