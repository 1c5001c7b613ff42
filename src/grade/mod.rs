//! `hackbuild grade`: runs a teacher's tests on each student's work, and gives marks.
//!
//! The *suite* is the teacher's folder of tests. The *download* is the folder or archive that holds
//! the whole class, and a *hand-in* is one student's part of it. The *roster* is the optional list
//! of the students who are expected. No code outside this module knows about any of them.
//!
//! # How a zip becomes a mark
//!
//! 1. [`suite`] finds the teacher's tests, and gives each its points. A fault that would fail every
//!    student stops the grading here.
//! 2. [`download`] lists the top of the zip and reads the names there, which may follow the scheme
//!    of Canvas or Moodle. The result is a [`student::Student`] for each hand-in. Nothing is
//!    unpacked.
//! 3. [`roster`] matches the hand-ins with the expected students, and adds a student without a
//!    hand-in for each row that is left.
//! 4. [`class`] makes one test for each pair of a student and a test of the suite. These tests are
//!    planned and run like any others, except that the class is the plan's loader.
//! 5. When the plan loads a student's tests, [`hand_in`] lists that student's files and chooses the
//!    program, or the student's own translator or assembler. It puts them into the teacher's test,
//!    which gives an ordinary `TestSpec`. If there is no clear choice, the test gets a
//!    [`refusal::Refusal`] and does not run. The hand-in remembers each choice and each doubt.
//! 6. [`grader`] receives each verdict, and [`marks`] turns the verdict into points, taking those
//!    doubts into account.
//! 7. [`reports`] writes the grid to the terminal and to files.
//!
//! # The rule behind every decision
//!
//! A mark needs evidence. Work that could not be graded has the status `review` and no points. It
//! never gets 0, and no student gets the mark of another. Only the program comes from the student:
//! the scripts, the configuration and the model are always those of the suite.

mod class;
mod download;
mod grader;
mod hand_in;
mod marks;
mod refusal;
mod reports;
mod roster;
mod student;
mod suite;
#[cfg(test)]
mod tests;

pub use class::{Class, Download};
pub use grader::Grader;
pub use reports::{Format, Table, entered_by_hand, other_student};
