//! Tests of the words that standard assembly and Hack+ assemble to.

use super::{build, errors, errors_in, words};
use crate::asm::assemble;
use crate::manifest::Comments;
use crate::profile::Profile;
use crate::tests::options;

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
