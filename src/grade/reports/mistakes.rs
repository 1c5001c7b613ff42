//! Groups the students who fail a test in the same way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hackbuild_project::verdict::Verdict;

use crate::grade::marks::{Marks, Status};

pub(super) struct Mistake<'a> {
    pub symptom: &'a str,
    /// The indexes of the students' rows.
    pub students: Vec<usize>,
}

/// Returns the ways in which graded work fails the test in `column`, the most common first.
pub(super) fn of_test(marks: &Marks, column: usize) -> Vec<Mistake<'_>> {
    let mut students_by_symptom = BTreeMap::<_, Vec<_>>::new();
    for (index, row) in marks.rows().enumerate() {
        let cell = &row.cells[column];
        if cell.verdict != Verdict::Pass && cell.status() == Status::Graded && !cell.is_given {
            students_by_symptom
                .entry(&*cell.symptom)
                .or_default()
                .push(index);
        }
    }
    let mut mistakes: Vec<_> = students_by_symptom
        .into_iter()
        .map(|(symptom, students)| Mistake { symptom, students })
        .collect();
    mistakes.sort_by_key(|mistake| Reverse(mistake.students.len()));
    mistakes
}
