//! Reads what the page shows of the machine.

use std::io;

use hackbuild_formats::profile::{KEYBOARD, MEMORY_WORDS, SCREEN};
use hackbuild_pipeline::{LinkedVm, LiveProgram};
use hackbuild_project::{Origin, Source};

use super::protocol::{Call, Cell, File, VmState};
use crate::debug::cells;
use crate::debug::machine::Machine;

/// How many cells the page shows from an address on.
const SHOWN_CELLS: u16 = 128;

/// How many cells of a segment are shown if the segment has no known size.
const SEGMENT_CELLS: u16 = 4;

const SHOWN_CALLS: usize = 50;

pub struct View {
    pub registers: Vec<Cell>,
    pub memory: Vec<Cell>,
    pub vm: Option<VmState>,
    pub screen: Vec<u16>,
}

pub fn file(source: &Source) -> File {
    let name = match source.origin {
        Origin::Generated => format!(
            "{} (generated)",
            source.path.rsplit('/').next().unwrap_or_default()
        ),
        _ => source.path.clone(),
    };
    File {
        name,
        lines: hackbuild_formats::lines(&source.blob.text())
            .map(str::to_owned)
            .collect(),
    }
}

/// `first_address` is where the list of memory starts. Without it, the named cells are listed.
pub fn read(machine: &mut Machine, first_address: Option<u16>) -> io::Result<View> {
    let ram = machine.read(0..MEMORY_WORDS as u16)?;
    let program = machine.program().clone();
    let mut named = cells::named(&program);
    named.push(("KBD".into(), KEYBOARD));
    named.sort_by_key(|&(_, address)| address);
    named.dedup_by_key(|&mut (_, address)| address);
    if let Some(first) = first_address {
        let first = first.min(MEMORY_WORDS as u16 - SHOWN_CELLS);
        let name_of = |address| {
            named
                .iter()
                .find(|cell| cell.1 == address)
                .map(|cell| cell.0.clone())
        };
        named = (first..first + SHOWN_CELLS)
            .map(|address| (name_of(address).unwrap_or_default(), address))
            .collect();
    }

    let position = machine.position;
    let register = |name: &str, value| Cell {
        name: name.into(),
        address: None,
        value,
    };
    let (mut registers, vm) = match &program {
        LiveProgram::Hack(_) => {
            let mut registers = vec![register("A", position.a), register("D", position.d)];
            registers.push(register("M", ram[usize::from(position.m_address())]));
            registers.push(register("PC", position.pc.into()));
            (registers, None)
        }
        LiveProgram::Vm(linked) => {
            let pointers = with_values(cells::pointers(), &ram);
            (pointers, Some(vm_state(machine, linked, &ram)?))
        }
    };
    registers.extend(with_values([("KBD".into(), KEYBOARD)], &ram));
    Ok(View {
        registers,
        memory: with_values(named, &ram),
        vm,
        screen: ram[SCREEN.into()..KEYBOARD.into()]
            .iter()
            .map(|&word| word as u16)
            .collect(),
    })
}

fn with_values(cells: impl IntoIterator<Item = (String, u16)>, ram: &[i64]) -> Vec<Cell> {
    let cell = |(name, address)| Cell {
        name,
        address: Some(address),
        value: ram[usize::from(address)],
    };
    cells.into_iter().map(cell).collect()
}

fn vm_state(machine: &mut Machine, linked: &LinkedVm, ram: &[i64]) -> io::Result<VmState> {
    let frames = linked.program.call_stack(machine.position.pc, ram);
    let mut segments = cells::segments(linked, frames[0]);
    // Outside a function, a script may have set up any of the four segments.
    let is_in_function = linked.program.function_at(frames[0].address).is_some();
    let pointed = [("local", 1), ("argument", 2), ("this", 3), ("that", 4)];
    for &(segment, pointer) in &pointed[if is_in_function { 2 } else { 0 }..] {
        if let Ok(base @ 1..=KEYBOARD) = u16::try_from(ram[pointer]) {
            segments.extend(
                (0..SEGMENT_CELLS).map(|index| (format!("{segment} {index}"), base + index)),
            );
        }
    }
    let stack = cells::top_of_stack(machine)?.into_iter();
    let mut calls = Vec::new();
    for frame in frames.iter().take(SHOWN_CALLS) {
        calls.push(Call {
            function: linked
                .program
                .function_at(frame.address)
                .unwrap_or("(no function)")
                .into(),
            place: machine.listing().place_of(frame.address),
        });
    }
    Ok(VmState {
        stack: with_values(stack.map(|address| (String::new(), address)), ram),
        segments: with_values(segments, ram),
        calls,
    })
}
