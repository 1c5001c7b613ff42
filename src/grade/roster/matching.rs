//! Decides which row of the roster each hand-in belongs to. A hand-in gets a row only on evidence.

use std::collections::{BTreeSet, HashMap, HashSet};

use hackbuild_project::listed;
use unicode_normalization::UnicodeNormalization;

use crate::grade::download::stored::extension;
use crate::grade::roster::{Roster, Row, letters};
use crate::grade::student::{Standing, Student};

/// Loose files of these kinds are the teacher's or the platform's, unless a student's name is in
/// the file name.
const DOCUMENTS: [&str; 10] = [
    "csv", "html", "json", "md", "ods", "pdf", "toml", "txt", "xlsx", "xml",
];

const BY_NUMBER: &str = "its number";

/// The row that a hand-in claims.
#[derive(Clone, Copy)]
struct Claim {
    row: usize,
    /// How the row was found, if it was not by the hand-in's whole name.
    evidence: Option<&'static str>,
}

struct Index<'a> {
    roster: &'a Roster,
    /// The rows by each name and identifier, as [`letters`] gives it.
    rows_by_key: HashMap<String, BTreeSet<usize>>,
}

/// How the numbers of the hand-ins that were matched by name compare with the ids of their rows.
#[derive(Default)]
struct Numbers {
    agreeing: usize,
    disagreeing: usize,
    /// Whether any of those hand-ins has the parts of its name in another order than its row.
    has_other_order: bool,
}

impl Numbers {
    /// Whether a number may decide between namesakes. It may not if the roster's ids are evidently
    /// of another kind.
    fn can_tell_apart(&self) -> bool {
        self.agreeing >= self.disagreeing
    }
}

/// Gives each hand-in the roster's name and id, and adds a student for each row that has no
/// hand-in. `has_deadline` says whether the suite sets `due`.
pub fn apply(roster: &Roster, students: &mut Vec<Student>, loose: &[String], has_deadline: bool) {
    let index = Index::new(roster);
    let claims = index.claims(students);
    let is_matched = |row: usize| claims.iter().flatten().any(|claim| claim.row == row);
    let unmatched = students
        .iter()
        .zip(&claims)
        .filter(|(_, claim)| claim.is_none());
    let strangers: Vec<_> = unmatched.map(|(student, _)| student.name.clone()).collect();
    // Canvas names a group's files after the group, with the number of only one member.
    let may_be_a_groups = |(student, claim): &(&Student, &Option<Claim>)| {
        claim.is_some_and(|claim| {
            claim.evidence == Some(BY_NUMBER)
                && !may_be_name_of(&student.name, &roster.rows[claim.row])
        })
    };
    let groups: Vec<_> = students
        .iter()
        .zip(&claims)
        .filter(may_be_a_groups)
        .map(|(student, _)| student.name.clone())
        .collect();

    for (student, claim) in students.iter_mut().zip(&claims) {
        let Some(Claim { row, evidence }) = *claim else {
            student.id = None;
            student.standing = Standing::NotOnRoster;
            student
                .notes
                .push("this hand-in matches no single row of the roster, and is graded under its own name".into());
            continue;
        };
        if let Some(evidence) = evidence {
            student.notes.push(format!(
                "the hand-in {} was matched to this row by {evidence}",
                student.name
            ));
        }
        for stranger in strangers
            .iter()
            .filter(|stranger| mentions(stranger, &student.name))
        {
            student.doubts.push(format!(
                "the unmatched hand-in {stranger} may also be this student's"
            ));
        }
        assign(student, roster, row);
        if let Some(arrival) = roster.arrival_in_moodle(&roster.rows[row], has_deadline) {
            student.arrival = student.arrival.max(arrival);
        }
    }

    let assignment_columns = roster.assignment_columns(students);
    let first_match = (0..roster.rows.len())
        .find(|&row| is_matched(row))
        .unwrap_or(roster.rows.len());
    for (position, row) in roster
        .rows
        .iter()
        .enumerate()
        .filter(|(position, _)| !is_matched(*position))
    {
        // Canvas adds this student to a course, so that a teacher can see the students' view.
        if roster.has_platform_ids && row.name == "Student, Test" {
            continue;
        }
        let may_be_theirs = |file: &&String| {
            !DOCUMENTS.contains(&&*extension(file))
                || row
                    .identifiers
                    .iter()
                    .chain([&row.name])
                    .any(|name| mentions(file, name))
        };
        let unclaimed: Vec<_> = strangers
            .iter()
            .chain(&groups)
            .chain(loose.iter().filter(may_be_theirs))
            .cloned()
            .collect();
        let line = row.line;
        let mut student = Student::new(&row.name, None);
        assign(&mut student, roster, position);
        student.standing = if !unclaimed.is_empty() {
            Standing::Unmatched(format!(
                "no hand-in was matched to this student, but one of these may be theirs: {}; name it as `hand-in` in this student's table, or correct the roster",
                listed(unclaimed)
            ))
        } else if roster.arrival_in_moodle(row, false).is_some() {
            Standing::Unmatched(format!(
                "line {line} of the roster says that this student handed something in, but the download does not have it"
            ))
        } else if let Some(assignment) = roster.ungraded_assignment(row, &assignment_columns) {
            Standing::Unmatched(format!(
                "line {line} of the roster says that this student's `{assignment}` needs grading, but the download has no hand-in of theirs"
            ))
        } else if roster.sheet.is_none() && position < first_match {
            Standing::Unmatched(format!(
                "line {line} of the roster has no hand-in, and may be a title; if it is a student, add a first line `student`"
            ))
        } else if row.is_partial {
            Standing::Unmatched(format!(
                "line {line} of the roster has no hand-in and only one cell, so it may not be a student; fill it in, or delete it"
            ))
        } else {
            Standing::Known
        };
        students.push(student);
    }
}

fn assign(student: &mut Student, roster: &Roster, position: usize) {
    let row = &roster.rows[position];
    student.roster_row = Some(position);
    student.name = row.name.clone();
    student.id = row.id.clone();
    if student.moodle_participant.is_none() {
        student.moodle_participant = row.moodle_participant.clone();
    }
}

/// Returns each name and identifier by which a hand-in can match a row, as [`letters`] gives it.
pub fn names(roster: &Roster) -> HashSet<String> {
    Index::new(roster).rows_by_key.into_keys().collect()
}

/// Whether the words of `name` occur in `text`, together and in order.
pub fn mentions(text: &str, name: &str) -> bool {
    let text = words(text);
    let name = words(name);
    !name.is_empty() && text.windows(name.len()).any(|window| window == name)
}

/// Whether a platform may have made `name` from the name of `row`, or has left the name out.
fn may_be_name_of(name: &str, row: &Row) -> bool {
    let name = letters(name);
    let has_no_name = row.identifiers.contains(&row.name);
    // A platform may drop the letters that have accents, and not only the accents.
    let plain: String = row.name.nfc().filter(char::is_ascii).collect();
    has_no_name
        || ["", "participant"].contains(&&*name)
        || [words(&row.name), words(&plain)]
            .concat()
            .iter()
            .any(|word| word.len() > 1 && (name.starts_with(word) || name.ends_with(word)))
}

fn words(text: &str) -> Vec<String> {
    let text: String = text.nfc().collect();
    text.split(|c: char| !c.is_alphanumeric())
        .map(letters)
        .filter(|word| !word.is_empty())
        .collect()
}

impl<'a> Index<'a> {
    fn new(roster: &'a Roster) -> Self {
        let mut rows_by_key = HashMap::<_, BTreeSet<_>>::new();
        for (position, row) in roster.rows.iter().enumerate() {
            // The rotations of a name give `First Last` for `Last, First`, and the other way round.
            let words: Vec<_> = row
                .name
                .split(|c: char| c == ',' || c.is_whitespace())
                .collect();
            let rotations =
                (0..words.len()).map(|at| [&words[at..], &words[..at]].concat().concat());
            for key in rotations
                .chain(row.identifiers.iter().cloned())
                .map(|key| letters(&key))
            {
                rows_by_key.entry(key).or_default().insert(position);
            }
        }
        rows_by_key.remove("");
        Self {
            roster,
            rows_by_key,
        }
    }

    fn rows(&self, name: &str) -> Vec<usize> {
        self.rows_by_key
            .get(&letters(name))
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }

    fn has_number(&self, row: usize, student: &Student) -> bool {
        student
            .number
            .as_ref()
            .is_some_and(|number| self.roster.rows[row].identifiers.contains(number))
    }

    /// The row of each hand-in. No two hand-ins get the same row.
    fn claims(&self, students: &[Student]) -> Vec<Option<Claim>> {
        let numbers = self.compare_numbers(students);
        let prefixes = self.count_prefixes(students);
        let claim = |student: &Student| {
            let with_identifier = self.rows_known_as(student);
            if let Some(row) = student.roster_row {
                Some(Claim {
                    row,
                    evidence: None,
                })
            } else if !with_identifier.is_empty() {
                self.by_identifier(student, with_identifier)
            } else if !self.rows(&student.name).is_empty() {
                self.by_name(student, &numbers)
            } else if let Some(claim) = self.by_id_and_name(student) {
                Some(claim)
            } else if student.number.is_some() {
                self.by_number(student, &numbers)
            } else {
                self.by_ending(student, &prefixes, students.len())
            }
        };
        let mut claims: Vec<_> = students.iter().map(claim).collect();

        let mut claimants = HashMap::<_, Vec<_>>::new();
        for (position, claim) in claims.iter().enumerate() {
            if let Some(claim) = claim {
                claimants.entry(claim.row).or_default().push(position);
            }
        }
        for (row, rivals) in claimants.into_iter().filter(|(_, rivals)| rivals.len() > 1) {
            let winner = only(rivals.iter().copied().filter(|&rival| {
                numbers.can_tell_apart() && self.has_number(row, &students[rival])
            }));
            let is_assigned = |&rival: &usize| students[rival].roster_row.is_some();
            let winner = only(rivals.iter().copied().filter(is_assigned)).or(winner);
            for rival in rivals.into_iter().filter(|&rival| Some(rival) != winner) {
                claims[rival] = None;
            }
        }
        claims
    }

    fn compare_numbers(&self, students: &[Student]) -> Numbers {
        let mut numbers = Numbers::default();
        for student in students.iter().filter(|student| student.number.is_some()) {
            let row = only(self.rows(&student.name));
            numbers.has_other_order |= row
                .is_some_and(|row| letters(&self.roster.rows[row].name) != letters(&student.name));
            match row {
                Some(row) if self.has_number(row, student) => numbers.agreeing += 1,
                Some(_) => numbers.disagreeing += 1,
                None => {}
            }
        }
        numbers
    }

    fn rows_known_as(&self, student: &Student) -> BTreeSet<usize> {
        let mut rows = BTreeSet::new();
        for id in &student.known_as {
            let has_id = |&row: &usize| {
                let mut identifiers = self.roster.rows[row].identifiers.iter();
                identifiers.any(|each| each.eq_ignore_ascii_case(id))
            };
            rows.extend(self.rows(id).into_iter().filter(has_id));
        }
        rows
    }

    /// A student may have typed the id, so the name must not contradict the id.
    fn by_identifier(&self, student: &Student, rows: BTreeSet<usize>) -> Option<Claim> {
        let row = only(rows)?;
        let with_name = self.rows(&student.name);
        let has_address = student
            .known_as
            .iter()
            .any(|id| id.contains('@') && self.rows(id).contains(&row));
        let agrees = if with_name.is_empty() {
            has_address || may_be_name_of(&student.name, &self.roster.rows[row])
        } else {
            with_name.contains(&row)
        };
        agrees.then_some(Claim {
            row,
            evidence: None,
        })
    }

    /// Some sites of Brightspace put a login or an id before or after the student's name.
    fn by_id_and_name(&self, student: &Student) -> Option<Claim> {
        let (first_word, after) = student.name.split_once(' ')?;
        let (before, last_word) = student.name.rsplit_once(' ')?;
        let row = [(first_word, after), (last_word, before)]
            .into_iter()
            .find_map(|(id, name)| {
                let with_id = self.rows(id);
                only(
                    self.rows(name)
                        .into_iter()
                        .filter(|row| with_id.contains(row)),
                )
            })?;
        Some(Claim {
            row,
            evidence: None,
        })
    }

    fn by_name(&self, student: &Student, numbers: &Numbers) -> Option<Claim> {
        let rows = self.rows(&student.name);
        let is_spelled_alike = |row: &usize| {
            let Row {
                name, identifiers, ..
            } = &self.roster.rows[*row];
            // Canvas makes `liwei` from the student's name, so it is no evidence for the namesake
            // with that login.
            let logins = if student.number.is_some() {
                &[][..]
            } else {
                &identifiers[..]
            };
            logins
                .iter()
                .chain([name])
                .any(|name| name.nfc().eq(student.name.nfc()))
        };
        let row = only(rows.iter().copied())
            .or_else(|| {
                only(
                    rows.iter()
                        .copied()
                        .filter(|&row| numbers.can_tell_apart() && self.has_number(row, student)),
                )
            })
            .or_else(|| {
                // If the platform puts the last name first, its `Wei Li` is the roster's `Li Wei`.
                let is_order_unknown = student.number.is_some() && numbers.has_other_order;
                only(rows.iter().copied().filter(is_spelled_alike)).filter(|_| !is_order_unknown)
            })?;
        // Where the roster's ids are the platform's numbers, the same name with another number is
        // another person.
        let are_platform_ids = numbers.agreeing > numbers.disagreeing
            || ((self.roster.has_platform_ids || !student.known_as.is_empty())
                && numbers.agreeing > 0);
        let is_a_namesake = are_platform_ids
            && student.number.is_some()
            && self.roster.rows[row].id.is_some()
            && !self.has_number(row, student);
        (!is_a_namesake).then_some(Claim {
            row,
            evidence: None,
        })
    }

    /// A platform's number can equal an unrelated id by chance, so the number alone is not enough.
    fn by_number(&self, student: &Student, numbers: &Numbers) -> Option<Claim> {
        let row = only(self.rows(student.number.as_ref()?))?;
        // Moodle names a group's folder after the group, with a number that is no student's.
        if student.moodle_participant.is_some()
            && !may_be_name_of(&student.name, &self.roster.rows[row])
        {
            return None;
        }
        let are_platform_ids =
            numbers.disagreeing == 0 && (self.roster.has_platform_ids || numbers.agreeing > 0);
        let is_only_a_number = Some(&self.roster.rows[row].name) == student.number.as_ref();
        (are_platform_ids || is_only_a_number).then_some(Claim {
            row,
            evidence: Some(BY_NUMBER),
        })
    }

    /// Each way to split a name at a dash so that the end is one row's name or login, with that
    /// row.
    fn splits<'s>(&self, student: &'s Student) -> impl Iterator<Item = (&'s str, usize)> {
        let dashes = student
            .name
            .match_indices('-')
            .filter(|_| !student.name.contains(char::is_whitespace));
        dashes.filter_map(|(at, _)| {
            Some((&student.name[..at], only(self.rows(&student.name[at..]))?))
        })
    }

    fn count_prefixes<'s>(&self, students: &'s [Student]) -> HashMap<&'s str, usize> {
        let mut counts = HashMap::new();
        for (prefix, _) in students.iter().flat_map(|student| self.splits(student)) {
            *counts.entry(prefix).or_default() += 1;
        }
        counts
    }

    /// GitHub Classroom puts the assignment's name and a dash before each login. A prefix is known
    /// not to be part of a person's name if it ends in a digit, or if most of the class has it.
    fn by_ending(
        &self,
        student: &Student,
        prefixes: &HashMap<&str, usize>,
        class_size: usize,
    ) -> Option<Claim> {
        let is_an_assignment = |prefix: &str| {
            prefix.ends_with(|c: char| c.is_ascii_digit())
                || (prefixes[prefix] > 1 && prefixes[prefix] * 2 > class_size)
        };
        let (_, row) = only(
            self.splits(student)
                .filter(|(prefix, _)| is_an_assignment(prefix)),
        )?;
        Some(Claim {
            row,
            evidence: Some("the end of its name"),
        })
    }
}

/// Returns the item if there is exactly one.
fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
