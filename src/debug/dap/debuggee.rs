//! The test that is being debugged: its breakpoints, and the rules for where its run stops.

use std::io;
use std::path::PathBuf;

use hackbuild_formats::asm;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::runner_input::{Breakpoints, Condition, Hit, MOST_BREAKPOINTS};
use hackbuild_pipeline::Launch;
use hackbuild_project::Origin;

use super::protocol::{
    Breakpoint, Granularity, LineNumbering, ResponseBody, SetBreakpointsArguments,
    SetDataBreakpointsArguments, Source, StackFrame, StopReason,
};
use crate::debug::machine::Machine;
use crate::plan::Plan;
use crate::report::DescribedResult;
use crate::session::Session;

/// The number of steps that the program runs before the adapter checks for a `pause` request.
const SLICE_STEPS: u64 = 3_000_000;

/// The `sourceReference` of a program that has no file.
const GENERATED_SOURCE: i64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A line breakpoint that has been matched with an instruction.
struct PlacedBreakpoint {
    address: u16,
    line: u32,
    condition: Option<Condition>,
}

pub struct Debuggee<'a> {
    pub machine: Machine<'a>,
    /// The verdict of the test, from the run that was made at launch.
    pub described: DescribedResult,
    /// The direction in which the program is running, or `None` while it is paused.
    running: Option<Direction>,
    /// The step at which the test fails, if it does.
    failing_step: Option<u64>,
    breakpoints: Breakpoints,
    /// The program's file. This is `None` for the output of a frontend, which may not be on disk.
    path: Option<PathBuf>,
}

impl<'a> Debuggee<'a> {
    pub fn start(
        session: &'a Session,
        launch: Launch,
        described: DescribedResult,
        plan: &Plan,
    ) -> io::Result<Self> {
        let failing_step = if described.verdict.is_bad() {
            Some(launch.steps)
        } else {
            None
        };
        let source = &launch.program.source;
        let path = match source.origin {
            Origin::Project => Some(plan.snapshot.project.root.join(&source.path)),
            Origin::Supplied | Origin::Generated | Origin::BuiltIn => None,
        };
        Ok(Self {
            machine: Machine::start(session, launch)?,
            described,
            running: None,
            failing_step,
            breakpoints: Breakpoints::default(),
            path,
        })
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
    }

    pub fn is_at_unconditional_breakpoint(&self) -> bool {
        let pc = self.machine.position.pc;
        let mut breakpoints = self.breakpoints.lines.iter();
        breakpoints.any(|(address, condition)| *address == pc && condition.is_none())
    }

    /// Runs a limited number of steps. Returns the reason to stop, or `None` if the run goes on.
    pub fn run_slice(&mut self) -> io::Result<Option<StopReason>> {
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
        let mut until = current_step + SLICE_STEPS;
        if let Some(failing_step) = self.failing_step
            && failing_step > current_step
        {
            until = until.min(failing_step);
        }
        match self.machine.run(until, &self.breakpoints)? {
            Some(hit) => Ok(Some(reason_for_hit(hit))),
            None => Ok(self.failure_or_end()),
        }
    }

    /// Returns a reason to stop if the run is at the test's failure or at the program's end. The
    /// two can differ: a test that failed at its step limit can be continued past that step.
    fn failure_or_end(&self) -> Option<StopReason> {
        let position = self.machine.position;
        match self.failing_step {
            Some(step) if step == position.step || position.has_ended => Some(StopReason::Failure),
            _ if position.has_ended => Some(StopReason::End),
            _ => None,
        }
    }

    /// Moves by one instruction or by one line. A line of Hack+ can be several instructions.
    pub fn step(
        &mut self,
        direction: Direction,
        granularity: Granularity,
    ) -> io::Result<StopReason> {
        loop {
            let start = self.machine.position.step;
            let target = match direction {
                Direction::Forward => start + 1,
                Direction::Backward => start.saturating_sub(1),
            };
            self.machine.seek(target)?;
            let position = self.machine.position;
            let is_stuck = position.step == start || position.has_ended;
            if granularity == Granularity::Instruction || is_stuck || !self.is_inside_line() {
                return Ok(self.failure_or_end().unwrap_or(StopReason::Step));
            }
        }
    }

    /// Whether the next instruction comes from the same source line as the one before it in ROM.
    fn is_inside_line(&self) -> bool {
        let pc = self.machine.position.pc;
        let map = &self.machine.program().map;
        let line = map.line_of(pc);
        pc > 0 && line.is_some() && map.line_of(pc - 1) == line
    }

    /// Replaces the line breakpoints. Breakpoints in any other file than the program are refused,
    /// and leave the program's breakpoints as they are.
    pub fn set_breakpoints(
        &mut self,
        arguments: SetBreakpointsArguments,
        numbering: LineNumbering,
    ) -> ResponseBody {
        let is_program = self.is_program(&arguments.source);
        let mut placed = Vec::new();
        let mut breakpoints = Vec::new();
        for requested in arguments.breakpoints.unwrap_or_default() {
            let result = if !is_program {
                Err("this is not the program that runs".to_owned())
            } else if placed.len() == MOST_BREAKPOINTS {
                Err("there are too many breakpoints".to_owned())
            } else {
                let line = numbering.to_internal(requested.line);
                self.place_breakpoint(line, requested.condition.as_deref())
            };
            match result {
                Ok(breakpoint) => {
                    placed.push((breakpoint.address, breakpoint.condition));
                    breakpoints.push(Breakpoint {
                        verified: true,
                        line: Some(numbering.to_client(breakpoint.line)),
                        message: None,
                    });
                }
                Err(message) => breakpoints.push(Breakpoint {
                    verified: false,
                    line: None,
                    message: Some(message),
                }),
            }
        }
        if is_program {
            self.breakpoints.lines = placed;
        }
        ResponseBody::Breakpoints { breakpoints }
    }

    fn is_program(&self, source: &Source) -> bool {
        match (&self.path, &source.path) {
            (Some(own), Some(path)) => {
                dunce::canonicalize(own).ok() == dunce::canonicalize(path).ok()
            }
            (Some(_), None) => false,
            (None, _) => source.source_reference == Some(GENERATED_SOURCE),
        }
    }

    /// A breakpoint on a line without code moves down to the next line that has code.
    fn place_breakpoint(
        &self,
        requested_line: u32,
        condition: Option<&str>,
    ) -> Result<PlacedBreakpoint, String> {
        let program = self.machine.program();
        let (address, line) = (0..)
            .map_while(|address| Some((address, program.map.line_of(address)?)))
            .find(|&(_, line)| line >= requested_line)
            .ok_or("no instruction follows")?;
        let condition = match condition {
            Some(text) if !text.trim().is_empty() => {
                let profile = program.loaded.manifest.profile;
                Some(program.with_symbols(|symbols| asm::read_condition(text, profile, symbols))?)
            }
            _ => None,
        };
        Ok(PlacedBreakpoint {
            address,
            line,
            condition,
        })
    }

    /// Replaces the breakpoints that watch RAM cells.
    pub fn set_data_breakpoints(&mut self, arguments: SetDataBreakpointsArguments) -> ResponseBody {
        self.breakpoints.cells.clear();
        let mut breakpoints = Vec::new();
        for requested in arguments.breakpoints.unwrap_or_default() {
            let mut verified = false;
            if let Some(id) = requested.data_id
                && let Ok(address) = id.parse::<u16>()
                && usize::from(address) < MEMORY_WORDS
                && breakpoints.len() < MOST_BREAKPOINTS
            {
                self.breakpoints.cells.push(address);
                verified = true;
            }
            breakpoints.push(Breakpoint {
                verified,
                line: None,
                message: None,
            });
        }
        ResponseBody::Breakpoints { breakpoints }
    }

    /// The Hack CPU has no call stack, so there is a single frame. Its name gives the nearest label
    /// and comments, and the current step.
    pub fn stack_trace(&self, numbering: LineNumbering) -> ResponseBody {
        let position = self.machine.position;
        let program = self.machine.program();
        let site = program.site(position.pc);
        let mut source = Source {
            name: program.source.path.rsplit('/').next().map(str::to_owned),
            path: None,
            source_reference: None,
        };
        match &self.path {
            Some(path) => source.path = Some(path.to_string_lossy().into_owned()),
            None => source.source_reference = Some(GENERATED_SOURCE),
        }
        let label = site.label.as_deref().unwrap_or("start");
        let name = format!("{label} at step {} {}", position.step, site.comments());
        let frame = StackFrame {
            id: 1,
            name: name.trim_end().to_owned(),
            source,
            line: numbering.to_client(site.line),
            column: 1,
        };
        ResponseBody::StackTrace {
            stack_frames: vec![frame],
            total_frames: 1,
        }
    }

    /// Returns the program's text, for a client that cannot read it from a file.
    pub fn source(&self) -> ResponseBody {
        let content = self.machine.program().source.blob.text().into_owned();
        ResponseBody::Source { content }
    }
}

fn reason_for_hit(hit: Hit) -> StopReason {
    if hit.is_on_cell {
        StopReason::DataBreakpoint
    } else {
        StopReason::Breakpoint
    }
}
