//! Tests of directives, and of what the manifest records for them.

use super::{build, errors, words};
use crate::asm::{Options, assemble, outline};
use crate::image::load;
use crate::limits::STEPS;
use crate::manifest::{Comments, LimitOrigin, Target};
use crate::profile::Profile;
use crate::tests::{brief, options};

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
