//! Whether a hand-in was late. Only the course platform is asked, because the time of a file says
//! when the file was last saved or unpacked, and not when it was handed in.

use chrono::{DateTime, FixedOffset, NaiveDateTime};

use super::student::Student;

/// What the platform says about when a hand-in arrived. Of two values of one kind, the greater is
/// the later. A value of a later kind is better evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    #[default]
    Unknown,
    /// A date on the platform's clock, whose time zone is not stated.
    AtLocal(NaiveDateTime),
    At(DateTime<FixedOffset>),
    /// The platform's own judgement.
    Marked {
        is_late: bool,
    },
}

/// The `due` of `[grade]`.
#[derive(Clone, Copy)]
pub struct Deadline {
    /// The date and time as they are written.
    local: NaiveDateTime,
    /// `None` if the deadline is written without an offset from UTC.
    exact: Option<DateTime<FixedOffset>>,
}

impl Deadline {
    pub fn parse(date: &toml::value::Datetime) -> Option<Self> {
        let mut date = *date;
        date.time.as_mut()?.second.get_or_insert(0);
        let text = date.to_string();
        let exact: Option<DateTime<FixedOffset>> = text.parse().ok();
        let local = exact
            .map(|exact| exact.naive_local())
            .or(text.parse().ok())?;
        Some(Self { local, exact })
    }
}

impl Arrival {
    fn is_late(self, due: Option<Deadline>) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::AtLocal(date) => Some(date > due?.local),
            Self::At(date) => Some(date > due?.exact?),
            Self::Marked { is_late } => Some(is_late),
        }
    }
}

/// Sets each student's lateness. Returns what the teacher should know about how that was done.
pub fn decide(students: &mut [Student], due: Option<Deadline>, has_penalty: bool) -> Vec<String> {
    let mut uses_local_dates = false;
    let mut unknown = Vec::new();
    for student in students.iter_mut() {
        // A platform can call a student late who has handed in nothing.
        if student.parts.is_empty() {
            student.is_late = student.decision.late;
            continue;
        }
        student.is_late = student.decision.late.or(student.arrival.is_late(due));
        let has_attempt_on_time =
            student
                .parts
                .iter()
                .any(|part| match (student.arrival, part.attempt.date) {
                    (Arrival::AtLocal(_), Some(date)) => {
                        Arrival::AtLocal(date).is_late(due) == Some(false)
                    }
                    _ => false,
                });
        if has_penalty && has_attempt_on_time && student.is_late == Some(true) {
            student
                .notes
                .push("the latest attempt was late, and an earlier attempt was on time".into());
        }
        uses_local_dates |= matches!(student.arrival, Arrival::AtLocal(_));
        if student.is_late.is_none() {
            unknown.push(student.arrival);
        }
    }

    let mut notes = Vec::new();
    if let Some(due) = due.filter(|_| uses_local_dates) {
        notes.push(format!(
            "the platform's dates have no time zone, so a hand-in is late after {} on the platform's clock",
            due.local
        ));
    }
    if let Some(best) = unknown
        .iter()
        .max()
        .filter(|_| has_penalty || due.is_some())
    {
        let advice = match (best, due) {
            (Arrival::Unknown, _) => "the download does not say when they arrived",
            (_, None) => "set `due` under [grade]",
            (_, Some(_)) => "give `due` its offset from UTC, as in 2027-01-31T23:59:00-05:00",
        };
        notes.push(format!(
            "lateness is unknown for {} of the hand-ins, so they lose no points: {advice}",
            unknown.len()
        ));
    }
    notes
}
