//! `hackbuild play`: shows a program's screen on a web page, and gives it the page's keyboard.
//!
//! The program only runs when the page asks for a frame, so a paused page costs nothing. The
//! program is rebuilt and restarted whenever its sources change.

mod http;
mod protocol;
#[cfg(test)]
mod tests;

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::time::Instant;

use hackbuild_engine::graph::Id;
use hackbuild_formats::profile::{KEYBOARD, SCREEN};
use hackbuild_formats::text::printable;
use hackbuild_formats::vm::POINTERS;
use hackbuild_pipeline::LiveProgram;
use hackbuild_project::{Selection, Snapshot, Test};

use self::http::PageRequest;
use self::protocol::{Frame, FrameRequest, MachineState, Registers};
use super::machine::Machine;
use crate::plan::{Options, Plan, plan};
use crate::report::Details;
use crate::session::Session;
use crate::session::follow::{FileEvent, Follower, MonitorEvent, ProgramMonitor};

/// This limit keeps any one request from occupying the machine for long.
const MAX_STEPS_PER_FRAME: i64 = 10_000_000;

/// An input of the event loop.
enum Event {
    FileChanged(FileEvent),
    /// A report from the monitor that watches the programs of the frontends.
    FrontendPrograms(MonitorEvent),
    Page(PageRequest),
    Interrupted,
}

struct Player<'a> {
    session: &'a Session,
    options: &'a Options,
    /// The run of the last program that built. It is kept while newer sources have an error.
    machine: Option<Machine<'a>>,
    /// Why the latest sources could not be loaded.
    error: Option<String>,
    /// The id of the test that was built last. A change that leaves the id the same does not affect
    /// the program, so it does not restart the run.
    built_id: Option<Id>,
    /// Counts the changes to the program and to the error.
    version: u64,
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
    let file_sender = sender.clone();
    let mut follower = Follower::new(here, selection, false, move |event| {
        let _ = file_sender.send(Event::FileChanged(event));
    })?;
    let report_sender = sender.clone();
    let _monitor = ProgramMonitor::start(session.programs.clone(), false, move |report| {
        let _ = report_sender.send(Event::FrontendPrograms(report));
    });
    let interrupt_sender = sender.clone();
    ctrlc::set_handler(move || {
        let _ = interrupt_sender.send(Event::Interrupted);
    })?;

    let mut player = Player {
        session,
        options,
        machine: None,
        error: None,
        built_id: None,
        version: 0,
        waiting_pages: Vec::new(),
    };
    player.reload(&mut follower);
    http::serve(listener, move |request| {
        let _ = sender.send(Event::Page(request));
    })?;

    loop {
        // After a file has changed, the follower sets a time at which to read the sources again.
        // `None` means that this time has come.
        let now = Instant::now();
        let event = match follower.due() {
            Some(due) if due <= now => None,
            Some(due) => events.recv_timeout(due - now).ok(),
            None => events.recv().ok(),
        };
        match event {
            None => player.reload(&mut follower),
            Some(Event::FileChanged(event)) => follower.handle_event(event),
            Some(Event::FrontendPrograms(MonitorEvent::Changed)) => {
                // The test's id does not cover the frontend's program, so the rebuild is forced.
                player.built_id = None;
                player.reload(&mut follower);
            }
            Some(Event::FrontendPrograms(MonitorEvent::Warning(warning))) => {
                eprintln!("warning: {warning}");
            }
            Some(Event::Page(request)) => player.answer(request),
            Some(Event::Interrupted) => return Ok(()),
        }
    }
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

impl Player<'_> {
    /// Reads the sources again. If they have changed, this loads the new program or records its
    /// error, and wakes the waiting pages.
    fn reload(&mut self, follower: &mut Follower) {
        let result = match follower.refresh(&|warning| eprintln!("warning: {warning}")) {
            Ok((snapshot, _)) if snapshot.tests.is_empty() => {
                Err("there is no program to play".to_owned())
            }
            Ok((snapshot, _)) => {
                let plan = plan(&snapshot, self.options).into_whole();
                let position = test_to_play(&snapshot);
                let id = plan.on_runner(position).map(|test| test.root.id());
                if id == self.built_id {
                    return;
                }
                self.built_id = id;
                self.load(&plan, position)
            }
            Err(error) => {
                self.built_id = None;
                Err(error.to_string())
            }
        };
        self.error = result.err();
        if let Some(error) = &self.error {
            for line in error.lines() {
                eprintln!("{}", printable(line));
            }
        }
        self.version += 1;
        for page in self.waiting_pages.drain(..) {
            let _ = page.send(());
        }
    }

    /// Builds the test at `position`, and starts its program. The error is the text to show.
    fn load(&mut self, plan: &Plan, position: usize) -> Result<(), String> {
        let built = self.session.launch(plan, position);
        let (described, launch) = built.map_err(|error| format!("{error:#}"))?;
        let Some(launch) = launch else {
            return Err(Details::default().whole(&described));
        };
        let machine = Machine::start(self.session, launch).map_err(|error| error.to_string())?;
        self.machine = Some(machine);
        Ok(())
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
            version: self.version,
            error: self.error.clone(),
            machine: None,
        };
        if let Some(machine) = &mut self.machine {
            match run_frame(machine, request) {
                Ok(state) => frame.machine = Some(state),
                Err(error) => frame.error = Some(error.to_string()),
            }
        }
        frame
    }
}

/// Does what the page has asked for, and returns the state of the machine afterwards.
fn run_frame(machine: &mut Machine, request: &FrameRequest) -> io::Result<MachineState> {
    if request.reset {
        machine.restart()?;
    }
    if let Some(code) = request.key {
        machine.set_key(code.into())?;
    }
    let steps = request.steps.min(MAX_STEPS_PER_FRAME);
    machine.seek(machine.position.step.saturating_add_signed(steps))?;

    let cells = machine.read(SCREEN..KEYBOARD + 1)?;
    let (&key, screen) = cells.split_last().expect("the keyboard follows the screen");
    let position = machine.position;
    let registers = match machine.program().clone() {
        LiveProgram::Hack(_) => Registers::Cpu {
            a: position.a,
            d: position.d,
            m: machine.read_cell(position.m_address())?,
            pc: position.pc,
        },
        LiveProgram::Vm(linked) => Registers::Vm {
            pointers: machine.read(0..POINTERS.len() as u16)?,
            function: linked.site(position.pc).function,
        },
    };
    let listing = machine.listing();
    let place = listing.place_of(position.pc);
    Ok(MachineState {
        file: listing.files()[place.map_or(0, |(file, _)| file)]
            .path
            .clone(),
        step: position.step,
        ended: position.has_ended,
        registers,
        key,
        line: place.map(|(_, line)| line),
        source: listing.text_at(position.pc),
        screen: screen.iter().map(|&word| word as u16).collect(),
    })
}
