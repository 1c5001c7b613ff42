//! Describes a test that could not be loaded, or that does not apply.

use hackbuild_project::{LoadError, NotBegun, SkipReason};

use super::{DescribedResult, Verdict};

pub(super) fn error(error: &LoadError) -> DescribedResult {
    match error {
        LoadError::Skipped(reason) => skip(reason),
        LoadError::Invalid(problems) => DescribedResult::error(problems.clone()),
        LoadError::MissingProgram(problem) => DescribedResult {
            not_begun: Some(NotBegun::Missing),
            ..DescribedResult::error(vec![(**problem).clone()])
        },
        LoadError::EmptyProgram(problem) => DescribedResult {
            not_begun: Some(NotBegun::Empty),
            ..DescribedResult::error(vec![(**problem).clone()])
        },
        LoadError::Unreadable(why) => DescribedResult::new(Verdict::Error, why),
        LoadError::NotSupplied {
            message,
            notes,
            not_begun,
        } => DescribedResult {
            message: message.clone(),
            notes: notes.clone(),
            not_begun: *not_begun,
            ..DescribedResult::new(Verdict::Error, "")
        },
    }
}

pub(super) fn skip(reason: &SkipReason) -> DescribedResult {
    let text = match reason {
        SkipReason::OtherProfiles(names) => &format!("it runs on {} only", names.join(", ")),
        SkipReason::UnsupportedScript(why) => why.as_str(),
        SkipReason::NothingToAssemble => "it has no instructions to assemble",
    };
    DescribedResult::new(Verdict::Skip, text)
}
