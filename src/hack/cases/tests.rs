use std::collections::BTreeSet;

use super::*;
use crate::hack::asm;
use crate::hack::profile::Profile;

const PROGRAM: &str = "@n\nM=1\n(END)\n@END\n0;JMP\n";

fn runs(line: &str) -> Result<Runs, String> {
    let analysis = asm::analyze(PROGRAM, &asm::Options::plain(Profile::COURSE)).unwrap();
    let (_, case) = asm::read_case(&format!(".case {line}"), 0, Profile::COURSE, Some(&analysis.symbols)).unwrap();
    Runs::new(case.map_err(|error| error.message)?, Profile::COURSE)
}

/// In a run of 9 steps, where every cell was 7 and is -2.
fn holds(check: &str) -> bool {
    let runs = runs(&format!("=> {check}")).unwrap();
    let (before, after) = (vec![7; runs.before.len()], vec![-2; runs.after.len()]);
    runs.mismatches(&Values { before: &before, steps: 9, after: &after }).is_empty()
}

#[test]
fn expressions_have_the_values_that_c_gives_them() {
    for expression in [
        "2 + 3 * 4 - 5",
        "(2 + 1) * 3",
        "20 - 6 - 5",
        "100 / 5 / 2 - 1",
        "-19 / -2",
        "10 + -7 % 3",
        "8 | 3 & 1",
        "13 & 8 + 1",
        "~-10",
        "abs(R0) + old(n)",
        "max(1, min(9, 10, 11), R0)",
        "unsigned(R0) - 0xFFF5",
        "unsigned(old(R0)) + END",
        "SCREEN - 16375",
        "steps",
    ] {
        assert!(holds(&format!("steps == {expression}")), "{expression}");
        assert!(!holds(&format!("steps != {expression}")), "{expression}");
    }
}

#[test]
fn equality_is_of_a_words_bits_and_order_is_of_numbers() {
    for check in
        ["R0 == 65534", "R0 == 2 * 32767 + 65536", "signed(n) < 0", "unsigned(RAM[3..9]) > 65533", "steps <= 9"]
    {
        assert!(holds(check), "{check}");
    }
    for check in
        ["R0 != 65534", "signed(R0) >= 65534", "steps == 65545", "steps < 9", "R0 != 1 / 0", "R0 == -2, D == 0"]
    {
        assert!(!holds(check), "{check}");
    }
}

#[test]
fn a_wrong_line_says_what_is_wrong() {
    let deep = format!("=> R0 == {}1{}", "(".repeat(100), ")".repeat(100));
    for (line, error) in [
        ("R0 = 1", "expected `INPUTS => CHECKS`"),
        ("R0 = 1 =>", "checks nothing"),
        ("\"open R0 = 1 => R1 == 1", "no closing"),
        ("“curly” => R1 == 1", "plain double quotes"),
        ("R0 == 1 => R1 == 1", "set with `=`"),
        ("R0 = 1..3 => R1 == 1", "follows `in`"),
        ("R0 in 3..1 => R1 == 1", "range is empty"),
        ("R0 = 65536 => R1 == 1", "out of range"),
        ("R0 = 1, SP = 2 => R1 == 1", "set twice"),
        ("m = 1 => R1 == 1", "no symbol `m`"),
        ("=> R1 = 1", "unknown comparison"),
        ("=> R1 < 1", "whether R1 is signed"),
        ("=> R1 == 1,", "expected `TARGET OP EXPRESSION`"),
        ("=> R1 == 1 R2 == 2", "an operator or a comma"),
        ("=> R1 + 1 == 2", "one target"),
        ("=> R1 == RAM[1..2]", "no number"),
        ("=> R1 == pow(2, 3)", "unknown function"),
        ("=> R1 == min(2)", "expected `,`"),
        (&deep, "64 deep"),
        ("R0 in 0..9999 => RAM[0..9999] == 0", "more than the limit"),
    ] {
        let found = runs(line).err().unwrap_or_default();
        assert!(found.contains(error), "{line}: {found}");
    }
}

#[test]
fn every_combination_is_run_in_order() {
    let small = runs("RAM[1..2] = 5, R0 in -1..0, R2 in 7..9 => R0 == 0").unwrap();
    let all: Vec<_> = (0..small.count).map(|run| small.inputs(run)).collect();
    assert_eq!(all, [[5, 7, -1], [5, 7, 0], [5, 8, -1], [5, 8, 0], [5, 9, -1], [5, 9, 0]]);
    assert!(!runs("R0 in 1..1000, R1 in 1..1000 => R0 == 0").unwrap().is_sample());
}

#[test]
fn a_sample_has_the_ends_and_stays_in_its_ranges() {
    let large = runs("R0 in 1..1000, R2 = 4, R1 in -1000..0 => R0 == 0").unwrap();
    let sample: BTreeSet<_> = (0..large.count).map(|run| large.inputs(run)).collect();
    assert!(large.is_sample() && sample.len() > 90_000);
    for corner in [[1, 4, -1000], [1, 4, 0], [1000, 4, -1000], [1000, 4, 0]] {
        assert!(sample.contains(&corner[..]));
    }
    assert!(sample.iter().all(|run| large.cells.iter().zip(run).all(|(cell, value)| cell.values.contains(value))));

    let wide = runs("RAM[0..199] in 0..9 => R0 == 0").unwrap();
    assert_eq!((wide.combinations, wide.inputs(0), wide.inputs(1)), (None, vec![0; 200], vec![9; 200]));
}

#[test]
fn no_two_cases_of_a_file_have_one_name() {
    let source =
        ".case \"a\" => D == 0\n//! .case \"a\"\n// .case\n.case \"1\"\n.case \"42\"\n/*\n.case\n*/\n.case \"\"";
    assert_eq!(asm::outline(source).cases, ["a", "2", "3", "42", "5"]);
}
