//! The test that is being debugged: its breakpoints, and the rules for where its run stops.

use std::io;
use std::path::PathBuf;

use hackbuild_formats::manifest::Op;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::runner_input::{Breakpoints, Condition, Hit, MOST_BREAKPOINTS, Side};
use hackbuild_formats::script::Variable;
use hackbuild_formats::vm;
use hackbuild_pipeline::{Launch, LiveProgram};
use hackbuild_project::Origin;

use super::protocol::{
    Breakpoint, Granularity, LineNumbering, ResponseBody, SetBreakpointsArguments,
    SetDataBreakpointsArguments, Source, StackFrame, StopReason,
};
use crate::debug::listing::Listing;
use crate::debug::machine::Machine;
use crate::plan::Plan;
use crate::report::DescribedResult;
use crate::session::Session;

/// The number of steps that the program runs before the adapter checks for a `pause` request.
const SLICE_STEPS: u64 = 3_000_000;

/// The `sourceReference` of the program's first file. The other files follow in order.
const FIRST_SOURCE: i64 = 1;
const LCL: Variable = Variable::Ram(1);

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
    /// The last of the line breakpoints is a temporary one while a step runs through a VM call.
    awaits_return: bool,
    /// The path of each file. It is `None` for the output of a frontend, which may not be on disk.
    paths: Vec<Option<PathBuf>>,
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
        let path = |source: &hackbuild_project::Source| match source.origin {
            Origin::Project => Some(plan.snapshot.project.root.join(&source.path)),
            Origin::Supplied | Origin::Generated | Origin::BuiltIn => None,
        };
        let paths = Listing(&launch.program).files().iter().map(path).collect();
        Ok(Self {
            machine: Machine::start(session, launch)?,
            described,
            running: None,
            failing_step,
            breakpoints: Breakpoints::default(),
            awaits_return: false,
            paths,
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
        if std::mem::take(&mut self.awaits_return) {
            self.breakpoints.lines.pop();
        }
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
            Some(_) if self.has_returned()? => Ok(Some(StopReason::Step)),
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

    /// Starts a run through the VM's next call or, with `leaves_function`, through the rest of the
    /// running function. Returns false if there is no such call, and so a plain step is wanted.
    pub fn run_to_return(&mut self, leaves_function: bool) -> io::Result<bool> {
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
        let is_caller = Condition(Side::Variable(LCL), Op::Eq, Side::Number(caller.locals));
        let address = linked.program.past_labels(caller.address + 1);
        self.breakpoints.lines.push((address, Some(is_caller)));
        self.awaits_return = true;
        self.resume(Direction::Forward);
        Ok(true)
    }

    fn has_returned(&mut self) -> io::Result<bool> {
        Ok(match self.breakpoints.lines.last() {
            Some(&(address, Some(Condition(_, _, Side::Number(locals))))) if self.awaits_return => {
                self.machine.position.pc == address && self.machine.read_cell(1)? == locals
            }
            _ => false,
        })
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
        let listing = self.machine.listing();
        let place = listing.place_of(pc);
        pc > 0 && place.is_some() && listing.place_of(pc - 1) == place
    }

    /// Replaces the line breakpoints of one file. Breakpoints in a file that is no part of the
    /// program are refused.
    pub fn set_breakpoints(
        &mut self,
        arguments: SetBreakpointsArguments,
        numbering: LineNumbering,
    ) -> ResponseBody {
        let file = self.file_of(&arguments.source);
        let listing = self.machine.listing();
        let mut placed = std::mem::take(&mut self.breakpoints.lines);
        let temporary = placed.pop_if(|_| self.awaits_return);
        placed.retain(|&(address, _)| listing.place_of(address).map(|(own, _)| own) != file);
        let mut breakpoints = Vec::new();
        for requested in arguments.breakpoints.unwrap_or_default() {
            let result = match file {
                None => Err("this is not the program that runs".to_owned()),
                // One place is kept for the temporary breakpoint.
                Some(_) if placed.len() + 1 == MOST_BREAKPOINTS => {
                    Err("there are too many breakpoints".to_owned())
                }
                Some(file) => {
                    let line = numbering.to_internal(requested.line);
                    place_breakpoint(listing, file, line, requested.condition.as_deref())
                }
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
        placed.extend(temporary);
        self.breakpoints.lines = placed;
        ResponseBody::Breakpoints { breakpoints }
    }

    /// Returns the position of the client's `source` among the program's files.
    fn file_of(&self, source: &Source) -> Option<usize> {
        let is_it = |(own, reference): (&Option<PathBuf>, i64)| match (own, &source.path) {
            (Some(own), Some(path)) => {
                dunce::canonicalize(own).ok() == dunce::canonicalize(path).ok()
            }
            (Some(_), None) => false,
            (None, _) => source.source_reference == Some(reference),
        };
        self.paths.iter().zip(FIRST_SOURCE..).position(is_it)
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

    /// The Hack CPU has no call stack, so there is a single frame, whose name gives the nearest label
    /// and comments. The VM has a frame for each call. The first frame also gives the current step.
    pub fn stack_trace(&mut self, numbering: LineNumbering) -> io::Result<ResponseBody> {
        let calls = self.machine.call_stack()?;
        let position = self.machine.position;
        let mut frames = Vec::new();
        let mut add = |name: String, (file, line): (usize, u32)| {
            frames.push(StackFrame {
                id: frames.len() as u32 + 1,
                name,
                source: self.client_source(file),
                line: numbering.to_client(line),
                column: 1,
            });
        };
        match self.machine.program() {
            LiveProgram::Hack(program) => {
                let site = program.site(position.pc);
                let label = site.label.as_deref().unwrap_or("start");
                let name = format!("{label} at step {} {}", position.step, site.comments());
                add(name.trim_end().to_owned(), (0, site.line));
            }
            LiveProgram::Vm(linked) => {
                for (depth, call) in calls.iter().enumerate() {
                    let site = linked.site(call.address);
                    let mut name = site.function.unwrap_or_else(|| "start".into());
                    if depth == 0 {
                        name += &format!(" at step {}", position.step);
                    }
                    let file = linked.files.iter().position(|file| file.path == site.file);
                    add(name, (file.unwrap_or(0), site.line));
                }
            }
        }
        Ok(ResponseBody::StackTrace {
            total_frames: frames.len(),
            stack_frames: frames,
        })
    }

    fn client_source(&self, file: usize) -> Source {
        let shown = &self.machine.listing().files()[file].path;
        let path = self.paths[file].as_ref();
        Source {
            name: shown.rsplit('/').next().map(str::to_owned),
            path: path.map(|path| path.to_string_lossy().into_owned()),
            source_reference: path.is_none().then_some(FIRST_SOURCE + file as i64),
        }
    }

    /// Returns the text of a file, for a client that cannot read that file from the disk.
    pub fn source(&self, reference: Option<i64>) -> Option<ResponseBody> {
        let position = reference.map_or(Some(0), |number| number.checked_sub(FIRST_SOURCE))?;
        let file = self
            .machine
            .listing()
            .files()
            .get(usize::try_from(position).ok()?)?;
        let content = file.blob.text().into_owned();
        Some(ResponseBody::Source { content })
    }
}

/// A breakpoint on a line without code moves down to the next line that has code.
fn place_breakpoint(
    listing: Listing,
    file: usize,
    requested_line: u32,
    condition: Option<&str>,
) -> Result<PlacedBreakpoint, String> {
    let (address, line) = listing
        .code_from(file, requested_line)
        .ok_or("no instruction follows")?;
    let condition = condition.filter(|text| !text.trim().is_empty());
    Ok(PlacedBreakpoint {
        address,
        line,
        condition: condition
            .map(|text| listing.read_condition(text))
            .transpose()?,
    })
}

fn reason_for_hit(hit: Hit) -> StopReason {
    if hit.is_on_cell {
        StopReason::DataBreakpoint
    } else {
        StopReason::Breakpoint
    }
}
