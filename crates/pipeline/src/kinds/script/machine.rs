//! What running and judging a script needs to know about the programs that the script loads.

use hackbuild_engine::graph::Fault;
use hackbuild_formats::record::{Record, Stop};
use hackbuild_formats::script::{Script, Variable};
use serde::Serialize;

use super::failure::{BadAddress, FaultReason, JumpPastEnd};
use crate::assemble::Assembled;
use crate::result::{Cell, Location, Registers};
use crate::runner::judge;
use crate::vm::LinkedVm;

/// A program for either of the course's emulators.
pub(crate) trait ScriptProgram: Serialize {
    /// Returns the words that the program's runner loads.
    fn image(&self) -> Vec<u64>;

    fn location(&self, address: u16) -> Location;

    /// Returns a cell with the program's name for it, if the program has one.
    fn cell_at(&self, address: u16) -> Cell;

    /// Says why the program stopped the script, for any reason but the step limit.
    fn fault_reason(&self, script: &Script, record: &Record) -> Result<FaultReason, Fault>;

    /// Returns the text of a variable whose value is not a number.
    fn text(&self, _variable: Variable, _value: i64) -> Option<String> {
        None
    }

    fn registers(&self, _record: &Record) -> Option<Registers> {
        None
    }

    /// Returns whether the program's author cannot raise the step limit.
    fn has_fixed_limit(&self) -> bool {
        false
    }

    /// Returns the program's last jump if that jump took the program past its end, and the program
    /// is still there, at `pc`.
    fn jump_past_end(
        &self,
        _script: &Script,
        _last_jump: Option<(u16, u16)>,
        _pc: u16,
    ) -> Option<JumpPastEnd> {
        None
    }
}

impl ScriptProgram for Assembled {
    fn image(&self) -> Vec<u64> {
        self.loaded.words.iter().map(|&word| word.into()).collect()
    }

    fn location(&self, address: u16) -> Location {
        self.location_of(Some(address))
    }

    fn cell_at(&self, address: u16) -> Cell {
        self.cell(address)
    }

    fn fault_reason(&self, script: &Script, record: &Record) -> Result<FaultReason, Fault> {
        let state = &record.state;
        let bad_address = || BadAddress {
            location: self.location(state.pc),
            site: self.site(state.pc),
            address: self.loaded.manifest.profile.signed(state.a),
        };
        Ok(match state.stop {
            Stop::Address => FaultReason::BadMemoryAddress(bad_address()),
            Stop::Jump => FaultReason::BadJumpAddress(bad_address()),
            Stop::Illegal => FaultReason::Illegal(
                self.location(state.pc),
                judge::illegal_instruction(record, self),
            ),
            Stop::Outside => match self.jump_past_end(script, record.last_jump(), state.pc) {
                Some(jump) => FaultReason::JumpPastEnd(jump),
                None => {
                    let last_address = (self.loaded.words.len() as u16).checked_sub(1);
                    FaultReason::RanOffEnd(self.location_of(last_address))
                }
            },
            _ => FaultReason::NoProgram,
        })
    }

    fn registers(&self, record: &Record) -> Option<Registers> {
        Some(judge::registers(&record.state, self))
    }

    fn has_fixed_limit(&self) -> bool {
        self.ignores_directives
    }

    /// Two kinds of jump past the end are proper ways to finish, and are not returned: a jump to a
    /// label just after the last instruction, and a jump to a return address that the script set.
    fn jump_past_end(
        &self,
        script: &Script,
        last_jump: Option<(u16, u16)>,
        pc: u16,
    ) -> Option<JumpPastEnd> {
        let (from, target) = last_jump?;
        let words = self.loaded.words.len();
        let is_past_end = usize::from(target) > words && pc >= target;
        if !is_past_end || script.sets_a_cell_to(target) {
            return None;
        }
        Some(JumpPastEnd {
            location: self.location(from),
            site: self.site(from),
            target,
            words,
        })
    }
}

impl ScriptProgram for LinkedVm {
    fn image(&self) -> Vec<u64> {
        self.program.image(false)
    }

    fn location(&self, address: u16) -> Location {
        self.location_of(address)
    }

    fn cell_at(&self, address: u16) -> Cell {
        self.cell(address)
    }

    fn fault_reason(&self, _: &Script, record: &Record) -> Result<FaultReason, Fault> {
        Ok(FaultReason::Vm(self.fault(record)?.into()))
    }

    fn text(&self, variable: Variable, value: i64) -> Option<String> {
        self.text_of(variable, value)
    }
}
