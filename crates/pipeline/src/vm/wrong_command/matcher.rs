//! Follows the VM's steps through the CPU's steps, up to the first command that has no counterpart.

use std::collections::HashMap;

use hackbuild_formats::profile::HEAP;
use hackbuild_formats::vm::{Command, FRAME_CELLS, Operation};

use super::jumps::{JumpCheck, Labels};
use super::state::{Agreement, Effect, Stores};
use super::{CpuStep, LCL, SP};
use crate::assemble::Assembled;
use crate::result::{CellDifference, WrongCommand, WrongEffect};
use crate::vm::LinkedVm;
use crate::vm::run::TracedStep;

/// An optimising translator is recognised if it fuses at most this many commands.
const LOOKAHEAD: usize = 12;

/// A doubt about a jump ends once this many further commands have had their effects.
const DOUBT_COMMANDS: usize = 6;

/// The most instructions that may lie between two changes of the VM's memory.
const QUIET_STEPS: usize = 400;

/// The most cells that a report lists.
const MOST_DIFFERENCES: usize = 8;

pub(super) struct Matcher<'a> {
    program: &'a Assembled,
    vm: &'a LinkedVm,
    labels: &'a Labels<'a>,
    agreement: Agreement<'a>,
    /// The CPU's steps after the agreement.
    rest: &'a [CpuStep],
    /// A recent jump that may have been wrong, and for how many more commands that matters. There is
    /// no command to blame if the jump could not be checked.
    doubt: Option<(Option<WrongCommand>, usize)>,
    /// The calls that pushed a strange return address, by the cell that holds that address.
    strange_calls: HashMap<u16, WrongCommand>,
    /// The first call that came back into another function than its own. The code there may be the
    /// same for a long while, so this call is to blame for any later difference.
    strayed_call: Option<WrongCommand>,
}

enum Search {
    /// The CPU had the effect after this many steps, which made these stores. If the CPU stored a
    /// wrong result before the right result, the differences describe that wrong result.
    Found(usize, Stores, Vec<CellDifference>),
    /// The CPU came no closer than these differences, with these stores.
    Missed(Vec<CellDifference>, Stores),
}

impl<'a> Matcher<'a> {
    pub fn new(
        program: &'a Assembled,
        vm: &'a LinkedVm,
        labels: &'a Labels<'a>,
        ram: Vec<i16>,
        cpu_steps: &'a [CpuStep],
    ) -> Self {
        Self {
            program,
            vm,
            labels,
            agreement: Agreement::new(program, vm, ram),
            rest: cpu_steps,
            doubt: None,
            strange_calls: HashMap::new(),
            strayed_call: None,
        }
    }

    /// Returns the first of the VM's `steps` that the CPU carried out wrongly, if that can be told.
    /// A command that the CPU began after `last_step` cannot have caused the failure.
    pub fn find(mut self, mut steps: &[TracedStep], last_step: u64) -> Option<WrongCommand> {
        // The last command, if it stored a wrong result before the right result appeared.
        let mut corrected = None;
        loop {
            let step = steps.first()?;
            let command = self.command(step)?;
            if self.rest.first()?.step > last_step {
                return None;
            }
            let mut effect = self.agreement.no_effect();
            effect.add(step, command);
            match self.search(&effect, command) {
                Search::Found(length, stores, passed) => {
                    corrected =
                        (!passed.is_empty()).then(|| self.blame(step, WrongEffect::Cells(passed)));
                    if let Some(wrong) = self.accept(step, &effect, length, &stores) {
                        return Some(wrong);
                    }
                    steps = &steps[1..];
                }
                Search::Missed(differences, stores) => {
                    if self.strayed_call.is_some() {
                        return self.strayed_call;
                    } else if let Some((suspect, _)) = self.doubt.take() {
                        return suspect;
                    }
                    // If a `neg` or a `not` seems to have no code, its code is what made the wrong
                    // result of the last command look right.
                    let is_unary = matches!(
                        command,
                        Command::Arithmetic(Operation::Neg | Operation::Not)
                    );
                    let is_stored = |each: &CellDifference| {
                        stores.iter().any(|&(cell, _)| cell == each.cell.address)
                    };
                    if is_unary && corrected.is_some() && !differences.iter().any(is_stored) {
                        return corrected;
                    }
                    match self.skip(steps, &differences, &stores) {
                        // Locals that are written before they are read need no zeros.
                        Some(count) if matches!(command, Command::Function(..)) => {
                            steps = &steps[count..]
                        }
                        Some(_) => return None,
                        None => return self.blame_for_cells(steps, differences),
                    }
                }
            }
        }
    }

    /// Returns the command of a step that had its effect on the VM. A `return` to an address that a
    /// script has made up is refused only after it has had its effect.
    fn command(&self, step: &TracedStep) -> Option<&'a Command> {
        let command = &self.vm.program.at(step.address)?.command;
        (step.after.is_some() || *command == Command::Return).then_some(command)
    }

    /// Looks for the first moment at which the CPU has had the `effect` that ends with `command`.
    fn search(&self, effect: &Effect, command: &Command) -> Search {
        let result_cell = effect.stack_pointer().wrapping_sub(1);
        let is_arithmetic = matches!(command, Command::Arithmetic(_));
        let mut stores = Stores::new();
        let mut closest = (Vec::<CellDifference>::new(), Stores::new());
        let mut best_score = None;
        let mut is_still_closest = false;
        let mut length = 0;
        loop {
            let differences = self.agreement.differences(effect, &stores);
            let has_stored = |cell| stores.iter().any(|&(address, _)| address == cell);
            let next = self.rest[length..]
                .iter()
                .take(QUIET_STEPS)
                .position(|step| step.store.is_some());
            if differences.is_empty() {
                // The cell of the result may be right only by chance, or only until a comparison
                // replaces the value that it stores first.
                let later = self.rest[length..].iter().take(QUIET_STEPS);
                let is_overwritten = later
                    .filter_map(|step| Some((step.store?, step.is_constant)))
                    .find(|&(store, _)| store.0 == result_cell || store.0 == SP)
                    .is_some_and(|((cell, _), is_constant)| {
                        cell == result_cell
                            && (!has_stored(cell) || (is_constant && is_comparison(command)))
                    });
                if !(is_arithmetic && is_overwritten) {
                    let (mut passed, stored) = closest;
                    let is_wrong_result = matches!(&passed[..], [only] if only.cell.address == result_cell)
                        && stored.iter().any(|&(cell, _)| cell == result_cell);
                    passed.retain(|_| is_arithmetic && is_wrong_result);
                    return Search::Found(length, stores, passed);
                }
            } else {
                let unwritten = differences
                    .iter()
                    .filter(|each| !has_stored(each.cell.address));
                let score = Some((
                    differences.len(),
                    if is_arithmetic { unwritten.count() } else { 0 },
                ));
                // A higher stack after a `pop` is the work of the next `push`.
                let has_pushed = matches!(command, Command::Pop(..))
                    && matches!(stores.last(), Some(&(SP, top)) if Some(top) > self.agreement.cell(SP));
                is_still_closest = best_score.is_none()
                    || score < best_score
                    || (is_still_closest && score == best_score && !has_pushed);
                if is_still_closest {
                    best_score = score;
                    closest = (differences, stores.clone());
                }
            }
            // Such a store belongs to a later command, which may reach the wanted state by chance.
            let is_of_later_command =
                |skipped: usize| match (self.rest[length + skipped].store, command) {
                    (Some((cell, _)), Command::Arithmetic(_)) => cell >= HEAP,
                    (Some((SP, top)), Command::IfGoto(_)) => Some(top) > self.agreement.cell(SP),
                    _ => false,
                };
            match next {
                Some(skipped)
                    if stores.len() < 2 * effect.store_count + 12
                        && !is_of_later_command(skipped) =>
                {
                    length += skipped + 1;
                    stores.extend(self.rest[length - 1].store);
                }
                _ => return Search::Missed(closest.0, closest.1),
            }
        }
    }

    /// Moves past a command whose effect the CPU had. Returns the command if it then jumped wrongly.
    fn accept(
        &mut self,
        step: &TracedStep,
        effect: &Effect,
        length: usize,
        stores: &Stores,
    ) -> Option<WrongCommand> {
        let frame = |agreement: &Agreement| {
            agreement
                .cell(LCL)
                .unwrap_or_default()
                .cast_unsigned()
                .wrapping_sub(FRAME_CELLS)
        };
        let old_frame = frame(&self.agreement);
        let return_address = self.agreement.cell(old_frame).map(i16::cast_unsigned);
        self.agreement.advance(effect, stores);
        if let Some((_, commands)) = &mut self.doubt
            && effect.store_count > 0
        {
            *commands -= 1;
        }
        self.doubt.take_if(|(_, commands)| *commands == 0);

        let command = self.command(step)?;
        let mut check = JumpCheck::Right;
        if command.is_of_project_8() {
            let changes_memory = |step: &CpuStep| {
                step.store
                    .is_some_and(|store| self.agreement.is_changed_by(store))
            };
            let quiet = self.rest[length..].iter().take(QUIET_STEPS);
            let path =
                &self.rest[..length + quiet.take_while(|step| !changes_memory(step)).count()];
            check = match (command, step.after, return_address) {
                (Command::Return, _, Some(address)) => {
                    check_return(address, &path[length.saturating_sub(1)..])
                }
                (_, Some((next, _)), _) => self.labels.check(step.address, next, path),
                _ => JumpCheck::Right,
            };
            if let Command::Call(..) = command {
                self.check_return_address(step, frame(&self.agreement), path);
            }
        }
        match check {
            JumpCheck::Wrong(effect) => return Some(self.blame(step, effect)),
            JumpCheck::Suspect(effect) => {
                self.doubt = Some((Some(self.blame(step, effect)), DOUBT_COMMANDS))
            }
            JumpCheck::Unknown if self.doubt.is_none() => self.doubt = Some((None, DOUBT_COMMANDS)),
            JumpCheck::Unknown | JumpCheck::Right => {}
        }
        if *command == Command::Return
            && let Some(call) = self.strange_calls.remove(&old_frame)
        {
            let reached = return_address.and_then(|address| self.labels.function_around(address));
            if reached.is_some_and(|function| Some(function) != call.site.function.as_deref()) {
                self.strayed_call.get_or_insert_with(|| call.clone());
            }
            self.doubt = Some((Some(call), DOUBT_COMMANDS));
        }
        self.rest = &self.rest[length..];
        None
    }

    /// Notes a call whose return address, in the cell `frame`, follows none of the call's own jumps.
    fn check_return_address(&mut self, step: &TracedStep, frame: u16, path: &[CpuStep]) {
        let address = self
            .agreement
            .cell(frame)
            .unwrap_or_default()
            .cast_unsigned();
        if !path.iter().any(|step| step.pc + 1 == address) {
            let effect = WrongEffect::WrongReturnAddress(self.program.site(address));
            self.strange_calls.insert(frame, self.blame(step, effect));
        }
    }

    /// Looks for a later state of the VM that the CPU does reach, and moves on to that state. Returns
    /// the number of commands up to it. `differences` and `stores` are those of the first command.
    fn skip(
        &mut self,
        steps: &[TracedStep],
        differences: &[CellDifference],
        stores: &Stores,
    ) -> Option<usize> {
        let first = self.command(&steps[0])?;
        let is_wrong_result = |difference: &CellDifference| {
            let is_stored = stores
                .iter()
                .any(|&(cell, _)| cell == difference.cell.address);
            is_stored && (!is_comparison(first) || matches!(difference.found, Some(0 | -1)))
        };
        let mut effect = self.agreement.no_effect();
        for (position, step) in steps.iter().take(LOOKAHEAD).enumerate() {
            let command = self.command(step)?;
            effect.add(step, command);
            // A wrong result still counts as wrong after an `if-goto` has popped it.
            let is_used_up = matches!(first, Command::Arithmetic(_))
                && matches!(command, Command::IfGoto(_))
                && differences
                    .iter()
                    .all(|each| is_wrong_result(each) && effect.discards(each.cell.address));
            if is_used_up {
                return None;
            }
            if position > 0
                && let Search::Found(length, stores, _) = self.search(&effect, command)
            {
                self.agreement.advance(&effect, &stores);
                self.rest = &self.rest[length..];
                return Some(position + 1);
            }
        }
        None
    }

    fn blame_for_cells(
        &self,
        steps: &[TracedStep],
        mut differences: Vec<CellDifference>,
    ) -> Option<WrongCommand> {
        // An optimising translator rarely carries a `push` out by itself. So a `push` is blamed only
        // if SP moves as it does on the VM, in this command and in the next few.
        if let Command::Push(..) = self.command(&steps[0])? {
            let last_top =
                |step: &TracedStep| step.stores.iter().rfind(|(cell, _)| *cell == SP).copied();
            let mut tops: Vec<_> = steps.iter().take(4).filter_map(last_top).collect();
            tops.dedup();
            let mut stores = self
                .rest
                .iter()
                .take(QUIET_STEPS)
                .filter_map(|step| step.store);
            if !tops.into_iter().all(|top| stores.any(|store| store == top)) {
                return None;
            }
        }
        differences.truncate(MOST_DIFFERENCES);
        (!differences.is_empty()).then(|| self.blame(&steps[0], WrongEffect::Cells(differences)))
    }

    fn blame(&self, step: &TracedStep, effect: WrongEffect) -> WrongCommand {
        // The next instructions may still be the jump that ends a call, since that stores nothing.
        let label = match self.vm.program.at(step.address).map(|at| &at.command) {
            Some(Command::Function(name, _)) => self.labels.start_of(name),
            _ => None,
        };
        let pc = label.unwrap_or(self.rest.first().map_or(0, |step| step.pc));
        WrongCommand {
            location: self.vm.location_of(step.address),
            site: self.vm.site(step.address),
            effect,
            assembly: (self.program.source.path.clone(), self.program.site(pc).line),
        }
    }
}

fn is_comparison(command: &Command) -> bool {
    matches!(
        command,
        Command::Arithmetic(Operation::Eq | Operation::Gt | Operation::Lt)
    )
}

/// `path` starts at the instruction that completed the `return`'s effect on memory.
fn check_return(address: u16, path: &[CpuStep]) -> JumpCheck {
    if path.iter().any(|step| step.next_pc == address) {
        return JumpCheck::Right;
    }
    let jump = path.iter().find(|step| step.next_pc != step.pc + 1);
    JumpCheck::Wrong(WrongEffect::MissedReturn(
        address,
        jump.map(|step| step.next_pc),
    ))
}
