//! Fuzzes the readers of rosters and of the names in a download, with seeded mutations of sound input.
//! `HACKBUILD_TEST_LONG` makes over thirty times as many.

use std::sync::Arc;

use crate::grade::download::label::Label;
use crate::grade::roster;
use crate::grade::roster::gradebook::{Gradebook, Mark};

const ROSTERS: [&str; 4] = [
    "Student,ID,Section,Lab (7)\r\n    Points Possible,,,10.00\r\n\"Doe, Zoë\",11,A,3\r\nLi Wei,12,\"B\nC\",EX\r\n",
    "Identifier;Full name;Lab;Maximum Grade\nParticipant 5;Zoë Doe;;\"10,00\"\nParticipant 6;Li Wei;-;\"10,00\"\n",
    "\u{feff}Last Name\tFirst Name\tUsername\tLab [Total Pts: 20 Score] |9\nDoe\tZoë\tzd\t\nWei\tLi\tlw\t4\n",
    "Zoë Doe\nLi Wei\n",
];

const NAMES: [&str; 6] = [
    "doezoe_LATE_11_900_Mult-1.asm",
    "anon_a1B2c_901_Mult.zip",
    "Zoë Doe_5_assignsubmission_file_",
    "Lab 4_zd_attempt_2026-03-01-10-20-30_Mult.asm",
    "11-22 - Zoë Doe - Mar 1, 2026 1020 AM - Mult.asm",
    "Zoë Doe.tar.gz",
];

const PIECES: [&str; 18] = [
    "\"",
    ",",
    ";",
    "\t",
    "\r",
    "\n",
    " ",
    "_",
    "-",
    " - ",
    ".",
    "0",
    "99999999999999999999",
    "é",
    "İ",
    "\u{feff}",
    "\0",
    "😀",
];

/// Calls `check` with many texts, each a few edits away from one of `samples`.
fn for_each_mutation(samples: &[&str], mut check: impl FnMut(&str)) {
    let is_long = std::env::var_os("HACKBUILD_TEST_LONG").is_some();
    for seed in 0..if is_long { 100_000 } else { 3000 } {
        let mut random = fastrand::Rng::with_seed(seed);
        let sample = random.choice(samples).unwrap();
        let mut text = sample.to_string();
        for _ in 0..random.usize(1..5) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..6));
            let copied = &sample[sample.floor_char_boundary(random.usize(..sample.len()))..];
            let piece = random.choice(PIECES).unwrap();
            text.replace_range(
                start..end,
                random.choice(["", piece, piece, copied]).unwrap(),
            );
        }
        check(&text);
    }
}

#[test]
fn any_roster_is_refused_on_a_line_or_keeps_its_students_when_it_is_filled() {
    let mut filled_count = 0;
    for_each_mutation(&ROSTERS, |text| {
        let roster = match roster::read(text.as_bytes()) {
            Ok(roster) => Arc::new(roster),
            Err(error) => return assert!(error.line as usize <= text.len() + 1, "{text:?}"),
        };
        let Ok(gradebook) = Gradebook::new(&roster, "Lab") else {
            return;
        };
        assert_eq!(gradebook.fill(std::iter::empty()).bytes, text.as_bytes());
        let filled = gradebook.fill((0..roster.rows.len()).map(|roster_row| Mark {
            roster_row,
            points: 1.0,
            out_of: 3.0,
            is_for_missing_work: false,
        }));
        let students = |roster: &roster::Roster| {
            Vec::from_iter(
                roster
                    .rows
                    .iter()
                    .map(|row| (row.name.clone(), row.id.clone())),
            )
        };
        let again = roster::read(&filled.bytes).map(|again| students(&again));
        assert_eq!(again, Ok(students(&roster)), "{text:?}");
        filled_count += 1;
    });
    assert!(filled_count > 300, "{filled_count}");
}

#[test]
fn any_name_gives_a_student_and_a_number_that_are_parts_of_that_name() {
    let mut numbered_count = 0;
    for_each_mutation(&NAMES, |name| {
        let labels = [false, true].map(|is_folder| Label::of(name, is_folder));
        for label in labels.into_iter().flatten() {
            assert!(name.contains(label.student), "{name:?}");
            if let Some(number) = label.number() {
                assert!(number.bytes().all(|byte| byte.is_ascii_digit()), "{name:?}");
                assert!(!number.is_empty() && name.contains(number), "{name:?}");
                numbered_count += 1;
            }
        }
    });
    assert!(numbered_count > 300, "{numbered_count}");
}
