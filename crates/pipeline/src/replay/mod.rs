//! A run is deterministic, so whatever a report wants to know of it is learnt by running it again.

pub mod branches;
mod cause;
pub mod cover;
pub mod inspect;
pub mod live;

use crate::cc::Executable;
use crate::environment::Environment;
use crate::environment::Handle;
use crate::planner::PlannedTest;
use crate::planner::Planner;
use crate::runner;
use hackbuild_engine::graph::Owner;
use hackbuild_engine::graph::Stage;
use hackbuild_formats::profile::Profile;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::assemble::Assembled;
use crate::environment::Context;
use crate::exec::TRACE;
use crate::kinds::case::{Part, Prepared};
use crate::kinds::script::Script;
use crate::purity;
use crate::result::Tested;
use hackbuild_engine::graph::{Fault, Id};
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Look, Seen, Watch};
use hackbuild_formats::script::Variable;

pub struct Rerun {
    pub(crate) subject: Subject,
    /// How far it goes: to the first wrong row, or else to the end.
    pub(crate) steps: u64,
    /// The one that is running then.
    pub(crate) program: Arc<Assembled>,
    /// What to find out, if it failed.
    pub(crate) question: Option<Question>,
}

pub(crate) enum Subject {
    /// With what is set first.
    Program(Vec<(Variable, i64)>),
    /// With what is set in its first failing run, or else in its last, and whether that run came to a proper end.
    Case {
        sets: Vec<(Variable, i64)>,
        has_ended: bool,
        case: Arc<Prepared>,
        parts: Vec<Part>,
    },
    /// With each program that it loads.
    Script(Arc<Script>, Vec<Arc<Assembled>>),
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Question {
    /// Those that are wrong.
    pub cells: Vec<Watch>,
    /// Whether the first of `cells` is what the first problem is about.
    pub is_first_about_a_cell: bool,
    /// For a case: whether the run did not get to the program's stop.
    pub has_wrong_ending: bool,
    pub row: Option<WrongRow>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WrongRow {
    /// Of its `output` and its `output-list`, in the order of `Script::walk`.
    pub numbers: (usize, usize),
    /// The line of the comparison file.
    pub expected: String,
    /// Since the row before.
    pub ticks: u64,
}

/// A test whose program has run. The nodes that repeat the run are planned from this, once the test has its result.
#[derive(Clone, Serialize)]
pub struct FinishedTest {
    /// The id of the test's last node, which stands for the result in the ids of those nodes.
    root: Id,
    #[serde(skip)]
    owner: Owner,
    profile: Profile,
    #[serde(skip)]
    tested: Arc<Tested>,
    #[serde(skip)]
    rerun: Arc<Rerun>,
}

impl FinishedTest {
    /// Returns `None` if no program ran.
    pub fn new(test: &PlannedTest, tested: &Arc<Tested>) -> Option<Self> {
        Some(Self {
            root: test.root.id(),
            owner: test.root.owner().clone(),
            profile: test.spec.as_ref()?.profile,
            tested: tested.clone(),
            rerun: tested.rerun.clone()?,
        })
    }

    /// Returns each part of a case, or else a single `None` that stands for the whole run.
    fn parts(&self) -> Vec<Option<Part>> {
        match &self.rerun.subject {
            Subject::Case { parts, .. } => parts.iter().copied().map(Some).collect(),
            _ => vec![None],
        }
    }
}

impl Planner {
    /// Plans a node that repeats a failed run, and gives the test's result with the cause added. Returns `None` if there is
    /// nothing to find out.
    pub fn cause(&self, test: &FinishedTest) -> Option<Handle<Tested>> {
        test.rerun.question.as_ref()?;
        Some(self.on_runner(test, cause::FindCause(test.clone())))
    }

    /// Plans a node that repeats a run, and keeps its last steps and its memory.
    pub fn inspection(&self, test: &FinishedTest, last_steps: u64) -> Handle<inspect::Inspection> {
        self.on_runner(
            test,
            inspect::Inspect {
                test: test.clone(),
                last_steps,
            },
        )
    }

    /// Plans a node that says how to start a run again under a debugger.
    pub fn launch(&self, test: &FinishedTest) -> Handle<live::Launch> {
        self.on_runner(test, live::PrepareLaunch(test.clone()))
    }

    /// Plans the nodes that repeat a run and count how often each word is executed.
    pub fn coverage(&self, test: &FinishedTest) -> Vec<Handle<cover::Coverage>> {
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
            (None, None) => Vec::new(),
            (Some(finished), _) => branches::plan_for_program(&self.shared, &finished),
            (None, Some(spec)) => Vec::from_iter(branches::plan_for_conformance_test(
                &self.context(spec, &self.options.goal),
            )),
        }
    }

    fn on_runner<S: Stage<Environment, Inputs = Handle<Executable>>>(
        &self,
        test: &FinishedTest,
        stage: S,
    ) -> Handle<S::Output> {
        Handle::new(&test.owner, stage, self.shared.runner(test.profile).clone())
    }
}

/// What the runner gave back for a look.
pub(crate) struct Looked {
    look: Look,
    cells: Vec<i64>,
    words: usize,
    pub record: Record,
}

impl Looked {
    pub fn seen(&self) -> Result<Seen<'_>, Fault> {
        self.look
            .read(&self.cells, self.words)
            .ok_or_else(|| Fault::Crash("the runner's notes are not whole".into()))
    }
}

impl Rerun {
    pub(crate) fn programs(&self) -> &[Arc<Assembled>] {
        match &self.subject {
            Subject::Program(_) | Subject::Case { .. } => std::slice::from_ref(&self.program),
            Subject::Script(_, programs) => programs,
        }
    }

    /// Where a script is to stop. It goes on to its end unless a row is wrong.
    pub(crate) fn last_step(&self) -> Option<u64> {
        self.question.as_ref()?.row.as_ref().map(|_| self.steps)
    }

    /// The input of one `part` of a case, or else of the one run.
    pub(crate) fn input(&self, part: Option<Part>, look: &Look) -> Vec<u8> {
        match (&self.subject, part) {
            (Subject::Case { case, .. }, Some(part)) => case.input(part, Some(look)),
            (Subject::Program(sets) | Subject::Case { sets, .. }, _) => {
                // A single run would not stop in an idle loop as the case did, so it is limited to the case's steps.
                let max_steps = match self.subject {
                    Subject::Case {
                        has_ended: true, ..
                    } => self.steps,
                    _ => self.program.loaded.manifest.max_steps,
                };
                runner_input::program(&self.program.loaded, sets, max_steps, Some(look))
            }
            (Subject::Script(script, programs), _) => script.input(programs, Some(look)),
        }
    }

    pub(crate) fn look(
        &self,
        part: Option<Part>,
        look: Look,
        runner: &Executable,
        context: &Context,
    ) -> Result<Looked, Fault> {
        let outcome = runner::run(runner, self.input(part, &look), context)?;
        let (record, cells) = (
            purity::record(&outcome)?,
            runner_input::cells(outcome.output(TRACE)?.bytes()),
        );
        let words = self
            .programs()
            .iter()
            .map(|program| program.loaded.words.len())
            .sum();
        Ok(Looked {
            look,
            cells,
            words,
            record,
        })
    }
}
