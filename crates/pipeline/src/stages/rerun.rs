//! A run is deterministic, so whatever a report wants to know of it is learnt by running it again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assemble::Assembled;
use super::case::{Part, Prepared};
use super::program::on_runner;
use super::{Context, Product, Products, Script, Tested, purity};
use crate::exec::TRACE;
use hackbuild_engine::graph::{Fault, Id};
use hackbuild_formats::record::Record;
use hackbuild_formats::runner_input::{self, Look, Seen, Watch};
use hackbuild_formats::script::Variable;

pub struct Rerun {
    pub(super) subject: Subject,
    /// How far it goes: to the first wrong row, or else to the end.
    pub(super) steps: u64,
    /// The one that is running then.
    pub(super) program: Arc<Assembled>,
    /// What to find out, if it failed.
    pub(super) question: Option<Question>,
}

pub(super) enum Subject {
    /// With what is set first.
    Program(Vec<(Variable, i64)>),
    /// With what is set in its first failing run, or else in its last, and whether that run came to a proper end.
    Case { sets: Vec<(Variable, i64)>, has_ended: bool, case: Arc<Prepared>, parts: Vec<Part> },
    /// With each program that it loads.
    Script(Script, Vec<Arc<Assembled>>),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Question {
    /// Those that are wrong.
    pub cells: Vec<Watch>,
    /// Whether the first of `cells` is what the first problem is about.
    pub is_first_about_a_cell: bool,
    /// For a case: whether the run did not get to the program's stop.
    pub has_wrong_ending: bool,
    pub row: Option<WrongRow>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct WrongRow {
    /// Of its `output` and its `output-list`, in the order of `Script::walk`.
    pub numbers: (usize, usize),
    /// The line of the comparison file.
    pub expected: String,
    /// Since the row before.
    pub ticks: u64,
}

/// The start of a node that is planned only once a test has its result. Its one input is the runner.
#[derive(Clone, Serialize)]
pub struct FollowUp {
    /// The test's root, which stands for that result.
    of: Id,
    #[serde(skip)]
    result: Arc<Product>,
}

impl FollowUp {
    /// `None` if no program ran.
    pub fn of(root: Id, result: &Arc<Product>) -> Option<Self> {
        result.tested()?.rerun.as_ref().map(|_| Self { of: root, result: result.clone() })
    }

    pub fn has_question(&self) -> bool {
        self.rerun().question.is_some()
    }

    /// Those of a case, or else one that stands for the whole run.
    pub fn parts(&self) -> Vec<Option<Part>> {
        match &self.rerun().subject {
            Subject::Case { parts, .. } => parts.iter().copied().map(Some).collect(),
            _ => vec![None],
        }
    }

    pub(super) fn tested(&self) -> &Tested {
        self.result.tested().expect("it was one when this was made")
    }

    pub(super) fn rerun(&self) -> &Rerun {
        self.tested().rerun.as_ref().expect("it had one when this was made")
    }
}

/// What the runner gave back for a look.
pub(super) struct Looked {
    look: Look,
    cells: Vec<i64>,
    words: usize,
    pub record: Record,
}

impl Looked {
    pub fn seen(&self) -> Result<Seen<'_>, Fault> {
        self.look.read(&self.cells, self.words).ok_or_else(|| Fault::Crash("the runner's notes are not whole".into()))
    }
}

impl Rerun {
    pub(super) fn programs(&self) -> &[Arc<Assembled>] {
        match &self.subject {
            Subject::Program(_) | Subject::Case { .. } => std::slice::from_ref(&self.program),
            Subject::Script(_, programs) => programs,
        }
    }

    /// Where a script is to stop. It goes on to its end unless a row is wrong.
    pub(super) fn last_step(&self) -> Option<u64> {
        self.question.as_ref()?.row.as_ref().map(|_| self.steps)
    }

    /// The input of one `part` of a case, or else of the one run.
    pub(super) fn input(&self, part: Option<Part>, look: &Look) -> Vec<u8> {
        match (&self.subject, part) {
            (Subject::Case { case, .. }, Some(part)) => case.input(part, Some(look)),
            (Subject::Program(sets) | Subject::Case { sets, .. }, _) => {
                // A single run would not stop in an idle loop as the case did, so it is limited to the case's steps.
                let max_steps = match self.subject {
                    Subject::Case { has_ended: true, .. } => self.steps,
                    _ => self.program.loaded.manifest.max_steps,
                };
                runner_input::program(&self.program.loaded, sets, max_steps, Some(look))
            }
            (Subject::Script(script, programs), _) => script.input(programs, Some(look)),
        }
    }

    pub(super) fn look(
        &self,
        part: Option<Part>,
        look: Look,
        inputs: &Products,
        context: &dyn Context,
    ) -> Result<Looked, Fault> {
        let outcome = on_runner(self.input(part, &look), inputs, context)?;
        let (record, cells) = (purity::record(&outcome)?, runner_input::cells(outcome.output(TRACE)?.bytes()));
        let words = self.programs().iter().map(|program| program.loaded.words.len()).sum();
        Ok(Looked { look, cells, words, record })
    }
}
