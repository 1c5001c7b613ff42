//! The registers and cells, as scopes of variables.

use std::io;

use anyhow::{Context, anyhow, bail};
use serde_json::{Value, json};

use crate::debug::machine::Machine;
use hackbuild_formats::asm;
use hackbuild_formats::profile::{HEAP, KEYBOARD, MEMORY_WORDS, STACK};
use hackbuild_formats::runner_input::Side;
use hackbuild_formats::script::Variable;

/// The references. Those from `FIRST_PAGE` on are pages of memory.
const REGISTERS: u64 = 1;
const NAMED: u64 = 2;
const VM: u64 = 3;
const MEMORY: u64 = 4;
const FIRST_PAGE: u64 = 5;

const PAGE_WORDS: u16 = 256;
const STACK_WORDS: i64 = 32;
const POINTERS: [&str; 5] = ["SP", "LCL", "ARG", "THIS", "THAT"];

pub fn answer(machine: &mut Machine, command: &str, arguments: &Value) -> anyhow::Result<Value> {
    let text = |field: &str| arguments[field].as_str().unwrap_or_default();
    Ok(match command {
        "scopes" => {
            let scope = |name, reference| json!({"name": name, "variablesReference": reference, "expensive": false});
            let mut scopes = vec![scope("Variables", NAMED), scope("Registers", REGISTERS)];
            scopes.extend(machine.program().own_name(0).map(|_| scope("VM", VM)));
            scopes.push(scope("Memory", MEMORY));
            json!({"scopes": scopes})
        }
        "variables" => {
            json!({"variables": variables(machine, arguments["variablesReference"].as_u64().unwrap_or(0))?})
        }
        "evaluate" => {
            json!({"result": value_of(machine, text("expression"))?.to_string(), "variablesReference": 0})
        }
        "dataBreakpointInfo" => match side(machine, text("name")) {
            Ok(Side::Variable(Variable::Ram(address))) => {
                let description = machine.program().cell_name(address);
                json!({"dataId": address.to_string(), "description": description, "accessTypes": ["write"], "canPersist": true})
            }
            _ => json!({"dataId": null, "description": "only a cell of RAM can be watched"}),
        },
        _ => {
            if !matches!(
                side(machine, text("name"))?,
                Side::Variable(Variable::Ram(KEYBOARD))
            ) {
                bail!("only KBD can be set; give other inputs with `set` at the launch");
            }
            let code = value_of(machine, text("value"))?;
            machine.set_key(code)?;
            json!({"value": code.to_string()})
        }
    })
}

fn side(machine: &Machine, text: &str) -> anyhow::Result<Side> {
    if text.trim() == "M" {
        return Ok(Side::Variable(Variable::Ram(machine.at.m_address())));
    }
    let program = machine.program();
    program
        .with_symbols(|symbols| asm::read_side(text, program.loaded.manifest.profile, symbols))
        .map_err(|why| anyhow!(why))
}

fn value_of(machine: &mut Machine, text: &str) -> anyhow::Result<i64> {
    Ok(match side(machine, text)? {
        Side::Number(number) => number,
        Side::Variable(Variable::A) => machine.at.a,
        Side::Variable(Variable::D) => machine.at.d,
        Side::Variable(Variable::Ram(address)) => machine.read(address..address + 1)?[0],
        Side::Variable(_) => machine.at.pc.into(),
    })
}

fn shown(name: &str, value: impl ToString) -> Value {
    json!({"name": name, "value": value.to_string(), "evaluateName": name, "variablesReference": 0})
}

fn variables(machine: &mut Machine, reference: u64) -> anyhow::Result<Vec<Value>> {
    let at = machine.at;
    Ok(match reference {
        REGISTERS => {
            let [m, key] = [value_of(machine, "M")?, value_of(machine, "KBD")?];
            vec![
                shown("A", at.a),
                shown("D", at.d),
                shown("M", m),
                shown("PC", at.pc),
                shown("KBD", key),
                shown("step", at.step),
            ]
        }
        NAMED => {
            let ram = machine.read(0..MEMORY_WORDS as u16)?;
            let own = machine
                .program()
                .names()
                .cells
                .iter()
                .filter(|(address, _)| *address >= 16);
            let registers = (0..16).map(|address| shown(&format!("R{address}"), ram[address]));
            own.map(|(address, name)| shown(name, ram[usize::from(*address)]))
                .chain(registers)
                .collect()
        }
        VM => {
            let pointers = machine.read(0..POINTERS.len() as u16)?;
            let top = pointers[0].clamp(STACK.into(), HEAP.into());
            let mut stack = cells(
                machine,
                (top - STACK_WORDS).max(STACK.into()) as u16,
                top as u16,
            )?;
            stack.reverse();
            POINTERS
                .iter()
                .zip(pointers)
                .map(|(name, value)| shown(name, value))
                .chain(stack)
                .collect()
        }
        MEMORY => {
            let page = |first: u16| {
                let reference = FIRST_PAGE + u64::from(first / PAGE_WORDS);
                json!({"name": format!("RAM[{first}..{}]", first + (PAGE_WORDS - 1)), "value": "", "variablesReference": reference})
            };
            (0..MEMORY_WORDS as u16)
                .step_by(PAGE_WORDS.into())
                .map(page)
                .collect()
        }
        _ => {
            let page = reference
                .checked_sub(FIRST_PAGE)
                .filter(|&page| page < MEMORY_WORDS as u64 / u64::from(PAGE_WORDS));
            let first = page.context("there are no such variables")? as u16 * PAGE_WORDS;
            cells(machine, first, first + PAGE_WORDS)?
        }
    })
}

fn cells(machine: &mut Machine, first: u16, end: u16) -> io::Result<Vec<Value>> {
    Ok((first..end)
        .zip(machine.read(first..end)?)
        .map(|(address, value)| shown(&format!("RAM[{address}]"), value))
        .collect())
}
