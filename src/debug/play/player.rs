//! The run that the pages show. All its state is here, so a page that is reloaded, or a second
//! page, finds the run as it was.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use hackbuild_engine::graph::Cancel;
use hackbuild_formats::script::Variable;
use hackbuild_pipeline::LiveProgram;

use super::protocol::{Action, FrameRequest, Listing, Run, State};
use super::view;
use crate::debug::cells;
use crate::debug::loading::ChosenTest;
use crate::debug::stepper::{Direction, Granularity, SLICE_STEPS, StepKind, Stepper, StopReason};
use crate::session::Session;

/// The speeds at which a run starts, in steps a second. The course's `Sys.wait` counts commands,
/// and keeps time at about `VM_SPEED`.
const CPU_SPEED: f64 = 2e6;
const VM_SPEED: f64 = 5.6e5;
const MAX_SPEED: f64 = 2e8;

/// A page that has not asked for a frame for longer than this was hidden, and does not catch up.
const LONGEST_FRAME: Duration = Duration::from_millis(100);

pub struct Player<'a> {
    stepper: Stepper<'a>,
    listing: Listing,
    /// Each breakpoint's file, by its position in the listing, and its line.
    breakpoints: BTreeSet<(usize, u32)>,
    /// Why the run last stopped. This is `None` while the program runs.
    stopped: Option<StopReason>,
    speed: f64,
    last_frame: Instant,
    /// The fraction of a step that the last frame had time for, but could not make.
    owed_steps: f64,
    held_key: u16,
    written: Option<u16>,
}

impl<'a> Player<'a> {
    /// A program starts to run. A test starts paused, at its failure if it has one. The error is the
    /// text to show.
    pub fn start(
        session: &'a Session,
        test: ChosenTest,
        is_test: bool,
        cancel: &Cancel,
    ) -> anyhow::Result<Self> {
        let report = test.report();
        let Some(launch) = test.launch.clone() else {
            let is_explained = test.described.verdict.is_bad();
            anyhow::bail!(if is_explained {
                report
            } else {
                test.why_no_program()
            });
        };
        let verdict = test.described.verdict.name();
        let mut stepper = Stepper::start(session, launch, test.described)?;
        if let Some(failing_step) = stepper.failing_step() {
            let machine = &mut stepper.machine;
            while machine.position.step < failing_step
                && !machine.position.has_ended()
                && !cancel.is_cancelled()
            {
                machine.seek(failing_step.min(machine.position.step + SLICE_STEPS))?;
            }
        }
        let program = stepper.machine.listing();
        let mut player = Self {
            listing: Listing {
                id: fastrand::u32(..),
                title: test
                    .name
                    .split_once('/')
                    .map_or(&*test.name, |(_, name)| name)
                    .into(),
                verdict: is_test.then_some(verdict),
                report,
                word_bits: program.word_bits(),
                files: program.files().iter().map(view::file).collect(),
            },
            speed: match program.0 {
                LiveProgram::Hack(_) => CPU_SPEED,
                LiveProgram::Vm(_) => VM_SPEED,
            },
            stepper,
            breakpoints: BTreeSet::new(),
            stopped: Some(StopReason::Entry),
            last_frame: Instant::now(),
            owed_steps: 0.0,
            held_key: 0,
            written: None,
        };
        if !is_test {
            player.resume(Direction::Forward);
        }
        Ok(player)
    }

    pub fn report(&self) -> &str {
        &self.listing.report
    }

    /// Copies the speed, the held key, the breakpoints and the inputs from the player that this
    /// player replaces. A test keeps its own inputs.
    pub fn inherit(&mut self, earlier: &Self) -> io::Result<()> {
        let is_vm = |player: &Self| matches!(player.stepper.machine.program(), LiveProgram::Vm(_));
        if is_vm(self) != is_vm(earlier) {
            return Ok(());
        }
        self.speed = earlier.speed;
        self.held_key = earlier.held_key;
        for &(file, line) in &earlier.breakpoints {
            let name = &earlier.listing.files[file].name;
            if let Some(file) = self
                .listing
                .files
                .iter()
                .position(|file| file.name == *name)
            {
                self.breakpoints.insert((file, line));
            }
        }
        (0..self.listing.files.len()).for_each(|file| self.place_breakpoints(file));
        if self.listing.verdict.is_some() {
            return Ok(());
        }
        for (variable, value) in earlier.stepper.machine.inputs() {
            self.stepper.machine.set(variable, value)?;
        }
        if earlier.stopped.is_some() && !earlier.stepper.machine.position.has_ended() {
            self.stop(StopReason::Entry);
        }
        self.begin()
    }

    pub fn is_running(&self) -> bool {
        self.stopped.is_none()
    }

    /// Carries out what the page has asked for.
    pub fn act(&mut self, request: &FrameRequest) -> anyhow::Result<()> {
        if let Some(code) = request.key {
            self.held_key = code;
            self.stepper.machine.hold_key(code.into())?;
        }
        let Some(action) = &request.action else {
            return Ok(());
        };
        match *action {
            Action::Run if self.stepper.machine.position.has_ended() => {
                self.resume(Direction::Forward);
                self.restart(self.stepper.machine.inputs())?;
            }
            Action::Run => {
                // If the user has stepped back, this discards the key presses after the current step.
                self.stepper.machine.hold_key(self.held_key.into())?;
                self.resume(Direction::Forward);
            }
            Action::RunBack => self.resume(Direction::Backward),
            Action::Pause => self.stop(StopReason::Pause),
            // A test's edits are discarded, which restores the run that the test judged.
            Action::Reset if self.listing.verdict.is_some() => self.restart(Vec::new())?,
            Action::Reset => self.restart(self.stepper.machine.inputs())?,
            Action::Step => self.step(StepKind::In)?,
            Action::StepOver => self.step(StepKind::Over)?,
            Action::StepOut => self.step(StepKind::Out)?,
            Action::StepBack => {
                let reason = self.stepper.step_back(Granularity::Line)?;
                self.stop(reason);
            }
            Action::Speed(speed) => self.speed = speed.clamp(1.0, MAX_SPEED),
            Action::Breakpoint { file, line } => self.toggle_breakpoint(file, line)?,
            Action::Set { ref name, value } => cells::set(&mut self.stepper.machine, name, value)?,
        }
        Ok(())
    }

    fn restart(&mut self, inputs: Vec<(Variable, i64)>) -> io::Result<()> {
        self.stepper.machine.restart(inputs)?;
        if self.stopped.is_some() {
            self.stop(StopReason::Entry);
        }
        self.begin()
    }

    /// Prepares a run that is at its first step.
    fn begin(&mut self) -> io::Result<()> {
        // The runner ignores a breakpoint on the instruction at which a run starts.
        if self.stepper.is_at_unconditional_breakpoint() {
            self.stop(StopReason::Breakpoint);
        }
        self.stepper.machine.hold_key(self.held_key.into())
    }

    fn step(&mut self, kind: StepKind) -> io::Result<()> {
        let store = self.stepper.machine.position.next_store;
        match self.stepper.step_forward(kind, Granularity::Line)? {
            Some(reason) => {
                self.stop(reason);
                self.written = store;
            }
            None => self.stopped = None,
        }
        Ok(())
    }

    fn resume(&mut self, direction: Direction) {
        self.stepper.pause();
        self.stepper.resume(direction);
        self.stopped = None;
        self.written = None;
        self.last_frame = Instant::now();
    }

    fn stop(&mut self, reason: StopReason) {
        self.stepper.pause();
        self.stopped = Some(reason);
        self.written = None;
    }

    fn toggle_breakpoint(&mut self, file: usize, line: u32) -> anyhow::Result<()> {
        let Some((_, line)) = self.stepper.machine.listing().code_from(file, line) else {
            anyhow::bail!("no instruction follows line {line}");
        };
        if !self.breakpoints.remove(&(file, line)) {
            self.breakpoints.insert((file, line));
        }
        self.place_breakpoints(file);
        Ok(())
    }

    /// Gives the stepper the breakpoints of `file`, and keeps them where the stepper has put them.
    fn place_breakpoints(&mut self, file: usize) {
        let wanted = self.breakpoints.extract_if(.., |&(own, _)| own == file);
        let placed = self
            .stepper
            .set_breakpoints(file, wanted.map(|(_, line)| (line, None)));
        self.breakpoints
            .extend(placed.into_iter().flatten().map(|line| (file, line)));
    }

    /// Runs for the time that has passed since the last frame, if the program is running.
    pub fn advance(&mut self) -> io::Result<()> {
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        if !self.is_running() {
            return Ok(());
        }
        let mut steps = SLICE_STEPS;
        if !self.stepper.is_searching() {
            self.owed_steps += self.speed * elapsed.min(LONGEST_FRAME).as_secs_f64();
            steps = self.owed_steps as u64;
            self.owed_steps = self.owed_steps.fract();
        }
        if let Some(reason) = self.stepper.run_slice(steps)? {
            self.stop(reason);
        }
        Ok(())
    }

    pub fn show(&mut self, request: &FrameRequest) -> io::Result<Run> {
        let view = view::read(&mut self.stepper.machine, request.memory)?;
        let position = self.stepper.machine.position;
        Ok(Run {
            listing: (request.listing != Some(self.listing.id)).then(|| self.listing.clone()),
            state: match self.stopped {
                None => State::Running,
                Some(_) if position.has_ended() => State::Ended,
                Some(StopReason::Breakpoint) => State::AtBreakpoint,
                Some(_) => State::Paused,
            },
            failure: self.stepper.failure(),
            is_edited: self.stepper.machine.is_edited(),
            step: position.step,
            speed: self.speed,
            place: self.stepper.machine.listing().place_of(position.pc),
            breakpoints: self.breakpoints.iter().copied().collect(),
            registers: view.registers,
            memory: view.memory,
            written: self.written,
            vm: view.vm,
            screen: view.screen,
        })
    }
}
