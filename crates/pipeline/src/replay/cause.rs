//! The `cause` stage repeats a failed run, and traces each wrong cell back to the lines that wrote
//! it. Only a test that has failed gets this stage.

use hackbuild_engine::dependencies;
use hackbuild_engine::graph::{Fault, Stage};
use hackbuild_formats::profile::{self, HEAP, KEYBOARD};
use hackbuild_formats::record::Stop;
use hackbuild_formats::runner_input::{Instrumentation, MemoryWrite, Observations, Watchpoint};
use hackbuild_formats::script::{Command, Script, Variable};
use serde::Serialize;

use super::rom_writes::RomWrites;
use super::wrong_row::RowContext;
use super::{CauseRequest, Finished, Rerun, RunKind};
use crate::assemble::Assembled;
use crate::cc::Executable;
use crate::environment::{Context, Environment, Handle, Needs, Resolved, StageInfo};
use crate::result::{
    Cause, CellHistory, CellValue, Location, Memory, Site, StackTop, Stopped, StrayJump, Tested,
    Write,
};
use crate::runner::judge;
use crate::vm::wrong_command::{self, FailedRun};

/// How many wrong cells get a history.
const MAX_HISTORIES: usize = 4;

/// How many variables, and how many of a script's inputs, a cause keeps.
pub(super) const MAX_VARIABLES: usize = 16;

/// How many words from the top of the stack a cause keeps.
const STACK_WORDS: i64 = 6;

/// The address of a program's first variable. The cells below it are the VM's pointers.
const FIRST_VARIABLE: u16 = 16;

/// Gives the result of a failed test again, with the cause of the failure added.
#[derive(Serialize)]
pub struct FindCause(pub Finished<Rerun>);

dependencies! {
    /// The runners of the two machines.
    pub struct CauseInputs in Environment {
        cpu: Handle<Executable>,
        vm: Handle<Executable>,
    }
}

impl Stage<Environment> for FindCause {
    type Inputs = CauseInputs;
    type Output = Tested;

    fn info(&self) -> StageInfo {
        StageInfo {
            name: Some("cause"),
            cost: 1,
            needs: Needs::NOTHING,
        }
    }

    fn run(&self, runners: Resolved<CauseInputs>, context: &Context) -> Result<Tested, Stopped> {
        let rerun = &*self.0.rerun;
        let request = rerun.cause_request.as_ref();
        let request = request.expect("this stage is planned only for a run that asks for it");
        let investigation = Investigation::new(rerun, request);
        let mut cause = investigation.run(&runners.cpu, context)?;
        if !rerun.program.vm_sources.is_empty()
            && let Some(sets) = first_sets(rerun)
        {
            let run = FailedRun {
                program: &rerun.program,
                sets: &sets,
                steps: rerun.steps,
            };
            cause.wrong_command = wrong_command::find(&run, &runners.cpu, &runners.vm, context)?;
        }
        let mut tested = (*self.0.tested).clone();
        tested.result.set_cause(cause);
        tested
            .result
            .add_warnings(investigation.rom_writes.warning());
        Ok(tested)
    }
}

/// Returns what the test set before the first step, unless it went on to change the machine later.
fn first_sets(rerun: &Rerun) -> Option<Vec<(Variable, i16)>> {
    let script = match &rerun.kind {
        RunKind::Script(script, _) => &script.runnable.script,
        RunKind::Program(inputs) | RunKind::Case { inputs, .. } => {
            return Some(
                inputs
                    .iter()
                    .map(|&(variable, value)| (variable, value as i16))
                    .collect(),
            );
        }
    };
    let row = rerun.cause_request.as_ref()?.row.as_ref();
    let mut sets = Vec::new();
    let mut has_ticked = false;
    for statement in script
        .walk()
        .take(row.map_or(usize::MAX, |row| row.output_statement))
    {
        match statement.command {
            Command::Set(..) | Command::Load(_) | Command::ResetRam if has_ticked => return None,
            Command::Set(Variable::Pc, 0) => {}
            Command::Set(variable, value) => sets.push((variable, value)),
            Command::ResetRam => sets.clear(),
            Command::Tick => has_ticked = true,
            _ => {}
        }
    }
    Some(sets)
}

/// What is known about a failed run before it is repeated.
struct Investigation<'a> {
    rerun: &'a Rerun,
    request: &'a CauseRequest,
    program: &'a Assembled,
    script: Option<&'a Script>,
    row: Option<RowContext<'a>>,
    rom_writes: RomWrites,
    /// The wrong cells whose writes the runner is to record.
    watches: Vec<Watchpoint>,
    /// Whether the script put a key in the keyboard's cell. If so, the runner also records the
    /// writes to that cell, in a watch that follows all of `watches`.
    watches_keyboard: bool,
}

impl<'a> Investigation<'a> {
    fn new(rerun: &'a Rerun, request: &'a CauseRequest) -> Self {
        let script = match &rerun.kind {
            RunKind::Script(script, _) => Some(&*script.runnable.script),
            _ => None,
        };
        let row = match (script, &request.row) {
            (Some(script), Some(wrong)) => Some(RowContext::new(script, wrong)),
            _ => None,
        };

        let mut watches = Vec::<Watchpoint>::new();
        for cell in &request.wrong_cells {
            // The program is not to blame for a value that the script set after the last tick.
            let variable = Variable::Ram(cell.address);
            let is_set_by_script = row
                .as_ref()
                .is_some_and(|row| row.set_after_ticks(variable).is_some());
            let is_watched = watches.iter().any(|watch| watch.address == cell.address);
            if watches.len() < MAX_HISTORIES && !is_set_by_script && !is_watched {
                watches.push(*cell);
            }
        }
        Self {
            rerun,
            request,
            program: &rerun.program,
            script,
            rom_writes: RomWrites::of(rerun),
            watches,
            watches_keyboard: row.as_ref().is_some_and(RowContext::sets_keyboard),
            row,
        }
    }

    fn run(&self, runner: &Executable, context: &Context) -> Result<Cause, Fault> {
        let observation = self
            .rerun
            .observe(None, self.instrumentation(), runner, context)?;
        let record = &observation.record;
        let observations = observation.decode()?;

        let first_watch = self.watches.first();
        let explains_first_cell =
            first_watch.is_some() && first_watch == self.request.wrong_cells.first();
        let mut cause = Cause {
            program: self.program.source.path.clone(),
            stray_jump: self.stray_jump(&observations),
            overwritten_key: self.overwritten_key(&observations),
            histories: Vec::new(),
            explains_first_cell,
            culprit: None,
            memory: self.memory(observations.ram),
            registers: None,
            ending: None,
            row_inputs: Vec::new(),
            missing_ticks: None,
            wrong_command: None,
        };
        for index in 0..self.watches.len() {
            cause.histories.push(self.history(&observations, index));
        }
        if explains_first_cell && self.request.wants_culprit {
            cause.culprit = self.culprit(&cause.histories[0], &observations);
        }
        if let RunKind::Case {
            case, has_ended, ..
        } = &self.rerun.kind
        {
            cause.registers = Some(judge::registers(&record.state, self.program));
            if !has_ended {
                cause.ending = judge::bad_ending(record, self.program, case.limit_setting.clone());
            }
        }
        if let Some(row) = &self.row {
            cause.row_inputs = row.inputs(self.program);
            // Extra ticks mean nothing if a fault cut them short.
            if matches!(record.state.stop, Stop::Done | Stop::Outside) {
                cause.missing_ticks = row.missing_ticks(&observations);
            }
        }
        Ok(cause)
    }

    /// Returns what the runner is to record while it repeats the run.
    fn instrumentation(&self) -> Instrumentation {
        let mut instrumentation = Instrumentation {
            last_step: self.rerun.last_step(),
            ram_words: HEAP,
            watches: self.watches.clone(),
            ..Instrumentation::default()
        };
        if self.watches_keyboard {
            instrumentation.watches.push(Watchpoint {
                address: KEYBOARD,
                expected: None,
            });
        }
        for program in self.rerun.programs() {
            let labels = program.names().labels.iter();
            instrumentation
                .labels
                .push(labels.map(|&(address, _)| address).collect());
        }
        if let Some(row) = &self.row {
            instrumentation.more_ticks = row.extra_ticks();
            instrumentation.row = row.columns().collect();
        }
        instrumentation
    }

    fn site(&self, address: u16) -> Site {
        let site = self.program.site(address);
        match self.rom_writes.replacement_text(address) {
            Some(source) => Site {
                source,
                comment: None,
                vm_command: None,
                ..site
            },
            None => site,
        }
    }

    fn write(&self, store: MemoryWrite) -> Write {
        Write {
            step: store.step,
            cell: self.program.cell(store.address),
            value: store.value,
            site: self.site(store.pc),
        }
    }

    /// `index` is the position of the cell in `self.watches`.
    fn history(&self, observations: &Observations, index: usize) -> CellHistory {
        let address = self.watches[index].address;
        let stores = observations.writes(index);
        let last_write_step = stores.last().map_or(0, |store| store.step);
        let is_set = |script: &Script| {
            let mut variables = script.set_variables();
            variables.any(|variable| variable == Variable::Ram(address))
        };

        let mut misplaced = None;
        if let Some(store) = observations.writes_elsewhere(index).pop()
            && store.step > last_write_step
            // Every program writes zeros, so a zero in another cell is no evidence.
            && store.value != 0
            // Translated code copies each value through the stack, so the value is bound to be elsewhere.
            && !self.program.uses_vm_stack()
            && !self.is_right_column(store.address)
        {
            misplaced = Some(self.write(store));
        }
        CellHistory {
            cell: self.program.cell(address),
            writes: stores.into_iter().map(|store| self.write(store)).collect(),
            starts_at_reset: self.row.as_ref().is_some_and(|row| row.follows_reset),
            starts_at_set: self.script.is_some_and(is_set),
            misplaced,
        }
    }

    /// Returns whether the wrong row has a column for this cell, and that column is as expected.
    fn is_right_column(&self, address: u16) -> bool {
        let Some(row) = &self.row else {
            return false;
        };
        let wrong_cells = &self.request.wrong_cells;
        row.columns().any(|column| column == Variable::Ram(address))
            && wrong_cells.iter().all(|wrong| wrong.address != address)
    }

    /// Returns the line to blame for the first watched cell, whose history is `history`. No line is
    /// blamed for an instruction that the script replaces.
    fn culprit(&self, history: &CellHistory, observations: &Observations) -> Option<Location> {
        let mut write = observations.writes(0).pop();
        if write.is_none() && history.misplaced.is_some() {
            write = observations.writes_elsewhere(0).pop();
        }
        let address = write.map_or(observations.pc, |write| write.pc);
        if self.rom_writes.contains(address) {
            return None;
        }
        let line = self.program.site(address).line;
        Some(Location::of_line(&self.program.source, line))
    }

    fn stray_jump(&self, observations: &Observations) -> Option<StrayJump> {
        let (step, (from, target)) = observations.stray_jump()?;
        // A script may make up a return address. In a program without labels, such as an image,
        // every jump would look stray.
        let is_made_up = self
            .script
            .is_some_and(|script| script.sets_a_cell_to(target));
        if is_made_up || self.program.names().labels.is_empty() {
            return None;
        }
        Some(StrayJump {
            step,
            site: self.site(from),
            target,
        })
    }

    /// A loop over the screen that goes one word too far overwrites the key.
    fn overwritten_key(&self, observations: &Observations) -> Option<Write> {
        if !self.watches_keyboard {
            return None;
        }
        let store = observations.writes(self.watches.len()).pop()?;
        Some(self.write(store))
    }

    /// `ram` is the memory below the heap.
    fn memory(&self, ram: &[i64]) -> Memory {
        let mut memory = Memory::default();
        for &(address, _) in &self.program.names().cells {
            let value = || CellValue {
                cell: self.program.cell(address),
                value: ram[usize::from(address)],
            };
            if address < FIRST_VARIABLE {
                if self.row.is_some() {
                    memory.pointers.push(value());
                }
            } else if address < HEAP {
                if memory.variables.len() < MAX_VARIABLES {
                    memory.variables.push(value());
                } else {
                    memory.omitted_variables += 1;
                }
            }
        }

        let stack_base = i64::from(profile::STACK);
        let stack_pointer = ram[0];
        let has_words = stack_base < stack_pointer && stack_pointer <= i64::from(HEAP);
        if self.program.uses_vm_stack() && has_words {
            let start = (stack_pointer - STACK_WORDS).max(stack_base);
            memory.stack = Some(StackTop {
                words: ram[start as usize..stack_pointer as usize].to_vec(),
                top_address: stack_pointer - 1,
            });
        }
        memory
    }
}
