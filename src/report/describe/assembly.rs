//! Describes a program that does not assemble, or that lacks something which its test requires.

use hackbuild_formats::diagnostic::DiagnosticKind;
use hackbuild_pipeline::result::{AssemblyError, Location, Requirement};
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{NotBegun, Problem};

use super::{DescribedResult, frontend};
use crate::report::ErrorCause;

/// With the OS, the code of a plain translator is larger than ROM.
const TOO_LARGE_HINT: &str = "with `--vm`, `run` and `play` use the VM's model in place of your \
                              translator, and the program need not fit in ROM";

pub(super) fn error(error: &AssemblyError) -> DescribedResult {
    match error {
        AssemblyError::Rejected { errors, provenance } => {
            let mut described = DescribedResult::error(errors.clone());
            described.notes = frontend::provenance(provenance);
            if errors[0].diagnostic.kind() == DiagnosticKind::NotStandard {
                described.reason = Some(ErrorCause::NotStandard);
            }
            let mut sources = provenance.steps.iter().flat_map(|step| &step.sources);
            if sources.any(|path| path.ends_with(".vm")) {
                for problem in &mut described.problems {
                    if problem.diagnostic.kind() == DiagnosticKind::TooLarge {
                        problem.diagnostic.hint = Some(TOO_LARGE_HINT.into());
                    }
                }
            }
            described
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
            DescribedResult::error(problems)
        }
        AssemblyError::InvalidSet { argument, error } => {
            let hint = error.hint.as_deref().unwrap_or_default();
            DescribedResult::new(
                Verdict::Error,
                &format!("--set {argument}: {}\n{hint}", error.message),
            )
        }
        AssemblyError::NoInstructions { program, loaded_at } => {
            let problem = loaded_at.error(format!("{program} has no instructions"));
            let mut described = DescribedResult::error(vec![problem]);
            described.not_begun = Some(NotBegun::Empty);
            described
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

pub(super) fn denied_warnings(warnings: &[Problem]) -> DescribedResult {
    let mut described = DescribedResult::error(warnings.to_vec());
    described.message += " (--deny-warnings)";
    described
}
