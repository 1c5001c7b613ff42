//! Proves that a chip which is made of registers or smaller memories is a RAM.
//!
//! A cell is *selected* by an address if the cell loads while `load` is high. The chip is a RAM if
//! all of the following hold, whatever the cells contain:
//!
//! 1. Each address selects exactly one cell, and no two addresses select the same word of a cell.
//! 2. No cell loads while `load` is low.
//! 3. The selected cell gets `in` as its data, and `out` is the word that this cell shows.
//!
//! The first condition is checked for every address, and the other two by the solver. Where a condition
//! does not hold, the result names the address and the data, so that a simulation can try them.

use crate::circuit::{Bus, Circuit, Node, Signal};
use crate::netlist::Netlist;
use crate::sat::{Answer, can_be_high};
use crate::simulator::word_of;

/// A design with more cells than this is not tried.
const MOST_CELLS: usize = 512;

pub(super) enum Outcome {
    Proved,
    /// A condition does not hold at this address, with this value of `in`.
    Suspect {
        address: u16,
        data: u16,
    },
    GaveUp,
}

/// Examines the addresses below `count`, which is a power of two or a multiple of 64.
pub(super) fn examine(netlist: &Netlist, count: usize) -> Outcome {
    let cells = &netlist.cells;
    let [data, load, address, out] = ["in", "load", "address", "out"].map(|name| netlist.pin(name));
    if cells.len() > MOST_CELLS || cells.iter().any(|cell| cell.shown.len() != out.len()) {
        return Outcome::GaveUp;
    } else if let Some(address) = address_without_its_own_word(netlist, load[0], address, count) {
        return Outcome::Suspect { address, data: 0 };
    }
    let loads: Bus = cells.iter().map(|cell| cell.load).collect();
    let addresses: Bus = cells.iter().flat_map(|cell| cell.address.clone()).collect();
    let shown: Bus = cells.iter().flat_map(|cell| cell.shown.clone()).collect();
    let depends_only_on = |signals: &[Signal], allowed: &[&[Signal]]| {
        let mut is_needed = netlist.circuit.cone(signals);
        allowed
            .concat()
            .iter()
            .for_each(|signal| is_needed[signal.node()] = false);
        let mut nodes = netlist.circuit.nodes.iter().zip(is_needed);
        nodes.all(|(node, is_needed)| !is_needed || matches!(node, Node::Low | Node::And(..)))
    };
    // These dependencies let the conditions be checked with `load` high, and for each address alone.
    let has_usual_shape = depends_only_on(&loads, &[load, address])
        && depends_only_on(&addresses, &[address])
        && depends_only_on(out, &[address, &shown]);

    let mut circuit = Circuit::default();
    let nodes = circuit.import(&netlist.circuit, |circuit, _| circuit.input());
    let copy = |bus: &[Signal]| -> Bus { bus.iter().map(|bit| bit.mapped(&nodes)).collect() };
    let mut faults = Bus::new();
    for cell in cells {
        let stores_wrongly = circuit.differ(&copy(&cell.data), &copy(data));
        let shows_wrongly = circuit.differ(&copy(&cell.shown), &copy(out));
        let is_wrong = circuit.any(&[stores_wrongly, shows_wrongly, !load[0].mapped(&nodes)]);
        faults.push(circuit.and(cell.load.mapped(&nodes), is_wrong));
    }
    let any_loads = circuit.any(&copy(&loads));
    faults.push(circuit.and(load[0].mapped(&nodes), !any_loads));
    // The only count that is not a power of two is that of Memory, which ends where both of the
    // highest two bits are set.
    if let [.., lower, upper] = copy(address)[..]
        && !count.is_power_of_two()
    {
        let is_beyond = circuit.and(lower, upper);
        for fault in &mut faults {
            *fault = circuit.and(*fault, !is_beyond);
        }
    }
    match can_be_high(&circuit, &faults) {
        Answer::Never if has_usual_shape => Outcome::Proved,
        Answer::Never | Answer::GaveUp => Outcome::GaveUp,
        Answer::Possible(values) => Outcome::Suspect {
            address: word_of(&copy(address), &values),
            data: word_of(&copy(data), &values),
        },
    }
}

/// Checks the first condition, for 64 addresses at a time.
fn address_without_its_own_word(
    netlist: &Netlist,
    load: Signal,
    address: &[Signal],
    count: usize,
) -> Option<u16> {
    let mut is_taken: Vec<_> = netlist
        .cells
        .iter()
        .map(|cell| vec![false; 1 << cell.address.len()])
        .collect();
    let mut values = vec![0; netlist.size()];
    values[load.node()] = u64::MAX;
    for first in (0..count).step_by(64) {
        for (index, bit) in address.iter().enumerate() {
            values[bit.node()] = (0..64).fold(0, |all, lane| {
                all | ((first + lane) as u64 >> index & 1) << lane
            });
        }
        netlist.circuit.evaluate(0..netlist.size(), &mut values);
        for lane in 0..count.min(64) {
            let is_high = |signal: Signal| signal.value(&values) >> lane & 1 == 1;
            let mut selected = netlist
                .cells
                .iter()
                .enumerate()
                .filter(|(_, cell)| is_high(cell.load));
            let (Some((number, cell)), None) = (selected.next(), selected.next()) else {
                return Some((first + lane) as u16);
            };
            let word = cell
                .address
                .iter()
                .rev()
                .fold(0, |word, &bit| word << 1 | usize::from(is_high(bit)));
            if std::mem::replace(&mut is_taken[number][word], true) {
                return Some((first + lane) as u16);
            }
        }
    }
    None
}
