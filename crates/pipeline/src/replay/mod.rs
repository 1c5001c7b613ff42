//! Stages that repeat a test's run in order to look into it.
//!
//! A run is deterministic. The first run therefore records almost nothing, and a report that wants
//! more, such as the cause of a failure or the coverage, has the runner repeat the run.

pub mod branches;
mod cause;
pub mod cover;
pub mod inspect;
pub mod live;
mod rom_writes;
pub mod vm;
mod wrong_row;

use std::sync::Arc;

use hackbuild_engine::exec::TRACE;
use hackbuild_engine::graph::{Fault, Id, Owner, Stage};
use hackbuild_formats::profile::Profile;
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Instrumentation, Observations, Watchpoint};
use hackbuild_formats::script::Variable;
use serde::{Deserialize, Serialize};

use self::vm::VmRerun;
use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle};
use crate::kinds::case::{Part, ResolvedCase};
use crate::kinds::script::Script;
use crate::planner::{PlannedTest, Planner};
use crate::result::Tested;
use crate::{purity, runner};

/// The run of a test, on either machine.
#[derive(Clone)]
pub(crate) enum AnyRerun {
    Cpu(Arc<Rerun>),
    Vm(Arc<VmRerun>),
}

impl From<Rerun> for AnyRerun {
    fn from(rerun: Rerun) -> Self {
        Self::Cpu(rerun.into())
    }
}

impl From<VmRerun> for AnyRerun {
    fn from(rerun: VmRerun) -> Self {
        Self::Vm(rerun.into())
    }
}

/// Everything that is needed to repeat a run on the Hack CPU.
pub struct Rerun {
    pub(crate) kind: RunKind,
    /// How many steps the run takes up to a script's first wrong row, or else up to its end.
    pub(crate) steps: u64,
    /// The program that is running after those steps.
    pub(crate) program: Arc<Assembled>,
    /// This is `None` if the test passed, or if repeating its run would not explain the failure.
    pub(crate) cause_request: Option<CauseRequest>,
}

pub(crate) enum RunKind {
    /// A program by itself, with the values that are set before it starts.
    Program(Vec<(Variable, i64)>),
    /// The first failing run of a case, or its last run if none failed.
    Case {
        inputs: Vec<(Variable, i64)>,
        /// Whether that run reached a proper end of the program.
        has_ended: bool,
        case: Arc<ResolvedCase>,
        /// Coverage repeats all the runs of the case, in these parts.
        parts: Vec<Part>,
    },
    /// A script, with each program that it loads.
    Script(Arc<Script>, Vec<Arc<Assembled>>),
}

/// Tells the `cause` stage what went wrong in a run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CauseRequest {
    /// The cells that have wrong values, in the order in which they were checked.
    pub wrong_cells: Vec<Watchpoint>,
    /// Whether to look for a line of the program to blame. This is true if the first failed check
    /// is about the first of `wrong_cells`, and is not in the program's own file.
    pub wants_culprit: bool,
    pub row: Option<WrongRow>,
}

/// The first row of a script's output that differs from its comparison file.
#[derive(Serialize, Deserialize)]
pub(crate) struct WrongRow {
    /// The position of the row's `output` command, in the order of `Script::walk`.
    pub output_statement: usize,
    /// The position of the row's `output-list` command, in the same order.
    pub list_statement: usize,
    /// The text of the row in the comparison file.
    pub expected: String,
    /// How many ticks ran between the previous row and this one.
    pub ticks: u64,
}

/// A test whose program has run. The nodes that repeat the run are planned from this value, once
/// the test has its result.
pub enum FinishedTest {
    Cpu(Finished<Rerun>),
    Vm(Finished<VmRerun>),
}

#[derive(Serialize)]
#[serde(bound = "")]
pub struct Finished<R> {
    /// The id of the test's last node. It stands for the result in the ids of the nodes that repeat
    /// the run, so the result itself need not be hashed.
    root: Id,
    #[serde(skip)]
    owner: Owner,
    profile: Profile,
    #[serde(skip)]
    tested: Arc<Tested>,
    #[serde(skip)]
    rerun: Arc<R>,
}

impl FinishedTest {
    /// Returns `None` if no program ran.
    pub fn new(test: &PlannedTest, tested: &Arc<Tested>) -> Option<Self> {
        let finished = Finished {
            root: test.root.id(),
            owner: test.root.owner().clone(),
            profile: test.spec.as_ref()?.profile,
            tested: tested.clone(),
            rerun: Arc::new(()),
        };
        Some(match tested.rerun.as_ref()? {
            AnyRerun::Cpu(rerun) => Self::Cpu(finished.with(rerun)),
            AnyRerun::Vm(rerun) => Self::Vm(finished.with(rerun)),
        })
    }
}

impl<R> Finished<R> {
    fn with<Other>(&self, rerun: &Arc<Other>) -> Finished<Other> {
        Finished {
            root: self.root,
            owner: self.owner.clone(),
            profile: self.profile,
            tested: self.tested.clone(),
            rerun: rerun.clone(),
        }
    }
}

impl<R> Clone for Finished<R> {
    fn clone(&self) -> Self {
        self.with(&self.rerun)
    }
}

impl Finished<Rerun> {
    /// Returns each part of a case, or else a single `None` that stands for the whole run.
    fn parts(&self) -> Vec<Option<Part>> {
        match &self.rerun.kind {
            RunKind::Case { parts, .. } => parts.iter().copied().map(Some).collect(),
            _ => vec![None],
        }
    }
}

impl Planner {
    /// Plans a node that repeats a failed run, and gives the test's result with the cause added.
    /// Returns `None` if there is nothing to find out.
    pub fn cause(&self, test: &FinishedTest) -> Option<Handle<Tested>> {
        match test {
            FinishedTest::Cpu(test) => {
                test.rerun.cause_request.as_ref()?;
                let runners = cause::CauseInputs {
                    cpu: self.shared.runner(test.profile).clone(),
                    vm: self.shared.vm_runner.clone(),
                };
                Some(Handle::new(
                    &test.owner,
                    cause::FindCause(test.clone()),
                    runners,
                ))
            }
            FinishedTest::Vm(test) => {
                test.rerun.cause_request.as_ref()?;
                Some(self.on_vm(test, vm::FindVmCause(test.clone())))
            }
        }
    }

    /// Plans a node that repeats a run, and keeps its last steps and its memory.
    pub fn inspection(&self, test: &FinishedTest, last_steps: u64) -> Handle<inspect::Inspection> {
        match test {
            FinishedTest::Cpu(finished) => {
                let test = finished.clone();
                self.on_runner(finished, inspect::Inspect { test, last_steps })
            }
            FinishedTest::Vm(finished) => {
                let test = finished.clone();
                self.on_vm(finished, vm::InspectVm { test, last_steps })
            }
        }
    }

    /// Plans a node that says how to start a run again under a debugger.
    pub fn launch(&self, test: &FinishedTest) -> Handle<live::Launch> {
        match test {
            FinishedTest::Cpu(test) => self.on_runner(test, live::PrepareLaunch(test.clone())),
            FinishedTest::Vm(test) => self.on_vm(test, vm::PrepareVmLaunch(test.clone())),
        }
    }

    /// Plans the nodes that repeat a run and count how often each word is executed.
    pub fn coverage(&self, test: &FinishedTest) -> Vec<Handle<cover::Coverage>> {
        let FinishedTest::Cpu(test) = test else {
            return Vec::new();
        };
        let count = |part| {
            self.on_runner(
                test,
                cover::CountWords {
                    test: test.clone(),
                    part,
                },
            )
        };
        test.parts().into_iter().map(count).collect()
    }

    /// Plans the nodes that repeat a test to see which branches of the model it takes.
    pub fn branches(
        &self,
        test: &PlannedTest,
        tested: &Arc<Tested>,
    ) -> Vec<Handle<branches::Branches>> {
        match (FinishedTest::new(test, tested), &test.spec) {
            (None, None) | (Some(FinishedTest::Vm(_)), _) => Vec::new(),
            (Some(FinishedTest::Cpu(finished)), _) => {
                branches::plan_for_program(&self.shared, &finished)
            }
            (None, Some(spec)) => Vec::from_iter(branches::plan_for_conformance_test(
                &self.context(spec, &self.options.goal),
            )),
        }
    }

    /// Plans a stage whose only input is the runner of the test's profile.
    fn on_runner<S: Stage<Environment, Inputs = Handle<Executable>>>(
        &self,
        test: &Finished<Rerun>,
        stage: S,
    ) -> Handle<S::Output> {
        Handle::new(&test.owner, stage, self.shared.runner(test.profile).clone())
    }

    /// Plans a stage whose only input is the VM's runner.
    fn on_vm<S: Stage<Environment, Inputs = Handle<Executable>>>(
        &self,
        test: &Finished<VmRerun>,
        stage: S,
    ) -> Handle<S::Output> {
        Handle::new(&test.owner, stage, self.shared.vm_runner.clone())
    }
}

/// What the runner recorded while it repeated a run.
pub(crate) struct Observation {
    instrumentation: Instrumentation,
    trace: Vec<i64>,
    /// The total size of the run's programs.
    words: usize,
    pub record: Record,
}

impl Observation {
    /// Runs `runner` on `input`, which must have been made with `instrumentation`. `words` is the
    /// total size of the run's programs, and matters only if the runner is to count each word.
    pub fn of(
        runner: &Executable,
        input: Vec<u8>,
        instrumentation: Instrumentation,
        words: usize,
        context: &Context,
    ) -> Result<Self, Fault> {
        let outcome = runner::run(runner, input, context)?;
        Ok(Self {
            instrumentation,
            record: purity::record(&outcome)?,
            trace: runner_input::cells(outcome.output(TRACE)?.bytes()),
            words,
        })
    }

    /// Decodes the recording.
    pub fn decode(&self) -> Result<Observations<'_>, Fault> {
        self.instrumentation
            .read(&self.trace, self.words)
            .ok_or_else(|| Fault::Crash("the runner's trace is incomplete".into()))
    }
}

impl Rerun {
    pub(crate) fn programs(&self) -> &[Arc<Assembled>] {
        match &self.kind {
            RunKind::Program(_) | RunKind::Case { .. } => std::slice::from_ref(&self.program),
            RunKind::Script(_, programs) => programs,
        }
    }

    /// Returns the step after which a script with a wrong row is to stop. Any other run goes on to
    /// its end.
    pub(crate) fn last_step(&self) -> Option<u64> {
        match &self.cause_request {
            Some(request) if request.row.is_some() => Some(self.steps),
            _ => None,
        }
    }

    /// Returns the runner's input for all the runs in one `part` of a case. Without a part, the
    /// input is for the single run that `self` stands for.
    pub(crate) fn runner_input(
        &self,
        part: Option<Part>,
        instrumentation: &Instrumentation,
    ) -> Vec<u8> {
        let image = &self.program.loaded;
        let step_limit = image.manifest.max_steps;
        match (&self.kind, part) {
            (RunKind::Program(inputs), _) => {
                runner_input::program(image, inputs, step_limit, Some(instrumentation))
            }
            (RunKind::Case { case, .. }, Some(part)) => {
                case.runner_input(part, Some(instrumentation))
            }
            (
                RunKind::Case {
                    inputs, has_ended, ..
                },
                None,
            ) => {
                // A single run does not stop in an idle loop as the runs of a case do, so it is
                // limited to the number of steps that it took in the case.
                let step_limit = if *has_ended { self.steps } else { step_limit };
                runner_input::program(image, inputs, step_limit, Some(instrumentation))
            }
            (RunKind::Script(script, programs), _) => {
                script.runner_input(programs, Some(instrumentation))
            }
        }
    }

    /// Repeats the run, or one `part` of a case, and has the runner record what `instrumentation`
    /// asks for.
    pub(crate) fn observe(
        &self,
        part: Option<Part>,
        instrumentation: Instrumentation,
        runner: &Executable,
        context: &Context,
    ) -> Result<Observation, Fault> {
        let programs = self.programs().iter();
        let words = programs.map(|program| program.loaded.words.len()).sum();
        Observation::of(
            runner,
            self.runner_input(part, &instrumentation),
            instrumentation,
            words,
            context,
        )
    }
}
