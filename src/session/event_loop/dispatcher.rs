//! Decides when a round starts, and for which tests.
//!
//! The dispatcher is a state machine from [`Input`]s to [`Effect`]s. It starts no thread and reads
//! no clock. A file event alone never starts a round: the dispatcher compares the new plan with the
//! previous plan, so a save that changes no test has no effect.

use std::collections::HashSet;

use hackbuild_project::{Snapshot, Usage};

use crate::plan::{Options, Plan, plan};
use crate::session::follow::Change;

/// Tells an editor that every test which its edit made stale has been reported as stale.
pub type Acknowledgement = Box<dyn FnOnce() + Send>;

pub enum Input {
    /// An editor has changed a buffer, and the follower has been told.
    BufferEdited(Acknowledgement),
    /// The user wants every test to run again, and the follower has been told to read everything.
    RerunRequested,
    /// An installed program that frontends start has changed.
    ProgramsChanged,
    /// The follower has read the files that may have changed.
    Refreshed(Result<(Snapshot, Change), Usage>),
    /// No message is waiting, and the follower has nothing left to read.
    Settled,
    /// This answers [`Effect::SupersedeRound`]. A round was cut short if it had not yet reported
    /// its summary.
    RoundSuperseded { was_cut_short: bool },
}

pub enum Effect {
    /// End the report of the current round, if there is one, and keep its work running.
    SupersedeRound,
    StartRound(Box<NextRound>),
    /// Nothing can be tested until the user fixes this error. Stop all work, and report the error.
    Halt(Usage),
    Acknowledge(Acknowledgement),
}

pub struct NextRound {
    pub plan: Plan,
    /// The names of the tests whose verdicts have become outdated since the previous round began.
    pub stale: Vec<String>,
    /// The positions of the tests to run on the runner first. The stale tests come first. If the
    /// previous round was cut short, the tests that it was to run on the runner first follow.
    pub runner_first: Vec<usize>,
    /// Whether the save came before the previous round had ended, so that more saves are likely.
    pub follows_unfinished_round: bool,
}

pub struct Dispatcher {
    options: Options,
    /// The plan of the latest snapshot, or the reason why there is no plan. This is `None` at the
    /// start and after a request to rerun, so that the next snapshot makes every test stale.
    latest: Option<Result<Plan, Usage>>,
    /// The stale tests of the round that must start once the project has settled. The list can be
    /// empty, for example if the only change is that a test was removed.
    pending_round: Option<Vec<String>>,
    /// The names of the tests that the current round runs on the runner first.
    current_runner_first: Vec<String>,
    pending_acknowledgements: Vec<Acknowledgement>,
}

impl Dispatcher {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            latest: None,
            pending_round: None,
            current_runner_first: Vec::new(),
            pending_acknowledgements: Vec::new(),
        }
    }

    /// Returns whether [`Input::Settled`] would have any effect.
    pub fn is_waiting_to_settle(&self) -> bool {
        self.pending_round.is_some() || !self.pending_acknowledgements.is_empty()
    }

    /// Returns the effects of `input`, in the order in which they must be performed.
    pub fn handle(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::BufferEdited(acknowledgement) => {
                self.pending_acknowledgements.push(acknowledgement);
            }
            Input::RerunRequested => self.latest = None,
            Input::ProgramsChanged => self.outdate_tests_with_frontends(),
            Input::Refreshed(Ok((snapshot, change))) => self.update_plan(snapshot, change),
            Input::Refreshed(Err(error)) => return self.halt(error),
            Input::Settled if self.pending_round.is_some() => return vec![Effect::SupersedeRound],
            Input::Settled => return self.acknowledge_edits(),
            Input::RoundSuperseded { was_cut_short } => return self.start_round(was_cut_short),
        }
        Vec::new()
    }

    fn update_plan(&mut self, snapshot: Snapshot, change: Change) {
        if let (Change::Tests(positions), Some(Ok(latest))) = (&change, &mut self.latest) {
            let changed = latest.replan(snapshot, positions);
            if !changed.is_empty() {
                let stale = names(latest, changed);
                self.schedule_round(stale);
            }
            return;
        }
        let new_plan = plan(&snapshot, &self.options).into_whole();
        match &self.latest {
            Some(Ok(previous)) => {
                let changed = new_plan.changes_since(previous);
                if !changed.is_empty() || !have_same_outline(&new_plan, previous) {
                    self.schedule_round(names(&new_plan, changed));
                }
            }
            None | Some(Err(_)) => {
                self.schedule_round(names(&new_plan, 0..new_plan.test_list.len()))
            }
        }
        self.latest = Some(Ok(new_plan));
    }

    /// An error is reported once, however many saves leave it unchanged.
    fn halt(&mut self, error: Usage) -> Vec<Effect> {
        if let Some(Err(previous)) = &self.latest
            && previous.to_string() == error.to_string()
        {
            return Vec::new();
        }
        self.pending_round = None;
        self.latest = Some(Err(error.clone()));
        vec![Effect::Halt(error)]
    }

    fn outdate_tests_with_frontends(&mut self) {
        let Some(Ok(plan)) = &self.latest else {
            return;
        };
        let uses_frontend = |&position: &usize| plan.load(position).root.needs().frontend;
        let stale = names(plan, (0..plan.test_list.len()).filter(uses_frontend));
        if !stale.is_empty() {
            self.schedule_round(stale);
        }
    }

    fn schedule_round(&mut self, stale: Vec<String>) {
        self.pending_round.get_or_insert_default().extend(stale);
    }

    fn start_round(&mut self, previous_was_cut_short: bool) -> Vec<Effect> {
        let (Some(stale), Some(Ok(plan))) = (self.pending_round.take(), &self.latest) else {
            return self.acknowledge_edits();
        };
        let carried_over: &[String] = if previous_was_cut_short {
            &self.current_runner_first
        } else {
            &[]
        };
        let mut runner_first = Vec::new();
        let mut seen = HashSet::new();
        for name in stale.iter().chain(carried_over) {
            if let Some(position) = plan.position(name)
                && seen.insert(position)
            {
                runner_first.push(position);
            }
        }
        self.current_runner_first = names(plan, runner_first.iter().copied());
        let mut effects = vec![Effect::StartRound(Box::new(NextRound {
            plan: plan.clone(),
            stale,
            runner_first,
            follows_unfinished_round: previous_was_cut_short,
        }))];
        effects.extend(self.acknowledge_edits());
        effects
    }

    fn acknowledge_edits(&mut self) -> Vec<Effect> {
        let acknowledgements = self.pending_acknowledgements.drain(..);
        acknowledgements.map(Effect::Acknowledge).collect()
    }
}

fn names(plan: &Plan, positions: impl IntoIterator<Item = usize>) -> Vec<String> {
    positions
        .into_iter()
        .map(|position| plan.test_list[position].name.clone())
        .collect()
}

/// Returns whether two plans agree on the things that a round reports or depends on, but that no
/// node's id covers, such as the number of tests and the project's root.
fn have_same_outline(first: &Plan, second: &Plan) -> bool {
    first.test_list.len() == second.test_list.len()
        && first.snapshot.project.root == second.snapshot.project.root
        && first.snapshot.model.origin() == second.snapshot.model.origin()
        && first.snapshot.notes == second.snapshot.notes
        && first.snapshot.sampled == second.snapshot.sampled
}
