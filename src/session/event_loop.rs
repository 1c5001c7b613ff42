//! A round after every change. The runner's verdicts come first; the chain then confirms and publishes.
//!
//! An event only says where to look. Whether there is a round, and for which tests, is decided by comparing plans.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Instant;

use super::follow::{Change, FileEvent, Follower, ProgramMonitor, Report};
use crate::plan::{Options, Plan, plan};
use crate::report::{Ending, Event, Tally};
use crate::session::{Round, Session, interrupt};
use hackbuild_engine::digest::Blob;
use hackbuild_project::{Selection, Usage};

pub enum Message {
    Changed(FileEvent),
    /// An editor has this `content` for a file, or none any longer. `then` is called once the tests that this outdates have been told.
    Edited {
        path: PathBuf,
        content: Option<Blob>,
        then: Box<dyn FnOnce() + Send>,
    },
    /// News of the installed programs that frontends start.
    Programs(Report),
    RoundEnded,
    Rerun,
    /// With the exit status.
    Quit(u8),
}

type PlanListener = Box<dyn Fn(Result<&Plan, &str>) + Send>;

pub struct Watch {
    /// Hears of each round before it begins, or why there can be none.
    pub on_plan: PlanListener,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    follower: Follower,
    poll: bool,
    /// It is started with the first round that has a frontend.
    monitor: Option<ProgramMonitor>,
    options: Options,
    /// The latest plan, or why there could be none.
    latest: Result<Plan, String>,
}

/// A round in progress, or the last one.
struct Running<'scope> {
    tally: Arc<Tally>,
    /// The tests that it owes a runner's verdict.
    affected: Vec<String>,
    worker: ScopedJoinHandle<'scope, ()>,
}

impl Watch {
    pub fn new(
        here: &Path,
        selection: Selection,
        options: Options,
        poll: bool,
    ) -> anyhow::Result<Self> {
        let (sender, receiver) = channel();
        let events = sender.clone();
        let follower = Follower::new(here, selection, poll, move |event| {
            drop(events.send(Message::Changed(event)))
        })?;
        Ok(Self {
            on_plan: Box::new(|_| {}),
            sender,
            receiver,
            follower,
            poll,
            monitor: None,
            options,
            latest: Err(String::new()),
        })
    }

    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Returns the exit status. `leave` is called before the last round is ended.
    pub fn run(mut self, session: &Session, leave: impl FnOnce()) -> anyhow::Result<u8> {
        std::thread::scope(|scope| {
            let mut running = None;
            let status = self.serve(session, scope, &mut running);
            leave();
            if let Some(Running { tally, worker, .. }) = running {
                interrupt(&tally);
                let _ = worker.join();
            }
            status
        })
    }

    fn serve<'scope>(
        &mut self,
        session: &'scope Session,
        scope: &'scope Scope<'scope, '_>,
        running: &mut Option<Running<'scope>>,
    ) -> anyhow::Result<u8> {
        let mut everything = true;
        // The affected tests of a round that is yet to start.
        let mut owed = None::<Vec<String>>;
        let mut edits = Vec::<Box<dyn FnOnce() + Send>>::new();
        loop {
            // A change that came while files were being read may have been read by half, so it gets its look first.
            let due = self.follower.due();
            if due.is_none() && owed.is_none() {
                edits.drain(..).for_each(|then| then());
            }
            let message = match due.or(owed.as_ref().map(|_| Instant::now())) {
                Some(due) => self
                    .receiver
                    .recv_timeout(due.saturating_duration_since(Instant::now()))
                    .ok(),
                None => self.receiver.recv().ok(),
            };
            match message {
                Some(Message::Quit(status)) => return Ok(status),
                Some(Message::RoundEnded) => session.reporter.check()?,
                Some(Message::Changed(event)) => self.follower.note(event),
                Some(Message::Edited {
                    path,
                    content,
                    then,
                }) => {
                    self.follower.edit(&path, content);
                    edits.push(then);
                }
                Some(Message::Programs(Report::Changed)) => {
                    let affected = self.tests_with_a_frontend();
                    if !affected.is_empty() {
                        owed.get_or_insert_default().extend(affected);
                    }
                }
                Some(Message::Programs(Report::Warning(message))) => {
                    session
                        .reporter
                        .emit(&[Event::Warning { message: &message }]);
                }
                Some(Message::Rerun) => {
                    session.programs.forget();
                    everything = true;
                    self.follower.rescan();
                }
                None if due.is_some() => {
                    if let Some(affected) =
                        self.look(session, running, std::mem::take(&mut everything))
                    {
                        owed.get_or_insert_default().extend(affected);
                    }
                }
                None => self.start(session, scope, running, &owed.take().unwrap_or_default()),
            }
        }
    }

    /// Reads what may have changed. Returns the affected tests, if there is to be a round.
    fn look(
        &mut self,
        session: &Session,
        running: &Option<Running>,
        everything: bool,
    ) -> Option<Vec<String>> {
        let warn = |message: &str| _ = session.reporter.emit(&[Event::Warning { message }]);
        let latest = match (self.follower.look(&warn), &mut self.latest) {
            (Ok((snapshot, Change::Tests(positions))), Ok(latest)) if !everything => {
                let changed = latest.replan(snapshot, &positions);
                return (!changed.is_empty()).then(|| names(latest, changed));
            }
            (Ok((snapshot, _)), _) => Ok(plan(&snapshot, &self.options).into_whole()),
            (Err(Usage(message)), _) => Err(message),
        };
        let before = std::mem::replace(&mut self.latest, latest);
        match (&self.latest, before) {
            (Ok(latest), Ok(before)) if !everything => {
                let changed = latest.changes_since(&before);
                let has_same_count = latest.roster.len() == before.roster.len();
                let is_same =
                    changed.is_empty() && has_same_count && setting(latest) == setting(&before);
                (!is_same).then(|| names(latest, changed))
            }
            (Ok(latest), _) => Some(names(latest, 0..latest.roster.len())),
            (Err(message), before) => {
                if everything || before.err().as_ref() != Some(message) {
                    running.as_ref().map(Running::supersede);
                    session.stop_work();
                    session.reporter.emit(&[Event::Error { message }]);
                    (self.on_plan)(Err(message));
                }
                None
            }
        }
    }

    fn tests_with_a_frontend(&self) -> Vec<String> {
        let Ok(plan) = &self.latest else {
            return Vec::new();
        };
        names(
            plan,
            (0..plan.roster.len()).filter(|&position| plan.load(position).root.needs().frontend),
        )
    }

    fn start<'scope>(
        &mut self,
        session: &'scope Session,
        scope: &'scope Scope<'scope, '_>,
        running: &mut Option<Running<'scope>>,
        changed: &[String],
    ) {
        let Ok(plan) = self.latest.clone() else {
            return;
        };
        if self.monitor.is_none() && !plan.snapshot.project.frontends().is_empty() {
            let sender = self.sender();
            let report = move |report| drop(sender.send(Message::Programs(report)));
            self.monitor = Some(ProgramMonitor::start(
                session.programs.clone(),
                self.poll,
                report,
            ));
        }
        session.keep_unfinished_work();
        let (previous, sender) = (running.take(), self.sender());
        let unfinished = match &previous {
            Some(previous) if previous.supersede() => &previous.affected[..],
            _ => &[],
        };
        let (mut positions, mut seen) = (Vec::new(), HashSet::new());
        for position in changed
            .iter()
            .chain(unfinished)
            .filter_map(|name| plan.position(name))
        {
            if seen.insert(position) {
                positions.push(position);
            }
        }
        let affected = names(&plan, positions.iter().copied());
        (self.on_plan)(Ok(&plan));
        let tally = session.begin(&plan);
        tally.emit(&[Event::Stale { tests: changed }]);
        let shared = tally.clone();
        let worker = scope.spawn(move || {
            // The older round writes out the verdict cache that this one goes on to read.
            let wait_for_older = || drop(previous.map(|previous| previous.worker.join()));
            Round::new(session, &plan, &shared).run_on_runner_first(&positions, wait_for_older);
            let _ = sender.send(Message::RoundEnded);
        });
        *running = Some(Running {
            tally,
            affected,
            worker,
        });
    }
}

fn names(plan: &Plan, positions: impl IntoIterator<Item = usize>) -> Vec<String> {
    positions
        .into_iter()
        .map(|position| plan.roster[position].0.clone())
        .collect()
}

/// What a round says or does that is in no node.
fn setting(Plan { snapshot, .. }: &Plan) -> impl PartialEq {
    (
        snapshot.project.root.clone(),
        snapshot.model.origin(),
        snapshot.notes.clone(),
        snapshot.sampled,
    )
}

impl Running<'_> {
    /// Ends the round's report at once. The next round cancels what it does not need. Returns whether it was cut short.
    fn supersede(&self) -> bool {
        self.tally.stop(Ending::Superseded);
        self.tally.close().superseded
    }
}
