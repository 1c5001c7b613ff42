//! `hackbuild play`: the screen and the keyboard, on a page. The page asks for each frame, so a paused one costs nothing.

mod http;

use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{Sender, channel};
use std::time::Instant;

use serde::Deserialize;
use serde_json::json;

use self::http::{Call, Question};
use super::machine::Machine;
use crate::build::Session;
use crate::follow::{FileEvent, Follower, ProgramMonitor, Report};
use crate::plan::{Options, plan};
use crate::report::Details;
use hackbuild_engine::graph::Id;
use hackbuild_formats::profile::{KEYBOARD, SCREEN};
use hackbuild_pipeline::Launch;
use hackbuild_project::{Selection, Snapshot, Test, Usage};

/// For one frame, so that no request holds the machine for long.
const MOST_STEPS: i64 = 10_000_000;

enum Message {
    Changed(FileEvent),
    Programs(Report),
    Call(Call),
    Quit,
}

/// What the page wants before its next frame, in this order.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Wish {
    reset: bool,
    key: Option<u16>,
    /// Negative to go back.
    steps: i64,
}

struct Player<'a> {
    session: &'a Session,
    options: &'a Options,
    /// The last program that built. It stays while the next has an error.
    loaded: Option<(Launch, Machine<'a>)>,
    error: Option<String>,
    built: Option<Id>,
    /// Counts the changes to the program and to the error.
    version: u64,
    /// Pages that wait for the next of those.
    waiting: Vec<Sender<Vec<u8>>>,
}

/// Until Ctrl-C.
pub fn serve(
    session: &Session,
    here: &Path,
    selection: Selection,
    options: &Options,
    listener: TcpListener,
) -> anyhow::Result<()> {
    let (sender, messages) = channel();
    let (changes, quit) = (sender.clone(), sender.clone());
    let mut follower = Follower::new(here, selection, false, move |event| {
        drop(changes.send(Message::Changed(event)))
    })?;
    let reports = sender.clone();
    let report = move |report| drop(reports.send(Message::Programs(report)));
    let _monitor = ProgramMonitor::start(session.programs.clone(), false, report);
    ctrlc::set_handler(move || drop(quit.send(Message::Quit)))?;
    let mut player = Player {
        session,
        options,
        loaded: None,
        error: None,
        built: None,
        version: 0,
        waiting: Vec::new(),
    };
    player.reload(&mut follower);
    http::serve(listener, move |call| drop(sender.send(Message::Call(call))))?;
    loop {
        let wait = follower
            .due()
            .map(|due| due.saturating_duration_since(Instant::now()));
        let message = match wait {
            Some(wait) if wait.is_zero() => None,
            Some(wait) => messages.recv_timeout(wait).ok(),
            None => messages.recv().ok(),
        };
        match message {
            None => player.reload(&mut follower),
            Some(Message::Changed(event)) => follower.handle_event(event),
            Some(Message::Programs(Report::Changed)) => {
                player.built = None;
                player.reload(&mut follower);
            }
            Some(Message::Programs(Report::Warning(warning))) => eprintln!("warning: {warning}"),
            Some(Message::Call(call)) => player.answer(call),
            Some(Message::Quit) => return Ok(()),
        }
    }
}

/// The one on the profile of scripts, or else on the first that the program runs on.
fn best_test(Snapshot { project, tests, .. }: &Snapshot) -> usize {
    let on_scripts_profile =
        |test: &Test| test.applies() && test.profile == project.config.profiles.for_scripts;
    tests
        .iter()
        .position(on_scripts_profile)
        .or_else(|| tests.iter().position(Test::applies))
        .unwrap_or(0)
}

impl Player<'_> {
    fn reload(&mut self, follower: &mut Follower) {
        let result = match follower.refresh(&|warning| eprintln!("warning: {warning}")) {
            Ok((snapshot, _)) if snapshot.tests.is_empty() => {
                Err("there is no program to play".into())
            }
            Ok((snapshot, _)) => {
                let plan = plan(&snapshot, self.options).into_whole();
                let position = best_test(&snapshot);
                let id = plan.on_runner(position).map(|test| test.root.id());
                if std::mem::replace(&mut self.built, id) == id {
                    return;
                }
                self.load(self.session.launch(&plan, position))
            }
            Err(Usage(message)) => {
                self.built = None;
                Err(message)
            }
        };
        self.error = result.err();
        self.error.iter().for_each(|error| {
            error
                .lines()
                .for_each(|line| eprintln!("{}", hackbuild_formats::text::printable(line)))
        });
        self.version += 1;
        self.waiting
            .drain(..)
            .for_each(|page| drop(page.send(Vec::new())));
    }

    fn load(
        &mut self,
        built: anyhow::Result<(hackbuild_project::verdict::Judgement, Option<Launch>)>,
    ) -> Result<(), String> {
        let (judgement, launch) = built.map_err(|error| format!("{error:#}"))?;
        let launch = launch.ok_or_else(|| Details::default().whole(&judgement))?;
        self.start(launch).map_err(|error| error.to_string())
    }

    fn start(&mut self, launch: Launch) -> io::Result<()> {
        self.loaded = Some((launch.clone(), Machine::start(self.session, launch)?));
        Ok(())
    }

    fn answer(&mut self, Call { question, answer }: Call) {
        match question {
            Question::ChangeSince(version) if version == self.version => self.waiting.push(answer),
            Question::ChangeSince(_) => drop(answer.send(Vec::new())),
            Question::Frame(wish) => {
                let frame = self.frame(&serde_json::from_slice(&wish).unwrap_or_default());
                let failure =
                    |error: io::Error| json!({"version": self.version, "error": error.to_string()});
                drop(answer.send(frame.unwrap_or_else(failure).to_string().into()));
            }
        }
    }

    fn frame(&mut self, wish: &Wish) -> io::Result<serde_json::Value> {
        if let Some(launch) = self
            .loaded
            .as_ref()
            .filter(|_| wish.reset)
            .map(|(launch, _)| launch.clone())
        {
            self.start(launch)?;
        }
        let Some((_, machine)) = &mut self.loaded else {
            return Ok(json!({"version": self.version, "error": self.error}));
        };
        wish.key
            .map_or(Ok(()), |code| machine.set_key(code.into()))?;
        machine.seek(
            machine
                .at
                .step
                .saturating_add_signed(wish.steps.min(MOST_STEPS)),
        )?;
        let (screen, at) = (machine.read(SCREEN..KEYBOARD + 1)?, machine.at);
        let address = at.m_address();
        let m = machine.read(address..address + 1)?[0];
        let (key, screen) = screen
            .split_last()
            .expect("the keyboard follows the screen");
        let program = machine.program();
        let line = program.map.line_of(at.pc);
        Ok(json!({
            "version": self.version, "error": self.error, "file": program.source.path,
            "step": at.step, "ended": at.has_ended, "a": at.a, "d": at.d, "m": m, "pc": at.pc, "key": key,
            "line": line, "source": line.map(|line| program.source_line(line)),
            "screen": screen.iter().map(|&word| word as u16).collect::<Vec<_>>(),
        }))
    }
}
