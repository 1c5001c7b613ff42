//! Puts the result of a test into words. There is one module for each kind of test or error.

mod assembler;
mod assembly;
mod case;
mod cause;
mod chip;
mod compiler;
mod conformance;
mod frontend;
mod live;
mod load;
mod machine;
mod model_check;
mod model_failure;
mod parse_tree;
mod program;
mod proof;
mod script;
mod tool_output;
mod translator;
mod vm;

use hackbuild_pipeline::result::{Abort, Facts, Failure, SkipReason, TestError, TestResult};
use hackbuild_project::verdict::Verdict;

pub use self::frontend::unlisted_note;
pub use self::live::live_fault;
use super::{DescribedResult, ErrorCause};

/// Returns the words in which every kind of report shows `result`.
pub fn describe(result: &TestResult) -> DescribedResult {
    let facts = result.facts();
    let mut described = match result {
        TestResult::Passed(_) => describe_pass(facts),
        TestResult::Failed(_, failure) => {
            let described = describe_failure(failure, facts);
            let mut steps = facts.provenance.steps.iter();
            match translator::wrong_command(failure) {
                Some(wrong) if steps.all(|step| step.unwanted_bootstrap.is_none()) => {
                    translator::blame(wrong, described)
                }
                _ => frontend::blame_bootstrap(&facts.provenance, described),
            }
        }
        TestResult::Error(_, error) => describe_error(error, facts),
        TestResult::Skipped(_, reason) => describe_skip(reason),
        TestResult::Aborted(_, abort) => describe_abort(abort, result.verdict()),
    };
    // The wording never decides the verdict.
    described.verdict = result.verdict();
    // The assembler also warns of an unwanted bootstrap's jump, which the error has explained.
    let is_failure = matches!(result, TestResult::Failed(..));
    let warnings = facts.warnings.iter();
    described.problems.extend(
        warnings
            .filter(|warning| !(is_failure && frontend::is_at_unwanted_bootstrap(warning, facts)))
            .cloned(),
    );
    described
        .notes
        .extend(facts.broken_rule.iter().flat_map(translator::rule_notes));
    described
        .notes
        .extend(frontend::provenance(&facts.provenance));
    described
        .notes
        .extend(model_check::advice(&facts.model_advice));
    if let Some(difference) = &facts.library_difference {
        described.problems.push(vm::library_warning(difference));
        described.reason = Some(ErrorCause::LibraryDiffers);
    }
    described.state = facts.state.clone();
    described.steps = facts.steps;
    described.words = facts.words;
    described.right_rows = facts.right_rows;
    described
}

fn describe_pass(facts: &Facts) -> DescribedResult {
    match &facts.sample {
        Some(sample) => DescribedResult::new(Verdict::Pass, &case::sample(sample)),
        None => DescribedResult::new(
            Verdict::Pass,
            &facts.chip_evidence.map(chip::evidence).unwrap_or_default(),
        ),
    }
}

fn describe_failure(failure: &Failure, facts: &Facts) -> DescribedResult {
    match failure {
        Failure::Program(failure) => program::failure(failure),
        Failure::Case(failure) => case::failure(failure, facts.sample.as_ref()),
        Failure::Script(failure) => script::failure(failure),
        Failure::Assembler(failure) => assembler::failure(failure),
        Failure::Conformance(failure) => conformance::failure(failure),
        Failure::Proof(failure) => proof::failure(failure),
        Failure::Chip(failure) => chip::failure(failure),
        Failure::Vm(failure) => vm::failure(failure),
        Failure::ParseTree(failure) => parse_tree::failure(failure),
        Failure::Spec(failure) => translator::spec_failure(failure),
    }
}

fn describe_error(error: &TestError, facts: &Facts) -> DescribedResult {
    match error {
        TestError::Source(problems) => DescribedResult::error(problems.clone()),
        TestError::Load(error) => load::error(error),
        TestError::UnreadableModel(why) => DescribedResult {
            is_in_model: true,
            ..DescribedResult::new(Verdict::Error, &format!("in the model, {why}"))
        },
        TestError::ChangedWhileRead(path) => {
            DescribedResult::new(Verdict::Error, &format!("{path} changed while it was read"))
        }
        TestError::Case(failure) => case::failure(failure, facts.sample.as_ref()),
        TestError::Script(error) => script::error(error),
        TestError::Assembly(error) => assembly::error(error),
        TestError::Frontend(error) => frontend::error(error),
        TestError::Compiler(error) => compiler::error(error),
        TestError::DeniedWarnings(warnings) => assembly::denied_warnings(warnings),
        TestError::Chip(error) => chip::error(error),
        TestError::Proof(error) => proof::error(error),
    }
}

fn describe_skip(reason: &SkipReason) -> DescribedResult {
    let text = match reason {
        SkipReason::Untrusted => "it runs the project's own code, and the project is not trusted",
        SkipReason::ComparesNothing => "it compares nothing: no line follows `compare-to`",
        SkipReason::UnspecifiedChip => "no script loads this chip, and it has no specification",
        SkipReason::Load(reason) => return load::skip(reason),
    };
    DescribedResult::new(Verdict::Skip, text)
}

fn describe_abort(abort: &Abort, verdict: Verdict) -> DescribedResult {
    match abort {
        Abort::Timeout(text) | Abort::Crash(text) | Abort::Broken(text) => {
            DescribedResult::new(verdict, text)
        }
        Abort::ModelStopped(failure) => model_failure::abort(failure),
        Abort::SolverGaveUp => DescribedResult::new(
            verdict,
            "the solver gave up, with neither a proof nor a counterexample",
        ),
        Abort::EnginesDisagree { runner, driver } => {
            let headline = "a fault in hackbuild: the runner and the driver disagree";
            DescribedResult {
                notes: vec![engine_line("runner", runner), engine_line("driver", driver)],
                ..DescribedResult::new(verdict, headline)
            }
        }
    }
}

/// Writes one engine's side of a disagreement, with all the detail that a bug report needs.
fn engine_line(engine: &str, result: &TestResult) -> String {
    let described = describe(result);
    let verdict = described.verdict.name();
    let mut line = format!("{engine}: {verdict} {:?}", described.message);
    if let Some(state) = &described.state {
        line += &format!(" {state:?}");
    }
    line
}
