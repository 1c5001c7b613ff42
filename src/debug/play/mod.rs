//! `hackbuild play`: a web page on which a program or a test is run and stepped through.
//!
//! The program only runs when a page asks for a frame, so a paused page costs nothing. The program
//! is built again whenever its sources change. That happens on another thread, so the page, a newer
//! save and Ctrl-C never wait for a frontend.

mod http;
mod player;
mod protocol;
#[cfg(test)]
mod tests;
mod view;

use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use anyhow::Context;
use hackbuild_engine::graph::{Cancel, Id};
use hackbuild_formats::text::printable;
use hackbuild_project::{Purpose, Selection, Snapshot, Test};

use self::http::PageRequest;
use self::player::Player;
use self::protocol::{Frame, FrameRequest};
use super::loading::{Background, ChosenTest};
use crate::plan::{Options, plan};
use crate::session::Session;
use crate::session::follow::{FileEvent, Follower, MonitorEvent, ProgramMonitor};

/// How long Ctrl-C waits for work that cannot be cancelled, such as a download.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

/// An input of the event loop.
enum Event {
    FileChanged(FileEvent),
    /// A report from the monitor that watches the programs of the frontends.
    FrontendPrograms(MonitorEvent),
    /// The build with this number has ended.
    Built(u64),
    Page(PageRequest),
    Interrupted,
}

struct Server<'scope, 'a> {
    scope: &'scope Scope<'scope, 'a>,
    session: &'a Session,
    options: &'a Options,
    events: Sender<Event>,
    follower: Follower,
    /// Whether the target is a script or a case, and not a program by itself.
    plays_test: bool,
    /// The run of the last program that built. It is kept while newer sources have an error.
    player: Option<Player<'a>>,
    build: Option<Background<'scope, anyhow::Result<Player<'a>>>>,
    build_count: u64,
    /// Why the latest sources could not be loaded.
    error: Option<String>,
    /// The ids of the tests that were built last. A change that leaves the ids the same does not
    /// affect the program, so it does not restart the run.
    built_ids: Vec<Id>,
    /// Counts the changes that a page has to show. It starts at a random number, so that a page
    /// notices if another process now has the same port.
    version: u32,
    /// The pages that are waiting for `version` to change.
    waiting_pages: Vec<Sender<()>>,
}

/// Serves the page on `listener` until the user presses Ctrl-C.
pub fn serve(
    session: &Session,
    here: &Path,
    selection: Selection,
    options: &Options,
    listener: TcpListener,
) -> anyhow::Result<()> {
    // Sending fails only after this function has returned, when the event no longer matters.
    let (sender, events) = mpsc::channel();
    let plays_test = selection.purpose == Purpose::Testing;
    let file_sender = sender.clone();
    let follower = Follower::new(here, selection, false, move |event| {
        let _ = file_sender.send(Event::FileChanged(event));
    })?;
    let report_sender = sender.clone();
    let _monitor = ProgramMonitor::start(session.programs.clone(), false, move |report| {
        let _ = report_sender.send(Event::FrontendPrograms(report));
    });
    let interrupt_sender = sender.clone();
    ctrlc::set_handler(move || {
        let _ = interrupt_sender.send(Event::Interrupted);
        std::thread::sleep(GRACE_PERIOD);
        std::process::exit(130);
    })?;
    let page_sender = sender.clone();

    std::thread::scope(|scope| {
        let mut server = Server {
            scope,
            session,
            options,
            events: sender,
            follower,
            plays_test,
            player: None,
            build: None,
            build_count: 0,
            error: None,
            built_ids: Vec::new(),
            version: fastrand::u32(..),
            waiting_pages: Vec::new(),
        };
        server.reload();
        http::serve(listener, move |request| {
            let _ = page_sender.send(Event::Page(request));
        })?;
        loop {
            // After a file has changed, the follower sets a time at which to read the sources
            // again. `None` means that this time has come.
            let now = Instant::now();
            let event = match server.follower.due() {
                Some(due) if due <= now => None,
                Some(due) => events.recv_timeout(due - now).ok(),
                None => events.recv().ok(),
            };
            match event {
                None => server.reload(),
                Some(Event::FileChanged(event)) => server.follower.handle_event(event),
                Some(Event::FrontendPrograms(MonitorEvent::Changed)) => {
                    // A test's id does not cover the frontend's program, so the rebuild is forced.
                    server.built_ids.clear();
                    server.reload();
                }
                Some(Event::FrontendPrograms(MonitorEvent::Warning(warning))) => {
                    eprintln!("warning: {warning}");
                }
                Some(Event::Built(number)) => server.finish_build(number),
                Some(Event::Page(request)) => server.answer(request),
                Some(Event::Interrupted) => return Ok(()),
            }
        }
    })
}

/// Returns the index of the test to play. The profile of test scripts is preferred, and after it
/// the first profile that the program runs on.
fn test_to_play(snapshot: &Snapshot) -> usize {
    let tests = &snapshot.tests;
    let preferred = snapshot.project.config.profiles.for_scripts;
    tests
        .iter()
        .position(|test| test.applies() && test.profile == preferred)
        .or_else(|| tests.iter().position(Test::applies))
        .unwrap_or(0)
}

fn print_lines(text: &str) {
    for line in text.lines() {
        eprintln!("{}", printable(line));
    }
}

impl Server<'_, '_> {
    /// Reads the sources again. If they have changed, this cancels any build and starts another.
    fn reload(&mut self) {
        let snapshot = match self
            .follower
            .refresh(&|warning| eprintln!("warning: {warning}"))
        {
            Ok((snapshot, _)) if !snapshot.tests.is_empty() => snapshot,
            other => {
                self.built_ids.clear();
                self.build = None;
                let error = other.err().map(|error| error.to_string());
                return self.fail(error.unwrap_or("there is no program to play".into()));
            }
        };
        let plan = plan(&snapshot, self.options).into_whole();
        let positions = if self.plays_test {
            (0..snapshot.tests.len()).collect()
        } else {
            vec![test_to_play(&snapshot)]
        };
        let ids: Vec<_> = positions
            .iter()
            .map(|&position| plan.load(position).root.id())
            .collect();
        if ids == self.built_ids {
            return;
        }
        self.built_ids = ids;
        self.build_count += 1;
        let (session, plays_test) = (self.session, self.plays_test);
        let work = move |cancel: &Cancel| {
            let test = ChosenTest::among(session, &plan, positions, cancel)?;
            Player::start(
                session,
                test.context("there is no test")?,
                plays_test,
                cancel,
            )
        };
        let (events, number) = (self.events.clone(), self.build_count);
        let on_end = move || drop(events.send(Event::Built(number)));
        self.build = Some(Background::start(self.scope, work, on_end));
        self.announce_change();
    }

    fn finish_build(&mut self, number: u64) {
        let Some(build) = self.build.take_if(|_| number == self.build_count) else {
            return;
        };
        let built = build.join().and_then(|mut player| {
            if let Some(earlier) = &self.player {
                player.inherit(earlier)?;
            }
            Ok(player)
        });
        match built {
            Ok(player) => {
                print_lines(player.report());
                self.player = Some(player);
                self.error = None;
                self.announce_change();
            }
            Err(error) => self.fail(format!("{error:#}")),
        }
    }

    fn fail(&mut self, error: String) {
        print_lines(&error);
        self.error = Some(error);
        self.announce_change();
    }

    fn announce_change(&mut self) {
        self.version = self.version.wrapping_add(1);
        for page in self.waiting_pages.drain(..) {
            let _ = page.send(());
        }
    }

    fn answer(&mut self, request: PageRequest) {
        match request {
            PageRequest::WaitForChange { version, reply } => {
                if version == self.version {
                    self.waiting_pages.push(reply);
                } else {
                    let _ = reply.send(());
                }
            }
            PageRequest::Frame { request, reply } => {
                let _ = reply.send(self.frame(&request));
            }
        }
    }

    fn frame(&mut self, request: &FrameRequest) -> Frame {
        let mut frame = Frame {
            is_building: self.build.is_some(),
            error: self.error.clone(),
            ..Frame::default()
        };
        if let Some(player) = &mut self.player {
            let was_running = player.is_running();
            frame.refusal = player.act(request).err().map(|error| format!("{error:#}"));
            match player.advance().and_then(|()| player.show(request)) {
                Ok(run) => frame.run = Some(run),
                Err(error) => frame.error = Some(error.to_string()),
            }
            if request.action.is_some() || was_running != player.is_running() {
                self.announce_change();
            }
        }
        frame.version = self.version;
        frame
    }
}
