//! What each of the course's chips does. These netlists are both the built-in parts and the
//! specifications. The logic of the ALU and of the CPU is generated from the Sail model.

use crate::circuit::{Bus, Circuit, HIGH, LOW, Signal};
use crate::netlist::{Netlist, Pin};
use crate::standard::Standard;

/// `sail/harness/circuits.sail` gives the order of the inputs and the outputs of these circuits.
const ALU: &str = include_str!("generated/alu.aag");
const CPU: &str = include_str!("generated/cpu.aag");

/// The widths of A, D and PC, which are the cells of the CPU in this order.
const CPU_REGISTERS: [usize; 3] = [16, 16, 15];

pub fn netlist(chip: &Standard) -> Netlist {
    let mut netlist = Netlist::new(&chip.inputs);
    let inputs: Vec<Bus> = netlist.pins.iter().map(|pin| pin.bits.clone()).collect();
    let mut bits = match logic(chip.name, &inputs, &mut netlist.circuit) {
        Some(outputs) => outputs,
        None => storage(chip.name, &inputs, &mut netlist),
    };
    for pin in &chip.outputs {
        netlist.pins.push(Pin {
            name: pin.name.clone(),
            bits: bits.drain(..pin.width).collect(),
        });
    }
    netlist.output_count = chip.outputs.len();
    netlist
}

/// Returns the bits of all the outputs, or `None` if the chip has state.
fn logic(name: &str, inputs: &[Bus], circuit: &mut Circuit) -> Option<Bus> {
    let inverse = |bus: &[Signal]| bus.iter().map(|&bit| !bit).collect();
    let with_carry = |(sum, carry): (Bus, Signal)| [sum, vec![carry]].concat();
    Some(match (name, inputs) {
        ("Nand", [a, b]) => vec![!circuit.and(a[0], b[0])],
        ("Not" | "Not16", [bus]) => inverse(bus),
        ("And" | "And16", [a, b]) => circuit.bitwise(a, b, Circuit::and),
        ("Or" | "Or16", [a, b]) => circuit.bitwise(a, b, Circuit::or),
        ("Xor", [a, b]) => circuit.bitwise(a, b, Circuit::xor),
        ("Or8Way", [bus]) => vec![circuit.any(bus)],
        ("Mux" | "Mux16" | "Mux4Way16" | "Mux8Way16", [choices @ .., selector]) => {
            let mut choices = choices.to_vec();
            for &bit in selector {
                choices = choices
                    .chunks(2)
                    .map(|pair| circuit.choose_bus(bit, &pair[1], &pair[0]))
                    .collect();
            }
            choices.remove(0)
        }
        ("DMux" | "DMux4Way" | "DMux8Way", [input, selector]) => {
            let output = |number| {
                let is_selected = circuit.equals(selector, number);
                circuit.and(input[0], is_selected)
            };
            (0..1 << selector.len()).map(output).collect()
        }
        ("HalfAdder", [a, b]) => with_carry(circuit.sum(a, b, LOW)),
        ("FullAdder", [a, b, c]) => with_carry(circuit.sum(a, b, c[0])),
        ("Add16", [a, b]) => circuit.sum(a, b, LOW).0,
        ("Inc16", [bus]) => circuit.sum(bus, &[LOW; 16], HIGH).0,
        ("ALU", _) => circuit.add_aiger(ALU, &inputs.concat()),
        _ => return None,
    })
}

/// Adds the cells of a chip that has state, and returns the bits of all its outputs.
fn storage(name: &'static str, inputs: &[Bus], netlist: &mut Netlist) -> Bus {
    match (name, inputs) {
        ("DFF", [data]) => add_store(netlist, name, data, HIGH, &[]),
        ("Keyboard", []) => netlist.add_cell(name, 16, &[]).shown.clone(),
        ("ROM32K", [address]) => netlist.add_cell(name, 16, address).shown.clone(),
        ("PC", [data, load, increment, reset]) => {
            let shown = add_store(netlist, name, data, HIGH, &[]);
            let circuit = &mut netlist.circuit;
            let (counted, _) = circuit.sum(&shown, &[LOW; 16], increment[0]);
            let loaded = circuit.choose_bus(load[0], data, &counted);
            netlist.cells[0].data = circuit.choose_bus(reset[0], &[LOW; 16], &loaded);
            shown
        }
        ("Memory", [data, load, address]) => {
            let (is_device, is_keyboard) = (address[14], address[13]);
            let to_ram = netlist.circuit.and(load[0], !is_device);
            let is_screen = netlist.circuit.and(is_device, !is_keyboard);
            let to_screen = netlist.circuit.and(load[0], is_screen);
            let ram = add_store(netlist, "RAM16K", data, to_ram, &address[..14]);
            let screen = add_store(netlist, "Screen", data, to_screen, &address[..13]);
            let key = netlist.add_cell("Keyboard", 16, &[]).shown.clone();
            let device = netlist.circuit.choose_bus(is_keyboard, &key, &screen);
            netlist.circuit.choose_bus(is_device, &device, &ram)
        }
        ("CPU", _) => {
            let state = CPU_REGISTERS.map(|width| netlist.add_cell(name, width, &[]).shown.clone());
            let mut outputs = netlist
                .circuit
                .add_aiger(CPU, &[inputs.concat(), state.concat()].concat());
            for cell in &mut netlist.cells {
                cell.data = outputs.drain(..cell.shown.len()).collect();
                cell.load = HIGH;
            }
            outputs
        }
        (_, [data, load]) => add_store(netlist, name, data, load[0], &[]),
        (_, [data, load, address]) => add_store(netlist, name, data, load[0], address),
        _ => unreachable!("{name} is neither built in nor specified"),
    }
}

fn add_store(
    netlist: &mut Netlist,
    name: &'static str,
    data: &[Signal],
    load: Signal,
    address: &[Signal],
) -> Bus {
    let cell = netlist.add_cell(name, data.len(), address);
    cell.data = data.into();
    cell.load = load;
    cell.shown.clone()
}
