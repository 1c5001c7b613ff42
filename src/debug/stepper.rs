//! Breakpoints, stepping, and the rules for where a live run stops.

use std::collections::HashSet;
use std::io;

use hackbuild_formats::manifest::Op;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::runner_input::{Breakpoints, Condition, Hit, MOST_BREAKPOINTS, Side};
use hackbuild_formats::script::Variable;
use hackbuild_formats::vm;
use hackbuild_pipeline::{Launch, LiveProgram};

use super::cells::LCL;
use super::machine::Machine;
use crate::report::{DescribedResult, live_fault};
use crate::session::Session;

/// The number of steps to run before the user's input is checked again.
pub const SLICE_STEPS: u64 = 3_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Granularity {
    Instruction,
    Line,
}

/// The Hack CPU has no calls, so these kinds of step differ only on the VM.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    In,
    Over,
    Out,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Entry,
    Step,
    Pause,
    Breakpoint,
    DataBreakpoint,
    /// The run has reached the step at which the test fails, or a fault has ended the run.
    Failure,
    End,
}

pub struct Stepper<'a> {
    pub machine: Machine<'a>,
    /// The verdict of the test, from the run that was made at launch.
    pub described: DescribedResult,
    /// The direction in which the program is running, or `None` while it is paused.
    running: Option<Direction>,
    failing_step: Option<u64>,
    breakpoints: Breakpoints,
    /// Whether a step is running through a VM call. If so, the last line breakpoint is a temporary
    /// breakpoint at the call's return address.
    awaits_return: bool,
}

impl<'a> Stepper<'a> {
    pub fn start(
        session: &'a Session,
        launch: Launch,
        described: DescribedResult,
    ) -> io::Result<Self> {
        Ok(Self {
            failing_step: described.verdict.is_bad().then_some(launch.steps),
            machine: Machine::start(session, launch)?,
            described,
            running: None,
            breakpoints: Breakpoints::default(),
            awaits_return: false,
        })
    }

    /// Returns the step at which the test fails, if it does. An edited run is no longer the run that
    /// the test judged, so it has no such step.
    pub fn failing_step(&self) -> Option<u64> {
        self.failing_step.filter(|_| !self.machine.is_edited())
    }

    /// Whether the run is stepping through a call or running backwards. Such a run goes at full
    /// speed, whatever speed the user has chosen.
    pub fn is_searching(&self) -> bool {
        self.awaits_return || self.running == Some(Direction::Backward)
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Marks the program as running. It moves only when [`Self::run_slice`] is called.
    pub fn resume(&mut self, direction: Direction) {
        self.running = Some(direction);
    }

    pub fn pause(&mut self) {
        self.running = None;
        if std::mem::take(&mut self.awaits_return) {
            self.breakpoints.lines.pop();
        }
    }

    pub fn is_at_unconditional_breakpoint(&self) -> bool {
        let pc = self.machine.position.pc;
        let mut breakpoints = self.breakpoints.lines.iter();
        breakpoints.any(|(address, condition)| *address == pc && condition.is_none())
    }

    /// Runs up to `steps` steps forwards, or back to the previous checkpoint. Returns the reason to
    /// stop, or `None` if the run goes on.
    pub fn run_slice(&mut self, steps: u64) -> io::Result<Option<StopReason>> {
        if self.running == Some(Direction::Backward) {
            if let Some(hit) = self.machine.run_back(&self.breakpoints)? {
                return Ok(Some(reason_for_hit(hit)));
            }
            if self.machine.position.step == self.machine.first_step {
                return Ok(Some(StopReason::Entry));
            }
            return Ok(None);
        }
        let current_step = self.machine.position.step;
        let mut until = current_step + steps;
        if let Some(failing_step) = self.failing_step()
            && failing_step > current_step
        {
            until = until.min(failing_step);
        }
        if until == current_step && !self.machine.position.has_ended() {
            return Ok(None);
        }
        match self.machine.run(until, &self.breakpoints)? {
            Some(_) if self.has_returned()? => Ok(Some(StopReason::Step)),
            Some(hit) => Ok(Some(reason_for_hit(hit))),
            None => Ok(self.failure_or_end()),
        }
    }

    /// Returns a reason to stop if the run is at the test's failure or at the program's end. The
    /// two can differ: a test that failed at its step limit can be continued past that step.
    fn failure_or_end(&self) -> Option<StopReason> {
        if self.failure().is_some() {
            return Some(StopReason::Failure);
        }
        self.machine.position.ending.map(|_| StopReason::End)
    }

    /// Makes one step forwards, and returns the reason to stop. Returns `None` if the step goes
    /// through a call, which the caller then has to run with [`Self::run_slice`].
    pub fn step_forward(
        &mut self,
        kind: StepKind,
        granularity: Granularity,
    ) -> io::Result<Option<StopReason>> {
        if kind != StepKind::In && self.run_to_return(kind == StepKind::Out)? {
            return Ok(None);
        }
        self.step(Direction::Forward, granularity).map(Some)
    }

    pub fn step_back(&mut self, granularity: Granularity) -> io::Result<StopReason> {
        self.leave_empty_rom()?;
        self.step(Direction::Backward, granularity)
    }

    /// A script goes on ticking after its program has run off its end, and only PC moves. This goes
    /// back to the first of those steps.
    fn leave_empty_rom(&mut self) -> io::Result<()> {
        let now = self.machine.position;
        if self.machine.listing().place_of(now.pc).is_some() {
            return Ok(());
        }
        // The search is for the largest number of steps over which PC has only counted upwards.
        let (mut known, mut most) = (0, u64::from(now.pc).min(now.step - self.machine.first_step));
        while known < most {
            let steps = (known + most).div_ceil(2);
            self.machine.seek(now.step - steps)?;
            let pc = self.machine.position.pc;
            if u64::from(pc) + steps == u64::from(now.pc)
                && self.machine.listing().place_of(pc).is_none()
            {
                known = steps;
            } else {
                most = steps - 1;
            }
        }
        self.machine.seek(now.step - known)
    }

    /// Starts a run through the VM's next call or, with `leaves_function`, through the rest of the
    /// running function. Returns false if there is no such call, and so a plain step is wanted.
    fn run_to_return(&mut self, leaves_function: bool) -> io::Result<bool> {
        self.pause();
        let frames = self.machine.call_stack()?;
        let (LiveProgram::Vm(linked), Some(caller)) = (
            self.machine.program(),
            frames.get(usize::from(leaves_function)),
        ) else {
            return Ok(false);
        };
        let command = linked
            .program
            .at(caller.address)
            .map(|placed| &placed.command);
        if !matches!(command, Some(vm::Command::Call(..))) {
            return Ok(false);
        }
        // A recursive call returns to the same address, but with another LCL.
        let lcl = Side::Variable(Variable::Ram(LCL));
        let is_caller = Condition(lcl, Op::Eq, Side::Number(caller.locals));
        let address = linked.program.past_labels(caller.address + 1);
        self.breakpoints.lines.push((address, Some(is_caller)));
        self.awaits_return = true;
        self.resume(Direction::Forward);
        Ok(true)
    }

    /// Whether the run has reached the temporary breakpoint of [`Self::run_to_return`].
    fn has_returned(&mut self) -> io::Result<bool> {
        Ok(match self.breakpoints.lines.last() {
            Some(&(address, Some(Condition(_, _, Side::Number(locals))))) if self.awaits_return => {
                self.machine.position.pc == address && self.machine.read_cell(LCL)? == locals
            }
            _ => false,
        })
    }

    /// Moves by one instruction or by one line. A line of Hack+ can be several instructions.
    fn step(&mut self, direction: Direction, granularity: Granularity) -> io::Result<StopReason> {
        // A loop that jumps into the middle of a line may never reach the start of a line.
        let mut visited = HashSet::new();
        loop {
            let start = self.machine.position.step;
            let target = match direction {
                Direction::Forward => start + 1,
                Direction::Backward => start.saturating_sub(1),
            };
            self.machine.seek(target)?;
            let position = self.machine.position;
            let is_stuck =
                position.step == start || position.has_ended() || !visited.insert(position.pc);
            if granularity == Granularity::Instruction || is_stuck || !self.is_inside_line() {
                return Ok(self.failure_or_end().unwrap_or(StopReason::Step));
            }
        }
    }

    /// Whether the next instruction comes from the same source line as the one before it in ROM.
    fn is_inside_line(&self) -> bool {
        let pc = self.machine.position.pc;
        let listing = self.machine.listing();
        let place = listing.place_of(pc);
        pc > 0 && place.is_some() && listing.place_of(pc - 1) == place
    }

    /// Replaces the breakpoints in the file at position `file`. Each is a line, with the text of a
    /// condition if it has one. Returns the line on which each was placed, or why it was not.
    pub fn set_breakpoints<'t>(
        &mut self,
        file: usize,
        wanted: impl Iterator<Item = (u32, Option<&'t str>)>,
    ) -> Vec<Result<u32, String>> {
        let listing = self.machine.listing();
        let placed = &mut self.breakpoints.lines;
        let temporary = placed.pop_if(|_| self.awaits_return);
        placed.retain(|&(address, _)| listing.place_of(address).is_none_or(|(own, _)| own != file));
        let place = |(line, condition): (u32, Option<&str>)| {
            // One slot is reserved for the temporary breakpoint.
            if placed.len() + 1 == MOST_BREAKPOINTS {
                return Err("there are too many breakpoints".to_owned());
            }
            // A breakpoint on a line without code moves down to the next line that has code.
            let (address, line) = listing
                .code_from(file, line)
                .ok_or("no instruction follows")?;
            let condition = condition.filter(|text| !text.trim().is_empty());
            placed.push((
                address,
                condition
                    .map(|text| listing.read_condition(text))
                    .transpose()?,
            ));
            Ok(line)
        };
        let results = wanted.map(place).collect();
        placed.extend(temporary);
        results
    }

    /// Replaces the breakpoints that watch cells of RAM. Returns whether each was placed.
    pub fn set_data_breakpoints(&mut self, wanted: impl Iterator<Item = Option<u16>>) -> Vec<bool> {
        let cells = &mut self.breakpoints.cells;
        cells.clear();
        let place = |address: Option<u16>| {
            let is_possible = |&address: &u16| {
                usize::from(address) < MEMORY_WORDS && cells.len() < MOST_BREAKPOINTS
            };
            let address = address.filter(is_possible);
            cells.extend(address);
            address.is_some()
        };
        wanted.map(place).collect()
    }

    /// Says what has gone wrong at the current step, if anything has.
    pub fn failure(&self) -> Option<String> {
        let position = self.machine.position;
        if self.failing_step() == Some(position.step) {
            return Some(self.described.in_brief().into());
        }
        live_fault(self.machine.program(), position)
    }
}

fn reason_for_hit(hit: Hit) -> StopReason {
    if hit.is_on_cell {
        StopReason::DataBreakpoint
    } else {
        StopReason::Breakpoint
    }
}
