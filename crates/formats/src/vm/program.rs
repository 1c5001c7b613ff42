//! A linked VM program, and its encoding for the model.

use std::ops::Range;

use super::{Command, FRAME_CELLS, class_of};
use crate::profile::{HEAP, STACK};

/// A run without a script ends when it reaches a command that has this bit set.
const HALT_BIT: u64 = 1 << 63;

const SYS_HALT: &str = "Sys.halt";

pub struct Program {
    /// The commands by their addresses. Labels have addresses too.
    pub commands: Vec<Placed>,
    /// The address of the first command to run.
    pub start: u16,
    /// Each class that has a file, with the addresses of its static cells.
    pub statics: Vec<(String, Range<u32>)>,
}

/// A command of a linked program, with its source position and its resolved target.
pub struct Placed {
    /// The position of the command's file among the files that were given to the linker.
    pub file: usize,
    pub line: u32,
    pub command: Command,
    /// The address of the `function` command that this command belongs to.
    pub function: Option<u16>,
    /// The address to which a jump or a call goes.
    pub target: u16,
}

/// A function that is running, or that is waiting for a call to return.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The address of the command that the function is at.
    pub address: u16,
    /// The function's values of LCL and ARG.
    pub locals: i64,
    pub arguments: i64,
}

impl Program {
    pub fn at(&self, address: u16) -> Option<&Placed> {
        self.commands.get(usize::from(address))
    }

    /// Returns the name of the function that the command at `address` belongs to.
    pub fn function_at(&self, address: u16) -> Option<&str> {
        match &self.at(self.at(address)?.function?)?.command {
            Command::Function(name, _) => Some(name),
            _ => None,
        }
    }

    /// Returns the addresses of the static cells of a class.
    pub fn statics_of(&self, class: &str) -> Option<Range<u32>> {
        let (_, cells) = self.statics.iter().find(|(known, _)| known == class)?;
        Some(cells.clone())
    }

    /// Returns the class and the index of the static cell at `address`, if there is one.
    pub fn static_at(&self, address: u16) -> Option<(&str, u32)> {
        let address = u32::from(address);
        let mut classes = self.statics.iter();
        let (class, cells) = classes.find(|(_, cells)| cells.contains(&address))?;
        Some((class, address - cells.start))
    }

    /// Returns the first address from `address` on whose command is not a label.
    pub fn past_labels(&self, mut address: u16) -> u16 {
        while let Some(placed) = self.at(address)
            && matches!(placed.command, Command::Label(_))
        {
            address += 1;
        }
        address
    }

    /// Returns the image that `sail/harness/vm.sail` loads. With `can_end`, a run ends in a loop of
    /// one `goto`, in `Sys.halt`, or after the last command. A script's run never ends by itself.
    pub fn image(&self, can_end: bool) -> Vec<u64> {
        let mut image = vec![self.start.into()];
        for (address, placed) in (0..).zip(&self.commands) {
            let is_end = match &placed.command {
                Command::Goto(_) => self.past_labels(placed.target) == address,
                Command::Function(name, _) => name == SYS_HALT,
                _ => false,
            };
            image.push(self.encode(placed) | if can_end && is_end { HALT_BIT } else { 0 });
        }
        if can_end {
            image.push(HALT_BIT);
        }
        image
    }

    /// Encodes a command as the word that the model's `decode_command` reads.
    fn encode(&self, placed: &Placed) -> u64 {
        let (code, operands): (u64, [u16; 3]) = match &placed.command {
            Command::Arithmetic(operation) => (1 + *operation as u64, [0; 3]),
            Command::Push(segment, index) => (0x0A, [*segment as u16, *index, 0]),
            Command::Pop(segment, index) => (0x0B, [*segment as u16, *index, 0]),
            Command::Label(_) => (0x0C, [0; 3]),
            Command::Goto(_) => (0x0D, [placed.target, 0, 0]),
            Command::IfGoto(_) => (0x0E, [placed.target, 0, 0]),
            Command::Function(name, locals) => {
                let cells = self
                    .statics_of(class_of(name))
                    .filter(|_| name.contains('.'));
                let address = |value: u32| value.min(i16::MAX as u32) as u16;
                let [first, last] =
                    cells.map_or([0, 0], |cells| [cells.start, cells.end - 1].map(address));
                (0x0F, [*locals, first, last])
            }
            Command::Call(_, arguments) => (0x10, [placed.target, *arguments, 0]),
            Command::Return => (0x11, [0; 3]),
        };
        let operands = operands.into_iter();
        operands.fold(code, |word, operand| word << 16 | u64::from(operand))
    }

    /// Returns the call stack, with the running function first. `ram` is the memory below the heap.
    /// The list ends at the first frame whose return address does not follow a `call`.
    pub fn call_stack(&self, pc: u16, ram: &[i64]) -> Vec<Frame> {
        let mut frame = Frame {
            address: pc,
            locals: ram[1],
            arguments: ram[2],
        };
        let mut frames = vec![frame];
        let frame_cells = i64::from(FRAME_CELLS);
        while (i64::from(STACK) + frame_cells..=HEAP.into()).contains(&frame.locals) {
            let saved = &ram[(frame.locals - frame_cells) as usize..];
            let Some(address) = self
                .call_before(saved[0])
                .filter(|_| saved[1] < frame.locals)
            else {
                break;
            };
            frame = Frame {
                address,
                locals: saved[1],
                arguments: saved[2],
            };
            frames.push(frame);
        }
        frames
    }

    /// Returns the address of the `call` that returns to `return_address`, if there is one.
    fn call_before(&self, return_address: i64) -> Option<u16> {
        let before = self.commands.get(..usize::try_from(return_address).ok()?)?;
        let address = before
            .iter()
            .rposition(|placed| !matches!(placed.command, Command::Label(_)))?;
        matches!(before[address].command, Command::Call(..)).then_some(address as u16)
    }
}
