//! Proves a chip without memories equal to its specification, by induction over clock cycles.
//!
//! Each stored bit of the chip is paired with the specification's bit that had the same values in a
//! random simulation. All bits are zero at power-on, so the pairs are equal then. The solver shows that
//! equal pairs give equal outputs, and equal pairs in the next cycle, whatever the other bits and the
//! clock are. A wrong pairing can therefore only make the proof fail.

use std::collections::HashMap;

use super::pair::{Cycle, Pair};
use crate::circuit::{Bus, Circuit, HIGH, LOW, Node, Signal};
use crate::netlist::Netlist;
use crate::sat::{Answer, can_be_high};
use crate::simulator::{Simulator, word_of};

pub(super) enum Outcome {
    Proved,
    /// The induction fails in some state, which may be unreachable. These cycles try to reach that
    /// state from power-on.
    Suspect(Vec<Cycle>),
    GaveUp,
}

/// The words that each cell has held, for the chip and for the specification.
pub(super) struct Histories([Vec<Vec<u16>>; 2]);

impl Histories {
    pub fn new(pair: &Pair) -> Self {
        Self([pair.own, &pair.reference].map(|netlist| vec![Vec::new(); netlist.cells.len()]))
    }

    pub fn record(&mut self, own: &Simulator, reference: &Simulator) {
        for (cells, simulator) in self.0.iter_mut().zip([own, reference]) {
            for (cell, words) in cells.iter_mut().enumerate() {
                words.push(simulator.stored(cell, 0));
            }
        }
    }

    fn of_bit(&self, side: usize, cell: usize, bit: usize) -> Vec<bool> {
        self.0[side][cell]
            .iter()
            .map(|word| word >> bit & 1 == 1)
            .collect()
    }
}

/// Returns the value that a bit of a cell has in the next cycle.
fn next_value(
    circuit: &mut Circuit,
    netlist: &Netlist,
    nodes: &[Signal],
    (cell, bit): (usize, usize),
) -> Signal {
    let cell = &netlist.cells[cell];
    let [load, data, shown] =
        [cell.load, cell.data[bit], cell.shown[bit]].map(|signal| signal.mapped(nodes));
    circuit.choose(load, data, shown)
}

pub(super) fn prove(pair: &Pair, histories: &Histories) -> Outcome {
    let (own, reference) = (pair.own, &pair.reference);
    let mut circuit = Circuit::default();
    let reference_nodes = circuit.import(&reference.circuit, |circuit, _| circuit.input());
    let in_reference =
        |bus: &[Signal]| -> Bus { bus.iter().map(|bit| bit.mapped(&reference_nodes)).collect() };
    let pins: Vec<Bus> = reference
        .pins
        .iter()
        .map(|pin| in_reference(&pin.bits))
        .collect();
    let state: Vec<Bus> = reference
        .cells
        .iter()
        .map(|cell| in_reference(&cell.shown))
        .collect();
    let inputs = &pins[..reference.input_count];

    // An input that the course's chip does not have stays at zero.
    let mut own_inputs = vec![LOW; own.clock.node()];
    for (bus, &position) in inputs.iter().zip(&pair.positions) {
        for (&signal, bit) in bus.iter().zip(&own.pins[position].bits) {
            own_inputs[bit.node() - 1] = signal;
        }
    }
    let mut by_history = HashMap::new();
    for (cell, bus) in state.iter().enumerate() {
        by_history.extend((0..bus.len()).map(|bit| (histories.of_bit(1, cell, bit), (cell, bit))));
    }
    let mut pairs = Vec::new();
    let own_nodes = circuit.import(&own.circuit, |circuit, node| match node {
        Node::Input(number) => own_inputs[number as usize],
        Node::Stored(cell, bit) => {
            let (cell, bit) = (cell as usize, usize::from(bit));
            match by_history.get(&histories.of_bit(0, cell, bit)) {
                Some(&partner) => {
                    pairs.push(((cell, bit), partner));
                    state[partner.0][partner.1]
                }
                None => circuit.input(),
            }
        }
        _ => circuit.input(),
    });

    let mut differences = Bus::new();
    for pin in reference.input_count..pins.len() {
        let matters = pair
            .enabler_of(pin)
            .map_or(HIGH, |enabler| pins[enabler][0]);
        for (&expected, found) in pins[pin].iter().zip(&own.pins[pair.positions[pin]].bits) {
            let differs = circuit.xor(expected, found.mapped(&own_nodes));
            differences.push(circuit.and(differs, matters));
        }
    }
    for (own_bit, partner) in pairs {
        let found = next_value(&mut circuit, own, &own_nodes, own_bit);
        let expected = next_value(&mut circuit, reference, &reference_nodes, partner);
        differences.push(circuit.xor(expected, found));
    }
    let is_allowed = pair.stimulus.allowed_signal(&mut circuit, inputs);
    let faults: Bus = differences
        .into_iter()
        .map(|differs| circuit.and(differs, is_allowed))
        .collect();
    match can_be_high(&circuit, &faults) {
        Answer::Never => Outcome::Proved,
        Answer::GaveUp => Outcome::GaveUp,
        Answer::Possible(values) => {
            let words =
                |buses: &[Bus]| Vec::from_iter(buses.iter().map(|bus| word_of(bus, &values)));
            Outcome::Suspect(pair.stimulus.around(&words(&state), words(inputs)))
        }
    }
}
