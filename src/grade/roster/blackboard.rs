//! What the download of Blackboard's Grade Center says about a student's hand-in.

use super::gradebook::title;
use super::{Roster, Row};
use crate::grade::student::Student;

/// Blackboard writes this for an attempt that has no mark yet. An earlier mark may follow.
const NEEDS_GRADING: &str = "Needs Grading";

impl Roster {
    /// Returns the columns that may be for the assignment which `students` handed in. Blackboard
    /// starts the name of each file with the assignment's name. If no column has that name, any
    /// column may be the assignment's.
    pub(super) fn assignment_columns(&self, students: &[Student]) -> Vec<usize> {
        let Some(sheet) = &self.sheet else {
            return Vec::new();
        };
        let is_named_in_download = |&column: &usize| {
            let heading = sheet.headings.cell(column);
            let prefix = format!("{}_", title(heading));
            let mut parts = students.iter().flat_map(|student| &student.parts);
            parts.any(|part| part.origin.starts_with(&prefix))
        };
        let all = 0..sheet.headings.cells.len();
        let named: Vec<_> = all.clone().filter(is_named_in_download).collect();
        if named.is_empty() {
            all.collect()
        } else {
            named
        }
    }

    /// Returns the name of an assignment among `columns` for which `row` has an attempt that has
    /// not been marked.
    pub(super) fn ungraded_assignment(&self, row: &Row, columns: &[usize]) -> Option<&str> {
        let sheet = self.sheet.as_ref()?;
        let record = &sheet.records[*row.records.first()?];
        let needs_grading = |&&column: &&usize| record.cell(column).starts_with(NEEDS_GRADING);
        let column = columns.iter().find(needs_grading)?;
        Some(title(sheet.headings.cell(*column)))
    }
}
