//! Generates the HDL of the course's chips, so that no solution is written in the project. The
//! benchmark includes this file too, which is why it reaches the crate through `super::chips`.

use std::fmt::Write;

use super::chips::circuit::{HIGH, LOW, Node, Signal};
use super::chips::netlist::Netlist;
use super::chips::{built_in, hdl, standard};

pub fn reference(name: &str) -> Netlist {
    built_in::netlist(standard::named(name).unwrap())
}

pub fn heading(name: &str) -> String {
    let chip = standard::named(name).unwrap();
    let list = |pins: &[hdl::Pin]| {
        Vec::from_iter(
            pins.iter()
                .map(|pin| format!("{}[{}]", pin.name, pin.width)),
        )
        .join(", ")
    };
    format!(
        "CHIP {name} {{ IN {}; OUT {}; PARTS:\n",
        list(&chip.inputs),
        list(&chip.outputs)
    )
}

/// Writes a netlist without memories as HDL, with one part on each line.
pub fn hdl_of(name: &str, netlist: &Netlist) -> String {
    let wire = |signal: Signal| match signal {
        LOW => "false".to_owned(),
        HIGH => "true".to_owned(),
        _ => format!(
            "{}{}",
            if signal.is_inverted() { "i" } else { "n" },
            signal.node()
        ),
    };
    let mut text = heading(name);
    for (position, pin) in netlist.pins.iter().enumerate() {
        for (index, &bit) in pin.bits.iter().enumerate() {
            let (own, inner) = (format!("{}[{index}]", pin.name), wire(bit));
            let (from, to) = if position < netlist.input_count {
                (own, inner)
            } else {
                (inner, own)
            };
            writeln!(text, "Or(a={from}, out={to});").unwrap();
        }
    }
    for cell in &netlist.cells {
        for (&data, &shown) in cell.data.iter().zip(&cell.shown) {
            writeln!(
                text,
                "Bit(in={}, load={}, out={});",
                wire(data),
                wire(cell.load),
                wire(shown)
            )
            .unwrap();
        }
    }
    for (position, &node) in netlist.circuit.nodes.iter().enumerate() {
        if let Node::And(a, b) = node {
            writeln!(text, "And(a={}, b={}, out=n{position});", wire(a), wire(b)).unwrap();
        }
        if !matches!(node, Node::Low | Node::Clock) {
            writeln!(text, "Not(in=n{position}, out=i{position});").unwrap();
        }
    }
    text + "}"
}

/// Writes a RAM that has a `part` for each value of its highest `bits` address bits.
pub fn ram_of(name: &str, part: &str, bits: usize) -> String {
    let low = standard::named(name).unwrap().inputs[2].width - bits;
    let address = if low == 0 {
        String::new()
    } else {
        format!("address=address[0..{}], ", low - 1)
    };
    let mut text = heading(name) + "Or16(out=sum0);\n";
    for bank in 0..1 << bits {
        writeln!(text, "Not(out=is{bank}x0);").unwrap();
        for bit in 0..bits {
            writeln!(
                text,
                "Xor(a=address[{}], b={}, out=fits{bank}x{bit});",
                low + bit,
                bank >> bit & 1 == 0
            )
            .unwrap();
            writeln!(
                text,
                "And(a=is{bank}x{bit}, b=fits{bank}x{bit}, out=is{bank}x{});",
                bit + 1
            )
            .unwrap();
        }
        writeln!(text, "And(a=load, b=is{bank}x{bits}, out=load{bank});").unwrap();
        writeln!(
            text,
            "{part}(in=in, load=load{bank}, {address}out=word{bank});"
        )
        .unwrap();
        writeln!(
            text,
            "Mux16(a=sum{bank}, b=word{bank}, sel=is{bank}x{bits}, out=sum{});",
            bank + 1
        )
        .unwrap();
    }
    text + &format!("Or16(a=sum{}, out=out); }}", 1 << bits)
}
