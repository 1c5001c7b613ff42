//! Presents the registers and the RAM as the protocol's scopes and variables.

use std::ops::Range;

use anyhow::bail;
use hackbuild_formats::profile::MEMORY_WORDS;
use hackbuild_formats::runner_input::Side;
use hackbuild_formats::script;
use hackbuild_pipeline::LiveProgram;

use super::protocol::{AccessType, ResponseBody, Scope, Variable};
use crate::debug::cells::{self, parse_operand, value_of};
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
        (VARIABLES_SCOPE, program @ LiveProgram::Hack(_)) => {
            with_values(machine, cells::named(&program))?
        }
        (FIRST_FRAME.., LiveProgram::Vm(linked)) => {
            let Some(&frame) = machine
                .call_stack()?
                .get((reference - FIRST_FRAME) as usize)
            else {
                bail!("there is no such frame");
            };
            let segments = cells::segments(&linked, frame).into_iter();
            with_values(
                machine,
                segments.map(|(name, address)| (format!("{name} (RAM[{address}])"), address)),
            )?
        }
        (VM_SCOPE, _) => {
            let stack = cells::top_of_stack(machine)?.into_iter().map(by_address);
            with_values(machine, cells::pointers().chain(stack))?
        }
        (MEMORY_SCOPE, _) => memory_pages(),
        _ => match page_addresses(reference) {
            Some(addresses) => with_values(machine, addresses.map(by_address))?,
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

pub fn set(machine: &mut Machine, name: &str, value: &str) -> anyhow::Result<ResponseBody> {
    let value = value_of(machine, value)?;
    cells::set(machine, name, value)?;
    Ok(ResponseBody::SetVariable {
        value: value_of(machine, name)?.to_string(),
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

fn by_address(address: u16) -> (String, u16) {
    (format!("RAM[{address}]"), address)
}

fn with_values(
    machine: &mut Machine,
    cells: impl IntoIterator<Item = (String, u16)>,
) -> anyhow::Result<Vec<Variable>> {
    let ram = machine.read(0..MEMORY_WORDS as u16)?;
    let variable = |(name, address): (String, u16)| scalar(&name, ram[usize::from(address)]);
    Ok(cells.into_iter().map(variable).collect())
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
