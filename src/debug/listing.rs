//! Relates the addresses of a running program to the lines of its sources, on either machine.

use hackbuild_formats::runner_input::{Condition, Side};
use hackbuild_formats::{asm, vm};
use hackbuild_pipeline::LiveProgram;
use hackbuild_project::Source;

#[derive(Clone, Copy)]
pub struct Listing<'a>(pub &'a LiveProgram);

impl<'a> Listing<'a> {
    /// Returns the program's sources. The other methods refer to a file by its position here.
    pub fn files(self) -> &'a [Source] {
        match self.0 {
            LiveProgram::Hack(program) => std::slice::from_ref(&program.source),
            LiveProgram::Vm(linked) => &linked.files,
        }
    }

    /// Returns the file and the line of the code at `address`, or `None` past the program's end.
    pub fn place_of(self, address: u16) -> Option<(usize, u32)> {
        match self.0 {
            LiveProgram::Hack(program) => Some((0, program.map.line_of(address)?)),
            LiveProgram::Vm(linked) => {
                let placed = linked.program.at(address)?;
                Some((placed.file, placed.line))
            }
        }
    }

    /// Returns the first address in `file` at which a run can stop on or after `line`, together
    /// with that address's own line.
    pub fn code_from(self, file: usize, line: u32) -> Option<(u16, u32)> {
        let can_stop = |address| match self.0 {
            LiveProgram::Hack(_) => true,
            LiveProgram::Vm(linked) => linked.program.past_labels(address) == address,
        };
        (0..)
            .map_while(|address| Some((address, self.place_of(address)?)))
            .find(|&(address, place)| place.0 == file && place.1 >= line && can_stop(address))
            .map(|(address, (_, line))| (address, line))
    }

    pub fn word_bits(self) -> u32 {
        match self.0 {
            LiveProgram::Hack(program) => program.loaded.manifest.profile.word_bits(),
            LiveProgram::Vm(_) => 16,
        }
    }

    pub fn cell_name(self, address: u16) -> String {
        match self.0 {
            LiveProgram::Hack(program) => program.cell_name(address),
            LiveProgram::Vm(linked) => linked.cell(address).to_string(),
        }
    }

    /// Reads a number, or a name that the program has for a register or a cell.
    pub fn read_side(self, text: &str) -> Result<Side, String> {
        match self.0 {
            LiveProgram::Hack(program) => {
                let profile = program.loaded.manifest.profile;
                program.with_symbols(|symbols| asm::read_side(text, profile, symbols))
            }
            LiveProgram::Vm(_) => vm::read_side(text),
        }
    }

    pub fn read_condition(self, text: &str) -> Result<Condition, String> {
        match self.0 {
            LiveProgram::Hack(program) => {
                let profile = program.loaded.manifest.profile;
                program.with_symbols(|symbols| asm::read_condition(text, profile, symbols))
            }
            LiveProgram::Vm(_) => vm::read_condition(text),
        }
    }
}
