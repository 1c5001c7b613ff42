//! Checks that any `.cmp` file is compared with a fixed run as the manual says. `accepts` restates
//! the manual's rule in the plainest way.

#![no_main]

use std::sync::LazyLock;

use hackbuild_formats::lines;
use hackbuild_formats::script::{self, Parsed, Script};
use hackbuild_fuzz::{replayed, text};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    match script::parse(
        "compare-to q, output-list A%D1.3.1 D%S0.2.0; output; output-list PC%D0.0.0; output;",
    ) {
        Ok(Parsed::Runnable(script)) => script,
        other => panic!("{other:?}"),
    }
});
const TRACE: [i64; 14] = [0, 1, 2, -12, 7, 1, 0, 3, 4, 0, 1, 0, 1, 4];

fn cells(row: &str) -> Vec<&str> {
    let row = row.trim().strip_prefix('|').unwrap_or(row.trim());
    row.strip_suffix('|').unwrap_or(row).split('|').collect()
}

fn accepts(row: &str, line: &str) -> bool {
    let fits = |pattern: &str, text: &str| {
        pattern.chars().count() == text.len()
            && pattern
                .chars()
                .zip(text.chars())
                .all(|(p, c)| p == '*' || p == c)
    };
    let agree = |(expected, found): (&str, &str)| {
        let all_stars = expected.contains('*') && expected.trim().trim_matches('*').is_empty();
        all_stars || fits(expected.trim(), found.trim()) || fits(expected, found)
    };
    cells(row).len() == cells(line).len() && cells(row).into_iter().zip(cells(line)).all(agree)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = text::decode(input);
    let findings = replayed(&SCRIPT, &file, &TRACE).expect("the trace is this script's");
    let rows: Vec<_> = lines(&file)
        .filter(|line| !line.trim().is_empty())
        .collect();
    let accepted = findings
        .output
        .lines()
        .zip(&rows)
        .filter(|(line, row)| accepts(row, line))
        .count();
    assert_eq!((findings.compared, findings.rows), (4, 2));
    assert_eq!(
        findings.first_difference.is_none(),
        accepted == 4 && rows.len() == 4
    );
});
