//! A live run of a program that can move forwards and backwards.
//!
//! While it runs, the runner process forks from time to time and leaves the fork waiting as a
//! checkpoint. To go back, the machine returns to a checkpoint and replays from there with the same
//! key presses and edits. It therefore needs to know nothing about the state that the Sail model keeps.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use hackbuild_engine::exec::InteractiveProcess;
use hackbuild_formats::profile::{HEAP, KEYBOARD};
use hackbuild_formats::runner_input::{self, Breakpoints, Hit, Position, Request};
use hackbuild_formats::script::Variable;
use hackbuild_formats::vm::Frame;
use hackbuild_pipeline::{Launch, LiveProgram};

use super::listing::Listing;
use crate::session::Session;

/// The smallest number of steps between two regular checkpoints.
const MIN_CHECKPOINT_INTERVAL: u64 = 3_000_000;

/// In a long run, the interval between checkpoints grows to the steps so far divided by this
/// number. That bounds both the time of a step back and the number of waiting processes.
const CHECKPOINT_INTERVAL_DIVISOR: u64 = 64;

/// A long replay makes an extra checkpoint this many steps before its end, because one step back is
/// usually followed by more.
const REPLAY_MARGIN: u64 = 200_000;

const KEY: Variable = Variable::Ram(KEYBOARD);

/// What a run does when it reaches a breakpoint.
#[derive(Clone, Copy, PartialEq)]
enum OnHit {
    Stop,
    /// The run goes on to its end, and reports the last breakpoint that it passed.
    Continue,
}

/// The runner's reply to a command, apart from its new position.
struct RunnerReply {
    /// The contents of the RAM cells that the command asked for.
    cells: Vec<i64>,
    /// The command's own result: an encoded [`Hit`], or whether a checkpoint was made.
    result: u64,
}

pub struct Machine<'a> {
    session: &'a Session,
    launch: Launch,
    runner: InteractiveProcess,
    /// The current step and registers.
    pub position: Position,
    /// The machine never goes back past this step. If a script loads several programs, this is the
    /// step at which it loads the program that is being shown.
    pub first_step: u64,
    /// The number of waiting checkpoints. On a system that cannot fork there are none, and every
    /// replay starts from the beginning.
    checkpoint_count: usize,
    /// The step at which the next regular checkpoint is due.
    next_checkpoint: u64,
    /// The values that the user has set at each step, so that a replay can set them again. A key
    /// press is an edit of the keyboard's cell.
    edits: BTreeMap<u64, BTreeMap<Variable, i64>>,
}

impl<'a> Machine<'a> {
    /// Starts a runner process, and leaves it before the first instruction of the program.
    pub fn start(session: &'a Session, launch: Launch) -> io::Result<Self> {
        let runner = session.start(&launch)?;
        let mut machine = Self {
            session,
            launch,
            runner,
            position: Position::default(),
            first_step: 0,
            checkpoint_count: 0,
            next_checkpoint: 0,
            edits: BTreeMap::new(),
        };
        machine.read_initial_position()?;
        machine.make_checkpoint()?;
        if machine.launch.is_last_of_several {
            // Only a run to the end of the test tells at which step the last program was loaded.
            machine.seek(machine.launch.steps)?;
            machine.first_step = machine.position.loaded_at;
            machine.seek(machine.first_step)?;
        }
        Ok(machine)
    }

    /// Returns the cells of RAM that the user has set as the inputs of a run, which are those set
    /// before the first step or after the program's end.
    pub fn inputs(&self) -> Vec<(Variable, i64)> {
        let last_step = self.position.ending.map(|_| self.position.step);
        let steps = [self.first_step].into_iter().chain(last_step);
        let edits = steps.filter_map(|step| self.edits.get(&step)).flatten();
        let is_input = |(variable, _): &(Variable, i64)| {
            matches!(variable, Variable::Ram(_)) && *variable != KEY
        };
        edits
            .map(|(&variable, &value)| (variable, value))
            .filter(is_input)
            .collect()
    }

    /// Returns whether the user has set a value or pressed a key at any step of this run.
    pub fn is_edited(&self) -> bool {
        self.edits.values().any(|edits| !edits.is_empty())
    }

    /// Replaces this machine with a new run of the same program, in which `inputs` are set.
    pub fn restart(&mut self, inputs: Vec<(Variable, i64)>) -> io::Result<()> {
        *self = Self::start(self.session, self.launch.clone())?;
        inputs
            .into_iter()
            .try_for_each(|(variable, value)| self.set(variable, value))
    }

    pub fn program(&self) -> &LiveProgram {
        &self.launch.program
    }

    pub fn listing(&self) -> Listing<'_> {
        Listing(self.program())
    }

    /// Returns the VM's call stack, with the running function first. The Hack CPU has no such stack.
    pub fn call_stack(&mut self) -> io::Result<Vec<Frame>> {
        let LiveProgram::Vm(linked) = self.program().clone() else {
            return Ok(Vec::new());
        };
        Ok(linked
            .program
            .call_stack(self.position.pc, &self.read(0..HEAP)?))
    }

    /// Returns the contents of a range of RAM.
    pub fn read(&mut self, addresses: Range<u16>) -> io::Result<Vec<i64>> {
        let count = addresses.len();
        let reply = self.exchange(&Request::Read(addresses).bytes(), count)?;
        Ok(reply.cells)
    }

    pub fn read_cell(&mut self, address: u16) -> io::Result<i64> {
        Ok(self.read(address..address + 1)?[0])
    }

    /// Sets a register or a cell at the current step. A key press discards the key presses at later
    /// steps, and any other edit discards the other edits at later steps.
    pub fn set(&mut self, variable: Variable, value: i64) -> io::Result<()> {
        self.forget_later_edits(variable == KEY);
        self.edits
            .entry(self.position.step)
            .or_default()
            .insert(variable, value);
        self.apply_edits()
    }

    /// Makes `code` the key that is held from the current step on. Nothing is recorded if that is
    /// the key which was pressed last, so a key that a script holds stays held.
    pub fn hold_key(&mut self, code: i64) -> io::Result<()> {
        self.forget_later_edits(true);
        let mut so_far = self.edits.range(..=self.position.step).rev();
        if so_far.find_map(|(_, edits)| edits.get(&KEY)).unwrap_or(&0) == &code {
            return Ok(());
        }
        self.set(KEY, code)
    }

    /// Discards the key presses after the current step if `of_keys` is set, and otherwise discards
    /// the other edits after that step.
    fn forget_later_edits(&mut self, of_keys: bool) {
        for (_, edits) in self.edits.range_mut(self.position.step + 1..) {
            edits.retain(|&variable, _| (variable == KEY) != of_keys);
        }
    }

    /// Moves forwards or backwards to `step`, or to the end of the program if that comes first.
    pub fn seek(&mut self, step: u64) -> io::Result<()> {
        let step = step.max(self.first_step);
        let no_breakpoints = Breakpoints::default();
        if step < self.position.step {
            self.rewind(step)?;
            if step - self.position.step > 2 * REPLAY_MARGIN {
                self.run(step - REPLAY_MARGIN, &no_breakpoints)?;
                self.make_checkpoint()?;
            }
        }
        self.run(step, &no_breakpoints)?;
        Ok(())
    }

    /// Runs forwards to the step `until`, or to the first breakpoint that is hit.
    pub fn run(&mut self, until: u64, breakpoints: &Breakpoints) -> io::Result<Option<Hit>> {
        self.advance(until, breakpoints, OnHit::Stop)
    }

    /// Moves back to the last breakpoint that was hit since the previous checkpoint. If none was
    /// hit, this moves back to that checkpoint, and the caller can call it again to search further.
    pub fn run_back(&mut self, breakpoints: &Breakpoints) -> io::Result<Option<Hit>> {
        let end = self.position.step;
        if end == self.first_step {
            return Ok(None);
        }
        self.rewind(end - 1)?;
        // The checkpoint may be older than `first_step`, in which case this moves up to that step.
        self.seek(self.position.step)?;
        let start = self.position.step;
        let hit = self.advance(end, breakpoints, OnHit::Continue)?;
        self.seek(hit.map_or(start, |hit| hit.step))?;
        Ok(hit)
    }

    /// Runs forwards, pausing the runner at each recorded edit and at each checkpoint that is
    /// due. Returns the latest breakpoint hit.
    fn advance(
        &mut self,
        until: u64,
        breakpoints: &Breakpoints,
        on_hit: OnHit,
    ) -> io::Result<Option<Hit>> {
        let mut last_hit = None;
        while self.position.step < until && !self.position.has_ended() {
            let mut pause_at = until.min(self.next_checkpoint);
            if let Some((&step, _)) = self.edits.range(self.position.step + 1..).next() {
                pause_at = pause_at.min(step);
            }
            let request = Request::Run {
                from: self.position.step,
                until: pause_at,
                breakpoints,
                stops: on_hit == OnHit::Stop,
            };
            if let Some(hit) = Hit::read(self.send(&request)?) {
                last_hit = Some(hit);
            }
            self.apply_edits()?;
            if self.position.step >= self.next_checkpoint {
                self.make_checkpoint()?;
            }
            if on_hit == OnHit::Stop && last_hit.is_some() {
                break;
            }
        }
        Ok(last_hit)
    }

    /// Returns to the latest checkpoint at or before `step`.
    fn rewind(&mut self, step: u64) -> io::Result<()> {
        while self.position.step > step {
            if self.checkpoint_count > 0 {
                self.checkpoint_count -= 1;
                self.send(&Request::Leave)?;
            } else {
                self.runner = self.session.start(&self.launch)?;
                self.read_initial_position()?;
            }
        }
        // Returning to a checkpoint uses it up, so it has to be made again.
        self.make_checkpoint()?;
        self.apply_edits()
    }

    fn make_checkpoint(&mut self) -> io::Result<()> {
        let has_forked = self.send(&Request::Keep)? != 0;
        if has_forked {
            self.checkpoint_count += 1;
        }
        let step = self.position.step;
        let interval = MIN_CHECKPOINT_INTERVAL.max(step / CHECKPOINT_INTERVAL_DIVISOR);
        self.next_checkpoint = step + interval;
        Ok(())
    }

    /// Sets the values that the user has set at the current step.
    fn apply_edits(&mut self) -> io::Result<()> {
        for (variable, value) in self
            .edits
            .get(&self.position.step)
            .cloned()
            .unwrap_or_default()
        {
            self.send(&Request::Set(variable, value))?;
        }
        Ok(())
    }

    /// A new runner reports its position once, before it has received any command.
    fn read_initial_position(&mut self) -> io::Result<()> {
        self.exchange(&[], 0)?;
        Ok(())
    }

    /// Sends a request that reads no RAM, and returns its result.
    fn send(&mut self, request: &Request) -> io::Result<u64> {
        Ok(self.exchange(&request.bytes(), 0)?.result)
    }

    /// Sends a command and reads the reply, which is `cell_count` RAM cells and then the position.
    fn exchange(&mut self, command: &[u8], cell_count: usize) -> io::Result<RunnerReply> {
        let reply_bytes = (cell_count + Position::CELLS) * size_of::<i64>();
        let mut cells = runner_input::cells(&self.runner.ask(command, reply_bytes)?);
        let tail = cells.last_chunk().expect("a reply ends with a position");
        let (position, result) = Position::read(tail);
        self.position = position;
        cells.truncate(cell_count);
        Ok(RunnerReply { cells, result })
    }
}
