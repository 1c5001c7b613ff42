//! Compares the CPU's memory with the memory that the VM's model has after some commands.
//!
//! The two differ even for a correct translator. Return addresses are different numbers, statics lie
//! at other addresses, and the translator may use any cell that the VM program does not rely on. So
//! only the cells that are *in use* are compared, and those are learned as the run goes on.

use std::collections::BTreeMap;
use std::ops::Range;

use hackbuild_formats::profile::STACK;
use hackbuild_formats::vm::{self, Command, FIRST_STATIC, POINTERS};

use super::SP;
use crate::assemble::Assembled;
use crate::result::{Cell, CellDifference};
use crate::vm::LinkedVm;
use crate::vm::run::TracedStep;

/// The cells that the course leaves to the translator.
const SCRATCH: Range<u16> = vm::TEMP + vm::TEMP_CELLS..FIRST_STATIC;
const STATICS: Range<u16> = FIRST_STATIC..STACK;

/// A script may fill this many cells above the stack with rubbish, to see that locals are zeroed.
const RUBBISH_CELLS: u16 = 40;

/// The last moment at which the two machines agreed.
pub(super) struct Agreement<'a> {
    program: &'a Assembled,
    vm: &'a LinkedVm,
    /// The CPU's memory.
    ram: Vec<i16>,
    is_in_use: Vec<bool>,
    /// The CPU's address for each static cell that has been written, by the VM's address.
    statics: BTreeMap<u16, u16>,
}

/// What some commands after an [`Agreement`] have done on the VM.
#[derive(Default)]
pub(super) struct Effect {
    /// The new values, by the VM's addresses. A return address has no value.
    cells: BTreeMap<u16, Option<i16>>,
    /// The part of the stack that these commands have popped.
    popped: Range<u16>,
    /// The local variables that a `function` command has set to zero, in order.
    locals: Vec<u16>,
    pub store_count: usize,
}

/// What some instructions after an [`Agreement`] have stored, in order.
pub(super) type Stores = Vec<(u16, i16)>;

impl Effect {
    pub fn add(&mut self, step: &TracedStep, command: &Command) {
        let mut is_return_address = matches!(command, Command::Call(..));
        for &(address, value) in &step.stores {
            if address == SP {
                let top = value.cast_unsigned();
                self.popped = top..self.popped.end.max(top);
            } else if matches!(command, Command::Function(..)) {
                self.locals.push(address);
            }
            let is_unknown = address != SP && std::mem::take(&mut is_return_address);
            self.cells.insert(address, (!is_unknown).then_some(value));
        }
        self.store_count += step.stores.len();
    }

    /// Returns whether the value of a cell no longer matters after these commands.
    pub fn discards(&self, address: u16) -> bool {
        SCRATCH.contains(&address) || self.popped.contains(&address)
    }

    pub fn writes(&self, address: u16) -> bool {
        self.cells.contains_key(&address)
    }

    pub fn stack_pointer(&self) -> u16 {
        self.popped.start
    }
}

impl<'a> Agreement<'a> {
    pub fn new(program: &'a Assembled, vm: &'a LinkedVm, ram: Vec<i16>) -> Self {
        let top = ram[usize::from(SP)].cast_unsigned();
        let is_in_use = |(address, &value): (u16, &i16)| {
            let is_rubbish = (top..top.saturating_add(RUBBISH_CELLS)).contains(&address);
            let is_free = is_rubbish || SCRATCH.contains(&address) || STATICS.contains(&address);
            usize::from(address) < POINTERS.len() || (value != 0 && !is_free)
        };
        Self {
            program,
            vm,
            is_in_use: (0..).zip(&ram).map(is_in_use).collect(),
            ram,
            statics: BTreeMap::new(),
        }
    }

    pub fn cell(&self, address: u16) -> Option<i16> {
        self.ram.get(usize::from(address)).copied()
    }

    /// Returns the effect of no command at all.
    pub fn no_effect(&self) -> Effect {
        let top = self.ram[usize::from(SP)].cast_unsigned();
        Effect {
            popped: top..top,
            ..Effect::default()
        }
    }

    /// Returns whether the CPU's `store` changes a cell that is in use.
    pub fn is_changed_by(&self, (address, value): (u16, i16)) -> bool {
        let address = usize::from(address);
        self.is_in_use[address] && self.ram[address] != value
    }

    /// Returns the CPU's address for a cell of the VM. A static cell that is written for the first
    /// time is wherever the CPU has stored its `value`, provided that the name of that cell, if it
    /// has a name, contains the static's index.
    fn locate(&self, address: u16, value: Option<i16>, stores: &Stores) -> Option<u16> {
        let Some((_, index)) = self
            .vm
            .program
            .static_at(address)
            .filter(|_| STATICS.contains(&address))
        else {
            return Some(address);
        };
        let is_candidate = |&&(cell, stored): &&(u16, i16)| {
            let name = self.program.own_name(cell);
            STATICS.contains(&cell)
                && Some(stored) == value
                && name.is_none_or(|name| name.contains(&index.to_string()))
        };
        let first_store = || stores.iter().find(is_candidate).map(|&(cell, _)| cell);
        self.statics.get(&address).copied().or_else(first_store)
    }

    /// Returns the cells in which the CPU, after `stores`, differs from the VM after `effect`.
    pub fn differences(&self, effect: &Effect, stores: &Stores) -> Vec<CellDifference> {
        let now: BTreeMap<_, _> = stores.iter().copied().collect();
        let read = |cell: u16| now.get(&cell).copied().or(self.cell(cell));
        let mut differences = Vec::new();
        let mut compare = |address: u16, cell: Option<u16>, expected: i16| {
            let found = cell.and_then(read);
            if found != Some(expected) && !effect.discards(address) {
                let local = effect.locals.iter().position(|&local| local == address);
                let cell = Cell {
                    address: cell.unwrap_or(address),
                    name: local
                        .map(|index| format!("local {index}"))
                        .or(self.vm.cell(address).name),
                };
                differences.push(CellDifference {
                    cell,
                    expected,
                    found,
                });
            }
        };
        for (&address, &value) in &effect.cells {
            if let Some(expected) = value {
                compare(address, self.locate(address, value, stores), expected);
            }
        }
        // Every other cell that is in use must have kept its value.
        for &cell in now
            .keys()
            .filter(|&&cell| self.is_in_use[usize::from(cell)])
        {
            let statics = self.statics.iter().filter(|&(_, &own)| own == cell);
            let mut addresses: Vec<_> = statics.map(|(&address, _)| address).collect();
            addresses.extend(Some(cell).filter(|cell| !STATICS.contains(cell)));
            for address in addresses
                .into_iter()
                .filter(|&address| !effect.writes(address))
            {
                compare(address, Some(cell), self.ram[usize::from(cell)]);
            }
        }
        differences
    }

    /// Moves on to a later moment, at which there are no differences.
    pub fn advance(&mut self, effect: &Effect, stores: &Stores) {
        for (&address, &value) in &effect.cells {
            if let Some(cell) = self.locate(address, value, stores) {
                self.is_in_use[usize::from(cell)] = !SCRATCH.contains(&cell);
                if STATICS.contains(&address) {
                    self.statics.insert(address, cell);
                }
            }
        }
        let popped = self.is_in_use.iter_mut().take(effect.popped.end.into());
        popped
            .skip(effect.popped.start.max(STACK).into())
            .for_each(|is_in_use| *is_in_use = false);
        for &(cell, value) in stores {
            self.ram[usize::from(cell)] = value;
        }
    }
}
