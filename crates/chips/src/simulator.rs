//! Simulates a netlist with the timing of the course's desktop simulator.

use crate::circuit::Signal;
use crate::netlist::Netlist;

pub(crate) struct Simulator<'a> {
    pub netlist: &'a Netlist,
    /// The value of each node, which is 0 for low and `u64::MAX` for high.
    values: Vec<u64>,
    /// The value of each input pin. It reaches the gates only at the next evaluation.
    inputs: Vec<u16>,
    /// The words of all the cells, and the position of each cell's first word.
    words: Vec<u16>,
    starts: Vec<usize>,
    /// The address whose word each cell shows.
    addresses: Vec<usize>,
    /// The cells that have an address, in the order of their nodes.
    memories: Vec<usize>,
    /// The number of ticks and tocks so far.
    pub half_cycles: u64,
}

/// Returns the value of a bus in the first of the evaluations that `values` holds.
pub(crate) fn word_of(bus: &[Signal], values: &[u64]) -> u16 {
    bus.iter()
        .rev()
        .fold(0, |word, bit| word << 1 | (bit.value(values) & 1) as u16)
}

fn put(bus: &[Signal], word: u16, values: &mut [u64]) {
    for (index, bit) in bus.iter().enumerate() {
        values[bit.node()] = u64::from(word >> index & 1).wrapping_neg();
    }
}

impl<'a> Simulator<'a> {
    /// Switches the chip on, with all its inputs and all its state at zero.
    pub fn new(netlist: &'a Netlist) -> Self {
        let cells = &netlist.cells;
        let mut starts = Vec::new();
        let mut word_count = 0;
        for cell in cells {
            starts.push(word_count);
            word_count += 1 << cell.address.len();
        }
        let mut memories: Vec<_> = (0..cells.len())
            .filter(|&cell| !cells[cell].address.is_empty())
            .collect();
        memories.sort_by_key(|&cell| cells[cell].shown[0]);
        let mut simulator = Self {
            netlist,
            values: vec![0; netlist.size()],
            inputs: vec![0; netlist.input_count],
            words: vec![0; word_count],
            starts,
            addresses: vec![0; cells.len()],
            memories,
            half_cycles: 0,
        };
        simulator.evaluate();
        simulator
    }

    pub fn set_input(&mut self, pin: usize, value: u16) {
        self.inputs[pin] = value & (u16::MAX >> (16 - self.netlist.pins[pin].bits.len()));
    }

    pub fn pin(&self, pin: usize) -> u16 {
        match self.inputs.get(pin) {
            Some(&value) => value,
            None => word_of(&self.netlist.pins[pin].bits, &self.values),
        }
    }

    pub fn stored(&self, cell: usize, address: usize) -> u16 {
        self.words[self.starts[cell] + address]
    }

    /// Replaces words of a cell from `address` on. The cell shows its new content at once.
    pub fn store(&mut self, cell: usize, address: usize, words: &[u16]) {
        self.words[self.starts[cell] + address..][..words.len()].copy_from_slice(words);
        self.show(cell);
        self.settle();
    }

    /// Holds a key on every keyboard of the chip.
    pub fn press(&mut self, key: u16) {
        for (position, cell) in self.netlist.cells.iter().enumerate() {
            if cell.name == Some("Keyboard") {
                self.store(position, 0, &[key]);
            }
        }
    }

    fn show(&mut self, cell: usize) {
        let word = self.stored(cell, self.addresses[cell]);
        put(&self.netlist.cells[cell].shown, word, &mut self.values);
    }

    pub fn evaluate(&mut self) {
        for (pin, &value) in self.netlist.pins.iter().zip(&self.inputs) {
            put(&pin.bits, value, &mut self.values);
        }
        put(
            &[self.netlist.clock],
            self.half_cycles.is_multiple_of(2).into(),
            &mut self.values,
        );
        self.settle();
    }

    /// Propagates the values through all the gates. After a tick, a memory keeps showing its old
    /// word, unless its address changes.
    fn settle(&mut self) {
        let netlist = self.netlist;
        let mut settled = 0;
        for position in 0..self.memories.len() {
            let number = self.memories[position];
            let cell = &netlist.cells[number];
            let next = cell.shown[0].node();
            netlist.circuit.evaluate(settled..next, &mut self.values);
            settled = next;
            let address = usize::from(word_of(&cell.address, &self.values));
            if std::mem::replace(&mut self.addresses[number], address) != address {
                self.show(number);
            }
        }
        netlist
            .circuit
            .evaluate(settled..netlist.size(), &mut self.values);
    }

    /// Stores the new state, which the cells do not show yet.
    pub fn tick(&mut self) {
        self.half_cycles += 1;
        self.evaluate();
        for (number, cell) in self.netlist.cells.iter().enumerate() {
            if cell.load.value(&self.values) != 0 {
                self.words[self.starts[number] + self.addresses[number]] =
                    word_of(&cell.data, &self.values);
            }
        }
    }

    pub fn tock(&mut self) {
        self.half_cycles += 1;
        (0..self.netlist.cells.len()).for_each(|cell| self.show(cell));
        self.evaluate();
    }
}
