//! A chip that has been flattened to gates and storage cells.

use crate::circuit::{Bus, Circuit, LOW, Node, Signal};
use crate::hdl;

pub struct Netlist {
    pub circuit: Circuit,
    /// The inputs, then the outputs, and then the internal pins of the outermost chip.
    pub pins: Vec<Pin>,
    pub input_count: usize,
    pub output_count: usize,
    pub clock: Signal,
    /// The cells, depth first in the order in which their parts are written.
    pub cells: Vec<Cell>,
}

pub struct Pin {
    pub name: String,
    pub bits: Bus,
}

/// A flip-flop, a register or a memory. It shows the word at `address`, and stores `data` there at
/// each tick at which `load` is high. A register has no address bits.
#[derive(Clone)]
pub struct Cell {
    /// The built-in chip that this cell is. A cell that stands in for a proved part has no name.
    pub name: Option<&'static str>,
    pub address: Bus,
    pub data: Bus,
    pub load: Signal,
    /// The cell's output. These are consecutive nodes, which come after the nodes of `address`.
    pub shown: Bus,
}

impl Netlist {
    /// Starts a netlist that has only its inputs.
    pub fn new(inputs: &[hdl::Pin]) -> Self {
        let mut circuit = Circuit::default();
        let pin = |pin: &hdl::Pin| Pin {
            name: pin.name.clone(),
            bits: circuit.inputs(pin.width),
        };
        Self {
            pins: inputs.iter().map(pin).collect(),
            input_count: inputs.len(),
            output_count: 0,
            clock: circuit.add_node(Node::Clock),
            circuit,
            cells: Vec::new(),
        }
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.pins.iter().position(|pin| pin.name == name)
    }

    /// Returns the signals of a pin that is known to exist.
    pub fn pin(&self, name: &str) -> &[Signal] {
        &self.pins[self.position_of(name).expect("the pin has been checked")].bits
    }

    /// Adds the nodes that the cell with this number shows.
    pub fn shown_nodes(&mut self, cell: usize, width: usize) -> Bus {
        let node = |bit| self.circuit.add_node(Node::Stored(cell as u32, bit as u8));
        (0..width).map(node).collect()
    }

    /// Adds a cell that never stores anything, and returns that cell so that it can be completed.
    pub fn add_cell(&mut self, name: &'static str, width: usize, address: &[Signal]) -> &mut Cell {
        let shown = self.shown_nodes(self.cells.len(), width);
        self.cells.push_mut(Cell {
            name: Some(name),
            address: address.into(),
            data: shown.clone(),
            load: LOW,
            shown,
        })
    }

    pub fn size(&self) -> usize {
        self.circuit.nodes.len()
    }
}
