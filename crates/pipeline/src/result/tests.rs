use hackbuild_formats::record::{State, Stop};

use super::*;
use crate::encoding::{decode, encode};

fn halted_with(d: u32) -> Box<Facts> {
    let state = State {
        stop: Stop::Halt,
        steps: 4,
        a: 0,
        d,
        pc: 4,
        ram: [0; 8],
    };
    Box::new(Facts {
        state: Some(state),
        ..Facts::default()
    })
}

/// A program whose assertion about a cell outside R0 to R7 finds `found`.
fn failed_with(found: i64) -> TestResult {
    let assertion = FailedAssertion {
        location: Location::on_line("p.asm", 3, ".assert x == 1"),
        written: "x == 1".into(),
        operand: Operand::Named("x".into()),
        found,
        found_bits: None,
    };
    let failure = ProgramFailure {
        fault: ProgramFault::Assertions(vec![assertion]),
        driver_message: None,
        registers: Registers {
            a: 0,
            d: 0,
            pc: 4,
            steps: Some(4),
            first_cells: Vec::new(),
        },
        cause: None,
    };
    TestResult::Failed(halted_with(0), Failure::Program(failure.into()).into())
}

fn disagree(runner: &TestResult, driver: &TestResult) -> bool {
    match TestResult::disagreement(runner, driver) {
        Some(result) => {
            assert_eq!(result.verdict(), Verdict::Lost);
            true
        }
        None => false,
    }
}

#[test]
fn the_engines_disagree_if_the_verdict_the_state_or_a_found_value_differs() {
    let passed = TestResult::Passed(halted_with(0));
    assert!(disagree(&passed, &failed_with(2)));
    assert!(disagree(&passed, &TestResult::Passed(halted_with(1))));
    assert!(disagree(&failed_with(2), &failed_with(3)));
    assert!(!disagree(&failed_with(2), &failed_with(2)));
}

#[test]
fn warnings_and_a_build_that_did_not_run_are_no_disagreement() {
    let passed = TestResult::Passed(halted_with(0));
    let mut warned = passed.clone();
    warned.add_warnings([Problem::on_line("m.sail", 1, "", "unused".into()).warning()]);
    assert!(!disagree(&passed, &warned));
    assert!(!disagree(
        &passed,
        &Abort::Broken("no compiler".into()).into()
    ));
}

#[test]
fn a_result_survives_the_cache() {
    let mut result = failed_with(2);
    result.facts_mut().sample = Some(InputSample {
        size: 1,
        population: Some(u128::MAX),
        has_every_edge_combination: true,
    });
    assert_eq!(decode::<TestResult>(&encode(&result)).unwrap(), result);
}
