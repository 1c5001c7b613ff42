//! Assigns hand-ins to rows of the roster where a name is not what decides. One hand-in may be the
//! work of several students.

use super::{Roster, Row, letters};
use crate::grade::settings::GradeSettings;
use crate::grade::student::Student;

/// Applies the `hand-in` of each `[student]` table. Returns a note for each that cannot be applied.
pub fn by_teacher(
    roster: &Roster,
    settings: &GradeSettings,
    students: &mut Vec<Student>,
) -> Vec<String> {
    let mut notes = Vec::new();
    let mut owners = vec![Vec::new(); students.len()];
    for (key, decision) in &settings.student {
        let (owner, Some(hand_in)) = (key.get_ref(), &decision.hand_in) else {
            continue;
        };
        let is_owner = |row: &Row| {
            let has_id = |id: &String| id == owner || format!("{} ({id})", row.name) == *owner;
            row.name == *owner || row.id.as_ref().is_some_and(has_id)
        };
        let is_meant = |student: &Student| {
            student.name == *hand_in || student.number.as_ref() == Some(hand_in)
        };
        let why = match (
            &positions(&roster.rows, is_owner)[..],
            &positions(students, is_meant)[..],
        ) {
            (&[row], &[student]) => {
                owners[student].push(row);
                continue;
            }
            ([_], _) => "no single hand-in has that name or number",
            _ => "no single row of the roster has that student's name or id",
        };
        notes.push(format!(
            "`hand-in` of [student.{owner:?}] is not used, because {why}"
        ));
    }
    share(students, owners);
    notes
}

/// Gives a hand-in that is named after a group in the roster's column `Group` to each member.
pub fn by_group(roster: &Roster, students: &mut Vec<Student>) {
    let Some(sheet) = &roster.sheet else {
        return;
    };
    let group_of = |row: &Row| {
        sheet
            .cell(&sheet.records[row.records[0]], "group")
            .map(letters)
    };
    let groups: Vec<_> = roster.rows.iter().map(group_of).collect();
    let members = |student: &Student| {
        // A folder of the teacher's own may hold the separate hand-ins of a whole tutorial group.
        let name = letters(&student.name);
        if student.number.is_none() || student.roster_row.is_some() || name.is_empty() {
            return Vec::new();
        }
        positions(&groups, |group| group.as_ref() == Some(&name))
    };
    let owners: Vec<_> = students.iter().map(members).collect();
    for (student, _) in students
        .iter_mut()
        .zip(&owners)
        .filter(|(_, rows)| !rows.is_empty())
    {
        student
            .notes
            .push(format!("the hand-in is that of the group {}", student.name));
    }
    share(students, owners);
}

fn positions<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..items.len())
        .filter(|&index| is_wanted(&items[index]))
        .collect()
}

/// Replaces each student who has `owners` by a copy for each of those rows.
fn share(students: &mut Vec<Student>, owners: Vec<Vec<usize>>) {
    for (student, rows) in std::mem::take(students).into_iter().zip(owners) {
        if rows.is_empty() {
            students.push(student);
            continue;
        }
        // The platform's number is a group's, or at most one member's.
        students.extend(rows.into_iter().map(|row| Student {
            roster_row: Some(row),
            number: None,
            moodle_participant: None,
            ..student.clone()
        }));
    }
}
