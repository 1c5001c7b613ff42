//! Files that are hard to read.

use crate::support::{Project, storing};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_found_file_that_may_hold_an_assertion_and_cannot_be_read_is_an_error() {
    let project = Project::new();
    let failing = storing(1).replace("== 1", "== 2");
    let cases = [
        (
            "comment",
            format!("/* todo\n{failing}").into_bytes(),
            "this comment is never closed",
        ),
        (
            "dot",
            failing.replace(".assert", "assert").into_bytes(),
            "`assert` does not start an assertion",
        ),
        (
            "joined",
            failing.replace("HALT\n", "HALT ").into_bytes(),
            "an assertion needs a line of its own",
        ),
        ("wide", utf16(&failing), "the file holds a NUL byte"),
    ];
    for (name, bytes, _) in &cases {
        project.write(format!("{name}.asm"), bytes);
    }
    project.write("good.asm", storing(1)).write(
        "course.asm",
        "// We assert that R0 == 1.\nD=7\n/* todo\n@R0",
    );
    let report = project
        .json(&["test", "--quick", "--profile", "hack16"])
        .expect_status(1);
    assert_eq!(
        (
            report.count("expected"),
            report.count("pass"),
            report.count("error")
        ),
        (5, 1, 4)
    );
    for (name, _, cause) in cases {
        let message = &report.verdict(&format!("hack16/{name}.asm"))["message"];
        assert!(message.as_str().unwrap().contains(cause), "{message}");
    }
}

#[test]
fn list_refuses_the_descriptions_that_test_refuses_in_the_same_words() {
    let project = Project::new();
    let cases = [
        ("control", ".description a\u{1b}b".to_owned()),
        ("empty", ".description".into()),
        ("hidden", "/*\n.description a".into()),
        ("long", format!(".description {}", "a".repeat(70_000))),
        ("misspelt", ".descripton a".into()),
        ("twice", ".description a\n.description b".into()),
    ];
    for (name, lines) in &cases {
        project.write(
            format!("programs/{name}.asm"),
            format!("HALT\n.assert A == 0\n{lines}\n"),
        );
    }
    let listed = project.json(&["list"]).expect_status(1);
    let tested = project
        .json(&["test", "--quick", "--profile", "hack16"])
        .expect_status(1);
    assert_eq!(listed.of("program").len(), cases.len());
    for (program, (name, _)) in listed.of("program").into_iter().zip(cases) {
        assert!(program["description"].is_null());
        assert_eq!(
            program["error"],
            tested.verdict(&format!("hack16/{name}"))["message"]
        );
    }
}

#[test]
fn a_script_or_a_comparison_in_utf16_with_no_mark_is_told_so() {
    let project = Project::new();
    let files = [
        ("P.tst", "compare-to P.cmp,\noutput-list A;\n"),
        ("P.cmp", "|A|\n"),
        ("P.asm", "@1\n"),
    ];
    for (name, text) in files {
        files
            .iter()
            .for_each(|(name, text)| _ = project.write(name, text));
        let run = project.write(name, utf16(text)).run(&["test", "P.tst"]);
        run.expect_status(1)
            .expect_text("UTF-16 with no byte order mark");
    }
}
