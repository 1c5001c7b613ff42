//! Describes a test that could not be loaded, or that does not apply.

use hackbuild_project::{LoadError, NotBegun, SkipReason};

use super::{Judgement, Verdict};

pub(super) fn error(error: &LoadError) -> Judgement {
    match error {
        LoadError::Skipped(reason) => skip(reason),
        LoadError::Invalid(problems) => Judgement::error(problems.clone()),
        LoadError::MissingProgram(problem) => Judgement {
            not_begun: Some(NotBegun::Missing),
            ..Judgement::error(vec![(**problem).clone()])
        },
        LoadError::Unreadable(why) => Judgement::new(Verdict::Error, why),
        LoadError::NotSupplied {
            message,
            notes,
            not_begun,
        } => Judgement {
            message: message.clone(),
            notes: notes.clone(),
            not_begun: *not_begun,
            ..Judgement::new(Verdict::Error, "")
        },
    }
}

pub(super) fn skip(reason: &SkipReason) -> Judgement {
    let text = match reason {
        SkipReason::OtherProfiles(names) => &format!("it runs on {} only", names.join(", ")),
        SkipReason::UnsupportedScript(why) => why.as_str(),
        SkipReason::NothingToAssemble => "it has no instructions to assemble",
    };
    Judgement::new(Verdict::Skip, text)
}
