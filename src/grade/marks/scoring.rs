//! Decides what a verdict is worth, and when the teacher has to review it.

use hackbuild_project::verdict::Verdict;

use super::{Column, rounded};
use crate::grade::refusal::Reason;
use crate::report::{DescribedResult, ErrorCause};

/// What Python, Node.js, Ruby, Perl, Go, Java and the C compilers print if a package is absent.
const MISSING_PACKAGE_MESSAGES: [&[&str]; 10] = [
    &["No module named"],
    &["Cannot find module"],
    &["Cannot find package"],
    &["cannot load such file"],
    &["Can't locate ", " in @INC"],
    &["no required module provides package"],
    &["package ", " does not exist"],
    &["fatal error: ", ": No such file or directory"],
    &["fatal error: ", " file not found"],
    &["cannot find -l"],
];

/// Returns the line in which a student's tool said that it lacks a package. The package may be
/// installed on the student's machine, so the failure is no evidence against the student's work.
pub(super) fn missing_package(described: &DescribedResult) -> Option<&String> {
    let mut lines = described.notes.iter().chain([&described.message]);
    lines.find(|line| {
        MISSING_PACKAGE_MESSAGES
            .iter()
            .any(|phrases| phrases.iter().all(|phrase| line.contains(phrase)))
    })
}

impl Column {
    /// Returns the reason of an `error`, or `None` for any other verdict. `refusal` is the reason
    /// why the hand-in supplied no program, if it supplied none.
    pub(super) fn reason_for(
        &self,
        described: &DescribedResult,
        refusal: Option<Reason>,
    ) -> Option<Reason> {
        if described.verdict != Verdict::Error {
            return None;
        }
        let reason = if let Some(reason) = refusal {
            reason
        } else if described.reason == Some(ErrorCause::NotStandard) {
            Reason::NotStandard
        } else if described.reason == Some(ErrorCause::TooManyGates) {
            Reason::NotRunnable
        } else if described.not_begun.is_some() {
            Reason::Missing
        } else if described.reason == Some(ErrorCause::NotInstalled)
            || (self.has_frontend && missing_package(described).is_some())
        {
            Reason::NotInstalled
        } else {
            Reason::Build
        };
        Some(reason)
    }

    /// Returns the points for a verdict, or `None` if the test needs review. Anything less than
    /// full points needs evidence that the student's work is at fault.
    pub(super) fn points_for(
        &self,
        described: &DescribedResult,
        reason: Option<Reason>,
        is_in_doubt: bool,
    ) -> Option<f64> {
        let share = match described.verdict {
            Verdict::Pass => 1.0,
            _ if is_in_doubt || described.is_in_model => return None,
            Verdict::Fail => match self.rows.zip(described.right_rows) {
                Some((rows, right)) if rows > 0 => right.min(rows) as f64 / rows as f64,
                _ => 0.0,
            },
            Verdict::Error if !reason?.needs_review() => 0.0,
            // Without a frontend, the only process that can crash or hang is hackbuild's own
            // runner.
            Verdict::Crash | Verdict::Timeout if self.has_frontend => 0.0,
            _ => return None,
        };
        Some(rounded(self.points * share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_that_is_not_the_students_earns_no_number() {
        let points = |described: &DescribedResult, has_frontend| {
            let (id, name, file) = Default::default();
            Column {
                id,
                name,
                file,
                points: 2.0,
                is_hidden: false,
                rows: None,
                has_frontend,
            }
            .points_for(described, Some(Reason::Build), false)
        };
        for has_frontend in [false, true] {
            assert_eq!(
                points(&DescribedResult::new(Verdict::Lost, ""), has_frontend),
                None
            );
            assert_eq!(
                points(&DescribedResult::new(Verdict::Skip, ""), has_frontend),
                None
            );
            let in_model = DescribedResult {
                is_in_model: true,
                ..DescribedResult::new(Verdict::Error, "")
            };
            assert_eq!(points(&in_model, has_frontend), None);
        }
        assert_eq!(
            points(&DescribedResult::new(Verdict::Crash, ""), false),
            None
        );
        assert_eq!(
            points(&DescribedResult::new(Verdict::Crash, ""), true),
            Some(0.0)
        );
    }
}
