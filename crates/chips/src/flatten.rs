//! Flattens a design into one netlist.
//!
//! Each chip is flattened once, and its netlist is then copied for each use. A register or a RAM that
//! is proved equal to the built-in chip is replaced by that chip, which keeps a RAM16K small.

use std::collections::HashMap;
use std::rc::Rc;

use crate::circuit::{Bus, LOW, Node, Signal};
use crate::design::Design;
use crate::hdl::{Chip, find};
use crate::netlist::{Cell, Netlist, Pin};
use crate::{MOST_GATES, ShouldContinue, Unfinished, built_in, spec, standard};

pub(crate) struct Flattener<'a> {
    design: &'a Design,
    /// The built-in chips whose state a script names. A part that holds such a chip is never replaced.
    inspected: &'a [&'a str],
    should_continue: ShouldContinue<'a>,
    parts: HashMap<String, Rc<Netlist>>,
}

impl<'a> Flattener<'a> {
    pub fn new(
        design: &'a Design,
        inspected: &'a [&'a str],
        should_continue: ShouldContinue<'a>,
    ) -> Self {
        Self {
            design,
            inspected,
            should_continue,
            parts: HashMap::new(),
        }
    }

    pub fn flatten(&mut self, chip: &Chip) -> Result<Netlist, Unfinished> {
        let mut parts = Vec::new();
        let mut size = 0;
        for part in &chip.parts {
            let netlist = self.part(&part.chip)?;
            size += netlist.size() + netlist.cells.len();
            parts.push(netlist);
        }
        if size > MOST_GATES {
            return Err(Unfinished::TooLarge(chip.name.clone()));
        } else if !(self.should_continue)() {
            return Err(Unfinished::Stopped);
        }
        Ok(assemble(chip, &parts))
    }

    fn part(&mut self, name: &str) -> Result<Rc<Netlist>, Unfinished> {
        if let Some(known) = self.parts.get(name) {
            return Ok(known.clone());
        }
        let netlist = Rc::new(match self.design.chip(name) {
            Some(chip) => {
                let netlist = self.flatten(chip)?;
                self.replacement(chip, &netlist)?.unwrap_or(netlist)
            }
            None => built_in::netlist(
                standard::built_in(name).expect("every part of a design is known"),
            ),
        });
        self.parts.insert(name.into(), netlist.clone());
        Ok(netlist)
    }

    /// Returns the built-in netlist that can stand in for `chip`, whose flattened netlist is `own`.
    fn replacement(&self, chip: &Chip, own: &Netlist) -> Result<Option<Netlist>, Unfinished> {
        let Some(standard) =
            standard::named(&chip.name).filter(|each| each.is_ram() || each.name == "Register")
        else {
            return Ok(None);
        };
        let is_inspected =
            |cell: &Cell| cell.name.is_some_and(|name| self.inspected.contains(&name));
        let has_no_other_pins = chip.inputs.len() + chip.outputs.len()
            == standard.inputs.len() + standard.outputs.len();
        if own.cells.iter().any(is_inspected)
            || !has_no_other_pins
            || spec::wrong_pin(chip, standard).is_some()
            || !spec::is_proved(own, standard, self.should_continue)?
        {
            return Ok(None);
        }
        let mut netlist = built_in::netlist(standard);
        netlist.cells[0].name = None;
        Ok(Some(netlist))
    }
}

/// Where a bit comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// A signal of the netlist that is being made.
    Own(Signal),
    /// A signal in the netlist of the part with this position.
    Part(usize, Signal),
}

/// Copies the nodes of the parts, each after the nodes that it depends on.
struct Copier<'a> {
    netlist: Netlist,
    parts: &'a [Rc<Netlist>],
    /// The origin of each input bit of each part.
    inputs: Vec<Vec<Origin>>,
    /// What each node of each part has become, where `is_copied` says that it has been copied.
    nodes: Vec<Bus>,
    is_copied: Vec<Vec<bool>>,
    /// The number that the first cell of each part has in the new netlist.
    first_cells: Vec<usize>,
}

fn assemble(chip: &Chip, parts: &[Rc<Netlist>]) -> Netlist {
    let netlist = Netlist::new(&chip.inputs);
    let (inputs, driven) = connect(chip, parts, &netlist);
    let mut cell_count = 0;
    let mut first_cells = Vec::new();
    for part in parts {
        first_cells.push(cell_count);
        cell_count += part.cells.len();
    }
    let mut copier = Copier {
        netlist,
        parts,
        inputs,
        nodes: parts.iter().map(|part| vec![LOW; part.size()]).collect(),
        is_copied: parts.iter().map(|part| vec![false; part.size()]).collect(),
        first_cells,
    };
    for (name, origins) in driven {
        let bits = origins
            .into_iter()
            .map(|origin| copier.copy(origin))
            .collect();
        copier.netlist.pins.push(Pin {
            name: name.into(),
            bits,
        });
    }
    for (position, part) in parts.iter().enumerate() {
        for cell in &part.cells {
            let mut copy = |bus: &[Signal]| -> Bus {
                bus.iter()
                    .map(|&bit| copier.copy(Origin::Part(position, bit)))
                    .collect()
            };
            let cell = Cell {
                name: cell.name,
                address: copy(&cell.address),
                data: copy(&cell.data),
                load: copy(&[cell.load])[0],
                shown: copy(&cell.shown),
            };
            copier.netlist.cells.push(cell);
        }
    }
    copier.netlist.output_count = chip.outputs.len();
    copier.netlist
}

/// A pin's name, and the origin of each of its bits.
type DrivenPin<'a> = (&'a str, Vec<Origin>);

/// Returns the origins of the input bits of each part, and the chip's outputs and internal pins.
fn connect<'a>(
    chip: &'a Chip,
    parts: &[Rc<Netlist>],
    netlist: &Netlist,
) -> (Vec<Vec<Origin>>, Vec<DrivenPin<'a>>) {
    let unconnected = |width| vec![Origin::Own(LOW); width];
    let mut driven: Vec<DrivenPin> = chip
        .outputs
        .iter()
        .map(|pin| (&*pin.name, unconnected(pin.width)))
        .collect();
    let mut positions: HashMap<_, _> = driven.iter().map(|(name, _)| *name).zip(0..).collect();
    let is_input = |part: &Netlist, name| {
        part.position_of(name)
            .is_some_and(|position| position < part.input_count)
    };
    for (position, (part, flat)) in chip.parts.iter().zip(parts).enumerate() {
        for wire in &part.wires {
            if is_input(flat, &wire.inner.name) || wire.outer.constant().is_some() {
                continue;
            }
            let pin = flat.pin(&wire.inner.name);
            let bits = &pin[wire.inner.bits(pin.len())];
            let target = *positions.entry(&wire.outer.name).or_insert_with(|| {
                driven.push((&wire.outer.name, unconnected(bits.len())));
                driven.len() - 1
            });
            for (index, &bit) in wire.outer.bits(bits.len()).zip(bits) {
                driven[target].1[index] = Origin::Part(position, bit);
            }
        }
    }
    let mut inputs = Vec::new();
    for (part, flat) in chip.parts.iter().zip(parts) {
        // The inputs are the nodes between the constant and the clock.
        let mut origins = unconnected(flat.clock.node() - 1);
        for wire in part
            .wires
            .iter()
            .filter(|wire| is_input(flat, &wire.inner.name))
        {
            let pin = flat.pin(&wire.inner.name);
            let bits = &pin[wire.inner.bits(pin.len())];
            let name = wire.outer.name.as_str();
            for (index, bit) in wire.outer.bits(bits.len()).zip(bits) {
                origins[bit.node() - 1] = if find(&chip.inputs, name).is_some() {
                    Origin::Own(netlist.pin(name)[index])
                } else if let Some(&position) = positions.get(name) {
                    driven[position].1[index]
                } else {
                    Origin::Own(
                        wire.outer
                            .constant()
                            .map_or(netlist.clock, Signal::constant),
                    )
                };
            }
        }
        inputs.push(origins);
    }
    (inputs, driven)
}

impl Copier<'_> {
    fn known(&self, origin: Origin) -> Option<Signal> {
        match origin {
            Origin::Own(signal) => Some(signal),
            Origin::Part(part, signal) => {
                self.is_copied[part][signal.node()].then(|| signal.mapped(&self.nodes[part]))
            }
        }
    }

    fn record(&mut self, part: usize, original: Signal, copy: Signal) {
        self.nodes[part][original.node()] = copy;
        self.is_copied[part][original.node()] = true;
    }

    /// Copies a signal and everything that it depends on. This terminates because linking has
    /// refused every combinational loop.
    fn copy(&mut self, wanted: Origin) -> Signal {
        let mut pending = vec![wanted];
        while let Some(&origin) = pending.last() {
            match origin {
                Origin::Part(part, signal) if self.known(origin).is_none() => {
                    pending.extend(self.try_copy(part, signal).err())
                }
                _ => drop(pending.pop()),
            }
        }
        self.known(wanted).expect("the signal has been copied")
    }

    /// Copies the node of `signal`, or else returns an operand that has to be copied first.
    fn try_copy(&mut self, part: usize, signal: Signal) -> Result<(), Origin> {
        let original = &self.parts[part];
        let operand = |origin| self.known(origin).ok_or(origin);
        let copy = match original.circuit.nodes[signal.node()] {
            Node::Low => LOW,
            Node::Clock => self.netlist.clock,
            Node::Input(number) => operand(self.inputs[part][number as usize])?,
            Node::And(a, b) => {
                let (a, b) = (
                    operand(Origin::Part(part, a))?,
                    operand(Origin::Part(part, b))?,
                );
                self.netlist.circuit.and(a, b)
            }
            Node::Stored(number, _) => {
                let cell = &original.cells[number as usize];
                for &bit in &cell.address {
                    operand(Origin::Part(part, bit))?;
                }
                let shown = self
                    .netlist
                    .shown_nodes(self.first_cells[part] + number as usize, cell.shown.len());
                for (&bit, copy) in cell.shown.iter().zip(shown) {
                    self.record(part, bit, copy);
                }
                return Ok(());
            }
        };
        self.record(part, signal, copy);
        Ok(())
    }
}
