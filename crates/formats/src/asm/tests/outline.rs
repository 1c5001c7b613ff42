//! Tests of the outline, which decides whether a file is a test.

use super::{errors, words};
use crate::asm::{Outline, outline};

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
