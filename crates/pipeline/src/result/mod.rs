//! The result of a test, as data.
//!
//! A result holds facts: values, places in source files, steps and writes. The `report` module of
//! the root package turns them into sentences. Results are cached with `postcard`, so the types
//! here must not use serde attributes that skip or flatten fields.

mod cause;
mod machine;
mod stage;
mod tools;

use hackbuild_engine::graph::Fault;
use hackbuild_formats::record::State;
use hackbuild_project::verdict::Verdict;
use hackbuild_project::{LoadError, Problem};
use serde::{Deserialize, Serialize};

pub use self::cause::*;
pub use self::machine::*;
pub(crate) use self::stage::refuse;
pub use self::stage::{Stopped, Tested};
pub use self::tools::*;
pub use crate::kinds::case::failure::*;
pub use crate::kinds::chip::facts::*;
pub use crate::kinds::parse_tree::ParseTreeFailure;
pub use crate::kinds::program::failure::*;
pub use crate::kinds::script::failure::*;
pub use crate::kinds::spec::failure::*;
pub use crate::runner::model_failure::{CurrentInstruction, ModelFailure, ModelStop};
pub use crate::vm::facts::*;

/// What became of one test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestResult {
    Passed(Box<Facts>),
    /// The test ran, and the work under test is wrong.
    Failed(Box<Facts>, Box<Failure>),
    /// The test could not be built or decided, because of its sources.
    Error(Box<Facts>, Box<TestError>),
    Skipped(Box<Facts>, SkipReason),
    /// The test was cut short, so nothing is known about the work under test.
    Aborted(Box<Facts>, Box<Abort>),
}

/// What is known about a test, whatever its kind and its verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// Reports show these after the errors of the test.
    pub warnings: Vec<Problem>,
    /// The state in which the machine ended, if a program ran by itself.
    pub state: Option<State>,
    /// How many instructions ran. For a case, this is the count of its first failing run, or of its
    /// longest run if all of them passed.
    pub steps: Option<u64>,
    /// The size of the program that ran.
    pub words: Option<usize>,
    /// How many rows of a script's output were right.
    pub right_rows: Option<usize>,
    /// The inputs that were run, for a case that has too many to run them all.
    pub sample: Option<InputSample>,
    /// How frontends made the programs of a script or a case. This is empty unless the verdict is
    /// bad.
    pub provenance: Provenance,
    /// Advice about an edited model. Only a test that passed has any.
    pub model_advice: Vec<ModelAdvice>,
    /// The rule of a specification test that the user's tool breaks.
    pub broken_rule: Option<BrokenRule>,
    /// Why a chip has passed its specification test.
    pub chip_evidence: Option<ChipEvidence>,
    /// For a failed VM script, a reason why the library may be to blame.
    pub library_difference: Option<LibraryDifference>,
}

/// The way in which a test failed. There is one variant for each kind of test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    Program(Box<ProgramFailure>),
    Case(Box<CaseFailure>),
    Script(Box<ScriptFailure>),
    Assembler(AssemblerFailure),
    Conformance(ConformanceFailure),
    Proof(ProofFailure),
    Vm(Box<VmFailure>),
    ParseTree(Box<ParseTreeFailure>),
    Spec(Box<SpecFailure>),
    Chip(Box<ChipFailure>),
}

/// The reason why a test could not be built or decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestError {
    /// A source has errors at known places. The first problem is an error.
    Source(Vec<Problem>),
    /// The test could not be loaded. This is never [`LoadError::Skipped`].
    Load(LoadError),
    /// The files of the model cannot be found or read. The text is the loader's explanation.
    UnreadableModel(String),
    /// The file with this path changed between the discovery of its cases and their run.
    ChangedWhileRead(String),
    /// A check of a case has no expected value for some input, for example because it divides by
    /// zero.
    Case(Box<CaseFailure>),
    Script(ScriptError),
    Assembly(AssemblyError),
    Frontend(FrontendError),
    /// Sail or the C compiler refused its input.
    Compiler(CompilerError),
    /// `--deny-warnings` has turned these warnings into an error.
    DeniedWarnings(Vec<Problem>),
    Proof(ProofError),
    Chip(Box<ChipError>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SkipReason {
    /// The test would run the project's own code, and the project is not trusted.
    Untrusted,
    /// The script ran, but compared none of its output.
    ComparesNothing,
    /// No script loads the chip, and the course specifies no chip of its name.
    UnspecifiedChip,
    /// Loading found that the test does not apply.
    Load(hackbuild_project::SkipReason),
}

/// The reason why a test was cut short. The text of a variant is the message of a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Abort {
    /// A process was still running at its time limit.
    Timeout(String),
    /// A process died, or ended without its result.
    Crash(String),
    /// hackbuild, its toolchain or the disk could not do the job.
    Broken(String),
    ModelStopped(Box<ModelFailure>),
    /// The solver found neither a proof nor a counterexample.
    SolverGaveUp,
    /// The runner and the driver ran the same program with different results.
    EnginesDisagree {
        runner: TestResult,
        driver: TestResult,
    },
}

impl TestResult {
    pub fn passed(warnings: Vec<Problem>) -> Self {
        Self::Passed(Box::new(Facts {
            warnings,
            ..Facts::default()
        }))
    }

    /// Returns `None` if the fault means that the test was cancelled or not started.
    pub fn of_fault(fault: &Fault) -> Option<Self> {
        let abort = match fault {
            Fault::Cancelled | Fault::Unbuilt => return None,
            Fault::Timeout { .. } => Abort::Timeout(fault.to_string()),
            Fault::Crash(message) => Abort::Crash(message.clone()),
            Fault::Broken(message) => Abort::Broken(message.clone()),
        };
        Some(abort.into())
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Passed(_) => Verdict::Pass,
            Self::Failed(..) => Verdict::Fail,
            Self::Error(..) => Verdict::Error,
            Self::Skipped(..) => Verdict::Skip,
            Self::Aborted(_, abort) => match **abort {
                Abort::Timeout(_) | Abort::SolverGaveUp => Verdict::Timeout,
                Abort::Crash(_) | Abort::ModelStopped(_) => Verdict::Crash,
                Abort::Broken(_) | Abort::EnginesDisagree { .. } => Verdict::Lost,
            },
        }
    }

    pub fn facts(&self) -> &Facts {
        match self {
            Self::Passed(facts)
            | Self::Failed(facts, _)
            | Self::Error(facts, _)
            | Self::Skipped(facts, _)
            | Self::Aborted(facts, _) => facts,
        }
    }

    pub(crate) fn facts_mut(&mut self) -> &mut Facts {
        match self {
            Self::Passed(facts)
            | Self::Failed(facts, _)
            | Self::Error(facts, _)
            | Self::Skipped(facts, _)
            | Self::Aborted(facts, _) => facts,
        }
    }

    pub(crate) fn add_warnings(&mut self, warnings: impl IntoIterator<Item = Problem>) {
        self.facts_mut().warnings.extend(warnings);
    }

    pub(crate) fn add_model_advice(&mut self, advice: impl IntoIterator<Item = ModelAdvice>) {
        self.facts_mut().model_advice.extend(advice);
    }

    /// Adds the cause to the failure of a test that ran a program.
    pub(crate) fn set_cause(&mut self, cause: Cause) {
        let Self::Failed(_, failure) = self else {
            return;
        };
        match &mut **failure {
            Failure::Program(failure) => failure.cause = Some(cause),
            Failure::Case(failure) => failure.cause = Some(cause),
            Failure::Script(failure) => failure.cause = Some(cause),
            _ => {}
        }
    }

    /// Adds the cause to the failure of a test that ran on the VM.
    pub(crate) fn set_vm_cause(&mut self, cause: VmCause) {
        let Self::Failed(_, failure) = self else {
            return;
        };
        match &mut **failure {
            Failure::Script(failure) => failure.vm_cause = Some(cause),
            Failure::Vm(failure) => failure.cause = Some(cause),
            _ => {}
        }
    }

    /// Compares the results that the two engines gave for one program. If they differ, returns the
    /// result to report in place of both.
    ///
    /// Only the results of programs that ran until they stopped are compared. The full build can
    /// also end for reasons of its own, such as a missing compiler, and that is no disagreement.
    pub fn disagreement(runner: &Self, driver: &Self) -> Option<Self> {
        let runner_state = runner.facts().state.as_ref()?;
        let driver_state = driver.facts().state.as_ref()?;
        if runner.verdict() == driver.verdict()
            && runner_state == driver_state
            && runner.failed_assertions() == driver.failed_assertions()
        {
            return None;
        }
        let abort = Abort::EnginesDisagree {
            runner: runner.clone(),
            driver: driver.clone(),
        };
        Some(abort.into())
    }

    fn failed_assertions(&self) -> &[FailedAssertion] {
        if let Self::Failed(_, failure) = self
            && let Failure::Program(failure) = &**failure
            && let ProgramFault::Assertions(failed) = &failure.fault
        {
            return failed;
        }
        &[]
    }
}

impl From<Failure> for TestResult {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::default(), Box::new(failure))
    }
}

impl From<TestError> for TestResult {
    fn from(error: TestError) -> Self {
        Self::Error(Box::default(), Box::new(error))
    }
}

impl From<LoadError> for TestResult {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Skipped(reason) => SkipReason::Load(reason).into(),
            error => TestError::Load(error).into(),
        }
    }
}

impl From<Abort> for TestResult {
    fn from(abort: Abort) -> Self {
        Self::Aborted(Box::default(), Box::new(abort))
    }
}

impl From<SkipReason> for TestResult {
    fn from(reason: SkipReason) -> Self {
        Self::Skipped(Box::default(), reason)
    }
}

#[cfg(test)]
mod tests;
