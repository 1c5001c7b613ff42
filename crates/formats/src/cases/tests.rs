use std::collections::BTreeSet;

use super::*;
use crate::asm::{self, InitialState, faults_without_program};
use crate::profile::Profile;

const PROGRAM: &str = "@n\nM=1\n(END)\n@END\n0;JMP\n";

fn runs(line: &str) -> Result<Runs, String> {
    let analysis = asm::analyze(PROGRAM, &asm::Options::plain(Profile::COURSE)).unwrap();
    let (_, case) = asm::read_case(
        &format!(".case {line}"),
        0,
        Profile::COURSE,
        Some(&analysis.symbols),
    )
    .unwrap();
    Runs::new(case.map_err(|error| error.message)?, Profile::COURSE)
}

/// Returns whether `check` holds after a run of 9 steps, in which every cell went from 7 to -2.
fn holds(check: &str) -> bool {
    let runs = runs(&format!("=> {check}")).unwrap();
    let before = vec![7; runs.before.len()];
    let after = vec![-2; runs.after.len()];
    runs.mismatches(&Values {
        before: &before,
        steps: 9,
        after: &after,
    })
    .is_empty()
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
    for check in [
        "R0 == 65534",
        "R0 == 2 * 32767 + 65536",
        "signed(n) < 0",
        "unsigned(RAM[3..9]) > 65533",
        "steps <= 9",
    ] {
        assert!(holds(check), "{check}");
    }
    for check in [
        "R0 != 65534",
        "signed(R0) >= 65534",
        "steps == 65545",
        "steps < 9",
        "R0 != 1 / 0",
        "R0 == -2, D == 0",
    ] {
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
    assert_eq!(
        all,
        [
            [5, 7, -1],
            [5, 7, 0],
            [5, 8, -1],
            [5, 8, 0],
            [5, 9, -1],
            [5, 9, 0]
        ]
    );
    assert_eq!(
        runs("R0 in 1..1000, R1 in 1..1000 => R0 == 0")
            .unwrap()
            .sample_has_every_combination(),
        None
    );
}

#[test]
fn a_sample_has_the_ends_and_stays_in_its_ranges() {
    let large = runs("R0 in 1..1000, R2 = 4, R1 in -1000..0 => R0 == 0").unwrap();
    let sample: BTreeSet<_> = (0..large.count).map(|run| large.inputs(run)).collect();
    assert!(large.sample_has_every_combination().is_some() && sample.len() > 80_000);
    for corner in [[1, 4, -1000], [1, 4, 0], [1000, 4, -1000], [1000, 4, 0]] {
        assert!(sample.contains(&corner[..]));
    }
    assert!(sample.iter().all(|run| {
        large
            .cells
            .iter()
            .zip(run)
            .all(|(cell, value)| cell.values.contains(value))
    }));

    let wide = runs("RAM[0..199] in 0..9 => R0 == 0").unwrap();
    assert_eq!(
        (wide.combinations, wide.inputs(0), wide.inputs(1)),
        (None, vec![0; 200], vec![9; 200])
    );
}

#[test]
fn no_two_cases_of_a_file_have_one_name() {
    let source = ".case \"a\" => D == 0\n//! .case \"a\"\n// .case\n.case \"1\"\n.case \"42\"\n/*\n.case\n*/\n.case \"\"";
    assert_eq!(asm::outline(source).cases, ["a", "2", "3", "42", "5"]);
}

fn all_inputs(runs: &Runs) -> BTreeSet<Vec<i64>> {
    (0..runs.count).map(|run| runs.inputs(run)).collect()
}

#[test]
fn a_sample_has_each_combination_of_the_boundary_values_of_six_inputs() {
    let runs = runs("RAM[0..5] in -1000..2000 => R0 == 0").unwrap();
    let boundaries = [-1000, -1, 0, 1, 2000];
    let combinations = all_inputs(&runs)
        .into_iter()
        .filter(|run| run.iter().all(|value| boundaries.contains(value)));
    assert_eq!(combinations.count(), 5usize.pow(6));
    assert_eq!(runs.sample_has_every_combination(), Some(true));
}

#[test]
fn a_sample_pairs_boundary_values_with_ordinary_ones() {
    let sample = all_inputs(&runs("R0 in -30000..30000, R1 in -30000..30000 => R0 == 0").unwrap());
    let zero_with_ordinary = sample
        .iter()
        .filter(|run| run[0] == 0 && (2..30000).contains(&run[1]));
    assert!(zero_with_ordinary.count() > 100);
}

#[test]
fn a_sample_of_many_inputs_says_that_it_lacks_some_combinations() {
    let runs = runs("RAM[0..9] in -9..9 => R0 == 0").unwrap();
    let sample = all_inputs(&runs);
    for value in [-9, -1, 0, 1, 9] {
        assert!(sample.contains(&vec![value; 10]), "{value}");
    }
    assert_eq!(runs.sample_has_every_combination(), Some(false));
}

fn faults(line: &str, initial: InitialState) -> Vec<(u32, String)> {
    let found = faults_without_program(
        &format!(".case => R0 == 1\n.case {line}\n"),
        Profile::COURSE,
        initial,
    );
    found
        .into_iter()
        .map(|fault| (fault.line, fault.message))
        .collect()
}

#[test]
fn a_fault_that_no_program_can_avoid_is_found_without_a_program() {
    for (line, message) in [
        (
            "R1 in 0..3 => R0 == 7 * old(R1) / old(R1)",
            "has no value with R1 = 0",
        ),
        (
            "n in 1..9 => sum == R2 % (old(n) - 5)",
            "has no value with n = 5",
        ),
        (
            "R1 = 65535 => R0 == 1 / (old(R1) + 1)",
            "has no value with R1 = 65535",
        ),
        ("=> R0 == steps / old(R5)", "has no value"),
        (
            "=> R0 == 0x4000000000000000 * 0x4000000000000000 * 8",
            "has no value",
        ),
        (
            "R1 in 0..999, R2 in 0..999, RAM[100..200] = 0 => R0 == 7",
            "more than the limit",
        ),
        (
            "x in 0..999, y in 0..999 => RAM[SCREEN..KBD] == 0",
            "more than the limit",
        ),
        ("x = 1 => R0 = 7", "unknown comparison"),
        ("R0 = 70000 => sum == 7", "out of range"),
    ] {
        let found = faults(line, InitialState::Zero);
        assert!(
            matches!(&found[..], [(2, found)] if found.contains(message)),
            "{line}: {found:?}"
        );
    }
}

#[test]
fn a_fault_that_depends_on_the_program_is_left_to_its_run() {
    for line in [
        "R1 in 0..3 => R0 == 7 / R1",
        "R1 in 1..3 => R0 == 7 / old(R1)",
        "R1 = 65535 => R0 == 1 / (unsigned(old(R1)) + 1)",
        "=> R0 == 7 / steps, R1 == 7 / count, R2 == 7 / END, R3 == 7 / old(n)",
        "R0 in 5..END => R1 == 0",
        "R0 in 0..9999 => RAM[0..last] == 0",
        "RAM[first..100] = 1 => R0 == 0",
    ] {
        assert_eq!(faults(line, InitialState::Zero), [], "{line}");
    }
    assert_eq!(faults("=> R0 == 7 / old(SP)", InitialState::Unknown), []);
}
