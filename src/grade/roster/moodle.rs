//! What Moodle's grading worksheet says about a student's hand-in. Moodle's download itself has
//! neither a date nor a mark of lateness.

use chrono::NaiveDateTime;

use super::{Roster, Row};
use crate::grade::lateness::Arrival;

impl Roster {
    /// Returns `None` unless the roster is a worksheet in which `row` has handed something in.
    /// `has_deadline` says whether the suite has a deadline of its own to compare a date with.
    pub(super) fn arrival_in_moodle(&self, row: &Row, has_deadline: bool) -> Option<Arrival> {
        row.moodle_participant.as_ref()?;
        let sheet = self.sheet.as_ref()?;
        let record = &sheet.records[*row.records.first()?];
        // An example is `Submitted for grading - 2 hours 3 mins late - Graded`.
        let status = sheet.cell(record, "status")?;
        if !status.starts_with("Submitted") && !status.starts_with("Draft") {
            return None;
        }
        let is_late = status
            .split(" - ")
            .any(|part| part.trim_end_matches([' ', '-']).ends_with(" late"));
        // Moodle adds the column `Due date` if some students have deadlines of their own.
        let may_have_own_deadline =
            status.contains("Extension granted") || sheet.cell(record, "duedate").is_some();
        let date = sheet
            .cell(record, "lastmodifiedsubmission")
            .and_then(parse_date);
        Some(match date {
            Some(date) if has_deadline && !is_late && !may_have_own_deadline => {
                Arrival::AtLocal(date)
            }
            // Moodle does not call a draft late, however long after the deadline it was saved.
            _ if status.starts_with("Draft") && !is_late => Arrival::Unknown,
            _ => Arrival::Marked { is_late },
        })
    }
}

/// Reads a date such as `Sunday, 31 January 2027, 11:59 PM`.
fn parse_date(text: &str) -> Option<NaiveDateTime> {
    let (_weekday, text) = text.split_once(", ")?;
    [
        "%d %B %Y, %I:%M %p",
        "%B %d, %Y, %I:%M %p",
        "%d %B %Y, %H:%M",
    ]
    .iter()
    .find_map(|format| NaiveDateTime::parse_from_str(text, format).ok())
}
