//! Project 6: the user's assembler against hackbuild's.

use super::message;
use crate::support::{Project, storing};

const SOURCE: &str = "@i\nD=M\n@sum\nD=M\n";
const RIGHT: &str = "0000000000010000\n1111110000010000\n0000000000010001\n1111110000010000\n";

/// Its assembler prints the file `words`, whatever it is given.
fn project() -> Project {
    let project = Project::cold();
    let table = "[frontend.mine]\nfrom = 'asm'\nto = 'hack'\ninputs = ['words']\nrun = ['cat', 'words']\noutput = 'stdout'";
    project
        .write("hackbuild.toml", table)
        .write("06/Sum.asm", SOURCE)
        .write("words", RIGHT);
    project
}

#[test]
fn each_plain_file_is_a_test_of_the_assembler() {
    let project = project();
    project
        .write("06/Template.asm", "// your code here\n")
        .write("own.asm", storing(1));
    let verdicts = [
        ("hack16/06/Sum.asm", "pass"),
        ("hack16/06/Template.asm", "skip"),
        ("hack16/own.asm", "pass"),
    ];
    assert_eq!(
        project
            .json(&["test", "--quick", "--profile", "hack16"])
            .expect_status(0)
            .verdicts(),
        verdicts
    );
    project
        .run(&["assemble", "06/Sum.asm", "--plain", "-o", "-"])
        .expect_status(0)
        .expect_text(RIGHT);

    project.write("words", RIGHT.replace("1111110", "1110110"));
    let run = project.run(&["test", "06/Sum.asm"]);
    run.expect_status(1)
        .expect_text("06/Sum.asm:2:1: error: from your assembler, the a field is 0, and should be 1; 2 words differ");
    run.expect_text("word 1 is 1110110000010000, and should be 1111110000010000");
}

#[test]
fn assemble_checks_a_file_in_the_same_way() {
    let project = project();
    let check = |words: &str| {
        project
            .write("Sum.hack", words)
            .json(&["assemble", "06/Sum.asm", "--check", "Sum.hack"])
    };
    check(RIGHT).expect_status(0);
    check(&format!("\u{feff}{}\r\n", RIGHT.replace('\n', "\r\n"))).expect_status(0);
    let cases = [
        (
            RIGHT.replace("010001", "010010"),
            "the address of the variable `sum` is 18, and should be 17",
        ),
        (
            RIGHT[..34].to_owned(),
            "the number of words is 2, and should be 4; they end before this instruction",
        ),
        (
            "10000\n".repeat(50),
            "this word has 5 bits, but a hack16 word has 16",
        ),
    ];
    for (words, expected) in cases {
        let report = check(&words).expect_status(1);
        assert_eq!(message(&report, "hack16/06/Sum.asm"), expected);
        assert_eq!(
            report.verdict("hack16/06/Sum.asm")["problems"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
    }
    project
        .run(&["assemble", "06/Sum.asm", "--check", "absent.hack"])
        .expect_status(2)
        .expect_text("absent.hack");
    assert!(!project.path(".build").exists());
}
