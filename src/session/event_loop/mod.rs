//! The event loop of `watch` and of the language server, which runs a round after every change.
//!
//! Other threads only send [`Message`]s. The loop turns each message into an input of the
//! [`Dispatcher`], which makes the decisions, and performs the effects that the dispatcher returns.

mod dispatcher;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use hackbuild_engine::digest::Blob;
use hackbuild_project::Selection;

use self::dispatcher::{Acknowledgement, Dispatcher, Effect, Input, NextRound};
use super::follow::{FileEvent, Follower, MonitorEvent, ProgramMonitor};
use super::{Round, Session, interrupt};
use crate::plan::{Options, Plan};
use crate::report::{Ending, Event, Tally};

/// While saves come faster than the full build can follow, each new build would only be cancelled,
/// and would take a processor from the next save's verdict. The full build therefore waits for a
/// pause of this length.
const PAUSE_AFTER_RAPID_SAVES: Duration = Duration::from_millis(500);

pub enum Message {
    /// A file may have changed on disk.
    Changed(FileEvent),
    /// An editor's buffer for `path` has new content. With no content, the file on disk applies
    /// again. `then` is called once the tests that the edit affects have been reported as stale.
    Edited {
        path: PathBuf,
        content: Option<Blob>,
        then: Acknowledgement,
    },
    /// Something has happened to the installed programs that frontends start.
    Programs(MonitorEvent),
    RoundEnded,
    /// The user wants every test to run again.
    Rerun,
    /// The loop must end with this exit status.
    Quit(u8),
}

type PlanListener = Box<dyn Fn(Result<&Plan, &str>) + Send>;

pub struct EventLoop {
    /// This is called with the plan of each round before that round begins, or with the error that
    /// prevents any round.
    pub on_plan: PlanListener,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    dispatcher: Dispatcher,
    follower: Follower,
    /// Whether changes are found by polling rather than from the operating system's events.
    poll: bool,
    /// The monitor is started with the first round that has a frontend.
    monitor: Option<ProgramMonitor>,
}

/// Runs each round on a thread of its own, so that the event loop never waits for a round.
struct RoundThreads<'scope, 'env> {
    session: &'scope Session,
    scope: &'scope Scope<'scope, 'env>,
    /// The round that was started last. It may have ended.
    latest: Option<StartedRound<'scope>>,
}

struct StartedRound<'scope> {
    tally: Arc<Tally>,
    thread: ScopedJoinHandle<'scope, ()>,
}

impl EventLoop {
    pub fn new(
        here: &Path,
        selection: Selection,
        options: Options,
        poll: bool,
    ) -> anyhow::Result<Self> {
        let (sender, receiver) = channel();
        let follower = Follower::new(here, selection, poll, {
            let sender = sender.clone();
            move |event| drop(sender.send(Message::Changed(event)))
        })?;
        Ok(Self {
            on_plan: Box::new(|_| {}),
            sender,
            receiver,
            dispatcher: Dispatcher::new(options),
            follower,
            poll,
            monitor: None,
        })
    }

    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Runs until [`Message::Quit`] arrives, and returns the exit status. `before_exit` is called
    /// before the last round is interrupted.
    pub fn run(mut self, session: &Session, before_exit: impl FnOnce()) -> anyhow::Result<u8> {
        std::thread::scope(|scope| {
            let mut rounds = RoundThreads {
                session,
                scope,
                latest: None,
            };
            let status = self.handle_messages(&mut rounds);
            before_exit();
            if let Some(round) = rounds.latest {
                interrupt(&round.tally);
                let _ = round.thread.join();
            }
            status
        })
    }

    fn handle_messages(&mut self, rounds: &mut RoundThreads) -> anyhow::Result<u8> {
        let session = rounds.session;
        let warn = |message: &str| {
            session.reporter.emit(&[Event::Warning { message }]);
        };
        loop {
            // Messages come first, then a refresh, and only then a round. A file that changed while
            // it was being read may have been read only in part, so no round may start before that
            // file has been read again.
            let refresh_due = self.follower.due();
            let input = match self.receive(refresh_due) {
                Some(Message::Quit(status)) => return Ok(status),
                Some(Message::RoundEnded) => {
                    // The loop ends if the report can no longer be written, as to a closed pipe.
                    session.reporter.check()?;
                    continue;
                }
                Some(Message::Changed(event)) => {
                    self.follower.handle_event(event);
                    continue;
                }
                Some(Message::Edited {
                    path,
                    content,
                    then,
                }) => {
                    self.follower.edit(&path, content);
                    Input::BufferEdited(then)
                }
                Some(Message::Programs(MonitorEvent::Changed)) => Input::ProgramsChanged,
                Some(Message::Programs(MonitorEvent::Warning(message))) => {
                    warn(&message);
                    continue;
                }
                Some(Message::Rerun) => {
                    session.programs.forget();
                    self.follower.rescan();
                    Input::RerunRequested
                }
                None if refresh_due.is_some() => Input::Refreshed(self.follower.refresh(&warn)),
                None => Input::Settled,
            };
            self.dispatch(input, rounds);
        }
    }

    /// Waits for a message. Returns `None` if there is no message and the loop has other work.
    fn receive(&self, refresh_due: Option<Instant>) -> Option<Message> {
        if let Some(due) = refresh_due {
            let timeout = due.saturating_duration_since(Instant::now());
            self.receiver.recv_timeout(timeout).ok()
        } else if self.dispatcher.is_waiting_to_settle() {
            self.receiver.try_recv().ok()
        } else {
            self.receiver.recv().ok()
        }
    }

    fn dispatch(&mut self, input: Input, rounds: &mut RoundThreads) {
        let session = rounds.session;
        for effect in self.dispatcher.handle(input) {
            match effect {
                Effect::SupersedeRound => {
                    session.keep_unfinished_work();
                    let was_cut_short = rounds.supersede();
                    self.dispatch(Input::RoundSuperseded { was_cut_short }, rounds);
                }
                Effect::StartRound(round) => {
                    self.start_monitor_if_needed(session, &round.plan);
                    (self.on_plan)(Ok(&round.plan));
                    rounds.start(*round, self.sender());
                }
                Effect::Halt(error) => {
                    rounds.supersede();
                    session.stop_work();
                    let message = &error.to_string();
                    session.reporter.emit(&[Event::Error { message }]);
                    (self.on_plan)(Err(message));
                }
                Effect::Acknowledge(acknowledgement) => acknowledgement(),
            }
        }
    }

    fn start_monitor_if_needed(&mut self, session: &Session, plan: &Plan) {
        if self.monitor.is_some() || plan.snapshot.project.frontends().is_empty() {
            return;
        }
        let sender = self.sender();
        let send = move |event| drop(sender.send(Message::Programs(event)));
        let finder = session.programs.clone();
        self.monitor = Some(ProgramMonitor::start(finder, self.poll, send));
    }
}

impl RoundThreads<'_, '_> {
    /// Ends the latest round's report at once, without waiting for its thread. Returns whether the
    /// round was cut short.
    fn supersede(&self) -> bool {
        let Some(round) = &self.latest else {
            return false;
        };
        round.tally.stop(Ending::Superseded);
        round.tally.close().superseded
    }

    fn start(&mut self, next: NextRound, sender: Sender<Message>) {
        let session = self.session;
        let tally = session.begin(&next.plan);
        tally.emit(&[Event::Stale { tests: &next.stale }]);
        let previous = self.latest.take();
        let thread = self.scope.spawn({
            let tally = tally.clone();
            move || {
                // The previous round writes the verdict cache that the final pass reads. The
                // runner's verdicts do not need that cache, so they do not wait.
                let wait_for_previous = || {
                    if let Some(previous) = previous {
                        let _ = previous.thread.join();
                    }
                };
                let mut round = Round::new(session, &next.plan, &tally);
                if next.follows_unfinished_round {
                    round.full_build_delay = PAUSE_AFTER_RAPID_SAVES;
                }
                round.run_on_runner_first(&next.runner_first, wait_for_previous);
                let _ = sender.send(Message::RoundEnded);
            }
        });
        self.latest = Some(StartedRound { tally, thread });
    }
}
