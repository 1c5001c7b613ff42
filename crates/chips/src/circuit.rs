//! Logic as a graph of two-input AND gates, any of whose wires may be inverted.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::{Not, Range};

/// The output of a node, or its inverse. The number is twice the node's position, plus one for the
/// inverse, as in the AIGER format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u32);

pub const LOW: Signal = Signal(0);
pub const HIGH: Signal = Signal(1);

/// The signals of a bus, with the least significant first.
pub type Bus = Vec<Signal>;

impl Not for Signal {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Signal {
    pub fn constant(is_high: bool) -> Self {
        Self(is_high.into())
    }

    pub fn node(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_inverted(self) -> bool {
        self.0 % 2 == 1
    }

    /// Returns this signal in another circuit, given what each node has become there.
    pub(crate) fn mapped(self, nodes: &[Signal]) -> Self {
        Self(nodes[self.node()].0 ^ (self.0 % 2))
    }

    /// Returns the signal's value in 64 evaluations at once, given the values of the nodes.
    pub(crate) fn value(self, nodes: &[u64]) -> u64 {
        nodes[self.node()] ^ u64::from(self.0 % 2).wrapping_neg()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Low,
    And(Signal, Signal),
    /// The input with this number.
    Input(u32),
    Clock,
    /// A bit that a storage cell shows, with the number of the cell and of the bit.
    Stored(u32, u8),
}

/// Each gate comes after its operands, and equal gates exist only once.
pub struct Circuit {
    pub nodes: Vec<Node>,
    gates: HashMap<(Signal, Signal), Signal>,
    input_count: u32,
}

impl Default for Circuit {
    fn default() -> Self {
        Self {
            nodes: vec![Node::Low],
            gates: HashMap::new(),
            input_count: 0,
        }
    }
}

impl Circuit {
    pub(crate) fn add_node(&mut self, node: Node) -> Signal {
        self.nodes.push(node);
        Signal(2 * (self.nodes.len() as u32 - 1))
    }

    pub fn input(&mut self) -> Signal {
        self.input_count += 1;
        self.add_node(Node::Input(self.input_count - 1))
    }

    pub fn inputs(&mut self, width: usize) -> Bus {
        (0..width).map(|_| self.input()).collect()
    }

    pub fn and(&mut self, a: Signal, b: Signal) -> Signal {
        let (a, b) = (a.min(b), a.max(b));
        if a == LOW || a == !b {
            return LOW;
        } else if a == HIGH || a == b {
            return b;
        } else if let Some(&known) = self.gates.get(&(a, b)) {
            return known;
        }
        let gate = self.add_node(Node::And(a, b));
        self.gates.insert((a, b), gate);
        gate
    }

    pub fn or(&mut self, a: Signal, b: Signal) -> Signal {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Signal, b: Signal) -> Signal {
        self.choose(a, !b, b)
    }

    pub fn choose(&mut self, condition: Signal, then: Signal, otherwise: Signal) -> Signal {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (self.and(condition, then), self.and(!condition, otherwise));
        self.or(then, otherwise)
    }

    pub fn any(&mut self, signals: &[Signal]) -> Signal {
        signals.iter().fold(LOW, |any, &each| self.or(any, each))
    }

    /// Applies `gate` to each pair of bits.
    pub fn bitwise(
        &mut self,
        a: &[Signal],
        b: &[Signal],
        gate: fn(&mut Self, Signal, Signal) -> Signal,
    ) -> Bus {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn choose_bus(&mut self, condition: Signal, then: &[Signal], otherwise: &[Signal]) -> Bus {
        let pairs = then.iter().zip(otherwise);
        pairs
            .map(|(&then, &otherwise)| self.choose(condition, then, otherwise))
            .collect()
    }

    pub fn differ(&mut self, a: &[Signal], b: &[Signal]) -> Signal {
        let differences = self.bitwise(a, b, Self::xor);
        self.any(&differences)
    }

    /// Returns the signal that is high while `bus` has this value.
    pub fn equals(&mut self, bus: &[Signal], value: usize) -> Signal {
        let bits: Bus = (0..bus.len())
            .map(|bit| Signal::constant(value >> bit & 1 == 1))
            .collect();
        !self.differ(bus, &bits)
    }

    /// Returns the sum and the carry.
    pub fn sum(&mut self, a: &[Signal], b: &[Signal], mut carry: Signal) -> (Bus, Signal) {
        let mut sum = Bus::new();
        for (&a, &b) in a.iter().zip(b) {
            let half = self.xor(a, b);
            sum.push(self.xor(half, carry));
            let (made, passed) = (self.and(a, b), self.and(half, carry));
            carry = self.or(made, passed);
        }
        (sum, carry)
    }

    /// Copies the gates of `other`, and returns what each of its nodes has become. `source` gives the
    /// signal for each node that is not a gate.
    pub(crate) fn import(
        &mut self,
        other: &Self,
        mut source: impl FnMut(&mut Self, Node) -> Signal,
    ) -> Bus {
        let mut nodes = Bus::with_capacity(other.nodes.len());
        for &node in &other.nodes {
            nodes.push(match node {
                Node::Low => LOW,
                Node::And(a, b) => self.and(a.mapped(&nodes), b.mapped(&nodes)),
                _ => source(self, node),
            });
        }
        nodes
    }

    /// Computes the values of the gates among these nodes.
    pub(crate) fn evaluate(&self, nodes: Range<usize>, values: &mut [u64]) {
        for position in nodes {
            if let Node::And(a, b) = self.nodes[position] {
                values[position] = a.value(values) & b.value(values);
            }
        }
    }

    /// Returns for each node whether any of `signals` depends on that node.
    pub(crate) fn cone(&self, signals: &[Signal]) -> Vec<bool> {
        let mut is_needed = vec![false; self.nodes.len()];
        signals
            .iter()
            .for_each(|signal| is_needed[signal.node()] = true);
        for (position, &node) in self.nodes.iter().enumerate().rev() {
            if let (true, Node::And(a, b)) = (is_needed[position], node) {
                is_needed[a.node()] = true;
                is_needed[b.node()] = true;
            }
        }
        is_needed
    }

    /// Writes the gates that `outputs` need in the text form of AIGER. All the inputs must have been
    /// created before the first gate.
    pub fn to_aiger(&self, outputs: &[Signal], comment: &str) -> String {
        let is_needed = self.cone(outputs);
        let mut kept = Self::default();
        let mut nodes = Bus::new();
        for (&node, is_needed) in self.nodes.iter().zip(is_needed) {
            nodes.push(match node {
                Node::Input(_) => kept.input(),
                Node::And(a, b) if is_needed => kept.and(a.mapped(&nodes), b.mapped(&nodes)),
                _ => LOW,
            });
        }
        let (inputs, gates) = (kept.input_count, kept.gates.len());
        let mut text = format!(
            "aag {} {inputs} 0 {} {gates}\n",
            kept.nodes.len() - 1,
            outputs.len()
        );
        let outputs = outputs.iter().map(|output| output.mapped(&nodes).0);
        for number in (1..=inputs).map(|input| 2 * input).chain(outputs) {
            let _ = writeln!(text, "{number}");
        }
        for (position, node) in kept.nodes.iter().enumerate() {
            if let Node::And(a, b) = node {
                let _ = writeln!(text, "{} {} {}", 2 * position, a.0, b.0);
            }
        }
        text + "c\n" + comment
    }

    /// Adds the gates of a text that [`Self::to_aiger`] has written, and returns its outputs.
    pub(crate) fn add_aiger(&mut self, text: &str, inputs: &[Signal]) -> Bus {
        let mut numbers = text
            .split_ascii_whitespace()
            .skip(1)
            .map_while(|word| word.parse().ok());
        let mut next = || -> u32 { numbers.next().expect("the circuit's file is whole") };
        let [_, input_count, _, output_count, gate_count] = [(); 5].map(|()| next());
        assert_eq!(input_count as usize, inputs.len());
        let listed: Bus = (0..input_count + output_count)
            .map(|_| Signal(next()))
            .collect();
        let mut nodes = [&[LOW], inputs].concat();
        for _ in 0..gate_count {
            let [_, a, b] = [(); 3].map(|()| Signal(next()));
            nodes.push(self.and(a.mapped(&nodes), b.mapped(&nodes)));
        }
        listed[inputs.len()..]
            .iter()
            .map(|output| output.mapped(&nodes))
            .collect()
    }
}
