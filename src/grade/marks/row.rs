//! One student's results, and the total that follows from them.

use hackbuild_formats::text::printable;
use hackbuild_project::verdict::Verdict;

use super::{rounded, shown};
use crate::grade::decision::Remedy;
use crate::grade::refusal::Reason;
use crate::grade::student::Student;

#[derive(Clone)]
pub(in crate::grade) struct Cell {
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    /// `None` if the test could not be graded, and needs the teacher's review.
    pub points: Option<f64>,
    pub message: String,
    /// What went wrong, in words that are the same for all students who fail in the same way.
    pub symptom: String,
    /// The message and the details of the result, as the terminal would show them.
    pub cause: String,
    /// How the program was chosen, if there was a choice. A remark can name other students.
    pub remarks: Vec<String>,
    /// What the teacher could decide, if the test needs review.
    pub(super) remedy: Option<Remedy>,
    /// Whether the points are the teacher's own mark.
    pub is_given: bool,
    pub steps: Option<u64>,
    pub words: Option<usize>,
}

/// The state of one test, or of a student's whole row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::grade) enum Status {
    Graded,
    /// It is certain that the work was not handed in.
    Missing,
    /// hackbuild cannot tell what the mark should be.
    Review,
}

/// One student's results.
#[derive(Clone, Copy)]
pub(in crate::grade) struct Row<'a> {
    pub name: &'a str,
    pub id: Option<&'a str>,
    pub is_late: Option<bool>,
    /// Whether the gradebook's column excuses the student, whose points then count for nothing.
    pub is_excused: bool,
    /// The share of the points that this student loses for being late.
    pub penalty_share: f64,
    pub cells: &'a [Cell],
    pub student: &'a Student,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Graded => "graded",
            Self::Missing => "missing",
            Self::Review => "review",
        }
    }
}

impl Cell {
    pub fn status(&self) -> Status {
        match (self.points, self.reason) {
            (None, _) => Status::Review,
            (_, Some(Reason::Missing)) if !self.is_given => Status::Missing,
            _ => Status::Graded,
        }
    }

    /// Returns the cause, followed by the remarks. This is for the teacher.
    pub fn report(&self) -> String {
        let remarks = self
            .remarks
            .iter()
            .map(|remark| format!("  {}\n", printable(remark)));
        [self.cause.clone()].into_iter().chain(remarks).collect()
    }

    /// Returns one word for the result: `review`, the reason of an error, or the verdict.
    pub fn word(&self) -> &'static str {
        match (self.status(), self.reason) {
            (Status::Review, _) => Status::Review.name(),
            (_, Some(reason)) => reason.name(),
            (_, None) => self.verdict.name(),
        }
    }
}

impl<'a> Row<'a> {
    /// Returns the sum of the tests' points, or `None` if any test needs review.
    pub fn earned(&self) -> Option<f64> {
        self.cells
            .iter()
            .map(|cell| cell.points)
            .sum::<Option<f64>>()
            .map(rounded)
    }

    /// Returns the points that the student loses for being late.
    pub fn penalty(&self) -> Option<f64> {
        Some(rounded(self.earned()? * self.penalty_share))
    }

    /// Returns the student's mark, or `None` if any test needs review.
    pub fn total(&self) -> Option<f64> {
        Some(rounded(self.earned()? - self.penalty()?))
    }

    /// Returns the total, or the word `review`.
    pub fn total_as_text(&self) -> String {
        self.total().map_or(Status::Review.name().into(), shown)
    }

    pub fn status(&self) -> Status {
        if self.total().is_none() {
            Status::Review
        } else if self
            .cells
            .iter()
            .all(|cell| cell.status() == Status::Missing)
        {
            Status::Missing
        } else {
            Status::Graded
        }
    }

    /// Returns what the teacher should look at: why a test needs review, and each choice that was
    /// made.
    pub fn notes(&self) -> Vec<&'a str> {
        self.notes_on(|_| true)
    }

    /// Returns the notes on the whole hand-in, and on the tests whose index `is_wanted` accepts.
    pub fn notes_on(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<&'a str> {
        let student = self.student;
        let cells = self.cells.iter().enumerate();
        let of_cells = cells
            .filter(|(index, _)| is_wanted(*index))
            .flat_map(|(_, cell)| {
                // A program that ran and failed needs review only because of a remark or a doubt,
                // which is listed anyway.
                let is_explained = cell.points.is_some() || cell.verdict == Verdict::Fail;
                cell.remarks.iter().chain(if is_explained {
                    None
                } else {
                    Some(&cell.message)
                })
            });
        let mut notes = Vec::new();
        if self.is_excused {
            notes.push("the roster excuses this student, so the points do not count");
        }
        for note in student.notes.iter().chain(&student.doubts).chain(of_cells) {
            if !note.is_empty() && !notes.contains(&note.as_str()) {
                notes.push(note.as_str());
            }
        }
        notes
    }
}
