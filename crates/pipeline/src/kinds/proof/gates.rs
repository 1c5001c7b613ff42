//! Turns a Sail function into gates. This is how the specifications of the ALU and of the CPU are made
//! from the model; see `sail/harness/circuits.sail`.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hackbuild_chips::circuit::{Bus, Circuit, HIGH, LOW, Signal};
use hackbuild_chips::sat::{Answer, can_be_high};

use super::inputs::Input;
use super::property::Property;
use super::terms::{Term, Terms};
use super::{CompiledProperties, decide};
use crate::sail::unit::SailUnit;

/// Returns the circuit of the function `name`, and the circuit's outputs.
pub(crate) fn circuit_of(
    name: &str,
    units: &[&SailUnit],
    compiled: &CompiledProperties,
) -> Result<(Circuit, Bus)> {
    let translation = decide::translate(&Property { name, units }, &compiled.0)
        .map_err(|stopped| anyhow!("{name} cannot be translated: {:?}", stopped.result()))?;
    let terms = &translation.terms;
    let mut arguments = Vec::new();
    for argument in &translation.inputs.arguments {
        let Input::Bits(unknown) = argument else {
            bail!("each argument of {name} must be a bit vector");
        };
        arguments.push(unknown.variable);
    }
    let (&mask, inputs) = arguments.split_first().context("there is no mask")?;
    let mut circuit = Circuit::default();
    let mut variables: HashMap<_, _> = inputs
        .iter()
        .map(|&input| (input, circuit.inputs(terms.width(input))))
        .collect();
    let mut outputs = Bus::new();
    let mut doubts = Bus::new();
    for selected in 0..terms.width(mask) {
        variables.insert(
            mask,
            (0..terms.width(mask))
                .map(|bit| Signal::constant(bit == selected))
                .collect(),
        );
        let mut roots = vec![translation.failure];
        roots.extend(translation.doubts.iter().map(|doubt| doubt.condition));
        let mut values = variables.clone();
        for term in terms.dependencies(&roots) {
            if !values.contains_key(&term) {
                let value = gates_of(term, terms, &values, &mut circuit)?;
                values.insert(term, value);
            }
        }
        outputs.push(values[&roots[0]][0]);
        doubts.extend(roots[1..].iter().map(|doubt| values[doubt][0]));
    }
    ensure!(
        matches!(can_be_high(&circuit, &doubts), Answer::Never),
        "the translation of {name} may be inexact"
    );
    Ok((circuit, outputs))
}

/// A Boolean is a bus of one bit. A variable that is not an argument is state that the function
/// overwrites or never reads, and so is taken as zero.
fn gates_of(
    term: Term,
    terms: &Terms,
    values: &HashMap<Term, Bus>,
    circuit: &mut Circuit,
) -> Result<Bus> {
    let width = terms.width(term);
    let Some((operator, operands)) = terms.application(term) else {
        return Ok(vec![LOW; width]);
    };
    let operands: Vec<&[Signal]> = operands
        .iter()
        .map(|operand| &values[operand][..])
        .collect();
    let words: Vec<_> = operator
        .trim_start_matches("(_ ")
        .trim_end_matches(')')
        .split(' ')
        .collect();
    let inverse = |bus: &[Signal]| -> Bus { bus.iter().map(|&bit| !bit).collect() };
    let extended = |bus: &[Signal], filler| [bus, &vec![filler; width - bus.len()]].concat();
    Ok(match (&words[..], &operands[..]) {
        (["true"], []) => vec![HIGH],
        (["false"], []) => vec![LOW],
        ([number, _], []) => {
            let value: u128 = number.trim_start_matches("bv").parse()?;
            (0..width as u32)
                .map(|bit| Signal::constant(value.unbounded_shr(bit) & 1 == 1))
                .collect()
        }
        (["not" | "bvnot"], [a]) => inverse(a),
        (["and" | "bvand"], [a, b]) => circuit.bitwise(a, b, Circuit::and),
        (["or" | "bvor"], [a, b]) => circuit.bitwise(a, b, Circuit::or),
        (["bvxor"], [a, b]) => circuit.bitwise(a, b, Circuit::xor),
        (["="], [a, b]) => vec![!circuit.differ(a, b)],
        (["ite"], [condition, a, b]) => circuit.choose_bus(condition[0], a, b),
        (["bvadd"], [a, b]) => circuit.sum(a, b, LOW).0,
        (["bvsub"], [a, b]) => circuit.sum(a, &inverse(b), HIGH).0,
        (["bvult"], [a, b]) => vec![!circuit.sum(a, &inverse(b), HIGH).1],
        (["bvslt"], [a, b]) => {
            let (_, carry) = circuit.sum(a, &inverse(b), HIGH);
            let signs_differ = circuit.xor(a[a.len() - 1], b[b.len() - 1]);
            vec![circuit.xor(!carry, signs_differ)]
        }
        (["extract", _, low], [a]) => a[low.parse()?..][..width].into(),
        (["zero_extend", _], [a]) => extended(a, LOW),
        (["sign_extend", _], [a]) => extended(a, a[a.len() - 1]),
        ([shift @ ("bvshl" | "bvlshr" | "bvashr")], [a, amount]) => {
            let filler = if *shift == "bvashr" {
                a[width - 1]
            } else {
                LOW
            };
            let mut bus = a.to_vec();
            for (index, &bit) in (0..).zip(*amount) {
                let distance = 2_usize.saturating_pow(index).min(width);
                let shifted = match *shift {
                    "bvshl" => [&vec![LOW; distance], &bus[..width - distance]].concat(),
                    _ => extended(&bus[distance..], filler),
                };
                bus = circuit.choose_bus(bit, &shifted, &bus);
            }
            bus
        }
        _ => bail!("`{operator}` cannot be made into gates"),
    })
}
