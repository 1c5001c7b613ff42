//! Presents the registers and the RAM as the protocol's scopes and variables.

use std::io;
use std::ops::Range;

use anyhow::bail;
use hackbuild_formats::profile::{HEAP, KEYBOARD, MEMORY_WORDS, STACK};
use hackbuild_formats::runner_input::Side;
use hackbuild_formats::script;
use hackbuild_formats::vm::{self, Command, FRAME_CELLS, POINTERS};
use hackbuild_pipeline::{Assembled, LinkedVm, LiveProgram};

use super::protocol::{AccessType, ResponseBody, Scope, Variable};
use crate::debug::machine::Machine;

// The client asks for each group of variables by one of these `variablesReference` numbers.
const NO_CHILDREN: u64 = 0;
const REGISTERS_SCOPE: u64 = 1;
const VARIABLES_SCOPE: u64 = 2;
const VM_SCOPE: u64 = 3;
const MEMORY_SCOPE: u64 = 4;
/// The references from here on are the pages of the memory scope, in order of address.
const FIRST_PAGE: u64 = 5;

/// The references from here on are the frames of the VM's call stack, from the innermost outwards.
const FIRST_FRAME: u64 = 1000;

const PAGE_WORDS: u16 = 256;
const PAGE_COUNT: u16 = MEMORY_WORDS as u16 / PAGE_WORDS;

/// The cells `R0` to `R15`. The assembler allocates a program's variables after them.
const VIRTUAL_REGISTERS: u16 = 16;

/// How many words from the top of the VM's stack are shown.
const SHOWN_STACK_WORDS: i64 = 32;

pub fn scopes(machine: &Machine, frame_id: Option<u16>) -> ResponseBody {
    let scope = |name, variables_reference| Scope {
        name,
        variables_reference,
        expensive: false,
    };
    let mut scopes = Vec::new();
    let follows_vm = match machine.program() {
        LiveProgram::Hack(program) => {
            scopes.push(scope("Variables", VARIABLES_SCOPE));
            scopes.push(scope("Registers", REGISTERS_SCOPE));
            // A program that calls RAM[0] by a name such as `SP` follows the conventions of the VM.
            program.own_name(0).is_some()
        }
        LiveProgram::Vm(_) => {
            let depth = frame_id.unwrap_or(1).saturating_sub(1);
            scopes.push(scope("Variables", FIRST_FRAME + u64::from(depth)));
            true
        }
    };
    if follows_vm {
        scopes.push(scope("VM", VM_SCOPE));
    }
    scopes.push(scope("Memory", MEMORY_SCOPE));
    ResponseBody::Scopes { scopes }
}

/// Returns the variables of a scope, or of a page of memory.
pub fn list(machine: &mut Machine, reference: u64) -> anyhow::Result<ResponseBody> {
    let variables = match (reference, machine.program().clone()) {
        (REGISTERS_SCOPE, LiveProgram::Hack(_)) => registers(machine)?,
        (VARIABLES_SCOPE, LiveProgram::Hack(program)) => named_cells(machine, &program)?,
        (FIRST_FRAME.., LiveProgram::Vm(linked)) => {
            segments(machine, &linked, reference - FIRST_FRAME)?
        }
        (VM_SCOPE, _) => vm_state(machine)?,
        (MEMORY_SCOPE, _) => memory_pages(),
        _ => match page_addresses(reference) {
            Some(addresses) => cells(machine, addresses)?,
            None => bail!("there are no such variables"),
        },
    };
    Ok(ResponseBody::Variables { variables })
}

pub fn evaluate(machine: &mut Machine, expression: &str) -> anyhow::Result<ResponseBody> {
    Ok(ResponseBody::Evaluate {
        result: value_of(machine, expression)?.to_string(),
        variables_reference: NO_CHILDREN,
    })
}

/// Only the keyboard can be set, because key presses are the only changes that a replay repeats.
pub fn set(machine: &mut Machine, name: &str, value: &str) -> anyhow::Result<ResponseBody> {
    let Side::Variable(script::Variable::Ram(KEYBOARD)) = parse_operand(machine, name)? else {
        bail!("only KBD can be set; give other inputs with `set` at the launch");
    };
    let code = value_of(machine, value)?;
    machine.set_key(code)?;
    Ok(ResponseBody::SetVariable {
        value: code.to_string(),
    })
}

/// Tells the client whether the variable `name` can have a data breakpoint, and under which id.
pub fn data_breakpoint_info(machine: &mut Machine, name: &str) -> ResponseBody {
    match parse_operand(machine, name) {
        Ok(Side::Variable(script::Variable::Ram(address))) => ResponseBody::DataBreakpointInfo {
            data_id: Some(address.to_string()),
            description: machine.listing().cell_name(address),
            access_types: Some(vec![AccessType::Write]),
            can_persist: Some(true),
        },
        _ => ResponseBody::DataBreakpointInfo {
            data_id: None,
            description: "only a cell of RAM can be watched".to_owned(),
            access_types: None,
            can_persist: None,
        },
    }
}

/// Parses a register, a cell, a label or a number. `M`, or a cell of one of the VM's segments, is
/// the cell that it currently stands for.
fn parse_operand(machine: &mut Machine, text: &str) -> anyhow::Result<Side> {
    let cell = |address| Ok(Side::Variable(script::Variable::Ram(address)));
    if text.trim() == "M" && matches!(machine.program(), LiveProgram::Hack(_)) {
        return cell(machine.position.m_address());
    }
    // The variables of a frame have names such as `local 0 (RAM[261])`.
    let in_brackets = text
        .strip_suffix(')')
        .and_then(|rest| rest.split_once(" ("));
    let text = in_brackets.map_or(text, |(_, address)| address);
    let (pointer, index) = match machine
        .listing()
        .read_side(text)
        .map_err(anyhow::Error::msg)?
    {
        Side::Variable(script::Variable::Local(index)) => (1, index),
        Side::Variable(script::Variable::Argument(index)) => (2, index),
        Side::Variable(script::Variable::This(index)) => (3, index),
        Side::Variable(script::Variable::That(index)) => (4, index),
        side => return Ok(side),
    };
    match u16::try_from(machine.read_cell(pointer)? + i64::from(index)) {
        Ok(address @ ..=KEYBOARD) => cell(address),
        _ => bail!("that cell is outside memory"),
    }
}

fn value_of(machine: &mut Machine, text: &str) -> anyhow::Result<i64> {
    Ok(match parse_operand(machine, text)? {
        Side::Number(number) => number,
        Side::Variable(script::Variable::A) => machine.position.a,
        Side::Variable(script::Variable::D) => machine.position.d,
        Side::Variable(script::Variable::Ram(address)) => machine.read_cell(address)?,
        // The only other variable that an operand can name is the program counter.
        Side::Variable(_) => machine.position.pc.into(),
    })
}

/// Returns a variable that has a value and no children.
fn scalar(name: &str, value: impl ToString) -> Variable {
    Variable {
        name: name.to_owned(),
        value: value.to_string(),
        evaluate_name: Some(name.to_owned()),
        variables_reference: NO_CHILDREN,
    }
}

fn registers(machine: &mut Machine) -> anyhow::Result<Vec<Variable>> {
    let position = machine.position;
    Ok(vec![
        scalar("A", position.a),
        scalar("D", position.d),
        scalar("M", value_of(machine, "M")?),
        scalar("PC", position.pc),
        scalar("KBD", value_of(machine, "KBD")?),
        scalar("step", position.step),
    ])
}

/// Returns the program's own variables, followed by `R0` to `R15`.
fn named_cells(machine: &mut Machine, program: &Assembled) -> io::Result<Vec<Variable>> {
    let ram = machine.read(0..MEMORY_WORDS as u16)?;
    let mut variables = Vec::new();
    for (address, name) in &program.names().cells {
        if *address >= VIRTUAL_REGISTERS {
            variables.push(scalar(name, ram[usize::from(*address)]));
        }
    }
    for address in 0..VIRTUAL_REGISTERS {
        variables.push(scalar(&format!("R{address}"), ram[usize::from(address)]));
    }
    Ok(variables)
}

/// Returns the arguments, the locals and the statics of the function at `depth` in the call stack.
fn segments(machine: &mut Machine, linked: &LinkedVm, depth: u64) -> anyhow::Result<Vec<Variable>> {
    let Some(&frame) = machine.call_stack()?.get(depth as usize) else {
        bail!("there is no such frame");
    };
    let program = &linked.program;
    let function = program
        .at(frame.address)
        .and_then(|placed| program.at(placed.function?));
    let Some(Command::Function(name, locals)) = function.map(|placed| &placed.command) else {
        return Ok(Vec::new());
    };
    let statics = program.statics_of(vm::class_of(name)).unwrap_or_default();
    let ram = machine.read(0..HEAP)?;
    let mut variables = Vec::new();
    for (segment, addresses) in [
        (
            "argument",
            frame.arguments..frame.locals - i64::from(FRAME_CELLS),
        ),
        ("local", frame.locals..frame.locals + i64::from(*locals)),
        ("static", statics.start.into()..statics.end.into()),
    ] {
        for (index, address) in addresses.enumerate() {
            if let Some(value) = usize::try_from(address)
                .ok()
                .and_then(|address| ram.get(address))
            {
                variables.push(scalar(
                    &format!("{segment} {index} (RAM[{address}])"),
                    value,
                ));
            }
        }
    }
    Ok(variables)
}

/// Returns the VM's pointers, followed by its stack from the top down.
fn vm_state(machine: &mut Machine) -> io::Result<Vec<Variable>> {
    let pointers = machine.read(0..POINTERS.len() as u16)?;
    let top = pointers[0].clamp(STACK.into(), HEAP.into());
    let bottom = (top - SHOWN_STACK_WORDS).max(STACK.into());
    let stack = cells(machine, bottom as u16..top as u16)?;
    let mut variables = Vec::new();
    for (name, value) in POINTERS.iter().zip(pointers) {
        variables.push(scalar(name, value));
    }
    variables.extend(stack.into_iter().rev());
    Ok(variables)
}

/// Returns an expandable entry for each page, so that the client never loads all of the RAM.
fn memory_pages() -> Vec<Variable> {
    let mut pages = Vec::new();
    for page in 0..PAGE_COUNT {
        let first = page * PAGE_WORDS;
        let last = first + (PAGE_WORDS - 1);
        pages.push(Variable {
            name: format!("RAM[{first}..{last}]"),
            value: String::new(),
            evaluate_name: None,
            variables_reference: FIRST_PAGE + u64::from(page),
        });
    }
    pages
}

/// Returns `None` if `reference` is not the reference of a page.
fn page_addresses(reference: u64) -> Option<Range<u16>> {
    let page = reference.checked_sub(FIRST_PAGE)?;
    if page >= u64::from(PAGE_COUNT) {
        return None;
    }
    let first = page as u16 * PAGE_WORDS;
    Some(first..first + PAGE_WORDS)
}

fn cells(machine: &mut Machine, addresses: Range<u16>) -> io::Result<Vec<Variable>> {
    let values = machine.read(addresses.clone())?;
    let mut variables = Vec::new();
    for (address, value) in addresses.zip(values) {
        variables.push(scalar(&format!("RAM[{address}]"), value));
    }
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_cover_the_memory_and_no_other_reference_is_a_page() {
        let pages = memory_pages();
        let mut next_address = 0;
        for page in &pages {
            let addresses = page_addresses(page.variables_reference).unwrap();
            assert_eq!(addresses.start, next_address);
            let name = format!("RAM[{}..{}]", addresses.start, addresses.end - 1);
            assert_eq!(page.name, name);
            next_address = addresses.end;
        }
        assert_eq!(usize::from(next_address), MEMORY_WORDS);

        let past_the_end = FIRST_PAGE + pages.len() as u64;
        for reference in [NO_CHILDREN, MEMORY_SCOPE, past_the_end, u64::MAX] {
            assert_eq!(page_addresses(reference), None);
        }
    }
}
