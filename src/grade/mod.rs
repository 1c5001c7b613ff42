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
//! 2. [`download`] lists the entries of the zip and groups them by their top-level names, which may
//!    follow the scheme of a course platform such as Canvas. The result is a
//!    [`student::Student`] for each hand-in. Nothing is unpacked onto the disk.
//! 3. If there is a roster, [`roster`] matches the hand-ins with the expected students, and adds a
//!    student without a hand-in for each row that is left. [`lateness`] decides who was late.
//! 4. [`class`] makes one test for each pair of a student and a test of the suite. `cli/grade.rs`
//!    runs these tests in one ordinary round, on the runner. The class supplies the plan's
//!    `TestLoader`, which is what reads a test's files when the round reaches that test. With
//!    `detect`, each student's tools are first found and tried, as `init --frontend` would do.
//! 5. When the plan loads a student's tests, [`hand_in`] lists that student's files and chooses the
//!    program, or the student's own translator or assembler. It puts them into the teacher's test,
//!    which gives an ordinary `TestSpec`. If the work is absent or there is no clear choice, the
//!    test gets a [`refusal::Refusal`], does not run, and has the verdict `error`. The hand-in
//!    remembers each choice and each *doubt*, which is a reason to think that the student meant
//!    some file other than the one that was graded.
//! 6. [`grader`] receives each verdict, and [`marks`] turns the verdict into points. A pass earns
//!    full points. A failure earns 0, or the share of the script's output rows that were right if
//!    `[grade]` sets `rows`. Work that is certainly missing or does not build earns 0. If there is
//!    a doubt, any verdict but a pass needs review.
//! 7. [`reports`] writes the grid of students and tests to the terminal and to files. A student has
//!    no total while any of that student's tests needs review. The teacher settles a review with a
//!    [`decision`], for which the report proposes the lines.
//!
//! # The rule behind every decision
//!
//! A mark needs evidence. If hackbuild cannot tell whether the student's work is at fault, the test
//! has the status `review` and is left without a mark rather than given 0. No student gets the mark
//! of another. Only the program, or the tool that generates it, comes from the student: the
//! scripts, the configuration and the model are always those of the suite. Of a hand-in's own
//! `hackbuild.toml`, only the commands and the files of its tools are ever read.

mod class;
mod decision;
mod download;
mod grader;
mod hand_in;
mod lateness;
mod marks;
mod refusal;
mod reports;
mod roster;
mod settings;
mod student;
mod suite;
#[cfg(test)]
mod tests;

pub use class::{Class, ClassPaths};
pub use grader::{Grader, PassMark};
pub use reports::{
    FeedbackFiles, Format, GradebookFile, Reports, Table, entered_by_hand, other_student,
};
