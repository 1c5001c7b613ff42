//! Describes a program that does not assemble, or that lacks something which its test requires.

use hackbuild_formats::diagnostic::DiagnosticKind;
use hackbuild_pipeline::result::{AssemblyError, Location, Requirement};
use hackbuild_project::verdict::{NotBegun, Problem, Reason, Verdict};

use super::{Judgement, frontend};

pub(super) fn error(error: &AssemblyError) -> Judgement {
    match error {
        AssemblyError::Rejected { errors, provenance } => {
            let mut judgement = Judgement::error(errors.clone());
            judgement.notes = frontend::provenance(provenance);
            if errors[0].diagnostic.kind() == DiagnosticKind::NotStandard {
                judgement.reason = Some(Reason::NotStandard);
            }
            judgement
        }
        AssemblyError::Incomplete {
            missing,
            first_line,
            warnings,
        } => {
            let mut problems = Vec::new();
            for requirement in missing {
                problems.push(unmet_requirement(*requirement, first_line));
            }
            problems.extend_from_slice(warnings);
            Judgement::error(problems)
        }
        AssemblyError::InvalidSet { argument, error } => {
            let hint = error.hint.as_deref().unwrap_or_default();
            Judgement::new(
                Verdict::Error,
                &format!("--set {argument}: {}\n{hint}", error.message),
            )
        }
        AssemblyError::NoInstructions { program, loaded_at } => {
            let problem = loaded_at.error(format!("{program} has no instructions"));
            let mut judgement = Judgement::error(vec![problem]);
            judgement.not_begun = Some(NotBegun::Empty);
            judgement
        }
    }
}

fn unmet_requirement(requirement: Requirement, location: &Location) -> Problem {
    match requirement {
        Requirement::Description => location
            .error("a file in programs/ must have a description")
            .hint("add a line such as `.description Multiplies R0 by R1`"),
        Requirement::Assertion => location
            .error("the program has no assertion, so it would test nothing")
            .hint("add a line such as `.assert R2 == 42`"),
    }
}

pub(super) fn denied_warnings(warnings: &[Problem]) -> Judgement {
    let mut judgement = Judgement::error(warnings.to_vec());
    judgement.message += " (--deny-warnings)";
    judgement
}
