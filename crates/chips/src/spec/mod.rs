//! Compares a chip with its specification, for all inputs and all reachable states.
//!
//! A short random simulation comes first, and finds most faults. A proof follows, by [`induction`] or,
//! for a RAM, by its [`structure`]. If no proof is found, a longer simulation decides the result.
//! A chip is refuted only by inputs on which the simulator, from power-on, shows a wrong output.

mod induction;
mod pair;
mod stimulus;
mod structure;

use serde::{Deserialize, Serialize};

use self::pair::{Cycle, Pair, screen_of};
use self::stimulus::Stimulus;
use crate::design::Design;
use crate::explain::{Explanation, Value, explain};
use crate::flatten::Flattener;
use crate::hdl::{Chip, Pin, find};
use crate::netlist::Netlist;
use crate::standard::{self, Standard};
use crate::waveform::Waveform;
use crate::{ShouldContinue, Unfinished};

/// The length of the first simulation, in clock cycles.
const FIRST_CYCLES: usize = 256;
/// The length of the longer simulation, in clock cycles.
const MOST_CYCLES: usize = 20_000;
/// The longer simulation of a large chip is shortened to about this many gate evaluations.
const MOST_GATE_CYCLES: usize = 200_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finding {
    Proved,
    /// No proof was found, and a random simulation of this many cycles found no fault.
    Tested(usize),
    Refuted(Counterexample),
    /// The chip lacks the course's pin of this name and width.
    WrongPin(String, usize),
    /// The chip is Memory, and has no part that is a screen.
    NoScreen,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counterexample {
    /// The inputs in each clock cycle from power-on. The output is wrong in the last cycle.
    pub cycles: Vec<Vec<Value>>,
    pub expected: Value,
    pub found: Value,
    /// There is no explanation if the wrong value is a word of the screen.
    pub explanation: Option<Explanation>,
}

enum Outcome {
    Proved,
    Tested(usize),
    Wrong(Vec<Cycle>),
}

/// Returns a pin of the course's chip that `chip` lacks. The chip may have extra pins.
pub(crate) fn wrong_pin<'a>(chip: &Chip, standard: &'a Standard) -> Option<&'a Pin> {
    let lacking = |wanted: &'a [Pin], own: &[Pin]| {
        wanted
            .iter()
            .find(|pin| find(own, &pin.name).is_none_or(|own| own.width != pin.width))
    };
    lacking(&standard.inputs, &chip.inputs).or(lacking(&standard.outputs, &chip.outputs))
}

fn specification_of(chip: &Chip) -> Option<&'static Standard> {
    standard::named(&chip.name).filter(|standard| standard.has_specification())
}

/// Checks the chip under test. Returns `None` if the course specifies no chip of its name.
pub fn check(
    design: &Design,
    should_continue: ShouldContinue,
) -> Result<Option<Finding>, Unfinished> {
    check_chip(
        design,
        design.top(),
        &mut Flattener::new(design, &[], should_continue),
        should_continue,
    )
}

/// Returns the innermost part that is itself wrong, if there is such a part.
pub fn faulty_part<'a>(
    design: &'a Design,
    should_continue: ShouldContinue,
) -> Result<Option<&'a str>, Unfinished> {
    let mut flattener = Flattener::new(design, &[], should_continue);
    for chip in &design.chips[..design.chips.len() - 1] {
        match check_chip(design, chip, &mut flattener, should_continue) {
            Ok(Some(Finding::Refuted(_))) => return Ok(Some(&chip.name)),
            Ok(None) if chip.is_skeleton() => return Ok(Some(&chip.name)),
            Err(Unfinished::Stopped) => return Err(Unfinished::Stopped),
            _ => {}
        }
    }
    Ok(None)
}

fn check_chip(
    design: &Design,
    chip: &Chip,
    flattener: &mut Flattener,
    should_continue: ShouldContinue,
) -> Result<Option<Finding>, Unfinished> {
    let Some(standard) = specification_of(chip) else {
        return Ok(None);
    };
    if let Some(pin) = wrong_pin(chip, standard) {
        return Ok(Some(Finding::WrongPin(pin.name.clone(), pin.width)));
    }
    let netlist = flattener.flatten(chip)?;
    let pair = Pair::new(&netlist, standard, should_continue);
    let lacks_screen = screen_of(&pair.reference).is_some()
        && screen_of(&netlist).is_none()
        && design.chip("Screen").is_none();
    Ok(Some(match decide(&pair, true)? {
        Outcome::Proved | Outcome::Tested(_) if lacks_screen => Finding::NoScreen,
        Outcome::Proved => Finding::Proved,
        Outcome::Tested(cycles) => Finding::Tested(cycles),
        Outcome::Wrong(cycles) => {
            let cycles = pair.shrink(cycles)?;
            let mismatch = pair
                .run(&cycles, &mut |_, _| {})?
                .expect("a counterexample has been replayed");
            let wrong = Value {
                bits: mismatch.expected.bits ^ mismatch.found.bits,
                ..mismatch.found.clone()
            };
            Finding::Refuted(Counterexample {
                cycles: cycles
                    .iter()
                    .map(|cycle| pair.stimulus.values(cycle))
                    .collect(),
                explanation: netlist
                    .position_of(&wrong.name)
                    .map(|_| explain(design, chip, &mismatch.simulator, wrong)),
                expected: mismatch.expected,
                found: mismatch.found,
            })
        }
    }))
}

/// Returns whether the netlist is proved equal to `standard`, whose pins it must all have.
pub(crate) fn is_proved(
    netlist: &Netlist,
    standard: &'static Standard,
    should_continue: ShouldContinue,
) -> Result<bool, Unfinished> {
    Ok(matches!(
        decide(&Pair::new(netlist, standard, should_continue), false)?,
        Outcome::Proved
    ))
}

/// Tries to prove or refute the chip. Without `is_thorough`, the caller wants only a proof, so the
/// simulations that cannot contribute to a proof are skipped.
fn decide(pair: &Pair, is_thorough: bool) -> Result<Outcome, Unfinished> {
    let stimulus: &Stimulus = &pair.stimulus;
    let has_memory = |netlist: &Netlist| netlist.cells.iter().any(|cell| !cell.address.is_empty());
    if let Some(count) = stimulus.address_count() {
        match structure::examine(pair.own, count) {
            // The structure of Memory says nothing about its keyboard and its screen.
            structure::Outcome::Proved if !stimulus.has_key() => return Ok(Outcome::Proved),
            structure::Outcome::Suspect { address, data } if is_thorough => {
                let read_count = count.min(MOST_GATE_CYCLES / pair.own.size());
                let cycles = stimulus.at_address(address, data, read_count);
                if pair.fails(&cycles)? {
                    return Ok(Outcome::Wrong(cycles));
                }
            }
            _ => {}
        }
    }
    if !has_memory(pair.own) && !has_memory(&pair.reference) {
        let cycles = stimulus.random(FIRST_CYCLES, 1);
        let mut histories = induction::Histories::new(pair);
        if pair
            .run(&cycles, &mut |own, reference| {
                histories.record(own, reference)
            })?
            .is_some()
        {
            return Ok(Outcome::Wrong(cycles));
        }
        match induction::prove(pair, &histories) {
            induction::Outcome::Proved => return Ok(Outcome::Proved),
            induction::Outcome::Suspect(cycles) if pair.fails(&cycles)? => {
                return Ok(Outcome::Wrong(cycles));
            }
            induction::Outcome::Suspect(_) | induction::Outcome::GaveUp => {}
        }
    }
    let count = if is_thorough {
        (MOST_GATE_CYCLES / pair.own.size()).clamp(FIRST_CYCLES, MOST_CYCLES)
    } else {
        0
    };
    let cycles = stimulus.random(count, 2);
    Ok(if pair.fails(&cycles)? {
        Outcome::Wrong(cycles)
    } else {
        Outcome::Tested(count)
    })
}

/// Returns a VCD file with one unit of time for each cycle of a counterexample to the chip under test.
pub fn waveform_of_counterexample(
    design: &Design,
    counterexample: &Counterexample,
    should_continue: ShouldContinue,
) -> Result<String, Unfinished> {
    let chip = design.top();
    let netlist = Flattener::new(design, &[], should_continue).flatten(chip)?;
    let standard = specification_of(chip).expect("only a specified chip has a counterexample");
    let bits = |values: &Vec<Value>| values.iter().map(|value| value.bits).collect();
    let cycles: Vec<Cycle> = counterexample.cycles.iter().map(bits).collect();
    let mut waveform = Waveform::default();
    Pair::new(&netlist, standard, should_continue)
        .run(&cycles, &mut |own, _| waveform.record(&chip.name, own))?;
    Ok(waveform.text)
}

/// Returns whether the chip under test fails a random simulation that takes no proof into account.
#[cfg(test)]
pub(crate) fn fails_in_simulation(design: &Design) -> bool {
    let netlist = Flattener::new(design, &[], &|| true)
        .flatten(design.top())
        .unwrap();
    let pair = Pair::new(&netlist, specification_of(design.top()).unwrap(), &|| true);
    pair.fails(&pair.stimulus.random(2_000, 3)).unwrap()
}
