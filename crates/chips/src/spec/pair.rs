//! Simulates a chip side by side with its specification, and shrinks the inputs on which they differ.

use std::cell::Cell;

use hackbuild_formats::profile::{KEYBOARD, SCREEN};

use super::stimulus::{ADDRESS, Stimulus};
use crate::explain::{Value, value_of};
use crate::netlist::Netlist;
use crate::simulator::Simulator;
use crate::standard::Standard;
use crate::{ShouldContinue, Unfinished, built_in};

/// Shrinking ends after about this many evaluations of a gate.
const MOST_SHRINKING_WORK: usize = 100_000_000;

/// The inputs of one clock cycle, in the order of the course's pins.
pub(super) type Cycle = Vec<u16>;

pub(super) struct Pair<'a> {
    pub own: &'a Netlist,
    pub reference: Netlist,
    pub stimulus: Stimulus,
    /// The position in `own` of each input and each output of `reference`.
    pub positions: Vec<usize>,
    should_continue: ShouldContinue<'a>,
    cycles_run: Cell<usize>,
}

pub(super) struct Mismatch<'a> {
    pub cycle: usize,
    pub expected: Value,
    pub found: Value,
    /// The chip at the moment of the mismatch.
    pub simulator: Simulator<'a>,
}

/// Returns the number of the first cell that is the built-in Screen.
pub(super) fn screen_of(netlist: &Netlist) -> Option<usize> {
    netlist
        .cells
        .iter()
        .position(|cell| cell.name == Some("Screen"))
}

impl<'a> Pair<'a> {
    pub fn new(
        own: &'a Netlist,
        standard: &'static Standard,
        should_continue: ShouldContinue<'a>,
    ) -> Self {
        let reference = built_in::netlist(standard);
        let position = |name| {
            own.position_of(name)
                .expect("the chip has the course's pins")
        };
        Self {
            own,
            positions: reference
                .pins
                .iter()
                .map(|pin| position(&pin.name))
                .collect(),
            reference,
            stimulus: Stimulus { standard },
            should_continue,
            cycles_run: Cell::new(0),
        }
    }

    /// Returns the position of the pin that must be set for the output at `pin` to be compared, if
    /// there is such a pin. The only case is the CPU's `outM`, which depends on `writeM`.
    pub fn enabler_of(&self, pin: usize) -> Option<usize> {
        self.reference
            .position_of("writeM")
            .filter(|_| self.reference.pins[pin].name == "outM")
    }

    /// Runs both chips from power-on, up to the first wrong output. `observe` sees the chip and the
    /// specification in each cycle, just before the tick.
    pub fn run(
        &self,
        cycles: &[Cycle],
        observe: &mut dyn FnMut(&Simulator, &Simulator),
    ) -> Result<Option<Mismatch<'_>>, Unfinished> {
        let (mut own, mut reference) = (Simulator::new(self.own), Simulator::new(&self.reference));
        let input_count = self.reference.input_count;
        let screens = screen_of(self.own).zip(screen_of(&self.reference));
        for (number, cycle) in cycles.iter().enumerate() {
            self.cycles_run.set(self.cycles_run.get() + 1);
            if !(self.should_continue)() {
                return Err(Unfinished::Stopped);
            }
            for (pin, &value) in cycle[..input_count].iter().enumerate() {
                own.set_input(self.positions[pin], value);
                reference.set_input(pin, value);
            }
            for simulator in [&mut own, &mut reference] {
                if let Some(&key) = cycle.get(input_count) {
                    simulator.press(key);
                }
                simulator.evaluate();
            }
            observe(&own, &reference);
            let matters = |&pin: &usize| {
                self.enabler_of(pin)
                    .is_none_or(|enabler| reference.pin(enabler) != 0)
            };
            let mut outputs = (input_count..self.positions.len()).filter(matters);
            if let Some(pin) =
                outputs.find(|&pin| own.pin(self.positions[pin]) != reference.pin(pin))
            {
                return Ok(Some(Mismatch {
                    cycle: number,
                    expected: value_of(&reference, pin),
                    found: value_of(&own, self.positions[pin]),
                    simulator: own,
                }));
            }
            // A word that reads back correctly may still be in the wrong place on the screen.
            if let Some((own_screen, screen)) = screens
                && let Some(address @ SCREEN..KEYBOARD) =
                    cycles[..number].last().map(|last| last[ADDRESS])
            {
                let word = usize::from(address - SCREEN);
                let (found, expected) =
                    (own.stored(own_screen, word), reference.stored(screen, word));
                if found != expected {
                    let value = |bits| Value {
                        name: format!("Screen[{word}]"),
                        width: 16,
                        bits,
                    };
                    return Ok(Some(Mismatch {
                        cycle: number,
                        expected: value(expected),
                        found: value(found),
                        simulator: own,
                    }));
                }
            }
            for simulator in [&mut own, &mut reference] {
                simulator.tick();
                simulator.tock();
            }
        }
        Ok(None)
    }

    pub fn fails(&self, cycles: &[Cycle]) -> Result<bool, Unfinished> {
        Ok(self.run(cycles, &mut |_, _| {})?.is_some())
    }

    /// Removes cycles, and then set bits, for as long as the chip still fails.
    pub fn shrink(&self, mut cycles: Vec<Cycle>) -> Result<Vec<Cycle>, Unfinished> {
        self.adopt(cycles.clone(), &mut cycles)?;
        self.cycles_run.set(0);
        let has_budget = || self.cycles_run.get() * self.own.size() < MOST_SHRINKING_WORK;
        loop {
            let before = cycles.clone();
            let mut length = cycles.len() / 2;
            while length > 0 && has_budget() {
                let mut start = 0;
                while start + length < cycles.len() && has_budget() {
                    let shorter = [&cycles[..start], &cycles[start + length..]].concat();
                    if !self.adopt(shorter, &mut cycles)? {
                        start += length;
                    }
                }
                length /= 2;
            }
            self.clear_bits(&mut cycles, &has_budget)?;
            if cycles == before || !has_budget() {
                return Ok(cycles);
            }
        }
    }

    /// A bit is first cleared in all cycles at once, since a write and a read must keep their address.
    fn clear_bits(
        &self,
        cycles: &mut Vec<Cycle>,
        has_budget: &dyn Fn() -> bool,
    ) -> Result<(), Unfinished> {
        for only in [None].into_iter().chain((0..cycles.len()).map(Some)) {
            for input in 0..cycles[0].len() {
                for mask in [u16::MAX]
                    .into_iter()
                    .chain((0..16).rev().map(|bit| 1 << bit))
                {
                    if !has_budget() {
                        return Ok(());
                    }
                    let mut simpler = cycles.clone();
                    for (number, cycle) in simpler.iter_mut().enumerate() {
                        if only.is_none_or(|only| only == number) {
                            cycle[input] &= !mask;
                        }
                    }
                    if simpler != *cycles && simpler.iter().all(|cycle| self.stimulus.allows(cycle))
                    {
                        self.adopt(simpler, cycles)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns whether the chip fails on `candidate`. If it does, `best` is replaced by the
    /// candidate's cycles up to the failure.
    fn adopt(&self, mut candidate: Vec<Cycle>, best: &mut Vec<Cycle>) -> Result<bool, Unfinished> {
        let Some(mismatch) = self.run(&candidate, &mut |_, _| {})? else {
            return Ok(false);
        };
        candidate.truncate(mismatch.cycle + 1);
        *best = candidate;
        Ok(true)
    }
}
