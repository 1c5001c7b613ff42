//! Follows a wrong output back through the parts that drive it.

use serde::{Deserialize, Serialize};

use crate::design::Design;
use crate::hdl::{Chip, Part, find};
use crate::simulator::Simulator;

/// The most parts that an explanation lists.
const MOST_DRIVERS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub name: String,
    pub width: usize,
    pub bits: u16,
}

/// The state of a chip at the moment at which one of its outputs is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explanation {
    pub inputs: Vec<Value>,
    /// The name of the wrong pin, and the bits of it that are wrong. There are no such bits if the
    /// expected value is not known.
    pub wrong: Value,
    /// The parts that drive the wrong bits, followed by the parts that drive those parts.
    pub drivers: Vec<Driver>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Driver {
    /// The position of the part in the chip.
    pub part: usize,
    /// The pins of the chip that the part is wired to.
    pub pins: Vec<Value>,
}

pub(crate) fn value_of(simulator: &Simulator, position: usize) -> Value {
    let pin = &simulator.netlist.pins[position];
    Value {
        name: pin.name.clone(),
        width: pin.bits.len(),
        bits: simulator.pin(position),
    }
}

/// Lists the parts that lead to a wrong value, with the values on their pins. `wrong` names either
/// a pin of `chip`, or the state of a built-in part, such as `RAM16K[0]`.
pub(crate) fn explain(
    design: &Design,
    chip: &Chip,
    simulator: &Simulator,
    wrong: Value,
) -> Explanation {
    let drives = |part: &Part, name: &str, bits: u16| {
        let [_, outputs] = design.pins_of(&part.chip);
        part.wires.iter().any(|wire| {
            let has_bit = wire
                .outer
                .bits(16)
                .any(|bit| bits == 0 || bits >> bit & 1 == 1);
            wire.outer.name == name && has_bit && find(outputs, &wire.inner.name).is_some()
        })
    };
    let parts_where = |is_wanted: &dyn Fn(&Part) -> bool| {
        Vec::from_iter((0..chip.parts.len()).filter(|&position| is_wanted(&chip.parts[position])))
    };
    let owner = wrong.name.split_once('[').map(|(name, _)| name);
    let mut found =
        parts_where(&|part| drives(part, &wrong.name, wrong.bits) || Some(&*part.chip) == owner);
    found.truncate(MOST_DRIVERS / 2);

    let netlist = simulator.netlist;
    let mut drivers = Vec::new();
    while let Some(&position) = found
        .get(drivers.len())
        .filter(|_| drivers.len() < MOST_DRIVERS)
    {
        let mut pins = Vec::<Value>::new();
        let part = &chip.parts[position];
        let [inputs, _] = design.pins_of(&part.chip);
        for wire in &part.wires {
            let name = &wire.outer.name;
            if let Some(pin) = netlist
                .position_of(name)
                .filter(|_| pins.iter().all(|known| known.name != *name))
            {
                pins.push(value_of(simulator, pin));
                for source in parts_where(&|other| {
                    find(inputs, &wire.inner.name).is_some() && drives(other, name, 0)
                }) {
                    if !found.contains(&source) {
                        found.push(source);
                    }
                }
            }
        }
        drivers.push(Driver {
            part: position,
            pins,
        });
    }
    Explanation {
        inputs: (0..netlist.input_count)
            .map(|pin| value_of(simulator, pin))
            .collect(),
        wrong,
        drivers,
    }
}
