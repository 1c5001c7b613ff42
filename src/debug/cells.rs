//! The registers and the cells of a live run, by the names that the user knows.

use std::io;

use anyhow::bail;
use hackbuild_formats::profile::{HEAP, KEYBOARD, MEMORY_WORDS, STACK};
use hackbuild_formats::runner_input::Side;
use hackbuild_formats::script;
use hackbuild_formats::vm::{self, Command, FRAME_CELLS, Frame, POINTERS};
use hackbuild_pipeline::{LinkedVm, LiveProgram};

use super::machine::Machine;

// The addresses of the VM's pointers.
const SP: u16 = 0;
pub const LCL: u16 = 1;
const ARG: u16 = 2;
const THIS: u16 = 3;
const THAT: u16 = 4;

/// The number of cells from `R0` to `R15`. The assembler allocates a program's variables after them.
const VIRTUAL_REGISTERS: u16 = 16;

/// How many words from the top of the VM's stack are shown.
const SHOWN_STACK_WORDS: i64 = 32;

/// Parses a register, a cell, a label or a number. `M`, or a cell of one of the VM's segments, is
/// the cell that it currently stands for.
pub fn parse_operand(machine: &mut Machine, text: &str) -> anyhow::Result<Side> {
    let cell = |address| Ok(Side::Variable(script::Variable::Ram(address)));
    if text.trim() == "M" && matches!(machine.program(), LiveProgram::Hack(_)) {
        return cell(machine.position.m_address());
    }
    // The variables of a frame have names such as `local 0 (RAM[261])`.
    let in_brackets = text
        .strip_suffix(')')
        .and_then(|rest| rest.split_once(" ("));
    let text = in_brackets.map_or(text, |(_, address)| address);
    let side = machine.listing().read_side(text);
    let (pointer, index) = match side.map_err(anyhow::Error::msg)? {
        Side::Variable(script::Variable::Local(index)) => (LCL, index),
        Side::Variable(script::Variable::Argument(index)) => (ARG, index),
        Side::Variable(script::Variable::This(index)) => (THIS, index),
        Side::Variable(script::Variable::That(index)) => (THAT, index),
        side => return Ok(side),
    };
    let base = machine.read_cell(pointer)?;
    if matches!(pointer, LCL | ARG) && !is_in_stack(base) {
        let name = POINTERS[usize::from(pointer)];
        bail!("there is no such cell, because {name} is {base}, which is outside the stack");
    }
    match u16::try_from(base + i64::from(index)) {
        Ok(address @ ..=KEYBOARD) => cell(address),
        _ => bail!("that cell is outside memory"),
    }
}

/// A function has locals and arguments only if LCL and ARG point into the stack. `Sys.init` starts
/// without a call frame, so both pointers are 0 there unless a script has set them.
fn is_in_stack(address: i64) -> bool {
    (i64::from(STACK)..i64::from(HEAP)).contains(&address)
}

/// Returns the current value of an operand, or the current step if `text` is `step`.
pub fn value_of(machine: &mut Machine, text: &str) -> anyhow::Result<i64> {
    // If the program has a symbol called `step`, that symbol takes precedence.
    if text.trim() == "step" && parse_operand(machine, text).is_err() {
        return Ok(machine.position.step as i64);
    }
    Ok(match parse_operand(machine, text)? {
        Side::Number(number) => number,
        Side::Variable(script::Variable::A) => machine.position.a,
        Side::Variable(script::Variable::D) => machine.position.d,
        Side::Variable(script::Variable::Ram(address)) => machine.read_cell(address)?,
        // The only other variable that an operand can name is the program counter.
        Side::Variable(_) => machine.position.pc.into(),
    })
}

/// Sets the register or the cell `name`. The value may be signed or unsigned.
pub fn set(machine: &mut Machine, name: &str, value: i64) -> anyhow::Result<()> {
    let Side::Variable(variable) = parse_operand(machine, name)? else {
        bail!("`{name}` is neither a register nor a cell");
    };
    let words = 1_i64 << machine.listing().word_bits();
    let range = match variable {
        script::Variable::Pc => 0..=MEMORY_WORDS as i64 - 1,
        _ => -words / 2..=words - 1,
    };
    if !range.contains(&value) {
        bail!(
            "{name} takes a number from {} to {}",
            range.start(),
            range.end()
        );
    }
    Ok(machine.set(variable, value)?)
}

/// Returns the cells that have a name in every state of the program. The variables of a Hack
/// program come before `R0` to `R15`.
pub fn named(program: &LiveProgram) -> Vec<(String, u16)> {
    let mut cells = Vec::new();
    match program {
        LiveProgram::Hack(program) => {
            for (address, name) in &program.names().cells {
                if *address >= VIRTUAL_REGISTERS {
                    cells.push((name.clone(), *address));
                }
            }
            for address in 0..VIRTUAL_REGISTERS {
                cells.push((format!("R{address}"), address));
            }
        }
        LiveProgram::Vm(linked) => {
            cells.extend(
                (0..STACK).filter_map(|address| Some((linked.cell(address).name?, address))),
            );
        }
    }
    cells
}

/// Returns the cells SP, LCL, ARG, THIS and THAT.
pub fn pointers() -> impl Iterator<Item = (String, u16)> {
    POINTERS.map(String::from).into_iter().zip(0..)
}

/// Returns the cells of the arguments, the locals and the statics of the function of `frame`.
pub fn segments(linked: &LinkedVm, frame: Frame) -> Vec<(String, u16)> {
    let program = &linked.program;
    let function = program
        .at(frame.address)
        .and_then(|placed| program.at(placed.function?));
    let Some(Command::Function(name, locals)) = function.map(|placed| &placed.command) else {
        return Vec::new();
    };
    let statics = program.statics_of(vm::class_of(name)).unwrap_or_default();
    let mut ranges = Vec::new();
    if is_in_stack(frame.arguments) {
        let end = frame.locals - i64::from(FRAME_CELLS);
        ranges.push(("argument", frame.arguments..end));
    }
    if is_in_stack(frame.locals) {
        ranges.push(("local", frame.locals..frame.locals + i64::from(*locals)));
    }
    ranges.push(("static", statics.start.into()..statics.end.into()));
    let mut cells = Vec::new();
    for (segment, addresses) in ranges {
        for (index, address) in addresses.enumerate() {
            if let Ok(address @ ..HEAP) = u16::try_from(address) {
                cells.push((format!("{segment} {index}"), address));
            }
        }
    }
    cells
}

/// Returns the addresses of the words at the top of the VM's stack, from the top down.
pub fn top_of_stack(machine: &mut Machine) -> io::Result<Vec<u16>> {
    let top = machine.read_cell(SP)?.clamp(STACK.into(), HEAP.into());
    let bottom = (top - SHOWN_STACK_WORDS).max(STACK.into());
    Ok((bottom as u16..top as u16).rev().collect())
}
