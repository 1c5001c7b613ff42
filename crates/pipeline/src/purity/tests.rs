//! Which outcomes may be cached.

use super::*;
use crate::tests::said;
use hackbuild_engine::digest::Blob;

#[test]
fn of_sails_errors_only_those_in_the_text_are_pure() {
    let cases = [
        (0, "", true),
        (1, "Syntax error:\nx.sail:1.0-1:", true),
        (1, "Lexical error:", true),
        (1, "Type error:\nx.sail:1.0-1:", false),
        (1, "Error:\nSMT solver killed by signal 9", false),
        (2, "Syntax error:", false),
    ];
    for (status, text, is_pure) in cases {
        assert_eq!(of_sail(&said(status, text)), is_pure, "{text}");
    }
}

#[test]
fn a_conformance_test_passes_only_if_its_main_returned() {
    let ending = |status, text| conformance_ending(&said(status, text));
    assert_eq!(ending(0, "\nhackbuild-finished\n"), Some(Ok(())));
    assert_eq!(
        ending(1, "[Sail] Assertion failed: sum\n"),
        Some(Err("Assertion failed: sum".into()))
    );
    assert_eq!(
        [
            ending(0, ""),
            ending(1, "out of memory"),
            ending(3, "Assertion failed")
        ],
        [None, None, None]
    );
}

#[test]
fn a_process_that_gave_no_evidence_of_its_result_is_not_cached() {
    assert!(of_conformance_test(&said(0, FINISHED)));
    assert!(!of_conformance_test(&said(0, "")));
    assert!(!of_program(&said(0, "")));
    assert!(of_build(&said(0, "")));
    assert!(!of_build(&said(1, "")));
}

#[test]
fn a_users_tool_is_cached_only_if_it_succeeded_with_a_result_of_a_usable_size() {
    let file = format!("{WRITTEN}Add.asm");
    for (status, length, is_pure) in [
        (0, 1, true),
        (0, SOURCE_BYTES, true),
        (0, SOURCE_BYTES + 1, false),
        (0, 0, false),
        (1, 1, false),
    ] {
        let result = Blob::new(vec![b'x'; length]);
        let written = Outcome::new(status, [(&file, result.clone())]);
        let printed = Outcome::new(status, [(STDOUT, result)]);
        assert_eq!(of_user_tool(&written), is_pure, "{status}, {length}");
        assert_eq!(of_printing_tool(&printed), is_pure, "{status}, {length}");
        assert!(!of_user_tool(&printed) && !of_printing_tool(&written));
    }
}

#[test]
fn the_solver_is_cached_only_if_it_answered_every_question() {
    for (status, printed, is_pure) in [
        (0, "unsat\nsat\n((x #x0001))\n", true),
        (1, "unsat\n", false),
        (0, "unsat\nunknown\n", false),
        (0, "unsat\ntimeout\n", false),
        (0, "(error \"out of memory\")\nunsat\n", false),
        (0, "", false),
    ] {
        let outcome = Outcome::new(status, [(STDOUT, Blob::new(printed))]);
        assert_eq!(of_solver(&outcome), is_pure, "{printed}");
    }
}
