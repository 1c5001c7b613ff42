//! `watch`: a round after every save. The runner's verdicts come first; the chain then confirms and publishes.
//!
//! An event only says where to look. Whether there is a round, and for which tests, is decided by content.

mod dashboard;
mod folders;
mod saves;
mod screen;
mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Instant;

pub use dashboard::Dashboard;

use self::folders::Folders;
use self::saves::Saves;
use self::view::View;
use crate::build::{Round, Session, interrupt};
use crate::project::{Project, Selection, Snapshot, Usage};
use crate::report::{Ending, Event, Tally};

pub enum Message {
    Changed(notify::Result<notify::Event>),
    RoundEnded,
    Rerun,
    /// With the exit status.
    Quit(u8),
}

pub struct Watch {
    here: PathBuf,
    selection: Selection,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    folders: Folders,
    saves: Saves,
    /// What the latest round was given, or why there could be none.
    view: Result<View, String>,
}

/// A round in progress, or the last one.
struct Running<'scope> {
    tally: Arc<Tally>,
    /// The tests that it owes a runner's verdict.
    affected: Vec<String>,
    worker: ScopedJoinHandle<'scope, ()>,
}

impl Watch {
    pub fn new(here: &Path, selection: Selection, poll: bool) -> anyhow::Result<Self> {
        // A mistake on the command line cannot be mended by saving a file.
        if let Ok(project) = Project::find(here) {
            project.tests(&selection.targets, &selection.profiles)?;
        }
        let (sender, receiver) = channel();
        let folders = Folders::new(here, poll, sender.clone())?;
        let saves = Saves::new(folders.reports_closing());
        Ok(Self { here: here.into(), selection, sender, receiver, folders, saves, view: Err(String::new()) })
    }

    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Returns the exit status.
    pub fn run(mut self, session: &Session, dashboard: Option<Dashboard>) -> anyhow::Result<u8> {
        let sender = self.sender();
        ctrlc::set_handler(move || drop(sender.send(Message::Quit(130))))?;
        std::thread::scope(|scope| {
            let mut running = None;
            let status = self.serve(session, scope, &mut running);
            drop(dashboard);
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
        self.saves.rescan();
        loop {
            // A change that came while files were being read may have been read by half, so it gets its look first.
            let due = self.saves.due(self.view.as_ref().ok());
            let message = match due.or(owed.as_ref().map(|_| Instant::now())) {
                Some(due) => self.receiver.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
                None => self.receiver.recv().ok(),
            };
            match message {
                Some(Message::Quit(status)) => return Ok(status),
                Some(Message::RoundEnded) => session.reporter.check()?,
                Some(Message::Changed(event)) => self.saves.note(event, self.view.as_ref().ok(), &self.folders),
                Some(Message::Rerun) => {
                    everything = true;
                    self.saves.rescan();
                }
                None if due.is_some() => {
                    if let Some(affected) = self.look(session, running, std::mem::take(&mut everything)) {
                        owed.get_or_insert_default().extend(affected);
                    }
                }
                None => self.start(session, scope, running, &owed.take().unwrap_or_default()),
            }
        }
    }

    /// Reads what may have changed. Returns the affected tests, if there is to be a round.
    fn look(&mut self, session: &Session, running: &Option<Running>, everything: bool) -> Option<Vec<String>> {
        if let (Some(paths), Ok(view)) = (self.saves.take(), &mut self.view)
            && let Some(affected) = view.reread(&paths)
        {
            return (!affected.is_empty()).then_some(affected);
        }
        let view = self.scan(session).map_err(|Usage(message)| message);
        if !self.here.exists() {
            // Nothing is left to report the folder's return.
            self.saves.rescan_later();
        }
        let before = std::mem::replace(&mut self.view, view);
        match (&self.view, before) {
            (Ok(view), Ok(before)) if !everything => view.changes_since(&before),
            (Ok(view), _) => Some(view.snapshot.tests.iter().map(|test| test.id.clone()).collect()),
            (Err(message), before) => {
                if everything || before.err().as_ref() != Some(message) {
                    running.as_ref().map(Running::supersede);
                    session.reporter.emit(&[Event::Error { message }]);
                }
                None
            }
        }
    }

    /// Reads the whole project. Its folders are watched first, so that no save falls between the two.
    fn scan(&mut self, session: &Session) -> Result<View, Usage> {
        let mut known = self.view.as_ref().map(View::folders).unwrap_or_default();
        loop {
            if let Some(message) = &self.folders.watch(&self.here, &self.selection.targets, &known) {
                session.reporter.emit(&[Event::Warning { message }]);
            }
            let view = View::new(Snapshot::take(&self.here, &self.selection)?, session);
            let needed = view.folders();
            if needed.is_subset(&known) {
                return Ok(view);
            }
            known.extend(needed);
        }
    }

    fn start<'scope>(
        &self,
        session: &'scope Session,
        scope: &'scope Scope<'scope, '_>,
        running: &mut Option<Running<'scope>>,
        names: &[String],
    ) {
        let Ok(view) = &self.view else { return };
        let (snapshot, previous, sender) = (view.snapshot.clone(), running.take(), self.sender());
        let unfinished =
            previous.iter().filter(|previous| previous.supersede()).flat_map(|previous| &previous.affected);
        let affected = view.positions(names.iter().chain(unfinished));
        let names = affected.iter().map(|&position| snapshot.tests[position].id.clone()).collect();
        let tally = session.begin_with(&snapshot, view.roster.clone());
        let shared = tally.clone();
        let worker = scope.spawn(move || {
            let round = Round::new(session, &snapshot, &shared);
            let glances = round.glance(&affected);
            // An older round must not publish after this one.
            previous.map(|previous| previous.worker.join());
            let result =
                glances.and_then(|glances| if shared.cancel.is_cancelled() { Ok(()) } else { round.run(&glances) });
            round.finish(result);
            shared.close();
            let _ = sender.send(Message::RoundEnded);
        });
        *running = Some(Running { tally, affected: names, worker });
    }
}

impl Running<'_> {
    /// Ends the round's report at once; its processes die a moment later. Returns whether it was cut short.
    fn supersede(&self) -> bool {
        self.tally.stop(Ending::Superseded);
        self.tally.close().superseded
    }
}
