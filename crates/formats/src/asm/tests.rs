//! Tests of the assembler. Each checks the words and the manifest that a source's image loads as.

use super::outline::Outline;
use super::*;
use crate::image::{LoadedHack, load};
use crate::limits::{ASSERTIONS, DIAGNOSTICS, SOURCE_BYTES, STATEMENTS};
use crate::manifest::Target;
use crate::profile::Profile;
use crate::tests::{assert_placed, brief, damaged, options};

fn build(source: &str, profile: Profile, comments: Comments) -> LoadedHack {
    load(&assemble(source, &options(profile, comments)).unwrap().image).unwrap()
}

fn words(source: &str) -> Vec<u32> {
    build(source, Profile::COURSE, Comments::None).words
}

fn errors_in(profile: Profile, source: &str) -> String {
    brief(&assemble(source, &options(profile, Comments::None)).unwrap_err())
}

fn errors(source: &str) -> String {
    errors_in(Profile::COURSE, source)
}

fn warnings(source: &str) -> String {
    let warnings = assemble(source, &options(Profile::COURSE, Comments::None))
        .unwrap()
        .warnings;
    assert!(
        warnings
            .iter()
            .all(|warning| warning.severity == Severity::Warning)
    );
    brief(&warnings)
}

#[test]
fn each_computation_sets_the_gates_that_compute_it() {
    let d = 0x1234_i16;
    let a = 0x0F5A_i16;
    let m = -77_i16;
    let mut cases = vec![("0".to_owned(), 0), ("1".into(), 1), ("-1".into(), -1)];
    for (name, x) in [("D", d), ("A", a), ("M", m)] {
        let forms = [
            ("_", x),
            ("!_", !x),
            ("-_", -x),
            ("_+1", x + 1),
            ("_-1", x - 1),
        ];
        cases.extend(forms.map(|(form, value)| (form.replace('_', name), value)));
    }
    for (name, y) in [("A", a), ("M", m)] {
        let forms = [
            ("D+_", d + y),
            ("D-_", d - y),
            ("_-D", y - d),
            ("D&_", d & y),
            ("D|_", d | y),
        ];
        cases.extend(forms.map(|(form, value)| (form.replace('_', name), value)));
    }
    assert_eq!(cases.len(), 28);
    for (text, expected) in cases {
        let word = words(&text)[0];
        let bit = |index: u32| word >> index & 1 == 1;
        let gate = |input: i16, zero, invert| {
            (if bit(zero) { 0 } else { input }) ^ -i16::from(bit(invert))
        };
        let x = gate(d, 11, 10);
        let y = gate(if bit(12) { m } else { a }, 9, 8);
        assert_eq!(
            (if bit(7) { x + y } else { x & y }) ^ -i16::from(bit(6)),
            expected,
            "{text}"
        );
        assert_eq!(
            (word & 0xE03F, bit(12)),
            (0xE000, text.contains('M')),
            "{text}"
        );
    }
}

#[test]
fn destinations_and_jumps() {
    assert_eq!(
        words("M=0\nD=0\nA=0\nAM=0\nDAM=0"),
        [0xEA88, 0xEA90, 0xEAA0, 0xEAA8, 0xEAB8]
    );
    assert_eq!(words("DM=1\nMD=1"), [0b1110_1111_1101_1000; 2]);
    assert_eq!(
        words("0;JGT\n0;JEQ\n0;JGE\n0;JLT\n0;JNE\n0;JLE\n0;JMP"),
        Vec::from_iter(0xEA81..=0xEA87)
    );
}

#[test]
fn other_spellings_give_the_same_words() {
    assert_eq!(words("M=M+D"), [0b1111_0000_1000_1000]);
    assert_eq!(
        words("A+D\nM&D\nA&D\nM|D\nA|D"),
        words("D+A\nD&M\nD&A\nD|M\nD|A")
    );
    assert_eq!(
        words("D = D + A\n0; JMP\n@ 5\n( X )\nM=-1;\n@007\n@X"),
        words("D=D+A\n0;JMP\n@5\nM=-1\n@7\n@3")
    );
    assert_eq!(words("\t@1\r\n0;JMP// ça\u{fffd}\r@2"), [1, 0xEA87, 2]);
}

#[test]
fn block_comments_hide_code_and_keep_lines() {
    let source = "/* é\n@9 // */ @1 /**/\nD=/* // */A // /*\n/*/ @8 */@2";
    assert_eq!(words(source), [1, 0xEC10, 2]);
    let map = assemble(source, &options(Profile::COURSE, Comments::None))
        .unwrap()
        .map;
    assert_eq!(
        [0, 1, 2, 3].map(|address| map.line_of(address)),
        [Some(2), Some(3), Some(4), None]
    );
    assert_eq!(
        errors("/* é */ (R1)"),
        "1:10+2 `R1` is predefined as 1 and cannot be a label"
    );
    assert_eq!(
        errors("@1 /* no end\n@"),
        "1:4+2 this comment is never closed (end it with `*/`)"
    );
}

#[test]
fn symbols() {
    assert_eq!(
        words("@SP\n@LCL\n@ARG\n@THIS\n@THAT\n@R0\n@R15\n@SCREEN\n@KBD"),
        [0, 1, 2, 3, 4, 0, 15, 16384, 24576]
    );
    assert_eq!(
        words("@$t\n@END\n@:u\n@$t\n@größe\n(END)"),
        [16, 5, 17, 16, 18]
    );
    assert_eq!(words("// nothing"), [0; 0]);
}

#[test]
fn hack32_has_wider_words_and_the_same_addresses() {
    let image = build(
        "@2147483647\nD=A\nSET 32767, 40000\n.word -2",
        Profile::WIDEST,
        Comments::None,
    );
    assert_eq!(
        image.words,
        [
            0x7FFF_FFFF,
            0xFFFF_EC10,
            40000,
            0xFFFF_EC10,
            32767,
            0xFFFF_E308,
            0xFFFF_FFFE
        ]
    );
    assert_eq!(
        errors_in(Profile::WIDEST, "INC 32768"),
        "1:5+5 `32768` is out of range: an address must be in 0..32767"
    );
    assert!(
        errors_in(Profile::WIDEST, "@2147483648")
            .ends_with("a hack32 A-instruction holds 0..2147483647")
    );
}

#[test]
fn hack_plus_lowers_to_standard_instructions() {
    let cases = [
        ("SET t, 5", "@5 D=A @t M=D"),
        ("mov t,s", "@s D=M @t M=D"),
        ("Add t , s", "@s D=M @t M=D+M"),
        ("SUB t, s", "@s D=M @t M=M-D"),
        ("AND t, s", "@s D=M @t M=D&M"),
        ("OR t, s", "@s D=M @t M=D|M"),
        ("CLR\tt", "@t M=0"),
        ("INC t", "@t M=M+1"),
        ("DEC t", "@t M=M-1"),
        ("NEG t", "@t M=-M"),
        ("NOT t", "@t M=!M"),
        ("NOP", "0"),
        ("SET t, -5", "@5 D=-A @t M=D"),
        ("GOTO 9", "@9 0;JMP"),
        ("JNZ t, 9", "@t D=M @9 D;JNE"),
    ];
    for (line, lowered) in cases {
        assert_eq!(words(line), words(&lowered.replace(' ', "\n")), "{line}");
    }
    for jump in ["JEQ", "JNE", "JGT", "JGE", "JLT", "JLE"] {
        assert_eq!(
            words(&format!("{jump} t, 9")),
            words(&format!("@t\nD=M\n@9\nD;{jump}"))
        );
    }
}

#[test]
fn each_halt_is_a_labelled_loop_in_the_manifest() {
    let image = build(
        "@__HACKPLUS_HALT_1\nHALT\nhalt",
        Profile::COURSE,
        Comments::None,
    );
    assert_eq!(
        (image.words, image.manifest.halts),
        (vec![3, 1, 0xEA87, 3, 0xEA87], vec![1, 3])
    );
    assert!(
        errors("(__HACKPLUS_HALT_0)\nHALT")
            .starts_with("2:1+4 label `__HACKPLUS_HALT_0` is defined on line 1")
    );
}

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
fn a_standard_file_ends_at_its_end_loop_and_has_its_directives_in_comments() {
    let manifest = |source| build(source, Profile::COURSE, Comments::Full).manifest;
    let source = "//! .description Adds // two\n@5\n0;JMP\n(END)\n@END\n0;JMP\n@4\n0;JMP\n  //!.max_steps 9\n//! .assert D == 0";
    let found = manifest(source);
    assert_eq!(
        (found.halts, found.description.unwrap(), found.max_steps),
        (vec![2, 4], "Adds".into(), 9)
    );
    assert_eq!(found.assertions[0].line, 10);
    assert!(outline(source).is_standard && outline(source).has_assertions);
    for other in [
        "(END)\n@END\n0;JMP\nnop",
        "(END)\n@END\n0;JMP\n.max_steps 9",
    ] {
        assert!(manifest(other).halts.is_empty() && !outline(other).is_standard);
    }
    assert!(
        manifest("// ! .assert D == 0\n// .assert D == 0\n/* //! .assert D == 0 */")
            .assertions
            .is_empty()
    );
    assert!(errors("//! .word 5").contains("cannot be in a comment"));
}

#[test]
fn assertions_name_symbols_and_ranges() {
    let program = "@sum\nM=0\n@last\nM=0\n(END)\n";
    let cases = [
        ("sum == 1", Target::Ram(16), 1),
        ("signed( SP ) > END", Target::Ram(0), 4),
        ("RAM[last] == SCREEN", Target::Ram(17), 16384),
        ("RAM[sum..last] != -1", Target::Range(16, 17), 0xFFFF),
        (
            "unsigned(RAM[ SCREEN .. 0x5FFF ]) < 1",
            Target::Range(16384, 24575),
            1,
        ),
        ("PC == END", Target::Pc, 4),
    ];
    for (claim, target, value) in cases {
        let image = build(
            &format!(".assert {claim}\n{program}"),
            Profile::COURSE,
            Comments::None,
        );
        let assertion = &image.manifest.assertions[0];
        assert_eq!(
            (assertion.target, assertion.value, image.words[0]),
            (target, value, 16)
        );
        assert!(claim.starts_with(&assertion.spelling()));
    }
    for (claim, error) in [
        (
            "summ == 1",
            "the program has no symbol `summ` (did you mean `sum`?)",
        ),
        ("END == 1", "`END` is a label"),
        ("R0 == sum", "`sum` is a cell"),
        ("RAM[5..4] == 0", "the range is empty"),
        ("sum < 1", "write `signed(sum)` or `unsigned(sum)`"),
    ] {
        assert!(
            errors(&format!("{program}.assert {claim}")).contains(error),
            "{claim}"
        );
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
fn directive_integers() {
    let source = [
        "42", "+1_000", "-1", "0xfF_ff", "0b101", "-0o10", "0", "-32768",
    ]
    .map(|n| format!(".word {n}\n"));
    assert_eq!(
        words(&source.concat()),
        [42, 1000, 0xFFFF, 0xFFFF, 5, 0xFFF8, 0, 0x8000]
    );
    for bad in ["1__0", "_1", "1_", "0x", "0b2", "--1", "1 2", "x"] {
        assert!(
            errors(&format!(".word {bad}")).contains("is not an integer"),
            "{bad}"
        );
    }
}

#[test]
fn directive_errors() {
    let cases = [
        (
            ".word 010",
            "1:7+3 `010` has a leading zero (drop the zero for decimal, or write `0o` for octal)",
        ),
        (
            ".word 65536",
            "1:7+5 `65536` is out of range: the word must be in -32768..65535",
        ),
        (
            ".max_steps 0",
            "1:12+1 `0` is out of range: the step limit must be in 1..9223372036854775807",
        ),
        (".max_steps", "1:11+1 the step limit is missing"),
        (
            ".max_steps 1\n.max_steps 1",
            "2:1+10 a second `.max_steps` (a file has at most one)",
        ),
        (
            ".description a\n.description b",
            "2:1+12 a second `.description` (a file has at most one)",
        ),
        (".description // none", "1:13+1 the description is missing"),
        (
            ".description a\u{1b}b",
            "1:15+1 a description cannot hold the control character `\\u{1b}`",
        ),
        (
            ".asert A == 1",
            "1:1+6 unknown directive `.asert` (did you mean `.assert`?)",
        ),
        (
            ".assert A",
            "1:9+1 expected `TARGET OP N` (for example `.assert R0 == 42`)",
        ),
        (
            ".assert A = 1",
            "1:11+1 unknown comparison `=` (the comparisons are == != < <= > >=)",
        ),
        (
            ".assert R16 == 1",
            "1:9+3 the program has no symbol `R16` (the targets are A, D, PC, R0..R15, a variable, RAM[i] and RAM[a..b])",
        ),
        (
            ".assert RAM[32768] == 1",
            "1:13+5 `32768` is out of range: a RAM address must be in 0..32767",
        ),
        (
            ".assert signed(D) != 1",
            "1:9+9 `!=` compares bits and takes no wrapper (write `D` alone)",
        ),
        (
            ".assert D < 1",
            "1:9+1 `<` needs to know whether D is signed (write `signed(D)` or `unsigned(D)`)",
        ),
        (
            ".assert signed(PC) < 1",
            "1:9+10 `<` can only read PC as unsigned (write `unsigned(PC)`)",
        ),
        (
            ".assert PC == -1",
            "1:15+2 `-1` is out of range: the value must be in 0..32767",
        ),
        (
            ".assert A == -32769",
            "1:14+6 `-32769` is out of range: the value must be in -32768..65535",
        ),
        (
            ".assert signed(A) > 32768",
            "1:21+5 `32768` is out of range: the value must be in -32768..32767",
        ),
        (
            ".assert unsigned(A) > -1",
            "1:23+2 `-1` is out of range: the value must be in 0..65535",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(errors(source), expected);
    }
}

#[test]
fn assertions_read_back_as_their_failures() {
    let source = ".assert R2==42\n.assert RAM[2] != -2\n.assert signed(R0) < -1\n.assert PC == 22\n\
                  .assert unsigned (RAM[0x10]) >= 0b11";
    let failures = |profile| {
        let assertions = build(source, profile, Comments::Full).manifest.assertions;
        assertions
            .iter()
            .map(|each| (each.failure(profile), each.found(profile, 0x8001)))
            .unzip::<_, _, Vec<_>, Vec<_>>()
    };
    let (texts, found) = failures(Profile::COURSE);
    let expected = [
        "assertion R2 == 0x002A from source line 1 failed",
        "assertion RAM[2] != 0xFFFE from source line 2 failed",
        "assertion signed(R0) < -1 from source line 3 failed",
        "assertion PC == 0b000000000010110 from source line 4 failed",
        "assertion unsigned (RAM[0x10]) >= 3 from source line 5 failed",
    ];
    assert_eq!(texts, expected);
    assert_eq!(
        [&found[0], &found[2], &found[4]],
        ["0x8001", "-32767", "32769"]
    );
    let (texts, found) = failures(Profile::WIDEST);
    assert_eq!(
        [&texts[1], &found[2]],
        [
            "assertion RAM[2] != 0xFFFFFFFE from source line 2 failed",
            "32769"
        ]
    );
}

#[test]
fn the_command_line_limit_wins_over_the_source_and_the_default() {
    let limit = |source, max_steps| {
        let assembly = assemble(
            source,
            &Options {
                max_steps,
                ..options(Profile::COURSE, Comments::None)
            },
        )?;
        load(&assembly.image).map(|image| (image.manifest.max_steps, image.manifest.limit_origin))
    };
    assert_eq!(limit("", None), Ok((100_000, LimitOrigin::Default)));
    assert_eq!(limit(".max_steps 7", None), Ok((7, LimitOrigin::Source)));
    assert_eq!(
        limit(".max_steps 7", Some(STEPS)),
        Ok((STEPS, LimitOrigin::Cli))
    );
    for steps in [0, STEPS + 1] {
        assert!(
            brief(&limit("", Some(steps)).unwrap_err()).contains("`--max-steps` must be in 1..")
        );
    }
}

#[test]
fn an_outline_needs_no_valid_program() {
    let seen = |source| {
        let Outline {
            description,
            has_assertions,
            ..
        } = outline(source);
        (description.unwrap().unwrap_or_default(), has_assertions)
    };
    assert_eq!(
        seen("/**/ .description a /* b // c\n?\n.assert"),
        ("a /* b".into(), true)
    );
    assert_eq!(
        seen("/*\n.description a\n.assert A == 1\n*/ // .assert\n.word 1"),
        (String::new(), false)
    );
    for broken in [".assertA==1", ".ASSERT A == 1", ".asert A == 1"] {
        assert!(seen(broken).1, "{broken}");
    }
}

#[track_caller]
fn assert_a_test_with_the_error(source: &str, cause: &str) {
    assert!(outline(source).has_assertions, "{source:?}");
    assert!(
        errors(source).contains(cause),
        "{source:?}: {}",
        errors(source)
    );
}

#[test]
fn an_attempt_at_an_assertion_makes_a_test_and_is_named() {
    let cases = [
        (
            "assert R0 == 1",
            "`assert` does not start an assertion (write `.assert`, with its dot and nothing before it)",
        ),
        ("ASSERT(R0 == 1);", "`ASSERT` does not start"),
        ("assertR0==1", "`assert` does not start"),
        ("asert signed(D) < x", "`asert` does not start"),
        ("assret R0 != 1", "`assret` does not start"),
        ("assert_eq R0, 1", "`assert` does not start"),
        ("assert R0 is 42", "`assert` does not start"),
        ("@assert R0 == 1", "`@assert` does not start"),
        ("#assert R0 == 1", "`#assert` does not start"),
        (". assert R0 == 1", "`. assert` does not start"),
        ("/ .assert R0 == 1", "`/ .assert` does not start"),
        (
            "\u{200b}.assert R0 == 1",
            "`\\u{200b}.assert` does not start",
        ),
        (
            "\u{feff}.assert R0 == 1",
            "`\\u{feff}.assert` does not start",
        ),
        ("\u{ff0e}assert R0 == 1", "`\u{ff0e}assert` does not start"),
        (
            "HALT .assert R0 == 1",
            "an assertion needs a line of its own",
        ),
        (
            "(END).assert R0 == 1",
            "an assertion needs a line of its own",
        ),
        ("0;JMP\u{2028}.asrt", "an assertion needs a line of its own"),
        (
            ".max_steps 9 .assert R0 == 1",
            "an assertion needs a line of its own",
        ),
        (
            "<p>.assert R0 &lt; 1</p>",
            "an assertion needs a line of its own",
        ),
        (".\u{430}ssert R0 == 1", "(did you mean `.assert`?)"),
        (".expect R0 == 1", "unknown directive `.expect`"),
        (
            "/* todo\nHALT\n.assert R0 == 1",
            "this comment is never closed",
        ),
        ("/* .assert R0 == 1", "this comment is never closed"),
        (
            "/* todo\nassert R0 == 1 * /",
            "this comment is never closed",
        ),
    ];
    for (lines, cause) in cases {
        assert_a_test_with_the_error(&format!("@1\n{lines}\nD=A"), cause);
    }
    assert_a_test_with_the_error(
        &("?\n".repeat(500) + "assert R0 == 1"),
        "more than 100 errors",
    );
}

#[test]
fn a_file_in_an_encoding_that_is_not_read_is_a_test_with_one_error() {
    let source = "// é\r\nHALT\r\n.assert R0 == 1\r\n";
    let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let wider = |bytes: fn(u32) -> [u8; 4]| {
        format!("\u{feff}{source}")
            .chars()
            .flat_map(|c| bytes(c.into()))
            .collect()
    };
    let cases = [
        (
            wide(source, u16::to_le_bytes),
            "UTF-16 with no byte order mark",
        ),
        (
            wide(source, u16::to_be_bytes),
            "UTF-16 with no byte order mark",
        ),
        (wider(u32::to_le_bytes), "UTF-32"),
        (wider(u32::to_be_bytes), "UTF-32"),
        (
            [
                b"HALT // end".to_vec(),
                wide(".assert R0 == 1\r\n", u16::to_le_bytes),
            ]
            .concat(),
            "UTF-16",
        ),
        (
            [
                wide("\u{feff}HALT\n", u16::to_le_bytes),
                b".assert R0 == 1\n".to_vec(),
            ]
            .concat(),
            "not in UTF-16",
        ),
        (b"PK\x03\x04\x14\0\0\0".to_vec(), "NUL byte"),
    ];
    for (bytes, cause) in cases {
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        assert_a_test_with_the_error(&text, cause);
        assert_eq!(errors(&text).lines().count(), 1);
    }
}

#[test]
fn a_course_program_is_no_test_even_when_it_is_broken() {
    let sound = "// assert R0 == 1\n// .assert R0 == 1\n/* .assert R0 == 1 */\n@1 // \0\n(assert)\n@Sys.assert\n\
                 @.assert\nGOTO .assert\nSET assert, 1\n.description We assert that R0 == 1";
    assert!(!outline(sound).has_assertions && !words(sound).is_empty());
    let broken = [
        "D=7",
        "D==0;JEQ",
        "if R0 == 0 goto END",
        "insert 5",
        "insert x = 5",
        "asset = 5",
        "@asset+1",
        "@Sys.assert+1",
        "(ASSERT_1",
        "ASSERT:",
        "Done. Assert that it works",
        "M=M\u{2013}1 \u{fffd}",
        ".text",
        "/* We assert that R0 is positive.\n@R0",
    ];
    for source in broken {
        assert!(
            !errors(source).is_empty() && !outline(source).has_assertions,
            "{source}"
        );
    }
}

#[test]
fn odd_text_stays_text() {
    let path = "-a \"b\"\\\n\r\t\u{8}\u{c}*/é\u{2028}.asm ";
    let source = ".description x\t\"\\ /* */ \u{c}y\n@1 // \u{1b}[2J\u{85}\u{2028}.";
    let image = load(
        &assemble(
            source,
            &Options {
                path,
                ..options(Profile::COURSE, Comments::Full)
            },
        )
        .unwrap()
        .image,
    )
    .unwrap();
    assert_eq!(
        (&*image.manifest.source, image.manifest.description.unwrap()),
        (path, "x\t\"\\ /* */ \u{c}y".into())
    );
    assert_eq!(
        image.comments,
        [Some(
            "ROM[0000] L2: @1 // \\u{1b}[2J\\u{85}\\u{2028}.".into()
        )]
    );
    let refused = assemble(
        "",
        &Options {
            path: "a\u{1b}",
            ..options(Profile::COURSE, Comments::None)
        },
    )
    .unwrap_err();
    assert_eq!(
        brief(&refused),
        "1:1+1 an image cannot record the path `a\\u{1b}`: it has a control character"
    );
}

#[test]
fn rom_limits() {
    let full = "0\n".repeat(32767);
    assert_eq!(words(&format!("{full}0\n(END)")).len(), 32768);
    assert_eq!(
        errors(&format!("{full}HALT\n@x")),
        "32768:1+4 the program has 32770 words, and ROM holds 32768"
    );
    assert_eq!(
        errors(&format!("{full}@END\n(END)")),
        "32768:2+3 `END` would be 32768, but a hack16 A-instruction holds 0..32767"
    );
    let variables: String = (16..=32768).map(|number| format!("@v{number}\n")).collect();
    assert_eq!(
        errors_in(Profile::WIDEST, &variables),
        "32753:2+6 `v32768` would be 32768, but an address must be in 0..32767"
    );
}

#[test]
fn size_limits() {
    assert_eq!(
        errors(&" ".repeat(SOURCE_BYTES + 1)),
        "1:1+1 the file is larger than 16 MiB"
    );
    assert_eq!(
        errors(&format!("@1\n{}", "/".repeat(LINE_BYTES + 1))),
        "2:1+1 the line is longer than 65536 bytes"
    );
    assert_eq!(
        errors(&"(L)\n".repeat(STATEMENTS + 9)),
        "200001:1+3 the file has more than 200000 lines of code"
    );
    assert_eq!(
        errors(&".assert A == 1\n".repeat(ASSERTIONS + 9)),
        "5001:1+7 more than 5000 assertions"
    );
    assert_eq!(
        errors(&format!(".assert RAM[{}1] == 1", " ".repeat(59))),
        "1:9+65 the target is longer than 64 bytes"
    );
}

#[test]
fn the_longest_lines_load() {
    let text = "\u{c}.".repeat(LINE_BYTES / 2 - 8);
    let name = "n".repeat(LINE_BYTES / 2);
    for level in [Comments::Summary, Comments::Full] {
        let image = build(
            &format!(
                ".description {text}\nINC {name} // {}",
                "\u{1b}".repeat(999)
            ),
            Profile::COURSE,
            level,
        );
        assert_eq!(image.manifest.description.as_deref(), Some(text.trim()));
        assert!(image.comments[1].as_ref().unwrap().contains(" => M=M+1"));
    }
}

#[test]
fn the_largest_manifest_loads() {
    let source = ".assert signed( RAM[1] ) < 0\n".repeat(ASSERTIONS) + &"HALT\n".repeat(16384);
    let manifest = build(&source, Profile::COURSE, Comments::None).manifest;
    assert_eq!(
        (manifest.assertions.len(), manifest.halts.len()),
        (ASSERTIONS, 16384)
    );
}

#[test]
fn suggestions_stop_when_their_budget_is_spent() {
    let source: String = (0..5000).map(|n| format!("(L{n})\nGOTO X{n}\n")).collect();
    let warnings = assemble(&source, &options(Profile::COURSE, Comments::None))
        .unwrap()
        .warnings;
    assert_eq!(
        (
            warnings.len(),
            warnings.iter().filter(|each| each.hint.is_some()).count()
        ),
        (DIAGNOSTICS + 1, 4)
    );
}

fn random_source(rng: &mut fastrand::Rng) -> String {
    let line = |index| match rng.u8(..10) {
        0 => format!("(L{index})"),
        1 => format!("@{}", rng.u16(..32768)),
        2 => format!("  JLT v{}, L{} // \"why\" */", rng.u8(..4), rng.u8(..20)),
        3 => "AM = M - 1 /* a\nb */".to_owned(),
        4 => "HALT".to_owned(),
        5 => format!(".word {}", rng.i16(..)),
        6 => format!(".assert RAM[{:#x}] != {}", rng.u8(..), rng.i16(..)),
        7 => format!(".assert signed(R{}) <= {}", rng.u8(..16), rng.i16(..)),
        8 => format!("SET v{}, {}", rng.u8(..4), rng.u8(..)),
        _ => "D;JGE".to_owned(),
    };
    let body: Vec<_> = (0..20).map(line).collect();
    format!(
        ".description {}\n{}",
        "é\\".repeat(rng.usize(1..50)),
        body.join("\n")
    )
}

#[test]
fn random_programs_round_trip_however_they_are_saved() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let source = random_source(&mut rng);
        let options = options(
            rng.choice(Profile::STANDARD).unwrap(),
            rng.choice(Comments::ALL).unwrap(),
        );
        let assembly = assemble(&source, &options).unwrap();
        let image = load(&assembly.image).unwrap();
        let terse = build(&source, options.profile, Comments::None);
        assert_eq!(image.words, terse.words);
        assert_eq!(
            Manifest {
                comments: Comments::None,
                ..image.manifest
            },
            terse.manifest
        );
        assert_eq!(
            import(&assembly.image, &options).unwrap().image,
            assembly.image
        );

        let saved = format!(
            "\u{feff}{}",
            source.replace('\n', rng.choice(["\r\n", "\r", " \t\n"]).unwrap())
        );
        let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let bytes = if rng.bool() { saved.as_bytes() } else { &utf16 };
        assert_eq!(
            assemble(&encoding_rs::UTF_8.decode(bytes).0, &options).unwrap(),
            assembly
        );
    }
}

#[test]
fn damaged_programs_load_or_get_well_placed_errors() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let source = damaged(&random_source(&mut rng), &mut rng);
        match assemble(
            &source,
            &options(Profile::COURSE, rng.choice(Comments::ALL).unwrap()),
        ) {
            Ok(assembly) => {
                let manifest = load(&assembly.image).unwrap().manifest;
                let has_assertions = !manifest.assertions.is_empty();
                let is_standard = analyze(&source, &Options::plain(Profile::COURSE))
                    .unwrap()
                    .tree
                    .is_standard();
                let expected = Outline {
                    description: Ok(manifest.description),
                    has_assertions,
                    is_standard,
                    cases: Vec::new(),
                };
                assert_eq!(outline(&source), expected, "{source:?}");
                assert_placed(&source, &assembly.warnings);
            }
            Err(errors) => {
                assert_placed(&source, &errors);
                assert!(
                    outline(&source)
                        .description
                        .err()
                        .is_none_or(|error| errors.contains(&error)),
                    "{source:?}"
                );
            }
        }
    }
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
        let errors = super::analyze(source, &options).unwrap().errors;
        assert_eq!(errors[0].kind(), kind, "{source}");
    }
}
